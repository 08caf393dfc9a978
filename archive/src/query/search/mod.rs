//! Search by words, within a period, with one result for each page.
//!
//! What was typed is parsed (`syntax`), put in the index's terms (`plan`, `wider`, `leaf`) and run over each segment
//! (`scoring`) or sent to a cluster (`remote`). The versions that match are gathered by page and dated by their spans
//! (`matching`, `dates`). The pages are then ranked, their copies are folded (`ranking`), and the few that are shown
//! are described (`hit`). A broad search dates only its best pages and a sample (`pruning`). Partial matches fill the rest of the page (`near`).

mod budget;
mod candidates;
mod captures;
mod compounds;
mod counting;
mod dates;
mod extras;
mod facets;
mod hit;
mod leaf;
mod link_text;
mod matching;
mod near;
mod pictures;
mod plan;
mod pruning;
mod query;
mod ranking;
mod remote;
mod scoring;
mod snippet;
mod spelling;
mod stop_words;
mod syntax;
mod wider;
mod word_building;

use serde::Serialize;
use yearbook_formats::time::Period;

use crate::access::view::View;
use crate::error::{Error, Result};
use crate::index::cluster::Engine;
pub(crate) use budget::Budget;
use budget::Stage;
pub(crate) use captures::each_matching;
pub(crate) use counting::{count_by_month, each_page};
use dates::When;
pub use dates::{Edit, MatchRun};
use facets::{Collections, Estimate};
pub use facets::{Count, Facets};
use hit::Describer;
pub use hit::{Hit, Memento};
use matching::{Context, Match};
use plan::Clauses;
pub(crate) use plan::Planner;
use pruning::Sample;
pub use query::{Filter, Query};
pub use ranking::Sort;
pub use snippet::Snippet;
pub use syntax::MAX_QUERY_CHARS;

/// What a reader asks for.
#[derive(Clone, Debug)]
pub struct Search {
    /// As it was typed.
    pub query: String,
    /// When the pages must have had the words.
    pub period: Period,
    /// It asks what pages said then, so a page's last capture speaks for all later times.
    pub is_as_of: bool,
    /// Set to find where the words were added or removed.
    pub edit: Option<Edit>,
    /// The order of the results.
    pub sort: Sort,
    /// How many of the first results to pass over.
    pub offset: usize,
    /// The most results to describe.
    pub limit: usize,
}

impl Search {
    /// For those who bring a parsed query, and want no results described.
    fn during(period: Period) -> Self {
        Self { query: String::new(), period, is_as_of: false, edit: None, sort: Sort::default(), offset: 0, limit: 0 }
    }
}

/// One page of results, and counts for all of them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Results {
    /// How many there are in all.
    pub total: usize,
    /// Those that were asked for, in order.
    pub results: Vec<Hit>,
    /// Where they do not fill the page: the best pages that lack some of the words. They are not counted.
    pub near: Vec<Hit>,
    /// The words of the query that pages need not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop_words: Vec<String>,
    /// Of all the results.
    pub facets: Facets,
    /// The total and the facets are estimates.
    #[serde(rename = "estimated", skip_serializing_if = "std::ops::Not::not")]
    pub is_estimated: bool,
    /// What matched the words.
    pub engine: Engine,
    /// When nothing is found, another spelling that finds something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// Which limit was reached, if the answer is not all that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
}

/// Answers a search. Past its limits of time and memory it returns what it has, marked as incomplete.
pub fn run(view: &View, search: &Search) -> Result<Results> {
    view.texts().prepare()?;
    let (typed, budget) = (search.query.trim(), Budget::start());
    let read = typed.char_indices().nth(MAX_QUERY_CHARS).map_or(typed, |(end, _)| &typed[..end]);
    let query = Query::parse(read);
    let mut found = answer(view, search, &query, &budget, true)?;
    if budget.is_overrun() {
        found.incomplete = Some("This search is too broad to finish, so results are missing. Add a rarer word.".into());
    } else if read.len() < typed.len() {
        found.incomplete = Some(format!("Only the first {MAX_QUERY_CHARS} characters of the query were read."));
    } else if found.total == 0 {
        found.suggestion = suggest(view, search, read, &query)?;
    }
    Ok(found)
}

fn context<'a>(view: &'a View, search: &Search, query: &'a Query, budget: &'a Budget) -> Context<'a> {
    let (segments, engine) =
        (view.texts().segments(), view.cluster().map_or(Engine::Tantivy, |_| Engine::OpenSearch).into());
    let of_captures = query.conditions().into_iter().filter(|part| part.is_about_captures()).collect();
    let (when, collections) = (When::of(search, of_captures), Collections::of(view.texts()));
    Context { view, segments, when, collections, budget, sort: search.sort, engine, shown: Default::default() }
}

/// How the results of some matches are counted.
enum Counting {
    /// They are all that there are.
    Exact,
    Cluster(Estimate),
    Sample(Sample),
}

/// At least those of the first `wanted` results.
fn matches(
    context: &mut Context<'_>,
    query: &Query,
    clauses: &Clauses<'_>,
    wanted: usize,
) -> Result<(Vec<Match>, Counting)> {
    let (plan, words) = (clauses.plan(), clauses.content_words());
    if query.is_for_pictures() {
        let matches;
        (matches, context.shown) = pictures::matches(context, &query.about_texts(), &words)?;
        return Ok((matches, Counting::Exact));
    }
    if let Some((matches, estimate)) = context.remotely(&plan, |remote| remote.best_matches(&words, wanted))? {
        return Ok((matches, estimate.map_or(Counting::Exact, Counting::Cluster)));
    }
    let (matches, sample) = context.best_local_matches(&plan, &words, wanted)?;
    Ok((matches, sample.map_or(Counting::Exact, Counting::Sample)))
}

fn answer(view: &View, search: &Search, query: &Query, budget: &Budget, with_near: bool) -> Result<Results> {
    let (mut context, wanted) = (context(view, search, query, budget), search.offset.saturating_add(search.limit));
    budget.begin(Stage::Matching);
    let clauses = context.planner().clauses(&query.about_texts())?;
    let (mut found, mut counting) = matches(&mut context, query, &clauses, wanted)?;
    loop {
        let describer = Describer { context: &context, query, clauses: &clauses, pieces: &[], matches: &found };
        if let Some(results) = results_of(&describer, search, &counting, with_near)? {
            return Ok(Results { stop_words: clauses.stop_words, ..results });
        }
        // The best pages were mostly copies of each other, or of other times.
        budget.begin(Stage::Matching);
        (found, counting) = matches(&mut context, query, &clauses, usize::MAX)?;
    }
}

/// `None` if the matches are only some, and prove too few.
fn results_of(
    describer: &Describer<'_>,
    search: &Search,
    counting: &Counting,
    with_near: bool,
) -> Result<Option<Results>> {
    let Describer { context, query, clauses, matches, .. } = *describer;
    let (budget, wanted) = (context.budget, search.offset.saturating_add(search.limit));
    budget.begin(Stage::Dating);
    let mut pages = context.pages(matches);
    budget.begin(Stage::Ranking);
    let results = ranking::rank(context, &mut pages, &clauses.content_words())?;
    let counts = match counting {
        Counting::Exact => Some(Estimate { total: results.len(), facets: Facets::of(context, &results) }),
        Counting::Cluster(estimate) => (results.len() >= wanted).then(|| estimate.clone()),
        Counting::Sample(sample) => sample.estimate(context, &results, wanted),
    };
    let Some(Estimate { total, facets }) = counts else { return Ok(None) };
    let (total, is_estimated) = (total.max(results.len()), !matches!(counting, Counting::Exact));
    let mut found = Results { total, facets, is_estimated, engine: context.engine.get(), ..Results::default() };

    budget.begin(Stage::Describing);
    for copies in results.iter().skip(search.offset).take(search.limit).take_while(|_| !budget.is_spent()) {
        found.results.extend(describer.hit(copies)?);
    }
    if with_near && !is_estimated && !budget.is_overrun() {
        near::fill(context.view, search, query, clauses, &results, &mut found)?;
    }
    Ok(Some(found))
}

/// A correction is tried before it is offered, and so is each word in it, so that no word of a hidden page is named.
fn suggest(view: &View, search: &Search, typed: &str, query: &Query) -> Result<Option<String>> {
    let (budget, search) = (Budget::for_suggesting(), &Search { offset: 0, limit: 1, ..search.clone() });
    let best = |typed: &str| Ok::<_, Error>(answer(view, search, &Query::parse(typed), &budget, false)?.results.pop());
    for correction in spelling::corrections(&context(view, search, query, &budget), typed, query)? {
        let Some(hit) = best(&spelling::corrected(typed, &correction, ""))? else { continue };
        let alone =
            correction.iter().map(|(_, word)| best(&format!("\"{word}\""))).collect::<Result<Option<Vec<_>>>>()?;
        if let Some(hits) = alone {
            let sample: String = [&hit]
                .into_iter()
                .chain(&hits)
                .map(|hit| format!("{} {} ", hit.snippet.text, hit.metadata.title))
                .collect();
            return Ok(Some(spelling::corrected(typed, &correction, &sample)));
        }
    }
    Ok(None)
}
