//! `/linked`: what linked to a URL. With `host`, the pages of that host which linked to the URL's host.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::access::view::View;
use yearbook_archive::index::node_name;
use yearbook_archive::query::research::{self, Referrer};
use yearbook_archive::transfer::export::Sheet;

use super::form::ResearchForm;
use super::{download_csv, run_query};
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

const ROWS_PER_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "pages/research/linked.html")]
struct LinkedPage<'a> {
    reader: &'a ReaderContext,
    form: ResearchForm,
    total: Option<usize>,
    /// Each with its title.
    rows: Vec<(Referrer<'a>, String)>,
    paging: Paging,
}

impl LinkedPage<'_> {
    fn link_to_search(&self, (source, target): &(String, String)) -> String {
        let (query, ResearchForm { from, to, .. }) = (format!("host:{source} links:{target}"), &self.form);
        links::with_query("/search", &[("q", &query), ("from", &from.input), ("to", &to.input)])
    }
}

/// The two hosts, if the form asks for an edge of the link graph.
fn edge(form: &ResearchForm) -> Option<(String, String)> {
    Some((node_name(&form.host()?).into(), node_name(form.address()?.host_str()?).into()))
}

/// `None` if it names no address.
fn query_archive<'a>(
    view: &'a View,
    form: &ResearchForm,
) -> Option<yearbook_archive::error::Result<Vec<Referrer<'a>>>> {
    Some(match edge(form) {
        Some((source, target)) => research::pages_of_edge(view, &source, &target, form.period),
        None => research::referrers(view, &form.address()?, form.period),
    })
}

/// One page of the referring pages.
pub async fn show(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let show = move |reader: ReaderContext| {
        let mut form = ResearchForm::of(&uri);
        let found = run_query(&mut form, |form| query_archive(&reader.view, form))?;
        let (total, mut paging) =
            (found.as_ref().map(Vec::len), Paging::new(&uri, ROWS_PER_PAGE, form.link("/linked")));
        let titled = paging.cut(found.unwrap_or_default()).into_iter().map(|row| row.title().map(|title| (row, title)));
        let rows = titled.collect::<Result<_, _>>()?;
        page(form.status(), "What linked here", &LinkedPage { reader: &reader, form, total, rows, paging })
    };
    reader.run(&RESEARCH, show).await
}

/// All referring pages.
pub async fn csv(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let form = ResearchForm::validated(&uri)?;
    form.address().ok_or_else(|| HttpError::bad_request("name an address, with url"))?;
    download_csv(reader.client, "linked.csv", move |out| {
        let referrers = query_archive(&reader.view, &form).transpose()?.unwrap_or_default();
        let mut sheet = Sheet::new(out, ["url", "title", "first_seen", "last_seen", "gone_by"])?;
        for referrer in referrers {
            let (run, title) = (referrer.run, referrer.title()?);
            sheet.row([
                referrer.url,
                title,
                run.appeared.day(),
                run.last_seen.day(),
                run.went.map(|time| time.day()).unwrap_or_default(),
            ])?;
        }
        Ok(sheet.finish()?)
    })
    .await
}
