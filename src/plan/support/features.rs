//! Why a case is skipped before it is built.

use super::version::language_version;
use crate::device::{DeviceInfo, MissingCompiler};
use crate::spec::model::{Bound, Code, Form, Launch, Requirement};
use crate::value::Language;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SkipReason {
    #[error("the test is for {0}, and no {0} device is in use")]
    OtherLanguage(Language),
    #[error(transparent)]
    NoCompiler(#[from] MissingCompiler),
    #[error("the device does not support {}", in_words(.0))]
    MissingFeature(Requirement),
    /// With the formula of `requires` that is false.
    #[error("the device does not meet `{0}`")]
    UnmetCondition(String),
}

/// An entry of `requires`, as a message names it.
fn in_words(requirement: &Requirement) -> String {
    match requirement.to_string().as_str() {
        "half" => "half (cl_khr_fp16)".into(),
        "double" => "double (cl_khr_fp64)".into(),
        "long" => "64-bit integers".into(),
        "non_uniform" => "non-uniform work-groups".into(),
        "spirv" => "SPIR-V".into(),
        versions if versions.starts_with("CL") => {
            versions.replace("CL", "OpenCL C ").replace('|', " or ")
        }
        macros if macros.starts_with("cl_") || macros.starts_with("__") => {
            macros.replace('|', " or ")
        }
        words => words.replace('_', " "),
    }
}

/// Checks that the device can build code in `language` at all.
pub fn check_compiler(language: Language, device: &DeviceInfo) -> Result<(), SkipReason> {
    if language != device.backend.language() {
        return Err(SkipReason::OtherLanguage(language));
    }
    Ok(device.check_compiler()?)
}

/// Checks that the device has all that a case needs. Also gives the case the language version that
/// its features need, unless its options name one.
pub fn check_support(bound: &mut Bound, device: &DeviceInfo) -> Result<(), SkipReason> {
    let code = &mut bound.code;
    check_compiler(code.language, device)?;
    if let Form::Kernel(kernel) = &bound.form {
        let driver_is_to_refuse = kernel.expects_error() && device.backend.validates_launches();
        if !driver_is_to_refuse && kernel.launches.iter().any(is_non_uniform) {
            code.require("non_uniform");
        }
    }
    if let Some(missing) = code.requirements.iter().find(|needed| !offers(device, needed)) {
        return Err(SkipReason::MissingFeature(missing.clone()));
    }
    add_version_option(code, device);
    match &code.unmet {
        Some(formula) => Err(SkipReason::UnmetCondition(formula.clone())),
        None => Ok(()),
    }
}

/// Whether the last work-group of some dimension is smaller than the others.
fn is_non_uniform(launch: &Launch) -> bool {
    let mut sizes = launch.local.iter().flatten().zip(&launch.global);
    sizes.any(|(&local, &global)| local > 0 && global % local != 0)
}

fn offers(device: &DeviceInfo, requirement: &Requirement) -> bool {
    // Drivers build C++ without declaring it, so only a failed build tells.
    requirement.is("CLC++") || requirement.any_of.iter().any(|name| device.features.contains(name))
}

fn add_version_option(code: &mut Code, device: &DeviceInfo) {
    if let Some(option) = code.language.facts().version_option
        && code.spirv.is_none()
        && !code.options.contains(option)
        && let Some(version) = language_version(&code.requirements, &device.features)
    {
        code.options += &format!(" {option}{}", version.feature_name());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Backend;
    use crate::plan::fixtures::bound;

    /// The options that a kernel test with these keys gets, or why it is skipped.
    fn checked(keys: &str, backend: Backend, features: &[&str]) -> Result<String, String> {
        let mut case = bound(&format!("source = ''\nglobal = 6\n{keys}"));
        let mut device = DeviceInfo::example(backend);
        device.features.extend(features.iter().map(|name| name.to_string()));
        check_support(&mut case, &device).map_err(|reason| reason.to_string())?;
        Ok(case.code.options.trim().into())
    }

    const OUTPUT: &str = "args.o = { type = 'int[1]', expect = 1 }";

    #[test]
    fn another_language_is_skipped() {
        let reason = checked(OUTPUT, Backend::Cuda, &[]).unwrap_err();
        assert_eq!(reason, "the test is for OpenCL, and no OpenCL device is in use");
    }

    #[test]
    fn one_alternative_is_enough_and_sets_the_version() {
        let keys = format!("requires = ['CL2.0|CL3.0']\n{OUTPUT}");
        assert_eq!(checked(&keys, Backend::OpenCl, &["CL3.0"]).unwrap(), "-cl-std=CL3.0");
        assert_eq!(
            checked(&keys, Backend::OpenCl, &[]).unwrap_err(),
            "the device does not support OpenCL C 2.0 or OpenCL C 3.0"
        );
    }

    #[test]
    fn an_uneven_launch_needs_its_feature_unless_the_driver_is_to_refuse_it() {
        let skipped = Err("the device does not support non-uniform work-groups".into());
        assert_eq!(checked(&format!("local = 4\n{OUTPUT}"), Backend::OpenCl, &[]), skipped);
        let refused = "local = 4\nexpect_error = 'CL_INVALID_WORK_GROUP_SIZE'";
        assert_eq!(checked(refused, Backend::OpenCl, &[]), Ok(String::new()));
        let in_cuda = "language = 'cuda'\nlocal = 4\nexpect_error = 'CUDA_ERROR_INVALID_VALUE'";
        assert_eq!(checked(in_cuda, Backend::Cuda, &[]), skipped);
    }
}
