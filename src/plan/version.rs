//! Chooses the version of OpenCL C that a case's features need.

use crate::spec::MANDATORY_IN_2_0;
use std::collections::BTreeSet;

/// The versions that a compiler uses only if `-cl-std` asks for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Version {
    V2_0,
    V3_0,
    V3_1,
}

impl Version {
    /// With no other wish, 3.0 is the one that most drivers are built for.
    const PREFERRED: [Version; 3] = [Version::V3_0, Version::V2_0, Version::V3_1];

    fn name(self) -> &'static str {
        match self {
            Version::V2_0 => "CL2.0",
            Version::V3_0 => "CL3.0",
            Version::V3_1 => "CL3.1",
        }
    }

    fn named(name: &str) -> Option<Version> {
        Self::PREFERRED.into_iter().find(|version| version.name() == name)
    }
}

/// Features and extensions that build on OpenCL C 2.0: its atomics, memory scopes, blocks or groups.
const SINCE_2_0: [&str; 10] = [
    "non_uniform",
    "sub_groups",
    "work_group_collectives",
    "generic_address_space",
    "cl_ext_float_atomics",
    "cl_khr_device_enqueue_local_arg_types",
    "cl_khr_mipmap_image",
    "cl_khr_mipmap_image_writes",
    "cl_khr_work_group_uniform_arithmetic",
    "cl_intel_split_work_group_barrier",
];

/// Extensions whose functions come with feature macros, which OpenCL C has since 3.0.
const SINCE_3_0: [&str; 2] = ["cl_khr_integer_dot_product", "cl_khr_kernel_clock"];

/// The oldest version that has a feature; `None` if the compiler's default has it.
fn oldest_with(feature: &str) -> Option<Version> {
    if SINCE_2_0.contains(&feature)
        || MANDATORY_IN_2_0.contains(&feature)
        || feature.starts_with("cl_khr_subgroup")
    {
        Some(Version::V2_0)
    } else if SINCE_3_0.contains(&feature) || feature.starts_with("__opencl_c_") {
        Some(Version::V3_0)
    } else {
        Version::named(feature)
    }
}

/// The value of `-cl-std` for a case that needs `required`, in which `a|b` is either, on a device
/// that has `offered`. `None` leaves the choice to the compiler.
pub(super) fn language_version(
    required: &[String],
    offered: &BTreeSet<String>,
) -> Option<&'static str> {
    let mut needed = None;
    let mut named = Vec::new();
    for either in required {
        let choices: Vec<&str> = either.split('|').filter(|name| offered.contains(*name)).collect();
        needed = needed.max(choices.iter().map(|name| oldest_with(name)).min().flatten());
        named.extend(choices.iter().filter_map(|name| Version::named(name)));
    }
    if needed.is_none() && named.is_empty() {
        return None;
    }
    let mut candidates = named;
    candidates.extend(Version::PREFERRED.iter().filter(|version| offered.contains(version.name())));
    // A device may offer an extension with an older version than it was written for.
    let newest = candidates.iter().copied().max();
    candidates.into_iter().find(|&version| Some(version) >= needed).or(newest).map(Version::name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(required: &[&str], versions: &str) -> Option<&'static str> {
        let features = required.iter().flat_map(|either| either.split('|'));
        let offered = features.filter(|name| !name.starts_with("CL")).chain(versions.split(' '));
        let required: Vec<String> = required.iter().map(|name| name.to_string()).collect();
        language_version(&required, &offered.map(String::from).collect())
    }

    #[test]
    fn the_version_suits_all_features() {
        let all = "CL1.2 CL2.0 CL3.0 CL3.1";
        let dot = "__opencl_c_integer_dot_product_input_4x8bit";
        assert_eq!(chosen(&["double", "cl_khr_fp16", "CL1.2"], all), None);
        assert_eq!(chosen(&["CL2.0|CL3.0"], all), Some("CL2.0"));
        assert_eq!(chosen(&["CL2.0|CL3.0", "__opencl_c_pipes"], all), Some("CL2.0"));
        assert_eq!(chosen(&["CL2.0|CL3.0", dot], all), Some("CL3.0"));
        assert_eq!(chosen(&["CL2.0|CL3.0", "CL3.1"], all), Some("CL3.1"));
        assert_eq!(chosen(&["cl_ext_float_atomics"], all), Some("CL3.0"));
    }

    #[test]
    fn only_a_version_of_the_device_is_chosen() {
        assert_eq!(chosen(&["CL2.0|CL3.0"], "CL1.2 CL3.0"), Some("CL3.0"));
        assert_eq!(chosen(&["__opencl_c_fp64"], "CL1.2 CL2.0"), Some("CL2.0"));
        assert_eq!(chosen(&["cl_khr_subgroups"], "CL1.2"), None);
    }
}
