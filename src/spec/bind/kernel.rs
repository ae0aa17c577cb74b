//! Binds a kernel test: first its inputs, then its launches, then what its buffers must hold.

use super::binder::Binder;
use super::step::StepScopes;
use super::tolerance::draw;
use super::view::bind_layout;
use crate::formula::{Binding, Draw, Graph, Memory, Scope};
use crate::spec::Text;
use crate::spec::file::keys::{ArgumentKeys, is_set};
use crate::spec::model::{
    Argument, Code, Contents, ExpectedStatus, Fill, Kernel, Located, MemorySlots, Opaque,
};
use crate::value::{Element, Number, Rounding, Scalar};

const MAX_ARGUMENTS: usize = 256;
const IDLE_BESIDE_EXPECT_BUILD: [&str; 8] = [
    "args",
    "global",
    "grid",
    "launch",
    "expect_build_error",
    "expect_error",
    "expect_printf",
    "expect_mismatch",
];

/// An argument's keys, and what has been made of them.
struct PendingArgument<'a> {
    name: &'a Text,
    keys: &'a ArgumentKeys,
    /// `None` if its type or its input has a problem.
    bound: Option<Argument>,
}

impl PendingArgument<'_> {
    fn is_float_output(&self) -> bool {
        let has_floats = |argument: &Argument| match argument.image() {
            Some(image) => image.texture.colour().scalar.is_float(),
            None => argument.leaves.iter().any(|leaf| leaf.scalar.is_float()),
        };
        self.keys.has_expected_values() && self.bound.as_ref().is_some_and(has_floats)
    }

    /// Lets its name stand for its value before the launches, which is in memory at `slot`.
    fn bind_name(&self, scope: &mut Scope, slot: usize, graph: &Graph) {
        let name = self.name.as_str();
        let Some(argument) = &self.bound else {
            return scope.bind(name, Binding::Unavailable(None));
        };
        bind_layout(argument, scope);
        let binding = value_before(argument, slot, graph);
        // A buffer called `i` can only be indexed, so the bare name stays the index.
        if !argument.shape.is_empty() && ["i", "index", "lane"].contains(&name) {
            scope.bind(format!("{name}[]"), binding);
        } else {
            scope.bind(name, binding);
        }
    }

    /// Adds what only the formulas of results can name. Its new contents are in memory at `slot`.
    fn bind_results(&self, scope: &mut Scope, slot: usize) {
        let name = self.name;
        let Some(argument) = &self.bound else {
            return scope.bind(format!("got.{name}"), Binding::Unavailable(None));
        };
        if let Some(image) = argument.image() {
            scope.bind(format!("{name}.texture"), Binding::Texture(image.texture));
            scope.bind(format!("{name}.sampler"), Binding::Text(image.sampler_words.clone()));
        }
        if argument.is_buffer() {
            scope.bind(format!("got.{name}"), memory(argument, slot));
        }
    }
}

fn memory(argument: &Argument, slot: usize) -> Binding {
    Binding::Memory(Memory {
        slot,
        element: argument.element.clone(),
        shape: argument.shape.clone(),
    })
}

/// What an argument's name means in a formula.
fn value_before(argument: &Argument, slot: usize, graph: &Graph) -> Binding {
    let name = &argument.name;
    if let Some(Opaque::Sampler(_, words)) = &argument.opaque {
        Binding::Text(words.clone())
    } else if argument.contents == Contents::Nothing {
        Binding::Unavailable(Some(format!("`{name}` has no contents that the host knows")))
    } else if argument.starts_unwritten() {
        Binding::Unavailable(Some(format!(
            "`{name}` has no value before the launch: give it a `value` or `range`, or in a `check` write `got.{name}`"
        )))
    } else {
        constant_value(argument, graph).unwrap_or_else(|| memory(argument, slot))
    }
}

/// The value of an argument that is passed by value, if formulas can have it as a constant.
fn constant_value(argument: &Argument, graph: &Graph) -> Option<Binding> {
    let (Element::Vector(vector), []) = (&argument.element, &argument.shape[..]) else {
        return None;
    };
    let scalar = vector.scalar;
    let mut lanes = Vec::new();
    for fill in argument.fills()? {
        let bits = match fill {
            Fill::Formula(id) => graph.as_constant(*id)?.to_bits(scalar, Rounding::default()),
            Fill::Drawn(domain) => *domain.listed.first()?,
            Fill::Unwritten => return None,
        };
        // A subnormal stays an input, which the device may flush.
        if scalar.format().is_some_and(|format| format.is_subnormal(format.decode(bits))) {
            return None;
        }
        lanes.push(Number::from_bits(scalar, bits));
    }
    Some(Binding::Constants(lanes, Some(scalar)))
}

impl Binder<'_> {
    pub(super) fn kernel(&mut self, scope: &Scope, code: &Code) -> Option<Kernel> {
        let keys = &self.test.keys;
        if !keys.has_code() {
            let message = "a test needs `expr`, or a kernel in `source` or `file`";
            return self.missing(&self.test.name.span, message);
        }
        let expect_build_error =
            self.located(&keys.expect_build_error, scope).and_then(|pattern| {
                Some(Located {
                    value: self.regex(&pattern.value, &pattern.span)?,
                    span: pattern.span,
                })
            });
        let expect_status = self.expected_status(scope);
        let expect_printf = self.located(&keys.expect_printf, scope);
        let mut kernel = Kernel {
            graph: Graph::default(),
            arithmetic: self.arithmetic,
            arguments: Vec::new(),
            launches: Vec::new(),
            steps: Vec::new(),
            exit_conditions: Vec::new(),
            reference: None,
            checks_types: keys.check_types.as_ref().is_none_or(|flag| flag.0),
            expects_mismatch: is_set(&keys.expect_mismatch),
            expect_build_error,
            expect_status,
            expect_printf,
            uses_adjusted_size: false,
        };
        if is_set(&keys.expect_build) {
            let why = "has no effect beside `expect_build`";
            self.refuse(&keys.written, &IDLE_BESIDE_EXPECT_BUILD, why);
        } else if keys.expect_build_error.is_none() {
            self.add_arguments_and_launches(&mut kernel, scope)?;
            self.check_coverage(&kernel)?;
        }
        kernel.uses_adjusted_size = self.limits.used_adjusted_size();
        kernel.graph = std::mem::take(&mut self.graph);
        (code.source.is_some() || code.spirv.is_some()).then_some(kernel)
    }

    /// The spliced text of a key, if the test has that key.
    fn located(&mut self, key: &Option<Text>, scope: &Scope) -> Option<Located<String>> {
        let text = key.as_ref()?;
        Some(Located { value: self.splice(text, scope)?.to_string(), span: text.span.clone() })
    }

    fn expected_status(&mut self, scope: &Scope) -> Option<ExpectedStatus> {
        let Located { value: name, span } = self.located(&self.test.keys.expect_error, scope)?;
        if !name.starts_with("CL_") && !name.starts_with("CUDA_") {
            self.complain(
                &span,
                "expected the name of an error, such as `CL_INVALID_WORK_GROUP_SIZE`",
            );
        }
        Some(ExpectedStatus { is_success: name.ends_with("_SUCCESS"), name, span })
    }

    fn add_arguments_and_launches(&mut self, kernel: &mut Kernel, outer: &Scope) -> Option<()> {
        let test = self.test;
        let pending = |(name, keys)| PendingArgument { name, keys, bound: None };
        let mut arguments: Vec<PendingArgument> = test.keys.arguments().map(pending).collect();
        if arguments.len() > MAX_ARGUMENTS {
            let message = format!("a test has at most {MAX_ARGUMENTS} arguments");
            return self.fail(&test.name.span, message);
        }
        let slots = MemorySlots { arguments: arguments.len() };

        self.graph.arrays.first_slot = slots.first_array();
        let before = self.bind_inputs(&mut arguments, slots, outer);
        let launches = self.launches(&before);
        self.note_for_tolerances(&arguments, slots);

        let mut after = Scope::inside(outer);
        for (name, binding) in &self.arrays {
            after.bind(name, binding.clone());
        }
        for (position, argument) in arguments.iter().enumerate() {
            argument.bind_name(&mut after, slots.before(position), &self.graph);
            argument.bind_results(&mut after, slots.after(position));
        }
        self.bind_second_names(&mut after);
        self.bind_geometry(launches.as_ref().and_then(|launches| launches.last()), &mut after);
        self.bind_outputs(&mut arguments, slots, &after)?;

        kernel.arguments = arguments.into_iter().map(|one| one.bound).collect::<Option<_>>()?;
        kernel.launches = launches?;
        self.add_reference(kernel, outer, &before)?;
        self.add_steps(kernel, StepScopes { before: &before, after: &after })
    }

    /// Binds each argument's type and input, and gives the scope for the sizes of the launches.
    fn bind_inputs<'s>(
        &mut self,
        arguments: &mut [PendingArgument],
        slots: MemorySlots,
        outer: &'s Scope<'s>,
    ) -> Scope<'s> {
        let mut scope = Scope::inside(outer);
        let late = self.names_that_need_layouts();
        let own =
            (0..arguments.len()).filter(|&position| arguments[position].keys.same_as.is_none());
        let (last, mut by_value_first): (Vec<usize>, Vec<usize>) = own.partition(|&position| {
            let PendingArgument { name, keys, .. } = arguments[position];
            !keys.has_length() && late.contains(name.as_str())
        });
        by_value_first.sort_by_key(|&position| arguments[position].keys.has_length());
        for group in [by_value_first, last] {
            for position in group {
                let argument = &mut arguments[position];
                self.bind_arrays(Some(argument.keys), &mut scope);
                argument.bound = self.argument(argument.name, argument.keys, &scope);
                // If an axis has the argument's name, the name still means the axis here. That is how
                // `args.n = { value = "n" }` passes the axis `n` to the kernel.
                if outer.get(argument.name).is_none() {
                    argument.bind_name(&mut scope, slots.before(position), &self.graph);
                }
            }
            self.bind_second_names(&mut scope);
        }
        for position in 0..arguments.len() {
            let PendingArgument { name, keys, .. } = arguments[position];
            let target =
                arguments.iter().position(|other| Some(other.name) == keys.same_as.as_ref());
            if let Some(target) = target
                && let Some(buffer) = &arguments[target].bound
            {
                arguments[position].bound = self.second_name(name, target, buffer);
            }
        }
        self.bind_arrays(None, &mut scope);
        scope
    }

    fn note_for_tolerances(&mut self, arguments: &[PendingArgument], slots: MemorySlots) {
        let images_flush = self.test.language.facts().image_reads_may_flush;
        let context = &mut self.tolerance_context;
        context.has_float_output = arguments.iter().any(PendingArgument::is_float_output);
        for (position, argument) in arguments.iter().enumerate() {
            let argument = argument.bound.as_ref();
            context
                .draws
                .push(argument.map_or(Draw::Unknown, |argument| draw(argument, &self.graph)));
            let image = argument.and_then(Argument::image);
            if images_flush
                && image.is_some_and(|image| image.texture.format.scalar() == Scalar::Float)
            {
                context.float_images.push(slots.before(position));
            }
        }
    }

    fn bind_outputs(
        &mut self,
        arguments: &mut [PendingArgument],
        slots: MemorySlots,
        scope: &Scope,
    ) -> Option<()> {
        let mut is_complete = true;
        for (position, PendingArgument { keys, bound, .. }) in arguments.iter_mut().enumerate() {
            let Some(buffer) = bound.as_mut().filter(|argument| argument.is_buffer()) else {
                continue;
            };
            let added = match &keys.expect {
                Some(expect) if buffer.image().is_some() && !self.test.keys.refers(keys) => {
                    self.add_written_image(keys, expect, buffer, slots.after(position), scope)
                }
                _ => self.add_postconditions(keys, buffer, slots.expected(position), scope),
            };
            is_complete &= added.is_some();
        }
        is_complete.then_some(())
    }
}
