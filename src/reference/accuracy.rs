//! The error that the OpenCL C specification allows each function ("Relative Error as ULPs").

use crate::value::{Scalar, power_of_two};
use std::f64::consts::PI;

/// The columns are half, float and double in the full profile, then half and float in the embedded
/// one. 0 is correctly rounded.
#[rustfmt::skip]
const LIMITS: &[(&[&str], [f64; 5])] = &[
    (&["+", "-", "*", "fma"],                   [0.0,  0.0,  0.0, 0.0,  0.0]),
    (&["/", "divide"],                          [1.0,  2.5,  0.0, 1.0,  3.0]),
    (&["sqrt"],                                 [1.5,  3.0,  0.0, 1.5,  4.0]),
    (&["rsqrt"],                                [1.0,  2.0,  2.0, 1.0,  4.0]),
    (&["cbrt"],                                 [2.0,  2.0,  2.0, 2.0,  4.0]),
    (&["log1p"],                                [2.0,  2.0,  2.0, 3.0,  4.0]),
    (&["exp", "exp2", "exp10", "expm1"],        [2.0,  3.0,  3.0, 3.0,  4.0]),
    (&["log", "log2", "log10"],                 [2.0,  3.0,  3.0, 3.0,  4.0]),
    (&["sin", "cos", "sincos", "sinpi", "cospi"], [2.0,  4.0,  4.0, 2.0,  4.0]),
    (&["acos", "asin", "acosh", "asinh"],       [2.0,  4.0,  4.0, 3.0,  4.0]),
    (&["cosh", "sinh", "hypot"],                [2.0,  4.0,  4.0, 3.0,  4.0]),
    (&["acospi", "asinpi", "atan", "atanpi"],   [2.0,  5.0,  5.0, 3.0,  5.0]),
    (&["atanh", "tanh"],                        [2.0,  5.0,  5.0, 3.0,  5.0]),
    (&["tan"],                                  [2.5,  5.0,  5.0, 3.0,  5.0]),
    (&["atan2", "atan2pi", "tanpi"],            [2.0,  6.0,  6.0, 3.0,  6.0]),
    (&["erf", "erfc", "tgamma"],                [4.0, 16.0, 16.0, 4.0, 16.0]),
    (&["pow", "pown", "powr", "rootn", "root"], [4.0, 16.0, 16.0, 5.0, 16.0]),
];

/// The ULP limit of a function that rounds; `None` if the standard gives it none.
pub fn standard_ulp(function: &str, scalar: Scalar, embedded: bool) -> Option<f64> {
    let column = match (scalar, embedded) {
        (Scalar::Half, false) => 0,
        (Scalar::Float, false) => 1,
        (Scalar::Double, _) => 2,
        (Scalar::Half, true) => 3,
        (Scalar::Float, true) => 4,
        _ => return None,
    };
    LIMITS.iter().find(|(names, _)| names.contains(&function)).map(|(_, limits)| limits[column])
}

/// How an absolute error grows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Growth {
    None,
    /// With 1 + x², where the usual derivation cancels for large arguments.
    WithArgument,
    /// With (1 + |result|)², for a quotient of two values that each have an absolute error.
    WithResult,
}

/// What a float function may be off by under `-cl-unsafe-math-optimizations`: the sum of these parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relaxed {
    pub ulp: f64,
    /// Further ulps for each unit of the last argument.
    pub ulp_per_argument: f64,
    pub abs: f64,
    pub growth: Growth,
    /// The standard sets no limit for arguments larger than this.
    pub domain: Option<f64>,
}

/// From the table "ULP Values for Single-Precision Built-in Math Functions With Unsafe Math
/// Optimizations". Where that lets a function be derived from others, `abs` is what the derivation
/// can lose. `None` if the function keeps its usual limit.
pub fn relaxed_limit(function: &str) -> Option<Relaxed> {
    let ulps = |ulp: f64| Relaxed {
        ulp,
        ulp_per_argument: 0.0,
        abs: 0.0,
        growth: Growth::None,
        domain: None,
    };
    let with_abs = |ulp: f64, exponent: i32| Relaxed { abs: power_of_two(exponent), ..ulps(ulp) };
    let tangent = Relaxed { growth: Growth::WithResult, ..with_abs(8192.0, -10) };
    Some(match function {
        "acos" | "asin" | "atan" => ulps(4096.0),
        "acospi" | "asinpi" | "atanpi" | "atan2" | "atan2pi" => ulps(8192.0),
        "cbrt" | "root" | "cosh" | "exp10" => ulps(8192.0),
        "sin" | "cos" => Relaxed { domain: Some(PI), ..with_abs(0.0, -11) },
        "sinpi" | "cospi" => Relaxed { domain: Some(1.0), ..with_abs(0.0, -11) },
        "tan" => Relaxed { domain: Some(PI), ..tangent },
        "tanpi" => Relaxed { domain: Some(1.0), ..tangent },
        // The embedded profile's figures, which are one ulp more than the full profile's.
        "exp" | "exp2" => Relaxed { ulp_per_argument: 2.0, ..ulps(4.0) },
        "log" | "log2" | "log10" => with_abs(4.0, -21),
        "log1p" | "expm1" | "sinh" | "tanh" | "atanh" => with_abs(8192.0, -20),
        "asinh" => Relaxed { growth: Growth::WithArgument, ..with_abs(8192.0, -19) },
        "acosh" => with_abs(8192.0, -10),
        "pow" => Relaxed { ulp_per_argument: 4.0, ..ulps(8192.0) },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_depends_on_the_type_and_the_profile() {
        assert_eq!(standard_ulp("sqrt", Scalar::Float, false), Some(3.0));
        assert_eq!(standard_ulp("sqrt", Scalar::Float, true), Some(4.0));
        assert_eq!(standard_ulp("sqrt", Scalar::Double, true), Some(0.0));
        assert_eq!(standard_ulp("sqrt", Scalar::Int, false), None);
        assert_eq!(standard_ulp("lgamma", Scalar::Float, false), None);
    }
}
