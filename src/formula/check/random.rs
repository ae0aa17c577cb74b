//! Checks `random` and `normal`.
//!
//! A draw is a hash of the run's seed, of the input's name, of which call and lane it is, of the
//! variables of the reductions around it, and of the row. So it needs no state, and no order.

use super::{Checker, Local, Term, Value};
use crate::diagnostic::Problem;
use crate::formula::graph::{Graph, Id, Node};
use crate::formula::op::Tree;
use crate::formula::syntax::Expr;
use crate::reference::{MathOp, Op};
use crate::value::{Integer, Number, Rounding, Scalar, hash, seed_for};

#[derive(Clone, Copy)]
pub(super) enum Distribution {
    Uniform,
    Normal,
}

/// Where the draws of one formula come from.
#[derive(Clone, Copy)]
pub struct RandomSource {
    stream: u64,
    rows: u64,
    /// How many draws the formula has made.
    drawn: u64,
    reach: DrawReach,
}

/// What one call draws a value for, apart from each row.
#[derive(Clone, Copy)]
struct DrawReach {
    lanes: usize,
    /// The reductions from this depth inward have a draw for each term.
    first_level: u32,
}

impl RandomSource {
    /// For `rows` elements of `lanes` lanes. Sources with different names are independent.
    pub fn new(name: &str, rows: usize, lanes: usize) -> RandomSource {
        let reach = DrawReach { lanes, first_level: 0 };
        RandomSource { stream: seed_for(0, name.as_bytes()), rows: rows as u64, drawn: 0, reach }
    }
}

/// Stands in for the seed. It is too large for a key, so no draw has a value before there is one.
fn unseeded() -> Node {
    Node::Constant(Number::Int((Integer::ONE << 250u32) + 0x5eed))
}

impl Graph {
    /// Gives all draws their seed, which only a run knows.
    pub fn seed(&mut self, seed: u64) {
        // Equal nodes are one node, so the key must be a number that the graph does not have yet.
        let mut keys = (0..).map(|n| Node::Constant(Number::int(hash(seed, n) as i64)));
        keys.find(|key| self.replace(&unseeded(), key.clone()));
    }

    /// Whether some draw goes into more than one of `roots`.
    pub fn shares_draws(&self, roots: &[Id]) -> bool {
        let is_draw = |id: &Id| {
            let kinds = [MathOp::Whole, MathOp::Uniform, MathOp::Normal];
            kinds.into_iter().any(|kind| self.operands_if(*id, Op::Math(kind)).is_some())
        };
        let draws = |roots: &[Id]| self.ids_needed_by(roots).into_iter().filter(is_draw).count();
        roots.chunks(1).map(draws).sum::<usize>() > draws(roots)
    }

    /// The constant ends of a node that is a draw of a whole number.
    pub fn ends_of_draw(&self, id: Id) -> Vec<Number> {
        let operands = self.operands_if(id, Op::Math(MathOp::Whole)).unwrap_or_default();
        operands.iter().skip(1).filter_map(|&end| self.as_constant(end)).collect()
    }

    fn mixed(&mut self, key: Id, position: Id) -> Id {
        self.build(Tree::apply(Op::Math(MathOp::RandomBits), [key, position]))
    }
}

impl Checker<'_> {
    pub(super) fn draw(
        &mut self,
        distribution: Distribution,
        expr: &Expr,
        locals: &[Local],
    ) -> Option<Value> {
        let span = &expr.head;
        let mut operands = self.numbers(&expr.operands, locals)?;
        let op = match distribution {
            Distribution::Normal => MathOp::Normal,
            Distribution::Uniform if operands.iter().any(|end| self.is_real(end)) => {
                MathOp::Uniform
            }
            Distribution::Uniform => MathOp::Whole,
        };
        let function = Op::Math(op).function(false);
        if op != MathOp::Whole {
            for id in operands.iter_mut().flat_map(|term| &mut term.lanes) {
                let real = self.graph.to_real(*id);
                *id = self.graph.rounded(real, Scalar::Double, Rounding::NearestEven);
            }
        }
        let constants = operands.iter().map(|term| self.scalar_constant(term));
        if let Some(constants) = constants.collect::<Option<Vec<Number>>>()
            && let Err(why) = function.evaluate(&[Number::int(0), constants[0], constants[1]])
        {
            return self.fail(span, format!("the formula {why}"));
        }
        let width = operands[0].width.max(operands[1].width);
        let Some(bits) = self.random_bits(width) else {
            let message = "only the `value` of a kernel's input or of an array can be random";
            let help =
                "draw the numbers there, in one formula for all elements, and read them here";
            return self.report(Problem::new(span, message).help(help));
        };
        operands.insert(0, bits);
        self.zip(&operands, span, |graph, ids| graph.apply(function, ids)).map(Value::Term)
    }

    /// New bits for each lane of operands that have `width`, if this formula may draw.
    fn random_bits(&mut self, width: usize) -> Option<Term> {
        let source = self.random.as_mut()?;
        let seed = self.graph.add(unseeded());
        let row = self.graph.add(Node::Row { rows: source.rows });
        let mut lanes = Vec::new();
        for _ in 0..if width > 1 { width } else { source.reach.lanes } {
            source.drawn += 1;
            let call = self.graph.int(hash(source.stream, source.drawn) as i64);
            let mut key = self.graph.mixed(seed, call);
            for level in source.reach.first_level..self.reductions {
                let variable = self.graph.add(Node::Variable(level));
                key = self.graph.mixed(key, variable);
            }
            lanes.push(self.graph.mixed(key, row));
        }
        Some(Term::of(lanes, None))
    }

    fn with_reach<T>(
        &mut self,
        change: impl FnOnce(&mut DrawReach),
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let Some(source) = &mut self.random else { return check(self) };
        let outer = source.reach;
        change(&mut source.reach);
        let checked = check(self);
        self.random.as_mut().expect("a formula keeps its source").reach = outer;
        checked
    }

    /// Checks the parts of a vector, in which a draw is one number.
    pub(super) fn parts(&mut self, parts: &[Expr], locals: &[Local]) -> Option<Vec<Term>> {
        self.with_reach(|reach| reach.lanes = 1, |checker| checker.numbers(parts, locals))
    }

    /// Checks the body of a name without parameters. Its value serves wherever the name is used, so
    /// its draws must not follow the reductions that happen to be open.
    pub(super) fn shared_value(&mut self, body: &Expr) -> Option<Value> {
        let open = self.reductions;
        self.with_reach(|reach| reach.first_level = open, |checker| checker.value(body, &[]))
    }
}
