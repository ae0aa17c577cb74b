//! `ocl-spec repro`.

use super::Outcome;
use super::options::{OneCase, Running, linted};
use super::output::{print, refuse_existing, save};
use super::overwrite::{self, Output, Precious};
use super::session::Session;
use super::show::bound;
use crate::device::{DeviceInfo, toolkit_libraries};
use crate::report::{CaseReport, Human};
use crate::repro::{c_program, of_expression, of_kernel};
use crate::run::{Mode, Replay, Status, file_name};
use crate::spec::model::Form;
use crate::spec::{Case, Source, Suite};
use crate::value::Language;
use miette::{IntoDiagnostic, miette};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A fault may show only where a compiler vectorizes across work-items.
const WORK_ITEMS: [usize; 3] = [1, 16, 64];

#[derive(clap::Args)]
pub struct Repro {
    #[command(flatten)]
    case: OneCase,
    /// The folder for the two files, which are named after the case
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    running: Running,
}

/// Runs one case, and gathers what its worker said of it.
fn replayed(
    session: &mut Session,
    suite: &Suite,
    case: Case,
) -> miette::Result<(CaseReport, Replay)> {
    session.settings.mode = Mode::Replay;
    let report = session
        .run(suite, &[case], &mut |_| {})?
        .cases
        .into_iter()
        .next()
        .ok_or(miette!("interrupted"))?;
    let mut replays = session.replays.drain(..);
    let first = replays.next().unwrap_or_default();
    let replay = replays.next_back().map_or(first.clone(), |last| Replay {
        text: first.text,
        options: first.options,
        instances: first.instances,
        ..last
    });
    Ok((report, replay))
}

/// The failing case of the same test, type and width that has the fewest elements. Other sizes
/// are not tried, since the kernel need not be right for them.
fn smallest_sibling(
    session: &mut Session,
    suite: &Suite,
    case: Case,
    status: Status,
) -> miette::Result<Case> {
    let test = suite.test(case);
    let kind =
        |case: &Case| (case.spec, case.test, test.scalar(case.point), test.width(case.point));
    let siblings: Vec<Case> = suite
        .cases
        .iter()
        .copied()
        .filter(|other| {
            (other.spec, other.test) == (case.spec, case.test) && kind(other) == kind(&case)
        })
        .collect();
    if siblings.len() == 1 || status != Status::Fail {
        return Ok(case);
    }
    session.settings.mode = Mode::Verify;
    let report = session.run(suite, &siblings, &mut |_| {})?;
    let failing = report.cases.iter().filter(|other| other.outcome.status == status);
    Ok(failing
        .min_by_key(|other| (other.outcome.checked, siblings[other.order] != case))
        .map_or(case, |other| siblings[other.order]))
}

fn ways_to_link(language: Language) -> Vec<Vec<String>> {
    let (toolkit, ways) = match language {
        Language::OpenCl => (Vec::new(), ["-l:libOpenCL.so.1", "-lOpenCL", "-framework OpenCL"]),
        Language::Cuda => {
            let mut toolkit = vec!["-Wl,--no-as-needed".to_string()];
            for library in toolkit_libraries() {
                toolkit.push(library.display().to_string());
                toolkit.push(format!("-Wl,-rpath,{}", library.with_file_name("").display()));
            }
            (toolkit, ["-l:libcuda.so.1 -lnvrtc", "-l:libcuda.so.1", "-lcuda -lnvrtc"])
        }
    };
    ways.iter()
        .map(|way| toolkit.iter().cloned().chain(way.split(' ').map(String::from)).collect())
        .collect()
}

/// What the C program does once it is compiled: `None` if that cannot be tried here.
fn c_fails(path: &Path, device: &DeviceInfo, timeout: Duration) -> miette::Result<Option<bool>> {
    let folder = tempfile::tempdir().into_diagnostic()?;
    let (program, compiler) =
        (folder.path().join("repro"), std::env::var_os("CC").unwrap_or("cc".into()));
    let compile = |link: &Vec<String>| {
        let mut command = Command::new(&compiler);
        command
            .arg(std::path::absolute(path).unwrap_or(path.into()))
            .arg("-o")
            .arg(&program)
            .args(link);
        command.output().is_ok_and(|output| output.status.success())
    };
    if !ways_to_link(device.language).iter().any(compile) {
        return Ok(None);
    }
    let mut child = Command::new(&program)
        .arg(device.ordinal.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .into_diagnostic()?;
    let started = Instant::now();
    while child.try_wait().into_diagnostic()?.is_none()
        && started.elapsed() < timeout
        && !super::session::INTERRUPTED.load(std::sync::atomic::Ordering::Relaxed)
    {
        std::thread::sleep(Duration::from_millis(20));
    }
    let _ = child.kill();
    Ok(Some(!matches!(child.wait().into_diagnostic()?.code(), Some(0 | 2))))
}

impl Repro {
    /// Specs that may fail as the case does, the smallest first.
    fn candidates(
        &self,
        session: &mut Session,
        suite: &Suite,
        mut case: Case,
        status: Status,
        mut replay: Replay,
    ) -> miette::Result<Vec<String>> {
        if !suite.test(case).is_expression() {
            case = smallest_sibling(session, suite, case, status)?;
            replay = replayed(session, suite, case)?.1;
        }
        let (bound, _) = bound(
            suite,
            case,
            Some(&session.device(suite, case)?),
            &self.running.building.build_options,
        )?;
        let spec = &suite.specs[case.spec];
        let texts: Result<Vec<String>, String> = match &bound.form {
            Form::Kernel(_) => of_kernel(spec, case, &bound, &replay).map(|text| vec![text]),
            Form::Expression(test) => {
                // After a crash no input is known, and any may do.
                let zeros =
                    || (test.inputs.iter().map(|input| vec![0; input.vector.lanes()]).collect(), 0);
                let (inputs, lane): (Vec<Vec<u64>>, usize) = replay.item.unwrap_or_else(zeros);
                let one_value: Vec<Vec<u64>> = inputs
                    .iter()
                    .map(|lanes| vec![lanes[lane.min(lanes.len() - 1)]; lanes.len()])
                    .collect();
                let mut choices =
                    if test.oracle.row_per_item { vec![inputs] } else { vec![one_value, inputs] };
                choices.dedup();
                let each = WORK_ITEMS
                    .iter()
                    .flat_map(|&items| choices.iter().map(move |inputs| (inputs, items)));
                each.map(|(inputs, items)| {
                    of_expression(spec, case, &bound.code, test, inputs, items)
                })
                .collect()
            }
        };
        texts.map_err(|why| miette!("cannot rewrite the spec: {why}"))
    }

    pub fn run(&self) -> Outcome {
        let mut session = Session::with_workers(&self.running, 1)?;
        let (suite, case) = self.case.find()?;
        let stem = file_name(&suite.id(case).replace('/', "-"));
        let [spec_path, c_path] =
            ["toml", "c"].map(|extension| self.out.join(format!("{stem}.{extension}")));
        refuse_existing([&spec_path, &c_path], self.force)?;
        let outputs = [
            Output::new("--out", &spec_path, Some(Precious::Spec)),
            Output::new("--out", &c_path, Some(Precious::Code)),
        ];
        overwrite::check(&outputs, || suite.all_files(&self.running.building.build_options))?;
        let (original, replay) = replayed(&mut session, &suite, case)?;
        let status = original.outcome.status;
        if !status.is_failure() {
            return Err(miette!(
                "there is nothing to reproduce: {}",
                Human::default().case(&original).trim()
            ));
        }
        let (candidates, device) = (
            self.candidates(&mut session, &suite, case, status, replay)?,
            session.device(&suite, case)?,
        );
        // The reproducer has the options in it.
        session.settings.build_options.clear();
        for text in candidates {
            let small = linted(vec![Source::new(&spec_path, text.clone())])?;
            let (found, replay) = replayed(&mut session, &small, small.cases[0])?;
            if found.outcome.status != status {
                continue;
            }
            save(&spec_path, text)?;
            print(&format!(
                "{}\n{} fails as above\n",
                Human::default().case(&found),
                spec_path.display()
            ))?;
            let (alone, _) = bound(&small, small.cases[0], Some(&device), "")?;
            if alone.code.spirv.is_some()
                || alone.code.features.iter().any(|feature| feature == "images")
            {
                print("there is no C reproducer for SPIR-V or for images\n")?;
                return Ok(0);
            }
            save(&c_path, c_program(&replay, &device))?;
            let (verdict, code) = match c_fails(
                &c_path,
                &device,
                self.running.building.timeout + Duration::from_secs(2),
            )? {
                Some(true) => ("compiles and shows the failure", 0),
                Some(false) => ("runs the case, but does not show the failure", 1),
                None => ("is untried: no C compiler here links with the driver", 0),
            };
            print(&format!("{} {verdict}\n", c_path.display()))?;
            return Ok(code);
        }
        Err(miette!(
            help = "it may depend on the launch's size or on timing; `show` prints the whole case",
            "the case fails, but not on its own inputs in a small launch"
        ))
    }
}
