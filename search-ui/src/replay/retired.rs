//! A retired host: the site under its own name and at its own addresses, straight from the archive.
//!
//! Nobody signs in here, so each request is answered from the public's view, in which a takedown holds at once. Of other
//! hosts, only what the site's pages need is served.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use askama::Template;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Position, Url};
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::view::Reader;
use yearbook_archive::query::history::{Match, Substitution, When};
use yearbook_archive::store::capture::{Capture, CaptureClass};
use yearbook_archive::transfer::site::rewrite::{POLICY, Rewriting, Syntax, escaped};
use yearbook_archive::transfer::site::{self, Contents, Site};
use yearbook_extract::markup::Role;
use yearbook_formats::http::post::{MAX_BODY_BYTES, lookup_url};
use yearbook_formats::product::ARCHIVE_HEADER;
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::Period;

use super::bodies::Slot;
use super::body::{REWRITER_BYTES, ReplayBody};
use super::headers::{self, set};
use crate::access::caller::Caller;
use crate::api::memento;
use crate::context::retired::{RetiredHost, Survey};
use crate::context::state::AppState;
use crate::http::error::HttpError;
use crate::http::origin::OriginKind;
use crate::http::request::{content_type, target_of};
use crate::http::stamp::Stamp;
use crate::http::wayback::{CaptureRequest, Modifier};
use crate::server::limits::{RETIRED, SURVEYS};
use crate::server::stream::{self, Responder};

const CLIENT_PATH: &str = "/_yearbook/site.js";
/// What precedes `SCHEME/HOST/PATH` in the address of a file from another host.
const FOREIGN_PATH: &str = "/_yearbook/from/";
/// After this, a request for an unknown file has the site's needs worked out again. After a change of the rules, any does.
const SURVEY_LASTS: Duration = Duration::from_secs(3600);

#[derive(Template)]
#[template(path = "pages/retired_error.html")]
struct ErrorPage<'a>(&'a HttpError);

/// Middleware of the replay origin, which answers for the retired hosts and passes on all else.
pub async fn answer(State(app): State<Arc<AppState>>, request: Request, next: Next) -> Response {
    let asked = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let named = app
        .retired
        .iter()
        .filter(|own| asked.as_ref().is_some_and(|host| own.is_named_by(host, app.access.replay_port)));
    let Some(host) = named.min_by_key(|own| own.root.port() != asked.as_ref().and_then(Authority::port_u16)).cloned()
    else {
        return next.run(request).await;
    };
    let mut response = respond(app, host, request).await.unwrap_or_else(|error| {
        // Strangers read this, and the cause of a server's error names its files.
        let shown = if error.status == StatusCode::INTERNAL_SERVER_ERROR {
            HttpError::new(error.status, error.title, "")
        } else {
            error
        };
        let page = ErrorPage(&shown).render().unwrap_or_default();
        (shown.status, [(header::CONTENT_TYPE, "text/html; charset=utf-8")], page).into_response()
    });
    for (name, value) in [
        (ARCHIVE_HEADER, "1"),
        ("content-security-policy", POLICY),
        ("cache-control", "no-cache"),
        ("x-dns-prefetch-control", "off"),
    ] {
        response.headers_mut().insert(name, header::HeaderValue::from_static(value));
    }
    response
}

fn not_found() -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, "Page not found", "This site is archived, and the archive has no such page.")
}

fn not_sent() -> HttpError {
    HttpError::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "Nothing was sent",
        "This site is archived, so its forms no longer work.",
    )
}

async fn respond(app: Arc<AppState>, host: RetiredHost, request: Request) -> Result<Response, HttpError> {
    let (head, body) = request.into_parts();
    if head.uri.path() == CLIENT_PATH {
        return Ok(([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], site::CLIENT).into_response());
    }
    let named = match target_of(&head).strip_prefix(FOREIGN_PATH).and_then(|rest| rest.split_once('/')) {
        Some((scheme @ ("http" | "https"), rest)) => format!("{scheme}://{rest}"),
        _ => format!(
            "{}/{}",
            &host.root[..Position::BeforePath],
            target_of(&head).strip_prefix('/').ok_or_else(not_found)?
        ),
    };
    // A service worker would outlive a takedown.
    let url = Url::parse(&named).ok().filter(|_| !head.headers.contains_key("service-worker")).ok_or_else(not_found)?;
    let body = match head.method {
        Method::GET | Method::HEAD => None,
        Method::POST => Some(to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| not_sent())?),
        _ => return Err(not_sent()),
    };
    let client = Caller::of(&app.access, OriginKind::Replay, &head).address.into();
    let exchange = Arc::new(Exchange { app, host, head, url, body });
    let attempt = |queue, may_survey| {
        let exchange = exchange.clone();
        stream::respond(queue, client, move |responder| exchange.serve(may_survey, responder))
    };
    let response = attempt(&RETIRED, false).await?;
    if response.extensions().get::<NeedsASurvey>().is_some() { attempt(&SURVEYS, true).await } else { Ok(response) }
}

/// An extension of an empty response, which means: try again in the queue in which a whole site may be read.
#[derive(Clone)]
struct NeedsASurvey;

struct Exchange {
    app: Arc<AppState>,
    host: RetiredHost,
    head: Parts,
    url: Url,
    /// Of a POST.
    body: Option<axum::body::Bytes>,
}

/// What a request is answered with.
enum Answer {
    Capture(Box<Capture>),
    Redirect(StatusCode, String),
    /// It cannot be known without a survey.
    Unknown,
}

impl Exchange {
    fn serve(&self, may_survey: bool, responder: &mut Responder) -> Result<(), HttpError> {
        let urls = UrlPattern { url: self.host.root.clone(), match_type: MatchType::Prefix };
        let site =
            Site::new(self.app.archive.view(Reader::Public)?, urls, self.host.date).map_err(HttpError::internal)?;
        match self.choose(&site, may_survey)? {
            Answer::Capture(capture) => return self.send(&site, &capture, responder),
            Answer::Redirect(status, to) => responder.whole((status, [(header::LOCATION, to)]).into_response()),
            Answer::Unknown => responder.whole(axum::Extension(NeedsASurvey).into_response()),
        }
        Ok(())
    }

    /// What a survey says to a question. The outer `None` if there is none that could be relied on for a "no".
    fn ask<T>(
        &self,
        site: &Site,
        may_survey: bool,
        question: impl Fn(&Contents) -> Option<T>,
    ) -> Result<Option<Option<T>>, HttpError> {
        let (rules, known) = (Arc::downgrade(&self.app.archive.rules.in_force()?), self.host.survey.lock().clone());
        let known = known.filter(|own| own.rules.ptr_eq(&rules));
        let is_current = known.as_ref().is_some_and(|own| own.made.elapsed() < SURVEY_LASTS);
        let answer = known.and_then(|own| question(&own.contents));
        if answer.is_some() || is_current || !may_survey {
            return Ok((answer.is_some() || is_current).then_some(answer));
        }
        let contents = Arc::new(Contents::of(site, &site.view)?);
        *self.host.survey.lock() = Some(Survey { contents: contents.clone(), rules, made: Instant::now() });
        Ok(Some(question(&contents)))
    }

    fn is_a_navigation(&self) -> bool {
        let says = |name| self.head.headers.get(name).and_then(|value| value.to_str().ok());
        says("sec-fetch-mode").map_or_else(
            || says("accept").is_some_and(|own| own.starts_with("text/html")) && says("x-requested-with").is_none(),
            |mode| mode == "navigate",
        )
    }

    /// As opposed to a reader's navigation, or a program such as a link checker. Over plain HTTP, a browser says only this.
    fn is_by_a_page(&self) -> bool {
        !self.is_a_navigation()
            && ["sec-fetch-mode", "x-requested-with", "referer"].iter().any(|own| self.head.headers.contains_key(*own))
    }

    fn choose(&self, site: &Site, may_survey: bool) -> Result<Answer, HttpError> {
        let lookup = self.body.as_ref().map(|body| lookup_url(&self.url, content_type(&self.head.headers), body));
        let lacking = || if self.body.is_some() { not_sent() } else { not_found() };
        let if_it_is_needed = |capture: Capture| {
            Ok(match self.ask(site, may_survey, |contents| contents.includes(&capture).then_some(()))? {
                Some(is_needed) => is_needed.map(|()| Answer::Capture(capture.into())).ok_or_else(lacking)?,
                None => Answer::Unknown,
            })
        };
        if !site.urls.contains(&self.url) {
            return if_it_is_needed(site.loaded(lookup.as_ref().unwrap_or(&self.url))?.ok_or_else(lacking)?);
        }
        let mut found = site.find(lookup.as_ref().unwrap_or(&self.url), lookup.is_some() || !self.is_a_navigation())?;
        // Only a page's own script gets another page in place of the one that it has named.
        if lookup.is_none() && !self.is_by_a_page() && found.as_ref().is_some_and(|own| own.capture.is_page()) {
            found = site.find(&self.url, false)?;
        }
        let is_its_own = found.as_ref().is_some_and(|own| own.substitution != Some(Substitution::WithoutQuery));
        if !is_its_own && lookup.is_none() && self.url.query().is_some() {
            match self.ask(site, may_survey, |contents| contents.alias(&self.url)?.parse::<Url>().ok())? {
                Some(Some(page)) if page != self.url && page.query().is_none() && site.linked(&page)?.is_some() => {
                    return Ok(Answer::Redirect(StatusCode::MOVED_PERMANENTLY, address(site, &page, Role::Link)));
                }
                Some(_) => {}
                None => return Ok(Answer::Unknown),
            }
        }
        let Match { capture, .. } = found.ok_or_else(lacking)?;
        let captured = Url::parse(&capture.url).map_err(HttpError::internal)?;
        if capture.class() == CaptureClass::Redirect {
            let to = site.redirect_target(&capture).ok_or_else(not_found)?;
            let is_a_file = |own: Capture| !own.is_page();
            let is_ours = !self.is_a_navigation() && site.loaded(&to)?.is_some_and(is_a_file)
                || site.linked(&self.url)?.is_some();
            let status = StatusCode::from_u16(capture.status).unwrap_or(StatusCode::FOUND);
            return Ok(Answer::Redirect(status, address(site, &to, if is_ours { Role::Resource } else { Role::Link })));
        }
        // A page's scripts resolve their URLs against its address.
        if capture.is_page() && capture.is_success() && lookup.is_none() && captured.path() != self.url.path() {
            let mut respelled = captured;
            respelled.set_query(self.url.query());
            return Ok(Answer::Redirect(StatusCode::FOUND, address(site, &respelled, Role::Link)));
        }
        Ok(Answer::Capture(capture.into()))
    }

    fn send(&self, site: &Site, capture: &Capture, responder: &mut Responder) -> Result<(), HttpError> {
        let (message, url) =
            (site.view.records().open(capture)?, Url::parse(&capture.url).map_err(HttpError::internal)?);
        let (status, mut fields) = (StatusCode::from_u16(capture.status).unwrap_or(StatusCode::OK), HeaderMap::new());
        for name in [header::CONTENT_TYPE, header::CONTENT_LANGUAGE, header::CONTENT_DISPOSITION] {
            set(&mut fields, name.clone(), message.head.fields.bytes(name.as_str()));
        }
        set(&mut fields, memento::DATETIME, Some(memento::http_date(capture.time)));
        let syntax = Syntax::of(capture);
        let target = CaptureRequest {
            stamp: Stamp::of(When::Nearest(Period::at(capture.time))),
            modifier: Modifier::Identity,
            url,
        };
        let tag = headers::tag(&target, capture);
        // A page depends on its request and on the notice.
        if syntax != Some(Syntax::Html) {
            set(&mut fields, header::ETAG, Some(&tag));
            if status.is_success() && self.head.headers.get_all(header::IF_NONE_MATCH).iter().any(|own| own == &tag) {
                responder.whole((StatusCode::NOT_MODIFIED, headers::for_not_modified(fields)).into_response());
                return Ok(());
            }
        }
        let written = match syntax {
            None => {
                let slot = Slot::new(&site.view, &target, capture, None)?;
                let (view, kept, url) = (&site.view, slot.get(), &target.url);
                let body = ReplayBody { view, target: &target, capture, url, status, headers: fields, responder, slot };
                body.unchanged(message, kept, &self.head.headers, &tag)
            }
            Some(syntax) => {
                let own = |to: &Url, role| address(site, to, role);
                let module = |to: &Url| Some(address(site, to, Role::Script));
                let (opening, notice) = self.additions(site, capture, &target.url);
                let begin = |charset: Option<&str>| {
                    let media_type = match syntax {
                        Syntax::Html | Syntax::Svg if capture.media_type.contains("xml") => &capture.media_type,
                        Syntax::Html | Syntax::Svg => "text/html",
                        Syntax::Xslt => &capture.media_type,
                        Syntax::Css => "text/css",
                        Syntax::Script => "text/javascript",
                    };
                    let parameter = charset.map(|name| format!("; charset={name}")).unwrap_or_default();
                    set(&mut fields, header::CONTENT_TYPE, Some(format!("{media_type}{parameter}")));
                    responder.holding(REWRITER_BYTES).stream(status, fields)
                };
                let out = Rewriting { address: &own, module: &module, opening, has_a_policy: true }.write(
                    syntax,
                    &target.url,
                    message,
                    begin,
                );
                out.and_then(|mut out| out.write_all(notice.as_bytes()))
            }
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(HttpError::internal(format!("the capture of {} cannot be read to its end: {error}", capture.url)))
            }
            _ => Ok(()),
        }
    }

    /// What goes at the start of a page, and at its end. Both are ASCII, so they suit any charset.
    fn additions(&self, site: &Site, capture: &Capture, url: &Url) -> (String, String) {
        let says = |name| self.head.headers.get(name).and_then(|value| value.to_str().ok());
        let is_for_a_script = says("sec-fetch-dest") == Some("empty") || says("x-requested-with").is_some();
        let syntax = Syntax::of(capture).filter(|own| matches!(own, Syntax::Html | Syntax::Svg) && !is_for_a_script);
        let Some(syntax) = syntax else {
            return Default::default();
        };
        let home = if site.urls.contains(url) {
            String::new()
        } else {
            address(site, &url.join("/").unwrap_or_else(|_| url.clone()), Role::Frame)[1..].into()
        };
        let opening = format!(
            "<script {}=\"{CLIENT_PATH}\" data-url=\"{}\" data-home=\"{}\"></script>",
            if syntax == Syntax::Svg { "href" } else { "src" },
            escaped(url.as_str()),
            escaped(&home)
        );
        let is_on_its_own =
            says("sec-fetch-dest").is_none_or(|own| own == "document") && !capture.media_type.contains("xml");
        let notice = format!(
            "<aside id=\"yearbook-notice\" aria-label=\"Archive\" lang=\"en\" style=\"all:initial;position:fixed;left:0;bottom:0;\
             z-index:2147483647;padding:4px 10px;background:#1f2933;color:#fff;font:13px/1.4 sans-serif\">\
             Archived on {}. This site is no longer updated. <button aria-label=\"Close\" onclick=\"this.parentNode.remove()\" \
             style=\"all:unset;outline:revert;cursor:pointer;padding:0 6px\">&times;</button></aside>",
            capture.time.date()
        );
        (opening, if self.host.has_a_notice && is_on_its_own { notice } else { String::new() })
    }
}

/// What a URL is written as. The site's own keep only their paths, so they work under any scheme and port.
fn address(site: &Site, url: &Url, role: Role) -> String {
    match role {
        // A path that starts with two slashes would be taken for a host.
        _ if site.urls.contains(url) && url.path().starts_with("//") => format!("/.{}", &url[Position::BeforePath..]),
        _ if site.urls.contains(url) => url[Position::BeforePath..].into(),
        Role::Link | Role::ForMachines | Role::Form => url.to_string(),
        _ => format!("{FOREIGN_PATH}{}/{}", url.scheme(), &url[Position::BeforeHost..]),
    }
}
