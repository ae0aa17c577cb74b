//! Binds what a buffer must hold after the launches: `expect`, `expect_file`, `check` and `order`.

use super::acceptance::{Expectation, OutputLanes};
use super::binder::Binder;
use super::contents::FieldData;
use super::names::{with_indices, with_lanes};
use crate::diagnostic::Problem;
use crate::formula::{Binding, Memory, Node, Scope, Term};
use crate::spec::Text;
use crate::spec::file::keys::{ArgumentKeys, Data, is_set};
use crate::spec::file::load::has_extension;
use crate::spec::model::{Acceptance, Argument, ExpectedFile, Fill, Postcondition, Predicate};
use crate::value::{Element, Leaf, Scalar, Vector};

/// What `expect` or `expect_file` says of each leaf of a buffer.
struct ExpectedLeaves {
    /// `None` for a leaf of which it says nothing.
    acceptances: Vec<Option<Acceptance>>,
    /// False if some of it has a problem, so that it may be meant to cover more leaves.
    is_complete: bool,
}

/// The leaves at `positions`, as lanes for one formula. `defined` has a lane for every leaf.
fn lanes_of<'k>(
    keys: &'k ArgumentKeys,
    leaves: &[Leaf],
    positions: &[usize],
    defined: Option<&Term>,
    written: &[Node],
) -> OutputLanes<'k> {
    let chosen = |term: &Term| positions.iter().map(|&position| term.lane(position)).collect();
    OutputLanes {
        scalars: positions.iter().map(|&position| leaves[position].scalar).collect(),
        is_vector: positions.iter().all(|&position| leaves[position].is_lane),
        tolerance: keys.own_tolerance(),
        written: Some(positions.iter().map(|&position| written[position].clone()).collect()),
        defined: defined.map(|term| Term::of(chosen(term), None)),
    }
}

/// Reals from a `.npy` file are read as doubles, so that a finer reference keeps its precision.
fn as_read_from_npy(element: Element) -> Element {
    match element {
        Element::Vector(vector) if vector.scalar.is_float() => {
            Element::Vector(Vector { scalar: Scalar::Double, ..vector })
        }
        other => other,
    }
}

impl Binder<'_> {
    /// Gives a buffer its postconditions and predicates. `file_slot` is that of its expected file.
    pub(super) fn add_postconditions(
        &mut self,
        keys: &ArgumentKeys,
        buffer: &mut Argument,
        file_slot: usize,
        outer: &Scope,
    ) -> Option<()> {
        let leaves = buffer.leaves.len();
        let of_element = with_indices(outer, &buffer.shape);
        let of_leaf = with_lanes(&of_element, leaves);
        let defined =
            keys.r#where.as_ref().and_then(|formula| self.holds_by_lane(formula, leaves, &of_leaf));
        let defined = defined.as_ref();

        let written = self.written_leaves(buffer, outer);
        let given = match (&keys.expect_file, &keys.expect) {
            (Some(file), _) => {
                self.refuse(&keys.written, &["expect"], "has no effect beside `expect_file`");
                Some((self.expected_file(file, buffer, file_slot, outer)?, &file.span))
            }
            (None, Some(expect)) if self.test.keys.refers(keys) => {
                Some((self.expected_of_reference(buffer, file_slot), expect.span()))
            }
            (None, _) => None,
        };
        let expected = if let Some((term, span)) = given {
            let lanes =
                lanes_of(keys, &buffer.leaves, &Vec::from_iter(0..leaves), defined, &written);
            let all = self.acceptances(Expectation::given(term, span), &lanes, &of_leaf)?;
            ExpectedLeaves { acceptances: all.into_iter().map(Some).collect(), is_complete: true }
        } else {
            self.expected_leaves(keys, buffer, defined, &written, &of_element)
        };
        buffer.predicates = self.predicates(keys, defined, &of_leaf);
        self.check_order(keys, leaves);

        for (position, acceptance) in expected.acceptances.into_iter().enumerate() {
            let is_unwritten =
                buffer.fills().is_some_and(|fills| fills[position] == Fill::Unwritten);
            buffer.outcomes.push(match acceptance {
                Some(acceptance) if keys.order.is_some() => self.permutation(acceptance)?,
                Some(acceptance) if acceptance.nmse.is_some() => {
                    Postcondition::Normwise(acceptance)
                }
                Some(acceptance) => Postcondition::Equal(acceptance),
                None if is_set(&keys.scratch) => Postcondition::Anything,
                None if keys.check.is_some() => {
                    Postcondition::Written { defined: defined.map(|term| term.lane(position)) }
                }
                None if is_unwritten && expected.is_complete => {
                    let path = &buffer.leaves[position].path;
                    let message = format!("`{}{path}` has no input and no `expect`", buffer.name);
                    let problem = Problem::new(&buffer.span, message);
                    return self.report(problem.help("give it one, or say `scratch = true`"));
                }
                None => Postcondition::Unchanged,
            });
        }
        expected.is_complete.then_some(())
    }

    /// The nodes that would read each leaf of element `i` after the launches.
    fn written_leaves(&mut self, buffer: &Argument, scope: &Scope) -> Vec<Node> {
        let Some(&Binding::Memory(Memory { slot, .. })) =
            scope.get(&format!("got.{}", buffer.name))
        else {
            unreachable!("every buffer has results")
        };
        let index = self.graph.add(Node::Row { rows: buffer.elements() as u64 });
        let stride = buffer.element.size();
        let load = |&Leaf { scalar, offset, .. }: &Leaf| Node::Load {
            slot,
            scalar,
            index,
            stride,
            offset,
        };
        buffer.leaves.iter().map(load).collect()
    }

    /// What `expect` says, if there is that key.
    fn expected_leaves(
        &mut self,
        keys: &ArgumentKeys,
        buffer: &Argument,
        defined: Option<&Term>,
        written: &[Node],
        outer: &Scope,
    ) -> ExpectedLeaves {
        if keys.expect.is_none() {
            self.refuse(&keys.written, &["tolerance", "order"], "needs `expect`");
            if keys.check.is_none() {
                self.refuse(&keys.written, &["where"], "needs `expect` or `check`");
            }
        }
        let mut expected =
            ExpectedLeaves { acceptances: vec![None; buffer.leaves.len()], is_complete: true };
        for FieldData { positions, data } in self.by_field(keys.expect.as_ref(), &buffer.leaves) {
            let lanes = lanes_of(keys, &buffer.leaves, &positions, defined, written);
            let scope = with_lanes(outer, positions.len());
            let found = match data {
                Data::One(formula) => self.expect(formula, &lanes, &scope),
                list => self
                    .expected_list(list, buffer.elements(), &lanes.scalars, outer)
                    .and_then(|expectation| self.acceptances(expectation, &lanes, &scope)),
            };
            expected.is_complete &= found.is_some();
            for (position, acceptance) in positions.into_iter().zip(found.into_iter().flatten()) {
                expected.acceptances[position] = Some(acceptance);
            }
        }
        expected
    }

    fn expected_list(
        &mut self,
        list: &Data,
        elements: usize,
        scalars: &[Scalar],
        scope: &Scope,
    ) -> Option<Expectation> {
        let by_lane = self.entries_by_lane(list, elements, scalars.len())?;
        let index = self.graph.add(Node::Row { rows: elements as u64 });
        let mut lanes = Vec::new();
        for (entries, &scalar) in by_lane.into_iter().zip(scalars) {
            let mut values = Vec::new();
            for entry in entries {
                self.check_literal(entry, scalar)?;
                let number = self.constant(entry, scope)?;
                values.push(self.storable(number, scalar, &entry.text.span)?);
            }
            lanes.push(self.graph.pick(&values, index, "the list"));
        }
        Some(Expectation::given(Term::of(lanes, None), list.span()))
    }

    /// Notes the file in `buffer`, and gives its element `i`. In a recording the file is yet to be
    /// written, and the results of the first launch stand in for it.
    fn expected_file(
        &mut self,
        file: &Text,
        buffer: &mut Argument,
        slot: usize,
        scope: &Scope,
    ) -> Option<Term> {
        let mut element = buffer.element.clone();
        if self.spec.source.recording {
            buffer.record_to = Some(self.any_path(file, scope)?);
        } else {
            let Some(path) = self.path(file, scope) else {
                let help = "`ocl-spec record` writes it from a device that you trust";
                self.problems.last_mut()?.help = Some(help.into());
                return None;
            };
            if has_extension(&path, "npy") {
                element = as_read_from_npy(element);
            }
            buffer.expect_file = Some(ExpectedFile { path, element: element.clone() });
        }
        Some(self.expected_element(buffer, &element, slot))
    }

    /// Notes in `buffer` that the test's reference computes it, and gives its element `i`.
    fn expected_of_reference(&mut self, buffer: &mut Argument, slot: usize) -> Term {
        let mut element = buffer.element.clone();
        if self.test.reference_kernel.is_none() {
            element = as_read_from_npy(element);
        }
        let term = self.expected_element(buffer, &element, slot);
        buffer.reference_element = Some(element);
        term
    }

    /// Element `i` of the expected values of `buffer`, which are in memory at `slot`.
    fn expected_element(&mut self, buffer: &Argument, element: &Element, slot: usize) -> Term {
        let index = self.graph.add(Node::Row { rows: buffer.elements() as u64 });
        let stride = element.size();
        let loads = element.leaves().into_iter().map(|Leaf { scalar, offset, .. }| {
            self.graph.add(Node::Load { slot, scalar, index, stride, offset })
        });
        Term::of(loads.collect(), None)
    }

    /// The formulas of `check`.
    fn predicates(
        &mut self,
        keys: &ArgumentKeys,
        defined: Option<&Term>,
        scope: &Scope,
    ) -> Vec<Predicate> {
        let mut predicates = Vec::new();
        for formula in keys.check.iter().flatten() {
            let Some(holds) = self.holds(formula, scope) else { continue };
            let span = formula.text.span.clone();
            if self.graph.as_constant(holds).is_some() {
                self.complain(&span, "this does not depend on the results, so it checks nothing");
            }
            let defined = defined.map(|term| self.in_all_lanes(term));
            predicates.push(Predicate { holds, defined, span });
        }
        predicates
    }

    fn check_order(&mut self, keys: &ArgumentKeys, leaves: usize) {
        if let Some(order) = &keys.order
            && (order.as_str() != "any" || (leaves > 1 && keys.r#where.is_some()))
        {
            let message = "`order` can only be \"any\", and with `where` only for scalar elements";
            self.complain(&order.span, message);
        }
    }

    fn permutation(&mut self, acceptance: Acceptance) -> Option<Postcondition> {
        if acceptance.has_tolerance()
            || acceptance.nmse.is_some()
            || acceptance.alternatives.len() > 1
        {
            let message = "values in any order are compared exactly, with no tolerance or `either`";
            return self.fail(&acceptance.span, message);
        }
        Some(Postcondition::Permutation(acceptance))
    }
}
