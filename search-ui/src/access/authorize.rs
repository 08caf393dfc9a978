//! The check that stands before every route.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use tokio_stream::StreamExt;

use super::caller::{Caller, Proof, bearer};
use super::{Readers, is_same_secret, saved_forms};
use crate::Site;
use crate::app::routes::Side;
use crate::context::reader::wants_a_page;
use crate::http::error::Problem;
use crate::http::form::{Fields, content_type};
use crate::http::links;
use crate::layout::shell;

const MAX_FORM_BYTES: usize = 64 << 10;
/// It may hold a seed list.
const MAX_CURATOR_S_FORM_BYTES: usize = 10_000_000;

/// Who may ask a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Its forms do not act on a session's authority, so they need our origin and no form token.
    Nobody,
    Reader,
    /// Anyone who has signed in.
    Session,
    Curator,
}

impl Need {
    /// A 401 if signing in would help, and else a 403.
    pub fn check(self, caller: &Caller) -> Result<(), Problem> {
        let is_met = match self {
            Self::Nobody => true,
            Self::Reader => caller.reader.is_some(),
            Self::Session => caller.session.is_some(),
            Self::Curator => caller.is_curator,
        };
        match caller.session {
            _ if is_met => Ok(()),
            Some(_) => Err(refusal("This is for curators. Ask one of them to do it, or to make you one.")),
            None => Err(Problem::new(StatusCode::UNAUTHORIZED, "Sign in", "Sign in, or send an API token.")),
        }
    }

    /// The largest form that such a route takes.
    pub fn max_form_bytes(self) -> usize {
        if self == Self::Curator { MAX_CURATOR_S_FORM_BYTES } else { MAX_FORM_BYTES }
    }
}

/// What the check knows of its route.
#[derive(Clone)]
pub struct Guard {
    pub site: Arc<Site>,
    pub side: Side,
    pub need: Need,
}

enum Admission {
    Granted(Body),
    /// A person's form, from one of our pages, whose sign-in has ended. It is kept for them to confirm.
    Deferred(Body),
}

/// Runs the route for a caller who may ask it, and answers in its place for any other.
pub async fn check(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let caller = Caller::of(&guard.site, guard.side, &head);
    let (path, who) = (head.uri.path().to_string(), (guard.side == Side::Pages).then(|| caller.clone()));
    let (is_signed_in, is_a_page) = (caller.session.is_some(), wants_a_page(&head.headers));
    let mut response = match guard.admit(&caller, &mut head, body).await {
        Ok(Admission::Granted(body)) => {
            head.extensions.insert(caller);
            next.run(Request::from_parts(head, body)).await
        }
        Ok(Admission::Deferred(body)) => {
            guard.site.kept_forms.keep(&caller, guard.need, &head, body).await.into_response()
        }
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => guard.ask_to_sign_in(&caller, &head, problem),
        Err(problem) => problem.answer_to(&head.uri),
    };
    // Back shows a stored page without asking the server. What an archived page loads may be stored and revalidated,
    // as long as the stored copy never answers for a page.
    if is_signed_in && (guard.side == Side::Pages || is_a_page) {
        response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    } else if is_signed_in {
        response.headers_mut().append(header::VARY, HeaderValue::from_static("accept"));
    }
    shell::surround(response, &guard.site.brand, who.as_ref(), &path)
}

impl Guard {
    async fn admit(&self, caller: &Caller, head: &mut Parts, body: Body) -> Result<Admission, Problem> {
        // A proxy that is set wrongly must not put archived scripts on the first origin.
        let other = if self.side == Side::Pages { &self.site.access.replay_url } else { &self.site.access.public_url };
        if other.as_ref().is_some_and(|url| head.headers.get(header::HOST).is_some_and(|host| host == url.authority()))
        {
            return Err(Problem::new(
                StatusCode::MISDIRECTED_REQUEST,
                "Wrong address",
                "The proxy sends public_url and replay_url to the wrong ports.",
            ));
        }
        if caller.session.is_none() && bearer(&head.headers).is_some() && self.need != Need::Nobody {
            return Err(Problem::new(StatusCode::UNAUTHORIZED, "Sign in", "This API token is not known."));
        }
        if self.need == Need::Reader && caller.reader.is_none() && self.site.readers == Readers::Local {
            let why = "Only the account that runs the archive, and root, read here without signing in, and not \
                through a proxy. Sign in, or send an API token.";
            return Err(Problem::new(StatusCode::UNAUTHORIZED, "Sign in", why));
        }
        if self.side == Side::Replay || head.method.is_safe() {
            return self.need.check(caller).map(|()| Admission::Granted(body));
        }
        self.admit_a_change(caller, head, body).await
    }

    async fn admit_a_change(&self, caller: &Caller, head: &mut Parts, body: Body) -> Result<Admission, Problem> {
        // No browser adds an API token by itself, so a script that has one need not say where it runs.
        let (has_token, own) = (matches!(caller.session, Some((_, Proof::Token))), caller.pages.join(""));
        let is_from_our_page = head.headers.get(header::ORIGIN).map_or(has_token, |origin| *origin == own);
        let can_wait = is_from_our_page && is_from_a_person(head) && !head.uri.path().starts_with("/api/");
        match self.need.check(caller) {
            Err(_) if can_wait && caller.session.is_none() => return Ok(Admission::Deferred(body)),
            checked => checked?,
        }
        if !is_from_our_page {
            return Err(refusal(&format!(
                "A change must come from a page of {own}. If that is not the address that you use, set public_url."
            )));
        }
        let form = read_form(self.need, body).await?;
        let mut fields = Fields::of(content_type(&head.headers), form.clone()).await?;
        if self.need != Need::Nobody && !has_token && !is_same_secret(&fields.text("token"), caller.form_token()) {
            let advice = "The form is out of date. Go back, load the page again, and send it once more.";
            return if can_wait { Ok(Admission::Deferred(form.into())) } else { Err(refusal(advice)) };
        }
        if let Some(id) = Some(fields.text(saved_forms::FIELD)).filter(|id| !id.is_empty() && self.need != Need::Nobody)
        {
            let kept = self.site.kept_forms.find(&id, caller, &head.headers)?;
            if kept.target != target_of(head) {
                return Err(refusal("The form was meant for another address."));
            }
            kept.is_sent.store(true, Ordering::Relaxed);
            fields = kept.fields().await?;
        }
        head.extensions.insert(fields);
        Ok(Admission::Granted(form.into()))
    }

    /// A person is sent to sign in, and comes back afterwards.
    fn ask_to_sign_in(&self, caller: &Caller, head: &Parts, problem: Problem) -> Response {
        if !is_from_a_person(head) || !head.method.is_safe() {
            return ([(header::WWW_AUTHENTICATE, "Bearer")], problem.answer_to(&head.uri)).into_response();
        }
        let target = target_of(head);
        let location = match self.side {
            Side::Pages => sign_in_address(target),
            Side::Replay => caller.pages.join(target.find("/web/").map_or("/", |start| &target[start..])),
        };
        Redirect::to(&location).into_response()
    }
}

/// Whether the answer will fill a browser's window.
fn is_from_a_person(head: &Parts) -> bool {
    let is_framed = head.headers.get("sec-fetch-dest").is_some_and(|destination| destination != "document");
    wants_a_page(&head.headers) && !is_framed && bearer(&head.headers).is_none()
}

/// The path and the query.
pub fn target_of(head: &Parts) -> &str {
    head.uri.path_and_query().map_or("/", |target| target.as_str())
}

/// The sign-in form, which then leads to `next`.
pub fn sign_in_address(next: &str) -> String {
    links::with_query("/account", &[("next", &next)])
}

/// Reads a body into one buffer, so that it takes no more memory than its length, however it is cut up.
pub async fn read_form(need: Need, body: Body) -> Result<Bytes, Problem> {
    let most = need.max_form_bytes();
    let mut form = Vec::with_capacity(body.size_hint().upper().map_or(most, |declared| most.min(declared as usize)));
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await.transpose().map_err(Problem::bad_request)? {
        if form.len() + chunk.len() > most {
            let said = if need == Need::Curator { "10 MB" } else { "64 kB" };
            let advice = format!("A form can have {said}. Go back, and send less at a time.");
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "Too large", advice));
        }
        form.extend_from_slice(&chunk);
    }
    Ok(form.into())
}

fn refusal(why: &str) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "Not open to you", why)
}
