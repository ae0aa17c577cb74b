//! How each language spells the parts of a generated kernel.

use crate::value::{Language, Vector};

pub struct Dialect {
    pub language: Language,
    /// What a kernel's name follows.
    pub kernel: &'static str,
    /// The qualifier of global memory, with a space after it.
    pub global: &'static str,
    /// The same for a pointer to a group's memory, and for a variable in it.
    pub local_pointer: &'static str,
    pub local_variable: &'static str,
    /// Aligns a variable for any type.
    pub aligned: &'static str,
    pub global_id: &'static str,
    pub local_id: &'static str,
}

impl Dialect {
    pub fn of(language: Language) -> Dialect {
        match language {
            Language::OpenCl => Dialect {
                language,
                kernel: "kernel void",
                global: "global ",
                local_pointer: "local ",
                local_variable: "local ",
                aligned: "__attribute__((aligned(128)))",
                global_id: "get_global_id(0)",
                local_id: "get_local_id(0)",
            },
            Language::Cuda => Dialect {
                language,
                kernel: "extern \"C\" __global__ void",
                global: "",
                local_pointer: "",
                local_variable: "__shared__ ",
                aligned: "__align__(128)",
                global_id: "(blockIdx.x * blockDim.x + threadIdx.x)",
                local_id: "threadIdx.x",
            },
        }
    }

    pub fn spelled(&self, vector: Vector) -> String {
        self.language.spelled(vector)
    }

    /// A vector from its lanes.
    pub(super) fn joined(&self, vector: Vector, lanes: &[String]) -> String {
        match (self.language, lanes) {
            (_, [whole]) => whole.clone(),
            (Language::OpenCl, _) => format!("({vector})({})", lanes.join(", ")),
            (Language::Cuda, _) => format!("{}{{{}}}", self.spelled(vector), lanes.join(", ")),
        }
    }

    pub(super) fn lane(&self, value: &str, lane: usize) -> String {
        match self.language {
            Language::OpenCl => format!("{value}.s{lane:x}"),
            Language::Cuda => format!("{value}.{}", &"xyzw"[lane..=lane]),
        }
    }
}
