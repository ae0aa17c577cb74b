//! Gives each case to the devices that take its language.

use crate::device::DeviceInfo;
use crate::spec::{Case, Suite};
use crate::value::Language;
use std::collections::HashSet;

/// How many of the devices that match a selector are used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceUse {
    BestOfEachLanguage,
    All,
}

/// A device, and the cases that go to it.
pub struct Assignment {
    pub device: DeviceInfo,
    pub cases: Vec<Case>,
}

/// `matching` has at least one device, and the best first. Cases in a language that none of them
/// takes go to the first one in use, which reports them as skipped.
pub fn assign_devices(
    suite: &Suite,
    cases: &[Case],
    matching: &[&DeviceInfo],
    usage: DeviceUse,
) -> Vec<Assignment> {
    let needed: HashSet<Language> = cases.iter().map(|&case| suite.test(case).language).collect();
    let mut served = HashSet::new();
    let mut chosen = Vec::new();
    for &device in matching {
        let language = device.backend.language();
        if needed.contains(&language) {
            let is_best = served.insert(language);
            if is_best || usage == DeviceUse::All {
                chosen.push(device);
            }
        }
    }
    if chosen.is_empty() {
        chosen.push(matching[0]);
    }

    let mut assignments = Vec::new();
    for (position, device) in chosen.into_iter().enumerate() {
        let takes = |case: &Case| {
            let language = suite.test(*case).language;
            language == device.backend.language() || (position == 0 && !served.contains(&language))
        };
        let cases = cases.iter().copied().filter(takes).collect();
        assignments.push(Assignment { device: device.clone(), cases });
    }
    assignments
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Backend::{self, Cuda, OpenCl};
    use crate::plan::fixtures::suite;

    /// Each device's index, followed by its tests.
    fn assigned(backends: &[Backend], usage: DeviceUse) -> Vec<String> {
        let suite = suite(
            "[defaults]\nargs.x = 'int'\nresult = 'int'\nexpr = 'x'\nexpect = 'x'\n\
             [test]\ncl = {}\ncu.language = 'cuda'",
        );
        let device = |(index, &backend)| DeviceInfo { index, ..DeviceInfo::example(backend) };
        let devices: Vec<_> = backends.iter().enumerate().map(device).collect();
        let describe = |Assignment { device, cases }| {
            let ids: Vec<_> = cases.iter().map(|&case| suite.id(case)).collect();
            format!("{} {}", device.index, ids.join(" "))
        };
        let matching: Vec<_> = devices.iter().collect();
        assign_devices(&suite, &suite.cases, &matching, usage).into_iter().map(describe).collect()
    }

    #[test]
    fn each_language_gets_its_best_device() {
        let best = assigned(&[Cuda, OpenCl, OpenCl], DeviceUse::BestOfEachLanguage);
        assert_eq!(best, ["0 t/cu", "1 t/cl"]);
    }

    #[test]
    fn a_case_that_no_device_takes_is_reported_once() {
        assert_eq!(assigned(&[OpenCl, OpenCl], DeviceUse::All), ["0 t/cl t/cu", "1 t/cl"]);
    }
}
