//! Cuts the workloads of a run into jobs for workers.

use super::workload::{Part, Workload, same_family, same_test};
use crate::spec::{Case, Suite, Text};
use serde::{Deserialize, Serialize};

/// What a worker is asked to do at once: the same part of each of some cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub cases: Vec<Case>,
    pub part: Part,
    /// Which of the `--repeat` runs this is.
    pub round: u32,
}

/// How the short cases of one form are cut into jobs.
struct JobSizes {
    /// Keeps one build short, and a crash cheap to track down.
    max_cases: usize,
    min_jobs_per_worker: usize,
}

const EXPRESSION_JOBS: JobSizes = JobSizes { max_cases: 240, min_jobs_per_worker: 1 };
const KERNEL_JOBS: JobSizes = JobSizes { max_cases: 64, min_jobs_per_worker: 2 };

/// Jobs of short cases that are being filled, one for each worker.
///
/// Neighbouring tests cost much the same, so dealing them out in turn evens out the workers.
struct OpenJobs {
    jobs: Vec<Vec<Case>>,
    workers: usize,
    /// A job with so many cases is full.
    size: usize,
}

impl OpenJobs {
    /// For `cases` in all, which then fill the same number of jobs for each worker.
    fn new(cases: usize, sizes: &JobSizes, workers: usize) -> OpenJobs {
        let fewest = cases.div_ceil(sizes.max_cases).max(sizes.min_jobs_per_worker * workers);
        let size = cases.div_ceil(fewest.next_multiple_of(workers));
        OpenJobs { jobs: vec![Vec::new(); workers], workers, size }
    }

    /// Adds `cases` to the job that ends with the same test, or else to the smallest. Gives that
    /// job's cases if it is now full.
    fn add(&mut self, cases: Vec<Case>) -> Option<Vec<Case>> {
        let rank = |&position: &usize| {
            let job = &self.jobs[position];
            let continues_test = job.last().is_some_and(|&last| same_test(last, cases[0]));
            (!continues_test, job.len())
        };
        let position = (0..self.jobs.len()).min_by_key(rank).expect("a job is always open");
        self.jobs[position].extend(cases);
        if self.jobs[position].len() < self.size {
            return None;
        }
        let full = self.jobs.swap_remove(position);
        if self.jobs.is_empty() {
            self.jobs.resize(self.workers, Vec::new());
        }
        Some(full)
    }
}

/// What a kernel test builds, as its spec writes it.
#[derive(PartialEq)]
struct WrittenProgram<'a> {
    source_and_files: Vec<&'a Text>,
    options: Option<&'a [Text]>,
}

/// `None` unless the case is a whole kernel test whose code has no `${...}` to fill in.
fn written_program(suite: &Suite, case: Case) -> Option<WrittenProgram<'_>> {
    let keys = &suite.test(case).keys;
    let has_axes = keys.matrix.is_some()
        || keys.tune.is_some()
        || keys.types.is_some()
        || keys.widths.is_some();
    let source_and_files: Vec<&Text> =
        keys.source.iter().chain(keys.file.iter().flatten()).collect();
    let has_splices = source_and_files.iter().any(|text| text.contains("${"));
    let is_fixed = keys.expr.is_none() && !has_axes && !has_splices;
    is_fixed.then_some(WrittenProgram { source_and_files, options: keys.options.as_deref() })
}

/// Whether two cases surely build the same program.
fn same_program(suite: &Suite, a: Case, b: Case) -> bool {
    let program = written_program(suite, a);
    a.spec == b.spec && program.is_some() && program == written_program(suite, b)
}

/// Whether two neighbours save work in one job, by sharing a reference or a build.
fn belong_together(suite: &Suite, a: &Workload, b: &Workload) -> bool {
    let same_parts = a.parts == b.parts && a.of == b.of && a.is_long() == b.is_long();
    same_parts && (same_family(suite, a.case, b.case) || same_program(suite, a.case, b.case))
}

/// Jobs for `workers` processes. A long case has a job for each part. Builds are most of the time
/// of short cases, so they go in few large jobs.
pub fn jobs(suite: &Suite, workloads: &[Workload], workers: usize, round: u32) -> Vec<Job> {
    let is_expression = |workload: &Workload| suite.test(workload.case).is_expression();
    let short = || workloads.iter().filter(|workload| !workload.is_long());
    let short_expressions = short().filter(|workload| is_expression(workload)).count();
    let mut expressions = OpenJobs::new(short_expressions, &EXPRESSION_JOBS, workers);
    let mut kernels = OpenJobs::new(short().count() - short_expressions, &KERNEL_JOBS, workers);
    let whole = |cases| Job { cases, part: Part::WHOLE, round };

    let mut jobs = Vec::new();
    let groups = workloads.chunk_by(|a, b| belong_together(suite, a, b));
    for group in groups.flat_map(|group| group.chunks(EXPRESSION_JOBS.max_cases)) {
        let first = &group[0];
        let cases: Vec<Case> = group.iter().map(|workload| workload.case).collect();
        if first.is_long() {
            for index in first.parts.clone() {
                jobs.push(Job { cases: cases.clone(), part: Part { index, of: first.of }, round });
            }
        } else {
            let open = if is_expression(first) { &mut expressions } else { &mut kernels };
            jobs.extend(open.add(cases).map(whole));
        }
    }
    let unfilled = kernels.jobs.into_iter().chain(expressions.jobs);
    jobs.extend(unfilled.filter(|cases| !cases.is_empty()).map(whole));
    jobs
}

impl Job {
    /// Smaller jobs, to find out which of `suspects` is guilty: by test, else by family, else by case.
    pub fn split(&self, suite: &Suite, suspects: &[Case]) -> Vec<Job> {
        const MAX_JOBS: usize = 6;
        let mut groups: Vec<&[Case]> = suspects.chunk_by(|&a, &b| same_test(a, b)).collect();
        if groups.len() == 1 {
            groups = suspects.chunk_by(|&a, &b| same_family(suite, a, b)).collect();
        }
        if groups.len() == 1 {
            groups = suspects.chunks(1).collect();
        }
        if groups.is_empty() {
            groups.push(suspects);
        }
        let groups_per_job = groups.len().div_ceil(MAX_JOBS);
        groups.chunks(groups_per_job).map(|some| Job { cases: some.concat(), ..*self }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::SizedCase;
    use crate::plan::fixtures::suite;

    const EXPRESSIONS: &str = "[defaults]\ntypes = ['char', 'long']\nwidths = [1, 2]\n\
        args.x = 'Tn'\nexpr = 'x'\nexpect = 'x'\n[test]\na = {}\nb = {}";

    fn planned(suite: &Suite, elements: u64, workers: usize) -> Vec<Job> {
        let sized: Vec<_> = suite.cases.iter().map(|&case| SizedCase { case, elements }).collect();
        jobs(suite, &Workload::of_shard(suite, &sized, None), workers, 0)
    }

    fn ids(suite: &Suite, jobs: &[Job]) -> Vec<String> {
        let id = |&case| suite.id(case)["t/".len()..].to_string();
        jobs.iter().map(|job| job.cases.iter().map(id).collect::<Vec<_>>().join(" ")).collect()
    }

    #[test]
    fn short_cases_make_one_job_for_each_worker() {
        let suite = suite(EXPRESSIONS);
        assert_eq!(
            ids(&suite, &planned(&suite, 1, 2)),
            ["a/char a/char2 a/long a/long2", "b/char b/char2 b/long b/long2"]
        );
    }

    #[test]
    fn a_long_family_has_a_job_for_each_part() {
        let suite = suite(EXPRESSIONS);
        let jobs = planned(&suite, 1 << 28, 2);
        assert_eq!(ids(&suite, &jobs[..3]), ["a/char a/char2", "a/char a/char2", "a/long a/long2"]);
        assert_eq!((jobs.len(), jobs[1].part), (8, Part { index: 1, of: 2 }));
    }

    #[test]
    fn kernel_tests_of_one_program_stay_together() {
        let suite = suite(
            "[defaults]\nglobal = 1\nsource = 'same'\nargs.o = { type = 'int[1]', expect = 1 }\n\
             [test]\na = {}\nb = {}\nc.options = '-w'",
        );
        assert_eq!(ids(&suite, &planned(&suite, 0, 4)), ["a b", "c"]);
    }

    #[test]
    fn a_job_is_split_by_test_then_family_then_case() {
        let suite = suite(EXPRESSIONS);
        let job = planned(&suite, 1, 1).remove(0);
        let split = |suspects: usize| ids(&suite, &job.split(&suite, &job.cases[..suspects]));
        assert_eq!(split(5), ["a/char a/char2 a/long a/long2", "b/char"]);
        assert_eq!(split(4), ["a/char a/char2", "a/long a/long2"]);
        assert_eq!(split(2), ["a/char", "a/char2"]);
    }
}
