//! Binds the steps of a kernel test, once its launches and its arguments are bound.

use super::binder::Binder;
use super::step_flow::{changes, shows_a_kernel};
use crate::diagnostic::{Problem, Span};
use crate::formula::Scope;
use crate::spec::Text;
use crate::spec::file::keys::{Formula, LaunchEntry, OneOrMany};
use crate::spec::file::steps::StepKind;
use crate::spec::model::{ExitCondition, Kernel, Passes, Postcondition, TestStep};

const MAX_NESTED_GROUPS: usize = 4;

/// The scopes of a test's steps.
#[derive(Clone, Copy)]
pub(super) struct StepScopes<'s> {
    /// For counts and values, which are known before the first step.
    pub before: &'s Scope<'s>,
    /// For `until`, which reads `got.`.
    pub after: &'s Scope<'s>,
}

/// Goes through a `launch` list in the order of the file.
struct StepBinder<'b, 'a> {
    binder: &'b mut Binder<'a>,
    kernel: &'b mut Kernel,
    scopes: StepScopes<'b>,
    launches_seen: usize,
}

impl Binder<'_> {
    /// Gives `kernel` its steps and their exit conditions.
    pub(super) fn add_steps(&mut self, kernel: &mut Kernel, scopes: StepScopes) -> Option<()> {
        let keys = &self.test.keys;
        let Some(list) = &keys.launch else {
            kernel.steps = vec![TestStep::Launch(0)];
            return Some(());
        };
        let rounds = self.repeats(&keys.launch_keys, scopes.before);
        let steps = StepBinder { binder: self, kernel, scopes, launches_seen: 0 }.list(list, 0)?;
        kernel.steps = match rounds? {
            1 => steps,
            rounds => vec![TestStep::Group { steps, passes: Passes::Exactly(rounds) }],
        };
        self.check_results_are_kept(kernel);
        Some(())
    }

    /// Refuses an output that ends as the steps alone would leave it, whatever the kernels do.
    fn check_results_are_kept(&mut self, kernel: &Kernel) {
        let shown = shows_a_kernel(kernel);
        for (position, argument) in kernel.arguments.iter().enumerate() {
            let is_judged = argument.acceptances().next().is_some();
            if is_judged && !shown[position] && changes(kernel, &kernel.steps, position) {
                let message = format!(
                    "`{}` ends as a fill or a copy left it, with nothing from a kernel, so it checks nothing",
                    argument.name
                );
                let help =
                    "move that step before a launch that has the buffer, or say `scratch = true`";
                self.problems.push(Problem::new(&argument.span, message).help(help));
            }
        }
    }
}

impl StepBinder<'_, '_> {
    /// `depth` is the number of groups around the list.
    fn list(&mut self, list: &[LaunchEntry], depth: usize) -> Option<Vec<TestStep>> {
        // All are bound before any fails, so that each reports its problems.
        let steps: Vec<Option<TestStep>> =
            list.iter().map(|entry| self.step(entry, depth)).collect();
        steps.into_iter().collect()
    }

    fn step(&mut self, entry: &LaunchEntry, depth: usize) -> Option<TestStep> {
        match entry.kind() {
            StepKind::Launch => {
                self.binder.refuse(&entry.written, &["value"], "needs `fill`");
                self.binder.refuse(&entry.written, &["to"], "needs `copy`");
                self.binder.refuse(&entry.written, &["until", "limit"], "needs `steps`");
                self.launches_seen += 1;
                Some(TestStep::Launch(self.launches_seen - 1))
            }
            StepKind::Fill(name) => {
                self.allow_only(entry, &["fill", "value"], "a fill");
                self.fill(name, entry.value.as_ref())
            }
            StepKind::Copy(from) => {
                self.allow_only(entry, &["copy", "to"], "a copy");
                self.copy(from, entry.to.as_ref())
            }
            StepKind::Group(steps) => {
                self.allow_only(entry, &["steps", "repeat", "until", "limit"], "a group");
                self.group(entry, steps, depth)
            }
        }
    }

    fn allow_only(&mut self, entry: &LaunchEntry, allowed: &[&str], kind: &str) {
        // An unknown key has been reported already.
        if entry.written.damaged {
            return;
        }
        for key in entry.written.own.iter().filter(|key| !allowed.contains(&key.as_str())) {
            let problem = Problem::new(&key.span, format!("`{key}` has no effect on {kind}"));
            let help = format!("{kind} has only `{}`", allowed.join("`, `"));
            self.binder.problems.push(problem.help(help));
        }
    }

    /// The position of a buffer that a step names.
    fn step_buffer(&mut self, name: &Text) -> Option<usize> {
        let named = self.binder.argument_positions(Some(std::slice::from_ref(name)))?[0];
        let position = self.kernel.arguments[named].same_as.unwrap_or(named);
        let argument = &self.kernel.arguments[position];
        if !argument.is_buffer() || argument.opaque.is_some() {
            let message = format!("only a plain buffer is filled or copied, and `{name}` is none");
            return self.binder.fail(&name.span, message);
        }
        if argument.view.is_some() {
            let problem = Problem::new(
                &name.span,
                format!("`{name}` is a view, which is not filled or copied"),
            );
            return self
                .binder
                .report(problem.help("give it a `value`, or launch a kernel that does this"));
        }
        Some(position)
    }

    /// The same, of a buffer that the step overwrites. An input is refused, since the step would
    /// undo whatever a kernel had wrongly written to it.
    fn overwritten_buffer(&mut self, name: &Text) -> Option<usize> {
        let position = self.step_buffer(name)?;
        let outcomes = &self.kernel.arguments[position].outcomes;
        if outcomes.iter().any(|after| matches!(after, Postcondition::Unchanged)) {
            let message = format!("this step overwrites `{name}`, an input that must not change");
            let help = "give all of it an `expect`, or say `scratch = true`";
            return self.binder.report(Problem::new(&name.span, message).help(help));
        }
        Some(position)
    }

    fn fill(&mut self, name: &Text, value: Option<&Formula>) -> Option<TestStep> {
        let buffer = self.overwritten_buffer(name)?;
        let Some(value) = value else {
            return self.binder.missing(&name.span, "a fill needs a `value`");
        };
        let argument = &self.kernel.arguments[buffer];
        let mut element = vec![0; argument.element.size()];
        for leaf in &argument.leaves {
            self.binder.check_literal(value, leaf.scalar)?;
            let bits = self.binder.bits(value, leaf.scalar, self.scopes.before)?;
            leaf.scalar.write(&mut element, leaf.offset, bits);
        }
        Some(TestStep::Fill { buffer, element })
    }

    fn copy(&mut self, source: &Text, destination: Option<&Text>) -> Option<TestStep> {
        let from = self.step_buffer(source)?;
        let Some(destination) = destination else {
            return self.binder.missing(&source.span, "a copy needs `to`, the buffer to overwrite");
        };
        let to = self.overwritten_buffer(destination)?;
        if from == to {
            return self.binder.fail(&destination.span, "this copies a buffer to itself");
        }
        // With one type the two have the same poison, so what was never written still shows in the copy.
        let [one, other] = [from, to].map(|position| &self.kernel.arguments[position]);
        if one.element != other.element || one.elements() != other.elements() {
            let message = format!(
                "a copy needs equally many elements of one type, but `{source}` is {} and `{destination}` is {}",
                one.declared(),
                other.declared()
            );
            return self.binder.bad_value(&destination.span, message);
        }
        Some(TestStep::Copy { from, to })
    }

    fn group(
        &mut self,
        entry: &LaunchEntry,
        list: &OneOrMany<LaunchEntry>,
        depth: usize,
    ) -> Option<TestStep> {
        if depth == MAX_NESTED_GROUPS {
            let message = format!("groups are nested at most {MAX_NESTED_GROUPS} deep");
            return self.binder.fail(&list.span, message);
        }
        let launches_before = self.launches_seen;
        let steps = self.list(list, depth + 1)?;
        if self.launches_seen == launches_before {
            return self.binder.fail(&list.span, "a group needs a launch among its steps");
        }
        let passes = self.passes(entry, &steps, &list.span)?;
        Some(TestStep::Group { steps, passes })
    }

    fn passes(&mut self, entry: &LaunchEntry, steps: &[TestStep], span: &Span) -> Option<Passes> {
        let scope = self.scopes.before;
        let Some(until) = &entry.until else {
            self.binder.refuse(&entry.written, &["limit"], "needs `until`");
            if entry.launch_keys.repeat.is_none() {
                return self.binder.missing(span, "a group needs `repeat`, or `until` and `limit`");
            }
            return self.binder.repeats(&entry.launch_keys, scope).map(Passes::Exactly);
        };
        self.binder.refuse(&entry.written, &["repeat"], "has no effect beside `until`");
        let condition = self.exit_condition(until, steps);
        let Some(limit) = &entry.limit else {
            let message = "`until` needs a `limit`: the most passes, after which the case fails";
            return self.binder.missing(&until.text.span, message);
        };
        let limit = self.binder.number_of_times(limit, "`limit`", scope)?;
        self.kernel.exit_conditions.push(condition?);
        Some(Passes::Until { condition: self.kernel.exit_conditions.len() - 1, limit })
    }

    fn exit_condition(&mut self, until: &Formula, steps: &[TestStep]) -> Option<ExitCondition> {
        let holds = self.binder.holds(until, self.scopes.after)?;
        let span = until.text.span.clone();
        let read = self.binder.graph.slots_read(&[holds]);
        let slots = self.kernel.slots();
        let mut buffers: Vec<usize> = (0..self.kernel.arguments.len()).collect();
        buffers.retain(|&position| read.contains(&slots.after(position)));
        if !buffers.iter().any(|&buffer| changes(self.kernel, steps, buffer)) {
            let problem = Problem::new(&span, "no step of the group can change this condition");
            return self
                .binder
                .report(problem.help("`got.NAME` is a buffer after the latest pass"));
        }
        Some(ExitCondition { holds, buffers, span })
    }
}
