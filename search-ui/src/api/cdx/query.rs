//! The parameters of the CDX API.

use url::Url;
use yearbook_formats::surt::{MatchType, parse_typed_url};
use yearbook_formats::time::{Period, Timestamp};

use super::filter::Collapse;
use super::row::{ORIGINAL, field_named};
use crate::http::error::HttpError;

/// Of filters, of collapses, and of the fields in `fl`.
const MAX_TERMS: usize = 32;
/// In blocks, as in pywb.
const PAGE_SIZE: usize = 10;

pub enum SortOrder {
    Index,
    Reverse,
    Closest(Timestamp),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Cdxj,
    Json,
    Text,
    Link,
}

/// The parameters of a request, checked.
pub struct CdxQuery {
    pub url: Url,
    pub reach: MatchType,
    pub period: Period,
    pub order: SortOrder,
    pub limit: usize,
    /// As written. Compiling them is work, and waits for a permit.
    pub filters: Vec<String>,
    pub fields: Option<Vec<usize>>,
    pub output: Output,
    pub collapses: Vec<Collapse>,
    pub resolves_revisits: bool,
    /// Without one, all captures are listed.
    pub page: Option<usize>,
    /// In blocks.
    pub page_size: usize,
    /// Only the number of pages is wanted.
    pub counts_pages: bool,
}

impl CdxQuery {
    /// An error names the parameter that is wrong.
    pub fn read(parameters: &[(String, String)]) -> Result<Self, HttpError> {
        let all = |name: &'static str| {
            parameters
                .iter()
                .filter(move |(candidate, value)| candidate == name && !value.is_empty())
                .map(|(_, value)| value.as_str())
        };
        let get = |name| all(name).next_back();
        let wrong = |name: &str, value: &str, choices: &str| {
            HttpError::bad_request(format!("{name} cannot be {value:?}; it must be {choices}"))
        };

        // A client that pages with one of these would get the same lines for ever.
        if let Some(name) =
            ["offset", "resumeKey", "showResumeKey", "showPagedIndex"].into_iter().find(|name| get(name).is_some())
        {
            return Err(HttpError::bad_request(format!("{name} is not supported; use page and showNumPages")));
        }
        let input = get("url").ok_or_else(|| HttpError::bad_request("the parameter url is needed"))?;
        let reach = match get("matchType") {
            None if input.starts_with("*.") => MatchType::Domain,
            None if input.ends_with('*') => MatchType::Prefix,
            None | Some("exact") => MatchType::Exact,
            Some("prefix") => MatchType::Prefix,
            Some("host") => MatchType::Host,
            Some("domain") => MatchType::Domain,
            Some(other) => return Err(wrong("matchType", other, "exact, prefix, host or domain")),
        };
        let bare = if reach == MatchType::Exact { input } else { input.trim_start_matches("*.").trim_end_matches('*') };
        let order = match (get("closest").filter(|date| *date != "now"), get("sort")) {
            (Some(date), _) => SortOrder::Closest(Period::named(date)?.from),
            (None, Some("reverse" | "closest")) => SortOrder::Reverse,
            (None, None) if get("reverse").is_some() || get("closest").is_some() => SortOrder::Reverse,
            (None, None) => SortOrder::Index,
            (None, Some(other)) => return Err(wrong("sort", other, "reverse or closest")),
        };
        let fields = get("fl").or(get("fields"));
        let terms =
            [all("filter").count(), all("collapse").count(), fields.map_or(0, |names| names.split(',').count())];
        if terms.iter().any(|&count| count > MAX_TERMS) {
            return Err(HttpError::bad_request(format!(
                "a query can have {MAX_TERMS} filters, and as many fields and collapses"
            )));
        }
        let number = |name: &'static str, least: usize| {
            let read = |text: &str| {
                text.parse::<usize>()
                    .ok()
                    .filter(|&number| number >= least)
                    .ok_or_else(|| wrong(name, text, &format!("a whole number, {least} or more")))
            };
            get(name).map(read).transpose()
        };
        let flag = |name: &'static str| match get(name).map(str::to_ascii_lowercase).as_deref() {
            None | Some("false" | "0" | "off") => Ok(false),
            Some("true" | "1" | "on") => Ok(true),
            Some(other) => Err(wrong(name, other, "true or false")),
        };
        let fields: Option<Vec<usize>> = fields.map(|names| names.split(',').map(field_named).collect()).transpose()?;
        let mut collapses = all("collapse").map(Collapse::by_field).collect::<Result<Vec<_>, _>>()?;
        collapses.extend(number("collapseTime", 1)?.map(Collapse::by_time));
        Ok(Self {
            url: parse_typed_url(bare).ok_or_else(|| wrong("url", input, "a web address"))?,
            reach,
            period: Period::between(get("from"), get("to"))?,
            order,
            limit: number("limit", 0)?.unwrap_or(usize::MAX),
            filters: all("filter").map(String::from).collect(),
            resolves_revisits: flag("resolveRevisits")? || fields.iter().flatten().any(|&field| field >= ORIGINAL),
            fields,
            collapses,
            page: number("page", 0)?,
            page_size: number("pageSize", 1)?.unwrap_or(PAGE_SIZE),
            counts_pages: flag("showNumPages")?,
            output: match get("output") {
                None | Some("cdxj") => Output::Cdxj,
                Some("json") => Output::Json,
                Some("text") => Output::Text,
                Some("link") => Output::Link,
                Some(other) => return Err(wrong("output", other, "cdxj, json, text or link")),
            },
        })
    }
}
