//! `/`, the search box and the sites to start from, and `/site` without an address, which lists them all.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use yearbook_archive::access::screenshots::Shot;
use yearbook_archive::access::view::View;
use yearbook_archive::query::site_tree::{self, Site};
use yearbook_formats::time::Period;

use super::pictures::screenshot_thumbnail_path;
use crate::context::reader::ReaderContext;
use crate::context::state::AppState;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::http::search_form::SearchForm;
use crate::layout::wording;
use crate::server::limits::LOOKUPS;

const SITES_AT_HOME: usize = 12;
/// The sites on the home page are chosen from this many.
const MAX_CONSIDERED: usize = 1000;
const SITES_PER_PAGE: usize = 120;

struct Card {
    site: Site,
    title: String,
    /// Where the picture of its home page is.
    picture: Option<String>,
}

#[derive(Template)]
#[template(path = "pages/home.html")]
struct HomePage<'a> {
    reader: &'a ReaderContext,
    form: SearchForm,
    on: DateField,
    cards: Vec<Card>,
    has_more: bool,
    awaits_a_curator: bool,
}

#[derive(Template)]
#[template(path = "pages/sites.html")]
struct SitesPage<'a> {
    reader: &'a ReaderContext,
    on: DateField,
    cards: Vec<Card>,
    next: Option<String>,
}

/// If any card has a picture, the others keep room for one, so that their titles line up.
fn has_pictures(cards: &[Card]) -> bool {
    cards.iter().any(|card| card.picture.is_some())
}

fn cards(view: &View, sites: impl IntoIterator<Item = Site>) -> Result<Vec<Card>, HttpError> {
    let card = |site: Site| {
        let Some((home, url)) = site.home.as_ref().and_then(|home| Some((home, home.url.parse().ok()?))) else {
            return Ok(Card { site, title: String::new(), picture: None });
        };
        let screenshot = view.screenshots(&url)?.standing(home.time, Shot::Capture)?;
        let picture = screenshot.as_ref().map(screenshot_thumbnail_path);
        Ok(Card { title: view.records().title(home)?, site, picture })
    };
    sites.into_iter().map(card).collect()
}

/// The home page.
pub async fn home(State(app): State<Arc<AppState>>, reader: ReaderContext) -> Result<Response, HttpError> {
    let awaits_a_curator = app.access.offers_the_first_curator_link();
    let show = move |reader: ReaderContext| {
        let mut sites = site_tree::sites(&reader.view, Period::ALWAYS.to, "", MAX_CONSIDERED)?.rows;
        // Seeds come first. Last come the hosts that only supplied a frame or a document.
        sites.sort_by_key(|site| (site.home.is_none() && site.hops > 0, site.hops));
        let (has_more, cards) =
            (sites.len() > SITES_AT_HOME, cards(&reader.view, sites.into_iter().take(SITES_AT_HOME))?);
        page(
            StatusCode::OK,
            "",
            &HomePage {
                reader: &reader,
                form: SearchForm::default(),
                on: DateField::default(),
                cards,
                has_more,
                awaits_a_curator,
            },
        )
    };
    reader.run(&LOOKUPS, show).await
}

/// One page of all sites, as they were on the date `on`.
pub fn sites(reader: &ReaderContext, uri: &Uri) -> Result<Response, HttpError> {
    let on = DateField::of(uri, "on");
    let found = site_tree::sites(&reader.view, on.end(), &parameter(uri, "hosts"), SITES_PER_PAGE)?;
    let next = found.next.map(|from| links::with_query("/site", &[("on", &on.input), ("hosts", &from)]));
    page(on.status(), "Sites", &SitesPage { reader, cards: cards(&reader.view, found.rows)?, on, next })
}
