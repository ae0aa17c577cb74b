//! Cuts the cases of a run into jobs for workers, and into shards for machines.

use crate::spec::{Case, Suite};
use serde::{Deserialize, Serialize};

/// A case with more elements than this is long: its inputs are split among shards.
pub const LONG_CASE: u64 = 1 << 22;
/// The most elements that an interruption can lose of one case.
const PART_ELEMENTS: u64 = 1 << 27;
/// Keeps one build short, and a crash cheap to track down.
const MAX_EXPRESSION_CASES: usize = 240;
const MAX_KERNEL_CASES: usize = 64;

/// One of `of` equal slices of a case's inputs, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part {
    pub index: u64,
    pub of: u64,
}

impl Part {
    pub const WHOLE: Part = Part { index: 0, of: 1 };

    /// This part's share of `total` things.
    pub fn share(self, total: u64) -> std::ops::Range<u64> {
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

impl std::str::FromStr for Shard {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parsed = text.split_once('/').and_then(|(index, of)| {
            Some(Shard { index: index.parse().ok()?, of: of.parse().ok()? })
        });
        parsed
            .filter(|shard| (1..=shard.of).contains(&shard.index) && shard.of <= 100_000)
            .ok_or("expected K/N, with K from 1 to N and N at most 100000")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub cases: Vec<Case>,
    pub part: Part,
    /// Which of the `--repeat` runs this is.
    pub round: u32,
}

/// A case, and the parts of it that this run is to do.
#[derive(Clone, Debug)]
pub struct Workload {
    pub case: Case,
    /// The elements of all its parts; a kernel test counts as none.
    pub elements: u64,
    pub parts: std::ops::Range<u64>,
    pub of: u64,
}

fn same_family(suite: &Suite, a: Case, b: Case) -> bool {
    (a.spec, a.test) == (b.spec, b.test)
        && suite.test(a).family(a.point) == suite.test(b).family(b.point)
}

/// Whether two cases are whole kernel tests of one spec that surely build the same program.
fn same_program(suite: &Suite, a: Case, b: Case) -> bool {
    let code = |case: Case| {
        let keys = &suite.test(case).keys;
        let is_plain = keys.expr.is_none()
            && keys.matrix.is_none()
            && keys.types.is_none()
            && keys.widths.is_none();
        let code = keys
            .file
            .as_ref()
            .or(keys.source.as_ref())
            .filter(|code| is_plain && !code.contains("${"));
        code.map(|code| (case.spec, code, keys.options.as_deref()))
    };
    code(a).is_some_and(|own| Some(own) == code(b))
}

impl Workload {
    /// The share of `shard`: an equal number of the short cases, and an equal slice of each long one.
    pub fn share(suite: &Suite, sized: &[(Case, u64)], shard: Option<Shard>) -> Vec<Workload> {
        let (own, shards) =
            shard.map_or((0, 1), |shard| (u64::from(shard.index - 1), u64::from(shard.of)));
        let short = sized.iter().filter(|(_, elements)| *elements <= LONG_CASE).count() as u64;
        let quota =
            |index| (Part { index, of: shards }.share(short).count(), std::cmp::Reverse(index));
        let mut room: std::collections::BinaryHeap<_> = (0..shards).map(quota).collect();
        let mut workloads = Vec::new();
        // A family stays together where it can, since its widths share one reference.
        for family in sized.chunk_by(|a, b| same_family(suite, a.0, b.0)) {
            let mut current = room.pop();
            for &(case, elements) in family {
                if elements > LONG_CASE {
                    let each = elements.div_ceil(PART_ELEMENTS * shards);
                    workloads.push(Workload {
                        case,
                        elements,
                        parts: own * each..(own + 1) * each,
                        of: each * shards,
                    });
                    continue;
                }
                current = current.filter(|(left, _)| *left > 0).or_else(|| room.pop());
                if let Some((left, std::cmp::Reverse(index))) = &mut current {
                    *left -= 1;
                    workloads.extend((*index == own).then_some(Workload {
                        case,
                        elements,
                        parts: 0..1,
                        of: 1,
                    }));
                }
            }
            room.extend(current);
        }
        workloads
    }
}

/// Jobs for `workers` processes. Builds dominate short cases, so they go in few large jobs.
pub fn jobs(suite: &Suite, workloads: &[Workload], workers: usize, round: u32) -> Vec<Job> {
    let is_expression = |workload: &Workload| suite.test(workload.case).is_expression();
    let is_long = |workload: &Workload| workload.elements > LONG_CASE;
    let size = |expressions: bool, limit: usize, jobs_each: usize| {
        let cases =
            workloads.iter().filter(|w| !is_long(w) && is_expression(w) == expressions).count();
        cases.div_ceil(cases.div_ceil(limit).max(jobs_each * workers).next_multiple_of(workers))
    };
    let (expression_size, kernel_size) =
        (size(true, MAX_EXPRESSION_CASES, 1), size(false, MAX_KERNEL_CASES, 2));
    let mut jobs = Vec::new();
    // Neighbouring tests cost much the same, so dealing them out in turn evens out the workers.
    let mut open = [(); 2].map(|()| vec![Vec::<Case>::new(); workers]);
    let together = |a: &Workload, b: &Workload| {
        (same_family(suite, a.case, b.case) || same_program(suite, a.case, b.case))
            && (&a.parts, a.of, is_long(a)) == (&b.parts, b.of, is_long(b))
    };
    for family in
        workloads.chunk_by(together).flat_map(|family| family.chunks(MAX_EXPRESSION_CASES))
    {
        let (first, cases) = (&family[0], family.iter().map(|workload| workload.case));
        if is_long(first) {
            let part = |index| Job {
                cases: cases.clone().collect(),
                part: Part { index, of: first.of },
                round,
            };
            jobs.extend(first.parts.clone().map(part));
            continue;
        }
        let has_test = |job: &Vec<Case>| {
            job.last()
                .is_some_and(|last| (last.spec, last.test) == (first.case.spec, first.case.test))
        };
        let wave = &mut open[usize::from(is_expression(first))];
        let Some(position) = (0..wave.len()).min_by_key(|&n| (!has_test(&wave[n]), wave[n].len()))
        else {
            break;
        };
        wave[position].extend(cases);
        if wave[position].len() >= if is_expression(first) { expression_size } else { kernel_size }
        {
            jobs.push(Job { cases: wave.swap_remove(position), part: Part::WHOLE, round });
            if wave.is_empty() {
                wave.resize(workers, Vec::new());
            }
        }
    }
    let unfinished = open.into_iter().flatten().filter(|cases| !cases.is_empty());
    jobs.extend(unfinished.map(|cases| Job { cases, part: Part::WHOLE, round }));
    jobs
}

impl Job {
    /// Smaller jobs, to find out which of `suspects` is guilty: by test, else by family, else by case.
    pub fn split(&self, suite: &Suite, suspects: &[Case]) -> Vec<Job> {
        const WAYS: usize = 6;
        type Together<'a> = &'a dyn Fn(&Case, &Case) -> bool;
        let levels: [Together; 3] = [
            &|a, b| (a.spec, a.test) == (b.spec, b.test),
            &|a, b| same_family(suite, *a, *b),
            &|_, _| false,
        ];
        let grouped = levels.into_iter().map(|same| suspects.chunk_by(same).collect::<Vec<_>>());
        let groups = grouped.into_iter().find(|groups| groups.len() > 1).unwrap_or(vec![suspects]);
        groups
            .chunks(groups.len().div_ceil(WAYS))
            .map(|some| Job { cases: some.concat(), ..*self })
            .collect()
    }
}
