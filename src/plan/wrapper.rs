//! Writes the kernel of an expression test, and lays out the buffers that it reads and writes.
//!
//! A buffer holds columns with a guard zone around each. Where a row is a lane, a vector is `N`
//! neighbouring rows of one column; where a row is a work-item, each lane has a column of its own.

use super::dialect::Dialect;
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

    /// The spare memory of one width: room for every column at twice its size, which a 3-vector needs.
    pub fn spare_bytes(&self) -> usize {
        2 * self.bytes()
    }

    /// Where in that the second outputs are that are global, and whose lanes the results do not keep together.
    pub fn spare_areas(&self, test: &Expression) -> Vec<std::ops::Range<usize>> {
        let items =
            if test.oracle.row_per_item { self.rows } else { self.rows / usize::from(test.width) };
        let is_spare = |output: &&Operand| {
            output.space == Space::Global && is_scattered(output.vector, test.oracle.row_per_item)
        };
        let area = |output: &Operand| {
            let start = 2 * self.column(output.column).start;
            start..start + items * output.vector.size()
        };
        test.outputs.iter().filter(is_spare).map(area).collect()
    }

    /// A C pointer to a column, as `element`.
    fn pointer(&self, buffer: &str, column: usize, element: Vector) -> String {
        let (guards, row_bytes) = (GUARD * (column + 1), self.row_bytes(column));
        let dialect = Dialect::of(element.language);
        let (global, element) = (dialect.global, dialect.spelled(element));
        format!("(({global}{element} *)({buffer} + {guards} + ocl_spec_rows * {row_bytes}))")
    }

    /// The operand of this work-item: one lvalue, or one for each lane.
    fn places(&self, buffer: &str, operand: &Operand, row_per_item: bool) -> Vec<String> {
        let (vector, scalar) = (operand.vector, Vector { width: 1, ..operand.vector });
        let lanes = |place: &dyn Fn(usize) -> String| (0..vector.lanes()).map(place).collect();
        let pointer =
            |column: usize, element| self.pointer(buffer, operand.column + column, element);
        match vector.width {
            _ if row_per_item => lanes(&|lane| format!("{}[ocl_spec_item]", pointer(lane, scalar))),
            3 => lanes(&|lane| format!("{}[3 * ocl_spec_item + {lane}]", pointer(0, scalar))),
            _ => vec![format!("{}[ocl_spec_item]", pointer(0, vector))],
        }
    }
}

/// Whether the lanes of an operand each have a place of their own.
fn is_scattered(vector: Vector, row_per_item: bool) -> bool {
    vector.width == 3 || (row_per_item && vector.width > 1)
}

pub(super) fn uses_local(test: &Expression) -> bool {
    test.outputs.iter().any(|output| output.space == Space::Local)
}

fn stored(dialect: &Dialect, value: &str, places: &[String]) -> String {
    let store = |(lane, place)| format!("{place} = {};\n", dialect.lane(value, lane));
    match places {
        [whole] => format!("{whole} = {value};\n"),
        lanes => lanes.iter().enumerate().map(store).collect(),
    }
}

fn case(dialect: &Dialect, test: &Expression, code: Option<&Code>) -> String {
    let Dialect { global, local_pointer, local_id, .. } = dialect;
    let (inputs, results, row_per_item) =
        (Layout::inputs(test, 0), Layout::results(test, 0), test.oracle.row_per_item);
    let (mut before, mut after) = (String::new(), String::new());
    for input @ Operand { name, vector, .. } in &test.inputs {
        let value = match inputs.places("ocl_spec_in", input, row_per_item) {
            _ if !row_per_item && vector.width < test.width => {
                format!(
                    "{}[{} * ocl_spec_item]",
                    inputs.pointer("ocl_spec_in", input.column, *vector),
                    test.width
                )
            }
            places => dialect.joined(*vector, &places),
        };
        let _ = writeln!(before, "{} {name} = {value};", dialect.spelled(*vector));
    }
    let mut locals = 0;
    for output @ Operand { name, vector, space, column } in &test.outputs {
        let (places, spelled) =
            (results.places("ocl_spec_out", output, row_per_item), dialect.spelled(*vector));
        if name.is_empty() {
            after += &stored(dialect, "ocl_spec_result", &places);
            continue;
        }
        // A second output starts with what its buffer holds, so that it shows if nothing writes it.
        let home = match space {
            Space::Global if !is_scattered(*vector, row_per_item) => places[0].clone(),
            Space::Global => {
                let start = format!(
                    "ocl_spec_spare + 2 * (ocl_spec_start + {} + ocl_spec_rows * {})",
                    GUARD * (column + 1),
                    results.row_bytes(*column)
                );
                format!("(({global}{spelled} *)({start}))[ocl_spec_item]")
            }
            Space::Local => {
                locals += 1;
                format!(
                    "(*({local_pointer}{spelled} *)&ocl_spec_local[{}][{local_id}])",
                    locals - 1
                )
            }
            _ => {
                let _ =
                    writeln!(before, "{spelled} {name} = {};", dialect.joined(*vector, &places));
                after += &stored(dialect, name, &places);
                continue;
            }
        };
        let _ = writeln!(before, "#define {name} {home}");
        if home != places[0] {
            let _ = writeln!(before, "{name} = {};", dialect.joined(*vector, &places));
            after += &stored(dialect, name, &places);
        }
        let _ = writeln!(after, "#undef {name}");
    }
    let (result, expr) = (dialect.spelled(test.outputs[0].vector), located(&test.expr));
    let value = format!("{result} ocl_spec_result = (\n{expr});\n");
    let value = code.map_or(value.clone(), |code| with_macros(code, &test.expr.text, &value));
    format!("{before}{value}{after}")
}

/// A kernel that runs one of `cases`, each with its code's macros unless they are defined already.
pub(super) fn kernel(name: &str, cases: &[(&Expression, Option<&Code>)], aim: Aim) -> String {
    // Intel's compiler takes a third of the time over a 32-bit index, but makes slower code of it.
    let index = if aim == Aim::QuickBuild { "int" } else { "size_t" };
    let dialect = Dialect::of(cases[0].0.outputs[0].vector.language);
    let Dialect { kernel, global, global_id, local_variable, .. } = dialect;
    let mut text = format!(
        "{kernel} {name}({global}const uchar *ocl_spec_in, {global}uchar *ocl_spec_buffer, {global}uchar *ocl_spec_spare,\n\
         uint ocl_spec_case, uint ocl_spec_start, uint ocl_spec_rows) {{\n\
         {index} ocl_spec_item = {global_id};\n\
         {global}uchar *ocl_spec_out = ocl_spec_buffer + ocl_spec_start;\n"
    );
    let local_outputs = |test: &Expression| {
        test.outputs.iter().filter(|output| output.space == Space::Local).count()
    };
    if let Some(most @ 1..) = cases.iter().map(|(test, _)| local_outputs(test)).max() {
        let aligned = dialect.aligned;
        let _ = writeln!(
            text,
            "{local_variable}uint ocl_spec_local[{most}][{SMALL_GROUP}][32] {aligned};"
        );
    }
    text += "switch (ocl_spec_case) {\n";
    for (selector, (test, code)) in cases.iter().enumerate() {
        let _ = writeln!(text, "case {selector}: {{\n{}break;\n}}", case(&dialect, test, *code));
    }
    text + "}\n}\n"
}
