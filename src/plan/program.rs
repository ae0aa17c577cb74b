//! Groups cases into as few programs as is safe, since builds are most of a short run.

use super::macros::Definitions;
use super::sharing::{can_share, lone_kernel, reads_files};
use super::wrapper;
use crate::device::Recipe;
use crate::spec::model::{Bound, Code, Expression, Form, Listing};
use crate::spec::without_comments;
use crate::value::Language;
use indexmap::{IndexMap, IndexSet};
use std::path::Path;

/// CPU drivers generate code for each kernel, so cases share one; but too large a kernel is slow to build.
const CASES_PER_KERNEL: usize = 60;

/// What generated code is to be good at.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    QuickBuild,
    QuickRun,
}

/// How to reach a case in its program.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A generated kernel, and the value that selects the case in it.
    Generated {
        kernel: String,
        selector: u32,
    },
    /// The user's only kernel: its name in the spec, and here.
    Renamed {
        original: String,
        kernel: String,
    },
    AsWritten,
}

pub struct Planned {
    pub recipe: Recipe,
    /// Positions among the cases given, with their entries.
    pub members: Vec<(usize, Entry)>,
}

/// Makes the compiler's messages name the user's own file and line.
pub(super) fn located(listing: &Listing) -> String {
    let file: String = listing
        .file
        .chars()
        .map(|c| if c == '"' || c == '\\' || c.is_control() { '/' } else { c })
        .collect();
    format!("#line {} \"{file}\"\n{}\n", listing.line, listing.text)
}

/// `body` with the case's macros and type names defined for it alone.
pub(super) fn with_macros(code: &Code, user_text: &str, body: &str) -> String {
    Definitions::of(code, user_text).around(body)
}

/// The code that the spec has for a case.
fn user_text(case: &Bound) -> String {
    let source = case.code.source.as_ref().map_or("", |source| &source.text);
    match &case.form {
        Form::Expression(test) => format!("{source}\n{}", test.expr.text),
        Form::Kernel(_) => format!("{source}\n{}", instances(case).join(" ")),
    }
}

/// The kernels of a case that C++ makes only if asked.
fn instances(case: &Bound) -> Vec<String> {
    let (Form::Kernel(test), Language::Cuda) = (&case.form, case.code.language) else {
        return Vec::new();
    };
    let named = test.launches.iter().filter_map(|launch| launch.kernel.clone());
    let distinct: IndexSet<String> = named.filter(|name| name.contains(['<', '('])).collect();
    distinct.into_iter().collect()
}

/// What a case's program starts with. It changes what builds, so only cases with the same share one.
fn prelude(case: &Bound) -> String {
    let code = &case.code;
    let needs = |feature: &str| code.features.iter().any(|needed| needed == feature);
    if code.language == Language::Cuda {
        // nvcc includes this by itself.
        let mut text = String::from("#include <cuda_runtime.h>\n");
        // This one is slow to read, and needs the toolkit's headers.
        if needs("half") || with_macros(code, &user_text(case), &user_text(case)).contains("__half")
        {
            text += "#include <cuda_fp16.h>\n";
        }
        return text;
    }
    // A bare expression may use every type of the device, so that all of its types can share a program.
    let is_bare = matches!(case.form, Form::Expression(_)) && code.source.is_none();
    let extensions = [
        ("cl_khr_fp16", is_bare || needs("half")),
        ("cl_khr_fp64", is_bare || needs("double")),
        ("cl_khr_3d_image_writes", needs("cl_khr_3d_image_writes")),
        ("cl_khr_depth_images", needs("cl_khr_depth_images")),
    ];
    let mut text = String::new();
    for (name, is_needed) in extensions {
        if is_needed {
            text += &format!("#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n");
        }
    }
    text
}

/// The program of one case, exactly as it was written.
fn alone(case: &Bound, aim: Aim) -> (Recipe, Entry) {
    let code = &case.code;
    let user_text = user_text(case);
    let (body, entry) = match &case.form {
        Form::Expression(test) => {
            let kernel = String::from("ocl_spec_0");
            let body = match &code.source {
                Some(helpers) => {
                    let generated = wrapper::kernel(&kernel, &[(test, None)], aim);
                    with_macros(code, &user_text, &(located(helpers) + &generated))
                }
                None => wrapper::kernel(&kernel, &[(test, Some(code))], aim),
            };
            (body, Entry::Generated { kernel, selector: 0 })
        }
        Form::Kernel(_) => {
            let source = code.source.as_ref().map(located).unwrap_or_default();
            (with_macros(code, &user_text, &source), Entry::AsWritten)
        }
    };
    let folder = if code.folder.as_os_str().is_empty() { Path::new(".") } else { &code.folder };
    let reads_files = user_text.contains("include") || reads_files(&code.options);
    let recipe = Recipe {
        text: prelude(case) + &body,
        instances: instances(case),
        spirv: code.spirv.clone(),
        options: code.options.clone(),
        wants_signatures: matches!(case.form, Form::Kernel(_)),
        is_stateless: can_share(case),
        include_folder: reads_files.then(|| folder.into()),
    };
    (recipe, entry)
}

/// The code of a program that several cases share, as it is being written.
#[derive(Default)]
struct Merger {
    text: String,
    members: Vec<(usize, Entry)>,
    /// Names that must not be macros of the compiler's. A case that defined one would take it from
    /// the cases after it, and a kernel with such a name would have another one alone.
    free_names: IndexSet<String>,
    /// For each name that kernels had in their specs, an empty kernel that has it.
    namesakes: IndexMap<String, String>,
}

impl Merger {
    fn next_name(&self) -> String {
        format!("ocl_spec_{}", self.members.len())
    }

    fn note_macros(&mut self, code: &Code, user_text: &str) {
        let macros = Definitions::of(code, user_text).macros;
        self.free_names.extend(macros.into_iter().map(|(name, _)| name));
    }

    /// Adds one generated kernel for all of `group`.
    fn add_expressions(&mut self, group: &[(usize, &Expression, &Code)], aim: Aim) {
        let kernel = self.next_name();
        let cases: Vec<_> = group.iter().map(|&(_, test, code)| (test, Some(code))).collect();
        self.text += &wrapper::kernel(&kernel, &cases, aim);
        for (selector, &(position, test, code)) in (0..).zip(group) {
            self.note_macros(code, &test.expr.text);
            // The generated code makes a macro of each second output.
            let outputs = test.outputs.iter().filter(|output| !output.name.is_empty());
            self.free_names.extend(outputs.map(|output| output.name.clone()));
            self.members.push((position, Entry::Generated { kernel: kernel.clone(), selector }));
        }
    }

    /// Adds a user's kernel under a new name, for the cases at `positions`.
    fn add_kernel(&mut self, code: &Code, positions: &[usize]) {
        let mut source = code.source.clone().expect("a kernel that shares a program has source");
        let place = lone_kernel(&source.text).expect("only a lone kernel shares a program");
        let original = source.text[place.clone()].to_string();
        self.note_macros(code, &source.text);
        self.free_names.insert(original.clone());
        self.namesakes.entry(original.clone()).or_insert_with(|| {
            let body = without_comments(&source.text).find('{').expect("a lone kernel has a body");
            with_macros(code, &source.text, &format!("{}{{}}\n", &source.text[..body]))
        });

        let kernel = self.next_name();
        source.text.replace_range(place, &kernel);
        self.text += &with_macros(code, &source.text, &located(&source));
        let entry = Entry::Renamed { original, kernel };
        self.members.extend(positions.iter().map(|&position| (position, entry.clone())));
    }
}

/// One program for the cases at `positions`, which have the same options and prelude.
///
/// It is written to fail its build wherever sharing could hide or cause a fault. A program that
/// does not build is split, until each case that is to blame is built alone.
fn merged(cases: &[&Bound], positions: &[usize], aim: Aim) -> Planned {
    let mut expressions = Vec::new();
    let mut kernels = Vec::new();
    for &position in positions {
        match &cases[position].form {
            Form::Expression(test) => expressions.push((position, test, &cases[position].code)),
            Form::Kernel(_) => kernels.push(position),
        }
    }
    let mut merger = Merger::default();
    let per_kernel = if aim == Aim::QuickBuild { CASES_PER_KERNEL } else { 1 };
    for alike in expressions.chunk_by(|a, b| wrapper::uses_local(a.1) == wrapper::uses_local(b.1)) {
        for group in alike.chunks(per_kernel) {
            merger.add_expressions(group, aim);
        }
    }
    for same in kernels.chunk_by(|&a, &b| cases[a].code == cases[b].code) {
        merger.add_kernel(&cases[same[0]].code, same);
    }

    let first = cases[positions[0]];
    let mut text = prelude(first);
    for name in &merger.free_names {
        text += &format!("#ifdef {name}\n#error these cases cannot share a program\n#endif\n");
    }
    text += &merger.text;
    // Only the compiler knows whether a kernel may be called `double` or `main`. These come last,
    // so that no other kernel can call them.
    text.extend(merger.namesakes.into_values());
    let recipe = Recipe {
        text,
        options: first.code.options.clone(),
        wants_signatures: !kernels.is_empty(),
        is_stateless: true,
        ..Recipe::default()
    };
    Planned { recipe, members: merger.members }
}

/// What the cases of one program must have in common.
#[derive(PartialEq, Eq, Hash)]
struct Company<'a> {
    options: &'a str,
    prelude: String,
    are_kernels: bool,
}

/// The programs for these cases. A case on its own is built exactly as it was written.
pub fn programs(cases: &[&Bound], aim: Aim) -> Vec<Planned> {
    let mut companies = IndexMap::<Company, Vec<usize>>::new();
    let mut loners = Vec::new();
    for (position, case) in cases.iter().enumerate() {
        if can_share(case) {
            let are_kernels = matches!(case.form, Form::Kernel(_));
            let company =
                Company { options: &case.code.options, prelude: prelude(case), are_kernels };
            companies.entry(company).or_default().push(position);
        } else {
            loners.push(position);
        }
    }
    let mut shared = Vec::new();
    for (company, positions) in companies {
        let first = &cases[positions[0]].code;
        let is_one_kernel =
            company.are_kernels && positions.iter().all(|&other| cases[other].code == *first);
        if positions.len() == 1 || is_one_kernel {
            loners.extend(positions);
        } else {
            shared.push(merged(cases, &positions, aim));
        }
    }
    loners.sort_unstable();
    let mut own: Vec<Planned> = Vec::new();
    for position in loners {
        let (recipe, entry) = alone(cases[position], aim);
        match own.iter_mut().find(|program| program.recipe == recipe) {
            Some(same) => same.members.push((position, entry)),
            None => own.push(Planned { recipe, members: vec![(position, entry)] }),
        }
    }
    shared.extend(own);
    shared
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::{Source, Suite, Target};

    const KERNELS: &str = r#"
        [defaults]
        global = 1
        args.o = { type = "int[1]", expect = 1 }
        [test]
        a.source = "kernel void first(global int *o) { *o = 1; }"
        b.source = "kernel void first(global int *o) { o[0] = 1; }"
    "#;

    const EXPRESSIONS: &str = r#"
        [defaults]
        types = "float"
        args.x = "T"
        expect = "x"
        [test]
        a.expr = "x"
        b = { expr = "+x", types = "half" }
    "#;

    fn planned(tests: &str, more: &str) -> Vec<Planned> {
        let source = Source::new(Path::new("t.toml"), format!("{tests}\n{more}"));
        let suite = Suite::new(vec![source]).unwrap_or_else(|_| panic!("{more} does not lint"));
        let bind = |&case| suite.specs[0].bind(case, &Target::nominal()).unwrap();
        let cases: Vec<Bound> = suite.cases.iter().map(bind).collect();
        programs(&cases.iter().collect::<Vec<_>>(), Aim::QuickBuild)
    }

    /// How many cases each program has.
    fn sizes(tests: &str, more: &str) -> Vec<usize> {
        planned(tests, more).iter().map(|program| program.members.len()).collect()
    }

    #[test]
    fn plain_cases_share_one_program() {
        assert_eq!(sizes(KERNELS, "c.source = 'kernel void k(global int *o) { *o = 1; }'"), [3]);
        assert_eq!(sizes(EXPRESSIONS, "c = { expr = 'x * ONE', defines.ONE = 1 }"), [3]);
    }

    #[test]
    fn code_that_could_notice_its_company_is_alone() {
        for value in [
            "sizeof __func__",
            "sizeof __FUNCTION__",
            "sizeof __PRETTY_FUNCTION__",
            "__builtin_FUNCTION()[0]",
            "__COUNTER__",
            "({ static global int n; n; })",
            "({ goto elsewhere; 1; })",
            "(ocl_spec_0(0), 1)",
        ] {
            let kernel =
                |value| format!("source = 'kernel void k(global int *o) {{ *o = {value}; }}'");
            let expression = |value| format!("expr = 'x + {value}'");
            for (tests, direct, indirect) in [
                (KERNELS, kernel(value), kernel("V")),
                (EXPRESSIONS, expression(value), expression("V")),
            ] {
                assert_eq!(sizes(tests, &format!("c = {{ {direct} }}")), [2, 1], "{direct}");
                let defined = format!("c = {{ {indirect}, defines.V = \"'{value}'\" }}");
                assert_eq!(sizes(tests, &defined), [2, 1], "{defined}");
            }
        }
    }

    #[test]
    fn a_kernel_that_is_more_than_one_or_names_itself_is_alone() {
        for source in [
            "kernel void k(global int *o) { *o = 1; } void helper() { }",
            "kernel void abs(global int *o) { *o = abs(1); }",
            "kernel void k(global int *o) { *o = 1; } // joined \\",
            "kernel void k(global int *o) { *o = 1; } /* open",
        ] {
            assert_eq!(sizes(KERNELS, &format!("c.source = '{source}'")), [2, 1], "{source}");
        }
    }

    #[test]
    fn the_compiler_sees_each_original_name_once_and_last() {
        let more = "c.source = 'kernel void double(global int *o) { *o = 1; }'";
        let text = planned(KERNELS, more).remove(0).recipe.text;
        let namesakes =
            "kernel void first(global int *o) {}\nkernel void double(global int *o) {}\n";
        assert!(text.ends_with(namesakes), "{text}");
        assert!(text.contains("#ifdef double\n#error"), "{text}");
    }

    #[test]
    fn an_expression_has_the_same_prelude_alone() {
        let together = planned(EXPRESSIONS, "").remove(0).recipe.text;
        let alone = planned(&EXPRESSIONS.replace("b = {", "# {"), "").remove(0).recipe.text;
        let pragmas = |text: &str| text.matches("#pragma").count();
        assert_eq!(pragmas(&together), pragmas(&alone));
    }

    #[test]
    fn pasted_names_are_defined() {
        let more = r##"[test.c]
            types = "int"
            defines.USE_FAST = 1
            source = "#define CAT(a, b) a ## b\nkernel void k(global CAT(int, n) *o) { *o = CAT(USE_, FAST); }"
        "##;
        let text = planned(KERNELS, more).remove(1).recipe.text;
        assert!(text.contains("#define USE_FAST 1\n") && text.contains("#define intn int\n"));
    }
}
