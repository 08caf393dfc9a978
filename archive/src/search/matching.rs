//! From matching versions to results: filter by span, then collapse by page, then fold copies.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use tantivy::query::EnableScoring;
use tantivy::schema::{Field, Value};
use tantivy::{DocAddress, TantivyDocument};
use url::Url;

use super::translate::translate;
use super::{Hit, Results, Search, Snippet};
use crate::index::{FIELDS, Shard, Snapshot};
use crate::{Result, Timestamp};

/// A result names at most this many of its copies.
const MAX_COPIES: usize = 20;

/// The version that speaks for a page: of those that match, the last to have stood.
#[derive(Clone, Copy)]
struct Match<'a> {
    shard: &'a Shard,
    address: DocAddress,
    version: u64,
    text_hash: u64,
    appeared: Timestamp,
    score: f32,
}

pub fn run(snapshot: &Snapshot, search: &Search) -> Result<Results> {
    let mut by_text = HashMap::<u64, Vec<Match<'_>>>::new();
    for page in matching_pages(snapshot, search)? {
        by_text.entry(page.text_hash).or_default().push(page);
    }
    let best_first = |a: &Match<'_>, b: &Match<'_>| b.score.total_cmp(&a.score).then(a.version.cmp(&b.version));
    let mut groups: Vec<Vec<Match<'_>>> = by_text.into_values().collect();
    groups.iter_mut().for_each(|copies| copies.sort_unstable_by(best_first));
    groups.sort_unstable_by(|a, b| best_first(&a[0], &b[0]));
    let shown = groups.iter().skip(search.offset).take(search.limit);
    Ok(Results {
        total: groups.len(),
        results: shown.map(|copies| hit(snapshot, search, copies)).collect::<Result<_>>()?,
    })
}

fn matching_pages<'a>(snapshot: &'a Snapshot, search: &Search) -> Result<impl Iterator<Item = Match<'a>>> {
    let query = translate(&search.query);
    let mut pages = HashMap::<u64, Match<'a>>::new();
    for shard in snapshot.shards.iter().filter(|shard| shard.manifest.versions > 0) {
        let weight = query.weight(EnableScoring::enabled_from_statistics_provider(snapshot, &shard.searcher))?;
        for (segment, number) in shard.segments.iter().zip(0..) {
            weight.for_each(&segment.reader, &mut |document, score| {
                let [version, page, text_hash] = [&segment.id, &segment.page, &segment.text_hash]
                    .map(|column| column.first(document).unwrap_or_default());
                let Some(span) = snapshot.spans.of(version).rfind(|span| span.stood_during(search.period)) else {
                    return;
                };
                let found = Match {
                    shard,
                    address: DocAddress::new(number, document),
                    version,
                    text_hash,
                    appeared: span.first,
                    score,
                };
                let known = pages.entry(page).or_insert(found);
                if found.appeared >= known.appeared {
                    *known = found;
                }
            })?;
        }
    }
    Ok(pages.into_values())
}

fn hit(snapshot: &Snapshot, search: &Search, copies: &[Match<'_>]) -> Result<Hit> {
    let mut documents = Vec::new();
    for copy in copies.iter().take(MAX_COPIES + 1) {
        documents.push((copy, copy.shard.searcher.doc::<TantivyDocument>(copy.address)?));
    }
    // The plainest address leads: `/news/` before `/news/index.html`, and https before http.
    documents.sort_by_cached_key(|(_, document)| {
        let url = stored(document, FIELDS.url);
        (url.split_once(':').map(|(_, rest)| rest.len()), Reverse(url.starts_with("https")), url.to_owned())
    });
    let (lead, document) = &documents[0];
    let url = stored(document, FIELDS.url);
    let history = Url::parse(url).map_or(Ok(Vec::new()), |url| snapshot.history(&url))?;
    let matching =
        history.iter().rfind(|capture| capture.version == Some(lead.version) && capture.time <= search.period.to);
    Ok(Hit {
        url: url.into(),
        title: stored(document, FIELDS.title).into(),
        timestamp: matching.map_or(lead.appeared, |capture| capture.time),
        snippet: Snippet::of(stored(document, FIELDS.text), &search.query.wanted_words()),
        versions: history.iter().filter_map(|capture| capture.version).collect::<HashSet<_>>().len(),
        copies: documents[1..].iter().map(|(_, copy)| stored(copy, FIELDS.url).into()).collect(),
    })
}

fn stored(document: &TantivyDocument, field: Field) -> &str {
    document.get_first(field).and_then(|value| value.as_str()).unwrap_or_default()
}
