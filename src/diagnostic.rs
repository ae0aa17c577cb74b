//! Something wrong at a place in a spec's text.

/// A range of bytes.
pub type Span = std::ops::Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub kind: ProblemKind,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

/// The kinds of problem that some code treats in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProblemKind {
    /// A name that stands for nothing, and may be misspelled.
    UnknownName,
    /// A formula that was too large to check to its end.
    TooLarge,
    Other,
}

impl Problem {
    pub fn new(span: &Span, message: impl Into<String>) -> Problem {
        Problem {
            kind: ProblemKind::Other,
            span: span.clone(),
            message: message.into(),
            help: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Problem {
        Problem { help: Some(help.into()), ..self }
    }

    /// "unknown `what`", with the closest of the `known` names as help.
    pub fn unknown<S: AsRef<str>>(
        span: &Span,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Problem {
        let help = did_you_mean(name, known);
        let message = format!("unknown {what} `{name}`");
        Problem { kind: ProblemKind::UnknownName, span: span.clone(), message, help }
    }
}

/// Suggests the known name that is the fewest edits away, if that is at most one, and one more for
/// every four letters. Of equally close names it takes the first in the alphabet.
pub fn did_you_mean<S: AsRef<str>>(
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> Option<String> {
    // The distance takes quadratic time, so a very long name is cut.
    let name: String = name.to_lowercase().chars().take(64).collect();
    let distance =
        |candidate: &S| strsim::damerau_levenshtein(&name, &candidate.as_ref().to_lowercase());
    let scored = known.into_iter().map(|candidate| (distance(&candidate), candidate));
    let (distance, closest) =
        scored.min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))?;
    (distance <= 1 + name.len() / 4).then(|| format!("did you mean `{}`?", closest.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        let known = ["tolerance", "cosh", "cos", "cot"];
        assert_eq!(did_you_mean("Tolerence", known).unwrap(), "did you mean `tolerance`?");
        assert_eq!(did_you_mean("cox", known).unwrap(), "did you mean `cos`?");
        assert_eq!(did_you_mean("sin", known), None);
    }
}
