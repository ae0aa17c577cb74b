//! Gives a case's code its `defines`, and the type names `T`, `Tn`, `N`, `intn` and the like.

use crate::spec::c::all_words;
use crate::spec::model::{Alias, Code};
use crate::value::Language;

/// Marks with which the preprocessor can make a name that the text never spells: pasting, its
/// digraph, trigraphs, and joined lines.
const NAME_MAKING_MARKS: [&str; 5] = ["##", "%:%:", "??", "\\\n", "\\\r"];

struct Macro {
    name: String,
    body: String,
}

/// What goes before a case's code.
#[derive(Default)]
pub(super) struct Definitions {
    /// Typedefs and constants, in C++.
    declarations: String,
    macros: Vec<Macro>,
}

impl Definitions {
    /// All of the case's `defines`, and those type names that `user_text` could use.
    pub fn of(code: &Code, user_text: &str) -> Definitions {
        let facts = code.language.facts();
        let mut texts = vec![user_text, code.options.as_str()];
        texts.extend(code.defines.iter().map(|(_, body)| body.as_str()));
        let contains = |part: &str| texts.iter().any(|text| text.contains(part));
        let words: Vec<&str> = texts.iter().copied().flat_map(all_words).collect();
        // A toolkit's headers do not count, since they may have these names for themselves.
        let has_headers = if facts.has_system_headers {
            !code.included_headers().is_empty()
        } else {
            contains("include")
        };
        let may_use_any = has_headers || NAME_MAKING_MARKS.into_iter().any(contains);

        let mut definitions = Definitions::default();
        for (name, alias) in &code.aliases {
            // This name would bring in a header that is too slow to include for nothing.
            let is_costly = facts.half_header.is_some() && name == "halfn";
            if words.contains(&name.as_str()) || (may_use_any && !is_costly) {
                definitions.add_alias(code.language, name, *alias);
            }
        }
        for (name, body) in &code.defines {
            definitions.add_macro(name, body.clone());
        }
        definitions
    }

    fn add_macro(&mut self, name: &str, body: String) {
        self.macros.push(Macro { name: name.into(), body });
    }

    fn add_alias(&mut self, language: Language, name: &str, alias: Alias) {
        // In C++ a macro called `T` would break every template with a parameter of that name.
        let is_cxx = language.facts().is_cxx;
        match alias {
            Alias::Type(vector) if !language.has_type(vector) => {}
            Alias::Type(vector) if is_cxx => {
                self.declarations += &format!("typedef {} {name};\n", language.spelled(vector));
            }
            Alias::Width(width) if is_cxx => {
                self.declarations += &format!("constexpr int {name} = {width};\n");
            }
            Alias::Type(vector) => self.add_macro(name, language.spelled(vector)),
            Alias::Width(width) => self.add_macro(name, width.to_string()),
        }
    }

    pub fn macro_names(&self) -> impl Iterator<Item = String> {
        self.macros.iter().map(|defined| defined.name.clone())
    }

    /// `code` with these definitions. The macros end with it.
    pub fn around(&self, code: &str) -> String {
        let mut text = self.declarations.clone();
        for Macro { name, body } in &self.macros {
            text += &format!("#define {name} {body}\n");
        }
        text += code;
        for Macro { name, .. } in &self.macros {
            text += &format!("#undef {name}\n");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::bound;

    fn defined_for(language: &str, text: &str) -> String {
        let case = bound(&format!(
            "language = '{language}'\ntypes = 'uint'\nwidths = [2]\ndefines.ONE = 1\n\
             args.x = 'Tn'\nexpr = 'x * ONE'\nexpect = 'x'"
        ));
        Definitions::of(&case.code, text).around("...\n")
    }

    #[test]
    fn only_names_in_use_are_defined() {
        assert_eq!(
            defined_for("opencl", "Tn x;"),
            "#define Tn uint2\n#define ONE 1\n...\n#undef Tn\n#undef ONE\n"
        );
    }

    #[test]
    fn cxx_has_declarations_in_place_of_macros() {
        let text = defined_for("cuda", "T x[N];");
        assert!(text.contains("typedef unsigned int T;\n"), "{text}");
        assert!(text.contains("constexpr int N = 2;\n"), "{text}");
        assert!(text.ends_with("#define ONE 1\n...\n#undef ONE\n"), "{text}");
    }

    #[test]
    fn pasting_gets_every_name_but_one_that_needs_a_header() {
        assert!(defined_for("opencl", "a ## b").contains("#define halfn half2\n"));
        let text = defined_for("cuda", "a ## b");
        assert!(text.contains("typedef float2 floatn;") && !text.contains("halfn"), "{text}");
    }
}
