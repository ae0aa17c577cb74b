//! Lays out the structs that a spec declares.

use super::keys::{Formula, Short, StructKeys, Table, is_set};
use super::text::Text;
use crate::diagnostic::Problem;
use crate::value::{Element, Language, Number, Scalar, Struct, Vector};
use indexmap::IndexMap;
use std::collections::HashMap;

/// Each scalar of a struct is checked as a column of its own.
const MAX_SCALARS: usize = 4096;
const MAX_ALIGNMENT: usize = 4096;
const MAX_STRUCTS: usize = 256;

/// Structs by name, in the order of their declarations.
pub type Layouts = IndexMap<String, Element>;

/// The number in `text`, if it is whole and from 1 to `greatest`.
fn count(text: &str, greatest: usize) -> Option<usize> {
    let number = usize::try_from(Number::parse(text.trim())?.whole()?).ok()?;
    (1..=greatest).contains(&number).then_some(number)
}

fn alignment(aligned: &Option<Formula>, problems: &mut Vec<Problem>) -> usize {
    let Some(Formula { text, .. }) = aligned else { return 1 };
    count(text, MAX_ALIGNMENT).filter(|bytes| bytes.is_power_of_two()).unwrap_or_else(|| {
        let message = format!("an alignment is a power of two up to {MAX_ALIGNMENT}");
        problems.push(Problem::new(&text.span, message));
        1
    })
}

/// Such as `float3[2][4]`.
struct FieldType {
    element: Element,
    shape: Vec<usize>,
}

impl FieldType {
    fn parse(text: &Text, earlier: &Layouts, language: Language) -> Result<FieldType, Problem> {
        let mut parts = text.split('[').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let built_in =
            Vector::parse(name).map(|vector| Element::Vector(vector.in_language(language)));
        let Some(element) = earlier.get(name).cloned().or(built_in) else {
            let known = earlier.keys().map(String::as_str).chain(Scalar::ALL.map(|s| s.name()));
            return Err(Problem::unknown(&text.span, "type", name, known));
        };
        let shape: Option<Vec<usize>> =
            parts.map(|extent| count(extent.strip_suffix(']')?, MAX_SCALARS)).collect();
        let Some(shape) = shape else {
            let message = format!("an array's length is a number from 1 to {MAX_SCALARS}");
            return Err(Problem::new(&text.span, message));
        };
        Ok(FieldType { element, shape })
    }

    /// `scalars_in` has the number of scalars of each earlier struct.
    fn scalars(&self, scalars_in: &HashMap<&str, usize>) -> usize {
        let of_element = match &self.element {
            Element::Vector(vector) => vector.lanes(),
            Element::Struct(inner) => scalars_in[inner.name.as_str()],
        };
        self.shape.iter().copied().fold(of_element, usize::saturating_mul)
    }
}

pub(super) fn layouts(
    declared: &Table<StructKeys>,
    language: Language,
    problems: &mut Vec<Problem>,
) -> Layouts {
    let mut structs = Layouts::new();
    let mut scalars_in = HashMap::new();
    let problems_before = problems.len();
    for (name, keys) in declared {
        if structs.len() == MAX_STRUCTS {
            let message = format!("a spec has at most {MAX_STRUCTS} structs");
            problems.push(Problem::new(&name.span, message));
            break;
        }
        let mut layout =
            Struct::new(name, is_set(&keys.packed), alignment(&keys.aligned, problems));
        let mut scalars = 0;
        for (field, Short(keys)) in keys.fields.iter().flatten() {
            let parsed = match &keys.r#type {
                Some(text) => FieldType::parse(text, &structs, language),
                None => Err(Problem::new(&field.span, "this field has no `type`")),
            };
            let field_type = match parsed {
                Ok(field_type) => field_type,
                Err(problem) => {
                    problems.push(problem);
                    continue;
                }
            };
            let added = field_type.scalars(&scalars_in);
            if added > MAX_SCALARS - scalars {
                // Each later struct of a chain would say the same.
                if problems.len() == problems_before {
                    let message = format!("a struct has at most {MAX_SCALARS} scalars");
                    problems.push(Problem::new(&field.span, message));
                }
                break;
            }
            scalars += added;
            let FieldType { element, shape } = field_type;
            layout.push(field, element, shape, alignment(&keys.aligned, problems));
        }
        // An empty struct counts as one scalar, or a chain of them could double for free.
        scalars_in.insert(name.as_str(), scalars.max(1));
        structs.insert(name.to_string(), Element::Struct(layout.into()));
    }
    structs
}
