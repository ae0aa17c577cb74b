//! Matches `expect_build_error` against what a compiler says, and not against what it only quotes.

use crate::spec::model::Code;
use regex_lite::Regex;

/// Such as `    ^~~~`, which clang, NVIDIA's compiler and NVRTC put under a line of source.
fn is_pointer(line: &str) -> bool {
    line.contains('^') && line.chars().all(|c| c == '^' || c == '~' || c.is_whitespace())
}

/// Such as `   12 | x = 1;`, as newer versions of clang quote source.
fn has_margin(line: &str) -> bool {
    line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|')
}

/// The log without the lines that quote `program` or its headers.
fn without_quotes(log: &str, program: &str) -> String {
    let lines: Vec<&str> = log.lines().collect();
    let mut own_words = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let is_quote = has_margin(line)
            || lines.get(number + 1).is_some_and(|next| is_pointer(next))
            || program.lines().any(|source| source.trim() == line.trim());
        if !is_quote && !is_pointer(line) {
            own_words.push(*line);
        }
    }
    own_words.join("\n")
}

/// Whether the compiler's own words match. `program` is the text that it was given.
pub fn log_matches(pattern: &Regex, log: &str, program: &str, code: &Code) -> bool {
    let said = without_quotes(log, program);
    // Each message starts with the file's name, and `overflow.toml` must not match `overflow`.
    let mut files: Vec<String> =
        code.included_headers().into_iter().map(|header| header.name).collect();
    files.extend(code.source.iter().map(|source| source.file.clone()));
    files.extend(code.paths.iter().map(|path| path.display().to_string()));
    let mut names = Vec::new();
    for file in &files {
        names.extend(said.match_indices(file).map(|(start, name)| start..start + name.len()));
    }
    pattern.find_iter(&said).any(|found| {
        found.is_empty()
            || !names.iter().any(|name| name.start <= found.start() && found.end() <= name.end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::model::Listing;

    fn matches(pattern: &str, log: &str) -> bool {
        let text = "x = y; // division by zero";
        let source = Listing { text: text.into(), file: "overflow.toml".into(), line: 1 };
        let code = Code { source: Some(source), ..Code::default() };
        log_matches(&Regex::new(pattern).unwrap(), log, text, &code)
    }

    #[test]
    fn quoted_source_does_not_match() {
        for log in [
            "<kernel>:1:5: error: undeclared 'y'\n...= y; // division by zero\n     ^\n",
            "t.cl:1:5: error: undeclared 'y'\n    1 | x = y; // division by zero\n      |     ^\n",
            "t.cu(1): error: undeclared \"y\"\n  in a header // division by zero\n      ^\n\n1 error",
            "line 1: undeclared y\r\n  x = y; // division by zero\r\n",
        ] {
            assert!(matches("undeclared", log) && !matches("division by zero", log), "{log}");
        }
    }

    #[test]
    fn a_file_name_matches_only_with_more() {
        let log = "overflow.toml:1:5: error: undeclared 'y'";
        assert!(!matches("overflow", log));
        assert!(matches(r"overflow\.toml:1", log));
        assert!(matches("overflow", "overflow.toml:1:5: error: overflow in expression"));
    }
}
