//! Binds `distinct`.

use super::binder::Binder;
use crate::diagnostic::Problem;
use crate::spec::file::keys::ArgumentKeys;
use crate::spec::model::{Argument, Fill};
use crate::value::{Number, Rounding};

impl Binder<'_> {
    /// Makes the drawn `fills` of an argument distinct, if their ranges have enough values.
    pub(super) fn make_distinct(
        &mut self,
        keys: &ArgumentKeys,
        argument: &Argument,
        fills: &mut [Fill],
    ) -> Option<()> {
        if keys.value.is_some() {
            self.refuse(&keys.written, &["distinct"], "is for a `range`, and not for a `value`");
            return None;
        }
        for (fill, leaf) in fills.iter_mut().zip(&argument.leaves) {
            let Fill::Drawn(domain) = fill else { continue };
            let scalar = leaf.scalar;
            let name = &argument.name;
            if keys.range.is_none() && scalar.is_float() {
                let problem = Problem::new(&argument.span, "distinct reals need a `range`");
                return self.report(problem.help("for example `range = [-1, 1]`"));
            }
            if domain.range.is_none() {
                // A field of reals that the table of ranges leaves out keeps its default inputs.
                if scalar.is_float() {
                    continue;
                }
                let (least, greatest) = scalar.integer_range();
                let bits = |end| Number::int(end).to_bits(scalar, Rounding::NearestEven);
                domain.range = Some([bits(least), bits(greatest)]);
            }
            domain.distinct = true;
            let [first, last] = domain.range?.map(|end| u128::from(scalar.ordinal(end)));
            let available = last - first + 1;
            let wanted = argument.elements() * argument.lanes_beside(leaf).count();
            if available < wanted as u128 {
                let message = format!(
                    "`{name}` needs {wanted} distinct values, but its range has only {available} of \
                     type {scalar}; widen the range or the type"
                );
                return self.bad_value(&argument.span, message);
            }
        }
        Some(())
    }
}
