//! From what someone typed to a [`Query`]. Nothing is a syntax error: what has no other meaning is words.

use std::iter::Peekable;

use unicode_normalization::UnicodeNormalization;
use yearbook_extract::language::language_code;
use yearbook_extract::tokens::{joined_words, words};
use yearbook_formats::media::FileType;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Period;

use super::query::{Filter, Form, Query, Scope, Words};
use super::stop_words;

/// The rest of a longer query is not read.
pub const MAX_QUERY_CHARS: usize = 1000;
/// Parentheses that lie deeper are ignored.
const MAX_NESTING: usize = 16;
/// What French, Italian and Catalan join to the next word with an apostrophe.
const ELIDED: [&str; 21] = [
    "c", "d", "j", "l", "m", "n", "qu", "s", "t", "jusqu", "lorsqu", "puisqu", "all", "dall", "dell", "nell", "sull",
    "quest", "quell", "un", "cos",
];

/// Ours, and SolrWayback's.
const FIELDS: [(&str, Field); 12] = [
    ("title", Field::Title),
    ("url", Field::Url),
    ("host", Field::Host),
    ("domain", Field::Host),
    ("type", Field::Type),
    ("content_type_norm", Field::Type),
    ("lang", Field::Language),
    ("year", Field::Year),
    ("crawl_year", Field::Year),
    ("links", Field::Links),
    ("links_domains", Field::Links),
    ("collection", Field::Collection),
];

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Title,
    Url,
    Host,
    Type,
    Language,
    Year,
    Links,
    Collection,
}

enum Token<'a> {
    /// With the field that holds for all within.
    Open(Option<Field>),
    Close,
    Or,
    Minus,
    Term(Term<'a>),
}

struct Term<'a> {
    field: Option<Field>,
    value: &'a str,
    is_quoted: bool,
    /// With the field's name.
    whole: &'a str,
}

impl Query {
    /// It never fails: what has no other meaning is taken as words.
    pub fn parse(typed: &str) -> Self {
        // A keyboard for Chinese or Japanese gives the wide forms of ASCII.
        let narrow =
            |c: char| char::from_u32(u32::from(c).wrapping_sub(0xfee0)).filter(char::is_ascii_graphic).unwrap_or(c);
        let typed: String = typed.chars().take(MAX_QUERY_CHARS).map(narrow).nfc().collect();
        let query = group(&mut tokens(&typed).into_iter().peekable(), None, 0);
        query.map_or(Self::All(Vec::new()), Self::with_stop_words_excused)
    }

    /// What is excluded is taken literally.
    fn with_stop_words_excused(self) -> Self {
        match self {
            Self::All(_) => {
                let conditions = self.conditions().into_iter().cloned().map(Self::with_stop_words_excused);
                let mut conditions: Vec<Self> = conditions.collect();
                stop_words::excuse(&mut conditions);
                Self::All(conditions)
            }
            Self::Any(parts) => Self::Any(parts.into_iter().map(Self::with_stop_words_excused).collect()),
            Self::Words(_) | Self::Filter(_) | Self::Not(_) => self,
        }
    }
}

fn is_quote(c: char) -> bool {
    matches!(c, '"' | '“' | '”' | '„' | '‟' | '«' | '»' | '「' | '」')
}

fn tokens(typed: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), typed.trim_start());
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let (token, left) = match first {
            '(' => (Token::Open(None), after),
            ')' => (Token::Close, after),
            '-' | '−' if after.starts_with(|c: char| c.is_alphanumeric() || c == '(' || is_quote(c)) => {
                (Token::Minus, after)
            }
            _ => term(rest),
        };
        tokens.push(token);
        rest = left.trim_start();
    }
    tokens
}

/// Reads a word or a quoted phrase, with the name of a field before it if there is one.
fn term(text: &str) -> (Token<'_>, &str) {
    let named = text.split_once(':').and_then(|(name, value)| {
        let (_, field) = FIELDS.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        value.starts_with(|c: char| !c.is_whitespace()).then_some((Some(*field), value))
    });
    let (field, value) = named.unwrap_or((None, text));
    if let Some(inside) = value.strip_prefix('(') {
        return (Token::Open(field), inside);
    }
    let range = || value.strip_prefix('[').filter(|_| field == Some(Field::Year))?.split_once(']');
    let quoted = value.strip_prefix(is_quote).and_then(|inside| inside.split_once(is_quote)).or_else(range);
    let end = value.find(|c: char| c.is_whitespace() || matches!(c, '(' | ')')).unwrap_or(value.len());
    let (value, rest) = quoted.unwrap_or(value.split_at(end));
    let whole = &text[..text.len() - rest.len()];
    (
        if whole == "OR" { Token::Or } else { Token::Term(Term { field, value, is_quoted: quoted.is_some(), whole }) },
        rest,
    )
}

impl Term<'_> {
    fn query(&self, outer: Option<Field>) -> Option<Query> {
        let address = || parse_typed_url(self.value.trim_start_matches(['*', '.']));
        let host = || Some(address()?.host_str()?.trim_end_matches('.').to_string());
        let filter = match self.field.or(outer) {
            None => return self.words(Scope::Anywhere, self.value),
            Some(Field::Title) => return self.words(Scope::Title, self.value),
            Some(Field::Url) => return self.words(Scope::Url, self.value),
            Some(Field::Host) => host().map(Filter::Host),
            Some(Field::Type) => FileType::named(self.value.trim_start_matches('.')).map(Filter::Type),
            Some(Field::Language) => language_code(self.value).map(Filter::Language),
            Some(Field::Year) => years(self.value).map(Filter::Years),
            Some(Field::Links) if self.value.contains('/') => address().map(Filter::LinksTo),
            Some(Field::Links) => host().map(Filter::LinksToHost),
            Some(Field::Collection) => Some(Filter::Collection(self.value.to_lowercase())),
        };
        filter.map(Query::Filter).or_else(|| self.words(Scope::Anywhere, self.whole))
    }

    fn words(&self, scope: Scope, text: &str) -> Option<Query> {
        // A URL is indexed without its scheme.
        let text = text.strip_prefix("https://").or(text.strip_prefix("http://")).unwrap_or(text);
        let text = if self.is_quoted { text } else { without_elision(text) };
        let parts: Vec<_> = words(text).collect();
        let (start, end) = (parts.first()?.start, parts.last()?.end);
        let (is_prefix, typed) = (text[end..].starts_with('*'), &text[start..end]);
        let form = match &joined_words(typed).collect::<Vec<_>>()[..] {
            _ if is_prefix => Form::Prefix,
            _ if self.is_quoted => Form::Exact,
            _ if parts.len() == 1 => Form::Inflected(typed.into()),
            // `e-mail` is also written `email`, and `dean's` is a form of `dean`.
            [joined] if joined.len() == parts.iter().map(|part| part.len()).sum::<usize>() => {
                Form::Inflected(joined.clone())
            }
            _ => Form::Exact,
        };
        let words = Words::new(&text[start..end + usize::from(is_prefix)], form);
        Some(Query::Words(Words { scope, is_quoted: self.is_quoted, ..words }))
    }
}

/// `université` for `l'université`.
fn without_elision(text: &str) -> &str {
    let is_elided = |(article, word): &(&str, &str)| {
        word.starts_with(char::is_alphabetic)
            && word.len() > 1
            && !["ll", "ve", "re"].contains(word)
            && ELIDED.iter().any(|elided| elided.eq_ignore_ascii_case(article))
    };
    text.split_once(['\'', '’', 'ʼ']).filter(is_elided).map_or(text, |(_, word)| word)
}

/// `2027`, `2025-2027`, `2025..2027`, or the inside of Solr's `[2025 TO *]`.
fn years(value: &str) -> Option<Period> {
    let (from, to) = [" TO ", "..", "-"].iter().find_map(|between| value.split_once(between)).unwrap_or((value, value));
    let [from, to] = [from, to].map(|year| year.trim().trim_matches('*'));
    let is_year = |year: &str| year.is_empty() || year.len() == 4;
    Period::between(Some(from), Some(to)).ok().filter(|_| is_year(from) && is_year(to))
}

/// Reads up to the closing parenthesis. `OR` binds its neighbours, as it does in web search engines.
fn group<'a>(
    tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>,
    field: Option<Field>,
    depth: usize,
) -> Option<Query> {
    let mut parts: Vec<Vec<Query>> = Vec::new();
    let (mut alternative, mut negated) = (false, false);
    while let Some(token) = tokens.next() {
        let part = match token {
            Token::Close if depth > 0 => break,
            Token::Open(own) if depth < MAX_NESTING => group(tokens, own.or(field), depth + 1),
            Token::Open(_) | Token::Close => continue,
            Token::Or => {
                alternative = true;
                continue;
            }
            Token::Minus => {
                negated = true;
                continue;
            }
            // People who know Solr type it, and it only says what holds anyway.
            Token::Term(term) if term.whole == "AND" && !parts.is_empty() && tokens.peek().is_some() => continue,
            Token::Term(term) => term.query(field),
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
            Query::Words(Words { scope, folded, form, .. }) => {
                let scope = if *scope == Scope::Anywhere { String::new() } else { format!("{scope:?}=") };
                let sign = match form {
                    Form::Exact => "",
                    Form::Prefix => "*",
                    Form::Inflected(_) => "~",
                };
                format!("{scope}{}{sign}", folded.join("_"))
            }
            Query::Filter(Filter::Years(years)) => format!("{}..{}", years.from.day(), years.to.day()),
            Query::Filter(Filter::LinksTo(url)) => format!("To({url})"),
            Query::Filter(filter) => format!("{filter:?}").replace('"', ""),
            Query::All(parts) => list(parts, " & "),
            Query::Any(parts) => list(parts, " | "),
            Query::Not(part) => format!("!{}", shape(part)),
        }
    }

    #[test]
    fn queries_mean_what_they_do_on_the_web() {
        for (typed, expected) in [
            ("Marine  \"biology\"", "(marine~ & biology)"),
            ("“marine biology” -worm", "(marine_biology & !worm~)"),
            ("a AND b OR c", "(a~ & (b~ | c~))"),
            ("-(a b) OR title:\"c d\"", "(!(a~ & b~) | Title=c_d)"),
            ("title:(a OR url:http://b/c*)", "(Title=a~ | Url=b_c*)"),
            ("bio* CS1* * Host:https://News.campus.test/", "(bio* & cs_1* & Host(news.campus.test))"),
            ("type:DOCX content_type_norm:pdf lang:Greek", "(Type(Word) & Type(Pdf) & Language(el))"),
            ("year:2027 crawl_year:[2020 TO 2021]", "(2027-01-01..2027-12-31 & 2020-01-01..2021-12-31)"),
            ("links_domains:a.test links:a.test/b", "(LinksToHost(a.test) & To(https://a.test/b))"),
            ("type:writer year:one lang:zz", "(type_writer & year_one & lang_zz)"),
            ("O’Brien j.smith@campus.test", "(o_brien~ & j_smith_campus_test)"),
            ("l’école \"l’école\"", "(ecole~ & l_ecole)"),
            ("CS:101 \"open title: x", "(cs_101 & open~ & title~ & x~)"),
            ("（a　OR b）", "(a~ | b~)"),
            (") OR a - (b", "(a~ & b~)"),
            ("?!", "()"),
        ] {
            assert_eq!(shape(&Query::parse(typed)), expected, "{typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn nothing_before_a_word_can_lose_it(typed in "([()\"“: é*\\[/-]|OR|host|year|url|a){0,60}") {
            let query = shape(&Query::parse(&format!("{typed}\" \" ] {} end", ")".repeat(60))));
            prop_assert!(query.contains("end"), "{}", query);
        }
    }
}
