//! `ocl-spec record`.

use super::Outcome;
use super::options::{Paths, Running, Select, linted};
use super::output::{print, refuse_existing, save};
use super::overwrite::{self, Output, Precious};
use super::session::Session;
use super::show::bound;
use crate::report::Human;
use crate::run::{Status, array_file, case_folder};
use crate::spec::model::Form;
use crate::spec::{Case, Suite, has_extension};
use crate::value::Element;
use indexmap::IndexMap;
use miette::{IntoDiagnostic, miette};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Record {
    #[command(flatten)]
    paths: Paths,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    running: Running,
}

impl Record {
    /// Each `expect_file`, with the case and the argument that it is for.
    fn wanted(
        &self,
        session: &mut Session,
        suite: &Suite,
    ) -> miette::Result<IndexMap<PathBuf, (Case, String)>> {
        let mut wanted = IndexMap::new();
        let has_files = |case: &Case| {
            suite
                .test(*case)
                .keys
                .args
                .iter()
                .flatten()
                .any(|(_, keys)| keys.0.expect_file.is_some())
        };
        let cases: Vec<Case> = self.select.cases(suite)?.into_iter().filter(has_files).collect();
        for (device, cases) in session.devices(suite, &cases)? {
            for case in cases {
                let Form::Kernel(test) =
                    bound(suite, case, Some(&device), &self.running.building.build_options)?.0.form
                else {
                    continue;
                };
                for argument in test.arguments {
                    let Some(path) = argument.record_to else { continue };
                    if !has_extension(&path, "npy")
                        || matches!(argument.element, Element::Struct(_))
                    {
                        return Err(miette!(
                            "cannot record {}: it takes a .npy file, and a buffer of scalars or vectors",
                            path.display()
                        ));
                    }
                    if let Some((other, _)) = wanted.insert(path.clone(), (case, argument.name)) {
                        return Err(miette!(
                            help = "use one device, and put the type and the axes in the name, as in `out-${T}-${n}.npy`",
                            "{} would be written for both {} and {}",
                            path.display(),
                            suite.id(other),
                            suite.id(case)
                        ));
                    }
                }
            }
        }
        Ok(wanted)
    }

    pub fn run(&self) -> Outcome {
        let mut session = Session::start(&self.running)?;
        let suite = linted(
            self.paths.sources()?.into_iter().map(|source| source.for_recording()).collect(),
        )?;
        let wanted = self.wanted(&mut session, &suite)?;
        if wanted.is_empty() {
            return Err(miette!(
                help = "give an output one, such as `expect_file = \"out.npy\"`",
                "no case has an `expect_file`"
            ));
        }
        refuse_existing(wanted.keys(), self.force)?;
        let outputs: Vec<Output> =
            wanted.keys().map(|path| Output::new("record", path, Some(Precious::Data))).collect();
        overwrite::check(&outputs, || suite.all_files(&self.running.building.build_options))?;
        let mut cases: Vec<Case> = wanted.values().map(|(case, _)| *case).collect();
        cases.sort();
        cases.dedup();
        let dump = tempfile::tempdir().into_diagnostic()?;
        session.settings.dump = Some(dump.path().into());
        let report = session.run(&suite, &cases, &mut |_| {})?;

        let (clean, others): (Vec<_>, Vec<_>) =
            report.cases.iter().partition(|case| case.outcome.status == Status::Pass);
        let clean: std::collections::HashSet<Case> =
            clean.iter().map(|case| cases[case.order]).collect();
        let mut text: String = report.devices.iter().map(Human::device).collect();
        text.extend(others.iter().map(|case| Human::default().case(case)));
        for (path, (case, name)) in wanted.iter().filter(|(_, (case, _))| clean.contains(case)) {
            let dumped = array_file(&case_folder(dump.path(), &suite.id(*case)), name);
            save(path, std::fs::read(dumped).into_diagnostic()?)?;
            text += &format!("recorded {}\n", path.display());
        }
        print(&text)?;
        Ok(report.exit_code())
    }
}
