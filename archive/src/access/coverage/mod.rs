//! All that the rules imply for one snapshot. It is derived, so it binds what a crawl, an import or a restore brings
//! from the moment that can be seen, and it needs no write.

pub mod content;
pub mod implied;
pub mod renderings;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock, Weak};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use tantivy::index::SegmentId;
use yearbook_formats::digest::Sha1;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Timestamp;

use super::rules::{InForce, Relation, Rule};
use crate::error::Result;
use crate::index::unfiltered::Unfiltered;
use crate::index::{FIELDS, Segment, Snapshot, Span, keys_among};
use crate::store::capture::Capture;
use content::{path_of, versions_of};
use implied::{Implied, key_of, up_to_its_space};
use renderings::{Scrutiny, built_from, data_of};

/// So many recomputed spans are kept, at 48 bytes each.
const MAX_KEPT_SPANS: usize = 1_000_000;

/// The last cover that was made. The next is made from it.
#[derive(Default)]
pub struct CoverageCache(Mutex<Option<Arc<Coverage>>>);

pub struct Coverage {
    rules: Arc<InForce>,
    snapshot: Weak<Snapshot>,
    segments: HashSet<SegmentId>,
    /// By position among the takedowns, as are the numbers in the maps below.
    implied: HashMap<usize, Arc<Implied>>,
    by_digest: HashMap<Sha1, Vec<usize>>,
    by_version: HashMap<u64, Vec<usize>>,
    related: HashMap<String, HashMap<Timestamp, Vec<(Relation, usize)>>>,
    /// The keys, up to their spaces, that have its bytes and no text. They are found when they are first needed.
    bare: OnceLock<BTreeSet<String>>,
    /// The ids of orders, each with a key that it spares.
    spared: HashSet<(String, String)>,
    /// The keys, up to their spaces, of which it may hide some versions.
    pub pages: BTreeSet<String>,
    /// The same for covers that hide the same keys.
    pub fingerprint: u64,
    spans: Mutex<KeptSpans>,
}

/// For some pages, the spans of what is not hidden, by version.
#[derive(Default)]
struct KeptSpans {
    by_page: HashMap<u64, Arc<[Span]>>,
    count: usize,
}

impl CoverageCache {
    pub fn of(&self, everything: &Unfiltered, rules: &Arc<InForce>) -> Result<Arc<Coverage>> {
        let mut last = self.0.lock();
        let earlier = last.clone().filter(|coverage| Arc::ptr_eq(&coverage.rules, rules));
        match earlier {
            Some(coverage) if coverage.snapshot.ptr_eq(&Arc::downgrade(&everything.snapshot)) => Ok(coverage),
            _ => Ok(last.insert(Coverage::new(everything, rules, earlier.as_deref())?.into()).clone()),
        }
    }
}

impl Coverage {
    fn new(view: &Unfiltered, rules: &Arc<InForce>, earlier: Option<&Self>) -> Result<Self> {
        let mut coverage = Self {
            rules: rules.clone(),
            snapshot: Arc::downgrade(&view.snapshot),
            segments: view.snapshot.segments().map(|segment| segment.reader.segment_id()).collect(),
            implied: HashMap::default(),
            by_digest: HashMap::default(),
            by_version: HashMap::default(),
            related: HashMap::default(),
            bare: OnceLock::new(),
            spared: HashSet::default(),
            pages: BTreeSet::new(),
            fingerprint: 0,
            spans: Mutex::default(),
        };
        let is_new = |id| earlier.is_none_or(|earlier| !earlier.segments.contains(&id));
        let new: Vec<_> = view.snapshot.segments().filter(|segment| is_new(segment.reader.segment_id())).collect();
        for (position, rule) in rules.active() {
            if rule.relation == Relation::Rendering {
                let key = surt(&rule.urls.url) + " ";
                rule.listed.iter().for_each(|&time| coverage.relate(&key, time, Relation::Rendering, position));
                continue;
            }
            let mut known = earlier.and_then(|earlier| earlier.implied.get(&position)).cloned();
            for segment in &new {
                known = known.map_or(Ok(None), |own| own.is_touched_by(segment).map(|is| (!is).then_some(own)))?;
            }
            let implied = known.map_or_else(|| Implied::of(view, rules, rule).map(Arc::new), Ok)?;
            coverage.add(position, rule, implied);
        }
        if view.snapshot.segments().any(|segment| segment.has_under(FIELDS.needs, "").unwrap_or(true)) {
            let has_the_same = |earlier: &&Self| {
                coverage.by_digest.keys().all(|digest| earlier.by_digest.contains_key(digest))
                    && earlier.has_bare_bytes() == coverage.has_bare_bytes()
            };
            let bare = match earlier.filter(has_the_same).and_then(|earlier| earlier.bare.get()) {
                Some(known) => known | &coverage.bare_keys(new.into_iter())?,
                None => coverage.bare_keys(view.snapshot.segments())?,
            };
            coverage.follow_matches(view, &bare | &coverage.pages)?;
            coverage.bare = bare.into();
        }
        let mut hasher = DefaultHasher::new();
        coverage.prefixes().for_each(|prefix| prefix.hash(&mut hasher));
        Ok(Self { fingerprint: hasher.finish(), ..coverage })
    }

    fn add(&mut self, position: usize, rule: &Rule, implied: Arc<Implied>) {
        implied.digests.iter().for_each(|&digest| self.by_digest.entry(digest).or_default().push(position));
        implied.versions.iter().for_each(|&id| self.by_version.entry(id).or_default().push(position));
        let own = rule.urls.prefixes();
        self.pages.extend(implied.pages.iter().filter(|key| !own.iter().any(|own| key.starts_with(own))).cloned());
        implied.related.iter().for_each(|(key, time, relation)| self.relate(key, *time, *relation, position));
        self.spared.extend(rule.spared.iter().map(|url| (rule.id.clone(), surt(url) + " ")));
        self.implied.insert(position, implied);
    }

    /// Renderings and data go with a capture that is hidden for its content, as with one that is named.
    fn follow_matches(&mut self, view: &Unfiltered, keys: BTreeSet<String>) -> Result<()> {
        let mut matches = HashMap::<(String, usize), HashSet<Timestamp>>::default();
        for key in keys {
            if !view.snapshot.needs_for(&key)?.is_empty() || !view.snapshot.needs_of(&key)?.is_empty() {
                for capture in view.index().captures_under(&key)? {
                    for (_, position) in self.binding(&key, self.with_the_content_of(&capture)) {
                        matches.entry((key.clone(), position)).or_default().insert(capture.time);
                    }
                }
            }
        }
        let rules = self.rules.clone();
        let all: HashSet<_> =
            matches.iter().flat_map(|((key, _), times)| times.iter().map(move |time| (key, *time))).collect();
        let is_down = |key: &str, time| all.contains(&(&up_to_its_space(key), time)) || rules.names(key, time);
        for ((key, position), times) in &matches {
            for need in built_from(view, key, &|_, time| times.contains(&time), false, Scrutiny::Types)? {
                self.relate(&up_to_its_space(&need.page), need.time, Relation::Rendering, *position);
            }
            let needs = view.snapshot.needs_of(key)?.into_iter().filter(|need| times.contains(&need.time));
            for capture in data_of(view, needs.collect(), None, &is_down, Scrutiny::Types)?.own {
                self.relate(&key_of(&capture.url), capture.time, Relation::Data, *position);
            }
        }
        Ok(())
    }

    fn relate(&mut self, key: &str, time: Timestamp, relation: Relation, position: usize) {
        self.related.entry(key.into()).or_default().entry(time).or_default().push((relation, position));
        self.pages.insert(key.into());
    }

    /// What the keys start with of which anything is hidden, each with whether all of it is.
    pub fn prefixes(&self) -> impl Iterator<Item = (&str, bool)> {
        self.rules.prefixes().chain(self.pages.iter().map(|key| (&**key, false)))
    }

    /// The rules that hide a capture, or only its rendering, though they do not name it.
    pub fn reasons(&self, key: &str, capture: &Capture) -> Vec<(Relation, &Rule)> {
        let binding = self.binding(key, self.with_the_content_of(capture)).into_iter();
        let mut reasons: Vec<_> =
            binding.map(|(relation, position)| (relation, &self.rules.rules.takedowns[position])).collect();
        if !self.related.is_empty() {
            let key = up_to_its_space(key);
            let related = self.related.get(&key).and_then(|times| times.get(&capture.time)).into_iter().flatten();
            let related = related.map(|&(relation, position)| (relation, &self.rules.rules.takedowns[position]));
            reasons.extend(related.filter(|&(relation, rule)| {
                (relation != Relation::Rendering || capture.is_rendered()) && !self.spares(rule, &key)
            }));
        }
        reasons
    }

    fn with_the_content_of(&self, capture: &Capture) -> impl Iterator<Item = &usize> {
        let by_digest = capture.with_its_first_piece().filter_map(|own| self.by_digest.get(&own.digest?));
        by_digest.chain(versions_of(capture).filter_map(|id| self.by_version.get(&id))).flatten()
    }

    /// Whether bytes with this digest would be hidden under a key.
    pub fn binds(&self, key: &str, digest: Sha1) -> bool {
        !self.binding(key, self.by_digest.get(&digest).into_iter().flatten()).is_empty()
    }

    /// Those of some rules whose content is bound under a key. At its own URLs a rule goes by its period alone.
    fn binding<'a>(&self, key: &str, positions: impl Iterator<Item = &'a usize>) -> Vec<(Relation, usize)> {
        let binding = positions.filter_map(|position| {
            let (rule, path) = (&self.rules.rules.takedowns[*position], &self.implied[position].path);
            let is_within_reach = path.as_ref().is_none_or(|path| path == path_of(key));
            let is_named = || self.rules.about_key(key).iter().any(|own| std::ptr::eq(*own, rule));
            let relation = if path.is_some() { Relation::Variant } else { Relation::Copy };
            (is_within_reach && !is_named() && !self.spares(rule, &up_to_its_space(key)))
                .then_some((relation, *position))
        });
        binding.collect()
    }

    fn spares(&self, rule: &Rule, key: &str) -> bool {
        !self.spared.is_empty() && self.spared.contains(&(rule.id.clone(), key.into()))
    }

    /// Takes what it hides out of the captures of one exact URL.
    pub fn apply(&self, key: &str, history: &mut Vec<Capture>) {
        history.retain_mut(|capture| {
            let reasons = self.reasons(key, capture);
            if !reasons.is_empty() {
                capture.drop_rendering();
            }
            reasons.iter().all(|(relation, _)| *relation == Relation::Rendering)
        });
    }

    /// The keys, up to their spaces, of which it may hide some captures. Files without text have it read the whole index.
    pub fn keys(&self, snapshot: &Snapshot) -> Result<BTreeSet<String>> {
        let bare = match self.bare.get() {
            Some(bare) => bare,
            None => self.bare_keys(snapshot.segments()).map(|bare| self.bare.get_or_init(|| bare))?,
        };
        Ok(bare | &self.pages)
    }

    fn has_bare_bytes(&self) -> bool {
        self.implied.values().any(|implied| implied.has_bare_bytes)
    }

    fn bare_keys<'a>(&self, segments: impl Iterator<Item = &'a Segment>) -> Result<BTreeSet<String>> {
        let is_needed = self.has_bare_bytes();
        let keys = keys_among(segments.filter(|_| is_needed), |segment, document| {
            segment.digest(document).is_some_and(|digest| self.by_digest.contains_key(&digest))
        })?;
        Ok(keys.iter().map(|key| up_to_its_space(key)).collect())
    }

    /// The spans of a page, by version. They are computed once, so that its versions together cost one reading of its history.
    pub fn spans(&self, page: u64, compute: impl FnOnce() -> Result<Vec<Span>>) -> Result<Arc<[Span]>> {
        if let Some(known) = self.spans.lock().by_page.get(&page) {
            return Ok(known.clone());
        }
        let mut spans = compute()?;
        spans.sort_by_key(|span| span.version);
        let KeptSpans { by_page: kept, count } = &mut *self.spans.lock();
        *count += spans.len() + 1;
        // Some go, and not all, so that a search of more than fit still finds most.
        while *count > MAX_KEPT_SPANS
            && let Some((_, old)) = kept.extract_if(|_, _| true).next()
        {
            *count -= old.len() + 1;
        }
        Ok(kept.entry(page).insert_entry(spans.into()).get().clone())
    }
}
