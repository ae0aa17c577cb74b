//! A context for one OpenCL device, with what its programs and queues need to know of the device.

use super::callback::keep_message;
use super::capabilities;
use super::error::NameCall;
use super::version::OpenClVersion;
use crate::device::{DeviceInfo, DeviceKind, Result};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::CL_INVALID_DEVICE;
use opencl3::platform::Platform;
use std::ptr;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct OpenClContext {
    pub handle: Arc<Context>,
    pub platform: Platform,
    pub device: Device,
    pub version: OpenClVersion,
    /// Whether the device uses the host's memory, so that mapping a buffer costs nothing.
    pub shares_memory: bool,
    /// Whether a program can have variables outside its functions that are not constants.
    pub has_program_variables: bool,
}

impl OpenClContext {
    pub fn new(info: &DeviceInfo) -> Result<OpenClContext> {
        let found = capabilities::devices(&mut Vec::new())?.into_iter().nth(info.ordinal);
        let (platform, device) = found.ok_or(CL_INVALID_DEVICE).called("clGetDeviceIDs")?;
        let handle =
            Context::from_devices(&[device.id()], &[], Some(keep_message), ptr::null_mut());
        Ok(OpenClContext {
            handle: Arc::new(handle.called("clCreateContext")?),
            platform,
            device,
            version: OpenClVersion::parse(&info.version).expect("a listed device has a version"),
            shares_memory: info.kind == DeviceKind::Cpu,
            has_program_variables: info
                .features
                .contains("__opencl_c_program_scope_global_variables"),
        })
    }
}
