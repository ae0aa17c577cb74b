//! `ocl-spec eval`.

use super::options::scalar;
use super::output::{Colour, describe_problems, print, tell};
use super::{CommandResult, exit};
use crate::diagnostic::{Problem, Span};
use crate::formula::{Binding, Checker, Definition, Exact, Graph, Inputs, Scope, parse};
use crate::spec::{Diagnostic, Source};
use crate::value::{Arithmetic, Number, Rounding, Scalar, Vector};
use std::path::Path;
use std::sync::Arc;

/// The most terms of the formula's reductions.
const STEPS: u64 = 1 << 24;

#[derive(clap::Args)]
pub struct EvalArgs {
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

impl EvalArgs {
    pub fn run(&self) -> CommandResult {
        match self.evaluate() {
            Ok(alternatives) => {
                let shown: Vec<String> =
                    alternatives.iter().map(|lanes| self.show_lanes(lanes)).collect();
                print(&(shown.join(" or ") + "\n"))?;
                Ok(exit::SUCCESS)
            }
            Err(problems) => {
                let lines = [std::slice::from_ref(&self.formula), &self.values].concat();
                let source = Source::new(Path::new("formula"), lines.join("\n"));
                let problems = Diagnostic::all(&source, problems);
                tell(describe_problems(&problems, Colour::OfStderr).trim_end());
                Ok(exit::USAGE)
            }
        }
    }

    /// The lanes of each alternative. Problems have their spans in a text of which the formula is
    /// the first line, and each NAME=VALUE a further one.
    fn evaluate(&self) -> Result<Vec<Vec<Number>>, Vec<Problem>> {
        let scope = self.scope().map_err(|problem| vec![problem])?;
        let expr = parse(&self.formula, Span::clone).map_err(|problem| vec![problem])?;
        let mut graph = Graph::default();
        let mut checker = Checker::new(&mut graph, &scope, Arithmetic::default());
        let terms = match checker.alternatives(&expr) {
            Some(terms) if checker.problems.is_empty() => terms,
            _ => return Err(checker.problems),
        };
        let mut exact = Exact::new(&graph, STEPS);
        let mut alternatives = Vec::new();
        for term in terms {
            let mut lanes = Vec::new();
            for lane in 0..term.width {
                match exact.value(term.lane(lane), Inputs::default()) {
                    Ok(value) => lanes.push(value),
                    Err(why) => {
                        return Err(vec![Problem::new(&expr.span, format!("the formula {why}"))]);
                    }
                }
            }
            alternatives.push(lanes);
        }
        Ok(alternatives)
    }

    fn scope(&self) -> Result<Scope<'_>, Problem> {
        let mut scope = Scope::default();
        if let Some(scalar) = self.scalar {
            scope.bind("T", Binding::Type(Vector::new(scalar, 1)));
        }
        let mut line_start = self.formula.len() + 1;
        for line in &self.values {
            let Some((name, value)) = line.split_once('=') else {
                return Err(Problem::new(
                    &(line_start..line_start + line.len()),
                    "expected NAME=VALUE",
                ));
            };
            let definition = self.definition(value, line_start + name.len() + 1)?;
            scope.bind(name.trim(), Binding::Definition(Arc::new(definition)));
            line_start += line.len() + 1;
        }
        Ok(scope)
    }

    /// A value, cast to `T` if there is one. `start` is its place in the text that problems quote.
    fn definition(&self, value: &str, start: usize) -> Result<Definition, Problem> {
        let opening = if self.scalar.is_some() { "T(" } else { " (" };
        // The user did not write the cast, so spans are moved to the value inside it.
        let place = |offset: usize| start + offset.saturating_sub(opening.len()).min(value.len());
        let locate = |span: &Span| place(span.start)..place(span.end);
        let body = parse(&format!("{opening}{value})"), locate)?;
        Ok(Definition { parameters: Vec::new(), body: Some(body) })
    }

    fn show_lanes(&self, lanes: &[Number]) -> String {
        let listed = lanes.iter().map(|&lane| self.show(lane)).collect::<Vec<_>>().join(", ");
        if lanes.len() > 1 { format!("[{listed}]") } else { listed }
    }

    fn show(&self, number: Number) -> String {
        match self.scalar {
            Some(scalar) if scalar.is_float() == number.is_real() => {
                let bits = number.to_bits(scalar, Rounding::NearestEven);
                format!("{} ({})", scalar.decimal(bits), scalar.hex(bits))
            }
            _ => number.to_string(),
        }
    }
}
