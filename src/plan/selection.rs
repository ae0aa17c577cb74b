//! Which cases a run asks for.

use crate::spec::{Case, Suite};
use crate::value::Scalar;
use wildmatch::WildMatch;

/// The tag of tests that ask for more than the standard does.
pub const QUALITY: &str = "quality";
/// Tests with one of these tags run only when it is asked for.
pub const ON_REQUEST: [&str; 2] = ["large", QUALITY];

/// A glob for the ids of cases, in which `*` also matches `/`. With no wildcard it is a substring.
#[derive(Clone, Debug)]
pub struct Pattern(WildMatch);

impl std::str::FromStr for Pattern {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Pattern, Self::Err> {
        let glob = if text.contains(['*', '?']) { text.into() } else { format!("*{text}*") };
        Ok(Pattern(WildMatch::new(&glob)))
    }
}

/// A case is selected if every list lets it through. An empty list lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub filters: Vec<Pattern>,
    pub skips: Vec<Pattern>,
    pub tags: Vec<String>,
    /// Tags of `ON_REQUEST` whose tests run too.
    pub with: Vec<String>,
    pub types: Vec<Scalar>,
    pub widths: Vec<u8>,
}

impl Selection {
    pub fn cases(&self, suite: &Suite) -> Vec<Case> {
        suite.cases.iter().copied().filter(|&case| self.includes(suite, case)).collect()
    }

    fn includes(&self, suite: &Suite, case: Case) -> bool {
        let test = suite.test(case);
        let scalar = test.scalar(case.point);
        self.includes_id(&suite.id(case))
            && (self.tags.is_empty() || test.tags().any(|tag| self.asks_for(tag)))
            && test.tags().all(|tag| self.allows(tag))
            && (self.types.is_empty() || scalar.is_some_and(|scalar| self.types.contains(&scalar)))
            && (self.widths.is_empty() || self.widths.contains(&test.width(case.point)))
    }

    fn includes_id(&self, id: &str) -> bool {
        let matches = |pattern: &Pattern| pattern.0.matches(id);
        (self.filters.is_empty() || self.filters.iter().any(matches))
            && !self.skips.iter().any(matches)
    }

    fn asks_for(&self, tag: &str) -> bool {
        self.tags.iter().any(|asked| asked == tag)
    }

    fn allows(&self, tag: &str) -> bool {
        !ON_REQUEST.contains(&tag) || self.asks_for(tag) || self.with.iter().any(|with| with == tag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::suite;

    fn ids(selection: Selection) -> String {
        let suite = suite(
            "[defaults]\nargs.x = 'Tn'\nexpr = 'x'\nexpect = 'x'\ntypes = 'int'\nwidths = [1]\n[test]\n\
             plain = { types = ['int', 'float'], widths = [1, 4] }\n\
             big.tags = ['large']\n\
             tagged.tags = ['smoke']",
        );
        let ids: Vec<_> = selection.cases(&suite).iter().map(|&case| suite.id(case)).collect();
        ids.join(" ").replace("t/", "")
    }

    fn patterns(text: &str) -> Vec<Pattern> {
        vec![text.parse().unwrap()]
    }

    #[test]
    fn a_pattern_is_a_substring_unless_it_has_a_wildcard() {
        let filtered = |text| ids(Selection { filters: patterns(text), ..Selection::default() });
        assert_eq!(filtered("float"), "plain/float plain/float4");
        assert_eq!(filtered("*float"), "plain/float");
        assert_eq!(
            ids(Selection { skips: patterns("plain"), ..Selection::default() }),
            "tagged/int"
        );
    }

    #[test]
    fn large_tests_run_only_on_request() {
        let large = vec!["large".to_string()];
        assert!(!ids(Selection::default()).contains("big"));
        assert_eq!(ids(Selection { tags: large.clone(), ..Selection::default() }), "big/int");
        let with = Selection { with: large, skips: patterns("plain"), ..Selection::default() };
        assert_eq!(ids(with), "big/int tagged/int");
    }

    #[test]
    fn types_and_widths_must_both_match() {
        let both = Selection { types: vec![Scalar::Int], widths: vec![4], ..Selection::default() };
        assert_eq!(ids(both), "plain/int4");
    }
}
