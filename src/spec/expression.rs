//! Binds an expression test.

use super::acceptance::Wanted;
use super::binder::Binder;
use super::code::{identifiers, is_identifier, without_comments};
use super::keys::{self, Data, Formula, Short, refuse};
use super::model::{Code, Column, Domain, Expression, Operand, Oracle, Space};
use super::text::Text;
use crate::diagnostic::Problem;
use crate::formula::{Binding, Graph, Scope};
use crate::value::{Element, Vector};

const MAX_ARGUMENTS: usize = 32;

/// An argument or the result, before it has columns.
struct Slot<'a> {
    name: &'a str,
    keys: Option<&'a keys::Argument>,
    expect: Option<&'a Formula>,
    vector: Vector,
    space: Space,
    /// Whether its width is `N`, as that of `Tn` is.
    follows_width: bool,
}

impl<'a> Binder<'a> {
    pub(super) fn expression(
        &mut self,
        expr: &Text,
        scope: &Scope,
        code: &Code,
    ) -> Option<Expression> {
        let keys = &self.test.keys;
        let listing = self.listing(expr, scope);
        let mut words = listing.as_ref().map(|listing| without_comments(&listing.text));
        if let Some(words) = &mut words {
            words.extend(code.defines.iter().map(|(_, body)| format!(" {body}")));
            words.extend(code.source.as_ref().map(|source| format!(" {}", source.text)));
        }
        let mut scope = Scope::inside(scope);
        let (mut inputs, mut outputs, mut whole) = (Vec::new(), Vec::new(), true);
        match (&keys.expect, self.result_slot()) {
            (Some(_), Some(result)) => outputs.push(result),
            (Some(_), None) => whole = false,
            (None, _) => {
                self.missing::<()>(
                    &self.test.name.span,
                    "this test checks nothing: it has no `expect`",
                );
            }
        }
        for (position, (name, Short(argument))) in keys.args.iter().flatten().enumerate() {
            if position == MAX_ARGUMENTS {
                return self.fail(
                    &name.span,
                    format!("an expression has at most {MAX_ARGUMENTS} arguments"),
                );
            }
            if words
                .as_ref()
                .is_some_and(|words| !identifiers(words).any(|word| word == name.as_str()))
            {
                self.fail::<()>(
                    &name.span,
                    format!("the argument `{name}` is unused: `expr` does not mention it"),
                );
            }
            let reason = format!("`{name}` is an output, and has no value before the launch");
            let slot = self.slot(name, argument);
            scope.bind(name.as_str(), Binding::Unavailable(slot.as_ref().map(|_| reason)));
            whole &= slot.is_some();
            if argument.expect.is_some() { outputs.extend(slot) } else { inputs.extend(slot) }
        }

        let width = self.test.width(self.point);
        let lanewise = inputs.iter().all(|slot| slot.follows_width || slot.vector.width == 1)
            && outputs.iter().all(|slot| slot.vector.width == width)
            && (width == 1 || inputs.iter().any(|slot| slot.follows_width))
            && inputs.iter().all(|slot| slot.keys.is_none_or(|keys| keys.value.is_none()));
        let reported = self.problems.len();
        let mut bound = lanewise.then(|| self.oracle(&inputs, &outputs, false, &scope));
        if !lanewise || (self.crossed_lanes && width > 1) {
            self.problems.truncate(reported);
            bound = Some(self.oracle(&inputs, &outputs, true, &scope));
        }
        let (oracle, inputs, outputs) =
            bound?.filter(|(oracle, ..)| whole && !oracle.results.is_empty())?;
        Some(Expression { expr: listing?, width, inputs, outputs, oracle })
    }

    fn vector(&mut self, text: &Text) -> Option<(Vector, Option<Space>, bool)> {
        let declared = self.declared(text, None)?;
        let (Element::Vector(vector), []) = (declared.element, &declared.extents[..]) else {
            let problem =
                Problem::new(&text.span, "an expression takes and gives scalars and vectors");
            return self.report(problem.help("for buffers and structs, write a kernel test"));
        };
        let other = if self.test.width(self.point) == 2 { 1 } else { 2 };
        let follows_width = self.declared(text, Some(other))?.element != Element::Vector(vector);
        Some((vector, declared.space, follows_width))
    }

    fn result_slot(&mut self) -> Option<Slot<'a>> {
        let test = self.test;
        let (vector, _, follows_width) = match (&test.keys.result, test.scalar(self.point)) {
            (Some(result), _) => self.vector(result)?,
            (None, Some(_)) => self.vector(&test.name.replaced(0..test.name.len(), "Tn"))?,
            (None, None) => {
                return self.missing(&test.name.span, "this test needs `types` or a `result` type");
            }
        };
        Some(Slot {
            name: "",
            keys: None,
            expect: test.keys.expect.as_ref(),
            vector,
            space: Space::Private,
            follows_width,
        })
    }

    fn slot(&mut self, name: &'a Text, keys: &'a keys::Argument) -> Option<Slot<'a>> {
        let for_kernels = [
            "format",
            "pitch",
            "sampler",
            "levels",
            "file",
            "null",
            "expect_file",
            "order",
            "check",
            "scratch",
        ];
        refuse(
            &keys.written,
            &for_kernels,
            "is for the arguments of kernel tests",
            &mut self.problems,
        );
        let expect = match &keys.expect {
            None => {
                refuse(
                    &keys.written,
                    &["tolerance", "where"],
                    "of an argument needs its `expect`",
                    &mut self.problems,
                );
                None
            }
            Some(Data::One(formula)) => {
                refuse(
                    &keys.written,
                    &["value", "range", "hard"],
                    "is for inputs",
                    &mut self.problems,
                );
                Some(formula)
            }
            Some(other) => return self.fail(other.span(), "expected a formula"),
        };
        if !is_identifier(name) {
            return self.fail(&name.span, "an argument's name must be a C identifier");
        }
        let Some(declared) = &keys.r#type else {
            return self.missing(&name.span, "this argument has no `type`");
        };
        let (vector, space, follows_width) = self.vector(declared)?;
        if space.is_some() && (expect.is_none() || space == Some(Space::Constant)) {
            return self.fail(
                &declared.span,
                "only an output has an address space: private, global or local",
            );
        }
        Some(Slot {
            name,
            keys: Some(keys),
            expect,
            vector,
            space: space.unwrap_or(Space::Private),
            follows_width,
        })
    }

    fn domains(&mut self, slot: &Slot, lanes: usize, scope: &Scope) -> Option<Vec<Domain>> {
        let (keys, scalar) = (slot.keys?, slot.vector.scalar);
        let Some(value) = &keys.value else {
            return Some(vec![self.domain(keys, keys.range.as_ref(), scalar, scope); lanes]);
        };
        refuse(
            &keys.written,
            &["range", "hard"],
            "has no effect beside `value`",
            &mut self.problems,
        );
        let entries = value.flatten();
        if entries.is_empty() || (entries.len() > 1 && !entries.len().is_multiple_of(lanes)) {
            return self.fail(
                value.span(),
                format!("this list must have {lanes} entries for each value of {}", slot.vector),
            );
        }
        let bits: Vec<u64> = entries
            .iter()
            .map(|entry| self.listed_value(entry, scalar, scope))
            .collect::<Option<_>>()?;
        let listed =
            |lane: usize| bits.iter().skip(lane % bits.len()).step_by(lanes).copied().collect();
        Some((0..lanes).map(|lane| Domain { listed: listed(lane), ..Domain::default() }).collect())
    }

    fn oracle(
        &mut self,
        inputs: &[Slot],
        outputs: &[Slot],
        row_per_item: bool,
        outer: &Scope,
    ) -> Option<(Oracle, Vec<Operand>, Vec<Operand>)> {
        let lanes_of = |slot: &Slot| if row_per_item { slot.vector.lanes() } else { 1 };
        let operand = |slot: &Slot, column| Operand {
            name: slot.name.into(),
            vector: slot.vector,
            column,
            space: slot.space,
        };
        let has_vectors = self.test.grid.has_vectors()
            && !row_per_item
            && inputs.iter().any(|slot| slot.follows_width);
        let mut scope = Scope::inside(outer);
        let (mut columns, mut input_operands) = (Vec::new(), Vec::new());
        for slot in inputs {
            scope.bind(
                slot.name,
                Binding::Columns {
                    first: columns.len(),
                    vector: slot.vector,
                    shared: !row_per_item,
                },
            );
            input_operands.push(operand(slot, columns.len()));
            let domains = self.domains(slot, lanes_of(slot), outer).unwrap_or_default();
            let (scalar, per_vector) = (slot.vector.scalar, has_vectors && !slot.follows_width);
            columns.extend(domains.into_iter().map(|domain| Column { scalar, domain, per_vector }));
        }
        (self.graph, self.crossed_lanes) = (Graph::default(), false);
        let condition = self.test.keys.r#where.as_ref().and_then(|formula| {
            let holds = self.condition(formula, &scope)?;
            let holds = self.in_all_lanes(&holds);
            match self.graph.as_constant(holds) {
                Some(truth) if !truth.is_true() => {
                    self.fail(&formula.text.span, "this is never true, so the test checks nothing")
                }
                Some(_) => None,
                None => Some((holds, formula.text.span.clone())),
            }
        });
        let test_has_floats = outputs.iter().any(|slot| slot.vector.scalar.is_float());
        let (mut results, mut output_operands, mut whole) = (Vec::new(), Vec::new(), true);
        for slot in outputs {
            let mut scope = Scope::inside(&scope);
            scope.bind_unless_taken("lane", Binding::Lanes(slot.vector.lanes()));
            let defined = slot.keys.and_then(|keys| keys.r#where.as_ref()).and_then(|formula| {
                self.condition(formula, &scope)
                    .and_then(|term| self.fits(term, lanes_of(slot), &formula.text.span))
            });
            let wanted = Wanted {
                scalars: vec![slot.vector.scalar; lanes_of(slot)],
                vector: slot.vector.width > 1,
                tolerance: slot.keys.and_then(|keys| keys.tolerance.as_ref()),
                test_has_floats,
                defined,
            };
            output_operands.push(operand(slot, results.len()));
            let accepted = self.expect(slot.expect?, &wanted, &scope);
            whole &= accepted.is_some();
            results.extend(accepted.into_iter().flatten());
        }
        let graph = std::mem::take(&mut self.graph);
        let oracle = Oracle {
            graph,
            arithmetic: self.arithmetic,
            row_per_item,
            has_vectors,
            columns,
            precondition: condition
                .clone()
                .map(|(value, span)| super::model::Located { value, span }),
            condition,
            results,
        };
        whole.then_some((oracle, input_operands, output_operands))
    }
}
