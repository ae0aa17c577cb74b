//! Tells the kinds of entry in a `launch` list apart, by the keys that they have.

use super::keys::{LaunchEntry, OneOrMany, TestKeys};
use super::text::Text;

#[derive(Clone, Copy)]
pub enum StepKind<'a> {
    Launch,
    /// Of the buffer with this name.
    Fill(&'a Text),
    /// From the buffer with this name.
    Copy(&'a Text),
    Group(&'a OneOrMany<LaunchEntry>),
}

impl LaunchEntry {
    pub fn kind(&self) -> StepKind<'_> {
        if let Some(steps) = &self.steps {
            StepKind::Group(steps)
        } else if let Some(buffer) = &self.fill {
            StepKind::Fill(buffer)
        } else if let Some(buffer) = &self.copy {
            StepKind::Copy(buffer)
        } else {
            StepKind::Launch
        }
    }
}

fn launches_in(list: &[LaunchEntry]) -> Vec<&LaunchEntry> {
    let mut launches = Vec::new();
    for entry in list {
        match entry.kind() {
            StepKind::Launch => launches.push(entry),
            StepKind::Group(steps) => launches.extend(launches_in(steps)),
            StepKind::Fill(_) | StepKind::Copy(_) => {}
        }
    }
    launches
}

impl TestKeys {
    /// The entries that launch a kernel, in the order of the file, if the test has a `launch` list.
    pub fn launch_entries(&self) -> Option<Vec<&LaunchEntry>> {
        self.launch.as_deref().map(launches_in)
    }
}
