//! Shows a session's events on the terminal.

use super::output::{print, tell};
use super::slow_references::SlowReferences;
use crate::report::{CaseReport, Human, printable};
use crate::session::SessionEvent;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::{Duration, Instant};

const TEMPLATE: &str = "{elapsed_precise} {wide_bar:.green} {msg}, {eta} left";
const TICK: Duration = Duration::from_millis(200);

/// A listener that leaves standard output alone. It writes warnings to standard error, and a
/// progress bar too if that is a terminal.
pub fn on_stderr() -> impl FnMut(SessionEvent) {
    let mut progress = TerminalProgress::new();
    move |event| progress.show(&event)
}

/// A listener that also prints each device, and what `describe` makes of each case.
pub fn with_cases(mut describe: impl FnMut(&CaseReport) -> String) -> impl FnMut(SessionEvent) {
    let mut progress = TerminalProgress::new();
    move |event| {
        progress.show(&event);
        let text = match event {
            SessionEvent::Device(device) => Human::device(device),
            SessionEvent::Case(case) => describe(case),
            _ => return,
        };
        // A failure to print shows again with the summary.
        let _ = progress.bar.suspend(|| print(&text));
    }
}

struct TerminalProgress {
    bar: ProgressBar,
    finished: usize,
    total: usize,
    slow_references: SlowReferences,
}

impl TerminalProgress {
    fn new() -> TerminalProgress {
        TerminalProgress {
            bar: ProgressBar::hidden(),
            finished: 0,
            total: 0,
            slow_references: SlowReferences::default(),
        }
    }

    fn show(&mut self, event: &SessionEvent) {
        match *event {
            SessionEvent::DriverTrouble(trouble) => tell(trouble),
            SessionEvent::Started { cases, work } => {
                let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
                self.bar = ProgressBar::new(work).with_style(style);
                self.finished = 0;
                self.total = cases;
                self.show_count();
                self.bar.enable_steady_tick(TICK);
            }
            SessionEvent::Device(_) => self.slow_references = SlowReferences::default(),
            SessionEvent::Worked(work) => self.bar.inc(work),
            SessionEvent::Judging { id, done, of } => {
                if let Some(message) = self.slow_references.message(id, done, of, Instant::now()) {
                    self.bar.suspend(|| tell(&format!("{}: {message}", printable(id))));
                }
            }
            SessionEvent::CaseFinished => {
                self.finished += 1;
                self.show_count();
            }
            SessionEvent::Case(_) => {}
            SessionEvent::Ended => self.bar.finish_and_clear(),
        }
    }

    fn show_count(&self) {
        self.bar.set_message(format!("{} of {} cases", self.finished, self.total));
    }
}
