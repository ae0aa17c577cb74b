//! The pipeline of an expression test: generate, launch, read back and judge, a chunk at a time.
//!
//! Each thread has a queue and buffers of its own, so one thread's transfers overlap another's
//! judging, and memory does not grow with the number of elements.

use super::rows::{Chunk, Interruption, columns, new_tallies};
use crate::device::{self, Buffer, DeviceKind, Geometry, Program, Queue, Value};
use crate::diagnostic::Problem;
use crate::input::{PAGE, Sieve, Sifter};
use crate::plan::{Layout, Part, SMALL_GROUP};
use crate::run::artifacts::{dump, replay};
use crate::run::outcome::{Outcome, Seconds, Status, Symptom};
use crate::run::protocol::{Mode, Reply};
use crate::run::worker::context::{Context, Stop};
use crate::spec::Case;
use crate::spec::model::{Expression, Operand, Oracle, Space};
use crate::verify::{Judge, Location, POISON, Session, fill_guard, first_difference};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// Parts and long chunks are multiples of this, so that work-groups of 256 divide them at every width.
const GRANULE: u64 = 4 * PAGE as u64;
/// The bytes of one chunk: within a CPU's cache, or enough to hide a GPU's latency.
const CHUNK_BYTES: [usize; 2] = [3 << 20, 8 << 20];

/// As a poison it is NaN in every floating type.
const NAN_BYTE: u8 = 0xff;

/// Which results to judge. Each has the buffer of the latest launch.
#[derive(Clone, Copy)]
enum Launched {
    Once(Buffer),
    /// The first launch's, with the second's to tell what was never written.
    Twice(Buffer),
    /// The latest launch's, after the first's have been judged.
    Again(Buffer),
}

/// Where a kernel wrote that it should not.
enum Stray {
    BesideResults,
    AmongInputs,
}

/// One width of the test, and how to launch it.
pub(crate) struct Member<'a> {
    pub case: Case,
    pub test: &'a Expression,
    pub kernel: &'a str,
    pub selector: u32,
    pub work: [Option<f64>; 2],
}

/// What one thread keeps from case to case.
pub(crate) struct Station<'d> {
    pub queue: Box<dyn Queue + 'd>,
    /// Inputs, results and spare memory, with their sizes.
    buffers: Option<([Buffer; 3], [usize; 3])>,
    inputs: Vec<u8>,
    first_results: Vec<u8>,
}

impl<'d> Station<'d> {
    pub fn new(queue: Box<dyn Queue + 'd>) -> Station<'d> {
        Station { queue, buffers: None, inputs: Vec::new(), first_results: Vec::new() }
    }

    pub fn release(&mut self) -> device::Result<()> {
        self.buffers = None;
        self.queue.release_all()
    }

    /// The chunk in hand, whose layouts are those of its inputs and of its results.
    fn chunk<'a>(
        &'a self,
        oracle: &'a Oracle,
        first_row: u64,
        count: usize,
        layouts: [&'a Layout; 2],
        launched: Launched,
    ) -> Chunk<'a> {
        let [inputs, layout] = layouts;
        let (results, repeated) = match launched {
            Launched::Once(buffer) => (self.queue.contents(buffer), None),
            Launched::Twice(buffer) => (&self.first_results[..], Some(self.queue.contents(buffer))),
            // No value is two poisons at once, so nothing counts as unwritten a second time.
            Launched::Again(buffer) => {
                (self.queue.contents(buffer), Some(self.queue.contents(buffer)))
            }
        };
        Chunk {
            oracle,
            first_row,
            count,
            columns: columns(inputs, &self.inputs),
            layout,
            results,
            repeated,
        }
    }

    fn buffers(&mut self, wanted: [usize; 3]) -> device::Result<[Buffer; 3]> {
        let had = self.buffers.map_or([0; 3], |(_, sizes)| sizes);
        match self.buffers {
            Some((buffers, _)) if wanted.iter().zip(had).all(|(&wanted, had)| wanted <= had) => {
                Ok(buffers)
            }
            _ => {
                self.release()?;
                let sizes = [0, 1, 2].map(|n| wanted[n].max(had[n]).next_power_of_two());
                let [inputs, results, spare] =
                    [0, 1, 2].map(|n| self.queue.allocate(sizes[n], 0..sizes[n], n < 2));
                Ok(self.buffers.insert(([inputs?, results?, spare?], sizes)).0)
            }
        }
    }
}

/// Widths that have the same oracle.
pub(crate) struct Stream<'a> {
    context: Context<'a>,
    program: &'a dyn Program,
    members: &'a [Member<'a>],
    oracle: &'a Oracle,
    sieve: Sieve<'a>,
    judge: Judge<'a>,
    rows: std::ops::Range<u64>,
    chunk_rows: u64,
    group_size: usize,
}

struct Worker<'a, 's, 'd> {
    stream: &'a Stream<'a>,
    station: &'s mut Station<'d>,
    sifter: Sifter<'a>,
    session: Session<'a>,
    outcomes: Vec<Outcome>,
    seconds: Seconds,
    /// The chunk in hand: its first row, the rows to judge, and its layouts.
    first_row: u64,
    count: usize,
    inputs: Layout,
    results: Layout,
}

impl<'a> Stream<'a> {
    pub fn new(
        context: Context<'a>,
        program: &'a dyn Program,
        members: &'a [Member<'a>],
        part: Part,
    ) -> device::Result<Stream<'a>> {
        let (first, settings) = (members[0].test, context.settings);
        let oracle = &first.oracle;
        let sieve = Sieve::new(
            oracle,
            settings.amount(first.lanes_per_row()),
            context.key(members[0].case),
        );
        let total = sieve.generator.rows;
        let granules = part.share(total.div_ceil(GRANULE));
        let [inputs, results] = [Layout::inputs(first, 0), Layout::results(first, 0)]
            .map(|l| l.row_bytes(l.scalars.len()));
        let bytes = CHUNK_BYTES[usize::from(context.device.kind != DeviceKind::Cpu)];
        let one_piece = settings.dump.is_some() || settings.mode == Mode::Bench;
        let bytes = if one_piece { bytes << 5 } else { bytes };
        let is_small =
            total < 8 * GRANULE || first.outputs.iter().any(|output| output.space == Space::Local);
        let mut group_size = if is_small { SMALL_GROUP } else { 256 };
        for member in members.chunk_by(|a, b| a.kernel == b.kernel).map(|same| &same[0]) {
            group_size = group_size
                .min(1 << program.describe(member.kernel)?.max_work_group_size.max(1).ilog2());
        }
        Ok(Stream {
            context,
            program,
            members,
            oracle,
            judge: Judge::new(
                &oracle.graph,
                oracle.arithmetic,
                oracle.condition.as_ref().map(|c| c.0),
                oracle.results.iter(),
                &[],
            ),
            sieve,
            rows: (granules.start * GRANULE).min(total)..(granules.end * GRANULE).min(total),
            chunk_rows: ((bytes / (inputs + members.len() * results)) as u64)
                .min(1 << 22)
                .next_multiple_of(GRANULE),
            group_size,
        })
    }

    /// The spare memory that these widths need for their second outputs.
    fn spare_bytes(&self, results: &Layout, members: &[usize]) -> usize {
        let uses_spare =
            |&member: &usize| !results.spare_areas(self.members[member].test).is_empty();
        if members.iter().any(uses_spare) { members.len() * results.spare_bytes() } else { 0 }
    }

    pub fn chunks(&self) -> u64 {
        (self.rows.end - self.rows.start).div_ceil(self.chunk_rows)
    }

    /// Runs the chunks that `next` hands out, and gives an outcome for each member.
    pub fn run(&'a self, station: &mut Station, next: &AtomicU64) -> Result<Vec<Outcome>, Stop> {
        let (first, started) = (self.members[0].test, Instant::now());
        let mut worker = Worker {
            stream: self,
            station,
            sifter: self.sieve.sifter(),
            session: self.judge.session(),
            outcomes: self
                .members
                .iter()
                .map(|member| Outcome::from_tallies(new_tallies(member.test, false)))
                .collect(),
            seconds: Seconds::default(),
            first_row: 0,
            count: 0,
            inputs: Layout::inputs(first, 0),
            results: Layout::results(first, 0),
        };
        let everyone: Vec<usize> = (0..self.members.len()).collect();
        let chunks = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&chunk| chunk < self.chunks());
        for chunk in chunks {
            worker.generate(self.rows.start + chunk * self.chunk_rows)?;
            worker.check(&everyone, chunk == 0)?;
            self.context
                .link
                .progress((worker.count * self.members.len() * first.lanes_per_row()) as u64);
        }
        worker.seconds.host = started.elapsed().as_secs_f64() - worker.seconds.total();
        for member in everyone {
            worker.finish(member)?;
        }
        Ok(worker.outcomes)
    }
}

impl Worker<'_, '_, '_> {
    fn generate(&mut self, first_row: u64) -> Result<(), Stop> {
        let stream = self.stream;
        (self.first_row, self.count) =
            (first_row, stream.chunk_rows.min(stream.rows.end - first_row) as usize);
        let rows = self.count.next_multiple_of(PAGE.max(48 * stream.group_size));
        (self.inputs.rows, self.results.rows) = (rows, rows);
        let _hosting = stream.context.link.hosting();
        let bytes = &mut self.station.inputs;
        bytes.resize(self.inputs.bytes(), 0);
        (0..).zip(self.inputs.guards()).for_each(|(key, zone)| fill_guard(&mut bytes[zone], key));
        for start in (0..self.count).step_by(PAGE) {
            if let (false, Some((_, span))) =
                (self.sifter.fill(first_row + start as u64), &stream.oracle.condition)
            {
                let problem =
                    Problem::new(span, "no input meets `where`, so nothing can be checked");
                return Err(stream
                    .context
                    .error(
                        &problem.help("give the arguments a `range` or `hard` values that meet it"),
                    )
                    .into());
            }
            for (column, (scalar, values)) in
                self.inputs.scalars.iter().zip(&self.sifter.page).enumerate()
            {
                scalar.pack(
                    values,
                    &mut bytes[self.inputs.column(column)][start * scalar.size()..],
                    scalar.size(),
                );
            }
        }
        for (column, scalar) in self.inputs.scalars.iter().enumerate() {
            let (counted, filler) =
                bytes[self.inputs.column(column)].split_at_mut(self.count * scalar.size());
            let last = &counted[counted.len() - scalar.size()..];
            filler.chunks_mut(scalar.size()).for_each(|copy| copy.copy_from_slice(last));
        }
        Ok(())
    }

    /// Launches `members` on poisoned results, and fetches those.
    fn launch(&mut self, members: &[usize], poison: u8) -> device::Result<([Buffer; 3], f64)> {
        let (stream, started, rows, each) =
            (self.stream, Instant::now(), self.results.rows, self.results.bytes());
        let spare_bytes = stream.spare_bytes(&self.results, members);
        let buffers = self.station.buffers([
            self.inputs.bytes(),
            each * members.len(),
            spare_bytes.max(1),
        ])?;
        // What one launch leaves at program scope must not reach the next.
        let renewed = stream.program.renewed()?;
        let program = renewed.as_deref().unwrap_or(stream.program);
        let ([inputs, results, spare], queue) = (buffers, &mut self.station.queue);
        queue.write(inputs, &self.station.inputs)?;
        queue.fill(results, each * members.len(), poison)?;
        if spare_bytes > 0 {
            queue.fill(spare, spare_bytes, poison)?;
        }
        for (position, member) in members.iter().map(|&member| &stream.members[member]).enumerate()
        {
            let items = if stream.oracle.row_per_item {
                rows
            } else {
                rows / usize::from(member.test.width)
            };
            let (global, local) = ([items], [stream.group_size]);
            let [selector, start, rows] =
                [member.selector, (position * each) as u32, rows as u32].map(u32::to_ne_bytes);
            let values = [inputs, results, spare].map(Value::Buffer);
            let values =
                [&values[..], &[&selector, &start, &rows].map(|bytes| Value::Bytes(bytes))]
                    .concat();
            queue.launch(
                program,
                member.kernel,
                &values,
                Geometry { global: &global, local: Some(&local), offset: None, shared: 0 },
            )?;
        }
        queue.fetch(results, each * members.len())?;
        if spare_bytes > 0 {
            queue.fetch(spare, spare_bytes)?;
        }
        let in_kernels = queue.finish()?;
        self.seconds.device += in_kernels;
        self.seconds.transfer += (started.elapsed().as_secs_f64() - in_kernels).max(0.0);
        Ok((buffers, in_kernels))
    }

    /// What `members` have written where they should not.
    fn stray_write(
        &mut self,
        members: &[usize],
        [inputs, results, spare]: [Buffer; 3],
        poison: u8,
        read_inputs: bool,
    ) -> device::Result<Option<Stray>> {
        let queue = &mut self.station.queue;
        let is_intact = |zone: &[u8]| zone.iter().fold(0, |any, byte| any | byte ^ poison) == 0;
        let has_spare = self.stream.spare_bytes(&self.results, members) > 0;
        for (position, &member) in members.iter().enumerate() {
            let own = &queue.contents(results)[position * self.results.bytes()..];
            let mut intact = self.results.guards().all(|zone| is_intact(&own[zone]));
            if has_spare {
                let own = &queue.contents(spare)[position * self.results.spare_bytes()..];
                let mut start = 0;
                for area in self.results.spare_areas(self.stream.members[member].test) {
                    intact &= is_intact(&own[start..area.start]);
                    start = area.end;
                }
                intact &= is_intact(&own[start..self.results.spare_bytes()]);
            }
            if !intact {
                return Ok(Some(Stray::BesideResults));
            }
        }
        if !read_inputs {
            return Ok(None);
        }
        queue.fetch(inputs, self.inputs.bytes())?;
        Ok(first_difference(queue.contents(inputs), &self.station.inputs)
            .map(|_| Stray::AmongInputs))
    }

    /// Launches `members`, and gives their results unless they had to be checked one by one, to see which wrote astray.
    fn guarded_launch(
        &mut self,
        members: &[usize],
        poison: u8,
        is_first: bool,
    ) -> Result<Option<Buffer>, Stop> {
        let (buffers, _) = self.launch(members, poison)?;
        let Some(stray) = self.stray_write(members, buffers, poison, is_first)? else {
            return Ok(Some(buffers[1]));
        };
        let (symptom, message) = match stray {
            Stray::BesideResults => (Symptom::StrayWrite, "the kernel wrote outside its results"),
            Stray::AmongInputs => {
                (Symptom::ChangedInput, "the kernel changed its inputs, or wrote next to them")
            }
        };
        if let [only] = members {
            self.outcomes[*only].merge(Outcome::failure(symptom, message));
            return Ok(Some(buffers[1]));
        }
        members.iter().try_for_each(|&member| self.check(&[member], is_first))?;
        if members.iter().all(|&member| !self.outcomes[member].symptoms.contains(&symptom)) {
            let message = format!("{message}, in a launch of several widths");
            self.outcomes[members[0]].merge(Outcome::failure(symptom, message));
        }
        Ok(None)
    }

    fn check(&mut self, members: &[usize], is_first: bool) -> Result<(), Stop> {
        let Some(results) = self.guarded_launch(members, POISON[0], is_first)? else {
            return Ok(());
        };
        // Only a second output can be read before it is written, so only then can the poison matter.
        let has_second_output = self.stream.members[0].test.outputs.len() > 1;
        let needs_nan = has_second_output && self.first_row == 0;
        if !needs_nan && let Some(found) = self.judge(members, Launched::Once(results))? {
            return self.keep(members, found, Launched::Once(results));
        }
        self.station.first_results.clear();
        self.station.first_results.extend(self.station.queue.contents(results));
        let Some(results) = self.guarded_launch(members, POISON[1], is_first)? else {
            return Ok(());
        };
        let found = self
            .judge(members, Launched::Twice(results))?
            .expect("poison interrupts only the judging of one launch");
        self.keep(members, found, Launched::Twice(results))?;
        self.check_again(members, results)?;
        if needs_nan {
            let (buffers, _) = self.launch(members, NAN_BYTE)?;
            self.check_again(members, buffers[1])?;
        }
        Ok(())
    }

    /// Judges a further launch of the same inputs, for the widths that have passed and now differ.
    fn check_again(&mut self, members: &[usize], results: Buffer) -> Result<(), Stop> {
        let latest = self.station.queue.contents(results);
        let first = &self.station.first_results;
        let differs = |position: usize| {
            let start = position * self.results.bytes();
            (0..self.results.scalars.len()).any(|column| {
                let range = self.results.column(column);
                latest[start..][range.clone()] != first[start..][range]
            })
        };
        let suspects: Vec<usize> = (0..members.len())
            .filter(|&position| {
                self.outcomes[members[position]].status == Status::Pass && differs(position)
            })
            .collect();
        if suspects.is_empty() {
            return Ok(());
        }
        let found = self
            .judge(members, Launched::Again(results))?
            .expect("poison interrupts only the judging of one launch");
        for (position, mut outcome) in found.into_iter().enumerate() {
            if suspects.contains(&position) && outcome.status != Status::Pass {
                // These elements have been counted.
                outcome.checked = 0;
                outcome.outputs.iter_mut().for_each(|tally| tally.checked = 0);
                let message = "the results depend on what the outputs held before, or vary from launch to launch";
                self.outcomes[members[position]]
                    .merge(Outcome::failure(Symptom::StrayRead, message));
                self.outcomes[members[position]].merge(outcome);
            }
        }
        Ok(())
    }

    /// An outcome for each of `members`, or `None` if the chunk has to be launched again first.
    fn judge(
        &mut self,
        members: &[usize],
        launched: Launched,
    ) -> Result<Option<Vec<Outcome>>, Stop> {
        let stream = self.stream;
        let _hosting = stream.context.link.hosting();
        let chunk = self.station.chunk(
            stream.oracle,
            self.first_row,
            self.count,
            [&self.inputs, &self.results],
            launched,
        );
        let tests: Vec<&Expression> =
            members.iter().map(|&member| stream.members[member].test).collect();
        let mut tallies: Vec<_> =
            tests.iter().map(|test| new_tallies(test, stream.context.settings.plots)).collect();
        let worst_so_far = |&member: &usize| {
            self.outcomes[member].outputs.iter().map(|tally| tally.worst_error()).collect()
        };
        let to_beat: Vec<Vec<f64>> = members.iter().map(worst_so_far).collect();
        let session = &mut self.session;
        let fillers = chunk.judge(&tests, session, &to_beat, &mut tallies).and_then(|()| {
            (0..members.len())
                .map(|position| chunk.judge_filler(position, session))
                .collect::<Result<Vec<_>, _>>()
        });
        let fillers = match fillers {
            Ok(fillers) => fillers,
            Err(Interruption::Poison) => return Ok(None),
            Err(Interruption::Fault(fault, column)) => {
                let cell = |input: &Operand| {
                    let bits = chunk.columns[input.column].get(fault.row);
                    format!("{} = {}", input.name, input.vector.scalar.decimal(bits))
                };
                let inputs = tests[0].inputs.iter().map(cell).collect::<Vec<_>>().join(", ");
                let problem = Problem::new(
                    &stream.oracle.results[column].span,
                    format!("at {inputs} the formula {}", fault.message),
                );
                return Err(stream
                    .context
                    .error(&problem.help("rule such inputs out with `where` or `range`"))
                    .into());
            }
        };
        let outcome = |(tallies, filler): (Vec<_>, Option<Symptom>)| {
            let mut outcome = Outcome::from_tallies(tallies);
            if let Some(symptom) = filler.filter(|symptom| !outcome.symptoms.contains(symptom)) {
                let what = if symptom == Symptom::NeverWritten { "never written" } else { "wrong" };
                let message = format!(
                    "the last work-items, which repeat the last input, have results that are {what}"
                );
                outcome.merge(Outcome::failure(symptom, message));
            }
            outcome
        };
        Ok(Some(tallies.into_iter().zip(fillers).map(outcome).collect()))
    }

    /// Adds what was `found` of a chunk to the outcomes, and saves the chunk if it shows a case best.
    fn keep(
        &mut self,
        members: &[usize],
        found: Vec<Outcome>,
        launched: Launched,
    ) -> Result<(), Stop> {
        let stream = self.stream;
        let context = stream.context;
        let chunk = self.station.chunk(
            stream.oracle,
            self.first_row,
            self.count,
            [&self.inputs, &self.results],
            launched,
        );
        for (position, (&member, found)) in members.iter().zip(found).enumerate() {
            let Member { case, test, .. } = stream.members[member];
            // That is the one with its first mismatch, else its first.
            if self.first_row == 0
                || (found.mismatches > 0 && self.outcomes[member].mismatches == 0)
            {
                if let Some(folder) = &context.settings.dump {
                    let _hosting = context.link.hosting();
                    let folder = dump::new_case_folder(folder, &context.spec.id(case))?;
                    dump::chunk(&folder, &chunk, position, test, &mut self.session)?;
                }
                if context.settings.mode == Mode::Replay {
                    context
                        .link
                        .send(&Reply::Replay(Box::new(replay::of_item(&chunk, test, &found))));
                }
            }
            self.outcomes[member].merge(found);
        }
        Ok(())
    }

    fn finish(&mut self, member: usize) -> Result<(), Stop> {
        let (stream, share) = (self.stream, 1.0 / self.stream.members.len() as f64);
        let (Member { test, work, .. }, outcome) =
            (&stream.members[member], &mut self.outcomes[member]);
        outcome.seconds.add(self.seconds, share);
        for (tally, output) in outcome.outputs.iter_mut().zip(&test.outputs) {
            tally.location = Some(Location::new(
                &stream.context.spec.source,
                &stream.oracle.results[output.column].span,
            ));
        }
        if stream.context.settings.mode == Mode::Bench
            && outcome.status == Status::Pass
            && self.count > 0
        {
            self.generate(stream.rows.start)?;
            let (rows, moved) =
                (self.results.rows as f64, (self.inputs.bytes() + self.results.bytes()) as f64);
            let elements = rows * test.lanes_per_row() as f64;
            let work = [
                work[0].map(|bytes| bytes * elements).or(Some(moved)),
                work[1].map(|flops| flops * elements),
            ];
            let timing = stream
                .context
                .time(crate::spec::model::Workload { bytes: work[0], flops: work[1] }, || {
                    Ok(self.launch(&[member], POISON[0])?.1)
                })?;
            self.outcomes[member].timing = Some(timing);
        }
        Ok(())
    }
}
