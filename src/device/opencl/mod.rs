//! The OpenCL backend. The loader is opened at run time, so building needs no SDK.

mod buffer;
mod callback;
mod capabilities;
mod context;
mod error;
mod image;
mod pitch;
mod program;
mod queue;
mod state;
mod version;

pub use capabilities::enumerate;
pub use version::OpenClVersion;

use super::{BuildError, Device, DeviceInfo, Program, ProgramSource, Queue, Result};
use crate::spec::model::Image;
use context::OpenClContext;
use program::OpenClProgram;
use queue::OpenClQueue;

pub struct OpenClDevice(OpenClContext);

impl OpenClDevice {
    pub fn open(info: &DeviceInfo) -> Result<OpenClDevice> {
        OpenClContext::new(info).map(OpenClDevice)
    }
}

impl Device for OpenClDevice {
    fn build(&self, source: &ProgramSource) -> std::result::Result<Box<dyn Program>, BuildError> {
        Ok(Box::new(OpenClProgram::build(&self.0, source)?))
    }

    fn has_format(&self, image: &Image) -> Result<bool> {
        image::is_supported(&self.0.handle, image)
    }

    fn take_messages(&self) -> Vec<String> {
        callback::take_messages()
    }

    fn queue(&self) -> Result<Box<dyn Queue + '_>> {
        Ok(Box::new(OpenClQueue::new(&self.0)?))
    }
}
