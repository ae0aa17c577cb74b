//! The keys of a spec file. Their comments are the descriptions that editors show.

use super::read::keys;
pub use super::read::{Data, Flag, Formula, List, Short, Table};
use super::text::Text;
use crate::diagnostic::Problem;

keys! {
    /// An ocl-spec file.
    Document {
        /// What the file tests.
        description: Text,
        /// Keys that each test has unless it gives its own.
        defaults: Test,
        /// Structs that arguments can have as their type.
        r#struct: Table<Struct>,
        /// The tests, by name.
        test: Table<Test>,
    }
}

keys! {
    /// An expression test (it has `expr`) or a kernel test (it has `source` or `file`).
    Test {
        /// What the test checks.
        description: Text,
        /// The rule that a failure breaks, in a sentence. Reports show it with the failure.
        rule: Text,
        /// Where the standard has that rule, such as `OpenCL C 7.4, Relative Error as ULPs`.
        section: Text,
        /// Names for `--tag`. A test tagged `large` or `quality` runs only when that tag is asked for.
        tags: List<Text>,
        /// The scalar types that `T` takes.
        types: List<Text>,
        /// The vector widths that `N` takes: 1, 2, 3, 4, 8 or 16. Default: 1.
        widths: List<Formula>,
        /// Named axes; each combination of their values is a case.
        matrix: Table<List<Data>>,
        /// A formula of the type, width and axes; combinations where it is false are no cases.
        when: Formula,
        /// What the device must have: a feature, an extension, a formula of its limits, or `device name: REGEX`.
        requires: List<Text>,
        /// Named sub-formulas. A name may have parameters: `"square(x)" = "x * x"`.
        r#let: Table<Formula>,
        /// Macros for the device code, each given by a formula.
        defines: Table<Formula>,
        /// `opencl`, `cuda` or `hip`. Default: CUDA if `file` ends in `.cu` or `.hip`, else OpenCL.
        language: Text,
        /// Build options.
        options: List<Text>,
        /// Device code: a kernel test's kernels, or helpers for an expression.
        source: Text,
        /// A file of device code, or a `.spv` module, relative to the spec.
        file: Text,
        /// The arguments by name; for a kernel, in the order of its parameters.
        args: Table<Short<Argument>>,
        /// How far results may be from the expected values. Default: correctly rounded, bit for bit.
        tolerance: Short<Tolerance>,
        /// The work that one run does, for `ocl-spec bench`.
        work: Work,
        /// The expression under test, in the device's language.
        expr: Text,
        /// The type of `expr`. Default: `Tn`.
        result: Text,
        /// The formula that `expr` must equal.
        expect: Formula,
        /// A formula that holds for the inputs where `expr` is defined.
        r#where: Formula,
        /// The kernel to launch, if the code has several; in CUDA perhaps `scale<float>`.
        kernel: Text,
        /// The global size, in one to three dimensions.
        global: List<Formula>,
        /// The local size. Default: the kernel's required size, or the driver's choice.
        local: List<Formula>,
        /// The global offset.
        offset: List<Formula>,
        /// The number of blocks, in place of `global`.
        grid: List<Formula>,
        /// The threads of a block, with `grid`.
        block: List<Formula>,
        /// The bytes of dynamic shared memory of a CUDA kernel.
        shared: Formula,
        /// How many times to launch, or to go through the list in `launch`.
        repeat: Formula,
        /// Several launches over the same arguments, in order.
        launch: List<Launch>,
        /// Whether the arguments' types must be those of the kernel's parameters. Default: true.
        check_types: Flag,
        /// The code must build, and nothing is launched.
        expect_build: Flag,
        /// Each `expect` must be wrong somewhere: for a test of a test.
        expect_mismatch: Flag,
        /// The build must fail, with this regular expression in its log.
        expect_build_error: Text,
        /// Setting the arguments or launching must fail with this error, such as `CL_INVALID_WORK_GROUP_SIZE`, or give `CL_SUCCESS`.
        expect_error: Text,
        /// What the launches print with `printf`; the lines may come in any order.
        expect_printf: Text,
    }
}

keys! {
    /// One argument: its type, its input, and what it must hold afterwards.
    Argument {
        /// Such as `Tn`, `float4`, `int[n]`, `float[h][w]` or `local int[64]`.
        r#type: Text,
        /// The input: a number, a flat list, a formula of the index `i`, or a table by field.
        value: Data,
        /// Random input from the first number to the second, both included.
        range: Data,
        /// Values to try besides the type's own hard values.
        hard: List<Formula>,
        /// Input from a `.npy` or raw file, relative to the spec.
        file: Text,
        /// An image's channel order and type, such as `RGBA UNORM_INT8`.
        format: Text,
        /// The bytes of a row, and of a slice, of the host memory that an image is made over.
        pitch: List<Formula>,
        /// The state of a `sampler_t` or of a texture, such as `normalized repeat linear`.
        sampler: Text,
        /// How many mip levels a texture has; 0 if it is not mipmapped.
        levels: Formula,
        /// Pass a null pointer.
        null: Flag,
        /// The value after the launch: a formula, a flat list, or a table by field.
        expect: Data,
        /// The value after the launch, from a `.npy` or raw file.
        expect_file: Text,
        /// `any` if the expected values may come in any order.
        order: Text,
        /// Formulas that must hold after the launch, where `got.NAME` is a buffer's new contents.
        check: List<Formula>,
        /// A formula that is false for the elements that the kernel leaves undefined.
        r#where: Formula,
        /// This argument's own tolerance.
        tolerance: Short<Tolerance>,
        /// The kernel may leave anything in this buffer.
        scratch: Flag,
    }
}

keys! {
    /// Meeting any one limit passes. The string `derived` computes a bound from the formula.
    Tolerance {
        /// Units in the last place: a number, a formula, or a table by type.
        ulp: Data,
        /// Absolute error: a number, a formula, or a table by type.
        abs: Data,
        /// Error relative to the expected value: a number, a formula, or a table by type.
        rel: Data,
        /// Allow what OpenCL allows each operation of the formula.
        derived: Flag,
        /// For a derived tolerance: the type of the kernel's operations. Default: the result's.
        compute: Text,
        /// For a derived tolerance: the type in which the kernel keeps the totals of its sums. Default: that of its operations.
        accumulate: Text,
        /// For a derived tolerance: the cheaper functions that the kernel calls, such as `native_exp`, `half_sqrt` or `relaxed_sin`.
        uses: List<Text>,
        /// A formula that holds where only the correctly rounded value passes.
        exact: Formula,
        /// An expected zero must come with its sign.
        signed_zero: Flag,
        /// Whether subnormals may become zero, whatever the device declares. False suits a copy.
        flush: Flag,
        /// The result is a copy of its input's bits: a NaN keeps its sign and payload, and nothing is flushed.
        bits: Flag,
    }
}

keys! {
    /// One launch. What it does not say, it takes from the test.
    Launch {
        /// The kernel to launch.
        kernel: Text,
        /// The names of its arguments, in order. Default: all of the test's.
        args: List<Text>,
        /// The global size.
        global: List<Formula>,
        /// The local size.
        local: List<Formula>,
        /// The global offset.
        offset: List<Formula>,
        /// The number of blocks, in place of `global`.
        grid: List<Formula>,
        /// The threads of a block, with `grid`.
        block: List<Formula>,
        /// The bytes of dynamic shared memory.
        shared: Formula,
        /// How many times to launch.
        repeat: Formula,
    }
}

keys! {
    /// Work done by one run of a kernel test, or for one element of an expression test.
    Work {
        /// Bytes read and written.
        bytes: Formula,
        /// Floating-point operations.
        flops: Formula,
    }
}

keys! {
    /// A struct, laid out by the rules of the test's language.
    Struct {
        /// The fields in order, each with a type such as `float3`, `int[4]` or an earlier struct.
        fields: Table<Short<Field>>,
        /// As `__attribute__((packed))`.
        packed: Flag,
        /// As `__attribute__((aligned(n)))`.
        aligned: Formula,
    }
}

keys! {
    /// A field of a struct.
    Field {
        /// Its type.
        r#type: Text,
        /// As `__attribute__((aligned(n)))` on the field.
        aligned: Formula,
    }
}

impl From<Text> for Argument {
    fn from(text: Text) -> Argument {
        Argument { r#type: Some(text), ..Argument::default() }
    }
}

impl From<Text> for Field {
    fn from(text: Text) -> Field {
        Field { r#type: Some(text), ..Field::default() }
    }
}

impl From<Text> for Tolerance {
    /// Any other word is reported when the tolerance is bound.
    fn from(text: Text) -> Tolerance {
        Tolerance {
            derived: (*text == *"derived").then_some(Flag(true)),
            written: vec![text],
            ..Tolerance::default()
        }
    }
}

pub fn is_set(flag: &Option<Flag>) -> bool {
    matches!(flag, Some(Flag(true)))
}

/// Reports each of `written` that is among `misplaced`.
pub(super) fn refuse(written: &[Text], misplaced: &[&str], why: &str, problems: &mut Vec<Problem>) {
    let found = written.iter().filter(|key| misplaced.contains(&key.as_str()));
    problems.extend(found.map(|key| Problem::new(&key.span, format!("`{key}` {why}"))));
}

/// `global` and `grid` say one thing, as do `local` and `block`: a table that has one inherits neither.
fn keep_own_sizes(own: [Option<List<Formula>>; 4], merged: [&mut Option<List<Formula>>; 4]) {
    for (position, merged) in merged.into_iter().enumerate() {
        if own[position ^ 1].is_some() {
            merged.clone_from(&own[position]);
        }
    }
}

impl Launch {
    pub(super) fn with_defaults(&self, shared: &Launch) -> Launch {
        let sizes = [&self.global, &self.grid, &self.local, &self.block].map(Option::clone);
        let mut merged = self.clone().or(shared);
        keep_own_sizes(
            sizes,
            [&mut merged.global, &mut merged.grid, &mut merged.local, &mut merged.block],
        );
        merged
    }
}

impl Test {
    /// A default that does not suit a test's form is left unused, but the test's own key must suit it.
    pub(super) fn check_form(&self, defaults: &Test, problems: &mut Vec<Problem>) {
        if self.expr.is_some() || defaults.expr.is_some() {
            let launching = [
                "kernel",
                "global",
                "local",
                "offset",
                "grid",
                "block",
                "shared",
                "repeat",
                "launch",
                "check_types",
                "expect_build",
                "expect_mismatch",
                "expect_build_error",
                "expect_error",
                "expect_printf",
            ];
            refuse(
                &self.written,
                &launching,
                "is for kernel tests, and this test has `expr`",
                problems,
            );
        } else if self.source.is_some()
            || self.file.is_some()
            || defaults.source.is_some()
            || defaults.file.is_some()
        {
            let why = "of a test needs `expr`; in a kernel test it belongs to an argument";
            refuse(&self.written, &["result", "expect", "where"], why, problems);
        }
    }

    pub(super) fn with_defaults(mut self, defaults: &Test) -> Test {
        if let (Some(own), Some(shared)) = (&mut self.r#let, &defaults.r#let) {
            *own = shared.clone().into_iter().chain(std::mem::take(own)).collect();
        }
        let (source, file) = (self.source.clone(), self.file.clone());
        let own_code = source.is_some() || file.is_some();
        let sizes =
            [self.global.clone(), self.grid.clone(), self.local.clone(), self.block.clone()];
        let mut merged = self.or(defaults);
        keep_own_sizes(
            sizes,
            [&mut merged.global, &mut merged.grid, &mut merged.local, &mut merged.block],
        );
        if own_code { Test { source, file, ..merged } } else { merged }
    }
}
