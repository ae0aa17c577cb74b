//! One case with everything resolved for one device: what the rest of the program runs.

use crate::diagnostic::Span;
use crate::formula::{Graph, Id};
use crate::value::{Arithmetic, Element, Language, Leaf, Sampler, Scalar, Texture, Vector};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub struct Bound {
    pub code: Code,
    pub form: Form,
    /// Bytes moved and operations done, where the spec says.
    pub work: [Option<f64>; 2],
}

impl Bound {
    /// The files other than the spec that the case reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let included = self.code.included_files().into_iter().map(|(_, path)| path);
        let mut files: Vec<PathBuf> = self.code.path.iter().cloned().chain(included).collect();
        if let Form::Kernel(kernel) = &self.form {
            for argument in &kernel.arguments {
                files.extend(argument.expected_file.iter().map(|(path, _)| path.clone()));
                if let Contents::File(path) = &argument.contents {
                    files.push(path.clone());
                }
            }
        }
        files
    }
}

pub enum Form {
    Expression(Expression),
    Kernel(Kernel),
}

/// Device code, with the place that a build log should name for its first line.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub text: String,
    pub file: String,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alias {
    Type(Vector),
    Width(u8),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub language: Language,
    pub source: Option<Listing>,
    pub spirv: Option<Vec<u8>>,
    /// The file that has the code, unless the spec does.
    pub path: Option<PathBuf>,
    /// Where `#include` looks.
    pub folder: PathBuf,
    pub options: String,
    /// What `T`, `Tn`, `N`, `intn` and the like stand for.
    pub aliases: Vec<(String, Alias)>,
    pub defines: Vec<(String, String)>,
    /// Features that the device must have; `a|b` is either.
    pub features: Vec<String>,
    /// A formula of `requires` that is false on this device.
    pub unmet: Option<String>,
}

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
        ["private", "global", "constant", "local"][self as usize]
    }
}

/// Where the values of one input come from, as bit patterns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Domain {
    pub range: Option<[u64; 2]>,
    /// Values to try besides the type's own hard ones.
    pub hard: Vec<u64>,
    /// If not empty, these values in turn and no others.
    pub listed: Vec<u64>,
    pub finite_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub scalar: Scalar,
    pub domain: Domain,
    /// A scalar argument beside vectors: it has one value across each vector.
    pub per_vector: bool,
}

/// An expected value with its limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    pub value: Id,
    pub ulp: Option<Id>,
    pub abs: Option<Id>,
    pub rel: Option<Id>,
    /// Where this holds, the limits do not apply.
    pub exact: Option<Id>,
    /// For a copy, its bits. Where they are those of a NaN, no other NaN will do.
    pub bits: Option<Id>,
}

impl Alternative {
    /// The correctly rounded `value`, and nothing else.
    pub fn exactly(value: Id) -> Alternative {
        Alternative { value, ulp: None, abs: None, rel: None, exact: None, bits: None }
    }

    /// Whether it has no limit.
    pub fn is_plain(&self) -> bool {
        self.ulp.or(self.abs).or(self.rel).is_none()
    }
}

/// Which subnormal values may become zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flushing {
    /// Operands and results of the types that the device, or a build option, flushes.
    pub as_declared: bool,
    /// The result, on any device: it is written to an image.
    pub result: bool,
    /// What is read from these memory slots, on any device: they are images of floats.
    pub images: Vec<usize>,
}

/// What one column of results must be.
#[derive(Clone, Debug, PartialEq)]
pub struct Acceptance {
    pub scalar: Scalar,
    pub alternatives: Vec<Alternative>,
    /// Where this is false, the result is not judged.
    pub defined: Option<Id>,
    pub signed_zero: bool,
    pub flushing: Flushing,
    /// Whether the limit was derived, and so must prove to be of use.
    pub derived: bool,
    /// The `expect` in the spec.
    pub span: Span,
    /// Words, each with a value to follow it, on how the expected value comes about.
    pub explanation: Vec<(String, Option<Id>)>,
}

impl Acceptance {
    pub fn has_tolerance(&self) -> bool {
        !self.alternatives.iter().all(Alternative::is_plain)
    }

    pub fn roots(&self) -> impl Iterator<Item = Id> {
        let limits = |a: &Alternative| [Some(a.value), a.ulp, a.abs, a.rel, a.exact, a.bits];
        self.alternatives.iter().flat_map(limits).chain([self.defined]).flatten()
    }
}

/// An input or output of an expression.
#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    /// Empty for the expression's own value.
    pub name: String,
    pub vector: Vector,
    /// Its first column among the inputs, or among the results.
    pub column: usize,
    pub space: Space,
}

/// The inputs and the reference of an expression test. Widths with equal oracles share the work.
#[derive(Clone, Debug, PartialEq)]
pub struct Oracle {
    pub graph: Graph,
    pub arithmetic: Arithmetic,
    /// If true a row is a work-item, with a column for each lane; else a row is one lane.
    pub row_per_item: bool,
    /// Whether any of the test's widths is a vector, so that hard values must visit every lane.
    pub has_vectors: bool,
    pub columns: Vec<Column>,
    /// `where`, and its place in the spec.
    pub condition: Option<(Id, Span)>,
    pub results: Vec<Acceptance>,
}

pub struct Expression {
    pub expr: Listing,
    pub width: u8,
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Operand>,
    pub oracle: Oracle,
}

impl Expression {
    /// The elements of the expression's value in one row.
    pub fn lanes_per_row(&self) -> usize {
        if self.oracle.row_per_item { self.outputs[0].vector.lanes() } else { 1 }
    }
}

/// How one scalar of each element gets its input.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// It has none: the kernel must write it.
    Unwritten,
    Formula(Id),
    Drawn(Domain),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// Local memory or a null pointer.
    Nothing,
    File(PathBuf),
    /// One for each leaf of the element.
    Leaves(Vec<Fill>),
}

/// What one scalar of each element must be afterwards.
pub enum Outcome {
    Unchanged,
    /// Anything, as long as it was written where `defined`.
    Written {
        defined: Option<Id>,
    },
    Anything,
    Equal(Acceptance),
    /// The values of the acceptance, bit for bit, in any order.
    Permutation(Acceptance),
}

impl Outcome {
    pub fn acceptance(&self) -> Option<&Acceptance> {
        match self {
            Outcome::Equal(acceptance) | Outcome::Permutation(acceptance) => Some(acceptance),
            _ => None,
        }
    }
}

/// A formula that must hold: once, or if it uses the index, for each element.
pub struct Predicate {
    pub holds: Id,
    pub defined: Option<Id>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

pub struct Image {
    /// Its type in OpenCL C, or the function that fetches from it in CUDA.
    pub kind: &'static str,
    pub texture: Texture,
    pub access: Access,
    /// In bytes, of a row and of a slice; 0 where the driver chooses.
    pub pitches: [usize; 2],
    /// What the spec says of a texture's own sampler.
    pub sampler_words: String,
}

impl Image {
    pub fn is_over_buffer(&self) -> bool {
        self.kind.contains("buffer") || self.kind.contains("fetch")
    }

    pub fn declared(&self) -> String {
        if self.texture.sampler.is_some() {
            return self.kind.into();
        }
        format!("{} {}", ["read_only", "write_only", "read_write"][self.access as usize], self.kind)
    }
}

/// What a kernel sees only through functions.
pub enum Opaque {
    /// The argument's elements are its texels.
    Image(Image),
    /// With the words that the spec has for it.
    Sampler(Sampler, String),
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
    pub contents: Contents,
    /// One for each leaf.
    pub outcomes: Vec<Outcome>,
    pub predicates: Vec<Predicate>,
    /// Expected values from a file, and the element that they are read as.
    pub expected_file: Option<(PathBuf, Element)>,
    /// In a recording, where the results go.
    pub record_to: Option<PathBuf>,
}

impl Argument {
    pub(super) fn new(name: &super::Text, element: Element, shape: Vec<usize>) -> Argument {
        Argument {
            name: name.to_string(),
            span: name.span.clone(),
            leaves: element.leaves(),
            element,
            shape,
            space: None,
            opaque: None,
            contents: Contents::Nothing,
            outcomes: Vec::new(),
            predicates: Vec::new(),
            expected_file: None,
            record_to: None,
        }
    }

    pub fn image(&self) -> Option<&Image> {
        if let Some(Opaque::Image(image)) = &self.opaque { Some(image) } else { None }
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.elements() * self.element.size()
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

    /// Whether it is an output that has no input.
    pub fn starts_unwritten(&self) -> bool {
        matches!(&self.contents, Contents::Leaves(fills) if fills.contains(&Fill::Unwritten))
    }

    /// Whether some of it is filled with the hard values of its type, for want of any key that says otherwise.
    pub fn has_default_input(&self) -> bool {
        let is_default = |fill: &Fill| matches!(fill, Fill::Drawn(domain) if domain.range.is_none() && domain.listed.is_empty());
        matches!(&self.contents, Contents::Leaves(fills) if fills.iter().any(is_default))
    }

    /// Whether all of it is drawn from a `range`.
    pub fn has_range(&self) -> bool {
        let is_ranged = |fill: &Fill| matches!(fill, Fill::Drawn(domain) if domain.range.is_some());
        matches!(&self.contents, Contents::Leaves(fills) if fills.iter().all(is_ranged))
    }

    /// Whether it has memory that the host can read back.
    pub fn is_buffer(&self) -> bool {
        !self.shape.is_empty() && self.contents != Contents::Nothing
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// `None` for the code's only kernel.
    pub kernel: Option<String>,
    pub arguments: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub offset: Option<Vec<usize>>,
    /// Bytes of dynamic shared memory.
    pub shared: usize,
    pub repeat: usize,
    pub span: Span,
}

/// Formulas find argument `k` of `n` in memory slot `k` as it was, `n + k` as it is after the
/// launches, and its expected file in `2 n + k`.
pub struct Kernel {
    pub graph: Graph,
    pub arithmetic: Arithmetic,
    pub arguments: Vec<Argument>,
    /// None if only the build is under test.
    pub launches: Vec<Launch>,
    /// How many times the whole list of launches runs.
    pub rounds: usize,
    pub checks_types: bool,
    pub expects_mismatch: bool,
    pub build_error: Option<(regex_lite::Regex, Span)>,
    pub api_error: Option<(String, Span)>,
    pub printf: Option<(String, Span)>,
    /// Whether the sizes depend on `max_work_group_size`, which a kernel's own limit lowers.
    pub uses_adjusted_size: bool,
}

impl Kernel {
    /// Whether `expect_error` asks for no more than a launch that works.
    pub fn expects_success(&self) -> bool {
        self.api_error.as_ref().is_some_and(|(name, _)| name.ends_with("_SUCCESS"))
    }

    /// Whether some formula looks at `got.` of the argument in `slot`.
    pub fn reads_result(&self, slot: usize) -> bool {
        let mut roots = Vec::new();
        for argument in &self.arguments {
            roots.extend(
                argument
                    .outcomes
                    .iter()
                    .filter_map(Outcome::acceptance)
                    .flat_map(Acceptance::roots),
            );
            roots.extend(
                argument
                    .predicates
                    .iter()
                    .flat_map(|check| check.defined.into_iter().chain([check.holds])),
            );
        }
        self.graph.slots_read(&roots).contains(&(self.arguments.len() + slot))
    }

    /// Whether the launch may be wrong on purpose.
    pub fn expects_error(&self) -> bool {
        self.api_error.is_some() && !self.expects_success()
    }
}
