//! Holds the sizes of a kernel test against the limits of the device and of its built kernels.

use crate::device::KernelInfo;
use crate::spec::model::{Kernel, Launch, Space};
use crate::spec::{DeviceLimit, Target};
use crate::value::Language;

/// Something that has a limit. Buffers are named by their arguments.
#[derive(Debug, PartialEq)]
enum LimitedSize {
    Buffer(String),
    AllBuffers,
    WorkGroup,
    WorkGroupDimension(usize),
    LocalMemory,
    EndOfRange,
    ConstantBuffer(String),
}

impl std::fmt::Display for LimitedSize {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Buffer(name) => write!(f, "the size of `{name}` in bytes"),
            Self::AllBuffers => write!(f, "the size of all buffers in bytes"),
            Self::WorkGroup => write!(f, "the work-group size"),
            Self::WorkGroupDimension(axis) => write!(f, "the work-group size in dimension {axis}"),
            Self::LocalMemory => write!(f, "the local memory in bytes"),
            Self::EndOfRange => write!(f, "the end of the global range"),
            Self::ConstantBuffer(name) => write!(f, "the size of constant `{name}` in bytes"),
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{what} is {wanted}, but the limit is {limit}")]
pub struct LimitExceeded {
    what: LimitedSize,
    wanted: u64,
    limit: u64,
}

impl LimitExceeded {
    /// Whether a work-group is too large, which `--strict` does not excuse.
    pub fn is_work_group_size(&self) -> bool {
        matches!(self.what, LimitedSize::WorkGroup | LimitedSize::WorkGroupDimension(_))
    }
}

fn within(what: LimitedSize, wanted: u64, limit: u64) -> Result<(), LimitExceeded> {
    if wanted <= limit { Ok(()) } else { Err(LimitExceeded { what, wanted, limit }) }
}

/// Finds the first size that is too large. `kernels` has the kernel of each launch.
pub fn check_limits(
    test: &Kernel,
    kernels: &[KernelInfo],
    target: &Target,
) -> Result<(), LimitExceeded> {
    check_buffers(test, target)?;
    // A test of an API error may launch too much on purpose.
    if !test.expects_error() {
        for (launch, kernel) in test.launches.iter().zip(kernels) {
            check_work_group(launch.local.as_deref().unwrap_or(&[]), kernel, target)?;
            check_launch(test, launch, kernel, target)?;
        }
    }
    Ok(())
}

fn check_buffers(test: &Kernel, target: &Target) -> Result<(), LimitExceeded> {
    let largest = target.value(DeviceLimit::MaxMemAllocSize);
    let mut total = 0u64;
    for buffer in test.arguments.iter().filter(|argument| argument.is_buffer()) {
        within(LimitedSize::Buffer(buffer.name.clone()), buffer.bytes_on_device() as u64, largest)?;
        total = total.saturating_add(buffer.bytes_on_device() as u64);
    }
    within(LimitedSize::AllBuffers, total, target.value(DeviceLimit::GlobalMemSize))
}

fn check_work_group(
    local: &[usize],
    kernel: &KernelInfo,
    target: &Target,
) -> Result<(), LimitExceeded> {
    let size = local.iter().product::<usize>() as u64;
    within(LimitedSize::WorkGroup, size, kernel.max_work_group_size as u64)?;
    let limits = target.values(DeviceLimit::MaxWorkItemSizes);
    for (axis, (&size, &limit)) in local.iter().zip(limits).enumerate() {
        within(LimitedSize::WorkGroupDimension(axis), size as u64, limit)?;
    }
    Ok(())
}

fn check_launch(
    test: &Kernel,
    launch: &Launch,
    kernel: &KernelInfo,
    target: &Target,
) -> Result<(), LimitExceeded> {
    let arguments = || launch.arguments.iter().map(|&position| &test.arguments[position]);

    let mut local_bytes = kernel.local_memory + launch.shared as u64;
    for argument in arguments().filter(|argument| argument.space == Some(Space::Local)) {
        local_bytes = local_bytes.saturating_add(argument.bytes_on_device() as u64);
    }
    within(LimitedSize::LocalMemory, local_bytes, target.value(DeviceLimit::LocalMemSize))?;

    let last_address = u64::MAX >> (64 - target.value(DeviceLimit::AddressBits));
    for (axis, &size) in launch.global.iter().enumerate() {
        let offset = launch.offset.as_ref().map_or(0, |offset| offset[axis]);
        within(LimitedSize::EndOfRange, (size + offset) as u64, last_address)?;
    }

    let largest_constant = target.value(DeviceLimit::MaxConstantBufferSize);
    for (argument, parameter) in arguments().zip(kernel.parameters.iter().flatten()) {
        if parameter.space == Space::Constant {
            let what = LimitedSize::ConstantBuffer(argument.name.clone());
            within(what, argument.bytes_on_device() as u64, largest_constant)?;
        }
    }
    Ok(())
}

/// The local size of a launch that gives none. `None` leaves it to the driver.
pub fn default_local_size(
    launch: &Launch,
    kernel: &KernelInfo,
    language: Language,
) -> Option<Vec<usize>> {
    if !language.facts().driver_chooses_local_size {
        return Some(widest_even_group(&launch.global, kernel.max_work_group_size));
    }
    let is_required = kernel.required_size[0] > 0;
    is_required.then(|| kernel.required_size[..launch.global.len()].to_vec())
}

/// A work-group of up to 256 work-items that divides `global`, and is as wide as it can be.
fn widest_even_group(global: &[usize], kernel_limit: usize) -> Vec<usize> {
    const MAX_ITEMS: usize = 256;
    /// A CUDA block is at most 64 deep.
    const MAX_BY_AXIS: [usize; 3] = [MAX_ITEMS, MAX_ITEMS, 64];
    let mut room = kernel_limit.min(MAX_ITEMS);
    let mut group = Vec::new();
    for (&items, most) in global.iter().zip(MAX_BY_AXIS) {
        let size = (1..=room.min(most)).rev().find(|&size| items.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        group.push(size);
    }
    group
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::kernel;

    fn exceeded(keys: &str) -> Option<LimitExceeded> {
        let info = KernelInfo { max_work_group_size: 64, local_memory: 8, ..KernelInfo::example() };
        check_limits(&kernel(keys), &[info], &Target::nominal()).err()
    }

    #[test]
    fn the_kernel_limits_the_work_group() {
        assert_eq!(exceeded("global = [8, 16]\nlocal = [8, 8]"), None);
        let excess = exceeded("global = [8, 16]\nlocal = [8, 16]").unwrap();
        assert_eq!(excess.to_string(), "the work-group size is 128, but the limit is 64");
        assert!(excess.is_work_group_size());
    }

    #[test]
    fn local_arguments_add_to_the_kernels_own_memory() {
        let limit = Target::nominal().value(DeviceLimit::LocalMemSize);
        let with = |bytes| exceeded(&format!("global = 1\nargs.room = 'local uchar[{bytes}]'"));
        assert_eq!(with(limit - 8), None);
        let excess = with(limit - 7).unwrap();
        assert!(!excess.is_work_group_size());
        assert_eq!((excess.what, excess.wanted), (LimitedSize::LocalMemory, limit + 1));
    }

    #[test]
    fn a_chosen_group_divides_the_range() {
        assert_eq!(widest_even_group(&[1000], 1024), [250]);
        assert_eq!(widest_even_group(&[1009], 1024), [1]);
        assert_eq!(widest_even_group(&[16, 16], 64), [16, 4]);
        assert_eq!(widest_even_group(&[1, 1, 512], 1024), [1, 1, 64]);
    }

    #[test]
    fn a_driver_that_can_choose_is_told_only_of_a_required_size() {
        let launch = &kernel("global = [8, 8]").launches[0];
        let size = |required_size| {
            let info = KernelInfo { required_size, ..KernelInfo::example() };
            default_local_size(launch, &info, Language::OpenCl)
        };
        assert_eq!([size([0; 3]), size([4, 2, 1])], [None, Some(vec![4, 2])]);
    }
}
