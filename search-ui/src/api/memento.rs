//! Memento (RFC 7089): the TimeGate, the TimeMap, and the links that each memento carries.

use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use url::Url;
use yearbook_archive::{Capture, Period, Preference, Timestamp};

use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::wayback::Modifier;

pub const DATETIME: HeaderName = HeaderName::from_static("memento-datetime");

pub fn http_date(time: Timestamp) -> String {
    time.utc().format("%a, %d %b %Y %H:%M:%S GMT").to_string()
}

/// To the original, its TimeGate and its TimeMap.
pub fn links(visit: &Visit, url: &str) -> String {
    let (gate, map) = (visit.pages.join(&format!("/web/{url}")), visit.pages.join(&format!("/web/timemap/link/{url}")));
    format!(
        "<{url}>; rel=\"original\", <{gate}>; rel=\"timegate\", <{map}>; rel=\"timemap\"; type=\"application/link-format\""
    )
}

fn address(visit: &Visit, capture: &Capture) -> String {
    visit.pages.join(&Modifier::Banner.path(capture.time, &capture.url))
}

/// `None` if the URL has no capture.
pub fn time_gate(visit: &Visit, url: &Url, request: &HeaderMap) -> Result<Option<Response>, Problem> {
    let period = match request
        .get("accept-datetime")
        .map(|value| httpdate::parse_http_date(value.to_str().unwrap_or_default().trim()))
    {
        None => Period::ALWAYS,
        Some(Ok(time)) => Period::at(time.into()),
        Some(Err(_)) => {
            return Err(Problem::bad_request("Accept-Datetime must be a date such as Mon, 15 Mar 2027 09:30:00 GMT"));
        }
    };
    Ok(visit.view.nearest(url, period, Preference::Nearest)?.map(|capture| {
        let headers = [
            (header::LOCATION, address(visit, &capture)),
            (header::VARY, "accept-datetime".into()),
            (header::LINK, links(visit, url.as_str())),
        ];
        (StatusCode::FOUND, headers).into_response()
    }))
}

pub fn time_map(visit: &Visit, url: &Url) -> Result<Response, Problem> {
    let captures = visit.view.captures(url)?;
    let Some((first, last)) = captures.first().zip(captures.last()) else {
        return Ok((StatusCode::NOT_FOUND, format!("{url} is not in the archive\n")).into_response());
    };
    let (own, gate) = (visit.pages.join(&format!("/web/timemap/link/{url}")), visit.pages.join(&format!("/web/{url}")));
    let mut lines = vec![
        format!("<{url}>; rel=\"original\""),
        format!("<{gate}>; rel=\"timegate\""),
        format!(
            "<{own}>; rel=\"self\"; type=\"application/link-format\"; from=\"{}\"; until=\"{}\"",
            http_date(first.time),
            http_date(last.time)
        ),
    ];
    for capture in &captures {
        let place = |end: &Capture, name| if end.location == capture.location { name } else { "" };
        let relation = format!("{}{}memento", place(first, "first "), place(last, "last "));
        lines.push(format!(
            "<{}>; rel=\"{relation}\"; datetime=\"{}\"",
            address(visit, capture),
            http_date(capture.time)
        ));
    }
    Ok(([(header::CONTENT_TYPE, "application/link-format")], lines.join(",\n") + "\n").into_response())
}
