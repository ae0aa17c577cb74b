//! The rows of inputs of a case: combinations of hard values first, then random ones.

use super::column::{ColumnValues, RunStage, StretchKeys, Style, VECTOR_ROWS};
use super::combinations::{Combinations, Coverage};
use super::hard::CORE;
use crate::value::hash;
use std::ops::Range;

/// Rows are made this many at a time: a whole number of blocks, and of vectors of every width.
pub const PAGE: usize = 3072;
/// The rows that share a style of drawing.
const STRETCH: usize = 96;
/// After this many random rows, a run turns to covering as many different values as it can.
const EARLY_ROWS: u64 = 1024 * PAGE as u64;
const EXHAUSTIVE_ROWS: u64 = 1 << 32;
/// The most rows that one layout of hard combinations takes.
const MAX_HARD_ROWS: u64 = 1 << 20;

/// The bits of each column.
pub type Page = Vec<Vec<u64>>;

/// How many rows a case has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Rows(u64),
    /// Every combination, or as many samples as the largest space that is enumerated.
    Exhaustive {
        /// The elements in a row.
        lanes: u64,
    },
}

pub struct Generator {
    pub(super) columns: Vec<ColumnValues>,
    /// What the first rows hold, one after another.
    combinations: Vec<Combinations>,
    pub(super) key: u64,
    pub rows: u64,
}

/// Up to 9/16 of the rows put hard combinations in every lane, and some more try further ones once.
/// At least 5/16 are left for random values.
fn leading_combinations(
    columns: &[ColumnValues],
    has_vectors: bool,
    rows: u64,
) -> Vec<Combinations> {
    let mut leading = Vec::new();
    if has_vectors {
        let budget = (rows / 16 * 9).min(MAX_HARD_ROWS);
        let counts = CORE as u64 / 2..=512;
        leading.extend(Combinations::of_hard_values(
            columns,
            Coverage::HardInEveryLane,
            counts,
            budget,
        ));
    }
    let taken = leading.iter().map(|combinations| combinations.rows).sum();
    let budget = (rows - rows * 5 / 16).saturating_sub(taken).min(rows / 2);
    leading.extend(Combinations::complete(columns, budget).or_else(|| {
        Combinations::of_hard_values(
            columns,
            Coverage::HardOnce,
            2..=1 << 16,
            budget.min(MAX_HARD_ROWS),
        )
    }));
    leading
}

impl Generator {
    /// With `has_vectors`, hard values are rotated through the lanes.
    pub(super) fn new(
        columns: Vec<ColumnValues>,
        has_vectors: bool,
        amount: Amount,
        key: u64,
    ) -> Generator {
        let longest_list =
            columns.iter().map(|column| column.listed.len() as u64).max().unwrap_or(0);
        if longest_list > 0 && columns.iter().all(|column| !column.listed.is_empty()) {
            return Generator { columns, combinations: Vec::new(), key, rows: longest_list };
        }
        let rows = match amount {
            Amount::Rows(rows) => rows,
            Amount::Exhaustive { lanes } => {
                // Periods are rounded up to whole vectors, which takes a few more rows.
                let budget = EXHAUSTIVE_ROWS + (EXHAUSTIVE_ROWS >> 8);
                if longest_list == 0
                    && let Some(all) = Combinations::complete(&columns, budget)
                {
                    return Generator { columns, key, rows: all.rows, combinations: vec![all] };
                }
                EXHAUSTIVE_ROWS / lanes
            }
        };
        let combinations = leading_combinations(&columns, has_vectors, rows);
        Generator { columns, combinations, key, rows }
    }

    pub(super) fn new_page(&self) -> Page {
        vec![vec![0; PAGE]; self.columns.len()]
    }

    /// Fills the first `count` rows of `page`, the page that starts at row `first`.
    pub(super) fn fill(&self, first: u64, count: usize, page: &mut Page) {
        let combined = self.fill_combinations(first, count, page);

        let key = hash(self.key, first);
        let first_random: u64 = self.combinations.iter().map(|leading| leading.rows).sum();
        let first_late = first_random.next_multiple_of(PAGE as u64) + EARLY_ROWS;
        let stage = if first < first_late { RunStage::Early } else { RunStage::Late };
        match &self.columns[..] {
            [only] if (first_late..self.rows).contains(&first) && only.scalar.size() <= 4 => {
                only.sweep(key, first - first_late, self.rows - first_late, &mut page[0][..count]);
            }
            _ => self.draw(key, stage, combined..count, page),
        }

        for (column, out) in self.columns.iter().zip(page) {
            if !column.listed.is_empty() {
                let start = (first % column.listed.len() as u64) as usize;
                let in_turn = column.listed.iter().cycle().skip(start);
                for (bits, value) in out[..count].iter_mut().zip(in_turn) {
                    *bits = *value;
                }
            }
        }
    }

    /// Fills those of the page's rows that hold combinations, and says how many they are.
    fn fill_combinations(&self, first: u64, count: usize, page: &mut Page) -> usize {
        let mut start = 0;
        let mut done = 0;
        for combinations in &self.combinations {
            let row = first + done as u64;
            let end = start + combinations.rows;
            let length = end.saturating_sub(row).min((count - done) as u64) as usize;
            if length > 0 {
                for (index, out) in page.iter_mut().enumerate() {
                    combinations.fill(
                        &self.columns,
                        index,
                        row - start,
                        &mut out[done..][..length],
                    );
                }
            }
            start = end;
            done += length;
        }
        done
    }

    /// Fills some rows of `page` at random.
    pub(super) fn draw(&self, key: u64, stage: RunStage, rows: Range<usize>, page: &mut Page) {
        // Scalars come first, so that vectors can be drawn next to them.
        let mut order: Vec<usize> = (0..self.columns.len()).collect();
        order.sort_by_key(|&index| !self.columns[index].per_vector);
        for (position, &index) in order.iter().enumerate() {
            let scalar = self.columns[index].scalar;
            let mut out = std::mem::take(&mut page[index]);
            let earlier: Vec<&[u64]> = (order[..position].iter().rev())
                .filter(|&&other| self.columns[other].scalar == scalar)
                .take(2)
                .map(|&other| &page[other][..])
                .collect();
            for start in rows.clone().step_by(STRETCH) {
                let stretch = start..rows.end.min(start + STRETCH);
                let shared = hash(key, start as u64);
                let keys = StretchKeys { own: hash(shared, 1 + index as u64), shared };
                let beside =
                    [0, 1].map(|n| earlier.get(n).map_or(&[][..], |bits| &bits[stretch.clone()]));
                draw_stretch(
                    &self.columns[index],
                    keys,
                    stage,
                    &beside[..earlier.len()],
                    &mut out[stretch],
                );
            }
            page[index] = out;
        }
    }
}

fn draw_stretch(
    column: &ColumnValues,
    keys: StretchKeys,
    stage: RunStage,
    earlier: &[&[u64]],
    out: &mut [u64],
) {
    if column.listed.is_empty() {
        // In three stretches of four, all columns have the same style.
        let has_own_style = keys.shared >> 8 & 3 == 0;
        let random = if has_own_style { keys.own >> 8 } else { keys.shared };
        column.draw(Style::choose(random, stage), keys, earlier, out);
    } else {
        for (position, bits) in (0..).zip(&mut *out) {
            *bits = column.listed[hash(keys.own, position) as usize % column.listed.len()];
        }
    }
    if column.per_vector {
        for vector in out.chunks_mut(VECTOR_ROWS) {
            vector.fill(vector[0]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::hard;
    use crate::spec::model::{Column, Domain};
    use crate::value::Scalar;
    use std::collections::HashSet;

    fn column(scalar: Scalar, domain: Domain) -> Column {
        Column { scalar, domain, per_vector: false }
    }

    fn any(scalar: Scalar) -> Column {
        column(scalar, Domain::default())
    }

    fn generator(columns: &[Column], has_vectors: bool, amount: Amount) -> Generator {
        let values = columns.iter().map(|column| ColumnValues::new(column, &[])).collect();
        Generator::new(values, has_vectors, amount, 1)
    }

    fn all_rows(generator: &Generator) -> Vec<Vec<u64>> {
        let mut page = generator.new_page();
        let mut rows = Vec::new();
        for first in (0..generator.rows).step_by(PAGE) {
            let count = PAGE.min((generator.rows - first) as usize);
            generator.fill(first, count, &mut page);
            rows.extend((0..count).map(|row| page.iter().map(|bits| bits[row]).collect()));
        }
        rows
    }

    #[test]
    fn an_exhaustive_run_has_each_combination_once() {
        let columns = [any(Scalar::Char), any(Scalar::Uchar)];
        let rows = all_rows(&generator(&columns, true, Amount::Exhaustive { lanes: 1 }));
        assert_eq!(rows.len(), 1 << 16);
        assert_eq!(rows.iter().collect::<HashSet<_>>().len(), 1 << 16);
    }

    #[test]
    fn each_pair_of_core_values_visits_every_lane_of_an_even_width() {
        let columns = [any(Scalar::Float), any(Scalar::Float)];
        let rows = all_rows(&generator(&columns, true, Amount::Rows(1 << 14)));
        let core = &hard::of(Scalar::Float).bits[..CORE];
        for width in [2, 4, 8, 16] {
            let in_core =
                |(_, row): &(usize, &Vec<u64>)| row.iter().all(|bits| core.contains(bits));
            let visits: HashSet<_> = rows
                .iter()
                .enumerate()
                .filter(in_core)
                .map(|(at, row)| (at % width, row))
                .collect();
            assert_eq!(visits.len(), CORE * CORE * width);
        }
    }

    #[test]
    fn values_keep_to_their_range_and_scalars_to_their_vector() {
        let range = [1f32, 2.5].map(|end| u64::from(end.to_bits()));
        let columns = [
            column(Scalar::Float, Domain { range: Some(range), ..Domain::default() }),
            Column { per_vector: true, ..any(Scalar::Int) },
        ];
        let rows = all_rows(&generator(&columns, true, Amount::Rows(8 * PAGE as u64)));
        assert!(rows.iter().all(|row| (range[0]..=range[1]).contains(&row[0])));
        assert!(range.iter().all(|&end| rows.iter().any(|row| row[0] == end)));
        assert!(
            rows.chunks(VECTOR_ROWS).all(|vector| vector.iter().all(|row| row[1] == vector[0][1]))
        );
    }

    /// A digest of pages from the start, the middle and the end of a run.
    fn digest(generator: &Generator) -> u64 {
        let pages = generator.rows.div_ceil(PAGE as u64);
        let mut page = generator.new_page();
        let mut digest = generator.rows;
        for index in [0, 1, pages / 16, pages / 2, pages * 5 / 8, pages * 7 / 8, pages - 1] {
            generator.fill(index * PAGE as u64, PAGE, &mut page);
            digest = page.iter().flatten().fold(digest, |digest, &bits| hash(digest, bits));
        }
        digest
    }

    /// Baselines count wrong elements, so they hold only while the inputs stay the same.
    #[test]
    fn a_seed_gives_the_same_inputs_in_every_release() {
        let mut digests = [0; 3];
        for scalar in Scalar::ALL {
            let range = [3, 100].map(|bits: u64| bits << (scalar.bits() - 8));
            let ranged =
                Domain { range: Some(range), hard: vec![range[0] + 9], ..Domain::default() };
            let finite = Domain { finite_only: true, ..Domain::default() };
            let listed = Domain { listed: vec![1, 5, 2], ..Domain::default() };
            let shapes = [
                vec![any(scalar)],
                vec![any(scalar), column(scalar, finite), any(scalar)],
                vec![column(scalar, ranged), Column { per_vector: true, ..any(scalar) }],
                vec![column(Scalar::Int, listed), any(scalar)],
            ];
            let amounts =
                [Amount::Rows(10_000), Amount::Rows(1 << 23), Amount::Exhaustive { lanes: 1 }];
            for (index, columns) in shapes.iter().enumerate() {
                for (total, amount) in digests.iter_mut().zip(amounts) {
                    *total = hash(*total, digest(&generator(columns, index != 3, amount)));
                }
            }
        }
        assert_eq!(digests, [3651191402789211251, 3906296822582495227, 6092518556361973942]);
    }
}
