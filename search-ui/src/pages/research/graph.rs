//! `/links`: the hosts within two links of one, and the link graph as files.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::export::GraphFormat;
use yearbook_archive::research::{Edge, Neighbourhood, node_name};

use super::form::Question;
use super::graph_layout::Drawing;
use super::{CSV, answered, download};
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::links;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::{GRAPH_FILES, RESEARCH};

#[derive(Template)]
#[template(path = "pages/research/graph.html")]
struct GraphPage {
    question: Question,
    found: Option<Neighbourhood>,
    offers: Vec<String>,
}

impl GraphPage {
    fn link_to_pages(&self, edge: &Edge) -> String {
        let (query, Question { from, to, .. }) =
            (format!("host:{} links:{}", edge.source, edge.target), &self.question);
        links::with_query("/search", &[("q", &query), ("from", &from.typed), ("to", &to.typed)])
    }
}

pub async fn show(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let show = move |visit: Visit| {
        let mut question = Question::of(&uri);
        let found = answered(&mut question, |question| {
            Some(visit.view.neighbourhood(node_name(&question.host()?), question.period))
        })?;
        let offers = if found.is_none() { question.offers(&visit.view)? } else { Vec::new() };
        page(question.status(), "Link graph", &GraphPage { question, found, offers })
    };
    visit.read(&RESEARCH, show).await
}

pub async fn csv(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    file(visit, &uri, "links.csv", CSV, GraphFormat::Csv).await
}

pub async fn gexf(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    file(visit, &uri, "links.gexf", "application/gexf+xml", GraphFormat::Gexf).await
}

async fn file(
    visit: Visit,
    uri: &Uri,
    name: &'static str,
    media_type: &'static str,
    format: GraphFormat,
) -> Result<Response, Problem> {
    let question = Question::sound(uri)?;
    let (host, period) = (question.host(), question.period);
    download(&GRAPH_FILES, visit.client, name, media_type, move |out| {
        visit.view.export_graph(host.as_deref().map(node_name), period, format, out).map(drop)
    })
    .await
}
