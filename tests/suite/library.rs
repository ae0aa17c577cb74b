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

/// How much of the shipped specs to run, from `OCL_SPEC_TEST_SCOPE`. The drivers' compilers take
/// most of the time.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Scope {
    Quick,
    Ci,
    /// Every case that a baseline describes.
    All,
}

fn scope() -> Scope {
    match std::env::var("OCL_SPEC_TEST_SCOPE").as_deref() {
        Err(_) | Ok("quick") => Scope::Quick,
        Ok("ci") => Scope::Ci,
        Ok("all") => Scope::All,
        Ok(other) => panic!("OCL_SPEC_TEST_SCOPE is quick, ci or all, and not `{other}`"),
    }
}

/// Each driver chooses its code by the CPU's features, and has other faults in other code. The
/// baselines are for AVX2. rusticl has no CPU device unless it is asked for one.
const ENVIRONMENT: [(&str, &str); 4] = [
    ("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2"),
    ("POCL_KERNELLIB_NAME", "avx2"),
    ("LP_NATIVE_VECTOR_WIDTH", "256"),
    ("RUSTICL_ENABLE", "llvmpipe"),
];

/// The cases whose results flushing may change. Run them whole: whether `fmin` and the like go wrong
/// depends on the other cases in their kernel.
const FLUSHED: &str = "--build-options=-cl-denorms-are-zero --type half,float,double \
    --filter 'commonfns/*' --filter 'math*' --filter 'geometric/*' --filter 'conversions/*' \
    --filter 'relational/*' --filter 'vload/*'";

/// Each image test, with every sampler and data type, but in few shapes and orders.
const FEW_IMAGES: &str = "--filter 'images/*shape=2d,*order=RGBA*' \
    --filter 'images/*shape=2d_array,data=FLOAT,order=R,*' \
    --filter 'images/*shape=3d,data=UNORM_INT8,order=R,*' \
    --filter 'images/*data=FLOAT,order=RGBA' --filter 'images/pitched*'";

/// Leaves out the three specs with the most cases.
const SHORT_SPECS: &str = "--skip 'images/*' --skip 'conversions/*' --skip 'integer/*'";

/// `baseline` is a file of `tests/baselines`, whose name starts with its driver's.
fn assert_meets(baseline: &str, selection: &str) {
    let driver = baseline.trim_end_matches("-flush");
    let lab = Lab::on(driver);
    // The number of jobs decides which cases share a program, and some faults depend on that.
    let options =
        format!("--baseline $ROOT/tests/baselines/{baseline}.toml --jobs 2 --timeout 300");
    let arguments = format!("run $ROOT/specs {options} {selection}");
    let output = lab.command(&arguments).envs(ENVIRONMENT).output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let is_news =
        |line: &&str| !["PASS", "SKIP", "KNOWN"].iter().any(|word| line.starts_with(word));
    let news: Vec<&str> = stdout.lines().filter(is_news).take(200).collect();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "ocl-spec {arguments}\n{}\n{stderr}", news.join("\n"));
}

#[test]
fn the_specs_meet_the_baselines_of_the_intel_runtime() {
    if scope() == Scope::Quick {
        assert_meets("intel", &format!("--width 1,3 {SHORT_SPECS}"));
        assert_meets("intel", FEW_IMAGES);
    } else {
        assert_meets("intel", "");
        assert_meets("intel-flush", FLUSHED);
    }
}

#[test]
fn the_specs_meet_the_baselines_of_pocl_3() {
    if scope() == Scope::Quick {
        assert_meets("pocl", "--width 1 --filter 'commonfns/*' --filter 'geometric/*'");
    } else {
        assert_meets("pocl", "");
    }
    if scope() == Scope::All {
        assert_meets("pocl-flush", FLUSHED);
    }
}

#[test]
fn the_specs_meet_the_baselines_of_pocl_7() {
    match scope() {
        Scope::Quick => assert_meets("pocl7", "--width 1 --filter 'commonfns/*'"),
        Scope::Ci => {
            assert_meets("pocl7", "--width 1 --skip 'images/*'");
            assert_meets("pocl7", FEW_IMAGES);
        }
        Scope::All => {
            assert_meets("pocl7", "");
            assert_meets("pocl7-flush", FLUSHED);
        }
    }
}

/// The baselines have widths 1 and 3.
#[test]
fn the_specs_meet_the_baselines_of_rusticl() {
    match scope() {
        Scope::Quick => assert_meets("rusticl", "--width 1 --filter 'commonfns/*'"),
        Scope::Ci => {
            assert_meets("rusticl", "--width 1 --skip 'images/*'");
            assert_meets("rusticl", FEW_IMAGES);
        }
        Scope::All => {
            assert_meets("rusticl", "--width 1,3");
            assert_meets("rusticl-flush", &format!("--width 1,3 {FLUSHED}"));
        }
    }
}

/// A simulator is slow, so the baselines have widths 1 and 3, few inputs and few images.
#[test]
fn the_specs_meet_the_baselines_of_oclgrind() {
    match scope() {
        Scope::Quick => assert_meets("oclgrind", "--count 1000 --width 1 --filter 'commonfns/*'"),
        Scope::Ci => {
            assert_meets("oclgrind", "--count 1000 --width 1 --skip 'images/*' --skip 'gemm/*'");
            assert_meets("oclgrind", &format!("--count 1000 {FEW_IMAGES}"));
        }
        Scope::All => {
            assert_meets("oclgrind", "--count 1000 --width 1,3 --skip 'images/*'");
            assert_meets("oclgrind", &format!("--count 1000 {FEW_IMAGES}"));
            assert_meets("oclgrind-flush", &format!("--count 1000 --width 1,3 {FLUSHED}"));
        }
    }
}
