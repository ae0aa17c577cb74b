//! Counts of wrong elements, and when one is clearly worse than another that had other inputs.

use serde::Deserialize;

/// How many standard deviations apart two shares must be. Chance does that once in 3 million cases.
const DEVIATIONS: f64 = 5.0;
/// Random inputs are drawn in stretches of this many rows with one style, such as "subnormal", so
/// a whole stretch may be wrong together.
const STRETCH: f64 = 96.0;
/// A short run is mostly hard values, which no seed changes, so it varies no more than this many
/// independent draws would.
const FEWEST_DRAWS: f64 = 100.0;
/// Random inputs are under a third of a short run and nearly all of a long one, so `--count`
/// alone may multiply the odds of a wrong element by about this much.
const MIX_FACTOR: f64 = 4.0;
/// Bounds on what counts as a fault at a few hard values. Each of those is tried in every lane,
/// and beside the hard values of the other arguments. A wider fault grows with the run.
const MOST_AT_HARD_VALUES: f64 = 1024.0;
const LARGEST_SHARE_OF_HARD_VALUES: f64 = 0.25;
/// Undefined results are not checked, so runs of one `--count` differ a little in size.
const SAME_SIZE: std::ops::RangeInclusive<f64> = 0.9..=1.1;

/// So many elements were wrong of so many. In a file it is `[wrong, checked]`, followed by the
/// seed where that is not the file's.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<i64>")]
pub(super) struct Count {
    pub wrong: u64,
    pub checked: u64,
    pub seed: Option<u64>,
}

impl TryFrom<Vec<i64>> for Count {
    type Error = &'static str;

    fn try_from(numbers: Vec<i64>) -> Result<Count, Self::Error> {
        let (wrong, checked, seed) = match numbers[..] {
            [wrong, checked] => (wrong, checked, None),
            [wrong, checked, seed] => (wrong, checked, Some(seed.cast_unsigned())),
            _ => return Err("a count has two or three numbers"),
        };
        if wrong < 0 || checked < 0 {
            return Err("a count is not negative");
        }
        Ok(Count { wrong: wrong.cast_unsigned(), checked: checked.cast_unsigned(), seed })
    }
}

impl Count {
    /// TOML's integers are signed, so the largest seeds are written as negative numbers.
    pub fn to_array(self) -> toml_edit::Array {
        let numbers = [self.wrong, self.checked].into_iter().chain(self.seed);
        numbers.map(u64::cast_signed).collect()
    }

    fn share(self) -> f64 {
        (self.wrong as f64 / self.checked.max(1) as f64).min(1.0)
    }

    /// The largest share that the same fault is expected to have in a run of `checked` elements.
    fn expected_share(self, checked: u64) -> f64 {
        let share = self.share();
        let growth = checked as f64 / self.checked.max(1) as f64;
        if SAME_SIZE.contains(&growth) {
            return share;
        }
        let with_other_mix = MIX_FACTOR * share / (1.0 + (MIX_FACTOR - 1.0) * share);
        if growth > 1.0 {
            return with_other_mix;
        }
        // A fault at a few hard values makes as many wrong elements in a shorter run.
        let wrong = (self.wrong as f64).min(MOST_AT_HARD_VALUES);
        let at_hard_values = (wrong / checked.max(1) as f64).min(LARGEST_SHARE_OF_HARD_VALUES);
        with_other_mix.max(at_hard_values)
    }

    /// Whether neither chance nor another `--count` explains how much larger this share is.
    ///
    /// It is the test of two proportions after the arcsine transformation: of `n` independent
    /// draws, `asin(sqrt(share))` has the variance `1 / 4n`, whatever the true share is.
    pub fn is_clearly_worse_than(self, known: Count) -> bool {
        // Elements that are wrong together count as one draw.
        let together = STRETCH.min(known.wrong.max(1) as f64);
        let variance = |checked: u64| {
            let elements = checked.max(1) as f64;
            let draws = (elements / together).max(elements.min(FEWEST_DRAWS));
            0.25 / draws
        };
        let deviation = (variance(self.checked) + variance(known.checked)).sqrt();
        let angle = |share: f64| share.sqrt().asin();
        angle(self.share()) - angle(known.expected_share(self.checked)) > DEVIATIONS * deviation
    }
}

#[cfg(test)]
mod tests {
    use super::Count;

    fn is_worse(known: [u64; 2], now: [u64; 2]) -> bool {
        let count = |[wrong, checked]: [u64; 2]| Count { wrong, checked, seed: None };
        count(now).is_clearly_worse_than(count(known))
    }

    #[test]
    fn a_much_larger_share_is_worse_at_any_size() {
        assert!(is_worse([1, 100], [100, 100]));
        assert!(is_worse([1, 100], [30, 100]));
        assert!(is_worse([1, 100], [1000, 1000]));
        assert!(is_worse([1311, 131_072], [100, 100]));
        assert!(is_worse([1311, 131_072], [6000, 131_072]));
        assert!(is_worse([1311, 131_072], [200_000, 1 << 20]));
        assert!(is_worse([2, 131_072], [200, 131_072]));
    }

    #[test]
    fn chance_is_not_worse() {
        assert!(!is_worse([1, 100], [6, 100]));
        assert!(!is_worse([1, 131_072], [9, 131_072]));
        assert!(!is_worse([1311, 131_072], [1311 + 8 * 96, 131_072]));
        assert!(!is_worse([78, 52], [78, 52]));
        assert!(!is_worse([0, 0], [0, 0]));
    }

    /// What the Intel runtime's `step` on float2 gave, with several seeds and counts.
    #[test]
    fn no_run_of_one_real_fault_is_worse_than_another() {
        let runs = [
            [13, 100],
            [53, 1000],
            [1031, 16_384],
            [5860, 131_072],
            [5729, 131_072],
            [20_436, 1 << 20],
            [91_089, 1 << 23],
        ];
        for known in runs {
            for now in runs {
                assert!(!is_worse(known, now), "{known:?} {now:?}");
                assert!(is_worse(known, [now[1], now[1]]), "{known:?} {now:?}");
            }
        }
        assert!(is_worse([91_089, 1 << 23], [20_000, 131_072]));
    }

    #[test]
    fn hard_values_may_be_a_larger_share_of_a_shorter_run() {
        assert!(!is_worse([380, 1 << 24], [380, 4096]));
        assert!(is_worse([380, 1 << 24], [3000, 4096]));
        assert!(is_worse([38, 4096], [1 << 22, 1 << 24]));
    }
}
