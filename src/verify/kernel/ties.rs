//! Finds out whether an output of `argmin` or `argmax` has an element in which some index would fail.

use super::inspection::Inspection;
use crate::formula::RowFault;
use crate::spec::model::TieConditions;
use crate::value::LANES;
use crate::verify::judge::Judge;
use crate::verify::tally::Sensitivity;

impl Inspection<'_> {
    /// The first block nearly always has one, so this goes in order and stops there.
    pub(super) fn look_for_losing_index(
        &self,
        ties: TieConditions,
        rows: usize,
        sensitivity: &mut Sensitivity,
    ) -> Result<(), RowFault> {
        let conditions = [ties.some_lose, ties.all_pass];
        let judge = Judge::new(&self.test.graph, self.test.arithmetic, &[], &conditions);
        let mut judge = judge.for_thread();
        for first in (0..rows).step_by(LANES) {
            judge.evaluate(self.inputs(), first..rows.min(first + LANES));
            if judge.truths(Some(ties.some_lose), self.inputs())?.iter().any(|&holds| holds != 0) {
                sensitivity.note_choice(true);
                break;
            }
            if judge.truths(Some(ties.all_pass), self.inputs())?.iter().any(|&holds| holds != 0) {
                sensitivity.note_choice(false);
            }
        }
        Ok(())
    }
}
