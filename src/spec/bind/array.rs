//! Binds host arrays, and the input of a buffer whose `value` reads that buffer's earlier elements.

use super::binder::Binder;
use super::names::{with_indices, with_lanes};
use crate::diagnostic::Problem;
use crate::formula::{ArrayKind, Binding, DefinedArray, Id, Memory, Node, Scope};
use crate::spec::Text;
use crate::spec::c::is_identifier;
use crate::spec::file::keys::{ArgumentKeys, ArrayKeys, Formula, is_set};
use crate::spec::model::{Argument, Fill};
use crate::value::{Element, Scalar, Vector};
use indexmap::IndexMap;

const MAX_ARRAYS: usize = 64;
const MAX_ELEMENTS: usize = 1 << 30;

/// What the name of each array that has been bound stands for.
pub(super) type BoundArrays = IndexMap<String, Binding>;

struct ArrayType {
    kind: ArrayKind,
    /// How formulas index it. For `real` and `integer` the scalar only stands in.
    vector: Vector,
    shape: Vec<usize>,
}

impl Binder<'_> {
    /// Binds the arrays that an argument's input reads, or with no argument all that are left, and
    /// adds their names to `scope`. So an array can read the arguments before the first that reads it.
    pub(super) fn bind_arrays(&mut self, reader: Option<&ArgumentKeys>, scope: &mut Scope) {
        let keys = &self.test.keys;
        let Some(arrays) = &keys.array else { return };
        let wanted = reader.map(|reader| reader.value.as_ref().map(|key| keys.mentioned_by(key)));
        for (position, (name, array)) in arrays.iter().enumerate() {
            let is_wanted = match &wanted {
                Some(names) => names.as_ref().is_some_and(|names| names.contains(name.as_str())),
                None => true,
            };
            if !is_wanted || self.arrays.contains_key(name.as_str()) {
                continue;
            }
            let memory = if position < MAX_ARRAYS {
                self.array(name, array, scope)
            } else {
                self.fail(&name.span, format!("a test has at most {MAX_ARRAYS} arrays"))
            };
            let binding = memory.map_or(Binding::Unavailable(None), Binding::Memory);
            scope.bind(name.as_str(), binding.clone());
            self.arrays.insert(name.to_string(), binding);
        }
    }

    fn array(&mut self, name: &Text, keys: &ArrayKeys, outer: &Scope) -> Option<Memory> {
        let test = &self.test.keys;
        let is_taken = outer.get(name).is_some()
            || test.arguments().any(|(argument, _)| argument.as_str() == name.as_str())
            || ["i", "index", "lane", "got"].contains(&name.as_str());
        if is_taken || !is_identifier(name) {
            let why = if is_taken { "already means something else" } else { "is no name" };
            let problem =
                Problem::new(&name.span, format!("`{name}` {why} in this test's formulas"));
            return self.report(problem.help("give the array another name"));
        }
        let (Some(written_type), Some(value)) = (&keys.r#type, &keys.value) else {
            let message = "an array needs a `type`, such as `real[n]`, and a `value`";
            return self.missing(&name.span, message);
        };
        let array_type = self.array_type(name, written_type, outer)?;
        let mut sorted_rows = None;
        if is_set(&keys.sorted) {
            if array_type.vector.width > 1 {
                return self
                    .fail(&written_type.span, "vectors have no order: sort an array of scalars");
            }
            sorted_rows = array_type.shape.last().copied();
        }
        let scope = self.with_later_names(outer);
        let memory = self.declare_array(name, value, &array_type, sorted_rows)?;
        self.define_array(name, value, &array_type, &memory, &scope)?;
        if sorted_rows.is_some() && self.graph.is_recurrence(memory.slot) {
            let problem = Problem::new(&value.text.span, "a sorted array cannot read itself");
            return self.report(
                problem.help("compute the values in one array, and sort them in a second"),
            );
        }
        Some(memory)
    }

    /// Adds the reason why an array cannot read what has not been bound yet.
    fn with_later_names<'s>(&self, outer: &'s Scope<'s>) -> Scope<'s> {
        let mut scope = Scope::inside(outer);
        let mut refuse = |name: &str, why: String| {
            scope.bind_unless_taken(name, Binding::Unavailable(Some(why)));
        };
        for (name, _) in self.test.keys.array.iter().flatten() {
            refuse(name, format!("an array reads only the arrays before it: move `{name}` up"));
        }
        for (name, _) in self.test.keys.arguments() {
            let why = format!(
                "`{name}` has no value yet: move it before the input that reads this array"
            );
            refuse(name, why);
            let why = "an array is computed before the launch, so it cannot read `got`";
            refuse(&format!("got.{name}"), why.into());
        }
        scope
    }

    fn array_type(&mut self, name: &Text, text: &Text, scope: &Scope) -> Option<ArrayType> {
        let text = self.splice(text, self.types)?;
        let (base, extents) = self.parse(&text)?.into_subscripts();
        let (kind, vector) = match base.as_name() {
            Some("real") => (ArrayKind::Real, Vector::new(Scalar::Double, 1)),
            Some("integer") => (ArrayKind::Integer, Vector::new(Scalar::Long, 1)),
            _ => match self.written_type(&text)?.element {
                Element::Vector(vector) => (ArrayKind::Stored(vector.scalar), vector),
                Element::Struct(_) => {
                    return self
                        .fail(&text.span, "an array holds numbers: make one for each field");
                }
            },
        };
        if extents.is_empty() {
            let problem = Problem::new(&text.span, "an array has a length, as in `real[n]`");
            return self.report(problem.help("`let` names a single value"));
        }
        let shape = self.shape(name, &extents, &Element::Vector(vector), scope)?;
        Some(ArrayType { kind, vector, shape })
    }

    fn declare_array(
        &mut self,
        name: &str,
        value: &Formula,
        array_type: &ArrayType,
        sorted_rows: Option<usize>,
    ) -> Option<Memory> {
        let ArrayType { kind, vector, ref shape } = *array_type;
        let elements = shape.iter().product();
        let span = value.text.span.clone();
        if elements > MAX_ELEMENTS {
            return self.bad_value(&span, format!("`{name}` has more than 2^30 elements"));
        }
        let name = name.into();
        let array = DefinedArray {
            name,
            span,
            kind,
            elements,
            roots: Vec::new(),
            sorted_rows,
            bounds: None,
            feedback: Vec::new(),
        };
        let slot = self.graph.arrays.declare(array);
        Some(Memory { slot, element: Element::Vector(vector), shape: shape.clone() })
    }

    /// Binds `value`, in which `name` is the array itself.
    fn define_array(
        &mut self,
        name: &str,
        value: &Formula,
        array_type: &ArrayType,
        memory: &Memory,
        outer: &Scope,
    ) -> Option<()> {
        let ArrayType { kind, vector, ref shape } = *array_type;
        let mut scope = with_indices(outer, shape);
        scope.bind(name, Binding::Memory(memory.clone()));
        let lanes = vector.lanes();
        let term = self.random_term(
            value,
            name,
            shape.iter().product(),
            lanes,
            &with_lanes(&scope, lanes),
        )?;
        if kind != ArrayKind::Integer {
            self.check_literal(value, vector.scalar)?;
        }
        // The padding of a 3-vector repeats its last lane.
        let entries = 0..vector.size() / vector.scalar.size();
        let roots =
            entries.map(|lane| self.stored_as(term.lane(lane), vector.scalar, &value.text.span));
        let roots: Vec<Id> = roots.collect::<Option<_>>()?;
        self.graph.arrays.define(memory.slot, roots);
        self.graph.find_feedback(memory.slot);
        Some(())
    }

    /// Whether an input's `value` may read the buffer itself. An axis of that name hides it.
    pub(super) fn reads_itself(&self, argument: &Argument, value: &Formula, scope: &Scope) -> bool {
        !argument.shape.is_empty()
            && scope.get(&argument.name).is_none()
            && self.test.keys.mentioned_by(value).contains(&argument.name)
    }

    /// The input of such a buffer of `vector`s, as a copy of an array.
    pub(super) fn recurrent_fills(
        &mut self,
        argument: &Argument,
        vector: Vector,
        value: &Formula,
        scope: &Scope,
    ) -> Option<Vec<Fill>> {
        let scalar = vector.scalar;
        let kind = ArrayKind::Stored(scalar);
        let array_type = ArrayType { kind, vector, shape: argument.shape.clone() };
        let memory = self.declare_array(&argument.name, value, &array_type, None)?;
        self.define_array(&argument.name, value, &array_type, &memory, scope)?;
        let slot = memory.slot;
        if !self.graph.is_recurrence(slot) {
            // The word was something else, such as the variable of a sum.
            let roots = self.graph.arrays[slot].roots[..vector.lanes()].to_vec();
            self.graph.arrays.define(slot, Vec::new());
            return Some(roots.into_iter().map(Fill::Formula).collect());
        }
        let index = self.graph.add(Node::Row { rows: argument.elements() as u64 });
        let stride = vector.size();
        let load = |offset| Node::Load { slot, scalar, index, stride, offset };
        Some(
            argument
                .leaves
                .iter()
                .map(|leaf| Fill::Formula(self.graph.add(load(leaf.offset))))
                .collect(),
        )
    }
}
