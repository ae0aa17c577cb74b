//! Turns OpenCL's error codes into errors that say whether the device can still be used.

use crate::device::{ApiError, ErrorKind, Result};
use opencl3::error_codes::{
    CL_INVALID_COMMAND_QUEUE, CL_INVALID_IMAGE_SIZE, CL_INVALID_SPEC_ID, CL_INVALID_VALUE, ClError,
};

/// Names the call that an error code came from.
pub(super) trait NameCall<T> {
    fn called(self, call: &'static str) -> Result<T>;

    /// For a call that waits for earlier work. Its error may be a kernel's, so it is no mere refusal.
    fn waited_in(self, call: &'static str) -> Result<T>;
}

impl<T, E: Into<ClError>> NameCall<T> for std::result::Result<T, E> {
    fn called(self, call: &'static str) -> Result<T> {
        self.map_err(|error| {
            let ClError(code) = error.into();
            ApiError::new(call, error_name(code), kind_of(code))
        })
    }

    fn waited_in(self, call: &'static str) -> Result<T> {
        self.called(call).map_err(|error| match error.kind {
            ErrorKind::Refused => ApiError { kind: ErrorKind::Fatal, ..error },
            ErrorKind::TooLarge | ErrorKind::Fatal => error,
        })
    }
}

fn kind_of(code: i32) -> ErrorKind {
    match code {
        CL_INVALID_IMAGE_SIZE => ErrorKind::TooLarge,
        // The queue is always one that was made here, so the driver has given it up.
        CL_INVALID_COMMAND_QUEUE => ErrorKind::Fatal,
        // The core API's `CL_INVALID_` codes are consecutive.
        CL_INVALID_SPEC_ID..=CL_INVALID_VALUE => ErrorKind::Refused,
        _ => ErrorKind::Fatal,
    }
}

/// Such as `CL_INVALID_VALUE`, or the number if OpenCL has no name for it.
pub(super) fn error_name(code: i32) -> String {
    let name = cl3::error_codes::error_text(code);
    if name.starts_with("CL_") { name.into() } else { format!("error code {code}") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};

    #[test]
    fn only_an_invalid_request_is_a_refusal() {
        for code in -100..0 {
            let is_invalid = error_name(code).starts_with("CL_INVALID_");
            let is_special = code == CL_INVALID_IMAGE_SIZE || code == CL_INVALID_COMMAND_QUEUE;
            assert_eq!(kind_of(code) == ErrorKind::Refused, is_invalid && !is_special, "{code}");
        }
        assert_eq!(kind_of(CL_OUT_OF_RESOURCES), ErrorKind::Fatal);
    }

    #[test]
    fn a_wait_is_never_merely_refused() {
        let result = Err::<(), _>(CL_INVALID_WORK_GROUP_SIZE);
        assert_eq!(result.called("clEnqueueNDRangeKernel").unwrap_err().kind, ErrorKind::Refused);
        assert_eq!(result.waited_in("clFinish").unwrap_err().kind, ErrorKind::Fatal);
    }

    #[test]
    fn a_code_with_no_name_is_given_as_a_number() {
        let error = Err::<(), _>(-9999).called("clFinish").unwrap_err();
        assert_eq!(error.to_string(), "clFinish failed with error code -9999");
    }
}
