//! Tells the user how far a slow reference has come, on a terminal or not.

use indicatif::HumanDuration;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The first message about a case comes after this long, and each further wait is twice the last.
const FIRST_WAIT: Duration = Duration::from_secs(2);

struct JudgingPace {
    since: Instant,
    done_then: usize,
    wait: Duration,
}

/// By the id of the case.
#[derive(Default)]
pub struct SlowReferences(HashMap<String, JudgingPace>);

impl SlowReferences {
    /// What to say now that `done` of `of` elements are judged, if it is time to say anything.
    pub fn message(&mut self, id: &str, done: usize, of: usize, now: Instant) -> Option<String> {
        let fresh = || JudgingPace { since: now, done_then: done, wait: FIRST_WAIT };
        let pace = self.0.entry(id.into()).or_insert_with(fresh);
        // The count starts again with each output.
        if done < pace.done_then {
            *pace = fresh();
        }
        let elapsed = now - pace.since;
        if elapsed < pace.wait || done == pace.done_then {
            return None;
        }
        pace.wait = 2 * elapsed;
        let left = elapsed.mul_f64((of - done) as f64 / (done - pace.done_then) as f64);
        Some(format!(
            "the reference has judged {done} of {of} elements; about {} left",
            HumanDuration(left)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_give_the_time_left_and_grow_rarer() {
        let start = Instant::now();
        let mut slow = SlowReferences::default();
        let mut at = |second: u64| {
            slow.message("a/t", second as usize, 7203, start + Duration::from_secs(second))
        };
        assert_eq!(at(1), None);
        assert_eq!(
            at(3).unwrap(),
            "the reference has judged 3 of 7203 elements; about 2 hours left"
        );
        assert_eq!(at(4), None);
        assert!(at(5).is_some());
    }
}
