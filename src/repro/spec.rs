//! Writes one case as a self-contained kernel test.

use crate::plan::Dialect;
use crate::run::{Replay, ReplayLeaf};
use crate::spec::model::{Bound, Code, Expression, Space};
use crate::spec::{Case, IncludeSearch, Spec, includes, read_text};
use crate::value::{Language, Number, Scalar};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// Larger inputs keep their formula or range, which gives the same values again.
const MAX_LITERALS: usize = 4096;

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

/// `text`, which is in `folder`, with the `#include` of each header that is found replaced by it.
/// `open` has the headers that must not be included again.
fn inlined(text: &str, folder: &Path, search: &IncludeSearch, open: &mut Vec<PathBuf>) -> String {
    let mut lines: Vec<String> = text.lines().map(|line| format!("{line}\n")).collect();
    for (number, header) in includes(text) {
        let Some(path) = search.find(&header, folder) else { continue };
        if open.contains(&path) {
            lines[number] = "\n".into();
            continue;
        }
        let included = read_text(&path).unwrap_or_default();
        open.push(path.clone());
        let its_folder = path.parent().unwrap_or(folder);
        lines[number] = inlined(&included.replace("#pragma once", ""), its_folder, search, open);
        if !included.contains("#pragma once") {
            open.retain(|other| *other != path);
        }
    }
    lines.concat()
}

fn own_source(code: &Code) -> String {
    let Some(source) = &code.source else { return String::new() };
    inlined(&source.text, &code.folder, &IncludeSearch::of(code), &mut Vec::new())
}

/// The document without its other tests, and the test's table with its defaults, pinned to one case.
fn pinned(spec: &Spec, case: Case, code: &Code) -> Result<(Table, Table), String> {
    let mut document: Table =
        spec.source.text.parse().map_err(|error: toml::de::Error| error.message().to_string())?;
    let test = &spec.tests[case.test];
    let table = |value: Option<Value>| {
        if let Some(Value::Table(table)) = value { table } else { Table::new() }
    };
    let (mut keys, mut own) = (
        table(document.remove("defaults")),
        table(table(document.remove("test")).remove(test.name.as_str())),
    );
    let mut definitions = table(keys.remove("let"));
    definitions.extend(table(own.remove("let")));
    keys.extend(own);
    keys.extend((!definitions.is_empty()).then(|| ("let".into(), definitions.into())));
    keys.extend(test.scalar(case.point).map(|scalar| ("types".into(), vec![scalar.name()].into())));
    if keys.contains_key("widths") {
        keys.insert("widths".into(), vec![test.width(case.point)].into());
    }
    for (axis, position, _) in test.axes(case.point) {
        if let Some(Value::Array(values)) =
            keys.get_mut("matrix").and_then(|matrix| matrix.get_mut(&axis))
        {
            *values = vec![values.swap_remove(position)];
        }
    }
    keys.retain(|key, _| !["when", "tags", "options", "work"].contains(&key));
    keys.extend(
        (!code.options.is_empty()).then(|| ("options".into(), code.options.clone().into())),
    );
    if code.language == Language::Cuda {
        keys.insert("language".into(), "cuda".into());
    }
    document.retain(|key, _| key == "struct");
    Ok((document, keys))
}

fn written(mut document: Table, spec: &Spec, case: Case, keys: Table) -> String {
    document.insert(
        "test".into(),
        Table::from_iter([(spec.tests[case.test].name.to_string(), keys.into())]).into(),
    );
    document.to_string()
}

fn arguments(keys: &mut Table) -> Table {
    let Some(Value::Table(arguments)) = keys.remove("args") else { return Table::new() };
    let long_form = |(name, argument): (String, Value)| match argument {
        Value::String(declared) => {
            (name, Table::from_iter([("type".into(), declared.into())]).into())
        }
        other => (name, other),
    };
    arguments.into_iter().map(long_form).collect()
}

/// A kernel test with the inputs that `replay` had.
pub fn of_kernel(
    spec: &Spec,
    case: Case,
    bound: &Bound,
    replay: &Replay,
) -> Result<String, String> {
    let (document, mut keys) = pinned(spec, case, &bound.code)?;
    let absolute = |path: &Path| {
        Value::from(std::path::absolute(path).unwrap_or(path.into()).display().to_string())
    };
    keys.retain(|key, _| !["source", "file", "result", "expect", "where"].contains(&key));
    match (&bound.code.spirv, &bound.code.path) {
        (Some(_), Some(path)) => keys.insert("file".into(), absolute(path)),
        _ => keys.insert("source".into(), own_source(&bound.code).into()),
    };
    let mut arguments = arguments(&mut keys);
    for (name, argument) in
        arguments.iter_mut().filter_map(|(name, argument)| Some((name, argument.as_table_mut()?)))
    {
        let has = |keys: &[&str]| keys.iter().any(|key| argument.contains_key(*key));
        let is_input = has(&["value", "range", "hard", "file"])
            || !has(&["expect", "expect_file", "check", "scratch"]);
        // An image's `value` is of colours, not of the codes that it stores.
        let is_input = is_input && !has(&["format"]);
        let seen = replay
            .arguments
            .iter()
            .find(|seen| seen.name == *name && is_input && !seen.bytes.is_empty());
        if let Some(seen) =
            seen.filter(|seen| seen.bytes.len() / seen.stride * seen.leaves.len() <= MAX_LITERALS)
        {
            let elements = seen.bytes.chunks(seen.stride);
            let values = elements.flat_map(|bytes| {
                seen.leaves.iter().map(|&ReplayLeaf { offset, scalar }| {
                    literal(scalar, scalar.read(bytes, offset))
                })
            });
            argument.retain(|key, _| !["range", "hard", "file"].contains(&key));
            argument.insert("value".into(), Value::Array(values.collect()));
        }
        for (_, file) in argument.iter_mut().filter(|(key, _)| key.ends_with("file")) {
            *file = absolute(&spec.source.folder.join(file.as_str().unwrap_or_default()));
        }
    }
    keys.insert("args".into(), arguments.into());
    Ok(written(document, spec, case, keys))
}

/// An expression test as a kernel test in which `items` work-items all get the lanes of `inputs`.
pub fn of_expression(
    spec: &Spec,
    case: Case,
    code: &Code,
    test: &Expression,
    inputs: &[Vec<u64>],
    items: usize,
) -> Result<String, String> {
    let (document, mut keys) = pinned(spec, case, code)?;
    let (declared, mut arguments) = (arguments(&mut keys), Table::new());
    let mut definitions =
        keys.remove("let").and_then(|table| table.as_table().cloned()).unwrap_or_default();
    let (mut parameters, mut before, mut after) = (Vec::new(), String::new(), String::new());
    let dialect = Dialect::of(code.language);
    let Dialect { kernel, global, local_variable, global_id, .. } = dialect;
    let item = format!("[{global_id}]");
    for (input, lanes) in test.inputs.iter().zip(inputs) {
        let (name, vector, spelled) = (&input.name, input.vector, dialect.spelled(input.vector));
        parameters.push(format!("{global}const {spelled} *{name}_in"));
        before += &format!("    {spelled} {name} = {name}_in{item};\n");
        definitions.insert(name.clone(), format!("{name}_in[index]").into());
        let values = lanes
            .iter()
            .cycle()
            .take(items * lanes.len())
            .map(|&bits| literal(vector.scalar, bits));
        let argument = [
            ("type".into(), format!("{vector}[{items}]").into()),
            ("value".into(), Value::Array(values.collect())),
        ];
        arguments.insert(format!("{name}_in"), Table::from_iter(argument).into());
    }
    for output in &test.outputs {
        let (name, vector, spelled) = (&output.name, output.vector, dialect.spelled(output.vector));
        let buffer = if name.is_empty() { "ocl_result".into() } else { format!("{name}_out") };
        parameters.push(format!("{global}{spelled} *{buffer}"));
        let mut argument =
            declared.get(name).and_then(Value::as_table).cloned().unwrap_or_default();
        argument.insert("type".into(), format!("{vector}[{items}]").into());
        argument.extend(
            keys.get("expect")
                .filter(|_| name.is_empty())
                .map(|expect| ("expect".into(), expect.clone())),
        );
        arguments.insert(buffer.clone(), argument.into());
        match output.space {
            _ if name.is_empty() => {}
            Space::Global => before += &format!("#define {name} {buffer}{item}\n"),
            Space::Local => {
                before += &format!(
                    "    {local_variable}{spelled} {name}_local[{items}];\n#define {name} {name}_local{item}\n    {name} = {buffer}{item};\n"
                );
            }
            _ => before += &format!("    {spelled} {name} = {buffer}{item};\n"),
        }
        after.extend(
            (!name.is_empty() && output.space != Space::Global)
                .then(|| format!("    {buffer}{item} = {name};\n")),
        );
    }
    let value = if test.expr.text.contains(['/', '#']) {
        format!("(\n{}\n    )", test.expr.text)
    } else {
        format!("({})", test.expr.text)
    };
    let source = format!(
        "{}{kernel} repro({}) {{\n{before}    ocl_result{item} = {value};\n{after}}}\n",
        own_source(code),
        parameters.join(", ")
    );
    keys.retain(|key, _| {
        ["language", "types", "widths", "matrix", "requires", "defines", "options", "tolerance"]
            .contains(&key)
    });
    keys.extend([
        ("source".into(), source.into()),
        ("kernel".into(), "repro".into()),
        ("global".into(), Value::Integer(items as i64)),
        ("let".into(), definitions.into()),
        ("args".into(), arguments.into()),
    ]);
    Ok(written(document, spec, case, keys))
}
