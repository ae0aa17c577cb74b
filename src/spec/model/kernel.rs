//! A bound kernel test: its arguments, its launches, and what else it expects of them.

use super::{Acceptance, Argument, ExitCondition, Located, Reference, TestStep};
use crate::diagnostic::Span;
use crate::formula::Graph;
use crate::value::Arithmetic;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// `None` for the code's only kernel.
    pub kernel: Option<String>,
    /// Positions among the test's arguments, in the order in which they are passed.
    pub arguments: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub offset: Option<Vec<usize>>,
    /// Bytes of dynamic shared memory.
    pub shared: usize,
    pub repeat: usize,
    /// Where the spec gives the global size.
    pub span: Span,
}

/// What `expect_error` says that setting the arguments and launching must give.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpectedStatus {
    /// Such as `CL_INVALID_VALUE`.
    pub name: String,
    /// Whether it is the status of a call that worked.
    pub is_success: bool,
    pub span: Span,
}

/// Numbers the blocks of memory that formulas read. Each argument has three: its contents before
/// the launches, its contents after them, and its file of expected values. Host arrays come last.
#[derive(Clone, Copy, Debug)]
pub struct MemorySlots {
    pub arguments: usize,
}

impl MemorySlots {
    pub fn before(self, argument: usize) -> usize {
        argument
    }

    pub fn after(self, argument: usize) -> usize {
        self.arguments + argument
    }

    pub fn expected(self, argument: usize) -> usize {
        2 * self.arguments + argument
    }

    pub fn first_array(self) -> usize {
        self.expected(self.arguments)
    }

    /// Whether `slot` holds some argument as it is after the launches.
    pub fn is_after(self, slot: usize) -> bool {
        (self.after(0)..self.expected(0)).contains(&slot)
    }
}

pub struct Kernel {
    pub graph: Graph,
    pub arithmetic: Arithmetic,
    pub arguments: Vec<Argument>,
    /// Empty if only the build is under test.
    pub launches: Vec<Launch>,
    /// What one run does.
    pub steps: Vec<TestStep>,
    pub exit_conditions: Vec<ExitCondition>,
    pub reference: Option<Reference>,
    /// Whether the arguments' types must be those of the kernel's parameters.
    pub checks_types: bool,
    /// Whether each `expect` must be wrong somewhere.
    pub expects_mismatch: bool,
    /// The build must fail, with this in its log.
    pub expect_build_error: Option<Located<Regex>>,
    pub expect_status: Option<ExpectedStatus>,
    /// What the launches must print.
    pub expect_printf: Option<Located<String>>,
    /// Whether the sizes depend on `max_work_group_size`, which a kernel's own limit lowers.
    pub uses_adjusted_size: bool,
}

impl Kernel {
    pub fn slots(&self) -> MemorySlots {
        MemorySlots { arguments: self.arguments.len() }
    }

    /// Whether `expect_error` asks for no more than a launch that works.
    pub fn expects_success(&self) -> bool {
        self.expect_status.as_ref().is_some_and(|status| status.is_success)
    }

    /// Whether the launch may be wrong on purpose.
    pub fn expects_error(&self) -> bool {
        self.expect_status.as_ref().is_some_and(|status| !status.is_success)
    }

    /// Whether some formula looks at `got.` of the argument at `position`.
    pub fn reads_result(&self, position: usize) -> bool {
        let mut roots = Vec::new();
        for argument in &self.arguments {
            roots.extend(argument.acceptances().flat_map(Acceptance::roots));
            for predicate in &argument.predicates {
                roots.extend(predicate.defined);
                roots.push(predicate.holds);
            }
        }
        self.graph.slots_read(&roots).contains(&self.slots().after(position))
    }
}
