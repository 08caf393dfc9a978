//! Forms that were sent without a valid session, saved until their sender has signed in and confirmed them.
//!
//! Anyone can send one, so they share a memory budget, and are not parsed until someone with the route's permission
//! opens them. A cookie binds each to its browser, so nobody can be given a link to a form that someone else has
//! written.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};
use yearbook_archive::access::secrets::{hash_of, new_secret};

use super::caller::Caller;
use super::cookies::CookieKind;
use super::permission::Permission;
use crate::http::error::HttpError;
use crate::http::form::FormFields;
use crate::http::links::{self, sign_in_address};
use crate::http::request::{content_type, target_of};
use crate::server::peer::Client;

/// The page on which a saved form is confirmed.
pub const PATH: &str = "/account/form";
/// The field of a confirmation that holds the id of its saved form.
pub const FIELD: &str = "kept-form";

const LIFETIME: Duration = Duration::from_secs(3600);
/// For all forms together, including those that are still arriving.
const MAX_BYTES: usize = 64 << 20;
/// Each form counts as this much more, which bounds their number.
const OVERHEAD_BYTES: usize = 64 << 10;

/// A form as it was sent.
pub struct SavedForm {
    /// The path and query that it was sent to.
    pub target: String,
    /// The path and query of the page that it was on, if the browser sent a `Referer`.
    pub page: Option<String>,
    /// It has been confirmed.
    pub is_sent: AtomicBool,
    permission: Permission,
    content_type: String,
    body: Bytes,
}

impl SavedForm {
    /// Parses it.
    pub async fn fields(&self) -> Result<FormFields, HttpError> {
        FormFields::of(&self.content_type, self.body.clone()).await
    }
}

struct Entry {
    id: String,
    /// The hash of its cookie.
    browser: String,
    network: Client,
    cost: usize,
    since: Instant,
    /// `None` while it is arriving.
    form: Option<Arc<SavedForm>>,
    /// Stops its upload when the entry is dropped.
    _upload: DropGuard,
}

/// All saved forms, oldest first.
#[derive(Default)]
pub struct SavedForms(Mutex<Vec<Entry>>);

impl SavedForms {
    /// Saves the form, and redirects the browser to sign in or to confirm it. The form's origin must have been checked.
    pub async fn save(
        &self,
        caller: &Caller,
        permission: Permission,
        head: &Parts,
        body: Body,
    ) -> Result<Response, HttpError> {
        let path_in = |name| head.headers.get(name)?.to_str().ok()?.strip_prefix(&caller.pages.join(""));
        let (target, page) = (target_of(head), path_in(header::REFERER).map(String::from));
        let (content_type, declared) = (content_type(&head.headers), body.size_hint().upper().unwrap_or(u64::MAX));
        let head_bytes = target.len() + page.as_ref().map_or(0, String::len) + content_type.len();
        let browser = CookieKind::Forms.values(&head.headers, &caller.pages).find(|secret| !secret.is_empty());
        let (id, browser, upload) =
            (new_secret(), browser.map_or_else(new_secret, String::from), CancellationToken::new());
        self.reserve(Entry {
            id: id.clone(),
            browser: hash_of(&browser),
            network: caller.address.into(),
            cost: declared.min(permission.max_form_bytes() as u64) as usize + head_bytes + OVERHEAD_BYTES,
            since: Instant::now(),
            form: None,
            _upload: upload.clone().drop_guard(),
        });
        let read = upload.run_until_cancelled(permission.read_form(body)).await;

        let mut all = self.0.lock();
        let (Some(read), Some(index)) = (read, all.iter().position(|entry| entry.id == id)) else {
            let advice = "Sign in from another tab. Then reload this page to send the form again.";
            let busy = HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "The form could not be saved", advice);
            return Ok(([(header::RETRY_AFTER, "5")], busy).into_response());
        };
        let body = read.inspect_err(|_| drop(all.remove(index)))?;
        all[index].form = Some(
            SavedForm {
                target: target.into(),
                page,
                is_sent: false.into(),
                permission,
                content_type: content_type.into(),
                body,
            }
            .into(),
        );
        let next = if caller.session.is_some() { address_of(&id) } else { sign_in_address(&address_of(&id)) };
        Ok(([CookieKind::Forms.set(&browser, &caller.pages)], Redirect::to(&next)).into_response())
    }

    /// Evicts from the network that uses most memory, so a flood pushes out only its own forms.
    fn reserve(&self, entry: Entry) {
        let mut all = self.0.lock();
        all.push(entry);
        let mut costs = HashMap::<Client, usize>::new();
        all.iter().for_each(|entry| *costs.entry(entry.network).or_default() += entry.cost);
        while costs.values().sum::<usize>() > MAX_BYTES
            && let Some((network, cost)) = costs.iter_mut().max_by_key(|(_, cost)| **cost)
            && let Some(oldest) = all.iter().position(|entry| entry.network == *network)
        {
            *cost -= all.remove(oldest).cost;
        }
    }

    /// Only for the browser that sent it, and for someone who may send it. It stays saved, so that a double click on
    /// the confirmation is like one on the form itself.
    pub fn find(&self, id: &str, caller: &Caller, request: &HeaderMap) -> Result<Arc<SavedForm>, HttpError> {
        let browsers: Vec<String> = CookieKind::Forms.values(request, &caller.pages).map(hash_of).collect();
        let is_it = |entry: &&Entry| entry.id == id && browsers.contains(&entry.browser);
        let form = self.0.lock().iter().find(is_it).and_then(|entry| entry.form.clone()).ok_or_else(|| {
            let advice = "A form is saved for 1 hour, or until the server restarts, and only for the browser that sent it. \
                Go back to its page, and send it again.";
            HttpError::new(StatusCode::GONE, "The form is no longer saved", advice)
        })?;
        form.permission.check(caller).map(|()| form)
    }

    /// Forgets the forms that are too old.
    pub fn maintain(&self) {
        self.0.lock().retain(|entry| entry.since.elapsed() < LIFETIME);
    }
}

/// Where a saved form is confirmed.
pub fn address_of(id: &str) -> String {
    links::with_query(PATH, &[("id", &id)])
}
