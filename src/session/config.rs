//! Everything that a user can choose about a run.

use super::error::SessionError;
use super::files::ReportFiles;
use crate::plan::{ON_REQUEST, Shard};
use crate::run::{Mode, Settings};
use crate::value::{Scalar, WIDTHS};
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

pub const COUNTS: RangeInclusive<u64> = 1..=1 << 40;
pub const MAX_JOBS: u16 = 1024;
pub const MAX_REPEAT: u32 = 100_000;

/// What to run, where and how. Each field is an option of `ocl-spec run`, with the same default.
///
/// Later releases may add fields, so start from [`Config::new`] and assign the ones you need.
///
/// ```no_run
/// let mut config = ocl_spec::Config::new(["tests/specs"]);
/// config.device = Some("cpu".into());
/// config.filters.push("softmax".into());
/// let report = config.run()?;
/// assert_eq!(report.exit_code(), 0, "{}", report.human());
/// # Ok::<(), ocl_spec::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// Spec files, folders of them, globs, or shipped specs such as `builtin:commonfns`.
    pub paths: Vec<PathBuf>,

    /// Only cases whose id matches one of these globs, if there are any. `*` also matches `/`, and
    /// a glob with no wildcard matches any part of an id.
    pub filters: Vec<String>,
    /// Leaves out cases whose id matches one of these globs.
    pub skips: Vec<String>,
    /// Only tests with one of these tags, if there are any.
    pub tags: Vec<String>,
    /// Also the tests with these tags, which otherwise do not run: `large` or `quality`.
    pub with_tags: Vec<String>,
    /// Only cases of these scalar types, such as `float`, if there are any.
    pub types: Vec<String>,
    /// Only cases of these vector widths, if there are any.
    pub widths: Vec<u8>,
    /// Only this share of the cases, and of the inputs of each long case.
    pub shard: Option<Shard>,

    /// An index from `ocl-spec devices`, `cpu`, `gpu`, part of a device's or a platform's name, or
    /// `all`. `None` is the first GPU, else the first device.
    pub device: Option<String>,
    /// Runs on Oclgrind, wherever it is installed, to find data races and stray accesses.
    pub sanitize: bool,
    /// The device for reference kernels, named as `device` is, whatever their specs say.
    pub reference_device: Option<String>,
    /// Options to add to every build.
    pub build_options: String,
    /// Builds every case and launches none.
    pub build_only: bool,
    /// Chooses the random inputs.
    pub seed: u64,
    /// Scalar elements for each case of an expression test, from 1 to 2^40.
    pub count: u64,
    /// In place of `count`: every input where there are at most 2^32, else 2^32 samples.
    pub exhaustive: bool,
    /// Fails a case whose work-group size cannot be had, instead of adjusting it or skipping.
    pub strict: bool,
    /// How many times each case runs. One with mixed results is flaky, and fails.
    pub repeat: u32,
    /// How many host threads run each case at once, each with its own queue.
    pub threads: u8,

    /// The processor cores to use. `None` is all of them.
    pub jobs: Option<u16>,
    /// How long a case may make no progress.
    pub timeout: Duration,
    /// Stops at the first failure.
    pub fail_fast: bool,
    /// A file to record progress in, and to resume from if an earlier run was interrupted.
    pub journal: Option<PathBuf>,

    /// A file of a driver's known failures. Only changes from it fail the run.
    pub baseline: Option<PathBuf>,
    /// The files to write the report to.
    pub reports: ReportFiles,
    /// Puts the data for plots in the report, as an HTML report does too.
    pub plots: bool,
    /// A folder to save each case's buffers in.
    pub dump: Option<PathBuf>,
}

impl Default for Config {
    /// Every case of the specs in the folder `specs`.
    fn default() -> Config {
        Config::new(["specs"])
    }
}

impl Config {
    /// Every case of the specs at `paths`.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Config {
        Config {
            paths: paths.into_iter().map(Into::into).collect(),
            filters: Vec::new(),
            skips: Vec::new(),
            tags: Vec::new(),
            with_tags: Vec::new(),
            types: Vec::new(),
            widths: Vec::new(),
            shard: None,
            device: None,
            reference_device: None,
            sanitize: false,
            build_options: String::new(),
            build_only: false,
            seed: Settings::DEFAULT_SEED,
            count: Settings::DEFAULT_COUNT,
            exhaustive: false,
            strict: false,
            repeat: 1,
            threads: 1,
            jobs: None,
            timeout: Duration::from_secs(60),
            fail_fast: false,
            journal: None,
            baseline: None,
            reports: ReportFiles::default(),
            plots: false,
            dump: None,
        }
    }

    /// Refuses the values that the command line refuses.
    pub(crate) fn validate(&self) -> Result<(), SessionError> {
        let require = |holds: bool, field, expected: &str| {
            if holds {
                Ok(())
            } else {
                Err(SessionError::InvalidConfig { field, expected: expected.into() })
            }
        };
        require(!self.paths.is_empty(), "paths", "at least one path")?;
        let tags_are_known = self.with_tags.iter().all(|tag| ON_REQUEST.contains(&tag.as_str()));
        require(tags_are_known, "with_tags", &format!("among {}", ON_REQUEST.join(", ")))?;
        let types_are_known = self.types.iter().all(|name| Scalar::parse(name).is_some());
        let all_types = Scalar::ALL.map(Scalar::name).join(", ");
        require(types_are_known, "types", &format!("among {all_types}"))?;
        let widths_are_known = self.widths.iter().all(|width| WIDTHS.contains(width));
        require(widths_are_known, "widths", &format!("among {WIDTHS:?}"))?;
        if let Some(Shard { index, of }) = self.shard {
            let parsed = format!("{index}/{of}").parse::<Shard>();
            require(parsed.is_ok(), "shard", "K of N, with K from 1 to N and N at most 100000")?;
        }
        require(COUNTS.contains(&self.count), "count", "from 1 to 2^40")?;
        let repeat_fits = (1..=MAX_REPEAT).contains(&self.repeat);
        require(repeat_fits, "repeat", &format!("from 1 to {MAX_REPEAT}"))?;
        require(self.threads > 0, "threads", "at least 1")?;
        let runs_alone = self.threads == 1 || !self.sanitize;
        require(
            runs_alone,
            "threads",
            "1 with `sanitize`, since Oclgrind runs one kernel at a time",
        )?;
        let jobs_fit = self.jobs.is_none_or(|jobs| (1..=MAX_JOBS).contains(&jobs));
        require(jobs_fit, "jobs", &format!("from 1 to {MAX_JOBS}"))?;
        require(!self.timeout.is_zero(), "timeout", "more than zero")
    }

    pub(crate) fn cores(&self) -> usize {
        match self.jobs {
            Some(jobs) => jobs.into(),
            None => std::thread::available_parallelism().map_or(1, NonZero::get),
        }
    }

    pub(crate) fn wants_every_device(&self) -> bool {
        self.device.as_ref().is_some_and(|selector| selector.eq_ignore_ascii_case("all"))
    }

    /// That of a plain run.
    pub(crate) fn mode(&self) -> Mode {
        if self.build_only { Mode::BuildOnly } else { Mode::Verify }
    }

    /// The part of the configuration that workers need.
    pub(crate) fn settings(&self, mode: Mode) -> Settings {
        Settings {
            mode,
            seed: self.seed,
            count: self.count,
            exhaustive: self.exhaustive,
            build_options: self.build_options.clone(),
            strict: self.strict,
            threads: self.threads.into(),
            plots: self.plots || self.reports.html.is_some(),
            dump: self.dump.clone(),
            reference_device: self.reference_device.clone(),
            timeout: self.timeout,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused_field(change: impl FnOnce(&mut Config)) -> Option<&'static str> {
        let mut config = Config::default();
        change(&mut config);
        match config.validate() {
            Err(SessionError::InvalidConfig { field, .. }) => Some(field),
            _ => None,
        }
    }

    #[test]
    fn a_value_out_of_range_is_refused_by_its_name() {
        assert_eq!(refused_field(|_| {}), None);
        assert_eq!(refused_field(|config| config.paths.clear()), Some("paths"));
        assert_eq!(refused_field(|config| config.with_tags.push("big".into())), Some("with_tags"));
        assert_eq!(refused_field(|config| config.types.push("float4".into())), Some("types"));
        assert_eq!(refused_field(|config| config.widths.push(5)), Some("widths"));
        let shard = Some(Shard { index: 0, of: 2 });
        assert_eq!(refused_field(|config| config.shard = shard), Some("shard"));
        assert_eq!(refused_field(|config| config.count = 0), Some("count"));
        assert_eq!(refused_field(|config| config.repeat = 0), Some("repeat"));
        assert_eq!(refused_field(|config| config.threads = 0), Some("threads"));
        let both = |config: &mut Config| (config.threads, config.sanitize) = (2, true);
        assert_eq!(refused_field(both), Some("threads"));
        assert_eq!(refused_field(|config| config.jobs = Some(0)), Some("jobs"));
        assert_eq!(refused_field(|config| config.timeout = Duration::ZERO), Some("timeout"));
    }
}
