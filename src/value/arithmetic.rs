//! The liberties that a device, and a program's build options, take with floating point.

use super::{Rounding, Scalar};
use serde::{Deserialize, Serialize};

/// The default is IEEE 754.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FloatRules {
    pub rounding: Rounding,
    /// Subnormal operands and results may become zero.
    pub flushes: bool,
    /// Infinities and NaN are undefined.
    pub finite_only: bool,
    pub ignores_zero_sign: bool,
    /// A result that should be -0 may be +0, but not the reverse. The embedded profile allows this of floats.
    #[serde(default)]
    pub zero_may_be_positive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arithmetic {
    pub half: FloatRules,
    pub float: FloatRules,
    pub double: FloatRules,
    pub embedded: bool,
    /// The standard's relaxed table of ULP limits applies. That table is for floats only.
    #[serde(default)]
    pub relaxed: bool,
}

impl Arithmetic {
    pub fn rules(&self, scalar: Scalar) -> FloatRules {
        match scalar {
            Scalar::Half => self.half,
            Scalar::Float => self.float,
            Scalar::Double => self.double,
            _ => FloatRules::default(),
        }
    }

    /// Adds what the OpenCL specification, or NVRTC's guide, says that these build options permit.
    pub fn with_options(mut self, options: &str) -> Arithmetic {
        let words: Vec<&str> = options.split_whitespace().collect();
        let has = |name: &str| words.contains(&name);
        let fast_math = has("-cl-fast-relaxed-math");
        let unsafe_math = fast_math || has("-cl-unsafe-math-optimizations");
        self.relaxed |= unsafe_math;
        for rules in [&mut self.half, &mut self.float, &mut self.double] {
            // Unsafe math may break IEEE 754 in any type.
            rules.flushes |= unsafe_math;
            rules.ignores_zero_sign |= unsafe_math || has("-cl-no-signed-zeros");
            rules.finite_only |= fast_math || has("-cl-finite-math-only");
        }
        // The standard defines this option for single and double precision, and not for half.
        if has("-cl-denorms-are-zero") {
            self.float.flushes = true;
            self.double.flushes = true;
        }
        self.float.flushes |= nvrtc_flushes(&words);
        self
    }

    /// The same arithmetic, in which every floating type may flush its subnormals, or none may.
    pub fn with_flushing(mut self, flushes: bool) -> Arithmetic {
        for rules in [&mut self.half, &mut self.float, &mut self.double] {
            rules.flushes = flushes;
        }
        self
    }

    /// The least positive number of a floating type that is sure to survive.
    pub fn smallest(&self, scalar: Scalar) -> Option<f64> {
        let format = scalar.format()?;
        Some(if self.rules(scalar).flushes { format.min_normal() } else { format.min_subnormal() })
    }
}

/// Whether NVRTC's options flush floats. It takes a value after `=`, or as the next word.
fn nvrtc_flushes(words: &[&str]) -> bool {
    let in_one_word = ["--ftz=true", "-ftz=true", "--use_fast_math", "-use_fast_math"];
    words.iter().any(|word| in_one_word.contains(word))
        || words.windows(2).any(|pair| matches!(pair, ["--ftz" | "-ftz", "true"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether half, float and double flush.
    fn flushes(arithmetic: Arithmetic) -> [bool; 3] {
        [arithmetic.half.flushes, arithmetic.float.flushes, arithmetic.double.flushes]
    }

    fn under(options: &str) -> Arithmetic {
        Arithmetic::default().with_options(options)
    }

    #[test]
    fn each_option_flushes_only_its_own_types() {
        assert_eq!(flushes(under("-cl-denorms-are-zero")), [false, true, true]);
        assert_eq!(flushes(Arithmetic::default().with_flushing(true)), [true, true, true]);
        for options in ["--ftz=true", "--ftz true", "-G -ftz  true", "--use_fast_math"] {
            assert_eq!(flushes(under(options)), [false, true, false], "{options}");
        }
        for options in ["--ftz=false", "--ftz false", "--fmad true"] {
            assert_eq!(flushes(under(options)), [false; 3], "{options}");
        }
    }

    #[test]
    fn only_unsafe_math_is_relaxed() {
        assert!(under("-cl-fast-relaxed-math").relaxed);
        assert!(under("-cl-unsafe-math-optimizations").relaxed);
        assert!(!under("-cl-finite-math-only -cl-mad-enable -cl-denorms-are-zero").relaxed);
    }
}
