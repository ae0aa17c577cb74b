//! What rounding, underflow and flushing can lose, in one operation or in many.

use super::{Analysis, ErrorNode};
use crate::formula::graph::Id;
use crate::value::{Rounding, Scalar};

impl Analysis<'_> {
    pub(super) fn rounds_to_nearest(&self, scalar: Scalar) -> bool {
        self.computation.arithmetic.rules(scalar).rounding == Rounding::NearestEven
    }

    /// The relative error of an operation in `scalar` that is allowed `ulps`. An ulp is at most an
    /// epsilon of the value. Correct rounding loses half of one, or a whole one toward zero.
    fn relative_error(&self, scalar: Scalar, ulps: f64) -> f64 {
        let of_rounding = if self.rounds_to_nearest(scalar) { 0.5 } else { 1.0 };
        ulps.max(of_rounding) * scalar.format().expect("the type is a floating one").epsilon()
    }

    /// The relative error `u` of a correctly rounded operation in `scalar`.
    pub(super) fn unit_roundoff(&self, scalar: Scalar) -> f64 {
        self.relative_error(scalar, 0.0)
    }

    /// `(1 + u)^count - 1`: how far so many roundings in `scalar`, in any order, can scale a term.
    pub(super) fn growth(&mut self, count: Id, scalar: Scalar) -> Id {
        // The further epsilon covers the rounding of the logarithm.
        let per_rounding = self.unit_roundoff(scalar).ln_1p() * (1.0 + f64::EPSILON);
        self.graph.build((count * per_rounding).expm1())
    }

    /// The error of an operation that is allowed `ulps`, and whose operands brought `carried`.
    pub(super) fn rounded(&mut self, value: Id, carried: ErrorNode, ulps: f64) -> ErrorNode {
        let reach = self.plus(value.abs(), carried);
        let own = self.graph.build(reach * self.relative_error(self.scalar, ulps));
        // Below the normal range an ulp no longer shrinks with the value.
        let underflow = self.graph.real(ulps.max(1.0) * self.format.min_subnormal());
        let flushed = self.flushed(value, carried, self.scalar);
        let before_rounding = self.sum_of([carried, flushed]);
        self.before_rounding.insert(value, before_rounding);
        self.sum_of([before_rounding, Some(own), Some(underflow)])
    }

    pub(super) fn correctly_rounded(&mut self, value: Id, carried: ErrorNode) -> ErrorNode {
        self.rounded(value, carried, 0.0)
    }

    /// The least normal number of `scalar`, if the device flushes what is smaller.
    fn flush_threshold(&self, scalar: Scalar) -> Option<f64> {
        let format = scalar.format()?;
        self.computation.arithmetic.rules(scalar).flushes.then(|| format.min_normal())
    }

    /// What is lost if the device flushes `value`, which it has to within `carried`, in `scalar`.
    pub(super) fn flushed(&mut self, value: Id, carried: ErrorNode, scalar: Scalar) -> ErrorNode {
        // Twice the least normal number leaves room for the operation's own error.
        let threshold = 2.0 * self.flush_threshold(scalar)?;
        let size = self.graph.build(value.abs());
        let may_flush = size.less_than(self.plus(threshold, carried));
        let lost = self.plus(size, carried).min(threshold);
        Some(self.graph.build(may_flush.select(lost, 0.0)))
    }

    /// What is lost if each of `count` partial sums is flushed.
    pub(super) fn flushed_totals(&mut self, count: Id, scalar: Scalar) -> ErrorNode {
        Some(self.graph.build(count * self.flush_threshold(scalar)?))
    }
}
