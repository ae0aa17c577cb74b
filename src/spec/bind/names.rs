//! The names that a case gives its formulas. From the outermost scope inward they are: the device's
//! limits, the types and axes, the test's `let`, its arguments, the indices of an element, and `lane`.

use super::binder::Binder;
use crate::formula::{Binding, Definition, Scope};
use crate::spec::{DeviceLimit, Spec, Target, Test};
use crate::value::{Number, Scalar, Vector};
use std::sync::Arc;

/// `scope`, with the target's values of `limits`.
pub(super) fn limit_scope<'a>(
    mut scope: Scope<'a>,
    target: &Target,
    limits: impl IntoIterator<Item = DeviceLimit>,
) -> Scope<'a> {
    for limit in limits {
        let values = target.values(limit).iter().map(|&value| Number::int(value));
        scope.bind(limit.name(), Binding::Constants(values.collect(), None));
    }
    scope
}

/// The two scopes of limits, and whether any formula so far has looked in them.
pub(super) struct LimitScopes<'a> {
    fixed: &'a Scope<'a>,
    /// It has `max_work_group_size` alone, and is inside the other.
    pub adjusted: &'a Scope<'a>,
    used_fixed: bool,
    used_adjusted: bool,
}

impl<'a> LimitScopes<'a> {
    pub fn new(fixed: &'a Scope<'a>, adjusted: &'a Scope<'a>) -> LimitScopes<'a> {
        LimitScopes { fixed, adjusted, used_fixed: false, used_adjusted: false }
    }

    pub fn used_adjusted_size(&mut self) -> bool {
        self.used_adjusted |= self.adjusted.take_consulted();
        self.used_adjusted
    }

    pub fn used_any(&mut self) -> bool {
        self.used_fixed |= self.fixed.take_consulted();
        self.used_fixed || self.used_adjusted_size()
    }
}

/// The types and axes of the case at `point`, were its width `width`.
pub(super) fn type_scope<'a>(
    spec: &Spec,
    test: &Test,
    point: usize,
    width: u8,
    outer: &'a Scope<'a>,
) -> Scope<'a> {
    let mut scope = Scope::inside(outer);
    scope.bind("test", Binding::Text(test.name.to_string()));
    scope.bind("vec", Binding::Text(Vector::suffix(width)));
    scope.bind("N", Binding::int(width));
    let typed =
        |scalar, width| Binding::Type(Vector::new(scalar, width).in_language(test.language));
    for scalar in Scalar::ALL {
        scope.bind(format!("{scalar}n"), typed(scalar, width));
        if !test.language.facts().pads_three_lanes {
            // For `sizeof`: these are the only types whose size is not the one that formulas assume.
            scope.bind(format!("{scalar}3"), typed(scalar, 3));
        }
    }
    for (name, width) in [("T", 1), ("Tn", width)] {
        let binding = match test.scalar(point) {
            Some(scalar) => typed(scalar, width),
            None => Binding::Unavailable(Some(format!("`{name}` needs the test to have `types`"))),
        };
        scope.bind(name, binding);
    }
    for (name, element) in &spec.structs[&test.language] {
        scope.bind(name, Binding::Struct(element.clone()));
    }
    test.grid.bind_axes(point, &mut scope);
    scope
}

/// Adds `i`, and for each dimension `i0`, `i1` and so on, where no argument has those names.
pub(super) fn with_indices<'a>(outer: &'a Scope<'a>, shape: &[usize]) -> Scope<'a> {
    let mut scope = Scope::inside(outer);
    let rows = shape.iter().product::<usize>() as u64;
    for name in ["i", "index", "launch.item"] {
        scope.bind_unless_taken(name, Binding::Row { rows, divisor: 1, modulus: rows });
    }
    for (axis, &extent) in shape.iter().enumerate() {
        let divisor = shape[axis + 1..].iter().product::<usize>() as u64;
        let index = Binding::Row { rows, divisor, modulus: extent as u64 };
        scope.bind_unless_taken(&format!("i{axis}"), index);
    }
    scope
}

/// Adds `lane`, unless an argument has that name.
pub(super) fn with_lanes<'a>(outer: &'a Scope<'a>, lanes: usize) -> Scope<'a> {
    let mut scope = Scope::inside(outer);
    scope.bind_unless_taken("lane", Binding::Lanes(lanes));
    scope
}

impl<'a> Binder<'a> {
    /// The scope of the types and axes, with the test's `let` added.
    pub(super) fn definitions(&mut self) -> Scope<'a> {
        let mut scope = Scope::inside(self.types);
        for (head, formula) in self.test.keys.r#let.iter().flatten() {
            // The head is `name`, or `name(a, b)`.
            let (name, parameters) = head.split_once('(').unwrap_or((head, ""));
            let parameters = parameters.trim_end().trim_end_matches(')').split_terminator(',');
            let parameters = parameters.map(|parameter| parameter.trim().to_string()).collect();
            let definition = Definition { parameters, body: self.formula(&formula.text) };
            scope.bind(name.trim(), Binding::Definition(Arc::new(definition)));
        }
        scope
    }
}
