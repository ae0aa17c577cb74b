//! The error of sums, in any order.
//!
//! Each addition rounds a partial sum `s` by at most `u·|s|`, so `n` terms `t` lose at most about
//! `n·u·Σ|t|`. That worst case soon exceeds the sum itself. Where the terms are random, the
//! roundings are as often up as down and add like noise, to `u·sqrt(Σs²)`. In any order that does
//! not look at the values, `Σs²` is about `n·(S²/3 + Q/2)`, where `S = Σt` and `Q = Σt²`: the first
//! part is the steady climb to `S`, and the second the random walk around it.
//!
//! Roundings stop being noise once the total is so large that its last place is no longer small
//! beside the spread of the terms. In the end small terms are lost whole, and the sum stagnates.
//! That bias is measured on the terms themselves, and added.

use super::nest::Nest;
use super::terms::{Terms, classify, is_plain};
use super::{Analysis, ErrorNode};
use crate::formula::graph::{Id, Node};
use crate::formula::op::Tree;
use crate::reference::{MathOp, Op};
use crate::value::power_of_two;

/// The multiple of `u·sqrt(Σs²)` that is allowed. One rounding has a deviation of about 0.43 `u·|s|`,
/// so this is over eleven deviations. With the chance of an unusually wide random walk counted in,
/// an honest sum passes it about once in 10^11.
const DEVIATIONS: f64 = 5.0;
/// A random walk ends about `sqrt(Q)` from its mean. Its partial sums are taken to stay within this
/// many times that. The figure only chooses the last place at which the bias is measured.
const WALK_DEVIATIONS: f64 = 3.0;
/// The total of a softmax is often 1 and very little, which is just where its last place changes.
/// The largest total is scaled by this, so that both paths can tell which side of that it is on.
const PAST_POWER_OF_TWO: f64 = 1.0007;
/// While `n·u` is below this, the last place of the total is so small beside the terms that their
/// bias is estimated, not measured. In float that is 4,096 terms.
const SHORT_SUM: f64 = power_of_two(-12);
/// While `n·u` is below this, the worst case `(1 + u)^n - 1` is under `e^0.25 - 1 < 0.29`, and so a
/// sum cannot lose half of what goes into it.
const NEVER_LOSES_HALF: f64 = 0.25;
/// A longer chain of additions is cut into pieces, each with a bound of its own.
const MAX_ADDENDS: usize = 64;

/// The sums over the terms that the bounds are made of.
struct Moments {
    /// `n`.
    count: Id,
    /// `|S|`.
    size: Id,
    /// `Σ|t|`.
    mass: Id,
    /// `Q`.
    squares: Id,
}

impl Moments {
    /// The most that a partial sum can be: all the terms of one sign.
    fn one_sided(&self) -> Tree {
        (self.mass + self.size) * 0.5
    }
}

impl Analysis<'_> {
    /// The operands of a chain of additions and subtractions.
    fn addends(&self, id: Id) -> Vec<Id> {
        let mut addends = Vec::new();
        let mut pending = self.graph[id].operands();
        while let Some(next) = pending.pop() {
            let has_room = addends.len() + pending.len() + 2 <= MAX_ADDENDS;
            match &self.graph[next] {
                Node::Apply(function, operands)
                    if has_room && matches!(function.op(), Op::Add | Op::Subtract) =>
                {
                    pending.extend(operands);
                }
                _ => addends.push(next),
            }
        }
        addends
    }

    /// The error of a chain of additions and subtractions, done in any order.
    pub(super) fn of_additions(&mut self, id: Id) -> ErrorNode {
        let addends = self.addends(id);
        let sizes: Vec<ErrorNode> =
            addends.iter().map(|addend| Some(self.graph.build(addend.abs()))).collect();
        let mut carried = None;
        for (position, &addend) in addends.iter().enumerate() {
            let error = match self.graph[addend] {
                // A kernel may start the total from the other addends, as from a bias.
                Node::Reduce { combine, .. } if combine.op() == Op::Add => {
                    let others = [&sizes[..position], &sizes[position + 1..]].concat();
                    let start = self.sum_of(others);
                    self.of_sum(addend, start)
                }
                _ => self.errors[&addend],
            };
            carried = self.sum_of([carried, error]);
        }
        // All but the last addition round a partial sum, of which only the addends' total size is known.
        let earlier_additions = addends.len() - 2;
        if earlier_additions > 0 {
            let mass = self.sum_of(sizes).expect("there are addends");
            let reach = self.plus(mass, carried);
            let count = self.graph.real(earlier_additions as f64);
            let growth = self.growth(count, self.scalar);
            let own = self.graph.build(reach * growth);
            let flushed = self.flushed_totals(count, self.scalar);
            carried = self.sum_of([carried, Some(own), flushed]);
        }
        self.correctly_rounded(id, carried)
    }

    /// The error of a sum whose total starts from a value of the size `start`.
    pub(super) fn of_sum(&mut self, id: Id, start: ErrorNode) -> ErrorNode {
        let nest = Nest::of(self.graph, id, Op::Add);
        let accumulator = self.computation.accumulator;
        let term_size = self.graph.build(nest.term.abs());
        let term_square = self.graph.build(nest.term * nest.term);
        let moments = Moments {
            count: nest.count(self.graph),
            size: self.graph.build(id.abs()),
            mass: nest.sum(self.graph, term_size),
            squares: nest.sum(self.graph, term_square),
        };
        let terms = self.least_random_terms(&nest);

        let carried = self.of_terms(&nest, &moments, terms);
        let shift = self.sum_of([start, carried]);
        let reach = self.plus(moments.mass, shift);
        let growth = self.growth(moments.count, accumulator);
        let mut own = self.graph.build(reach * growth);
        // Rounding toward zero goes the same way every time.
        if terms <= Terms::Mixed && self.rounds_to_nearest(accumulator) {
            let noise = self.noise(&moments, terms, shift);
            let bias = self.bias(&nest, &moments, terms, start);
            let likely = self.plus(noise, bias);
            own = self.graph.build(own.min(likely));
        }
        // A total that may lose half of what goes into it may also, in another order, overflow.
        if !self.has_rounding_below(moments.count, NEVER_LOSES_HALF) {
            own = self.graph.build((reach * 0.5).less_than(own).select(f64::INFINITY, own));
        }
        let flushed = self.flushed_totals(moments.count, accumulator);
        let error = self.sum_of([carried, Some(own), flushed]);
        if accumulator > self.scalar { self.correctly_rounded(id, error) } else { error }
    }

    /// What the terms are along the range where they are least random.
    fn least_random_terms(&self, nest: &Nest) -> Terms {
        let kinds = nest.levels.iter().map(|level| {
            match classify(self.graph, self.computation.draws, level.variable, nest.term) {
                // Adding one value many times rounds the same way each time.
                Terms::Same => Terms::Patterned,
                kind => kind,
            }
        });
        kinds.max().expect("a sum has a range")
    }

    /// What the terms are off by before they are added.
    fn of_terms(&mut self, nest: &Nest, moments: &Moments, terms: Terms) -> ErrorNode {
        if self.graph.operands_if(nest.term, Op::Multiply).is_none() {
            return self.errors[&nest.term].map(|error| nest.sum(self.graph, error));
        }
        // Taking the products' own roundings apart needs no further pass over the terms.
        let carried = self.before_rounding[&nest.term].map(|error| nest.sum(self.graph, error));
        let mut exposed = Tree::from(moments.mass);
        if terms == Terms::Centered && self.rounds_to_nearest(self.scalar) {
            exposed = exposed.min(moments.squares.sqrt() * DEVIATIONS);
        }
        let exposed = self.plus(exposed, carried);
        let own = self.graph.build(exposed * self.unit_roundoff(self.scalar));
        let underflow = self.graph.build(moments.count * self.format.min_subnormal());
        self.sum_of([carried, Some(own), Some(underflow)])
    }

    /// The roundings as noise. Every partial sum may be off by a further `shift`.
    fn noise(&mut self, moments: &Moments, terms: Terms, shift: ErrorNode) -> Id {
        let mean_square = if terms == Terms::Mixed {
            // Terms that are not alike need not climb steadily.
            let largest = self.plus(moments.one_sided(), shift);
            largest * largest
        } else {
            let climb = self.plus(moments.size * 3f64.sqrt().recip(), shift);
            climb * climb + moments.squares * 0.5
        };
        let unit = self.unit_roundoff(self.computation.accumulator);
        self.graph.build((mean_square * moments.count).sqrt() * (DEVIATIONS * unit))
    }

    /// How far the roundings can lean to one side. Terms that are as often negative as positive cannot.
    fn bias(
        &mut self,
        nest: &Nest,
        moments: &Moments,
        terms: Terms,
        start: ErrorNode,
    ) -> ErrorNode {
        if terms == Terms::Centered {
            return None;
        }
        let mut largest = moments.one_sided();
        if terms == Terms::Alike {
            largest = largest.min(moments.size + moments.squares.sqrt() * WALK_DEVIATIONS);
        }
        let largest = self.plus(largest, start);
        let largest = self.graph.build(largest * PAST_POWER_OF_TWO);
        let step = self.graph.spacing(largest, self.computation.accumulator);
        let is_plain =
            terms == Terms::Alike && is_plain(self.graph, self.computation.draws, nest.term);
        if is_plain && self.has_rounding_below(moments.count, SHORT_SUM) {
            return Some(self.bias_of_plain_terms(moments, step));
        }
        // Adding a term to a large total rounds the term to the total's last place. At most half of
        // the additions happen in the top binade and half in the next, so the two in full also cover
        // the binades below, where the terms lose less.
        let finer = self.graph.build(step * 0.5);
        let leanings = [step, finer].map(|step| {
            let lost = self.graph.build(Tree::apply(Op::Math(MathOp::Residue), [nest.term, step]));
            let total = nest.sum(self.graph, lost);
            Some(self.graph.build(total.abs()))
        });
        self.sum_of(leanings)
    }

    /// Even or normal draws and their products have no sharper peak than that of a square at zero. Of terms
    /// with the deviation `w`, at most a share of `sqrt(step / w)` then round unevenly, by half a
    /// step each. While that is small it saves measuring, which would cost a GEMM most of its time.
    fn bias_of_plain_terms(&mut self, moments: &Moments, step: Id) -> Id {
        let mean = self.graph.build(moments.size / moments.count);
        let variance = (moments.squares / moments.count - mean * mean).max(step * step);
        let share = (step * step / variance).sqrt().sqrt();
        self.graph.build(share * moments.count * (step * 0.5))
    }

    /// Whether `count` is a constant, and so many roundings of the total stay below `limit` of it.
    fn has_rounding_below(&self, count: Id, limit: f64) -> bool {
        let unit = self.unit_roundoff(self.computation.accumulator);
        self.graph.as_constant(count).is_some_and(|count| count.to_wide().to_f64() * unit <= limit)
    }
}
