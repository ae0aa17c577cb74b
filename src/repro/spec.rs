//! Writes one case as a self-contained kernel test.

use super::source::self_contained;
use crate::plan::{Direction, buffer_name, standalone_kernel};
use crate::run::{Replay, ReplayArgument};
use crate::spec::model::{Bound, Code, Expression, Form, Kernel, ReferenceSource};
use crate::spec::{Case, Spec};
use crate::value::{Language, Number, Scalar};
use std::path::Path;
use toml::{Table, Value};

/// Larger inputs keep their formula or range, which gives the same values again.
const MAX_LITERALS: usize = 4096;
const KERNEL_NAME: &str = "repro";

/// A number as a list entry that reads back as the same bits.
pub fn literal(scalar: Scalar, bits: u64) -> Value {
    match (Number::from_bits(scalar, bits), scalar.format()) {
        (Number::Int(n), _) => {
            i64::try_from(n).map_or_else(|_| n.to_string().into(), Value::Integer)
        }
        (Number::Real(x), Some(format)) if x.is_nan() && bits != format.encode(f64::NAN) => {
            let sign = if x.is_negative() { "-" } else { "" };
            format!("{sign}nan({:#x})", bits & ((1 << (format.precision - 1)) - 1)).into()
        }
        // TOML would write such a number with all of its zeros.
        _ if scalar.decimal(bits).contains('e') => scalar.decimal(bits).into(),
        _ => Value::Float(scalar.decimal(bits).parse().unwrap_or(f64::NAN)),
    }
}

/// Takes a table out of `keys`; an empty one if there is none.
fn take_table(keys: &mut Table, key: &str) -> Table {
    match keys.remove(key) {
        Some(Value::Table(table)) => table,
        _ => Table::new(),
    }
}

fn remove_keys(table: &mut Table, keys: &[&str]) {
    table.retain(|key, _| !keys.contains(&key));
}

/// The test's keys with its defaults, narrowed to one case that always runs.
fn keys_of_case(spec: &Spec, case: Case, code: &Code) -> Table {
    let test = &spec.tests[case.test];
    let mut keys = test.keys.to_table();
    if let Some(scalar) = test.scalar(case.point) {
        keys.insert("types".into(), vec![scalar.name()].into());
    }
    if keys.contains_key("widths") {
        keys.insert("widths".into(), vec![test.width(case.point)].into());
    }
    for coordinate in test.coordinates(case.point) {
        let axis = keys.get_mut(coordinate.key).and_then(|matrix| matrix.get_mut(&coordinate.axis));
        if let Some(Value::Array(values)) = axis {
            *values = vec![values.swap_remove(coordinate.position)];
        }
    }
    remove_keys(&mut keys, &["when", "tags", "options", "work"]);
    if !code.options.is_empty() {
        keys.insert("options".into(), code.options.clone().into());
    }
    if code.language != Language::default() {
        keys.insert("language".into(), code.language.facts().names[0].into());
    }
    keys
}

/// A spec whose only test has `keys`, with the structs that the original declares.
fn document(spec: &Spec, case: Case, keys: Table) -> String {
    let mut document: Table = spec.source.text.parse().expect("a spec that has cases is TOML");
    document.retain(|key, _| key == "struct");
    let name = spec.tests[case.test].name.to_string();
    document.insert("test".into(), Table::from_iter([(name, keys.into())]).into());
    document.to_string()
}

/// Takes the table of an argument out of `arguments`. It may have been written as its type alone.
fn take_argument(arguments: &mut Table, name: &str) -> Table {
    if let Some(Value::String(declared)) = arguments.get(name) {
        return Table::from_iter([("type".into(), declared.clone().into())]);
    }
    take_table(arguments, name)
}

/// The reproducer is saved in another folder than the spec.
fn absolute(path: &Path) -> Value {
    std::path::absolute(path).unwrap_or(path.into()).display().to_string().into()
}

/// The argument's contents as a list, if it has any and they are few enough.
fn literals(argument: &ReplayArgument) -> Option<Value> {
    let count = argument.bytes.len() / argument.stride * argument.leaves.len();
    if argument.bytes.is_empty() || count > MAX_LITERALS {
        return None;
    }
    let mut values = Vec::new();
    for element in argument.bytes.chunks(argument.stride) {
        for leaf in &argument.leaves {
            values.push(literal(leaf.scalar, leaf.scalar.read(element, leaf.offset)));
        }
    }
    Some(Value::Array(values))
}

/// Makes the test's `reference` work from another folder.
fn move_reference(keys: &mut Table, bound: &Bound) {
    let mut table = take_table(keys, "reference");
    let Form::Kernel(Kernel { reference: Some(reference), .. }) = &bound.form else { return };
    match &reference.source {
        ReferenceSource::Command(command) => {
            table.insert("folder".into(), absolute(&Path::new(".").join(&command.folder)));
        }
        ReferenceSource::Kernel(kernel) => {
            let code = &kernel.code;
            if table.contains_key("source") || table.contains_key("file") {
                insert_code(&mut table, code);
                table.insert("language".into(), code.language.facts().names[0].into());
            }
            table.insert("options".into(), code.options.clone().into());
        }
    }
    keys.insert("reference".into(), table.into());
}

/// Puts `code` in `keys` so that it needs no file beside the spec.
fn insert_code(keys: &mut Table, code: &Code) {
    remove_keys(keys, &["source", "file"]);
    match (&code.spirv, code.paths.first()) {
        (Some(_), Some(path)) => keys.insert("file".into(), absolute(path)),
        _ => keys.insert("source".into(), self_contained(code).into()),
    };
}

/// A kernel test with the inputs that `replay` had.
pub fn of_kernel(spec: &Spec, case: Case, bound: &Bound, replay: &Replay) -> String {
    let mut keys = keys_of_case(spec, case, &bound.code);
    remove_keys(&mut keys, &["result", "expect", "where"]);
    insert_code(&mut keys, &bound.code);
    move_reference(&mut keys, bound);

    let mut written = take_table(&mut keys, "args");
    let mut arguments = Table::new();
    for (name, argument) in spec.tests[case.test].keys.arguments() {
        let mut table = take_argument(&mut written, name);
        // An image's `value` is of colours, not of the codes that it stores.
        let takes_literals =
            (argument.has_input() || !argument.is_output()) && argument.format.is_none();
        if takes_literals
            && let Some(seen) = replay.arguments.iter().find(|seen| seen.name == name.as_str())
            && let Some(values) = literals(seen)
        {
            remove_keys(&mut table, &["range", "hard", "distinct", "file"]);
            table.insert("value".into(), values);
        }
        for key in ["file", "expect_file"] {
            if let Some(Value::String(path)) = table.get(key) {
                table.insert(key.into(), absolute(&spec.source.folder.join(path)));
            }
        }
        arguments.insert(name.to_string(), table.into());
    }
    keys.insert("args".into(), arguments.into());
    document(spec, case, keys)
}

/// An expression test as a kernel test in which `items` work-items all get the lanes of `inputs`.
pub fn of_expression(
    spec: &Spec,
    case: Case,
    code: &Code,
    test: &Expression,
    inputs: &[Vec<u64>],
    items: usize,
) -> String {
    let mut keys = keys_of_case(spec, case, code);
    let mut written = take_table(&mut keys, "args");
    let mut definitions = take_table(&mut keys, "let");
    let mut arguments = Table::new();
    for (input, lanes) in test.inputs.iter().zip(inputs) {
        let buffer = buffer_name(input, Direction::In);
        // The formulas go on using the input's own name.
        definitions.insert(input.name.clone(), format!("{buffer}[index]").into());
        let values = lanes.repeat(items).into_iter().map(|bits| literal(input.vector.scalar, bits));
        let mut argument = Table::new();
        argument.insert("type".into(), format!("{}[{items}]", input.vector).into());
        argument.insert("value".into(), Value::Array(values.collect()));
        arguments.insert(buffer, argument.into());
    }
    for output in &test.outputs {
        let mut argument = take_argument(&mut written, &output.name);
        argument.insert("type".into(), format!("{}[{items}]", output.vector).into());
        if output.is_result()
            && let Some(expect) = keys.get("expect")
        {
            argument.insert("expect".into(), expect.clone());
        }
        arguments.insert(buffer_name(output, Direction::Out), argument.into());
    }

    let shared_with_kernel_tests = [
        "language",
        "types",
        "widths",
        "matrix",
        "tune",
        "requires",
        "defines",
        "options",
        "tolerance",
    ];
    keys.retain(|key, _| shared_with_kernel_tests.contains(&key));
    let source = self_contained(code) + &standalone_kernel(KERNEL_NAME, test, items);
    keys.insert("source".into(), source.into());
    keys.insert("kernel".into(), KERNEL_NAME.into());
    keys.insert("global".into(), Value::Integer(items as i64));
    keys.insert("let".into(), definitions.into());
    keys.insert("args".into(), arguments.into());
    document(spec, case, keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_keep_what_toml_numbers_cannot_hold() {
        let text = |scalar, bits| literal(scalar, bits).to_string();
        assert_eq!(text(Scalar::Ulong, u64::MAX), "\"18446744073709551615\"");
        assert_eq!(text(Scalar::Float, 0xffc0_0001), "\"-nan(0x400001)\"");
        assert_eq!(text(Scalar::Float, 0x8000_0000), "-0.0");
    }
}
