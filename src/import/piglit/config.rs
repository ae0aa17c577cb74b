//! Reads the sections and keys of a piglit program test.

use super::error::{Translated, Untranslatable};

/// Keys with their values, in order. A key may be there several times.
#[derive(Default)]
pub(super) struct ConfigSection(Vec<(String, String)>);

impl ConfigSection {
    pub fn all(&self, key: &str) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The last value of a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next_back()
    }

    pub fn refuse_keys_but(&self, known: &[&str]) -> Translated<()> {
        match self.0.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            Some((key, _)) => Err(Untranslatable::UnknownKey(key.clone())),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub(super) struct PiglitFile {
    pub config: ConfigSection,
    pub tests: Vec<ConfigSection>,
    /// The program, if it is in this file.
    pub source: Option<String>,
}

fn uncommented(line: &str) -> &str {
    line.split_once('#').map_or(line, |(before, _)| before).trim()
}

fn section_name(line: &str) -> Option<&str> {
    let name = uncommented(line).strip_prefix('[')?.strip_suffix(']')?.trim();
    name.chars().all(|c| c.is_alphanumeric() || " _".contains(c)).then_some(name)
}

/// `first`, with as many of the following lines as backslashes join to it.
fn joined_line<'a>(first: &str, following: &mut impl Iterator<Item = &'a str>) -> String {
    let mut whole = uncommented(first).to_string();
    while whole.ends_with('\\') {
        whole.pop();
        whole.push(' ');
        whole += following.next().map_or("", uncommented);
    }
    whole
}

impl PiglitFile {
    /// A `.cl` file has its keys in a comment, `/*! ... !*/`. With none it only has to build.
    pub fn of_code(text: &str) -> Translated<PiglitFile> {
        let (keys, code) = if let Some((before, rest)) = text.split_once("/*!")
            && let Some((keys, after)) = rest.rsplit_once("!*/")
        {
            (keys, format!("{before}{after}"))
        } else if text.lines().any(|line| section_name(line) == Some("config")) {
            return Err(Untranslatable::ConfigOutsideComment);
        } else {
            ("", text.to_string())
        };
        let mut file = PiglitFile::parse(keys)?;
        file.source.get_or_insert_with(|| code.trim_start().into());
        Ok(file)
    }

    pub fn parse(text: &str) -> Translated<PiglitFile> {
        let mut file = PiglitFile::default();
        let mut has_config = false;
        let mut lines = text.lines().peekable();
        while let Some(line) = lines.next() {
            match section_name(line) {
                Some("config") if !has_config => has_config = true,
                Some("test") if has_config => file.tests.push(ConfigSection::default()),
                Some("program source") => {
                    let code =
                        std::iter::from_fn(|| lines.next_if(|line| section_name(line).is_none()));
                    file.source = Some(code.map(|line| format!("{line}\n")).collect());
                }
                Some("program binary") => return Err(Untranslatable::ProgramBinary),
                Some(name) => return Err(Untranslatable::UnknownSection(name.into())),
                None => {
                    let line = joined_line(line, &mut lines);
                    match line.split_once(':') {
                        Some((key, value)) if has_config => file.add(key.trim(), value.trim()),
                        _ if line.is_empty() => {}
                        _ => return Err(Untranslatable::StrayLine(line)),
                    }
                }
            }
        }
        Ok(file)
    }

    /// Adds a key to the last section, unless it has no value.
    fn add(&mut self, key: &str, value: &str) {
        let section = self.tests.last_mut().unwrap_or(&mut self.config);
        if !value.is_empty() {
            section.0.push((key.into(), value.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_from_a_comment_in_the_code() {
        let text =
            "/*!\n[config] # c\nname: a\nname:\n[test]\narg_in: 1 \\ # c\n 2\narg_in: 3\n!*/\ncode";
        let file = PiglitFile::of_code(text).unwrap();
        assert_eq!(file.config.get("name"), Some("a"));
        assert_eq!(file.tests[0].all("arg_in").collect::<Vec<_>>(), ["1  2", "3"]);
        assert_eq!(file.source.as_deref(), Some("code"));
    }
}
