//! `/test-crawls` and `/test-crawls/ID`: trying seeds outside the archive, and keeping or discarding the result.

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::query::history::{self, When};

use super::crawls::{MAX_LISTED, advice_after, tone};
use super::not_found;
use super::notice::Notice;
use crate::context::curator::CuratorContext;
use crate::crawl_control::{Collection, ControlError, Finding, TestCrawl};
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::stamp::Stamp;
use crate::http::wayback::Modifier;
use crate::layout::wording::{self, Badge};

const MESSAGES: [(&str, &str); 2] = [
    ("keep", "The test crawl is in the archive now, and its collection has its seeds."),
    ("discard", "The test crawl is deleted."),
];

#[derive(Template)]
#[template(path = "admin/test_crawls.html")]
struct ListPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    tests: Vec<TestCrawl>,
    collections: Vec<Collection>,
}

#[derive(Template)]
#[template(path = "admin/test_crawl.html")]
struct TestPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    test: TestCrawl,
}

/// The tests that wait for a decision, and the form for a new one.
pub async fn list(curator: CuratorContext) -> Result<Response, HttpError> {
    curator.work(|curator| show_list(curator, Notice::from_query(curator, &MESSAGES))).await
}

/// Starts a test, and redirects to its progress.
pub async fn start(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let (collection, seeds) = (curator.field("collection"), curator.field("addresses"));
        match curator.crawl_control().start_test(collection.trim(), &seeds, curator.caller.name()) {
            Ok(id) => Ok(Redirect::to(&links::under("/test-crawls", id)).into_response()),
            Err(error) => show_list(curator, Notice::failed(error)),
        }
    };
    curator.work(work).await
}

/// One test's progress or report.
pub async fn one(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    curator.work(move |curator| show(curator, &id, Notice::default())).await
}

/// Keeps or discards a test.
pub async fn decide(curator: CuratorContext, Path(id): Path<String>) -> Result<Response, HttpError> {
    let work = move |curator: &CuratorContext| {
        let (control, by, action) = (curator.crawl_control(), curator.caller.name(), curator.field("action"));
        let done = match &*action {
            "keep" => control.keep_test(&id, by),
            "discard" => control.discard_test(&id, by),
            _ => Err(ControlError::input("the form names no action")),
        };
        match done {
            Ok(()) => Ok(Redirect::to(&format!("/test-crawls?done={action}")).into_response()),
            Err(error) => show(curator, &id, Notice::failed(error)),
        }
    };
    curator.work(work).await
}

fn show_list(curator: &CuratorContext, notice: Notice) -> Result<Response, HttpError> {
    let (tests, collections) = (curator.crawl_control().tests()?, curator.crawl_control().collections()?);
    page(notice.status(), "Test crawls", &ListPage { curator, notice, tests, collections })
}

fn show(curator: &CuratorContext, id: &str, notice: Notice) -> Result<Response, HttpError> {
    let test = curator.crawl_control().test(id)?.ok_or_else(|| not_found("test crawl"))?;
    page(notice.status(), "Test crawl", &TestPage { curator, notice, test })
}

impl TestPage<'_> {
    /// The stamp names the crawl, by which a curator's requests find the test's captures.
    fn replay(&self, url: &str) -> String {
        let crawl = &self.test.crawl;
        let id = Some(history::Crawl::fingerprint(crawl.id.as_bytes()));
        Modifier::Banner.path(Stamp::of(When::In(history::Crawl { time: crawl.period.to, id })), url)
    }

    fn findings(&self) -> impl Iterator<Item = &[Finding]> {
        self.test.crawl.findings.chunk_by(|a, b| a.heading == b.heading)
    }
}
