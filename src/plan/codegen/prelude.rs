//! What a case's program starts with. It changes what builds, so only cases with the same prelude
//! share a program.

use super::macros::Definitions;
use super::user_code::user_text;
use crate::spec::model::{Bound, Form};

pub(super) fn prelude(case: &Bound) -> String {
    let facts = case.code.language.facts();
    let mut text = String::new();
    if let Some(header) = facts.implicit_header {
        text += &format!("#include <{header}>\n");
    }
    // This header is slow to read and comes only with the toolkit, so it is left out where it can be.
    if let Some(header) = facts.half_header
        && (case.code.requires("half") || mentions_half(case))
    {
        text += &format!("#include <{header}>\n");
    }
    if facts.has_extension_pragmas {
        for name in extensions(case) {
            text += &format!("#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n");
        }
    }
    text
}

fn mentions_half(case: &Bound) -> bool {
    let text = user_text(case);
    Definitions::of(&case.code, &text).around(&text).contains("__half")
}

/// The extensions that a pragma must turn on.
fn extensions(case: &Bound) -> impl Iterator<Item = &'static str> {
    // A bare expression may use every type of the device, so that all of its types can share a program.
    let is_bare = matches!(case.form, Form::Expression(_)) && case.code.source.is_none();
    let all = [
        ("cl_khr_fp16", is_bare || case.code.requires("half")),
        ("cl_khr_fp64", is_bare || case.code.requires("double")),
        ("cl_khr_3d_image_writes", case.code.requires("cl_khr_3d_image_writes")),
        ("cl_khr_depth_images", case.code.requires("cl_khr_depth_images")),
    ];
    all.into_iter().filter_map(|(name, is_needed)| is_needed.then_some(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::bound;

    fn of_kernel(language: &str, source: &str, output: &str) -> String {
        prelude(&bound(&format!(
            "language = '{language}'\nsource = '{source}'\nglobal = 1\n\
             args.o = {{ type = '{output}[1]', expect = 1 }}"
        )))
    }

    #[test]
    fn a_kernel_gets_only_the_extensions_of_its_types() {
        assert_eq!(of_kernel("opencl", "", "int"), "");
        assert_eq!(
            of_kernel("opencl", "", "double"),
            "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
        );
    }

    #[test]
    fn the_header_of_halves_is_included_only_for_halves() {
        assert_eq!(of_kernel("cuda", "", "int"), "#include <cuda_runtime.h>\n");
        assert!(of_kernel("cuda", "__half x;", "int").ends_with("#include <cuda_fp16.h>\n"));
    }
}
