//! Groups cases into as few programs as is safe, since builds are most of a short run.

use super::prelude::prelude;
use super::program::{OptimizeFor, PlannedCase, PlannedProgram};
use super::shared::shared_program;
use super::sharing::can_share;
use super::single::single_program;
use crate::spec::model::{Bound, Form};
use indexmap::IndexMap;

/// What the cases of one program must have in common.
#[derive(PartialEq, Eq, Hash)]
struct SharingKey<'a> {
    options: &'a str,
    prelude: String,
    are_kernels: bool,
}

/// The programs for these cases. A case on its own is built exactly as it was written.
pub fn plan_programs(cases: &[&Bound], goal: OptimizeFor) -> Vec<PlannedProgram> {
    let mut groups = IndexMap::<SharingKey, Vec<usize>>::new();
    let mut singles = Vec::new();
    for (position, case) in cases.iter().enumerate() {
        if can_share(case) {
            let key = SharingKey {
                options: &case.code.options,
                prelude: prelude(case),
                are_kernels: matches!(case.form, Form::Kernel(_)),
            };
            groups.entry(key).or_default().push(position);
        } else {
            singles.push(position);
        }
    }

    let mut programs = Vec::new();
    for (key, positions) in groups {
        let first = &cases[positions[0]].code;
        let is_one_kernel =
            key.are_kernels && positions.iter().all(|&other| cases[other].code == *first);
        if positions.len() == 1 || is_one_kernel {
            singles.extend(positions);
        } else {
            programs.push(shared_program(cases, &positions, goal));
        }
    }
    singles.sort_unstable();
    programs.extend(single_programs(cases, &singles, goal));
    programs
}

/// The program of each case at `positions`. Cases whose programs are equal need only one build.
fn single_programs(
    cases: &[&Bound],
    positions: &[usize],
    goal: OptimizeFor,
) -> Vec<PlannedProgram> {
    let mut programs: Vec<PlannedProgram> = Vec::new();
    for &position in positions {
        let (source, entry) = single_program(cases[position], goal);
        let case = PlannedCase { position, entry };
        match programs.iter_mut().find(|program| program.source == source) {
            Some(same) => same.cases.push(case),
            None => programs.push(PlannedProgram { source, cases: vec![case] }),
        }
    }
    programs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::bound_cases;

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

    fn planned(tests: &str, more: &str) -> Vec<PlannedProgram> {
        let cases = bound_cases(&format!("{tests}\n{more}"));
        plan_programs(&cases.iter().collect::<Vec<_>>(), OptimizeFor::BuildTime)
    }

    /// How many cases each program has.
    fn sizes(tests: &str, more: &str) -> Vec<usize> {
        planned(tests, more).iter().map(|program| program.cases.len()).collect()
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
        let text = planned(KERNELS, more).remove(0).source.text;
        let namesakes =
            "kernel void first(global int *o) {}\nkernel void double(global int *o) {}\n";
        assert!(text.ends_with(namesakes), "{text}");
        assert!(text.contains("#ifdef double\n#error"), "{text}");
    }

    #[test]
    fn an_expression_has_the_same_prelude_alone() {
        let together = planned(EXPRESSIONS, "").remove(0).source.text;
        let alone = planned(&EXPRESSIONS.replace("b = {", "# {"), "").remove(0).source.text;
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
        let text = planned(KERNELS, more).remove(1).source.text;
        assert!(text.contains("#define USE_FAST 1\n") && text.contains("#define intn int\n"));
    }
}
