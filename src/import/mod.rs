//! Writes specs from other things: piglit's tests, and the signatures of kernels.

pub mod piglit;
mod skeleton;

pub use skeleton::skeleton;

/// A TOML string.
fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

/// A TOML key.
fn key(name: &str) -> String {
    toml_edit::Key::new(name).to_string()
}
