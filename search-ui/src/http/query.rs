//! Reads the parameters that many pages share from a query string.

use axum::http::Uri;
use url::Url;
use yearbook_archive::{Files, parse_typed_url};

use super::error::Problem;

/// Empty if the query lacks it.
pub fn parameter(uri: &Uri, name: &str) -> String {
    let mut parameters = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    parameters.find(|(own, _)| own == name).map(|(_, value)| value.into()).unwrap_or_default()
}

pub fn url(uri: &Uri, name: &str) -> Result<Url, Problem> {
    optional_url(uri, name)?.ok_or_else(|| Problem::bad_request("No address is named. Search for the page first."))
}

pub fn optional_url(uri: &Uri, name: &str) -> Result<Option<Url>, Problem> {
    let typed = parameter(uri, name);
    let not_one =
        || Problem::bad_request(format!("{typed:?} is not a web address; write one like www.example.edu/fees"));
    (!typed.trim().is_empty()).then(|| parse_typed_url(&typed).ok_or_else(not_one)).transpose()
}

/// A host or a folder, with or without its last slash or a star.
pub fn folder(uri: &Uri) -> Result<Option<Url>, Problem> {
    Ok(optional_url(uri, "url")?.map(|mut url| {
        match url.query() {
            Some(_) => url.set_query(Some("")),
            None => url.set_path(&format!("{}/", url.path().trim_end_matches('*').trim_end_matches('/'))),
        }
        url
    }))
}

pub fn files(uri: &Uri) -> Files {
    if parameter(uri, "all").is_empty() { Files::ForReading } else { Files::All }
}
