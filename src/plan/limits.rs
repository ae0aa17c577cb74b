//! Why a device cannot run a case.

use super::version::language_version;
use crate::device::{DeviceInfo, KernelInfo};
use crate::spec::Target;
use crate::spec::model::{Bound, Form, Kernel, Launch, Space};
use crate::value::Language;

fn is_non_uniform(launch: &Launch) -> bool {
    launch
        .local
        .iter()
        .flatten()
        .zip(&launch.global)
        .any(|(&local, &global)| local > 0 && global % local != 0)
}

fn describe(feature: &str) -> String {
    match feature {
        "half" => "half (cl_khr_fp16)".into(),
        "double" => "double (cl_khr_fp64)".into(),
        "long" => "64-bit integers".into(),
        "non_uniform" => "non-uniform work-groups".into(),
        "spirv" => "SPIR-V".into(),
        _ if feature.starts_with("CL") => feature.replace("CL", "OpenCL C ").replace('|', " or "),
        _ if feature.starts_with("cl_") || feature.starts_with("__") => {
            feature.replace('|', " or ")
        }
        _ => feature.replace('_', " "),
    }
}

/// The reason to skip every case in `language`, if there is one.
pub fn foreign(language: Language, device: &DeviceInfo) -> Option<String> {
    if language != device.language {
        return Some(format!("the test is for {language}, and no {language} device is in use"));
    }
    if device.compiles() {
        return None;
    }
    Some(match language {
        Language::OpenCl => "the device has no compiler".into(),
        Language::Cuda if device.features.contains("nvrtc") => format!(
            "{} cannot compile for sm_{}; set CUDA_PATH to a toolkit that can",
            device.version,
            device.compute_capability()
        ),
        Language::Cuda => "NVRTC is not installed, or CUDA_PATH does not name its toolkit".into(),
    })
}

/// The local size of a launch that gives none: the kernel's own, or in CUDA, where the driver does
/// not choose, the widest of up to 256 threads that divides the range.
pub fn default_local(
    launch: &Launch,
    kernel: &KernelInfo,
    language: Language,
) -> Option<Vec<usize>> {
    if language == Language::OpenCl {
        return (kernel.required_size[0] > 0)
            .then(|| kernel.required_size[..launch.global.len()].to_vec());
    }
    let mut room = kernel.max_work_group_size.min(256);
    let dividing = |(&threads, most): (&usize, usize)| {
        let block =
            (1..=room.min(most)).rev().find(|&block| threads.is_multiple_of(block)).unwrap_or(1);
        room /= block;
        block
    };
    Some(launch.global.iter().zip([256, 256, 64]).map(dividing).collect())
}

/// The reason to skip a case, if there is one before its build. Also gives the case the language
/// version that its features need, unless it names one.
pub fn unsupported(bound: &mut Bound, device: &DeviceInfo) -> Option<String> {
    let code = &mut bound.code;
    if let Some(reason) = foreign(code.language, device) {
        return Some(reason);
    }
    if let Form::Kernel(kernel) = &bound.form
        && (!kernel.expects_error() || code.language == Language::Cuda)
        && kernel.launches.iter().any(is_non_uniform)
    {
        code.features.push("non_uniform".into());
    }
    let has = |feature: &str| device.features.contains(feature);
    // Drivers build C++ without declaring it, so only a failed build tells.
    if let Some(missing) =
        code.features.iter().find(|either| *either != "CLC++" && !either.split('|').any(has))
    {
        return Some(format!("the device does not support {}", describe(missing)));
    }
    if code.language == Language::OpenCl
        && code.spirv.is_none()
        && !code.options.contains("-cl-std=")
        && let Some(version) = language_version(&code.features, &device.features)
    {
        code.options += &format!(" -cl-std={version}");
    }
    code.unmet.as_ref().map(|formula| format!("the device does not meet `{formula}`"))
}

/// A size that is more than can be had.
pub struct Excess {
    pub reason: String,
    /// Whether it is of a work-group, which `--strict` does not excuse.
    pub is_group_size: bool,
}

fn within(what: &str, wanted: u64, most: u64) -> Result<(), Excess> {
    if wanted <= most {
        return Ok(());
    }
    let reason = format!("{what} is {wanted}, but the limit is {most}");
    Err(Excess { reason, is_group_size: false })
}

fn check_memory(test: &Kernel, target: &Target) -> Result<(), Excess> {
    let mut total = 0u64;
    for buffer in test.arguments.iter().filter(|argument| argument.is_buffer()) {
        let what = format!("the size of `{}` in bytes", buffer.name);
        within(&what, buffer.bytes() as u64, target.limit("device.max_mem_alloc_size")[0])?;
        total = total.saturating_add(buffer.bytes() as u64);
    }
    within("the size of all buffers in bytes", total, target.limit("device.global_mem_size")[0])
}

fn check_group(local: &[usize], kernel: &KernelInfo, target: &Target) -> Result<(), Excess> {
    let size = local.iter().product::<usize>() as u64;
    within("the work-group size", size, kernel.max_work_group_size as u64)?;
    let limits = target.limit("device.max_work_item_sizes");
    for (dimension, (&size, &most)) in local.iter().zip(limits).enumerate() {
        within(&format!("the work-group size in dimension {dimension}"), size as u64, most)?;
    }
    Ok(())
}

fn check_launch(
    test: &Kernel,
    launch: &Launch,
    kernel: &KernelInfo,
    target: &Target,
) -> Result<(), Excess> {
    let limit = |name: &str| target.limit(name)[0];
    check_group(launch.local.as_deref().unwrap_or_default(), kernel, target)
        .map_err(|excess| Excess { is_group_size: true, ..excess })?;

    let arguments = || launch.arguments.iter().map(|&position| &test.arguments[position]);
    let mut local_bytes = kernel.local_memory + launch.shared as u64;
    for argument in arguments().filter(|argument| argument.space == Some(Space::Local)) {
        local_bytes = local_bytes.saturating_add(argument.bytes() as u64);
    }
    within("the local memory in bytes", local_bytes, limit("device.local_mem_size"))?;

    let last_address = u64::MAX >> (64 - limit("device.address_bits"));
    for (dimension, &size) in launch.global.iter().enumerate() {
        let offset = launch.offset.as_ref().map_or(0, |offset| offset[dimension]);
        within("the end of the global range", (size + offset) as u64, last_address)?;
    }
    for (argument, parameter) in arguments().zip(kernel.parameters.iter().flatten()) {
        if parameter.space == Space::Constant {
            let what = format!("the size of constant `{}` in bytes", argument.name);
            within(&what, argument.bytes() as u64, limit("device.max_constant_buffer_size"))?;
        }
    }
    Ok(())
}

/// The first size of a kernel test that the device, or the kernel of a launch, cannot have.
pub fn beyond_limits(test: &Kernel, kernels: &[KernelInfo], target: &Target) -> Option<Excess> {
    let check_all = || {
        check_memory(test, target)?;
        if !test.expects_error() {
            for (launch, kernel) in test.launches.iter().zip(kernels) {
                check_launch(test, launch, kernel, target)?;
            }
        }
        Ok(())
    };
    check_all().err()
}
