//! Why a device cannot run a case.

use crate::device::{DeviceInfo, KernelInfo};
use crate::spec::Target;
use crate::spec::model::{Bound, Form, Kernel, Launch, Space};
use crate::value::Language;

/// The features that OpenCL C has only from version 2.0, and so only with a `-cl-std` option.
const NEEDS_NEWER_LANGUAGE: [&str; 5] =
    ["non_uniform", "sub_groups", "work_group_collectives", "generic_address_space", "CL2.0"];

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
    (language == Language::Cuda && !device.features.contains("nvrtc"))
        .then(|| "NVRTC is not installed, or CUDA_PATH does not name its toolkit".into())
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
    let newer = |name: &str| {
        NEEDS_NEWER_LANGUAGE.contains(&name)
            || name.starts_with("__opencl_c_")
            || name.starts_with("CL3")
    };
    let wanted: Vec<&str> = code
        .features
        .iter()
        .flat_map(|either| either.split('|'))
        .filter(|f| has(f) && newer(f))
        .collect();
    if !wanted.is_empty() && code.spirv.is_none() && !code.options.contains("-cl-std=") {
        let named = wanted.iter().copied().find(|feature| feature.starts_with("CL"));
        let version = named.or(["CL3.0", "CL2.0"].into_iter().find(|version| has(version)));
        code.options.extend(version.map(|version| format!(" -cl-std={version}")));
    }
    code.unmet.as_ref().map(|formula| format!("the device does not meet `{formula}`"))
}

/// The first size of a kernel test that the device, or the kernel of a launch, cannot have.
pub fn beyond_limits(test: &Kernel, kernels: &[KernelInfo], target: &Target) -> Option<String> {
    let limit = |name: &str| target.limit(name)[0];
    let over = |what: String, wanted: u64, most: u64| {
        (wanted > most).then(|| format!("{what} is {wanted}, but the limit is {most}"))
    };
    let buffers = || test.arguments.iter().filter(|argument| argument.is_buffer());
    let total = buffers().fold(0u64, |total, buffer| total.saturating_add(buffer.bytes() as u64));
    let memory = buffers()
        .find_map(|b| {
            over(
                format!("the size of `{}` in bytes", b.name),
                b.bytes() as u64,
                limit("device.max_mem_alloc_size"),
            )
        })
        .or_else(|| {
            over("the size of all buffers in bytes".into(), total, limit("device.global_mem_size"))
        });
    let of_launch = |(launch, kernel): (&Launch, &KernelInfo)| {
        let local = launch.local.as_deref().unwrap_or_default();
        let arguments = || launch.arguments.iter().map(|&position| &test.arguments[position]);
        let in_local = arguments().filter(|argument| argument.space == Some(Space::Local));
        let local_bytes = in_local
            .fold(kernel.local_memory + launch.shared as u64, |total, argument| {
                total.saturating_add(argument.bytes() as u64)
            });
        let spaces = kernel.parameters.iter().flatten().map(|parameter| parameter.space);
        let mut constants = arguments().zip(spaces).filter(|(_, space)| *space == Space::Constant);
        let offsets = launch.offset.iter().flatten().copied().chain(std::iter::repeat(0));
        let farthest =
            launch.global.iter().zip(offsets).map(|(&size, offset)| (size + offset) as u64).max();
        let mut dimensions =
            local.iter().zip(target.limit("device.max_work_item_sizes")).enumerate();
        over(
            "the work-group size".into(),
            local.iter().product::<usize>() as u64,
            kernel.max_work_group_size as u64,
        )
        .or_else(|| {
            dimensions.find_map(|(d, (&size, &most))| {
                over(format!("the work-group size in dimension {d}"), size as u64, most)
            })
        })
        .or_else(|| {
            over("the local memory in bytes".into(), local_bytes, limit("device.local_mem_size"))
        })
        .or_else(|| {
            over(
                "the end of the global range".into(),
                farthest?,
                u64::MAX >> (64 - limit("device.address_bits")),
            )
        })
        .or_else(|| {
            constants.find_map(|(b, _)| {
                over(
                    format!("the size of constant `{}` in bytes", b.name),
                    b.bytes() as u64,
                    limit("device.max_constant_buffer_size"),
                )
            })
        })
    };
    memory.or_else(|| {
        test.launches.iter().zip(kernels).filter(|_| !test.expects_error()).find_map(of_launch)
    })
}
