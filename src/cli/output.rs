//! Standard output, standard error, and the form that errors take there.

use crate::session::SessionError;
use crate::spec::Diagnostic;
use miette::{GraphicalReportHandler, GraphicalTheme, miette};
use std::io::{ErrorKind, Write};

/// Problems are drawn with an excerpt up to this many. More would scroll the first ones away.
const MAX_DRAWN: usize = 200;
/// A longer line is slow to draw.
const MAX_DRAWN_LINE: usize = 2000;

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

/// Prints one of the JSON documents that are not reports: its version, and `value` under `key`.
pub fn print_json(key: &str, value: impl serde::Serialize) -> miette::Result<()> {
    print(&format!("{:#}\n", serde_json::json!({ "version": 1, key: value })))
}

/// Writes a line to standard error.
pub fn tell(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

#[derive(Clone, Copy)]
pub enum Colour {
    Off,
    OfStdout,
    OfStderr,
}

fn rendered(diagnostic: &dyn miette::Diagnostic, colour: Colour) -> String {
    let is_coloured = match colour {
        Colour::Off => false,
        Colour::OfStdout => console::colors_enabled(),
        Colour::OfStderr => console::colors_enabled_stderr(),
    };
    let theme =
        if is_coloured { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    let mut text = String::new();
    match handler.render_report(&mut text, diagnostic) {
        Ok(()) => text,
        Err(_) => format!("{diagnostic}\n"),
    }
}

pub fn describe_problems(problems: &[Diagnostic], colour: Colour) -> String {
    let mut text = String::new();
    for (position, problem) in problems.iter().enumerate() {
        if position < MAX_DRAWN && problem.longest_line_nearby() <= MAX_DRAWN_LINE {
            text += &rendered(problem, colour);
        } else {
            let Diagnostic { file, line, column, message, .. } = problem;
            text += &format!("{file}:{line}:{column}: {message}");
        }
        text += "\n";
    }
    text
}

/// An error with its help. If it is that specs have problems, each of those comes first.
fn describe_error(error: &miette::Report, colour: Colour) -> String {
    let problems = match error.downcast_ref() {
        Some(SessionError::Problems(problems)) => describe_problems(problems, colour),
        _ => String::new(),
    };
    problems + rendered(&**error, colour).trim_end()
}

/// What [`complain`] would print, with no colour.
pub fn explained(error: &miette::Report) -> String {
    describe_error(error, Colour::Off)
}

pub fn complain(error: &miette::Report) {
    tell(&describe_error(error, Colour::OfStderr));
}
