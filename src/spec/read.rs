//! Reads TOML into the types of `keys`, going on past each problem so that one pass finds them all.

use super::keys::Document;
use super::text::Text;
use crate::diagnostic::{Problem, Span};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use std::borrow::Cow;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub type Toml<'a> = Spanned<DeValue<'a>>;

pub struct Reader<'a> {
    file: &'a str,
    pub problems: &'a mut Vec<Problem>,
}

pub trait Read: Sized {
    /// `None` after adding a problem.
    fn read(value: &Toml, reader: &mut Reader) -> Option<Self>;
}

pub fn document(file: &str, problems: &mut Vec<Problem>) -> Document {
    let (table, errors) = DeTable::parse_recoverable(file);
    // What follows a syntax error on its line is noise, and so is whatever lint would make of it.
    let mut errors: Vec<_> =
        errors.iter().map(|e| Problem::new(&e.span().unwrap_or(0..0), e.message())).collect();
    errors.sort_by_key(|error| error.span.start);
    errors.dedup_by(|later, first| !file[first.span.start..later.span.start].contains('\n'));
    if !errors.is_empty() {
        problems.extend(errors);
        return Document::default();
    }
    let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
    Document::read(&root, &mut Reader { file, problems }).unwrap_or_default()
}

impl Reader<'_> {
    pub fn mismatch<T>(&mut self, value: &Toml, wanted: &str) -> Option<T> {
        let found = value.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.problems.push(Problem::new(
            &value.span(),
            format!("expected {wanted}, found {article} {found}"),
        ));
        None
    }

    pub fn text(&self, value: &str, span: Span) -> Text {
        Text::new(value, span, self.file)
    }
}

/// A type whose schema is given in place.
macro_rules! inline_schema {
    ($type:ty $(where $parameter:ident)?, |$generator:pat_param| $schema:tt) => {
        impl $(<$parameter: JsonSchema>)? JsonSchema for $type {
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

impl Read for Text {
    fn read(value: &Toml, reader: &mut Reader) -> Option<Text> {
        match value.get_ref() {
            DeValue::String(text) => Some(reader.text(text, value.span())),
            _ => reader.mismatch(value, "a string"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Flag(pub bool);

inline_schema!(Flag, |_| { "type": "boolean" });

impl Read for Flag {
    fn read(value: &Toml, reader: &mut Reader) -> Option<Flag> {
        value.get_ref().as_bool().map(Flag).or_else(|| reader.mismatch(value, "true or false"))
    }
}

/// A number, a truth value, or a string that holds a formula.
#[derive(Clone, Debug)]
pub struct Formula {
    pub text: Text,
    pub quoted: bool,
}

inline_schema!(Formula, |_| { "type": ["string", "number", "boolean"] });

impl Read for Formula {
    fn read(value: &Toml, reader: &mut Reader) -> Option<Formula> {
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
}

/// A list, which may be written as its only item.
#[derive(Clone, Debug)]
pub struct List<T> {
    items: Vec<T>,
    pub span: Span,
}

inline_schema!(List<T> where T, |generator| {
    "anyOf": [generator.subschema_for::<T>(), { "type": "array", "items": generator.subschema_for::<T>() }]
});

impl<T> std::ops::Deref for List<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Read> Read for List<T> {
    fn read(value: &Toml, reader: &mut Reader) -> Option<List<T>> {
        let items: Vec<_> = match value.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| T::read(item, reader)).collect(),
            _ => vec![T::read(value, reader)],
        };
        Some(List { items: items.into_iter().collect::<Option<_>>()?, span: value.span() })
    }
}

pub type Table<T> = IndexMap<Text, T>;

impl<T: Read> Read for Table<T> {
    fn read(value: &Toml, reader: &mut Reader) -> Option<Table<T>> {
        let DeValue::Table(table) = value.get_ref() else {
            return reader.mismatch(value, "a table");
        };
        let entry = |(key, value): (&Spanned<Cow<str>>, _)| {
            Some((reader.text(key.get_ref(), key.span()), T::read(value, reader)?))
        };
        Some(table.iter().filter_map(entry).collect())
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

impl Read for Data {
    fn read(value: &Toml, reader: &mut Reader) -> Option<Data> {
        match value.get_ref() {
            DeValue::Array(_) => {
                List::read(value, reader).map(|list| Data::List(list.items, list.span))
            }
            DeValue::Table(_) => {
                Table::read(value, reader).map(|table| Data::Table(table, value.span()))
            }
            _ => Formula::read(value, reader).map(Data::One),
        }
    }
}

/// A table that may be written as the string of its main key.
#[derive(Clone, Debug)]
pub struct Short<T>(pub T);

inline_schema!(Short<T> where T, |generator| {
    "anyOf": [{ "type": "string" }, generator.subschema_for::<T>()]
});

impl<T: Read + From<Text>> Read for Short<T> {
    fn read(value: &Toml, reader: &mut Reader) -> Option<Short<T>> {
        match value.get_ref() {
            DeValue::String(_) => Text::read(value, reader).map(T::from).map(Short),
            DeValue::Table(_) => T::read(value, reader).map(Short),
            _ => reader.mismatch(value, "a string or a table"),
        }
    }
}

/// Declares a table of optional keys: its type, its schema and how it is read.
macro_rules! keys {
    ($(#[$doc:meta])* $name:ident { $($(#[$key_doc:meta])* $key:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, schemars::JsonSchema)]
        #[schemars(deny_unknown_fields)]
        pub struct $name {
            $($(#[$key_doc])* pub $key: Option<$type>,)*
            /// The keys that were written, known or not.
            #[schemars(skip)]
            pub written: Vec<Text>,
            /// Whether anything inside could not be read.
            #[schemars(skip)]
            pub damaged: bool,
        }

        impl $name {
            /// Takes from `other` each key that this table lacks.
            pub fn or(self, other: &$name) -> $name {
                $name { $($key: self.$key.or_else(|| other.$key.clone()),)* ..self }
            }
        }

        impl $crate::spec::read::Read for $name {
            fn read(value: &$crate::spec::read::Toml, reader: &mut $crate::spec::read::Reader) -> Option<$name> {
                let Some(table) = value.get_ref().as_table() else { return reader.mismatch(value, "a table") };
                let (mut keys, problems) = ($name::default(), reader.problems.len());
                let known = [$(stringify!($key).trim_start_matches("r#")),*];
                for (key, value) in table {
                    let name = reader.text(key.get_ref(), key.span());
                    $(if name.as_str() == stringify!($key).trim_start_matches("r#") {
                        keys.$key = $crate::spec::read::Read::read(value, reader);
                    })*
                    if !known.contains(&name.as_str()) {
                        reader.problems.push($crate::diagnostic::Problem::unknown(&name.span, "key", &name, known));
                    }
                    keys.written.push(name);
                }
                keys.damaged = reader.problems.len() > problems;
                Some(keys)
            }
        }
    };
}
pub(super) use keys;
