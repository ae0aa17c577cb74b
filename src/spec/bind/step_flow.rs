//! Follows the contents of buffers through the steps of a test, without running them.

use crate::spec::model::{Kernel, TestStep};

/// The buffers that the launch at `position` is given, under any of their names.
fn passed(kernel: &Kernel, position: usize) -> impl Iterator<Item = usize> {
    let named = kernel.launches[position].arguments.iter();
    named.map(|&named| kernel.arguments[named].same_as.unwrap_or(named))
}

/// Whether one of the `steps` may write to `buffer`.
pub(super) fn changes(kernel: &Kernel, steps: &[TestStep], buffer: usize) -> bool {
    steps.iter().any(|step| match step {
        TestStep::Launch(position) => passed(kernel, *position).any(|other| other == buffer),
        TestStep::Fill { buffer: to, .. } | TestStep::Copy { to, .. } => *to == buffer,
        TestStep::Group { steps, .. } => changes(kernel, steps, buffer),
    })
}

/// For each argument, whether it may end with something that a kernel wrote.
pub(super) fn shows_a_kernel(kernel: &Kernel) -> Vec<bool> {
    let mut shown = vec![false; kernel.arguments.len()];
    follow(kernel, &kernel.steps, &mut shown);
    shown
}

fn follow(kernel: &Kernel, steps: &[TestStep], shown: &mut [bool]) {
    for step in steps {
        match step {
            TestStep::Launch(position) => {
                for buffer in passed(kernel, *position) {
                    shown[buffer] = true;
                }
            }
            TestStep::Fill { buffer, .. } => shown[*buffer] = false,
            TestStep::Copy { from, to } => shown[*to] = shown[*from],
            TestStep::Group { steps, passes } => {
                follow(kernel, steps, shown);
                // A copy may pass on what a later step wrote in the pass before.
                for _ in 1..passes.most() {
                    if !add_pass(kernel, steps, shown) {
                        break;
                    }
                }
            }
        }
    }
}

/// Adds what one more pass may show. False if that is nothing new.
fn add_pass(kernel: &Kernel, steps: &[TestStep], shown: &mut [bool]) -> bool {
    let mut next = shown.to_vec();
    follow(kernel, steps, &mut next);
    let mut has_grown = false;
    for (so_far, next) in shown.iter_mut().zip(next) {
        has_grown |= next && !*so_far;
        *so_far |= next;
    }
    has_grown
}
