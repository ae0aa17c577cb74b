//! The names that `requires` takes.

/// What `requires` can name, besides extensions and `__opencl_c_` features.
pub(super) const FEATURES: [&str; 15] = [
    "half",
    "double",
    "long",
    "images",
    "non_uniform",
    "sub_groups",
    "work_group_collectives",
    "generic_address_space",
    "correctly_rounded_divide_sqrt",
    "spirv",
    "CLC++",
    "CL1.2",
    "CL2.0",
    "CL3.0",
    "CL3.1",
];

/// The optional features of OpenCL C 3.0 that every compiler of OpenCL C 2.0 has. Those of images
/// are there if the device has images.
pub const MANDATORY_IN_2_0: [&str; 12] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_work_group_collective_functions",
    "__opencl_c_images",
    "__opencl_c_3d_image_writes",
    "__opencl_c_read_write_images",
];

/// The extensions and feature macros in Khronos's registry, and PoCL's `cl_khr_int64`. Drivers
/// have others too.
pub(super) fn registered() -> impl Iterator<Item = &'static str> {
    include_str!("extensions.txt").split_whitespace()
}

/// Whether a name has the form of something that a device may declare.
pub(super) fn is_feature(name: &str) -> bool {
    let prefixes = ["cl_", "cles_", "__opencl_c_"];
    FEATURES.contains(&name) || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// The registered name that `name` is surely a slip for.
///
/// A name that no device has would skip its test for good. But vendors have extensions that are not
/// registered, and these often differ from one that is by a number or by the vendor's name alone.
pub(super) fn misspelling_of(name: &str) -> Option<&'static str> {
    if FEATURES.contains(&name) || registered().any(|known| known == name) {
        return None;
    }
    let letters = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let digits = |name: &str| name.matches(|c: char| c.is_ascii_digit()).collect::<String>();
    let vendor = |name: &str| name.split('_').nth(1).unwrap_or_default().to_string();
    let distance = |known: &str| strsim::damerau_levenshtein(&letters(name), &letters(known));
    let is_slip = |known: &&str| match distance(known) {
        0 => true,
        1 => digits(name) == digits(known) || vendor(name) == "khr",
        2 => digits(name) == digits(known) && vendor(name) == vendor(known),
        _ => false,
    };
    let of_like_length = registered().filter(|known| known.len().abs_diff(name.len()) <= 4);
    // Of two that are as near, one with the same characters in another order is the likelier.
    let new_characters = |known: &str| known.chars().filter(|&c| !name.contains(c)).count();
    of_like_length.filter(is_slip).min_by_key(|known| (distance(known), new_characters(known)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_found() {
        for (slip, meant) in [
            ("cl_khr_fp_64", "cl_khr_fp64"),
            ("cl_KHR_fp16", "cl_khr_fp16"),
            ("cl_khr_fp46", "cl_khr_fp64"),
            ("cl_hkr_fp64", "cl_khr_fp64"),
            ("cl_khr_sub_group", "cl_khr_subgroups"),
            ("cl_intel_subgroup", "cl_intel_subgroups"),
            ("__opencl_c_generic_adress_space", "__opencl_c_generic_address_space"),
        ] {
            assert_eq!(misspelling_of(slip), Some(meant), "{slip}");
        }
    }

    #[test]
    fn real_names_are_left_alone() {
        let unregistered = [
            "cl_amd_fp64",
            "cl_amd_media_ops2",
            "cl_APPLE_gl_sharing",
            "cl_nv_d3d10_sharing",
            "cl_nv_pragma_unroll",
            "cl_pocl_content_size",
            "__opencl_c_fp16",
        ];
        for name in registered().chain(unregistered).chain(MANDATORY_IN_2_0) {
            assert_eq!(misspelling_of(name), None, "{name}");
        }
    }
}
