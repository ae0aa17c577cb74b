//! The error of a `fold`, as another whose state has the errors beside the values.

use super::{Analysis, ErrorNode, NoBound};
use crate::formula::fold::{FoldLoop, MAX_STATE, StatePart};
use crate::formula::graph::{Id, Node};

impl Analysis<'_> {
    pub(super) fn of_fold(&mut self, fold: &FoldLoop) -> Result<ErrorNode, NoBound> {
        if fold.range.iter().any(|end| self.errors[end].is_some()) {
            return Err(NoBound::InexactInteger);
        }
        let of_starts: Vec<ErrorNode> =
            fold.parts.iter().map(|part| self.errors[&part.start]).collect();
        // Another fold may read its state by the same nodes.
        let outer = self.state_errors.clone();
        // An error in one part may reach a further one in each round.
        let mut is_inexact: Vec<bool> = of_starts.iter().map(Option::is_some).collect();
        let of_steps = loop {
            for (position, part) in fold.parts.iter().enumerate() {
                let error = is_inexact[position].then(|| self.error_state(fold, position));
                if error.is_some() && !self.graph.is_real(part.state) {
                    return Err(NoBound::InexactInteger);
                }
                self.state_errors.insert(part.state, error);
            }
            let of_steps = self.errors_apart(&fold.steps())?;
            let reached: Vec<bool> = (is_inexact.iter().zip(&of_steps))
                .map(|(was, step)| *was || step.is_some())
                .collect();
            if reached == is_inexact {
                break of_steps;
            }
            is_inexact = reached;
        };
        self.state_errors = outer;
        if !is_inexact[0] {
            return Ok(None);
        }
        let mut parts = Vec::new();
        for position in (0..fold.parts.len()).filter(|&position| is_inexact[position]) {
            parts.push(StatePart {
                state: self.error_state(fold, position),
                start: self.capped(of_starts[position]),
                step: self.capped(of_steps[position]),
            });
        }
        parts.extend(&fold.parts);
        Ok(Some(self.graph.fold(fold.variable, fold.range, &parts, 0)))
    }

    /// The node by which a step reads the error of the part at `position`.
    fn error_state(&mut self, fold: &FoldLoop, position: usize) -> Id {
        self.graph.add(Node::State {
            variable: fold.variable,
            part: MAX_STATE + position,
            real: true,
        })
    }
}
