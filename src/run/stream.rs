//! The pipeline of an expression test: generate, launch, read back and judge, a chunk at a time.
//!
//! Each thread has a queue and buffers of its own, so one thread's transfers overlap another's
//! judging, and memory does not grow with the number of elements.

use super::context::{Context, Stop};
use super::outcome::{Outcome, Seconds, Status, Symptom};
use super::protocol::{Mode, Reply};
use super::rows::{Chunk, Interruption, columns, new_tallies};
use super::{dump, replay, timing};
use crate::device::{self, Buffer, DeviceKind, Geometry, Program, Queue, Value};
use crate::formula::Problem;
use crate::input::{PAGE, Sieve, Sifter};
use crate::plan::{Layout, Part, SMALL_GROUP};
use crate::spec::Case;
use crate::spec::model::{Expression, Oracle, Space};
use crate::verify::{Judge, Location, POISON, Session, fill_guard, first_difference};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// Parts and long chunks are multiples of this, so that work-groups of 256 divide them at every width.
const GRANULE: u64 = 4 * PAGE as u64;
/// The bytes of one chunk: within a CPU's cache, or enough to hide a GPU's latency.
const CHUNK_BYTES: [usize; 2] = [3 << 20, 8 << 20];

/// One width of the test, and how to launch it.
pub(super) struct Member<'a> {
    pub case: Case,
    pub test: &'a Expression,
    pub kernel: &'a str,
    pub selector: u32,
    pub work: [Option<f64>; 2],
}

/// What one thread keeps from case to case.
pub(super) struct Station<'d> {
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
pub(super) struct Stream<'a> {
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
        let bytes = &mut self.station.inputs;
        bytes.resize(self.inputs.bytes(), 0);
        (0..).zip(self.inputs.guards()).for_each(|(key, zone)| fill_guard(&mut bytes[zone], key));
        for start in (0..rows).step_by(PAGE) {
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
        Ok(())
    }

    /// Launches `members` on poisoned results, and fetches those.
    fn launch(&mut self, members: &[usize], poison: u8) -> device::Result<([Buffer; 3], f64)> {
        let (stream, started, rows, each) =
            (self.stream, Instant::now(), self.results.rows, self.results.bytes());
        let in_global =
            stream.members[0].test.outputs.iter().any(|output| output.space == Space::Global);
        let buffers = self.station.buffers([
            self.inputs.bytes(),
            each * members.len(),
            if in_global { 2 * each } else { 1 },
        ])?;
        let ([inputs, results, spare], queue) = (buffers, &mut self.station.queue);
        queue.write(inputs, &self.station.inputs)?;
        queue.fill(results, each * members.len(), poison)?;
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
                stream.program,
                member.kernel,
                &values,
                Geometry { global: &global, local: Some(&local), offset: None, shared: 0 },
            )?;
        }
        queue.fetch(results, each * members.len())?;
        let in_kernels = queue.finish()?;
        self.seconds.device += in_kernels;
        self.seconds.transfer += (started.elapsed().as_secs_f64() - in_kernels).max(0.0);
        Ok((buffers, in_kernels))
    }

    /// What `members` have written where they should not.
    fn stray_write(
        &mut self,
        members: usize,
        [inputs, results, _]: [Buffer; 3],
        read_inputs: bool,
    ) -> device::Result<Option<&'static str>> {
        let queue = &mut self.station.queue;
        let guarded = |all: &[u8]| {
            self.results
                .guards()
                .all(|zone| all[zone].iter().fold(0, |any, byte| any | byte ^ POISON[0]) == 0)
        };
        if !queue.contents(results).chunks(self.results.bytes()).take(members).all(guarded) {
            return Ok(Some("the kernel wrote outside its results"));
        }
        if read_inputs {
            queue.fetch(inputs, self.inputs.bytes())?;
        }
        let changed =
            read_inputs && first_difference(queue.contents(inputs), &self.station.inputs).is_some();
        Ok(changed.then_some("the kernel changed its inputs, or wrote next to them"))
    }

    fn check(&mut self, members: &[usize], is_first: bool) -> Result<(), Stop> {
        let (buffers, _) = self.launch(members, POISON[0])?;
        match (self.stray_write(members.len(), buffers, is_first)?, members) {
            (Some(message), &[only]) => {
                self.outcomes[only].merge(Outcome::failure(Symptom::StrayWrite, message))
            }
            (Some(message), _) => {
                members.iter().try_for_each(|&member| self.check(&[member], is_first))?;
                if members.iter().all(|&member| self.outcomes[member].message.is_none()) {
                    self.outcomes[members[0]].merge(Outcome::failure(
                        Symptom::StrayWrite,
                        format!("{message}, in a launch of several widths"),
                    ));
                }
                return Ok(());
            }
            (None, _) => {}
        }
        if !self.judge(members, buffers[1], false, is_first)? {
            self.station.first_results.clear();
            self.station.first_results.extend(self.station.queue.contents(buffers[1]));
            self.launch(members, POISON[1])?;
            self.judge(members, buffers[1], true, is_first)?;
        }
        Ok(())
    }

    /// False if the chunk has to be launched again first.
    fn judge(
        &mut self,
        members: &[usize],
        results: Buffer,
        repeated: bool,
        is_first: bool,
    ) -> Result<bool, Stop> {
        let (stream, context, latest) =
            (self.stream, self.stream.context, self.station.queue.contents(results));
        let chunk = Chunk {
            oracle: stream.oracle,
            first_row: self.first_row,
            count: self.count,
            columns: columns(&self.inputs, &self.station.inputs),
            layout: &self.results,
            results: if repeated { &self.station.first_results } else { latest },
            repeated: repeated.then_some(latest),
        };
        let tests: Vec<&Expression> =
            members.iter().map(|&member| stream.members[member].test).collect();
        let mut tallies: Vec<_> =
            tests.iter().map(|test| new_tallies(test, context.settings.plots)).collect();
        let worst_so_far = |&member: &usize| {
            self.outcomes[member].outputs.iter().map(|tally| tally.worst_error()).collect()
        };
        match chunk.judge(
            &tests,
            &mut self.session,
            &members.iter().map(worst_so_far).collect::<Vec<_>>(),
            &mut tallies,
        ) {
            Err(Interruption::Poison) => return Ok(false),
            Err(Interruption::Fault(fault, column)) => {
                let cell = |input: &crate::spec::model::Operand| {
                    format!(
                        "{} = {}",
                        input.name,
                        input.vector.scalar.decimal(chunk.columns[input.column].get(fault.row))
                    )
                };
                let inputs = tests[0].inputs.iter().map(cell).collect::<Vec<_>>().join(", ");
                let problem = Problem::new(
                    &stream.oracle.results[column].span,
                    format!("at {inputs} the formula {}", fault.message),
                );
                return Err(context
                    .error(&problem.help("rule such inputs out with `where` or `range`"))
                    .into());
            }
            Ok(()) => {}
        }
        for (position, (&member, tallies)) in members.iter().zip(tallies).enumerate() {
            let (found, case) = (Outcome::from_tallies(tallies), stream.members[member].case);
            // The chunk that shows the case best: the one with its first mismatch, else its first.
            if (is_first && self.first_row == 0)
                || (found.mismatches > 0 && self.outcomes[member].mismatches == 0)
            {
                if let Some(folder) = &context.settings.dump {
                    dump::chunk(
                        &dump::new_case_folder(folder, &context.spec.id(case))?,
                        &chunk,
                        position,
                        tests[position],
                        &mut self.session,
                    )?;
                }
                if context.settings.mode == Mode::Replay {
                    context.link.send(&Reply::Replay(Box::new(replay::of_item(
                        &chunk,
                        tests[position],
                        &found,
                    ))));
                }
            }
            self.outcomes[member].merge(found);
        }
        Ok(true)
    }

    fn finish(&mut self, member: usize) -> Result<(), Stop> {
        let (stream, share) = (self.stream, 1.0 / self.stream.members.len() as f64);
        let (Member { test, work, .. }, outcome) =
            (&stream.members[member], &mut self.outcomes[member]);
        outcome.seconds.add(self.seconds, share);
        for (tally, output) in
            outcome.outputs.iter_mut().zip(&test.outputs).filter(|(tally, _)| tally.mismatches > 0)
        {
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
            let timing = timing::measure(work, stream.context.link, || {
                Ok(self.launch(&[member], POISON[0])?.1)
            })?;
            self.outcomes[member].timing = Some(timing);
        }
        Ok(())
    }
}
