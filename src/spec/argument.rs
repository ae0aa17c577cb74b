//! Binds one argument of a kernel test: its type and input, then what it must hold afterwards.

use super::acceptance::{Expectation, Wanted};
use super::binder::Binder;
use super::image;
use super::keys::{self, Data, is_set, refuse};
use super::load::has_extension;
use super::model::{Acceptance, Argument, Contents, Fill, Outcome, Predicate, Space};
use super::text::Text;
use crate::diagnostic::Problem;
use crate::formula::{Binding, Expr, Memory, Node, Scope, Term};
use crate::value::{Element, Language, Number, Scalar, Vector};

const INPUT_KEYS: [&str; 4] = ["value", "range", "hard", "file"];
const OUTPUT_KEYS: [&str; 7] =
    ["expect", "expect_file", "order", "check", "where", "tolerance", "scratch"];

/// Adds `i`, and for each dimension `i0`, `i1` and so on, where no argument has those names.
pub(super) fn bind_indices(scope: &mut Scope, shape: &[usize]) {
    let rows = shape.iter().product::<usize>() as u64;
    for name in ["i", "index", "launch.item"] {
        scope.bind_unless_taken(name, Binding::Row { rows, divisor: 1, modulus: rows });
    }
    for (axis, &extent) in shape.iter().enumerate() {
        let divisor = shape[axis + 1..].iter().product::<usize>() as u64;
        scope.bind_unless_taken(
            &format!("i{axis}"),
            Binding::Row { rows, divisor, modulus: extent as u64 },
        );
    }
}

impl Argument {
    pub(super) fn memory(&self, slot: usize) -> Binding {
        Binding::Memory(Memory { slot, element: self.element.clone(), shape: self.shape.clone() })
    }
}

impl Binder<'_> {
    pub(super) fn shape(
        &mut self,
        name: &Text,
        extents: &[Expr],
        element: &Element,
        scope: &Scope,
    ) -> Option<Vec<usize>> {
        let (mut shape, mut bytes) = (Vec::new(), element.size());
        for extent in extents {
            let [length] = self.size_formula(extent, scope)?[..] else {
                return self.fail(&extent.span, "a length is one number");
            };
            shape.push(self.size(length, 1, &format!("the length of `{name}`"), &extent.span)?);
            bytes = bytes.saturating_mul(shape[shape.len() - 1]);
            if bytes > 1 << 60 {
                return self.bad_value(&extent.span, format!("the size of `{name}` overflows"));
            }
        }
        Some(shape)
    }

    pub(super) fn argument(
        &mut self,
        name: &Text,
        keys: &keys::Argument,
        scope: &Scope,
    ) -> Option<Argument> {
        let Some(declared) = &keys.r#type else {
            return self.missing(&name.span, "this argument has no `type`");
        };
        let declared = &self.splice(declared, self.types)?;
        let words: Vec<&str> =
            declared.split('[').next().unwrap_or_default().split_whitespace().collect();
        let language = self.test.language;
        match words.last() {
            Some(&"sampler_t") if language == Language::OpenCl => return self.sampler(name, keys),
            Some(word)
                if word.starts_with(image::prefix(language)) && self.types.get(word).is_none() =>
            {
                return self.image(name, keys, declared, scope);
            }
            _ => refuse(
                &keys.written,
                &["format", "pitch", "sampler", "levels"],
                "is for images and samplers",
                &mut self.problems,
            ),
        }
        let (span, declared) = (&declared.span, self.declared(declared, None)?);
        let (element, space) = (declared.element, declared.space);
        let shape = self.shape(name, &declared.extents, &element, scope)?;
        if shape.is_empty() == space.is_some_and(|space| space != Space::Private) && space.is_some()
        {
            return self.fail(
                span,
                "a global, constant or local argument has a length, and a private one has none",
            );
        }
        if language == Language::Cuda && matches!(space, Some(Space::Local | Space::Constant)) {
            let problem = Problem::new(span, "a CUDA kernel's buffers are all global");
            return self.report(problem.help("the test's `shared` gives bytes of shared memory"));
        }
        let mut argument = Argument { space, ..Argument::new(name, &name.span, element, shape) };
        if space == Some(Space::Local) || (is_set(&keys.null) && !argument.shape.is_empty()) {
            let why = "has no effect on local memory or a null pointer";
            refuse(
                &keys.written,
                &[&INPUT_KEYS[..], &OUTPUT_KEYS].concat(),
                why,
                &mut self.problems,
            );
        } else if argument.shape.is_empty() {
            refuse(
                &keys.written,
                &[&OUTPUT_KEYS[..], &["null"]].concat(),
                "needs a buffer, such as `float[n]`",
                &mut self.problems,
            );
            argument.contents = self.contents(keys, &argument, scope)?;
        } else {
            argument.contents = self.contents(keys, &argument, scope)?;
        }
        Some(argument)
    }

    pub(super) fn contents(
        &mut self,
        keys: &keys::Argument,
        argument: &Argument,
        outer: &Scope,
    ) -> Option<Contents> {
        if let Some(file) = &keys.file {
            refuse(
                &keys.written,
                &["value", "range", "hard"],
                "has no effect beside `file`",
                &mut self.problems,
            );
            return self.path(file, outer).map(Contents::File);
        }
        let mut scope = Scope::inside(outer);
        bind_indices(&mut scope, &argument.shape);
        let fills = self.fills(keys, &argument.leaves, argument.elements(), &scope);
        let has_input = keys.value.is_some() || keys.range.is_some() || keys.hard.is_some();
        let is_output = keys.expect.is_some()
            || keys.expect_file.is_some()
            || keys.check.is_some()
            || is_set(&keys.scratch);
        let filled = fills.into_iter().zip(&argument.leaves).map(|(fill, leaf)| match fill {
            Some(fill) => fill,
            None if is_output && !has_input => Fill::Unwritten,
            None => Fill::Drawn(self.domain(keys, None, leaf.scalar, outer)),
        });
        Some(Contents::Leaves(filled.collect()))
    }

    /// The value of an argument that is passed by value, if formulas can have it as a constant.
    pub(super) fn constant_value(&self, argument: &Argument) -> Option<Binding> {
        let (Element::Vector(Vector { scalar, .. }), Contents::Leaves(fills), []) =
            (&argument.element, &argument.contents, &argument.shape[..])
        else {
            return None;
        };
        let lanes = fills.iter().map(|fill| match fill {
            Fill::Formula(id) => {
                Some(self.graph.as_constant(*id)?.to_bits(*scalar, Default::default()))
            }
            Fill::Drawn(domain) => domain.listed.first().copied(),
            Fill::Unwritten => None,
        });
        // A subnormal stays an input, which the device may flush.
        let normal = |bits: &u64| scalar.format().is_none_or(|f| !f.is_subnormal(f.decode(*bits)));
        let numbers = lanes.map(|bits| Some(Number::from_bits(*scalar, bits.filter(normal)?)));
        Some(Binding::Constants(numbers.collect::<Option<_>>()?, Some(*scalar)))
    }

    /// Fills in the outcomes and predicates of a buffer; `file_slot` is that of its expected file.
    pub(super) fn outcomes(
        &mut self,
        keys: &keys::Argument,
        argument: &mut Argument,
        file_slot: usize,
        test_has_floats: bool,
        outer: &Scope,
    ) -> Option<()> {
        let mut scope = Scope::inside(outer);
        bind_indices(&mut scope, &argument.shape);
        let leaves = argument.leaves.clone();
        let mut whole = Scope::inside(&scope);
        whole.bind_unless_taken("lane", Binding::Lanes(leaves.len()));
        let defined = keys.r#where.as_ref().and_then(|formula| {
            self.condition(formula, &whole)
                .and_then(|term| self.fits(term, leaves.len(), &formula.text.span))
        });
        let wanted = |positions: &[usize]| Wanted {
            scalars: positions.iter().map(|&position| leaves[position].scalar).collect(),
            vector: positions.iter().all(|&position| leaves[position].is_lane),
            tolerance: keys.tolerance.as_ref(),
            test_has_floats,
            defined: defined
                .as_ref()
                .map(|term| Term::of(positions.iter().map(|&p| term.lane(p)).collect(), None)),
        };
        let mut accepted: Vec<Option<Acceptance>> = vec![None; leaves.len()];
        let mut whole_expectation = true;
        if let Some(file) = &keys.expect_file {
            refuse(
                &keys.written,
                &["expect"],
                "has no effect beside `expect_file`",
                &mut self.problems,
            );
            let term = self.expected_file(file, argument, file_slot, outer)?;
            let all: Vec<usize> = (0..leaves.len()).collect();
            accepted = self
                .acceptances(Expectation::given(term, &file.span), &wanted(&all), &whole)?
                .into_iter()
                .map(Some)
                .collect();
        } else if let Some(expect) = &keys.expect {
            for (positions, data) in self.by_field(expect, &leaves) {
                let found = self.expected(data, argument.elements(), &wanted(&positions), &scope);
                whole_expectation &= found.is_some();
                positions
                    .into_iter()
                    .zip(found.into_iter().flatten())
                    .for_each(|(p, found)| accepted[p] = Some(found));
            }
        } else {
            refuse(&keys.written, &["tolerance", "order"], "needs `expect`", &mut self.problems);
            if keys.check.is_none() {
                refuse(&keys.written, &["where"], "needs `expect` or `check`", &mut self.problems);
            }
        }
        for formula in keys.check.iter().flat_map(|list| list.iter()) {
            let Some(holds) = self.condition(formula, &whole) else { continue };
            let (holds, span) = (self.in_all_lanes(&holds), formula.text.span.clone());
            if self.graph.as_constant(holds).is_some() {
                self.fail::<()>(&span, "this does not depend on the results, so it checks nothing");
            }
            argument.predicates.push(Predicate {
                holds,
                defined: defined.as_ref().map(|term| self.in_all_lanes(term)),
                span,
            });
        }
        let any_order = self.any_order(keys, &leaves);
        for (position, acceptance) in accepted.into_iter().enumerate() {
            let unwritten = matches!(&argument.contents, Contents::Leaves(fills) if fills[position] == Fill::Unwritten);
            argument.outcomes.push(match acceptance {
                Some(acceptance)
                    if any_order
                        && (acceptance.has_tolerance() || acceptance.alternatives.len() > 1) =>
                {
                    return self.fail(
                        &acceptance.span,
                        "values in any order are compared exactly, with no tolerance or `either`",
                    );
                }
                Some(acceptance) if any_order => Outcome::Permutation(acceptance),
                Some(acceptance) => Outcome::Equal(acceptance),
                None if is_set(&keys.scratch) => Outcome::Anything,
                None if keys.check.is_some() => {
                    Outcome::Written { defined: defined.as_ref().map(|term| term.lane(position)) }
                }
                None if unwritten && whole_expectation => {
                    let message = format!(
                        "`{}{}` has no input and no `expect`",
                        argument.name, leaves[position].path
                    );
                    return self.report(
                        Problem::new(&argument.span, message)
                            .help("give it one, or say `scratch = true`"),
                    );
                }
                None => Outcome::Unchanged,
            });
        }
        whole_expectation.then_some(())
    }

    fn any_order(&mut self, keys: &keys::Argument, leaves: &[crate::value::Leaf]) -> bool {
        let Some(order) = &keys.order else { return false };
        if order.as_str() != "any" || (leaves.len() > 1 && keys.r#where.is_some()) {
            self.fail::<()>(
                &order.span,
                "`order` can only be \"any\", and with `where` only for scalar elements",
            );
        }
        true
    }

    fn expected(
        &mut self,
        data: &Data,
        elements: usize,
        wanted: &Wanted,
        outer: &Scope,
    ) -> Option<Vec<Acceptance>> {
        let lanes = wanted.scalars.len();
        let mut scope = Scope::inside(outer);
        scope.bind_unless_taken("lane", Binding::Lanes(lanes));
        if let Data::One(formula) = data {
            return self.expect(formula, wanted, &scope);
        }
        let entries = self.entries(data, elements, lanes)?;
        let row = self.graph.add(Node::Row { rows: elements as u64 });
        let mut picks = Vec::new();
        for (lane, &scalar) in wanted.scalars.iter().enumerate() {
            let number = |entry: &&keys::Formula| {
                self.check_literal(entry, scalar)?;
                self.constant(entry, outer)
                    .and_then(|number| self.storable(number, scalar, &entry.text.span))
            };
            let table: Vec<Number> =
                entries.iter().skip(lane).step_by(lanes).map(number).collect::<Option<_>>()?;
            picks.push(self.graph.pick(&table, row, "the list"));
        }
        self.acceptances(Expectation::given(Term::of(picks, None), data.span()), wanted, &scope)
    }

    /// Reals from a `.npy` file are read as doubles, so that a finer reference keeps its precision.
    /// In a recording the results of the first launch stand in for the file.
    fn expected_file(
        &mut self,
        file: &Text,
        argument: &mut Argument,
        slot: usize,
        scope: &Scope,
    ) -> Option<Term> {
        let (source, recording) = (&self.spec.source, self.spec.source.recording);
        let path = if recording {
            source.folder.join(self.splice(file, scope)?.as_str())
        } else {
            self.path(file, scope).or_else(|| {
                self.problems.last_mut()?.help =
                    Some("`ocl-spec record` writes it from a device that you trust".into());
                None
            })?
        };
        let element = match argument.element {
            ref same if recording => same.clone(),
            Element::Vector(vector) if vector.scalar.is_float() && has_extension(&path, "npy") => {
                Element::Vector(Vector { scalar: Scalar::Double, ..vector })
            }
            ref same => same.clone(),
        };
        let (index, stride) =
            (self.graph.add(Node::Row { rows: argument.elements() as u64 }), element.size());
        let loads = element.leaves().into_iter().map(|leaf| {
            self.graph.add(Node::Load {
                slot,
                scalar: leaf.scalar,
                index,
                stride,
                offset: leaf.offset,
            })
        });
        let term = Term::of(loads.collect(), None);
        if recording {
            argument.record_to = Some(path)
        } else {
            argument.expected_file = Some((path.clone(), element.clone()));
            argument.expect_file = Some(super::model::ExpectedFile { path, element })
        }
        Some(term)
    }
}
