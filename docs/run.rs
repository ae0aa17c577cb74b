//! Runs the `int` cases of the specs in `tests/specs` on a CPU, and names those that fail.

use ocl_spec::{Config, Error};
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut config = Config::new(["tests/specs"]);
    config.device = Some("cpu".into());
    config.types = vec!["int".into()];
    config.count = 1000;
    config.reports.junit = Some("kernels.xml".into());

    match config.run() {
        Ok(report) => {
            for case in report.cases.iter().filter(|case| case.is_red()) {
                println!("{}: {} wrong", case.id, case.outcome.mismatches);
            }
            report.exit_code().into()
        }
        Err(Error::Lint { problems, .. }) => {
            for problem in problems {
                println!("{}:{}: {}", problem.file, problem.line, problem.message);
            }
            ExitCode::FAILURE
        }
        Err(other) => {
            eprintln!("{other}");
            ExitCode::FAILURE
        }
    }
}
