//! Random values of one column, drawn in ways that find faults.
//!
//! One random number serves several choices, each of which takes other bits of it.

use super::hard::{self, CORE};
use crate::spec::model::{Column, Domain};
use crate::value::simd::vectorized;
use crate::value::{Format, Scalar, below, hash, power_of_two, with_format};
use indexmap::IndexSet;
use std::borrow::Cow;

/// A scalar argument keeps its value for this many rows, so that all widths can share the rows.
pub(super) const VECTOR_ROWS: usize = 48;

/// How a stretch of rows is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Style {
    /// Any bit pattern.
    Bits,
    /// Of a size that all columns of the row share.
    LikeSize,
    /// Within a few binades of 1, or a short integer.
    Moderate,
    /// Small whole numbers, halves and quarters; and values halfway between those of narrower types.
    FewBits,
    /// Evenly over the range, or from -1 to 1.
    Even,
    /// One of the first hard values.
    Core,
    /// Any hard value.
    Hard,
    /// Some steps away from a hard value.
    NearLandmark,
    /// Equal, adjacent or opposite to the previous column.
    Related,
    /// Next to minus the product of the previous two columns.
    Cancelling,
}

/// How far a run has come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RunStage {
    Early,
    /// The hard values have all been seen, and would only repeat.
    Late,
}

impl Style {
    pub fn choose(random: u64, stage: RunStage) -> Style {
        use Style::*;
        #[rustfmt::skip]
        const MIX: [Style; 16] = [
            Bits, Bits, Bits, LikeSize, LikeSize, LikeSize, Moderate, Moderate,
            FewBits, Even, Core, Hard, NearLandmark, NearLandmark, Related, Cancelling,
        ];
        let skips_hard_values = stage == RunStage::Late && random >> 4 & 15 != 0;
        match MIX[random as usize % MIX.len()] {
            Core | Hard | NearLandmark if skips_hard_values => Bits,
            style => style,
        }
    }
}

/// What can be drawn for one column.
pub(super) struct ColumnValues {
    pub scalar: Scalar,
    /// Whether it keeps each value for [`VECTOR_ROWS`] rows.
    pub per_vector: bool,
    /// If not empty, the only values.
    pub listed: Vec<u64>,
    pub hard: Cow<'static, [u64]>,
    /// How many of the hard values are worth drawing near to.
    landmarks: usize,
    /// The rank of the least value.
    pub first_rank: u64,
    /// How many values there are after the least.
    pub span: u64,
    /// Whether the spec gave a range.
    ranged: bool,
}

/// The keys of one stretch of rows.
#[derive(Clone, Copy)]
pub(super) struct StretchKeys {
    /// That of the column.
    pub own: u64,
    /// The one that all columns have, for the choices that they make together.
    pub shared: u64,
}

/// Fills `out` in a vectorized loop, from each position and its random number.
macro_rules! each_value {
    ($out:expr, $key:expr, |$position:pat_param, $random:pat_param| $value:expr) => {{
        let out = &mut *$out;
        vectorized(
            #[inline(always)]
            move || {
                for (position, bits) in out.iter_mut().enumerate() {
                    let $position = position;
                    let $random = hash($key, position as u64);
                    *bits = $value;
                }
            },
        )
    }};
}

/// The value so many steps up or down.
#[inline(always)]
fn stepped(scalar: Scalar, bits: u64, steps: i64) -> u64 {
    scalar.unrank(scalar.rank(bits).wrapping_add_signed(steps) & scalar.mask())
}

/// A value at most two steps from `bits`.
#[inline(always)]
fn nudged(scalar: Scalar, bits: u64, random: u64) -> u64 {
    stepped(scalar, bits, below(random, 5) as i64 - 2)
}

impl ColumnValues {
    /// Values that can only be drawn evenly.
    pub fn without_hard_values(scalar: Scalar, domain: &Domain) -> ColumnValues {
        let ends = match scalar.format() {
            Some(format) if domain.finite_only && domain.range.is_none() => {
                Some([format.encode(-format.max()), format.encode(format.max())])
            }
            _ => domain.range,
        };
        let [first_rank, last_rank] =
            ends.map_or([0, scalar.mask()], |ends| ends.map(|end| scalar.rank(end)));
        ColumnValues {
            scalar,
            per_vector: false,
            listed: domain.listed.clone(),
            hard: Cow::default(),
            landmarks: 0,
            first_rank,
            span: last_rank - first_rank,
            ranged: domain.range.is_some(),
        }
    }

    /// `extra` are further hard values, which come with their neighbours as the domain's own do.
    pub fn new(column: &Column, extra: &[u64]) -> ColumnValues {
        let scalar = column.scalar;
        let mut values = ColumnValues::without_hard_values(scalar, &column.domain);
        values.per_vector = column.per_vector;

        let mut own = Vec::new();
        if values.is_restricted() {
            own.extend([0, values.span].map(|step| scalar.unrank(values.first_rank + step)));
        }
        own.extend(column.domain.hard.iter().chain(extra));
        let usual = hard::of(scalar);
        if own.is_empty() {
            return ColumnValues {
                hard: (&usual.bits).into(),
                landmarks: usual.landmarks,
                ..values
            };
        }

        // The spec's own values come right after the type's core.
        let mut leading: IndexSet<u64> = usual.bits[..CORE].iter().chain(&own).copied().collect();
        leading.extend(own.iter().flat_map(|&bits| hard::neighbours(scalar, bits, 2)));
        leading.extend(&usual.bits[CORE..usual.landmarks]);
        leading.retain(|&bits| values.contains(bits));
        let trailing = usual.bits[usual.landmarks..].iter().filter(|&&bits| values.contains(bits));
        let hard = leading.iter().chain(trailing).copied().collect();
        ColumnValues { hard, landmarks: leading.len(), ..values }
    }

    /// Whether some values of the type are left out.
    fn is_restricted(&self) -> bool {
        self.span < self.scalar.mask()
    }

    /// Whether a value is within the range.
    #[inline(always)]
    pub fn contains(&self, bits: u64) -> bool {
        self.scalar.rank(bits).wrapping_sub(self.first_rank) <= self.span
    }

    /// Fills `out`; `earlier` are the columns of this type drawn before, the latest first.
    pub fn draw(&self, style: Style, keys: StretchKeys, earlier: &[&[u64]], out: &mut [u64]) {
        let key = keys.own;
        match (style, earlier, self.scalar.format()) {
            (Style::Bits, ..) => each_value!(out, key, |_, random| random),
            (Style::Core, ..) => pick(&self.hard[..self.hard.len().min(2 * CORE)], key, out),
            (Style::Hard, ..) => pick(&self.hard, key, out),
            (Style::NearLandmark, ..) => self.near_landmarks(key, out),
            (Style::Related, [previous, ..], _) | (Style::Cancelling, [previous], _) => {
                related(self.scalar, style, previous, key, out)
            }
            (Style::Cancelling, [b, a, ..], Some(format)) => {
                let scalar = self.scalar;
                with_format!(format, F => each_value!(out, key, |position, random| {
                    let product = -F.decode(a[position]) * F.decode(b[position]);
                    nudged(scalar, F.nearest_bits(product), random)
                }))
            }
            (Style::Even, ..) => self.evenly(key, out),
            (Style::Moderate | Style::FewBits, ..) if self.ranged && key & 1 == 0 => {
                self.evenly(key, out)
            }
            (_, _, Some(format)) => {
                with_format!(format, F => each_value!(out, key, |position, random| {
                    sized_float(F, style, random, hash(keys.shared, position as u64))
                }))
            }
            (_, _, None) => sized_integers(self.scalar, style, keys, out),
        }
        self.confine(hash(key, 1 << 40), out);
    }

    fn near_landmarks(&self, key: u64, out: &mut [u64]) {
        let scalar = self.scalar;
        let landmarks = self.landmarks;
        let hard = &self.hard[..];
        let most_bits = scalar.format().map_or(scalar.bits() / 2, |f| f.precision as u32 - 2);
        each_value!(out, key, |_, random| {
            // Half come from the front of the list, where a spec's own values are.
            let among = if random & 1 == 0 { landmarks.min(4 * CORE) } else { landmarks };
            let steps = hash(random, 1) as i64 >> (62 - below(random << 20, most_bits));
            stepped(scalar, hard[below(random, among as u32) as usize], steps)
        })
    }

    /// Replaces what is out of range, and makes NaNs quiet: OpenCL need not support the others.
    pub fn confine(&self, key: u64, out: &mut [u64]) {
        let format = self.scalar.format();
        let infinity = format.map_or(u64::MAX, |format| format.encode(f64::INFINITY));
        let quiet_bit = format.map_or(0, |format| 1 << (format.precision - 2));
        let mask = self.scalar.mask();
        vectorized(
            #[inline(always)]
            || {
                for bits in out.iter_mut() {
                    let is_nan = *bits & (mask >> 1) > infinity;
                    *bits = *bits & mask | if is_nan { quiet_bit } else { 0 };
                }
            },
        );
        if self.is_restricted() {
            for (position, bits) in (0..).zip(out) {
                if !self.contains(*bits) {
                    *bits = self.by_rank(hash(key, position));
                }
            }
        }
    }

    /// Cuts the range into `total` strata, and draws one value from each, from stratum `first` on.
    /// The type has at most 32 bits, so that `f64` holds every rank.
    pub fn sweep(&self, key: u64, first: u64, total: u64, out: &mut [u64]) {
        let ColumnValues { scalar, first_rank, span, .. } = *self;
        let stratum = (span as f64 + 1.0) / total as f64;
        let start = first as f64;
        each_value!(out, key, |position, random| {
            let fraction = f64::from((random >> 33) as i32) * power_of_two(-31);
            let place = start + f64::from(position as i32) + fraction;
            // Adding 2^52 leaves the rank in the low bits. A cast would not vectorize on AVX2.
            let rank = ((place * stratum).floor() + power_of_two(52)).to_bits() & ((1 << 52) - 1);
            scalar.unrank(first_rank + rank.min(span))
        });
        self.confine(key, out);
    }

    /// Any bit pattern of the range, each as likely as the next.
    fn by_rank(&self, random: u64) -> u64 {
        let step = (u128::from(random) * (u128::from(self.span) + 1)) >> 64;
        self.scalar.unrank(self.first_rank + step as u64)
    }

    /// Evenly by value over the range. Floats that have none are from -1 to 1.
    pub fn evenly(&self, key: u64, out: &mut [u64]) {
        let Some(format) = self.scalar.format() else {
            return each_value!(out, key, |_, random| self.by_rank(random));
        };
        let end =
            |rank: u64| format.decode(self.scalar.unrank(rank)).clamp(-format.max(), format.max());
        let low = if self.ranged { end(self.first_rank) } else { -1.0 };
        let high = if self.ranged { end(self.first_rank + self.span) } else { 1.0 };
        with_format!(format, F => each_value!(out, key, |_, random| {
            let unit = (random >> 11) as i64 as f64 * power_of_two(-53);
            F.nearest_bits(unit.mul_add(high, (1.0 - unit) * low).max(low).min(high))
        }));
    }
}

fn pick(among: &[u64], key: u64, out: &mut [u64]) {
    each_value!(out, key, |_, random| among[below(random, among.len() as u32) as usize])
}

/// Values near those of `previous`, or near their negations.
fn related(scalar: Scalar, style: Style, previous: &[u64], key: u64, out: &mut [u64]) {
    each_value!(out, key, |position, random| {
        let same = previous[position];
        let opposite =
            if scalar.is_float() { same ^ 1 << (scalar.bits() - 1) } else { same.wrapping_neg() };
        let negates = random & 3 == 0 || style == Style::Cancelling;
        nudged(scalar, if negates { opposite & scalar.mask() } else { same }, random)
    })
}

/// Integers whose length in bits is the same in all columns of a row.
fn sized_integers(scalar: Scalar, style: Style, keys: StretchKeys, out: &mut [u64]) {
    let longest = if style == Style::LikeSize { scalar.bits() } else { scalar.bits().min(12) };
    each_value!(out, keys.own, |position, random| {
        let unused = 63 - below(hash(keys.shared, position as u64), longest);
        if scalar.is_unsigned() { random >> unused } else { (random as i64 >> unused) as u64 }
    })
}

/// A float of a size like the others of its row, or with few bits, or else of moderate size.
/// `shared` is the same in all columns of the row. Every choice is computed, so that none branches.
#[inline(always)]
fn sized_float(format: Format, style: Style, random: u64, shared: u64) -> u64 {
    let like_size = style == Style::LikeSize;
    let few_bits = style == Style::FewBits;
    let fraction_bits = format.precision as u32 - 1;
    let bias = format.max_exponent as u64;
    let more = hash(random, 1);

    let moderate = format.max_exponent.min(24) as u32;
    let usual_binade = bias - u64::from(moderate / 2) + below(more, moderate);
    let any_binade =
        (below(shared, 2 * bias as u32 + 1) + below(more, 4)).saturating_sub(2).min(2 * bias);
    let near_binade = bias - 4 + below(shared, 8) + (more & 1);
    let binade = if like_size & (shared & 1 == 0) { any_binade } else { usual_binade };
    let binade = if like_size & (shared & 3 == 1) { near_binade } else { binade };

    let sign_and_fraction = (2 * bias + 2) << fraction_bits | ((1 << fraction_bits) - 1);
    let dropped = if few_bits { below(more << 32, fraction_bits + 1) } else { 0 };
    let sized = (random & sign_and_fraction | binade << fraction_bits) >> dropped << dropped;

    let whole = f64::from(more as i32 >> (22 + (shared & 7)));
    let quarters = format.encode(whole * if shared & 8 == 0 { 1.0 } else { 0.25 });
    if few_bits & (shared & 16 == 0) { quarters } else { sized }
}
