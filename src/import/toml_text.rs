//! Puts any text into TOML that is written by hand, for the sake of its comments and its layout.

/// A TOML string.
pub(super) fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

/// A TOML key.
pub(super) fn key(name: &str) -> String {
    toml_edit::Key::new(name).to_string()
}
