//! Turns the verdict on a block into counts, samples and plots.

use super::{Cell, Fault, Measure, Sample, Session, Tally, Verdict};
use crate::formula::Inputs;
use crate::spec::model::Acceptance;
use crate::value::{Number, Rounding, Scalar, Strided};

pub(crate) const NEVER_WRITTEN: &str = "never written";

/// How the rows of a block appear to the user.
pub(crate) trait Rows {
    /// The element of a row, and the position in it.
    fn place(&self, row: usize) -> (u64, usize);
    /// The lane and inputs of a row. `session` has just decided it.
    fn inputs(&self, row: usize, session: &Session) -> Vec<Cell>;
    /// Whether `inputs` needs that decision, which is too slow to repeat for every mismatch.
    fn needs_decision(&self) -> bool;
    /// Where a row lies on a plot's axis, and the end of that axis.
    fn on_axis(&self, row: usize) -> (u64, u64);
    /// The number of a row in the whole case, and how many rows there are to each whose limit is noted.
    fn sampling(&self, row: usize) -> (u64, u64);
}

/// A block of results that has been judged.
pub(crate) struct Judged<'a> {
    pub acceptance: &'a Acceptance,
    pub inputs: Inputs<'a>,
    pub first_row: usize,
    pub count: usize,
    /// Starts at the first row.
    pub got: Strided<'a>,
    pub unwritten: &'a [usize],
}

pub(crate) fn new_tally(name: &str, acceptance: &Acceptance) -> Tally {
    Tally {
        name: name.into(),
        tolerant: acceptance.has_tolerance(),
        measure: Measure::of(acceptance),
        ..Tally::default()
    }
}

fn shown(expected: Number, scalar: Scalar) -> String {
    scalar.decimal(expected.to_bits(scalar, Rounding::NearestEven))
}

/// Words for a mismatch that the values alone make look like none.
fn unseen_difference(expected: &[Number], scalar: Scalar, got: u64) -> Option<String> {
    let format = scalar.format()?;
    let expected = format.decode(expected.first()?.to_bits(scalar, Rounding::NearestEven));
    if expected.is_nan() && format.decode(got).is_nan() {
        return Some(format!(
            "a NaN must be copied bit for bit, and this one is {}",
            scalar.hex(got)
        ));
    }
    (expected == 0.0 && format.decode(got) == 0.0).then(|| "the zero has the wrong sign".into())
}

impl Judged<'_> {
    fn sample(&self, lane: usize, rows: &dyn Rows, session: &mut Session) -> Result<Sample, Fault> {
        let (row, scalar, got) =
            (self.first_row + lane, self.acceptance.scalar, self.got.get(lane));
        let decision = session.decide(self.acceptance, self.inputs, row, got)?;
        let is_code = |position: usize| {
            position == 0
                || !self.acceptance.alternatives[0].is_plain()
                || self.acceptance.alternatives[position].is_plain()
        };
        // The ranges that a tolerance adds to the codes of a texel are no values to show.
        let plain = decision
            .expected
            .iter()
            .enumerate()
            .filter(|(position, _)| is_code(*position))
            .map(|(_, number)| number);
        let mut expected: Vec<String> = plain.map(|&number| shown(number, scalar)).collect();
        expected.dedup();
        let ((index, position), written) = (rows.place(row), !self.unwritten.contains(&lane));
        let inputs = rows.inputs(row, session);
        let explained = self.acceptance.explanation.iter().map(|(words, value)| {
            let value = value.and_then(|id| session.referee.exact.value(id, self.inputs).ok());
            let short = value.map(|value| {
                if value.is_real() { shown(value, Scalar::Float) } else { value.to_string() }
            });
            format!("{words}{}", short.unwrap_or_default())
        });
        let explanation = Some(explained.collect::<String>()).filter(|detail| !detail.is_empty());
        let unseen = (written && !decision.passes())
            .then(|| unseen_difference(&decision.expected, scalar, got));
        let detail = explanation.or(unseen.flatten());
        Ok(Sample {
            index,
            position,
            inputs,
            expected: expected.join(" or "),
            got: if written { scalar.decimal(got) } else { NEVER_WRITTEN.into() },
            error: decision.error.filter(|_| written),
            detail,
        })
    }

    pub fn record(
        &self,
        verdict: &Verdict,
        rows: &dyn Rows,
        session: &mut Session,
        tally: &mut Tally,
    ) -> Result<(), Fault> {
        tally.checked += verdict.checked;
        tally.unbounded += verdict.unbounded;
        tally.unwritten +=
            verdict.wrong.iter().filter(|lane| self.unwritten.binary_search(lane).is_ok()).count()
                as u64;
        if self.acceptance.has_tolerance() {
            let (first, step) = rows.sampling(self.first_row);
            let offset = (first.next_multiple_of(step) - first) as usize;
            session.survey(
                self.acceptance,
                (offset..self.count).step_by(step as usize),
                &mut tally.sight,
            );
        }
        for &lane in &verdict.wrong {
            let (index, position) = rows.place(self.first_row + lane);
            let sample = tally
                .wants_sample(index, position)
                .then(|| self.sample(lane, rows, session))
                .transpose()?;
            tally.add_mismatch(sample, || {
                if rows.needs_decision() {
                    Vec::new()
                } else {
                    rows.inputs(self.first_row + lane, session)
                }
            });
        }
        if let Some((lane, _)) = verdict
            .worst
            .filter(|(lane, error)| *error > tally.worst_error() && !self.unwritten.contains(lane))
        {
            tally.offer_worst(self.sample(lane, rows, session)?);
        }
        if let Some(plot) = &mut tally.plot {
            for lane in 0..self.count {
                let (position, last) = rows.on_axis(self.first_row + lane);
                plot.add(
                    position,
                    last,
                    session.errors[lane],
                    verdict.wrong.binary_search(&lane).is_ok(),
                );
            }
        }
        Ok(())
    }
}
