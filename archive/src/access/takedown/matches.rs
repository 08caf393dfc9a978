//! Captures that are hidden for having the content of a takedown, and that no curator has reviewed yet.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::access::filter::AccessFilter;
use crate::access::rules::{Effect, Relation, Rule};
use crate::error::Result;

/// Captures of one URL that a rule hides, though it does not name them.
#[derive(Clone, Debug, Serialize)]
pub struct ImpliedMatch {
    /// Where they are.
    pub url: String,
    /// How many.
    pub captures: usize,
    /// Why the rule hides them.
    pub relation: Relation,
    /// The id of the rule's order.
    pub rule: String,
    /// What that order named.
    pub original: String,
    /// The order erased this content, which is now stored again.
    pub was_erased: bool,
}

impl ImpliedMatch {
    /// Whether it should be looked at: it has a takedown's content, and came after the preview.
    fn is_news(&self, about: &[&Rule]) -> bool {
        matches!(self.relation, Relation::Copy | Relation::Variant)
            && (self.was_erased || about.iter().all(|rule| rule.id != self.rule))
    }
}

impl std::fmt::Display for ImpliedMatch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { url, captures, relation, original, .. } = self;
        let (plural, stored) =
            (if *captures == 1 { "" } else { "s" }, if self.was_erased { ", not erased," } else { "" });
        write!(out, "{url}: {captures} capture{plural} hidden{stored} with {original} ({relation})")
    }
}

pub(super) fn unreviewed(filter: &AccessFilter) -> Result<Vec<ImpliedMatch>> {
    let mut matches = Vec::new();
    for key in filter.coverage()?.map_or(Ok(Default::default()), |coverage| coverage.keys(&filter.all.snapshot))? {
        let about = filter.rules.about_key(&key);
        matches.extend(under(filter, &key)?.into_iter().filter(|found| found.is_news(&about)));
    }
    Ok(matches)
}

pub(super) fn under(filter: &AccessFilter, key: &str) -> Result<Vec<ImpliedMatch>> {
    let (Some(coverage), mut matches) = (filter.coverage()?, BTreeMap::new()) else { return Ok(Vec::new()) };
    for capture in filter.all.index().captures_under(key)? {
        let reasons: BTreeMap<_, _> =
            coverage.reasons(key, &capture).into_iter().map(|(relation, rule)| ((&rule.id, relation), rule)).collect();
        for ((id, relation), rule) in reasons {
            let new = || ImpliedMatch {
                url: capture.url.to_string(),
                captures: 0,
                relation,
                rule: id.clone(),
                original: rule.copy_of.as_ref().unwrap_or(&rule.urls).to_string(),
                was_erased: rule.effect == Effect::Erased,
            };
            matches.entry((id, relation)).or_insert_with(new).captures += 1;
        }
    }
    Ok(matches.into_values().collect())
}
