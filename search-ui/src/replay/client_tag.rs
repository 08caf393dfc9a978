//! The tag that loads the client into a page, with what the client must know of the capture.

use askama::Template;
use url::Url;
use yearbook_archive::query::history::Crawl;
use yearbook_archive::store::capture::Capture;
use yearbook_formats::http::Head;
use yearbook_formats::time::Timestamp;

use super::script_headers;
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::stamp::Stamp;

/// A redirect from a page's own URL led to it, if it came at most this long before. The crawler may wait between steps.
const DETOUR_SECONDS: u64 = 120;
/// A check for cookies takes one or two.
const MAX_DETOUR_STEPS: usize = 5;

/// It displays as a `<script>` element.
#[derive(Template)]
#[template(path = "replay/client_script.html")]
pub struct ClientTag {
    /// Where the page's clock starts.
    time: Timestamp,
    zone: String,
    /// Pages share storage if this is the same: their crawl, or their day if they name none.
    crawl: String,
    /// For the address bar.
    stamp: Stamp,
    modified: Option<String>,
    /// Those that scripts could read, each on a line after the URL that set it and a space.
    cookies: String,
    /// Where the client goes once it has stored the cookies.
    pub redirect: Option<String>,
}

impl ClientTag {
    /// It reads the capture's record.
    pub fn new(reader: &ReaderContext, capture: &Capture, head: &Head, stamp: Stamp) -> Result<Self, HttpError> {
        let crawl = Crawl::of(&reader.view, capture).id;
        let mut cookies = if capture.is_redirect() { Vec::new() } else { cookies_of_detour(reader, capture)? };
        cookies.extend(cookie_lines(capture, head));
        Ok(Self {
            time: capture.time,
            zone: reader.view.records().zone(capture)?,
            crawl: crawl.map_or_else(|| capture.time.day().to_string(), |id| id.to_string()),
            stamp,
            modified: head.fields.get("Last-Modified").map(String::from),
            cookies: cookies.join("\n"),
            redirect: None,
        })
    }
}

fn cookie_lines(capture: &Capture, head: &Head) -> Vec<String> {
    script_headers::cookies(head).map(|line| format!("{} {line}", capture.url)).collect()
}

/// Replay skips redirects that lead back round to a page, as a check for cookies does. The page still gets their cookies.
fn cookies_of_detour(reader: &ReaderContext, page: &Capture) -> Result<Vec<String>, HttpError> {
    let (mut lines, mut steps, mut next) = (Vec::new(), Vec::new(), Url::parse(&page.url).ok());
    while let Some(url) = next.filter(|_| steps.len() < MAX_DETOUR_STEPS) {
        let is_a_step = |capture: &Capture| {
            let is_just_before = capture.time <= page.time && capture.time.0.abs_diff(page.time.0) <= DETOUR_SECONDS;
            capture.is_redirect() && is_just_before && !steps.contains(&capture.location)
        };
        let Some(step) = reader.view.captures(&url)?.into_iter().find(is_a_step) else { break };
        // A damaged redirect is no reason to withhold the page.
        let Ok(message) = reader.view.records().open(&step) else { break };
        lines.extend(cookie_lines(&step, &message.head));
        next = message.head.redirect_target(&url);
        steps.push(step.location);
    }
    Ok(lines)
}
