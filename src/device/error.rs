//! What can go wrong in a call to a driver.

pub type Result<T> = std::result::Result<T, ApiError>;

/// An error code from a driver.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{call} failed with {name}{}", for_subject(.subject))]
pub struct ApiError {
    pub call: &'static str,
    /// The code's name, as `expect_error` has it.
    pub name: String,
    pub kind: ErrorKind,
    /// The argument or the query that the call was about.
    pub subject: Option<String>,
}

fn for_subject(subject: &Option<String>) -> String {
    subject.as_ref().map_or(String::new(), |subject| format!(" for {subject}"))
}

impl ApiError {
    pub(super) fn new(call: &'static str, name: impl Into<String>, kind: ErrorKind) -> ApiError {
        ApiError { call, name: name.into(), kind, subject: None }
    }

    pub(super) fn about(self, subject: String) -> ApiError {
        ApiError { subject: Some(subject), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// The call was merely refused, and the device is still fit for use.
    Refused,
    /// An image is past the device's limits.
    TooLarge,
    /// The device may be lost.
    Fatal,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The compiler refused the code; this is its log.
    #[error("{0}")]
    Rejected(String),
    #[error(transparent)]
    Api(#[from] ApiError),
}
