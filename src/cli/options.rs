//! The options that several commands share.

use super::output::rendered;
use crate::plan::{ON_REQUEST, Pattern, Selection};
use crate::run::Settings;
use crate::spec::{Case, Diagnostic, Source, Suite, Test, expand_paths};
use crate::value::{Scalar, WIDTHS};
use miette::miette;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

/// More would scroll the first ones away, and a long line is slow to draw.
const MAX_DRAWN: usize = 200;
const MAX_DRAWN_LINE: usize = 2000;

#[derive(clap::Args, Clone, Default)]
pub struct Paths {
    /// Spec files, folders of them, globs, or shipped specs: `builtin:commonfns`, `builtin:*`
    #[arg(value_name = "PATH", default_value = "specs")]
    pub paths: Vec<PathBuf>,
}

pub fn describe(problems: &[Diagnostic], colour: bool) -> String {
    let one = |(position, problem): (usize, &Diagnostic)| match position < MAX_DRAWN
        && problem.longest_line_nearby() <= MAX_DRAWN_LINE
    {
        true => rendered(problem, colour) + "\n",
        false => {
            format!("{}:{}:{}: {}\n", problem.file, problem.line, problem.column, problem.message)
        }
    };
    problems.iter().enumerate().map(one).collect()
}

pub fn problem_count(problems: &[Diagnostic]) -> String {
    format!("{} problem{}", problems.len(), if problems.len() == 1 { "" } else { "s" })
}

/// What lint found, as an error.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("{} in the specs", problem_count(.0))]
pub struct Problems(pub Vec<Diagnostic>);

pub fn linted(sources: Vec<Source>) -> miette::Result<Suite> {
    Ok(Suite::new(sources).map_err(Problems)?)
}

impl Paths {
    pub fn sources(&self) -> miette::Result<Vec<Source>> {
        Ok(expand_paths(&self.paths)?
            .iter()
            .map(|path| Source::read(path))
            .collect::<Result<_, _>>()?)
    }

    pub fn suite(&self) -> miette::Result<Suite> {
        linted(self.sources()?)
    }
}

/// One case of a spec.
#[derive(clap::Args)]
pub struct OneCase {
    /// The spec file
    spec: PathBuf,
    /// The case's id, as `list` prints it
    id: String,
}

impl OneCase {
    pub fn find(&self) -> miette::Result<(Suite, Case)> {
        let suite = Paths { paths: vec![self.spec.clone()] }.suite()?;
        let ids = suite.ids();
        let Some(position) = ids.iter().position(|id| {
            *id == self.id || id.split_once('/').is_some_and(|(_, rest)| rest == self.id)
        }) else {
            let longer = ids
                .iter()
                .find(|id| id.contains(&self.id))
                .map(|id| format!("one of the cases is `{id}`"));
            let help = longer
                .or(crate::diagnostic::did_you_mean(&self.id, &ids))
                .unwrap_or("`ocl-spec list` prints the ids".into());
            return Err(miette!(help = help, "there is no case `{}`", self.id));
        };
        let case = suite.cases[position];
        Ok((suite, case))
    }
}

pub fn scalar(name: &str) -> Result<Scalar, String> {
    Scalar::parse(name)
        .ok_or(format!("expected one of {}", Scalar::ALL.map(Scalar::name).join(", ")))
}

fn width(text: &str) -> Result<u8, &'static str> {
    text.parse().ok().filter(|width| WIDTHS.contains(width)).ok_or("expected 1, 2, 3, 4, 8 or 16")
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Selection")]
pub struct Select {
    /// Only cases whose id matches; `*` also matches `/`, and without one it is a substring
    #[arg(long, value_name = "GLOB")]
    filter: Vec<Pattern>,
    /// Leave out cases whose id matches
    #[arg(long, value_name = "GLOB")]
    skip: Vec<Pattern>,
    /// Only tests with this tag
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// Also the tests with this tag, which otherwise do not run
    #[arg(long, value_name = "TAG", value_delimiter = ',', value_parser = ON_REQUEST)]
    with: Vec<String>,
    /// Only cases of this scalar type
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = scalar)]
    types: Vec<Scalar>,
    /// Only cases of this vector width
    #[arg(long, value_delimiter = ',', value_parser = width)]
    width: Vec<u8>,
}

impl Select {
    pub fn cases(&self, suite: &Suite) -> miette::Result<Vec<Case>> {
        let mut selection = Selection {
            filters: self.filter.clone(),
            skips: self.skip.clone(),
            tags: self.tag.clone(),
            with: self.with.clone(),
            types: self.types.clone(),
            widths: self.width.clone(),
        };
        let cases = selection.cases(suite);
        if !cases.is_empty() {
            return Ok(cases);
        }
        selection.with = ON_REQUEST.map(String::from).into();
        let help = match selection.cases(suite).first() {
            Some(&case) => format!(
                "{} matches, and runs only on request: add `--with {}`",
                suite.id(case),
                tags_on_request(suite.test(case))
            ),
            None => "`ocl-spec list` prints the ids".into(),
        };
        Err(miette!(help = help, "no case matches the selection, so nothing ran"))
    }
}

/// What has to be asked for to run a test, as the value of an option.
pub fn tags_on_request(test: &Test) -> String {
    test.tags().filter(|tag| ON_REQUEST.contains(tag)).collect::<Vec<_>>().join(",")
}

/// Such as `1000000`, `1_000_000` or `2^20`.
fn count(text: &str) -> Result<u64, &'static str> {
    let text = text.replace('_', "");
    let parsed = match text.split_once('^') {
        Some((base, power)) => base
            .parse::<u64>()
            .ok()
            .zip(power.parse().ok())
            .and_then(|(base, power)| base.checked_pow(power)),
        None => crate::value::Number::parse(&text)
            .and_then(|number| u64::try_from(number.whole()?).ok()),
    };
    parsed.filter(|count| (1..=1 << 40).contains(count)).ok_or("expected a number from 1 to 2^40")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

#[derive(clap::Args, Clone, Default)]
pub struct Building {
    /// An index from `devices`, `cpu`, `gpu`, part of a device or platform name, or `all`
    /// [default: the first GPU, else the first device]
    #[arg(long, value_name = "SEL")]
    pub device: Option<String>,
    /// Give up on a case after this long without progress
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// Options to add to every build
    #[arg(
        long,
        value_name = "OPTIONS",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    pub build_options: String,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Running")]
pub struct Running {
    #[command(flatten)]
    pub building: Building,
    /// Chooses the random inputs
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_SEED)]
    pub seed: u64,
    /// Scalar elements for each case of an expression test, such as 1000 or 2^24
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_COUNT, value_parser = count)]
    pub count: u64,
    /// Every input where there are at most 2^32, else 2^32 samples
    #[arg(long, conflicts_with = "count")]
    pub exhaustive: bool,
    /// Processor cores to use [default: all]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Fail where a work-group size cannot be had, instead of adjusting it or skipping
    #[arg(long)]
    pub strict: bool,
}

impl Running {
    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(
            || std::thread::available_parallelism().map_or(1, NonZero::get),
            usize::from,
        )
    }

    pub fn settings(&self) -> Settings {
        let Running {
            seed,
            count,
            exhaustive,
            strict,
            building: Building { build_options, .. },
            ..
        } = self.clone();
        Settings { seed, count, exhaustive, build_options, strict, ..Settings::default() }
    }
}
