//! One pass for all rows of `sum(k in .., key(k) == bin ? weight(k) : 0)`, or of the comparison
//! alone, where only `bin` changes with the row: a histogram.

use super::lane::{OperandKey, Parameters};
use super::machine::{Machine, Pass};
use super::ranges::LaneRanges;
use super::tape::{Tape, parameters_of};
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::{Op, Relation};
use crate::value::{Ball, Block, LANES, Number};
use foldhash::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// Keys from zero up to this are counted in a list, and others in a map.
const LISTED_KEYS: usize = 1 << 16;
/// A shorter range is not worth a table.
const LEAST_TERMS: i64 = 64;

pub(super) struct Buckets {
    /// Computes the key and the weight, from those of the reduction's parameters that are at `positions`.
    tape: Tape,
    positions: Vec<usize>,
    key: Id,
    /// `None` counts the terms.
    weight: Option<Id>,
    real: bool,
    /// The position of the bin among the parameters.
    bin: usize,
    /// All threads share it.
    table: Mutex<Option<Arc<BucketTable>>>,
}

/// The sum for each key. Integers are exact in balls, until they get too large.
struct BucketTable {
    /// The range and the parameters that it was made for.
    operands: OperandKey,
    /// `None` if some term is in doubt.
    sums: Option<BucketSums>,
}

#[derive(Default)]
struct BucketSums {
    counts: Vec<i64>,
    others: HashMap<i64, Ball>,
}

impl Buckets {
    pub fn recognize(
        graph: &Graph,
        node: &Node,
        parameters: &[Id],
        precise: bool,
    ) -> Option<Buckets> {
        let &Node::Reduce { combine, variable, range, body, .. } = node else { return None };
        let is_zero =
            |id: Id| graph.is_closed(id) && matches!(graph[id], Node::Constant(n) if !n.is_true());
        let (condition, weight) = match graph[body] {
            Node::Select([condition, weight, otherwise]) if is_zero(otherwise) => (
                condition,
                Some(weight).filter(|&id| graph.as_constant(id) != Some(Number::int(1))),
            ),
            _ => (body, None),
        };
        let &[left, right] = graph.operands_if(condition, Op::Compare(Relation::Equal))? else {
            return None;
        };
        let (key, bin) =
            if graph.varies_with(left, variable) { (left, right) } else { (right, left) };
        let roots: Vec<Id> = [key].into_iter().chain(weight).collect();
        let mut own: Vec<Id> =
            roots.iter().flat_map(|&id| parameters_of(graph, id, variable)).collect();
        own.sort_unstable();
        own.dedup();
        let is_fixed = |id: &Id| {
            !graph.varies_by_row(*id) && graph.dependence(*id).innermost_variable().is_none()
        };
        if combine.op() != Op::Add || graph.is_real(key) || !own.iter().chain(&range).all(is_fixed)
        {
            return None;
        }
        let position = |id: &Id| parameters.iter().position(|parameter| parameter == id);
        Some(Buckets {
            bin: position(&bin)?,
            positions: own.iter().map(position).collect::<Option<_>>()?,
            tape: Tape::with_parameters(graph, &roots, &own, precise),
            key,
            weight,
            real: graph.is_real(body),
            table: Mutex::default(),
        })
    }

    /// It declines, and gives false, if the rows differ in their ranges or anything is in doubt.
    pub fn evaluate(
        &self,
        pass: &mut Pass,
        parameters: Parameters,
        ranges: &LaneRanges,
        out: &mut Block,
    ) -> bool {
        let range = ranges.of(0);
        let bins = parameters.blocks[self.bin];
        let is_one_range = (0..ranges.count).all(|lane| ranges.of(lane) == range);
        if !is_one_range || range.end - range.start < LEAST_TERMS || !bins.big.is_empty() {
            return false;
        }
        let blocks: Vec<&Block> = self.positions.iter().map(|&at| parameters.blocks[at]).collect();
        let reals: Vec<bool> = self.positions.iter().map(|&at| parameters.reals[at]).collect();
        let table = self.table_for(pass, Parameters { blocks: &blocks, reals: &reals }, range);
        let Some(sums) = &table.sums else { return false };
        for (lane, bin) in bins.int[..ranges.count].iter().enumerate() {
            let counted = usize::try_from(*bin).ok().and_then(|bin| sums.counts.get(bin));
            let other = sums.others.get(bin).copied().unwrap_or_default();
            let sum = Ball::from_i64(counted.copied().unwrap_or(0)).plus(other);
            if self.real {
                out.exact = false;
                out.set_ball(lane, sum);
            } else if let Some(whole) = sum.to_wide().and_then(|sum| sum.to_integer()) {
                out.set(lane, Number::Int(whole));
            } else {
                out.set_doubt(lane);
            }
        }
        out.inherit_doubts(bins);
        true
    }

    /// The other threads wait while one makes the table, since they need it too.
    fn table_for(&self, pass: &mut Pass, own: Parameters, range: Range<i64>) -> Arc<BucketTable> {
        let mut operands = vec![range.start as u64, range.end as u64];
        own.add_to_key(0, &mut operands);
        let mut kept = self.table.lock().expect("no thread has panicked");
        kept.take_if(|table| table.operands != operands);
        let make = || Arc::new(BucketTable { operands, sums: self.add_up(pass, own, range) });
        Arc::clone(kept.get_or_insert_with(make))
    }

    fn add_up(&self, pass: &mut Pass, own: Parameters, range: Range<i64>) -> Option<BucketSums> {
        let mut machine = Machine::new(&self.tape);
        own.spread_into(0, machine.parameters());
        let mut sums = BucketSums::default();
        if self.weight.is_none() {
            sums.counts.resize(LISTED_KEYS, 0);
        }
        for start in range.clone().step_by(LANES) {
            let count = LANES.min((range.end - start) as usize);
            machine.run_terms(pass, start, 1, count);
            let keys = machine.result(self.key);
            let weights = self.weight.map(|id| machine.result(id));
            let is_unusable = |block: &Block| {
                !block.big.is_empty() || (block.any_doubt && block.doubt[..count].contains(&true))
            };
            if is_unusable(keys) || weights.is_some_and(is_unusable) {
                return None;
            }
            for (lane, &key) in keys.int[..count].iter().enumerate() {
                if let Some(counted) =
                    usize::try_from(key).ok().and_then(|key| sums.counts.get_mut(key))
                {
                    *counted += 1;
                    continue;
                }
                let weight = match weights {
                    Some(weights) if self.real => weights.ball(lane),
                    Some(weights) => Ball::from_i64(weights.int[lane]),
                    None => Ball::exact(1.0),
                };
                let sum = sums.others.entry(key).or_default();
                *sum = sum.plus(weight);
            }
        }
        Some(sums)
    }
}
