//! Tables whose keys are fixed. The macro `keys!` declares one: its type, its schema, how it is read
//! and written, and how it takes the keys that it lacks from another.

use super::read::{Toml, TomlReader};
use super::text::Text;
use crate::diagnostic::Problem;

/// How a table stood in the file.
#[derive(Clone, Debug, Default)]
pub struct WrittenKeys {
    /// Its own keys in order, known or not.
    pub own: Vec<Text>,
    /// Those of the table from which it took its defaults.
    pub of_defaults: Vec<Text>,
    /// The string that stood for the whole table, as in `tolerance = "derived"`.
    pub shorthand: Option<Text>,
    /// Whether anything inside could not be read.
    pub damaged: bool,
}

impl WrittenKeys {
    pub fn has(&self, key: &str) -> bool {
        self.own.iter().any(|own| own.as_str() == key)
    }

    /// The problem "`key` `why`" for each of the table's own keys that is among `misplaced`.
    pub fn refused(&self, misplaced: &[&str], why: &str) -> impl Iterator<Item = Problem> {
        let found = self.own.iter().filter(|key| misplaced.contains(&key.as_str()));
        found.map(move |key| Problem::new(&key.span, format!("`{key}` {why}")))
    }

    /// The entries as a table in the order of the file, with the keys of the defaults first.
    pub(super) fn in_order(&self, mut entries: Vec<(&str, toml::Value)>) -> toml::Table {
        let order = || self.of_defaults.iter().chain(&self.own);
        entries.sort_by_key(|(name, _)| order().position(|key| key.as_str() == *name));
        entries.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

/// What `keys!` implements.
pub trait KeyTable: Default {
    fn names() -> Vec<&'static str>;

    /// Reads the value of one key. False if the table has no such key.
    fn read_key(&mut self, name: &str, value: &Toml, reader: &mut TomlReader) -> bool;

    /// Each key that has a value, with that value.
    fn entries(&self) -> Vec<(&'static str, toml::Value)>;

    /// Takes from `defaults` each key that this table lacks. Keys that it shares with other tables
    /// are left to their own rule.
    fn or(self, defaults: Self) -> Self;

    fn written(&self) -> &WrittenKeys;

    fn written_mut(&mut self) -> &mut WrittenKeys;
}

pub(super) fn read_keys<T: KeyTable>(value: &Toml, reader: &mut TomlReader) -> Option<T> {
    let Some(table) = value.get_ref().as_table() else { return reader.mismatch(value, "a table") };
    let problems_before = reader.problems.len();
    let mut keys = T::default();
    for (key, value) in table {
        let name = reader.text(key.get_ref(), key.span());
        if !keys.read_key(&name, value, reader) {
            reader.problems.push(Problem::unknown(&name.span, "key", &name, T::names()));
        }
        keys.written_mut().own.push(name);
    }
    keys.written_mut().damaged = reader.problems.len() > problems_before;
    Some(keys)
}

pub(super) fn write_keys(keys: &impl KeyTable) -> toml::Value {
    match &keys.written().shorthand {
        Some(text) => text.as_str().into(),
        None => keys.written().in_order(keys.entries()).into(),
    }
}

/// The name of the key for a field, which may be a raw identifier such as `r#type`.
pub(super) fn key_name(field: &'static str) -> &'static str {
    field.trim_start_matches("r#")
}

/// Declares a table of optional keys. The string after `as` is its name in the schema. A last line
/// `..field: Other` gives it all the keys of another table too.
macro_rules! keys {
    (
        $(#[$doc:meta])*
        $name:ident as $title:tt {
            $($(#[$key_doc:meta])* $key:ident: $type:ty,)*
            $(..$shared:ident: $shared_type:ty)?
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, schemars::JsonSchema)]
        #[schemars(rename = $title, deny_unknown_fields)]
        pub struct $name {
            $($(#[$key_doc])* pub $key: Option<$type>,)*
            $(#[schemars(flatten)] pub $shared: $shared_type,)?
            #[schemars(skip)]
            pub written: $crate::spec::file::table::WrittenKeys,
        }

        const _: () = {
            use $crate::spec::file::read::{Toml, TomlReader, TomlValue};
            use $crate::spec::file::table::{KeyTable, WrittenKeys, key_name, read_keys, write_keys};

            impl KeyTable for $name {
                fn names() -> Vec<&'static str> {
                    [vec![$(key_name(stringify!($key))),*], $(<$shared_type>::names())?].concat()
                }

                fn read_key(&mut self, name: &str, value: &Toml, reader: &mut TomlReader) -> bool {
                    $(if name == key_name(stringify!($key)) {
                        self.$key = TomlValue::read(value, reader);
                        return true;
                    })*
                    false $(|| self.$shared.read_key(name, value, reader))?
                }

                fn entries(&self) -> Vec<(&'static str, toml::Value)> {
                    let mut entries = Vec::new();
                    $(if let Some(value) = &self.$key {
                        entries.push((key_name(stringify!($key)), value.to_toml()));
                    })*
                    $(entries.extend(self.$shared.entries());)?
                    entries
                }

                fn or(self, defaults: $name) -> $name {
                    $name {
                        $($key: self.$key.or(defaults.$key),)*
                        $($shared: self.$shared,)?
                        written: WrittenKeys { of_defaults: defaults.written.own, ..self.written },
                    }
                }

                fn written(&self) -> &WrittenKeys {
                    &self.written
                }

                fn written_mut(&mut self) -> &mut WrittenKeys {
                    &mut self.written
                }
            }

            impl TomlValue for $name {
                fn read(value: &Toml, reader: &mut TomlReader) -> Option<$name> {
                    read_keys(value, reader)
                }

                fn to_toml(&self) -> toml::Value {
                    write_keys(self)
                }
            }
        };
    };
}
pub(super) use keys;
