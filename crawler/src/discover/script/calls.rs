//! Knows when a token is an argument of a call, or lies within an object or a list that is one. Any function may load
//! what it is given.

use crate::discover::lexer::Token;

#[derive(Default)]
pub struct Calls {
    /// For each open bracket, whether it holds arguments.
    open: Vec<bool>,
}

impl Calls {
    pub fn note(&mut self, before: &[Token<'_>], token: &Token<'_>) {
        use Token::{Mark, Word};
        match (before, token) {
            ([.., Word(name)], Mark('(')) => self.open.push(may_load(name)),
            // Any other brace opens the body of a function.
            ([.., Mark('(' | ',' | ':' | '[')], Mark('{' | '[')) => self.open.push(self.is_in_arguments()),
            (_, Mark('(' | '{' | '[')) => self.open.push(false),
            (_, Mark(')' | '}' | ']')) => drop(self.open.pop()),
            _ => {}
        }
    }

    /// Whether the value between these tokens is passed whole.
    pub fn passes(&self, before: &[Token<'_>], after: &[Token<'_>]) -> bool {
        self.is_in_arguments()
            && matches!(before.last(), Some(Token::Mark('(' | ',' | ':' | '[')))
            && matches!(after.first(), Some(Token::Mark(')' | ',' | '}' | ']')))
    }

    fn is_in_arguments(&self) -> bool {
        self.open.last() == Some(&true)
    }
}

/// Not a keyword, nor a function that only sets the root of an API.
fn may_load(name: &str) -> bool {
    !matches!(name, "if" | "for" | "while" | "switch" | "catch" | "function" | "return")
        && !["RootU", "BaseU"].iter().any(|part| name.contains(part))
}
