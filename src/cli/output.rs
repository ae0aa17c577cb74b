//! Standard output, diagnostics, and the report files of a command.

use super::Outcome;
use super::options::{Problems, describe};
use super::overwrite::{self, Output, Precious};
use crate::report::{Baseline, Format, Report, replace_file};
use crate::spec::Suite;
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, IntoDiagnostic, WrapErr, miette};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

/// A reader that has left, as `head` does, is no error: the exit status still gives the verdict.
pub fn print(text: &str) -> miette::Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(miette!("cannot write to standard output: {error}"))
        }
        _ => Ok(()),
    }
}

pub fn tell(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

pub fn rendered(diagnostic: &dyn Diagnostic, colour: bool) -> String {
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let mut text = String::new();
    if GraphicalReportHandler::new_themed(theme)
        .with_wrap_lines(false)
        .render_report(&mut text, diagnostic)
        .is_err()
    {
        text = format!("{diagnostic}\n");
    }
    text
}

fn with_problems(error: &miette::Report, colour: bool) -> String {
    let problems =
        error.downcast_ref().map(|Problems(all)| describe(all, colour)).unwrap_or_default();
    problems + rendered(&**error, colour).trim_end()
}

pub fn explained(error: &miette::Report) -> String {
    with_problems(error, false)
}

pub fn complain(error: &miette::Report) {
    tell(&with_problems(error, console::colors_enabled_stderr()));
}

/// Even with `force`, a file is replaced only by one of its own kind.
pub fn refuse_existing<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
    force: bool,
) -> miette::Result<()> {
    let mut replaced = Vec::new();
    for path in paths {
        if !force && path.symlink_metadata().is_ok() {
            return Err(miette!(
                help = "--force replaces it",
                "{} is already there",
                path.display()
            ));
        }
        replaced.push(Output::new("the command", path, Precious::by_name(path)));
    }
    overwrite::check(&replaced, Vec::new)
}

/// Writes all of the files, or none if that would replace one that differs.
pub fn save_all(files: &[(PathBuf, &[u8])], force: bool) -> miette::Result<()> {
    let mut new = indexmap::IndexMap::new();
    for (path, contents) in files {
        if new.insert(path, contents).is_some_and(|other| other != contents) {
            return Err(miette!("two different files would be written to {}", path.display()));
        }
    }
    new.retain(|path, contents| !std::fs::read(path).is_ok_and(|old| old == **contents));
    refuse_existing(new.keys().copied(), force)?;
    new.into_iter().try_for_each(|(path, contents)| save(path, contents))
}

pub fn save(path: &Path, contents: impl AsRef<[u8]>) -> miette::Result<()> {
    replace_file(path, contents.as_ref())
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot write {}", path.display()))
}

pub fn read_report(path: &Path) -> miette::Result<Report> {
    Report::read(path)
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot use the report {}", path.display()))
}

fn read_baseline(path: &Path) -> miette::Result<Baseline> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
    text.and_then(|text| Baseline::parse(&text))
        .map_err(|why| miette!("cannot use the baseline {}: {why}", path.display()))
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also write the report as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write the report as one HTML page, with plots
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// A driver's known failures; only changes fail the run
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write or update a baseline from this run, keeping its reasons
    #[arg(long, value_name = "FILE")]
    pub save_baseline: Option<PathBuf>,
}

impl Reports {
    fn baseline_to_update(&self) -> miette::Result<Option<Baseline>> {
        self.save_baseline
            .as_deref()
            .map(|path| if path.exists() { read_baseline(path) } else { Ok(Baseline::empty()) })
            .transpose()
    }

    /// The files to write.
    pub fn outputs(&self) -> Vec<Output> {
        let mut outputs = Vec::new();
        for (option, path, kind) in [
            ("--json", &self.json, None),
            ("--junit", &self.junit, None),
            ("--html", &self.html, None),
            ("--save-baseline", &self.save_baseline, Some(Precious::Baseline)),
        ] {
            outputs.extend(path.as_ref().map(|path| Output::new(option, path, kind)));
        }
        outputs
    }

    /// The baseline to compare with. Fails now, not after a long run, if a file cannot be used.
    pub fn prepare(&self) -> miette::Result<Option<Baseline>> {
        self.baseline_to_update()?;
        for path in [&self.json, &self.junit, &self.html, &self.save_baseline].into_iter().flatten()
        {
            if path.is_dir() || path.ancestors().skip(1).any(Path::is_file) {
                return Err(miette!(
                    "cannot write {}: it is a folder, or is inside a file",
                    path.display()
                ));
            }
        }
        self.baseline.as_deref().map(read_baseline).transpose()
    }

    /// Prints and saves the report. `human` is the part of the terminal's form that is still to print.
    pub fn deliver(
        &self,
        report: &Report,
        suite: Option<&Suite>,
        human: impl FnOnce(&Report) -> String,
    ) -> Outcome {
        let printed = print(&match self.format {
            Format::Human => human(report),
            Format::Json => report.json(),
            Format::Junit => report.junit(),
        });
        self.save(report, suite).and(printed)?;
        if report.exit_code() == super::USAGE {
            tell("nothing ran: no case was selected, or every one was skipped");
        }
        Ok(report.exit_code())
    }

    /// `suite` is what the report is of, where that is at hand.
    pub fn save(&self, report: &Report, suite: Option<&Suite>) -> miette::Result<()> {
        type Form = fn(&Report) -> String;
        let files: [(_, Form); 3] =
            [(&self.json, Report::json), (&self.junit, Report::junit), (&self.html, Report::html)];
        let saved: Vec<_> = files
            .into_iter()
            .filter_map(|(path, form)| Some(save(path.as_ref()?, form(report))))
            .collect();
        if let Some((path, baseline)) = self.save_baseline.as_ref().zip(self.baseline_to_update()?)
        {
            let all_ids = suite.map(Suite::ids).unwrap_or_default();
            save(path, baseline.updated(report, &all_ids))?;
        }
        saved.into_iter().collect()
    }
}
