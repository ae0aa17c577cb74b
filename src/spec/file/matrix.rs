//! The cases of a test: every combination of its types, axes and widths.
//!
//! The combinations are numbered, and each number is called a point. From one point to the next the
//! width changes fastest, then the last axis, and the type slowest.

use super::keys::{Data, Formula, OneOrMany, TestKeys};
use super::text::Text;
use crate::diagnostic::{Problem, Span};
use crate::formula::{Binding, Scope};
use crate::value::{Number, Scalar, Vector, WIDTHS};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

pub const MAX_CASES: usize = 1_000_000;

/// One case, by position: the spec in its suite, the test in the spec, the point in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Case {
    pub spec: usize,
    pub test: usize,
    pub point: usize,
}

/// Where a case lies on one axis of its test.
pub struct MatrixChoice {
    /// The key that has the axis: `matrix` or `tune`.
    pub key: &'static str,
    pub axis: String,
    /// The position of the case's value in the axis's list.
    pub position: usize,
}

struct AxisValue {
    label: String,
    /// The axis's name, or for a table each `axis.field`, with what it stands for.
    names: Vec<(String, Binding)>,
}

#[derive(Clone, Copy, PartialEq)]
enum AxisKind {
    /// Of `matrix`.
    Problem,
    /// Of `tune`.
    Tuning,
}

struct MatrixAxis {
    kind: AxisKind,
    name: String,
    values: Vec<AxisValue>,
}

pub struct CaseGrid {
    /// Empty if the test gives none.
    types: Vec<Scalar>,
    axes: Vec<MatrixAxis>,
    /// Empty if the test gives none.
    widths: Vec<u8>,
    pub points: usize,
}

/// The value of a formula that TOML has as a number or a truth value, and not as a string.
fn plain_number(formula: &Formula) -> Option<Number> {
    match formula.text.as_str() {
        _ if formula.quoted => None,
        "true" => Some(true.into()),
        "false" => Some(false.into()),
        text => Number::parse(text),
    }
}

impl AxisValue {
    fn new(name: &str, data: &Data, problems: &mut Vec<Problem>) -> AxisValue {
        if let Data::Table(fields, _) = data {
            // A table is labelled by its field `name`, or else by its first field.
            let labelling = fields.get_index_of("name").unwrap_or(0);
            let mut whole = AxisValue { label: String::new(), names: Vec::new() };
            for (position, (field, data)) in fields.iter().enumerate() {
                let value = AxisValue::new(&format!("{name}.{field}"), data, problems);
                if position == labelling {
                    whole.label = value.label;
                }
                whole.names.extend(value.names);
            }
            return whole;
        }
        let parts = data.flatten();
        let numbers: Option<Vec<Number>> = parts.iter().map(|part| plain_number(part)).collect();
        let binding = match (data, numbers) {
            (Data::One(formula), None) => Binding::Text(formula.text.to_string()),
            (_, Some(numbers)) if !numbers.is_empty() => Binding::Constants(numbers, None),
            _ => {
                let message = "a list on an axis holds one or more numbers";
                problems.push(Problem::new(data.span(), message));
                Binding::Unavailable(None)
            }
        };
        let label = parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join("x");
        AxisValue { label, names: vec![(name.into(), binding)] }
    }
}

/// An item of `types`, of `widths` or of an axis, with its part of a case id.
struct Labelled<V> {
    value: V,
    label: String,
    span: Span,
}

fn read_type(text: &Text, problems: &mut Vec<Problem>) -> Option<Labelled<Scalar>> {
    let Some(scalar) = Scalar::parse(text) else {
        let known = Scalar::ALL.map(Scalar::name);
        let mut problem = Problem::unknown(&text.span, "scalar type", text, known);
        if let Some(vector) = Vector::parse(text) {
            problem = problem.help(format!("write `{}`, and give `widths`", vector.scalar));
        }
        problems.push(problem);
        return None;
    };
    Some(Labelled { value: scalar, label: text.to_string(), span: text.span.clone() })
}

fn read_width(formula: &Formula, problems: &mut Vec<Problem>) -> Option<Labelled<u8>> {
    let span = formula.text.span.clone();
    let given = Number::parse(&formula.text).and_then(Number::whole);
    let Some(width) = WIDTHS.into_iter().find(|&width| given == Some(width.into())) else {
        problems.push(Problem::new(&span, "a width is 1, 2, 3, 4, 8 or 16"));
        return None;
    };
    Some(Labelled { value: width, label: width.to_string(), span })
}

fn read_axis(
    kind: AxisKind,
    name: &Text,
    list: &OneOrMany<Data>,
    problems: &mut Vec<Problem>,
) -> MatrixAxis {
    let read_value = |data: &Data, problems: &mut Vec<Problem>| {
        let value = AxisValue::new(name, data, problems);
        Some(Labelled { label: value.label.clone(), span: data.span().clone(), value })
    };
    let values = distinct(&format!("the axis `{name}`"), list, problems, read_value);
    MatrixAxis { kind, name: name.to_string(), values }
}

/// Those of `matrix`, and then those of `tune`.
fn read_axes(keys: &TestKeys, problems: &mut Vec<Problem>) -> Vec<MatrixAxis> {
    let mut axes: Vec<MatrixAxis> = Vec::new();
    for (kind, table) in [(AxisKind::Problem, &keys.matrix), (AxisKind::Tuning, &keys.tune)] {
        for (name, list) in table.iter().flatten() {
            if axes.iter().any(|axis| axis.name == name.as_str()) {
                let message = format!("`{name}` is an axis of both `matrix` and `tune`; keep one");
                problems.push(Problem::new(&name.span, message));
            }
            axes.push(read_axis(kind, name, list, problems));
        }
    }
    axes
}

/// The items that can be read, each once. One that is there twice is a problem, as is an empty list.
fn distinct<T, V>(
    what: &str,
    list: &OneOrMany<T>,
    problems: &mut Vec<Problem>,
    read: impl Fn(&T, &mut Vec<Problem>) -> Option<Labelled<V>>,
) -> Vec<V> {
    if list.is_empty() {
        let message = format!("{what} is empty, so the test has no cases");
        problems.push(Problem::new(&list.span, message));
    }
    let mut labels = HashSet::new();
    let mut values = Vec::new();
    for item in list {
        let Some(Labelled { value, label, span }) = read(item, problems) else { continue };
        if labels.insert(label.clone()) {
            values.push(value);
        } else {
            let message = format!("duplicate case id: {what} has `{label}` twice");
            problems.push(Problem::new(&span, message));
        }
    }
    values
}

impl CaseGrid {
    pub(super) fn new(name: &Text, keys: &TestKeys, problems: &mut Vec<Problem>) -> CaseGrid {
        let types = keys.types.as_ref().map(|list| distinct("`types`", list, problems, read_type));
        let widths =
            keys.widths.as_ref().map(|list| distinct("`widths`", list, problems, read_width));
        let axes = read_axes(keys, problems);

        let mut lengths: Vec<usize> = axes.iter().map(|axis| axis.values.len()).collect();
        lengths.extend(types.as_ref().map(Vec::len));
        lengths.extend(widths.as_ref().map(Vec::len));
        let mut points = lengths.into_iter().fold(1, usize::saturating_mul);
        if points > MAX_CASES {
            let message = format!("this test has more than the limit of {MAX_CASES} cases");
            problems.push(Problem::new(&name.span, message));
            points = 0;
        }
        CaseGrid {
            types: types.unwrap_or_default(),
            axes,
            widths: widths.unwrap_or_default(),
            points,
        }
    }

    pub fn has_tunings(&self) -> bool {
        self.axes.iter().any(|axis| axis.kind == AxisKind::Tuning)
    }

    pub fn has_vectors(&self) -> bool {
        self.widths.iter().any(|&width| width > 1)
    }

    /// Points that differ only in width are neighbours, and have the same family.
    pub fn family(&self, point: usize) -> usize {
        point / self.widths.len().max(1)
    }

    pub fn width(&self, point: usize) -> Option<u8> {
        self.widths.get(point % self.widths.len().max(1)).copied()
    }

    pub fn scalar(&self, point: usize) -> Option<Scalar> {
        let points_per_type = self.points / self.types.len().max(1);
        self.types.get(point / points_per_type).copied()
    }

    /// Each axis, with the position of the point's value on it.
    fn positions(&self, point: usize) -> impl Iterator<Item = (&MatrixAxis, usize)> {
        let family = self.family(point);
        let mut families_per_value: usize =
            self.axes.iter().map(|axis| axis.values.len()).product();
        self.axes.iter().map(move |axis| {
            families_per_value /= axis.values.len();
            (axis, family / families_per_value % axis.values.len())
        })
    }

    pub fn coordinates(&self, point: usize) -> Vec<MatrixChoice> {
        let coordinate = |(axis, position): (&MatrixAxis, usize)| MatrixChoice {
            key: match axis.kind {
                AxisKind::Problem => "matrix",
                AxisKind::Tuning => "tune",
            },
            axis: axis.name.clone(),
            position,
        };
        self.positions(point).map(coordinate).collect()
    }

    /// The last part of a case id, such as `float4,n=63`.
    pub fn case_label(&self, point: usize) -> String {
        self.label(point, self.width(point), &[AxisKind::Problem, AxisKind::Tuning])
    }

    /// The same without the axes of `tune`.
    pub fn problem_label(&self, point: usize) -> String {
        self.label(point, self.width(point), &[AxisKind::Problem])
    }

    /// The same without the width too.
    pub fn family_label(&self, point: usize) -> String {
        self.label(point, None, &[AxisKind::Problem])
    }

    fn label(&self, point: usize, width: Option<u8>, kinds: &[AxisKind]) -> String {
        let mut parts = Vec::new();
        if let Some(scalar) = self.scalar(point) {
            parts.push(Vector::new(scalar, width.unwrap_or(1)).to_string());
        } else if let Some(width) = width {
            parts.push(format!("N={width}"));
        }
        for (axis, position) in self.positions(point).filter(|(axis, _)| kinds.contains(&axis.kind))
        {
            parts.push(format!("{}={}", axis.name, axis.values[position].label));
        }
        parts.join(",")
    }

    pub fn bind_axes(&self, point: usize, scope: &mut Scope) {
        for (axis, position) in self.positions(point) {
            for (name, binding) in &axis.values[position].names {
                scope.bind(name, binding.clone());
            }
        }
    }
}
