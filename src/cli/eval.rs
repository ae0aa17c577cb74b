//! `ocl-spec eval`.

use super::Outcome;
use super::options::{describe, scalar};
use super::output::{print, tell};
use crate::diagnostic::{Problem, Span};
use crate::formula::{Binding, Checker, Definition, Exact, Graph, Inputs, Scope, parse};
use crate::spec::{Diagnostic, Source};
use crate::value::{Arithmetic, Number, Rounding, Scalar, Vector};
use std::path::Path;
use std::sync::Arc;

/// The most terms of the formula's reductions.
const STEPS: u64 = 1 << 24;

#[derive(clap::Args)]
pub struct Eval {
    /// Such as 'hypot(x, y)'
    #[arg(allow_hyphen_values = true)]
    formula: String,
    /// Such as x=3 or 'y=[1, 2]'; a value is a formula too
    #[arg(value_name = "NAME=VALUE")]
    values: Vec<String>,
    /// The type `T`: the values are rounded to it, and so is the result
    #[arg(long = "type", value_name = "TYPE", value_parser = scalar)]
    scalar: Option<Scalar>,
}

impl Eval {
    /// The lanes of each alternative. `lines` is the formula and then each value.
    fn evaluate(&self, lines: &[String]) -> Result<Vec<Vec<Number>>, Vec<Problem>> {
        let (mut scope, mut start) = (Scope::default(), lines[0].len() + 1);
        self.scalar
            .into_iter()
            .for_each(|scalar| scope.bind("T", Binding::Type(Vector::new(scalar, 1))));
        for line in &lines[1..] {
            let unnamed =
                || vec![Problem::new(&(start..start + line.len()), "expected NAME=VALUE")];
            let (name, value) = line.split_once('=').ok_or_else(unnamed)?;
            let (cast, from) =
                (if self.scalar.is_some() { "T(" } else { " (" }, start + name.len() + 1);
            let locate = |part: &Span| {
                let [first, end] = [part.start, part.end]
                    .map(|at| from + at.saturating_sub(cast.len()).min(value.len()));
                first..end
            };
            let body =
                parse(&format!("{cast}{value})"), locate).map_err(|problem| vec![problem])?;
            scope.bind(
                name.trim(),
                Binding::Definition(Arc::new(Definition {
                    parameters: Vec::new(),
                    body: Some(body),
                })),
            );
            start += line.len() + 1;
        }
        let (expr, mut graph) =
            (parse(&lines[0], Span::clone).map_err(|problem| vec![problem])?, Graph::default());
        let mut checker = Checker::new(&mut graph, &scope, Arithmetic::default());
        let terms = checker
            .alternatives(&expr)
            .filter(|_| checker.problems.is_empty())
            .ok_or(checker.problems)?;
        let mut exact = Exact::new(&graph, STEPS);
        let mut value = |id| {
            exact
                .value(id, Inputs::default())
                .map_err(|fault| vec![Problem::new(&expr.span, format!("the formula {fault}"))])
        };
        terms
            .iter()
            .map(|term| (0..term.width).map(|lane| value(term.lane(lane))).collect())
            .collect()
    }

    fn shown(&self, number: Number) -> String {
        match self.scalar.filter(|scalar| scalar.is_float() == number.is_real()) {
            Some(scalar) => {
                let bits = number.to_bits(scalar, Rounding::NearestEven);
                format!("{} ({})", scalar.decimal(bits), scalar.hex(bits))
            }
            None => number.to_string(),
        }
    }

    pub fn run(&self) -> Outcome {
        let lines = [std::slice::from_ref(&self.formula), &self.values].concat();
        match self.evaluate(&lines) {
            Ok(alternatives) => {
                let one = |lanes: &Vec<Number>| {
                    let listed =
                        lanes.iter().map(|&lane| self.shown(lane)).collect::<Vec<_>>().join(", ");
                    if lanes.len() > 1 { format!("[{listed}]") } else { listed }
                };
                print(&(alternatives.iter().map(one).collect::<Vec<_>>().join(" or ") + "\n"))?;
                Ok(0)
            }
            Err(problems) => {
                let source = Source::new(Path::new("formula"), lines.join("\n"));
                tell(
                    describe(&Diagnostic::all(&source, problems), console::colors_enabled_stderr())
                        .trim_end(),
                );
                Ok(super::USAGE)
            }
        }
    }
}
