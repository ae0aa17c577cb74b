//! How the elements of a kernel test's buffers appear in a report.

use crate::formula::{Exact, ScalarRead};
use crate::spec::model::{Argument, Kernel};
use crate::verify::record::{LimitSampling, RowLabels};
use crate::verify::tally::{AxisPosition, Cell, Sample, SamplePlace, Tally};

/// About so many elements of a buffer have their limit noted.
const SAMPLED_LIMITS: u64 = 4096;

/// One leaf of a buffer. A row is an element.
pub struct LeafLabels<'a> {
    pub test: &'a Kernel,
    pub argument: &'a Argument,
    pub leaf: usize,
}

/// The words for one wrong element.
pub struct MismatchText {
    pub expected: String,
    pub got: String,
}

/// The scalars that the last evaluation read outside its reductions, by the names that formulas have for them.
pub fn cells_read(test: &Kernel, exact: &Exact) -> Vec<Cell> {
    let slots = test.slots();
    let cell = |slot: usize, name: &str| {
        let &ScalarRead { scalar, bits, .. } =
            exact.row.reads.iter().find(|read| read.slot == slot)?;
        Some(Cell::new(name, scalar, bits))
    };
    let mut inputs = Vec::new();
    let mut results = Vec::new();
    for (position, argument) in test.arguments.iter().enumerate() {
        // One code says nothing of a sample of an image; its explanation names the texels.
        if argument.image().is_none() {
            inputs.extend(cell(slots.before(position), &argument.name));
            results.extend(cell(slots.after(position), &format!("got.{}", argument.name)));
        }
    }
    [inputs, results].concat()
}

/// The argument's name, and the path of the field that has this leaf, such as `particles.speed`.
pub fn field_name(argument: &Argument, leaf: usize) -> String {
    let mut name = argument.name.clone();
    for field in &argument.leaves[leaf].fields {
        name = format!("{name}.{field}");
    }
    name
}

/// Where an element is, such as `[2][7]`, if the buffer has several dimensions.
pub fn coordinates(argument: &Argument, row: usize) -> Option<Cell> {
    let shape = &argument.shape;
    let index = |axis: usize| {
        let stride: usize = shape[axis + 1..].iter().product();
        row / stride % shape[axis]
    };
    (shape.len() > 1).then(|| Cell::coordinates((0..shape.len()).map(index)))
}

impl LeafLabels<'_> {
    /// The coordinates, and which scalar of its field the leaf is, if that has several.
    fn position(&self, row: usize) -> Vec<Cell> {
        let leaves = &self.argument.leaves;
        let leaf = &leaves[self.leaf];
        let mut cells = Vec::from_iter(coordinates(self.argument, row));
        if leaves.iter().filter(|other| other.fields == leaf.fields).count() > 1 {
            cells.push(if leaf.fields.is_empty() {
                Cell::lane(self.leaf)
            } else {
                Cell::part(&leaf.path)
            });
        }
        cells
    }

    /// Counts a mismatch that no formula judged. `text` is asked for only if it becomes a sample.
    pub fn add_mismatch(&self, tally: &mut Tally, row: usize, text: impl FnOnce() -> MismatchText) {
        let place = self.place(row);
        let sample = tally.wants_sample(place).then(|| {
            let MismatchText { expected, got } = text();
            let SamplePlace { index, position } = place;
            let inputs = self.position(row);
            Sample { index, position, inputs, expected, got, ..Sample::default() }
        });
        tally.add_mismatch(sample, Vec::new);
    }
}

impl RowLabels for LeafLabels<'_> {
    fn place(&self, row: usize) -> SamplePlace {
        SamplePlace { index: row as u64, position: self.leaf }
    }

    fn inputs(&self, row: usize, exact: &Exact) -> Vec<Cell> {
        [self.position(row), cells_read(self.test, exact)].concat()
    }

    fn inputs_at_hand(&self, _: usize) -> Vec<Cell> {
        Vec::new()
    }

    fn on_axis(&self, row: usize) -> AxisPosition {
        AxisPosition { position: row as u64, last: self.argument.elements() as u64 - 1 }
    }

    fn sampling(&self) -> LimitSampling {
        // An odd step does not keep to one column of a buffer whose width is a power of two.
        LimitSampling { offset: 0, step: (self.argument.elements() as u64 / SAMPLED_LIMITS) | 1 }
    }
}
