//! Which captures an order would cover, which rules are there already, and what would stay readable.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use yearbook_formats::quantity::count;
use yearbook_formats::surt::surt;
use yearbook_formats::time::{Period, Timestamp};

use crate::access::coverage::content::{ContentKeys, Weight, path_of, versions_of};
use crate::access::coverage::implied::{key_of, up_to_its_space};
use crate::access::coverage::renderings::{Scrutiny, built_from, data_of, is_plain_data, page_of};
use crate::access::pieces::{later_pieces, with_whole_files};
use crate::access::rules::{Effect, InForce, Relation, Rule, UrlPattern};
use crate::access::view::View;
use crate::error::{Result, catch_index_panic};
use crate::index::unfiltered::Unfiltered;
use crate::index::visits::Visit;
use crate::store::capture::Capture;

/// Of the URLs below a folder, so many are counted.
const MAX_COUNTED_BELOW: usize = 1000;
/// A rule that only hides keeps no more. It can have them from its captures.
const MAX_FINGERPRINTS: usize = 1000;

/// What a curator asks to have taken down.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TakedownOrder {
    /// What it names.
    pub urls: UrlPattern,
    /// Of the captures.
    pub period: Period,
    /// Whether it takes in the same content at any address.
    pub with_copies: bool,
}

/// The exact captures, whether or not they are hidden already.
#[derive(Debug, Default, Serialize)]
pub struct Preview {
    /// Those that the order names, with all pieces of a joined file if it names any.
    pub captures: Vec<Capture>,
    /// Those of the same paths under other queries that have the same bytes or the same text. They go too.
    pub variants: Vec<Capture>,
    /// Those at other addresses that have.
    pub copies: Vec<Capture>,
    /// What their renderings were built from, and no other page uses. It goes too.
    pub data: Vec<Capture>,
    /// The pages whose renderings were built from them. Those renderings go too, and the captures stay.
    pub renderings: Vec<Capture>,
    /// How many screenshots of other pages show them. Those go too.
    pub screenshots: u64,
    /// What their renderings were built from, and other pages use too.
    pub shared_data: Vec<Capture>,
    /// Other captures of the same URLs, outside the period, that have the same content.
    pub outside_the_period: Vec<Capture>,
    /// The takedowns that are in force for any of its URLs.
    pub rules: Vec<Rule>,
    /// What readers can still see afterwards, as phrases.
    pub still_readable: Vec<String>,
    /// All that lies below its URL, if readers can see any of that.
    pub folder: Option<String>,
    /// Why no capture is listed, if the index cannot say. A rule holds all the same.
    pub problem: Option<String>,
    #[serde(skip)]
    dependents: Vec<(Relation, UrlPattern, Period, BTreeSet<Timestamp>)>,
    #[serde(skip)]
    content: BTreeSet<String>,
}

impl Preview {
    pub(super) fn of(order: &TakedownOrder, rules: Vec<Rule>, staff: impl FnOnce() -> Result<View>) -> Self {
        let found = catch_index_panic(|| Self::find(&staff()?, order));
        Self { rules, ..found.unwrap_or_else(|error| Self { problem: Some(error.to_string()), ..Self::default() }) }
    }

    fn find(staff: &View, order: &TakedownOrder) -> Result<Preview> {
        let (view, mut preview) = (&staff.filter.all, Self::default());
        for row in view.index().walk_all(order.urls.prefixes(), Period::ALWAYS.from) {
            preview.find_the_named(&row?.1, order.period);
        }
        preview.find_the_same_content(view, order)?;
        preview.find_renderings_and_data(view, &staff.filter.rules, order)?;
        preview.count_screenshots(view, order)?;
        preview.find_what_stays(staff, order)?;
        let bound = preview.captures.iter().chain(&preview.data);
        let content = ContentKeys::of(&view.snapshot, bound, Weight::Telling)?.fingerprints();
        Ok(Preview { content, ..preview })
    }

    /// The captures that the order covers.
    pub fn covered(&self, order: &TakedownOrder) -> impl Iterator<Item = &Capture> {
        let copies = if order.with_copies { &self.copies[..] } else { &[] };
        self.captures.iter().chain(&self.variants).chain(copies).chain(&self.data)
    }

    /// What an order has done or, unless it `is_done`, would do: how much it covers, what other rules add, and what is
    /// still readable. Each is a sentence without its capital and its full stop.
    pub fn outcome(&self, order: &TakedownOrder, effect: Effect, reason: &str, is_done: bool) -> Vec<String> {
        let (TakedownOrder { urls, period, .. }, captures) = (order, self.covered(order).count());
        let (holds, covers) = if is_done { ("holds", "covers") } else { ("would hold", "would cover") };
        let renderings = Some(self.renderings.len()).filter(|pages| *pages > 0);
        let renderings =
            renderings.map(|pages| format!(" and {}", count(pages as u64, "rendering"))).unwrap_or_default();
        let mut lines = vec![match &self.problem {
            Some(problem) => {
                format!("the rule for {urls} {holds}, but its captures cannot be listed just now ({problem})")
            }
            None if captures == 0 => {
                format!(
                    "no capture matches {urls}, {period}; check the spelling. The rule {covers} any that come later"
                )
            }
            None if is_done => format!("{}{renderings}: {effect}", count(captures as u64, "capture")),
            None => format!("{}{renderings} would be {effect}", count(captures as u64, "capture")),
        }];
        lines.extend((self.screenshots > 0).then(|| {
            let verb = if is_done { ":" } else { " would be" };
            format!("{} of pages that loaded this{verb} {effect}", count(self.screenshots, "screenshot"))
        }));
        let id = Rule::new(urls.clone(), *period, effect, "", "").id;
        let longer = || self.rules.iter().filter(|rule| rule.effect.outlasts(effect));
        let stays = |rule: &&Rule| rule.id != id || rule.withstands(effect, reason);
        let (stays, shortened) = (longer().find(stays), longer().find(|rule| rule.is_named() && !stays(rule)));
        lines.extend(stays.map(|rule| format!("an earlier rule lasts longer, and stays in force: {rule}")));
        lines.extend(
            shortened.map(|rule| format!("it has the reason of a longer embargo, and so replaces that: {rule}")),
        );
        let binds_nothing = order.with_copies && captures > 0 && self.content.is_empty();
        lines.extend(
            binds_nothing.then(|| "the content is too short or too plain to be recognised in later crawls".into()),
        );
        lines.extend(
            (!self.still_readable.is_empty()).then(|| format!("still readable: {}", self.still_readable.join("; "))),
        );
        lines
    }

    /// The rules that an order makes. The first is for what it names.
    pub(crate) fn rules_for(&self, order: &TakedownOrder, effect: Effect, by: &str, reason: &str) -> Vec<Rule> {
        let is_kept = effect.erases() || (order.with_copies && self.content.len() <= MAX_FINGERPRINTS);
        let content = if is_kept { self.content.clone() } else { BTreeSet::new() };
        let named = Rule {
            copies: order.with_copies,
            content,
            ..Rule::new(order.urls.clone(), order.period, effect, by, reason)
        };
        let dependents = self.dependents.iter().map(|(relation, urls, period, listed)| Rule {
            listed: if effect.erases() || *relation == Relation::Rendering { listed.clone() } else { BTreeSet::new() },
            ..named.dependent(*relation, urls.clone(), *period)
        });
        [named.clone()].into_iter().chain(dependents).collect()
    }

    /// Notes the rule that some captures of one URL need. They are in order.
    fn depend(&mut self, relation: Relation, captures: &[Capture], is_open_ended: bool) {
        let Some(((first, last), url)) =
            captures.first().zip(captures.last()).and_then(|ends| Some((ends, ends.0.url.parse().ok()?)))
        else {
            return;
        };
        let period = Period { from: first.time, to: if is_open_ended { Period::ALWAYS.to } else { last.time } };
        self.dependents.push((relation, UrlPattern::exact(url), period, captures.iter().map(|own| own.time).collect()));
    }

    /// `history` is that of one key. Pieces outside the period need rules of their own.
    fn find_the_named(&mut self, history: &[Capture], period: Period) {
        let times = history.iter().map(|own| own.time).filter(|&time| period.contains(time));
        let times = with_whole_files(history, times.collect());
        let standing = |own: &Capture| (times.contains(&own.time), period.contains(own.time));
        for run in history.chunk_by(|a, b| standing(a) == standing(b)).filter(|run| times.contains(&run[0].time)) {
            self.captures.extend_from_slice(run);
            if !period.contains(run[0].time) {
                self.depend(Relation::Data, run, false);
            }
        }
    }

    fn find_the_same_content(&mut self, view: &Unfiltered, order: &TakedownOrder) -> Result<()> {
        let (content, mut versions) = (ContentKeys::of(&view.snapshot, &self.captures, Weight::Any)?, HashSet::new());
        for &hash in &content.texts {
            let found = view.snapshot.versions_with_text(hash)?;
            versions.extend(found.into_iter().map(|(segment, document)| segment.versions.id(document)));
        }
        let has_the_bytes = |digest: Option<_>| digest.is_some_and(|digest| content.digests.contains(&digest));
        let keys = view.snapshot.keys_where(|segment, document| {
            has_the_bytes(segment.digest(document))
                || segment.version(document).is_some_and(|id| versions.contains(&id))
        })?;
        let is_the_same = |capture: &Capture| {
            capture.is_success()
                && (has_the_bytes(capture.digest) || versions_of(capture).any(|id| versions.contains(&id)))
        };
        let (named, path) = (order.urls.prefixes(), surt(&order.urls.url));
        let listed: HashSet<_> = self.captures.iter().map(|capture| capture.location.clone()).collect();
        for key in keys.iter().map(|key| up_to_its_space(key)).collect::<BTreeSet<_>>() {
            let history = view.index().captures_under(&key)?;
            // A joined file is compared as a whole. Another that only shares a piece with it must not be erased.
            let pieces = later_pieces(&history);
            let same = history.iter().filter(|own| is_the_same(own) && !pieces.contains(&own.location));
            if named.iter().any(|prefix| key.starts_with(prefix)) {
                self.outside_the_period.extend(same.filter(|own| !listed.contains(&own.location)).cloned());
                continue;
            }
            let relation = if path_of(&key) == path_of(&path) { Relation::Variant } else { Relation::Copy };
            // A rule goes by seconds, so all that shares one with the content goes with it.
            let times = with_whole_files(&history, same.map(|own| own.time).collect());
            let runs: Vec<_> = history.chunk_by(|a, b| times.contains(&a.time) == times.contains(&b.time)).collect();
            for (run, number) in runs.iter().zip(1..).filter(|(run, _)| times.contains(&run[0].time)) {
                if relation == Relation::Variant { &mut self.variants } else { &mut self.copies }
                    .extend_from_slice(run);
                if relation == Relation::Variant || order.with_copies {
                    // A mirror that had it when it was last captured will keep following it.
                    self.depend(relation, run, order.with_copies && number == runs.len());
                }
            }
        }
        Ok(())
    }

    fn find_renderings_and_data(&mut self, view: &Unfiltered, rules: &InForce, order: &TakedownOrder) -> Result<()> {
        let covered: HashSet<(String, Timestamp)> =
            self.covered(order).map(|own| (key_of(&own.url), own.time)).collect();
        let is_down = |key: &str, time| covered.contains(&(up_to_its_space(key), time));
        let others = self.dependents.iter().flat_map(|(_, urls, ..)| urls.prefixes());
        let (mut needs, mut pages) = (Vec::new(), BTreeMap::<_, BTreeMap<_, _>>::new());
        for prefix in order.urls.prefixes().into_iter().chain(others).collect::<BTreeSet<_>>() {
            needs.extend(view.snapshot.needs_of(&prefix)?.into_iter().filter(|need| is_down(&need.page, need.time)));
            for need in built_from(view, &prefix, &is_down, false, Scrutiny::Words)? {
                let page = page_of(view, &need)?.filter(|_| !is_down(&need.page, need.time));
                pages.entry(up_to_its_space(&need.page)).or_default().extend(page.map(|page| (need.time, page)));
            }
        }
        for captures in pages.into_values().map(|by_time| Vec::from_iter(by_time.into_values())) {
            self.depend(Relation::Rendering, &captures, false);
            self.renderings.extend(captures);
        }
        let data = data_of(view, needs.clone(), Some(order.period), &is_down, Scrutiny::Lines)?;
        for captures in data.own.chunk_by(|a, b| key_of(&a.url) == key_of(&b.url)) {
            self.depend(Relation::Data, captures, order.period.to == Period::ALWAYS.to && is_plain_data(&captures[0]));
        }
        // What only other hidden pages use is hidden as well, though this order does not take it in.
        let is_hidden = |key: &str, time| is_down(key, time) || rules.names(key, time);
        (self.data, self.shared_data) = (data.own, data_of(view, needs, None, &is_hidden, Scrutiny::Lines)?.shared);
        Ok(())
    }

    fn count_screenshots(&mut self, view: &Unfiltered, order: &TakedownOrder) -> Result<()> {
        // A list need not name a POST as the index does.
        let real_key = |url: &str| path_of(&key_of(url)).to_owned();
        let covered: HashSet<_> = self.covered(order).map(|own| own.location.clone()).collect();
        let (keys, mut urls) =
            (HashSet::<_>::from_iter(self.covered(order).map(|own| real_key(&own.url))), BTreeSet::new());
        for prefix in
            order.urls.prefixes().into_iter().chain(self.dependents.iter().flat_map(|(_, urls, ..)| urls.prefixes()))
        {
            urls.extend(view.snapshot.urls_that_loaded(&prefix)?);
        }
        for url in urls {
            for visit in Visit::all(view, &url)? {
                let shots = visit.notes.iter().filter(|note| note.kind.is_a_screenshot()).count() as u64;
                if shots == 0 || visit.page.as_ref().is_some_and(|page| covered.contains(&page.location)) {
                    continue;
                }
                // A damaged list must not keep the captures from being listed.
                for loaded in visit.loaded(view).unwrap_or_default() {
                    if keys.contains(&real_key(loaded.url.as_str()))
                        && visit.given(view, &loaded.url)?.is_some_and(|given| covered.contains(&given.location))
                    {
                        self.screenshots += shots;
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// `staff` sees all that is not taken down.
    fn find_what_stays(&mut self, staff: &View, order: &TakedownOrder) -> Result<()> {
        for (captures, position) in [
            (if order.with_copies { &[][..] } else { &self.copies }, "with the same content at other URLs"),
            (&self.outside_the_period, "with the same content outside the period"),
            (&self.shared_data, "of data that other pages use too"),
        ] {
            let mut seen = HashSet::new();
            for key in captures.iter().map(|capture| key_of(&capture.url)).collect::<BTreeSet<_>>() {
                seen.extend(staff.index().captures_under(&key)?.into_iter().map(|capture| capture.location));
            }
            let readable = captures.iter().filter(|capture| seen.contains(&capture.location)).count();
            self.still_readable
                .extend((readable > 0).then(|| format!("{} {position}", count(readable as u64, "capture"))));
        }
        if let Some(folder) = order.urls.folder() {
            let below = staff.index().urls_below(&folder.url, MAX_COUNTED_BELOW)?;
            let more = if below == MAX_COUNTED_BELOW { "at least " } else { "" };
            self.still_readable.extend(
                (below > 0).then(|| format!("{more}{} below it, which {folder} takes in", count(below as u64, "URL"))),
            );
            self.folder = (below > 0).then(|| folder.to_string());
        }
        Ok(())
    }
}
