//! What a test says of the rule that it checks: its keys `rule` and `section`.

use crate::diagnostic::Problem;
use crate::spec::{Case, Spec, Target, Text};

/// The words of one case, with each `${...}` spliced.
#[derive(Default)]
pub struct Citation {
    pub sentence: Option<String>,
    pub section: Option<String>,
}

impl Spec {
    /// The keys as they are written.
    pub fn written_citation(&self, case: Case) -> Citation {
        let keys = &self.tests[case.test].keys;
        Citation {
            sentence: keys.rule.as_ref().map(Text::to_string),
            section: keys.section.as_ref().map(Text::to_string),
        }
    }

    /// As with `bind`, the problems may be none if the target is nominal.
    pub fn citation(&self, case: Case, target: &Target) -> Result<Citation, Vec<Problem>> {
        let keys = &self.tests[case.test].keys;
        if !keys.rule.iter().chain(&keys.section).any(|text| text.contains("${")) {
            return Ok(self.written_citation(case));
        }
        self.with_binder(case, target, |binder| {
            let scope = binder.definitions();
            // Both are spliced before either fails, so that lint reports the problems of both.
            let mut spliced = |key: &Option<Text>| match key {
                Some(text) => binder.splice(text, &scope).map(|text| Some(text.to_string())),
                None => Some(None),
            };
            let sentence = spliced(&keys.rule);
            let section = spliced(&keys.section);
            Some(Citation { sentence: sentence?, section: section? })
        })
    }
}
