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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arithmetic {
    pub half: FloatRules,
    pub float: FloatRules,
    pub double: FloatRules,
    pub embedded: bool,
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
        let has = |name: &str| options.split_whitespace().any(|option| option == name);
        let relaxed = has("-cl-fast-relaxed-math");
        let unsafe_math = relaxed || has("-cl-unsafe-math-optimizations");
        for rules in [&mut self.half, &mut self.float, &mut self.double] {
            rules.flushes |= unsafe_math || has("-cl-denorms-are-zero");
            rules.ignores_zero_sign |= unsafe_math || has("-cl-no-signed-zeros");
            rules.finite_only |= relaxed || has("-cl-finite-math-only");
        }
        let flushing = ["--ftz=true", "-ftz=true", "--use_fast_math", "-use_fast_math"];
        self.float.flushes |= flushing.into_iter().any(has);
        self
    }

    /// The least positive number of a floating type that is sure to survive.
    pub fn smallest(&self, scalar: Scalar) -> Option<f64> {
        let format = scalar.format()?;
        Some(if self.rules(scalar).flushes { format.min_normal() } else { format.min_subnormal() })
    }
}
