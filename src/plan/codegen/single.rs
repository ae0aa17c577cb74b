//! The program of one case, exactly as it was written.

use super::macros::Definitions;
use super::prelude::prelude;
use super::program::{EntryPoint, OptimizeFor, kernel_name};
use super::sharing::{can_share, reads_files};
use super::streaming::{SwitchCase, streaming_kernel};
use super::user_code::{instances, user_text};
use crate::device::ProgramSource;
use crate::spec::model::{Bound, Form, Listing};
use std::path::Path;

pub(super) fn single_program(case: &Bound, goal: OptimizeFor) -> (ProgramSource, EntryPoint) {
    let code = &case.code;
    let user_text = user_text(case);
    let (body, entry) = match &case.form {
        Form::Expression(test) => {
            let kernel = kernel_name(0);
            let body = match &code.source {
                // The helpers need the macros too, so these go around everything.
                Some(helpers) => {
                    let case = SwitchCase { test, definitions: Definitions::default() };
                    let generated = streaming_kernel(&kernel, &[case], goal);
                    let text = helpers.with_line_directive() + &generated;
                    Definitions::of(code, &user_text).around(&text)
                }
                None => streaming_kernel(&kernel, &[SwitchCase::new(test, code)], goal),
            };
            (body, EntryPoint::Generated { kernel, selector: 0 })
        }
        Form::Kernel(_) => {
            // A SPIR-V module has no text.
            let text = code.source.as_ref().map_or(String::new(), Listing::with_line_directive);
            (Definitions::of(code, &user_text).around(&text), EntryPoint::AsWritten)
        }
    };
    let folder = if code.folder.as_os_str().is_empty() { Path::new(".") } else { &code.folder };
    let may_read_files = user_text.contains("include") || reads_files(&code.options);
    let source = ProgramSource {
        text: prelude(case) + &body,
        instances: instances(case),
        spirv: code.spirv.clone(),
        options: code.options.clone(),
        wants_signatures: matches!(case.form, Form::Kernel(_)),
        is_stateless: can_share(case),
        include_folder: may_read_files.then(|| folder.into()),
    };
    (source, entry)
}
