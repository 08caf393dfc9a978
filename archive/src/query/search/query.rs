//! A query as a small tree that any engine could answer.

use url::Url;
use yearbook_extract::tokens::folded_words;
use yearbook_formats::media::FileType;
use yearbook_formats::time::Period;

/// What was typed, as a tree.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// A word or a phrase.
    Words(Words),
    /// A condition such as `host:`.
    Filter(Filter),
    /// With no parts, this matches nothing.
    All(Vec<Query>),
    /// At least one of these must hold.
    Any(Vec<Query>),
    /// This must not hold.
    Not(Box<Query>),
}

/// Words that must stand next to each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Words {
    pub scope: Scope,
    pub folded: Vec<String>,
    pub form: Form,
    /// Without the punctuation around it.
    pub typed: String,
    pub is_quoted: bool,
    pub excused: Excused,
}

/// The pages that need not have a word, because it is a stop word.
#[derive(Clone, Debug, PartialEq)]
pub enum Excused {
    /// Those in these languages, which for most words are none.
    In(Vec<&'static str>),
    Everywhere,
}

impl Excused {
    pub const NOWHERE: Self = Self::In(Vec::new());

    pub fn on_page(&self, is_in: impl Fn(&str) -> bool) -> bool {
        match self {
            Self::In(languages) => languages.iter().any(|code| is_in(code)),
            Self::Everywhere => true,
        }
    }
}

impl Words {
    /// As if they were typed without quotes or a field.
    pub fn new(typed: &str, form: Form) -> Self {
        let (scope, folded) = (Scope::Anywhere, folded_words(typed));
        Self { scope, folded, form, typed: typed.into(), is_quoted: false, excused: Excused::NOWHERE }
    }

    /// Whether a partial match may lack them.
    pub fn is_loose(&self) -> bool {
        self.scope == Scope::Anywhere && !self.is_quoted
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Anywhere,
    Title,
    Url,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Exact,
    /// The last word may continue.
    Prefix,
    /// One word, which stands for its other forms too. It is as it was typed, without what joins its parts.
    Inflected(String),
}

/// A condition that is not about words.
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    /// A host or any of its subdomains.
    Host(String),
    /// `type:`
    Type(FileType),
    /// `lang:`, as an ISO 639 code.
    Language(&'static str),
    /// `links:` with a host.
    LinksToHost(String),
    /// `links:` with a URL.
    LinksTo(Url),
    /// `year:`
    Years(Period),
    /// In lower case.
    Collection(String),
}

impl Query {
    /// What a match is asked to have.
    pub fn wanted(&self) -> Vec<&Words> {
        match self {
            Self::Words(words) => vec![words],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::wanted).collect(),
            Self::Filter(_) | Self::Not(_) => Vec::new(),
        }
    }

    /// The word or the alternatives, as they were typed, if that is all that it is and a partial match may lack it.
    pub(super) fn loose_words(&self) -> Option<String> {
        match self {
            Self::Words(words) => words.is_loose().then(|| words.typed.clone()),
            Self::Any(parts) => Some(parts.iter().map(Self::loose_words).collect::<Option<Vec<_>>>()?.join(" OR ")),
            Self::Filter(_) | Self::All(_) | Self::Not(_) => None,
        }
    }

    /// The parts that must all hold.
    pub fn conditions(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) if !parts.is_empty() => parts.iter().flat_map(Self::conditions).collect(),
            _ => vec![self],
        }
    }

    /// Those of its [conditions](Self::conditions) that a version must meet.
    pub(super) fn about_texts(&self) -> Vec<&Self> {
        self.conditions().into_iter().filter(|part| !part.is_about_captures()).collect()
    }

    /// Whether any part of it [is about captures](Self::is_about_captures).
    pub(super) fn mentions_captures(&self) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::mentions_captures),
            Self::Not(part) => part.mentions_captures(),
            Self::Words(_) | Self::Filter(_) => self.is_about_captures(),
        }
    }

    /// Whether it asks for pictures, which borrow the words of their pages.
    pub fn is_for_pictures(&self) -> bool {
        self.conditions().contains(&&Self::Filter(Filter::Type(FileType::Image)))
    }

    /// Whether it asks only when a page was captured, or for which collection. No text can show that.
    pub(super) fn is_about_captures(&self) -> bool {
        self.has_only(&|filter| matches!(filter, Filter::Years(_) | Filter::Collection(_)))
    }

    /// Whether it has no words, and all its filters pass a test.
    pub(crate) fn has_only(&self, test: &impl Fn(&Filter) -> bool) -> bool {
        match self {
            Self::Words(_) => false,
            Self::Filter(filter) => test(filter),
            Self::All(parts) | Self::Any(parts) => !parts.is_empty() && parts.iter().all(|part| part.has_only(test)),
            Self::Not(part) => part.has_only(test),
        }
    }
}
