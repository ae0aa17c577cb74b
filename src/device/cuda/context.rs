//! The context in which the driver is called, and the errors of those calls.

use crate::device::{ApiError, ErrorKind, Result};
use cudarc::driver::sys::{CUcontext, CUdevice, CUresult};

/// An error may be a kernel's, which every later call in the process repeats.
pub(super) fn checked(call: &'static str, result: CUresult) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(ApiError::new(call, format!("{result:?}"), ErrorKind::Fatal)),
    }
}

/// The same for `cuLaunchKernel`, which can also refuse a launch and leave the context intact.
pub(super) fn checked_launch(result: CUresult) -> Result<()> {
    let kind = match result {
        CUresult::CUDA_ERROR_INVALID_VALUE | CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => {
            ErrorKind::Refused
        }
        _ => ErrorKind::Fatal,
    };
    checked("cuLaunchKernel", result).map_err(|error| ApiError { kind, ..error })
}

/// A device's primary context, which lasts as long as the process.
#[derive(Clone, Copy)]
pub(super) struct PrimaryContext {
    pub device: CUdevice,
    handle: CUcontext,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for PrimaryContext {}
// SAFETY: as above.
unsafe impl Sync for PrimaryContext {}

impl PrimaryContext {
    /// `ordinal` is that of a listed device that launches.
    pub fn retain(ordinal: usize) -> Result<PrimaryContext> {
        // SAFETY: only a driver that has been loaded and started lists such a device.
        unsafe {
            let device = cu_get!(cuDeviceGet(ordinal as i32))?;
            Ok(PrimaryContext { device, handle: cu_get!(cuDevicePrimaryCtxRetain(device))? })
        }
    }

    /// Makes it the context of this thread.
    pub fn enter(self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { cu!(cuCtxSetCurrent(self.handle)) }
    }
}

/// Enters the context, of which the compiler alone has none.
pub(super) fn entered(context: Option<PrimaryContext>) -> Result<PrimaryContext> {
    let Some(context) = context else {
        return Err(ApiError::new("a launch", "no GPU", ErrorKind::Refused));
    };
    context.enter()?;
    Ok(context)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_launch_can_be_merely_refused() {
        let invalid = CUresult::CUDA_ERROR_INVALID_VALUE;
        let refused = checked_launch(invalid).unwrap_err();
        assert_eq!(refused.to_string(), "cuLaunchKernel failed with CUDA_ERROR_INVALID_VALUE");
        assert_eq!(refused.kind, ErrorKind::Refused);
        assert_eq!(checked("cuMemAlloc", invalid).unwrap_err().kind, ErrorKind::Fatal);
        let trap = checked_launch(CUresult::CUDA_ERROR_ILLEGAL_ADDRESS).unwrap_err();
        assert_eq!(trap.kind, ErrorKind::Fatal);
        assert!(checked_launch(CUresult::CUDA_SUCCESS).is_ok());
    }
}
