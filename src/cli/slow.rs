//! Tells the user how far a slow reference has come, on a terminal or not.

use crate::spec::Case;
use indicatif::HumanDuration;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The first news of a case comes after this long, and each further wait is twice the last.
const FIRST_WAIT: Duration = Duration::from_secs(2);

struct Watched {
    since: Instant,
    done_then: usize,
    wait: Duration,
}

#[derive(Default)]
pub struct SlowReferences(HashMap<Case, Watched>);

impl SlowReferences {
    /// What to say now that `done` of `of` elements are judged, if it is time to say anything.
    pub fn news(&mut self, case: Case, done: usize, of: usize, now: Instant) -> Option<String> {
        let fresh = || Watched { since: now, done_then: done, wait: FIRST_WAIT };
        let watched = self.0.entry(case).or_insert_with(fresh);
        // The count starts again with each output.
        if done < watched.done_then {
            *watched = fresh();
        }
        let elapsed = now - watched.since;
        if elapsed < watched.wait || done == watched.done_then {
            return None;
        }
        watched.wait = 2 * elapsed;
        let left = elapsed.mul_f64((of - done) as f64 / (done - watched.done_then) as f64);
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
    fn news_gives_the_time_left_and_grows_rarer() {
        let (case, start) = (Case { spec: 0, test: 0, point: 0 }, Instant::now());
        let mut slow = SlowReferences::default();
        let mut at = |second: u64| {
            slow.news(case, second as usize, 7203, start + Duration::from_secs(second))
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
