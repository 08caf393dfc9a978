//! `/evidence`, a capture's citation and proof on one sheet, and `/evidence.wacz`, the capture with its resources.

use std::io;

use askama::Template;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::Response;
use url::Url;
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::query::evidence::{self, Check, Evidence};
use yearbook_archive::query::history::{
    Difference, Timeline, capture_at, difference, followed, named_target, timeline,
};
use yearbook_archive::query::plain_text::{PlainText, main_content};
use yearbook_archive::query::resources::resources;
use yearbook_archive::store::capture::{Capture, CaptureClass, RecordType};
use yearbook_archive::transfer::export::{Selection, export_evidence};
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::{Period, Timestamp};

use super::history;
use crate::context::reader::ReaderContext;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::page::page;
use crate::http::wayback::Modifier;
use crate::http::{links, query};
use crate::layout::wording;
use crate::server::limits::{EVIDENCE, EXPORTS};
use crate::server::stream;

/// A sheet is for printing. The WACZ has all.
const MAX_TEXT_BYTES: usize = 20_000;
const MAX_RESOURCES: usize = 100;
const MAX_INCONCLUSIVE: usize = 50;
const DAY: i64 = 24 * 3600;

#[derive(Template)]
#[template(path = "pages/evidence.html")]
struct EvidencePage<'a> {
    reader: &'a ReaderContext,
    url: &'a Url,
    /// The date in question. It is empty if the capture was named by its own second.
    on: DateField,
    capture: &'a Capture,
    evidence: Evidence,
    text: PlainText,
    is_cut: bool,
    target: Option<Url>,
    earlier_that_day: Option<Capture>,
    /// The captures just before and just after, each with how it differs.
    neighbours: [Option<(Capture, Difference)>; 2],
    /// The other inconclusive captures in the time that the sheet speaks of: its run, and up to its neighbours.
    inconclusive: Vec<Capture>,
    /// The first and last captures of its run.
    unchanged_period: Option<(Timestamp, Timestamp)>,
    /// How often the site's template changed within its run.
    template_changes: usize,
    resources: Vec<(Url, Option<Capture>)>,
    now: Timestamp,
}

/// The printable sheet for the parameters `url` and `on`.
pub async fn sheet(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    reader.run(&EVIDENCE, move |reader| show(&reader, &query::url(&uri, "url")?, DateField::of(&uri, "on"))).await
}

/// Why there can be no sheet for a date that is yet to come. A capture from then on shows that it has come, whatever
/// this machine's clock says.
fn future_error(reader: &ReaderContext, url: &Url, on: &DateField) -> Result<Option<String>, HttpError> {
    let Some(date) = on.period.filter(|_| on.is_in_the_future()) else { return Ok(None) };
    let has_come = reader.view.captures(url)?.last().is_some_and(|last| last.time >= date.from);
    Ok((!has_come).then(|| "That date is in the future. Choose today or an earlier date".into()))
}

/// `None` if the URL has no capture at all.
fn chosen(reader: &ReaderContext, url: &Url, on: &DateField) -> Result<Option<Capture>, HttpError> {
    if let Some(error) = &on.error {
        return Err(HttpError::bad_request(error));
    }
    match (capture_at(&reader.view, url, on.period.unwrap_or(Period::ALWAYS))?, reader.view.captures(url)?.first()) {
        (None, Some(first)) if first.time > on.end() => {
            let advice = format!(
                "{url} was first captured later, on {}. Go back, and choose a later date.",
                first.time.moment()
            );
            Err(HttpError::new(StatusCode::NOT_FOUND, "No capture on or before that date", advice))
        }
        (capture, _) => Ok(capture),
    }
}

fn show(reader: &ReaderContext, url: &Url, mut on: DateField) -> Result<Response, HttpError> {
    let view = &reader.view;
    let Some(capture) = &chosen(reader, url, &on)? else { return history::not_archived(reader, url, &on) };
    if on.period == Some(Period::at(capture.time)) {
        on = DateField::default();
    }
    // The sheet then claims nothing about the date, and its form has the error.
    if let Some(error) = future_error(reader, url, &on)? {
        on = DateField { period: None, error: Some(error), ..on };
    }
    let Timeline { runs, others } = timeline(view, &Url::parse(&capture.url).map_err(HttpError::internal)?)?;
    let conclusive = || runs.iter().flat_map(|run| &run.captures).filter(|other| other.is_conclusive());
    let order_of = |other: &Capture| (other.time, other.location.clone());
    let neighbour = |other: Option<&Capture>| {
        other.map(|other| Ok::<_, HttpError>((other.clone(), difference(view.records(), other, capture)?))).transpose()
    };
    let own_run = runs
        .iter()
        .find(|run| run.captures.iter().any(|other| other.location == capture.location && other.is_conclusive()));

    let evidence = evidence::evidence(view, capture)?;
    let is_readable = !matches!(evidence.check, Check::Fails(_)) && capture.class() == CaptureClass::Content;
    let mut text = if is_readable { main_content(view, capture)? } else { PlainText::default() };
    let is_cut = text.shorten(MAX_TEXT_BYTES);
    let before = conclusive().rfind(|other| order_of(other) < order_of(capture));
    let after = conclusive().find(|other| order_of(other) > order_of(capture));
    let unchanged_period = own_run.map(|run| (run.first().time, run.last().time));
    let (first, last) = unchanged_period.unwrap_or((capture.time, capture.time));
    let covered = Period {
        from: before.map_or(Period::ALWAYS.from, |before| before.time.min(first)),
        to: after.map_or(Period::ALWAYS.to, |after| after.time.max(last)),
    };
    let own = runs.iter().flat_map(|run| &run.captures).chain(others.iter().filter(|other| other.url == capture.url));
    let mut inconclusive: Vec<Capture> = own
        .filter(|other| !other.is_conclusive() && covered.contains(other.time) && other.location != capture.location)
        .cloned()
        .collect();
    inconclusive.sort_by_key(order_of);
    let shown = EvidencePage {
        neighbours: [neighbour(before)?, neighbour(after)?],
        inconclusive,
        unchanged_period,
        template_changes: own_run.map_or(0, |run| run.template_changes.len()),
        resources: resources(view, capture)?.into_iter().collect(),
        target: named_target(view, capture),
        earlier_that_day: on.earlier_that_day(&runs, capture).cloned(),
        now: Timestamp::now(),
        reader,
        url,
        on,
        capture,
        evidence,
        text,
        is_cut,
    };
    page(shown.on.status(), format!("Evidence for {}, {}", wording::address(&capture.url), capture.time.date()), &shown)
}

/// The same capture and its resources, as a download.
pub async fn wacz(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let (url, on) = (query::url(&uri, "url")?, DateField::of(&uri, "on"));
    stream::respond(&EXPORTS, reader.client, move |responder| {
        future_error(&reader, &url, &on)?.map_or(Ok(()), |error| Err(HttpError::bad_request(error)))?;
        let Some(capture) = chosen(&reader, &url, &on)? else {
            responder.whole(history::not_archived(&reader, &url, &on)?);
            return Ok(());
        };
        let url = Url::parse(&capture.url).map_err(HttpError::internal)?;
        let name: String = wording::address(&url)
            .chars()
            .take(80)
            .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' })
            .collect();
        let disposition = format!("attachment; filename=\"{}-{}.wacz\"", name.trim_matches(['-', '.']), capture.time);
        let headers = HeaderMap::from_iter([
            (header::CONTENT_TYPE, HeaderValue::from_static("application/wacz")),
            (header::CONTENT_DISPOSITION, disposition.parse().map_err(HttpError::internal)?),
        ]);
        let selection = Selection {
            urls: Some(UrlPattern { url, match_type: MatchType::Exact }),
            query: None,
            period: Period::at(capture.time),
        };
        // A package that lacks a record must not look complete, so the download is aborted.
        let mut watcher = |capture: &Capture, error: Option<String>| {
            error.map_or(Ok(()), |error| Err(io::Error::other(format!("{}: {error}", capture.url))))
        };
        let out = responder.stream(StatusCode::OK, headers);
        export_evidence(&reader.view, &selection, &capture, out, &mut watcher).map_err(HttpError::internal)
    })
    .await
}

impl EvidencePage<'_> {
    fn address(&self) -> String {
        self.reader.pages.join(&Modifier::Banner.path(self.capture.time, &self.capture.url))
    }

    fn citation(&self) -> String {
        let (title, capture) = (self.text.metadata.title.trim_end_matches('.'), self.capture);
        let title = if title.is_empty() { String::new() } else { format!("“{title}.” ") };
        let archive = self.reader.brand.archive_name();
        format!("{title}{}, as captured on {}. {archive}, {}", capture.url, capture.time.moment(), self.address())
    }

    /// For where a redirect led.
    fn evidence_for(&self, target: &Url) -> String {
        let time = self.on.period.map_or(self.capture.time, |date| date.to);
        let statement = followed(&self.reader.view, self.url, time).unwrap_or_default().into_iter().nth(1);
        match statement
            .map(|statement| statement.capture.time)
            .filter(|later| self.on.period.is_none() || *later > time)
        {
            Some(later) => links::evidence(target, later),
            None => links::evidence(target, self.on.period.map_or("", |_| &self.on.input)),
        }
    }

    /// The inconclusive captures between it and the next conclusive one.
    fn passed_over(&self) -> Vec<&Capture> {
        let end = self.neighbours[1].as_ref().map_or(Period::ALWAYS.to, |(next, _)| next.time);
        self.inconclusive.iter().filter(|other| (self.capture.time..=end).contains(&other.time)).collect()
    }

    fn wacz(&self) -> String {
        links::with_query("/evidence.wacz", &[("url", &self.capture.url), ("on", &self.capture.time)])
    }

    fn missing(&self) -> usize {
        self.resources
            .iter()
            .filter(|(_, capture)| capture.as_ref().is_none_or(|capture| capture.status >= 400))
            .count()
    }
}
