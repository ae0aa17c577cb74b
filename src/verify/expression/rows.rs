//! Judges the rows of a chunk. Widths mostly agree bit for bit, and then share one verdict.

use super::chunk::{Chunk, WidthResults};
use super::labels::{ColumnLabels, new_plot, new_tallies};
use crate::diagnostic::Problem;
use crate::formula::RowFault;
use crate::spec::model::Operand;
use crate::value::simd::prefetch;
use crate::value::{LANES, Strided};
use crate::verify::guard::{ResultColumn, SecondLaunch};
use crate::verify::judge::{BlockJudge, Judgement};
use crate::verify::record::JudgedBlock;
use crate::verify::symptom::{Failure, Symptom};
use crate::verify::tally::{Decoy, Sensitivity, Tally};

/// Widths are first compared this many rows at a time, which memory streams far faster than a block.
const SPAN: usize = 32 * LANES;

/// Why a chunk has not been judged.
pub enum Interruption {
    /// A result looks like the poison, and may never have been written.
    NeedsSecondLaunch,
    /// The formula has no value in some row.
    Formula(Problem),
}

/// What one width did in one chunk.
pub struct WidthFindings {
    /// One for each output.
    pub tallies: Vec<Tally>,
    /// What only the rows that fill up the last work-groups show.
    pub in_filler: Option<Failure>,
}

/// The state of judging one chunk. Widths are numbered as in the chunk.
struct ChunkJudge<'a, 'j> {
    chunk: &'a Chunk<'a>,
    judge: &'a mut BlockJudge<'j>,
    /// By width and output, the tallies of earlier chunks, whose worst errors are the ones to beat.
    earlier: &'a [&'a [Tally]],
    /// By width and output.
    tallies: Vec<Vec<Tally>>,
    /// By output. It depends only on the reference, so it holds for all widths.
    sensitivities: Vec<Sensitivity>,
    /// By column, whether in the current span all widths are the same and need no further launch.
    is_uniform: Vec<bool>,
    /// The widths that still lack a verdict on the current block.
    pending: Vec<usize>,
}

impl Chunk<'_> {
    /// `earlier` has the tallies so far of each width.
    pub fn judge(
        &self,
        judge: &mut BlockJudge,
        earlier: &[&[Tally]],
        with_plots: bool,
    ) -> Result<Vec<WidthFindings>, Interruption> {
        let mut tallies = Vec::new();
        for width in &self.widths {
            let plot = if with_plots { new_plot(width.test) } else { None };
            let with_plot = |tally: Tally| Tally { plot: plot.clone(), ..tally };
            tallies.push(new_tallies(width.test).into_iter().map(with_plot).collect());
        }
        let state = ChunkJudge {
            chunk: self,
            judge,
            earlier,
            tallies,
            sensitivities: vec![Sensitivity::default(); self.outputs().len()],
            is_uniform: vec![false; self.oracle.results.len()],
            pending: Vec::new(),
        };
        let tallies = state.judge_all()?;

        let mut findings = Vec::new();
        for (width, tallies) in self.widths.iter().zip(tallies) {
            let symptoms: Vec<Symptom> = tallies.iter().flat_map(Tally::symptoms).collect();
            let is_news = |failure: &Failure| !symptoms.contains(&failure.symptom);
            let in_filler = self.judge_filler(width, judge)?.filter(is_news);
            findings.push(WidthFindings { tallies, in_filler });
        }
        Ok(findings)
    }

    /// Their names and columns are the same at every width.
    fn outputs(&self) -> &[Operand] {
        &self.widths[0].test.outputs
    }

    /// The output that a column of results belongs to.
    fn output_of(&self, column: usize) -> usize {
        let output = self.outputs().iter().rposition(|output| output.column <= column);
        output.expect("the first output starts at column 0")
    }

    fn interruption(&self, column: usize, fault: RowFault) -> Interruption {
        let mut inputs = Vec::new();
        for input in &self.widths[0].test.inputs {
            let bits = self.input_columns[input.column].get(fault.row);
            inputs.push(format!("{} = {}", input.name, input.vector.scalar.decimal(bits)));
        }
        let message = format!("at {} the formula {}", inputs.join(", "), fault.message);
        let problem = Problem::new(&self.oracle.results[column].span, message);
        Interruption::Formula(problem.help("rule such inputs out with `where` or `range`"))
    }

    /// Whether all widths gave the same in the span from `first_row`, and that needs no further launch.
    fn is_uniform(&self, column: usize, first_row: usize) -> bool {
        let count = SPAN.min(self.count - first_row);
        let first = self.widths[0].columns[column].skip(first_row);
        let is_like_first = |width: &WidthResults| {
            let other = width.columns[column].skip(first_row);
            let same_second = match (first.second, other.second) {
                (SecondLaunch::Done(one), SecondLaunch::Done(other)) => are_same(one, other, count),
                _ => true,
            };
            same_second && are_same(first.values, other.values, count)
        };
        !first.needs_second_launch(count) && self.widths[1..].iter().all(is_like_first)
    }

    /// What is wrong in the rows that only fill up the last work-groups. They have the inputs of the
    /// last row that counts, so most need no more than a comparison with its result.
    fn judge_filler(
        &self,
        width: &WidthResults,
        judge: &mut BlockJudge,
    ) -> Result<Option<Failure>, Interruption> {
        let failure = |symptom: Symptom, words: &str| {
            let rows = "the last work-items, which repeat the last input";
            Some(Failure::new(symptom, format!("{rows}, have results that are {words}")))
        };
        let last = self.count - 1;
        for (column, acceptance) in self.oracle.results.iter().enumerate() {
            let results = width.columns[column];
            let filler = results.skip(self.count);
            let mut judgement =
                |bits: u64| match judge.decide(acceptance, self.inputs(), last, bits) {
                    Ok(decision) => Ok(decision.judgement),
                    Err(fault) => Err(self.interruption(column, fault)),
                };
            let counted = results.values.get(last);
            let mut seen = vec![counted];
            for row in 0..self.launched_rows - self.count {
                let bits = filler.values.get(row);
                if bits == filler.poisons.first {
                    if let SecondLaunch::NotYet = filler.second {
                        return Err(Interruption::NeedsSecondLaunch);
                    }
                    if filler.is_unwritten(row) && judgement(bits)? != Judgement::Undefined {
                        return Ok(failure(Symptom::NeverWritten, "never written"));
                    }
                }
                if seen.contains(&bits) {
                    continue;
                }
                // If the row that counts is wrong, that has been reported.
                if judgement(bits)? == Judgement::Wrong && judgement(counted)? != Judgement::Wrong {
                    return Ok(failure(Symptom::WrongValue, "wrong"));
                }
                seen.push(bits);
            }
        }
        Ok(None)
    }
}

/// The bytes of the first `count` values of a column of a chunk.
fn bytes_of(values: Strided<'_>, count: usize) -> &[u8] {
    values.contiguous(count).expect("the columns of a chunk are dense")
}

fn are_same(one: Strided, other: Strided, count: usize) -> bool {
    bytes_of(one, count) == bytes_of(other, count)
}

impl ChunkJudge<'_, '_> {
    fn judge_all(mut self) -> Result<Vec<Vec<Tally>>, Interruption> {
        let chunk = self.chunk;
        for rows in chunk.blocks() {
            if rows.start % SPAN == 0 {
                for (column, is_uniform) in self.is_uniform.iter_mut().enumerate() {
                    *is_uniform = chunk.is_uniform(column, rows.start);
                }
            }
            self.judge.evaluate(chunk.inputs(), rows.clone());
            for column in 0..chunk.oracle.results.len() {
                // The next span loads while this block is judged.
                if rows.start + SPAN + LANES <= chunk.count {
                    for width in &chunk.widths {
                        let ahead = width.columns[column].values.skip(rows.start + SPAN);
                        prefetch(bytes_of(ahead, LANES));
                    }
                }
                self.judge_block(column)?;
            }
        }
        for tallies in &mut self.tallies {
            for (tally, sensitivity) in tallies.iter_mut().zip(&self.sensitivities) {
                tally.sensitivity.merge(sensitivity.clone());
            }
        }
        Ok(self.tallies)
    }

    /// Judges one column of the evaluated rows at every width, and then tries zeros in its place.
    fn judge_block(&mut self, column: usize) -> Result<(), Interruption> {
        let chunk = self.chunk;
        let rows = self.judge.rows();
        let acceptance = &chunk.oracle.results[column];
        let interruption = |fault| chunk.interruption(column, fault);
        self.judge.prepare(acceptance, chunk.inputs()).map_err(interruption)?;
        self.pending.extend(0..chunk.widths.len());
        while let Some(&width) = self.pending.first() {
            let results = chunk.widths[width].columns[column].skip(rows.start);
            if !self.is_uniform[column] && results.needs_second_launch(rows.len()) {
                return Err(Interruption::NeedsSecondLaunch);
            }
            self.judge_first_pending(column, results).map_err(interruption)?;
        }
        let zeros = Strided { scalar: acceptance.scalar, bytes: &[0; 8], stride: 0 };
        let sensitivity = &mut self.sensitivities[chunk.output_of(column)];
        self.judge
            .try_decoy(acceptance, chunk.inputs(), Decoy::Zeros, zeros, sensitivity)
            .map_err(interruption)
    }

    /// Judges the `results` of the first pending width, and gives that verdict to all that agree with it.
    fn judge_first_pending(
        &mut self,
        column: usize,
        results: ResultColumn,
    ) -> Result<(), RowFault> {
        let chunk = self.chunk;
        let rows = self.judge.rows();
        let acceptance = &chunk.oracle.results[column];
        let inputs = chunk.inputs();
        let output = chunk.output_of(column);
        let mut error_to_beat = f64::INFINITY;
        for &width in &self.pending {
            let earlier = self.earlier[width][output].worst_error();
            error_to_beat =
                error_to_beat.min(earlier.max(self.tallies[width][output].worst_error()));
        }
        let got = results.values;
        let unwritten = results.unwritten(rows.len());
        let verdict = self.judge.judge(acceptance, inputs, got, &unwritten, error_to_beat)?;
        let judged =
            JudgedBlock { acceptance, inputs, got, unwritten: &unwritten, verdict: &verdict };

        let judged_width = self.pending[0];
        let is_uniform = self.is_uniform[column];
        let agrees = |width: &mut usize| {
            if is_uniform || *width == judged_width {
                return true;
            }
            let other = chunk.widths[*width].columns[column].skip(rows.start);
            are_same(other.values, got, rows.len()) && other.unwritten(rows.len()) == unwritten
        };
        let lane = column - chunk.outputs()[output].column;
        for width in self.pending.extract_if(.., agrees) {
            let labels = ColumnLabels { chunk, test: chunk.widths[width].test, lane };
            judged.record(&labels, self.judge, &mut self.tallies[width][output])?;
        }
        Ok(())
    }
}
