//! What one rule hides beyond the URLs that it names: its content elsewhere, its pages' data, and its data's renderings.

use foldhash::{HashMap, HashSet};
use tantivy::Term;
use tantivy::schema::Field;
use yearbook_formats::digest::Sha1;
use yearbook_formats::surt::{MatchType, surt};
use yearbook_formats::time::Timestamp;

use super::content::{ContentKeys, bound_by, path_of};
use super::renderings::{Scrutiny, built_from, data_of};
use crate::access::rules::{Effect, InForce, Relation, Rule};
use crate::error::Result;
use crate::index::unfiltered::Unfiltered;
use crate::index::{FIELDS, Segment, needs, original_key, text_terms};

#[derive(Default)]
pub struct Implied {
    /// Its content is bound only under this path, unless the rule takes in copies.
    pub path: Option<String>,
    pub digests: HashSet<Sha1>,
    pub versions: HashSet<u64>,
    /// Whether some of the digests are of files that have no text, whose URLs are therefore not among the `pages`.
    pub has_bare_bytes: bool,
    /// The keys, up to their spaces, whose versions may have its content.
    pub pages: HashSet<String>,
    /// Data and renderings, by key and time.
    pub related: Vec<(String, Timestamp, Relation)>,
    /// All of it stays true until a segment comes that has one of these prefixes or terms.
    prefixes: Vec<(Field, String)>,
    terms: Vec<Term>,
}

impl Implied {
    pub fn of(view: &Unfiltered, rules: &InForce, rule: &Rule) -> Result<Self> {
        let mut implied = Self::default();
        if rule.is_named() {
            implied.bind_content(view, rule)?;
        }
        rule.urls.prefixes().iter().try_for_each(|prefix| implied.relate(view, rules, rule, prefix))?;
        Ok(implied)
    }

    pub fn is_touched_by(&self, segment: &Segment) -> Result<bool> {
        for (field, prefix) in &self.prefixes {
            if segment.has_under(*field, prefix)? {
                return Ok(true);
            }
        }
        self.terms.iter().try_fold(false, |is_touched, term| Ok(is_touched || !segment.with_term(term)?.is_empty()))
    }

    fn bind_content(&mut self, view: &Unfiltered, rule: &Rule) -> Result<()> {
        let key = surt(&rule.urls.url);
        if !rule.copies {
            // Any other prefix takes in every query of its paths by itself.
            if rule.urls.match_type != MatchType::Exact && path_of(&key) == key {
                return Ok(());
            }
            let path = self.path.insert(path_of(&key).into());
            let [bare, queries, parameters] = [' ', '?', ';'].map(|suffix| format!("{path}{suffix}"));
            let is_alone = *path == key
                && [&queries, &parameters].iter().try_fold(true, |is_alone, prefix| {
                    view.snapshot.keys(prefix, 1).map(|keys| is_alone && keys.is_empty())
                })?;
            self.prefixes.extend([queries, parameters].map(|prefix| (FIELDS.key, prefix)));
            if is_alone {
                return Ok(());
            }
            self.prefixes.push((FIELDS.key, bare));
        } else {
            self.prefixes.extend(rule.urls.prefixes().into_iter().map(|prefix| (FIELDS.key, prefix)));
        }
        let mut content = ContentKeys::default();
        content.add_fingerprints(&rule.content);
        for row in view.index().walk_all(rule.urls.prefixes(), rule.period.from) {
            let (_, captures) = row?;
            let named = captures.iter().filter(|capture| rule.period.contains(capture.time));
            bound_by(view, rule, named, &mut content)?;
        }
        self.locate(view, content)
    }

    /// Finds the versions that have some content.
    fn locate(&mut self, view: &Unfiltered, ContentKeys { digests, texts }: ContentKeys) -> Result<()> {
        let (mut leads, mut versions) = (HashMap::default(), HashSet::default());
        for (digest, field) in digests.iter().flat_map(|own| [(own, FIELDS.original), (own, FIELDS.joined)]) {
            let term = Term::from_field_u64(field, original_key(&digest.to_string()));
            for segment in view.snapshot.segments() {
                versions.extend(segment.with_term(&term)?.into_iter().map(|document| segment.version(document)));
            }
            self.terms.extend(self.path.is_none().then_some(term));
        }
        self.has_bare_bytes = versions.contains(&None);
        for id in versions.into_iter().flatten() {
            // The same bytes have the same text wherever they are served in the same way, so that leads to their URLs.
            leads.extend(view.snapshot.version(id)?.map(|(segment, document)| (segment.versions.kin(document), false)));
        }
        leads.extend(texts.into_iter().flat_map(text_terms).map(|term| (term, true)));
        for (term, is_its_text) in leads {
            for (segment, document) in view.snapshot.all_with(&term)? {
                let key = key_of(&segment.contents.url(document)?);
                if self.path.as_ref().is_none_or(|path| path == path_of(&key)) {
                    self.versions.extend(is_its_text.then(|| segment.versions.id(document)));
                    self.pages.insert(key);
                }
            }
            self.terms.extend(self.path.is_none().then_some(term));
        }
        self.digests = digests;
        Ok(())
    }

    fn relate(&mut self, view: &Unfiltered, rules: &InForce, rule: &Rule, prefix: &str) -> Result<()> {
        self.prefixes.extend(needs::prefixes(prefix).map(|prefix| (FIELDS.needs, prefix)));
        let is_named = |_: &str, time| rule.period.contains(time);
        let built = built_from(view, prefix, &is_named, rule.effect == Effect::Erased, Scrutiny::Types)?;
        self.related.extend(built.iter().map(|need| (up_to_its_space(&need.page), need.time, Relation::Rendering)));
        if !view.snapshot.needs_for(prefix)?.is_empty() {
            self.prefixes.push((FIELDS.key, prefix.into()));
        }

        let mut needs = view.snapshot.needs_of(prefix)?;
        needs.retain(|need| rule.period.contains(need.time));
        for loaded in needs.iter().map(|need| format!("{} ", need.loaded)).collect::<HashSet<_>>() {
            let [_, users] = needs::prefixes(&loaded);
            self.prefixes.extend([(FIELDS.needs, users), (FIELDS.key, loaded)]);
        }
        let is_down = |key: &str, time| rules.names(key, time);
        for capture in data_of(view, needs, Some(rule.period), &is_down, Scrutiny::Types)?.own {
            self.related.push((key_of(&capture.url), capture.time, Relation::Data));
        }
        Ok(())
    }
}

/// What all spellings of a key have in common.
pub fn up_to_its_space(key: &str) -> String {
    key.split_inclusive(' ').next().unwrap_or_default().into()
}

/// The same for a URL.
pub fn key_of(url: &str) -> String {
    url.parse().map(|url| surt(&url) + " ").unwrap_or_default()
}
