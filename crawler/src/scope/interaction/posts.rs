//! Whether a POST that a page's script makes only asks for data.

use std::fmt;

use url::Url;
use yearbook_formats::http::Fields;
use yearbook_formats::http::post::{self, Secrecy};

use super::analytics::is_analytics;
use super::graphql::{self, Operation};
use super::names::{Intent, intent_of_commands, intent_of_path, is_in};
use crate::scope::unsafe_links::address::{is_an_id, segments_of};
use crate::scope::unsafe_links::vocabulary::squeezed;

/// No query for a list is larger.
const MAX_BODY_BYTES: usize = 256 << 10;
/// The parameters of a search, of a list's pages or of a part of a page.
const QUERY_KEYS: &str = "q query search keyword keywords term filter filters facets page pagesize perpage limit offset \
    size from draw sort indexname paged pageindex cursor after first skip month year tab section panel view letter category";

/// The parameters that name an event.
const EVENT_KEYS: &str = "n name type t e en event eventname eventtype";

/// A request to judge.
pub struct Post<'a> {
    pub url: &'a Url,
    /// It has the body's fields, whatever their encoding.
    pub lookup: &'a Url,
    pub fields: &'a Fields,
    pub body: &'a [u8],
    /// For each form of the page that is no search, the names of the fields that a person fills in.
    pub forms: &'a [Vec<String>],
    /// Its host is in scope.
    pub is_ours: bool,
    /// The last control that was clicked was only guessed to reveal something.
    pub follows_a_guess: bool,
    /// `not_actions` has its URL. That outweighs a name which is only doubtful.
    pub is_known_harmless: bool,
}

/// Why a request is not sent. It displays as a clause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Analytics,
    /// It comes from another site's frame, or goes to another site and is no search.
    Foreign,
    Credentials,
    Mutation,
    Command,
    Counter,
    /// It could be anything.
    Unproven,
    Form,
    TooLarge,
}

impl Refusal {
    /// Whether the page could have shown its answer.
    pub fn may_lose_content(self) -> bool {
        self != Self::Analytics
    }

    /// Whether nothing suggests that it was for anything else.
    pub fn probably_loses_content(self) -> bool {
        matches!(self, Self::Credentials | Self::Unproven)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Analytics => "it only reports the visit",
            Self::Foreign => "it is a POST of another site, and does not look like a search",
            Self::Credentials => "nothing is posted on a host with credentials",
            Self::Mutation => "it is a GraphQL mutation",
            Self::Command => "it looks like a command that changes something",
            Self::Counter => "it looks like a counter of visits",
            Self::Unproven => "nothing shows that it only asks for data",
            Self::Form => "it would submit a form",
            Self::TooLarge => "its body is larger than 256 kB",
        })
    }
}

impl Post<'_> {
    /// `None` if it may be sent.
    pub fn refusal(&self) -> Option<Refusal> {
        if self.body.len() > MAX_BODY_BYTES {
            return Some(Refusal::TooLarge);
        }
        let operation =
            graphql::of_body(self.body).max(graphql::of_body(self.url.query().unwrap_or_default().as_bytes()));
        let intent = intent_of_commands(self.lookup).max(intent_of_path(self.url));
        let has = |test: &dyn Fn(&str, &str) -> bool| self.lookup.query_pairs().any(|(key, value)| test(&key, &value));
        let has_key = |name: &str| has(&|key, _| key == name);
        let is_a_page_view =
            |key: &str, value: &str| is_in(EVENT_KEYS, &squeezed(key)) && squeezed(value) == "pageview";
        let is_an_address = |value: &str| value.starts_with('/') || value.starts_with("http");
        let is_a_query = has(&|key, value| is_in(QUERY_KEYS, &squeezed(key)) && !is_an_address(value));
        let names_a_page = has(&|key, value| key.to_lowercase().ends_with("id") || is_an_address(value));
        let doubt = match (operation, intent) {
            _ if is_analytics(self.url) || has(&is_a_page_view) => return Some(Refusal::Analytics),
            (Some(Operation::Mutation), _) => return Some(Refusal::Mutation),
            _ if post::secrecy(self.lookup) == Secrecy::Password || has_key("__VIEWSTATE") => {
                return Some(Refusal::Form);
            }
            _ if self.overrides_its_method() => return Some(Refusal::Command),
            (Some(Operation::Query), _) | (_, Some(Intent::Reads)) => return None,
            (_, Some(Intent::SurelyChanges)) => return Some(Refusal::Command),
            _ if self.forms.iter().any(|form| form.iter().all(|name| has_key(name))) => return Some(Refusal::Form),
            (_, Some(Intent::Reports)) => Refusal::Analytics,
            (_, Some(Intent::Changes)) => Refusal::Command,
            _ if is_a_query => return None,
            (_, Some(Intent::MayCount)) if names_a_page || segments_of(self.url.path()).into_iter().any(is_an_id) => {
                Refusal::Counter
            }
            _ if !self.is_ours => Refusal::Foreign,
            _ if operation.is_some() || self.follows_a_guess => Refusal::Unproven,
            _ => return None,
        };
        (!self.is_known_harmless).then_some(doubt)
    }

    fn overrides_its_method(&self) -> bool {
        let in_headers = self.fields.iter().filter(|(name, _)| name.to_ascii_lowercase().contains("-method"));
        let mut methods = in_headers
            .map(|(_, value)| String::from_utf8_lossy(value).into_owned())
            .chain(self.lookup.query_pairs().filter(|(key, _)| key == "_method").map(|(_, value)| value.into_owned()));
        methods.any(|method| is_in("put patch delete merge", &method.to_ascii_lowercase()))
    }
}
