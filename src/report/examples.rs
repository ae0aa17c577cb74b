//! Small reports for this module's unit tests.

use super::{CaseReport, DeviceReport, Report};
use crate::device::DeviceKind;
use crate::run::{Outcome, Status};

/// The only case of the test `id`.
pub fn case(id: &str, status: Status) -> CaseReport {
    let outcome = Outcome { status, ..Outcome::default() };
    CaseReport { id: id.into(), test: id.into(), width: 1, outcome, ..CaseReport::default() }
}

pub fn report_of(cases: impl IntoIterator<Item = CaseReport>) -> Report {
    let device = DeviceReport {
        index: 0,
        name: "a device".into(),
        platform: "a platform".into(),
        driver: "1.0".into(),
        kind: DeviceKind::Cpu,
    };
    Report { devices: vec![device], cases: cases.into_iter().collect(), ..Report::default() }
}
