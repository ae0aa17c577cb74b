//! Reductions on the fast path: takes what it can from earlier results, and computes the rest in
//! whichever way is the cheapest for these rows.
//!
//! A reduction's operands are the two ends of its range, and then the parameters of its body. They
//! fix its value, so results are remembered by them.

use super::across::AcrossRows;
use super::along::AlongRange;
use super::combine::Combiner;
use super::lane::{LaneValue, OperandKey, Parameters};
use super::machine::{Machine, Pass};
use super::products::Totals;
use super::ranges::{LaneRanges, Stretch};
use super::tape::{ReductionBody, Step};
use super::weighted::WeightedMachines;
use crate::formula::graph::Node;
use crate::reference::Call;
use crate::value::{Block, any_lane};
use foldhash::HashMap;

/// Shorter ranges are computed again sooner than they are looked up.
const WORTH_REMEMBERING: i64 = 24;
/// From this length, lanes are compared with all others of their block.
const WORTH_SORTING_OUT: i64 = 512;
/// With more results than these, a thread forgets them all.
const MAX_LANES_KEPT: usize = 1 << 18;
const MAX_BLOCKS_KEPT: usize = 1 << 11;
/// So few stretches in a block go on from each other at less cost than their lanes are looked up.
const FEW_STRETCHES: usize = 8;

/// The total of a range from a known start, up to `to`.
#[derive(Clone, Copy)]
struct KeptTotal {
    to: i64,
    total: LaneValue,
}

/// The state of one reduction of a tape, for one thread. Each way to compute it gets its registers
/// when it is first used.
pub(super) struct Reducer<'a> {
    step: &'a Step,
    body: &'a ReductionBody,
    combiner: Combiner,
    along: Option<AlongRange<'a>>,
    across: Option<AcrossRows<'a>>,
    /// For the indices of a fused sum of products.
    indices: Option<Machine<'a>>,
    gathered: Option<Machine<'a>>,
    weighted: Option<WeightedMachines<'a>>,
    /// By the start of the range and the parameters.
    kept: HashMap<OperandKey, KeptTotal>,
}

/// The operands of one run.
#[derive(Clone, Copy)]
struct ReducerOperands<'o> {
    parameters: Parameters<'o>,
    ranges: &'o LaneRanges,
}

/// The key of a whole block, if each real operand is the same in all lanes, and each integer goes up
/// by a fixed step. So they are where the enclosing reduction runs along its range.
fn block_key(call: &Call, parameters: Parameters) -> Option<OperandKey> {
    let count = call.count;
    let mut key = vec![count as u64];
    for (block, real) in call.args[..2].iter().map(|&end| (end, false)).chain(parameters.iter()) {
        if !block.big.is_empty() || (block.any_doubt && block.doubt[..count].contains(&true)) {
            return None;
        }
        if real {
            let alone = Parameters { blocks: &[block], reals: &[true] };
            if alone.changes()[1..count].iter().any(|&change| change != 0) {
                return None;
            }
            alone.add_to_key(0, &mut key);
            continue;
        }
        let first = block.int[0];
        let step = if count > 1 { block.int[1].wrapping_sub(first) } else { 0 };
        let on_line = |lane: usize| first.wrapping_add(step.wrapping_mul(lane as i64));
        if any_lane!(lane => (block.int[lane] != on_line(lane)) & (lane < count)) {
            return None;
        }
        key.extend([first as u64, step as u64]);
    }
    Some(key)
}

impl<'a> Reducer<'a> {
    pub fn new(step: &'a Step, body: &'a ReductionBody, precise: bool) -> Reducer<'a> {
        let Node::Reduce { combine, identity, .. } = step.node else {
            unreachable!("only a reduction has a reducer")
        };
        let combiner = Combiner {
            function: combine,
            identity: identity.into(),
            real: step.real,
            precise,
            rough: step.rough,
        };
        Reducer {
            step,
            body,
            combiner,
            along: None,
            across: None,
            indices: None,
            gathered: None,
            weighted: None,
            kept: HashMap::default(),
        }
    }

    pub fn run(&mut self, pass: &mut Pass, call: &Call, totals: &mut Totals, out: &mut Block) {
        let parameters = Parameters { blocks: &call.args[2..], reals: &self.body.real_parameters };
        // The other reductions around this one, such as those of a derived limit, need it too.
        let key = if self.body.is_shared_inner { block_key(call, parameters) } else { None };
        let key = key.map(|key| (self.step.id, key));
        if let Some(kept) = key.as_ref().and_then(|key| pass.memory.blocks.get(key)) {
            return out.clone_from(kept);
        }
        out.reset();
        let ranges = LaneRanges::new([call.args[0], call.args[1]], call.count, out);
        let unusable = out.any_doubt.then_some(out.doubt);
        out.reset();
        let operands = ReducerOperands { parameters, ranges: &ranges };
        let stretches = self.stretches(operands);
        let has_edges = stretches.iter().any(|stretch| stretch.core != stretch.hull);
        let is_scan = has_edges && stretches.len() <= FEW_STRETCHES;
        if key.is_none() && self.body.repeats && !is_scan && ranges.longest() >= WORTH_REMEMBERING {
            self.resume(pass, operands, &stretches, totals, out);
        } else {
            self.compute(pass, operands, &stretches, Some(totals), out);
        }
        if let Some(unusable) = unusable {
            out.add_doubts(|lane| unusable[lane]);
        }
        if let Some(key) = key {
            if pass.memory.blocks.len() >= MAX_BLOCKS_KEPT {
                pass.memory.blocks.clear();
            }
            pass.memory.blocks.insert(key, Box::new(out.clone()));
        }
    }

    /// None are looked for where the ranges are so short that only running across the rows can pay.
    fn stretches(&self, ReducerOperands { parameters, ranges }: ReducerOperands) -> Vec<Stretch> {
        if ranges.longest() <= 4 { Vec::new() } else { ranges.stretches(&parameters.changes()) }
    }

    /// Starts each lane from a total that an earlier row left, as when the columns of a matrix are
    /// summed or scanned, and keeps the new totals.
    fn resume(
        &mut self,
        pass: &mut Pass,
        operands: ReducerOperands,
        stretches: &[Stretch],
        totals: &mut Totals,
        out: &mut Block,
    ) {
        let ReducerOperands { parameters, ranges } = operands;
        // Lanes that are alike in every operand are looked up together.
        let mut alike = Vec::new();
        for stretch in stretches {
            if stretch.core == stretch.hull {
                alike.push(stretch.lanes.clone());
            } else {
                alike.extend(stretch.lanes.clone().map(|lane| lane..lane + 1));
            }
        }
        let mut key = OperandKey::new();
        let set_key = |key: &mut OperandKey, lane: usize| {
            key.clear();
            key.push(ranges.from[lane] as u64);
            parameters.add_to_key(lane, key);
        };
        let mut rest = ranges.clone();
        let mut earlier = Block::default();
        self.combiner.identity.spread(&mut earlier);
        for lanes in &alike {
            set_key(&mut key, lanes.start);
            if let Some(kept) = self.kept.get(&key)
                && kept.to <= ranges.to[lanes.start]
            {
                kept.total.fill(&mut earlier, lanes.clone());
                rest.from[lanes.clone()].fill(kept.to);
            }
        }
        if rest.longest() == 0 {
            return out.clone_from(&earlier);
        }
        // Lanes that are alike need not be neighbours. Only the first of them is computed.
        let mut copies = Vec::new();
        if rest.longest() >= WORTH_SORTING_OUT {
            let mut first_lanes = HashMap::default();
            for Stretch { lanes, core, .. } in stretches.iter().filter(|own| own.core == own.hull) {
                set_key(&mut key, lanes.start);
                let first = *first_lanes.entry((key.clone(), core.end)).or_insert(lanes.start);
                if first != lanes.start {
                    rest.from[lanes.clone()].fill(core.end);
                    copies.push((first, lanes.clone()));
                }
            }
        }
        if rest.from == ranges.from {
            self.compute(pass, operands, stretches, Some(totals), out);
        } else {
            let operands = ReducerOperands { parameters, ranges: &rest };
            let mut later = Block::default();
            self.compute(pass, operands, &self.stretches(operands), None, &mut later);
            self.combiner.apply([&earlier, &later], ranges.count, out);
        }
        for (first, lanes) in copies {
            out.doubt[lanes.clone()].fill(false);
            LaneValue::of(out, first, self.combiner.real).fill(out, lanes);
        }
        if self.kept.len() >= MAX_LANES_KEPT {
            self.kept.clear();
        }
        for lane in alike.iter().map(|lanes| lanes.start) {
            set_key(&mut key, lane);
            let total = LaneValue::of(out, lane, self.combiner.real);
            let total = KeptTotal { to: ranges.to[lane], total };
            match self.kept.get_mut(&key) {
                Some(kept) => *kept = total,
                None => drop(self.kept.insert(key.clone(), total)),
            }
        }
    }

    /// `totals` may be shared with the other sums of this run only if the ranges are the formula's own.
    fn compute(
        &mut self,
        pass: &mut Pass,
        ReducerOperands { parameters, ranges }: ReducerOperands,
        stretches: &[Stretch],
        mut totals: Option<&mut Totals>,
        out: &mut Block,
    ) {
        let body = self.body;
        if let Some(buckets) = &body.buckets
            && buckets.evaluate(pass, parameters, ranges, out)
        {
            return;
        }
        if let (Some(products), Some(totals)) = (&body.products, &mut totals)
            && (stretches.is_empty() || 8 * stretches.len() > ranges.count)
        {
            let indices = self.indices.get_or_insert_with(|| Machine::new(&products.indices));
            if products.evaluate(indices, pass, parameters, ranges, totals, out) {
                return;
            }
        }
        if let Some(weighted) = &body.weighted {
            let machines = self.weighted.get_or_insert_with(|| WeightedMachines::new(weighted));
            if weighted.evaluate(machines, pass, parameters, ranges, out) {
                return;
            }
        }
        let longest = ranges.longest();
        let is_cheaper = stretches.iter().map(Stretch::cost).sum::<i64>() < longest;
        // Only along the range do the rows find the same blocks of an inner reduction.
        let shares_inner = body.has_shared_inner && longest >= WORTH_REMEMBERING;
        if !stretches.is_empty() && (is_cheaper || shares_inner) {
            let along = self.along.get_or_insert_with(|| AlongRange::new(body, self.combiner));
            for stretch in stretches {
                along.run(pass, parameters, ranges, stretch, out);
            }
            return;
        }
        if let (Some(gathered), Some(totals)) = (&body.gathered, totals) {
            let machine = self.gathered.get_or_insert_with(|| Machine::new(&gathered.tape));
            if gathered.evaluate(machine, pass, parameters, ranges, totals, out) {
                return;
            }
        }
        let across = self.across.get_or_insert_with(|| AcrossRows::new(body, self.combiner));
        out.clone_from(across.run(pass, parameters, ranges));
    }
}
