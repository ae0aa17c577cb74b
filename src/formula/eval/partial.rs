//! What the exact path keeps of a reduction from one row to the next, so that rows with the same terms
//! do not combine them again, and a longer range goes on from a shorter one.

use super::coordinates::coordinates_read;
use super::inputs::Inputs;
use super::row::{RowNotes, RowState};
use super::tape::parameters_of;
use super::walk::{MAX_LEVELS, Walk};
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::{Attempted, Enclosed, Enclosure, Real};
use crate::value::{Integer, Number};
use foldhash::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// A total is kept after every so many terms, for rows that come out of order.
const CHECKPOINT_TERMS: u64 = 256;
/// A shorter reduction is simply computed.
const LEAST_TERMS_KEPT: u64 = 16;
/// With more totals than this, all are forgotten.
const MAX_TOTALS: usize = 1 << 19;
/// A real with an exponent within this is not saturated in 128 bits.
const PLAIN_EXPONENT: u32 = 1 << 20;

/// A value that the terms of a reduction need, and that is the same for all of them.
struct KeyPart {
    id: Id,
    /// Whether every term needs it. If not, it may have no value, and must not be asked for.
    is_always_read: bool,
    /// Fix its value, together with the variables of the reductions around it. `None` if only the
    /// row itself does.
    coordinates: Option<Vec<Id>>,
    /// Whether it may read the state of a fold around it, which neither of those fixes.
    reads_state: bool,
}

/// What tells the terms of one reduction in one row from those in another.
struct SeriesShape {
    parts: Vec<KeyPart>,
    /// The nodes of the parts that are not always read.
    optional_nodes: Vec<Id>,
    /// Whether the terms are taken from the end of the range, since only its start changes.
    is_backward: bool,
}

impl SeriesShape {
    fn of(graph: &Graph, variable: u32, [from, to]: [Id; 2], body: Id) -> SeriesShape {
        let always_read = graph.reachable(&[body], |id| match &graph[id] {
            _ if !graph.varies_with(id, variable) => Vec::new(),
            Node::Select([condition, ..]) => vec![*condition],
            Node::Reduce { range, .. } => range.to_vec(),
            node @ (Node::Apply(..)
            | Node::Within { .. }
            | Node::Load { .. }
            | Node::Entry { .. }
            | Node::Pick { .. }) => node.operands(),
            _ => Vec::new(),
        });
        let is_state = |node: &Node| matches!(node, Node::State { .. });
        let part = |id: Id| KeyPart {
            id,
            is_always_read: always_read.binary_search(&id).is_ok(),
            coordinates: coordinates_read(graph, &[id]),
            reads_state: graph.dependence(id).innermost_variable().is_some()
                && graph.needed_by(&[id]).any(is_state),
        };
        let parts: Vec<KeyPart> =
            parameters_of(graph, body, variable).into_iter().map(part).collect();
        let optional: Vec<Id> =
            parts.iter().filter(|part| !part.is_always_read).map(|part| part.id).collect();
        let mut optional_nodes = graph.ids_needed_by(&optional);
        // A state is given, and cannot be computed again.
        optional_nodes.retain(|&id| !is_state(&graph[id]));
        SeriesShape {
            optional_nodes,
            parts,
            is_backward: graph.varies_by_row(from) && !graph.varies_by_row(to),
        }
    }
}

/// Equal for two reductions only if their terms are, from the first on.
#[derive(PartialEq, Eq, Hash)]
struct SeriesKey {
    reduction: Id,
    words: Vec<Option<Number>>,
}

/// The total of the first terms of a series, and what reading them has shown.
#[derive(Clone)]
struct PartialTotal<R> {
    terms: u64,
    total: Enclosed<R>,
    notes: RowNotes,
}

struct Series<R> {
    /// After each multiple of [`CHECKPOINT_TERMS`].
    checkpoints: Vec<PartialTotal<R>>,
    latest: PartialTotal<R>,
}

pub(super) struct PartialTotals<R> {
    shapes: HashMap<Id, Arc<SeriesShape>>,
    series: HashMap<SeriesKey, Series<R>>,
    /// How many totals all series have.
    size: usize,
    /// How many terms have been computed. Tests measure work by it.
    pub terms: u64,
}

impl<R> Default for PartialTotals<R> {
    fn default() -> Self {
        PartialTotals { shapes: HashMap::default(), series: HashMap::default(), size: 0, terms: 0 }
    }
}

impl<R: Clone> PartialTotals<R> {
    /// The kept total that has the most of the first `terms` terms, and no others.
    fn nearest(&self, key: &SeriesKey, terms: u64) -> Option<PartialTotal<R>> {
        let series = self.series.get(key)?;
        let reached = series.checkpoints.len().min((terms / CHECKPOINT_TERMS) as usize);
        let kept = series.checkpoints[..reached].last().into_iter().chain([&series.latest]);
        kept.filter(|kept| kept.terms <= terms).max_by_key(|kept| kept.terms).cloned()
    }

    /// `checkpoints` are those that were passed on the way to `latest`.
    fn keep(&mut self, key: SeriesKey, checkpoints: Vec<PartialTotal<R>>, latest: PartialTotal<R>) {
        if self.size >= MAX_TOTALS {
            self.series.clear();
            self.size = 0;
        }
        let series = self.series.entry(key).or_insert_with(|| {
            self.size += 1;
            Series { checkpoints: Vec::new(), latest: latest.clone() }
        });
        for checkpoint in checkpoints {
            if checkpoint.terms == (series.checkpoints.len() as u64 + 1) * CHECKPOINT_TERMS {
                series.checkpoints.push(checkpoint);
                self.size += 1;
            }
        }
        series.latest = latest;
    }
}

/// The number that a value surely is, if 128 bits hold it.
fn plain_number<R: Real>(value: &Enclosed<R>) -> Option<Number> {
    let is_plain = |real: &Enclosure<R>| {
        let wide = real.mid.wide();
        real.is_exact() && !wide.may_be_rounded() && wide.exponent().unsigned_abs() < PLAIN_EXPONENT
    };
    value.as_real().is_none_or(is_plain).then(|| value.number())
}

impl<R: Real> Walk<'_, R> {
    /// The value of the reduction `id` over `range`, whose length is within the row's limit.
    pub(super) fn reduce(
        &mut self,
        id: Id,
        range: Range<Integer>,
        inputs: Inputs,
        row: &mut RowState,
    ) -> Attempted<Enclosed<R>> {
        let graph = self.graph;
        let Node::Reduce { identity, variable, range: ends, body, .. } = graph[id] else {
            unreachable!("the node is a reduction")
        };
        let terms = range.end.saturating_sub(range.start).max(Integer::ZERO).as_u64();
        let mut total = Enclosed::exact(identity);
        if terms < LEAST_TERMS_KEPT {
            for step in 0..terms {
                total = self.with_term(id, total, range.start + i128::from(step), inputs, row)?;
            }
            return Ok(total);
        }
        let shape = self.partial_totals.shapes.entry(id);
        let shape = Arc::clone(
            shape.or_insert_with(|| Arc::new(SeriesShape::of(graph, variable, ends, body))),
        );
        let (first, direction) =
            if shape.is_backward { (range.end - 1, -1) } else { (range.start, 1) };
        let key = self.series_key(id, &shape, first, inputs, row)?;

        // The terms' notes are kept with their total, for the rows that will not read them again.
        let earlier_notes = row.take_notes();
        if earlier_notes != RowNotes::default() {
            shape.optional_nodes.iter().for_each(|&node| self.forget(node));
        }
        let mut done = 0;
        if let Some(kept) = self.partial_totals.nearest(&key, terms) {
            row.add_notes(&kept.notes);
            done = kept.terms;
            total = kept.total;
        }
        let mut checkpoints = Vec::new();
        let total = (done..terms).try_fold(total, |total, step| {
            let total =
                self.with_term(id, total, first + direction * i128::from(step), inputs, row)?;
            if (step + 1) % CHECKPOINT_TERMS == 0 {
                checkpoints.push(PartialTotal {
                    terms: step + 1,
                    total: total.clone(),
                    notes: row.notes(),
                });
            }
            Ok(total)
        });
        if let Ok(total) = &total {
            let latest = PartialTotal { terms, total: total.clone(), notes: row.notes() };
            self.partial_totals.keep(key, checkpoints, latest);
        }
        row.add_notes(&earlier_notes);
        total
    }

    /// `total`, combined with the term of the reduction `id` at `position`.
    fn with_term(
        &mut self,
        id: Id,
        total: Enclosed<R>,
        position: Integer,
        inputs: Inputs,
        row: &mut RowState,
    ) -> Attempted<Enclosed<R>> {
        let Node::Reduce { combine, variable, body, .. } = self.graph[id] else {
            unreachable!("the node is a reduction")
        };
        self.partial_totals.terms += 1;
        self.set_variable(variable, position, row);
        let term = self.value(body, inputs, row)?;
        row.left_range |= term.as_real().is_some_and(Enclosure::is_beyond);
        R::apply(combine, &[total, term], self.precision)
    }

    /// A part stands in the key as its value if that is plain, and else as all that it is computed from.
    fn series_key(
        &mut self,
        reduction: Id,
        shape: &SeriesShape,
        first: Integer,
        inputs: Inputs,
        row: &mut RowState,
    ) -> Attempted<SeriesKey> {
        let mut words = vec![Some(Number::Int(first))];
        for part in &shape.parts {
            if part.is_always_read
                && let Some(number) = plain_number(&self.value(part.id, inputs, row)?)
            {
                words.push(Some(number));
                continue;
            }
            words.push(None);
            if part.reads_state {
                words.push(Some(Number::int(row.next_epoch())));
            }
            match &part.coordinates {
                Some(coordinates) => {
                    for &id in coordinates {
                        words.push(Some(self.value(id, inputs, row)?.number()));
                    }
                }
                None => words.push(Some(Number::int(row.number as u64))),
            }
            for level in 0..MAX_LEVELS as u32 {
                if self.graph.varies_with(part.id, level) {
                    words.push(Some(Number::Int(self.variable(level))));
                }
            }
        }
        for &(source, flush) in &row.flushes {
            words.extend([source as u64, flush as u64].map(|word| Some(Number::int(word))));
        }
        Ok(SeriesKey { reduction, words })
    }
}
