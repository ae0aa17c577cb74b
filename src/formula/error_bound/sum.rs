//! The error of sums in any order, and of the other reductions.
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

use super::terms::{Terms, classify, is_plain};
use super::{Analysis, Error};
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::Role;
use crate::value::{Number, Scalar, power_of_two};

/// The multiple of `u·sqrt(Σs²)` that is allowed. One rounding has a deviation of about 0.43 `u·|s|`,
/// so this is over eleven deviations. With the chance of an unusually wide random walk counted in,
/// an honest sum passes it about once in 10^11.
const DEVIATIONS: f64 = 5.0;
/// A longer chain of additions is cut into pieces, each with a bound of its own.
const MAX_ADDENDS: usize = 64;

/// A reduction, with those that are directly inside it: a kernel may keep one total for them all.
struct Nest {
    /// The variable and the range of each, the outermost first.
    levels: Vec<(u32, [Id; 2])>,
    term: Id,
}

/// The sums over the terms that the bounds are made of.
struct Moments {
    count: Id,
    /// `|S|`.
    size: Id,
    /// `Σ|t|`.
    mass: Id,
    /// `Q`.
    squares: Id,
}

impl Nest {
    fn of(graph: &Graph, reduction: Id, role: Role) -> Nest {
        let mut nest = Nest { levels: Vec::new(), term: reduction };
        while let Node::Reduce { combine, variable, range, body, .. } = graph[nest.term]
            && combine.role() == role
        {
            // Sub-formulas are shared, so an inner sum may reuse the variable of an outer one.
            if nest.levels.iter().any(|(outer, _)| *outer == variable) {
                break;
            }
            nest.levels.push((variable, range));
            nest.term = body;
        }
        nest
    }

    /// The reduction of `body` by the primitive `name`, over the same ranges.
    fn reduce(&self, graph: &mut Graph, name: &str, identity: f64, body: Id) -> Id {
        let combine = Graph::primitive(name, true);
        let identity = Number::real(identity);
        self.levels.iter().rev().fold(body, |body, &(variable, range)| {
            graph.add(Node::Reduce { combine, identity, variable, range, body })
        })
    }

    fn sum(&self, graph: &mut Graph, body: Id) -> Id {
        self.reduce(graph, "+", 0.0, body)
    }

    /// The number of terms, as a real.
    fn count(&self, graph: &mut Graph) -> Id {
        let mut count = graph.real(1.0);
        for &(variable, range @ [from, to]) in self.levels.iter().rev() {
            count = if graph.varies_with(count, variable) {
                Nest { levels: vec![(variable, range)], term: count }.sum(graph, count)
            } else {
                let length = graph.call("-", &[to, from]);
                let length = graph.with_int("max", length, 0);
                graph.call("*", &[length, count])
            };
        }
        count
    }
}

impl Analysis<'_> {
    /// `(1 + unit)^count - 1`: how far so many roundings, in any order, can scale a term.
    fn growth(&mut self, count: Id, unit: f64) -> Id {
        let exponent = self.graph.with_real("*", count, unit.ln_1p() * (1.0 + f64::EPSILON));
        self.graph.call("expm1", &[exponent])
    }

    /// The operands of a chain of additions and subtractions.
    fn addends(&self, id: Id) -> Vec<Id> {
        let mut addends = Vec::new();
        let mut pending = self.graph[id].operands();
        while let Some(next) = pending.pop() {
            let has_room = addends.len() + pending.len() + 2 <= MAX_ADDENDS;
            match &self.graph[next] {
                Node::Apply(function, operands)
                    if has_room && matches!(function.role(), Role::Add | Role::Subtract) =>
                {
                    pending.extend(operands);
                }
                _ => addends.push(next),
            }
        }
        addends
    }

    /// The error of a chain of additions and subtractions, done in any order.
    pub(super) fn of_additions(&mut self, id: Id) -> Error {
        let addends = self.addends(id);
        let sizes: Vec<Error> =
            addends.iter().map(|&addend| Some(self.magnitude(addend))).collect();
        let mut carried = None;
        for (position, &addend) in addends.iter().enumerate() {
            let error = match self.graph[addend] {
                // A kernel may start the total from the other addends, as from a bias.
                Node::Reduce { combine, .. } if combine.role() == Role::Add => {
                    let others = [&sizes[..position], &sizes[position + 1..]].concat();
                    let start = self.join("+", others);
                    self.of_sum(addend, start)
                }
                _ => self.errors[&addend],
            };
            carried = self.join("+", [carried, error]);
        }
        // All but the last addition round a partial sum, of which only the addends' total size is known.
        if let earlier @ 1.. = addends.len() - 2 {
            let mass = self.join("+", sizes).expect("there are addends");
            let reach = self.plus(mass, carried);
            let count = self.graph.real(earlier as f64);
            let growth = self.growth(count, self.unit(self.scalar, 0.0));
            let own = self.graph.call("*", &[reach, growth]);
            let flushed = self.flushed_totals(count, self.scalar);
            carried = self.join("+", [carried, Some(own), flushed]);
        }
        self.rounded(id, carried, 0.0)
    }

    /// What is lost if each of `count` partial sums is flushed.
    fn flushed_totals(&mut self, count: Id, scalar: Scalar) -> Error {
        let format =
            scalar.format().filter(|_| self.computation.arithmetic.rules(scalar).flushes)?;
        Some(self.graph.with_real("*", count, format.min_normal()))
    }

    /// The error of a sum whose total starts from a value of the size `start`.
    pub(super) fn of_sum(&mut self, id: Id, start: Error) -> Error {
        let nest = Nest::of(self.graph, id, Role::Add);
        let accumulator = self.computation.accumulator;
        let term_size = self.magnitude(nest.term);
        let term_square = self.graph.call("*", &[nest.term, nest.term]);
        let moments = Moments {
            count: nest.count(self.graph),
            size: self.magnitude(id),
            mass: nest.sum(self.graph, term_size),
            squares: nest.sum(self.graph, term_square),
        };
        let kinds = nest.levels.iter().map(|&(variable, _)| {
            match classify(self.graph, self.computation.draws, variable, nest.term) {
                Terms::Same => Terms::Patterned,
                kind => kind,
            }
        });
        let terms = kinds.reduce(|a, b| if a < b { b } else { a }).expect("a sum has a range");

        let carried = self.of_terms(&nest, &moments, terms);
        let shift = self.join("+", [start, carried]);
        let reach = self.plus(moments.mass, shift);
        let growth = self.growth(moments.count, self.unit(accumulator, 0.0));
        let mut own = self.graph.call("*", &[reach, growth]);
        // Rounding toward zero goes the same way every time.
        if terms <= Terms::Mixed && self.rounds_to_nearest(accumulator) {
            let noise = self.noise(&moments, terms, shift);
            let bias = self.bias(&nest, &moments, terms, start);
            let likely = self.plus(noise, bias);
            own = self.graph.call("fmin", &[own, likely]);
        }
        let own = self.infinite_if_all_may_be_lost(own, reach, moments.count);
        let flushed = self.flushed_totals(moments.count, accumulator);
        let error = self.join("+", [carried, Some(own), flushed]);
        if accumulator > self.scalar { self.rounded(id, error, 0.0) } else { error }
    }

    /// What the terms are off by before they are added.
    fn of_terms(&mut self, nest: &Nest, moments: &Moments, terms: Terms) -> Error {
        let is_product = matches!(&self.graph[nest.term], Node::Apply(function, _) if function.role() == Role::Multiply);
        if !is_product {
            return self.errors[&nest.term].map(|error| nest.sum(self.graph, error));
        }
        // Taking the products' own roundings apart needs no further pass over the terms.
        let carried = self.before_rounding[&nest.term].map(|error| nest.sum(self.graph, error));
        let mut exposed = moments.mass;
        if terms == Terms::Centered && self.rounds_to_nearest(self.scalar) {
            let spread = self.graph.call("sqrt", &[moments.squares]);
            let noise = self.graph.with_real("*", spread, DEVIATIONS);
            exposed = self.graph.call("fmin", &[exposed, noise]);
        }
        let exposed = self.plus(exposed, carried);
        let own = self.graph.with_real("*", exposed, self.unit(self.scalar, 0.0));
        let underflow = self.graph.with_real("*", moments.count, self.format.min_subnormal());
        self.join("+", [carried, Some(own), Some(underflow)])
    }

    /// The most that a partial sum can be: all the terms of one sign.
    fn one_sided(&mut self, moments: &Moments) -> Id {
        let doubled = self.graph.call("+", &[moments.mass, moments.size]);
        self.graph.with_real("*", doubled, 0.5)
    }

    /// The roundings as noise. Every partial sum may be off by a further `shift`.
    fn noise(&mut self, moments: &Moments, terms: Terms, shift: Error) -> Id {
        let mean_square = if terms == Terms::Mixed {
            let largest = self.one_sided(moments);
            let largest = self.plus(largest, shift);
            self.graph.call("*", &[largest, largest])
        } else {
            let climb = self.graph.with_real("*", moments.size, 3f64.sqrt().recip());
            let climb = self.plus(climb, shift);
            let climb_squared = self.graph.call("*", &[climb, climb]);
            let walk_squared = self.graph.with_real("*", moments.squares, 0.5);
            self.graph.call("+", &[climb_squared, walk_squared])
        };
        let all_squares = self.graph.call("*", &[mean_square, moments.count]);
        let root = self.graph.call("sqrt", &[all_squares]);
        self.graph.with_real("*", root, DEVIATIONS * self.unit(self.computation.accumulator, 0.0))
    }

    /// How far the roundings can lean to one side. Terms that are as often negative as positive cannot.
    fn bias(&mut self, nest: &Nest, moments: &Moments, terms: Terms, start: Error) -> Error {
        if terms == Terms::Centered {
            return None;
        }
        let mut largest = self.one_sided(moments);
        if terms == Terms::Alike {
            let spread = self.graph.call("sqrt", &[moments.squares]);
            let walk = self.graph.with_real("*", spread, 3.0);
            let likely = self.graph.call("+", &[moments.size, walk]);
            largest = self.graph.call("fmin", &[largest, likely]);
        }
        let largest = self.plus(largest, start);
        // The total of a softmax is often 1 and very little, which is where the step changes.
        let largest = self.graph.with_real("*", largest, 1.0007);
        let step = self.graph.spacing(largest, self.computation.accumulator);
        let is_plain =
            terms == Terms::Alike && is_plain(self.graph, self.computation.draws, nest.term);
        if is_plain && self.has_rounding_below(moments.count, power_of_two(-12)) {
            return Some(self.bias_of_plain_terms(moments, step));
        }
        // Adding a term to a large total rounds the term to the total's last place. At most half of
        // the additions happen in the top binade and half in the next, so the two in full also cover
        // the binades below, where the terms lose less.
        let finer = self.graph.with_real("*", step, 0.5);
        let leanings = [step, finer].map(|step| {
            let lost = self.graph.call("#residue", &[nest.term, step]);
            let total = nest.sum(self.graph, lost);
            Some(self.magnitude(total))
        });
        self.join("+", leanings)
    }

    /// Even draws and their products have no sharper peak than that of a square at zero. Of terms
    /// with the deviation `w`, at most a share of `sqrt(step / w)` then round unevenly, by half a
    /// step each. While that is small it saves measuring, which would cost a GEMM most of its time.
    fn bias_of_plain_terms(&mut self, moments: &Moments, step: Id) -> Id {
        let mean = self.graph.call("/", &[moments.size, moments.count]);
        let mean_squared = self.graph.call("*", &[mean, mean]);
        let mean_square = self.graph.call("/", &[moments.squares, moments.count]);
        let variance = self.graph.call("-", &[mean_square, mean_squared]);
        let step_squared = self.graph.call("*", &[step, step]);
        let variance = self.graph.call("fmax", &[variance, step_squared]);
        let ratio = self.graph.call("/", &[step_squared, variance]);
        let root = self.graph.call("sqrt", &[ratio]);
        let share = self.graph.call("sqrt", &[root]);
        let uneven = self.graph.call("*", &[share, moments.count]);
        let half_step = self.graph.with_real("*", step, 0.5);
        self.graph.call("*", &[uneven, half_step])
    }

    /// Whether `count` is a constant, and so many roundings of the total stay below `limit` of it.
    fn has_rounding_below(&self, count: Id, limit: f64) -> bool {
        let unit = self.unit(self.computation.accumulator, 0.0);
        self.graph.as_constant(count).is_some_and(|count| count.to_wide().to_f64() * unit <= limit)
    }

    /// A total that may lose half of what goes into it may also, in another order, overflow.
    fn infinite_if_all_may_be_lost(&mut self, error: Id, reach: Id, count: Id) -> Id {
        if self.has_rounding_below(count, 0.25) {
            return error;
        }
        let half = self.graph.with_real("*", reach, 0.5);
        let is_hopeless = self.graph.call("<", &[half, error]);
        let infinity = self.graph.real(f64::INFINITY);
        self.graph.select(is_hopeless, infinity, error)
    }

    pub(super) fn of_product(&mut self, id: Id) -> Error {
        let nest = Nest::of(self.graph, id, Role::Multiply);
        let size = self.magnitude(id);
        let carried = self.errors[&nest.term].map(|error| {
            let factor = self.magnitude(nest.term);
            let reach = self.graph.call("+", &[factor, error]);
            let largest = nest.reduce(self.graph, "*", 1.0, reach);
            self.graph.call("-", &[largest, size])
        });
        let count = nest.count(self.graph);
        let smallest = self.computation.arithmetic.smallest(self.scalar)?;
        let underflow = Some(self.graph.with_real("*", count, 2.0 * smallest));
        let before = self.join("+", [carried, underflow]);
        let reach = self.plus(size, before);
        let growth = self.growth(count, self.unit(self.scalar, 0.0));
        let own = self.graph.call("*", &[reach, growth]);
        Some(self.plus(own, before))
    }

    /// The error of a maximum or a minimum over a range.
    pub(super) fn of_extreme_term(&mut self, id: Id, role: Role) -> Error {
        let nest = Nest::of(self.graph, id, role);
        self.errors[&nest.term]?;
        let end = self.outer_end(nest.term, role);
        let name = if role == Role::Greatest { "fmax" } else { "fmin" };
        let furthest = nest.reduce(self.graph, name, f64::NAN, end);
        let difference = self.graph.call("-", &[furthest, id]);
        Some(self.magnitude(difference))
    }
}
