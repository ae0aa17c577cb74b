//! The rows of inputs of a case: combinations of hard values first, then random ones.

use super::hard::CORE;
use super::random::{Keys, Source, Style, hash};
use crate::spec::model::Column;
use crate::value::simd::vectorized;

/// Rows are made this many at a time: a whole number of blocks, and of vectors of every width.
pub const PAGE: usize = 3072;
/// A scalar argument keeps its value for this many rows, so that all widths can share the rows.
pub(super) const VECTOR_ROWS: usize = 48;
/// Sixteen combinations, rotated one step at a time, visit every lane of every width.
const TILE: u64 = 16 * 18;
/// The rows that share a style of drawing.
const STRETCH: usize = 96;
/// After this many random rows, a run turns to covering as many different values as it can.
const MIXED_ROWS: u64 = 1024 * PAGE as u64;
const EXHAUSTIVE_ROWS: u64 = 1 << 32;

/// The bits of each column.
pub type Page = Vec<Vec<u64>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Rows(u64),
    /// Every combination, or as many samples as the largest space that is enumerated.
    Exhaustive {
        /// The elements in a row.
        lanes: u64,
    },
}

/// Every combination of the first so many values of each column.
#[derive(Default)]
struct Product {
    radices: Vec<u64>,
    /// Rows for each combination of the per-vector columns.
    period: u64,
    rows: u64,
    /// Whether it is laid out in tiles.
    in_every_lane: bool,
    /// Whether the values are all those of the range, not the hard ones.
    complete: bool,
}

pub struct Generator {
    pub(super) sources: Vec<Source>,
    products: Vec<Product>,
    pub(super) key: u64,
    pub rows: u64,
}

impl Product {
    /// `None` if it has more than `budget` rows.
    fn new(
        sources: &[Source],
        radix: impl Fn(&Source) -> u64,
        in_every_lane: bool,
        budget: u64,
    ) -> Option<Product> {
        let radices: Vec<u64> =
            sources.iter().map(|s| if s.listed.is_empty() { radix(s) } else { 1 }).collect();
        let combinations = |per_vector: bool| {
            let mut chosen =
                sources.iter().zip(&radices).filter(|(source, _)| source.per_vector == per_vector);
            chosen.try_fold(1u64, |product, (_, &radix)| {
                product.checked_mul(radix).filter(|&n| n <= budget)
            })
        };
        let period = match combinations(false)? {
            lanes if in_every_lane => lanes.div_ceil(16) * TILE,
            lanes if sources.iter().any(|source| source.per_vector) => {
                lanes.next_multiple_of(VECTOR_ROWS as u64)
            }
            lanes => lanes,
        };
        let rows = period.checked_mul(combinations(true)?).filter(|&rows| rows <= budget)?;
        Some(Product { radices, period, rows, in_every_lane, complete: false })
    }

    fn complete(sources: &[Source], budget: u64) -> Option<Product> {
        Some(Product {
            complete: true,
            ..Product::new(sources, |source| source.span.saturating_add(1), false, budget)?
        })
    }

    /// The product of as many hard values as fit, from `least` to `most` of each column.
    fn largest(
        sources: &[Source],
        in_every_lane: bool,
        least: u64,
        most: u64,
        budget: u64,
    ) -> Option<Product> {
        let with = |values: u64| {
            Product::new(sources, |s| values.min(s.hard.len() as u64), in_every_lane, budget)
        };
        let (mut fits, mut too_many) = (least, most + 1);
        while too_many - fits > 1 {
            let middle = (fits + too_many) / 2;
            *if with(middle).is_some() { &mut fits } else { &mut too_many } = middle;
        }
        with(fits)
    }

    /// Fills `out` with one column from row `first` of the product.
    fn fill(&self, sources: &[Source], column: usize, first: u64, out: &mut [u64]) {
        let (source, radix) = (&sources[column], self.radices[column]);
        let before = sources
            .iter()
            .zip(&self.radices)
            .take(column)
            .filter(|(other, _)| other.per_vector == source.per_vector);
        let step: u64 = before.map(|(_, radix)| radix).product();
        let (scalar, first_rank) = (source.scalar, source.first_rank);
        let value = |digit: u64| {
            if self.complete {
                scalar.unrank(first_rank + digit)
            } else {
                source.hard[digit as usize]
            }
        };
        let mut done = 0;
        while done < out.len() {
            let row = first + done as u64;
            let (within, rest) = (row % self.period, &mut out[done..]);
            let room = (self.period - within).min(rest.len() as u64);
            let length = if source.per_vector {
                rest[..room as usize].fill(value(row / self.period / step % radix));
                room
            } else if self.in_every_lane {
                let values: [u64; 16] =
                    std::array::from_fn(|n| value((within / TILE * 16 + n as u64) / step % radix));
                let length = room.min(TILE - within % TILE);
                (within % TILE..)
                    .zip(&mut rest[..length as usize])
                    .for_each(|(at, bits)| *bits = values[((at + at / 16) % 16) as usize]);
                length
            } else if step == 1 {
                let (digit, length) = (within % radix, room.min(radix - within % radix));
                let rest = &mut rest[..length as usize];
                match self.complete {
                    true => vectorized(
                        #[inline(always)]
                        || {
                            rest.iter_mut().enumerate().for_each(|(n, bits)| {
                                *bits = scalar.unrank(first_rank + digit + n as u64)
                            })
                        },
                    ),
                    false => rest.copy_from_slice(&source.hard[digit as usize..][..rest.len()]),
                }
                length
            } else {
                let length = room.min(step - within % step);
                rest[..length as usize].fill(value(within / step % radix));
                length
            };
            done += length as usize;
        }
    }
}

impl Generator {
    /// `extra` gives further hard values for a column.
    pub fn new(
        columns: &[Column],
        has_vectors: bool,
        amount: Amount,
        key: u64,
        extra: impl Fn(&Column) -> Vec<u64>,
    ) -> Generator {
        let sources: Vec<Source> = columns
            .iter()
            .map(|c| Source::new(c.scalar, &c.domain, c.per_vector, &extra(c)))
            .collect();
        let whole = |rows, products| Generator { sources: Vec::new(), products, key, rows };
        let listed = sources.iter().map(|source| source.listed.len() as u64);
        let generator = match amount {
            _ if listed.clone().min().is_some_and(|shortest| shortest > 0) => {
                whole(listed.max().unwrap_or(1), Vec::new())
            }
            Amount::Exhaustive { .. }
                if let Some(all) =
                    Product::complete(&sources, EXHAUSTIVE_ROWS + (EXHAUSTIVE_ROWS >> 8))
                        .filter(|_| listed.clone().all(|length| length == 0)) =>
            {
                whole(all.rows, vec![all])
            }
            Amount::Exhaustive { lanes } => whole(
                EXHAUSTIVE_ROWS / lanes,
                Self::hard_products(&sources, has_vectors, EXHAUSTIVE_ROWS / lanes),
            ),
            Amount::Rows(rows) => whole(rows, Self::hard_products(&sources, has_vectors, rows)),
        };
        Generator { sources, ..generator }
    }

    /// Up to 9/16 of the rows put hard combinations in every lane, and some more try further ones once.
    fn hard_products(sources: &[Source], has_vectors: bool, rows: u64) -> Vec<Product> {
        let budget = (rows / 16 * 9).min(1 << 20);
        let in_lanes = has_vectors
            .then(|| Product::largest(sources, true, CORE as u64 / 2, 512, budget))
            .flatten();
        let left = (rows - rows * 5 / 16)
            .saturating_sub(in_lanes.as_ref().map_or(0, |product| product.rows));
        let once = Product::complete(sources, left.min(rows / 2)).or_else(|| {
            Product::largest(sources, false, 2, 1 << 16, left.min(rows / 2).min(1 << 20))
        });
        in_lanes.into_iter().chain(once).collect()
    }

    pub fn new_page(&self) -> Page {
        vec![vec![0; PAGE]; self.sources.len()]
    }

    /// Fills the first `count` rows of `page`, the page that starts at row `first`.
    pub fn fill(&self, first: u64, count: usize, page: &mut Page) {
        let (mut start, mut done) = (0, 0);
        for product in &self.products {
            let length = (start + product.rows)
                .saturating_sub(first + done as u64)
                .min((count - done) as u64) as usize;
            for (column, out) in page.iter_mut().enumerate().filter(|_| length > 0) {
                product.fill(
                    &self.sources,
                    column,
                    first + done as u64 - start,
                    &mut out[done..done + length],
                );
            }
            (start, done) = (start + product.rows, done + length);
        }
        let (key, late) = (hash(self.key, first), start.next_multiple_of(PAGE as u64) + MIXED_ROWS);
        match &self.sources[..] {
            [only] if (late..self.rows).contains(&first) && only.scalar.size() <= 4 => {
                only.sweep(key, first - late, self.rows - late, &mut page[0][..count]);
            }
            _ => self.draw(key, first >= late, done..count, page),
        }
        for (source, out) in
            self.sources.iter().zip(page).filter(|(source, _)| !source.listed.is_empty())
        {
            let values =
                source.listed.iter().cycle().skip((first % source.listed.len() as u64) as usize);
            out[..count].iter_mut().zip(values).for_each(|(bits, value)| *bits = *value);
        }
    }

    /// Fills some rows of `page` at random.
    pub(super) fn draw(&self, key: u64, long: bool, rows: std::ops::Range<usize>, page: &mut Page) {
        // Scalars come first, so that vectors can be drawn next to them.
        let mut order: Vec<usize> = (0..self.sources.len()).collect();
        order.sort_by_key(|&column| !self.sources[column].per_vector);
        for (position, &column) in order.iter().enumerate() {
            let (source, mut out) = (&self.sources[column], std::mem::take(&mut page[column]));
            let earlier = order[..position]
                .iter()
                .rev()
                .filter(|&&other| self.sources[other].scalar == source.scalar);
            let earlier: Vec<usize> = earlier.take(2).copied().collect();
            for start in rows.clone().step_by(STRETCH) {
                let stretch = start..rows.end.min(start + STRETCH);
                let shared = hash(key, start as u64);
                let keys = Keys { own: hash(shared, 1 + column as u64), shared };
                let style =
                    Style::choose(if shared >> 8 & 3 == 0 { keys.own >> 8 } else { shared }, long);
                let rows_of = |n: usize| {
                    earlier.get(n).map_or(&[][..], |&other| &page[other][stretch.clone()])
                };
                let out = &mut out[stretch.clone()];
                match &source.listed[..] {
                    [] => source.draw(style, keys, &[rows_of(0), rows_of(1)][..earlier.len()], out),
                    listed => (0..).zip(&mut *out).for_each(|(n, bits)| {
                        *bits = listed[hash(keys.own, n) as usize % listed.len()]
                    }),
                }
                if source.per_vector {
                    out.chunks_mut(VECTOR_ROWS).for_each(|vector| vector.fill(vector[0]));
                }
            }
            page[column] = out;
        }
    }
}
