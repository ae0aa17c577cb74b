//! Makes each case of the specs in `tests/specs` a test. See rust.md.

fn main() -> std::process::ExitCode {
    ocl_spec::test_harness(["tests/specs"])
}
