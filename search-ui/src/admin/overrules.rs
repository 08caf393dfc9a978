//! Overruling a finding of a crawl, and the list in which its unsafe links are confirmed first.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;

use super::notice::Notice;
use crate::context::curator::CuratorContext;
use crate::crawl_control::{ControlError, ControlResult, FetchTime, UnsafeLink};
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::layout::wording;

const LINKS_PER_PAGE: usize = 200;

#[derive(Template)]
#[template(path = "admin/confirm_links.html")]
struct ConfirmPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    crawl: &'a str,
    finding: &'a str,
    total: usize,
    listed: Vec<UnsafeLink>,
    paging: Paging,
}

/// Executes the form, and redirects to the crawl that fetches the URLs.
pub fn overrule(curator: &CuratorContext) -> ControlResult<Response> {
    let chosen = curator.fields.all("url").map(|url| Url::parse(&String::from_utf8_lossy(url)));
    let chosen: Vec<Url> = chosen.collect::<Result<_, _>>().map_err(ControlError::input)?;
    let (crawl, time) = curator.crawl_control().overrule(&curator.field("finding"), &chosen, curator.caller.name())?;
    let done = match time {
        FetchTime::Now => "overrule",
        FetchTime::OnResume => "overrule-paused",
        FetchTime::NextCrawl => "overrule-later",
    };
    Ok(Redirect::to(&format!("{}?done={done}", links::under("/crawls", crawl))).into_response())
}

/// Lists the unsafe links of a finding, with none of them chosen.
pub fn confirm(curator: &CuratorContext, crawl: &str, finding: &str, notice: Notice) -> Result<Response, HttpError> {
    let all = curator.crawl_control().unsafe_links(finding)?;
    let address = links::with_query(&links::under("/crawls", crawl), &[("confirm", &finding)]);
    let (mut paging, total) = (Paging::new(&curator.uri, LINKS_PER_PAGE, address), all.len());
    let shown = ConfirmPage { curator, notice, crawl, finding, total, listed: paging.cut(all), paging };
    page(shown.notice.status(), "Confirm unsafe links", &shown)
}
