//! The kinds of value that a key can have. Each is read from TOML with its span, and reading goes on
//! past a problem so that one pass finds them all.

use super::text::Text;
use crate::diagnostic::{Problem, Span};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use std::borrow::Cow;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub type Toml<'a> = Spanned<DeValue<'a>>;

pub struct TomlReader<'a> {
    file: &'a str,
    pub problems: &'a mut Vec<Problem>,
}

pub trait TomlValue: Sized {
    /// `None` after adding a problem.
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<Self>;

    /// TOML that reads back as the same value.
    fn to_toml(&self) -> toml::Value;
}

/// Reads a whole file. If it has errors of syntax, only those are reported.
pub fn read_file<T: TomlValue>(file: &str, problems: &mut Vec<Problem>) -> Option<T> {
    let (table, errors) = DeTable::parse_recoverable(file);
    if errors.is_empty() {
        let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        return T::read(&root, &mut TomlReader { file, problems });
    }
    let mut errors: Vec<_> =
        errors.iter().map(|e| Problem::new(&e.span().unwrap_or(0..0), e.message())).collect();
    errors.sort_by_key(|error| error.span.start);
    // What follows an error on its line is noise.
    errors.dedup_by(|later, first| !file[first.span.start..later.span.start].contains('\n'));
    problems.extend(errors);
    None
}

impl TomlReader<'_> {
    pub fn mismatch<T>(&mut self, value: &Toml, wanted: &str) -> Option<T> {
        let found = value.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        let message = format!("expected {wanted}, found {article} {found}");
        self.problems.push(Problem::new(&value.span(), message));
        None
    }

    pub fn text(&self, value: &str, span: Span) -> Text {
        Text::new(value, span, self.file)
    }
}

/// A type whose schema is given in place.
macro_rules! inline_schema {
    ($type:ty $(where $parameter:ident $(: $bound:ident)?)?, |$generator:pat_param| $schema:tt) => {
        impl $(<$parameter: JsonSchema $(+ $bound)?>)? JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }
            fn inline_schema() -> bool {
                true
            }
            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

inline_schema!(Text, |_| { "type": "string" });

impl TomlValue for Text {
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<Text> {
        match value.get_ref() {
            DeValue::String(text) => Some(reader.text(text, value.span())),
            _ => reader.mismatch(value, "a string"),
        }
    }

    fn to_toml(&self) -> toml::Value {
        self.as_str().into()
    }
}

#[derive(Clone, Debug)]
pub struct Flag(pub bool);

inline_schema!(Flag, |_| { "type": "boolean" });

impl TomlValue for Flag {
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<Flag> {
        value.get_ref().as_bool().map(Flag).or_else(|| reader.mismatch(value, "true or false"))
    }

    fn to_toml(&self) -> toml::Value {
        self.0.into()
    }
}

/// A number, a truth value, or a string that holds a formula.
#[derive(Clone, Debug)]
pub struct Formula {
    pub text: Text,
    /// Whether TOML has it as a string.
    pub quoted: bool,
}

inline_schema!(Formula, |_| { "type": ["string", "number", "boolean"] });

impl TomlValue for Formula {
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<Formula> {
        let text = match value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(n) if n.radix() == 10 => n.as_str().into(),
            DeValue::Integer(n) => match u128::from_str_radix(n.as_str(), n.radix()) {
                Ok(n) => n.to_string(),
                Err(_) => return reader.mismatch(value, "at most 128 bits"),
            },
            DeValue::Float(x) => x.as_str().into(),
            DeValue::Boolean(truth) => truth.to_string(),
            _ => return reader.mismatch(value, "a number or a formula"),
        };
        Some(Formula { text: reader.text(&text, value.span()), quoted: value.get_ref().is_str() })
    }

    fn to_toml(&self) -> toml::Value {
        match self.text.parse() {
            Ok(plain) if !self.quoted => plain,
            // That is also how an integer is kept which is too large for TOML's own.
            _ => self.text.to_toml(),
        }
    }
}

/// A list, which may be written as its only item.
#[derive(Clone, Debug)]
pub struct OneOrMany<T> {
    items: Vec<T>,
    /// Whether it was written as its only item.
    is_bare: bool,
    pub span: Span,
}

inline_schema!(OneOrMany<T> where T, |generator| {
    "anyOf": [generator.subschema_for::<T>(), { "type": "array", "items": generator.subschema_for::<T>() }]
});

impl<T> std::ops::Deref for OneOrMany<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<'a, T> IntoIterator for &'a OneOrMany<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;
    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}

impl<T: TomlValue> TomlValue for OneOrMany<T> {
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<OneOrMany<T>> {
        // All are read before any fails, so that each reports its problems.
        let items: Vec<Option<T>> = match value.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| T::read(item, reader)).collect(),
            _ => vec![T::read(value, reader)],
        };
        let items = items.into_iter().collect::<Option<_>>()?;
        Some(OneOrMany { items, is_bare: !value.get_ref().is_array(), span: value.span() })
    }

    fn to_toml(&self) -> toml::Value {
        match &self.items[..] {
            [only] if self.is_bare => only.to_toml(),
            items => toml::Value::Array(items.iter().map(T::to_toml).collect()),
        }
    }
}

/// A table whose keys the user chooses.
pub type Table<T> = IndexMap<Text, T>;

impl<T: TomlValue> TomlValue for Table<T> {
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<Table<T>> {
        let DeValue::Table(table) = value.get_ref() else {
            return reader.mismatch(value, "a table");
        };
        let entry = |(key, value): (&Spanned<Cow<str>>, _)| {
            Some((reader.text(key.get_ref(), key.span()), T::read(value, reader)?))
        };
        Some(table.iter().filter_map(entry).collect())
    }

    fn to_toml(&self) -> toml::Value {
        toml::Value::Table(
            self.iter().map(|(key, value)| (key.to_string(), value.to_toml())).collect(),
        )
    }
}

/// A formula, a list of values, or a table of either by field or by type.
#[derive(Clone, Debug)]
pub enum Data {
    One(Formula),
    List(Vec<Data>, Span),
    Table(Table<Data>, Span),
}

inline_schema!(Data, |_| { "type": ["string", "number", "boolean", "array", "object"] });

impl Data {
    pub fn span(&self) -> &Span {
        match self {
            Data::One(formula) => &formula.text.span,
            Data::List(_, span) | Data::Table(_, span) => span,
        }
    }

    /// Every formula inside, in order.
    pub fn flatten(&self) -> Vec<&Formula> {
        match self {
            Data::One(formula) => vec![formula],
            Data::List(items, _) => items.iter().flat_map(Data::flatten).collect(),
            Data::Table(table, _) => table.values().flat_map(Data::flatten).collect(),
        }
    }
}

impl TomlValue for Data {
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<Data> {
        match value.get_ref() {
            DeValue::Array(_) => {
                OneOrMany::read(value, reader).map(|list| Data::List(list.items, list.span))
            }
            DeValue::Table(_) => {
                Table::read(value, reader).map(|table| Data::Table(table, value.span()))
            }
            _ => Formula::read(value, reader).map(Data::One),
        }
    }

    fn to_toml(&self) -> toml::Value {
        match self {
            Data::One(formula) => formula.to_toml(),
            Data::List(items, _) => toml::Value::Array(items.iter().map(Data::to_toml).collect()),
            Data::Table(table, _) => table.to_toml(),
        }
    }
}

/// A table that may be written as the string of its main key.
#[derive(Clone, Debug)]
pub struct Short<T>(pub T);

/// A table that can be [`Short`].
pub trait Shorthand: From<Text> {
    /// What a bare number stands for, if it may stand for the table too.
    const OF_NUMBER: Option<fn(Formula) -> Self> = None;
}

inline_schema!(Short<T> where T: Shorthand, |generator| {
    "anyOf": [
        { "type": if T::OF_NUMBER.is_some() { serde_json::json!(["string", "number"]) } else { "string".into() } },
        generator.subschema_for::<T>()
    ]
});

impl<T: TomlValue + Shorthand> TomlValue for Short<T> {
    fn read(value: &Toml, reader: &mut TomlReader) -> Option<Short<T>> {
        match value.get_ref() {
            DeValue::String(_) => Text::read(value, reader).map(T::from).map(Short),
            DeValue::Table(_) => T::read(value, reader).map(Short),
            DeValue::Integer(_) | DeValue::Float(_) if let Some(of_number) = T::OF_NUMBER => {
                Formula::read(value, reader).map(of_number).map(Short)
            }
            _ => reader.mismatch(value, "a string or a table"),
        }
    }

    fn to_toml(&self) -> toml::Value {
        self.0.to_toml()
    }
}
