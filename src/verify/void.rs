//! Words for an output that could not have failed.

use super::{Decoy, Tally, Void};

/// Why an output is void, and what to change.
pub fn could_not_fail(tally: &Tally, reason: Void) -> String {
    const SHARPER: &str = "use fewer terms or inputs that cancel less, name the kernel's wider types \
        as in `tolerance = { accumulate = \"float\" }` or `{ compute = \"float\" }`, or give a tighter limit";
    let output =
        if tally.name.is_empty() { "the result".into() } else { format!("`{}`", tally.name) };
    let typical = tally.limit.filter(|share| *share < 1e300);
    let typical = typical
        .map(|share| format!(" (typically {} of a value)", share_text(share)))
        .unwrap_or_default();
    let why = match reason {
        Void::NothingDefined => {
            "none of it is defined, so none was checked; change its `where`, or the inputs".into()
        }
        Void::NothingBounded => format!("its limit is infinite everywhere; {SHARPER}"),
        Void::Passes(Decoy::Nans) => {
            "the default inputs have NaN and infinities, so no element is expected to be a number; give the inputs a `range`".into()
        }
        Void::Passes(Decoy::Zeros) if tally.limit.is_none_or(|share| share < 0.5) => {
            "zeros would pass too, since subnormals may be flushed or `either` allows them; give it inputs that tell the two apart".into()
        }
        Void::Passes(Decoy::Zeros) => format!("its limit{typical} would also pass zeros; {SHARPER}"),
        Void::Passes(Decoy::Extremes) => {
            "all of it overflows, underflows or is NaN, whatever the terms; give the inputs another `range`".into()
        }
        Void::Passes(Decoy::Untouched) => {
            "a kernel that left it as it was would pass too; give inputs that change it by more, or a tighter limit".into()
        }
        Void::TooWide if tally.limit.is_some_and(|share| share < 0.05) => {
            format!("for too many of its elements, the derived limit would pass a result that is a tenth off; {SHARPER}")
        }
        Void::TooWide => format!("its derived limit{typical} would pass a result that is a tenth off; {SHARPER}"),
    };
    format!("{output} could not have failed: {why}")
}

/// Such as `3e-7` or `12%`.
pub fn share_text(share: f64) -> String {
    if (0.01..100.0).contains(&share) {
        format!("{:.0}%", 100.0 * share)
    } else {
        format!("{share:.0e}")
    }
}
