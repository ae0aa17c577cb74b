//! Devices, and the traits through which they build and launch kernels. All calls into OpenCL and
//! CUDA are in this module.
//!
//! To add a backend, write a folder like `opencl` that implements the traits of `traits`, and add it
//! to [`Backend`], `enumerate` and `open`. If it takes a new language, that needs a row in
//! `value::language`.

mod backend;
mod cuda;
mod error;
mod info;
mod kernel;
mod launch;
mod oclgrind;
mod opencl;
mod selector;
mod source;
mod traits;

pub use backend::Backend;
pub use cuda::{NVRTC_HEADERS, nvrtc_options, toolkit_libraries};
pub use error::{ApiError, BuildError, ErrorKind, Result};
pub use info::{DeviceInfo, DeviceKind, DeviceList, MissingCompiler};
pub use kernel::{BaseType, KernelInfo, KernelName, Parameter, ParameterType};
pub use launch::{Buffer, BufferPlace, CudaDimensions, Geometry, KernelArgument};
pub use oclgrind::{CodeLine, Hazard, MAX_REPORTS, OclgrindFinding, OclgrindLog, OclgrindSetup};
pub use opencl::OpenClVersion;
pub use selector::select;
pub use source::{ProgramSource, hold_working_folder};
pub use traits::{Device, Program, Queue, Readback};

/// The devices of every driver.
pub fn enumerate() -> DeviceList {
    let mut all = DeviceList::default();
    for list in [opencl::enumerate(), cuda::enumerate()] {
        all.devices.extend(list.devices);
        all.troubles.extend(list.troubles);
    }
    for (index, device) in all.devices.iter_mut().enumerate() {
        device.index = index;
    }
    all
}

pub fn open(info: &DeviceInfo) -> Result<Box<dyn Device>> {
    Ok(match info.backend {
        Backend::OpenCl => Box::new(opencl::OpenClDevice::open(info)?),
        Backend::Cuda => Box::new(cuda::CudaDevice::open(info)?),
    })
}

/// Writes out what drivers have printed through the C library.
pub fn flush_driver_output() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
