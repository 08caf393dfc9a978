//! Gives tantivy the tokens that search uses everywhere else.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use yearbook_extract::tokens::{Words, fold, words};

#[derive(Clone)]
pub struct WordTokenizer;

pub struct WordStream<'a> {
    text: &'a str,
    words: Words<'a>,
    token: Token,
}

impl Tokenizer for WordTokenizer {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        WordStream { text, words: words(text), token: Token::default() }
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(word) = self.words.next() else { return false };
        (self.token.offset_from, self.token.offset_to) = (word.start, word.end);
        self.token.position = self.token.position.wrapping_add(1);
        fold(&self.text[word], &mut self.token.text);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}
