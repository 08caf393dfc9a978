//! `/collections` and `/collections/NAME`: seeds, schedules, exclusions, and testing a URL against the scope.

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_formats::surt::parse_typed_url;

use super::not_found;
use super::notice::{MATCHES_NOTHING, Notice};
use crate::context::curator::CuratorContext;
use crate::crawl_control::{Collection, CollectionCommand, ControlError, ControlResult, Outcome, ScopeTest};
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::layout::wording::{self, Badge};

/// A longer list is edited in its file.
const MAX_EDITED_BYTES: usize = 2_000_000;
const PRESETS: [(&str, &str); 4] =
    [("Monthly", "0 2 1 * *"), ("Weekly", "0 2 * * sun"), ("Nightly", "0 2 * * *"), ("Never", "never")];
const MESSAGES: [(&str, &str); 8] = [
    MATCHES_NOTHING,
    ("undo-overrule", "The finding is no longer overruled. What was captured stays in the archive."),
    (
        "add",
        "The seeds are in the list. If the collection has never been crawled, its first crawl starts within 1 minute.",
    ),
    ("seeds", "The seed list is saved."),
    ("schedule", "The schedule is saved."),
    ("exclude", "The pattern is excluded. This also applies to a crawl that is running."),
    ("include", "The pattern is no longer excluded."),
    ("remove", "The collection is removed. Its captures stay in the archive."),
];

#[derive(Template)]
#[template(path = "admin/collections.html")]
struct CollectionsPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    collections: Vec<Collection>,
}

#[derive(Template)]
#[template(path = "admin/collection.html")]
struct CollectionPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    collection: &'a Collection,
    /// The list and its revision. What was entered comes back with the revision that it was entered over.
    edited: (String, String),
    /// A schedule that is not saved, and its runs.
    preview: Option<(String, ControlResult<Vec<String>>)>,
    tested: String,
    test: Option<ControlResult<(Url, ScopeTest)>>,
}

/// All collections, with the form that adds a site.
pub async fn list(curator: CuratorContext) -> Result<Response, HttpError> {
    curator.work(|curator| show_all(curator, Notice::from_query(curator, &MESSAGES))).await
}

/// Adds seeds to the collection that the form names, or to `main`.
pub async fn add(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let name = Some(curator.field("collection").trim().to_string())
            .filter(|name| !name.is_empty())
            .unwrap_or(curator.usual_collection().into());
        change(curator, &name).map_or_else(|error| show_all(curator, Notice::failed(error)), Ok)
    };
    curator.work(work).await
}

/// One collection's page.
pub async fn one(curator: CuratorContext, Path(name): Path<String>) -> Result<Response, HttpError> {
    curator.work(move |curator| show(curator, &name, Notice::from_query(curator, &MESSAGES))).await
}

/// Executes any form of a collection's page.
pub async fn edit(curator: CuratorContext, Path(name): Path<String>) -> Result<Response, HttpError> {
    let work = move |curator: &CuratorContext| match &*curator.field("action") {
        "preview" => show(curator, &name, Notice::default()),
        _ => change(curator, &name).map_or_else(|error| show(curator, &name, Notice::failed(error)), Ok),
    };
    curator.work(work).await
}

fn change(curator: &CuratorContext, name: &str) -> ControlResult<Response> {
    let (action, page_url) = (curator.field("action"), links::under("/collections", name));
    let sent = |field| curator.fields.all(field).next().unwrap_or_default().to_vec();
    let order = match &*action {
        "add" | "add-and-start" => CollectionCommand::AddSeeds(vec![
            ("the addresses that you entered", sent("addresses")),
            ("the file", sent("file")),
        ]),
        "seeds" => CollectionCommand::ReplaceSeeds { text: curator.field("list"), revision: curator.field("revision") },
        "schedule" => CollectionCommand::Schedule(curator.field("schedule")),
        "exclude" => CollectionCommand::Exclude(curator.field("pattern")),
        "include" => CollectionCommand::Include(curator.field("excluded")),
        "remove" => CollectionCommand::Remove,
        "start" => CollectionCommand::Start,
        "undo-overrule" => {
            curator.crawl_control().undo_overrule(&curator.field("finding"), curator.caller.name())?;
            return Ok(Redirect::to(&format!("{page_url}?done={action}")).into_response());
        }
        _ => return Err(ControlError::input("the form names no action")),
    };
    let mut outcome = curator.order(name, order)?;
    if action == "add-and-start" {
        outcome = curator.order(name, CollectionCommand::Start)?;
    }
    let location = match outcome {
        Outcome::Started(crawl) => links::under("/crawls", crawl),
        Outcome::Resumed(crawl) => links::under("/crawls", crawl) + "?done=resumed",
        Outcome::AlreadyRunning(crawl) if action == "add-and-start" => links::under("/crawls", crawl),
        Outcome::AlreadyRunning(crawl) => links::under("/crawls", crawl) + "?done=running",
        Outcome::MatchesNothing => format!("{page_url}?done={}", MATCHES_NOTHING.0),
        Outcome::Saved => format!("{}?done={action}", if action == "remove" { "/collections" } else { &page_url }),
    };
    Ok(Redirect::to(&location).into_response())
}

fn show_all(curator: &CuratorContext, notice: Notice) -> Result<Response, HttpError> {
    page(
        notice.status(),
        "Collections",
        &CollectionsPage { curator, collections: curator.crawl_control().collections()?, notice },
    )
}

fn show(curator: &CuratorContext, name: &str, notice: Notice) -> Result<Response, HttpError> {
    let crawl_control = curator.crawl_control();
    let collections = crawl_control.collections()?;
    let collection = collections.iter().find(|other| other.name == name).ok_or_else(|| not_found("collection"))?;
    let edited = match &*curator.field("action") {
        "seeds" => (curator.field("list"), curator.field("revision")),
        _ => (collection.text.clone(), collection.revision.clone()),
    };
    let schedule =
        [curator.field("schedule"), parameter(&curator.uri, "schedule")].into_iter().find(|input| !input.is_empty());
    let tested = parameter(&curator.uri, "test");
    let test = (!tested.trim().is_empty()).then(|| {
        let url =
            parse_typed_url(&tested).ok_or_else(|| ControlError::input(format!("{tested:?} is not a web address")))?;
        Ok((url.clone(), crawl_control.test_scope(name, &url)?))
    });
    let preview = schedule.map(|schedule| (schedule.clone(), crawl_control.next_runs(name, &schedule)));
    page(
        notice.status(),
        format!("Collection {name}"),
        &CollectionPage { curator, notice, collection, edited, preview, tested, test },
    )
}

/// `Monthly`, for a schedule that has a name.
fn schedule_name(schedule: &str) -> &str {
    PRESETS.iter().find(|(_, other)| *other == schedule).map_or(schedule, |(name, _)| name)
}
