//! The parts of a report that show one element, or one line of a spec.

use crate::diagnostic::Span;
use crate::spec::Source;
use crate::value::Scalar;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a sample shows in place of a result that the kernel did not write.
pub const NEVER_WRITTEN: &str = "never written";
/// The names of the cells that say where an element is. A report has only the name to know them by.
const LANE: &str = "lane";
const COORDINATES: &str = "at";
const PART: &str = "part";
/// The most characters of a line that a report quotes.
const MAX_LINE: usize = 200;

/// A line of a spec, or of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub text: String,
}

impl Location {
    pub fn new(source: &Source, span: &Span) -> Location {
        let (line, column) = source.position(span.start);
        let line_start = source.line_start(span.start);
        // A span at the very end of a file may be on an empty line.
        let whole_line = source.text[line_start..].lines().next().unwrap_or("");
        Location { column, ..Location::of_line(&source.name, line, whole_line) }
    }

    /// The first word of a line of any file.
    pub fn of_line(file: &str, line: usize, whole_line: &str) -> Location {
        let column = 1 + whole_line.chars().take_while(|c| c.is_whitespace()).count();
        let text = whole_line.trim().chars().take(MAX_LINE).collect();
        Location { file: file.into(), line, column, text }
    }
}

/// A named value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub name: String,
    pub value: String,
    /// The bits of a floating value, in hexadecimal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<String>,
}

impl Cell {
    pub fn new(name: &str, scalar: Scalar, bits: u64) -> Cell {
        Cell {
            name: name.into(),
            value: scalar.decimal(bits),
            bits: scalar.is_float().then(|| scalar.hex(bits)),
        }
    }

    /// Which lane of a vector an element is.
    pub fn lane(lane: usize) -> Cell {
        Cell::text(LANE, lane)
    }

    /// Where an element is in a buffer of several dimensions, such as `[2][7]`.
    pub fn coordinates(indices: impl Iterator<Item = usize>) -> Cell {
        Cell::text(COORDINATES, indices.map(|index| format!("[{index}]")).collect::<String>())
    }

    /// Whether it is a value that was read, and does not say where an element is.
    pub fn is_operand(&self) -> bool {
        ![LANE, COORDINATES, PART].contains(&self.name.as_str())
    }

    /// Which scalar of a struct's field an element is.
    pub fn part(path: &str) -> Cell {
        Cell::text(PART, path)
    }

    pub fn text(name: &str, value: impl ToString) -> Cell {
        Cell { name: name.into(), value: value.to_string(), bits: None }
    }
}

/// One element of a result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    /// The work-item or buffer element.
    pub index: u64,
    /// The position in the element.
    pub position: usize,
    /// Its lane, if the element has several, and the inputs that it depends on.
    pub inputs: Vec<Cell>,
    pub expected: String,
    pub got: String,
    /// In the tally's measure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
    /// More on how the expected value came about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Of a wrong element of a kernel test, the first elements that its formula read, such as `x[3][17]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Cell>,
    /// Whether the formula read more than those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more_reads: bool,
}

/// Which scalar of an output a sample is. Samples are kept in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SamplePlace {
    pub index: u64,
    pub position: usize,
}

impl Sample {
    /// Such as `[2][7]`, if the buffer has several dimensions.
    pub fn coordinates(&self) -> Option<&str> {
        let cell = self.inputs.iter().find(|cell| cell.name == COORDINATES)?;
        Some(&cell.value)
    }

    /// Whether the first of `inputs` is the lane.
    pub fn has_lane(&self) -> bool {
        self.inputs.first().is_some_and(|cell| cell.name == LANE)
    }

    /// The `inputs` without the lane and the coordinates.
    pub fn operands(&self) -> Vec<Cell> {
        self.inputs.iter().filter(|cell| cell.is_operand()).cloned().collect()
    }

    pub fn place(&self) -> SamplePlace {
        SamplePlace { index: self.index, position: self.position }
    }
}
