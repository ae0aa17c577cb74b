//! Lays out the structs that a spec declares.

use super::keys::{self, Formula, Table, is_set};
use super::text::Text;
use crate::diagnostic::Problem;
use crate::value::{Element, Language, Number, Struct, Vector};
use indexmap::IndexMap;
use std::collections::HashMap;

/// Each scalar of a struct is checked as a column of its own.
const MAX_SCALARS: usize = 4096;
const MAX_ALIGNMENT: usize = 4096;
const MAX_STRUCTS: usize = 256;

fn count(text: &str, greatest: usize) -> Option<usize> {
    usize::try_from(Number::parse(text.trim())?.whole()?)
        .ok()
        .filter(|n| (1..=greatest).contains(n))
}

fn alignment(aligned: &Option<Formula>, problems: &mut Vec<Problem>) -> usize {
    let Some(Formula { text, .. }) = aligned else { return 1 };
    count(text, MAX_ALIGNMENT).filter(|n| n.is_power_of_two()).unwrap_or_else(|| {
        problems.push(Problem::new(
            &text.span,
            format!("an alignment is a power of two up to {MAX_ALIGNMENT}"),
        ));
        1
    })
}

fn field_type(
    text: &Text,
    earlier: &IndexMap<String, Element>,
    language: Language,
) -> Result<(Element, Vec<usize>), Problem> {
    let mut parts = text.split('[').map(str::trim);
    let name = parts.next().unwrap_or_default();
    let built_in = Vector::parse(name).map(|vector| Element::Vector(vector.in_language(language)));
    let element = earlier.get(name).cloned().or(built_in).ok_or_else(|| {
        let known =
            earlier.keys().map(String::as_str).chain(crate::value::Scalar::ALL.map(|s| s.name()));
        Problem::unknown(&text.span, "type", name, known)
    })?;
    let shape =
        parts.map(|extent| count(extent.strip_suffix(']')?, MAX_SCALARS)).collect::<Option<_>>();
    let message = format!("an array's length is a number from 1 to {MAX_SCALARS}");
    Ok((element, shape.ok_or(Problem::new(&text.span, message))?))
}

pub(super) fn layouts(
    declared: &Table<keys::Struct>,
    language: Language,
    problems: &mut Vec<Problem>,
) -> IndexMap<String, Element> {
    let mut structs = IndexMap::new();
    // An empty struct counts as one scalar, or a chain of them could double for free.
    let mut scalars_in = HashMap::<&str, usize>::new();
    let problems_before = problems.len();
    for (name, keys) in declared {
        if structs.len() == MAX_STRUCTS {
            problems.push(Problem::new(
                &name.span,
                format!("a spec has at most {MAX_STRUCTS} structs"),
            ));
            break;
        }
        let mut layout =
            Struct::new(name, is_set(&keys.packed), alignment(&keys.aligned, problems));
        let mut scalars = 0;
        for (field, keys::Short(keys)) in keys.fields.iter().flatten() {
            let Some(text) = &keys.r#type else {
                problems.push(Problem::new(&field.span, "this field has no `type`"));
                continue;
            };
            let (element, shape) = match field_type(text, &structs, language) {
                Ok(found) => found,
                Err(problem) => {
                    problems.push(problem);
                    continue;
                }
            };
            let each = match &element {
                Element::Vector(vector) => vector.lanes(),
                Element::Struct(inner) => scalars_in[inner.name.as_str()],
            };
            let added = shape.iter().fold(each, |product, &extent| product.saturating_mul(extent));
            if added > MAX_SCALARS - scalars {
                // Each later struct of a chain would say the same.
                if problems.len() == problems_before {
                    let message = format!("a struct has at most {MAX_SCALARS} scalars");
                    problems.push(Problem::new(&field.span, message));
                }
                break;
            }
            scalars += added;
            layout.push(field, element, shape, alignment(&keys.aligned, problems));
        }
        scalars_in.insert(name, scalars.max(1));
        structs.insert(name.to_string(), Element::Struct(layout.into()));
    }
    structs
}
