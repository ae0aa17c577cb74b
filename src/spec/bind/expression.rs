//! Binds an expression test.

use super::acceptance::OutputLanes;
use super::binder::Binder;
use super::names::with_lanes;
use crate::diagnostic::Problem;
use crate::formula::{Binding, Graph, Id, Scope};
use crate::spec::Text;
use crate::spec::c::{all_words, code_words, is_identifier};
use crate::spec::file::keys::{ArgumentKeys, Data, Formula};
use crate::spec::model::{
    Acceptance, Code, Column, Domain, Expression, Listing, Located, Operand, Oracle, Space,
};
use crate::value::{Element, Vector};

const MAX_ARGUMENTS: usize = 32;
const FOR_KERNELS: [&str; 12] = [
    "distinct",
    "format",
    "offset",
    "pitch",
    "sampler",
    "levels",
    "file",
    "null",
    "expect_file",
    "order",
    "check",
    "scratch",
];

#[derive(Clone, Copy)]
struct OperandType {
    vector: Vector,
    space: Option<Space>,
    /// Whether its width is `N`, as that of `Tn` is.
    follows_width: bool,
}

impl OperandType {
    fn operand(self, name: &str, column: usize) -> Operand {
        let space = self.space.unwrap_or(Space::Private);
        Operand { name: name.into(), vector: self.vector, column, space }
    }
}

struct InputOperand<'a> {
    name: &'a str,
    r#type: OperandType,
    keys: &'a ArgumentKeys,
}

/// The expression's own value, or an argument that it writes.
struct OutputOperand<'a> {
    /// Empty for the expression's own value, which has no keys either.
    name: &'a str,
    r#type: OperandType,
    keys: Option<&'a ArgumentKeys>,
    expect: &'a Formula,
}

/// The operands before they have columns.
#[derive(Default)]
struct Operands<'a> {
    inputs: Vec<InputOperand<'a>>,
    outputs: Vec<OutputOperand<'a>>,
    /// Some could not be read, and are left out.
    incomplete: bool,
}

impl Operands<'_> {
    fn has_input_of_width_n(&self) -> bool {
        self.inputs.iter().any(|input| input.r#type.follows_width)
    }

    /// Whether the types and keys let each lane of the outputs be judged by itself.
    fn may_be_lanewise(&self, width: u8) -> bool {
        let is_lanewise = |InputOperand { r#type, keys, .. }: &InputOperand| {
            (r#type.follows_width || r#type.vector.width == 1) && keys.value.is_none()
        };
        self.inputs.iter().all(is_lanewise)
            && self.outputs.iter().all(|output| output.r#type.vector.width == width)
            && (width == 1 || self.has_input_of_width_n())
    }
}

/// What one row of the inputs and results is.
#[derive(Clone, Copy, PartialEq)]
enum RowUnit {
    /// One lane of each vector. This is preferred, since all widths then share one reference.
    Lane,
    WorkItem,
}

impl RowUnit {
    fn columns_of(self, vector: Vector) -> usize {
        match self {
            RowUnit::Lane => 1,
            RowUnit::WorkItem => vector.lanes(),
        }
    }
}

/// The operands with their columns.
struct LaidOut {
    inputs: Vec<Operand>,
    outputs: Vec<Operand>,
    oracle: Oracle,
}

/// Whether the expression, or a macro or helper that it may use, has the word `name`.
fn mentions(expr: &Listing, code: &Code, name: &str) -> bool {
    let macros = code.defines.iter().map(|(_, body)| body.as_str());
    let helpers = code.source.iter().map(|source| source.text.as_str());
    let mut words = code_words(&expr.text).chain(macros.chain(helpers).flat_map(all_words));
    words.any(|word| word == name)
}

impl<'a> Binder<'a> {
    pub(super) fn expression(
        &mut self,
        expr: &Text,
        outer: &Scope,
        code: &Code,
    ) -> Option<Expression> {
        let listing = self.listing(expr, outer);
        let mut scope = Scope::inside(outer);
        let mut operands = Operands::default();
        self.add_result(&mut operands);
        for (position, (name, keys)) in self.test.keys.arguments().enumerate() {
            if position == MAX_ARGUMENTS {
                let message = format!("an expression has at most {MAX_ARGUMENTS} arguments");
                return self.fail(&name.span, message);
            }
            if listing.as_ref().is_some_and(|listing| !mentions(listing, code, name)) {
                let message =
                    format!("the argument `{name}` is unused: `expr` does not mention it");
                self.complain(&name.span, message);
            }
            // The name of an input is bound again once it has columns.
            let added = self.add_argument(name, keys, &mut operands);
            let why = added
                .map(|()| format!("`{name}` is an output, and has no value before the launch"));
            scope.bind(name.as_str(), Binding::Unavailable(why));
            operands.incomplete |= added.is_none();
        }
        self.tolerance_context.has_float_output =
            operands.outputs.iter().any(|output| output.r#type.vector.scalar.is_float());

        let width = self.test.width(self.point);
        let LaidOut { inputs, outputs, oracle } = self.best_layout(&operands, width, &scope)?;
        if operands.incomplete || oracle.results.is_empty() {
            return None;
        }
        Some(Expression { expr: listing?, width, inputs, outputs, oracle })
    }

    fn operand_type(&mut self, text: &Text) -> Option<OperandType> {
        let written = self.written_type(text)?;
        let (Element::Vector(vector), []) = (written.element, &written.extents[..]) else {
            let problem =
                Problem::new(&text.span, "an expression takes and gives scalars and vectors");
            return self.report(problem.help("for buffers and structs, write a kernel test"));
        };
        let other_width = if self.test.width(self.point) == 2 { 1 } else { 2 };
        let follows_width =
            self.written_type_at(text, other_width)?.element != Element::Vector(vector);
        Some(OperandType { vector, space: written.space, follows_width })
    }

    fn add_result(&mut self, operands: &mut Operands<'a>) {
        let test = self.test;
        let r#type = match (&test.keys.result, test.scalar(self.point)) {
            (Some(result), _) => self.operand_type(result),
            (None, Some(_)) => self.operand_type(&test.name.replaced(0..test.name.len(), "Tn")),
            (None, None) => {
                self.missing(&test.name.span, "this test needs `types` or a `result` type")
            }
        };
        let expect = test.keys.expect.as_ref().or_else(|| {
            self.missing(&test.name.span, "this test checks nothing: it has no `expect`")
        });
        match (r#type, expect) {
            (Some(r#type), Some(expect)) => {
                let r#type = OperandType { space: None, ..r#type };
                operands.outputs.push(OutputOperand { name: "", r#type, keys: None, expect });
            }
            _ => operands.incomplete = true,
        }
    }

    fn add_argument(
        &mut self,
        name: &'a Text,
        keys: &'a ArgumentKeys,
        operands: &mut Operands<'a>,
    ) -> Option<()> {
        self.refuse(&keys.written, &FOR_KERNELS, "is for the arguments of kernel tests");
        let expect = match &keys.expect {
            None => {
                let why = "of an argument needs its `expect`";
                self.refuse(&keys.written, &["tolerance", "where"], why);
                None
            }
            Some(Data::One(formula)) => {
                self.refuse(&keys.written, &["value", "range", "hard"], "is for inputs");
                Some(formula)
            }
            Some(other) => return self.fail(other.span(), "expected a formula"),
        };
        if !is_identifier(name) {
            return self.fail(&name.span, "an argument's name must be a C identifier");
        }
        let Some(text) = &keys.r#type else {
            return self.missing(&name.span, "this argument has no `type`");
        };
        let r#type = self.operand_type(text)?;
        match (expect, r#type.space) {
            (None, Some(_)) | (_, Some(Space::Constant)) => {
                let message = "only an output has an address space: private, global or local";
                return self.fail(&text.span, message);
            }
            (None, None) => operands.inputs.push(InputOperand { name, r#type, keys }),
            (Some(expect), _) => {
                operands.outputs.push(OutputOperand { name, r#type, keys: Some(keys), expect });
            }
        }
        Some(())
    }

    /// Tries a row for each lane, and starts again if some formula turns out to mix the lanes.
    fn best_layout(&mut self, operands: &Operands, width: u8, scope: &Scope) -> Option<LaidOut> {
        if operands.may_be_lanewise(width) {
            let reported = self.problems.len();
            let by_lane = self.lay_out(operands, RowUnit::Lane, scope);
            if width == 1 || !self.crossed_lanes {
                return by_lane;
            }
            self.problems.truncate(reported);
        }
        self.lay_out(operands, RowUnit::WorkItem, scope)
    }

    fn lay_out(&mut self, operands: &Operands, unit: RowUnit, outer: &Scope) -> Option<LaidOut> {
        let has_vectors = unit == RowUnit::Lane
            && self.test.grid.has_vectors()
            && operands.has_input_of_width_n();
        let mut scope = Scope::inside(outer);
        let mut inputs = Vec::new();
        let mut columns = Vec::new();
        for input in &operands.inputs {
            let OperandType { vector, follows_width, .. } = input.r#type;
            let first = columns.len();
            scope.bind(
                input.name,
                Binding::Columns { first, vector, shared: unit == RowUnit::Lane },
            );
            inputs.push(input.r#type.operand(input.name, first));
            let per_vector = has_vectors && !follows_width;
            for domain in self.domains(input, unit.columns_of(vector), outer).into_iter().flatten()
            {
                columns.push(Column { scalar: vector.scalar, domain, per_vector });
            }
        }

        // The graph has only constants so far, which would keep the widths' oracles from being equal.
        self.graph = Graph::default();
        self.crossed_lanes = false;
        let precondition = self.precondition(&scope);
        let mut outputs = Vec::new();
        let mut results = Vec::new();
        let mut is_complete = true;
        for output in &operands.outputs {
            outputs.push(output.r#type.operand(output.name, results.len()));
            match self.output_acceptances(output, unit, &scope) {
                Some(acceptances) => results.extend(acceptances),
                None => is_complete = false,
            }
        }
        let oracle = Oracle {
            graph: std::mem::take(&mut self.graph),
            arithmetic: self.arithmetic,
            row_per_item: unit == RowUnit::WorkItem,
            has_vectors,
            columns,
            precondition,
            results,
        };
        is_complete.then_some(LaidOut { inputs, outputs, oracle })
    }

    /// Where the values of each of an input's columns come from.
    fn domains(
        &mut self,
        input: &InputOperand,
        columns: usize,
        scope: &Scope,
    ) -> Option<Vec<Domain>> {
        let keys = input.keys;
        let vector = input.r#type.vector;
        let Some(value) = &keys.value else {
            return Some(vec![
                self.domain(keys, keys.range.as_ref(), vector.scalar, scope);
                columns
            ]);
        };
        self.refuse(&keys.written, &["range", "hard"], "has no effect beside `value`");
        let entries = value.flatten();
        if entries.is_empty() || (entries.len() > 1 && !entries.len().is_multiple_of(columns)) {
            let message =
                format!("this list must have {columns} entries for each value of {vector}");
            return self.fail(value.span(), message);
        }
        let bits = self.listed_values(entries, vector.scalar, scope)?;
        // A single entry goes to every column.
        let of_column = |column: usize| Domain {
            listed: bits.iter().skip(column % bits.len()).step_by(columns).copied().collect(),
            ..Domain::default()
        };
        Some((0..columns).map(of_column).collect())
    }

    /// The test's `where`, unless it has none or that is always true.
    fn precondition(&mut self, scope: &Scope) -> Option<Located<Id>> {
        let formula = self.test.keys.r#where.as_ref()?;
        let span = formula.text.span.clone();
        let holds = self.holds(formula, scope)?;
        match self.graph.as_constant(holds) {
            Some(truth) if truth.is_true() => None,
            Some(_) => self.fail(&span, "this is never true, so the test checks nothing"),
            None => Some(Located { value: holds, span }),
        }
    }

    fn output_acceptances(
        &mut self,
        output: &OutputOperand,
        unit: RowUnit,
        outer: &Scope,
    ) -> Option<Vec<Acceptance>> {
        let vector = output.r#type.vector;
        let columns = unit.columns_of(vector);
        let scope = with_lanes(outer, vector.lanes());
        let condition = output.keys.and_then(|keys| keys.r#where.as_ref());
        let lanes = OutputLanes {
            scalars: vec![vector.scalar; columns],
            is_vector: vector.width > 1,
            written: None,
            tolerance: output.keys.and_then(ArgumentKeys::own_tolerance),
            defined: condition.and_then(|formula| self.holds_by_lane(formula, columns, &scope)),
        };
        self.expect(output.expect, &lanes, &scope)
    }
}
