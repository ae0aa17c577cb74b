//! Finds out why the results of a kernel test changed when its guards and poison did.

use crate::verify::guard::{FillPattern, Fills};
use crate::verify::symptom::{Failure, Symptom};
use crate::verify::tally::Tally;

/// What became of the run on the first pattern.
#[derive(Clone, Copy)]
pub enum FirstRun {
    /// It passed, and the run on the other pattern failed.
    Passed,
    /// It failed, and the run on the other pattern had other results.
    Failed,
}

/// What one more run showed.
pub struct Rerun {
    pub passes: bool,
    pub tallies: Vec<Tally>,
}

impl Rerun {
    fn has_same_mismatches(&self, other: &Rerun) -> bool {
        let are_same = |(one, other): (&Tally, &Tally)| {
            one.mismatches == other.mismatches && one.samples == other.samples
        };
        self.tallies.len() == other.tallies.len()
            && self.tallies.iter().zip(&other.tallies).all(are_same)
    }
}

/// Tells a read outside the buffers, a read of an output's old contents and a race apart, by having
/// `rerun` run and judge the test on chosen fills. `changed` is the pattern on which the results
/// changed. Gives `None` if a test that fails anyway shows nothing more.
pub fn diagnose<E>(
    first_run: FirstRun,
    changed: FillPattern,
    mut rerun: impl FnMut(Fills) -> Result<Rerun, E>,
) -> Result<Option<Failure>, E> {
    let usual = Fills::from(FillPattern::FIRST);
    let message = match first_run {
        FirstRun::Passed => {
            if !rerun(usual)?.passes || rerun(changed.into())?.passes {
                let message = "flaky: the same launch was right once and wrong once";
                return Ok(Some(Failure::new(Symptom::Flaky, message)));
            }
            let (what, how) = if rerun(Fills { poison: changed, ..usual })?.passes {
                ("memory outside the buffers", "holds")
            } else {
                ("what an output held before the launch", "is")
            };
            let words = changed.words();
            format!("the results depend on {what}: they are wrong if that {how} {words}")
        }
        FirstRun::Failed => {
            let other_guards = Fills { guards: changed, ..usual };
            let on_usual = rerun(usual)?;
            let on_other = rerun(other_guards)?;
            // A race also changes the wrong elements, but hardly twice in the same way.
            let follows_guards = !on_usual.has_same_mismatches(&on_other)
                && rerun(usual)?.has_same_mismatches(&on_usual)
                && rerun(other_guards)?.has_same_mismatches(&on_other);
            if !follows_guards {
                return Ok(None);
            }
            "the wrong results depend on memory outside the buffers".into()
        }
    };
    Ok(Some(Failure::new(Symptom::StrayRead, message)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::convert::Infallible;

    /// The diagnosis of a kernel that has so many mismatches on the given fills.
    fn diagnosis(first_run: FirstRun, mut mismatches: impl FnMut(Fills) -> u64) -> Option<Failure> {
        let rerun = |fills| {
            let tally = Tally { mismatches: mismatches(fills), ..Tally::default() };
            Ok::<_, Infallible>(Rerun { passes: tally.mismatches == 0, tallies: vec![tally] })
        };
        diagnose(first_run, FillPattern::Least, rerun).unwrap()
    }

    fn is_least(pattern: FillPattern) -> u64 {
        u64::from(pattern == FillPattern::Least)
    }

    #[test]
    fn a_failure_is_traced_to_the_guards_or_the_poison() {
        let message = |failure: Option<Failure>| failure.unwrap().message;
        assert_eq!(
            message(diagnosis(FirstRun::Passed, |fills| is_least(fills.guards))),
            "the results depend on memory outside the buffers: they are wrong if that holds the least values"
        );
        assert_eq!(
            message(diagnosis(FirstRun::Passed, |fills| is_least(fills.poison))),
            "the results depend on what an output held before the launch: they are wrong if that is the least values"
        );
    }

    #[test]
    fn a_failure_that_does_not_come_again_is_flaky() {
        assert_eq!(diagnosis(FirstRun::Passed, |_| 0).unwrap().symptom, Symptom::Flaky);
    }

    #[test]
    fn a_wrong_kernel_reads_astray_only_if_its_faults_follow_the_guards() {
        let stray = diagnosis(FirstRun::Failed, |fills| 1 + is_least(fills.guards));
        assert_eq!(stray.unwrap().symptom, Symptom::StrayRead);
        assert_eq!(diagnosis(FirstRun::Failed, |fills| 1 + is_least(fills.poison)), None);
        let mut runs = 0;
        let racing = |_| {
            runs += 1;
            runs
        };
        assert_eq!(diagnosis(FirstRun::Failed, racing), None);
    }
}
