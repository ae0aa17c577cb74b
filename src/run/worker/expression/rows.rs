//! Judges one chunk of an expression test, with one reference for all of its widths.

use crate::formula::Inputs;
use crate::plan::Layout;
use crate::run::outcome::Symptom;
use crate::spec::model::{Expression, Operand, Oracle};
use crate::value::simd::prefetch;
use crate::value::{LANES, Strided};
use crate::verify::record::{Judged, Rows, new_tally};
use crate::verify::{
    Cell, Decoy, Fault, POISON, Plot, Session, Sight, Standing, Tally, Verdict, has_poison,
    repeated, unwritten_lanes,
};

/// Widths are first compared this many rows at a time, which memory streams far faster than a block.
const SPAN: usize = 32 * LANES;

/// One row in so many has its limit noted. A prime, so that no lane is favoured.
const SAMPLING: u64 = 251;

/// The inputs of a chunk, and the results of some widths.
pub(crate) struct Chunk<'a> {
    pub oracle: &'a Oracle,
    pub first_row: u64,
    /// The rows that count. Work-groups are filled up with copies of the last.
    pub count: usize,
    pub columns: Vec<Strided<'a>>,
    pub layout: &'a Layout,
    /// The results of each width, one layout after the other.
    pub results: &'a [u8],
    /// The same from a second launch with the other poison, if there was one.
    pub repeated: Option<&'a [u8]>,
}

pub(crate) enum Interruption {
    /// A result may be one that was never written.
    Poison,
    Fault(Fault, usize),
}

pub(crate) fn columns<'a>(layout: &Layout, bytes: &'a [u8]) -> Vec<Strided<'a>> {
    layout
        .scalars
        .iter()
        .enumerate()
        .map(|(n, &scalar)| Strided::dense(scalar, &bytes[layout.column(n)]))
        .collect()
}

/// The least rank of the first input and how many follow: the axis of a plot.
fn axis_ranks(oracle: &Oracle) -> Option<(u64, u64)> {
    let column = oracle.columns.first()?;
    let infinities =
        column.scalar.format().map(|f| [f64::NEG_INFINITY, f64::INFINITY].map(|end| f.encode(end)));
    let [least, greatest] = column
        .domain
        .range
        .or(infinities)
        .map_or([0, column.scalar.mask()], |ends| ends.map(|end| column.scalar.rank(end)));
    Some((least, greatest - least))
}

/// One for each output.
pub(crate) fn new_tallies(test: &Expression, plots: bool) -> Vec<Tally> {
    let plot = axis_ranks(&test.oracle).filter(|_| plots).map(|(least, span)| {
        let Operand { name, vector, .. } = &test.inputs[0];
        Plot::new(
            name,
            [least, least + span].map(|rank| vector.scalar.decimal(vector.scalar.unrank(rank))),
        )
    });
    let tally = |output: &Operand| Tally {
        plot: plot.clone(),
        ..new_tally(&output.name, &test.oracle.results[output.column])
    };
    test.outputs.iter().map(tally).collect()
}

/// One column of results of one width.
struct View<'a> {
    chunk: &'a Chunk<'a>,
    test: &'a Expression,
    lane: usize,
}

impl Rows for View<'_> {
    fn place(&self, row: usize) -> (u64, usize) {
        let (row, width) = (self.chunk.first_row + row as u64, u64::from(self.test.width));
        if self.test.oracle.row_per_item {
            (row, self.lane)
        } else {
            (row / width, (row % width) as usize)
        }
    }

    fn inputs(&self, row: usize, _: &Session) -> Vec<Cell> {
        let cell = |input: &Operand| {
            let lane = |lane: usize| {
                Cell::new(
                    &input.name,
                    input.vector.scalar,
                    self.chunk.columns[input.column + lane].get(row),
                )
            };
            if !self.test.oracle.row_per_item || input.vector.width == 1 {
                return lane(0);
            }
            let lanes: Vec<String> = (0..input.vector.lanes()).map(|n| lane(n).value).collect();
            Cell::text(&input.name, format!("({})", lanes.join(", ")))
        };
        let has_lanes = self.test.outputs.iter().any(|output| output.vector.width > 1);
        let lane = has_lanes.then(|| Cell::text("lane", self.place(row).1));
        lane.into_iter().chain(self.test.inputs.iter().map(cell)).collect()
    }

    fn needs_decision(&self) -> bool {
        false
    }

    fn sampling(&self, row: usize) -> (u64, u64) {
        (self.chunk.first_row + row as u64, SAMPLING)
    }

    fn on_axis(&self, row: usize) -> (u64, u64) {
        let ((least, span), first) =
            (axis_ranks(self.chunk.oracle).unwrap_or_default(), self.chunk.columns[0]);
        (first.scalar.rank(first.get(row)).saturating_sub(least), span)
    }
}

impl<'a> Chunk<'a> {
    pub fn column(&self, bytes: &'a [u8], member: usize, column: usize) -> Strided<'a> {
        Strided::dense(
            self.layout.scalars[column],
            &bytes[member * self.layout.bytes()..][self.layout.column(column)],
        )
    }

    /// Whether, for a span of rows, all widths gave the same results and none can be unwritten.
    fn all_alike(&self, members: usize, column: usize, first_row: usize) -> bool {
        let count = SPAN.min(self.count - first_row);
        let of = |bytes, member| self.column(bytes, member, column).skip(first_row);
        let same = |bytes| {
            (1..members)
                .all(|member| of(bytes, member).contiguous(count) == of(bytes, 0).contiguous(count))
        };
        match self.repeated {
            None => {
                !has_poison(of(self.results, 0), count, self.poisons(column)[0])
                    && same(self.results)
            }
            Some(repeated) => same(self.results) && same(repeated),
        }
    }

    /// Adds to the `tallies` of each of `tests`. Errors up to `to_beat`, by output, are of no interest.
    pub fn judge(
        &self,
        tests: &[&Expression],
        session: &mut Session,
        to_beat: &[Vec<f64>],
        tallies: &mut [Vec<Tally>],
    ) -> Result<(), Interruption> {
        let inputs = Inputs { columns: &self.columns, memory: &[] };
        let outputs = &tests[0].outputs;
        let (mut pending, mut alike) = (Vec::<usize>::new(), Vec::new());
        let mut sights = vec![Sight::default(); outputs.len()];
        for first_row in (0..self.count).step_by(LANES) {
            let count = LANES.min(self.count - first_row);
            if first_row % SPAN == 0 {
                alike = (0..self.oracle.results.len())
                    .map(|column| self.all_alike(tests.len(), column, first_row))
                    .collect();
            }
            session.evaluate(inputs, first_row, count);
            for (column, acceptance) in self.oracle.results.iter().enumerate() {
                let output =
                    outputs.iter().rposition(|output| output.column <= column).unwrap_or(0);
                let fault = |fault| Interruption::Fault(fault, column);
                let of = |bytes, member| self.column(bytes, member, column).skip(first_row);
                // The next span loads while this block is judged.
                for member in (0..tests.len()).filter(|_| first_row + SPAN + LANES <= self.count) {
                    prefetch(
                        of(self.results, member).skip(SPAN).contiguous(LANES).unwrap_or_default(),
                    );
                }
                session.prepare(acceptance, inputs).map_err(fault)?;
                pending.extend(0..tests.len());
                // Widths mostly agree bit for bit, and then share one verdict.
                while let Some(&leader) = pending.first() {
                    let got = of(self.results, leader);
                    if !alike[column]
                        && self.repeated.is_none()
                        && has_poison(got, count, self.poisons(column)[0])
                    {
                        return Err(Interruption::Poison);
                    }
                    let unwritten_in = |member| {
                        let Some(second) = self.repeated else { return Vec::new() };
                        unwritten_lanes([got, of(second, member)], self.poisons(column), count)
                    };
                    let unwritten = unwritten_in(leader);
                    let floor = |&member: &usize| {
                        to_beat[member][output].max(tallies[member][output].worst_error())
                    };
                    let floor = pending.iter().map(floor).fold(f64::INFINITY, f64::min);
                    let verdict: Verdict =
                        session.judge(acceptance, inputs, got, &unwritten, floor).map_err(fault)?;
                    let judged =
                        Judged { acceptance, inputs, first_row, count, got, unwritten: &unwritten };
                    let agrees = |member: &mut usize| {
                        alike[column]
                            || *member == leader
                            || (of(self.results, *member).contiguous(count)
                                == got.contiguous(count)
                                && unwritten_in(*member) == unwritten)
                    };
                    for member in pending.extract_if(.., agrees) {
                        let view = View {
                            chunk: self,
                            test: tests[member],
                            lane: column - outputs[output].column,
                        };
                        judged
                            .record(&verdict, &view, session, &mut tallies[member][output])
                            .map_err(fault)?;
                    }
                }
                let zeros = Strided { scalar: acceptance.scalar, bytes: &[0; 8], stride: 0 };
                session
                    .probe(acceptance, inputs, Decoy::Zeros, zeros, &mut sights[output])
                    .map_err(fault)?;
            }
        }
        for of_width in tallies {
            for (tally, sight) in of_width.iter_mut().zip(&sights) {
                tally.sight.merge(sight.clone());
            }
        }
        Ok(())
    }

    /// What is wrong in the rows that only fill up the last work-groups of the width at `member`.
    /// They have the inputs of the last row that counts, so most need no more than a comparison.
    pub fn judge_filler(
        &self,
        member: usize,
        session: &mut Session,
    ) -> Result<Option<Symptom>, Interruption> {
        let inputs = Inputs { columns: &self.columns, memory: &[] };
        let last = self.count - 1;
        for (column, acceptance) in self.oracle.results.iter().enumerate() {
            let got = self.column(self.results, member, column);
            let poisons = self.poisons(column);
            let mut passes = |bits: u64| {
                let decision = session.decide(acceptance, inputs, last, bits);
                decision.map_err(|fault| Interruption::Fault(fault, column))
            };
            let mut known = vec![got.get(last)];
            for row in self.count..self.layout.rows {
                let bits = got.get(row);
                if bits == poisons[0] {
                    let second = self.repeated.ok_or(Interruption::Poison)?;
                    let is_unwritten = self.column(second, member, column).get(row) == poisons[1];
                    if is_unwritten && passes(bits)?.standing != Standing::Undefined {
                        return Ok(Some(Symptom::NeverWritten));
                    }
                }
                if known.contains(&bits) {
                    continue;
                }
                // If the row that counts is wrong, it has been reported.
                if !passes(bits)?.passes() && passes(known[0])?.passes() {
                    return Ok(Some(Symptom::WrongValue));
                }
                known.push(bits);
            }
        }
        Ok(None)
    }

    fn poisons(&self, column: usize) -> [u64; 2] {
        POISON.map(|byte| repeated(byte, self.layout.scalars[column]))
    }
}
