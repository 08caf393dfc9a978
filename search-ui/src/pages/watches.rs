//! `/watches`, where a reader asks to be told when pages change, and `/watches/stop`, which each message links to.

use std::collections::HashSet;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use tokio::task::spawn_blocking;
use yearbook_archive::access::secrets::is_same_secret;
use yearbook_archive::access::watches::{Audience, Owner, Watch};

use crate::access::caller::Caller;
use crate::context::state::AppState;
use crate::crawl_control::{ControlError, ControlResult};
use crate::http::error::HttpError;
use crate::http::form::FormFields;
use crate::http::page::page;
use crate::http::query::parameter;

const MESSAGES: [(&str, &str); 4] = [
    ("unknown", "The watch is on, but you can see no capture of that address. Check its spelling."),
    ("asked", "A link is on its way to that address. Open it within 1 day to start watching."),
    ("watching", "The watch is on. One e-mail comes after each crawl that finds a change."),
    ("stopped", "The watch is stopped."),
];

#[derive(Template)]
#[template(path = "pages/watches.html")]
struct WatchesPage<'a> {
    user: &'a Caller,
    done: Option<&'static str>,
    error: Option<String>,
    url: String,
    to: String,
    /// The secret from a message, and the watch that it would confirm.
    confirming: Option<(String, Option<Watch>)>,
    own: Vec<Watch>,
    /// For a curator of the archive.
    others: Vec<Watch>,
}

#[derive(Template)]
#[template(path = "pages/stop_watching.html")]
struct StopPage {
    /// `None` if no watch has it.
    key: Option<String>,
    is_done: bool,
}

fn owner_of(caller: &Caller) -> ControlResult<Owner> {
    let owner = caller.session.as_ref().and_then(|(session, _)| Owner::of(session.identity.role, caller.principals()));
    owner.ok_or_else(|| ControlError::input("a watch is for a person, so an API token cannot have one"))
}

fn is_confirmed_by(watch: &Watch, secret: &str, owner: &Owner) -> bool {
    watch.belongs_to(&owner.principal) && watch.confirmation.as_ref().is_some_and(|own| is_same_secret(own, secret))
}

/// The reader's watches, and the form for another.
pub async fn list(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, HttpError> {
    spawn_blocking(move || show(&app, &caller, &uri, None)).await.map_err(HttpError::internal)?
}

/// Adds, confirms or stops a watch.
pub async fn change(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    Extension(fields): Extension<FormFields>,
    uri: Uri,
) -> Result<Response, HttpError> {
    let work = move || match execute(&app, &caller, &fields) {
        Ok(done) => Ok(Redirect::to(&format!("/watches?done={done}")).into_response()),
        Err(error) => show(&app, &caller, &uri, Some((error, &fields))),
    };
    spawn_blocking(work).await.map_err(HttpError::internal)?
}

fn execute(app: &AppState, caller: &Caller, fields: &FormFields) -> ControlResult<&'static str> {
    let (owner, [stop, confirm]) = (owner_of(caller)?, ["stop", "confirm"].map(|name| fields.text(name)));
    let failed =
        |error: yearbook_archive::error::Error| ControlError { message: error.to_string(), is_input_error: false };
    if !stop.is_empty() {
        return stop_watching(app, &stop, false).map(|_| "stopped").map_err(failed);
    }
    if !confirm.is_empty() {
        let confirmed = app.archive.watches.change(|all| {
            let to = all.iter().find(|own| is_confirmed_by(own, &confirm, &owner))?.to.clone();
            // The link shows whose address it is, so it confirms all that they have asked for there.
            all.iter_mut()
                .filter(|own| own.belongs_to(&owner.principal) && own.goes_to(&to))
                .for_each(|own| own.confirmation = None);
            // Whoever waits for that link may ask twice.
            let mut seen = HashSet::new();
            all.retain(|own| {
                !own.belongs_to(&owner.principal) || !own.goes_to(&to) || seen.insert(own.urls.to_string())
            });
            Some("watching")
        });
        return confirmed
            .map_err(failed)?
            .ok_or_else(|| ControlError::input("that link has been used, has lapsed or is not yours"));
    }
    let is_for_another = caller.is_curator && !fields.text("another").is_empty();
    let urls = fields.text("url").parse().map_err(ControlError::input)?;
    let watch = Watch::new(urls, &fields.text("to"), Some(owner).filter(|_| !is_for_another));
    let watch = app.crawl_control.watch(watch, is_for_another.then(|| caller.name()))?;
    let Audience::Reader(reader, principals) = app.archive.watches.audience(&watch) else { return Ok("asked") };
    let view = app.archive.view_for(reader, &principals).map_err(failed)?;
    let is_known = view.scan(&watch.urls.url, watch.urls.match_type).next().is_some();
    Ok(if is_known { "watching" } else { "unknown" })
}

/// The key of one watch can stop `all_of_its_address`, since it was sent there. Returns whether there is such a key.
fn stop_watching(app: &AppState, key: &str, all_of_its_address: bool) -> yearbook_archive::error::Result<bool> {
    app.archive.watches.change(|all| {
        let named = all.iter().find(|own| own.confirmation.is_none() && is_same_secret(&own.key, key)).cloned();
        let is_meant = |own: &Watch, named: &Watch| own == named || (all_of_its_address && own.goes_to(&named.to));
        named.inspect(|named| all.retain(|own| !is_meant(own, named))).is_some()
    })
}

fn show(
    app: &AppState,
    user: &Caller,
    uri: &Uri,
    refused: Option<(ControlError, &FormFields)>,
) -> Result<Response, HttpError> {
    let (owner, all, secret) = (owner_of(user)?, app.archive.watches.all()?, parameter(uri, "confirm"));
    let confirmed = all.iter().find(|own| is_confirmed_by(own, &secret, &owner)).cloned();
    let (own, mut others): (Vec<_>, Vec<_>) = all.into_iter().partition(|own| own.belongs_to(&owner.principal));
    others.retain(|own| user.is_curator && own.confirmation.is_none());
    let usual = own.iter().rfind(|own| own.confirmation.is_none()).map(|own| own.to.clone()).unwrap_or_default();
    let shown = WatchesPage {
        user,
        done: MESSAGES.iter().find(|(name, _)| *name == parameter(uri, "done")).map(|(_, message)| *message),
        error: refused.as_ref().map(|(error, _)| error.message.clone()),
        url: refused.as_ref().map_or_else(|| parameter(uri, "url"), |(_, fields)| fields.text("url")),
        to: refused.as_ref().map_or(usual, |(_, fields)| fields.text("to")),
        confirming: (!secret.is_empty()).then_some((secret, confirmed)),
        own,
        others,
    };
    page(refused.map_or(StatusCode::OK, |(error, _)| error.status()), "Watched pages", &shown)
}

/// Asks first, since mail filters open every link. It needs no sign-in, and names no page.
pub async fn ask_to_stop(State(app): State<Arc<AppState>>, uri: Uri) -> Result<Response, HttpError> {
    let key = parameter(&uri, "key");
    let all = spawn_blocking(move || app.archive.watches.all()).await.map_err(HttpError::internal)??;
    let is_on = all.iter().any(|own| is_same_secret(&own.key, &key));
    page(StatusCode::OK, "Stop watching", &StopPage { key: is_on.then_some(key), is_done: false })
}

/// Stops the watch whose key the form has.
pub async fn stop(
    State(app): State<Arc<AppState>>,
    Extension(fields): Extension<FormFields>,
) -> Result<Response, HttpError> {
    let work = move || stop_watching(&app, &fields.text("key"), !fields.text("all").is_empty());
    let is_done = spawn_blocking(work).await.map_err(HttpError::internal)??;
    page(StatusCode::OK, "Stop watching", &StopPage { key: None, is_done })
}
