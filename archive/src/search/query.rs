//! What someone typed, as a small syntax tree that any engine could answer. No query is a syntax error.

use std::iter::Peekable;

use super::words::folded_words;

const MAX_QUERY_CHARS: usize = 1000;
/// Parentheses that lie deeper are ignored.
const MAX_NESTING: usize = 16;

#[derive(Debug, thiserror::Error)]
#[error("a query can have at most {MAX_QUERY_CHARS} characters")]
pub struct TooLong;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    Title,
    Url,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    /// Folded words that must stand next to each other.
    Phrase(Place, Vec<String>),
    /// A host or any of its subdomains.
    Host(String),
    /// With no parts, this matches nothing.
    All(Vec<Query>),
    Any(Vec<Query>),
    Not(Box<Query>),
}

impl Query {
    pub fn parse(typed: &str) -> Result<Self, TooLong> {
        if typed.chars().count() > MAX_QUERY_CHARS {
            return Err(TooLong);
        }
        Ok(group(&mut tokens(typed).into_iter().peekable(), 0).unwrap_or(Self::All(Vec::new())))
    }

    /// The words that a matching text is asked to have.
    pub fn wanted_words(&self) -> Vec<&str> {
        match self {
            Self::Phrase(Place::Anywhere, words) => words.iter().map(String::as_str).collect(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::wanted_words).collect(),
            Self::Phrase(..) | Self::Host(_) | Self::Not(_) => Vec::new(),
        }
    }
}

#[derive(PartialEq)]
enum Token {
    Open,
    Close,
    Or,
    Minus,
    Leaf(Query),
}

fn is_quote(c: char) -> bool {
    matches!(c, '"' | '“' | '”' | '„' | '«' | '»')
}

fn tokens(typed: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), typed.trim_start());
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let (token, left) = match first {
            '(' => (Some(Token::Open), after),
            ')' => (Some(Token::Close), after),
            '-' if after.starts_with(|c: char| c.is_alphanumeric() || c == '(' || is_quote(c)) => {
                (Some(Token::Minus), after)
            }
            _ => term(rest),
        };
        tokens.extend(token);
        rest = left.trim_start();
    }
    tokens
}

/// Reads a word or a quoted phrase, with the name of a field before it if there is one.
fn term(text: &str) -> (Option<Token>, &str) {
    let named = |(name, value): &(&str, &str)| {
        ["host", "domain", "title", "url"].contains(&name.to_ascii_lowercase().as_str())
            && value.starts_with(|c: char| !c.is_whitespace())
    };
    let (field, text) = text.split_once(':').filter(named).unwrap_or(("", text));
    let quoted = text.strip_prefix(is_quote).and_then(|inside| inside.split_once(is_quote));
    let end = text.find(|c: char| c.is_whitespace() || matches!(c, '(' | ')')).unwrap_or(text.len());
    let (value, rest) = quoted.unwrap_or(text.split_at(end));
    let phrase =
        |place| Some(folded_words(value)).filter(|words| !words.is_empty()).map(|words| Query::Phrase(place, words));
    let leaf = match field.to_ascii_lowercase().as_str() {
        "" if quoted.is_none() && value == "OR" => return (Some(Token::Or), rest),
        "host" | "domain" => crate::parse_typed_url(value.trim_start_matches("*."))
            .and_then(|url| Some(Query::Host(url.host_str()?.into()))),
        "title" => phrase(Place::Title),
        "url" => phrase(Place::Url),
        _ => phrase(Place::Anywhere),
    };
    (leaf.or_else(|| phrase(Place::Anywhere)).map(Token::Leaf), rest)
}

/// Reads up to the closing parenthesis. `OR` binds its neighbours, as it does in web search engines.
fn group(tokens: &mut Peekable<impl Iterator<Item = Token>>, depth: usize) -> Option<Query> {
    let mut parts: Vec<Vec<Query>> = Vec::new();
    let (mut alternative, mut negated) = (false, false);
    while let Some(token) = tokens.next() {
        let part = match token {
            Token::Close if depth > 0 => break,
            Token::Open if depth < MAX_NESTING => group(tokens, depth + 1),
            Token::Open | Token::Close => continue,
            Token::Or => {
                alternative = true;
                continue;
            }
            Token::Minus => {
                negated = true;
                continue;
            }
            Token::Leaf(leaf) => Some(leaf),
        };
        if let Some(part) = part.map(|part| if negated { Query::Not(part.into()) } else { part }) {
            match parts.last_mut().filter(|_| alternative) {
                Some(alternatives) => alternatives.push(part),
                None => parts.push(vec![part]),
            }
        }
        (alternative, negated) = (false, false);
    }
    joined(parts.into_iter().filter_map(|alternatives| joined(alternatives, Query::Any)).collect(), Query::All)
}

fn joined(mut parts: Vec<Query>, join: fn(Vec<Query>) -> Query) -> Option<Query> {
    if parts.len() > 1 { Some(join(parts)) } else { parts.pop() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shape(query: &Query) -> String {
        let list = |parts: &[Query], by| format!("({})", parts.iter().map(shape).collect::<Vec<_>>().join(by));
        match query {
            Query::Phrase(Place::Anywhere, words) => words.join("_"),
            Query::Phrase(place, words) => format!("{place:?}={}", words.join("_")),
            Query::Host(host) => format!("@{host}"),
            Query::All(parts) => list(parts, " & "),
            Query::Any(parts) => list(parts, " | "),
            Query::Not(part) => format!("!{}", shape(part)),
        }
    }

    #[test]
    fn queries_mean_what_they_do_on_the_web() {
        for (typed, expected) in [
            ("Marine  biology", "(marine & biology)"),
            ("“marine biology” -worm", "(marine_biology & !worm)"),
            ("a b OR c", "(a & (b | c))"),
            ("-(a b) OR title:\"c d\"", "(!(a & b) | Title=c_d)"),
            ("fees Host:https://News.campus.test/", "(fees & @news.campus.test)"),
            ("CS:101 \"open title: x", "(cs_101 & open & title & x)"),
            (") OR a - (b", "(a & b)"),
            ("?!", "()"),
        ] {
            assert_eq!(shape(&Query::parse(typed).unwrap()), expected, "{typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn nothing_is_a_syntax_error(typed in "([()\"“: é-]|OR|host|url|a){0,60}") {
            prop_assert!(Query::parse(&typed).is_ok());
        }
    }
}
