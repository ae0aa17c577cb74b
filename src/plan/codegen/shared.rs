//! The program that several cases share.
//!
//! It is written to fail its build wherever sharing could hide or cause a fault. A program that
//! does not build is split, until each case that is to blame is built alone.

use super::macros::Definitions;
use super::prelude::prelude;
use super::program::{EntryPoint, OptimizeFor, PlannedCase, PlannedProgram, kernel_name};
use super::sharing::LoneKernel;
use super::streaming::{SwitchCase, local_outputs, streaming_kernel};
use crate::device::ProgramSource;
use crate::spec::model::{Bound, Code, Expression, Form};
use indexmap::{IndexMap, IndexSet};

/// CPU drivers generate code for each kernel, so cases share one. Too large a kernel is slow to build.
const CASES_PER_KERNEL: usize = 60;

struct ExpressionCase<'a> {
    position: usize,
    test: &'a Expression,
    code: &'a Code,
}

/// One program for the cases at `positions`, which have the same options and prelude.
pub(super) fn shared_program(
    cases: &[&Bound],
    positions: &[usize],
    goal: OptimizeFor,
) -> PlannedProgram {
    let mut expressions = Vec::new();
    let mut kernels = Vec::new();
    for &position in positions {
        let Bound { code, form, .. } = cases[position];
        match form {
            Form::Expression(test) => expressions.push(ExpressionCase { position, test, code }),
            Form::Kernel(_) => kernels.push(position),
        }
    }

    let mut writer = SharedProgramWriter::default();
    let per_kernel = match goal {
        OptimizeFor::BuildTime => CASES_PER_KERNEL,
        OptimizeFor::RunTime => 1,
    };
    // Local memory limits a kernel's work-groups, so cases that need none stay out of such kernels.
    let uses_local = |case: &ExpressionCase| local_outputs(case.test) > 0;
    for alike in expressions.chunk_by(|a, b| uses_local(a) == uses_local(b)) {
        for group in alike.chunks(per_kernel) {
            writer.add_expressions(group, goal);
        }
    }
    for same in kernels.chunk_by(|&a, &b| cases[a].code == cases[b].code) {
        writer.add_kernel(&cases[same[0]].code, same);
    }

    let first = cases[positions[0]];
    let source = ProgramSource {
        text: prelude(first) + &writer.text(),
        options: first.code.options.clone(),
        wants_signatures: !kernels.is_empty(),
        is_stateless: true,
        ..ProgramSource::default()
    };
    PlannedProgram { source, cases: writer.cases }
}

#[derive(Default)]
struct SharedProgramWriter {
    kernels: String,
    cases: Vec<PlannedCase>,
    /// Names that must not be macros of the compiler's. A case that defined one would take it from
    /// the cases after it, and a kernel with such a name would have another one alone.
    free_names: IndexSet<String>,
    /// For each name that kernels had in their specs, an empty kernel that has it. Only the
    /// compiler knows whether a kernel may be called `double` or `main`.
    empty_kernels: IndexMap<String, String>,
}

impl SharedProgramWriter {
    /// Adds one generated kernel for all of `group`.
    fn add_expressions(&mut self, group: &[ExpressionCase], goal: OptimizeFor) {
        let kernel = kernel_name(self.cases.len());
        let mut switch = Vec::new();
        for (selector, &ExpressionCase { position, test, code }) in (0..).zip(group) {
            let case = SwitchCase::new(test, code);
            self.free_names.extend(case.definitions.macro_names());
            // The generated code makes a macro of each second output.
            let outputs = test.outputs.iter().filter(|output| !output.is_result());
            self.free_names.extend(outputs.map(|output| output.name.clone()));
            let entry = EntryPoint::Generated { kernel: kernel.clone(), selector };
            self.cases.push(PlannedCase { position, entry });
            switch.push(case);
        }
        self.kernels += &streaming_kernel(&kernel, &switch, goal);
    }

    /// Adds a user's kernel under a new name, for the cases at `positions`.
    fn add_kernel(&mut self, code: &Code, positions: &[usize]) {
        let mut source = code.source.clone().expect("a kernel that shares a program has source");
        let lone = LoneKernel::parse(&source.text).expect("only a lone kernel shares a program");
        let original = source.text[lone.name.clone()].to_string();
        let definitions = Definitions::of(code, &source.text);
        self.free_names.extend(definitions.macro_names());
        self.free_names.insert(original.clone());
        let empty = definitions.around(&format!("{}{{}}\n", &source.text[..lone.body_start]));
        self.empty_kernels.entry(original.clone()).or_insert(empty);

        let kernel = kernel_name(self.cases.len());
        source.text.replace_range(lone.name, &kernel);
        self.kernels += &definitions.around(&source.with_line_directive());
        let entry = EntryPoint::Renamed { original, kernel };
        for &position in positions {
            self.cases.push(PlannedCase { position, entry: entry.clone() });
        }
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for name in &self.free_names {
            text += &format!("#ifdef {name}\n#error these cases cannot share a program\n#endif\n");
        }
        text += &self.kernels;
        // These come last, so that no other kernel can call them.
        text.extend(self.empty_kernels.values().map(String::as_str));
        text
    }
}
