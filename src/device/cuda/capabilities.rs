//! Lists the CUDA devices and reads what each declares.

use super::context::checked;
use super::toolkit::{architecture, nvrtc_version};
use crate::device::info::NVRTC;
use crate::device::{Backend, DeviceInfo, DeviceKind, DeviceList, Result};
use crate::spec::DeviceLimit;
use crate::value::Arithmetic;
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUdevice_attribute::*, CUresult};

/// CUDA 12.8 is the first whose driver has every call that this backend makes.
const OLDEST_DRIVER: i32 = 12080;

pub(super) fn attribute(device: CUdevice, name: CUdevice_attribute) -> Result<u64> {
    // SAFETY: the driver has been started, since it gave the device.
    unsafe { cu_get!(cuDeviceGetAttribute(name, device)) }.map(|value: i32| value as u64)
}

/// The GPUs. If there is none but NVRTC is installed, that is listed as a device that only builds.
pub fn enumerate() -> DeviceList {
    /// Hopper, which every NVRTC from 12.0 knows.
    const BUILD_ONLY_CAPABILITY: u64 = 90;
    let mut list = gpus().unwrap_or_else(DeviceList::trouble);
    if list.devices.is_empty() && nvrtc_version().is_some() {
        list.devices.push(compiler_for(BUILD_ONLY_CAPABILITY));
    }
    list
}

/// A machine with no NVIDIA driver, or no GPU, has no device and no trouble.
fn gpus() -> Result<DeviceList> {
    // SAFETY: loading the driver is this process's job, and `cuInit` comes before any other call.
    let (version, count): (i32, i32) = unsafe {
        if !sys::is_culib_present() {
            return Ok(DeviceList::default());
        }
        match sys::cuInit(0) {
            CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY => {
                return Ok(DeviceList::default());
            }
            result => checked("cuInit", result)?,
        }
        (cu_get!(cuDriverGetVersion())?, cu_get!(cuDeviceGetCount())?)
    };
    let driver = format!("{}.{}", version / 1000, version % 1000 / 10);
    if version < OLDEST_DRIVER {
        let trouble = format!("the driver is for CUDA {driver}, and ocl-spec needs 12.8 or later");
        return Ok(DeviceList::trouble(trouble));
    }
    let mut found = DeviceList::default();
    for ordinal in 0..count {
        match describe(ordinal, &driver) {
            Ok(device) => found.devices.push(device),
            Err(error) => found.troubles.push(format!("cannot use CUDA device {ordinal}: {error}")),
        }
    }
    Ok(found)
}

/// The compiler for a compute capability, as a device with no GPU behind it and so with no limits.
fn compiler_for(capability: u64) -> DeviceInfo {
    let nvrtc = nvrtc_version();
    let features = ["half", "double", "long", "images"].into_iter().chain(nvrtc.map(|_| NVRTC));
    DeviceInfo {
        index: 0,
        backend: Backend::Cuda,
        ordinal: 0,
        launches: false,
        name: format!("sm_{capability}, for --build-only"),
        platform: "CUDA".into(),
        driver: "none".into(),
        version: match nvrtc {
            Some(version) => format!("NVRTC {}.{}", version.major, version.minor),
            None => "no NVRTC".into(),
        },
        kind: DeviceKind::Other,
        features: features.map(String::from).collect(),
        arithmetic: Arithmetic::default(),
        limits: vec![(DeviceLimit::ComputeCapability, vec![capability])],
        alignment: 256,
        architecture: architecture(capability),
    }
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
    let major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let block = [
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
    ];
    let limits = [
        (DeviceLimit::MaxWorkGroupSize, read(&[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK])?),
        (DeviceLimit::MaxWorkItemSizes, read(&block)?),
        (DeviceLimit::ComputeUnits, read(&[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT])?),
        (
            DeviceLimit::LocalMemSize,
            read(&[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN])?,
        ),
        (DeviceLimit::GlobalMemSize, vec![memory as u64]),
        (DeviceLimit::MaxMemAllocSize, vec![memory as u64]),
        (DeviceLimit::MaxConstantBufferSize, read(&[CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY])?),
        (DeviceLimit::AddressBits, vec![64]),
    ];
    let mut info = compiler_for(10 * major + minor);
    info.limits.extend(limits);
    Ok(DeviceInfo {
        ordinal: ordinal as usize,
        launches: true,
        name: String::from_utf8_lossy(&name).trim_end_matches('\0').into(),
        driver: driver.into(),
        kind: DeviceKind::Gpu,
        ..info
    })
}
