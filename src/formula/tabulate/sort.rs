//! Sorts the rows of an array: ascending, with -0 before +0 and NaN last.

use crate::formula::array::{ArrayKind, read_ball, read_integer, write_ball};
use crate::value::{Ball, Scalar};
use rayon::prelude::*;

pub(super) fn sort_rows(kind: ArrayKind, length: usize, bytes: &mut [u8]) {
    bytes.par_chunks_mut(length * kind.size()).for_each(|row| match kind {
        ArrayKind::Stored(scalar) => sort_stored(scalar, length, row),
        ArrayKind::Integer => {
            let mut integers: Vec<_> = (0..length).map(|n| read_integer(row, n)).collect();
            integers.par_sort_unstable();
            for (integer, entry) in integers.iter().zip(row.chunks_exact_mut(kind.size())) {
                entry.copy_from_slice(&integer.to_ne_bytes());
            }
        }
        ArrayKind::Real => {
            let mut balls: Vec<Ball> = (0..length).map(|n| read_ball(row, n)).collect();
            sort_balls(&mut balls);
            for (&ball, entry) in balls.iter().zip(row.chunks_exact_mut(kind.size())) {
                write_ball(ball, entry);
            }
        }
    });
}

fn sort_stored(scalar: Scalar, length: usize, row: &mut [u8]) {
    let is_nan = |bits: u64| scalar.format().is_some_and(|format| format.decode(bits).is_nan());
    let all_bits = (0..length).map(|n| scalar.read(row, n * scalar.size()));
    let (nans, mut ranks): (Vec<u64>, Vec<u64>) = all_bits.partition(|&bits| is_nan(bits));
    for bits in &mut ranks {
        *bits = scalar.rank(*bits);
    }
    ranks.par_sort_unstable();
    for (n, bits) in ranks.into_iter().map(|rank| scalar.unrank(rank)).chain(nans).enumerate() {
        scalar.write(row, n * scalar.size(), bits);
    }
}

/// Where neighbours overlap, the true values may be in another order. The value of each rank still
/// moves no further than the entry that moves most, so they all get the largest radius.
fn sort_balls(balls: &mut [Ball]) {
    balls.par_sort_unstable_by(|a, b| {
        let by_value = || a.mid.total_cmp(&b.mid).then(a.low.total_cmp(&b.low));
        a.mid.is_nan().cmp(&b.mid.is_nan()).then_with(by_value)
    });
    if balls.windows(2).all(|pair| pair[0].order(pair[1]).is_certain) {
        return;
    }
    let reach = |ball: &Ball| if ball.is_sound() { ball.radius } else { f64::INFINITY };
    let largest = balls.iter().map(reach).fold(0.0, f64::max);
    for ball in balls.iter_mut().filter(|ball| ball.mid.is_finite() || largest.is_infinite()) {
        ball.radius = largest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_ascends_with_nan_of_either_sign_last() {
        let mut floats = [0.0, -f32::NAN, -0.0, f32::NEG_INFINITY, 3.0, f32::NAN, -1.0, 2.0];
        sort_rows(ArrayKind::Stored(Scalar::Float), 4, bytemuck::cast_slice_mut(&mut floats));
        assert_eq!(format!("{floats:?}"), "[-inf, -0.0, 0.0, NaN, -1.0, 2.0, 3.0, NaN]");
    }

    #[test]
    fn balls_widen_only_if_their_order_is_unsure() {
        let radii = |wide: f64| {
            let mut balls = [Ball::exact(2.0), Ball::around(1.0, wide), Ball::exact(0.0)];
            sort_balls(&mut balls);
            balls.map(|ball| (ball.mid, ball.radius))
        };
        assert_eq!(radii(0.5), [(0.0, 0.0), (1.0, 0.5), (2.0, 0.0)]);
        assert_eq!(radii(1.5), [(0.0, 1.5), (1.0, 1.5), (2.0, 1.5)]);
    }
}
