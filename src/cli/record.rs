//! `ocl-spec record`.

use super::options::{Paths, RunOptions, SelectOptions};
use super::output::print;
use super::save::refuse_existing;
use super::{CommandResult, WORKERS, progress};
use crate::plan::Assignment;
use crate::report::Human;
use crate::run::{Status, array_file, case_folder};
use crate::session::{
    FileKind, OutputFile, Session, bind_case, check_outputs, lint, read_sources, save,
};
use crate::spec::model::{Argument, Form};
use crate::spec::{Case, Source, Suite, Test, has_extension};
use crate::value::Element;
use indexmap::IndexMap;
use miette::{IntoDiagnostic, miette};
use std::collections::HashSet;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct RecordArgs {
    #[command(flatten)]
    paths: Paths,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    select: SelectOptions,
    #[command(flatten)]
    running: RunOptions,
}

/// The buffer that an `expect_file` is to be made from.
struct BufferToRecord {
    case: Case,
    argument: String,
}

/// By the file to write.
type Recordings = IndexMap<PathBuf, BufferToRecord>;

impl RecordArgs {
    pub fn run(&self) -> CommandResult {
        let config = self.running.applied_to(self.select.config(&self.paths));
        let mut session = Session::start(config, WORKERS)?;
        let sources = read_sources(&self.paths.paths)?;
        let suite = lint(sources.into_iter().map(Source::for_recording).collect())?;
        let recordings = recordings(&mut session, &suite)?;
        refuse_existing(recordings.keys(), self.force)?;
        let output = |path: &PathBuf| OutputFile::new("record", path, Some(FileKind::Data));
        let outputs: Vec<OutputFile> = recordings.keys().map(output).collect();
        check_outputs(&outputs, || suite.all_files(&session.config.build_options))?;

        // The buffers are dumped to a temporary folder, and only those of a clean run are kept.
        let mut cases: Vec<Case> = recordings.values().map(|buffer| buffer.case).collect();
        cases.sort();
        cases.dedup();
        let dump = tempfile::tempdir().into_diagnostic()?;
        session.config.dump = Some(dump.path().into());
        let report = session.run(&suite, &cases, &mut progress::on_stderr())?;

        let mut text: String = report.devices.iter().map(Human::device).collect();
        let mut passed = HashSet::new();
        for case in &report.cases {
            if case.outcome.status == Status::Pass {
                passed.insert(cases[case.order]);
            } else {
                text += &Human::default().case(case);
            }
        }
        for (path, BufferToRecord { case, argument }) in &recordings {
            if passed.contains(case) {
                let dumped = array_file(&case_folder(dump.path(), &suite.id(*case)), argument);
                save(path, std::fs::read(dumped).into_diagnostic()?)?;
                text += &format!("recorded {}\n", path.display());
            }
        }
        print(&text)?;
        Ok(report.exit_code())
    }
}

fn has_expect_file(test: &Test) -> bool {
    test.keys.args.iter().flatten().any(|(_, keys)| keys.0.expect_file.is_some())
}

/// Every `expect_file` of the selected cases. It is an error if there is none.
fn recordings(session: &mut Session, suite: &Suite) -> miette::Result<Recordings> {
    let mut cases = session.config.cases(suite)?;
    cases.retain(|&case| has_expect_file(suite.test(case)));
    let mut recordings = Recordings::new();
    for Assignment { device, cases } in
        session.devices(suite, &cases, &mut progress::on_stderr())?
    {
        for case in cases {
            let bound = bind_case(suite, case, Some(&device), &session.config.build_options)?.bound;
            if let Form::Kernel(test) = bound.form {
                for argument in test.arguments {
                    add_recording(&mut recordings, suite, case, argument)?;
                }
            }
        }
    }
    if recordings.is_empty() {
        let help = "give an output one, such as `expect_file = \"out.npy\"`";
        return Err(miette!(help = help, "no case has an `expect_file`"));
    }
    Ok(recordings)
}

fn add_recording(
    recordings: &mut Recordings,
    suite: &Suite,
    case: Case,
    argument: Argument,
) -> miette::Result<()> {
    let Some(path) = argument.record_to else { return Ok(()) };
    if !has_extension(&path, "npy") || matches!(argument.element, Element::Struct(_)) {
        return Err(miette!(
            "cannot record {}: it takes a .npy file, and a buffer of scalars or vectors",
            path.display()
        ));
    }
    if let Some(other) = recordings.get(&path) {
        // The tunings of a problem have the same inputs, so the first is recorded for them all.
        let problem = |case: Case| suite.specs[case.spec].problem_id(case);
        let is_same_problem = problem(case).is_some() && problem(case) == problem(other.case);
        if is_same_problem && other.case != case && other.argument == argument.name {
            return Ok(());
        }
        return Err(miette!(
            help = "use one device, and put the type and the axes in the name, as in `out-${T}-${n}.npy`",
            "{} would be written for both {} and {}",
            path.display(),
            suite.id(other.case),
            suite.id(case)
        ));
    }
    recordings.insert(path, BufferToRecord { case, argument: argument.name });
    Ok(())
}
