//! Reads the parameters that many pages share from a query string.

use axum::http::Uri;
use url::Url;
use yearbook_archive::query::site_tree::FileFilter;
use yearbook_formats::surt::parse_typed_url;

use super::error::HttpError;

/// The first value of a parameter. It is empty if the query lacks it.
pub fn parameter(uri: &Uri, name: &str) -> String {
    let mut parameters = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    parameters.find(|(candidate, _)| candidate == name).map(|(_, value)| value.into()).unwrap_or_default()
}

/// A parameter that must be a URL. It fails with 400 if it is missing or invalid.
pub fn url(uri: &Uri, name: &str) -> Result<Url, HttpError> {
    optional_url(uri, name)?
        .ok_or_else(|| HttpError::bad_request("This link has no web address in it. Search for the page first."))
}

/// `None` if the parameter is empty. It fails with 400 if it is invalid.
pub fn optional_url(uri: &Uri, name: &str) -> Result<Option<Url>, HttpError> {
    let input = parameter(uri, name);
    let not_one =
        || HttpError::bad_request(format!("{input:?} is not a web address; write one like www.example.edu/fees"));
    (!input.trim().is_empty()).then(|| parse_typed_url(&input).ok_or_else(not_one)).transpose()
}

/// The parameter `url` as a host or a folder, with or without its last slash or a star.
pub fn folder(uri: &Uri) -> Result<Option<Url>, HttpError> {
    Ok(optional_url(uri, "url")?.map(|mut url| {
        match url.query() {
            Some(_) => url.set_query(Some("")),
            None => url.set_path(&format!("{}/", url.path().trim_end_matches('*').trim_end_matches('/'))),
        }
        url
    }))
}

/// Which files a list includes, by the parameter `all`.
pub fn files(uri: &Uri) -> FileFilter {
    if parameter(uri, "all").is_empty() { FileFilter::ForReading } else { FileFilter::All }
}
