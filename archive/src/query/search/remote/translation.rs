//! A plan, a period and a access filter in OpenSearch's query language.

use serde_json::{Value, json};
use yearbook_formats::media::FileType;
use yearbook_formats::time::{Month, Period};

use crate::access::view::View;
use crate::index::cluster::{field_of, token};
use crate::index::{SATURATION, collection_key};
use crate::query::search::dates::{When, common};
use crate::query::search::leaf::{FormKind, Leaf, OTHER_FORM, PART, Weighted};
use crate::query::search::plan::Plan;
use crate::query::search::query::{Filter, Query};
use crate::query::search::ranking::{NAME_ONLY, NEARNESS_WEIGHT};

/// What a word's other forms add to the one that scores best.
const FURTHER_FORMS: f32 = 0.3;

pub fn all(parts: impl IntoIterator<Item = Value>) -> Value {
    json!({"bool": {"filter": Vec::from_iter(parts.into_iter().chain([json!({"match_all": {}})]))}})
}

pub fn any(parts: impl IntoIterator<Item = Value>) -> Value {
    json!({"bool": {"should": Vec::from_iter(parts.into_iter().chain([json!({"match_none": {}})]))}})
}

pub fn not(part: Value) -> Value {
    json!({"bool": {"must_not": part, "filter": {"match_all": {}}}})
}

/// With the scores of the first.
pub fn filtered(scored: &Value, filter: Value) -> Value {
    json!({"bool": {"must": scored, "filter": filter}})
}

/// Scores spans as [`rank`](crate::query::search::ranking::rank) does pages, but for what links call them.
pub fn weighted(spans: &Value) -> Value {
    let nearness = format!("(_score + 1e-6) * (1 + {NEARNESS_WEIGHT} / (1 + doc['hops'].value))");
    let near = json!({"script_score": {"query": spans, "script": {"source": nearness}}});
    let names_only = [FileType::Image, FileType::Audio, FileType::Video, FileType::Other].map(FileType::name);
    json!({"boosting": {"positive": near, "negative": {"terms": {"type": names_only}}, "negative_boost": NAME_ONLY}})
}

/// The versions or spans whose keys start with one of some prefixes.
pub fn under<'a>(prefixes: impl Iterator<Item = &'a str>) -> Value {
    let (whole, partial): (Vec<&str>, Vec<&str>) = prefixes.partition(|prefix| prefix.ends_with(' '));
    any(partial.into_iter().map(|prefix| json!({"prefix": {"key": prefix}})).chain([json!({"terms": {"key": whole}})]))
}

pub struct Translator<'a> {
    pub view: &'a View,
    pub when: &'a When<'a>,
    /// The view's [`hidden_prefixes`](View::hidden_prefixes).
    pub hidden: Vec<(&'a str, bool)>,
}

impl Translator<'_> {
    /// `None` if the cluster's spans cannot say which versions match.
    pub fn versions(&self, plan: &Plan<'_>) -> Option<Value> {
        Some(filtered(&self.plan(plan)?, json!({"term": {"relation": "version"}})))
    }

    /// Those that the search admits, of some versions. The spans of a URL that any takedown is about are excluded.
    pub fn spans(&self, versions: &Value) -> Value {
        let conditions = self.when.conditions.iter().map(|part| self.holds(part));
        let hidden = under(self.hidden.iter().map(|(prefix, _)| *prefix));
        let of_them = json!({"has_parent": {"parent_type": "version", "score": true, "query": versions}});
        filtered(&of_them, all(conditions.chain([self.reached(), not(hidden)])))
    }

    fn plan(&self, plan: &Plan<'_>) -> Option<Value> {
        let each = |parts: &[Plan<'_>]| parts.iter().map(|part| self.plan(part)).collect::<Option<Vec<_>>>();
        Some(match plan {
            Plan::Words(leaf) => any(leaf.fields.iter().map(|weighted| words(leaf, weighted))),
            Plan::Tag(term) => all([json!({"term": {"tags": term.value().as_str()?}})]),
            Plan::Stemmed(languages) => all([json!({"terms": {"stemmers": languages.numbers()}})]),
            // Its spans are those of all captures, the hidden ones too.
            Plan::Captures(_) if self.hidden.iter().any(|(_, is_for_always)| !is_for_always) => return None,
            Plan::Captures(query) => {
                all([json!({"has_child": {"type": "span", "query": all([self.reached(), self.holds(query)])}})])
            }
            Plan::All(parts, extras) => {
                json!({"bool": {"must": each(parts)?, "should": each(extras)?, "filter": {"match_all": {}}}})
            }
            Plan::Any(parts) => any(each(parts)?),
            Plan::Not(part) => not(self.plan(part)?),
        })
    }

    /// As [`When::reaches`], for the spans that the reader is let into.
    fn reached(&self) -> Value {
        let Period { from, to } = self.when.period;
        let is_current = all([range("first", "lte", to.0), not(json!({"exists": {"field": "next_change"}}))]);
        let in_time = any([self.stood(self.when.period)]
            .into_iter()
            .chain((self.when.is_as_of && from <= to).then_some(is_current)));
        let released = self.view.texts().released_hosts().map(|hosts| match hosts.strip_prefix('*') {
            Some("") => all([]),
            Some(domain) => json!({"term": {"domains": &domain[1..]}}),
            None => json!({"term": {"host": hosts}}),
        });
        let open = self.view.is_public().then(|| any(released.chain([json!({"term": {"public": true}})])));
        let closed: Vec<&str> = self.view.closed_intranets().collect();
        let outside = (!closed.is_empty())
            .then(|| any([not(json!({"terms": {"host": closed}})), json!({"term": {"public": true}})]));
        let [own, others] = [true, false].map(|are_seen| {
            let keys = Vec::from_iter(self.view.collection_keys(are_seen).map(|key| key.to_string()));
            (!keys.is_empty()).then(|| json!({"terms": {"collection": keys}}))
        });
        let by_host = all(open.into_iter().chain(outside).chain(others.map(not)));
        all([in_time, any(own.into_iter().chain([by_host]))])
    }

    /// As [`Span::stood_during`](crate::index::Span::stood_during).
    fn stood(&self, Period { from, to }: Period) -> Value {
        match self.when.is_monthly {
            _ if from > to => any([]),
            true => json!({"range": {"months": {"gte": Month::of(from).0, "lte": Month::of(to).0}}}),
            false => all([
                range("first", "lte", to.0),
                any([range("last", "gte", from.0), range("next_change", "gt", to.0)]),
            ]),
        }
    }

    fn holds(&self, query: &Query) -> Value {
        match query {
            Query::Filter(Filter::Years(years)) => self.stood(common(self.when.period, *years)),
            Query::Filter(Filter::Collection(name)) => {
                json!({"term": {"collection": collection_key(name).to_string()}})
            }
            Query::All(parts) => all(parts.iter().map(|part| self.holds(part))),
            Query::Any(parts) => any(parts.iter().map(|part| self.holds(part))),
            Query::Not(part) => not(self.holds(part)),
            Query::Words(_) | Query::Filter(_) => all([]),
        }
    }
}

fn range(field: &str, relation: &str, bound: i64) -> Value {
    json!({"range": {field: {relation: bound}}})
}

fn words(leaf: &Leaf, weighted: &Weighted) -> Value {
    let (field, boost) = (field_of(weighted.field), leaf.idf * weighted.weight);
    let tokens: Vec<String> = leaf.folded.iter().map(|word| token(word)).collect();
    let typed = match tokens.split_last().filter(|_| leaf.is_prefix) {
        None => json!({"match_phrase": {field: {"query": tokens.join(" "), "boost": boost}}}),
        // It cannot count how often a prefix stands, so that scores as once.
        Some((prefix, [])) => json!({"prefix": {field: {"value": prefix, "boost": boost / (1.0 + SATURATION)}}}),
        Some((prefix, exact)) => {
            let last = json!({"span_multi": {"match": {"prefix": {field: prefix}}}});
            let clauses: Vec<Value> =
                exact.iter().map(|word| json!({"span_term": {field: word}})).chain([last]).collect();
            json!({"span_near": {"clauses": clauses, "slop": 0, "in_order": true, "boost": boost}})
        }
    };
    let others = weighted.other_forms.iter().map(|form| {
        // What one such word scores against one as it was typed.
        let share = OTHER_FORM * (1.0 + SATURATION) / (OTHER_FORM + SATURATION);
        let term = json!({"term": {field: {"value": form.term.value().as_str(), "boost": boost * share}}});
        match form.kind {
            FormKind::Bare(stemmers) => filtered(&term, json!({"terms": {"stemmers": stemmers.numbers()}})),
            FormKind::Word | FormKind::Stem { .. } => term,
        }
    });
    // One clause for them all, as their number is limited. It cannot count them, so they score as one.
    let compounds: Vec<_> = weighted.compounds.iter().map(|term| term.value().as_str().map(String::from)).collect();
    let compounds = json!({"terms": {field: compounds, "boost": boost * PART / (PART + SATURATION)}});
    let others = others.chain((!weighted.compounds.is_empty()).then_some(compounds));
    json!({"dis_max": {"queries": Vec::from_iter(others.chain([typed])), "tie_breaker": FURTHER_FORMS}})
}
