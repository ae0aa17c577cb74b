//! The languages of device code.

use super::{Scalar, Vector};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    OpenCl,
    /// CUDA C++, and HIP as its NVIDIA platform takes it.
    Cuda,
}

impl Language {
    pub const ALL: [Language; 2] = [Language::OpenCl, Language::Cuda];

    /// What `language` can say.
    pub const NAMES: [&str; 3] = ["opencl", "cuda", "hip"];

    pub fn parse(name: &str) -> Option<Language> {
        let position = Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name))?;
        Some(Self::ALL[position.min(1)])
    }

    pub fn of_file(name: &str) -> Language {
        let is_cuda = [".cu", ".cuh", ".hip"].iter().any(|end| name.to_lowercase().ends_with(end));
        Self::ALL[usize::from(is_cuda)]
    }

    pub fn has_type(self, vector: Vector) -> bool {
        self == Language::OpenCl
            || vector.width <= if vector.scalar == Scalar::Half { 2 } else { 4 }
    }

    /// A type in code. In C++ the sign of `char` and the size of `long` depend on the host.
    pub fn spelled(self, vector: Vector) -> String {
        use Scalar::*;
        match (vector.scalar, vector.width) {
            _ if self == Language::OpenCl => vector.to_string(),
            (Half, _) => format!("__{vector}"),
            (Char, 1) => "signed char".into(),
            (Long, 1) => "long long".into(),
            (Ulong, 1) => "unsigned long long".into(),
            (Uchar | Ushort | Uint, 1) => format!("unsigned {}", &vector.scalar.name()[1..]),
            (Long | Ulong, width) => format!("{}long{width}", vector.scalar),
            _ => vector.to_string(),
        }
    }
}

impl std::fmt::Display for Language {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(["OpenCL", "CUDA"][*self as usize])
    }
}
