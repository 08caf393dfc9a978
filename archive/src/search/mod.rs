//! Search by words, within a period, with one result for each page.

mod matching;
mod query;
mod snippet;
mod translate;
mod words;

use std::sync::Arc;

use serde::Serialize;

use crate::{Period, Timestamp};
pub(crate) use matching::run;
pub use query::{Query, TooLong};
pub use snippet::Snippet;
pub(crate) use words::WordTokenizer;

#[derive(Clone, Debug)]
pub struct Search {
    pub query: Query,
    pub period: Period,
    /// How many of the best results to pass over.
    pub offset: usize,
    pub limit: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Results {
    pub total: usize,
    pub results: Vec<Hit>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub url: Arc<str>,
    pub title: String,
    /// Of a capture that matches: the last one that the period reaches.
    pub timestamp: Timestamp,
    pub snippet: Snippet,
    /// How many distinct texts the page has had.
    pub versions: usize,
    /// Other URLs with the very same text.
    pub copies: Vec<String>,
}
