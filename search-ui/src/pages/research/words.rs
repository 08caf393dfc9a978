//! `/words`: a cloud of the words that some pages are about.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::research::{Cloud, Word};

use super::form::Question;
use super::{answered, download_csv, write_sheet};
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

const SIZES: f32 = 6.0;

#[derive(Template)]
#[template(path = "pages/research/words.html")]
struct WordsPage {
    question: Question,
    cloud: Option<Cloud>,
    offers: Vec<String>,
}

/// From 1. The weight itself is not shown, since it tells how many texts have the word, the hidden ones too.
fn size(cloud: &Cloud, word: &Word) -> u32 {
    let [most, least] = [cloud.words.first(), cloud.words.last()].map(|end| end.unwrap_or(word).weight.sqrt());
    let place = if most > least { (word.weight.sqrt() - least) / (most - least) } else { 0.4 };
    1 + (place * (SIZES - 1.0)).round() as u32
}

impl WordsPage {
    fn in_order<'a>(&self, cloud: &'a Cloud) -> Vec<&'a Word> {
        let mut words = Vec::from_iter(&cloud.words);
        words.sort_by_key(|word| &word.written);
        words
    }

    fn link(&self, word: &Word) -> String {
        let Question { queries, from, to, .. } = &self.question;
        self.question.link_to_results(&format!("\"{}\" {}", word.written, queries.join(" ")), &from.typed, &to.typed)
    }
}

/// `None` if it names no pages.
fn ask(visit: &Visit, question: &Question) -> Option<yearbook_archive::Result<Cloud>> {
    let (query, host) = (Some(question.queries.join(" ")).filter(|query| !query.is_empty()), question.host());
    (query.is_some() || host.is_some()).then(|| visit.view.cloud(query.as_deref(), host.as_deref(), question.period))
}

pub async fn show(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let show = move |visit| {
        let mut question = Question::of(&uri);
        let cloud = answered(&mut question, |question| ask(&visit, question))?;
        let offers = if cloud.is_none() { question.offers(&visit.view)? } else { Vec::new() };
        page(question.status(), "Word cloud", &WordsPage { question, cloud, offers })
    };
    visit.read(&RESEARCH, show).await
}

pub async fn csv(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let question = Question::sound(&uri)?;
    if question.queries.is_empty() && question.site.is_empty() {
        return Err(Problem::bad_request("name a host, or a query with q"));
    }
    download_csv(visit.client, "words.csv", move |out| {
        let cloud = ask(&visit, &question).transpose()?.unwrap_or_default();
        let row = |word: &Word| {
            let numbers = [size(&cloud, word), word.pages, word.occurrences].map(|number| number.to_string());
            [word.written.clone()].into_iter().chain(numbers).collect()
        };
        write_sheet(out, ["word", "size", "pages", "occurrences"], cloud.words.iter().map(row))
    })
    .await
}
