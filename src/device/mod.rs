//! The backend traits and what a device can do. All FFI is in this module.

mod backend;
mod cuda;
mod info;
mod opencl;

pub use backend::Backend;
pub use cuda::{HEADERS, nvrtc_options, toolkit_libraries};
pub use info::{DeviceInfo, DeviceKind, KernelInfo, Parameter, select};

use crate::spec::model::{Image, Launch};
use crate::value::{Language, Sampler};
use std::any::Any;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// An error code from a driver.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{call} failed with {name}{}", subject.as_ref().map_or(String::new(), |s| format!(" for {s}")))]
pub struct ApiError {
    pub call: &'static str,
    pub name: String,
    pub kind: ErrorKind,
    /// The argument or the query that the call was about.
    pub subject: Option<String>,
}

impl ApiError {
    fn new(call: &'static str, name: impl Into<String>, kind: ErrorKind) -> ApiError {
        ApiError { call, name: name.into(), kind, subject: None }
    }

    fn about(self, subject: String) -> ApiError {
        ApiError { subject: Some(subject), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// The call was merely refused, and the device is still fit for use.
    Refused,
    /// An image is past the device's limits.
    TooLarge,
    /// The device may be lost.
    Fatal,
}

pub type Result<T> = std::result::Result<T, ApiError>;

/// What to build.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub text: String,
    /// If given, built in place of the text.
    pub spirv: Option<Vec<u8>>,
    pub options: String,
    pub include_folder: Option<Box<Path>>,
    /// Whether the kernels' parameters will be looked at.
    pub wants_signatures: bool,
    /// Whether the code is known to have no variables that outlive a launch.
    pub is_stateless: bool,
    /// C++ names of kernels that exist only if asked for, such as `scale<float>`.
    pub instances: Vec<String>,
}

/// A build may change the process's working folder for a while. No other thread's build does
/// while this guard lives, so a relative path means what it should.
pub fn hold_working_folder() -> MutexGuard<'static, ()> {
    static WORKING_FOLDER: Mutex<()> = Mutex::new(());
    WORKING_FOLDER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recipe {
    /// Runs `build` with the options. Drivers disagree on how to quote a path in `-I`, so the
    /// compiler runs in the folder of the code.
    fn in_folder<T>(&self, build: impl FnOnce(&str) -> T) -> T {
        let _held = hold_working_folder();
        let previous = std::env::current_dir();
        let enter = |folder: &Path| std::env::set_current_dir(folder).is_ok();
        let entered = self.include_folder.as_deref().is_some_and(enter);
        let built = build(&(self.options.replace('\0', " ") + if entered { " -I ." } else { "" }));
        let _ = previous.and_then(std::env::set_current_dir);
        built
    }
}

pub enum BuildError {
    /// The compiler refused the code; this is its log.
    Rejected(String),
    Api(ApiError),
}

pub trait Device: Sync {
    fn build(&self, recipe: &Recipe) -> std::result::Result<Box<dyn Program>, BuildError>;
    fn has_format(&self, image: &Image) -> Result<bool>;
    fn queue(&self) -> Result<Box<dyn Queue + '_>>;
}

pub trait Program: Any + Send + Sync {
    /// Each kernel's name as a spec writes it, and as `describe` and `launch` take it.
    fn kernel_names(&self) -> Vec<(String, String)>;
    fn describe(&self, kernel: &str) -> Result<KernelInfo>;
    /// The program with its program-scope variables as they were after the build, or `None` if it has
    /// none that a kernel could change. Its kernels have the same names.
    fn renewed(&self) -> Result<Option<Box<dyn Program>>>;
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
    /// Bytes of dynamic shared memory.
    pub shared: usize,
}

impl Geometry<'_> {
    /// As CUDA takes it. A size past 32 bits becomes one that the driver refuses.
    pub fn grid_and_block(self) -> [[u32; 3]; 2] {
        let block =
            |axis: usize| self.local.and_then(|local| local.get(axis)).copied().unwrap_or(1);
        let grid =
            |axis: usize| self.global.get(axis).map_or(1, |size| size.div_ceil(block(axis).max(1)));
        [[0, 1, 2].map(grid), [0, 1, 2].map(block)]
            .map(|sizes| sizes.map(|size| size.try_into().unwrap_or(u32::MAX)))
    }
}

impl<'a> From<&'a Launch> for Geometry<'a> {
    fn from(launch: &'a Launch) -> Geometry<'a> {
        Geometry {
            global: &launch.global,
            local: launch.local.as_deref(),
            offset: launch.offset.as_deref(),
            shared: launch.shared,
        }
    }
}

/// An in-order queue and its buffers, for one thread at a time.
pub trait Queue: Send {
    /// Kernels see only `window`, which starts at a multiple of the device's alignment. A buffer
    /// that is `streamed` will be fetched many times.
    fn allocate(&mut self, bytes: usize, window: Range<usize>, streamed: bool) -> Result<Buffer>;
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
    /// Whether something has written between the rows or slices of an image that has a pitch.
    fn padding_changed(&mut self, image: Buffer) -> Result<bool>;
}

/// The devices that can be used, and why any driver or device cannot.
#[derive(Default)]
pub struct Found {
    pub devices: Vec<DeviceInfo>,
    pub troubles: Vec<String>,
}

impl Found {
    fn trouble(trouble: impl ToString) -> Found {
        Found { devices: Vec::new(), troubles: vec![trouble.to_string()] }
    }
}

/// The devices of every driver.
pub fn enumerate() -> Found {
    let mut all = Found::default();
    for found in [opencl::enumerate(), cuda::enumerate()] {
        all.devices.extend(found.devices);
        all.troubles.extend(found.troubles);
    }
    all.devices.extend(cuda::compiler_alone(&all.devices));
    for (index, device) in all.devices.iter_mut().enumerate() {
        device.index = index;
    }
    all
}

pub fn open(info: &DeviceInfo) -> Result<Box<dyn Device>> {
    Ok(match info.language {
        Language::OpenCl => Box::new(opencl::OpenCl::open(info)?),
        Language::Cuda => Box::new(cuda::Cuda::open(info)?),
    })
}

/// Writes out what drivers have printed through the C library.
pub fn flush_driver_output() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
