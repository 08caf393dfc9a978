//! `/crawls` and `/crawls/ID`: running and past crawls, and the buttons that control them.

use std::time::Duration;

use askama::Template;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Timestamp;

use super::charts::CrawlChart;
use super::notice::{MATCHES_NOTHING, Notice};
use super::{not_found, overrules};
use crate::context::curator::CuratorContext;
use crate::crawl_control::{
    self, Collection, CollectionCommand, ControlError, Crawl, CrawlSignal, CrawlState, CrawlVerdict, Finding,
    HostProgress, LogEntry, Outcome,
};
use crate::http::error::HttpError;
use crate::http::links::{self, local_path};
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::parameter;
use crate::layout::wording::{self, Badge};

const CRAWLS_PER_PAGE: usize = 30;
const HOSTS_PER_PAGE: usize = 30;
const MAX_FAILURES: usize = 10;
/// Of each kind of finding, and of seeds.
pub(super) const MAX_LISTED: usize = 20;
/// How far back in the log failures are looked for.
const RECENT_BYTES: u64 = 2 << 20;
const MESSAGES: [(&str, &str); 10] = [
    MATCHES_NOTHING,
    ("resumed", "This crawl had not ended, so it continues where it stopped."),
    ("running", "This crawl is running already. To start again, cancel it first."),
    ("overrule", "The finding is overruled for this crawl and later ones. The collection's page can undo that."),
    (
        "overrule-paused",
        "The finding is overruled. This crawl is paused, and fetches the URLs first when you resume it.",
    ),
    ("overrule-later", "The finding is overruled. This crawl cannot continue, so the next one fetches the URLs."),
    ("mark-outage", "The outage is marked. Its finding stays open until a crawl finds the pages again."),
    ("unmark-outage", "The mark is removed, and its captures count again."),
    ("accept", "The finding is accepted. It opens again if it gets worse."),
    ("exclude", "The pattern is excluded from this crawl and from later crawls. The collection's page lists it."),
];

#[derive(Template)]
#[template(path = "admin/crawls.html")]
struct CrawlsPage<'a> {
    curator: &'a CuratorContext,
    attention: Vec<String>,
    collections: Vec<Collection>,
    unfinished: Vec<Crawl>,
    past: Vec<Crawl>,
    paging: Paging,
}

#[derive(Template)]
#[template(path = "admin/crawl.html")]
struct CrawlPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    crawl: &'a Crawl,
    /// Those that are down first, and then those with most remaining.
    hosts: Vec<&'a HostProgress>,
    paging: Paging,
    failures: Vec<LogEntry>,
    /// The replayed page that the curator came from.
    back: Option<String>,
    asks_to_cancel: bool,
}

/// All unfinished crawls, and one page of past ones.
pub async fn list(curator: CuratorContext) -> Result<Response, HttpError> {
    let show = |curator: &CuratorContext| {
        let mut paging = Paging::new(&curator.uri, CRAWLS_PER_PAGE, "/crawls".into());
        let crawls = curator.crawl_control().crawls(paging.skipped(), CRAWLS_PER_PAGE + 1)?;
        let (mut past, unfinished): (Vec<_>, _) = crawls.into_iter().partition(|crawl| crawl.state.has_ended());
        paging.has_more = past.len() > CRAWLS_PER_PAGE;
        past.truncate(CRAWLS_PER_PAGE);
        let collections = curator.crawl_control().collections()?;
        page(
            StatusCode::OK,
            "Crawls",
            &CrawlsPage {
                curator,
                attention: curator.crawl_control().attention()?,
                collections,
                unfinished,
                past,
                paging,
            },
        )
    };
    curator.work(show).await
}

/// One crawl's progress or report, or with the parameter `confirm`, the unsafe links of that finding.
pub async fn one(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    let work = move |curator: &CuratorContext| match &*parameter(&curator.uri, "confirm") {
        "" => show(curator, &id, Notice::from_query(curator, &MESSAGES)),
        finding => overrules::confirm(curator, &id, finding, Notice::default()),
    };
    curator.work(work).await
}

/// The report as `yearbook report` prints it.
pub async fn as_text(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    curator.work(move |curator| report(curator, &id, false)).await
}

/// The report as `yearbook report --json` prints it.
pub async fn as_json(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    curator.work(move |curator| report(curator, &id, true)).await
}

/// The list that `yearbook report --documents` prints.
pub async fn documents(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    let work = move |curator: &CuratorContext| {
        let list = curator.crawl_control().outside_documents(&id)?.ok_or_else(|| not_found("crawl"))?;
        let fields = [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, "attachment")];
        Ok((fields, list).into_response())
    };
    curator.work(work).await
}

fn report(curator: &CuratorContext, id: &str, as_json: bool) -> Result<Response, HttpError> {
    let media_type = if as_json { "application/json" } else { "text/plain; charset=utf-8" };
    let report = curator.crawl_control().report(id, as_json)?.ok_or_else(|| not_found("crawl"))?;
    Ok(([(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], report).into_response())
}

/// Pauses, resumes or cancels the crawl, excludes a pattern from it, or accepts, overrules or marks one of its findings.
pub async fn control(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    let work = move |curator: &CuratorContext| {
        let crawl = curator.crawl_control().crawl(&id)?.ok_or_else(|| not_found("crawl"))?;
        let mut action = curator.field("action");
        let signal = |signal| curator.crawl_control().signal(&id, signal, curator.caller.name());
        let (finding, reason, by) = (curator.field("finding"), curator.field("reason"), curator.caller.name());
        let done = match &*action {
            "exclude" => {
                let outcome = curator.order(&crawl.collection, CollectionCommand::Exclude(curator.field("pattern")));
                if matches!(outcome, Ok(Outcome::MatchesNothing)) {
                    action = MATCHES_NOTHING.0.into();
                }
                outcome.map(drop)
            }
            "overrule" => {
                return overrules::overrule(curator).or_else(|error| show(curator, &id, Notice::failed(error)));
            }
            "confirm-links" => {
                let again = |error| overrules::confirm(curator, &id, &finding, Notice::failed(error));
                return overrules::overrule(curator).or_else(again);
            }
            "accept" => curator.crawl_control().accept(&finding, &reason, by),
            "mark-outage" => curator.crawl_control().mark_outage(&id, &finding, &reason, by),
            "unmark-outage" => curator.crawl_control().unmark_outage(&curator.field("outage"), &reason, by),
            "pause" => signal(CrawlSignal::Pause),
            "resume" => signal(CrawlSignal::Resume),
            "cancel" => signal(CrawlSignal::Cancel),
            _ => Err(ControlError::input("the form names no action")),
        };
        match done {
            Ok(()) => Ok(Redirect::to(&format!("{}?done={action}", links::under("/crawls", &id))).into_response()),
            Err(error) => show(curator, &id, Notice::failed(error)),
        }
    };
    curator.work(work).await
}

fn show(curator: &CuratorContext, id: &str, notice: Notice) -> Result<Response, HttpError> {
    let crawl = &curator.crawl_control().crawl(id)?.ok_or_else(|| not_found("crawl"))?;
    let mut hosts: Vec<&HostProgress> = crawl.hosts.iter().collect();
    hosts.sort_by_key(|host| {
        std::cmp::Reverse((host.outage.is_some(), host.remaining > 0, host.time_remaining, host.captured))
    });
    let mut paging = Paging::new(&curator.uri, HOSTS_PER_PAGE, links::under("/crawls", id));
    let mut failures = Vec::new();
    curator.crawl_control().read_log(id, u64::MAX, RECENT_BYTES, &mut |fetch| {
        failures
            .extend((fetch.outcome == crawl_control::FetchOutcome::Failed && !is_speculative(&fetch)).then_some(fetch));
        failures.len() < MAX_FAILURES
    })?;
    let back =
        Some(parameter(&curator.uri, "back")).filter(|back| back.starts_with("/web/")).map(|back| local_path(&back));
    let asks_to_cancel = !parameter(&curator.uri, "cancel").is_empty();
    let shown = CrawlPage { curator, notice, crawl, hosts: paging.cut(hosts), paging, failures, back, asks_to_cancel };
    page(shown.notice.status(), name(crawl), &shown)
}

/// The crawler requests these speculatively, so a 404 is not a failure.
fn is_speculative(fetch: &LogEntry) -> bool {
    fetch.status == 404
        && (fetch.is_speculative || ["/robots.txt", "/sitemap.xml", "/favicon.ico"].contains(&fetch.url.path()))
}

/// The crawl's title on the pages.
pub(super) fn name(crawl: &Crawl) -> String {
    match crawl.is_capture {
        true => format!("Capture of {}", crawl.period.from.date()),
        false => format!("Crawl of {}, {}", crawl.collection, crawl.period.from.date()),
    }
}

impl CrawlPage<'_> {
    fn has_a_collection(&self) -> bool {
        !self.crawl.is_capture && self.crawl.review.as_ref().is_none_or(|review| review.removed.is_none())
    }

    /// Hosts are crawled in parallel, so the slowest decides.
    fn time_remaining(&self) -> Option<(Duration, Timestamp)> {
        let left =
            self.crawl.hosts.iter().filter(|host| host.remaining > 0).filter_map(|host| host.time_remaining).max();
        left.filter(|_| self.crawl.state == CrawlState::Running)
            .map(|left| (left, Timestamp(Timestamp::now().0 + left.as_secs() as i64)))
    }

    fn findings(&self) -> impl Iterator<Item = &[Finding]> {
        self.crawl.findings.chunk_by(|a, b| a.heading == b.heading)
    }

    /// The seeds, with those that were not captured first. A captured one has a link to its capture.
    fn seeds(&self) -> Vec<(&str, &Option<String>, Option<String>)> {
        let mut seeds: Vec<_> = self.crawl.seeds.iter().collect();
        seeds.sort_by_key(|(_, error)| error.is_none());
        let link = |seed: &str| Some(format!("/web/{}/{}", self.crawl.period.to, parse_typed_url(seed)?));
        seeds
            .into_iter()
            .take(MAX_LISTED)
            .map(|(seed, error)| (&**seed, error, link(seed).filter(|_| error.is_none())))
            .collect()
    }
}

/// The advice to show after one finding of a list. Neighbours with the same advice share it, and a settled one has none.
pub(super) fn advice_after<'f>(alike: &'f [Finding], place: &usize) -> Option<&'f str> {
    let listed = &alike[..alike.len().min(MAX_LISTED)];
    let advice = |place| listed.get(place).filter(|own: &&Finding| own.settlement.is_none()).map(|own| &*own.advice);
    advice(*place).filter(|own| advice(place + 1) != Some(own))
}

pub(super) fn tone(verdict: &CrawlVerdict) -> &'static str {
    match verdict {
        CrawlVerdict::Good => "added",
        CrawlVerdict::Attention => "changed",
        CrawlVerdict::Failed => "removed",
    }
}

fn can_start(collection: &Collection) -> bool {
    collection.seeds > 0 && collection.last_crawl.as_ref().is_none_or(|crawl| crawl.state.has_ended())
}

fn rate(host: &HostProgress) -> String {
    host.urls_per_minute
        .map_or("–".into(), |rate| if rate < 10.0 { format!("{rate:.1}") } else { wording::number(rate.round()) })
}

impl From<CrawlState> for Badge {
    fn from(state: CrawlState) -> Self {
        match state {
            CrawlState::Running => Self::new("Running", "moved"),
            CrawlState::Paused => Self::new("Paused", "changed"),
            CrawlState::Interrupted => Self::new("Interrupted", "changed"),
            CrawlState::Good => Self::new("Good", "added"),
            CrawlState::Attention => Self::new("Needs attention", "changed"),
            CrawlState::Partial => Self::new("Partial", "changed"),
            CrawlState::Cancelled => Self::new("Cancelled", "plain"),
            CrawlState::Failed => Self::new("Failed", "removed"),
        }
    }
}
