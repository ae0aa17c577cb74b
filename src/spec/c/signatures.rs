//! The types of a case's kernels' parameters, read from its source through macros and typedefs.

use super::declaration::{Declarations, DeclaredParameter, defined_at, parameter};
use super::token::{Token, closing_bracket, tokens};
use crate::spec::model::Code;
use crate::value::Vector;
use std::collections::HashMap;

/// How many typedefs may lie between a parameter and its type.
const MAX_TYPEDEFS: usize = 32;

/// Why the source does not tell a parameter's type.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Untold {
    #[error("the code has no source")]
    NoSource,
    #[error("the code's macros or headers are too many to follow")]
    TooComplex,
    #[error("the source has {0} kernels, and `kernel` does not say which")]
    WhichKernel(usize),
    #[error("the source has no kernel `{0}` whose parameters can be read")]
    NoKernel(String),
    #[error("no kernel that is launched has a parameter for it")]
    NoParameter,
    #[error("it may be `{0}` or `{1}`")]
    Either(String, String),
    #[error("its parameter is a pointer, and a buffer's type has its length")]
    Pointer,
    #[error("`{0}` is not a type that the source settles or the spec declares")]
    Unknown(String),
}

pub struct Signatures {
    /// Preprocessed.
    code: String,
    /// Each name with all that the code may make of it.
    typedefs: HashMap<String, Vec<String>>,
}

/// The one type that all of `types` are.
pub fn agreed(types: Vec<String>) -> Result<String, Untold> {
    let first = types.first().ok_or(Untold::NoParameter)?;
    match types.iter().find(|other| *other != first) {
        Some(other) => Err(Untold::Either(first.clone(), other.clone())),
        None => Ok(first.clone()),
    }
}

/// A spec's name for a type that C or C++ has built in, such as `unsigned long long int`.
fn spec_name(spelled: &str) -> Option<String> {
    let fixed = spelled.trim_start_matches("std ");
    let sign = if fixed.starts_with('u') { "u" } else { "" };
    match fixed.trim_start_matches('u') {
        "int8_t" => return Some(format!("{sign}char")),
        "int16_t" => return Some(format!("{sign}short")),
        "int32_t" => return Some(format!("{sign}int")),
        "int64_t" | "intptr_t" | "ptrdiff_t" => return Some(format!("{sign}long")),
        "size_t" => return Some("ulong".into()),
        "bool" => return Some("uchar".into()),
        "sampler_t" => return Some(fixed.into()),
        _ => {}
    }
    let mut words: Vec<&str> = spelled.split(' ').collect();
    let sign = if words.contains(&"unsigned") { "u" } else { "" };
    words.retain(|word| !matches!(*word, "signed" | "unsigned" | "int"));
    words.dedup();
    let base = if words.is_empty() { "int".into() } else { words.join(" ") };
    Vector::parse(&format!("{sign}{}", base.replace("longlong", "long")))
        .map(|found| found.to_string())
}

/// The name that a statement gives a type, with that type.
fn typedef(statement: &[Token]) -> Option<(String, String)> {
    let declaration = match statement {
        [Token { text: "typedef", .. }, rest @ ..] => rest.to_vec(),
        [Token { text: "using", .. }, name, Token { text: "=", .. }, rest @ ..] => {
            [rest, &[*name]].concat()
        }
        _ => return None,
    };
    // An attribute may make a vector of it, and an enum's size is the compiler's to choose.
    let is_plain = |token: &Token| token.is_word() || matches!(token.text, "*" | ":");
    let declared = parameter(&declaration).filter(|_| declaration.iter().all(is_plain))?;
    Some((declared.name.trim_matches('_').into(), declared.type_name))
}

/// The items between the `<` that `tokens` starts with and its `>`.
fn angled<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let close = closing_bracket(tokens).filter(|_| tokens[0].text == "<");
    close.map_or(Vec::new(), |close| tokens[1..close].split(|token| token.text == ",").collect())
}

impl Signatures {
    pub fn of(code: &Code) -> Result<Signatures, Untold> {
        code.source.as_ref().ok_or(Untold::NoSource)?;
        let code = code.preprocessed().map_err(|_| Untold::TooComplex)?;
        let all: Vec<Token> = tokens(&code).collect();
        let mut typedefs: HashMap<String, Vec<String>> = HashMap::new();
        for statement in all.split(|token| matches!(token.text, ";" | "{" | "}")) {
            if let Some((name, meaning)) = typedef(statement)
                && name != meaning
            {
                typedefs.entry(name).or_default().push(meaning);
            }
        }
        Ok(Signatures { code, typedefs })
    }

    /// The names of the kernels, each with the names of its template's parameters.
    fn kernels(&self) -> Vec<(&str, Vec<&str>)> {
        let all: Vec<Token> = tokens(&self.code).collect();
        let marks_kernel =
            |token: &Token| matches!(token.text, "kernel" | "__kernel" | "__global__");
        let mut kernels = Vec::new();
        for head in all.split(|token| matches!(token.text, ";" | "{" | "}")) {
            let Some(mark) = head.iter().position(marks_kernel) else { continue };
            // The marks and attributes, which may have parentheses too, all start with `__`.
            let mut depth = 0;
            let name = head[mark..].windows(2).find(|pair| {
                depth += i32::from(pair[0].text == "(") - i32::from(pair[0].text == ")");
                let is_attribute = pair[0].text.starts_with("__") && pair[0].text.ends_with("__");
                depth == 0 && pair[0].is_word() && pair[1].text == "(" && !is_attribute
            });
            let template = if head[0].text == "template" { angled(&head[1..]) } else { Vec::new() };
            let names = template.into_iter().map(|item| {
                item.iter()
                    .take_while(|token| token.text != "=")
                    .last()
                    .map_or("", |name| name.text)
            });
            kernels.extend(name.map(|pair| (pair[0].text, names.collect())));
        }
        kernels
    }

    /// The parameters of each definition of a kernel, or with no name, of the only one.
    pub fn definitions(&self, kernel: Option<&str>) -> Result<Vec<Vec<DeclaredParameter>>, Untold> {
        let kernels = self.kernels();
        let mut names: Vec<&str> = kernels.iter().map(|(name, _)| *name).collect();
        names.dedup();
        let kernel = match (kernel, &names[..]) {
            (Some(kernel), _) | (None, &[kernel]) => kernel,
            (None, _) => return Err(Untold::WhichKernel(names.len())),
        };
        let found: Option<Vec<_>> =
            Declarations::of(&self.code).definitions(kernel).into_iter().collect();
        let mut found =
            found.filter(|all| !all.is_empty()).ok_or(Untold::NoKernel(kernel.into()))?;

        let written: Vec<Token> = tokens(kernel).collect();
        let open = written.iter().position(|token| token.text == "<").unwrap_or(written.len());
        let given = angled(&written[open..]);
        let own_name = written[..open].last().map(|token| token.text);
        let template = kernels.iter().find(|(name, _)| Some(*name) == own_name);
        let template = template.map_or(&[][..], |(_, names)| names);
        for declared in found.iter_mut().flatten() {
            if let Some(position) = template.iter().position(|name| *name == declared.type_name) {
                let words =
                    given.get(position).ok_or(Untold::Unknown(declared.type_name.clone()))?;
                let words: Vec<&str> =
                    words.iter().map(|word| word.text.trim_matches('_')).collect();
                declared.type_name = words.join(" ");
            }
        }
        Ok(found)
    }

    /// The body of a kernel's first definition, or nothing.
    pub fn body(&self, kernel: &str) -> Vec<Token<'_>> {
        let name =
            tokens(kernel).take_while(|token| token.text != "<").last().map(|token| token.text);
        let all: Vec<Token> = tokens(&self.code).collect();
        let defined = |position: usize| {
            defined_at(&all, position).filter(|_| Some(all[position].text) == name)?;
            let rest = &all[position..];
            let body = &rest[rest.iter().position(|token| token.text == "{")?..];
            Some(body[..closing_bracket(body)?].to_vec())
        };
        (0..all.len()).find_map(defined).unwrap_or_default()
    }

    /// A declared type as a spec writes it. `is_struct` tells the names that the spec declares.
    pub fn resolve(
        &self,
        spelled: &str,
        is_struct: &dyn Fn(&str) -> bool,
    ) -> Result<String, Untold> {
        let mut name = spelled.to_string();
        for _ in 0..MAX_TYPEDEFS {
            if name.ends_with('*') {
                return Err(Untold::Pointer);
            }
            if is_struct(&name) {
                return Ok(name);
            }
            // Code may have its own `uint` or `int64_t`, so its typedefs go first.
            match self.typedefs.get(&name) {
                Some(meanings) => name = agreed(meanings.clone())?,
                None => return spec_name(&name).ok_or(Untold::Unknown(name)),
            }
        }
        Err(Untold::Unknown(spelled.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::model::Listing;

    fn first_type(text: &str, kernel: Option<&str>) -> Result<String, Untold> {
        let source = Some(Listing { text: text.into(), file: "k.cl".into(), line: 1 });
        let signatures = Signatures::of(&Code { source, ..Code::default() })?;
        signatures.resolve(&signatures.definitions(kernel)?[0][0].type_name, &|_| false)
    }

    #[test]
    fn types_are_read_through_all_that_names_them() {
        for (text, kernel, expected) in [
            ("void f(int a) {} kernel void k(const unsigned n) {}", None, "uint"),
            (
                "typedef short a; typedef a b; __kernel __attribute__((x(1))) void k(b n) {}",
                None,
                "short",
            ),
            (
                "#define K(t) kernel void k_##t(t n) {}\nK(int) K(float4)",
                Some("k_float4"),
                "float4",
            ),
            ("using I = unsigned long long int; __global__ void k(I n) {}", None, "ulong"),
            ("__global__ void __launch_bounds__(64) k(std::uint16_t n) {}", None, "ushort"),
            (
                "typedef int T; template <int N, class T> __global__ void k(T n) {}",
                Some("k<2, __half>"),
                "half",
            ),
        ] {
            assert_eq!(first_type(text, kernel).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_doubt_is_never_an_answer() {
        let either = "#ifdef cl_khr_fp64\ntypedef double R;\n#else\ntypedef float R;\n#endif\n";
        for (before, untold) in [
            (either, Untold::Either("double".into(), "float".into())),
            ("typedef float R __attribute__((ext_vector_type(2)));", Untold::Unknown("R".into())),
            ("typedef global int *R;", Untold::Pointer),
            ("typedef R R;", Untold::Unknown("R".into())),
        ] {
            assert_eq!(first_type(&format!("{before}kernel void k(R x) {{}}"), None), Err(untold));
        }
    }
}
