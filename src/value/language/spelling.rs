//! Which types a language has, and how its code writes them and their values.

use super::Language;
use crate::value::{Scalar, Vector};

impl Language {
    pub fn has_type(self, vector: Vector) -> bool {
        let facts = self.facts();
        let is_half = vector.scalar == Scalar::Half;
        vector.width <= if is_half { facts.max_half_width } else { facts.max_width }
    }

    /// A type as code writes it.
    pub fn spelled(self, vector: Vector) -> String {
        if self.facts().is_cxx { spelled_in_cxx(vector) } else { vector.to_string() }
    }

    /// An expression that makes a vector of its lanes. A single lane is the value itself.
    pub fn vector_of(self, vector: Vector, lanes: &[String]) -> String {
        let list = lanes.join(", ");
        if lanes.len() == 1 {
            list
        } else if self.facts().is_cxx {
            format!("{}{{{list}}}", self.spelled(vector))
        } else {
            format!("({vector})({list})")
        }
    }

    /// An expression for one lane of the vector `value`.
    pub fn lane_of(self, value: &str, lane: usize) -> String {
        format!("{value}.{}", self.facts().syntax.lanes[lane])
    }
}

/// In C++ the sign of `char` and the size of `long` depend on the host, so neither is used bare.
fn spelled_in_cxx(vector: Vector) -> String {
    match (vector.scalar, vector.width) {
        (Scalar::Half, _) => format!("__{vector}"),
        (Scalar::Char, 1) => "signed char".into(),
        (Scalar::Uchar, 1) => "unsigned char".into(),
        (Scalar::Ushort, 1) => "unsigned short".into(),
        (Scalar::Uint, 1) => "unsigned int".into(),
        (Scalar::Long, 1) => "long long".into(),
        (Scalar::Ulong, 1) => "unsigned long long".into(),
        (Scalar::Long, width) => format!("longlong{width}"),
        (Scalar::Ulong, width) => format!("ulonglong{width}"),
        _ => vector.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(name: &str) -> Vector {
        Vector::parse(name).unwrap()
    }

    #[test]
    fn cuda_has_only_narrow_vectors() {
        let has = |name| Language::ALL.map(|language| language.has_type(vector(name)));
        assert_eq!([has("float4"), has("half2")], [[true, true]; 2]);
        assert_eq!([has("float8"), has("half3"), has("long16")], [[true, false]; 3]);
    }

    #[test]
    fn cxx_names_do_not_depend_on_the_host() {
        let names = ["char", "ulong", "ulong2", "half2", "uint3"];
        assert_eq!(
            names.map(|name| Language::Cuda.spelled(vector(name))),
            ["signed char", "unsigned long long", "ulonglong2", "__half2", "uint3"]
        );
        assert_eq!(names.map(|name| Language::OpenCl.spelled(vector(name))), names);
    }

    #[test]
    fn vectors_are_made_and_taken_apart() {
        let lanes = ["a".to_string(), "b".to_string()];
        assert_eq!(Language::OpenCl.vector_of(vector("long2"), &lanes), "(long2)(a, b)");
        assert_eq!(Language::Cuda.vector_of(vector("long2"), &lanes), "longlong2{a, b}");
        assert_eq!(Language::Cuda.vector_of(vector("long"), &lanes[..1]), "a");
        assert_eq!(Language::OpenCl.lane_of("v", 11), "v.sb");
        assert_eq!(Language::Cuda.lane_of("v", 3), "v.w");
    }
}
