//! Words for an output that could not have failed.

use super::tally::{Decoy, Tally, Void};

const HOW_TO_SHARPEN: &str = "use fewer terms or inputs that cancel less, name the kernel's wider types \
    as in `tolerance = { accumulate = \"float\" }` or `{ compute = \"float\" }`, or give a tighter limit";

/// A typical share above this stands for an infinite limit, and is not quoted.
const LARGEST_QUOTED: f64 = 1e300;
/// A limit that is typically below this share of a value is not what lets zeros pass.
const TOO_SMALL_TO_PASS_ZEROS: f64 = 0.5;
/// A limit that is typically below this share is too wide only for a minority of the elements.
const TYPICALLY_SHARP: f64 = 0.05;

/// Why an output is void, and what to change.
pub fn could_not_fail(tally: &Tally, reason: Void) -> String {
    let typical = match tally.limit {
        Some(share) if share < LARGEST_QUOTED => {
            format!(" (typically {} of a value)", share_text(share))
        }
        _ => String::new(),
    };
    let why = match reason {
        Void::NothingDefined => {
            "none of it is defined, so none was checked; change its `where`, or the inputs".into()
        }
        Void::NothingBounded => format!("its limit is infinite everywhere; {HOW_TO_SHARPEN}"),
        Void::Passes(Decoy::Nans) => {
            "the default inputs have NaN and infinities, so no element is \
            expected to be a number; give the inputs a `range`"
                .into()
        }
        Void::Passes(Decoy::Zeros) if let Some(nmse) = tally.nmse => {
            if nmse.limit >= 1.0 {
                "zeros have an nmse of 1, so they would pass too; give a limit well below that"
                    .into()
            } else {
                "all its finite values are expected to be zero, so zeros would pass and it has no nmse; \
                 give other inputs, or a `range`".into()
            }
        }
        Void::Passes(Decoy::Zeros) => {
            if tally.limit.is_none_or(|share| share < TOO_SMALL_TO_PASS_ZEROS) {
                "zeros would pass too, since subnormals may be flushed or `either` allows them; \
                 give it inputs that tell the two apart"
                    .into()
            } else {
                format!("its limit{typical} would also pass zeros; {HOW_TO_SHARPEN}")
            }
        }
        Void::Passes(Decoy::Untouched) => "a kernel that left it as it was would pass too; \
            give inputs that change it by more, or a tighter limit"
            .into(),
        Void::NothingInRange => "all of it overflows, underflows or is NaN, whatever the terms; \
            give the inputs another `range`"
            .into(),
        Void::AllTie => "every index would pass in every element, since the terms are equal, within \
            the tolerance, or all overflow, underflow or are NaN; give inputs with which some index \
            loses, or a tighter limit"
            .into(),
        Void::Outweighed => "its largest values decide the nmse alone, so zeros would pass in place \
            of the smaller ones; give the inputs a narrower `range`, leave out masked elements with \
            `where`, or limit each element with `rel`, `ulp` or \"derived\""
            .into(),
        Void::TooWide => {
            let limit = if tally.limit.is_some_and(|share| share < TYPICALLY_SHARP) {
                "for too many of its elements, the derived limit".into()
            } else {
                format!("its derived limit{typical}")
            };
            format!("{limit} would pass a result that is a tenth off; {HOW_TO_SHARPEN}")
        }
    };
    let output =
        if tally.name.is_empty() { "the result".into() } else { format!("`{}`", tally.name) };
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
