//! Tells from a program's code whether it has variables that outlive a launch.

use crate::spec::c::{Directive, Token, TokenKind, directives, tokens};

fn has(tokens: &[Token], text: &str) -> bool {
    tokens.iter().any(|token| token.text == text)
}

/// Whether one declaration, up to its `=` or `;`, is of a variable that a kernel could change.
fn declares_variable(declaration: &[Token]) -> bool {
    // What follows the last `*` qualifies the variable, and what precedes it is only pointed at.
    let own = declaration.rsplit(|token| token.text == "*").next().unwrap_or(declaration);
    let is_fixed =
        ["constant", "__constant", "const", "sampler_t"].iter().any(|word| has(own, word));
    // An attribute and a pointer to an array have parentheses too.
    let is_function = has(declaration, "(")
        && !has(declaration, "__attribute__")
        && !declaration.windows(2).any(|pair| pair[0].text == "(" && pair[1].text == "*");
    let words: Vec<&str> =
        declaration.iter().filter(|token| token.is_word()).map(|token| token.text).collect();
    let is_type = words.contains(&"typedef")
        || matches!(words[..], ["struct" | "union" | "enum"] | ["struct" | "union" | "enum", _]);
    words.len() > 1 && !is_function && !is_type && !is_fixed
}

/// Whether a `{` after these tokens, at program scope, opens the body of a function.
fn is_function_head(head: &[Token]) -> bool {
    // The head of a type ends with a parenthesis only if it is like `struct __attribute__((packed))`.
    let is_type = head.windows(2).any(|pair| {
        matches!(pair[0].text, "struct" | "union" | "enum") && pair[1].text == "__attribute__"
    });
    head.last().is_some_and(|last| last.text == ")") && !is_type
}

/// Whether OpenCL C, as written, declares a variable at program scope or a `static` one in a function.
pub(super) fn source_has_state(text: &str) -> bool {
    let mut depth = 0usize;
    // The declaration so far at program scope, without what it has in braces.
    let mut outer = Vec::new();
    // The statement so far within braces.
    let mut inner = Vec::new();
    for token in tokens(text).filter(|token| token.directive.is_none()) {
        match token.text {
            "{" => {
                if depth == 0 && is_function_head(&outer) {
                    outer.clear();
                }
                depth += 1;
                inner.clear();
            }
            "}" => {
                depth = depth.saturating_sub(1);
                inner.clear();
            }
            ";" => {
                let statement = std::mem::take(if depth == 0 { &mut outer } else { &mut inner });
                let initializer = statement.iter().position(|token| token.text == "=");
                let declaration = &statement[..initializer.unwrap_or(statement.len())];
                let outlives_launch = depth == 0 || has(declaration, "static");
                if outlives_launch && declares_variable(declaration) {
                    return true;
                }
            }
            _ if depth == 0 => outer.push(token),
            _ => inner.push(token),
        }
    }
    false
}

/// Whether the preprocessor could make a declaration that `source_has_state` does not see.
pub(super) fn may_hide_state(text: &str, options: &str) -> bool {
    options.contains("-D")
        || options.contains("-include")
        || !directives(text).iter().all(is_harmless)
}

fn is_harmless(directive: &Directive) -> bool {
    match (directive.name, &directive.operands[..]) {
        ("line" | "pragma" | "undef" | "ifdef" | "endif", _) => true,
        // A name for a type or a number, as a test's own macros are: no parameters, and no space in its body.
        ("define", [name, body @ ..]) => {
            let touch = |one: &Token, next: &Token| one.span().end == next.start;
            let could_declare = |token: &Token| {
                token.kind == TokenKind::Quoted
                    || matches!(token.text, "static" | ";" | "=" | "{" | "}" | "\\")
            };
            body.first().is_some_and(|first| !touch(name, first))
                && body.windows(2).all(|pair| touch(&pair[0], &pair[1]))
                && !body.iter().any(could_declare)
        }
        _ => false,
    }
}

/// Whether a SPIR-V module has a variable in global memory.
pub(super) fn spirv_has_state(module: &[u8]) -> bool {
    const MAGIC: u32 = 0x0723_0203;
    const HEADER_WORDS: usize = 5;
    const OP_VARIABLE: u32 = 59;
    const CROSS_WORKGROUP: u32 = 5;
    let is_little_endian = module.starts_with(&MAGIC.to_le_bytes());
    let read = if is_little_endian { u32::from_le_bytes } else { u32::from_be_bytes };
    let words: Vec<u32> = module.as_chunks().0.iter().map(|&bytes| read(bytes)).collect();
    let mut at = HEADER_WORDS;
    // An instruction's first word has its length and its opcode. A variable's fourth is its storage class.
    while let Some(first) = words.get(at) {
        if first & 0xffff == OP_VARIABLE && words.get(at + 3) == Some(&CROSS_WORKGROUP) {
            return true;
        }
        at += (*first as usize >> 16).max(1);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_that_last_are_state() {
        for text in [
            "global int calls = 0;",
            "kernel void k() { }\nint calls;",
            "int first(struct S s) { return s.n; }\nint calls;",
            "struct __attribute__((packed)) { int n; } one;",
            "int table[2] = { 1, 2 };",
            "struct S { int n; } one;",
            "constant int *cursor;",
            "int calls __attribute__((aligned(8)));",
            "kernel void k() { if (1) { } static global int calls; }",
        ] {
            assert!(source_has_state(text), "{text}");
        }
    }

    #[test]
    fn other_declarations_are_not() {
        let text = "#define A \\\n int a;\n\
            constant int table[2] = { 1, 2 }; const sampler_t s = 0; typedef struct { int n; } S;\n\
            struct P { int n; }; enum { B }; int f(int); static int g(int x) { int y = x; return y; }\n\
            kernel void k(global int *o) { static constant int c = 1; global int *p = o; };";
        assert!(!source_has_state(text));
    }

    #[test]
    fn only_plain_macros_hide_nothing() {
        assert!(!may_hide_state("#define T float\n#line 3 \"t\"\nT f();\n#undef T", "-w"));
        for text in ["#include \"a.h\"", "#define D(n) n", "#define D int n", "#define S static"] {
            assert!(may_hide_state(text, ""), "{text}");
        }
        assert!(may_hide_state("S int n;", "-DS=static"));
    }

    #[test]
    fn only_a_global_variable_of_spirv_is_state() {
        let module = |class: u32| -> Vec<u8> {
            let words = [0x0723_0203, 0, 0, 9, 0, 2 << 16 | 17, 59, 4 << 16 | 59, 1, 2, class];
            words.iter().flat_map(|word: &u32| word.to_le_bytes()).collect()
        };
        assert!(spirv_has_state(&module(5)));
        assert!(!spirv_has_state(&module(0)));
    }
}
