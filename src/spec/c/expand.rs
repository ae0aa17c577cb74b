//! Expands macros as the C preprocessor does, within limits that no real signature reaches.

use super::token::Token;
use std::collections::HashMap;
use std::rc::Rc;

/// The most tokens that all expansions together may make or gather.
const MAX_TOKENS: usize = 1 << 21;
/// How deep calls of macros may lie in each other's arguments.
const MAX_DEPTH: usize = 64;
const PAIRS: [&str; 9] = ["##", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>"];

#[derive(Debug, PartialEq)]
pub struct TooComplex;

/// A token, with the macros that made it and so must not expand it again.
#[derive(Clone)]
pub(super) struct Lexeme {
    pub text: Rc<str>,
    made_by: Rc<Vec<Rc<str>>>,
    /// Whether it has been passed over for that reason, which also holds in the macros that it is given to.
    is_final: bool,
}

impl Lexeme {
    pub fn new(text: &str) -> Lexeme {
        Lexeme { text: text.into(), made_by: Rc::default(), is_final: false }
    }

    fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

/// The tokens of a directive, with each operator of two characters as one.
pub(super) fn lexemes(tokens: &[Token]) -> Vec<Lexeme> {
    let mut joined = Vec::new();
    let mut tokens = tokens.iter().peekable();
    while let Some(token) = tokens.next() {
        let pair = |next: &Token| [token.text, next.text].concat();
        let completes =
            |next: &&Token| next.start == token.span().end && PAIRS.contains(&pair(next).as_str());
        joined.push(match tokens.next_if(completes) {
            Some(next) => Lexeme::new(&pair(next)),
            None => Lexeme::new(token.text),
        });
    }
    joined
}

pub(super) struct MacroDefinition {
    /// `None` if it takes no parentheses.
    parameters: Option<Vec<String>>,
    /// Whether the last parameter takes all the arguments that are left.
    is_variadic: bool,
    body: Vec<Lexeme>,
}

impl MacroDefinition {
    /// `rest` is what follows `name` in a `#define`.
    pub fn parse(name: &Token, rest: &[Token]) -> MacroDefinition {
        let opens =
            rest.first().is_some_and(|next| next.text == "(" && next.start == name.span().end);
        let Some(close) = rest.iter().position(|token| token.text == ")").filter(|_| opens) else {
            return MacroDefinition::of_body(rest);
        };
        let list = &rest[1..close];
        let declared = list.split(|token| token.text == ",").filter_map(<[Token]>::first);
        let named = |first: &Token| if first.is_word() { first.text } else { "__VA_ARGS__" }.into();
        MacroDefinition {
            parameters: Some(declared.map(named).collect()),
            is_variadic: list.last().is_some_and(|token| token.text == "."),
            body: lexemes(&rest[close + 1..]),
        }
    }

    pub fn of_body(body: &[Token]) -> MacroDefinition {
        MacroDefinition { parameters: None, is_variadic: false, body: lexemes(body) }
    }

    /// Takes the arguments of a call off `pending`, which has the next token last and starts with `(`.
    fn take_arguments(&self, pending: &mut Vec<Lexeme>) -> Vec<Vec<Lexeme>> {
        let count = self.parameters.as_ref().map_or(0, Vec::len);
        let mut arguments = Vec::new();
        let mut current = Vec::new();
        let mut depth = 0;
        pending.pop();
        while let Some(next) = pending.pop() {
            depth += i32::from(next.is("(")) - i32::from(next.is(")"));
            let takes_the_rest = self.is_variadic && arguments.len() + 1 == count;
            if depth < 0 {
                break;
            } else if depth == 0 && next.is(",") && !takes_the_rest {
                arguments.push(std::mem::take(&mut current));
            } else {
                current.push(next);
            }
        }
        arguments.push(current);
        arguments.resize(count, Vec::new());
        arguments
    }
}

#[derive(Default)]
pub(super) struct Expander {
    pub macros: HashMap<String, Rc<MacroDefinition>>,
    tokens_spent: usize,
}

impl Expander {
    pub fn expand(&mut self, text: Vec<Lexeme>) -> Result<Vec<Lexeme>, TooComplex> {
        self.expand_at(text, 0)
    }

    pub fn spend(&mut self, tokens: usize) -> Result<(), TooComplex> {
        self.tokens_spent += tokens;
        if self.tokens_spent > MAX_TOKENS { Err(TooComplex) } else { Ok(()) }
    }

    fn expand_at(
        &mut self,
        mut pending: Vec<Lexeme>,
        depth: usize,
    ) -> Result<Vec<Lexeme>, TooComplex> {
        if depth > MAX_DEPTH {
            return Err(TooComplex);
        }
        pending.reverse();
        let mut done = Vec::new();
        while let Some(mut next) = pending.pop() {
            next.is_final |= next.made_by.contains(&next.text);
            let is_called = pending.last().is_some_and(|after| after.is("("));
            let definition = self.macros.get(&*next.text).filter(|definition| {
                !next.is_final && (is_called || definition.parameters.is_none())
            });
            let Some(definition) = definition.cloned() else {
                done.push(next);
                continue;
            };
            let arguments = match definition.parameters {
                Some(_) => definition.take_arguments(&mut pending),
                None => Vec::new(),
            };
            let made_by = Rc::new([&next.made_by[..], &[next.text]].concat());
            self.spend(made_by.len() + arguments.iter().map(Vec::len).sum::<usize>())?;
            let body = self.substitute(&definition, &arguments, depth)?;
            let marked = |token| Lexeme { made_by: made_by.clone(), ..token };
            pending.extend(body.into_iter().rev().map(marked));
        }
        Ok(done)
    }

    /// The body of a macro with its arguments in place, and what `##` joins as one token.
    fn substitute(
        &mut self,
        definition: &MacroDefinition,
        arguments: &[Vec<Lexeme>],
        depth: usize,
    ) -> Result<Vec<Lexeme>, TooComplex> {
        let body = &definition.body;
        let mut result: Vec<Lexeme> = Vec::new();
        // Whether the left side of a `##` was an empty argument, to which nothing can be joined.
        let mut left_is_empty = true;
        for (position, token) in body.iter().enumerate() {
            if token.is("##") {
                continue;
            }
            let follows_paste = position > 0 && body[position - 1].is("##");
            let is_pasted =
                follows_paste || body.get(position + 1).is_some_and(|next| next.is("##"));
            let parameter = definition.parameters.iter().flatten().position(|name| token.is(name));
            let tokens = match parameter {
                Some(parameter) if is_pasted => arguments[parameter].clone(),
                Some(parameter) => self.expand_at(arguments[parameter].clone(), depth + 1)?,
                None => vec![token.clone()],
            };
            self.spend(tokens.len())?;
            let joins = follows_paste && !left_is_empty;
            left_is_empty = tokens.is_empty() && !joins;
            let mut tokens = tokens.into_iter();
            if joins
                && let Some(left) = result.last_mut()
                && let Some(right) = tokens.next()
            {
                self.spend(left.text.len() + right.text.len())?;
                *left = Lexeme::new(&[&*left.text, &*right.text].concat());
            }
            result.extend(tokens);
        }
        Ok(result)
    }
}
