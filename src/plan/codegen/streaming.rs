//! The kernel that runs expression tests on columns of inputs.
//!
//! Its parameters are the buffers of inputs, of results and of spare memory, and then three
//! numbers: which case to run, where that case's results start, and how many rows there are.

use super::columns::{ColumnLayout, SPARE_SCALE, is_scattered};
use super::macros::Definitions;
use super::program::OptimizeFor;
use super::wrapper::{OutputHome, Wrapper, language_of};
use crate::spec::model::{Code, Expression, Operand, Space};
use crate::value::{KernelSyntax, Vector};

/// The largest work-group of a kernel that has outputs in local memory.
pub const SMALL_GROUP: usize = 64;
/// The `uint`s that hold the largest vector.
const WORDS_PER_VALUE: usize = 32;

/// One of the cases that a kernel can run.
pub(super) struct SwitchCase<'a> {
    pub test: &'a Expression,
    /// What is defined for its expression alone.
    pub definitions: Definitions,
}

impl<'a> SwitchCase<'a> {
    pub fn new(test: &'a Expression, code: &Code) -> SwitchCase<'a> {
        SwitchCase { test, definitions: Definitions::of(code, &test.expr.text) }
    }
}

pub(super) fn local_outputs(test: &Expression) -> usize {
    test.outputs.iter().filter(|output| output.space == Space::Local).count()
}

pub(super) fn streaming_kernel(name: &str, cases: &[SwitchCase], goal: OptimizeFor) -> String {
    // Intel's compiler takes a third of the time over a 32-bit index, but makes slower code of it.
    let index = match goal {
        OptimizeFor::BuildTime => "int",
        OptimizeFor::RunTime => "size_t",
    };
    let KernelSyntax { kernel, global, global_id, local_variable, aligned, .. } =
        language_of(cases[0].test).facts().syntax;
    let mut text = format!(
        "{kernel} {name}({global}const uchar *ocl_spec_in, {global}uchar *ocl_spec_buffer, \
         {global}uchar *ocl_spec_spare,\n\
         uint ocl_spec_case, uint ocl_spec_start, uint ocl_spec_rows) {{\n\
         {index} ocl_spec_item = {global_id};\n\
         {global}uchar *ocl_spec_out = ocl_spec_buffer + ocl_spec_start;\n"
    );
    if let Some(most @ 1..) = cases.iter().map(|case| local_outputs(case.test)).max() {
        let sizes = format!("[{most}][{SMALL_GROUP}][{WORDS_PER_VALUE}]");
        text += &format!("{local_variable}uint ocl_spec_local{sizes} {aligned};\n");
    }
    text += "switch (ocl_spec_case) {\n";
    for (selector, case) in cases.iter().enumerate() {
        text += &format!("case {selector}: {{\n{}break;\n}}\n", statements(case));
    }
    text + "}\n}\n"
}

fn statements(case: &SwitchCase) -> String {
    let test = case.test;
    let inputs = ColumnBuffer { test, name: "ocl_spec_in", layout: ColumnLayout::inputs(test, 0) };
    let results =
        ColumnBuffer { test, name: "ocl_spec_out", layout: ColumnLayout::results(test, 0) };
    let mut wrapper = Wrapper::new(test, "");
    for input in &test.inputs {
        wrapper.load(input, &inputs.input_places(input));
    }
    let mut locals = 0;
    for output in &test.outputs {
        let places = results.places(output);
        if output.is_result() {
            wrapper.store("ocl_spec_result", &places);
            continue;
        }
        let home = match output.space {
            Space::Global if is_scattered(test, output) => {
                OutputHome::Elsewhere(results.spare_place(output))
            }
            Space::Global => OutputHome::Buffer,
            Space::Local => {
                locals += 1;
                OutputHome::Elsewhere(local_place(output.vector, locals - 1))
            }
            Space::Private | Space::Constant => OutputHome::Variable,
        };
        wrapper.add_output(output, &places, &home);
        // The next case may have another use for the name.
        if !matches!(home, OutputHome::Variable) {
            wrapper.after += &format!("#undef {}\n", output.name);
        }
    }
    let result = wrapper.language.spelled(test.outputs[0].vector);
    let value = format!("{result} ocl_spec_result = (\n{});\n", test.expr.with_line_directive());
    format!("{}{}{}", wrapper.before, case.definitions.around(&value), wrapper.after)
}

/// This work-item's room for the local output of this `number`.
fn local_place(vector: Vector, number: usize) -> String {
    let KernelSyntax { local_pointer, local_id, .. } = vector.language.facts().syntax;
    let spelled = vector.language.spelled(vector);
    format!("(*({local_pointer}{spelled} *)&ocl_spec_local[{number}][{local_id}])")
}

/// `address` as a pointer to `element` in global memory.
fn global_pointer(element: Vector, address: &str) -> String {
    let global = element.language.facts().syntax.global;
    format!("(({global}{} *)({address}))", element.language.spelled(element))
}

/// The inputs or the results of a test, as the kernel sees them.
struct ColumnBuffer<'a> {
    test: &'a Expression,
    name: &'static str,
    layout: ColumnLayout,
}

impl ColumnBuffer<'_> {
    fn pointer(&self, column: usize, element: Vector) -> String {
        let start = self.layout.start_in_code(column, "ocl_spec_rows");
        global_pointer(element, &format!("{} + {start}", self.name))
    }

    /// The operand of this work-item: one lvalue, or one for each lane.
    fn places(&self, operand: &Operand) -> Vec<String> {
        let Operand { vector, column, .. } = *operand;
        if !is_scattered(self.test, operand) {
            return vec![format!("{}[ocl_spec_item]", self.pointer(column, vector))];
        }
        let scalar = Vector { width: 1, ..vector };
        let place = |lane: usize| {
            if self.test.oracle.row_per_item {
                format!("{}[ocl_spec_item]", self.pointer(column + lane, scalar))
            } else {
                format!("{}[3 * ocl_spec_item + {lane}]", self.pointer(column, scalar))
            }
        };
        (0..vector.lanes()).map(place).collect()
    }

    /// A scalar beside vectors has the same value in each of a vector's rows, and reads the first.
    fn input_places(&self, input: &Operand) -> Vec<String> {
        let width = self.test.width;
        if self.test.oracle.row_per_item || input.vector.width >= width {
            return self.places(input);
        }
        vec![format!("{}[{width} * ocl_spec_item]", self.pointer(input.column, input.vector))]
    }

    fn spare_place(&self, output: &Operand) -> String {
        let start = self.layout.start_in_code(output.column, "ocl_spec_rows");
        let address = format!("ocl_spec_spare + {SPARE_SCALE} * (ocl_spec_start + {start})");
        format!("{}[ocl_spec_item]", global_pointer(output.vector, &address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::expression;

    /// The statements of a case, with the generated names shortened.
    fn written(keys: &str) -> String {
        let test = &expression(&format!("types = 'float'\nargs.x = 'Tn'\n{keys}"));
        statements(&SwitchCase { test, definitions: Definitions::default() })
            .replace("ocl_spec_", "")
    }

    #[test]
    fn a_scalar_beside_vectors_reads_its_first_row() {
        let text = written("widths = [4]\nargs.y = 'T'\nexpr = 'x * y'\nexpect = 'x * y'");
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!(lines[0], "float4 x = ((global float4 *)(in + 512 + rows * 0))[item];");
        assert_eq!(lines[1], "float y = ((global float *)(in + 1024 + rows * 4))[4 * item];");
        assert!(text.ends_with("((global float4 *)(out + 512 + rows * 0))[item] = result;\n"));
    }

    #[test]
    fn a_global_three_vector_lives_in_spare_memory() {
        let text = written(
            "widths = [3]\nargs.y = { type = 'global Tn', expect = 'x' }\nexpr = 'y = x'\nexpect = 'x'",
        );
        let home = "#define y ((global float3 *)(spare + 2 * (start + 1024 + rows * 4)))[item]\n";
        let end = "((global float *)(out + 1024 + rows * 4))[3 * item + 2] = y.s2;\n#undef y\n";
        assert!(text.contains(home) && text.ends_with(end), "{text}");
    }
}
