//! What every backend implements.

use super::error::{BuildError, Result};
use super::kernel::{KernelInfo, KernelName};
use super::launch::{Buffer, BufferPlace, Geometry, KernelArgument};
use super::source::ProgramSource;
use crate::spec::model::Image;
use std::any::Any;
use std::ops::Range;

pub trait Device: Sync {
    fn build(&self, source: &ProgramSource) -> std::result::Result<Box<dyn Program>, BuildError>;
    /// Whether the device has the image's format, for its kind and its access.
    fn has_format(&self, image: &Image) -> Result<bool>;
    /// What the driver has reported through a callback since the last call, if its API has one.
    fn take_messages(&self) -> Vec<String> {
        Vec::new()
    }
    fn queue(&self) -> Result<Box<dyn Queue + '_>>;
}

pub trait Program: Any + Send + Sync {
    fn kernels(&self) -> Vec<KernelName>;
    fn describe(&self, symbol: &str) -> Result<KernelInfo>;
    /// The program with its program-scope variables as they were after the build, or `None` if it has
    /// none that a kernel could change. Its kernels have the same names.
    fn renewed(&self) -> Result<Option<Box<dyn Program>>>;
}

/// How often a buffer will be fetched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Readback {
    /// Once, or a few times.
    Once,
    /// So often that page-locked memory on the host is worth what it costs to get.
    Repeated,
}

/// An in-order queue and its buffers, for one thread at a time.
pub trait Queue: Send {
    /// Kernels see only `window`, which starts at a multiple of the device's alignment.
    fn allocate_buffer(
        &mut self,
        bytes: usize,
        window: Range<usize>,
        readback: Readback,
    ) -> Result<Buffer>;
    /// An image, which is written and fetched as a buffer of its texels. `shape` has the width last.
    fn allocate_image(&mut self, image: &Image, shape: &[usize]) -> Result<Buffer>;
    /// Frees every buffer.
    fn release_all(&mut self) -> Result<()>;
    fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<()>;
    /// Overwrites a part of a buffer that is no image.
    fn write_at(&mut self, to: BufferPlace, bytes: &[u8]) -> Result<()>;
    /// Copies `length` bytes on the device, between two buffers that are no images.
    fn copy(&mut self, from: BufferPlace, to: BufferPlace, length: usize) -> Result<()>;
    /// Sets the first `length` bytes, a multiple of 16, to `byte`.
    fn fill(&mut self, buffer: Buffer, length: usize, byte: u8) -> Result<()>;
    fn launch(
        &mut self,
        program: &dyn Program,
        symbol: &str,
        arguments: &[KernelArgument],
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
