//! `/capture`, which captures single pages now, and `/capture/missing`, which captures a replayed page's missing
//! resources.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::query::history::{self, Preference};
use yearbook_archive::query::listing;
use yearbook_archive::query::resources::resources;
use yearbook_archive::store::capture::CaptureClass;
use yearbook_formats::surt::{is_post, parse_typed_url};
use yearbook_formats::time::Period;

use super::notice::Notice;
use crate::context::curator::CuratorContext;
use crate::crawl_control::{Absence, Collection, CollectionCommand, ControlError, CrawlState};
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::http::wayback::Modifier;

/// How many of a site's archived URLs are looked at for its scheme.
const URLS_SAMPLED: usize = 50;
const MAX_RESOURCES: usize = 1000;
/// A fetch that ends within this leads straight back to the page, and a longer one to its progress.
const MAX_WAIT: Duration = Duration::from_secs(10);

#[derive(Template)]
#[template(path = "admin/capture.html")]
struct CapturePage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    urls: String,
    /// Why the address in the parameter `url` is not proposed.
    absences: Vec<Absence>,
    collections: Vec<Collection>,
}

/// The form, filled in from the parameter `url`. Any page can link here, so this checks whether to propose that URL.
pub async fn form(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let (url, view) = (parameter(&curator.uri, "url"), curator.view()?);
        let absences = parse_typed_url(&url).map(|url| curator.crawl_control().absences(&view, &url));
        let mut absences = absences.transpose()?.unwrap_or_default();
        absences.retain(|absence| !absence.allows_capture());
        let urls = if absences.is_empty() { proposal(curator, url)? } else { String::new() };
        show(curator, urls, absences, Notice::default())
    };
    curator.work(work).await
}

/// The pages put `https://` before an address that was typed without a scheme, so that scheme may be a guess. It stays
/// if the archive has seen the site use it. Otherwise the crawler is to use the one that it has seen, or to try both.
fn proposal(curator: &CuratorContext, url: String) -> Result<String, HttpError> {
    let site = Url::parse(&url).and_then(|url| url.join("/")).ok();
    let Some((rest, site)) = url.strip_prefix("https://").zip(site) else { return Ok(url) };
    let known = listing::urls_under(&curator.view()?, &site, URLS_SAMPLED)?;
    Ok(if known.iter().any(|known| known.url.starts_with("https:")) {
        url
    } else if !known.is_empty() {
        format!("http://{rest}")
    } else if site.domain().is_some_and(|name| !name.contains('.')) {
        // Without a scheme, a name that has no dot is not taken for an address.
        url
    } else {
        rest.into()
    })
}

/// Starts the capture, and redirects to its progress.
pub async fn pages(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let urls = curator.field("urls");
        match curator.order(
            &curator.field("collection"),
            CollectionCommand::Capture { urls: urls.clone(), for_page: None, is_anonymous: false },
        ) {
            Ok(outcome) => {
                Ok(Redirect::to(&links::under("/crawls", outcome.crawl().unwrap_or_default())).into_response())
            }
            Err(error) => show(curator, urls, Vec::new(), Notice::failed(error)),
        }
    };
    curator.work(work).await
}

fn show(curator: &CuratorContext, urls: String, absences: Vec<Absence>, notice: Notice) -> Result<Response, HttpError> {
    page(
        notice.status(),
        "Capture now",
        &CapturePage { curator, notice, urls, absences, collections: curator.crawl_control().collections()? },
    )
}

/// The banner's button "Fetch what is missing".
pub async fn missing(curator: CuratorContext) -> Result<Response, HttpError> {
    curator.work(fetch_missing).await
}

/// The browser's list comes from the archived page's scripts, so it is trusted no more than the page's markup is.
fn fetch_missing(curator: &CuratorContext) -> Result<Response, HttpError> {
    let (view, date) = (curator.view()?, Period::named(&curator.field("time"))?);
    let page = parse_typed_url(&curator.field("page"))
        .map(|url| history::capture_at(&view, &url, date))
        .transpose()?
        .flatten();
    let page = page
        .filter(|page| page.class() == CaptureClass::Content)
        .ok_or(ControlError::input("that page is not in the archive"))?;
    let reported = curator.fields.all("resource").filter_map(|url| parse_typed_url(str::from_utf8(url).ok()?));
    let mut missing = BTreeSet::new();
    for url in resources(&view, &page)?.into_keys().chain(reported.take(MAX_RESOURCES)) {
        // Only a page in the browser sends a POST.
        if is_post(url.as_str()) {
            continue;
        }
        let found = history::nearest(&view, &url, Period::at(page.time), Preference::Success)?;
        let is_hidden = view.hides(&url, page.time);
        missing.extend(
            (!is_hidden && found.is_none_or(|found| found.status >= 400 || !found.is_conclusive())).then_some(url),
        );
    }
    let back = Modifier::Banner.path(page.time, &page.url);
    if missing.is_empty() {
        return Ok(Redirect::to(&back).into_response());
    }
    let order = CollectionCommand::Capture {
        urls: missing.iter().take(MAX_RESOURCES).map(|url| format!("{url}\n")).collect(),
        for_page: Some(Url::parse(&page.url).map_err(HttpError::internal)?),
        is_anonymous: !view.records().had_credentials(&page)?,
    };
    let (id, deadline) = (curator.order("", order)?.crawl().unwrap_or_default().to_string(), Instant::now() + MAX_WAIT);
    let state =
        || curator.crawl_control().crawl(&id).map(|crawl| crawl.map_or(CrawlState::Failed, |crawl| crawl.state));
    while state()? == CrawlState::Running && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(100));
    }
    let progress = links::with_query(&links::under("/crawls", &id), &[("back", &back)]);
    Ok(Redirect::to(if state()? == CrawlState::Good { &back } else { &progress }).into_response())
}
