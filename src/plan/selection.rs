//! Which cases a command line asks for, and where they go.

use crate::device::DeviceInfo;
use crate::spec::{Case, Suite};
use crate::value::{Language, Scalar};
use std::collections::HashSet;
use wildmatch::WildMatch;

/// A glob in which `*` also matches `/`; with no wildcard, a substring.
#[derive(Clone, Debug)]
pub struct Pattern(WildMatch);

impl std::str::FromStr for Pattern {
    type Err = std::convert::Infallible;
    fn from_str(text: &str) -> Result<Pattern, Self::Err> {
        Ok(Pattern(WildMatch::new(&if text.contains(['*', '?']) {
            text.into()
        } else {
            format!("*{text}*")
        })))
    }
}

/// An empty list leaves everything in.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub filters: Vec<Pattern>,
    pub skips: Vec<Pattern>,
    pub tags: Vec<String>,
    /// Tags of `ON_REQUEST` whose tests run too.
    pub with: Vec<String>,
    pub types: Vec<Scalar>,
    pub widths: Vec<u8>,
}

/// The tag of tests that ask for more than the standard does.
pub const QUALITY: &str = "quality";
/// Tests with one of these tags run only when it is asked for.
pub const ON_REQUEST: [&str; 2] = ["large", QUALITY];

impl Selection {
    pub fn cases(&self, suite: &Suite) -> Vec<Case> {
        let wanted = |case: &Case| {
            let (test, id) = (suite.test(*case), suite.id(*case));
            let asked = |tag: &str| self.tags.iter().any(|asked| asked == tag);
            let allowed = |tag: &str| {
                !ON_REQUEST.contains(&tag) || asked(tag) || self.with.iter().any(|with| with == tag)
            };
            (self.filters.is_empty() || self.filters.iter().any(|pattern| pattern.0.matches(&id)))
                && !self.skips.iter().any(|pattern| pattern.0.matches(&id))
                && (self.tags.is_empty() || test.tags().any(asked))
                && test.tags().all(allowed)
                && (self.types.is_empty()
                    || test.scalar(case.point).is_some_and(|s| self.types.contains(&s)))
                && (self.widths.is_empty() || self.widths.contains(&test.width(case.point)))
        };
        suite.cases.iter().copied().filter(wanted).collect()
    }
}

/// For each language the first of `matching`, or `every` one, with the cases in that language.
/// Those that no device can run go to the first, to be skipped.
pub fn route(
    suite: &Suite,
    cases: &[Case],
    matching: &[&DeviceInfo],
    every: bool,
) -> Vec<(DeviceInfo, Vec<Case>)> {
    let needed: HashSet<Language> = cases.iter().map(|&case| suite.test(case).language).collect();
    let mut served = HashSet::new();
    let serves = |device: &&DeviceInfo| {
        needed.contains(&device.language) && (served.insert(device.language) || every)
    };
    let mut chosen: Vec<&DeviceInfo> = matching.iter().copied().filter(serves).collect();
    chosen.extend(chosen.is_empty().then_some(matching[0]));
    let with_cases = |device: &&DeviceInfo| {
        let takes = |language| {
            language == device.language
                || (device.index == chosen[0].index && !served.contains(&language))
        };
        let own = cases.iter().copied().filter(|&case| takes(suite.test(case).language));
        ((*device).clone(), own.collect())
    };
    chosen.iter().map(with_cases).collect()
}
