//! Descriptions of devices and kernels, and the choice among devices.

use super::Backend;
use crate::spec::Target;
use crate::spec::model::{Access, Space};
use crate::value::{Arithmetic, Language};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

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
    pub backend: Backend,
    pub language: Language, // OLD
    /// Its place among the devices of its language.
    pub ordinal: usize,
    /// False for a compiler with no device behind it.
    pub launches: bool,
    pub name: String,
    pub platform: String,
    pub driver: String,
    pub version: String,
    pub kind: DeviceKind,
    /// Everything that `requires` can name.
    pub features: BTreeSet<String>,
    pub arithmetic: Arithmetic,
    /// By their names in formulas.
    pub limits: Vec<(String, Vec<u64>)>,
    /// In bytes, of the start of a buffer.
    pub alignment: usize,
    /// What NVRTC compiles for, such as `sm_90`; `None` if it cannot compile for this device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub architecture: Option<String>,
}

impl DeviceInfo {
    /// Whether there is a compiler for it.
    pub fn compiles(&self) -> bool {
        match self.language {
            Language::OpenCl => self.features.contains("compiler"),
            Language::Cuda => self.architecture.is_some(),
        }
    }

    /// Such as 90 for `sm_90`; 0 for an OpenCL device.
    pub fn compute_capability(&self) -> u64 {
        self.target("").limit("device.compute_capability")[0]
    }

    /// The device as specs see it before a kernel is built.
    pub fn target(&self, options: &str) -> Target {
        let mut target = Target {
            arithmetic: self.arithmetic,
            options: options.into(),
            names: [self.name.clone(), self.platform.clone()],
            nominal: false,
            ..Target::nominal()
        };
        self.limits.iter().for_each(|(name, value)| target.set(name, value));
        let largest = target.limit("device.max_work_group_size").to_vec();
        target.set("max_work_group_size", &largest);
        target.set("kernel.max_work_group_size", &largest);
        target
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    /// As the driver spells it, such as `float4*`.
    pub type_name: String,
    pub space: Space,
    /// Whether it points at constants, if the driver tells.
    pub is_const: bool,
    /// Of an image.
    pub access: Option<Access>,
}

impl Parameter {
    /// From a C++ type, such as `unsigned long long const*`.
    pub fn of_cxx(spelled: &str) -> Parameter {
        let ours = [
            (" const", ""),
            (" volatile", ""),
            (" restrict", ""),
            ("long long", "long"),
            ("longlong", "long"),
            ("__half", "half"),
            ("4_16a", "4"),
            ("size_t", "ulong"),
        ];
        let mut type_name =
            ours.iter().fold(spelled.trim().to_string(), |name, (old, new)| name.replace(old, new));
        if type_name.trim_end_matches('*') == "unsigned" {
            type_name.replace_range(.."unsigned".len(), "uint");
        }
        let space = if type_name.ends_with('*') { Space::Global } else { Space::Private };
        Parameter {
            name: String::new(),
            type_name,
            space,
            is_const: spelled.contains(" const"),
            access: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelInfo {
    pub parameter_count: usize,
    /// `None` if the driver does not tell.
    pub parameters: Option<Vec<Parameter>>,
    /// The bytes of each parameter, where the driver would not notice an argument of another size.
    pub parameter_sizes: Vec<usize>,
    pub max_work_group_size: usize,
    pub preferred_multiple: usize,
    pub local_memory: u64,
    /// All zero if the kernel requires none.
    pub required_size: [usize; 3],
}

/// The devices that `--device` names, the best first.
pub fn select<'a>(devices: &'a [DeviceInfo], selector: Option<&str>) -> Vec<&'a DeviceInfo> {
    let selector = selector.map(str::to_lowercase);
    let matches = |device: &&DeviceInfo| match selector.as_deref() {
        None | Some("all") => true,
        Some("cpu") => device.kind == DeviceKind::Cpu,
        Some("gpu") => device.kind == DeviceKind::Gpu,
        Some(index) if index.parse().is_ok_and(|index: usize| index < devices.len().max(10)) => {
            index.parse() == Ok(device.index)
        }
        // PoCL's platform spells out its name, which nobody types.
        Some("pocl") if device.platform == "Portable Computing Language" => true,
        Some(part) => {
            [&device.name, &device.platform].iter().any(|name| name.to_lowercase().contains(part))
        }
    };
    let mut selected: Vec<_> = devices.iter().filter(matches).collect();
    match selector.as_deref() {
        None => selected.sort_by_key(|device| device.kind != DeviceKind::Gpu),
        // `intel` means Intel's driver before another driver's name for an Intel processor.
        Some(part) => selected.sort_by_key(|device| !device.platform.to_lowercase().contains(part)),
    }
    selected.sort_by_key(|device| (!device.launches, !device.compiles()));
    selected
}
