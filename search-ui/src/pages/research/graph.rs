//! `/links`: the hosts within two links of one, and the link graph as files.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::index::node_name;
use yearbook_archive::query::research::{self, Edge, Neighbourhood};
use yearbook_archive::transfer::export::{self, GraphFormat};

use super::form::ResearchForm;
use super::graph_layout::Drawing;
use super::{CSV, download, run_query};
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::{GRAPH_FILES, RESEARCH};

#[derive(Template)]
#[template(path = "pages/research/graph.html")]
struct GraphPage {
    form: ResearchForm,
    found: Option<Neighbourhood>,
    suggested_hosts: Vec<String>,
}

impl GraphPage {
    fn link_to_pages(&self, edge: &Edge) -> String {
        let ResearchForm { from, to, .. } = &self.form;
        links::with_query(
            "/linked",
            &[("host", &edge.source), ("url", &edge.target), ("from", &from.input), ("to", &to.input)],
        )
    }
}

/// The drawing and its table.
pub async fn show(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let show = move |reader: ReaderContext| {
        let mut form = ResearchForm::of(&uri);
        let found = run_query(&mut form, |form| {
            Some(research::neighbourhood(&reader.view, node_name(&form.host()?), form.period))
        })?;
        let suggested_hosts = if found.is_none() { form.suggested_hosts(&reader.view)? } else { Vec::new() };
        page(form.status(), "Link graph", &GraphPage { form, found, suggested_hosts })
    };
    reader.run(&RESEARCH, show).await
}

/// The edges as CSV: around one host, or of the whole graph.
pub async fn csv(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    file(reader, &uri, "links.csv", CSV, GraphFormat::Csv).await
}

/// The same as GEXF, for Gephi.
pub async fn gexf(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    file(reader, &uri, "links.gexf", "application/gexf+xml", GraphFormat::Gexf).await
}

async fn file(
    reader: ReaderContext,
    uri: &Uri,
    name: &'static str,
    media_type: &'static str,
    format: GraphFormat,
) -> Result<Response, HttpError> {
    let form = ResearchForm::validated(uri)?;
    let (host, period) = (form.host(), form.period);
    download(&GRAPH_FILES, reader.client, name, media_type, move |out| {
        export::export_graph(&reader.view, host.as_deref().map(node_name), period, format, out).map(drop)
    })
    .await
}
