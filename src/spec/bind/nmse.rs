//! Binds `nmse`, the one limit that is about a whole buffer.

use super::binder::Binder;
use crate::formula::Scope;
use crate::spec::file::keys::{Formula, ToleranceKeys};
use crate::spec::model::Acceptance;

const ABOUT_ELEMENTS: [&str; 11] = [
    "ulp",
    "abs",
    "rel",
    "derived",
    "compute",
    "accumulate",
    "uses",
    "exact",
    "signed_zero",
    "flush",
    "bits",
];

impl Binder<'_> {
    /// The `limit` of `tolerance` for `acceptance`, which is otherwise complete.
    pub(super) fn nmse_limit(
        &mut self,
        limit: &Formula,
        tolerance: &ToleranceKeys,
        acceptance: &Acceptance,
        scope: &Scope,
    ) -> Option<f64> {
        let span = &limit.text.span;
        let reported = self.problems.len();
        let why = "is about single elements, so it cannot go with `nmse`";
        self.refuse(&tolerance.written, &ABOUT_ELEMENTS, why);
        if self.problems.len() > reported {
            return None;
        }
        if !acceptance.scalar.is_float() {
            return self.fail(span, "`nmse` is for floating results; give integers `abs`");
        }
        if acceptance.alternatives.len() > 1 || acceptance.has_tolerance() {
            let message = "`nmse` needs one expected value for each element, so no `either` \
                or filtered read; give `abs` or `rel`";
            return self.fail(span, message);
        }
        let value = self.constant(limit, scope)?.to_wide().to_f64();
        if !(value > 0.0 && value.is_finite()) {
            return self.fail(span, "`nmse` must be finite and above 0, such as 1e-7");
        }
        Some(value)
    }
}
