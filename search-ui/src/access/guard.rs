//! The check that stands before every route.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use url::form_urlencoded;

use super::caller::{Caller, Proof, bearer};
use super::fields::Fields;
use super::is_same_secret;
use crate::problem::Problem;
use crate::routes::Side;
use crate::{Site, frame};

const MAX_FORM_BYTES: usize = 64 << 10;
/// It may hold a seed list.
const MAX_CURATOR_S_FORM_BYTES: usize = 10_000_000;

/// Who may ask a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nobody,
    Reader,
    Curator,
}

#[derive(Clone)]
pub struct Guard {
    pub site: Arc<Site>,
    pub side: Side,
    pub need: Need,
}

pub async fn check(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let caller = Caller::of(&guard.site, guard.side, &head);
    let (path, who) = (head.uri.path().to_string(), (guard.side == Side::Pages).then(|| caller.clone()));
    let response = match guard.admit(&caller, &mut head, body).await {
        Ok(body) => {
            head.extensions.insert(caller);
            next.run(Request::from_parts(head, body)).await
        }
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => guard.ask_to_sign_in(&caller, &head, problem),
        Err(problem) => problem.answer_to(&head.uri),
    };
    frame::surround(response, &guard.site.brand, who.as_ref(), &path)
}

impl Guard {
    async fn admit(&self, caller: &Caller, head: &mut Parts, body: Body) -> Result<Body, Problem> {
        let refusal = |why: &str| Problem::new(StatusCode::FORBIDDEN, "Not open to you", why);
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
        let is_admitted = match self.need {
            Need::Nobody => true,
            Need::Reader => caller.reader.is_some(),
            Need::Curator => caller.is_curator,
        };
        if caller.session.is_none() && bearer(&head.headers).is_some() && self.need != Need::Nobody {
            return Err(Problem::new(StatusCode::UNAUTHORIZED, "Sign in", "This API token is not known."));
        }
        if !is_admitted {
            return Err(match caller.session {
                Some(_) => refusal("This is for curators. Ask one of them to do it, or to make you one."),
                None => Problem::new(StatusCode::UNAUTHORIZED, "Sign in", "Sign in, or send an API token."),
            });
        }
        if self.side == Side::Replay || head.method.is_safe() {
            return Ok(body);
        }
        // No browser adds an API token by itself, so a script that has one need not say where it runs.
        let (has_token, own) = (matches!(caller.session, Some((_, Proof::Token))), caller.pages.join(""));
        if !head.headers.get(header::ORIGIN).map_or(has_token, |origin| *origin == own) {
            return Err(refusal(&format!(
                "A change must come from a page of {own}. If that is not the address that you use, set public_url."
            )));
        }
        let (most, said) =
            if self.need == Need::Curator { (MAX_CURATOR_S_FORM_BYTES, "10 MB") } else { (MAX_FORM_BYTES, "64 kB") };
        let too_large = |_| {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "Too large",
                format!("A form can have {said}. Go back, and send less at a time."),
            )
        };
        let form = axum::body::to_bytes(body, most).await.map_err(too_large)?;
        let fields = Fields::of(&head.headers, form.clone()).await?;
        let is_its_own = || is_same_secret(&fields.text("token"), caller.form_token());
        if caller.session.is_some() && !has_token && !is_its_own() {
            return Err(refusal("The form is out of date. Go back, load the page again, and send it once more."));
        }
        head.extensions.insert(fields);
        Ok(form.into())
    }

    /// A person is sent to sign in, and comes back afterwards.
    fn ask_to_sign_in(&self, caller: &Caller, head: &Parts, problem: Problem) -> Response {
        let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
        let is_framed = head.headers.get("sec-fetch-dest").is_some_and(|destination| destination != "document");
        if !crate::visit::wants_a_page(&head.headers)
            || is_framed
            || !head.method.is_safe()
            || bearer(&head.headers).is_some()
        {
            return ([(header::WWW_AUTHENTICATE, "Bearer")], problem.answer_to(&head.uri)).into_response();
        }
        let location = match self.side {
            Side::Pages => {
                format!("/account?next={}", form_urlencoded::byte_serialize(target.as_bytes()).collect::<String>())
            }
            Side::Replay => caller.pages.join(target.find("/web/").map_or("/", |start| &target[start..])),
        };
        Redirect::to(&location).into_response()
    }
}
