//! `/web/*/URL` and `/history`, the timeline of a URL, and `/web/*/PREFIX*`, the URLs under a prefix.

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use url::Url;
use yearbook_archive::{Capture, Event, Period, Run, Standing, Statement, Timeline, UrlSummary};

use super::calendar::{Calendar, Strip};
use crate::context::reader::Visit;
use crate::http::date_field::DateBox;
use crate::http::error::Problem;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::{self, parameter};
use crate::http::search_form::Form;
use crate::layout::wording::{self, Badge};
use crate::server::limits::LOOKUPS;

const MAX_URLS: usize = 1000;
const RUNS_A_PAGE: usize = 25;
/// Of a run, so many are listed. The calendar leads to the others.
const MAX_CAPTURES: usize = 120;

#[derive(Template)]
#[template(path = "pages/history.html")]
struct HistoryPage<'a> {
    visit: &'a Visit,
    url: &'a Url,
    title: String,
    timeline: &'a Timeline,
    on: DateBox,
    /// What it said on that date, through any redirects.
    way: Vec<Statement>,
    period: Period,
    /// Those of the period, newest first.
    rows: Vec<Row<'a>>,
    paging: Paging,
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
struct AbsentPage<'a> {
    visit: &'a Visit,
    form: Form,
    url: &'a Url,
    /// Whether it has captures, of which none will do.
    is_known: bool,
    urls: Vec<UrlSummary>,
}

#[derive(Template)]
#[template(path = "pages/prefix.html")]
struct PrefixPage<'a> {
    form: Form,
    prefix: &'a Url,
    urls: Vec<UrlSummary>,
    more: bool,
}

pub async fn history(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let (url, period) = (query::url(&uri, "url")?, Form::of(&uri).period()?);
    visit.read(&LOOKUPS, move |visit| of_url(&visit, &url, period, &uri)).await
}

/// `uri` has the query with any date, year and page.
pub fn of_url(visit: &Visit, url: &Url, period: Period, uri: &Uri) -> Result<Response, Problem> {
    let timeline = visit.view.timeline(url)?;
    let Some(last_run) = timeline.runs.last() else { return absent(visit, url) };
    // Links and forms go on with the address as it was captured, and not as it was typed.
    let url = &Url::parse(&last_run.last().url).unwrap_or_else(|_| url.clone());
    let form = Form::of(uri);
    let on = DateBox::new(if form.on.trim().is_empty() { &form.to } else { &form.on });
    let way = on.period.map_or(Ok(Vec::new()), |date| visit.view.followed(url, date.to))?;

    let bounds = [(period.from, Period::ALWAYS.from), (period.to, Period::ALWAYS.to)];
    let [from, to] = bounds.map(|(own, open)| if own == open { String::new() } else { own.to_string() });
    let address = links::with_query("/history", &[("url", url), ("on", &form.on), ("from", &from), ("to", &to)]);
    let mut paging = Paging::new(uri, RUNS_A_PAGE, address);
    let is_in_the_period = |(_, run): &(usize, &Run)| run.captures.iter().any(|capture| period.contains(capture.time));
    let runs = paging.cut(timeline.runs.iter().enumerate().rev().filter(is_in_the_period));
    let content_among =
        |runs| <[Run]>::iter(runs).map(Run::last).rfind(|capture| capture.standing() == Standing::Content);
    let rows = runs.into_iter().map(|(place, run)| Row {
        run,
        before: content_among(&timeline.runs[..place]),
        target: visit.view.named_target(run.first()),
        captures: run.captures.iter().rev().filter(|capture| period.contains(capture.time)).collect(),
    });
    let title = content_among(&timeline.runs).map_or(Ok(String::new()), |capture| visit.view.title(capture))?;
    let focus = on.end().min(period.to);
    let shown = HistoryPage {
        strip: Strip::of(&timeline.runs),
        calendar: Calendar::of(visit, url, &timeline.runs, parameter(uri, "year").parse().ok(), focus),
        rows: rows.collect(),
        timeline: &timeline,
        visit,
        url,
        title,
        on,
        way,
        period,
        paging,
    };
    page(shown.on.status(), format!("History of {}", wording::address(url)), &shown)
}

/// For a URL that has no capture to show.
pub fn absent(visit: &Visit, url: &Url) -> Result<Response, Problem> {
    let (form, is_known) = (Form { q: url.to_string(), ..Form::default() }, !visit.view.captures(url)?.is_empty());
    page(
        StatusCode::NOT_FOUND,
        "Not in the archive",
        &AbsentPage { visit, form, url, is_known, urls: visit.view.near(url)? },
    )
}

pub fn under_prefix(visit: &Visit, prefix: &Url) -> Result<Response, Problem> {
    let mut urls = visit.view.urls_under(prefix, MAX_URLS + 1)?;
    let more = urls.len() > MAX_URLS;
    urls.truncate(MAX_URLS);
    let status = if urls.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let form = Form { q: format!("{prefix}*"), ..Form::default() };
    page(status, format!("{prefix}*"), &PrefixPage { form, prefix, urls, more })
}

impl AbsentPage<'_> {
    /// For the words of its last part, since a page that has moved often keeps its name.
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
        (!words.is_empty()).then(|| (words, links::with_query("/search", &[("q", &query)])))
    }
}

impl HistoryPage<'_> {
    fn captures(&self) -> usize {
        self.timeline.runs.iter().map(|run| run.captures.len()).sum()
    }

    fn changes(&self) -> usize {
        self.timeline.runs.iter().filter(|run| run.event != Event::Unknown).count().saturating_sub(1)
    }

    fn shares_its_day(&self, first: &Capture) -> bool {
        self.rows.iter().filter(|row| row.run.first().time.day() == first.time.day()).count() > 1
    }

    fn ends(&self) -> Option<(&Capture, &Capture)> {
        Some((self.timeline.runs.first()?.captures.first()?, self.timeline.runs.last()?.captures.last()?))
    }
}
