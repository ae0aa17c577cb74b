//! One argument of a kernel test: what it holds before the launches, and must hold after them.
//!
//! A *leaf* is one scalar of an element: a lane of a vector, or a scalar somewhere in a struct.

use super::{Acceptance, Image, View};
use crate::diagnostic::Span;
use crate::formula::Id;
use crate::value::{Element, Leaf, Sampler};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
}

impl Space {
    pub const ALL: [Space; 4] = [Space::Private, Space::Global, Space::Constant, Space::Local];

    pub fn name(self) -> &'static str {
        match self {
            Space::Private => "private",
            Space::Global => "global",
            Space::Constant => "constant",
            Space::Local => "local",
        }
    }

    pub fn parse(name: &str) -> Option<Space> {
        Space::ALL.into_iter().find(|space| space.name() == name)
    }
}

/// Where the values of one input come from, as bit patterns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Domain {
    /// The least value and the greatest.
    pub range: Option<[u64; 2]>,
    /// Values to try besides the type's own hard ones.
    pub hard: Vec<u64>,
    /// If not empty, these values in turn and no others.
    pub listed: Vec<u64>,
    pub finite_only: bool,
    /// Whether no two values of a field are equal. It then has a range with enough of them.
    pub distinct: bool,
}

/// How one leaf of each element gets its input.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// It has none: the kernel must write it.
    Unwritten,
    Formula(Id),
    Drawn(Domain),
}

impl Fill {
    fn domain(&self) -> Option<&Domain> {
        if let Fill::Drawn(domain) = self { Some(domain) } else { None }
    }

    /// The least and the greatest value, if it is drawn from a `range`.
    pub fn range(&self) -> Option<[u64; 2]> {
        self.domain()?.range
    }
}

/// What an argument holds before the launches.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// Local memory or a null pointer.
    Nothing,
    File(PathBuf),
    /// One for each leaf of the element.
    Leaves(Vec<Fill>),
}

/// What one leaf of each element must be after the launches.
pub enum Postcondition {
    Unchanged,
    /// Anything, as long as it was written where `defined`.
    Written {
        defined: Option<Id>,
    },
    Anything,
    Equal(Acceptance),
    /// The values of the acceptance, bit for bit, in any order.
    Permutation(Acceptance),
    /// The values of the acceptance, to within its `nmse` over the whole field.
    Normwise(Acceptance),
}

impl Postcondition {
    pub fn acceptance(&self) -> Option<&Acceptance> {
        match self {
            Self::Equal(acceptance)
            | Self::Permutation(acceptance)
            | Self::Normwise(acceptance) => Some(acceptance),
            Self::Unchanged | Self::Written { .. } | Self::Anything => None,
        }
    }
}

/// A formula that must hold: once, or if it uses the index, for each element.
pub struct Predicate {
    pub holds: Id,
    /// Where this is false, the formula need not hold.
    pub defined: Option<Id>,
    pub span: Span,
}

/// What a kernel sees only through functions.
pub enum Opaque {
    /// The argument's elements are its texels.
    Image(Image),
    /// With the words that the spec has for it.
    Sampler(Sampler, String),
}

/// A file of expected values.
pub struct ExpectedFile {
    pub path: PathBuf,
    /// What its values are read as, which may be more precise than the argument's own element.
    pub element: Element,
}

pub struct Argument {
    pub name: String,
    pub span: Span,
    pub element: Element,
    pub leaves: Vec<Leaf>,
    /// Empty for an argument passed by value.
    pub shape: Vec<usize>,
    /// `None` if the spec does not say.
    pub space: Option<Space>,
    pub opaque: Option<Opaque>,
    /// `None` if its elements are all that the kernel is given.
    pub view: Option<View>,
    /// The position of the buffer that is passed in its place. It then has no contents of its own.
    pub same_as: Option<usize>,
    pub contents: Contents,
    /// One for each leaf.
    pub outcomes: Vec<Postcondition>,
    pub predicates: Vec<Predicate>,
    pub expect_file: Option<ExpectedFile>,
    /// If its expected values come from the test's reference, what they are read as.
    pub reference_element: Option<Element>,
    /// In a recording, where the results go.
    pub record_to: Option<PathBuf>,
}

impl Argument {
    /// An argument that has no contents yet, and of which nothing is expected.
    pub(in crate::spec) fn new(
        name: &str,
        span: &Span,
        element: Element,
        shape: Vec<usize>,
    ) -> Argument {
        Argument {
            name: name.into(),
            span: span.clone(),
            leaves: element.leaves(),
            element,
            shape,
            space: None,
            opaque: None,
            view: None,
            same_as: None,
            contents: Contents::Nothing,
            outcomes: Vec::new(),
            predicates: Vec::new(),
            expect_file: None,
            reference_element: None,
            record_to: None,
        }
    }

    pub fn image(&self) -> Option<&Image> {
        if let Some(Opaque::Image(image)) = &self.opaque { Some(image) } else { None }
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The leaves of the field that has `leaf`, itself included.
    pub fn lanes_beside<'a>(&'a self, leaf: &'a Leaf) -> impl Iterator<Item = &'a Leaf> {
        self.leaves.iter().filter(|other| other.fields == leaf.fields)
    }

    pub fn bytes(&self) -> usize {
        self.elements() * self.element.size()
    }

    /// The same with the offset and the gaps of a view.
    pub fn bytes_on_device(&self) -> usize {
        self.view.as_ref().map_or(self.bytes(), View::bytes)
    }

    /// Its type, as a spec would write it.
    pub fn declared(&self) -> String {
        let space = self.space.map(|space| format!("{} ", space.name())).unwrap_or_default();
        let shape: String = self.shape.iter().map(|extent| format!("[{extent}]")).collect();
        match &self.opaque {
            Some(Opaque::Image(image)) => {
                format!("{}{shape} of {}", image.declared(), self.element)
            }
            Some(Opaque::Sampler(_, words)) => format!("sampler_t, {words}"),
            None => format!("{space}{}{shape}", self.element),
        }
    }

    /// How each leaf is filled, unless the argument has no contents or has them from a file.
    pub fn fills(&self) -> Option<&[Fill]> {
        if let Contents::Leaves(fills) = &self.contents { Some(fills) } else { None }
    }

    /// The formulas of its input.
    pub fn formulas(&self) -> Vec<Id> {
        let formula = |fill: &Fill| if let Fill::Formula(root) = fill { Some(*root) } else { None };
        self.fills().into_iter().flatten().filter_map(formula).collect()
    }

    /// Whether it is an output that has no input.
    pub fn starts_unwritten(&self) -> bool {
        self.fills().is_some_and(|fills| fills.contains(&Fill::Unwritten))
    }

    /// Whether some of it is filled with the hard values of its type, because no key says otherwise.
    pub fn has_default_input(&self) -> bool {
        let mut domains = self.fills().into_iter().flatten().filter_map(Fill::domain);
        domains.any(|domain| domain.range.is_none() && domain.listed.is_empty())
    }

    /// Whether all of it is drawn from a `range`.
    pub fn has_range(&self) -> bool {
        self.fills().is_some_and(|fills| fills.iter().all(|fill| fill.range().is_some()))
    }

    /// Whether it has memory that the host can read back.
    pub fn is_buffer(&self) -> bool {
        !self.shape.is_empty() && self.contents != Contents::Nothing
    }

    pub fn acceptances(&self) -> impl Iterator<Item = &Acceptance> {
        self.outcomes.iter().filter_map(Postcondition::acceptance)
    }

    /// The files of its input and of its expected values.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let input = if let Contents::File(path) = &self.contents { Some(path) } else { None };
        self.expect_file.iter().map(|file| &file.path).chain(input)
    }
}
