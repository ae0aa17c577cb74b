//! The pipeline of a kernel test: fill guarded buffers, launch, read back, and hand over to inspection.

use super::context::Stop;
use super::inspect::Inspection;
use super::outcome::{Outcome, Seconds, Status, Symptom};
use super::prepared::Prepared;
use super::protocol::{Mode, Reply};
use super::{dump, replay, timing};
use crate::device::{self, ApiError, Buffer, ErrorKind, Queue, Value};
use crate::formula::{Problem, Span};
use crate::input::{hash, initial_contents, read_elements};
use crate::spec::model::{Argument, Contents, Fill, Kernel, Opaque, Space};
use crate::value::Strided;
use crate::verify::{Location, POISON, fill_guard, first_difference, has_poison};
use std::ops::Range;
use std::time::Instant;

/// The least bytes of guard on each side of a buffer.
const GUARD: usize = 4096;

/// An argument's bytes before the launch, with its guard zones.
pub(super) struct Guarded {
    pub bytes: Vec<u8>,
    pub window: Range<usize>,
}

impl Prepared<'_> {
    fn guarded(&self) -> Result<Vec<Guarded>, Stop> {
        let (arguments, key) = (&self.test.arguments, self.context.key(self.case));
        let mut guarded: Vec<Guarded> =
            arguments.iter().map(|_| Guarded { bytes: Vec::new(), window: 0..0 }).collect();
        let mut order: Vec<usize> = (0..arguments.len())
            .filter(|&slot| arguments[slot].contents != Contents::Nothing)
            .collect();
        order.sort_by_key(|&slot| arguments[slot].is_buffer());
        for slot in order {
            let argument = &arguments[slot];
            let guard = GUARD
                .max(argument.element.size())
                .next_multiple_of(self.context.device.alignment.max(1));
            let guard = if argument.is_buffer() && argument.opaque.is_none() { guard } else { 0 };
            let (window, mut bytes) = (guard..guard + argument.bytes(), Vec::new());
            if bytes.try_reserve_exact(window.end + guard).is_err() {
                return Err(Outcome::new(
                    Status::Skip,
                    format!("`{}` is too large for the host's memory", argument.name),
                )
                .into());
            }
            // Zeroed pages come from the system untouched, which is faster than filling the reserved ones.
            bytes = vec![0; window.end + guard];
            fill_guard(&mut bytes[..guard], hash(1, slot as u64));
            fill_guard(&mut bytes[window.end..], hash(2, slot as u64));
            let memory: Vec<&[u8]> = guarded.iter().map(Guarded::contents).collect();
            initial_contents(&self.test, slot, key, &memory, &mut bytes[window.clone()])
                .map_err(|p| self.context.error(&p))?;
            guarded[slot] = Guarded { bytes, window };
            self.context.link.progress(0);
        }
        Ok(guarded)
    }

    /// Uploads every buffer, does every launch, and gives the seconds spent in kernels.
    fn launch(
        &self,
        queue: &mut dyn Queue,
        buffers: &[Option<Buffer>],
        guarded: &[Guarded],
    ) -> device::Result<f64> {
        for (buffer, zone) in buffers.iter().zip(guarded) {
            buffer.map_or(Ok(()), |buffer| queue.write(buffer, &zone.bytes))?;
        }
        let mut seconds = 0.0;
        for (launch, kernel) in self.test.launches.iter().zip(&self.kernels) {
            let value = |&slot: &usize| match (&self.test.arguments[slot], buffers[slot]) {
                (_, Some(buffer)) => Value::Buffer(buffer),
                (Argument { opaque: Some(Opaque::Sampler(sampler, _)), .. }, _) => {
                    Value::Sampler(sampler)
                }
                (argument, _) if argument.space == Some(Space::Local) => {
                    Value::Local(argument.bytes())
                }
                (argument, _) if argument.contents == Contents::Nothing => Value::Null,
                _ => Value::Bytes(&guarded[slot].bytes),
            };
            let values: Vec<Value> = launch.arguments.iter().map(value).collect();
            for round in 1..=launch.repeat {
                queue.launch(self.program, kernel, &values, launch.into())?;
                if round % 16 == 0 || round == launch.repeat {
                    seconds += queue.finish()?;
                    self.context.link.progress(0);
                }
            }
        }
        Ok(seconds)
    }

    fn failure(&self, symptom: Symptom, span: &Span, message: String) -> Outcome {
        Outcome::failure(symptom, message).at(Location::new(&self.context.spec.source, span))
    }

    /// The outcome of a test that expects an error code.
    fn refusal(
        &self,
        wanted: &str,
        span: &Span,
        launched: device::Result<f64>,
    ) -> Result<Outcome, Stop> {
        match launched {
            Err(ApiError { name, kind, .. }) if name == wanted => {
                if kind == ErrorKind::Fatal {
                    self.context.link.retire();
                }
                Ok(Outcome { checked: 1, ..Outcome::default() })
            }
            Err(error) if error.kind == ErrorKind::Fatal => Err(error.into()),
            Err(error) => Ok(self.failure(
                Symptom::WrongResponse,
                span,
                format!("expected {wanted}, but {error}"),
            )),
            Ok(_) => Ok(self.failure(
                Symptom::WrongResponse,
                span,
                format!("expected {wanted}, but the launch succeeded"),
            )),
        }
    }

    fn printed(&self, printed: &str) -> Outcome {
        let Some((wanted, span)) =
            self.test.printf.as_ref().filter(|_| self.context.settings.racers == 1)
        else {
            return Outcome::default();
        };
        let [wanted_lines, printed_lines] = [wanted.as_str(), printed].map(|text| {
            let mut lines: Vec<&str> = text.lines().collect();
            lines.sort_unstable();
            lines
        });
        if wanted_lines == printed_lines {
            return Outcome { checked: wanted_lines.len().max(1) as u64, ..Outcome::default() };
        }
        self.failure(Symptom::WrongPrintf, span, "the kernel printed something else".into())
            .with_log(if printed.is_empty() { "(nothing)" } else { printed })
    }

    fn stray_write(&self, guarded: &[Guarded], after: &[&[u8]]) -> Option<(Outcome, usize, usize)> {
        let each = self.test.arguments.iter().zip(guarded).zip(after).enumerate();
        each.filter(|(_, ((argument, _), _))| argument.is_buffer()).find_map(
            |(slot, ((argument, Guarded { bytes, window }), after))| {
                let (name, size) = (&argument.name, argument.element.size());
                let past = first_difference(&bytes[window.end..], &after[window.end..]).map(|at| {
                    (
                        format!(
                            "past the end of `{name}`, at index {}",
                            argument.elements() + at / size
                        ),
                        window.end + at,
                    )
                });
                let (place, offset) = past.or_else(|| {
                    let at = first_difference(&bytes[..window.start], &after[..window.start])?;
                    Some((
                        format!(
                            "before the start of `{name}`, at index -{}",
                            (window.start - at).div_ceil(size)
                        ),
                        at,
                    ))
                })?;
                Some((
                    self.failure(
                        Symptom::StrayWrite,
                        &argument.span,
                        format!("the kernel wrote {place}"),
                    ),
                    slot,
                    offset,
                ))
            },
        )
    }

    pub fn run(&self, queue: &mut dyn Queue) -> Result<Outcome, Stop> {
        let (context, test, started) = (self.context, &self.test, Instant::now());
        let mut guarded = self.guarded()?;
        let files = test.arguments.iter().map(|argument| {
            let read = |(path, element): &(std::path::PathBuf, _)| {
                read_elements(path, element, &argument.shape)
            };
            argument
                .expected_file
                .as_ref()
                .map_or(Ok(Vec::new()), read)
                .map_err(|message| Problem::new(&argument.span, message))
        });
        let files: Vec<Vec<u8>> =
            files.collect::<Result<_, _>>().map_err(|problem| context.error(&problem))?;
        poison(test, &mut guarded, POISON[0]);
        let mut replay =
            (context.settings.mode == Mode::Replay).then(|| replay::of_launches(self, &guarded));
        replay
            .iter()
            .for_each(|replay| context.link.send(&Reply::Replay(Box::new(replay.clone()))));

        let launching = Instant::now();
        let allocate = |(argument, zone): (&Argument, &Guarded)| {
            let allocated = argument.is_buffer().then(|| match argument.image() {
                Some(image) => queue.allocate_image(image, &argument.shape),
                None => queue.allocate(zone.bytes.len(), zone.window.clone(), false),
            });
            allocated.transpose().map_err(|error| match error.kind {
                ErrorKind::TooLarge => Outcome::new(
                    Status::Skip,
                    format!("`{}` is larger than the device's images", argument.name),
                )
                .into(),
                _ => Stop::from(error),
            })
        };
        let buffers: Vec<Option<Buffer>> =
            test.arguments.iter().zip(&guarded).map(allocate).collect::<Result<_, _>>()?;
        let launched = self.launch(queue, &buffers, &guarded);
        if let Some((wanted, span)) =
            test.api_error.as_ref().filter(|_| launched.is_err() || !test.expects_success())
        {
            return self.refusal(wanted, span, launched);
        }
        let in_kernels = match launched {
            Err(error) if error.kind == ErrorKind::Refused => {
                return Err(context
                    .error(&Problem::new(&test.launches[0].span, error.to_string()))
                    .into());
            }
            other => other?,
        };
        let mut outcome = self.printed(&context.link.take_printed());
        let fetch = |queue: &mut dyn Queue| {
            buffers.iter().flatten().try_for_each(|&buffer| queue.fetch(buffer, usize::MAX))
        };
        fetch(queue)?;
        let waited = launching.elapsed().as_secs_f64();

        let suspicious = |(slot, argument): (usize, &Argument)| {
            let after = buffers[slot]
                .map_or(&[][..], |buffer| &queue.contents(buffer)[guarded[slot].window.clone()]);
            unwritten_leaves(argument).any(|leaf| {
                has_poison(column(argument, leaf, after), argument.elements(), POISON[0])
            })
        };
        let mut first_results = None;
        if test.arguments.iter().enumerate().any(suspicious) {
            let copy = |buffer: &Option<Buffer>| {
                buffer.map(|buffer| queue.contents(buffer).to_vec()).unwrap_or_default()
            };
            first_results = Some(buffers.iter().map(copy).collect::<Vec<_>>());
            poison(test, &mut guarded, POISON[1]);
            self.launch(queue, &buffers, &guarded)?;
            fetch(queue)?;
        }
        let latest: Vec<&[u8]> = buffers
            .iter()
            .map(|buffer| buffer.map_or(&[][..], |buffer| queue.contents(buffer)))
            .collect();
        let after: Vec<&[u8]> = first_results
            .as_ref()
            .map_or(latest.clone(), |copies| copies.iter().map(Vec::as_slice).collect());
        let inside = |all: &[&'_ [u8]]| -> Vec<Range<usize>> {
            all.iter()
                .zip(&guarded)
                .map(|(bytes, zone)| if bytes.is_empty() { 0..0 } else { zone.window.clone() })
                .collect()
        };
        let results: Vec<&[u8]> =
            after.iter().zip(inside(&after)).map(|(bytes, window)| &bytes[window]).collect();
        let repeated: Vec<&[u8]> =
            latest.iter().zip(inside(&latest)).map(|(bytes, window)| &bytes[window]).collect();
        let memory: Vec<&[u8]> = guarded
            .iter()
            .map(Guarded::contents)
            .chain(results)
            .chain(files.iter().map(Vec::as_slice))
            .collect();
        let inspection = Inspection {
            context,
            test,
            memory: &memory,
            repeated: first_results.is_some().then_some(&repeated),
        };

        let stray = self.stray_write(&guarded, &after);
        outcome.checked += u64::from(test.expects_success());
        outcome.merge(inspection.outcome()?);
        if let Some(replay) = &mut replay {
            replay.witness = replay::witness(
                &inspection,
                &outcome,
                stray.as_ref().map(|(_, slot, at)| (*slot, *at)),
                &guarded,
            );
            context.link.send(&Reply::Replay(Box::new(replay.clone())));
        }
        outcome.merge(stray.map(|(outcome, ..)| outcome).unwrap_or_default());
        if context.settings.dump.is_some() || (context.settings.plots && outcome.mismatches > 0) {
            let folder = context
                .settings
                .dump
                .as_ref()
                .map(|folder| dump::new_case_folder(folder, &context.spec.id(self.case)))
                .transpose()?;
            match folder.as_deref() {
                Some(folder) if context.spec.source.recording => {
                    dump::recorded(folder, &inspection)?
                }
                folder => outcome.pictures = dump::arguments(folder, &inspection)?,
            }
        }
        let host = started.elapsed().as_secs_f64() - waited;
        outcome.seconds = Seconds {
            build: 0.0,
            device: in_kernels,
            transfer: (waited - in_kernels).max(0.0),
            host,
        };
        outcome.note = self.note.clone();
        if context.settings.mode == Mode::Bench && outcome.status == Status::Pass {
            outcome.timing = Some(timing::measure(self.work, context.link, || {
                self.launch(queue, &buffers, &guarded)
            })?);
        }
        Ok(outcome)
    }
}

impl Guarded {
    pub fn contents(&self) -> &[u8] {
        &self.bytes[self.window.clone()]
    }
}

/// One scalar of each element of a buffer.
pub(super) fn column<'a>(argument: &Argument, leaf: usize, bytes: &'a [u8]) -> Strided<'a> {
    let leaf = &argument.leaves[leaf];
    Strided { scalar: leaf.scalar, bytes: &bytes[leaf.offset..], stride: argument.element.size() }
}

/// The leaves that have no input.
pub(super) fn unwritten_leaves(argument: &Argument) -> impl Iterator<Item = usize> {
    let fills = if let Contents::Leaves(fills) = &argument.contents { &fills[..] } else { &[] };
    (0..fills.len()).filter(move |&leaf| fills[leaf] == Fill::Unwritten)
}

/// An argument has input for all of its leaves or for none.
fn poison(test: &Kernel, guarded: &mut [Guarded], byte: u8) {
    for (_, Guarded { bytes, window }) in test
        .arguments
        .iter()
        .zip(guarded)
        .filter(|(argument, _)| unwritten_leaves(argument).next().is_some())
    {
        bytes[window.clone()].fill(byte);
    }
}
