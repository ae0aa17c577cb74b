//! What is read from device code without a compiler: its tokens, its kernels' parameters and its headers.

mod build_settings;
pub(super) mod declaration;
mod expand;
pub(super) mod include;
mod preprocess;
mod signatures;
mod token;
mod unwrap;

pub use build_settings::BuildSettings;
pub use signatures::{Signatures, Untold, agreed};
pub use token::{
    Directive, Token, TokenKind, all_words, closing_bracket, code_words, directives, is_identifier,
    tokens,
};
pub use unwrap::unwrapped;
