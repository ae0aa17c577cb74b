//! Shares the cases of a run among shards, and cuts the inputs of long cases into parts.

use crate::spec::{Case, Suite};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A case with more elements than this is long: its inputs are split among shards.
pub const LONG_CASE: u64 = 1 << 22;
/// The most elements that an interruption can lose of one case.
const PART_ELEMENTS: u64 = 1 << 27;
const MAX_SHARDS: u32 = 100_000;

/// One of `of` equal slices of a case's inputs, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part {
    pub index: u64,
    pub of: u64,
}

impl Part {
    pub const WHOLE: Part = Part { index: 0, of: 1 };

    /// This part's share of `total` things.
    pub fn share(self, total: u64) -> Range<u64> {
        let boundary =
            |index: u64| (u128::from(total) * u128::from(index) / u128::from(self.of)) as u64;
        boundary(self.index)..boundary(self.index + 1)
    }
}

/// Shard `index`, from 1, of `of`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Shard {
    pub index: u32,
    pub of: u32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("expected K/N, with K from 1 to N and N at most {MAX_SHARDS}")]
pub struct ParseShardError;

impl std::str::FromStr for Shard {
    type Err = ParseShardError;

    fn from_str(text: &str) -> Result<Shard, ParseShardError> {
        let (index, of) = text.split_once('/').ok_or(ParseShardError)?;
        match (index.parse(), of.parse()) {
            (Ok(index), Ok(of)) if (1..=of).contains(&index) && of <= MAX_SHARDS => {
                Ok(Shard { index, of })
            }
            _ => Err(ParseShardError),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SizedCase {
    pub case: Case,
    /// How many elements it checks. A kernel test counts as none, since it cannot be cut.
    pub elements: u64,
}

/// A case, and the parts of it that this run is to do.
#[derive(Clone, Debug)]
pub struct Workload {
    pub case: Case,
    /// The elements of all its parts; a kernel test counts as none.
    pub elements: u64,
    /// The indices of this run's parts.
    pub parts: Range<u64>,
    /// How many parts the case has in all shards together.
    pub of: u64,
}

/// How many more short cases a shard is to get. The greatest is the one with most room, and of
/// those the first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Quota {
    left: usize,
    shard: Reverse<u64>,
}

pub(super) fn same_test(a: Case, b: Case) -> bool {
    a.spec == b.spec && a.test == b.test
}

/// Whether two cases differ at most in their width. Such cases are a family, and share one reference.
pub(super) fn same_family(suite: &Suite, a: Case, b: Case) -> bool {
    same_test(a, b) && suite.test(a).family(a.point) == suite.test(b).family(b.point)
}

impl Workload {
    /// The share of `shard`: an equal number of the short cases, and an equal slice of each long one.
    pub fn of_shard(suite: &Suite, cases: &[SizedCase], shard: Option<Shard>) -> Vec<Workload> {
        let shard = shard.unwrap_or(Shard { index: 1, of: 1 });
        let own = u64::from(shard.index - 1);
        let shards = u64::from(shard.of);
        let short_cases = cases.iter().filter(|sized| sized.elements <= LONG_CASE).count() as u64;
        let quota = |index| Quota {
            left: Part { index, of: shards }.share(short_cases).count(),
            shard: Reverse(index),
        };
        let mut quotas: BinaryHeap<Quota> = (0..shards).map(quota).collect();

        let mut workloads = Vec::new();
        for family in cases.chunk_by(|a, b| same_family(suite, a.case, b.case)) {
            // The family goes to the shard with most room, and spills over only when that is full.
            let mut current: Option<Quota> = None;
            for &SizedCase { case, elements } in family {
                if elements > LONG_CASE {
                    let each = elements.div_ceil(PART_ELEMENTS * shards);
                    let parts = own * each..(own + 1) * each;
                    workloads.push(Workload { case, elements, parts, of: each * shards });
                    continue;
                }
                let with_room = current.filter(|quota| quota.left > 0).or_else(|| quotas.pop());
                let mut quota = with_room.expect("the quotas add up to the short cases");
                quota.left -= 1;
                if quota.shard.0 == own {
                    workloads.push(Workload { case, elements, parts: 0..1, of: 1 });
                }
                current = Some(quota);
            }
            quotas.extend(current);
        }
        workloads
    }

    pub(super) fn is_long(&self) -> bool {
        self.elements > LONG_CASE
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::suite;

    /// The workloads of one shard, of three families with two cases each.
    fn of_shard(shard: &str, elements: u64) -> Vec<(String, Workload)> {
        let suite = suite(
            "[test.a]\ntypes = ['char', 'int', 'long']\nwidths = [1, 2]\n\
             args.x = 'Tn'\nexpr = 'x'\nexpect = 'x'",
        );
        let sized: Vec<_> = suite.cases.iter().map(|&case| SizedCase { case, elements }).collect();
        let workloads = Workload::of_shard(&suite, &sized, Some(shard.parse().unwrap()));
        workloads.into_iter().map(|own| (suite.id(own.case).replace("t/a/", ""), own)).collect()
    }

    #[test]
    fn parts_cover_everything_once() {
        let shares = [0, 1, 2].map(|index| Part { index, of: 3 }.share(10));
        assert_eq!(shares, [0..3, 3..6, 6..10]);
        assert_eq!(Part { index: 1, of: 2 }.share(u64::MAX).end, u64::MAX);
    }

    #[test]
    fn a_shard_counts_from_one() {
        assert_eq!("2/3".parse(), Ok(Shard { index: 2, of: 3 }));
        for text in ["0/3", "4/3", "1/0", "3", "1/100001", "a/b"] {
            assert_eq!(text.parse::<Shard>(), Err(ParseShardError), "{text}");
        }
    }

    #[test]
    fn a_family_is_split_only_to_even_out_the_shards() {
        let ids = |shard| of_shard(shard, 1).into_iter().map(|(id, _)| id).collect::<Vec<_>>();
        assert_eq!(ids("2/3"), ["int", "int2"]);
        assert_eq!(ids("1/2"), ["char", "char2", "long"]);
        assert_eq!(ids("2/2"), ["int", "int2", "long2"]);
    }

    #[test]
    fn every_shard_has_a_slice_of_a_long_case() {
        let workloads = of_shard("2/4", 1 << 32);
        assert_eq!(workloads.len(), 6);
        assert!(workloads.iter().all(|(_, own)| own.parts == (8..16) && own.of == 32));
    }
}
