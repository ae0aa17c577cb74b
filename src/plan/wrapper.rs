//! Writes the kernel of an expression test, and lays out the buffers that it reads and writes.
//!
//! A buffer holds columns with a guard zone around each. Where a row is a lane, a vector is `N`
//! neighbouring rows of one column; where a row is a work-item, each lane has a column of its own.

use super::program::{Aim, located, with_macros};
use crate::spec::model::{Code, Expression, Operand, Space};
use crate::value::{Scalar, Vector};
use std::fmt::Write;

/// Bytes; a multiple of every type's alignment.
pub const GUARD: usize = 512;
/// The largest work-group of a kernel that has outputs in local memory.
pub const SMALL_GROUP: usize = 64;

/// Columns of `rows` scalars each.
pub struct Layout {
    pub scalars: Vec<Scalar>,
    pub rows: usize,
}

impl Layout {
    pub fn inputs(test: &Expression, rows: usize) -> Layout {
        Layout { scalars: test.oracle.columns.iter().map(|column| column.scalar).collect(), rows }
    }

    pub fn results(test: &Expression, rows: usize) -> Layout {
        Layout { scalars: test.oracle.results.iter().map(|result| result.scalar).collect(), rows }
    }

    /// The bytes of one row in the columns before `column`.
    pub fn row_bytes(&self, column: usize) -> usize {
        self.scalars[..column].iter().map(|scalar| scalar.size()).sum()
    }

    pub fn column(&self, column: usize) -> std::ops::Range<usize> {
        let start = GUARD * (column + 1) + self.rows * self.row_bytes(column);
        start..start + self.rows * self.scalars[column].size()
    }

    pub fn bytes(&self) -> usize {
        GUARD * (self.scalars.len() + 1) + self.rows * self.row_bytes(self.scalars.len())
    }

    pub fn guards(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let ends = (0..self.scalars.len()).map(|column| self.column(column).end);
        [0].into_iter().chain(ends).map(|start| start..start + GUARD)
    }

    /// A C pointer to a column, as `element`.
    fn pointer(&self, buffer: &str, column: usize, element: &str) -> String {
        let (guards, row_bytes) = (GUARD * (column + 1), self.row_bytes(column));
        format!("((global {element} *)({buffer} + {guards} + ocl_spec_rows * {row_bytes}))")
    }

    /// The operand of this work-item: one lvalue, or one for each lane.
    fn places(&self, buffer: &str, operand: &Operand, row_per_item: bool) -> Vec<String> {
        let Vector { scalar, width } = operand.vector;
        let lanes = |place: &dyn Fn(usize) -> String| (0..usize::from(width)).map(place).collect();
        let pointer =
            |column: usize, element: &str| self.pointer(buffer, operand.column + column, element);
        match width {
            _ if row_per_item => {
                lanes(&|lane| format!("{}[ocl_spec_item]", pointer(lane, scalar.name())))
            }
            3 => {
                lanes(&|lane| format!("{}[3 * ocl_spec_item + {lane}]", pointer(0, scalar.name())))
            }
            _ => vec![format!("{}[ocl_spec_item]", pointer(0, &operand.vector.to_string()))],
        }
    }
}

pub(super) fn uses_local(test: &Expression) -> bool {
    test.outputs.iter().any(|output| output.space == Space::Local)
}

fn loaded(vector: Vector, places: &[String]) -> String {
    if places.len() == 1 { places[0].clone() } else { format!("({vector})({})", places.join(", ")) }
}

fn stored(value: &str, places: &[String]) -> String {
    match places {
        [whole] => format!("{whole} = {value};\n"),
        lanes => lanes
            .iter()
            .enumerate()
            .map(|(lane, place)| format!("{place} = {value}.s{lane:x};\n"))
            .collect(),
    }
}

fn case(test: &Expression, code: Option<&Code>) -> String {
    let (inputs, results, row_per_item) =
        (Layout::inputs(test, 0), Layout::results(test, 0), test.oracle.row_per_item);
    let (mut before, mut after) = (String::new(), String::new());
    for input @ Operand { name, vector, .. } in &test.inputs {
        let value = match inputs.places("ocl_spec_in", input, row_per_item) {
            _ if !row_per_item && vector.width < test.width => {
                format!(
                    "{}[{} * ocl_spec_item]",
                    inputs.pointer("ocl_spec_in", input.column, vector.scalar.name()),
                    test.width
                )
            }
            places => loaded(*vector, &places),
        };
        let _ = writeln!(before, "{vector} {name} = {value};");
    }
    let mut locals = 0;
    for output @ Operand { name, vector, space, column } in &test.outputs {
        let places = results.places("ocl_spec_out", output, row_per_item);
        if name.is_empty() {
            after += &stored("ocl_spec_result", &places);
            continue;
        }
        // A second output starts with what its buffer holds, so that it shows if nothing writes it.
        let home = match space {
            Space::Global if places.len() == 1 => places[0].clone(),
            Space::Global => {
                let start =
                    format!("ocl_spec_spare + ocl_spec_rows * {}", 2 * results.row_bytes(*column));
                format!("((global {vector} *)({start}))[ocl_spec_item]")
            }
            Space::Local => {
                locals += 1;
                format!("(*(local {vector} *)&ocl_spec_local[{}][get_local_id(0)])", locals - 1)
            }
            _ => {
                let _ = writeln!(before, "{vector} {name} = {};", loaded(*vector, &places));
                after += &stored(name, &places);
                continue;
            }
        };
        let _ = writeln!(before, "#define {name} {home}");
        if home != places[0] {
            let _ = writeln!(before, "{name} = {};", loaded(*vector, &places));
            after += &stored(name, &places);
        }
        let _ = writeln!(after, "#undef {name}");
    }
    let value = format!("{});\n", located(&test.expr));
    let value = code.map_or(value.clone(), |code| with_macros(code, &test.expr.text, &value));
    format!("{before}{} ocl_spec_result = (\n{value}{after}", test.outputs[0].vector)
}

/// A kernel that runs one of `cases`, each with its code's macros unless they are defined already.
pub(super) fn kernel(name: &str, cases: &[(&Expression, Option<&Code>)], aim: Aim) -> String {
    // Intel's compiler takes a third of the time over a 32-bit index, but makes slower code of it.
    let index = if aim == Aim::QuickBuild { "int" } else { "size_t" };
    let mut text = format!(
        "kernel void {name}(global const uchar *ocl_spec_in, global uchar *ocl_spec_buffer, global uchar *ocl_spec_spare,\n\
         uint ocl_spec_case, uint ocl_spec_start, uint ocl_spec_rows) {{\n\
         {index} ocl_spec_item = get_global_id(0);\n\
         global uchar *ocl_spec_out = ocl_spec_buffer + ocl_spec_start;\n"
    );
    let local_outputs = |test: &Expression| {
        test.outputs.iter().filter(|output| output.space == Space::Local).count()
    };
    if let Some(most @ 1..) = cases.iter().map(|(test, _)| local_outputs(test)).max() {
        let _ = writeln!(
            text,
            "local uint ocl_spec_local[{most}][{SMALL_GROUP}][32] __attribute__((aligned(128)));"
        );
    }
    text += "switch (ocl_spec_case) {\n";
    for (selector, (test, code)) in cases.iter().enumerate() {
        let _ = writeln!(text, "case {selector}: {{\n{}break;\n}}", case(test, *code));
    }
    text + "}\n}\n"
}
