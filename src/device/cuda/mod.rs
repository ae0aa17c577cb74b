//! The CUDA backend. The driver and NVRTC are opened at run time, so building needs no toolkit.

/// Makes a call of the driver, and names it in the error.
macro_rules! cu {
    ($call:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::checked(stringify!($call), cudarc::driver::sys::$call($($argument),*))
    };
}

/// The same for a call that gives its result through its first argument.
macro_rules! cu_get {
    ($call:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::zeroed();
        cu!($call(&mut result, $($argument),*)).map(|()| result)
    }};
}

mod capabilities;
mod compiler;
mod program;
mod queue;
mod symbols;
mod texture;

pub use capabilities::{compiler_alone, enumerate};
pub use compiler::{HEADERS, nvrtc_options, toolkit_libraries};

use super::{ApiError, BuildError, Device, DeviceInfo, ErrorKind, Program, Queue, Recipe, Result};
use crate::spec::model::Image;
use cudarc::driver::sys::{CUcontext, CUdevice, CUresult};

fn checked(call: &'static str, result: CUresult) -> Result<()> {
    // Any other error may be a kernel's, which every later call in the process repeats.
    let kind = match result {
        CUresult::CUDA_SUCCESS => return Ok(()),
        CUresult::CUDA_ERROR_INVALID_VALUE | CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
            if call == "cuLaunchKernel" =>
        {
            ErrorKind::Refused
        }
        _ => ErrorKind::Fatal,
    };
    Err(ApiError::new(call, format!("{result:?}"), kind))
}

/// A device's primary context, which lasts as long as the process.
#[derive(Clone, Copy)]
struct Context {
    device: CUdevice,
    handle: CUcontext,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    fn enter(self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { cu!(cuCtxSetCurrent(self.handle)) }
    }
}

pub struct Cuda {
    /// `None` for the compiler alone.
    context: Option<Context>,
    /// Such as `sm_90`.
    architecture: Option<String>,
}

impl Cuda {
    pub fn open(info: &DeviceInfo) -> Result<Cuda> {
        // SAFETY: only a driver that has been loaded and started lists a device that launches.
        let context = info.launches.then(|| unsafe {
            let device = cu_get!(cuDeviceGet(info.ordinal as i32))?;
            Ok(Context { device, handle: cu_get!(cuDevicePrimaryCtxRetain(device))? })
        });
        Ok(Cuda { context: context.transpose()?, architecture: info.architecture.clone() })
    }
}

fn entered(context: Option<Context>) -> Result<Context> {
    let Some(context) = context else {
        return Err(ApiError::new("a launch", "no GPU", ErrorKind::Refused));
    };
    context.enter().map(|()| context)
}

impl Device for Cuda {
    fn build(&self, recipe: &Recipe) -> std::result::Result<Box<dyn Program>, BuildError> {
        let compiled = compiler::compile(recipe, self.architecture.as_deref())?;
        if self.context.is_some() {
            entered(self.context).map_err(BuildError::Api)?;
        }
        let loaded = program::Module::load(self.context, compiled.into());
        Ok(Box::new(loaded.map_err(|error| BuildError::Rejected(error.to_string()))?))
    }

    /// Every device has each format that is a case.
    fn has_format(&self, _: &Image) -> Result<bool> {
        Ok(true)
    }

    fn queue(&self) -> Result<Box<dyn Queue + '_>> {
        Ok(Box::new(queue::Stream::new(entered(self.context)?)?))
    }
}
