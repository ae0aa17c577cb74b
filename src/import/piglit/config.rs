//! Reads the sections and keys of a piglit program test.

/// Keys with their values, in order.
#[derive(Default)]
pub struct Section(pub Vec<(String, String)>);

impl Section {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn refuse_others(&self, known: &[&[&str]]) -> Result<(), String> {
        let known = known.concat();
        let unknown = self.0.iter().find(|(key, _)| !known.contains(&key.as_str()));
        unknown.map_or(Ok(()), |(key, _)| Err(format!("`{key}` is no key of its section")))
    }
}

#[derive(Default)]
pub struct File {
    pub config: Section,
    pub tests: Vec<Section>,
    /// The program, if it is in this file.
    pub source: Option<String>,
}

fn section_name(line: &str) -> Option<&str> {
    let name = line.split('#').next()?.trim().strip_prefix('[')?.strip_suffix(']')?.trim();
    name.chars().all(|c| c.is_alphanumeric() || " _".contains(c)).then_some(name)
}

impl File {
    /// A `.cl` file has its keys in a comment, `/*! ... !*/`. With none it only has to build.
    pub fn of_code(text: &str) -> Result<File, String> {
        let parts = text
            .split_once("/*!")
            .and_then(|(before, rest)| Some((before, rest.rsplit_once("!*/")?)));
        if parts.is_none() && text.lines().any(|line| section_name(line) == Some("config")) {
            return Err("its [config] is not between `/*!` and `!*/`".into());
        }
        let (before, (keys, after)) = parts.unwrap_or(("", ("", text)));
        let (file, code) = (File::parse(keys)?, format!("{before}{after}"));
        Ok(File { source: file.source.or(Some(code.trim_start().into())), ..file })
    }

    pub fn parse(text: &str) -> Result<File, String> {
        let (mut file, mut lines, mut has_config) =
            (File::default(), text.lines().peekable(), false);
        let uncommented =
            |line: &str| line.split('#').next().unwrap_or_default().trim().to_string();
        while let Some(line) = lines.next() {
            match section_name(line) {
                Some("config") if !has_config => has_config = true,
                Some("test") if has_config => file.tests.push(Section::default()),
                Some("program source") => {
                    let code =
                        std::iter::from_fn(|| lines.next_if(|line| section_name(line).is_none()));
                    file.source = Some(code.map(|line| format!("{line}\n")).collect());
                }
                Some("program binary") => {
                    return Err("a program binary is for one driver, and a spec has source".into());
                }
                Some(name) => {
                    return Err(format!("the section [{name}] is unknown or out of place"));
                }
                None => {
                    let mut whole = uncommented(line);
                    while whole.ends_with('\\') {
                        whole.pop();
                        whole += &format!(" {}", uncommented(lines.next().unwrap_or_default()));
                    }
                    match whole.split_once(':').filter(|_| has_config) {
                        _ if whole.is_empty() => {}
                        Some((key, value)) => {
                            let section = file.tests.last_mut().unwrap_or(&mut file.config);
                            section.0.extend(
                                (!value.trim().is_empty())
                                    .then(|| (key.trim().into(), value.trim().into())),
                            );
                        }
                        None => {
                            return Err(format!("`{whole:.60}` is no `key: value` of a section"));
                        }
                    }
                }
            }
        }
        Ok(file)
    }
}
