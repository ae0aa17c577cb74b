//! The APIs that run devices.

use crate::value::Language;
use serde::{Deserialize, Serialize};

/// The API through which a device is reached. What its code is written in is a [`Language`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    OpenCl,
    /// NVIDIA's driver API, with NVRTC as its compiler.
    Cuda,
}

impl Backend {
    /// The language that its compiler takes.
    pub fn language(self) -> Language {
        match self {
            Backend::OpenCl => Language::OpenCl,
            Backend::Cuda => Language::Cuda,
        }
    }

    /// Whether the driver refuses a launch with wrong arguments or sizes, so that a test of an API
    /// error can be launched as written. CUDA would read past an argument of the wrong size.
    pub fn validates_launches(self) -> bool {
        match self {
            Backend::OpenCl => true,
            Backend::Cuda => false,
        }
    }
}
