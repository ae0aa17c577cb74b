//! Something wrong at a place in a spec's text.

pub type Span = std::ops::Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(span: &Span, message: impl Into<String>) -> Problem {
        Problem { span: span.clone(), message: message.into(), help: None }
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
        Problem { help, ..Problem::new(span, format!("unknown {what} `{name}`")) }
    }
}

pub fn did_you_mean<S: AsRef<str>>(
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> Option<String> {
    let name: String = name.to_lowercase().chars().take(64).collect();
    let distance =
        |candidate: &S| strsim::damerau_levenshtein(&name, &candidate.as_ref().to_lowercase());
    let scored = known.into_iter().map(|candidate| (distance(&candidate), candidate));
    let (distance, closest) =
        scored.min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))?;
    (distance <= 1 + name.len() / 4).then(|| format!("did you mean `{}`?", closest.as_ref()))
}
