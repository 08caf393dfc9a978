//! pywb's CDX server API. Results in index order are streamed, so any number of captures can be listed.

use std::collections::BinaryHeap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use axum::extract::Query as Parameters;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use regex::{Regex, RegexBuilder};
use url::Url;
use yearbook_archive::store::capture::{Capture, RecordType};
use yearbook_formats::surt::{MatchType, parse_typed_url};
use yearbook_formats::time::{Period, Timestamp};

use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::server::limits::{CDX_SCANS, CDX_SORTS, LOOKUPS};
use crate::server::stream::{self, Chunks, Responder};

const FIELDS: [&str; 9] = ["urlkey", "timestamp", "url", "mime", "status", "digest", "length", "offset", "filename"];
/// Any other order needs the captures in memory, so at most this many are returned.
const MAX_SORTED: usize = 100_000;
const MAX_SORTED_BYTES: usize = 48 << 20;
/// A sort sends nothing until it has read all, and others wait for it.
const MAX_SORT_TIME: Duration = Duration::from_secs(60);
/// Of filters, and of the fields in `fl`.
const MAX_TERMS: usize = 32;
/// Of a compiled expression.
const MAX_EXPRESSION_BYTES: usize = 1 << 20;

type Row = [String; 9];
/// A capture that was read: its time and row, or `None` if the query does not want it.
type Scanned = yearbook_archive::error::Result<Option<(Timestamp, Row)>>;

enum Condition {
    Contains(String),
    Equals(String),
    Matches(Regex),
}

struct Filter {
    /// `None` for the whole line.
    field: Option<usize>,
    condition: Condition,
    wanted: bool,
}

enum SortOrder {
    Index,
    Reverse,
    Closest(Timestamp),
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    Cdxj,
    Json,
    Text,
}

struct CdxQuery {
    url: Url,
    reach: MatchType,
    period: Period,
    order: SortOrder,
    limit: usize,
    /// As written. Compiling them is work, and waits for a permit.
    filters: Vec<String>,
    fields: Option<Vec<usize>>,
    output: Output,
}

/// `/cdx`. Errors are plain text.
pub async fn cdx(reader: ReaderContext, Parameters(parameters): Parameters<Vec<(String, String)>>) -> Response {
    // All that matches comes as one page.
    if parameters.iter().any(|(name, value)| name == "showNumPages" && value == "true") {
        return axum::Json(serde_json::json!({ "pages": 1, "pageSize": 1, "blocks": 1 })).into_response();
    }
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

fn field_named(name: &str) -> Result<usize, HttpError> {
    let name = match name.trim() {
        "original" => "url",
        "mimetype" => "mime",
        "statuscode" => "status",
        name => name,
    };
    FIELDS
        .iter()
        .position(|candidate| *candidate == name)
        .ok_or_else(|| HttpError::bad_request(format!("{name:?} is not a field; the fields are {}", FIELDS.join(", "))))
}

impl CdxQuery {
    fn read(parameters: &[(String, String)]) -> Result<Self, HttpError> {
        let all = |name: &'static str| {
            parameters
                .iter()
                .filter(move |(candidate, value)| candidate == name && !value.is_empty())
                .map(|(_, value)| value.as_str())
        };
        let get = |name| all(name).next_back();
        let wrong = |name: &str, value: &str, choices: &str| {
            HttpError::bad_request(format!("{name} cannot be {value:?}; it must be {choices}"))
        };

        let input = get("url").ok_or_else(|| HttpError::bad_request("the parameter url is needed"))?;
        let reach = match get("matchType") {
            None if input.starts_with("*.") => MatchType::Domain,
            None if input.ends_with('*') => MatchType::Prefix,
            None | Some("exact") => MatchType::Exact,
            Some("prefix") => MatchType::Prefix,
            Some("host") => MatchType::Host,
            Some("domain") => MatchType::Domain,
            Some(other) => return Err(wrong("matchType", other, "exact, prefix, host or domain")),
        };
        let bare = if reach == MatchType::Exact { input } else { input.trim_start_matches("*.").trim_end_matches('*') };
        let order = match (get("closest").filter(|date| *date != "now"), get("sort")) {
            (Some(date), _) => SortOrder::Closest(Period::named(date)?.from),
            (None, Some("reverse" | "closest")) => SortOrder::Reverse,
            (None, None) if get("reverse").is_some() || get("closest").is_some() => SortOrder::Reverse,
            (None, None) => SortOrder::Index,
            (None, Some(other)) => return Err(wrong("sort", other, "reverse or closest")),
        };
        let fields = get("fl").or(get("fields"));
        if all("filter").count().max(fields.map_or(0, |names| names.split(',').count())) > MAX_TERMS {
            return Err(HttpError::bad_request(format!("a query can have {MAX_TERMS} filters, and as many fields")));
        }
        Ok(Self {
            url: parse_typed_url(bare).ok_or_else(|| wrong("url", input, "a web address"))?,
            reach,
            period: Period::between(get("from"), get("to"))?,
            order,
            limit: get("limit")
                .map_or(Ok(usize::MAX), |limit| limit.parse().map_err(|_| wrong("limit", limit, "a whole number")))?,
            filters: all("filter").map(String::from).collect(),
            fields: fields.map(|names| names.split(',').map(field_named).collect()).transpose()?,
            output: match get("output") {
                None | Some("cdxj") => Output::Cdxj,
                Some("json") => Output::Json,
                Some("text") => Output::Text,
                Some(other) => return Err(wrong("output", other, "cdxj, json or text")),
            },
        })
    }

    fn respond(&self, reader: &ReaderContext, responder: &mut Responder) -> Result<(), HttpError> {
        let filters = self.filters.iter().map(|filter| Filter::read(filter)).collect::<Result<Vec<_>, _>>()?;
        let rows = reader.view.scan(&self.url, self.reach).map(|found| {
            let (key, capture) = found?;
            let row = self.period.contains(capture.time).then(|| row(key, &capture));
            Ok(row.filter(|row| filters.iter().all(|filter| filter.passes(row))).map(|row| (capture.time, row)))
        });
        let content_type = if self.output == Output::Json { "text/x-ndjson" } else { "text/plain; charset=utf-8" };
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(content_type))]);
        let lines = match self.order {
            SortOrder::Index => return self.in_order(rows, responder.stream(StatusCode::OK, headers)),
            SortOrder::Reverse => self.sorted(rows, |_, index| std::cmp::Reverse(index), responder)?,
            SortOrder::Closest(to) => self.sorted(rows, |time, index| (time.0.abs_diff(to.0), index), responder)?,
        };
        responder.whole((headers, lines).into_response());
        Ok(())
    }

    fn in_order(&self, rows: impl Iterator<Item = Scanned>, mut body: Chunks<'_>) -> Result<(), HttpError> {
        let mut remaining = self.limit;
        for row in rows {
            if remaining == 0 || body.is_abandoned() {
                break;
            }
            if let Some((_, row)) = row? {
                // The reader may have gone.
                remaining = self.write(&row, &mut body).map_or(0, |()| remaining - 1);
            }
        }
        Ok(())
    }

    /// The first lines in the order of `rank`, which is given each one's time and position in the index.
    fn sorted<Rank: Ord>(
        &self,
        rows: impl Iterator<Item = Scanned>,
        rank: impl Fn(Timestamp, usize) -> Rank,
        responder: &Responder,
    ) -> Result<Vec<u8>, HttpError> {
        let (mut best, mut bytes, mut max) = (BinaryHeap::<(Rank, Box<[u8]>)>::new(), 0, self.limit.min(MAX_SORTED));
        let (mut line, began) = (Vec::new(), Instant::now());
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
            line.clear();
            self.write(&row, &mut line).map_err(HttpError::internal)?;
            bytes += line.len();
            best.push((rank, line[..].into()));
            while best.len() > max || bytes > MAX_SORTED_BYTES {
                bytes -= best.pop().map_or(0, |(_, line)| line.len());
                // So that no later line is listed after one that was dropped.
                max = best.len();
            }
        }
        let mut lines = Vec::with_capacity(bytes);
        best.into_sorted_vec().into_iter().for_each(|(_, line)| lines.extend_from_slice(&line));
        Ok(lines)
    }

    fn write(&self, row: &Row, out: &mut impl Write) -> io::Result<()> {
        let every: Vec<usize> = (0..FIELDS.len()).collect();
        let object = |fields: &[usize]| {
            let members: Vec<String> = fields
                .iter()
                .map(|&field| format!("\"{}\": {}", FIELDS[field], serde_json::Value::from(row[field].as_str())))
                .collect();
            format!("{{{}}}", members.join(", "))
        };
        match (self.output, &self.fields) {
            (Output::Json, fields) => writeln!(out, "{}", object(fields.as_ref().unwrap_or(&every))),
            (Output::Cdxj, None) => writeln!(out, "{} {} {}", row[0], row[1], object(&every[2..])),
            (_, fields) => writeln!(
                out,
                "{}",
                fields
                    .as_ref()
                    .unwrap_or(&every)
                    .iter()
                    .map(|&field| row[field].as_str())
                    .collect::<Vec<_>>()
                    .join(" ")
            ),
        }
    }
}

fn row(key: String, capture: &Capture) -> Row {
    let mime = match (capture.kind, &*capture.media_type) {
        (RecordType::Revisit, _) => "warc/revisit",
        (_, "") => "unk",
        (_, stated) => stated,
    };
    let digest = capture.digest.map_or("-".into(), |digest| digest.to_string().replace("sha1:", ""));
    let Capture { time, url, status, length, location, .. } = capture;
    [
        key,
        time.to_string(),
        url.to_string(),
        mime.into(),
        status.to_string(),
        digest,
        length.to_string(),
        location.offset.to_string(),
        location.warc.to_string(),
    ]
}

impl Filter {
    /// `[!][=|~]field:text`: the field contains the text, is it, or starts with a match of it.
    fn read(filter: &str) -> Result<Self, HttpError> {
        let (wanted, filter) = filter.strip_prefix('!').map_or((true, filter), |rest| (false, rest));
        let rest = filter.trim_start_matches(['=', '~']);
        let (field, text) = match rest.split_once(':') {
            Some((name, text)) => (Some(field_named(name)?), text),
            None => (None, rest),
        };
        let condition = match filter.chars().next() {
            Some('=') => Condition::Equals(text.into()),
            Some('~') => Condition::Matches(
                RegexBuilder::new(&format!("^(?:{text})"))
                    .size_limit(MAX_EXPRESSION_BYTES)
                    .build()
                    .map_err(HttpError::bad_request)?,
            ),
            _ => Condition::Contains(text.into()),
        };
        Ok(Self { field, condition, wanted })
    }

    fn passes(&self, row: &Row) -> bool {
        let value = self.field.map_or_else(|| row.join(" "), |field| row[field].clone());
        self.wanted
            == match &self.condition {
                Condition::Contains(text) => value.contains(text),
                Condition::Equals(text) => value == *text,
                Condition::Matches(expression) => expression.is_match(&value),
            }
    }
}
