//! `/words`: a cloud of the words that some pages are about.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::query::research::{self, Cloud, Word};

use super::form::ResearchForm;
use super::{download_csv, run_query, write_sheet};
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

const SIZES: f32 = 6.0;

#[derive(Template)]
#[template(path = "pages/research/words.html")]
struct WordsPage {
    form: ResearchForm,
    cloud: Option<Cloud>,
    suggested_hosts: Vec<String>,
}

/// From 1. The weight itself is not shown, since it reveals how many texts have the word, including hidden ones.
fn size(cloud: &Cloud, word: &Word) -> u32 {
    let [max, least] = [cloud.words.first(), cloud.words.last()].map(|end| end.unwrap_or(word).weight.sqrt());
    let scale = if max > least { (word.weight.sqrt() - least) / (max - least) } else { 0.4 };
    1 + (scale * (SIZES - 1.0)).round() as u32
}

impl WordsPage {
    fn in_order<'a>(&self, cloud: &'a Cloud) -> Vec<&'a Word> {
        let mut words = Vec::from_iter(&cloud.words);
        words.sort_by_key(|word| &word.written);
        words
    }

    fn link(&self, word: &Word) -> String {
        let ResearchForm { queries, from, to, .. } = &self.form;
        self.form.link_to_results(&format!("\"{}\" {}", word.written, queries.join(" ")), &from.input, &to.input)
    }
}

/// `None` if it names no pages.
fn query_archive(reader: &ReaderContext, form: &ResearchForm) -> Option<yearbook_archive::error::Result<Cloud>> {
    let (query, host) = (Some(form.queries.join(" ")).filter(|query| !query.is_empty()), form.host());
    (query.is_some() || host.is_some())
        .then(|| research::cloud(&reader.view, query.as_deref(), host.as_deref(), form.period))
}

/// The cloud and its table.
pub async fn show(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let show = move |reader| {
        let mut form = ResearchForm::of(&uri);
        let cloud = run_query(&mut form, |form| query_archive(&reader, form))?;
        let suggested_hosts = if cloud.is_none() { form.suggested_hosts(&reader.view)? } else { Vec::new() };
        page(form.status(), "Word cloud", &WordsPage { form, cloud, suggested_hosts })
    };
    reader.run(&RESEARCH, show).await
}

/// One row for each word, by weight.
pub async fn csv(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let form = ResearchForm::validated(&uri)?;
    if form.queries.is_empty() && form.site.is_empty() {
        return Err(HttpError::bad_request("name a host, or a query with q"));
    }
    download_csv(reader.client, "words.csv", move |out| {
        let cloud = query_archive(&reader, &form).transpose()?.unwrap_or_default();
        let row = |word: &Word| {
            let numbers = [size(&cloud, word).into(), word.pages, word.occurrences].map(|number| number.to_string());
            [word.written.clone()].into_iter().chain(numbers).collect()
        };
        write_sheet(out, ["word", "size", "pages", "occurrences"], cloud.words.iter().map(row))
    })
    .await
}
