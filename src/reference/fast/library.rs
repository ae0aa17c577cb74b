//! The `f64` functions of the pxfm library: how far they are trusted, and two that need help.
//!
//! Nothing here proves pxfm accurate. The bounds rest on its documentation and on our tests against
//! MPFR, which is why `Cargo.toml` pins its version. Each counts the spacing of doubles at the value
//! that the library gives.

use std::f64::consts::FRAC_2_SQRT_PI;

/// For the elementary functions, `erf` and `erfc`. pxfm documents each as rounded to nearest, or as
/// within 0.5 ulp, except `pow`, which has only the crate's word that most of its functions are.
///
/// The rest is a margin. It stays below 0.75, so that a power of two that the library gives is
/// still within 1.5 of the smaller ulps beneath it.
pub(crate) const ROUNDED_ULP: f64 = 0.7;

/// For the Bessel functions and the inverse error functions. pxfm gives 0.5 ulp for `i0`, `i1` and
/// the inverses, and no figure for `j0`, `j1`, `y0` and `y1`. For those this is only measured.
pub(crate) const SPECIAL_FUNCTION_ULP: f64 = 1.0;

/// For `tgamma` and `lgamma`. pxfm gives 0.5 ulp; the rest is a margin, and is not derived.
pub(crate) const GAMMA_ULP: f64 = 4.0;

/// For [`root`] and [`erfcx`]. Each corrects a first value with one more rounding, of 0.5 ulp. The
/// first value is within `2^-53` of its own truth, which is at most 1 ulp of the result, and the
/// correction leaves out terms below 2^-85. That is 1.5 in all. Where `erfcx` is pxfm's own, pxfm
/// gives no figure, and this is only measured.
pub(crate) const CORRECTED_ULP: f64 = 2.0;

/// pxfm's gives NaN near both ends of the range, where one term of a series is enough.
pub(crate) fn erfcx(x: f64) -> f64 {
    if x >= 1e10 {
        // The next term is `1 / 2x²` of this one, which is below 2^-67.
        return FRAC_2_SQRT_PI / 2.0 / x;
    }
    if x < -20.0 {
        // `erfc(x)` is 2 to hundreds of bits. What rounding took from the square is put back.
        let square = x * x;
        let grown = 2.0 * pxfm::f_exp(square);
        return if grown.is_finite() { grown.mul_add(x.mul_add(x, -square), grown) } else { grown };
    }
    pxfm::f_erfcx(x)
}

/// The `n`-th root of `|x|`: `pow`, with what rounding took from the exponent put back.
pub(crate) fn root(x: f64, n: f64) -> f64 {
    let exponent = 1.0 / n;
    let power = pxfm::f_pow(x.abs(), exponent);
    let lost = (-exponent).mul_add(n, 1.0) / n;
    // A subnormal needs the correction too: it can be hundreds of last places.
    let is_ordinary = power.is_finite() && power != 0.0;
    if is_ordinary { power.mul_add(lost * x.abs().ln(), power) } else { power }
}
