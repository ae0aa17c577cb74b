//! Keeps what a driver reports through the callback of a context.

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::sync::{Mutex, PoisonError};

/// How many different messages are kept until they are taken.
const MAX_MESSAGES: usize = 4;
const MAX_CHARACTERS: usize = 400;

/// A driver may call back from any thread, even after its context is released. A worker has one
/// context, so the messages belong to the process.
static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// # Safety
/// `text` is null, or ends with a null character.
pub(super) unsafe extern "C" fn keep_message(
    text: *const c_char,
    _binary_data: *const c_void,
    _binary_size: usize,
    _user_data: *mut c_void,
) {
    if text.is_null() {
        return;
    }
    // SAFETY: the caller promises the null character.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    let one_line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let message: String = one_line.chars().take(MAX_CHARACTERS).collect();
    let mut messages = MESSAGES.lock().unwrap_or_else(PoisonError::into_inner);
    if message.is_empty() || messages.contains(&message) {
        return;
    }
    // If the worker is lost before the messages are taken, the parent shows its standard error.
    let _ = std::io::stderr().write_all(format!("the driver said: {message}\n").as_bytes());
    if messages.len() < MAX_MESSAGES {
        messages.push(message);
    }
}

pub(super) fn take_messages() -> Vec<String> {
    std::mem::take(&mut MESSAGES.lock().unwrap_or_else(PoisonError::into_inner))
}
