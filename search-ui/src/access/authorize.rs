//! The middleware that runs before every handler: it checks the permission, the origin and the CSRF token.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::access::secrets::is_same_secret;

use super::caller::{AuthMethod, Caller};
use super::permission::Permission;
use super::saved_forms;
use super::settings::Readers;
use super::state::AccessState;
use crate::http::error::HttpError;
use crate::http::form::FormFields;
use crate::http::links::sign_in_address;
use crate::http::origin::OriginKind;
use crate::http::request::{accepts_html, bearer, content_type, target_of};

/// The middleware's state for one route.
#[derive(Clone)]
pub struct Authorizer {
    pub state: Arc<AccessState>,
    pub origin_kind: OriginKind,
    pub permission: Permission,
}

enum Decision {
    Granted(Body),
    /// A form from one of our pages, sent after its session ended. It is saved for the user to confirm.
    Deferred(Body),
}

/// Runs the route for a caller who has its permission, and responds with an error or a redirect for any other.
///
/// The handler finds the [`Caller`] in the request's extensions. On the pages origin the response has it too, for the menus.
pub async fn check(State(authorizer): State<Authorizer>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let caller = Caller::of(&authorizer.state, authorizer.origin_kind, &head);
    let shown_to = (authorizer.origin_kind == OriginKind::Pages).then(|| caller.clone());
    let (is_signed_in, is_a_page) = (caller.session.is_some(), accepts_html(&head.headers));
    let mut response = match authorizer.decide(&caller, &mut head, body).await {
        Ok(Decision::Granted(body)) => {
            head.extensions.insert(caller);
            next.run(Request::from_parts(head, body)).await
        }
        Ok(Decision::Deferred(body)) => {
            authorizer.state.saved_forms.save(&caller, authorizer.permission, &head, body).await.into_response()
        }
        Err(error) if error.status == StatusCode::UNAUTHORIZED => authorizer.request_sign_in(&caller, &head, error),
        Err(error) => error.respond_to(&head.uri),
    };
    // The Back button shows a cached page without contacting the server. An archived page's resources may be cached and
    // revalidated, as long as the cached copy is never used as a page.
    if is_signed_in && (authorizer.origin_kind == OriginKind::Pages || is_a_page) {
        response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    } else if is_signed_in {
        response.headers_mut().append(header::VARY, HeaderValue::from_static("accept"));
    }
    if let Some(caller) = shown_to {
        response.extensions_mut().insert(caller);
    }
    response
}

impl Authorizer {
    async fn decide(&self, caller: &Caller, head: &mut Parts, body: Body) -> Result<Decision, HttpError> {
        // A misconfigured proxy must not put archived scripts on the pages origin.
        let other = if self.origin_kind == OriginKind::Pages {
            &self.state.settings.replay_url
        } else {
            &self.state.settings.public_url
        };
        if other.as_ref().is_some_and(|url| head.headers.get(header::HOST).is_some_and(|host| host == url.authority()))
        {
            return Err(HttpError::new(
                StatusCode::MISDIRECTED_REQUEST,
                "Wrong address",
                "The reverse proxy sends public_url and replay_url to the wrong ports. An administrator must correct its configuration.",
            ));
        }
        if caller.session.is_none() && bearer(&head.headers).is_some() && self.permission != Permission::Anyone {
            return Err(HttpError::new(StatusCode::UNAUTHORIZED, "Sign in", "This API token is not known."));
        }
        if self.permission == Permission::Reader && caller.reader.is_none() && self.state.readers == Readers::Local {
            let why = "Only the account that runs the archive, and root, read here without signing in, and not \
                through a proxy. Sign in, or send an API token.";
            return Err(HttpError::new(StatusCode::UNAUTHORIZED, "Sign in", why));
        }
        if self.origin_kind == OriginKind::Replay || head.method.is_safe() {
            return self.permission.check(caller).map(|()| Decision::Granted(body));
        }
        self.decide_on_a_change(caller, head, body).await
    }

    async fn decide_on_a_change(&self, caller: &Caller, head: &mut Parts, body: Body) -> Result<Decision, HttpError> {
        // No browser adds an API token by itself, so a script that has one needs no `Origin` header.
        let (has_token, our_origin) = (matches!(caller.session, Some((_, AuthMethod::Token))), caller.pages.join(""));
        let is_from_our_page = head.headers.get(header::ORIGIN).map_or(has_token, |origin| *origin == our_origin);
        let can_wait = is_from_our_page && is_from_a_person(head) && !head.uri.path().starts_with("/api/");
        match self.permission.check(caller) {
            Err(_) if can_wait && caller.session.is_none() => return Ok(Decision::Deferred(body)),
            checked => checked?,
        }
        if !is_from_our_page {
            return Err(HttpError::forbidden(format!(
                "A change must come from a page of {our_origin}. If you use another address, an administrator must set public_url to it."
            )));
        }
        let form = self.permission.read_form(body).await?;
        let mut fields = FormFields::of(content_type(&head.headers), form.clone()).await?;
        if self.permission != Permission::Anyone
            && !has_token
            && !is_same_secret(&fields.text("token"), caller.csrf_token())
        {
            let advice = "The form is out of date. Go back, reload the page, and send the form again.";
            return if can_wait { Ok(Decision::Deferred(form.into())) } else { Err(HttpError::forbidden(advice)) };
        }
        if let Some(id) =
            Some(fields.text(saved_forms::FIELD)).filter(|id| !id.is_empty() && self.permission != Permission::Anyone)
        {
            let saved = self.state.saved_forms.find(&id, caller, &head.headers)?;
            if saved.target != target_of(head) {
                return Err(HttpError::forbidden("The form was meant for another address."));
            }
            saved.is_sent.store(true, Ordering::Relaxed);
            fields = saved.fields().await?;
        }
        head.extensions.insert(fields);
        Ok(Decision::Granted(form.into()))
    }

    /// Redirects a person to the sign-in form and back. A program gets a 401.
    fn request_sign_in(&self, caller: &Caller, head: &Parts, error: HttpError) -> Response {
        if !is_from_a_person(head) || !head.method.is_safe() {
            return ([(header::WWW_AUTHENTICATE, "Bearer")], error.respond_to(&head.uri)).into_response();
        }
        let target = target_of(head);
        let location = match self.origin_kind {
            OriginKind::Pages => sign_in_address(target),
            OriginKind::Replay => caller.pages.join(target.find("/web/").map_or("/", |start| &target[start..])),
        };
        Redirect::to(&location).into_response()
    }
}

/// Whether the response will fill a browser's window.
fn is_from_a_person(head: &Parts) -> bool {
    let is_framed = head.headers.get("sec-fetch-dest").is_some_and(|destination| destination != "document");
    accepts_html(&head.headers) && !is_framed && bearer(&head.headers).is_none()
}
