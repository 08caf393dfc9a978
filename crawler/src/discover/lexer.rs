//! Splits JavaScript or JSON into just enough tokens to see its strings and what stands round them.
//!
//! It is not a parser on purpose: scripts that old browsers ran are often not valid, and no input can make it recurse.

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    /// A string or a template, with its escapes resolved.
    Text(String),
    Mark(char),
}

pub struct Lexer<'a> {
    rest: &'a str,
    /// Whether a slash here would divide, rather than open a regular expression.
    after_value: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { rest: source, after_value: false }
    }

    fn skip_past(&mut self, end: &str) {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
    }

    /// A string that a line break cuts off ends there, so one stray quote spoils one line.
    fn text(&mut self, quote: char) -> String {
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        while let Some(c) = characters.next().filter(|&c| c != quote && (c != '\n' || quote == '`')) {
            if c != '\\' {
                text.push(c);
                continue;
            }
            let escape = characters.next().unwrap_or(' ');
            let digits =
                characters.as_str().get(..if escape == 'x' { 2 } else { 4 }).filter(|_| matches!(escape, 'x' | 'u'));
            match digits.and_then(|digits| u32::from_str_radix(digits, 16).ok().zip(Some(digits.len()))) {
                Some((code, length)) => {
                    text.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
                    characters.nth(length - 1);
                }
                None => text.push(if matches!(escape, 'n' | 'r' | 't') { ' ' } else { escape }),
            }
        }
        self.rest = characters.as_str();
        text
    }

    fn skip_regular_expression(&mut self) {
        let (mut characters, mut in_class) = (self.rest.chars(), false);
        while let Some(c) = characters.next().filter(|&c| c != '\n' && (c != '/' || in_class)) {
            match c {
                '\\' => drop(characters.next()),
                '[' | ']' => in_class = c == '[',
                _ => {}
            }
        }
        self.rest = characters.as_str();
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        loop {
            let source = self.rest.trim_start();
            let first = source.chars().next()?;
            self.rest = &source[first.len_utf8()..];
            let token = match first {
                '/' if self.rest.starts_with('/') => {
                    self.skip_past("\n");
                    continue;
                }
                '/' if self.rest.starts_with('*') => {
                    self.skip_past("*/");
                    continue;
                }
                '/' if !self.after_value => {
                    self.skip_regular_expression();
                    Token::Word("")
                }
                '"' | '\'' | '`' => Token::Text(self.text(first)),
                _ if in_word(first) => {
                    let (word, rest) = source.split_at(source.find(|c| !in_word(c)).unwrap_or(source.len()));
                    self.rest = rest;
                    Token::Word(word)
                }
                _ => Token::Mark(first),
            };
            self.after_value =
                !matches!(token, Token::Word("return" | "typeof" | "case") | Token::Mark(..='(' | '*'..='\\' | '^'..));
            return Some(token);
        }
    }
}
