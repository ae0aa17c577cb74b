//! Lists the CUDA devices and reads what each declares.

use super::compiler;
use crate::device::{DeviceInfo, DeviceKind, Found, Result};
use crate::value::{Arithmetic, Language};
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUdevice_attribute::*, CUresult};

/// CUDA 12.8 is the first whose driver has every call that this backend makes.
const OLDEST_DRIVER: i32 = 12080;

pub(super) fn attribute(device: CUdevice, name: CUdevice_attribute) -> Result<u64> {
    // SAFETY: the driver has been started, since it gave the device.
    unsafe { cu_get!(cuDeviceGetAttribute(name, device)) }.map(|value: i32| value as u64)
}

/// A machine with no NVIDIA driver, or no GPU, has no device and no trouble.
pub fn enumerate() -> Found {
    list().unwrap_or_else(Found::trouble)
}

fn list() -> Result<Found> {
    // SAFETY: loading the driver is this process's job, and `cuInit` comes before any other call.
    let (version, count): (i32, i32) = unsafe {
        if !sys::is_culib_present() {
            return Ok(Found::default());
        }
        match sys::cuInit(0) {
            CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY => {
                return Ok(Found::default());
            }
            result => super::checked("cuInit", result)?,
        }
        (cu_get!(cuDriverGetVersion())?, cu_get!(cuDeviceGetCount())?)
    };
    let driver = format!("{}.{}", version / 1000, version % 1000 / 10);
    if version < OLDEST_DRIVER {
        let trouble = format!("the driver is for CUDA {driver}, and ocl-spec needs 12.8 or later");
        return Ok(Found::trouble(trouble));
    }
    let mut found = Found::default();
    for ordinal in 0..count {
        match describe(ordinal, &driver) {
            Ok(device) => found.devices.push(device),
            Err(error) => found.troubles.push(format!("cannot use CUDA device {ordinal}: {error}")),
        }
    }
    Ok(found)
}

/// What all CUDA devices have, with no limits yet.
fn common(capability: u64) -> DeviceInfo {
    let compiler = compiler::version();
    let architecture = compiler::architecture(capability);
    let features =
        ["half", "double", "long", "images"].into_iter().chain(compiler.map(|_| "nvrtc"));
    DeviceInfo {
        index: 0,
        backend: crate::device::Backend::Cuda,
        language: Language::Cuda,
        ordinal: 0,
        launches: false,
        name: format!("sm_{capability}, for --build-only"),
        platform: "CUDA".into(),
        driver: "none".into(),
        version: compiler
            .map_or("no NVRTC".into(), |[major, minor]| format!("NVRTC {major}.{minor}")),
        kind: DeviceKind::Other,
        features: features.map(String::from).collect(),
        arithmetic: Arithmetic::default(),
        limits: vec![("device.compute_capability".into(), vec![capability])],
        alignment: 256,
        architecture,
    }
}

/// NVRTC as a device that only builds, if it is installed and `devices` has no CUDA device.
pub fn compiler_alone(devices: &[DeviceInfo]) -> Option<DeviceInfo> {
    /// Hopper, which every NVRTC from 12.0 knows.
    const CAPABILITY: u64 = 90;
    let has_gpu = devices.iter().any(|device| device.language == Language::Cuda);
    Some(common(CAPABILITY)).filter(|device| !has_gpu && device.features.contains("nvrtc"))
}

fn describe(ordinal: i32, driver: &str) -> Result<DeviceInfo> {
    let mut name = [0u8; 256];
    // SAFETY: the driver has been started, and `name` has the length given.
    let (device, memory): (CUdevice, usize) = unsafe {
        let device = cu_get!(cuDeviceGet(ordinal))?;
        cu!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        (device, cu_get!(cuDeviceTotalMem_v2(device))?)
    };
    let read = |names: &[CUdevice_attribute]| -> Result<Vec<u64>> {
        names.iter().map(|&name| attribute(device, name)).collect()
    };
    let capability = read(&[
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    ])?;
    let block = [
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
    ];
    let limits = [
        ("max_work_group_size", read(&[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK])?),
        ("max_work_item_sizes", read(&block)?),
        ("compute_units", read(&[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT])?),
        ("local_mem_size", read(&[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN])?),
        ("global_mem_size", vec![memory as u64]),
        ("max_mem_alloc_size", vec![memory as u64]),
        ("max_constant_buffer_size", read(&[CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY])?),
        ("address_bits", vec![64]),
    ];
    let mut info = common(10 * capability[0] + capability[1]);
    info.limits.extend(limits.map(|(name, value)| (format!("device.{name}"), value)));
    Ok(DeviceInfo {
        ordinal: ordinal as usize,
        launches: true,
        name: String::from_utf8_lossy(&name).trim_end_matches('\0').into(),
        driver: driver.into(),
        kind: DeviceKind::Gpu,
        ..info
    })
}
