//! Reads the kernels of a module from its PTX, and their C++ signatures from their symbols.

use crate::device::Parameter;
use crate::spec::c::{Token, closing_bracket, tokens};
use cpp_demangle::{DemangleOptions, Symbol};
use regex_lite::Regex;
use std::sync::LazyLock;

pub(super) struct PtxKernel {
    pub symbol: String,
    /// With its namespaces and template arguments.
    pub name: String,
    /// `None` for an `extern "C"` kernel, whose symbol has no types.
    pub parameters: Option<Vec<Parameter>>,
    /// The bytes of each parameter.
    pub sizes: Vec<usize>,
}

/// What a mangled symbol says of its kernel.
struct DemangledKernel {
    name: String,
    parameters: Vec<Parameter>,
}

/// A comma within brackets is part of one parameter's type.
fn split_parameters(list: &str) -> Vec<&str> {
    let tokens: Vec<Token> = tokens(list).collect();
    let mut parameters = Vec::new();
    let mut start = 0;
    let mut next = 0;
    while let Some(token) = tokens.get(next) {
        if token.text == "," {
            parameters.push(&list[start..token.start]);
            start = token.span().end;
        }
        next += 1 + closing_bracket(&tokens[next..]).unwrap_or(0);
    }
    if start < list.len() {
        parameters.push(&list[start..]);
    }
    parameters
}

fn demangle(symbol: &str) -> Option<DemangledKernel> {
    let symbol = Symbol::new(symbol).ok()?;
    let options = DemangleOptions::new().no_return_type();
    let name = symbol.demangle_with_options(&options.no_params()).ok()?;
    let whole = symbol.demangle_with_options(&options).ok()?;
    let list = whole.strip_prefix(&name)?.strip_prefix('(')?.strip_suffix(')')?;
    let parameters = split_parameters(list).into_iter().map(Parameter::of_cxx).collect();
    Some(DemangledKernel { name: name.replace("(anonymous namespace)::", ""), parameters })
}

/// The bytes of a parameter such as `.param .u32 n` or `.param .align 4 .b8 pair[8]`.
fn parameter_size(declared: &str) -> Option<usize> {
    static BITS_AND_COUNT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\.[bfsu](\d+)\s[^\[]*(?:\[(\d+)\])?").expect("the pattern is valid")
    });
    let found = BITS_AND_COUNT.captures(declared)?;
    let number = |group: usize| found.get(group)?.as_str().parse::<usize>().ok();
    Some(number(1)? / 8 * number(2).unwrap_or(1))
}

/// Reads the text that follows `.entry`.
fn entry(text: &str) -> Option<PtxKernel> {
    static SYMBOL_AND_PARAMETERS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*([\w$]+)\s*(?:\(([^)]*))?").expect("the pattern is valid")
    });
    let found = SYMBOL_AND_PARAMETERS.captures(text)?;
    let symbol = found[1].to_string();
    let declared = found.get(2).map_or("", |list| list.as_str());
    let sizes: Vec<usize> = declared.split(',').filter_map(parameter_size).collect();
    Some(match demangle(&symbol) {
        Some(DemangledKernel { name, parameters }) => {
            let parameters = (parameters.len() == sizes.len()).then_some(parameters);
            PtxKernel { symbol, name, parameters, sizes }
        }
        None => PtxKernel { name: symbol.clone(), symbol, parameters: None, sizes },
    })
}

pub(super) fn entries(ptx: &str) -> Vec<PtxKernel> {
    ptx.split(".entry ").skip(1).filter_map(entry).collect()
}

/// Whether the module has a variable in global memory, as `__device__` and `static` ones are.
pub(super) fn has_state(ptx: &str) -> bool {
    ptx.lines().any(|line| {
        let mut words = line.split_whitespace();
        let is_variable =
            words.find(|word| ![".visible", ".weak", ".common"].contains(word)) == Some(".global");
        // String literals and the tables of the math library are there too, and never change.
        let name = words.find(|word| !word.starts_with(|c: char| c == '.' || c.is_ascii_digit()));
        is_variable
            && name.is_some_and(|name| !name.starts_with("$str") && !name.starts_with("__cudart_"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commas_outside_brackets_separate_parameters() {
        let list = "Pair<int, A<char, 2> >*, void (*)(int, int),int";
        assert_eq!(
            split_parameters(list),
            ["Pair<int, A<char, 2> >*", " void (*)(int, int)", "int"]
        );
        assert!(split_parameters("").is_empty());
    }

    #[test]
    fn a_kernel_has_sizes_and_a_mangled_one_has_types_too() {
        let kernels = entries(
            ".visible .entry plain(\n.param .u32 n,\n.param .align 4 .b8 pair[12]\n)\n{ ret; }\n\
         .visible .entry _ZN4math4fillIfEEvPKT_j(\n.param .u64 p,\n.param .u32 n\n)\n{ ret; }",
        );
        let [plain, mangled] = &kernels[..] else { panic!("there are two kernels") };
        assert_eq!((plain.name.as_str(), &plain.sizes[..]), ("plain", &[4, 12][..]));
        assert!(plain.parameters.is_none());
        assert_eq!(mangled.name, "math::fill<float>");
        let types: Vec<_> = mangled.parameters.iter().flatten().map(Parameter::to_string).collect();
        assert_eq!(types, ["float*", "unsigned int"]);
    }

    #[test]
    fn only_variables_in_global_memory_are_state() {
        assert!(has_state(".global .align 4 .u32 calls;"));
        assert!(has_state(".weak .global .align 4 .u32 _ZZ1kE5calls = 3;"));
        assert!(!has_state(
            ".global .align 1 .b8 $str[4] = {37, 100, 10};\n.const .align 4 .u32 table;\n\
             .global .align 4 .b8 __cudart_i2opi_f[24] = {65};\n\tld.global.u32 %r1, [%rd1];"
        ));
    }
}
