//! `/search`: the results of a full-text search, with facets.

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::query::history::capture_at;
use yearbook_archive::query::listing;
use yearbook_archive::query::search::{self, Count, Facets, Hit, MatchRun, Query, Results};
use yearbook_extract::language::language_name;
use yearbook_formats::media::FileType;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::{Period, Timestamp};

use super::search_hints::{self, Hint};
use super::{history, pictures};
use crate::context::reader::ReaderContext;
use crate::http::csp::Allow;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::search_form::{self, PAGE_SIZE, SearchForm};
use crate::http::wayback::Modifier;
use crate::layout::wording;
use crate::server::limits::SEARCHES;

const PICTURES: &str = "type:image";
/// The most runs that a result lists.
const MAX_RUNS: usize = 4;

#[derive(Template)]
#[template(path = "pages/search.html")]
struct SearchPage<'a> {
    reader: &'a ReaderContext,
    form: SearchForm,
    found: Result<Results, String>,
    of_pictures: bool,
    /// Why nothing was found, where the dates are the reason.
    hints: Vec<Hint>,
}

/// A facet as it is shown.
struct Facet {
    heading: &'static str,
    choices: Vec<FacetValue>,
}

struct FacetValue {
    label: String,
    count: usize,
    link: String,
    is_chosen: bool,
}

impl SearchPage<'_> {
    fn replay(&self, time: &Timestamp, url: &str) -> String {
        format!("{}/{time}/{url}", self.reader.engine)
    }

    /// The links that open a result and its evidence sheet. They keep the reader's date, if it leads to that capture.
    fn links(&self, hit: &Hit) -> (String, String) {
        let on = DateField::new(&self.form.on);
        let url = hit.url.parse().ok().filter(|_| on.period.is_some());
        let capture = url.and_then(|url| capture_at(&self.reader.view, &url, Period::at(hit.timestamp)).ok()?);
        let (replay, evidence) = match capture.filter(|capture| capture.time == hit.timestamp) {
            Some(capture) => (self.reader.link_on(&capture, &on), self.reader.evidence_on(&capture, &on)),
            None => (self.replay(&hit.timestamp, &hit.url), links::evidence(&hit.url, hit.timestamp)),
        };
        (hit.page.filter(|&page| page > 1).map_or(replay.clone(), |page| format!("{replay}#page={page}")), evidence)
    }

    /// Where a player loads from.
    fn source(&self, time: &Timestamp, url: &str) -> String {
        self.reader.to_replay(&Modifier::Image.path(time, url))
    }

    fn previous(&self, found: &Results) -> Option<String> {
        let last = if found.near.is_empty() { found.total.div_ceil(PAGE_SIZE).max(1) } else { usize::MAX };
        let number = (self.form.page_number() - 1).min(last);
        (number > 0).then(|| self.form.link_to_page(number))
    }

    fn next(&self, found: &Results) -> Option<String> {
        let may_go_on = !found.near.is_empty() && found.results.len() + found.near.len() == PAGE_SIZE;
        (may_go_on || self.form.page_number() < found.total.div_ceil(PAGE_SIZE))
            .then(|| self.form.link_to_page(self.form.page_number() + 1))
    }

    /// Of a facet that the query has chosen from, only the choice is shown.
    fn facets(&self, found: &Results) -> Vec<Facet> {
        let Facets { host, kind, year, language, collection } = &found.facets;
        let facets = [
            ("Type", "type", kind),
            ("Site", "host", host),
            ("Year", "year", year),
            ("Language", "lang", language),
            ("Collection", "collection", collection),
        ];
        let shown = facets.into_iter().filter_map(|(heading, field, counts)| {
            let choice = |Count { value, count }: &Count| {
                let label = match field {
                    "type" => FileType::named(value).map_or("", FileType::label),
                    "lang" => language_name(value),
                    _ => value,
                };
                let filter = format!("{field}:{value}");
                FacetValue {
                    label: label.into(),
                    count: *count,
                    link: self.form.link_toggling(&filter),
                    is_chosen: self.form.has(&filter),
                }
            };
            let mut choices: Vec<FacetValue> = counts.iter().map(choice).collect();
            if choices.iter().any(|choice| choice.is_chosen) {
                choices.retain(|choice| choice.is_chosen);
            }
            (!choices.is_empty()).then_some(Facet { heading, choices })
        });
        shown.collect()
    }
}

/// The run that the capture lies in and those nearest it, and how many more there are.
fn runs_to_show(hit: &Hit) -> (&[MatchRun], usize) {
    let position = hit.runs.iter().position(|run| *run == hit.run).unwrap_or_default();
    let shown = &hit.runs[position.min(hit.runs.len().saturating_sub(MAX_RUNS))..];
    (&shown[..shown.len().min(MAX_RUNS)], hit.runs.len().saturating_sub(MAX_RUNS))
}

/// A query that is a URL gets that URL's history, and an empty one is redirected to the list of sites.
pub async fn search(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let form = SearchForm::of(&uri);
    if form.q.trim().is_empty() {
        return Ok(Redirect::to(&links::site("", form.on + &form.to)).into_response());
    }
    reader.run(&SEARCHES, move |reader| results_page(&reader, form, &uri)).await
}

fn results_page(reader: &ReaderContext, form: SearchForm, uri: &Uri) -> Result<Response, HttpError> {
    let search = match form.search() {
        Ok(search) => search,
        // The form comes back as it was entered, to be corrected.
        Err(error) => {
            return page(
                error.status,
                form.q.clone(),
                &SearchPage { reader, form, found: Err(error.detail), of_pictures: false, hints: Vec::new() },
            );
        }
    };
    let input = form.q.trim();
    if let Some(url) = parse_typed_url(input.trim_end_matches('*')) {
        // `os.path` could be a host too, so what has no scheme is an address only if the archive knows its site.
        let says_so = input.contains("://") && !input.contains(' ');
        let site = url.join("/").ok().filter(|_| input.contains('/') && !input.contains(' '));
        if says_so || !listing::urls_under(&reader.view, site.as_ref().unwrap_or(&url), 1)?.is_empty() {
            return match input.ends_with('*') {
                true => history::under_prefix(reader, &url, &DateField::new(&form.on)),
                false => history::of_url(reader, &url, form.period()?, uri),
            };
        }
    }
    let of_pictures = Query::parse(input).is_for_pictures();
    let found = search::run(&reader.view, &search)?;
    let hints = if found.total == 0 { search_hints::of(&reader.view, &form, &search)? } else { Vec::new() };
    let shown =
        page(StatusCode::OK, form.q.clone(), &SearchPage { reader, form, found: Ok(found), of_pictures, hints })?;
    Ok(([Allow::Media(&reader.replay).header()], shown).into_response())
}
