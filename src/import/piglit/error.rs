//! Why a piglit test, or a whole file of them, cannot become a spec.

use crate::formula::MAX_LANES;
use std::io;
use std::path::PathBuf;

/// The most texels whose colours fit in the list of one formula.
pub(super) const MAX_TEXELS: usize = MAX_LANES / 4;

/// An argument is named by its index.
#[derive(Debug, thiserror::Error)]
pub(super) enum Untranslatable {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot try the spec: {0}")]
    CannotLint(io::Error),
    #[error("it has no program")]
    NoProgram,
    #[error("a program binary is for one driver, and a spec has source")]
    ProgramBinary,

    #[error("its [config] is not between `/*!` and `!*/`")]
    ConfigOutsideComment,
    #[error("the section [{0}] is unknown or out of place")]
    UnknownSection(String),
    #[error("`{0:.60}` is no `key: value` of a section")]
    StrayLine(String),
    #[error("`{0}` is no key of its section")]
    UnknownKey(String),

    #[error("`{0:.40}` is neither true nor false")]
    NotATruth(String),
    #[error("`{0:.40}` is not an integer of 64 bits")]
    NotAnInteger(String),
    #[error("`{0}` is not a size")]
    NotASize(String),
    #[error("`{0:.40}` is not a number")]
    NotANumber(String),
    #[error("`{0:.40}` is not a type")]
    NotAType(String),
    #[error("a spec cannot say the `${{` in `{0:.60}`")]
    LooksLikeSplice(String),

    #[error("a program that must not build cannot be run")]
    RunWithoutBuild,
    #[error("it names no kernel")]
    NoKernel,
    #[error("`{0}` has too few sizes")]
    TooFewSizes(&'static str),

    #[error("`{0:.60}` is not an argument")]
    NotAnArgument(String),
    #[error("an argument is missing")]
    MissingArgument,
    #[error("an argument lacks its `{0}`")]
    MissingProperty(&'static str),
    #[error("`normalized_coords` is `{0:.40}`, but must be 0, 1, false or true")]
    BadNormalizedCoords(String),
    #[error("piglit's tester takes only 2D images")]
    ImageNot2d,
    #[error("{0}")]
    BadTexelFormat(String),
    #[error("argument {index} has {found} values, but {wanted} are wanted")]
    WrongCount { index: String, found: usize, wanted: usize },
    #[error("argument {0} is not the same buffer going in and coming out")]
    DifferentBuffers(usize),
    #[error("argument {0} changes its type, and is too long for that")]
    TooLongToReinterpret(usize),
    #[error("the values of image {0} are not its texels, or are more than {MAX_TEXELS}")]
    NotTexels(usize),
    #[error("argument {0} cannot be an output")]
    NotAnOutput(usize),
    #[error("argument {0} is null where it needs values")]
    NullInput(usize),
    #[error("argument {0} has no values to expect")]
    NothingToExpect(usize),
}

pub(super) type Translated<T> = Result<T, Untranslatable>;
