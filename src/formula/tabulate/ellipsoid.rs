//! A bound on the errors of a linear recurrence that knows when they cancel.
//!
//! The errors obey `e[i] = Σ a[j]·e[i - j] + δ[i]`, where `δ` is what one step loses. Adding up their
//! sizes multiplies the bound by `Σ|a|` in each step, which for most stable filters is over 1. So
//! the last few errors are kept together, as a vector inside an ellipsoid: a matrix `Q` such that
//! `|w·e| <= sqrt(wᵀQw)` for every `w`. A step maps that exactly. Adding `δ` to the newest error then
//! gives `(1 + t)·Q` with `(1 + 1/t)·δ²` more in its corner, for any `t > 0`, since
//! `(x + y)² <= (1 + t)·x² + (1 + 1/t)·y²`. The choice of `t` decides only how tight that is.

use crate::value::power_of_two;
use foldhash::HashMap;
use std::array::from_fn;

/// How many errors are kept together.
const ORDER: usize = 4;
/// Covers the roundings of one step here, and those of the plain bound that `δ` is taken from. Each
/// is a few dozen times 2^-53 at most.
const PADDING: f64 = power_of_two(-44);
/// A smaller `δ` counts as this, so that its square does not underflow.
const LEAST_LOSS: f64 = power_of_two(-450);
/// The decay of a recurrence is estimated from the 2^24th power of its step.
const SQUARINGS: i32 = 24;

type Matrix = [[f64; ORDER]; ORDER];

/// An earlier entry that a step reads.
#[derive(Clone, Copy)]
pub(super) struct Feedback {
    pub position: usize,
    pub coefficient: f64,
    /// How far the true coefficient may be from that.
    pub spread: f64,
    /// The bound on the entry's error.
    pub error: f64,
}

#[derive(Default)]
struct Ellipsoid {
    /// The positions of the entries, the newest first.
    members: [Option<usize>; ORDER],
    shape: Matrix,
    /// How many steps have led to it.
    age: u32,
}

/// An array may hold many recurrences side by side, such as one for each column. Each has an ellipsoid.
#[derive(Default)]
pub(super) struct Ellipsoids {
    /// By the position of the newest member.
    latest: HashMap<usize, Ellipsoid>,
    /// The coefficients of the last step, and the rate at which they make errors decay.
    decay: ([f64; ORDER], f64),
}

/// The spectral radius of the step that has these coefficients.
fn decay_rate(coefficients: [f64; ORDER]) -> f64 {
    let mut power: Matrix = from_fn(|row| from_fn(|column| f64::from(column + 1 == row)));
    power[0] = coefficients;
    let mut logarithm = 0.0;
    for squarings in 0..SQUARINGS {
        let norm = power.as_flattened().iter().fold(0.0, |largest, x| x.abs().max(largest));
        if norm == 0.0 {
            return 0.0;
        }
        logarithm += norm.ln() * power_of_two(-squarings);
        let unit = power.map(|row| row.map(|x| x / norm));
        power = from_fn(|row| {
            from_fn(|column| (0..ORDER).map(|k| unit[row][k] * unit[k][column]).sum())
        });
    }
    logarithm.exp()
}

impl Ellipsoids {
    /// A bound on the error of the entry at `position`. `plain` is one that is made by adding
    /// `|coefficient|·error` for each of the `feedback` to what the step itself loses.
    pub fn tighten(&mut self, position: usize, plain: f64, feedback: &[Feedback]) -> f64 {
        let newest = feedback.iter().map(|term| term.position).max();
        let before = newest.and_then(|newest| self.latest.remove(&newest)).unwrap_or_default();
        let mut weights = [0.0; ORDER];
        let mut loss = plain * (1.0 + PADDING);
        // The error of an entry that is no member stays a part of the loss.
        for term in feedback {
            if let Some(member) = before.members.iter().position(|&at| at == Some(term.position)) {
                weights[member] += term.coefficient;
                loss -= (term.coefficient.abs() - 2.0 * term.spread) * term.error;
            }
        }
        if !(plain.is_finite() && loss.is_finite()) {
            return plain;
        }
        let loss = loss.max(LEAST_LOSS);

        let old = &before.shape;
        let cross: [f64; ORDER] = from_fn(|row| (0..ORDER).map(|k| old[row][k] * weights[k]).sum());
        let mut shape: Matrix = from_fn(|row| {
            from_fn(|column| match (row, column) {
                (0, 0) => (0..ORDER).map(|k| weights[k] * cross[k]).sum(),
                (0, other) | (other, 0) => cross[other - 1],
                _ => old[row - 1][column - 1],
            })
        });
        // Each element is rounded by a tiny share of the product of two of these sizes, and so the
        // padding on the diagonal outweighs all the roundings.
        let size: f64 = (0..ORDER).map(|k| weights[k].abs() * old[k][k].sqrt()).sum();
        for (k, row) in shape.iter_mut().enumerate() {
            row[k] += PADDING * if k == 0 { size * size } else { row[k] };
        }
        let age = before.age + 1;
        let t = self.inflation(weights, age);
        shape = shape.map(|row| row.map(|x| x * (1.0 + t)));
        shape[0][0] += (1.0 + 1.0 / t + PADDING / t) * loss * loss;

        let bound = shape[0][0].sqrt() * (1.0 + PADDING);
        if !bound.is_finite() {
            return plain;
        }
        let members = from_fn(|k| if k == 0 { Some(position) } else { before.members[k - 1] });
        self.latest.insert(position, Ellipsoid { members, shape, age });
        bound.min(plain)
    }

    /// `t`. A step shrinks `Q` by the square of the rate of decay, and this gives half of that back.
    /// Where nothing decays, it lets the bound grow in step with the number of losses.
    fn inflation(&mut self, weights: [f64; ORDER], age: u32) -> f64 {
        if self.decay.0 != weights {
            self.decay = (weights, decay_rate(weights));
        }
        (1.0 / self.decay.1 - 1.0).max(1.0 / f64::from(age)).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If each step loses at most 1, the worst error is the sum of the sizes of the impulse response.
    #[test]
    fn the_bound_holds_and_is_near_the_worst_case() {
        let filters: [&[f64]; 7] = [
            &[1.6, -0.8],
            &[1.98, -0.9802],
            &[1.09, -0.099],
            &[-1.8, -0.9],
            &[1.9, -1.0],
            &[2.7, -2.43, 0.729],
            &[2.37, -2.31, 1.05, -0.187],
        ];
        for coefficients in filters {
            let mut ellipsoids = Ellipsoids::default();
            let mut bounds: Vec<f64> = Vec::new();
            let mut response: Vec<f64> = Vec::new();
            let mut worst = 0.0;
            for i in 0..3000 {
                let term = |(position, &coefficient)| Feedback {
                    position,
                    coefficient,
                    spread: 0.0,
                    error: bounds[position],
                };
                let feedback: Vec<Feedback> = (0..i).rev().zip(coefficients).map(term).collect();
                let carried: f64 =
                    feedback.iter().map(|term| term.coefficient.abs() * term.error).sum();
                let next: f64 =
                    feedback.iter().map(|term| term.coefficient * response[term.position]).sum();
                response.push(if i == 0 { 1.0 } else { next });
                worst += response[i].abs();
                bounds.push(ellipsoids.tighten(i, 1.0 + carried, &feedback));
                let ratio = bounds[i] / worst;
                assert!((1.0 - 1e-15..3.0).contains(&ratio), "{coefficients:?} at {i}: {ratio}");
            }
        }
    }
}
