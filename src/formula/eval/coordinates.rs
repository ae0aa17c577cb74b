//! How a node reads the number of the row. One that reads only some of an element's coordinates has
//! the same value in many rows.

use crate::formula::graph::{Graph, Id, Node};
use crate::reference::{IntegerOp, Op};
use crate::value::Number;

/// The row's number, divided and wrapped by constants.
#[derive(Clone, Copy)]
pub(super) struct Coordinate {
    /// The number of rows in all.
    rows: u64,
    /// The most values that it has.
    extent: u64,
    /// It changes only at multiples of this.
    pub period: u64,
}

impl Coordinate {
    pub fn of(graph: &Graph, id: Id) -> Option<Coordinate> {
        let (op, operands) = match &graph[id] {
            &Node::Row { rows } => return Some(Coordinate { rows, extent: rows, period: 1 }),
            Node::Apply(function, operands) => (function.op(), operands),
            _ => return None,
        };
        let Number::Int(by) = graph.as_constant(*operands.get(1)?)? else { return None };
        let by = u64::try_from(by).ok().filter(|&by| by > 0)?;
        let inner = || Coordinate::of(graph, operands[0]);
        if op == Op::Integer(IntegerOp::Remainder) {
            return inner().map(|inner| Coordinate { extent: inner.extent.min(by), ..inner });
        }
        let divisor = match op {
            Op::Divide => by,
            Op::Integer(IntegerOp::ShiftRight) if by < 64 => 1 << by,
            _ => return None,
        };
        let inner = inner()?;
        // A quotient of a wrapped number may also change where that wraps.
        let is_wrapped = inner.extent < inner.rows.div_ceil(inner.period);
        let period = if is_wrapped { inner.period } else { inner.period.checked_mul(divisor)? };
        Some(Coordinate { extent: inner.extent.div_ceil(divisor), period, ..inner })
    }
}

/// The coordinates through which `roots` read the row. `None` if they also read it in another way.
pub(super) fn coordinates_read(graph: &Graph, roots: &[Id]) -> Option<Vec<Id>> {
    let is_coordinate = |id: Id| Coordinate::of(graph, id).is_some();
    let descend = |id: Id| {
        if graph.varies_by_row(id) && !is_coordinate(id) {
            graph[id].operands()
        } else {
            Vec::new()
        }
    };
    let mut reached = graph.reachable(roots, descend);
    if reached.iter().any(|&id| reads_row_itself(graph, id) && !is_coordinate(id)) {
        return None;
    }
    reached.retain(|&id| is_coordinate(id));
    Some(reached)
}

/// Whether a node changes with the row although none of its operands does.
pub(super) fn reads_row_itself(graph: &Graph, id: Id) -> bool {
    graph.varies_by_row(id) && !graph[id].operands().iter().any(|&id| graph.varies_by_row(id))
}

/// Whether the `roots` have fewer combinations of values than there are rows.
pub(super) fn repeat_across_rows(graph: &Graph, roots: &[Id]) -> bool {
    let Some(ids) = coordinates_read(graph, roots) else { return false };
    let read: Vec<Coordinate> = ids.iter().filter_map(|&id| Coordinate::of(graph, id)).collect();
    let combinations = read.iter().fold(1u64, |product, own| product.saturating_mul(own.extent));
    read.iter().all(|coordinate| combinations < coordinate.rows)
}

/// Whether a node reads no coordinate that changes from each row to the next.
pub(super) fn is_same_in_neighbours(graph: &Graph, id: Id) -> bool {
    let is_slow =
        |&id: &Id| Coordinate::of(graph, id).is_some_and(|coordinate| coordinate.period > 1);
    coordinates_read(graph, &[id]).is_some_and(|ids| ids.iter().all(is_slow))
}
