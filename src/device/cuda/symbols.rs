//! Reads the kernels of a module from its PTX, and their C++ signatures from their symbols.

use crate::device::Parameter;
use cpp_demangle::{DemangleOptions, Symbol};
use regex_lite::Regex;
use std::sync::LazyLock;

pub(super) struct Entry {
    pub symbol: String,
    /// With its namespaces and template arguments.
    pub name: String,
    /// `None` for an `extern "C"` kernel, whose symbol has no types.
    pub parameters: Option<Vec<Parameter>>,
    pub sizes: Vec<usize>,
}

fn signature(symbol: &str) -> Option<(String, Vec<Parameter>)> {
    let (symbol, options) = (Symbol::new(symbol).ok()?, DemangleOptions::new().no_return_type());
    let name = symbol.demangle_with_options(&options.no_params()).ok()?;
    let whole = symbol.demangle_with_options(&options).ok()?;
    let list = whole.strip_prefix(&name)?.strip_prefix('(')?.strip_suffix(')')?;
    let mut depth = 0;
    let separates = |c: char| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        c == ',' && depth == 0
    };
    let parameters = list.split_terminator(separates).map(Parameter::of_cxx).collect();
    Some((name.replace("(anonymous namespace)::", ""), parameters))
}

pub(super) fn entries(ptx: &str) -> Vec<Entry> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"^\s*([\w$]+)\s*(?:\(([^)]*))?", r"\.[bfsu](\d+)\s[^\[]*(?:\[(\d+)\])?"]
            .map(|pattern| Regex::new(pattern).unwrap_or_else(|_| unreachable!("a valid pattern")))
    });
    let size = |declared: &str| {
        let found = PATTERNS[1].captures(declared)?;
        let number = |group: usize| found.get(group)?.as_str().parse::<usize>().ok();
        Some(number(1)? / 8 * number(2).unwrap_or(1))
    };
    let entry = |line: &str| {
        let found = PATTERNS[0].captures(line)?;
        let (symbol, declared) =
            (found[1].to_string(), found.get(2).map_or("", |list| list.as_str()));
        let sizes: Vec<usize> = declared.split(',').filter_map(size).collect();
        let (name, parameters) = signature(&symbol).unzip();
        let parameters = parameters.filter(|parameters| parameters.len() == sizes.len());
        Some(Entry { name: name.unwrap_or(symbol.clone()), symbol, parameters, sizes })
    };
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
    use super::has_state;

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
