//! The shipped specs call every built-in function of OpenCL C, with each of its types and widths.

use crate::spec::c::all_words;
use crate::spec::model::Form;
use crate::spec::{Source, Suite, Target, expand_paths};
use crate::value::Scalar::{self, Char, Double, Float, Int, Long, Short, Uchar, Uint};
use crate::value::{Vector, WIDTHS};
use std::collections::HashSet;

/// The tables of the OpenCL C specification, by the types that each function has.
const FLOATING: &str = "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh \
    cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp lgamma lgamma_r \
    log log2 log10 log1p logb mad maxmag minmag modf nan nextafter pow pown powr remainder remquo rint rootn round rsqrt \
    sin sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc clamp degrees max min mix radians step smoothstep sign isequal \
    isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal isordered \
    isunordered signbit select bitselect";
const REDUCED: &str = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";
const INTEGER: &str = "abs abs_diff add_sat hadd rhadd clamp clz ctz mad_hi mad_sat max min mul_hi rotate sub_sat popcount \
    bitfield_insert bitfield_extract_signed bitfield_extract_unsigned bit_reverse select bitselect";

/// A word in the code of a case, with that case's `T` and `N`.
#[derive(Debug, PartialEq, Eq, Hash)]
struct BuiltInUse {
    name: String,
    scalar: Scalar,
    width: u8,
}

fn shipped_uses() -> HashSet<BuiltInUse> {
    let paths = expand_paths(&[concat!(env!("CARGO_MANIFEST_DIR"), "/specs").into()]).unwrap();
    let mut sources: Vec<Source> = paths.iter().map(|path| Source::read(path).unwrap()).collect();
    sources.retain(|source| !source.stem.starts_with("hip_") && source.stem != "images");
    let suite = Suite::new(sources).unwrap();
    let mut uses = HashSet::new();
    for &case in &suite.cases {
        let test = suite.test(case);
        let Some(scalar) = test.scalar(case.point) else { continue };
        let Ok(bound) = suite.specs[case.spec].bind(case, &Target::nominal()) else { continue };
        let mut texts: Vec<String> = bound.code.defines.into_iter().map(|(_, body)| body).collect();
        texts.extend(bound.code.source.map(|source| source.text));
        if let Form::Expression(expression) = bound.form {
            texts.push(expression.expr.text);
        }
        for name in texts.iter().flat_map(|text| all_words(text)) {
            uses.insert(BuiltInUse { name: name.into(), scalar, width: test.width(case.point) });
        }
    }
    uses
}

#[test]
fn no_built_in_is_missing() {
    let uses = shipped_uses();
    let mut missing = Vec::new();
    // A `#` in a name stands for the width.
    let mut require = |names: &str, types: &[Scalar], widths: &[u8]| {
        for name in names.split_whitespace() {
            for &width in widths {
                let name = name.replace('#', &Vector::suffix(width));
                let wanted =
                    types.iter().map(|&scalar| BuiltInUse { name: name.clone(), scalar, width });
                missing.extend(wanted.filter(|wanted| !uses.contains(wanted)));
            }
        }
    };
    let (integers, floats) = Scalar::ALL.split_at(8);
    require(FLOATING, floats, &WIDTHS);
    require(INTEGER, integers, &WIDTHS);
    for name in REDUCED.split_whitespace() {
        require(&format!("half_{name} native_{name}"), &[Float], &WIDTHS);
    }
    require("upsample", &integers[..6], &WIDTHS);
    require("mul24 mad24", &[Int, Uint], &WIDTHS);
    require("dot dot_acc_sat", &[Char, Uchar], &[4]);
    for form in ["uu_uint", "ss_int", "us_int", "su_int"] {
        require(&format!("dot_4x8packed_{form} dot_acc_sat_4x8packed_{form}"), &[Uint], &[1]);
    }
    require("any all", &[Char, Short, Int, Long], &WIDTHS);
    require("dot length distance normalize", floats, &[1, 2, 3, 4]);
    require("fast_length fast_distance fast_normalize", &[Float], &[1, 2, 3, 4]);
    require("cross", floats, &[3, 4]);
    require("shuffle shuffle2", &Scalar::ALL, &[2, 4, 8, 16]);
    require("vload# vstore#", &Scalar::ALL, &WIDTHS[1..]);
    require("vload_half#", &[Float], &WIDTHS);
    require("vloada_half#", &[Float], &WIDTHS[1..]);
    for mode in ["", "_rte", "_rtz", "_rtp", "_rtn"] {
        require(&format!("vstore_half#{mode}"), &[Float, Double], &WIDTHS);
        require(&format!("vstorea_half#{mode}"), &[Float, Double], &WIDTHS[1..]);
        for to in Scalar::ALL {
            require(&format!("convert_{to}#{mode}"), &Scalar::ALL, &WIDTHS);
        }
        for to in integers {
            require(&format!("convert_{to}#_sat{mode}"), &Scalar::ALL, &WIDTHS);
        }
    }
    for to in Scalar::ALL {
        let same_size: Vec<_> =
            Scalar::ALL.into_iter().filter(|from| from.size() == to.size()).collect();
        require(&format!("as_{to}#"), &same_size, &WIDTHS);
    }
    assert_eq!(missing, []);
}
