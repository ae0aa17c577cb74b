//! Makes a failing case as small as it can be while it still fails in the same way.

use super::{c_program, of_expression, of_kernel};
use crate::device::DeviceInfo;
use crate::report::{CaseReport, Human};
use crate::run::{Replay, Status, WorkItem};
use crate::session::{Listener, Session, SessionError, bind_case, lint};
use crate::spec::model::{Bound, Expression, Form};
use crate::spec::{Case, Source, Suite};
use std::path::Path;

/// The launch sizes to try. A fault may show only where a compiler vectorizes across work-items.
const WORK_ITEMS: [usize; 3] = [1, 16, 64];

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum ReduceError {
    #[error(transparent)]
    #[diagnostic(transparent)]
    Session(#[from] SessionError),
    #[error("there is nothing to reproduce: {}", Human::default().case(.0).trim())]
    NoFailure(Box<CaseReport>),
    #[error("the case fails, but not on its own inputs in a small launch")]
    #[diagnostic(help(
        "it may depend on the launch's size or on timing; `show` prints the whole case"
    ))]
    NotWhenSmall,
}

/// A spec of one case that has been seen to fail as the original did.
pub struct Reproducer {
    pub spec: String,
    pub verdict: CaseReport,
    /// `None` for SPIR-V and for images.
    pub c_program: Option<String>,
    pub device: DeviceInfo,
}

/// Runs `case`, and then smaller specs until one fails with the same status. `path` is where the
/// new spec will be saved; nothing is written here.
pub fn reduce(
    mut session: Session,
    suite: &Suite,
    mut case: Case,
    path: &Path,
    listener: &mut Listener,
) -> Result<Reproducer, ReduceError> {
    let (original, mut replay) = session.replay(suite, case, listener)?;
    let status = original.outcome.status;
    if !status.is_failure() {
        return Err(ReduceError::NoFailure(Box::new(original)));
    }
    if !suite.test(case).is_expression() {
        if status == Status::Fail {
            case = smallest_sibling(&mut session, suite, case, listener)?;
        }
        (_, replay) = session.replay(suite, case, listener)?;
    }
    let device = session.device(suite, case, listener)?;
    // The candidates have the build options in them, so the session must not add them again.
    let build_options = std::mem::take(&mut session.config.build_options);
    for spec in candidates(suite, case, &device, &build_options, replay)? {
        let small = lint(vec![Source::new(path, spec.clone())])?;
        let (verdict, replay) = session.replay(&small, small.cases[0], listener)?;
        if verdict.outcome.status == status {
            let Bound { code, form, .. } =
                bind_case(&small, small.cases[0], Some(&device), "")?.bound;
            let has_view = matches!(&form, Form::Kernel(test) if test.arguments.iter().any(|one| one.view.is_some()));
            let fits_in_c = code.spirv.is_none() && !code.requires("images") && !has_view;
            let c_program = fits_in_c.then(|| c_program(&replay, &device));
            return Ok(Reproducer { spec, verdict, c_program, device });
        }
    }
    Err(ReduceError::NotWhenSmall)
}

/// The failing case of the same test, type and width that has the fewest elements. Sizes that the
/// spec does not have are not tried, since the kernel need not be right for them.
fn smallest_sibling(
    session: &mut Session,
    suite: &Suite,
    case: Case,
    listener: &mut Listener,
) -> Result<Case, SessionError> {
    let test = suite.test(case);
    let is_sibling = |other: &Case| {
        other.spec == case.spec
            && other.test == case.test
            && test.scalar(other.point) == test.scalar(case.point)
            && test.width(other.point) == test.width(case.point)
    };
    let siblings: Vec<Case> = suite.cases.iter().copied().filter(is_sibling).collect();
    if siblings.len() == 1 {
        return Ok(case);
    }
    let report = session.run(suite, &siblings, listener)?;
    let failing = report.cases.iter().filter(|other| other.outcome.status == Status::Fail);
    // Of those with equally few, the case that was asked for is best.
    let smallest =
        failing.min_by_key(|other| (other.outcome.checked, siblings[other.order] != case));
    Ok(smallest.map_or(case, |other| siblings[other.order]))
}

/// The texts of specs that may fail as the case does, the smallest first.
fn candidates(
    suite: &Suite,
    case: Case,
    device: &DeviceInfo,
    build_options: &str,
    replay: Replay,
) -> Result<Vec<String>, ReduceError> {
    let spec = &suite.specs[case.spec];
    let bound = bind_case(suite, case, Some(device), build_options)?.bound;
    let Form::Expression(test) = &bound.form else {
        // Listed inputs are not known to be random, so a derived limit is wider for them. If they
        // pass, the inputs keep their ranges and formulas, which give the same values again.
        let replays = [replay, Replay::default()];
        return Ok(replays.map(|replay| of_kernel(spec, case, &bound, &replay)).into());
    };
    let choices = input_choices(test, replay);
    let mut texts = Vec::new();
    for items in WORK_ITEMS {
        for inputs in &choices {
            texts.push(of_expression(spec, case, &bound.code, test, inputs, items));
        }
    }
    Ok(texts)
}

/// The bits of each lane of each input of one work-item.
type ItemInputs = Vec<Vec<u64>>;

/// The inputs to try for an expression test, the simplest first.
fn input_choices(test: &Expression, replay: Replay) -> Vec<ItemInputs> {
    let Some(WorkItem { inputs, wrong_lane }) = replay.item else {
        // After a crash no input is known, and any may do.
        return vec![test.inputs.iter().map(|input| vec![0; input.vector.lanes()]).collect()];
    };
    // Where each lane is computed from its own inputs, those of the wrong lane may fill them all.
    let filled: ItemInputs = inputs
        .iter()
        .map(|lanes| vec![lanes[wrong_lane.min(lanes.len() - 1)]; lanes.len()])
        .collect();
    if test.oracle.row_per_item || filled == inputs { vec![inputs] } else { vec![filled, inputs] }
}
