//! The CUDA backend. The driver and NVRTC are opened at run time, so building needs no toolkit.

/// Makes a call of the driver, and names it in the error.
macro_rules! cu {
    ($call:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::context::checked(stringify!($call), cudarc::driver::sys::$call($($argument),*))
    };
}

/// The same for a call that gives its result through its first argument.
macro_rules! cu_get {
    ($call:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::zeroed();
        cu!($call(&mut result, $($argument),*)).map(|()| result)
    }};
}

mod buffer;
mod capabilities;
mod compiler;
mod context;
mod headers;
mod program;
mod queue;
mod symbols;
mod texture;
mod toolkit;

pub use capabilities::enumerate;
pub use compiler::nvrtc_options;
pub use headers::NVRTC_HEADERS;
pub use toolkit::toolkit_libraries;

use super::{BuildError, Device, DeviceInfo, Program, ProgramSource, Queue, Result};
use crate::spec::model::Image;
use context::{PrimaryContext, entered};
use program::CudaProgram;
use queue::CudaQueue;

pub struct CudaDevice {
    /// `None` for the compiler alone.
    context: Option<PrimaryContext>,
    /// Such as `sm_90`.
    architecture: Option<String>,
}

impl CudaDevice {
    pub fn open(info: &DeviceInfo) -> Result<CudaDevice> {
        let context = info.launches.then(|| PrimaryContext::retain(info.ordinal)).transpose()?;
        Ok(CudaDevice { context, architecture: info.architecture.clone() })
    }
}

impl Device for CudaDevice {
    fn build(&self, source: &ProgramSource) -> std::result::Result<Box<dyn Program>, BuildError> {
        let compiled = compiler::compile(source, self.architecture.as_deref())?;
        // A lost context is no fault of the code, as a module that will not load is.
        if let Some(context) = self.context {
            context.enter()?;
        }
        let loaded = CudaProgram::load(self.context, compiled.into());
        Ok(Box::new(loaded.map_err(|error| BuildError::Rejected(error.to_string()))?))
    }

    /// Every device has each format that is a case.
    fn has_format(&self, _: &Image) -> Result<bool> {
        Ok(true)
    }

    fn queue(&self) -> Result<Box<dyn Queue + '_>> {
        Ok(Box::new(CudaQueue::new(entered(self.context)?)?))
    }
}
