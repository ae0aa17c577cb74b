//! Runs the launches of a kernel test over its buffers, as often as it is asked to.

use super::guarded::{Guarded, StrayWrite};
use super::prepared::Prepared;
use crate::device::{self, Buffer, ErrorKind, Program, Queue, Value};
use crate::run::outcome::{Outcome, Status};
use crate::run::worker::context::Stop;
use crate::spec::model::{Contents, Opaque, Space};
use crate::verify::Backdrop;
use std::time::{Duration, Instant};

/// Launches are queued in batches, which grow while they take less than this. So the parent hears
/// of progress after each slow launch, and quick ones do not wait for each other.
const QUICK_BATCH: Duration = Duration::from_millis(20);
const LARGEST_BATCH: usize = 64;

/// What the memory that is no input holds before a run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Setting {
    pub guards: Backdrop,
    pub poison: Backdrop,
}

impl From<Backdrop> for Setting {
    fn from(backdrop: Backdrop) -> Setting {
        Setting { guards: backdrop, poison: backdrop }
    }
}

pub(crate) struct Launcher<'a> {
    prepared: &'a Prepared<'a>,
    queue: &'a mut dyn Queue,
    pub guarded: Vec<Guarded>,
    buffers: Vec<Option<Buffer>>,
    has_run: bool,
    /// Seconds in kernels, by the device's clock.
    pub in_kernels: f64,
    /// Seconds spent waiting for the driver, kernels included.
    pub waited: f64,
}

impl<'a> Launcher<'a> {
    pub fn new(
        prepared: &'a Prepared<'a>,
        queue: &'a mut dyn Queue,
        guarded: Vec<Guarded>,
    ) -> Launcher<'a> {
        Launcher {
            prepared,
            queue,
            guarded,
            buffers: Vec::new(),
            has_run: false,
            in_kernels: 0.0,
            waited: 0.0,
        }
    }

    pub fn allocate(&mut self) -> Result<(), Stop> {
        for (argument, zone) in self.prepared.test.arguments.iter().zip(&self.guarded) {
            let allocated = argument.is_buffer().then(|| match argument.image() {
                Some(image) => self.queue.allocate_image(image, &argument.shape),
                None => self.queue.allocate(zone.bytes.len(), zone.window.clone(), false),
            });
            match allocated.transpose() {
                Ok(buffer) => self.buffers.push(buffer),
                Err(error) if error.kind == ErrorKind::TooLarge => {
                    let reason = format!("`{}` is larger than the device's images", argument.name);
                    return Err(Outcome::new(Status::Skip, reason).into());
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Sets the guards and the poison of the host's copies.
    pub fn set(&mut self, setting: Setting) {
        for (slot, (argument, zone)) in
            self.prepared.test.arguments.iter().zip(&mut self.guarded).enumerate()
        {
            zone.set_guards(argument, slot, setting.guards);
            zone.set_poison(argument, setting.poison);
        }
    }

    /// Uploads every buffer, does every launch, and gives the seconds spent in kernels.
    pub fn run(&mut self) -> device::Result<f64> {
        let started = Instant::now();
        let program = self.prepared.program;
        // What one run leaves at program scope must not reach the next.
        let renewed = if self.has_run { program.renewed()? } else { None };
        self.has_run = true;
        self.prepared.context.link.take_printed();
        for (buffer, zone) in self.buffers.iter().zip(&self.guarded) {
            if let Some(buffer) = buffer {
                self.queue.write(*buffer, &zone.bytes)?;
            }
        }
        let seconds = self.launch_all(renewed.as_deref().unwrap_or(program))?;
        self.in_kernels += seconds;
        self.waited += started.elapsed().as_secs_f64();
        Ok(seconds)
    }

    fn launch_all(&mut self, program: &dyn Program) -> device::Result<f64> {
        let Prepared { test, kernels, context, .. } = self.prepared;
        let value = |&slot: &usize| {
            let argument = &test.arguments[slot];
            match (self.buffers[slot], &argument.opaque) {
                (Some(buffer), _) => Value::Buffer(buffer),
                (_, Some(Opaque::Sampler(sampler, _))) => Value::Sampler(sampler),
                _ if argument.space == Some(Space::Local) => Value::Local(argument.bytes()),
                _ if argument.contents == Contents::Nothing => Value::Null,
                _ => Value::Bytes(&self.guarded[slot].bytes),
            }
        };
        let values: Vec<Vec<Value>> = test
            .launches
            .iter()
            .map(|launch| launch.arguments.iter().map(value).collect())
            .collect();
        let mut seconds = 0.0;
        for _ in 0..test.rounds {
            for ((launch, kernel), values) in test.launches.iter().zip(kernels).zip(&values) {
                let mut left = launch.repeat;
                let mut batch = 1;
                while left > 0 {
                    let started = Instant::now();
                    for _ in 0..batch.min(left) {
                        self.queue.launch(program, kernel, values, launch.into())?;
                    }
                    left = left.saturating_sub(batch);
                    seconds += self.queue.finish()?;
                    context.link.progress(0);
                    batch = if started.elapsed() < QUICK_BATCH {
                        (2 * batch).min(LARGEST_BATCH)
                    } else {
                        batch.div_ceil(2)
                    };
                }
            }
        }
        Ok(seconds)
    }

    /// Reads every buffer back, for `after` and `stray_write`. Gives the first image whose padding has changed.
    pub fn fetch(&mut self) -> device::Result<Option<usize>> {
        let started = Instant::now();
        let mut spoilt = None;
        for (slot, buffer) in self.buffers.iter().enumerate() {
            if let Some(image @ Buffer::Image(_)) = buffer
                && self.queue.padding_changed(*image)?
            {
                spoilt = spoilt.or(Some(slot));
            }
        }
        for &buffer in self.buffers.iter().flatten() {
            self.queue.fetch(buffer, usize::MAX)?;
        }
        self.waited += started.elapsed().as_secs_f64();
        Ok(spoilt)
    }

    /// What each argument holds after the last run; nothing if it is no buffer.
    pub fn after(&self) -> Vec<&[u8]> {
        let window = |(buffer, zone): (&Option<Buffer>, &Guarded)| {
            buffer.map_or(&[][..], |buffer| &self.queue.contents(buffer)[zone.window.clone()])
        };
        self.buffers.iter().zip(&self.guarded).map(window).collect()
    }

    pub fn stray_write(&self) -> Option<StrayWrite> {
        self.prepared.test.arguments.iter().enumerate().find_map(|(slot, argument)| {
            self.guarded[slot].stray_write(argument, slot, self.queue.contents(self.buffers[slot]?))
        })
    }
}
