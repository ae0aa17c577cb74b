//! What the parent knows of a job while a worker has it.

use super::tracker::{Retry, RetryId, TimeoutCause};
use crate::plan::Job;
use crate::run::protocol::{Activity, Phase};
use crate::spec::Case;
use std::time::{Duration, Instant};

/// Loading a driver is not the work of any case, so it gets this long on top of the timeout.
const START_ALLOWANCE: Duration = Duration::from_secs(60);

pub(super) struct ActiveJob {
    pub job: Job,
    /// The cases that have no outcome yet.
    pub pending: Vec<Case>,
    /// The cases of the program in use.
    pub program: Vec<Case>,
    /// Set if the job only repeats a program that timed out. Its outcomes then do not count.
    pub retry: Option<ActiveRetry>,
    /// `None` until the first build.
    activity: Option<Activity>,
    last_heard: Instant,
}

pub(super) struct ActiveRetry {
    pub id: RetryId,
    /// Where the program timed out before.
    phase: Option<Phase>,
    /// The longest time without progress in that phase.
    longest_silence: Duration,
}

impl ActiveRetry {
    /// For a retry that got to its end. If the program was now well within the timeout, then its
    /// size does not explain the first time.
    pub fn cause(&self, timeout: Duration) -> TimeoutCause {
        if self.longest_silence < timeout / 2 {
            TimeoutCause::Fault
        } else {
            TimeoutCause::Slowness
        }
    }
}

/// The pending cases of a worker that was lost.
pub(super) struct Suspicion {
    /// Those that it was working on, or all if it had named none of them.
    pub suspects: Vec<Case>,
    pub others: Vec<Case>,
}

impl ActiveJob {
    pub fn new(job: Job) -> ActiveJob {
        ActiveJob {
            pending: job.cases.clone(),
            program: job.cases.clone(),
            job,
            retry: None,
            activity: None,
            last_heard: Instant::now(),
        }
    }

    pub fn retrying(Retry { id, program }: Retry) -> ActiveJob {
        let retry = ActiveRetry { id, phase: program.phase, longest_silence: Duration::ZERO };
        ActiveJob { retry: Some(retry), ..ActiveJob::new(program.job) }
    }

    pub fn phase(&self) -> Option<Phase> {
        self.activity.as_ref().map(|activity| activity.phase)
    }

    /// Notes that the worker has just sent something.
    pub fn hear(&mut self) {
        let phase = self.phase();
        if let Some(retry) = &mut self.retry
            && retry.phase == phase
        {
            retry.longest_silence = retry.longest_silence.max(self.last_heard.elapsed());
        }
        self.last_heard = Instant::now();
    }

    pub fn begin(&mut self, activity: Activity) {
        if activity.phase == Phase::Build {
            self.program.clone_from(&activity.cases);
        }
        self.activity = Some(activity);
    }

    pub fn is_overdue(&self, timeout: Duration) -> bool {
        let allowed = match self.activity {
            Some(_) => timeout,
            None => timeout.saturating_add(START_ALLOWANCE),
        };
        self.last_heard.elapsed() > allowed
    }

    pub fn suspicion(&self) -> Suspicion {
        let named = self.activity.as_ref().map_or(&[][..], |activity| &activity.cases);
        let (suspects, others): (Vec<Case>, Vec<Case>) =
            self.pending.iter().partition(|case| named.contains(case));
        if suspects.is_empty() {
            Suspicion { suspects: others, others: Vec::new() }
        } else {
            Suspicion { suspects, others }
        }
    }
}
