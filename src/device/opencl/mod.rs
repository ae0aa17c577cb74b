//! The OpenCL backend. The loader is opened at run time, so building needs no SDK.

mod capabilities;
mod image;
mod program;
mod queue;
mod state;
mod version;

pub use capabilities::enumerate;

use super::{
    ApiError, BuildError, Device, DeviceInfo, DeviceKind, ErrorKind, Program, Queue, Recipe, Result,
};
use crate::spec::model::Image;
use opencl3::context::Context;
use opencl3::error_codes::{CL_INVALID_DEVICE, ClError};
use opencl3::platform::Platform;
use program::Built;
use std::sync::Arc;
use version::Version;

/// Names the call that an error code came from.
trait Called<T> {
    fn called(self, call: &'static str) -> Result<T>;
}

impl<T, E: Into<ClError>> Called<T> for std::result::Result<T, E> {
    fn called(self, call: &'static str) -> Result<T> {
        self.map_err(|error| {
            let ClError(code) = error.into();
            let waits = ["Finish", "Read", "Map"].iter().any(|part| call.contains(part));
            let kind = match error_name(code) {
                "CL_INVALID_IMAGE_SIZE" => ErrorKind::TooLarge,
                "CL_INVALID_COMMAND_QUEUE" => ErrorKind::Fatal,
                name if name.starts_with("CL_INVALID_") && !waits => ErrorKind::Refused,
                _ => ErrorKind::Fatal,
            };
            let known = Some(error_name(code)).filter(|name| name.starts_with("CL_"));
            ApiError::new(call, known.map_or(format!("error code {code}"), String::from), kind)
        })
    }
}

fn error_name(code: i32) -> &'static str {
    cl3::error_codes::error_text(code)
}

#[derive(Clone)]
pub struct OpenCl {
    platform: Platform,
    device: opencl3::device::Device,
    version: Version,
    context: Arc<Context>,
    /// Mapping a buffer costs nothing.
    shares_memory: bool,
    /// Whether a program can have variables outside its functions that are not constants.
    has_program_variables: bool,
}

impl OpenCl {
    pub fn open(info: &DeviceInfo) -> Result<OpenCl> {
        let devices = capabilities::devices(&mut Vec::new())?;
        let found = devices.into_iter().nth(info.ordinal);
        let (platform, device) = found.ok_or(CL_INVALID_DEVICE).called("clGetDeviceIDs")?;
        Ok(OpenCl {
            platform,
            device,
            version: Version::parse(&info.version).expect("a listed device has a version"),
            context: Arc::new(Context::from_device(&device).called("clCreateContext")?),
            shares_memory: info.kind == DeviceKind::Cpu,
            has_program_variables: info
                .features
                .contains("__opencl_c_program_scope_global_variables"),
        })
    }
}

impl Device for OpenCl {
    fn build(&self, recipe: &Recipe) -> std::result::Result<Box<dyn Program>, BuildError> {
        Ok(Box::new(self.build_program(recipe)?))
    }

    fn has_format(&self, image: &Image) -> Result<bool> {
        image::is_supported(&self.context, image)
    }

    fn queue(&self) -> Result<Box<dyn Queue + '_>> {
        Ok(Box::new(queue::CommandQueue::new(self)?))
    }
}
