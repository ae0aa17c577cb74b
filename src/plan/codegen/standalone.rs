//! An expression test as a kernel that a person can read, with one buffer for each operand.

use super::wrapper::{OutputHome, Wrapper};
use crate::spec::model::{Expression, Operand, Space};
use crate::value::KernelSyntax;

#[derive(Clone, Copy)]
pub enum Direction {
    In,
    Out,
}

/// The parameter of a standalone kernel that holds an operand.
pub fn buffer_name(operand: &Operand, direction: Direction) -> String {
    match direction {
        Direction::In => format!("{}_in", operand.name),
        Direction::Out if operand.is_result() => "ocl_result".into(),
        Direction::Out => format!("{}_out", operand.name),
    }
}

/// A kernel for `items` work-items, whose parameters are the test's inputs and then its outputs.
pub fn standalone_kernel(name: &str, test: &Expression, items: usize) -> String {
    let mut wrapper = Wrapper::new(test, "    ");
    let language = wrapper.language;
    let KernelSyntax { kernel, global, local_variable, global_id, .. } = language.facts().syntax;
    let own = |array: &str| format!("{array}[{global_id}]");

    let mut parameters = Vec::new();
    for input in &test.inputs {
        let buffer = buffer_name(input, Direction::In);
        parameters.push(format!("{global}const {} *{buffer}", language.spelled(input.vector)));
        wrapper.load(input, &[own(&buffer)]);
    }
    for output in &test.outputs {
        let buffer = buffer_name(output, Direction::Out);
        let spelled = language.spelled(output.vector);
        parameters.push(format!("{global}{spelled} *{buffer}"));
        if output.is_result() {
            continue;
        }
        let home = match output.space {
            Space::Global => OutputHome::Buffer,
            Space::Local => {
                let array = format!("{}_local", output.name);
                wrapper.prepare(&format!("{local_variable}{spelled} {array}[{items}]"));
                OutputHome::Elsewhere(own(&array))
            }
            Space::Private | Space::Constant => OutputHome::Variable,
        };
        wrapper.add_output(output, &[own(&buffer)], &home);
    }

    // A comment or a directive needs lines of its own.
    let expr = &test.expr.text;
    let value =
        if expr.contains(['/', '#']) { format!("(\n{expr}\n    )") } else { format!("({expr})") };
    let result = own(&buffer_name(&test.outputs[0], Direction::Out));
    let Wrapper { before, after, .. } = wrapper;
    let parameters = parameters.join(", ");
    format!("{kernel} {name}({parameters}) {{\n{before}    {result} = {value};\n{after}}}\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::expression;

    #[test]
    fn a_second_output_is_in_its_own_address_space() {
        let test = expression(
            "types = 'int'\nargs.x = 'T'\nargs.y = { type = 'local T', expect = 'x' }\n\
             expr = 'y = x'\nexpect = 'x'",
        );
        assert_eq!(
            standalone_kernel("k", &test, 8).replace("get_global_id(0)", "i"),
            "\
kernel void k(global const int *x_in, global int *ocl_result, global int *y_out) {
    int x = x_in[i];
    local int y_local[8];
#define y y_local[i]
    y = y_out[i];
    ocl_result[i] = (y = x);
    y_out[i] = y;
}
"
        );
    }
}
