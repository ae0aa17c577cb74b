//! The shipped specs cover the standard's built-ins, and meet the baselines of the CPU drivers.

use crate::harness::{Lab, root};
use ocl_spec::spec::model::Form;
use ocl_spec::spec::{Source, Suite, Target, expand_paths, identifiers};
use ocl_spec::value::{Scalar, Vector, WIDTHS};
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

#[test]
fn no_built_in_is_missing() {
    let sources = expand_paths(&[root().join("specs")])
        .unwrap()
        .iter()
        .map(|path| Source::read(path).unwrap())
        .filter(|source| !source.stem.starts_with("hip_") && source.stem != "images")
        .collect();
    let (suite, mut called) = (Suite::new(sources).unwrap(), HashSet::new());
    for &case in &suite.cases {
        let (test, Ok(bound)) =
            (suite.test(case), suite.specs[case.spec].bind(case, &Target::nominal()))
        else {
            continue;
        };
        let mut code: String =
            bound.code.defines.iter().map(|(_, body)| format!("{body} ")).collect();
        code.extend(bound.code.source.map(|source| source.text));
        if let Form::Expression(expression) = &bound.form {
            code += &expression.expr.text;
        }
        called.extend(
            identifiers(&code)
                .map(|name| (name.to_string(), test.scalar(case.point), test.width(case.point))),
        );
    }
    let mut missing = Vec::new();
    let mut require = |names: &str, types: &[Scalar], widths: &[u8]| {
        for (name, &scalar, &width) in names
            .split_whitespace()
            .flat_map(|n| types.iter().flat_map(move |t| widths.iter().map(move |w| (n, t, w))))
        {
            let name = name.replace('#', &Vector::suffix(width));
            missing.extend(
                (!called.contains(&(name.clone(), Some(scalar), width)))
                    .then(|| format!("{name} for {scalar}{width}")),
            );
        }
    };
    use Scalar::*;
    let (integers, floats) = Scalar::ALL.split_at(8);
    require(FLOATING, floats, &WIDTHS);
    require(INTEGER, integers, &WIDTHS);
    REDUCED
        .split_whitespace()
        .for_each(|name| require(&format!("half_{name} native_{name}"), &[Float], &WIDTHS));
    require("upsample", &integers[..6], &WIDTHS);
    require("mul24 mad24", &[Int, Uint], &WIDTHS);
    require("dot dot_acc_sat", &[Char, Uchar], &[4]);
    ["uu_uint", "ss_int", "us_int", "su_int"].iter().for_each(|form| {
        require(&format!("dot_4x8packed_{form} dot_acc_sat_4x8packed_{form}"), &[Uint], &[1])
    });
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
        Scalar::ALL
            .iter()
            .for_each(|to| require(&format!("convert_{to}#{mode}"), &Scalar::ALL, &WIDTHS));
        integers
            .iter()
            .for_each(|to| require(&format!("convert_{to}#_sat{mode}"), &Scalar::ALL, &WIDTHS));
    }
    for to in Scalar::ALL {
        require(
            &format!("as_{to}#"),
            &Scalar::ALL.into_iter().filter(|from| from.size() == to.size()).collect::<Vec<_>>(),
            &WIDTHS,
        );
    }
    assert_eq!(missing, [""; 0]);
}

/// Most of the time goes to the driver's compiler, so `selection` is a part, unless `OCL_SPEC_TEST_SELECTION` replaces it.
fn assert_meets_baseline(driver: &str, selection: &str) {
    let selection = std::env::var("OCL_SPEC_TEST_SELECTION").unwrap_or(selection.into());
    let ran = Lab::on(driver).call(&format!(
        "run $ROOT/specs --baseline $ROOT/tests/baselines/{driver}.toml --timeout 300 {selection}"
    ));
    let changes: Vec<&str> = ran
        .stdout
        .lines()
        .filter(|line| line.contains("baseline") || line.starts_with("  "))
        .take(100)
        .collect();
    assert!(ran.code == 0, "{}\n{}", changes.join("\n"), ran.stderr);
}

#[test]
fn the_specs_meet_the_baseline_of_the_intel_runtime() {
    assert_meets_baseline("intel", "--width 1,3,16");
}

#[test]
fn the_specs_meet_the_baseline_of_pocl() {
    assert_meets_baseline(
        "pocl",
        "--width 1 --skip images/write --skip images/queries --skip images/in_place",
    );
}
