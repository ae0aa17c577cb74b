//! The syntax of formulas: C's expressions, with lists and reductions.

use super::lex::{Token, tokens};
use crate::diagnostic::{Problem, Span};
use crate::value::{Number, Rounding, Scalar, Vector};

/// How deep a formula's tree may be. Each operator of a chain such as `a + b + c` is a level.
pub const MAX_DEPTH: usize = 200;

#[derive(Clone, Debug)]
pub enum Form {
    Number(Number, Option<Scalar>),
    Text(String),
    Name(String),
    /// A function, or an operator under its symbol.
    Call(String),
    Conditional,
    List,
    Index,
    Field(String),
    /// `name(variable in from..to, body)`.
    Reduce {
        name: String,
        variable: String,
    },
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub form: Form,
    pub operands: Vec<Expr>,
    pub span: Span,
    /// The name or operator within `span`.
    pub head: Span,
    depth: usize,
}

impl Expr {
    /// Splits `base[a][b]` into the base and its subscripts.
    pub fn into_subscripts(mut self) -> (Expr, Vec<Expr>) {
        let mut subscripts = Vec::new();
        while let Form::Index = self.form {
            subscripts.insert(0, self.operands.remove(1));
            self = self.operands.remove(0);
        }
        (self, subscripts)
    }

    /// Where the operator or function `name` is first used.
    pub fn find_call(&self, name: &str) -> Option<&Span> {
        match &self.form {
            Form::Call(called) if called == name => Some(&self.head),
            _ => self.operands.iter().find_map(|operand| operand.find_call(name)),
        }
    }

    /// Whether the formula is a call of a function that only moves bits.
    pub fn moves_bits(&self) -> bool {
        matches!(&self.form, Form::Call(name) if name.starts_with("as_") || crate::reference::moves_bits(name))
    }

    fn relocate(&mut self, locate: &impl Fn(&Span) -> Span) {
        (self.span, self.head) = (locate(&self.span), locate(&self.head));
        self.operands.iter_mut().for_each(|operand| operand.relocate(locate));
    }
}

/// Parses `text`; `locate` turns a span of it into a span of the file that holds it.
pub fn parse(text: &str, locate: impl Fn(&Span) -> Span) -> Result<Expr, Problem> {
    let whole = || {
        let mut parser = Parser { tokens: tokens(text)?, next: 0, nesting: 0 };
        let expr = parser.conditional()?;
        if parser.peek(0) == Token::End { Ok(expr) } else { Err(parser.expected("an operator")) }
    };
    let mut expr = whole().map_err(|problem| Problem { span: locate(&problem.span), ..problem })?;
    expr.relocate(&locate);
    Ok(expr)
}

fn precedence(symbol: &str) -> Option<usize> {
    let levels: [&[&str]; 10] = [
        &["||"],
        &["&&"],
        &["|"],
        &["^"],
        &["&"],
        &["==", "!="],
        &["<", "<=", ">", ">="],
        &["<<", ">>"],
        &["+", "-"],
        &["*", "/", "%"],
    ];
    levels.iter().position(|level| level.contains(&symbol))
}

fn literal(text: &str, span: &Span) -> Result<Form, Problem> {
    let lower = text.to_ascii_lowercase();
    let hex_integer = lower.starts_with("0x") && !lower.contains('p');
    let (digits, scalar) = match lower.split_at(lower.len() - 1) {
        (digits, "f") if !hex_integer => (digits, Some(Scalar::Float)),
        (digits, "h") if !hex_integer => (digits, Some(Scalar::Half)),
        _ => (lower.trim_end_matches(['u', 'l']), None),
    };
    if digits.len() > 1 && digits.starts_with('0') && digits.bytes().all(|b| b.is_ascii_digit()) {
        return Err(Problem::new(span, format!("`{text}` could be octal or decimal"))
            .help("drop the leading zero, or write it in hexadecimal"));
    }
    let number =
        Number::parse(digits).ok_or(Problem::new(span, format!("`{text}` is not a number")))?;
    let rounded = scalar.map(|s| Number::from_bits(s, number.to_bits(s, Rounding::NearestEven)));
    Ok(Form::Number(rounded.unwrap_or(number), scalar))
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, Span)>,
    next: usize,
    nesting: usize,
}

type Parsed = Result<Expr, Problem>;

pub fn not_a_power(span: &Span) -> Problem {
    Problem::new(span, "`^` is exclusive or, not a power")
        .help("write a power of two as `1 << 20`, and another as `pow(10, 6)`; for exclusive or with 2, write `0x2 ^ x`")
}

fn too_deep(span: &Span) -> Problem {
    Problem::new(span, format!("this formula is more than {MAX_DEPTH} levels deep"))
        .help("name its parts under `let`")
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.next + ahead).map_or(Token::End, |(token, _)| *token)
    }

    fn span(&self) -> Span {
        self.tokens[self.next].1.clone()
    }

    fn eat(&mut self, symbol: &'static str) -> bool {
        let found = self.peek(0) == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Problem {
        let place = if self.peek(0) == Token::End { ", but the formula ends" } else { " here" };
        Problem::new(&self.span(), format!("expected {what}{place}"))
    }

    fn require(&mut self, symbol: &'static str) -> Result<(), Problem> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    /// A node that ends with the token just taken.
    fn node(&self, form: Form, head: Span, operands: Vec<Expr>) -> Parsed {
        let start = operands.first().map_or(head.start, |first| first.span.start.min(head.start));
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(too_deep(&head));
        }
        Ok(Expr { form, operands, span: start..self.tokens[self.next - 1].1.end, head, depth })
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.nesting += 1;
        let expr = if self.nesting > MAX_DEPTH { Err(too_deep(&self.span())) } else { parse(self) };
        self.nesting -= 1;
        expr
    }

    fn conditional(&mut self) -> Parsed {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            let head = parser.span();
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.conditional()?;
            parser.require(":")?;
            let otherwise = parser.conditional()?;
            parser.node(Form::Conditional, head, vec![condition, then, otherwise])
        })
    }

    fn binary(&mut self, least: usize) -> Parsed {
        let mut left = self.unary()?;
        while let Token::Symbol(symbol) = self.peek(0)
            && let Some(level) = precedence(symbol).filter(|&level| level >= least)
        {
            let head = self.span();
            let is_base = matches!(self.tokens[self.next - 1].0, Token::Number("2" | "10"));
            let follows_operator = self.next >= 2
                && matches!(self.tokens[self.next - 2].0, Token::Symbol("<<" | ">>" | "&"));
            if symbol == "^" && is_base && !follows_operator {
                return Err(not_a_power(&head));
            }
            self.next += 1;
            let right = self.binary(level + 1)?;
            left = self.node(Form::Call(symbol.into()), head, vec![left, right])?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let head = self.span();
        let (name, length) = match [0, 1, 2].map(|ahead| self.peek(ahead)) {
            [Token::Symbol("-"), ..] => ("#negate", 1),
            [Token::Symbol("+"), ..] => ("#plus", 1),
            [Token::Symbol(symbol @ ("!" | "~")), ..] => (symbol, 1),
            [Token::Symbol("("), Token::Name(name), Token::Symbol(")")]
                if Vector::parse(name).is_some() || name == "T" || name == "Tn" =>
            {
                (name, 3)
            }
            _ => return self.postfix(),
        };
        self.next += length;
        let operands = if length == 3 && self.eat("(") {
            self.list(")")?
        } else {
            vec![self.nested(Self::unary)?]
        };
        self.node(Form::Call(name.into()), head, operands)
    }

    fn postfix(&mut self) -> Parsed {
        let mut base = self.primary()?;
        loop {
            let head = self.span();
            base = if self.eat("[") {
                let index = self.conditional()?;
                self.require("]")?;
                self.node(Form::Index, head, vec![base, index])?
            } else if self.eat(".") {
                let Token::Name(name) = self.peek(0) else { return Err(self.expected("a name")) };
                let head = self.span();
                self.next += 1;
                self.node(Form::Field(name.into()), head, vec![base])?
            } else {
                return Ok(base);
            };
        }
    }

    fn list(&mut self, close: &'static str) -> Result<Vec<Expr>, Problem> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.conditional()?);
            if !self.eat(",") && self.peek(0) != Token::Symbol(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn primary(&mut self) -> Parsed {
        let (token, head) = (self.peek(0), self.span());
        if matches!(token, Token::End | Token::Symbol(_))
            && !matches!(token, Token::Symbol("(" | "["))
        {
            return Err(self.expected("a value"));
        }
        self.next += 1;
        let (form, operands) = match token {
            Token::Number(text) => (literal(text, &head)?, Vec::new()),
            Token::Text(text) => (Form::Text(text.into()), Vec::new()),
            Token::Name(name) if self.eat("(") => self.call(name)?,
            Token::Name(name) => (Form::Name(name.into()), Vec::new()),
            Token::Symbol("[") => (Form::List, self.list("]")?),
            _ => {
                let inner = self.conditional()?;
                self.require(")")?;
                return Ok(Expr { span: head.start..self.tokens[self.next - 1].1.end, ..inner });
            }
        };
        self.node(form, head, operands)
    }

    fn call(&mut self, name: &str) -> Result<(Form, Vec<Expr>), Problem> {
        let (Token::Name(variable), Token::Name("in")) = (self.peek(0), self.peek(1)) else {
            return Ok((Form::Call(name.into()), self.list(")")?));
        };
        self.next += 2;
        let mut operands = Vec::new();
        for after in ["..", ",", ")"] {
            operands.push(self.conditional()?);
            self.require(after)?;
        }
        Ok((Form::Reduce { name: name.into(), variable: variable.into() }, operands))
    }
}
