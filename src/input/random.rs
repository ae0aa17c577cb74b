//! Random values of one column, drawn in ways that find faults.

use super::hard::{self, CORE};
use crate::spec::model::Domain;
use crate::value::simd::vectorized;
use crate::value::{Format, Scalar, power_of_two};
use crate::with_format;
use std::borrow::Cow;

/// The SplitMix64 generator, addressed by position.
#[inline(always)]
pub fn hash(key: u64, position: u64) -> u64 {
    let mixed = key.wrapping_add(position.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// A key that depends on `seed` and `name` alone, on every machine and in every release.
pub fn seed_for(seed: u64, name: &[u8]) -> u64 {
    name.iter().fold(hash(seed, name.len() as u64), |key, &byte| hash(key, u64::from(byte) + 1))
}

/// A number below `bound`, from the high half of `random`.
#[inline(always)]
fn below(random: u64, bound: u32) -> u64 {
    ((random >> 32) * u64::from(bound)) >> 32
}

/// The value so many steps up or down.
#[inline(always)]
fn stepped(scalar: Scalar, bits: u64, steps: i64) -> u64 {
    scalar.unrank(scalar.rank(bits).wrapping_add_signed(steps) & scalar.mask())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Style {
    Bits,
    /// Of a size that all columns of the row share.
    LikeSize,
    Moderate,
    /// Small whole numbers, halves and quarters; and values halfway between those of narrower types.
    FewBits,
    /// Evenly over the range, or from -1 to 1.
    Even,
    Core,
    Hard,
    NearLandmark,
    /// Equal, adjacent or opposite to the previous column.
    Related,
    /// Next to minus the product of the previous two columns.
    Cancelling,
}

impl Style {
    /// Far into a `long` run the hard values have all been seen, and would only repeat.
    pub fn choose(random: u64, long: bool) -> Style {
        use Style::*;
        #[rustfmt::skip]
        const MIX: [Style; 16] = [
            Bits, Bits, Bits, LikeSize, LikeSize, LikeSize, Moderate, Moderate,
            FewBits, Even, Core, Hard, NearLandmark, NearLandmark, Related, Cancelling,
        ];
        match MIX[random as usize % MIX.len()] {
            Core | Hard | NearLandmark if long && random >> 4 & 15 != 0 => Bits,
            style => style,
        }
    }
}

/// What can be drawn for one column.
pub(super) struct Source {
    pub scalar: Scalar,
    pub per_vector: bool,
    pub listed: Vec<u64>,
    pub hard: Cow<'static, [u64]>,
    landmarks: usize,
    /// The rank of the least value, and how many more there are.
    pub first_rank: u64,
    pub span: u64,
    ranged: bool,
}

/// The keys of one stretch of rows: the column's own, and the one that all columns share.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    pub own: u64,
    pub shared: u64,
}

macro_rules! each_value {
    ($out:expr, $key:expr, |$position:pat_param, $random:pat_param| $value:expr) => {{
        let out = &mut *$out;
        vectorized(
            #[inline(always)]
            move || {
                for (position, bits) in out.iter_mut().enumerate() {
                    let ($position, $random) = (position, hash($key, position as u64));
                    *bits = $value;
                }
            },
        )
    }};
}

impl Source {
    /// A source that can only draw evenly.
    pub fn without_hard_values(scalar: Scalar, domain: &Domain) -> Source {
        let finite = scalar
            .format()
            .filter(|_| domain.finite_only)
            .map(|f| [f.encode(-f.max()), f.encode(f.max())]);
        let [first_rank, last_rank] = domain
            .range
            .or(finite)
            .map_or([0, scalar.mask()], |ends| ends.map(|end| scalar.rank(end)));
        let (listed, ranged, span) =
            (domain.listed.clone(), domain.range.is_some(), last_rank - first_rank);
        Source {
            scalar,
            per_vector: false,
            listed,
            hard: Cow::default(),
            landmarks: 0,
            first_rank,
            span,
            ranged,
        }
    }

    /// `extra` are further hard values, which come with their neighbours as the domain's own do.
    pub fn new(scalar: Scalar, domain: &Domain, per_vector: bool, extra: &[u64]) -> Source {
        let source = Source { per_vector, ..Source::without_hard_values(scalar, domain) };
        let hard::HardValues { bits, landmarks } = hard::of(scalar);
        let ends = [0, source.span].map(|step| scalar.unrank(source.first_rank + step));
        let ends = ends.iter().filter(|_| source.span < scalar.mask());
        let own: Vec<u64> = ends.chain(&domain.hard).chain(extra).copied().collect();
        if own.is_empty() {
            return Source { hard: bits.into(), landmarks: *landmarks, ..source };
        }
        let near = own.iter().flat_map(|&bits| hard::neighbours(scalar, bits, 2));
        let inside = |bits: &u64| scalar.rank(*bits).wrapping_sub(source.first_rank) <= source.span;
        let leading = bits[..CORE]
            .iter()
            .chain(&own)
            .copied()
            .chain(near)
            .chain(bits[CORE..*landmarks].iter().copied());
        let leading: indexmap::IndexSet<u64> = leading.filter(inside).collect();
        let hard = leading
            .iter()
            .copied()
            .chain(bits[*landmarks..].iter().copied().filter(inside))
            .collect();
        Source { hard, landmarks: leading.len(), ..source }
    }

    /// Fills `out`; `earlier` are the columns of this type drawn before, the latest first.
    pub fn draw(&self, style: Style, keys: Keys, earlier: &[&[u64]], out: &mut [u64]) {
        let (scalar, hard, key, landmarks) =
            (self.scalar, &self.hard[..], keys.own, self.landmarks);
        match (style, earlier, scalar.format()) {
            (Style::Bits, ..) => each_value!(out, key, |_, random| random),
            (Style::Core, ..) => each_value!(out, key, |_, random| hard
                [below(random, hard.len().min(2 * CORE) as u32) as usize]),
            (Style::Hard, ..) => {
                each_value!(out, key, |_, random| hard[below(random, hard.len() as u32) as usize])
            }
            (Style::NearLandmark, ..) => each_value!(out, key, |_, random| {
                // Half come from the front of the list, where a spec's own values are.
                let among = if random & 1 == 0 { landmarks.min(4 * CORE) } else { landmarks };
                let reach = below(
                    random << 20,
                    scalar.format().map_or(scalar.bits() / 2, |f| f.precision as u32 - 2),
                );
                stepped(
                    scalar,
                    hard[below(random, among as u32) as usize],
                    hash(random, 1) as i64 >> (62 - reach),
                )
            }),
            (Style::Related, [previous, ..], _) | (Style::Cancelling, [previous], _) => {
                each_value!(out, key, |position, random| {
                    let opposite = if scalar.is_float() {
                        previous[position] ^ 1 << (scalar.bits() - 1)
                    } else {
                        previous[position].wrapping_neg()
                    };
                    let base = if random & 3 == 0 || style == Style::Cancelling {
                        opposite & scalar.mask()
                    } else {
                        previous[position]
                    };
                    stepped(scalar, base, below(random, 5) as i64 - 2)
                })
            }
            (Style::Cancelling, [b, a, ..], Some(format)) => {
                with_format!(format, F => each_value!(out, key, |position, random| {
                    stepped(scalar, F.nearest_bits(-F.decode(a[position]) * F.decode(b[position])), below(random, 5) as i64 - 2)
                }))
            }
            (Style::Even, ..) => self.evenly(key, out),
            (Style::Moderate | Style::FewBits, ..) if self.ranged && keys.own & 1 == 0 => {
                self.evenly(key, out)
            }
            (_, _, Some(format)) => floats(format, style, keys, out),
            (_, _, None) => each_value!(out, key, |position, random| {
                let length =
                    if style == Style::LikeSize { scalar.bits() } else { scalar.bits().min(12) };
                let unused = 63 - below(hash(keys.shared, position as u64), length);
                if scalar.is_unsigned() {
                    random >> unused
                } else {
                    (random as i64 >> unused) as u64
                }
            }),
        }
        self.confine(hash(key, 1 << 40), out);
    }

    /// Replaces what is out of range, and makes NaNs quiet: OpenCL need not support the others.
    pub fn confine(&self, key: u64, out: &mut [u64]) {
        let (scalar, first_rank, span) = (self.scalar, self.first_rank, self.span);
        let (infinity, quiet) = scalar
            .format()
            .map_or((u64::MAX, 0), |f| (f.encode(f64::INFINITY), 1 << (f.precision - 2)));
        let (mask, magnitude) = (scalar.mask(), scalar.mask() >> 1);
        vectorized(
            #[inline(always)]
            || {
                out.iter_mut().for_each(|bits| {
                    *bits = *bits & mask | if *bits & magnitude > infinity { quiet } else { 0 }
                })
            },
        );
        if span < mask {
            for (position, bits) in (0..).zip(out) {
                if scalar.rank(*bits).wrapping_sub(first_rank) > span {
                    *bits = self.by_rank(hash(key, position));
                }
            }
        }
    }

    /// Fills `out` with values `first..` of a sweep of the range in `total` strata, one at random from each.
    pub fn sweep(&self, key: u64, first: u64, total: u64, out: &mut [u64]) {
        let (scalar, first_rank, span) = (self.scalar, self.first_rank, self.span);
        let (stratum, start) = ((span as f64 + 1.0) / total as f64, first as f64);
        each_value!(out, key, |position, random| {
            let place = start
                + f64::from(position as i32)
                + f64::from((random >> 33) as i32) * power_of_two(-31);
            let rank = ((place * stratum).floor() + power_of_two(52)).to_bits() & ((1 << 52) - 1);
            scalar.unrank(first_rank + rank.min(span))
        });
        self.confine(key, out);
    }

    fn by_rank(&self, random: u64) -> u64 {
        self.scalar.unrank(
            self.first_rank + ((u128::from(random) * (u128::from(self.span) + 1)) >> 64) as u64,
        )
    }

    pub fn evenly(&self, key: u64, out: &mut [u64]) {
        let Some(format) = self.scalar.format() else {
            return each_value!(out, key, |_, random| self.by_rank(random));
        };
        let end =
            |rank: u64| format.decode(self.scalar.unrank(rank)).clamp(-format.max(), format.max());
        let (low, high) = if self.ranged {
            (end(self.first_rank), end(self.first_rank + self.span))
        } else {
            (-1.0, 1.0)
        };
        with_format!(format, F => each_value!(out, key, |_, random| {
            let unit = (random >> 11) as i64 as f64 * power_of_two(-53);
            F.nearest_bits(unit.mul_add(high, (1.0 - unit) * low).max(low).min(high))
        }));
    }
}

fn floats(format: Format, style: Style, keys: Keys, out: &mut [u64]) {
    let (like, short) = (style == Style::LikeSize, style == Style::FewBits);
    with_format!(format, F => each_value!(out, keys.own, |position, random| {
        sized_float(F, like, short, random, hash(keys.shared, position as u64))
    }));
}

/// A float that is of moderate size, or of a size `like` the others of its row, or `short` of bits.
#[inline(always)]
fn sized_float(format: Format, like: bool, short: bool, random: u64, shared: u64) -> u64 {
    let (fraction_bits, bias, more) =
        (format.precision as u32 - 1, format.max_exponent as u64, hash(random, 1));
    let sign_and_fraction = (2 * bias + 2) << fraction_bits | ((1 << fraction_bits) - 1);
    let moderate = format.max_exponent.min(24) as u32;
    let any_binade =
        (below(shared, 2 * bias as u32 + 1) + below(more, 4)).saturating_sub(2).min(2 * bias);
    let usual_binade = bias - u64::from(moderate / 2) + below(more, moderate);
    let near_binade = bias - 4 + below(shared, 8) + (more & 1);
    let binade = if like & (shared & 1 == 0) { any_binade } else { usual_binade };
    let binade = if like & (shared & 3 == 1) { near_binade } else { binade };
    let dropped = if short { below(more << 32, fraction_bits + 1) } else { 0 };
    let sized = (random & sign_and_fraction | binade << fraction_bits) >> dropped << dropped;
    let whole = f64::from(more as i32 >> (22 + (shared & 7)));
    let quarters = format.encode(whole * if shared & 8 == 0 { 1.0 } else { 0.25 });
    if short & (shared & 16 == 0) { quarters } else { sized }
}
