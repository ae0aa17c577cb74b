//! Spec files: TOML → typed spec with spans → the bound form of each case; lint; JSON Schema.
//!
//! [`Spec::bind`] resolves one case for one device. Lint is that same step, run for every case on
//! a nominal device, so whatever it accepts can be bound.

mod acceptance;
mod argument;
mod binder;
mod builtin;
pub mod c;
mod code;
mod contents;
mod expression;
mod features;
mod find;
mod image;
mod kernel;
pub mod keys;
mod launch;
mod lint;
mod load;
mod matrix;
pub mod model;
mod read;
mod rule;
mod structs;
mod target;
mod text;
mod texture;
mod tolerance;
mod written_image;

pub use c::declaration::DeclaredParameter as Declared; // ALIAS
pub use c::declaration::{Declarations, DeclaredParameter};
pub use c::include::{Header, IncludeSearch, include_directives, includes};
pub use code::{identifiers, without_comments};
pub use features::MANDATORY_IN_2_0;
pub use find::{expand_paths, files_with};
pub use lint::{Diagnostic, Suite};
pub use load::{LoadError, Source, has_extension, read_text};
pub use matrix::{Case, Coordinate};
pub use target::{DeviceLimit, Target};
pub use text::Text;

use crate::diagnostic::Problem;
use crate::value::{Element, Language};
use indexmap::IndexMap;

/// A parsed spec file.
pub struct Spec {
    pub source: Source,
    pub description: Option<String>,
    pub tests: Vec<Test>,
    /// As each language lays them out.
    structs: [IndexMap<String, Element>; 2],
}

pub struct Test {
    pub name: Text,
    /// With the defaults filled in.
    pub keys: keys::Test,
    pub language: Language,
    grid: matrix::Grid,
    /// Some key could not be read, so that what seems to be missing may not be.
    damaged: bool,
}

impl Test {
    pub fn is_expression(&self) -> bool {
        self.keys.expr.is_some()
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.keys.tags.iter().flat_map(|tags| tags.iter()).map(|tag| tag.as_str())
    }
}

fn language(keys: &keys::Test, problems: &mut Vec<Problem>) -> Language {
    let Some(name) = &keys.language else {
        return keys.file.as_deref().map(Language::of_file).unwrap_or_default();
    };
    Language::parse(name).unwrap_or_else(|| {
        problems.push(Problem::unknown(&name.span, "language", name, Language::NAMES));
        Language::default()
    })
}

impl Spec {
    /// Reads what can be read, and adds the rest to `problems`.
    pub fn parse(source: Source, problems: &mut Vec<Problem>) -> Spec {
        let document = read::document(&source.text, problems);
        let declared = document.r#struct.unwrap_or_default();
        let structs = Language::ALL.map(|language| structs::layouts(&declared, language, problems));
        let defaults = document.defaults.unwrap_or_default();
        let tests = document.test.unwrap_or_default().into_iter().map(|(name, own)| {
            own.check_form(&defaults, problems);
            let damaged = own.damaged || defaults.damaged;
            let keys = own.with_defaults(&defaults);
            let language = language(&keys, problems);
            Test { grid: matrix::Grid::new(&name, &keys, problems), name, keys, language, damaged }
        });
        let tests = tests.collect();
        Spec {
            description: document.description.map(|text| text.to_string()),
            source,
            tests,
            structs,
        }
    }

    /// The JSON Schema of a spec file.
    pub fn schema() -> schemars::Schema {
        let settings = schemars::generate::SchemaSettings::draft07();
        settings.into_generator().into_root_schema_for::<keys::Document>()
    }
}
