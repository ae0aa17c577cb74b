//! The shipped specs meet the baselines of the CPU drivers.

use crate::harness::Lab;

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
