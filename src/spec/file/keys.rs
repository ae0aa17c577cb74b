//! The keys of a spec file. Their comments are the descriptions that editors show.

use super::read::Shorthand;
pub use super::read::{Data, Flag, Formula, OneOrMany, Short, Table};
use super::reference::ReferenceKeys;
pub use super::table::WrittenKeys;
use super::table::{KeyTable, keys};
use super::text::Text;

keys! {
    /// An ocl-spec file.
    Document as "Document" {
        /// What the file tests.
        description: Text,
        /// Keys that each test has unless it gives its own.
        defaults: TestKeys,
        /// Structs that arguments can have as their type.
        r#struct: Table<StructKeys>,
        /// The tests, by name.
        test: Table<TestKeys>,
    }
}

keys! {
    /// An expression test (it has `expr`) or a kernel test (it has `source` or `file`).
    TestKeys as "Test" {
        /// What the test checks.
        description: Text,
        /// The rule that a failure breaks, in a sentence. Reports show it with the failure.
        rule: Text,
        /// Where the standard has that rule, such as `OpenCL C 7.4, Relative Error as ULPs`.
        section: Text,
        /// Names for `--tag`. A test tagged `large` or `quality` runs only when that tag is asked for.
        tags: OneOrMany<Text>,
        /// The scalar types that `T` takes.
        types: OneOrMany<Text>,
        /// The vector widths that `N` takes: 1, 2, 3, 4, 8 or 16. Default: 1.
        widths: OneOrMany<Formula>,
        /// Named axes; each combination of their values is a case.
        matrix: Table<OneOrMany<Data>>,
        /// More axes, for ways to do the same work: cases that differ only in them get the same inputs, and `bench` ranks them.
        tune: Table<OneOrMany<Data>>,
        /// A formula of the type, width and axes; combinations where it is false are no cases.
        when: Formula,
        /// What the device must have: a feature, an extension, a formula of its limits, or `device name: REGEX`.
        requires: OneOrMany<Text>,
        /// Named sub-formulas. A name may have parameters: `"square(x)" = "x * x"`.
        r#let: Table<Formula>,
        /// Tables that the host computes once, for the formulas of a kernel test to read.
        array: Table<ArrayKeys>,
        /// Macros for the device code, each given by a formula. A name may have `${...}`.
        defines: Table<Formula>,
        /// `opencl`, `cuda` or `hip`. Default: CUDA if the last `file` ends in `.cu` or `.hip`, else OpenCL.
        language: Text,
        /// Build options.
        options: OneOrMany<Text>,
        /// Device code: a kernel test's kernels, or helpers for an expression.
        source: Text,
        /// Files of device code, joined in order after any `source`, or a `.spv` module. Relative to the spec.
        file: OneOrMany<Text>,
        /// The arguments by name; for a kernel, in the order of its parameters.
        args: Table<Short<ArgumentKeys>>,
        /// How far results may be from the expected values. Default: correctly rounded, bit for bit.
        tolerance: Short<ToleranceKeys>,
        /// The work that one run does, for `ocl-spec bench`.
        work: WorkKeys,
        /// The expression under test, in the device's language.
        expr: Text,
        /// The type of `expr`. Default: `Tn`.
        result: Text,
        /// The formula that `expr` must equal.
        expect: Formula,
        /// A formula that holds for the inputs where `expr` is defined.
        r#where: Formula,
        /// Several steps over the same arguments, in order: launches, fills, copies, and groups of steps.
        launch: OneOrMany<LaunchEntry>,
        /// A kernel or a command that computes the outputs which say `expect = "reference"`.
        reference: ReferenceKeys,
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
        ..launch_keys: LaunchKeys
    }
}

keys! {
    /// One argument: its type, its input, and what it must hold afterwards.
    ArgumentKeys as "Argument" {
        /// Such as `Tn`, `float4`, `int[n]`, `float[h][w]` or `local int[64]`. Default: that of its namesake in `[defaults]`, with the other keys there, or else the parameter's.
        r#type: Text,
        /// Pass the buffer of the argument with this name a second time.
        same_as: Text,
        /// The input: a number, a flat list, a formula of the index `i`, or a table by field.
        value: Data,
        /// Random input from the first number to the second, both included.
        range: Data,
        /// No two values of a kernel's input are equal. With just enough in the range, they are a permutation.
        distinct: Flag,
        /// Values to try besides the type's own hard values, or beside a `range`.
        hard: OneOrMany<Formula>,
        /// Input from a `.npy` or raw file, relative to the spec.
        file: Text,
        /// An image's channel order and type, such as `RGBA UNORM_INT8`.
        format: Text,
        /// The bytes before a buffer's first element, which the kernel must leave alone. Formulas call it `NAME.offset`.
        offset: Formula,
        /// The bytes of a row, and of a slice, of a buffer or of the host memory that an image is made over. For a buffer, formulas call it `NAME.pitch`.
        pitch: OneOrMany<Formula>,
        /// The state of a `sampler_t` or of a texture, such as `normalized repeat linear`.
        sampler: Text,
        /// How many mip levels a texture has; 0 if it is not mipmapped.
        levels: Formula,
        /// Pass a null pointer.
        null: Flag,
        /// The value after the launch: a formula, a flat list, a table by field, or `reference`.
        expect: Data,
        /// The value after the launch, from a `.npy` or raw file.
        expect_file: Text,
        /// `any` if the expected values may come in any order.
        order: Text,
        /// Formulas that must hold after the launch, where `got.NAME` is a buffer's new contents.
        check: OneOrMany<Formula>,
        /// A formula that is false for the elements that the kernel leaves undefined.
        r#where: Formula,
        /// This argument's own tolerance.
        tolerance: Short<ToleranceKeys>,
        /// The kernel may leave anything in this buffer.
        scratch: Flag,
    }
}

keys! {
    /// A table that the host computes before judging.
    ArrayKeys as "Array" {
        /// `real[n]`, `integer[rows][columns]`, or a device type to which each element is rounded or wrapped.
        r#type: Text,
        /// A formula of the index `i`. It may read arguments, earlier arrays, and this array's earlier elements.
        value: Formula,
        /// Sort each row, ascending and with NaN last.
        sorted: Flag,
    }
}

keys! {
    /// Meeting any one limit passes. The string `derived` computes a bound from the formula.
    ToleranceKeys as "Tolerance" {
        /// Units in the last place: a number, a formula, or a table by type.
        ulp: Data,
        /// Absolute error: a number, a formula, or a table by type.
        abs: Data,
        /// Error relative to the expected value: a number, a formula, or a table by type.
        rel: Data,
        /// Normalized mean square error of a whole buffer: sum((got - expected)^2) / sum(expected^2).
        nmse: Formula,
        /// Allow what OpenCL allows each operation of the formula.
        derived: Flag,
        /// For a derived tolerance: the type of the kernel's operations. Default: the result's.
        compute: Text,
        /// For a derived tolerance: the type in which the kernel keeps the totals of its sums. Default: that of its operations.
        accumulate: Text,
        /// For a derived tolerance: the cheaper functions that the kernel calls, such as `native_exp`, `half_sqrt` or `relaxed_sin`.
        uses: OneOrMany<Text>,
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
    /// How a kernel is launched. A test has these keys, and so does each entry of its `launch` list.
    LaunchKeys as "LaunchKeys" {
        /// The kernel to launch, if the code has several; in CUDA perhaps `scale<float>`.
        kernel: Text,
        /// The global size, in one to three dimensions.
        global: OneOrMany<Formula>,
        /// The local size. Default: the kernel's required size, or the driver's choice.
        local: OneOrMany<Formula>,
        /// The global offset.
        offset: OneOrMany<Formula>,
        /// The number of blocks, in place of `global`.
        grid: OneOrMany<Formula>,
        /// The threads of a block, with `grid`.
        block: OneOrMany<Formula>,
        /// The bytes of dynamic shared memory of a CUDA kernel.
        shared: Formula,
        /// How many times to launch, or to go through a group or the test's `launch` list.
        repeat: Formula,
    }
}

keys! {
    /// One step: a `fill`, a `copy`, a group of `steps`, or else a launch, which takes from the test what it does not say.
    LaunchEntry as "Launch" {
        /// The names of its arguments, in order. Default: all of the test's.
        args: OneOrMany<Text>,
        /// The buffer to fill with `value`.
        fill: Text,
        /// What a fill sets each number of its buffer to.
        value: Formula,
        /// The buffer to copy.
        copy: Text,
        /// The buffer that a copy overwrites.
        to: Text,
        /// The steps of a group, which has `repeat`, or `until` and `limit`.
        steps: OneOrMany<LaunchEntry>,
        /// A formula of `got.NAME` that ends a group when it holds after a pass.
        until: Formula,
        /// The most passes of a group with `until`. If they are not enough, the case fails.
        limit: Formula,
        ..launch_keys: LaunchKeys
    }
}

keys! {
    /// Work done by one run of a kernel test, or for one element of an expression test.
    WorkKeys as "Work" {
        /// Bytes read and written.
        bytes: Formula,
        /// Floating-point operations.
        flops: Formula,
    }
}

keys! {
    /// A struct, laid out by the rules of the test's language.
    StructKeys as "Struct" {
        /// The fields in order, each with a type such as `float3`, `int[4]` or an earlier struct.
        fields: Table<Short<FieldKeys>>,
        /// As `__attribute__((packed))`.
        packed: Flag,
        /// As `__attribute__((aligned(n)))`.
        aligned: Formula,
    }
}

keys! {
    /// A field of a struct.
    FieldKeys as "Field" {
        /// Its type.
        r#type: Text,
        /// As `__attribute__((aligned(n)))` on the field.
        aligned: Formula,
    }
}

pub fn is_set(flag: &Option<Flag>) -> bool {
    matches!(flag, Some(Flag(true)))
}

fn written_as(text: &Text) -> WrittenKeys {
    WrittenKeys { shorthand: Some(text.clone()), ..WrittenKeys::default() }
}

impl From<Text> for ArgumentKeys {
    fn from(text: Text) -> ArgumentKeys {
        ArgumentKeys { written: written_as(&text), r#type: Some(text), ..Default::default() }
    }
}

impl Shorthand for ArgumentKeys {
    const OF_NUMBER: Option<fn(Formula) -> ArgumentKeys> =
        Some(|number| ArgumentKeys { value: Some(Data::One(number)), ..Default::default() });
}

impl Shorthand for FieldKeys {}

impl Shorthand for ToleranceKeys {}

impl From<Text> for FieldKeys {
    fn from(text: Text) -> FieldKeys {
        FieldKeys { written: written_as(&text), r#type: Some(text), ..Default::default() }
    }
}

impl From<Text> for ToleranceKeys {
    /// Any word but `derived` is reported when the tolerance is bound.
    fn from(text: Text) -> ToleranceKeys {
        let derived = (text.as_str() == "derived").then_some(Flag(true));
        ToleranceKeys { written: written_as(&text), derived, ..Default::default() }
    }
}

impl TestKeys {
    /// The keys as TOML that needs no `[defaults]` beside it.
    pub fn to_table(&self) -> toml::Table {
        self.written.in_order(self.entries())
    }

    /// Each argument with its name, in order.
    pub fn arguments(&self) -> impl Iterator<Item = (&Text, &ArgumentKeys)> {
        self.args.iter().flatten().map(|(name, Short(keys))| (name, keys))
    }
}

impl ArgumentKeys {
    /// Whether some key says what it holds before the launch.
    pub fn has_input(&self) -> bool {
        self.names_values() || is_set(&self.distinct)
    }

    /// Whether some key says which values it holds before the launch.
    pub fn names_values(&self) -> bool {
        self.value.is_some() || self.range.is_some() || self.hard.is_some() || self.file.is_some()
    }

    /// Whether its type has a length, which may depend on the arguments that are passed by value.
    pub fn has_length(&self) -> bool {
        self.r#type.as_ref().is_some_and(|text| text.contains('['))
    }

    pub fn own_tolerance(&self) -> Option<&ToleranceKeys> {
        self.tolerance.as_ref().map(|Short(tolerance)| tolerance)
    }

    pub fn has_expected_values(&self) -> bool {
        self.expect.is_some() || self.expect_file.is_some()
    }

    /// Whether the kernel is meant to write it.
    pub fn is_output(&self) -> bool {
        self.has_expected_values() || self.check.is_some() || is_set(&self.scratch)
    }
}
