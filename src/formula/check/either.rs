//! Checks `either`. It takes one branch for a whole formula, so it cannot stand for a choice that a
//! kernel makes anew in each pass of a loop.

use super::{Checker, Local, Value};
use crate::diagnostic::Problem;
use crate::formula::syntax::Expr;

impl Checker<'_> {
    pub(super) fn either(&mut self, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let ways = expr.operands.len();
        // The alternatives of a built-in function are ways to implement it, and a device has one.
        if let Some(place) = self.without_either.filter(|_| ways > 1 && !self.in_builtin) {
            let message =
                format!("`either` cannot be in {place}: it would take the same branch every time");
            let help = "put `either` around the whole loop, or say what may come with a `check`";
            return self.report(Problem::new(&expr.head, message).help(help));
        }
        let taken = self.choices.choose(ways);
        self.value(&expr.operands[taken], locals)
    }

    /// Calls `check` with `either` refused in the `place` named, or with it allowed.
    pub(super) fn refusing_either<T>(
        &mut self,
        place: Option<&'static str>,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.without_either, place);
        let checked = check(self);
        self.without_either = outer;
        checked
    }
}
