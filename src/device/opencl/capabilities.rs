//! Lists the OpenCL devices and reads what each declares.
//!
//! A query is asked only of a device whose version has it. Older drivers answer newer queries with
//! errors, or with features that their compilers lack.

use super::error::NameCall;
use super::version::OpenClVersion;
use crate::device::info::COMPILER;
use crate::device::{ApiError, Backend, DeviceInfo, DeviceKind, DeviceList, Result};
use crate::spec::{DeviceLimit, MANDATORY_IN_2_0};
use crate::value::{Arithmetic, FloatRules, Rounding};
use opencl3::device::{self, Device};
use opencl3::platform::{Platform, get_platforms};
use std::collections::BTreeSet;

/// Filling a buffer, making an image and listing a program's kernels came with this version.
const OLDEST: OpenClVersion = OpenClVersion::V1_2;

/// An embedded device may lack 64-bit integers, and has looser arithmetic.
#[derive(Clone, Copy, PartialEq)]
enum DeviceProfile {
    Full,
    Embedded,
}

/// Why a device cannot be used.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error(transparent)]
    Query(#[from] ApiError),
    #[error("its version is `{0}`, and ocl-spec needs OpenCL {OLDEST} or later")]
    Version(String),
}

fn platform_name(platform: &Platform) -> String {
    platform.name().map_or("a platform with no name".into(), |name| name.trim().into())
}

/// Every device in the loader's order. A platform that will not list its own is added to `troubles`.
pub(super) fn devices(troubles: &mut Vec<String>) -> Result<Vec<(Platform, Device)>> {
    let mut devices = Vec::new();
    for platform in get_platforms().called("clGetPlatformIDs")? {
        match platform.get_devices(device::CL_DEVICE_TYPE_ALL).called("clGetDeviceIDs") {
            Ok(ids) => devices.extend(ids.into_iter().map(|id| (platform, Device::new(id)))),
            Err(error) => {
                troubles.push(format!("cannot use {}: {error}", platform_name(&platform)));
            }
        }
    }
    Ok(devices)
}

pub fn enumerate() -> DeviceList {
    if !cl3::is_opencl_runtime_available() {
        return DeviceList::trouble("the OpenCL loader is not installed");
    }
    let mut found = DeviceList::default();
    let Ok(devices) = devices(&mut found.troubles) else {
        return DeviceList::trouble("the OpenCL loader found no driver");
    };
    for (ordinal, (platform, device)) in devices.iter().enumerate() {
        match describe(ordinal, platform, device) {
            Ok(info) => found.devices.push(info),
            Err(why) => {
                let name = device.name().unwrap_or("a device".into());
                let platform = platform_name(platform);
                found.troubles.push(format!("cannot use {} of {platform}: {why}", name.trim()));
            }
        }
    }
    found
}

/// The answer to a query of a device, or an error that names the query.
fn asked<T>(answer: opencl3::Result<T>, query: &str) -> Result<T> {
    answer.called("clGetDeviceInfo").map_err(|error| error.about(format!("CL_DEVICE_{query}")))
}

/// From a `cl_device_fp_config`.
fn rules(config: u64) -> FloatRules {
    FloatRules {
        rounding: if config & device::CL_FP_ROUND_TO_NEAREST != 0 {
            Rounding::NearestEven
        } else {
            Rounding::Zero
        },
        flushes: config & device::CL_FP_DENORM == 0,
        finite_only: config & device::CL_FP_INF_NAN == 0,
        ..FloatRules::default()
    }
}

/// The extensions of a device, and from OpenCL 3.0 the features and versions of its compiler.
fn declared(
    platform: &Platform,
    device: &Device,
    version: OpenClVersion,
) -> Result<BTreeSet<String>> {
    // Every device of a platform has the platform's extensions.
    let of_platform = platform.extensions().called("clGetPlatformInfo")?;
    let extensions = [of_platform, asked(device.extensions(), "EXTENSIONS")?].join(" ");
    let mut names: BTreeSet<String> = extensions.split_whitespace().map(String::from).collect();
    if version >= OpenClVersion::V3_0 {
        for feature in asked(device.opencl_c_features(), "OPENCL_C_FEATURES")? {
            let name = feature.name.split(|&byte| byte == 0).next().unwrap_or_default();
            names.insert(String::from_utf8_lossy(name).into());
        }
        for language in asked(device.opencl_c_all_versions(), "OPENCL_C_ALL_VERSIONS")? {
            names.insert(OpenClVersion::unpacked(language.version).feature_name());
        }
    }
    Ok(names)
}

/// Everything that `requires` can name.
fn features(
    platform: &Platform,
    device: &Device,
    version: OpenClVersion,
    profile: DeviceProfile,
) -> Result<BTreeSet<String>> {
    let embedded = profile == DeviceProfile::Embedded;
    let mut features = declared(platform, device, version)?;
    let has = |name: &str| features.contains(name);
    let compiles = asked(device.compiler_available(), "COMPILER_AVAILABLE")?;
    let language = if compiles {
        OpenClVersion::parse(&asked(device.opencl_c_version(), "OPENCL_C_VERSION")?)
    } else {
        None
    };
    let is_opencl_c_2 = language.is_some_and(|language| language.major == 2);
    let images = asked(device.image_support(), "IMAGE_SUPPORT")?;
    let double = has("cl_khr_fp64") || device.double_fp_config().is_ok_and(|config| config != 0);
    let long = !embedded || has("cles_khr_int64") || has("__opencl_c_int64");
    let non_uniform = if version >= OpenClVersion::V3_0 {
        asked(device.non_uniform_work_group_support(), "NON_UNIFORM_WORK_GROUP_SUPPORT")?
    } else {
        is_opencl_c_2
    };
    // Drivers with no intermediate language often refuse this query, where they should give no text.
    let spirv = (version >= OpenClVersion::V2_1 || has("cl_khr_il_program"))
        && device.il_version().is_ok_and(|versions| versions.contains("SPIR-V"));
    let single = asked(device.single_fp_config(), "SINGLE_FP_CONFIG")?;

    let mut implied = vec![
        (COMPILER, compiles),
        ("CL1.2", language >= Some(OpenClVersion::V1_2)),
        ("CL2.0", is_opencl_c_2),
        ("half", has("cl_khr_fp16")),
        ("double", double),
        ("long", long),
        ("images", images),
        ("non_uniform", non_uniform),
        ("sub_groups", has("cl_khr_subgroups") || has("__opencl_c_subgroups")),
        (
            "work_group_collectives",
            is_opencl_c_2 || has("__opencl_c_work_group_collective_functions"),
        ),
        ("generic_address_space", is_opencl_c_2 || has("__opencl_c_generic_address_space")),
        ("spirv", spirv),
        (
            "correctly_rounded_divide_sqrt",
            single & device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        ),
        ("CLC++", has("cl_ext_cxx_for_opencl")),
    ];
    // OpenCL C 2.0 has no names for these features, since it leaves no choice about them.
    if is_opencl_c_2 && version < OpenClVersion::V3_0 {
        implied.extend(MANDATORY_IN_2_0.map(|name| (name, images || !name.contains("image"))));
        implied.extend([
            ("__opencl_c_fp64", double),
            ("__opencl_c_int64", long),
            ("__opencl_c_subgroups", has("cl_khr_subgroups")),
            ("cl_khr_3d_image_writes", images && !embedded),
            ("cl_khr_depth_images", images),
        ]);
    }
    for (name, holds) in implied {
        if holds {
            features.insert(name.into());
        }
    }
    Ok(features)
}

fn arithmetic(
    device: &Device,
    features: &BTreeSet<String>,
    profile: DeviceProfile,
) -> Result<Arithmetic> {
    let embedded = profile == DeviceProfile::Embedded;
    // Drivers that have halves often refuse to say how they behave, and then IEEE 754 is assumed.
    let optional = |config: opencl3::Result<u64>| {
        config.ok().filter(|&bits| bits != 0).map(rules).unwrap_or_default()
    };
    let half = if features.contains("half") {
        optional(device.half_fp_config())
    } else {
        FloatRules::default()
    };
    let float = rules(asked(device.single_fp_config(), "SINGLE_FP_CONFIG")?);
    Ok(Arithmetic {
        half,
        float: FloatRules { zero_may_be_positive: embedded, ..float },
        double: optional(device.double_fp_config()),
        embedded,
        relaxed: false,
    })
}

fn limits(device: &Device) -> Result<Vec<(DeviceLimit, Vec<u64>)>> {
    let group = asked(device.max_work_group_size(), "MAX_WORK_GROUP_SIZE")?;
    let items = asked(device.max_work_item_sizes(), "MAX_WORK_ITEM_SIZES")?;
    let constant = asked(device.max_constant_buffer_size(), "MAX_CONSTANT_BUFFER_SIZE")?;
    Ok(vec![
        (DeviceLimit::MaxWorkGroupSize, vec![group as u64]),
        (
            DeviceLimit::MaxWorkItemSizes,
            items.into_iter().take(3).map(|size| size as u64).collect(),
        ),
        (
            DeviceLimit::ComputeUnits,
            vec![asked(device.max_compute_units(), "MAX_COMPUTE_UNITS")?.into()],
        ),
        (DeviceLimit::LocalMemSize, vec![asked(device.local_mem_size(), "LOCAL_MEM_SIZE")?]),
        (DeviceLimit::GlobalMemSize, vec![asked(device.global_mem_size(), "GLOBAL_MEM_SIZE")?]),
        (
            DeviceLimit::MaxMemAllocSize,
            vec![asked(device.max_mem_alloc_size(), "MAX_MEM_ALLOC_SIZE")?],
        ),
        (DeviceLimit::MaxConstantBufferSize, vec![constant]),
        (DeviceLimit::AddressBits, vec![asked(device.address_bits(), "ADDRESS_BITS")?.into()]),
    ])
}

fn describe(
    ordinal: usize,
    platform: &Platform,
    device: &Device,
) -> std::result::Result<DeviceInfo, Unusable> {
    let version_text = asked(device.version(), "VERSION")?;
    let Some(version) = OpenClVersion::parse(&version_text).filter(|&version| version >= OLDEST)
    else {
        return Err(Unusable::Version(version_text.trim().into()));
    };
    let is_embedded = asked(device.profile(), "PROFILE")?.contains("EMBEDDED");
    let profile = if is_embedded { DeviceProfile::Embedded } else { DeviceProfile::Full };
    let features = features(platform, device, version, profile)?;
    Ok(DeviceInfo {
        index: ordinal,
        backend: Backend::OpenCl,
        ordinal,
        launches: true,
        name: asked(device.name(), "NAME")?.trim().into(),
        platform: platform.name().called("clGetPlatformInfo")?.trim().into(),
        driver: device.driver_version().called("clGetDeviceInfo")?.trim().into(),
        version: format!("OpenCL {version}"),
        kind: match asked(device.dev_type(), "TYPE")? {
            kind if kind & device::CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            kind if kind & device::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        },
        arithmetic: arithmetic(device, &features, profile)?,
        features,
        limits: limits(device)?,
        alignment: asked(device.mem_base_addr_align(), "MEM_BASE_ADDR_ALIGN")? as usize / 8,
        architecture: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_device_does_not_declare_is_not_held_against_it() {
        let least = rules(device::CL_FP_ROUND_TO_ZERO);
        assert_eq!(
            (least.rounding, least.flushes, least.finite_only),
            (Rounding::Zero, true, true)
        );
        let ieee = device::CL_FP_ROUND_TO_NEAREST | device::CL_FP_DENORM | device::CL_FP_INF_NAN;
        assert_eq!(rules(ieee), FloatRules::default());
    }
}
