//! A built program, and what it means for a case when its program does not build.

use super::context::EarlyEnd;
use crate::device::{Device, DeviceInfo, Program, ProgramSource};
use crate::plan::{self, EntryPoint};
use crate::run::outcome::{Outcome, Status, Symptom};
use crate::spec::model::{Bound, Form, Kernel};
use crate::spec::{Case, Source};
use crate::verify::Location;
use std::sync::atomic::{AtomicBool, Ordering};

/// The feature of C++ for OpenCL.
const CXX: &str = "CLC++";

/// A case and its place in a program.
#[derive(Clone, Copy)]
pub(super) struct PlacedCase<'a> {
    pub case: Case,
    pub bound: &'a Bound,
    pub entry: &'a EntryPoint,
}

pub(super) struct BuiltProgram {
    pub program: Box<dyn Program>,
    source: ProgramSource,
    /// Each of the `--repeat` rounds builds anew, since a compiler can be flaky too.
    round: u32,
    is_used: AtomicBool,
}

impl BuiltProgram {
    pub fn new(program: Box<dyn Program>, source: ProgramSource, round: u32) -> BuiltProgram {
        BuiltProgram { program, source, round, is_used: AtomicBool::new(false) }
    }

    pub fn is_for(&self, source: &ProgramSource, round: u32) -> bool {
        self.source == *source && self.round == round
    }

    /// Calls `work` with a program whose variables no other case or thread has changed, or will.
    pub fn with_fresh<T>(
        &self,
        work: impl FnOnce(&dyn Program) -> Result<T, EarlyEnd>,
    ) -> Result<T, EarlyEnd> {
        let was_used = self.is_used.swap(true, Ordering::Relaxed);
        let renewed = if was_used { self.program.renewed()? } else { None };
        work(renewed.as_deref().unwrap_or(&*self.program))
    }
}

/// Whether a build failed because the code is C++ for OpenCL and the device has none. A device
/// may have it without saying so, which only the build of a small program can tell.
pub(super) fn lacks_cxx(
    device: &dyn Device,
    info: &DeviceInfo,
    bound: &Bound,
    options: &str,
) -> bool {
    if !bound.code.requires(CXX) || info.features.contains(CXX) {
        return false;
    }
    let standard = options.split_whitespace().find(|option| option.starts_with("-cl-std="));
    let probe = ProgramSource {
        text: "class probe {}; kernel void probing() {}".into(),
        options: standard.unwrap_or("-cl-std=CLC++").into(),
        ..ProgramSource::default()
    };
    device.build(&probe).is_err()
}

/// The outcome of a case whose own code the compiler refused, which the case may have expected.
pub(super) fn rejected(bound: &Bound, spec: &Source, source: &ProgramSource, log: &str) -> Outcome {
    let with_options = match source.options.trim() {
        "" => String::new(),
        options => format!(" with the options `{options}`"),
    };
    let Form::Kernel(Kernel { expect_build_error: Some(expected), .. }) = &bound.form else {
        let message = format!("the code does not build{with_options}");
        return Outcome::new(Status::BuildError, message).with_log(log);
    };
    if plan::log_matches(&expected.value, log, &source.text, &bound.code) {
        return Outcome::as_expected();
    }
    let mut message = format!("the build failed{with_options}, but its log does not match");
    if expected.value.is_match(log) {
        message += " outside the source and the file names that it quotes";
    }
    Outcome::failure(Symptom::WrongResponse, message)
        .at(Location::new(spec, &expected.span))
        .with_log(log)
}
