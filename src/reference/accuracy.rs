//! The error that the OpenCL C specification allows each function ("Relative Error as ULPs").

use crate::value::Scalar;

/// Full profile half, float and double; embedded profile half and float. 0 is correctly rounded.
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
