//! Asks the cluster.
//!
//! Where few versions match, it names them all, and they are dated and counted here as any others are. Where many do,
//! it picks the best pages and counts the rest itself. Either way each result passes the access filter here.

mod counts;
mod translation;

use std::time::Duration;

use serde_json::{Value, json};

use super::budget::{MAX_VERSIONS, Stage};
use super::facets::Estimate;
use super::link_text;
use super::matching::{Context, Match};
use super::plan::Plan;
use super::pruning::MAX_WANTED;
use crate::error::{Error, Result};
use crate::index::cluster::{Cluster, Engine};
use translation::{Translator, any, filtered, under, weighted};

/// So many versions are asked for at a time. A search that matches more is a broad one.
const BATCH: usize = 5000;
/// Of a broad search, so many pages are ranked here.
const BEST_PAGES: usize = 2 * MAX_WANTED;
/// The estimates of a broad search leave out the versions of pages that are hidden for a period, up to so many.
const MAX_UNCOUNTED: usize = 100;
const PATIENCE: Duration = Duration::from_secs(8);

pub struct Remote<'a> {
    context: &'a Context<'a>,
    cluster: &'a Cluster,
    index: &'a str,
    /// The queries for the versions that match, and for those of their spans that count.
    versions: Value,
    spans: Value,
}

impl Context<'_> {
    /// `None` if it is for the shards to answer.
    pub fn remotely<T>(&self, plan: &Plan<'_>, ask: impl FnOnce(&Remote<'_>) -> Result<T>) -> Result<Option<T>> {
        let Some((cluster, index)) = self.view.cluster().filter(|_| self.engine.get() == Engine::OpenSearch) else {
            return Ok(None);
        };
        let translator = Translator { view: self.view, when: &self.when, hidden: self.view.texts().hidden_prefixes()? };
        let answer = translator.versions(plan).filter(|_| !cluster.is_resting()).map(|versions| {
            ask(&Remote { context: self, cluster, index, spans: translator.spans(&versions), versions })
        });
        match answer {
            Some(Err(error @ Error::Cluster(_))) => tracing::warn!("answered from the shards here: {error}"),
            Some(answer) => return answer.map(Some),
            None => {}
        }
        self.engine.set(Engine::Tantivy);
        self.budget.begin(Stage::Matching);
        Ok(None)
    }
}

impl Remote<'_> {
    /// Sorted by page.
    pub fn matches(&self) -> Result<Vec<Match>> {
        Ok(self.stream(&self.versions, usize::MAX)?.0)
    }

    /// The same, or only enough of them for the first so many results, with an estimate for the rest.
    pub fn best_matches(&self, words: &[&str], wanted: usize) -> Result<(Vec<Match>, Option<Estimate>)> {
        let budget = self.context.budget;
        if !self.context.can_prune(wanted) {
            return Ok((self.matches()?, None));
        }
        if let (matches, true) = self.stream(&self.versions, BATCH)? {
            return Ok((matches, None));
        }
        let (uncounted, is_all) = self.partly_hidden(BATCH)?;
        if !is_all || uncounted.len() > MAX_UNCOUNTED {
            return Ok((self.matches()?, None));
        }
        let found = self.search(json!({
            "query": weighted(&self.spans),
            "size": BEST_PAGES,
            "collapse": {"field": "page"},
            "sort": ["_score", "page"],
            "aggs": counts::of_facets(),
        }))?;
        let pages: Vec<&Value> = hits(&found).map(|hit| &hit["sort"][1]).collect();
        budget.begin(Stage::Matching);
        // The cluster does not know what links call a page.
        let mut named = Vec::from_iter(link_text::of(self.context, words, |_| true)?);
        named.sort_unstable_by(|a, b| b.1.score.total_cmp(&a.1.score).then(a.0.cmp(&b.0)));
        let named = Vec::from_iter(named.into_iter().take(BEST_PAGES).map(|(key, _)| key));
        budget.begin(Stage::Matching);
        let (mut matches, _) = self.stream(
            &filtered(&self.versions, any([json!({"terms": {"page": pages}}), json!({"terms": {"link_key": named}})])),
            usize::MAX,
        )?;
        matches.extend(uncounted);
        matches.sort_unstable_by_key(|found| (found.page, found.segment, found.document));
        matches.dedup_by_key(|found| (found.segment, found.document));
        Ok((matches, (pages.len() == BEST_PAGES).then(|| counts::estimate(self.context, &found["aggregations"]))))
    }

    /// The matches whose spans are not those that the cluster has, since some of their captures are taken down.
    fn partly_hidden(&self, enough: usize) -> Result<(Vec<Match>, bool)> {
        let mut prefixes = self.context.view.texts().hidden_prefixes()?;
        prefixes.retain(|(_, is_for_always)| !is_for_always);
        if prefixes.is_empty() {
            return Ok((Vec::new(), true));
        }
        self.stream(&filtered(&self.versions, under(prefixes.into_iter().map(|(prefix, _)| prefix))), enough)
    }

    /// Stops once it has seen `enough`, and returns whether that was all. A version that is not in the shards is passed over.
    fn stream(&self, query: &Value, enough: usize) -> Result<(Vec<Match>, bool)> {
        let (mut matches, mut seen, budget) = (Vec::new(), 0, self.context.budget);
        let mut request = json!({"query": query, "size": BATCH, "sort": ["id"], "track_scores": true});
        let is_all = loop {
            let (found, before) = (self.search(request.clone())?, seen);
            for hit in hits(&found) {
                let (id, score) =
                    (hit["sort"][0].as_i64().unwrap_or_default(), hit["_score"].as_f64().unwrap_or_default());
                matches.extend(self.context.located(id as u64, score as f32)?);
                (request["search_after"], seen) = (hit["sort"].clone(), seen + 1);
            }
            let is_all = seen - before < BATCH;
            if is_all || seen >= enough || budget.exceeds(seen, MAX_VERSIONS) {
                break is_all;
            }
            if !budget.has_time() {
                return Err(Error::Cluster("it is too slow to name all the matches".into()));
            }
        };
        matches.sort_unstable_by_key(|found| found.page);
        Ok((matches, is_all))
    }

    fn search(&self, mut request: Value) -> Result<Value> {
        (request["stored_fields"], request["track_total_hits"]) = ("_none_".into(), false.into());
        self.cluster.search(self.index, &request, PATIENCE)
    }
}

fn hits(found: &Value) -> impl Iterator<Item = &Value> {
    found["hits"]["hits"].as_array().into_iter().flatten()
}
