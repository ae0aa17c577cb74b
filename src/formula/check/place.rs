//! Checks indexing, fields and lanes.

use super::{Checker, Locals, Term, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::graph::{Graph, Id, Node};
use crate::formula::scope::Memory;
use crate::formula::syntax::{Expr, Form};
use crate::value::Element;

pub const MAX_LANES: usize = 4096;

/// A part of a buffer, at byte `offset + index × stride`, that has not been read yet.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    name: String,
    slot: usize,
    pub element: Element,
    pub shape: Vec<usize>,
    /// The whole buffer, which one index may address flat whatever its shape.
    whole: bool,
    index: Id,
    stride: usize,
    offset: usize,
}

impl Place {
    pub fn new(name: &str, memory: &Memory, graph: &mut Graph) -> Place {
        let Memory { slot, element, shape } = memory.clone();
        let (name, whole, index) = (name.into(), !shape.is_empty(), graph.int(0));
        Place { name, slot, element, shape, whole, index, stride: 0, offset: 0 }
    }

    fn subscript(mut self, index: Id, graph: &mut Graph) -> Place {
        let length = self.shape.remove(0) as u64;
        let index = graph.add(Node::Within { index, length, name: self.name.as_str().into() });
        let stride = self.element.size() * self.shape.iter().product::<usize>();
        let unit = if self.stride.is_multiple_of(stride) { stride } else { 1 };
        let parts = [(self.index, self.stride), (index, stride)].map(|(index, stride)| {
            let factor = graph.int((stride / unit) as u64);
            graph.call("*", &[index, factor])
        });
        Place { index: graph.call("+", &parts), stride: unit, whole: false, ..self }
    }
}

fn swizzle(name: &str, width: usize) -> Option<Vec<usize>> {
    let half = width.next_power_of_two() / 2;
    match name {
        "lo" => Some((0..half).collect()),
        "hi" => Some((half..2 * half).collect()),
        "even" => Some((0..half).map(|n| 2 * n).collect()),
        "odd" => Some((0..half).map(|n| 2 * n + 1).collect()),
        _ if name.len() > 1 && name.starts_with(['s', 'S']) => {
            name[1..].chars().map(|digit| Some(digit.to_digit(16)? as usize)).collect()
        }
        _ => ["xyzw", "rgba"].iter().find_map(|set| name.chars().map(|c| set.find(c)).collect()),
    }
}

impl Checker<'_> {
    pub(super) fn load(&mut self, place: Place, span: &Span) -> Option<Term> {
        let Place { name, slot, index, stride, .. } = &place;
        if place.whole {
            let problem = Problem::new(span, format!("`{name}` is a buffer, not a number"));
            return self.report(problem.help(format!("index it: `{name}[i]`")));
        }
        let (leaves, count) = (place.element.leaves(), place.shape.iter().product::<usize>());
        if leaves.is_empty() || leaves.len().saturating_mul(count) > MAX_LANES {
            return self.fail(span, format!("this part of `{name}` has no numbers, or too many"));
        }
        let offsets = (0..count).map(|position| place.offset + position * place.element.size());
        let loads = offsets
            .flat_map(|base| leaves.iter().map(move |leaf| (leaf.scalar, base + leaf.offset)));
        let lanes = loads.map(|(scalar, offset)| {
            self.graph.add(Node::Load {
                slot: *slot,
                scalar,
                index: *index,
                stride: *stride,
                offset,
            })
        });
        Some(Term::of(lanes.collect(), Some(leaves[0].scalar)))
    }

    /// The lanes of `terms`, one after the other.
    pub(super) fn join(&mut self, terms: &[Term], span: &Span) -> Option<Value> {
        self.refuse_leeway(terms, span)?;
        let width: usize = terms.iter().map(|term| term.width).sum();
        if width == 0 || width > MAX_LANES {
            return self.fail(span, format!("a list has from 1 to {MAX_LANES} numbers"));
        }
        self.crossed_lanes |= terms.iter().any(|term| self.is_input(term));
        let lanes = terms.iter().flat_map(|term| (0..term.width).map(|lane| term.lane(lane)));
        Some(Value::Term(self.with_storage(Term::of(lanes.collect(), None), terms)))
    }

    pub(super) fn is_input(&self, term: &Term) -> bool {
        term.lanes.iter().any(|&id| self.graph.varies_by_row(id))
    }

    pub(super) fn integer(&mut self, expr: &Expr, locals: &Locals, role: &str) -> Option<Term> {
        let term = self.number(expr, locals)?;
        if !self.is_real(&term) {
            return Some(term);
        }
        // `4.0` is as good as `4`.
        match self
            .graph
            .as_constant(term.lane(0))
            .filter(|_| term.width == 1)
            .and_then(|n| n.whole())
        {
            Some(n) => Some(Term::scalar(self.graph.constant(crate::value::Number::Int(n)))),
            None => self.report(
                Problem::new(&expr.span, format!("{role} must be an integer, but this is a real"))
                    .help("cast it: `int(...)`"),
            ),
        }
    }

    pub(super) fn index(&mut self, expr: &Expr, locals: &Locals) -> Option<Value> {
        let mut subscripts = Vec::new();
        let mut base = expr;
        while let Form::Index = base.form {
            subscripts.insert(0, &base.operands[1]);
            base = &base.operands[0];
        }
        let value = match &base.form {
            // A buffer named `i` leaves the index its name, so that `i[i]` works.
            Form::Name(name) if let Some(buffer) = self.lookup(&format!("{name}[]")) => {
                self.bound(name, buffer, &base.span)
            }
            _ => self.value(base, locals),
        };
        let indices: Vec<_> =
            subscripts.iter().map(|s| self.integer(s, locals, "an index")).collect();
        let mut value = value?;
        if let Value::Place(place) = &mut value
            && place.whole
            && indices.len() == 1
        {
            place.shape = vec![place.shape.iter().product()];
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
            Value::Place(place) if !place.shape.is_empty() => {
                let mut elements = Vec::new();
                for lane in 0..index.width {
                    let element = place.clone().subscript(index.lane(lane), self.graph);
                    elements.push(self.load(element, span)?);
                }
                self.join(&elements, span)
            }
            other => {
                let vector = self.read(other, span)?;
                self.refuse_leeway(std::slice::from_ref(&vector), span)?;
                self.crossed_lanes |= self.is_input(&vector);
                let picked =
                    self.zip(&[index], span, |graph, index| pick_lane(graph, &vector, index[0]))?;
                Some(Value::Term(Term { storage: vector.storage, truth: vector.truth, ..picked }))
            }
        }
    }

    pub(super) fn field(&mut self, name: &str, expr: &Expr, locals: &Locals) -> Option<Value> {
        let base = &expr.operands[0];
        if let Form::Name(record) = &base.form
            && !locals.iter().any(|(local, _)| local == record)
        {
            let dotted = format!("{record}.{name}");
            if let Some(binding) = self.lookup(&dotted) {
                return self.bound(&dotted, binding, &expr.span);
            }
            if record == "launch" && self.lookup(record).is_none() {
                return self.fail(
                    &expr.span,
                    "only a kernel test's `expect` and `check` have a work-item",
                );
            }
            if ["device", "kernel", "got"].contains(&record.as_str())
                && self.lookup(record).is_none()
            {
                return self.report(Problem::unknown(
                    &expr.span,
                    "name",
                    &dotted,
                    self.scope.names(),
                ));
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
                self.refuse_leeway(std::slice::from_ref(&vector), &expr.head)?;
                self.crossed_lanes |= self.is_input(&vector);
                let lanes = swizzle(name, vector.width);
                match lanes
                    .filter(|lanes| !lanes.is_empty() && lanes.iter().all(|&l| l < vector.width))
                {
                    Some(lanes) => {
                        let picked = Term::of(
                            lanes.iter().map(|&l| vector.lane(l)).collect(),
                            vector.storage,
                        );
                        Some(Value::Term(Term { truth: vector.truth, ..picked }))
                    }
                    None => self.fail(
                        &expr.head,
                        format!("a value of {} lanes has no `.{name}`", vector.width),
                    ),
                }
            }
        }
    }

    fn member(&mut self, place: Place, name: &str, span: &Span) -> Option<Value> {
        let Element::Struct(layout) = &place.element else { return None };
        let Some(field) = layout.fields.iter().find(|field| field.name == name) else {
            return self.report(Problem::unknown(
                span,
                "field",
                name,
                layout.fields.iter().map(|f| &f.name),
            ));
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

fn pick_lane(graph: &mut Graph, vector: &Term, index: Id) -> Id {
    let lanes: Vec<Id> = (0..vector.width).map(|lane| vector.lane(lane)).collect();
    if let Some(table) = lanes.iter().map(|&id| graph.as_constant(id)).collect::<Option<Vec<_>>>() {
        return graph.pick(&table, index, "a list");
    }
    let index =
        graph.add(Node::Within { index, length: lanes.len() as u64, name: "a vector".into() });
    let picked = bisect(graph, &lanes, 0, index);
    // Keeps the fault of a bad index even where all lanes are the same node.
    if graph.as_constant(index).is_some() || lanes.iter().any(|&id| id != lanes[0]) {
        return picked;
    }
    let (end, unreached) = (graph.int(lanes.len() as u64), graph.int(0));
    let inside = graph.call("<", &[index, end]);
    graph.select(inside, picked, unreached)
}

fn bisect(graph: &mut Graph, lanes: &[Id], first: usize, index: Id) -> Id {
    let (low, high) = lanes.split_at(lanes.len() / 2);
    if low.is_empty() {
        return high[0];
    }
    let middle = graph.int((first + low.len()) as u64);
    let below = graph.call("<", &[index, middle]);
    let (low, high) =
        (bisect(graph, low, first, index), bisect(graph, high, first + low.len(), index));
    graph.select(below, low, high)
}
