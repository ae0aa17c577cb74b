//! What is read from device code without a compiler: its tokens, its kernels' parameters and its headers.

pub(super) mod declaration;
pub(super) mod include;
mod token;

pub use token::{
    Directive, Token, TokenKind, all_tokens, all_words, closing_bracket, code_words, directives,
    is_identifier, tokens,
};

// OLD
pub fn without_comments(code: &str) -> String {
    let mut blanked = code.to_string();
    for token in
        all_tokens(code).filter(|t| matches!(t.kind, TokenKind::Comment | TokenKind::Quoted))
    {
        let spaces: String =
            token.text.bytes().map(|b| if b == b'\n' { '\n' } else { ' ' }).collect();
        blanked.replace_range(token.span(), &spaces);
    }
    blanked
}
