//! Reads a test's `source` and each `file`, and joins them into one text.

use super::binder::Binder;
use crate::formula::Scope;
use crate::spec::c::unwrapped;
use crate::spec::file::keys::OneOrMany;
use crate::spec::file::load::{has_extension, is_file, read_bytes, read_text};
use crate::spec::model::{Code, Listing};
use crate::spec::{Header, Text, include_directives};
use std::path::Path;

/// `text` with the whole path of each header that lies in `folder`. The compiler gets one text, and
/// looks beside its last file alone.
fn with_whole_paths(text: &str, folder: &Path) -> String {
    let mut lines: Vec<String> = text.split_inclusive('\n').map(String::from).collect();
    for include in include_directives(text) {
        if let Header::Quoted(name) = &include.header
            && is_file(&folder.join(name))
            && let Ok(path) = folder.join(name).canonicalize()
        {
            let line = &mut lines[*include.lines.end()];
            *line = line.replacen(&format!("\"{name}\""), &format!("\"{}\"", path.display()), 1);
        }
    }
    lines.concat()
}

impl Binder<'_> {
    /// Gives `code` its text or its module, with their paths.
    pub(super) fn read_code(&mut self, scope: &Scope, code: &mut Code) -> Option<()> {
        let keys = &self.test.keys;
        let prelude = keys.source.as_ref().map(|source| self.listing(source, scope));
        let Some(files) = &keys.file else {
            code.source = prelude?;
            return Some(());
        };
        let paths: Vec<_> = files.iter().map(|file| self.path(file, scope)).collect();
        code.paths = paths.iter().flatten().cloned().collect();
        let Some(last) = paths.last() else {
            return self.fail(&files.span, "this list has no file");
        };
        code.folder = last.as_ref()?.parent().expect("a file is in a folder").into();
        if code.paths.iter().any(|path| has_extension(path, "spv")) {
            return self.read_module(files, code);
        }

        let mut parts = Vec::new();
        if let Some(prelude) = prelude {
            parts.push((prelude?, self.spec.source.folder.clone()));
        }
        for (file, path) in files.iter().zip(paths) {
            let path = path?;
            let text = self.readable(file, &path, read_text(&path))?;
            let text = unwrapped(&text).unwrap_or(text);
            let listing = Listing { text, file: path.display().to_string(), line: 1 };
            parts.push((listing, path.parent().expect("a file is in a folder").into()));
        }
        for (mut part, folder) in parts {
            if folder != code.folder {
                part.text = with_whole_paths(&part.text, &folder);
            }
            match &mut code.source {
                // The empty line ends one that a backslash has left open.
                Some(joined) => joined.text += &format!("\n\n{}", part.with_line_directive()),
                None => code.source = Some(part),
            }
        }
        Some(())
    }

    fn read_module(&mut self, files: &OneOrMany<Text>, code: &mut Code) -> Option<()> {
        if files.len() > 1 || self.test.keys.source.is_some() {
            return self.fail(&files.span, "a SPIR-V module cannot be joined to other code");
        }
        if !code.language.facts().takes_spirv {
            return self.fail(&files.span, "SPIR-V is for OpenCL");
        }
        code.require("spirv");
        code.spirv = Some(self.readable(&files[0], &code.paths[0], read_bytes(&code.paths[0]))?);
        Some(())
    }

    fn readable<T>(&mut self, file: &Text, path: &Path, read: std::io::Result<T>) -> Option<T> {
        read.map_or_else(
            |cause| self.fail(&file.span, format!("cannot read {}: {cause}", path.display())),
            Some,
        )
    }
}
