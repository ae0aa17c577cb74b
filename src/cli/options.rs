//! The options that several commands share.

use crate::diagnostic::did_you_mean;
use crate::plan::ON_REQUEST;
use crate::run::Settings;
use crate::session::{COUNTS, Config, MAX_JOBS, lint, read_sources};
use crate::spec::{Case, Suite};
use crate::value::{Number, Scalar, WIDTHS};
use miette::miette;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum TextFormat {
    #[default]
    Human,
    Json,
}

#[derive(clap::Args)]
pub struct Paths {
    /// Spec files, folders of them, globs, or shipped specs: `builtin:commonfns`, `builtin:*`
    #[arg(value_name = "PATH", default_value = "specs")]
    pub paths: Vec<PathBuf>,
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
        let suite = lint(read_sources(std::slice::from_ref(&self.spec))?)?;
        let ids = suite.ids();
        // The file's stem, which starts every id, may be left out.
        let is_named = |id: &String| {
            *id == self.id || id.split_once('/').is_some_and(|(_, rest)| rest == self.id)
        };
        let Some(position) = ids.iter().position(is_named) else {
            let help = match ids.iter().find(|id| id.contains(&self.id)) {
                Some(longer) => format!("one of the cases is `{longer}`"),
                None => {
                    did_you_mean(&self.id, &ids).unwrap_or("`ocl-spec list` prints the ids".into())
                }
            };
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

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectOptions {
    /// Only cases whose id matches; `*` also matches `/`, and without one it is a substring
    #[arg(long, value_name = "GLOB")]
    filter: Vec<String>,
    /// Leave out cases whose id matches
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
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

impl SelectOptions {
    /// The selected cases of the specs at `paths`, with the defaults for all else.
    pub fn config(&self, paths: &Paths) -> Config {
        Config {
            filters: self.filter.clone(),
            skips: self.skip.clone(),
            tags: self.tag.clone(),
            with_tags: self.with.clone(),
            types: self.types.iter().map(|scalar| scalar.name().into()).collect(),
            widths: self.width.clone(),
            ..Config::new(&paths.paths)
        }
    }
}

/// Such as `1000000`, `1_000_000` or `2^20`.
fn count(text: &str) -> Result<u64, &'static str> {
    let count = whole_number(&text.replace('_', ""));
    count.filter(|count| COUNTS.contains(count)).ok_or("expected a number from 1 to 2^40")
}

fn whole_number(text: &str) -> Option<u64> {
    match text.split_once('^') {
        Some((base, power)) => base.parse::<u64>().ok()?.checked_pow(power.parse().ok()?),
        None => u64::try_from(Number::parse(text)?.whole()?).ok(),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

#[derive(clap::Args)]
pub struct BuildOptions {
    /// An index from `devices`, `cpu`, `gpu`, part of a device or platform name, or `all`
    /// [default: the first GPU, else the first device]
    #[arg(long, value_name = "SEL")]
    device: Option<String>,
    /// Give up on a case after this long without progress
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Options to add to every build
    #[arg(
        long,
        value_name = "OPTIONS",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    build_options: String,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunOptions {
    #[command(flatten)]
    building: BuildOptions,
    /// The device for reference kernels, whatever their specs say
    #[arg(long, value_name = "SEL")]
    reference_device: Option<String>,
    /// Chooses the random inputs
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_SEED)]
    seed: u64,
    /// Scalar elements for each case of an expression test, such as 1000 or 2^24
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_COUNT, value_parser = count)]
    count: u64,
    /// Every input where there are at most 2^32, else 2^32 samples
    #[arg(long, conflicts_with = "count")]
    exhaustive: bool,
    /// Processor cores to use [default: all]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(MAX_JOBS)))]
    jobs: Option<u16>,
    /// Fail where a work-group size cannot be had, instead of adjusting it or skipping
    #[arg(long)]
    strict: bool,
}

impl BuildOptions {
    pub fn applied_to(&self, config: Config) -> Config {
        Config {
            device: self.device.clone(),
            timeout: self.timeout,
            build_options: self.build_options.clone(),
            ..config
        }
    }
}

impl RunOptions {
    pub fn applied_to(&self, config: Config) -> Config {
        let RunOptions { seed, count, exhaustive, jobs, strict, .. } = *self;
        let reference_device = self.reference_device.clone();
        Config {
            seed,
            count,
            exhaustive,
            jobs,
            strict,
            reference_device,
            ..self.building.applied_to(config)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_may_be_a_power() {
        assert_eq!(["1_000", "2^20", "2^40"].map(count), [Ok(1000), Ok(1 << 20), Ok(1 << 40)]);
        for refused in ["0", "-1", "1.5", "2^41", "2^64", "many"] {
            assert!(count(refused).is_err(), "{refused}");
        }
    }
}
