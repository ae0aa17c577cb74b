//! The rule that a failure breaks.

use crate::plan::QUALITY;
use crate::run::{Outcome, Status, Symptom};
use crate::spec::{Case, Spec, Target};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a test says of the rule that it checks.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
pub struct Rule {
    /// The test's `rule`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// The test's `section`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// Whether the test is tagged `quality`: it asks for more than the standard does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quality: bool,
}

/// Whether the case failed only by what its test expects. No test is too strict for objecting to
/// a crash or a stray write.
fn only_missed_expectations(outcome: &Outcome) -> bool {
    let is_expectation = |symptom: &Symptom| {
        matches!(
            symptom,
            Symptom::WrongValue | Symptom::WrongPrintf | Symptom::WrongResponse | Symptom::Flaky
        )
    };
    outcome.status == Status::Fail && outcome.symptoms.iter().all(is_expectation)
}

impl Rule {
    /// For a case that failed on `target`. It is `None` if the test has nothing to say of that.
    pub(crate) fn of(spec: &Spec, case: Case, target: &Target, outcome: &Outcome) -> Option<Rule> {
        let quality = spec.tests[case.test].tags().any(|tag| tag == QUALITY);
        if quality && !only_missed_expectations(outcome) {
            return None;
        }
        // A splice that lint accepted may still fail with a real device's limits.
        let citation = spec.citation(case, target).unwrap_or_else(|_| spec.written_citation(case));
        let rule = Rule { sentence: citation.sentence, section: citation.section, quality };
        (rule != Rule::default()).then_some(rule)
    }
}

/// One line, such as `rule: sin is within 4 ulp (OpenCL C 7.4)`.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cited = match (&self.sentence, &self.section) {
            (Some(sentence), Some(section)) => format!("{sentence} ({section})"),
            (Some(sentence), None) => sentence.clone(),
            (None, Some(section)) => format!("see {section}"),
            (None, None) => String::new(),
        };
        let cited = cited.split_whitespace().collect::<Vec<_>>().join(" ");
        if !self.quality {
            return write!(f, "rule: {cited}");
        }
        f.write_str("quality: no rule of the standard is broken; this test asks for more")?;
        if !cited.is_empty() {
            write!(f, ": {cited}")?;
        }
        Ok(())
    }
}
