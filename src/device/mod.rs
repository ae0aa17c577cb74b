//! The backend traits and what a device can do. All FFI is in this module.

mod info;
mod opencl;

pub use info::{DeviceInfo, DeviceKind, KernelInfo, Parameter, select};

use crate::spec::model::{Image, Launch};
use crate::value::Sampler;
use std::any::Any;
use std::ops::Range;
use std::path::Path;

/// An error code from a driver.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{call} failed with {name}")]
pub struct ApiError {
    pub call: &'static str,
    pub name: String,
}

impl ApiError {
    /// Whether the call was merely refused, so that the device is still fit for use.
    pub fn is_refusal(&self) -> bool {
        let waits =
            self.call.contains("Finish") || self.call.contains("Read") || self.call.contains("Map");
        self.name.starts_with("CL_INVALID_") && self.name != "CL_INVALID_COMMAND_QUEUE" && !waits
    }
}

pub type Result<T> = std::result::Result<T, ApiError>;

/// What to build.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub text: String,
    /// If given, built in place of the text.
    pub spirv: Option<Vec<u8>>,
    pub options: String,
    pub include_folder: Option<Box<Path>>,
    /// Whether the kernels' parameters will be looked at.
    pub wants_signatures: bool,
}

pub enum BuildError {
    /// The compiler refused the code; this is its log.
    Rejected(String),
    Api(ApiError),
}

pub trait Device: Sync {
    fn build(&self, recipe: &Recipe) -> std::result::Result<Box<dyn Program>, BuildError>;
    fn queue(&self) -> Result<Box<dyn Queue + '_>>;
}

pub trait Program: Any + Send + Sync {
    fn kernel_names(&self) -> Vec<String>;
    fn describe(&self, kernel: &str) -> Result<KernelInfo>;
}

/// A buffer or an image of one queue.
#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    Plain(usize),
    Image(usize),
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Bytes(&'a [u8]),
    Buffer(Buffer),
    Null,
    Sampler(&'a Sampler),
    Local(usize),
}

#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
    pub offset: Option<&'a [usize]>,
}

impl<'a> From<&'a Launch> for Geometry<'a> {
    fn from(launch: &'a Launch) -> Geometry<'a> {
        Geometry {
            global: &launch.global,
            local: launch.local.as_deref(),
            offset: launch.offset.as_deref(),
        }
    }
}

/// An in-order queue and its buffers, for one thread at a time.
pub trait Queue: Send {
    /// Kernels see only `window`, which starts at a multiple of the device's alignment. A buffer
    /// that is `streamed` will be fetched many times.
    fn allocate(&mut self, bytes: usize, window: Range<usize>, streamed: bool) -> Result<Buffer>;
    fn has_format(&self, image: &Image) -> bool;
    /// An image, which is written and fetched as a buffer of its texels. `shape` has the width last.
    fn allocate_image(&mut self, image: &Image, shape: &[usize]) -> Result<Buffer>;
    /// Frees every buffer.
    fn release_all(&mut self) -> Result<()>;
    fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<()>;
    /// Sets the first `length` bytes, a multiple of 16, to `byte`.
    fn fill(&mut self, buffer: Buffer, length: usize, byte: u8) -> Result<()>;
    fn launch(
        &mut self,
        program: &dyn Program,
        kernel: &str,
        values: &[Value],
        geometry: Geometry,
    ) -> Result<()>;
    /// Waits for all work, and gives the seconds that the device spent in kernels since the last wait.
    fn finish(&mut self) -> Result<f64>;
    /// Makes the first `length` bytes readable through `contents`, until the next write, fill or launch.
    fn fetch(&mut self, buffer: Buffer, length: usize) -> Result<()>;
    fn contents(&self, buffer: Buffer) -> &[u8];
}

/// Every device of every driver, and what went wrong with the drivers that gave none.
pub fn enumerate() -> (Vec<DeviceInfo>, Vec<String>) {
    match opencl::enumerate() {
        Ok(devices) => (devices, Vec::new()),
        Err(trouble) => (Vec::new(), vec![trouble]),
    }
}

pub fn open(info: &DeviceInfo) -> Result<Box<dyn Device>> {
    Ok(Box::new(opencl::OpenCl::open(info)?))
}

/// Writes out what drivers have printed through the C library.
pub fn flush_driver_output() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
