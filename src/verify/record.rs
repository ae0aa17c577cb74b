//! Turns the verdict on a block into counts, samples and plots.

use super::judge::{BlockJudge, Verdict};
use super::tally::{AxisPosition, Cell, NEVER_WRITTEN, Sample, SamplePlace, Tally};
use crate::formula::{Exact, Inputs, RowFault};
use crate::spec::model::Acceptance;
use crate::value::{Number, Rounding, Scalar, Strided};

/// How the rows of one column of results appear to the user.
pub trait RowLabels {
    fn place(&self, row: usize) -> SamplePlace;
    /// The lane and inputs of a row, which `exact` has just evaluated.
    fn inputs(&self, row: usize, exact: &Exact) -> Vec<Cell>;
    /// The same if they are known without the exact path, which is too slow to run for every
    /// mismatch; else none.
    fn inputs_at_hand(&self, row: usize) -> Vec<Cell>;
    fn on_axis(&self, row: usize) -> AxisPosition;
    fn sampling(&self) -> LimitSampling;
}

/// The rows whose limits are noted: those whose number in the whole case is a multiple of `step`.
/// So they are the same however the case is cut into parts.
pub struct LimitSampling {
    /// The number of row 0 in the whole case.
    pub offset: u64,
    pub step: u64,
}

/// The results of the rows that a judge has just judged, and its verdict on them.
pub struct JudgedBlock<'a> {
    pub acceptance: &'a Acceptance,
    pub inputs: Inputs<'a>,
    /// Starts at the first of the rows.
    pub got: Strided<'a>,
    /// The lanes that were never written, in order.
    pub unwritten: &'a [usize],
    pub verdict: &'a Verdict,
}

fn shown(expected: Number, scalar: Scalar) -> String {
    scalar.decimal(expected.to_bits(scalar, Rounding::NearestEven))
}

/// Words for a mismatch that the values alone make look like none.
fn hidden_difference(expected: &[Number], scalar: Scalar, got: u64) -> Option<String> {
    let format = scalar.format()?;
    let expected = format.decode(expected.first()?.to_bits(scalar, Rounding::NearestEven));
    if expected.is_nan() && format.decode(got).is_nan() {
        let bits = scalar.hex(got);
        return Some(format!("a NaN must be copied bit for bit, and this one is {bits}"));
    }
    (expected == 0.0 && format.decode(got) == 0.0).then(|| "the zero has the wrong sign".into())
}

impl JudgedBlock<'_> {
    /// Adds the block to `tally`.
    pub fn record(
        &self,
        labels: &dyn RowLabels,
        judge: &mut BlockJudge,
        tally: &mut Tally,
    ) -> Result<(), RowFault> {
        let rows = judge.rows();
        let verdict = self.verdict;
        tally.checked += verdict.checked;
        tally.unbounded += verdict.unbounded;
        if self.acceptance.has_tolerance() {
            let LimitSampling { offset, step } = labels.sampling();
            let first = offset + rows.start as u64;
            let first_lane = (first.next_multiple_of(step) - first) as usize;
            let sampled = (first_lane..rows.len()).step_by(step as usize);
            judge.measure_limits(self.acceptance, sampled, &mut tally.sensitivity);
        }
        for &lane in &verdict.wrong {
            let row = rows.start + lane;
            let mut sample = None;
            if tally.wants_sample(labels.place(row)) {
                sample = Some(self.sample(lane, labels, judge)?);
            }
            tally.add_mismatch(sample, || labels.inputs_at_hand(row));
            tally.unwritten += u64::from(!self.is_written(lane));
        }
        if let Some(worst) = verdict.worst
            && worst.error > tally.worst_error()
            && self.is_written(worst.lane)
        {
            tally.offer_worst(self.sample(worst.lane, labels, judge)?);
        }
        if let Some(plot) = &mut tally.plot {
            for (lane, row) in rows.enumerate() {
                let is_wrong = verdict.wrong.binary_search(&lane).is_ok();
                plot.add(labels.on_axis(row), judge.errors()[lane], is_wrong);
            }
        }
        Ok(())
    }

    fn is_written(&self, lane: usize) -> bool {
        self.unwritten.binary_search(&lane).is_err()
    }

    fn sample(
        &self,
        lane: usize,
        labels: &dyn RowLabels,
        judge: &mut BlockJudge,
    ) -> Result<Sample, RowFault> {
        let row = judge.rows().start + lane;
        let scalar = self.acceptance.scalar;
        let got = self.got.get(lane);
        let decision = judge.decide(self.acceptance, self.inputs, row, got)?;
        let SamplePlace { index, position } = labels.place(row);
        // The explanation may read more, so the inputs are taken first.
        let inputs = labels.inputs(row, judge.exact());
        let mut sample = Sample {
            index,
            position,
            inputs,
            expected: self.expected_text(&decision.expected),
            got: NEVER_WRITTEN.into(),
            error: None,
            detail: self.explanation(judge.exact()),
            ..Sample::default()
        };
        if self.is_written(lane) {
            sample.got = scalar.decimal(got);
            sample.error = decision.error;
            if sample.detail.is_none() && !decision.passes() {
                sample.detail = hidden_difference(&decision.expected, scalar, got);
            }
        }
        Ok(sample)
    }

    /// Such as "1.5 or 2.0".
    fn expected_text(&self, values: &[Number]) -> String {
        let alternatives = &self.acceptance.alternatives;
        let mut texts = Vec::new();
        for (alternative, &value) in alternatives.iter().zip(values) {
            // The ranges that a tolerance adds after the codes of a texel are no values to show.
            let is_added_range = alternatives[0].is_plain() && !alternative.is_plain();
            if !is_added_range {
                texts.push(shown(value, self.acceptance.scalar));
            }
        }
        texts.dedup();
        texts.join(" or ")
    }

    /// How the expected value comes about in the row that `exact` is at, if the acceptance says.
    fn explanation(&self, exact: &mut Exact) -> Option<String> {
        let mut text = String::new();
        for part in &self.acceptance.explanation {
            text += &part.words;
            // A part that has no value in this row is left out.
            match part.value.map(|id| exact.value(id, self.inputs)) {
                Some(Ok(value)) if value.is_real() => text += &shown(value, Scalar::Float),
                Some(Ok(value)) => text += &value.to_string(),
                Some(Err(_)) | None => {}
            }
        }
        (!text.is_empty()).then_some(text)
    }
}
