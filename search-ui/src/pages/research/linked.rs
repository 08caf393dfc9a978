//! `/linked`: what linked to a URL.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::export::Sheet;
use yearbook_archive::research::Referrer;

use super::form::Question;
use super::{answered, download_csv};
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

const ROWS_A_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "pages/research/linked.html")]
struct LinkedPage<'a> {
    visit: &'a Visit,
    question: Question,
    total: Option<usize>,
    /// Each with its title.
    rows: Vec<(Referrer<'a>, String)>,
    paging: Paging,
}

pub async fn show(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let show = move |visit: Visit| {
        let mut question = Question::of(&uri);
        let found =
            answered(&mut question, |question| Some(visit.view.referrers(&question.address()?, question.period)))?;
        let (total, mut paging) =
            (found.as_ref().map(Vec::len), Paging::new(&uri, ROWS_A_PAGE, question.link("/linked")));
        let titled = paging.cut(found.unwrap_or_default()).into_iter().map(|row| row.title().map(|title| (row, title)));
        let rows = titled.collect::<Result<_, _>>()?;
        page(question.status(), "What linked here", &LinkedPage { visit: &visit, question, total, rows, paging })
    };
    visit.read(&RESEARCH, show).await
}

pub async fn csv(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let question = Question::sound(&uri)?;
    let url = question.address().ok_or_else(|| Problem::bad_request("name an address, with url"))?;
    download_csv(visit.client, "linked.csv", move |out| {
        let referrers = visit.view.referrers(&url, question.period)?;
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
