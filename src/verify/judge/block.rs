//! Judges a block of results: on the fast path where that can, and else on the exact one.

use super::allowed::NO_BITS;
use super::exact::{Decision, ExactJudge, Judgement, STEP_LIMIT};
use super::fast::{FastJudge, LaneMask, proven_error};
use crate::formula::{Evaluator, Exact, Graph, Id, Inputs, Node, RowFault, Tape};
use crate::spec::model::{Acceptance, Oracle};
use crate::value::{Arithmetic, LANES, Scalar, Strided, power_of_two};
use std::ops::Range;

/// The fast path's errors may be too small by this factor. Its references for floats are good to 36
/// bits, which is 2^-12 of an ulp, and so 2^-8 of any error from a sixteenth of an ulp up. The factor
/// only decides which error is reported as the worst, and never a verdict.
const ERROR_MARGIN: f64 = 1.0 + power_of_two(-8);
/// The ulps that the fast reference of a transcendental function may be off for a double.
const DOUBLE_REFERENCE_ULPS: f64 = 1.0;

/// The compiled formulas of some outputs. Threads share it, and each has its own [`BlockJudge`].
pub struct Judge<'a> {
    graph: &'a Graph,
    arithmetic: Arithmetic,
    /// The `where` of an expression test, which its inputs meet but flushed ones may not.
    condition: Option<Id>,
    tape: Tape,
    /// Whether the device may flush, or leave undefined, some type of the inputs or results. The
    /// fast path does not know those rules, so it then fails no lane.
    pub(super) is_lenient: bool,
    /// The exact path takes the values of these from the tape, as it would take far longer over them.
    reductions: Vec<Id>,
    /// Whether some function's fast form is no better than an `f64`.
    has_transcendental: bool,
}

/// What became of a block of results.
#[derive(Clone, Default)]
pub struct Verdict {
    pub checked: u64,
    /// Lanes that were not checked, since their limit is infinite.
    pub unbounded: u64,
    /// The lanes that are wrong, in order.
    pub wrong: Vec<usize>,
    /// The largest error, if it is above the error to beat.
    pub worst: Option<LaneError>,
}

#[derive(Clone, Copy)]
pub struct LaneError {
    pub lane: usize,
    pub error: f64,
}

/// One thread's state. For each block, call `evaluate`; then for each output `prepare`, and `judge`
/// as often as there are results to compare with it.
pub struct BlockJudge<'a> {
    pub(super) judge: &'a Judge<'a>,
    pub(super) evaluator: Evaluator<'a>,
    pub(super) fast: FastJudge<'a>,
    defined_count: u64,
}

fn is_lenient(
    graph: &Graph,
    roots: &[Id],
    arithmetic: Arithmetic,
    outputs: &[&Acceptance],
) -> bool {
    let read = graph.needed_by(roots).filter_map(|node| match node {
        Node::Column { scalar, .. } | Node::Load { scalar, .. } => Some(*scalar),
        _ => None,
    });
    let types: Vec<Scalar> = read.chain(outputs.iter().map(|output| output.scalar)).collect();
    let any_is_finite_only = types.iter().any(|&scalar| arithmetic.rules(scalar).finite_only);
    let any_flushes = types.iter().any(|&scalar| arithmetic.rules(scalar).flushes);
    let may_flush = |output: &&Acceptance| {
        let flushing = &output.flushing;
        (flushing.as_declared && any_flushes) || flushing.result || !flushing.images.is_empty()
    };
    any_is_finite_only || outputs.iter().any(may_flush)
}

impl<'a> Judge<'a> {
    /// `conditions` are further nodes whose [`BlockJudge::truths`] will be asked for.
    pub fn new(
        graph: &'a Graph,
        arithmetic: Arithmetic,
        outputs: &[&Acceptance],
        conditions: &[Id],
    ) -> Judge<'a> {
        let mut roots: Vec<Id> = outputs.iter().flat_map(|output| output.roots()).collect();
        roots.extend(conditions);
        let is_lenient = is_lenient(graph, &roots, arithmetic, outputs);
        let reductions = graph.outer_reductions(&roots);
        roots.extend(&reductions);
        let has_transcendental = graph
            .needed_by(&roots)
            .any(|node| matches!(node, Node::Apply(function, _) if function.is_transcendental()));
        let has_wide_output = outputs.iter().any(|output| output.scalar.size() == 8);
        let mut tape = Tape::new(graph, &roots, has_wide_output);
        let mut sharp = conditions.to_vec();
        for output in outputs {
            let limits: Vec<Id> = output.alternatives.iter().filter_map(|own| own.abs).collect();
            let is_derived_limit = |id: &Id| output.derived && limits.contains(id);
            sharp.extend(output.roots().filter(|id| !is_derived_limit(id)));
        }
        tape.roughen_all_but(graph, &sharp);
        Judge {
            graph,
            arithmetic,
            condition: None,
            tape,
            is_lenient,
            reductions,
            has_transcendental,
        }
    }

    /// The judge of all the results of an expression test.
    pub fn of_expression(oracle: &'a Oracle) -> Judge<'a> {
        let outputs: Vec<&Acceptance> = oracle.results.iter().collect();
        let condition = oracle.precondition.as_ref().map(|precondition| precondition.value);
        Judge { condition, ..Judge::new(&oracle.graph, oracle.arithmetic, &outputs, &[]) }
    }

    pub fn for_thread(&'a self) -> BlockJudge<'a> {
        BlockJudge {
            judge: self,
            evaluator: Evaluator::new(self.graph, &self.tape, STEP_LIMIT),
            fast: FastJudge::new(self.graph, self.arithmetic),
            defined_count: 0,
        }
    }
}

impl<'a> BlockJudge<'a> {
    /// Computes the references of `rows`, which are at most a block.
    pub fn evaluate(&mut self, inputs: Inputs, rows: Range<usize>) {
        self.evaluator.run(inputs, rows.start, rows.len());
    }

    /// The rows that were evaluated last. Lane 0 is the first of them.
    pub fn rows(&self) -> Range<usize> {
        self.evaluator.first_row()..self.evaluator.first_row() + self.evaluator.count()
    }

    /// The exact path, which is still at the row that was decided last.
    pub fn exact(&mut self) -> &mut Exact<'a> {
        &mut self.evaluator.exact
    }

    /// The error of each lane of the last verdict, to within the reference's own.
    pub fn errors(&self) -> &[f64; LANES] {
        &self.fast.errors
    }

    /// The evaluated rows where a condition holds; with no condition, all of them.
    pub fn truths(&mut self, condition: Option<Id>, inputs: Inputs) -> Result<LaneMask, RowFault> {
        if let Some(condition) = condition {
            return self.evaluator.truths(condition, inputs);
        }
        let mut truths = [0; LANES];
        truths[..self.evaluator.count()].fill(1);
        Ok(truths)
    }

    /// Works out what the evaluated rows allow, once for any number of calls of `judge`.
    pub fn prepare(&mut self, acceptance: &Acceptance, inputs: Inputs) -> Result<(), RowFault> {
        let count = self.evaluator.count();
        self.fast.defined = self.truths(acceptance.defined, inputs)?;
        self.defined_count = match acceptance.defined {
            Some(_) => self.fast.defined.iter().sum(),
            None => count as u64,
        };
        self.fast.prepare(&self.evaluator.fast, acceptance, count);
        Ok(())
    }

    /// The correctly rounded value of each evaluated row under the first alternative, where it is defined.
    pub fn expected_bits(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
    ) -> Result<Vec<Option<u64>>, RowFault> {
        self.prepare(acceptance, inputs)?;
        self.fast.round(&self.evaluator.fast, acceptance);
        let scalar = acceptance.scalar;
        let root = acceptance.alternatives[0].value;
        let value = self.evaluator.result(root);
        let mut expected = vec![None; self.evaluator.count()];
        let mut doubtful = [false; LANES];
        for (lane, bits) in expected.iter_mut().enumerate() {
            let rounded = self.fast.allowed[0].rounded[lane];
            match scalar.format() {
                _ if self.fast.defined[lane] == 0 => {}
                _ if value.doubt[lane] => doubtful[lane] = true,
                None => *bits = Some(rounded),
                Some(_) if rounded == NO_BITS => doubtful[lane] = true,
                Some(format) => *bits = Some(format.encode(f64::from_bits(rounded))),
            }
        }
        let rounding = self.judge.arithmetic.rules(scalar).rounding;
        self.evaluator.settle(&mut expected, &doubtful, |exact| {
            exact.stored(root, inputs, scalar, rounding).map(Some)
        })?;
        Ok(expected)
    }

    /// Decides one result on the exact path. The row need not be among those evaluated.
    pub fn decide(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        row: usize,
        got: u64,
    ) -> Result<Decision, RowFault> {
        let Judge { arithmetic, condition, is_lenient, ref reductions, .. } = *self.judge;
        let judge = ExactJudge { acceptance, arithmetic, condition, inputs, row };
        // An assisted attempt does not see what the reductions read. Where a flushed input could
        // excuse a result, its word therefore counts only for a pass.
        if self.evaluator.assist(row, reductions)
            && let Some(decision) = judge.decide_assisted(self.exact(), got)
            && (decision.passes() || !is_lenient)
        {
            return Ok(decision);
        }
        judge.decide(self.exact(), got).map_err(|message| RowFault { row, message })
    }

    /// Judges `got`, which starts at the first evaluated row. The `unwritten` lanes, which are in
    /// order, cannot pass.
    pub fn judge(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: Strided,
        unwritten: &[usize],
        error_to_beat: f64,
    ) -> Result<Verdict, RowFault> {
        let mut verdict = Verdict { checked: self.defined_count, ..Verdict::default() };
        let mut open = self.fast.defined;
        let any_open = self.fast.accept(&self.evaluator.fast, acceptance, got, &mut open);
        for &lane in &self.fast.unbounded {
            if unwritten.binary_search(&lane).is_err() {
                open[lane] = 0;
                self.fast.errors[lane] = 0.0;
                verdict.unbounded += 1;
            }
        }
        for &lane in unwritten {
            open[lane] = self.fast.defined[lane];
        }
        if any_open || !unwritten.is_empty() {
            for (lane, &is_open) in open[..self.evaluator.count()].iter().enumerate() {
                if is_open == 0 {
                    continue;
                }
                let (judgement, error) = if unwritten.binary_search(&lane).is_ok() {
                    (Judgement::Wrong, 0.0)
                } else {
                    self.judge_open_lane(acceptance, inputs, lane, got.get(lane))?
                };
                self.fast.errors[lane] = error;
                match judgement {
                    Judgement::Right => {}
                    Judgement::Wrong => verdict.wrong.push(lane),
                    Judgement::Undefined => verdict.checked -= 1,
                    Judgement::Unbounded => verdict.unbounded += 1,
                }
            }
        }
        verdict.checked -= verdict.unbounded;
        if acceptance.has_tolerance() || !verdict.wrong.is_empty() {
            verdict.worst = self.worst(acceptance, inputs, got, error_to_beat)?;
        }
        Ok(verdict)
    }

    /// What becomes of a result that the fast path did not pass, and its error, or 0 if it has none.
    fn judge_open_lane(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        lane: usize,
        got: u64,
    ) -> Result<(Judgement, f64), RowFault> {
        if !self.judge.is_lenient
            && let Some(error) = proven_error(&self.evaluator.fast, acceptance, lane, got)
        {
            return Ok((Judgement::Wrong, error));
        }
        let decision = self.decide(acceptance, inputs, self.rows().start + lane, got)?;
        Ok((decision.judgement, decision.error.unwrap_or(0.0)))
    }

    /// Measures on the exact path the lane that seems worst, unless it cannot be above `to_beat`.
    fn worst(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: Strided,
        to_beat: f64,
    ) -> Result<Option<LaneError>, RowFault> {
        let largest = self.fast.largest_error();
        let mut at_most = largest * ERROR_MARGIN;
        if acceptance.scalar == Scalar::Double && self.judge.has_transcendental {
            at_most += DOUBLE_REFERENCE_ULPS;
        }
        if at_most <= to_beat {
            return Ok(None);
        }
        let lane = self.fast.errors.iter().position(|&error| error == largest);
        let lane = lane.expect("the largest error is that of a lane, and is no NaN");
        let decision = self.decide(acceptance, inputs, self.rows().start + lane, got.get(lane))?;
        Ok(decision.error.filter(|&error| error > to_beat).map(|error| LaneError { lane, error }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify::testing::kernel_test;

    /// With the fast path's sums, the derived limit of a softmax is uncertain by several percent.
    /// Summing again on the exact path would take time in proportion to the terms.
    #[test]
    fn a_proven_verdict_does_not_compute_its_reductions_again() {
        let test = kernel_test(
            "tolerance = 'derived'\n\
             args.x = { type = 'double[256]', range = [-1, 1] }\n\
             args.o = { type = 'double[256]', expect = 'exp(x[i]) / sum(k in 0..256, exp(x[k]))' }",
        );
        let acceptance = test.arguments[1].outcomes[0].acceptance().unwrap();
        let x: Vec<f64> = (0..256).map(|k| 2.0 * f64::from(k) / 257.0 - 1.0).collect();
        let inputs = Inputs { columns: &[], memory: &[bytemuck::cast_slice(&x)] };
        let judge = Judge::new(&test.graph, test.arithmetic, &[acceptance], &[]);
        let mut block = judge.for_thread();
        block.evaluate(inputs, 0..256);

        let row = 1;
        let arithmetic = test.arithmetic;
        let exact_judge = ExactJudge { acceptance, arithmetic, condition: None, inputs, row };
        let right = (x[row].exp() / x.iter().map(|x| x.exp()).sum::<f64>()).to_bits();
        let mut assisted = |got: u64| {
            assert!(block.evaluator.assist(row, &judge.reductions));
            exact_judge.decide_assisted(block.exact(), got).map(|decision| decision.judgement)
        };
        assert_eq!(assisted(right), Some(Judgement::Right));
        assert_eq!(assisted(right + 10_000), Some(Judgement::Wrong));

        // Near the limit it gives the verdict of the exact path, or none.
        let mut unassisted = Exact::new(&test.graph, STEP_LIMIT);
        let [low, high] = exact_judge.accepted(&mut unassisted, right).unwrap().ranks[0];
        for rank in low - 50..=high + 50 {
            let passes = (low..=high).contains(&rank);
            let judgement = assisted(Scalar::Double.unrank(rank));
            assert!(judgement.is_none_or(|judgement| passes == (judgement == Judgement::Right)));
        }
    }
}
