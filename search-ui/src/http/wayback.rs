//! Wayback URLs: `/web/DATE/URL`, with a modifier after the date, or `*` in its place.

use std::fmt::Display;

use axum::http::Uri;
use url::Url;
use yearbook_archive::query::history::When;
use yearbook_extract::markup::Role;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Period;

use crate::http::error::HttpError;
use crate::http::stamp::Stamp;

/// How a capture is to be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    /// In a frame, under the banner.
    Banner,
    /// As it was captured.
    Identity,
    Page,
    Frame,
    Image,
    Script,
    Style,
    Object,
    /// For `fetch` and `XMLHttpRequest`: not rewritten, but chosen as a page's resource is.
    Data,
    Worker,
    ModuleWorker,
    /// For a viewer outside the sandbox: whatever was captured is served as a PDF, and so is never a page.
    Pdf,
}

const SUFFIXES: [(Modifier, &str); 12] = [
    (Modifier::Banner, ""),
    (Modifier::Identity, "id_"),
    (Modifier::Page, "mp_"),
    (Modifier::Frame, "if_"),
    (Modifier::Image, "im_"),
    (Modifier::Script, "js_"),
    (Modifier::Style, "cs_"),
    (Modifier::Object, "oe_"),
    (Modifier::Data, "xhr_"),
    (Modifier::Worker, "wkr_"),
    (Modifier::ModuleWorker, "wkm_"),
    (Modifier::Pdf, "pdf_"),
];

impl Modifier {
    /// The modifier for a URL that has this role in a page.
    pub fn for_role(role: Role) -> Self {
        match role {
            Role::Link | Role::ForMachines | Role::Form | Role::Base => Self::Page,
            Role::Frame => Self::Frame,
            Role::Image => Self::Image,
            Role::Script => Self::Script,
            Role::Style => Self::Style,
            Role::Resource => Self::Object,
        }
    }

    /// The Wayback path of a URL on a date, with this modifier.
    pub fn path(self, date: impl Display, url: impl Display) -> String {
        let suffix = SUFFIXES.iter().find(|(modifier, _)| *modifier == self).map_or("", |(_, suffix)| suffix);
        format!("/web/{date}{suffix}/{url}")
    }
}

/// What a path under `/web/` names.
#[derive(Debug, PartialEq)]
pub enum WaybackPath {
    Capture(CaptureRequest),
    History(Url, Period),
    Prefix(Url),
    /// With the name of its format.
    TimeMap(String, Url),
}

/// A URL, a date and a way of serving the capture. The URL need not have been captured.
#[derive(Clone, Debug, PartialEq)]
pub struct CaptureRequest {
    /// Links keep it, so that a reader does not drift through time.
    pub stamp: Stamp,
    pub modifier: Modifier,
    pub url: Url,
}

impl CaptureRequest {
    /// Its canonical Wayback path.
    pub fn path(&self) -> String {
        self.modifier.path(&self.stamp, &self.url)
    }
}

impl WaybackPath {
    /// Parses a path under `/web/`. It fails with 400 for an invalid URL or date.
    pub fn of(uri: &Uri) -> Result<Self, HttpError> {
        Self::after("/web/", uri)
    }

    /// Parses a Wayback path that has another prefix than `/web/`.
    pub fn after(route: &str, uri: &Uri) -> Result<Self, HttpError> {
        let rest = uri.path_and_query().and_then(|target| target.as_str().strip_prefix(route)).unwrap_or_default();
        let url = |input: &str| {
            parse_typed_url(input).ok_or_else(|| HttpError::bad_request(format!("{input:?} is not a web address")))
        };
        let (first, input) = rest.split_once('/').unwrap_or(("", rest));
        if let Some((format, input)) = input.split_once('/').filter(|_| first == "timemap") {
            return Ok(Self::TimeMap(format.into(), url(input)?));
        }
        if let Some(date) = first.strip_suffix('*') {
            return Ok(match input.strip_suffix('*') {
                Some(prefix) => Self::Prefix(url(prefix)?),
                None => Self::History(url(input)?, Period::between(Some(date), Some(date))?),
            });
        }
        let dated = |&(modifier, suffix): &(Modifier, &str)| {
            Some((Stamp::parse(first.strip_suffix(suffix)?)?, modifier, input))
        };
        let undated = || (Ok(Stamp::of(When::Nearest(Period::ALWAYS))), Modifier::Banner, rest);
        let (stamp, modifier, input) = SUFFIXES.iter().find_map(dated).unwrap_or_else(undated);
        Ok(Self::Capture(CaptureRequest { stamp: stamp?, modifier, url: url(input)? }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(target: &str) -> Result<WaybackPath, String> {
        WaybackPath::of(&target.parse().unwrap()).map_err(|error| error.detail)
    }

    #[test]
    fn each_form_is_read() {
        for (path, canonical) in [
            ("/web/2027id_/http://campus.test/a?b=/c", "/web/2027id_/http://campus.test/a?b=/c"),
            ("/web/2027-03/campus.test", "/web/2027-03/https://campus.test/"),
            ("/web/20270315im_/https:/campus.test//a", "/web/20270315im_/https://campus.test//a"),
            ("/web/mp_/campus.test", "/web/mp_/https://campus.test/"),
            ("/web/127.0.0.1:8000/a", "/web//https://127.0.0.1:8000/a"),
            ("/web/http://campus.test/", "/web//http://campus.test/"),
        ] {
            let Ok(WaybackPath::Capture(target)) = parsed(path) else { panic!("{path}") };
            assert_eq!(target.path(), canonical);
        }
        assert_eq!(
            parsed("/web/*/campus.test/a/*"),
            Ok(WaybackPath::Prefix("https://campus.test/a/".parse().unwrap()))
        );
        assert_eq!(
            parsed("/web/*/campus.test"),
            Ok(WaybackPath::History("https://campus.test/".parse().unwrap(), Period::ALWAYS))
        );
        assert!(parsed("/web/202713/campus.test").unwrap_err().contains("\"202713\" is not a date"));
    }
}
