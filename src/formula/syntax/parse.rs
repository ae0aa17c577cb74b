//! Parses a formula by recursive descent, with C's precedence.

use super::expr::{Expr, ExprKind, Operator};
use super::lex::{FormulaToken, tokens};
use crate::diagnostic::{Problem, Span};
use crate::value::{Number, Rounding, Scalar, Vector};

/// How deep a formula's tree may be. Each operator of a chain such as `a + b + c` is a level.
pub const MAX_DEPTH: usize = 200;

/// Parses `text`; `locate` turns a span of it into a span of the file that holds it.
pub fn parse(text: &str, locate: impl Fn(&Span) -> Span) -> Result<Expr, Problem> {
    let whole = || {
        let mut parser = Parser { tokens: tokens(text)?, next: 0, nesting: 0 };
        let expr = parser.conditional()?;
        if parser.peek(0) == FormulaToken::End {
            Ok(expr)
        } else {
            Err(parser.expected("an operator"))
        }
    };
    let mut expr = whole().map_err(|problem| Problem { span: locate(&problem.span), ..problem })?;
    expr.relocate(&locate);
    Ok(expr)
}

/// How tightly a binary operator binds.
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

/// A number, perhaps with one of C's suffixes. `f` and `h` round it; `u` and `l` mean nothing.
fn literal(text: &str, span: &Span) -> Result<ExprKind, Problem> {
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
    Ok(ExprKind::Number(rounded.unwrap_or(number), scalar))
}

struct Parser<'a> {
    tokens: Vec<(FormulaToken<'a>, Span)>,
    /// The position of the first token that has not been taken.
    next: usize,
    /// How deep the parser has recursed.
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
    fn peek(&self, ahead: usize) -> FormulaToken<'a> {
        self.tokens.get(self.next + ahead).map_or(FormulaToken::End, |(token, _)| *token)
    }

    fn span(&self) -> Span {
        self.tokens[self.next].1.clone()
    }

    /// Takes the next token if it is `symbol`.
    fn eat(&mut self, symbol: &'static str) -> bool {
        let found = self.peek(0) == FormulaToken::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Problem {
        if self.peek(0) == FormulaToken::Symbol("=") {
            return Problem::new(&self.span(), "`=` has no meaning here")
                .help("write `==` to compare");
        }
        let place =
            if self.peek(0) == FormulaToken::End { ", but the formula ends" } else { " here" };
        Problem::new(&self.span(), format!("expected {what}{place}"))
    }

    fn require(&mut self, symbol: &'static str) -> Result<(), Problem> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    /// A node that ends with the token just taken.
    fn node(&self, kind: ExprKind, head: Span, operands: Vec<Expr>) -> Parsed {
        let start = operands.first().map_or(head.start, |first| first.span.start.min(head.start));
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(too_deep(&head));
        }
        Ok(Expr { kind, operands, span: start..self.tokens[self.next - 1].1.end, head, depth })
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
            parser.node(ExprKind::Conditional, head, vec![condition, then, otherwise])
        })
    }

    /// A chain of the operators whose precedence is `least` or more.
    fn binary(&mut self, least: usize) -> Parsed {
        let mut left = self.unary()?;
        while let FormulaToken::Symbol(symbol) = self.peek(0)
            && let Some(level) = precedence(symbol).filter(|&level| level >= least)
        {
            let head = self.span();
            let operator = Operator::binary(symbol);
            if operator == Operator::Xor && self.follows_base_of_power() {
                return Err(not_a_power(&head));
            }
            self.next += 1;
            let right = self.binary(level + 1)?;
            left = self.node(ExprKind::Operator(operator), head, vec![left, right])?;
        }
        Ok(left)
    }

    /// Whether the last token is a 2 or a 10, and not a count or a mask as in `x >> 2 ^ y`.
    fn follows_base_of_power(&self) -> bool {
        match self.tokens[..self.next] {
            [.., (FormulaToken::Symbol("<<" | ">>" | "&"), _), _] => false,
            [.., (FormulaToken::Number("2" | "10"), _)] => true,
            _ => false,
        }
    }

    fn unary(&mut self) -> Parsed {
        let head = self.span();
        let operator = match [0, 1, 2].map(|ahead| self.peek(ahead)) {
            [FormulaToken::Symbol("-"), ..] => Operator::Negate,
            [FormulaToken::Symbol("+"), ..] => Operator::Plus,
            [FormulaToken::Symbol(symbol @ ("!" | "~")), ..] => Operator::Function(symbol),
            [FormulaToken::Symbol("("), FormulaToken::Name(name), FormulaToken::Symbol(")")]
                if Vector::parse(name).is_some() || name == "T" || name == "Tn" =>
            {
                return self.cast(name);
            }
            _ => return self.postfix(),
        };
        self.next += 1;
        let operand = self.nested(Self::unary)?;
        self.node(ExprKind::Operator(operator), head, vec![operand])
    }

    /// `(float)x` and `(float2)(x, y)` are calls of the type.
    fn cast(&mut self, type_name: &str) -> Parsed {
        let head = self.span();
        self.next += 3;
        let operands =
            if self.eat("(") { self.list(")")? } else { vec![self.nested(Self::unary)?] };
        self.node(ExprKind::Call(type_name.into()), head, operands)
    }

    fn postfix(&mut self) -> Parsed {
        let mut base = self.primary()?;
        loop {
            let head = self.span();
            base = if self.eat("[") {
                let index = self.conditional()?;
                self.require("]")?;
                self.node(ExprKind::Index, head, vec![base, index])?
            } else if self.eat(".") {
                let FormulaToken::Name(name) = self.peek(0) else {
                    return Err(self.expected("a name"));
                };
                let head = self.span();
                self.next += 1;
                self.node(ExprKind::Field(name.into()), head, vec![base])?
            } else {
                return Ok(base);
            };
        }
    }

    fn list(&mut self, close: &'static str) -> Result<Vec<Expr>, Problem> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.conditional()?);
            if !self.eat(",") && self.peek(0) != FormulaToken::Symbol(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn primary(&mut self) -> Parsed {
        let token = self.peek(0);
        let head = self.span();
        let starts_value = match token {
            FormulaToken::Number(_) | FormulaToken::Name(_) | FormulaToken::Text(_) => true,
            FormulaToken::Symbol(symbol) => symbol == "(" || symbol == "[",
            FormulaToken::End => false,
        };
        if !starts_value {
            return Err(self.expected("a value"));
        }
        self.next += 1;
        let (kind, operands) = match token {
            FormulaToken::Number(text) => (literal(text, &head)?, Vec::new()),
            FormulaToken::Text(text) => (ExprKind::Text(text.into()), Vec::new()),
            FormulaToken::Name(name) if self.eat("(") => self.call(name)?,
            FormulaToken::Name(name) => (ExprKind::Name(name.into()), Vec::new()),
            FormulaToken::Symbol("[") => (ExprKind::List, self.list("]")?),
            _ => {
                let inner = self.conditional()?;
                self.require(")")?;
                return Ok(Expr { span: head.start..self.tokens[self.next - 1].1.end, ..inner });
            }
        };
        self.node(kind, head, operands)
    }

    /// What follows `name(`: arguments, or the rest of a reduction.
    fn call(&mut self, name: &str) -> Result<(ExprKind, Vec<Expr>), Problem> {
        let (FormulaToken::Name(variable), FormulaToken::Name("in")) = (self.peek(0), self.peek(1))
        else {
            return Ok((ExprKind::Call(name.into()), self.list(")")?));
        };
        self.next += 2;
        let mut operands = self.each_followed_by(&["..", ","])?;
        if name != "fold" {
            operands.extend(self.each_followed_by(&[")"])?);
            return Ok((
                ExprKind::Reduce { name: name.into(), variable: variable.into() },
                operands,
            ));
        }
        let (FormulaToken::Name(state), FormulaToken::Symbol("=")) = (self.peek(0), self.peek(1))
        else {
            return Err(self
                .expected("a state and its start")
                .help("write `fold(k in 0..n, s = 0, s + k)`"));
        };
        self.next += 2;
        operands.extend(self.each_followed_by(&[",", ")"])?);
        Ok((ExprKind::Fold { variable: variable.into(), state: state.into() }, operands))
    }

    /// A formula before each of the `symbols`.
    fn each_followed_by(&mut self, symbols: &[&'static str]) -> Result<Vec<Expr>, Problem> {
        let mut operands = Vec::new();
        for symbol in symbols {
            operands.push(self.conditional()?);
            self.require(symbol)?;
        }
        Ok(operands)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::oracle::Random;

    #[test]
    fn the_parser_survives_random_text() {
        let pieces = [
            "x",
            "1",
            "0x",
            ".",
            "..",
            "e",
            "1e",
            "(",
            ")",
            "[",
            "]",
            ",",
            "?",
            ":",
            "-",
            "<<",
            "in ",
            "sum(k in ",
            "float",
            "'",
            " ",
            "é",
            "9999999999999999999",
            "f",
            "p",
            "&&",
            "either(",
            "\n",
            "1e999999999",
        ];
        let mut random = Random(7);
        let mut parsed = 0;
        for _ in 0..100_000 {
            let text: String = (0..random.bits() % 9)
                .map(|_| pieces[random.bits() as usize % pieces.len()])
                .collect();
            match parse(&text, Span::clone) {
                Ok(_) => parsed += 1,
                Err(problem) => assert!(text.get(problem.span).is_some(), "{text}"),
            }
        }
        assert!(parsed > 1000);
    }
}
