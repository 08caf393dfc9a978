//! `/collections` and `/collections/NAME`: seeds, schedules, exclusions, and testing a URL against the scope.

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::parse_typed_url;

use super::no_such;
use super::notice::Outcome;
use crate::context::curator::Curator;
use crate::http::error::Problem;
use crate::http::links;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::layout::wording::{self, Badge};
use crate::steering::{Answer, Collection, Fault, Order, ScopeTest};

/// A longer list is edited in its file.
const MAX_EDITED_BYTES: usize = 2_000_000;
const PRESETS: [(&str, &str); 4] =
    [("Monthly", "0 2 1 * *"), ("Weekly", "0 2 * * sun"), ("Nightly", "0 2 * * *"), ("Never", "never")];
const MESSAGES: [(&str, &str); 6] = [
    ("add", "The seeds are in the list. A collection that has never been crawled starts within a minute."),
    ("seeds", "The seed list is saved."),
    ("schedule", "The schedule is saved."),
    ("exclude", "The pattern is excluded, from a running crawl too."),
    ("include", "The pattern is no longer excluded."),
    ("remove", "The collection is removed. Its captures stay in the archive."),
];

#[derive(Template)]
#[template(path = "admin/collections.html")]
struct CollectionsPage<'a> {
    curator: &'a Curator,
    outcome: Outcome,
    collections: Vec<Collection>,
}

#[derive(Template)]
#[template(path = "admin/collection.html")]
struct CollectionPage<'a> {
    curator: &'a Curator,
    outcome: Outcome,
    collection: &'a Collection,
    /// The list and its revision. What was typed comes back with the revision that it was typed over.
    edited: (String, String),
    /// A schedule that is not saved, and its runs.
    preview: Option<(String, Answer<Vec<String>>)>,
    tested: String,
    test: Option<Answer<(Url, ScopeTest)>>,
}

pub async fn list(curator: Curator) -> Result<Response, Problem> {
    curator.work(|curator| show_all(curator, Outcome::told(curator, &MESSAGES))).await
}

pub async fn add(curator: Curator) -> Result<Response, Problem> {
    let work = |curator: &Curator| {
        let name = Some(curator.typed("collection").trim().to_string())
            .filter(|name| !name.is_empty())
            .unwrap_or("main".into());
        change(curator, &name).map_or_else(|fault| show_all(curator, Outcome::failed(fault)), Ok)
    };
    curator.work(work).await
}

pub async fn one(curator: Curator, Path(name): Path<String>) -> Result<Response, Problem> {
    curator.work(move |curator| show(curator, &name, Outcome::told(curator, &MESSAGES))).await
}

pub async fn edit(curator: Curator, Path(name): Path<String>) -> Result<Response, Problem> {
    let work = move |curator: &Curator| match &*curator.typed("action") {
        "preview" => show(curator, &name, Outcome::default()),
        _ => change(curator, &name).map_or_else(|fault| show(curator, &name, Outcome::failed(fault)), Ok),
    };
    curator.work(work).await
}

fn change(curator: &Curator, name: &str) -> Answer<Response> {
    let (action, own) = (curator.typed("action"), links::under("/collections", name));
    let sent = |field| curator.fields.all(field).next().unwrap_or_default().to_vec();
    let order = match &*action {
        "add" | "add-and-start" => {
            Order::AddSeeds(vec![("what was typed", sent("addresses")), ("the file", sent("file"))])
        }
        "seeds" => Order::ReplaceSeeds { text: curator.typed("list"), revision: curator.typed("revision") },
        "schedule" => Order::Schedule(curator.typed("schedule")),
        "exclude" => Order::Exclude(curator.typed("pattern")),
        "include" => Order::Include(curator.typed("excluded")),
        "remove" => Order::Remove,
        "start" => Order::Start,
        _ => return Err(Fault::of_input("the form names no action")),
    };
    let mut started = curator.order(name, order)?;
    if action == "add-and-start" {
        started = curator.order(name, Order::Start)?;
    }
    let location = match started {
        Some(crawl) => links::under("/crawls", crawl),
        None => format!("{}?done={action}", if action == "remove" { "/collections" } else { &own }),
    };
    Ok(Redirect::to(&location).into_response())
}

fn show_all(curator: &Curator, outcome: Outcome) -> Result<Response, Problem> {
    page(
        outcome.status(),
        "Collections",
        &CollectionsPage { curator, collections: curator.steering().collections()?, outcome },
    )
}

fn show(curator: &Curator, name: &str, outcome: Outcome) -> Result<Response, Problem> {
    let steering = curator.steering();
    let collections = steering.collections()?;
    let collection = collections.iter().find(|own| own.name == name).ok_or_else(|| no_such("collection"))?;
    let edited = match &*curator.typed("action") {
        "seeds" => (curator.typed("list"), curator.typed("revision")),
        _ => (collection.text.clone(), collection.revision.clone()),
    };
    let schedule =
        [curator.typed("schedule"), parameter(&curator.uri, "schedule")].into_iter().find(|typed| !typed.is_empty());
    let tested = parameter(&curator.uri, "test");
    let test = (!tested.trim().is_empty()).then(|| {
        let url =
            parse_typed_url(&tested).ok_or_else(|| Fault::of_input(format!("{tested:?} is not a web address")))?;
        Ok((url.clone(), steering.test_scope(name, &url)?))
    });
    let preview = schedule.map(|schedule| (schedule.clone(), steering.next_runs(name, &schedule)));
    page(
        outcome.status(),
        format!("Collection {name}"),
        &CollectionPage { curator, outcome, collection, edited, preview, tested, test },
    )
}

/// `Monthly`, for a schedule that has a name.
fn schedule_name(schedule: &str) -> &str {
    PRESETS.iter().find(|(_, own)| *own == schedule).map_or(schedule, |(name, _)| name)
}
