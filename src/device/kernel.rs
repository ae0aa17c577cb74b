//! What a driver tells of a built kernel.

use crate::spec::model::{Access, Space};
use crate::value::Vector;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct KernelName {
    /// As a spec writes it, such as `math::scale<float>`.
    pub written: String,
    /// As `describe` and `launch` take it.
    pub symbol: String,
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
    /// In bytes, of the kernel's own variables.
    pub local_memory: u64,
    /// All zero if the kernel requires none.
    pub required_size: [usize; 3],
}

#[cfg(test)]
impl KernelInfo {
    /// A kernel with no parameters and no needs.
    pub fn example() -> KernelInfo {
        KernelInfo {
            parameter_count: 0,
            parameters: None,
            parameter_sizes: Vec::new(),
            max_work_group_size: 256,
            preferred_multiple: 32,
            local_memory: 0,
            required_size: [0; 3],
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// Empty if the driver does not tell.
    pub name: String,
    pub r#type: ParameterType,
    pub space: Space,
    /// Whether it points at constants, if the driver tells.
    pub is_const: bool,
    /// Of an image.
    pub access: Option<Access>,
}

impl Parameter {
    /// From a C++ type, such as `unsigned long long const*`.
    pub fn of_cxx(spelled: &str) -> Parameter {
        /// C++'s words, and what OpenCL C has for them.
        const TRANSLATIONS: [(&str, &str); 8] = [
            (" const", ""),
            (" volatile", ""),
            (" restrict", ""),
            ("long long", "long"),
            ("longlong", "long"),
            ("__half", "half"),
            ("4_16a", "4"),
            ("size_t", "ulong"),
        ];
        let mut type_name = spelled.trim().to_string();
        for (cxx, opencl) in TRANSLATIONS {
            type_name = type_name.replace(cxx, opencl);
        }
        if type_name.trim_end_matches('*') == "unsigned" {
            type_name.replace_range(.."unsigned".len(), "uint");
        }
        let r#type = ParameterType::parse(&type_name);
        Parameter {
            name: String::new(),
            space: if r#type.is_pointer { Space::Global } else { Space::Private },
            r#type,
            is_const: spelled.contains(" const"),
            access: None,
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // A parameter with no name comes from a C++ symbol, which has no address spaces either.
        if self.name.is_empty() {
            return f.write_str(self.r#type.spelled.trim());
        }
        if self.space != Space::Private {
            write!(f, "{} ", self.space.name())?;
        }
        write!(f, "{} {}", self.r#type, self.name)
    }
}

/// A parameter's type. It is shown and sent as the driver spells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct ParameterType {
    pub base: BaseType,
    pub is_pointer: bool,
    spelled: String,
}

/// The type itself, or what it points at.
#[derive(Clone, Debug, PartialEq)]
pub enum BaseType {
    BuiltIn(Vector),
    Sampler,
    /// With its name, such as `image2d_t`.
    Image(String),
    /// With the name that follows `struct`.
    Struct(String),
    /// Any other name: `void`, `bool`, or a typedef, which may stand for anything.
    Other(String),
}

impl ParameterType {
    /// Reads a driver's name for a type, such as `float4*`.
    pub fn parse(spelled: &str) -> ParameterType {
        let is_pointer = spelled.trim_end().ends_with('*');
        let name = spelled.trim_end_matches(['*', ' ']);
        // Some drivers put an image's access qualifier before its name.
        let last_word = name.rsplit(' ').next().unwrap_or(name);
        let base = if let Some(vector) = built_in(name) {
            BaseType::BuiltIn(vector)
        } else if let Some(tag) = name.strip_prefix("struct ") {
            BaseType::Struct(tag.into())
        } else if is_pointer {
            BaseType::Other(name.into())
        } else if name == "sampler_t" {
            BaseType::Sampler
        } else if is_image(last_word) {
            BaseType::Image(last_word.into())
        } else {
            BaseType::Other(name.into())
        };
        ParameterType { base, is_pointer, spelled: spelled.into() }
    }
}

/// Whether a type is one of OpenCL's images, and not a user's type such as `image_size_t`.
fn is_image(name: &str) -> bool {
    let stems = ["image1d_", "image2d_", "image3d_"];
    stems.iter().any(|stem| name.starts_with(stem)) && name.ends_with("_t")
}

/// Reads `uint4`, and also what clang makes of it: `unsigned int __attribute__((ext_vector_type(4)))`.
fn built_in(name: &str) -> Option<Vector> {
    let name = name.replace("unsigned ", "u").replace("signed ", "");
    match name.split_once(" __attribute__((ext_vector_type(") {
        Some((scalar, width)) => Vector::parse(&format!("{scalar}{}", width.trim_end_matches(')'))),
        None => Vector::parse(&name),
    }
}

impl fmt::Display for ParameterType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.spelled)
    }
}

impl From<String> for ParameterType {
    fn from(spelled: String) -> ParameterType {
        ParameterType::parse(&spelled)
    }
}

impl From<ParameterType> for String {
    fn from(parsed: ParameterType) -> String {
        parsed.spelled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(name: &str) -> BaseType {
        BaseType::BuiltIn(Vector::parse(name).unwrap())
    }

    #[test]
    fn drivers_names_are_parsed() {
        for (spelled, base, is_pointer) in [
            ("float4*", vector("float4"), true),
            ("signed char", vector("char"), false),
            ("unsigned int __attribute__((ext_vector_type(4))) *", vector("uint4"), true),
            ("sampler_t", BaseType::Sampler, false),
            ("__read_only image2d_t", BaseType::Image("image2d_t".into()), false),
            ("image_size_t", BaseType::Other("image_size_t".into()), false),
            ("struct Pair*", BaseType::Struct("Pair".into()), true),
            ("image_info_t*", BaseType::Other("image_info_t".into()), true),
        ] {
            let parsed = ParameterType::parse(spelled);
            assert_eq!(parsed, ParameterType { base, is_pointer, spelled: spelled.into() });
        }
    }

    #[test]
    fn cxx_types_become_those_of_specs() {
        let pointer = Parameter::of_cxx("unsigned long long const*");
        assert_eq!((pointer.space, pointer.is_const), (Space::Global, true));
        assert_eq!(pointer.r#type.base, vector("ulong"));
        for (cxx, ours) in [("unsigned", "uint"), ("__half2", "half2"), ("longlong4_16a", "long4")]
        {
            assert_eq!(Parameter::of_cxx(cxx).r#type.base, vector(ours));
        }
    }

    #[test]
    fn a_parameter_shows_its_space_only_with_its_name() {
        let nameless = Parameter::of_cxx("int*");
        assert_eq!(nameless.to_string(), "int*");
        assert_eq!(Parameter { name: "p".into(), ..nameless }.to_string(), "global int* p");
    }
}
