//! Gives a case's code its `defines`, and the type names `T`, `Tn`, `N`, `intn` and the like.

use crate::spec::identifiers;
use crate::spec::model::{Alias, Code};
use crate::value::Language;

/// What goes before a case's code.
#[derive(Default)]
pub(super) struct Definitions {
    /// Typedefs and constants, in C++.
    declarations: String,
    /// Names and bodies.
    pub macros: Vec<(String, String)>,
}

impl Definitions {
    pub fn of(code: &Code, user_text: &str) -> Definitions {
        let mut texts = vec![user_text, code.options.as_str()];
        texts.extend(code.defines.iter().map(|(_, body)| body.as_str()));
        let is_mentioned =
            |name: &str| texts.iter().copied().flat_map(identifiers).any(|word| word == name);
        // Pasting, a joined line or a header can use a name that the text never spells.
        let makes_words = ["##", "%:%:", "??", "\\\n", "\\\r"]
            .iter()
            .any(|mark| texts.iter().any(|text| text.contains(mark)));
        let has_headers = match code.language {
            Language::OpenCl => texts.iter().any(|text| text.contains("include")),
            // The toolkit's headers do not count, since they may have these names for themselves.
            Language::Cuda => !code.included_files().is_empty(),
        };

        let mut definitions = Definitions::default();
        for (name, alias) in &code.aliases {
            // `__half` exists only with a header that is too slow to include for nothing.
            let only_if_mentioned = code.language == Language::Cuda && name == "halfn";
            if is_mentioned(name) || ((makes_words || has_headers) && !only_if_mentioned) {
                definitions.add_alias(code.language, name, *alias);
            }
        }
        definitions.macros.extend(code.defines.iter().cloned());
        definitions
    }

    /// In C++ a macro called `T` would break every template with a parameter of that name.
    fn add_alias(&mut self, language: Language, name: &str, alias: Alias) {
        match (language, alias) {
            (Language::OpenCl, Alias::Type(vector)) => {
                self.macros.push((name.into(), vector.to_string()));
            }
            (Language::OpenCl, Alias::Width(width)) => {
                self.macros.push((name.into(), width.to_string()));
            }
            (Language::Cuda, Alias::Type(vector)) => {
                if language.has_type(vector) {
                    self.declarations += &format!("typedef {} {name};\n", language.spelled(vector));
                }
            }
            (Language::Cuda, Alias::Width(width)) => {
                self.declarations += &format!("constexpr int {name} = {width};\n");
            }
        }
    }

    /// `body` with these definitions, which end with it.
    pub fn around(&self, body: &str) -> String {
        let mut text = self.declarations.clone();
        for (name, value) in &self.macros {
            text += &format!("#define {name} {value}\n");
        }
        text += body;
        for (name, _) in &self.macros {
            text += &format!("#undef {name}\n");
        }
        text
    }
}
