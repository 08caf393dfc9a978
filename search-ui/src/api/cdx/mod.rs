//! pywb's CDX server API. Results in index order are streamed, so any number of captures can be listed.

mod filter;
mod query;
mod row;

use std::collections::BinaryHeap;
use std::io::Write;
use std::time::{Duration, Instant};

use axum::extract::Query as Parameters;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use url::Url;
use yearbook_archive::store::capture::Capture;
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::Timestamp;

use super::memento::http_date;
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::wayback::Modifier;
use crate::server::limits::{CDX_SCANS, CDX_SORTS, LOOKUPS};
use crate::server::stream::{self, Chunks, Responder};
use filter::Filter;
use query::{CdxQuery, Output, SortOrder};
use row::{FIELDS, KEY, Originals, Row, TIMESTAMP, URL, row};

/// Any other order needs the captures in memory, so at most this many are returned.
const MAX_SORTED: usize = 100_000;
const MAX_SORTED_BYTES: usize = 48 << 20;
/// A sort sends nothing until it has read all, and others wait for it.
const MAX_SORT_TIME: Duration = Duration::from_secs(60);
/// `pageSize` counts blocks, which have this many lines in pywb's compressed indexes.
const BLOCK_LINES: usize = 3000;

/// A capture that was read: its time and row, or `None` if the query does not want it.
type Scanned = yearbook_archive::error::Result<Option<(Timestamp, Row)>>;

/// `/cdx`. Errors are plain text.
pub async fn cdx(reader: ReaderContext, Parameters(parameters): Parameters<Vec<(String, String)>>) -> Response {
    let response = async { list(reader, CdxQuery::read(&parameters)?).await };
    response.await.unwrap_or_else(|error| error.as_text())
}

/// `/web/timemap/json/URL` and `/web/timemap/cdxj/URL`.
pub async fn time_map(reader: ReaderContext, url: &Url, output: &str) -> Result<Response, HttpError> {
    list(reader, CdxQuery::read(&[("url".into(), url.to_string()), ("output".into(), output.into())])?).await
}

async fn list(reader: ReaderContext, query: CdxQuery) -> Result<Response, HttpError> {
    let queue = match (query.reach, &query.order) {
        (MatchType::Exact, _) => &LOOKUPS,
        (_, SortOrder::Index) => &CDX_SCANS,
        _ => &CDX_SORTS,
    };
    stream::respond(queue, reader.client, move |responder| query.respond(&reader, responder)).await
}

impl CdxQuery {
    fn respond(&self, reader: &ReaderContext, responder: &mut Responder) -> Result<(), HttpError> {
        let filters = self.filters.iter().map(|filter| Filter::read(filter)).collect::<Result<Vec<_>, _>>()?;
        let mut captures = reader.view.scan(&self.url, self.reach).peekable();
        if self.counts_pages {
            let blocks = pass_over(&mut captures, usize::MAX, responder)?.div_ceil(BLOCK_LINES);
            let pages = blocks.div_ceil(self.page_size);
            let count = serde_json::json!({ "pages": pages, "pageSize": self.page_size, "blocks": blocks });
            responder.whole(axum::Json(count).into_response());
            return Ok(());
        }
        // Pages are cut before anything is filtered, so that their number does not depend on the filters.
        let length = self.page.map_or(usize::MAX, |_| self.page_size.saturating_mul(BLOCK_LINES));
        if let Some(page) = self.page.filter(|&page| page > 0) {
            let passed = pass_over(&mut captures, page.saturating_mul(length), responder)?;
            if captures.peek().is_none() {
                let last = passed.saturating_sub(1) / length;
                return Err(HttpError::bad_request(format!(
                    "there is no page {page}; the first is 0, and the last is {last}"
                )));
            }
        }
        let (mut collapses, mut originals) = (self.collapses.clone(), Originals::default());
        let rows = captures.take(length).map(|found| {
            let (key, capture) = found?;
            if !self.period.contains(capture.time) {
                return Ok(None);
            }
            let mut row = row(key, &capture);
            if self.resolves_revisits {
                originals.resolve(&reader.view, &capture, &mut row)?;
            }
            let is_wanted = filters.iter().all(|filter| filter.passes(&row))
                && collapses.iter_mut().all(|collapse| collapse.passes(&row));
            Ok(is_wanted.then_some((capture.time, row)))
        });
        let content_type = match self.output {
            Output::Json => "text/x-ndjson",
            Output::Link => "application/link-format",
            Output::Cdxj | Output::Text => "text/plain; charset=utf-8",
        };
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(content_type))]);
        let lines = match self.order {
            SortOrder::Index => return self.in_order(reader, rows, responder.stream(StatusCode::OK, headers)),
            SortOrder::Reverse => self.sorted(reader, rows, |_, index| std::cmp::Reverse(index), responder)?,
            SortOrder::Closest(to) => {
                self.sorted(reader, rows, |time, index| (time.0.abs_diff(to.0), index), responder)?
            }
        };
        responder.whole((headers, lines).into_response());
        Ok(())
    }

    fn in_order(
        &self,
        reader: &ReaderContext,
        rows: impl Iterator<Item = Scanned>,
        mut body: Chunks<'_>,
    ) -> Result<(), HttpError> {
        let mut written = 0;
        for row in rows {
            if written == self.limit || body.is_abandoned() {
                break;
            }
            let Some((time, row)) = row? else { continue };
            let before = if written == 0 { "" } else { self.separator() };
            // The reader may have gone.
            if write!(body, "{before}{}", self.line(reader, time, &row)).is_err() {
                return Ok(());
            }
            written += 1;
        }
        if written > 0 {
            drop(writeln!(body));
        }
        Ok(())
    }

    /// The first lines in the order of `rank`, which is given each one's time and position in the index.
    fn sorted<Rank: Ord>(
        &self,
        reader: &ReaderContext,
        rows: impl Iterator<Item = Scanned>,
        rank: impl Fn(Timestamp, usize) -> Rank,
        responder: &Responder,
    ) -> Result<String, HttpError> {
        let (mut best, mut bytes, mut max) = (BinaryHeap::<(Rank, Box<str>)>::new(), 0, self.limit.min(MAX_SORTED));
        let began = Instant::now();
        for (index, row) in rows.enumerate() {
            if responder.is_abandoned() || began.elapsed() > MAX_SORT_TIME {
                return Err(HttpError::bad_request(
                    "there are too many captures to sort; narrow url, or ask for no order",
                ));
            }
            let Some((time, row)) = row? else { continue };
            let rank = rank(time, index);
            if best.len() == max && best.peek().is_none_or(|(last, _)| *last < rank) {
                continue;
            }
            let line = self.line(reader, time, &row);
            bytes += line.len();
            best.push((rank, line.into()));
            while best.len() > max || bytes > MAX_SORTED_BYTES {
                bytes -= best.pop().map_or(0, |(_, line)| line.len());
                // So that no later line is listed after one that was dropped.
                max = best.len();
            }
        }
        let mut lines = String::with_capacity(bytes + 2 * best.len());
        let count = best.len();
        for (number, (_, line)) in (1..).zip(best.into_sorted_vec()) {
            lines.extend([&*line, if number == count { "\n" } else { self.separator() }]);
        }
        Ok(lines)
    }

    fn separator(&self) -> &'static str {
        if self.output == Output::Link { ",\n" } else { "\n" }
    }

    fn line(&self, reader: &ReaderContext, time: Timestamp, row: &Row) -> String {
        let every: Vec<usize> = (0..row.len()).collect();
        let fields = self.fields.as_ref().unwrap_or(&every);
        let object = |fields: &[usize]| {
            let members: Vec<String> = fields
                .iter()
                .map(|&field| format!("\"{}\": {}", FIELDS[field], serde_json::Value::from(row[field].as_str())))
                .collect();
            format!("{{{}}}", members.join(", "))
        };
        match self.output {
            Output::Link => {
                let memento = reader.pages.join(&Modifier::Banner.path(time, &row[URL]));
                format!("<{memento}>; rel=\"memento\"; datetime=\"{}\"", http_date(time))
            }
            Output::Json => object(fields),
            Output::Cdxj if self.fields.is_none() => {
                format!("{} {} {}", row[KEY], row[TIMESTAMP], object(&every[URL..]))
            }
            Output::Cdxj | Output::Text => {
                fields.iter().map(|&field| row[field].as_str()).collect::<Vec<_>>().join(" ")
            }
        }
    }
}

/// Reads up to `count` captures without listing them, and returns how many there were.
fn pass_over(
    captures: impl Iterator<Item = yearbook_archive::error::Result<(String, Capture)>>,
    count: usize,
    responder: &Responder,
) -> Result<usize, HttpError> {
    captures.take(count).try_fold(0, |passed, found| {
        if responder.is_abandoned() {
            return Err(HttpError::bad_request("the request was abandoned"));
        }
        found?;
        Ok(passed + 1)
    })
}
