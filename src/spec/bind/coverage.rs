//! Refuses a kernel test that could not fail, or that has an argument which takes no part in it.

use super::binder::Binder;
use super::step_flow::changes;
use crate::diagnostic::Problem;
use crate::formula::{Id, Node};
use crate::spec::c::all_words;
use crate::spec::model::{Argument, Kernel, Postcondition};

/// Whether an input may be for the test's reference alone.
fn may_serve_reference(kernel: &Kernel, argument: &Argument) -> bool {
    kernel.reference.is_some() && argument.acceptances().next().is_none()
}

impl Binder<'_> {
    pub(super) fn check_coverage(&mut self, kernel: &Kernel) -> Option<()> {
        let mut checks_buffers = false;
        for (position, argument) in kernel.arguments.iter().enumerate() {
            self.check_can_fail(kernel, position);
            checks_buffers |=
                argument.acceptances().next().is_some() || !argument.predicates.is_empty();
        }
        let checks_launch = kernel.expect_status.is_some() || kernel.expect_printf.is_some();
        if !checks_buffers && (!checks_launch || kernel.expects_mismatch) {
            let message =
                "this test checks nothing: fill in `expect` for the buffers that the kernel writes";
            return self.missing(&self.test.name.span, message);
        }
        for (position, argument) in kernel.arguments.iter().enumerate() {
            let is_passed =
                kernel.launches.iter().any(|launch| launch.arguments.contains(&position));
            if !is_passed
                && !may_serve_reference(kernel, argument)
                && !changes(kernel, &kernel.steps, position)
                && !self.may_serve_formulas(argument)
            {
                let message =
                    format!("the argument `{}` is unused: no launch has it", argument.name);
                self.complain(&argument.span, message);
            }
        }
        Some(())
    }

    /// Each `expect` of the argument at `position` must be more than its own result, and each
    /// `check` must look at some result.
    fn check_can_fail(&mut self, kernel: &Kernel, position: usize) {
        let argument = &kernel.arguments[position];
        let slots = kernel.slots();
        for acceptance in argument.acceptances() {
            let mut values = acceptance.alternatives.iter().map(|alternative| alternative.value);
            if argument.leaves.len() == 1
                && values.any(|value| self.loads_own_element(value, slots.after(position)))
            {
                self.complain(
                    &acceptance.span,
                    "a result always equals itself, so this checks nothing",
                );
            }
        }
        for predicate in &argument.predicates {
            let read = self.graph.slots_read(&[predicate.holds]);
            if !read.into_iter().any(|slot| slots.is_after(slot)) {
                let message = "this does not look at the results, so it checks nothing";
                let help = format!("`got.{}` is the buffer after the launch", argument.name);
                self.problems.push(Problem::new(&predicate.span, message).help(help));
            }
        }
    }

    /// Whether a node is element `i` of the memory at `slot`.
    fn loads_own_element(&self, id: Id, slot: usize) -> bool {
        let Node::Load { slot: from, index, .. } = self.graph[id] else { return false };
        from == slot && matches!(self.graph[index], Node::Row { .. })
    }

    /// An input that no launch takes has a use if a formula reads it. It is enough that the spec has
    /// its name a second time.
    fn may_serve_formulas(&self, argument: &Argument) -> bool {
        let mut mentions = all_words(&self.spec.source.text).filter(|word| *word == argument.name);
        argument.outcomes.iter().all(|after| matches!(after, Postcondition::Unchanged))
            && mentions.nth(1).is_some()
    }
}
