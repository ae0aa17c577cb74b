//! What is known of a device without opening it.

use super::backend::Backend;
use crate::spec::{DeviceLimit, Target};
use crate::value::Arithmetic;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The feature of an OpenCL device that can build source code.
pub(super) const COMPILER: &str = "compiler";
/// The feature of a CUDA device on a machine that has NVRTC.
pub(super) const NVRTC: &str = "nvrtc";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Cpu,
    Gpu,
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// Its place in the list of all devices.
    pub index: usize,
    /// In JSON it is `language`, since each backend has the name of the language that it takes.
    #[serde(rename = "language")]
    pub backend: Backend,
    /// Its place among the devices of its backend.
    pub ordinal: usize,
    /// False for a compiler with no device behind it.
    pub launches: bool,
    pub name: String,
    pub platform: String,
    pub driver: String,
    /// Of OpenCL, or of NVRTC, with that name before it.
    pub version: String,
    pub kind: DeviceKind,
    /// Everything that `requires` can name.
    pub features: BTreeSet<String>,
    pub arithmetic: Arithmetic,
    #[serde(with = "by_name")]
    pub limits: Vec<(DeviceLimit, Vec<u64>)>,
    /// In bytes, of the start of a buffer.
    pub alignment: usize,
    /// What NVRTC compiles for, such as `sm_90`; `None` if it cannot compile for this device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub architecture: Option<String>,
}

/// In JSON a limit has its name in formulas.
mod by_name {
    use crate::spec::DeviceLimit;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(
        limits: &[(DeviceLimit, Vec<u64>)],
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(limits.iter().map(|(limit, values)| (limit.name(), values)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<(DeviceLimit, Vec<u64>)>, D::Error> {
        let parse = |(name, values): (String, Vec<u64>)| match DeviceLimit::parse(&name) {
            Some(limit) => Ok((limit, values)),
            None => Err(D::Error::custom(format!("there is no limit `{name}`"))),
        };
        Vec::deserialize(from)?.into_iter().map(parse).collect()
    }
}

/// Why no code can be built for a device.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MissingCompiler {
    #[error("the device has no compiler")]
    NotInDriver,
    #[error("NVRTC is not installed, or CUDA_PATH does not name its toolkit")]
    NvrtcNotInstalled,
    #[error("{nvrtc} cannot compile for sm_{capability}; set CUDA_PATH to a toolkit that can")]
    UnknownArchitecture { nvrtc: String, capability: u64 },
}

impl DeviceInfo {
    pub fn check_compiler(&self) -> Result<(), MissingCompiler> {
        match self.backend {
            Backend::OpenCl if self.features.contains(COMPILER) => Ok(()),
            Backend::OpenCl => Err(MissingCompiler::NotInDriver),
            Backend::Cuda if self.architecture.is_some() => Ok(()),
            Backend::Cuda if self.features.contains(NVRTC) => {
                Err(MissingCompiler::UnknownArchitecture {
                    nvrtc: self.version.clone(),
                    capability: self.target("").value(DeviceLimit::ComputeCapability),
                })
            }
            Backend::Cuda => Err(MissingCompiler::NvrtcNotInstalled),
        }
    }

    /// The device as specs see it before a kernel is built.
    pub fn target(&self, options: &str) -> Target {
        let mut target = Target {
            arithmetic: self.arithmetic,
            options: options.into(),
            device_name: self.name.clone(),
            platform_name: self.platform.clone(),
            nominal: false,
            ..Target::nominal()
        };
        for (limit, values) in &self.limits {
            target.set_limit(*limit, values);
        }
        // Until a kernel is built, its limit is taken to be the device's.
        let largest = [target.value(DeviceLimit::MaxWorkGroupSize)];
        target.set_limit(DeviceLimit::AdjustedWorkGroupSize, &largest);
        target.set_limit(DeviceLimit::KernelMaxWorkGroupSize, &largest);
        target
    }

    /// A GPU with a compiler, the nominal limits and no optional feature.
    #[cfg(test)]
    pub fn example(backend: Backend) -> DeviceInfo {
        DeviceInfo {
            index: 0,
            backend,
            ordinal: 0,
            launches: true,
            name: "example".into(),
            platform: "platform".into(),
            driver: "1.0".into(),
            version: "1.0".into(),
            kind: DeviceKind::Gpu,
            features: [COMPILER, NVRTC].map(String::from).into(),
            arithmetic: Arithmetic::default(),
            limits: Vec::new(),
            alignment: 256,
            architecture: (backend == Backend::Cuda).then(|| "sm_90".into()),
        }
    }
}

/// The devices that can be used, and why any driver or device cannot.
#[derive(Default)]
pub struct DeviceList {
    pub devices: Vec<DeviceInfo>,
    pub troubles: Vec<String>,
}

impl DeviceList {
    /// No device, for this reason.
    pub(super) fn trouble(trouble: impl ToString) -> DeviceList {
        DeviceList { devices: Vec::new(), troubles: vec![trouble.to_string()] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_compiler_is_told_from_one_that_dropped_the_gpu() {
        let mut device = DeviceInfo::example(Backend::Cuda);
        assert_eq!(device.check_compiler(), Ok(()));
        device.architecture = None;
        device.version = "NVRTC 13.0".into();
        device.limits.push((DeviceLimit::ComputeCapability, vec![61]));
        let message = device.check_compiler().unwrap_err().to_string();
        assert!(message.starts_with("NVRTC 13.0 cannot compile for sm_61;"), "{message}");
        device.features.clear();
        assert_eq!(device.check_compiler(), Err(MissingCompiler::NvrtcNotInstalled));
    }
}
