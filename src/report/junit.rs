//! The report as JUnit XML: a suite for each spec and device.

use super::text::printable;
use super::{CaseReport, DeviceReport, Report};
use crate::run::Status;
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::time::Duration;

fn test_case(case: &CaseReport, class: &str) -> TestCase {
    let mut status = match case.outcome.status {
        Status::Pass | Status::Skip | Status::Fail if case.is_red() => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        _ if case.is_red() => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Pass => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    status.set_message(case.headline());
    if case.is_red() {
        status.set_type(case.label()).set_description(case.details());
    }
    let mut test = TestCase::new(printable(&case.id), status);
    if let Some(rule) = &case.rule {
        test.add_property(("rule".to_string(), printable(&rule.to_string())));
    }
    test.set_classname(class).set_time(duration(case.outcome.seconds.total()));
    test
}

fn empty_suite(name: &str, device: &DeviceReport) -> TestSuite {
    let properties =
        [("device", &device.name), ("platform", &device.platform), ("driver", &device.driver)];
    let mut suite = TestSuite::new(name);
    suite.add_properties(properties.map(|(key, value)| (key.to_string(), printable(value))));
    suite
}

/// A stored report may have been edited, and a time that is no time is of no weight.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::ZERO)
}

impl Report {
    /// As JUnit XML.
    pub fn junit(&self) -> String {
        let mut suites = IndexMap::new();
        for case in &self.cases {
            let device = &self.devices[case.device];
            let mut name = printable(case.spec_name());
            if self.devices.len() > 1 {
                name += &format!(" on device {}", device.index);
            }
            let suite = suites.entry(name.clone()).or_insert_with(|| empty_suite(&name, device));
            suite.add_test_case(test_case(case, &name));
        }
        // Otherwise an interrupted run would look like a short green one.
        if self.interrupted {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(format!("interrupted with {} cases not run", self.not_run));
            suites
                .entry("ocl-spec".into())
                .or_insert_with(|| TestSuite::new("ocl-spec"))
                .add_test_case(TestCase::new("run", status));
        }
        let mut report = quick_junit::Report::new("ocl-spec");
        report.set_time(duration(self.seconds)).add_test_suites(suites.into_values());
        report.to_string().expect("writing to a string does not fail")
    }
}
