//! Adds to the samples of a failure the elements that their formula read.

use super::inspection::Inspection;
use super::labels::coordinates;
use crate::formula::{ArrayKind, DefinedArray, Id, Trace, TracedRead};
use crate::spec::model::Argument;
use crate::value::Rounding;
use crate::verify::tally::{Cell, Sample};

/// Enough for a stencil of three by three.
const MAX_READS: usize = 9;

/// An entry of a host array, whose elements are counted flat.
fn entry_cell(array: &DefinedArray, read: TracedRead) -> Cell {
    let entry = read.offset / array.kind.size();
    let lanes = array.roots.len();
    let lane = if lanes > 1 { format!(".s{:x}", entry % lanes) } else { String::new() };
    let name = format!("{}[{}]{lane}", array.name, entry / lanes);
    match array.kind {
        ArrayKind::Stored(scalar) => {
            Cell::new(&name, scalar, read.value.to_bits(scalar, Rounding::NearestEven))
        }
        ArrayKind::Real | ArrayKind::Integer => Cell::text(&name, read.value),
    }
}

impl Inspection<'_> {
    /// The argument in a memory slot, and what a formula writes before its name.
    fn argument_in(&self, slot: usize) -> Option<(&'static str, &Argument)> {
        let slots = self.test.slots();
        let (prefix, position) =
            if slots.is_after(slot) { ("got.", slot - slots.after(0)) } else { ("", slot) };
        // One code says nothing of a sample of an image; its explanation names the texels.
        let argument = self.test.arguments.get(position).filter(|found| found.image().is_none())?;
        Some((prefix, argument))
    }

    /// Such as `x[3][17]`, with its value.
    fn cell_at(&self, read: TracedRead) -> Option<Cell> {
        let TracedRead { slot, offset, .. } = read;
        if let Some(array) = self.test.graph.arrays.get(slot) {
            return Some(entry_cell(array, read));
        }
        let (prefix, argument) = self.argument_in(slot)?;
        let size = argument.element.size();
        let row = offset / size;
        let leaf = argument.leaves.iter().find(|leaf| leaf.offset == offset % size)?;
        let index = match coordinates(argument, row) {
            Some(cell) => cell.value,
            None if argument.shape.is_empty() => String::new(),
            None => format!("[{row}]"),
        };
        let name = format!("{prefix}{}{index}{}", argument.name, leaf.path);
        Some(Cell::new(&name, leaf.scalar, leaf.scalar.read(self.memory[slot], offset)))
    }

    /// Notes in `sample` what the formula `root` reads in its row.
    pub(super) fn add_reads(&self, sample: &mut Sample, root: Id) {
        let mut trace = Trace::new(&self.test.graph, self.inputs(), sample.index as usize);
        let is_named =
            |slot| self.argument_in(slot).is_some() || self.test.graph.arrays.get(slot).is_some();
        let reads = trace.reads(root, MAX_READS, is_named);
        sample.reads = reads.scalars.into_iter().filter_map(|at| self.cell_at(at)).collect();
        sample.has_more_reads = reads.has_more && !sample.reads.is_empty();
    }
}
