//! Chooses the version of OpenCL C that a case's features need.

use crate::device::OpenClVersion;
use crate::spec::MANDATORY_IN_2_0;
use crate::spec::model::Requirement;
use std::collections::BTreeSet;

/// The versions that a compiler uses only if `-cl-std` asks for them. Of those that would do, the
/// first is chosen: 3.0 is the one that most drivers are built for.
const ON_REQUEST: [OpenClVersion; 3] =
    [OpenClVersion::V3_0, OpenClVersion::V2_0, OpenClVersion::V3_1];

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

/// The version of `ON_REQUEST` that a feature such as `CL2.0` names.
fn named_by(feature: &str) -> Option<OpenClVersion> {
    ON_REQUEST.into_iter().find(|version| version.feature_name() == feature)
}

/// The oldest version that has a feature; `None` if the compiler's default has it.
fn oldest_with(feature: &str) -> Option<OpenClVersion> {
    if SINCE_2_0.contains(&feature)
        || MANDATORY_IN_2_0.contains(&feature)
        || feature.starts_with("cl_khr_subgroup")
    {
        Some(OpenClVersion::V2_0)
    } else if SINCE_3_0.contains(&feature) || feature.starts_with("__opencl_c_") {
        Some(OpenClVersion::V3_0)
    } else {
        named_by(feature)
    }
}

/// The version for a case that needs `required`, on a device that has `offered`.
/// `None` leaves the choice to the compiler.
pub(super) fn language_version(
    required: &[Requirement],
    offered: &BTreeSet<String>,
) -> Option<OpenClVersion> {
    let mut oldest_enough = None;
    // The versions that the case names are tried first.
    let mut candidates = Vec::new();
    for Requirement { any_of } in required {
        let choices = || any_of.iter().map(String::as_str).filter(|name| offered.contains(*name));
        oldest_enough = oldest_enough.max(choices().map(oldest_with).min().flatten());
        candidates.extend(choices().filter_map(named_by));
    }
    if oldest_enough.is_none() && candidates.is_empty() {
        return None;
    }
    candidates.extend(ON_REQUEST.iter().filter(|known| offered.contains(&known.feature_name())));
    // A device may offer an extension with an older version than it was written for.
    let newest = candidates.iter().copied().max();
    candidates.into_iter().find(|&version| Some(version) >= oldest_enough).or(newest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(required: &[&str], versions: &str) -> Option<String> {
        let features = required.iter().flat_map(|either| either.split('|'));
        let offered = features.filter(|name| !name.starts_with("CL")).chain(versions.split(' '));
        let parse =
            |either: &&str| Requirement { any_of: either.split('|').map(String::from).collect() };
        let required: Vec<Requirement> = required.iter().map(parse).collect();
        language_version(&required, &offered.map(String::from).collect())
            .map(OpenClVersion::feature_name)
    }

    #[test]
    fn the_version_suits_all_features() {
        let all = "CL1.2 CL2.0 CL3.0 CL3.1";
        let dot = "__opencl_c_integer_dot_product_input_4x8bit";
        assert_eq!(chosen(&["double", "cl_khr_fp16", "CL1.2"], all), None);
        assert_eq!(chosen(&["CL2.0|CL3.0"], all).as_deref(), Some("CL2.0"));
        assert_eq!(chosen(&["CL2.0|CL3.0", "__opencl_c_pipes"], all).as_deref(), Some("CL2.0"));
        assert_eq!(chosen(&["CL2.0|CL3.0", dot], all).as_deref(), Some("CL3.0"));
        assert_eq!(chosen(&["CL2.0|CL3.0", "CL3.1"], all).as_deref(), Some("CL3.1"));
        assert_eq!(chosen(&["cl_ext_float_atomics"], all).as_deref(), Some("CL3.0"));
    }

    #[test]
    fn only_a_version_of_the_device_is_chosen() {
        assert_eq!(chosen(&["CL2.0|CL3.0"], "CL1.2 CL3.0").as_deref(), Some("CL3.0"));
        assert_eq!(chosen(&["__opencl_c_fp64"], "CL1.2 CL2.0").as_deref(), Some("CL2.0"));
        assert_eq!(chosen(&["cl_khr_subgroups"], "CL1.2"), None);
    }
}
