//! Facets and trends as the cluster's aggregations over spans. It counts distinct pages by a sketch, which is close to
//! exact up to a threshold and within a few percent above it.

use serde_json::{Value, json};
use yearbook_formats::time::Month;

use super::Remote;
use crate::error::Result;
use crate::query::search::facets::Estimate;
use crate::query::search::facets::{Count, Facets, commonest};
use crate::query::search::matching::{Context, Match};

/// The most that OpenSearch allows. Each bucket takes eight times as many bytes.
const FINE: u32 = 40_000;
const COARSE: u32 = 3000;

fn distinct(field: &str, threshold: u32) -> Value {
    json!({"cardinality": {"field": field, "precision_threshold": threshold}})
}

pub fn of_facets() -> Value {
    let counted = |field: &str, size: usize| json!({"terms": {"field": field, "size": size}, "aggs": {"pages": distinct("page", COARSE), "texts": distinct("text", COARSE)}});
    json!({
        "pages": distinct("page", FINE),
        "texts": distinct("text", FINE),
        "hosts": {"terms": {"field": "host", "size": 1000}},
        "domains": counted("domains", 60),
        "type": counted("type", 20),
        "years": counted("years", 128),
        "language": counted("language", 30),
        "collection": counted("collection", 64),
    })
}

/// A result is a page with its copies, so there are no more results than pages, nor than texts.
fn results(counts: &Value) -> usize {
    ["pages", "texts"].iter().filter_map(|name| counts[name]["value"].as_u64()).min().unwrap_or_default() as usize
}

fn buckets(aggregation: &Value) -> impl Iterator<Item = &Value> {
    aggregation["buckets"].as_array().into_iter().flatten()
}

pub fn estimate(context: &Context<'_>, counts: &Value) -> Estimate {
    let total = results(counts);
    let named = |facet: &str| {
        buckets(&counts[facet]).filter_map(move |bucket| Some((bucket["key"].as_str()?, results(bucket).min(total))))
    };
    let hosts: Vec<&str> = named("hosts").map(|(host, _)| host).collect();
    let asked = Month::of(context.when.period.from).year()..=Month::of(context.when.period.to).year();
    let mut years: Vec<(i32, usize)> = buckets(&counts["years"])
        .filter_map(|bucket| Some((bucket["key"].as_i64()? as i32, results(bucket).min(total))))
        .filter(|(year, _)| asked.contains(year))
        .collect();
    years.sort_unstable();
    let collections =
        named("collection").filter_map(|(key, count)| Some((context.collections.name(key.parse().ok()?)?, count)));
    let facets = Facets {
        host: commonest(named("domains").filter(|(domain, _)| hosts.contains(domain))),
        kind: commonest(named("type")),
        year: years.into_iter().rev().map(|(year, count)| Count { value: year.to_string(), count }).collect(),
        language: commonest(named("language")),
        collection: commonest(collections),
    };
    Estimate { total, facets }
}

/// The pages of each month that the cluster has counted, and the matches that are left to be counted here.
type Monthly = (Vec<(Month, u64)>, Vec<Match>);

impl Remote<'_> {
    pub fn count_by_month(&self) -> Result<Monthly> {
        let asked = Month::of(self.context.when.period.from)..=Month::of(self.context.when.period.to);
        let months = json!({"histogram": {"field": "months", "interval": 1, "min_doc_count": 1}, "aggs": {"pages": distinct("page", FINE)}});
        let found = self.search(json!({"query": self.spans, "size": 0, "aggs": {"months": months}}))?;
        let counted = buckets(&found["aggregations"]["months"])
            .filter_map(|bucket| Some((Month(bucket["key"].as_f64()? as i32), bucket["pages"]["value"].as_u64()?)))
            .filter(|(month, _)| asked.contains(month));
        Ok((counted.collect(), self.partly_hidden(usize::MAX)?.0))
    }
}
