//! One case with everything resolved for one device: what the rest of the program runs.

mod acceptance;
mod argument;
mod code;
mod expression;
mod image;
mod kernel;
mod reference;
mod step;
mod view;

pub use acceptance::{Acceptance, Alternative, Flushing, TieConditions};
pub use argument::{
    Argument, Contents, Domain, ExpectedFile, Fill, Opaque, Postcondition, Predicate, Space,
};
pub use code::{Alias, Code, Listing, Requirement};
pub use expression::{Column, Expression, Operand, Oracle};
pub use image::{Access, Image, ImageType};
pub use kernel::{ExpectedStatus, Kernel, Launch, MemorySlots};
pub use reference::{Reference, ReferenceCommand, ReferenceKernel, ReferenceSource};
pub use step::{ExitCondition, IdleContents, Passes, TestStep, idle_contents};
pub use view::View;

use crate::diagnostic::Span;

/// A case that is ready to be built and run.
pub struct Bound {
    pub code: Code,
    pub form: Form,
    pub workload: WorkDone,
}

pub enum Form {
    Expression(Expression),
    Kernel(Kernel),
}

/// The work of one run of a kernel test, or of one element of an expression test, as far as the
/// spec says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WorkDone {
    pub bytes: Option<f64>,
    pub flops: Option<f64>,
}

/// A value, with the place in the spec that gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct Located<T> {
    pub value: T,
    pub span: Span,
}
