//! Whether a POST that a page's script makes only asks for data.

use std::fmt;

use serde_json::Value;
use url::Url;
use yearbook_formats::http::Fields;
use yearbook_formats::http::post::{self, Secrecy};

use super::analytics::is_analytics;
use super::graphql::{self, Operation};
use super::names::{Intent, has_a_strong_verb, intent_of, is_in};
use crate::scope::unsafe_links::address::{is_an_id, is_command_key, segments_of};
use crate::scope::unsafe_links::vocabulary::squeezed;

/// No query for a list is larger.
const MAX_BODY_BYTES: usize = 256 << 10;
/// Beyond those that name a link's command.
const COMMAND_KEYS: &str = "operation operationname methodname function intent handler";
/// The parameters of a search or of a list's pages.
const QUERY_KEYS: &str = "q query search keyword keywords term filter filters facets page pagesize perpage limit offset \
    size from draw sort indexname";

/// A request to judge.
pub struct Post<'a> {
    pub url: &'a Url,
    /// It has the body's fields, whatever their encoding.
    pub lookup: &'a Url,
    pub fields: &'a Fields,
    pub body: &'a [u8],
    /// For each form of the page that is sent by POST, the names of the fields that a person fills in.
    pub forms: &'a [Vec<String>],
    /// Its host is in scope.
    pub is_ours: bool,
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
    Form,
    TooLarge,
}

impl Refusal {
    /// Whether the page could have shown its answer.
    pub fn may_lose_content(self) -> bool {
        self != Self::Analytics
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
        let (operation, intent) = (self.operation(), self.intent());
        let has_key = |test: &dyn Fn(&str) -> bool| self.lookup.query_pairs().any(|(key, _)| test(&key));
        let submits = |form: &Vec<String>| form.iter().all(|name| has_key(&|key| key == name));
        let is_a_page_view = |(key, value): (_, std::borrow::Cow<'_, str>)| {
            is_in("n name type t e en event eventname eventtype", &squeezed(&String::from(key)))
                && squeezed(&value) == "pageview"
        };
        match (operation, intent) {
            _ if is_analytics(self.url) || self.lookup.query_pairs().any(is_a_page_view) => Some(Refusal::Analytics),
            (Some(Operation::Mutation), _) => Some(Refusal::Mutation),
            _ if post::secrecy(self.lookup) == Secrecy::Password || has_key(&|key| key == "__VIEWSTATE") => {
                Some(Refusal::Form)
            }
            _ if self.overrides_its_method() => Some(Refusal::Command),
            (Some(Operation::Query), _) | (_, Some(Intent::Reads)) => None,
            (_, Some(Intent::Reports)) => Some(Refusal::Analytics),
            (_, Some(Intent::Changes)) => Some(Refusal::Command),
            (Some(Operation::Persisted), None) => (!has_key(&|key| key == "operationName")).then_some(Refusal::Command),
            _ if self.forms.iter().any(submits) => Some(Refusal::Form),
            _ => (!self.is_ours && !has_key(&|key| is_in(QUERY_KEYS, &squeezed(key)))).then_some(Refusal::Foreign),
        }
    }

    fn operation(&self) -> Option<Operation> {
        let in_the_body = match serde_json::from_slice::<Value>(self.body) {
            Ok(json) => graphql::of_json(&json),
            Err(_) => {
                graphql::of_fields(self.body).or_else(|| graphql::of_document(&String::from_utf8_lossy(self.body)))
            }
        };
        in_the_body.max(graphql::of_fields(self.url.query().unwrap_or_default().as_bytes()))
    }

    /// The worst that its commands and its path show.
    fn intent(&self) -> Option<Intent> {
        let is_a_command = |key: &str| is_command_key(key) || is_in(COMMAND_KEYS, key);
        let commands = self.lookup.query_pairs().filter(|(key, _)| is_a_command(&squeezed(key)));
        let commands = commands.filter_map(|(_, value)| intent_of(&value)).max();
        let mut names = segments_of(self.url.path());
        names.retain(|segment| !is_an_id(segment));
        let by_path = match names.as_slice() {
            _ if names.iter().any(|name| has_a_strong_verb(name)) => Some(Intent::Changes),
            // A folder of views counts nothing, as `/views/ajax` shows.
            [.., folder, last] => {
                intent_of(without_extension(last)).or_else(|| intent_of(folder).filter(|_| *folder != "views"))
            }
            [last] => intent_of(without_extension(last)),
            [] => None,
        };
        commands.max(by_path)
    }

    fn overrides_its_method(&self) -> bool {
        let in_headers = self.fields.iter().filter(|(name, _)| name.to_ascii_lowercase().contains("-method"));
        let mut methods = in_headers
            .map(|(_, value)| String::from_utf8_lossy(value).into_owned())
            .chain(self.lookup.query_pairs().filter(|(key, _)| key == "_method").map(|(_, value)| value.into_owned()));
        methods.any(|method| is_in("put patch delete merge", &method.to_ascii_lowercase()))
    }
}

fn without_extension(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, ext)| ext.len() <= 4).map_or(name, |(name, _)| name)
}
