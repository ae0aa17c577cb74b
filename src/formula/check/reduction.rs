//! Checks reductions: over a range, as in `sum(k in 0..n, x[k])`, or over lanes, as in `sum(v)`.

use super::search::Goal;
use super::{Checker, Local, Term, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::graph::{Id, Node};
use crate::formula::syntax::Expr;
use crate::reference::{Function, IntegerOp, Op};
use crate::value::{Integer, Number};

const MAX_NESTED_REDUCTIONS: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    All,
    Any,
    BitAnd,
    BitOr,
    BitXor,
}

/// The operation that a reduction repeats, and its value over an empty range.
struct Combination {
    combine: &'static Function,
    identity: Number,
}

impl Reduction {
    pub const ALL: [Reduction; 9] = {
        use Reduction::*;
        [Sum, Product, Min, Max, All, Any, BitAnd, BitOr, BitXor]
    };

    pub fn name(self) -> &'static str {
        match self {
            Reduction::Sum => "sum",
            Reduction::Product => "product",
            Reduction::Min => "min",
            Reduction::Max => "max",
            Reduction::All => "all",
            Reduction::Any => "any",
            Reduction::BitAnd => "bit_and",
            Reduction::BitOr => "bit_or",
            Reduction::BitXor => "bit_xor",
        }
    }

    pub fn named(name: &str) -> Option<Reduction> {
        Self::ALL.into_iter().find(|reduction| reduction.name() == name)
    }

    /// Whether its terms and its result are truths.
    fn is_logical(self) -> bool {
        matches!(self, Reduction::All | Reduction::Any)
    }

    /// `None` if the terms are reals and the reduction is for integers only.
    fn combination(self, on_reals: bool) -> Option<Combination> {
        use Reduction::*;
        // Stands in for an integer infinity.
        let far = Integer::ONE << 200u32;
        let (op, identity) = match (self, on_reals) {
            (Sum, false) => (Op::Add, Number::int(0)),
            (Sum, true) => (Op::Add, Number::real(0.0)),
            (Product, false) => (Op::Multiply, Number::int(1)),
            (Product, true) => (Op::Multiply, Number::real(1.0)),
            (Min, false) => (Op::Min, Number::Int(far)),
            (Min, true) => (Op::Min, Number::real(f64::INFINITY)),
            (Max, false) => (Op::Max, Number::Int(-far)),
            (Max, true) => (Op::Max, Number::real(f64::NEG_INFINITY)),
            (All, false) => (Op::Integer(IntegerOp::And), Number::int(1)),
            (BitAnd, false) => (Op::Integer(IntegerOp::And), Number::int(-1)),
            (Any | BitOr, false) => (Op::Integer(IntegerOp::Or), Number::int(0)),
            (BitXor, false) => (Op::Integer(IntegerOp::Xor), Number::int(0)),
            (All | Any | BitAnd | BitOr | BitXor, true) => return None,
        };
        Some(Combination { combine: op.function(on_reals), identity })
    }
}

impl Checker<'_> {
    fn combination(&mut self, reduction: Reduction, of: &Term, span: &Span) -> Option<Combination> {
        reduction
            .combination(self.is_real(of))
            .or_else(|| self.fail(span, format!("`{}` needs integers", reduction.name())))
    }

    pub(super) fn across_lanes(
        &mut self,
        reduction: Reduction,
        mut vector: Term,
        span: &Span,
    ) -> Option<Value> {
        // OpenCL's `all` and `any` look at the top bit of each lane.
        if reduction.is_logical() && !vector.truth {
            vector = self.invoke("top_bit", &[vector], span)?;
        }
        let combine = self.combination(reduction, &vector, span)?.combine;
        self.cross_lanes(&vector);
        let mut total = vector.lane(0);
        for lane in 1..vector.width {
            total = self.graph.apply(combine, &[total, vector.lane(lane)]);
        }
        let total = Term::of(vec![total], vector.storage);
        Some(Value::Term(Term { truth: reduction.is_logical(), ..total }))
    }

    /// The variable of a reduction or a fold that opens here.
    pub(super) fn loop_variable(&mut self, name: &str, span: &Span) -> Option<Local> {
        let level = self.reductions;
        if level == MAX_NESTED_REDUCTIONS {
            return self.fail(span, format!("reductions nest at most {level} deep"));
        }
        let counter = Value::Term(Term::scalar(self.graph.add(Node::Variable(level))));
        Some(Local { name: name.into(), value: Some(counter) })
    }

    pub(super) fn reduction(
        &mut self,
        name: &str,
        variable: &str,
        expr: &Expr,
        locals: &[Local],
    ) -> Option<Value> {
        let [from, to] =
            [0, 1].map(|end| self.integer(&expr.operands[end], locals, "a range's end"));
        let level = self.reductions;
        let inner = [locals, &[self.loop_variable(variable, &expr.head)?]].concat();
        self.reductions += 1;
        let of_search = Goal::named(name).map(|_| "the terms of `argmin` or `argmax`");
        let body = self.refusing_either(of_search.or(self.without_either), |checker| {
            checker.number(&expr.operands[2], &inner)
        });
        self.reductions -= 1;

        if let Some(goal) = Goal::named(name) {
            return self.search(goal, &[from?, to?, body?], &expr.head);
        }
        let Some(reduction) = Reduction::named(name) else {
            let known = Reduction::ALL.map(Reduction::name).into_iter().chain(Goal::NAMES);
            return self.report(Problem::unknown(&expr.head, "reduction", name, known));
        };
        let body = if reduction.is_logical() { self.truth_of(body?) } else { body? };
        let Combination { combine, identity } = self.combination(reduction, &body, &expr.head)?;
        let on_reals = self.is_real(&body);
        let passes_over_nan = on_reals && matches!(reduction, Reduction::Min | Reduction::Max);
        let storage = body.storage;
        let total = self.zip(&[from?, to?, body], &expr.head, |graph, ids| {
            let range: [Id; 2] = [ids[0], ids[1]];
            let body = if on_reals { graph.to_real(ids[2]) } else { ids[2] };
            let from = |identity| Node::Reduce { combine, identity, variable: level, range, body };
            if !passes_over_nan {
                return graph.add(from(identity));
            }
            // Starting from NaN gives NaN only if every term is one, or if there are none.
            let extreme = graph.add(from(Number::real(f64::NAN)));
            let has_terms = graph.build(range[0].less_than(range[1]));
            let empty = graph.constant(identity);
            graph.select(has_terms, extreme, empty)
        })?;
        Some(Value::Term(Term { storage, truth: reduction.is_logical(), ..total }))
    }
}
