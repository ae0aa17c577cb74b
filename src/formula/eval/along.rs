//! Runs the body of a reduction with SIMD along its range, for lanes that have the same parameters.
//!
//! The terms that a stretch of lanes shares are combined once, and what each lane has besides comes
//! from running totals. So a prefix sum costs one term for each element.

use super::combine::Combiner;
use super::lane::{LaneValue, OperandKey, Parameters};
use super::machine::{Machine, Pass};
use super::ranges::{LaneRanges, Stretch};
use super::tape::ReductionBody;
use crate::value::{Block, LANES, each_lane};
use foldhash::HashMap;
use std::ops::Range;
use std::sync::Mutex;

/// A long range is cut into spans whose sizes are powers of [`SPAN_PARTS`], from this one up. Each
/// starts at a multiple of its size, so ranges that overlap have most of their spans in common.
const LEAST_SPAN: i64 = 1 << 12;
const SPAN_PARTS: i64 = 16;
/// A range that no other overlaps is cut up only from this length, for threads to share the work.
const LONG_RANGE: i64 = 1 << 17;
/// With more spans than this, all are forgotten.
const MAX_SPANS: usize = 1 << 18;

/// The totals of spans, by the parameters and the span. All threads share them.
#[derive(Default)]
pub(super) struct SpanTotals(Mutex<HashMap<(OperandKey, Range<i64>), LaneValue>>);

impl SpanTotals {
    fn get_or_compute(
        &self,
        key: (OperandKey, Range<i64>),
        compute: impl FnOnce() -> LaneValue,
    ) -> LaneValue {
        let locked = || self.0.lock().expect("nothing panics while it holds the lock");
        if let Some(&total) = locked().get(&key) {
            return total;
        }
        let total = compute();
        let mut totals = locked();
        if totals.len() >= MAX_SPANS {
            totals.clear();
        }
        totals.insert(key, total);
        total
    }
}

/// On which side of its core a stretch has further terms.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Before,
    After,
}

/// The total that was computed last, from which the next one may go on.
struct LatestTotal {
    range: Range<i64>,
    total: LaneValue,
}

pub(super) struct AlongRange<'a> {
    body: &'a ReductionBody,
    combiner: Combiner,
    machine: Machine<'a>,
    /// Of the parameters that `machine` has in all lanes.
    key: Option<OperandKey>,
    latest: Option<LatestTotal>,
    total: Box<Block>,
    /// Scratch space.
    combined: Box<Block>,
    terms: Box<Block>,
    spare: Box<[Block; 2]>,
}

impl<'a> AlongRange<'a> {
    pub fn new(body: &'a ReductionBody, combiner: Combiner) -> AlongRange<'a> {
        AlongRange {
            body,
            combiner,
            machine: Machine::new(&body.tape),
            key: None,
            latest: None,
            total: Box::default(),
            combined: Box::default(),
            terms: Box::default(),
            spare: Box::default(),
        }
    }

    /// Writes the results of the stretch's lanes to `out`.
    pub fn run(
        &mut self,
        pass: &mut Pass,
        parameters: Parameters,
        ranges: &LaneRanges,
        stretch: &Stretch,
        out: &mut Block,
    ) {
        let Stretch { lanes, core, hull } = stretch;
        let mut key = OperandKey::new();
        parameters.add_to_key(lanes.start, &mut key);
        if self.key.as_ref() != Some(&key) {
            parameters.spread_into(lanes.start, self.machine.parameters());
            self.key = Some(key);
            self.latest = None;
        }
        let of_core = self.of_core(pass, stretch);
        self.latest = Some(LatestTotal { range: core.clone(), total: of_core });
        if core == hull {
            return of_core.fill(out, lanes.clone());
        }
        let real = self.combiner.real;
        if hull.start == core.start {
            let total = self.walk_edge(pass, Edge::After, of_core, ranges, stretch, out);
            self.latest = Some(LatestTotal { range: hull.clone(), total });
        } else if hull.end == core.end {
            self.walk_edge(pass, Edge::Before, of_core, ranges, stretch, out);
        } else {
            let mut results = Block::default();
            let mut others = Block::default();
            self.walk_edge(pass, Edge::Before, of_core, ranges, stretch, &mut results);
            self.walk_edge(pass, Edge::After, self.combiner.identity, ranges, stretch, &mut others);
            self.combiner.apply([&results, &others], lanes.end, &mut self.combined);
            out.copy_lanes(lanes.start, &self.combined, lanes.clone(), real);
        }
    }

    fn of_core(&mut self, pass: &mut Pass, Stretch { core, hull, .. }: &Stretch) -> LaneValue {
        if let Some(LatestTotal { range, total }) = &self.latest
            && range.start == core.start
            && (0..LEAST_SPAN).contains(&(core.end - range.end))
        {
            let (total, rest) = (*total, range.end..core.end);
            return if rest.is_empty() { total } else { self.of_terms(pass, &[total], &[rest]) };
        }
        let least = if core == hull { LONG_RANGE } else { 2 * LEAST_SPAN };
        if core.end - core.start < least {
            return self.of_terms(pass, &[], std::slice::from_ref(core));
        }
        let first = (core.start + LEAST_SPAN - 1).div_euclid(LEAST_SPAN) * LEAST_SPAN;
        let end = core.end.div_euclid(LEAST_SPAN) * LEAST_SPAN;
        let totals = self.of_spans(pass, &spans_of(first..end));
        self.of_terms(pass, &totals, &[core.start..first, end..core.end])
    }

    /// The total of each span.
    fn of_spans(&mut self, pass: &mut Pass, spans: &[Range<i64>]) -> Vec<LaneValue> {
        let mut totals = vec![LaneValue::Doubt; spans.len()];
        // Threads that need the same spans start at different ones, and find the others done.
        let thread = rayon::current_thread_index().unwrap_or(0);
        let first = thread * spans.len() / rayon::current_num_threads();
        for position in (first..spans.len()).chain(0..first) {
            let span = &spans[position];
            let key = self.key.clone().expect("the parameters have been set");
            let body = self.body;
            totals[position] = body.spans.get_or_compute((key, span.clone()), || {
                let size = (span.end - span.start) / SPAN_PARTS;
                if size < LEAST_SPAN {
                    return self.of_terms(pass, &[], std::slice::from_ref(span));
                }
                let starts = span.clone().step_by(size as usize);
                let parts: Vec<Range<i64>> = starts.map(|start| start..start + size).collect();
                let totals = self.of_spans(pass, &parts);
                self.of_terms(pass, &totals, &[])
            });
        }
        totals
    }

    /// Combines some `totals`, at most a block of them, and all terms of the `ranges`.
    fn of_terms(
        &mut self,
        pass: &mut Pass,
        totals: &[LaneValue],
        ranges: &[Range<i64>],
    ) -> LaneValue {
        self.combiner.identity.spread(&mut self.total);
        for (lane, total) in totals.iter().enumerate() {
            total.fill(&mut self.total, lane..lane + 1);
        }
        for range in ranges {
            for start in range.clone().step_by(LANES) {
                let count = LANES.min((range.end - start) as usize);
                self.machine.run_terms(pass, start, 1, count);
                let mut terms = self.machine.first_result();
                if count < LANES {
                    Block::clone_from(&mut self.terms, terms);
                    self.combiner.pad(&mut self.terms, count);
                    terms = &self.terms;
                }
                self.combiner.apply([&*self.total, terms], LANES, &mut self.combined);
                std::mem::swap(&mut self.total, &mut self.combined);
            }
        }
        self.combiner.join(&mut self.total, &mut self.spare)
    }

    /// Gives each lane of the stretch in `out` its terms on one side of the core, combined with
    /// `start`. The result is the total with all terms on that side.
    fn walk_edge(
        &mut self,
        pass: &mut Pass,
        edge: Edge,
        start: LaneValue,
        ranges: &LaneRanges,
        Stretch { lanes, core, hull }: &Stretch,
        out: &mut Block,
    ) -> LaneValue {
        // How many terms each lane has on this side.
        let mut reaches = [0; LANES];
        let (first, step, length) = if edge == Edge::After {
            each_lane!(lane => reaches[lane] = ranges.to[lane] - core.end);
            (core.end, 1, hull.end - core.end)
        } else {
            each_lane!(lane => reaches[lane] = core.start - ranges.from[lane]);
            (core.start - 1, -1, core.start - hull.start)
        };
        let real = self.combiner.real;
        let mut total = start;
        for lane in lanes.clone().filter(|&lane| reaches[lane] == 0) {
            start.fill(out, lane..lane + 1);
        }
        for done in (0..length).step_by(LANES) {
            let count = LANES.min((length - done) as usize);
            self.machine.run_terms(pass, first + step * done, step, count);
            Block::clone_from(&mut self.terms, self.machine.first_result());
            self.combiner.pad(&mut self.terms, count);
            self.combiner.prefixes(&mut self.terms, &mut self.spare);
            total.spread(&mut self.total);
            self.combiner.apply([&self.total, &self.terms], count, &mut self.combined);
            total = LaneValue::of(&self.combined, count - 1, real);

            // Lanes whose reaches rise by one each are copied together.
            let mut lane = lanes.start;
            while lane < lanes.end {
                let position = reaches[lane] - done - 1;
                let mut run = 1;
                if (0..count as i64).contains(&position) {
                    let position = position as usize;
                    let most = (count - position).min(lanes.end - lane);
                    while run < most && reaches[lane + run] == reaches[lane] + run as i64 {
                        run += 1;
                    }
                    out.copy_lanes(lane, &self.combined, position..position + run, real);
                }
                lane += run;
            }
        }
        total
    }
}

/// The fewest spans that make up `range`, whose ends are multiples of [`LEAST_SPAN`].
fn spans_of(range: Range<i64>) -> Vec<Range<i64>> {
    let mut spans = Vec::new();
    let mut start = range.start;
    while start < range.end {
        let mut size = LEAST_SPAN;
        while start % (size * SPAN_PARTS) == 0 && start + size * SPAN_PARTS <= range.end {
            size *= SPAN_PARTS;
        }
        spans.push(start..start + size);
        start += size;
    }
    spans
}
