//! `/retire`: leads a curator from a site's last crawl to switching its server off.

use std::io;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::view::Reader;
use yearbook_archive::query::listing::urls_under;
use yearbook_archive::transfer::site::{Loss, Review, Site, write_copy};
use yearbook_formats::surt::{MatchType, parse_typed_url};
use yearbook_formats::time::Period;

use super::notice::Notice;
use crate::context::curator::CuratorContext;
use crate::crawl_control::{Collection, CollectionCommand, ControlError, ControlResult, Retirement};
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::layout::wording::{self, Badge};
use crate::server::limits::EXPORTS;
use crate::server::stream;

/// Of each kind of loss, and of forms.
const MAX_LISTED: usize = 50;
const MESSAGES: [(&str, &str); 3] = [
    ("crawl", "The crawl is running. Reload this page to see when it has ended."),
    ("retire", "The archive now serves this host, and no longer crawls it."),
    ("revive", "The archive no longer serves this host, and crawls it again."),
];

#[derive(Template)]
#[template(path = "admin/retire.html")]
struct RetirePage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    /// As it was typed.
    host: String,
    date: DateField,
    retired: Vec<Retirement>,
    /// `None` until a host is named.
    steps: Option<Steps>,
}

struct Steps {
    root: Url,
    /// Those that crawl it.
    collections: Vec<Collection>,
    is_archived: bool,
    /// `None` until the check is asked for.
    review: Option<Review>,
}

/// The steps for the parameters `host` and `at`. With `check`, the whole site is read.
pub async fn show(curator: CuratorContext) -> Result<Response, HttpError> {
    if parameter(&curator.uri, "check").is_empty() {
        return curator.work(|curator| steps(curator, Notice::from_query(curator, &MESSAGES), None)).await;
    }
    stream::respond(&EXPORTS, curator.caller.address.into(), move |responder| {
        let shown = steps(&curator, Notice::default(), Some(&|| responder.is_abandoned()))?;
        responder.whole(shown);
        Ok(())
    })
    .await
}

/// Starts a last crawl, or starts or stops serving the host.
pub async fn change(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| match execute(curator) {
        Ok(done) => {
            let [host, at] = ["host", "at"].map(|name| parameter(&curator.uri, name));
            Ok(Redirect::to(&links::with_query("/retire", &[("host", &host), ("at", &at), ("done", &done)]))
                .into_response())
        }
        Err(error) => steps(curator, Notice::failed(error), None),
    };
    curator.work(work).await
}

fn execute(curator: &CuratorContext) -> ControlResult<String> {
    let (root, control, by) =
        (root_of(&parameter(&curator.uri, "host"))?, curator.crawl_control(), curator.caller.name());
    let date = DateField::of(&curator.uri, "at");
    date.error.map_or(Ok(()), |error| Err(ControlError::input(error)))?;
    match &*curator.field("action") {
        "retire" => {
            let has_a_notice = !curator.field("notice").is_empty();
            control.retire(&root, Some((date.input.trim().into(), has_a_notice)), by)?
        }
        "revive" => control.retire(&root, None, by)?,
        _ => return curator.order(&curator.field("crawl"), CollectionCommand::Start).map(|_| "crawl".into()),
    }
    Ok(curator.field("action"))
}

fn root_of(typed: &str) -> ControlResult<Url> {
    let root =
        parse_typed_url(typed).filter(|url| url.path() == "/" && url.query().is_none() && !url.as_str().contains('*'));
    root.ok_or_else(|| ControlError::input(format!("{typed:?} is not a host; write one like old.example.edu")))
}

/// With `is_abandoned`, it also checks the site, for as long as someone waits for that.
fn steps(
    curator: &CuratorContext,
    mut notice: Notice,
    is_abandoned: Option<&dyn Fn() -> bool>,
) -> Result<Response, HttpError> {
    let (host, date) = (parameter(&curator.uri, "host").trim().to_string(), DateField::of(&curator.uri, "at"));
    let root = (!host.is_empty()).then(|| root_of(&host)).transpose().unwrap_or_else(|error| {
        notice = Notice::failed(error);
        None
    });
    let of_a_host = |root: Url| {
        let (view, control) = (curator.view()?, curator.crawl_control());
        let (covering, mut collections) = (control.crawling_host(&root)?, control.collections()?);
        collections.retain(|own| covering.contains(&own.name));
        let review = is_abandoned
            .filter(|_| date.error.is_none())
            .map(|own| check(curator, &root, date.period, own))
            .transpose()?;
        Ok::<_, HttpError>(Steps { is_archived: !urls_under(&view, &root, 1)?.is_empty(), root, collections, review })
    };
    let (steps, retired) = (root.map(of_a_host).transpose()?, curator.crawl_control().retired());
    page(notice.status(), "Retire a site", &RetirePage { curator, notice, host, date, retired, steps })
}

/// Makes the copy that the public would get, and throws it away.
fn check(
    curator: &CuratorContext,
    root: &Url,
    date: Option<Period>,
    is_abandoned: &dyn Fn() -> bool,
) -> Result<Review, HttpError> {
    let urls = UrlPattern { url: root.clone(), match_type: MatchType::Prefix };
    let site = Site::new(curator.app.archive.view(Reader::Public)?, urls, date).map_err(HttpError::bad_request)?;
    let mut progress = |_: &str| if is_abandoned() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) };
    write_copy(&site, &curator.view()?, io::sink(), &mut progress).map_err(HttpError::internal)
}

impl RetirePage<'_> {
    fn here(&self) -> String {
        links::with_query("/retire", &[("host", &self.host), ("at", &self.date.input)])
    }

    fn download(&self, root: &Url) -> String {
        links::with_query(
            "/export/download",
            &[("format", &"site"), ("q", &format!("{root}*")), ("to", &self.date.input)],
        )
    }

    fn retirement(&self, root: &Url) -> Option<&Retirement> {
        self.retired.iter().find(|own| own.host == root.authority())
    }
}
