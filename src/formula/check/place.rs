//! Checks what picks parts of a value or puts them together: indices, fields, swizzles and lists.

use super::{Checker, Local, Term, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::graph::{Graph, Id, Node};
use crate::formula::scope::Memory;
use crate::formula::syntax::{Expr, ExprKind};
use crate::value::Element;

/// The most numbers that one value can have.
pub const MAX_LANES: usize = 4096;

/// A part of a buffer, at byte `offset + index × stride`, that has not been read yet.
#[derive(Clone, Debug)]
pub(super) struct Place {
    name: String,
    slot: usize,
    pub element: Element,
    /// The extents that are still to be indexed.
    shape: Vec<usize>,
    /// The whole buffer, which one index may address flat whatever its shape.
    whole: bool,
    index: Id,
    stride: usize,
    offset: usize,
}

impl Place {
    pub fn new(name: &str, memory: &Memory, graph: &mut Graph) -> Place {
        Place {
            name: name.into(),
            slot: memory.slot,
            element: memory.element.clone(),
            shape: memory.shape.clone(),
            whole: !memory.shape.is_empty(),
            index: graph.int(0),
            stride: 0,
            offset: 0,
        }
    }

    fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.element.size() * self.elements()
    }

    fn subscript(mut self, index: Id, graph: &mut Graph) -> Place {
        let length = self.shape.remove(0);
        let index = graph.within(index, length, &self.name);
        let stride = self.size();
        // The two indices become one, which counts in the new stride if that divides the old one.
        let unit = if self.stride.is_multiple_of(stride) { stride } else { 1 };
        let combined = self.index * (self.stride / unit) as u64 + index * (stride / unit) as u64;
        Place { index: graph.build(combined), stride: unit, whole: false, ..self }
    }
}

/// The lanes that `.xy`, `.s01`, `.lo` and the like name, if a vector of this width has them all.
fn swizzle(name: &str, width: usize) -> Option<Vec<usize>> {
    let half = width.next_power_of_two() / 2;
    let lanes: Vec<usize> = match name {
        "lo" => (0..half).collect(),
        "hi" => (half..2 * half).collect(),
        "even" => (0..half).map(|n| 2 * n).collect(),
        "odd" => (0..half).map(|n| 2 * n + 1).collect(),
        _ if let Some(digits) = name.strip_prefix(['s', 'S']) => {
            digits.chars().map(|digit| Some(digit.to_digit(16)? as usize)).collect::<Option<_>>()?
        }
        _ => ["xyzw", "rgba"].iter().find_map(|set| name.chars().map(|c| set.find(c)).collect())?,
    };
    (!lanes.is_empty() && lanes.iter().all(|&lane| lane < width)).then_some(lanes)
}

impl Checker<'_> {
    /// Every scalar of a place, as the lanes of one term.
    pub(super) fn load(&mut self, place: Place, span: &Span) -> Option<Term> {
        let Place { ref name, slot, index, stride, .. } = place;
        if place.whole {
            let problem = Problem::new(span, format!("`{name}` is a buffer, not a number"));
            return self.report(problem.help(format!("index it: `{name}[i]`")));
        }
        let leaves = place.element.leaves();
        if leaves.is_empty() || leaves.len().saturating_mul(place.elements()) > MAX_LANES {
            return self.fail(span, format!("this part of `{name}` has no numbers, or too many"));
        }
        let mut lanes = Vec::new();
        for position in 0..place.elements() {
            for leaf in &leaves {
                let scalar = leaf.scalar;
                let offset = place.offset + position * place.element.size() + leaf.offset;
                lanes.push(self.graph.load(slot, scalar, index, stride, offset));
            }
        }
        let has_device_type = matches!(self.graph[lanes[0]], Node::Load { .. });
        Some(Term::of(lanes, has_device_type.then_some(leaves[0].scalar)))
    }

    pub(super) fn list(&mut self, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let items = self.parts(&expr.operands, locals)?;
        self.join(&items, &expr.span).map(Value::Term)
    }

    /// The lanes of `terms`, one after the other.
    pub(super) fn join(&mut self, terms: &[Term], span: &Span) -> Option<Term> {
        self.refuse_inexact_reads(terms, span)?;
        let width: usize = terms.iter().map(|term| term.width).sum();
        if width == 0 || width > MAX_LANES {
            return self.fail(span, format!("a list has from 1 to {MAX_LANES} numbers"));
        }
        let mut lanes = Vec::with_capacity(width);
        for term in terms {
            self.cross_lanes(term);
            lanes.extend(term.first_lanes(term.width));
        }
        Some(self.with_storage(Term::of(lanes, None), terms))
    }

    /// A chain of subscripts, such as `a[i][j]`.
    pub(super) fn index(&mut self, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let mut subscripts = Vec::new();
        let mut base = expr;
        while let ExprKind::Index = base.kind {
            subscripts.insert(0, &base.operands[1]);
            base = &base.operands[0];
        }
        let value = match base.as_name() {
            // A buffer named `i` leaves the index its name, so that `i[i]` works.
            Some(name) if let Some(buffer) = self.lookup(&format!("{name}[]")) => {
                self.bound(name, buffer, &base.span)
            }
            _ => self.value(base, locals),
        };
        let indices: Vec<_> =
            subscripts.iter().map(|index| self.integer(index, locals, "an index")).collect();
        let mut value = value?;
        if let Value::Place(place) = &mut value
            && place.whole
            && indices.len() == 1
        {
            place.shape = vec![place.elements()];
        }
        for index in indices {
            value = self.subscript(value, index?, &expr.span)?;
        }
        Some(value)
    }

    fn subscript(&mut self, base: Value, index: Term, span: &Span) -> Option<Value> {
        match base {
            Value::Place(place) if !place.shape.is_empty() && index.width == 1 => {
                Some(Value::Place(place.subscript(index.lane(0), self.graph)))
            }
            // A vector of indices gives a vector of elements.
            Value::Place(place) if !place.shape.is_empty() => {
                let mut elements = Vec::new();
                for lane in 0..index.width {
                    let element = place.clone().subscript(index.lane(lane), self.graph);
                    elements.push(self.load(element, span)?);
                }
                self.join(&elements, span).map(Value::Term)
            }
            other => {
                let vector = self.read(other, span)?;
                self.take_apart(&vector, span)?;
                let lanes = vector.first_lanes(vector.width);
                let picked =
                    self.zip(&[index], span, |graph, index| pick_lane(graph, &lanes, index[0]))?;
                Some(Value::Term(Term { storage: vector.storage, truth: vector.truth, ..picked }))
            }
        }
    }

    /// Notes that some lanes of `vector` are used without the others, if they can be.
    fn take_apart(&mut self, vector: &Term, span: &Span) -> Option<()> {
        self.refuse_inexact_reads(std::slice::from_ref(vector), span)?;
        self.cross_lanes(vector);
        Some(())
    }

    /// `base.name`: a dotted name of the scope, a member of a struct, or some lanes of a vector.
    pub(super) fn field(&mut self, name: &str, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let base = &expr.operands[0];
        if let Some(record) = base.as_name()
            && !locals.iter().any(|local| local.name == record)
        {
            let dotted = format!("{record}.{name}");
            if let Some(binding) = self.lookup(&dotted) {
                return self.bound(&dotted, binding, &expr.span);
            }
            if let Some(problem) = self.missing_dotted_name(record, &dotted, &expr.span) {
                return self.report(problem);
            }
        }
        match self.value(base, locals)? {
            Value::Place(place @ Place { element: Element::Struct(_), .. })
                if place.shape.is_empty() =>
            {
                self.member(place, name, &expr.head)
            }
            other => {
                let vector = self.read(other, &base.span)?;
                self.swizzled(&vector, name, &expr.head)
            }
        }
    }

    /// The problem, if `record` is one of the language's own prefixes and no name of the spec.
    fn missing_dotted_name(&self, record: &str, dotted: &str, span: &Span) -> Option<Problem> {
        let problem = match record {
            "launch" => {
                Problem::new(span, "only a kernel test's `expect` and `check` have a work-item")
            }
            "device" | "kernel" | "got" => {
                Problem::unknown(span, "name", dotted, self.scope.names())
            }
            _ => return None,
        };
        self.lookup(record).is_none().then_some(problem)
    }

    fn swizzled(&mut self, vector: &Term, name: &str, span: &Span) -> Option<Value> {
        self.take_apart(vector, span)?;
        let Some(lanes) = swizzle(name, vector.width) else {
            return self.fail(span, format!("a value of {} lanes has no `.{name}`", vector.width));
        };
        let picked = lanes.into_iter().map(|lane| vector.lane(lane)).collect();
        Some(Value::Term(Term { truth: vector.truth, ..Term::of(picked, vector.storage) }))
    }

    fn member(&mut self, place: Place, name: &str, span: &Span) -> Option<Value> {
        let Element::Struct(layout) = &place.element else {
            unreachable!("only a struct has members")
        };
        let Some(field) = layout.fields.iter().find(|field| field.name == name) else {
            let known = layout.fields.iter().map(|field| &field.name);
            return self.report(Problem::unknown(span, "field", name, known));
        };
        Some(Value::Place(Place {
            name: format!("{}.{name}", place.name),
            element: field.element.clone(),
            shape: field.shape.clone(),
            offset: place.offset + field.offset,
            ..place.clone()
        }))
    }
}

/// `lanes[index]`, where the index need not be a constant.
fn pick_lane(graph: &mut Graph, lanes: &[Id], index: Id) -> Id {
    if let Some(table) = lanes.iter().map(|&id| graph.as_constant(id)).collect::<Option<Vec<_>>>() {
        return graph.pick(&table, index, "a list");
    }
    let index = graph.within(index, lanes.len(), "a vector");
    let picked = bisect(graph, lanes, 0, index);
    if graph.as_constant(index).is_some() || lanes.iter().any(|&id| id != lanes[0]) {
        return picked;
    }
    // All lanes are one node, so `picked` does not read the index. A bad one must still be a fault.
    graph.build(index.less_than(lanes.len() as u64).select(picked, 0))
}

/// A binary search for `index` among `lanes`, which are numbered from `first`.
fn bisect(graph: &mut Graph, lanes: &[Id], first: usize, index: Id) -> Id {
    let (low, high) = lanes.split_at(lanes.len() / 2);
    if low.is_empty() {
        return high[0];
    }
    let middle = first + low.len();
    let is_low = graph.build(index.less_than(middle as u64));
    let of_low = bisect(graph, low, first, index);
    let of_high = bisect(graph, high, middle, index);
    graph.select(is_low, of_low, of_high)
}
