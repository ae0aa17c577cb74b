//! What is read from device code without a compiler: its tokens, its kernels' parameters and its headers.

pub(super) mod declaration;
pub(super) mod include;
mod token;

pub use token::{
    Directive, Token, TokenKind, all_words, closing_bracket, code_words, directives, is_identifier,
    tokens,
};
