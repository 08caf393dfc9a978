//! `/crawls/ID/log`: a crawl's log, the last line first.

use askama::Template;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Response;

use super::{crawls, not_found};
use crate::context::curator::CuratorContext;
use crate::crawl_control::{Crawl, FetchOutcome, LogEntry};
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::layout::wording;

const LINES_PER_PAGE: usize = 100;
/// One page scans this far back, and then links to older lines.
const MAX_SCAN_BYTES: u64 = 64 << 20;
const OUTCOMES: [(FetchOutcome, &str, &str); 4] = [
    (FetchOutcome::Stored, "stored", "Stored"),
    (FetchOutcome::Unchanged, "unchanged", "Unchanged"),
    (FetchOutcome::Failed, "failed", "Failed"),
    (FetchOutcome::Skipped, "left", "Skipped"),
];

#[derive(Template)]
#[template(path = "admin/crawl_log.html")]
struct LogPage {
    crawl: Crawl,
    text: String,
    only: String,
    lines: Vec<LogEntry>,
    older: Option<String>,
}

/// The lines that match the parameters `q` and `only`.
pub async fn log(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    let show = move |curator: &CuratorContext| {
        let crawl = curator.crawl_control().crawl(&id)?.ok_or_else(|| not_found("crawl"))?;
        let [text, only, before] = ["q", "only", "before"].map(|name| parameter(&curator.uri, name));
        let (wanted, mut lines) = (text.trim().to_lowercase(), Vec::new());
        let outcome = OUTCOMES.iter().find(|(_, name, _)| *name == only).map(|(outcome, ..)| *outcome);
        let next = curator.crawl_control().read_log(
            &id,
            before.parse().unwrap_or(u64::MAX),
            MAX_SCAN_BYTES,
            &mut |fetch| {
                let has_the_text = || {
                    [fetch.url.as_str(), &wording::address(&fetch.url), &fetch.note]
                        .iter()
                        .any(|text| text.to_lowercase().contains(&wanted))
                };
                if outcome.is_none_or(|outcome| outcome == fetch.outcome) && has_the_text() {
                    lines.push(fetch);
                }
                lines.len() < LINES_PER_PAGE
            },
        )?;
        let page_url = links::under("/crawls", &id) + "/log";
        let older =
            next.map(|before| links::with_query(&page_url, &[("q", &text), ("only", &only), ("before", &before)]));
        page(StatusCode::OK, format!("Log: {}", crawls::name(&crawl)), &LogPage { crawl, text, only, lines, older })
    };
    curator.work(show).await
}

impl FetchOutcome {
    /// Its label and colour in the log.
    pub(super) fn badge(self) -> wording::Badge {
        wording::Badge::new(OUTCOMES[self as usize].2, ["added", "plain", "removed", "changed"][self as usize])
    }
}
