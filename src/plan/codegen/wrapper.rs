//! The statements around an expression under test, which give it its operands by their names.
//!
//! An operand's `places` are where its buffer has it for this work-item: one lvalue for the whole
//! operand, or one for each lane.

use crate::spec::model::{Expression, Operand};
use crate::value::Language;

/// What the name of a second output stands for while the expression runs.
pub(super) enum OutputHome {
    /// A private variable.
    Variable,
    /// Its one place in the buffer.
    Buffer,
    /// This lvalue, which is in the address space that the test asks for.
    Elsewhere(String),
}

pub(super) struct Wrapper {
    pub language: Language,
    /// What each statement starts with.
    indent: &'static str,
    pub before: String,
    pub after: String,
}

/// The language that an expression test is in.
pub(super) fn language_of(test: &Expression) -> Language {
    test.outputs[0].vector.language
}

impl Wrapper {
    pub fn new(test: &Expression, indent: &'static str) -> Wrapper {
        Wrapper { language: language_of(test), indent, before: String::new(), after: String::new() }
    }

    /// Adds a statement before the expression.
    pub fn prepare(&mut self, statement: &str) {
        self.before += &format!("{}{statement};\n", self.indent);
    }

    /// Declares a variable with the operand's name and value.
    pub fn load(&mut self, operand: &Operand, places: &[String]) {
        let spelled = self.language.spelled(operand.vector);
        let value = self.language.vector_of(operand.vector, places);
        self.prepare(&format!("{spelled} {} = {value}", operand.name));
    }

    /// Copies `variable` to `places` after the expression.
    pub fn store(&mut self, variable: &str, places: &[String]) {
        for (lane, place) in places.iter().enumerate() {
            let is_whole = places.len() == 1;
            let value =
                if is_whole { variable.into() } else { self.language.lane_of(variable, lane) };
            self.after += &format!("{}{place} = {value};\n", self.indent);
        }
    }

    /// Gives a second output its name. It starts with what its buffer holds, so that it shows if
    /// nothing writes it. Unless it is a variable, the name is a macro.
    pub fn add_output(&mut self, output: &Operand, places: &[String], home: &OutputHome) {
        let name = &output.name;
        match home {
            OutputHome::Variable => {
                self.load(output, places);
                self.store(name, places);
            }
            OutputHome::Buffer => self.before += &format!("#define {name} {}\n", places[0]),
            OutputHome::Elsewhere(lvalue) => {
                self.before += &format!("#define {name} {lvalue}\n");
                let value = self.language.vector_of(output.vector, places);
                self.prepare(&format!("{name} = {value}"));
                self.store(name, places);
            }
        }
    }
}
