//! Search by words, within a period, with one result for each page.
//!
//! What was typed is parsed (`syntax`), put in the index's terms (`plan`) and run over each segment (`scoring`). The
//! versions that match are gathered by page and dated by their spans (`matching`, `dates`). The pages are then ranked,
//! their copies are folded (`ranking`), and the few that are shown are described (`hit`).

mod budget;
mod dates;
mod facets;
mod hit;
mod link_text;
mod matching;
mod pictures;
mod plan;
mod query;
mod ranking;
mod scoring;
mod snippet;
mod spelling;
mod stems;
mod syntax;
mod words;

use serde::Serialize;

use crate::index::Snapshot;
use crate::{Period, Result};
use budget::{Budget, Step};
use dates::When;
pub use dates::{Edit, Run};
use facets::Collections;
pub use facets::{Count, Facets};
use hit::Describer;
pub use hit::{Hit, Memento};
use matching::Context;
pub use query::{Filter, Query};
pub use ranking::Sort;
pub use snippet::Snippet;
pub(crate) use stems::Stemmers;
use syntax::MAX_QUERY_CHARS;
pub(crate) use words::{WordTokenizer, folded_words};

#[derive(Clone, Debug)]
pub struct Search {
    /// As it was typed.
    pub query: String,
    pub period: Period,
    pub edit: Option<Edit>,
    pub sort: Sort,
    /// How many of the first results to pass over.
    pub offset: usize,
    pub limit: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Results {
    pub total: usize,
    pub results: Vec<Hit>,
    pub facets: Facets,
    /// When nothing is found, another spelling that finds something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// Which limit was reached, if the answer is not all that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
}

pub(crate) fn run(snapshot: &Snapshot, search: &Search) -> Result<Results> {
    let (typed, budget) = (search.query.trim(), Budget::start());
    let read = typed.char_indices().nth(MAX_QUERY_CHARS).map_or(typed, |(end, _)| &typed[..end]);
    let query = Query::parse(read);
    let mut found = answer(snapshot, search, &query, &budget)?;
    if budget.is_overrun() {
        found.incomplete = Some("This search is too broad to finish, so results are missing. Add a rarer word.".into());
    } else if read.len() < typed.len() {
        found.incomplete = Some(format!("Only the first {MAX_QUERY_CHARS} characters of the query were read."));
    } else if found.total == 0 {
        found.suggestion = suggest(snapshot, search, read, &query)?;
    }
    Ok(found)
}

fn context<'a>(
    snapshot: &'a Snapshot,
    search: &Search,
    of_captures: Vec<&'a Query>,
    budget: &'a Budget,
) -> Context<'a> {
    let mut segments: Vec<_> = snapshot.segments().collect();
    segments.reverse();
    let (when, collections) = (When::of(search, of_captures), Collections::of(snapshot));
    Context { snapshot, segments, when, collections, budget, sort: search.sort, shown: Default::default() }
}

fn answer(snapshot: &Snapshot, search: &Search, query: &Query, budget: &Budget) -> Result<Results> {
    let (of_captures, conditions): (Vec<_>, Vec<_>) =
        query.conditions().into_iter().partition(|part| part.is_about_captures());
    let mut context = context(snapshot, search, of_captures, budget);
    let mut words: Vec<&str> = query.wanted().into_iter().flat_map(|words| &words.folded).map(String::as_str).collect();
    words.sort_unstable();
    words.dedup();

    budget.begin(Step::Matching);
    let matches;
    (matches, context.shown) = match query.is_for_pictures() {
        true => pictures::matches(&context, &conditions, &words)?,
        false => (context.matches(&conditions)?, Default::default()),
    };
    budget.begin(Step::Dating);
    let mut pages = context.pages(&matches);
    budget.begin(Step::Ranking);
    let results = ranking::rank(&context, &mut pages, &words)?;
    let mut found = Results { total: results.len(), facets: Facets::of(&context, &results), ..Results::default() };

    budget.begin(Step::Describing);
    let describer = Describer { context: &context, query, matches: &matches };
    for copies in results.iter().skip(search.offset).take(search.limit).take_while(|_| !budget.is_spent()) {
        found.results.extend(describer.hit(copies)?);
    }
    Ok(found)
}

/// A correction is tried before it is offered, so it never names a word that the same search could not show.
fn suggest(snapshot: &Snapshot, search: &Search, typed: &str, query: &Query) -> Result<Option<String>> {
    let budget = Budget::for_suggesting();
    for correction in spelling::corrections(&context(snapshot, search, Vec::new(), &budget), typed, query)? {
        let query = Query::parse(&spelling::corrected(typed, &correction, ""));
        if let [hit] =
            &answer(snapshot, &Search { offset: 0, limit: 1, ..search.clone() }, &query, &budget)?.results[..]
        {
            return Ok(Some(spelling::corrected(
                typed,
                &correction,
                &format!("{} {}", hit.snippet.text, hit.metadata.title),
            )));
        }
    }
    Ok(None)
}
