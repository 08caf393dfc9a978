//! `/web/*/URL` and `/history`, the timeline of a URL, and `/web/*/PREFIX*`, the URLs under a prefix.

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use url::Url;
use yearbook_archive::access::screenshots::Screenshot;
use yearbook_archive::index::captures::UrlSummary;
use yearbook_archive::query::history::{self, Difference, Event, Run, StateAt, Timeline};
use yearbook_archive::query::listing;
use yearbook_archive::store::capture::{Capture, CaptureClass};
use yearbook_formats::time::Period;

use super::calendar::{Calendar, Strip};
use super::picture_strip::picture_strip;
use super::pictures::screenshot_thumbnail_path;
use crate::context::reader::ReaderContext;
use crate::crawl_control::Absence;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::{self, parameter};
use crate::http::search_form::SearchForm;
use crate::layout::wording::{self, Badge};
use crate::server::limits::LOOKUPS;

const MAX_URLS: usize = 1000;
const RUNS_PER_PAGE: usize = 25;
/// The most captures that are listed for one run. The calendar links to the others.
const MAX_CAPTURES: usize = 120;

#[derive(Template)]
#[template(path = "pages/history.html")]
struct HistoryPage<'a> {
    reader: &'a ReaderContext,
    url: &'a Url,
    title: String,
    timeline: &'a Timeline,
    on: DateField,
    /// Its capture on that date, and those of the URLs that it redirected to.
    redirect_chain: Vec<StateAt>,
    period: Period,
    /// Those of the period, newest first.
    rows: Vec<Row<'a>>,
    paging: Paging,
    pictures: Vec<Screenshot>,
    strip: Strip,
    calendar: Calendar,
}

struct Row<'a> {
    run: &'a Run,
    /// The last capture with content before it.
    before: Option<&'a Capture>,
    target: Option<Url>,
    /// Those of the period, newest first.
    captures: Vec<&'a Capture>,
}

#[derive(Template)]
#[template(path = "pages/not_archived.html")]
struct NotArchivedPage<'a> {
    reader: &'a ReaderContext,
    form: SearchForm,
    url: &'a Url,
    /// Whether it has captures, though none can be shown.
    is_known: bool,
    absences: Vec<Absence>,
    urls: Vec<UrlSummary>,
}

#[derive(Template)]
#[template(path = "pages/prefix.html")]
struct PrefixPage<'a> {
    form: SearchForm,
    prefix: &'a Url,
    urls: Vec<UrlSummary>,
    more: bool,
}

/// `/history?url=`.
pub async fn history(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let (url, period) = (query::url(&uri, "url")?, SearchForm::of(&uri).period()?);
    reader.run(&LOOKUPS, move |reader| of_url(&reader, &url, period, &uri)).await
}

/// `uri` has the query with any date, year and page.
pub fn of_url(reader: &ReaderContext, url: &Url, period: Period, uri: &Uri) -> Result<Response, HttpError> {
    let form = SearchForm::of(uri);
    let on = DateField::new(if form.on.trim().is_empty() { &form.to } else { &form.on });
    let timeline = history::timeline(&reader.view, url)?;
    let Some(last_run) = timeline.runs.last() else { return not_archived(reader, url, &on) };
    // Links and forms go on with the address as it was captured, and not as it was entered.
    let url = &Url::parse(&last_run.last().url).unwrap_or_else(|_| url.clone());
    let redirect_chain = on.period.map_or(Ok(Vec::new()), |date| history::followed(&reader.view, url, date.to))?;

    let bounds = [(period.from, Period::ALWAYS.from), (period.to, Period::ALWAYS.to)];
    let [from, to] = bounds.map(|(bound, open)| if bound == open { String::new() } else { bound.to_string() });
    let address = links::with_query("/history", &[("url", url), ("on", &form.on), ("from", &from), ("to", &to)]);
    let mut paging = Paging::new(uri, RUNS_PER_PAGE, address);
    let is_in_the_period = |(_, run): &(usize, &Run)| run.captures.iter().any(|capture| period.contains(capture.time));
    let runs = paging.cut(timeline.runs.iter().enumerate().rev().filter(is_in_the_period));
    let content_among =
        |runs| <[Run]>::iter(runs).map(Run::last).rfind(|capture| capture.class() == CaptureClass::Content);
    let rows = runs.into_iter().map(|(index, run)| Row {
        run,
        before: content_among(&timeline.runs[..index]),
        target: history::named_target(&reader.view, run.first()),
        captures: run.captures.iter().rev().filter(|capture| period.contains(capture.time)).collect(),
    });
    let title =
        content_among(&timeline.runs).map_or(Ok(String::new()), |capture| reader.view.records().title(capture))?;
    let focus = on.end().min(period.to);
    let shown = HistoryPage {
        pictures: picture_strip(&reader.view, url, &timeline, period)?,
        strip: Strip::of(&timeline.runs),
        calendar: Calendar::of(reader, url, &timeline.runs, parameter(uri, "year").parse().ok(), focus),
        rows: rows.collect(),
        timeline: &timeline,
        reader,
        url,
        title,
        on,
        redirect_chain,
        period,
        paging,
    };
    page(shown.on.status(), format!("History of {}", wording::address(url)), &shown)
}

/// For a URL that has no capture to show. Its form and links keep the reader's date.
pub fn not_archived(reader: &ReaderContext, url: &Url, on: &DateField) -> Result<Response, HttpError> {
    let (form, is_known) = (
        SearchForm { q: url.to_string(), on: on.input.clone(), ..SearchForm::default() },
        !reader.view.captures(url)?.is_empty(),
    );
    page(
        StatusCode::NOT_FOUND,
        "Not in the archive",
        &NotArchivedPage {
            reader,
            form,
            url,
            is_known,
            absences: reader.absences(url),
            urls: listing::near(&reader.view, url)?,
        },
    )
}

/// The archived URLs that start with a prefix.
pub fn under_prefix(reader: &ReaderContext, prefix: &Url, on: &DateField) -> Result<Response, HttpError> {
    let mut urls = listing::urls_under(&reader.view, prefix, MAX_URLS + 1)?;
    let more = urls.len() > MAX_URLS;
    urls.truncate(MAX_URLS);
    let status = if urls.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let form = SearchForm { q: format!("{prefix}*"), on: on.input.clone(), ..SearchForm::default() };
    page(status, format!("{prefix}*"), &PrefixPage { form, prefix, urls, more })
}

impl NotArchivedPage<'_> {
    /// A search for the words in the URL's last part, since a page that has moved often keeps its name.
    fn search(&self) -> Option<(String, String)> {
        let name = wording::last_part(self.url.join(self.url.path()).ok().filter(|url| url.path() != "/")?);
        let words = name
            .split('.')
            .next()?
            .split(|c: char| !c.is_alphanumeric())
            .collect::<Vec<_>>()
            .join(" ")
            .trim()
            .to_string();
        let query = format!("{words} host:{}", self.url.host_str()?.trim_start_matches("www."));
        (!words.is_empty()).then(|| (words, links::with_query("/search", &[("q", &query), ("on", &self.form.on)])))
    }
}

impl HistoryPage<'_> {
    fn captures(&self) -> usize {
        self.timeline.runs.iter().map(|run| run.captures.len()).sum()
    }

    fn changes(&self) -> usize {
        self.timeline.runs.iter().filter(|run| run.event != Event::Unknown).count().saturating_sub(1)
    }

    fn shows_a_new_template(&self, capture: &Capture) -> bool {
        let mut changes = self.rows.iter().flat_map(|row| &row.run.template_changes);
        changes.any(|[_, later]| later.location == capture.location)
    }

    fn shares_its_day(&self, first: &Capture) -> bool {
        self.rows.iter().filter(|row| row.run.first().time.day() == first.time.day()).count() > 1
    }

    fn ends(&self) -> Option<(&Capture, &Capture)> {
        Some((self.timeline.runs.first()?.captures.first()?, self.timeline.runs.last()?.captures.last()?))
    }
}
