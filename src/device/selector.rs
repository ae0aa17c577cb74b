//! Which devices `--device` names.

use super::info::{DeviceInfo, DeviceKind};

enum DeviceSelector<'a> {
    All,
    Kind(DeviceKind),
    Index(usize),
    /// Part of the name of a device or of its platform, in lower case.
    Name(&'a str),
}

impl<'a> DeviceSelector<'a> {
    fn parse(text: &'a str, devices: usize) -> DeviceSelector<'a> {
        match (text, text.parse::<usize>()) {
            ("all", _) => DeviceSelector::All,
            ("cpu", _) => DeviceSelector::Kind(DeviceKind::Cpu),
            ("gpu", _) => DeviceSelector::Kind(DeviceKind::Gpu),
            // A larger number, such as 4090, is part of a name.
            (_, Ok(index)) if index < devices.max(10) => DeviceSelector::Index(index),
            _ => DeviceSelector::Name(text),
        }
    }

    fn matches(&self, device: &DeviceInfo) -> bool {
        match *self {
            DeviceSelector::All => true,
            DeviceSelector::Kind(kind) => device.kind == kind,
            DeviceSelector::Index(index) => device.index == index,
            // PoCL's platform spells out its name, which nobody types.
            DeviceSelector::Name("pocl") if device.platform == "Portable Computing Language" => {
                true
            }
            DeviceSelector::Name(part) => has(&device.name, part) || has(&device.platform, part),
        }
    }
}

fn has(name: &str, part: &str) -> bool {
    name.to_lowercase().contains(part)
}

/// The devices that `selector` names, the best first. With none they are all, and GPUs are best.
pub fn select<'a>(devices: &'a [DeviceInfo], selector: Option<&str>) -> Vec<&'a DeviceInfo> {
    let mut selected: Vec<&DeviceInfo> = devices.iter().collect();
    match selector.map(str::to_lowercase) {
        None => selected.sort_by_key(|device| device.kind != DeviceKind::Gpu),
        Some(text) => {
            let selector = DeviceSelector::parse(&text, devices.len());
            selected.retain(|device| selector.matches(device));
            // `intel` means Intel's driver before another driver's name for an Intel processor.
            selected.sort_by_key(|device| !has(&device.platform, &text));
        }
    }
    selected.sort_by_key(|device| (!device.launches, device.check_compiler().is_err()));
    selected
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Backend;

    fn selected(selector: Option<&str>) -> Vec<usize> {
        let device = |index, name: &str, platform: &str, kind| DeviceInfo {
            index,
            name: name.into(),
            platform: platform.into(),
            kind,
            ..DeviceInfo::example(Backend::OpenCl)
        };
        let devices = [
            DeviceInfo { launches: false, ..device(0, "compiler", "CUDA", DeviceKind::Gpu) },
            device(1, "Intel Xeon", "Portable Computing Language", DeviceKind::Cpu),
            device(2, "Xeon", "Intel(R) OpenCL", DeviceKind::Cpu),
            device(3, "RTX 4090", "NVIDIA CUDA", DeviceKind::Gpu),
        ];
        select(&devices, selector).iter().map(|device| device.index).collect()
    }

    #[test]
    fn a_gpu_comes_first_and_a_bare_compiler_last() {
        assert_eq!(selected(None), [3, 1, 2, 0]);
        assert_eq!(selected(Some("all")), [1, 2, 3, 0]);
        assert_eq!(selected(Some("CPU")), [1, 2]);
    }

    #[test]
    fn a_small_number_is_an_index_and_a_large_one_a_name() {
        assert_eq!(selected(Some("2")), [2]);
        assert!(selected(Some("9")).is_empty());
        assert_eq!(selected(Some("4090")), [3]);
    }

    #[test]
    fn a_platform_comes_before_a_device_of_the_name() {
        assert_eq!(selected(Some("intel")), [2, 1]);
        assert_eq!(selected(Some("pocl")), [1]);
    }
}
