//! Binds a kernel test.

use super::binder::Binder;
use super::keys::{Short, is_set, refuse};
use super::model::{Argument, Code, Contents, Fill, Kernel, Opaque, Outcome};
use super::tolerance::draw;
use crate::diagnostic::Problem;
use crate::formula::{Binding, Draw, Node, Scope};
use crate::value::{Language, Scalar};

const MAX_ARGUMENTS: usize = 256;

/// A buffer called `i` can only be indexed, so the bare name stays the index.
fn bind_argument(scope: &mut Scope, name: &str, is_buffer: bool, binding: Binding) {
    let indexed_only = is_buffer && ["i", "index", "lane"].contains(&name);
    scope.bind(if indexed_only { format!("{name}[]") } else { name.into() }, binding);
}

impl Binder<'_> {
    pub(super) fn kernel(&mut self, outer: &Scope, code: &Code) -> Option<Kernel> {
        let (keys, name_span) = (&self.test.keys, &self.test.name.span);
        if keys.source.is_none() && keys.file.is_none() {
            return self
                .missing(name_span, "a test needs `expr`, or a kernel in `source` or `file`");
        }
        let mut spliced = |text: &Option<super::Text>| {
            let text = text.as_ref()?;
            Some((self.splice(text, outer)?.to_string(), text.span.clone()))
        };
        let [build_error, api_error, printf] =
            [&keys.expect_build_error, &keys.expect_error, &keys.expect_printf].map(&mut spliced);
        let build_error =
            build_error.and_then(|(pattern, span)| Some((self.regex(&pattern, &span)?, span)));
        if let Some((_, span)) = api_error
            .as_ref()
            .filter(|(name, _)| !name.starts_with("CL_") && !name.starts_with("CUDA_"))
        {
            self.fail::<()>(
                span,
                "expected the name of an error, such as `CL_INVALID_WORK_GROUP_SIZE`",
            );
        }
        let mut kernel = Kernel {
            graph: Default::default(),
            arithmetic: self.arithmetic,
            arguments: Vec::new(),
            launches: Vec::new(),
            rounds: 1,
            expect_build_error: build_error
                .clone()
                .map(|(value, span)| super::model::Located { value, span }),
            expect_printf: printf
                .clone()
                .map(|(value, span)| super::model::Located { value, span }),
            expect_status: api_error.clone().map(|(name, span): (String, _)| {
                super::model::ExpectedStatus { is_success: name.ends_with("_SUCCESS"), name, span }
            }),
            build_error,
            api_error,
            printf,
            uses_adjusted_size: false,
            checks_types: keys.check_types.as_ref().is_none_or(|flag| flag.0),
            expects_mismatch: is_set(&keys.expect_mismatch),
        };
        if is_set(&keys.expect_build) {
            let idle = [
                "args",
                "global",
                "grid",
                "launch",
                "expect_build_error",
                "expect_error",
                "expect_printf",
                "expect_mismatch",
            ];
            refuse(&keys.written, &idle, "has no effect beside `expect_build`", &mut self.problems);
        } else if keys.expect_build_error.is_none() {
            self.arguments_and_launches(&mut kernel, outer)?;
        }
        kernel.uses_adjusted_size = self.used_limits() && self.used_adjusted_size;
        kernel.graph = std::mem::take(&mut self.graph);
        (code.source.is_some() || code.spirv.is_some()).then_some(kernel)
    }

    fn arguments_and_launches(&mut self, kernel: &mut Kernel, outer: &Scope) -> Option<()> {
        let declared: Vec<_> = self.test.keys.args.iter().flatten().collect();
        let count = declared.len();
        if count > MAX_ARGUMENTS {
            return self.fail(
                &self.test.name.span,
                format!("a test has at most {MAX_ARGUMENTS} arguments"),
            );
        }
        // In sizes and inputs an axis hides an argument of its name, so that `n = { value = "n" }` works.
        let mut before = Scope::inside(outer);
        let mut arguments: Vec<Option<Argument>> = (0..count).map(|_| None).collect();
        let by_value_first =
            |&slot: &usize| declared[slot].1.0.r#type.as_ref().is_some_and(|t| t.contains('['));
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(by_value_first);
        for slot in order {
            let (name, Short(keys)) = declared[slot];
            arguments[slot] = self.argument(name, keys, &before);
            if outer.get(name).is_none() {
                let is_buffer =
                    arguments[slot].as_ref().is_some_and(|argument| !argument.shape.is_empty());
                bind_argument(
                    &mut before,
                    name,
                    is_buffer,
                    self.value_before(arguments[slot].as_ref(), slot),
                );
            }
        }
        let launches = self.launches(&before);
        let of_list = self.test.keys.repeat.as_ref().filter(|_| self.test.keys.launch.is_some());
        let rounds = self.repeats(of_list, &before);
        self.note_inputs(&arguments);

        let mut after = Scope::inside(outer);
        for (slot, ((name, _), argument)) in declared.iter().zip(&arguments).enumerate() {
            let is_buffer = argument.as_ref().is_some_and(|argument| !argument.shape.is_empty());
            bind_argument(&mut after, name, is_buffer, self.value_before(argument.as_ref(), slot));
            if let Some(image) = argument.as_ref().and_then(Argument::image) {
                after.bind(format!("{name}.texture"), Binding::Texture(image.texture));
                after.bind(format!("{name}.sampler"), Binding::Text(image.sampler_words.clone()));
            }
            let got = argument
                .as_ref()
                .map(|argument| argument.is_buffer().then(|| argument.memory(count + slot)));
            if let Some(binding) = got.unwrap_or(Some(Binding::Unavailable(None))) {
                after.bind(format!("got.{name}"), binding);
            }
        }
        self.bind_geometry(launches.as_ref().and_then(|launches| launches.last()), &mut after);
        let is_float_output = |(argument, (_, Short(keys))): (
            &Option<Argument>,
            &(_, &Short<super::keys::Argument>),
        )| {
            let floats = argument.iter().any(|argument| match argument.image() {
                Some(image) => image.texture.colour().scalar.is_float(),
                None => argument.leaves.iter().any(|leaf| leaf.scalar.is_float()),
            });
            floats && (keys.expect.is_some() || keys.expect_file.is_some())
        };
        let has_floats = arguments.iter().zip(&declared).any(is_float_output);
        let mut whole = true;
        for (slot, argument) in arguments.iter_mut().enumerate() {
            if let Some(argument) = argument.as_mut().filter(|argument| argument.is_buffer()) {
                let keys = &declared[slot].1.0;
                let bound = if argument.image().is_some() && keys.expect.is_some() {
                    self.written_image(keys, argument, count + slot, has_floats, &after)
                } else {
                    self.outcomes(keys, argument, 2 * count + slot, has_floats, &after)
                };
                whole &= bound.is_some();
            }
        }
        kernel.arguments = arguments.into_iter().collect::<Option<_>>().filter(|_| whole)?;
        kernel.launches = launches?;
        kernel.rounds = rounds?;
        self.check_coverage(kernel)
    }

    /// Keeps what the tolerances of the outputs need to know of the inputs.
    fn note_inputs(&mut self, arguments: &[Option<Argument>]) {
        for (slot, argument) in arguments.iter().enumerate() {
            let drawn =
                argument.as_ref().map_or(Draw::Unknown, |argument| draw(argument, &self.graph));
            self.draws.push(drawn);
            let image = argument.as_ref().and_then(Argument::image);
            let holds_floats =
                image.is_some_and(|image| image.texture.format.scalar() == Scalar::Float);
            if holds_floats && self.test.language == Language::OpenCl {
                self.float_images.push(slot);
            }
        }
    }

    /// What an argument's name means in a formula.
    fn value_before(&self, argument: Option<&Argument>, slot: usize) -> Binding {
        let Some(argument) = argument else { return Binding::Unavailable(None) };
        let name = &argument.name;
        match &argument.contents {
            _ if let Some(Opaque::Sampler(_, words)) = &argument.opaque => {
                Binding::Text(words.clone())
            }
            Contents::Nothing => {
                Binding::Unavailable(Some(format!("`{name}` has no contents that the host knows")))
            }
            Contents::Leaves(fills) if fills.contains(&Fill::Unwritten) => {
                Binding::Unavailable(Some(format!(
                    "`{name}` has no value before the launch: give it a `value` or `range`, or in a `check` write `got.{name}`"
                )))
            }
            _ => self.constant_value(argument).unwrap_or_else(|| argument.memory(slot)),
        }
    }

    /// Something must be checked, against more than the device's own results, and no argument idle.
    fn check_coverage(&mut self, kernel: &Kernel) -> Option<()> {
        let count = kernel.arguments.len();
        let mut roots = Vec::new();
        for (slot, argument) in kernel.arguments.iter().enumerate() {
            for outcome in &argument.outcomes {
                let (Outcome::Equal(acceptance) | Outcome::Permutation(acceptance)) = outcome
                else {
                    continue;
                };
                roots.extend(acceptance.roots());
                let own_result = |id: crate::formula::Id| {
                    matches!(self.graph[id], Node::Load { slot: from, index, .. }
                    if from == count + slot && matches!(self.graph[index], Node::Row { .. }) && argument.leaves.len() == 1)
                };
                if acceptance.alternatives.iter().any(|alternative| own_result(alternative.value)) {
                    self.fail::<()>(
                        &acceptance.span,
                        "a result always equals itself, so this checks nothing",
                    );
                }
            }
            for predicate in &argument.predicates {
                roots.push(predicate.holds);
                if !self
                    .graph
                    .slots_read(&[predicate.holds])
                    .iter()
                    .any(|slot| (count..2 * count).contains(slot))
                {
                    let problem = Problem::new(
                        &predicate.span,
                        "this does not look at the results, so it checks nothing",
                    );
                    self.problems.push(
                        problem.help(format!(
                            "`got.{}` is the buffer after the launch",
                            argument.name
                        )),
                    );
                }
            }
        }
        let judges_launch = kernel.api_error.is_some() || kernel.printf.is_some();
        if roots.is_empty() && (!judges_launch || kernel.expects_mismatch) {
            let name = &self.test.name.span;
            return self.missing(
                name,
                "this test checks nothing: fill in `expect` for the buffers that the kernel writes",
            );
        }
        let mentioned = |name: &str| {
            self.spec
                .source
                .text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|w| *w == name)
                .nth(1)
                .is_some()
        };
        let idle = kernel.arguments.iter().enumerate().filter(|(slot, argument)| {
            !kernel.launches.iter().any(|launch| launch.arguments.contains(slot))
                && (argument.outcomes.iter().any(|o| !matches!(o, Outcome::Unchanged))
                    || !mentioned(&argument.name))
        });
        let idle: Vec<_> = idle
            .map(|(_, a)| {
                Problem::new(
                    &a.span,
                    format!("the argument `{}` is unused: no launch has it", a.name),
                )
            })
            .collect();
        self.problems.extend(idle);
        Some(())
    }
}
