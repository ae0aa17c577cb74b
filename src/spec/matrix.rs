//! The cases of a test: every combination of its types, axes and widths.

use super::keys::{self, Data, Formula};
use super::text::Text;
use crate::diagnostic::{Problem, Span};
use crate::formula::{Binding, Scope};
use crate::value::{Number, Scalar, Vector, WIDTHS};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

pub(super) const MAX_CASES: usize = 1_000_000;

/// One case, by position: the spec in its suite, the test in the spec, the point in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Case {
    pub spec: usize,
    pub test: usize,
    pub point: usize,
}

/// Where a case lies on one axis of its test.
pub struct Coordinate {
    pub axis: String,
    /// The position of the case's value in the axis's list.
    pub position: usize,
    /// That value as the case's id has it.
    pub label: String,
}

struct Value {
    label: String,
    /// The axis's name, or for a table `axis.field`, with its value.
    names: Vec<(String, Binding)>,
}

struct Axis {
    name: String,
    values: Vec<Value>,
}

pub(super) struct Grid {
    types: Vec<Scalar>,
    axes: Vec<Axis>,
    /// Empty if the test gives none.
    widths: Vec<u8>,
    pub points: usize,
}

fn number(formula: &Formula) -> Option<Number> {
    match formula.text.as_str() {
        _ if formula.quoted => None,
        truth @ ("true" | "false") => Some((truth == "true").into()),
        text => Number::parse(text),
    }
}

fn axis_value(name: &str, data: &Data, problems: &mut Vec<Problem>) -> Value {
    let parts = data.flatten();
    let label = parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join("x");
    let binding = match (data, parts.iter().map(|part| number(part)).collect::<Option<Vec<_>>>()) {
        (Data::Table(fields, _), _) => {
            let values = fields
                .iter()
                .map(|(field, data)| axis_value(&format!("{name}.{field}"), data, problems));
            let values: Vec<Value> = values.collect();
            let label = values
                .get(fields.get_index_of("name").unwrap_or(0))
                .map(|value| value.label.clone());
            return Value {
                label: label.unwrap_or_default(),
                names: values.into_iter().flat_map(|v| v.names).collect(),
            };
        }
        (Data::One(formula), None) => Binding::Text(formula.text.to_string()),
        (_, Some(numbers)) if !numbers.is_empty() => Binding::Constants(numbers, None),
        _ => {
            problems.push(Problem::new(data.span(), "a list on an axis holds one or more numbers"));
            Binding::Unavailable(None)
        }
    };
    Value { label, names: vec![(name.into(), binding)] }
}

/// The items that can be read, each once; the others, and an empty list, are problems.
fn distinct<T, V>(
    what: &str,
    list: Option<&keys::List<T>>,
    problems: &mut Vec<Problem>,
    read: impl Fn(&T, &mut Vec<Problem>) -> Option<(String, Span, V)>,
) -> Vec<V> {
    let Some(list) = list else { return Vec::new() };
    if list.is_empty() {
        problems
            .push(Problem::new(&list.span, format!("{what} is empty, so the test has no cases")));
    }
    let (mut labels, mut values) = (HashSet::new(), Vec::new());
    for item in list.iter() {
        match read(item, problems) {
            Some((label, _, value)) if labels.insert(label.clone()) => values.push(value),
            Some((label, span, _)) => {
                problems.push(Problem::new(
                    &span,
                    format!("duplicate case id: {what} has `{label}` twice"),
                ));
            }
            None => {}
        }
    }
    values
}

impl Grid {
    pub fn new(name: &Text, keys: &keys::Test, problems: &mut Vec<Problem>) -> Grid {
        let types = distinct("`types`", keys.types.as_ref(), problems, |text, problems| {
            let scalar = Scalar::parse(text);
            if scalar.is_none() {
                let unknown = Problem::unknown(
                    &text.span,
                    "scalar type",
                    text,
                    Scalar::ALL.map(Scalar::name),
                );
                problems.push(match Vector::parse(text) {
                    Some(vector) => {
                        unknown.help(format!("write `{}`, and give `widths`", vector.scalar))
                    }
                    None => unknown,
                });
            }
            Some((text.to_string(), text.span.clone(), scalar?))
        });
        let widths = distinct(
            "`widths`",
            keys.widths.as_ref(),
            problems,
            |Formula { text, .. }, problems| {
                let given = Number::parse(text).and_then(Number::whole);
                let width = WIDTHS.into_iter().find(|&width| given == Some(width.into()));
                if width.is_none() {
                    problems.push(Problem::new(&text.span, "a width is 1, 2, 3, 4, 8 or 16"));
                }
                Some((width?.to_string(), text.span.clone(), width?))
            },
        );
        let axis = |(name, list): (&Text, _)| {
            let values =
                distinct(&format!("the axis `{name}`"), Some(list), problems, |data, problems| {
                    let value = axis_value(name, data, problems);
                    Some((value.label.clone(), data.span().clone(), value))
                });
            Axis { name: name.to_string(), values }
        };
        let axes: Vec<Axis> = keys.matrix.iter().flatten().map(axis).collect();
        let given = |key_is_there: bool, count: usize| if key_is_there { count } else { 1 };
        let mut points = (axes.iter().map(|axis| axis.values.len()))
            .chain([
                given(keys.types.is_some(), types.len()),
                given(keys.widths.is_some(), widths.len()),
            ])
            .fold(1, usize::saturating_mul);
        if points > MAX_CASES {
            problems.push(Problem::new(
                &name.span,
                format!("this test has more than the limit of {MAX_CASES} cases"),
            ));
            points = 0;
        }
        Grid { types, axes, widths, points }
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
        self.types.get(point / (self.points / self.types.len().max(1))).copied()
    }

    fn values(&self, point: usize) -> impl Iterator<Item = (&Axis, &Value)> {
        let mut step: usize = self.axes.iter().map(|axis| axis.values.len()).product();
        let family = self.family(point);
        self.axes.iter().map(move |axis| {
            step /= axis.values.len();
            (axis, &axis.values[family / step % axis.values.len()])
        })
    }

    /// Each axis, with the position of the point's value on it and that value as written.
    pub fn axes(&self, point: usize) -> Vec<(String, usize, String)> {
        let position = |axis: &Axis, value| axis.values.iter().position(|v| std::ptr::eq(v, value));
        let described = self.values(point).map(|(axis, value)| {
            (axis.name.clone(), position(axis, value).unwrap_or(0), value.label.clone())
        });
        described.collect()
    }

    /// The last part of a case id, such as `float4,n=63`; with `width` false, of its family.
    pub fn variant(&self, point: usize, with_width: bool) -> String {
        let width = self.width(point).filter(|_| with_width);
        let typed = match self.scalar(point) {
            Some(scalar) => Some(Vector::new(scalar, width.unwrap_or(1)).to_string()),
            None => width.map(|width| format!("N={width}")),
        };
        let axes = self.values(point).map(|(axis, value)| format!("{}={}", axis.name, value.label));
        typed.into_iter().chain(axes).collect::<Vec<_>>().join(",")
    }

    pub fn bind_axes(&self, point: usize, scope: &mut Scope) {
        for (name, binding) in self.values(point).flat_map(|(_, value)| &value.names) {
            scope.bind(name, binding.clone());
        }
    }
}

impl super::Test {
    pub fn scalar(&self, point: usize) -> Option<Scalar> {
        self.grid.scalar(point)
    }

    pub fn width(&self, point: usize) -> u8 {
        self.grid.width(point).unwrap_or(1)
    }

    /// Cases of one family differ only in width.
    pub fn family(&self, point: usize) -> usize {
        self.grid.family(point)
    }

    /// Each axis, with the position of the case's value on it and that value as written.
    pub fn axes(&self, point: usize) -> Vec<(String, usize, String)> {
        self.grid.axes(point)
    }

    pub fn coordinates(&self, point: usize) -> Vec<Coordinate> {
        let axes = self.axes(point).into_iter();
        axes.map(|(axis, position, label)| Coordinate { axis, position, label }).collect()
    }
}

impl super::Spec {
    fn name(&self, case: Case, with_width: bool) -> String {
        let test = &self.tests[case.test];
        match test.grid.variant(case.point, with_width) {
            variant if variant.is_empty() => format!("{}/{}", self.source.stem, test.name),
            variant => format!("{}/{}/{variant}", self.source.stem, test.name),
        }
    }

    pub fn id(&self, case: Case) -> String {
        self.name(case, true)
    }

    /// The id without its width. It seeds the inputs, so that all widths can share them.
    pub fn family_id(&self, case: Case) -> String {
        self.name(case, false)
    }
}
