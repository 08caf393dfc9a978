//! What curators do with collections, crawls and findings, as JSON. `openapi.json` describes it.

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::context::curator::CuratorContext;
use crate::crawl_control::{Collection, CollectionCommand, CrawlSignal, Outcome};
use crate::http::error::HttpError;
use crate::http::links;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seeds {
    seeds: Vec<String>,
    /// Only for a replacement of the whole list.
    revision: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Capture {
    urls: Vec<String>,
    #[serde(default)]
    collection: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signal {
    action: CrawlSignal,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Acceptance {
    reason: String,
}

/// The description of this API.
pub async fn openapi() -> Response {
    ([(header::CONTENT_TYPE, "application/json")], include_str!("openapi.json")).into_response()
}

/// All collections.
pub async fn collections(curator: CuratorContext) -> Response {
    respond(curator, |curator| {
        let all: Vec<Value> = curator.crawl_control().collections()?.iter().map(brief).collect();
        Ok(Json(json!({ "collections": all })).into_response())
    })
    .await
}

/// One collection, with its seed list.
pub async fn collection(curator: CuratorContext, Path(name): Path<String>) -> Response {
    respond(curator, move |curator| in_full(curator, &name)).await
}

/// Adds lines to a seed list, and makes the collection if there is none.
pub async fn add_seeds(curator: CuratorContext, Path(name): Path<String>, body: Bytes) -> Response {
    respond(curator, move |curator| {
        let Seeds { seeds, revision: None } = read(&body)? else {
            return Err(HttpError::bad_request("a revision is only for replacing the list, with PUT"));
        };
        curator.order(&name, CollectionCommand::AddSeeds(vec![("seeds", seeds.join("\n").into())]))?;
        in_full(curator, &name)
    })
    .await
}

/// Replaces a seed list, unless it has changed since its revision.
pub async fn replace_seeds(curator: CuratorContext, Path(name): Path<String>, body: Bytes) -> Response {
    respond(curator, move |curator| {
        let Seeds { seeds, revision } = read(&body)?;
        find(curator, &name)?;
        let revision = revision.ok_or_else(|| HttpError::bad_request("send the revision of the list that you read"))?;
        curator.order(&name, CollectionCommand::ReplaceSeeds { text: seeds.join("\n") + "\n", revision })?;
        in_full(curator, &name)
    })
    .await
}

/// Starts a collection's crawl, or continues the one that has not ended.
pub async fn start(curator: CuratorContext, Path(name): Path<String>) -> Response {
    respond(curator, move |curator| {
        find(curator, &name)?;
        Ok(started(&curator.order(&name, CollectionCommand::Start)?))
    })
    .await
}

/// Captures single pages now.
pub async fn capture(curator: CuratorContext, body: Bytes) -> Response {
    respond(curator, move |curator| {
        let Capture { urls, collection } = read(&body)?;
        if !collection.is_empty() {
            find(curator, &collection)?;
        }
        let order = CollectionCommand::Capture { urls: urls.join("\n"), for_page: None, is_anonymous: false };
        Ok(started(&curator.order(&collection, order)?))
    })
    .await
}

/// A crawl's progress, verdict and findings.
pub async fn crawl(curator: CuratorContext, Path(id): Path<String>) -> Response {
    respond(curator, move |curator| report(curator, &id)).await
}

/// Pauses, resumes or cancels a crawl.
pub async fn signal(curator: CuratorContext, Path(id): Path<String>, body: Bytes) -> Response {
    respond(curator, move |curator| {
        let Signal { action } = read(&body)?;
        report(curator, &id)?;
        curator.crawl_control().signal(&id, action, curator.caller.name())?;
        report(curator, &id)
    })
    .await
}

/// Accepts an open finding.
pub async fn accept(curator: CuratorContext, Path(id): Path<String>, body: Bytes) -> Response {
    respond(curator, move |curator| {
        let Acceptance { reason } = read(&body)?;
        curator.crawl_control().accept(&id, &reason, curator.caller.name())?;
        Ok(Json(json!({})).into_response())
    })
    .await
}

async fn respond(
    curator: CuratorContext,
    work: impl FnOnce(&CuratorContext) -> Result<Response, HttpError> + Send + 'static,
) -> Response {
    curator.work(work).await.unwrap_or_else(|error| error.as_json())
}

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T, HttpError> {
    serde_json::from_slice(body)
        .map_err(|error| HttpError::bad_request(format!("the body is not the JSON that is expected: {error}")))
}

fn unknown(what: &str, name: &str) -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, "Not found", format!("there is no {what} {name:?}"))
}

fn find(curator: &CuratorContext, name: &str) -> Result<Collection, HttpError> {
    let mut all = curator.crawl_control().collections()?.into_iter();
    all.find(|own| own.name == name).ok_or_else(|| unknown("collection", name))
}

fn brief(own: &Collection) -> Value {
    let last_crawl = own.last_crawl.as_ref().map(|crawl| &crawl.id);
    json!({ "name": own.name, "schedule": own.schedule, "problem": own.problem, "last_crawl": last_crawl })
}

fn in_full(curator: &CuratorContext, name: &str) -> Result<Response, HttpError> {
    let own = find(curator, name)?;
    let mut shown = brief(&own);
    (shown["seeds"], shown["revision"]) = (own.text.lines().collect(), own.revision.into());
    Ok(Json(shown).into_response())
}

fn started(outcome: &Outcome) -> Response {
    let id = outcome.crawl().unwrap_or_default();
    (StatusCode::ACCEPTED, [(header::LOCATION, links::under("/api/crawls", id))], Json(json!({ "id": id })))
        .into_response()
}

fn report(curator: &CuratorContext, id: &str) -> Result<Response, HttpError> {
    let report = curator.crawl_control().report(id, true)?.ok_or_else(|| unknown("crawl", id))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], report).into_response())
}
