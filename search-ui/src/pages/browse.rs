//! `/browse`: the collections and their sites, found by their descriptions, and the same as CSV and Dublin Core.

use askama::Template;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use yearbook_archive::transfer::export::descriptions::{
    DescribedCollection, DescribedSeed, Description, write_csv, write_dublin_core,
};
use yearbook_extract::tokens::{fold, words};

use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::parameter;
use crate::layout::wording;
use crate::server::limits::TREES;

const SITES_PER_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "pages/browse.html")]
struct BrowsePage<'a> {
    filter: Filter,
    collections: &'a [DescribedCollection],
    sites: Vec<(&'a DescribedCollection, &'a DescribedSeed)>,
    total: usize,
    paging: Paging,
}

/// The parameters of the same names. What is empty selects all.
struct Filter {
    q: String,
    collection: String,
    subject: String,
}

impl Filter {
    fn of(uri: &Uri) -> Self {
        let [q, collection, subject] = ["q", "collection", "subject"].map(|name| parameter(uri, name));
        Self { q, collection, subject }
    }

    fn link(&self, path: &str) -> String {
        links::with_query(path, &[("q", &self.q), ("collection", &self.collection), ("subject", &self.subject)])
    }

    /// A seed is also found by what is said of its collection.
    fn apply(&self, reader: &ReaderContext) -> Result<Vec<DescribedCollection>, HttpError> {
        let (mut collections, wanted) = (reader.descriptions()?, folded(&self.q));
        let text_of = |about: &Description| about.fields().map(|(_, text)| text).join(" ");
        collections.retain_mut(|DescribedCollection { name, about, seeds }| {
            let shared = folded(&format!("{name} {}", text_of(about)));
            seeds.retain(|seed| {
                let own = folded(&format!("{} {}", seed.addresses[0], text_of(&seed.about)));
                let mut subjects = seed.about.subjects.iter().chain(&about.subjects);
                wanted.iter().all(|start| own.iter().chain(&shared).any(|word| word.starts_with(start)))
                    && (self.subject.is_empty() || subjects.any(|own| folded(own) == folded(&self.subject)))
            });
            !seeds.is_empty() && (self.collection.is_empty() || self.collection == *name)
        });
        Ok(collections)
    }
}

/// Its words as search compares them, without case or accents.
fn folded(text: &str) -> Vec<String> {
    let word = |range| {
        let mut word = String::new();
        fold(&text[range], &mut word);
        word
    };
    words(text).map(word).collect()
}

/// One page of the sites that the filter selects, under their collections.
pub async fn show(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let show = move |reader: ReaderContext| {
        let filter = Filter::of(&uri);
        let (collections, mut paging) =
            (&filter.apply(&reader)?, Paging::new(&uri, SITES_PER_PAGE, filter.link("/browse")));
        let all = collections.iter().flat_map(|collection| collection.seeds.iter().map(move |seed| (collection, seed)));
        let (total, sites) = (all.clone().count(), paging.cut(all));
        page(StatusCode::OK, "Collections", &BrowsePage { filter, collections, sites, total, paging })
    };
    reader.run(&TREES, show).await
}

/// The same as a spreadsheet.
pub async fn csv(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    download(reader, uri, "text/csv; charset=utf-8", write_csv).await
}

/// The same as Dublin Core.
pub async fn dublin_core(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    download(reader, uri, "application/xml", write_dublin_core).await
}

async fn download(
    reader: ReaderContext,
    uri: Uri,
    media_type: &'static str,
    write: fn(&[DescribedCollection], &mut dyn std::io::Write) -> std::io::Result<()>,
) -> Result<Response, HttpError> {
    let work = move |reader: ReaderContext| {
        let mut file = Vec::new();
        write(&Filter::of(&uri).apply(&reader)?, &mut file).map_err(HttpError::internal)?;
        Ok(([(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, "attachment")], file).into_response())
    };
    reader.run(&TREES, work).await
}

fn title_of(collection: &DescribedCollection) -> &str {
    if collection.about.title.is_empty() { &collection.name } else { &collection.about.title }
}
