//! Memento (RFC 7089): the TimeGate, the TimeMap, and the links that each memento carries.

use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use url::Url;
use yearbook_archive::query::history::{self, Preference};
use yearbook_archive::store::capture::Capture;
use yearbook_formats::time::{Period, Timestamp};

use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::wayback::Modifier;

/// The header that gives the time of a capture.
pub const DATETIME: HeaderName = HeaderName::from_static("memento-datetime");

/// A time in the format of HTTP headers.
pub fn http_date(time: Timestamp) -> String {
    time.utc().format("%a, %d %b %Y %H:%M:%S GMT").to_string()
}

/// The value of a `Link` header that names the original URL, its TimeGate and its TimeMap.
pub fn links(reader: &ReaderContext, url: &str) -> String {
    let (time_gate, map) =
        (reader.pages.join(&format!("/web/{url}")), reader.pages.join(&format!("/web/timemap/link/{url}")));
    format!(
        "<{url}>; rel=\"original\", <{time_gate}>; rel=\"timegate\", <{map}>; rel=\"timemap\"; type=\"application/link-format\""
    )
}

fn address(reader: &ReaderContext, capture: &Capture) -> String {
    reader.pages.join(&Modifier::Banner.path(capture.time, &capture.url))
}

/// Redirects to the capture nearest `Accept-Datetime`. `None` if the URL has no capture.
pub fn time_gate(reader: &ReaderContext, url: &Url, request: &HeaderMap) -> Result<Option<Response>, HttpError> {
    let period = match request
        .get("accept-datetime")
        .map(|value| httpdate::parse_http_date(value.to_str().unwrap_or_default().trim()))
    {
        None => Period::ALWAYS,
        Some(Ok(time)) => Period::at(time.into()),
        Some(Err(_)) => {
            return Err(HttpError::bad_request("Accept-Datetime must be a date such as Mon, 15 Mar 2027 09:30:00 GMT"));
        }
    };
    Ok(history::nearest(&reader.view, url, period, Preference::Nearest)?.map(|capture| {
        let headers = [
            (header::LOCATION, address(reader, &capture)),
            (header::VARY, "accept-datetime".into()),
            (header::LINK, links(reader, url.as_str())),
        ];
        (StatusCode::FOUND, headers).into_response()
    }))
}

/// All captures of a URL, in link format.
pub fn time_map(reader: &ReaderContext, url: &Url) -> Result<Response, HttpError> {
    let captures = reader.view.captures(url)?;
    let Some((first, last)) = captures.first().zip(captures.last()) else {
        return Ok((StatusCode::NOT_FOUND, format!("{url} is not in the archive\n")).into_response());
    };
    let (time_map, time_gate) =
        (reader.pages.join(&format!("/web/timemap/link/{url}")), reader.pages.join(&format!("/web/{url}")));
    let mut lines = vec![
        format!("<{url}>; rel=\"original\""),
        format!("<{time_gate}>; rel=\"timegate\""),
        format!(
            "<{time_map}>; rel=\"self\"; type=\"application/link-format\"; from=\"{}\"; until=\"{}\"",
            http_date(first.time),
            http_date(last.time)
        ),
    ];
    for capture in &captures {
        let relation_of = |end: &Capture, name| if end.location == capture.location { name } else { "" };
        let relation = format!("{}{}memento", relation_of(first, "first "), relation_of(last, "last "));
        lines.push(format!(
            "<{}>; rel=\"{relation}\"; datetime=\"{}\"",
            address(reader, capture),
            http_date(capture.time)
        ));
    }
    Ok(([(header::CONTENT_TYPE, "application/link-format")], lines.join(",\n") + "\n").into_response())
}
