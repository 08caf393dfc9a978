//! The check that stands before every route.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::caller::{Caller, Proof};
use super::permission::Need;
use super::saved_forms;
use super::secrets::is_same_secret;
use super::settings::Readers;
use super::state::AccessState;
use crate::http::error::Problem;
use crate::http::form::Fields;
use crate::http::links::sign_in_address;
use crate::http::origin::Side;
use crate::http::request::{bearer, content_type, target_of, wants_a_page};

/// What the check knows of its route.
#[derive(Clone)]
pub struct Guard {
    pub state: Arc<AccessState>,
    pub side: Side,
    pub need: Need,
}

enum Admission {
    Granted(Body),
    /// A person's form, from one of our pages, whose sign-in has ended. It is kept for them to confirm.
    Deferred(Body),
}

/// Runs the route for a caller who has its permission, and responds with an error or a redirect for any other.
///
/// The handler finds the [`Caller`] in the request's extensions. On the pages origin the response has it too, for the menus.
pub async fn check(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let caller = Caller::of(&guard.state, guard.side, &head);
    let shown_to = (guard.side == Side::Pages).then(|| caller.clone());
    let (is_signed_in, is_a_page) = (caller.session.is_some(), wants_a_page(&head.headers));
    let mut response = match guard.admit(&caller, &mut head, body).await {
        Ok(Admission::Granted(body)) => {
            head.extensions.insert(caller);
            next.run(Request::from_parts(head, body)).await
        }
        Ok(Admission::Deferred(body)) => {
            guard.state.kept_forms.keep(&caller, guard.need, &head, body).await.into_response()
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
    if let Some(caller) = shown_to {
        response.extensions_mut().insert(caller);
    }
    response
}

impl Guard {
    async fn admit(&self, caller: &Caller, head: &mut Parts, body: Body) -> Result<Admission, Problem> {
        // A proxy that is set wrongly must not put archived scripts on the first origin.
        let other =
            if self.side == Side::Pages { &self.state.settings.replay_url } else { &self.state.settings.public_url };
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
        if self.need == Need::Reader && caller.reader.is_none() && self.state.readers == Readers::Local {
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
            return Err(Problem::forbidden(format!(
                "A change must come from a page of {own}. If that is not the address that you use, set public_url."
            )));
        }
        let form = self.need.read_form(body).await?;
        let mut fields = Fields::of(content_type(&head.headers), form.clone()).await?;
        if self.need != Need::Nobody && !has_token && !is_same_secret(&fields.text("token"), caller.form_token()) {
            let advice = "The form is out of date. Go back, load the page again, and send it once more.";
            return if can_wait { Ok(Admission::Deferred(form.into())) } else { Err(Problem::forbidden(advice)) };
        }
        if let Some(id) = Some(fields.text(saved_forms::FIELD)).filter(|id| !id.is_empty() && self.need != Need::Nobody)
        {
            let kept = self.state.kept_forms.find(&id, caller, &head.headers)?;
            if kept.target != target_of(head) {
                return Err(Problem::forbidden("The form was meant for another address."));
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
