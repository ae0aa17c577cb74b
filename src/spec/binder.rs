//! The state of binding one case, and the reading of its formulas, constants and types.

use super::keys::{Formula, is_set};
use super::matrix::Case;
use super::model::{Bound, Form, Space};
use super::text::Text;
use super::{Spec, Target, Test};
use crate::diagnostic::{Problem, Span};
use crate::formula::{
    Binding, Checker, Definition, Draw, Exact, Expr, Graph, Id, Inputs, Scope, Term, not_a_power,
    parse,
};
use crate::value::{Arithmetic, Element, Language, Number, Rounding, Scalar, Vector};
use std::sync::Arc;

/// The most terms of a reduction in a size or another constant.
const CONSTANT_STEPS: u64 = 1 << 20;
const MAX_SPLICES: usize = 1000;

impl Target {
    fn scope<'a>(&self, adjusted: bool, outer: Option<&'a Scope<'a>>) -> Scope<'a> {
        let mut scope = outer.map(Scope::inside).unwrap_or_default();
        for limit in super::DeviceLimit::all()
            .filter(|&l| (l == super::DeviceLimit::AdjustedWorkGroupSize) == adjusted)
        {
            let (name, value) = (limit.name(), self.values(limit));
            scope.bind(
                name,
                Binding::Constants(value.iter().map(|&n| Number::int(n)).collect(), None),
            );
        }
        scope
    }
}

/// A type as an argument declares it.
pub(super) struct Declared {
    pub space: Option<Space>,
    pub element: Element,
    pub extents: Vec<Expr>,
}

/// Where a method gives `None`, it has added to `problems`.
pub(super) struct Binder<'a> {
    pub spec: &'a Spec,
    pub test: &'a Test,
    pub point: usize,
    pub target: &'a Target,
    pub arithmetic: Arithmetic,
    pub graph: Graph,
    pub problems: Vec<Problem>,
    pub crossed_lanes: bool,
    /// How each argument of a kernel test is filled.
    pub draws: Vec<Draw>,
    /// The memory slots of the OpenCL images of floats, whose subnormals any device may flush.
    pub float_images: Vec<usize>,
    /// Names for the next formula only.
    pub given: Vec<(&'static str, Term)>,
    /// `T`, `Tn`, `intn`, the structs and the axes, which no argument hides.
    pub types: &'a Scope<'a>,
    limits: [&'a Scope<'a>; 2],
    pub used_adjusted_size: bool,
    used_limits: bool,
}

fn type_scope<'a>(
    spec: &Spec,
    test: &Test,
    point: usize,
    width: u8,
    outer: &'a Scope<'a>,
) -> Scope<'a> {
    let mut scope = Scope::inside(outer);
    scope.bind("test", Binding::Text(test.name.to_string()));
    scope.bind("vec", Binding::Text(Vector::suffix(width)));
    scope.bind("N", Binding::int(width));
    let typed =
        |scalar, width| Binding::Type(Vector::new(scalar, width).in_language(test.language));
    for scalar in Scalar::ALL {
        scope.bind(format!("{scalar}n"), typed(scalar, width));
        if test.language == Language::Cuda {
            // For `sizeof`: these are the only ones whose size differs.
            scope.bind(format!("{scalar}3"), typed(scalar, 3));
        }
    }
    for (name, width) in [("T", 1), ("Tn", width)] {
        let missing =
            || Binding::Unavailable(Some(format!("`{name}` needs the test to have `types`")));
        scope.bind(name, test.scalar(point).map_or_else(missing, |s| typed(s, width)));
    }
    for (name, element) in &spec.structs[test.language as usize] {
        scope.bind(name, Binding::Struct(element.clone()));
    }
    test.grid.bind_axes(point, &mut scope);
    scope
}

impl Spec {
    pub(super) fn with_binder<T>(
        &self,
        case: Case,
        target: &Target,
        bind: impl FnOnce(&mut Binder) -> Option<T>,
    ) -> Result<T, Vec<Problem>> {
        let test = &self.tests[case.test];
        let fixed = target.scope(false, None);
        let adjusted = target.scope(true, Some(&fixed));
        let types = type_scope(self, test, case.point, test.width(case.point), &adjusted);
        let mut binder = Binder {
            spec: self,
            test,
            point: case.point,
            target,
            arithmetic: target.arithmetic,
            graph: Graph::default(),
            problems: Vec::new(),
            crossed_lanes: false,
            draws: Vec::new(),
            float_images: Vec::new(),
            given: Vec::new(),
            types: &types,
            limits: [&fixed, &adjusted],
            used_adjusted_size: false,
            used_limits: false,
        };
        bind(&mut binder).filter(|_| binder.problems.is_empty()).ok_or(binder.problems)
    }

    /// Resolves a case. On a nominal target the problems may be none: the case needs a real device.
    pub fn bind(&self, case: Case, target: &Target) -> Result<Bound, Vec<Problem>> {
        self.with_binder(case, target, |binder| {
            let scope = binder.definitions();
            let mut code = binder.code(&scope);
            binder.arithmetic = binder.arithmetic.with_options(&code.options);
            if binder
                .test
                .keys
                .tolerance
                .as_ref()
                .is_some_and(|tolerance| is_set(&tolerance.0.flush))
            {
                binder.arithmetic = binder.arithmetic.with_flushing(true);
            }
            let work = binder.test.keys.work.iter().flat_map(|work| [&work.bytes, &work.flops]);
            let mut work =
                work.map(|key| Some(binder.constant(key.as_ref()?, &scope)?.to_wide().to_f64()));
            let work = [work.next().flatten(), work.next().flatten()];
            let form = match &binder.test.keys.expr {
                Some(expr) => Form::Expression(binder.expression(expr, &scope, &code)?),
                None => Form::Kernel(binder.kernel(&scope, &code)?),
            };
            code.require_types(&form);
            code.requirements = code
                .features
                .iter()
                .map(|either| super::model::Requirement {
                    any_of: either.split('|').map(String::from).collect(),
                })
                .collect();
            let workload = super::model::Workload { bytes: work[0], flops: work[1] };
            Some(Bound { code, form, workload, work })
        })
    }

    /// Whether `when`, and the rules for images, let this combination be a case.
    pub(super) fn exists(&self, case: Case, nominal: &Target) -> Result<bool, Vec<Problem>> {
        let keys = &self.tests[case.test].keys;
        if keys.when.is_none()
            && keys.args.iter().flatten().all(|(_, argument)| argument.0.format.is_none())
        {
            return Ok(true);
        }
        self.with_binder(case, nominal, |binder| {
            let defined = binder.has_defined_images()?;
            let Some(when) = keys.when.as_ref().filter(|_| defined) else { return Some(defined) };
            let scope = binder.definitions();
            let holds = binder.constant(when, &scope).map(Number::is_true);
            if binder.used_limits() {
                let problem =
                    Problem::new(&when.text.span, "the cases must be the same on every device");
                return binder.report(problem.help("put conditions on the device in `requires`"));
            }
            holds
        })
    }
}

impl<'a> Binder<'a> {
    pub fn report<T>(&mut self, problem: Problem) -> Option<T> {
        self.problems.push(problem);
        None
    }

    pub fn fail<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.report(Problem::new(span, message))
    }

    /// Reports something that is absent, unless a misspelt key may be the cause.
    pub fn missing<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        if self.test.damaged { None } else { self.fail(span, message) }
    }

    pub fn used_limits(&mut self) -> bool {
        self.used_adjusted_size |= self.limits[1].take_consulted();
        self.used_limits |= self.limits[0].take_consulted() | self.used_adjusted_size;
        self.used_limits
    }

    /// Reports a value that is wrong, unless it may be right on a real device.
    pub fn bad_value<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        if self.target.nominal && self.used_limits() { None } else { self.fail(span, message) }
    }

    pub fn checked<T>(
        &mut self,
        scope: &Scope,
        check: impl FnOnce(&mut Checker) -> Option<T>,
    ) -> Option<T> {
        let mut checker = Checker::new(&mut self.graph, scope, self.arithmetic);
        checker.given = std::mem::take(&mut self.given);
        let result = check(&mut checker);
        self.crossed_lanes |= checker.crossed_lanes;
        self.problems.append(&mut checker.problems);
        result
    }

    fn parse(&mut self, text: &Text) -> Option<Expr> {
        parse(text, |part| text.locate(part)).map_or_else(|problem| self.report(problem), Some)
    }

    /// Replaces each `${...}` by the type, string or number inside.
    pub fn splice(&mut self, text: &Text, scope: &Scope) -> Option<Text> {
        let mut text = text.clone();
        for _ in 0..MAX_SPLICES {
            let Some(start) = text.find("${") else { return Some(text) };
            let Some(end) = text[start..].find('}').map(|length| start + length) else {
                return self.fail(&text.locate(&(start..start + 2)), "this `${` has no `}`");
            };
            let inner =
                self.parse(&text.replaced(end..text.len(), "").replaced(0..start + 2, ""))?;
            let value = self.checked(scope, |checker| checker.text(&inner))?;
            if text.len() + value.len() > 2 * self.spec.source.text.len() + (1 << 16) {
                break;
            }
            text = text.replaced(start..end + 1, &value);
        }
        self.fail(
            &text.span,
            format!("this text needs more than {MAX_SPLICES} splices, or grows without end"),
        )
    }

    pub fn formula(&mut self, text: &Text) -> Option<Expr> {
        if !text.contains("${") {
            return self.parse(text);
        }
        self.splice(text, self.types).and_then(|text| self.parse(&text))
    }

    pub fn term(&mut self, formula: &Formula, scope: &Scope) -> Option<Term> {
        let given = std::mem::take(&mut self.given);
        let expr = self.formula(&formula.text)?;
        self.given = given;
        self.checked(scope, |checker| checker.term(&expr))
    }

    pub fn condition(&mut self, formula: &Formula, scope: &Scope) -> Option<Term> {
        let given = std::mem::take(&mut self.given);
        let expr = self.formula(&formula.text)?;
        self.given = given;
        self.checked(scope, |checker| checker.condition(&expr))
    }

    /// A condition that holds in every lane.
    pub fn in_all_lanes(&mut self, condition: &Term) -> Id {
        let never = self.graph.int(0);
        let both = |so_far, &next| self.graph.select(so_far, next, never);
        condition.lanes[1..].iter().fold(condition.lanes[0], both)
    }

    pub fn evaluate(&mut self, id: Id, span: &Span) -> Option<Number> {
        if !self.graph.is_closed(id) {
            return self.fail(span, "this must be a constant, but it depends on the inputs");
        }
        let value = Exact::new(&self.graph, CONSTANT_STEPS).value(id, Inputs::default());
        value.map_or_else(|fault| self.bad_value(span, format!("the formula {fault}")), Some)
    }

    pub fn constants(&mut self, expr: &Expr, scope: &Scope) -> Option<Vec<Number>> {
        let term = self.checked(scope, |checker| checker.term(expr))?;
        (0..term.width).map(|lane| self.evaluate(term.lane(lane), &expr.span)).collect()
    }

    pub fn constant(&mut self, formula: &Formula, scope: &Scope) -> Option<Number> {
        if let Some(number) = Number::parse(&formula.text).filter(|_| !formula.quoted) {
            return Some(number);
        }
        let expr = self.formula(&formula.text)?;
        match self.constants(&expr, scope)?[..] {
            [number] => Some(number),
            _ => self.fail(&expr.span, "expected one number, found a vector"),
        }
    }

    /// The numbers of a formula that gives sizes. There `^` can only be a power written by mistake.
    pub fn size_formula(&mut self, expr: &Expr, scope: &Scope) -> Option<Vec<Number>> {
        match expr.find_xor() {
            Some(operator) => self.report(not_a_power(operator)),
            None => self.constants(expr, scope),
        }
    }

    /// Refuses a plain number that is no value of `scalar`, signed or unsigned. What is computed may wrap.
    pub fn check_literal(&mut self, formula: &Formula, scalar: Scalar) -> Option<()> {
        let least = scalar.same_size_integer(false).integer_range().0;
        let greatest = scalar.same_size_integer(true).integer_range().1;
        match Number::parse(formula.text.trim()).and_then(Number::whole) {
            Some(n) if !scalar.is_float() && (n < least || n > greatest) => {
                let problem =
                    Problem::new(&formula.text.span, format!("{n} does not fit in {scalar}"));
                self.report(problem.help(format!("to wrap it on purpose, write \"{scalar}({n})\"")))
            }
            _ => Some(()),
        }
    }

    /// A size of at least `least`.
    pub fn size(&mut self, number: Number, least: usize, what: &str, span: &Span) -> Option<usize> {
        match number.whole() {
            None => self.bad_value(span, format!("{what} must be a whole number, but is {number}")),
            Some(n) if n < least as i128 => {
                self.bad_value(span, format!("{what} must be at least {least}, but is {n}"))
            }
            Some(n) if n > isize::MAX as i128 => {
                self.bad_value(span, format!("{what} is {n}, which overflows a size"))
            }
            Some(n) => Some(n.as_usize()),
        }
    }

    /// The bits that a constant has as an input of type `scalar`. `nan(0x...)` gives a NaN's payload.
    pub fn bits(&mut self, formula: &Formula, scalar: Scalar, scope: &Scope) -> Option<u64> {
        let text = formula.text.trim();
        let payload = text
            .trim_start_matches('-')
            .strip_prefix("nan(")
            .and_then(|rest| Number::parse(rest.strip_suffix(')')?));
        if let (Some(Number::Int(payload)), Some(format)) = (payload, scalar.format()) {
            let fraction = payload.as_u64() & ((1 << (format.precision - 1)) - 1);
            let infinity = format.encode(if text.starts_with('-') {
                f64::NEG_INFINITY
            } else {
                f64::INFINITY
            });
            return Some(infinity | if fraction == 0 { format.encode(f64::NAN) } else { fraction });
        }
        let number = self.constant(formula, scope)?;
        self.storable(number, scalar, &formula.text.span)
            .map(|number| number.to_bits(scalar, Rounding::NearestEven))
    }

    pub fn storable(&mut self, number: Number, scalar: Scalar, span: &Span) -> Option<Number> {
        match number.whole() {
            _ if scalar.is_float() => Some(number),
            Some(n) => Some(Number::Int(n)),
            None => self.fail(span, format!("{number} is not a value of {scalar}")),
        }
    }

    /// The node as a value for `scalar`: an integer becomes a real, but not the reverse.
    pub fn stored_as(&mut self, id: Id, scalar: Scalar, span: &Span) -> Option<Id> {
        match self.graph.as_constant(id) {
            _ if scalar.is_float() => Some(self.graph.to_real(id)),
            _ if !self.graph.is_real(id) => Some(id),
            Some(number) => {
                self.storable(number, scalar, span).map(|number| self.graph.constant(number))
            }
            None => self.report(
                Problem::new(span, format!("this formula gives a real, but the type is {scalar}"))
                    .help(format!(
                        "say how it rounds: `{scalar}(...)` or `convert_{scalar}_sat_rte(...)`"
                    )),
            ),
        }
    }

    /// The scope of the types and axes, with the test's `let` added.
    pub fn definitions(&mut self) -> Scope<'a> {
        let mut scope = Scope::inside(self.types);
        for (head, formula) in self.test.keys.r#let.iter().flatten() {
            let (name, parameters) = head.split_once('(').unwrap_or((head, ""));
            let parameters = parameters.trim_end().trim_end_matches(')').split_terminator(',');
            let parameters = parameters.map(|parameter| parameter.trim().to_string()).collect();
            let definition = Definition { parameters, body: self.formula(&formula.text) };
            scope.bind(name.trim(), Binding::Definition(Arc::new(definition)));
        }
        scope
    }

    /// Reads `[space] type [extent]...`, as it is at the case's width or at another.
    pub fn declared(&mut self, text: &Text, other_width: Option<u8>) -> Option<Declared> {
        let other = other_width
            .map(|width| type_scope(self.spec, self.test, self.point, width, self.limits[1]));
        let scope = other.as_ref().unwrap_or(self.types);
        let mut text = self.splice(text, scope)?;
        let mut space = None;
        while let Some((word, _)) = text.trim_start().split_once(char::is_whitespace) {
            let named =
                Space::ALL.into_iter().find(|space| space.name() == word.trim_start_matches("__"));
            if named.is_none() && word != "const" && word != "struct" {
                break;
            }
            space = named.or(space);
            text = text.replaced(0..text.len() - text.trim_start().len() + word.len(), "");
        }
        if text.trim_end().ends_with('*') {
            let problem = Problem::new(&text.span, "a buffer's type has its length, not a `*`");
            return self.report(problem.help("write it as `float[n]`"));
        }
        let (element, extents) = self.parse(&text)?.into_subscripts();
        let element = self.checked(scope, |checker| checker.element_type(&element))?;
        let language = self.test.language;
        let element = match element {
            Element::Vector(vector) if !language.has_type(vector) => {
                return self.fail(&text.span, format!("{language} has no type `{vector}`"));
            }
            Element::Vector(vector) => Element::Vector(vector.in_language(language)),
            structure => structure,
        };
        Some(Declared { space, element, extents })
    }
}
