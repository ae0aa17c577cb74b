//! Lists the OpenCL devices and reads what each declares.

use super::Called;
use crate::device::{DeviceInfo, DeviceKind, Result};
use crate::value::{Arithmetic, FloatRules, Language, Rounding};
use opencl3::device::{self, Device};
use opencl3::platform::{Platform, get_platforms};
use std::collections::BTreeSet;

pub(super) fn devices() -> Result<Vec<(Platform, Device)>> {
    let of_platform = |platform: Platform| {
        // A platform may have no device, or fail to start; the others still count.
        let ids = platform.get_devices(device::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        ids.into_iter().map(move |id| (platform, Device::new(id)))
    };
    Ok(get_platforms().called("clGetPlatformIDs")?.into_iter().flat_map(of_platform).collect())
}

pub fn enumerate() -> std::result::Result<Vec<DeviceInfo>, String> {
    if !cl3::is_opencl_runtime_available() {
        return Err("the OpenCL loader is not installed".into());
    }
    let found = devices().map_err(|_| "the OpenCL loader found no driver")?;
    let described = found
        .iter()
        .enumerate()
        .map(|(index, (platform, device))| describe(index, platform, device));
    described
        .collect::<opencl3::Result<_>>()
        .called("clGetDeviceInfo")
        .map_err(|error| error.to_string())
}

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

fn features(
    platform: &Platform,
    device: &Device,
    embedded: bool,
) -> opencl3::Result<BTreeSet<String>> {
    let name = |raw: &[u8]| {
        String::from_utf8_lossy(raw).split('\0').next().unwrap_or_default().to_string()
    };
    // Every device of a platform has the platform's extensions.
    let extensions = [platform.extensions()?, device.extensions()?].join(" ");
    let mut features: BTreeSet<String> = extensions.split_whitespace().map(String::from).collect();
    // These queries came with OpenCL 3.0; before it, the language version says it all.
    features.extend(
        device.opencl_c_features().unwrap_or_default().iter().map(|feature| name(&feature.name)),
    );
    let versions = device.opencl_c_all_versions().unwrap_or_default();
    features.extend(
        versions.iter().map(|v| format!("CL{}.{}", v.version >> 22, v.version >> 12 & 0x3ff)),
    );
    let language = device.opencl_c_version()?;
    let language = language.split_whitespace().nth(2).unwrap_or("1.2");
    let has = |name: &str| features.contains(name);
    let is_2 = language.starts_with('2');
    let generic = is_2 || has("__opencl_c_generic_address_space");
    let implied = [
        ("CL1.2", language >= "1.2"),
        ("CL2.0", is_2),
        ("half", has("cl_khr_fp16")),
        ("double", has("cl_khr_fp64") || device.double_fp_config().is_ok_and(|config| config != 0)),
        ("long", !embedded || has("cles_khr_int64") || has("__opencl_c_int64")),
        ("images", device.image_support()?),
        ("non_uniform", is_2 || device.non_uniform_work_group_support().unwrap_or(false)),
        ("sub_groups", has("cl_khr_subgroups") || has("__opencl_c_subgroups")),
        ("work_group_collectives", is_2 || has("__opencl_c_work_group_collective_functions")),
        ("generic_address_space", generic),
        ("spirv", device.il_version().is_ok_and(|versions| versions.contains("SPIR-V"))),
        (
            "correctly_rounded_divide_sqrt",
            device.single_fp_config()? & device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        ),
        ("CLC++", has("cl_ext_cxx_for_opencl")),
    ];
    features
        .extend(implied.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name.to_string()));
    Ok(features)
}

fn describe(index: usize, platform: &Platform, device: &Device) -> opencl3::Result<DeviceInfo> {
    let embedded = device.profile()?.contains("EMBEDDED");
    let optional = |config: opencl3::Result<u64>| {
        config.ok().filter(|&bits| bits != 0).map(rules).unwrap_or_default()
    };
    let limits = [
        ("max_work_group_size", vec![device.max_work_group_size()? as u64]),
        (
            "max_work_item_sizes",
            device.max_work_item_sizes()?.into_iter().take(3).map(|size| size as u64).collect(),
        ),
        ("compute_units", vec![device.max_compute_units()?.into()]),
        ("local_mem_size", vec![device.local_mem_size()?]),
        ("global_mem_size", vec![device.global_mem_size()?]),
        ("max_mem_alloc_size", vec![device.max_mem_alloc_size()?]),
        ("max_constant_buffer_size", vec![device.max_constant_buffer_size()?]),
        ("address_bits", vec![device.address_bits()?.into()]),
    ];
    Ok(DeviceInfo {
        index,
        language: Language::OpenCl,
        ordinal: index,
        launches: true,
        name: device.name()?.trim().into(),
        platform: platform.name()?.trim().into(),
        driver: device.driver_version()?.trim().into(),
        version: device.version()?.split_whitespace().take(2).collect::<Vec<_>>().join(" "),
        kind: match device.dev_type()? {
            kind if kind & device::CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            kind if kind & device::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        },
        features: features(platform, device, embedded)?,
        arithmetic: Arithmetic {
            half: optional(device.half_fp_config()),
            float: FloatRules {
                zero_may_be_positive: embedded,
                ..rules(device.single_fp_config()?)
            },
            double: optional(device.double_fp_config()),
            embedded,
            relaxed: false,
        },
        limits: limits.into_iter().map(|(name, value)| (format!("device.{name}"), value)).collect(),
        alignment: device.mem_base_addr_align()? as usize / 8,
    })
}
