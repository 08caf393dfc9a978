//! What is hidden for having the content of a takedown, and has not been before a curator's eyes.

use std::collections::BTreeMap;

use serde::Serialize;
use url::Url;

use super::implied::key_of;
use crate::custody::{Relation, Rule};
use crate::{Archive, Reader, Result, View};

/// Captures of one URL that a rule hides, though it does not name them.
#[derive(Clone, Debug, Serialize)]
pub struct Match {
    pub url: String,
    pub captures: usize,
    pub relation: Relation,
    /// The id of the rule's order.
    pub rule: String,
    /// What that order named.
    pub original: String,
    /// The order erased this content, which is now stored again.
    pub was_erased: bool,
}

impl Match {
    /// Whether it should be looked at: it has a takedown's content, and came after the preview.
    fn is_news(&self, about: &[&Rule]) -> bool {
        matches!(self.relation, Relation::Copy | Relation::Variant)
            && (self.was_erased || about.iter().all(|rule| rule.id != self.rule))
    }
}

impl std::fmt::Display for Match {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { url, captures, relation, original, .. } = self;
        let (plural, stored) =
            (if *captures == 1 { "" } else { "s" }, if self.was_erased { ", not erased," } else { "" });
        write!(out, "{url}: {captures} capture{plural} hidden{stored} with {original} ({relation})")
    }
}

impl Archive {
    /// The URLs at which a takedown's content has turned up since its order, or which its preview could not list.
    pub fn later_matches(&self) -> Result<Vec<Match>> {
        let (view, rules, mut matches) = (self.view(Reader::Staff)?, self.rules()?, Vec::new());
        for key in view.cover()?.map_or(Ok(Default::default()), |cover| cover.keys(&view.snapshot))? {
            let about = rules.about_key(&key);
            matches.extend(view.matches_under(&key)?.into_iter().filter(|found| found.is_news(&about)));
        }
        Ok(matches)
    }

    /// Why captures of a URL are hidden that no rule names.
    pub fn matches_of(&self, url: &Url) -> Result<Vec<Match>> {
        self.view(Reader::Staff)?.matches_under(&key_of(url.as_str()))
    }
}

impl View {
    fn matches_under(&self, key: &str) -> Result<Vec<Match>> {
        let (Some(cover), mut matches) = (self.cover()?, BTreeMap::new()) else { return Ok(Vec::new()) };
        for capture in self.unfiltered().captures_under(key)? {
            let reasons: BTreeMap<_, _> =
                cover.reasons(key, &capture).into_iter().map(|(relation, rule)| ((&rule.id, relation), rule)).collect();
            for ((id, relation), rule) in reasons {
                let new = || Match {
                    url: capture.url.to_string(),
                    captures: 0,
                    relation,
                    rule: id.clone(),
                    original: rule.copy_of.as_ref().unwrap_or(&rule.urls).to_string(),
                    was_erased: rule.effect == crate::Effect::Erased,
                };
                matches.entry((id, relation)).or_insert_with(new).captures += 1;
            }
        }
        Ok(matches.into_values().collect())
    }
}
