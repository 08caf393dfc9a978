//! What was added, changed and removed under a prefix: between two times, or most lately.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use url::Url;
use yearbook_formats::surt::{MatchType, surt};
use yearbook_formats::time::{Month, Period, Timestamp};

use super::history::{Crawl, Difference, difference};
use super::site_tree::FileFilter;
use crate::access::rules::UrlPattern;
use crate::access::view::View;
use crate::error::Result;
use crate::index::BlockChange;
use crate::index::page_history::pages_of;
use crate::store::capture::{Capture, CaptureClass, Location};
use crate::store::names::is_imported;

/// What happened to a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    /// It has other content.
    Changed,
    /// It has content, and had none.
    Added,
    /// It is gone, is refused, or redirects.
    Removed,
    /// A menu, sidebar or footer changed across the site. The page is an example.
    Template,
}

/// A page that differs between two captures.
#[derive(Clone, Debug)]
pub struct PageChange {
    /// How it differs.
    pub kind: ChangeKind,
    /// `None` if the URL had not been captured.
    pub before: Option<Capture>,
    /// The capture that showed the change.
    pub after: Capture,
    /// For a change to a template, on how many pages it was the only change. Otherwise it is 1.
    pub pages: usize,
}

/// Which pages a list of changes has.
struct Scope {
    files: FileFilter,
    /// Those of its keys.
    prefixes: Vec<String>,
    until: Timestamp,
}

impl Scope {
    fn new(prefix: &Url, files: FileFilter, until: Timestamp) -> Self {
        Self { files, prefixes: MatchType::Prefix.prefixes(prefix), until }
    }
}

/// Keeps one example of each change to a template.
#[derive(Default)]
struct TemplateChanges {
    examples: Vec<PageChange>,
    /// The SURT of each.
    keys: Vec<String>,
    /// The position of each change's example. A notice can come back, so they are told apart by their months.
    shown: HashMap<(BlockChange, Option<Month>), usize>,
    months: BTreeSet<Month>,
}

impl TemplateChanges {
    fn add(&mut self, page: PageChange, blocks: &[BlockChange], month: Option<Month>) {
        let (next, key) = (self.examples.len(), Url::parse(&page.after.url).map(|url| surt(&url)).unwrap_or_default());
        self.months.extend(month);
        let positions = blocks.iter().map(|&block| *self.shown.entry((block, month)).or_insert(next));
        for position in positions.collect::<BTreeSet<usize>>() {
            match self.examples.get_mut(position) {
                // Whichever page comes first, the example is the same each time.
                Some(example) if key < self.keys[position] => {
                    (*example, self.keys[position]) =
                        (PageChange { pages: example.pages + 1, ..page.clone() }, key.clone());
                }
                Some(example) => example.pages += 1,
                None => {
                    self.examples.push(page.clone());
                    self.keys.push(key.clone());
                }
            }
        }
    }
}

impl PageChange {
    /// The side that has content; the later, if both have.
    pub fn content(&self) -> &Capture {
        self.before.as_ref().filter(|_| self.kind == ChangeKind::Removed).unwrap_or(&self.after)
    }
}

/// Visits each page under a prefix that did not say at the later time what it said at the earlier, by key, and then
/// each change to a template.
pub fn between(
    view: &View,
    prefix: &Url,
    [earlier, later]: [Timestamp; 2],
    files: FileFilter,
    mut take: impl FnMut(PageChange),
) -> Result<()> {
    let (mut templates, scope) = (TemplateChanges::default(), Scope::new(prefix, files, later));
    view.each_changed(&scope.prefixes, [earlier, later], |captures| {
        for history in pages_of(captures) {
            let said = |time| history.iter().rfind(|capture| capture.time <= time && capture.is_conclusive());
            match said(later).map(|after| page_change(view, said(earlier), after, &scope)).transpose()?.flatten() {
                Some((page, blocks)) if page.kind == ChangeKind::Template => templates.add(page, &blocks, None),
                Some((page, _)) => take(page),
                None => {}
            }
        }
        Ok(())
    })?;
    templates.examples.sort_by_key(|example| std::cmp::Reverse(example.pages));
    templates.examples.into_iter().for_each(take);
    Ok(())
}

/// The pages among some URLs whose main content one crawl found changed, added or removed, within a period. A page that
/// is back has its last content as the earlier side. What was imported of the time `since` is passed over, or its
/// changes would be no crawl's.
pub fn found_by(
    view: &View,
    urls: &UrlPattern,
    crawl: &str,
    period: Period,
    since: Timestamp,
) -> Result<Vec<PageChange>> {
    let (scope, mut found) =
        (Scope { files: FileFilter::ForReading, prefixes: urls.prefixes(), until: period.to }, Vec::new());
    let id = Some(Crawl::fingerprint(crawl.as_bytes()));
    view.each_changed(&scope.prefixes, [Timestamp(period.from.0 - 1), period.to], |captures| {
        for mut history in pages_of(captures) {
            history.retain(|own| own.is_conclusive() && !(own.time >= since && is_imported(&own.location.warc)));
            let is_its_own = |capture: &Capture| period.contains(capture.time) && Crawl::of(view, capture).id == id;
            let Some((first, last)) =
                history.iter().position(is_its_own).zip(history.iter().rfind(|own| is_its_own(own)))
            else {
                continue;
            };
            let change = page_change(view, history[..first].last(), last, &scope)?.map(|(page, _)| page);
            let before = history[..first].iter().rfind(|own| own.class() == CaptureClass::Content).cloned();
            found.extend(
                change.filter(|page| page.kind != ChangeKind::Template).map(|page| PageChange { before, ..page }),
            );
        }
        Ok(())
    })?;
    Ok(found)
}

/// The last so many changes under a prefix, newest first.
pub fn latest(view: &View, prefix: &Url, files: FileFilter, limit: usize) -> Result<Vec<PageChange>> {
    let (mut latest, mut templates) = (BTreeMap::new(), TemplateChanges::default());
    let scope = Scope::new(prefix, files, Period::ALWAYS.to);
    let order = |page: &PageChange| (page.after.time, page.after.location.clone());
    // The pages of a change to a template are counted by the month.
    let month_of_the_last = |latest: &BTreeMap<(Timestamp, Location), PageChange>| {
        latest.first_key_value().filter(|_| latest.len() >= limit).map(|((time, _), _)| Month::of(*time))
    };
    view.each_lately_changed(&scope.prefixes, |captures| {
        for mut history in pages_of(captures) {
            history.retain(Capture::is_conclusive);
            for (position, after) in history.iter().enumerate().rev() {
                if month_of_the_last(&latest) > Some(Month::of(after.time)) {
                    break;
                }
                match page_change(view, history[..position].last(), after, &scope)? {
                    Some((page, blocks)) if page.kind == ChangeKind::Template => {
                        templates.add(page, &blocks, Some(Month::of(after.time)));
                    }
                    Some((page, _)) => _ = latest.insert(order(&page), page),
                    None => {}
                }
                if latest.len() > limit {
                    latest.pop_first();
                }
            }
        }
        Ok(match month_of_the_last(&latest).zip(latest.first_key_value()) {
            Some((month, _)) if templates.months.contains(&month) => (month.period().from, Location::default()),
            Some((_, (last, _))) => last.clone(),
            None => (Period::ALWAYS.from, Location::default()),
        })
    })?;
    latest.extend(templates.examples.into_iter().map(|page| (order(&page), page)));
    Ok(latest.into_values().rev().take(limit).collect())
}

/// The gap before the last crawl by some time, to judge by the first pages under a prefix. It starts with all time
/// if there was no crawl before. `None` if nothing had been captured.
pub fn before_the_last_crawl(view: &View, prefix: &Url, by: Timestamp) -> Result<Option<Period>> {
    const SAMPLE: usize = 200;
    let mut histories: Vec<Vec<Timestamp>> = Vec::new();
    for row in view.index().walk_all(MatchType::Prefix.prefixes(prefix), Period::ALWAYS.from) {
        let times = |page: Vec<Capture>| page.iter().map(|own| own.time).filter(|time| *time <= by).collect::<Vec<_>>();
        histories.extend(pages_of(row?.1).into_iter().map(times).filter(|times| !times.is_empty()));
        if histories.len() >= SAMPLE {
            break;
        }
    }
    // Medians, since some pages are new, some are long gone, and some were captured by themselves since.
    let median = |back: usize| {
        let mut times: Vec<Timestamp> =
            histories.iter().filter_map(|times| times.iter().nth_back(back).copied()).collect();
        times.sort_unstable();
        times.get(times.len() / 2).copied()
    };
    let Some(last) = median(0) else { return Ok(None) };
    let earlier = median(1).filter(|earlier| *earlier < last).unwrap_or(Period::ALWAYS.from);
    let mut between: Vec<Timestamp> =
        histories.concat().into_iter().filter(|time| (earlier..=last).contains(time)).collect();
    between.push(earlier);
    between.sort_unstable();
    Ok(between.windows(2).map(|pair| Period { from: pair[0], to: pair[1] }).max_by_key(|gap| gap.to.0 - gap.from.0))
}

/// With the blocks that changed, if only a template did.
fn page_change(
    view: &View,
    before: Option<&Capture>,
    after: &Capture,
    scope: &Scope,
) -> Result<Option<(PageChange, Vec<BlockChange>)>> {
    let has_content = |capture: &Capture| capture.class() == CaptureClass::Content;
    let (kind, blocks) = match (before.filter(|before| has_content(before)), has_content(after)) {
        (None, true) => (ChangeKind::Added, Vec::new()),
        (Some(_), false) => (ChangeKind::Removed, Vec::new()),
        (Some(before), true) => match difference(view.records(), before, after)? {
            Difference::Content => (ChangeKind::Changed, Vec::new()),
            Difference::Template(blocks) => (ChangeKind::Template, blocks),
            Difference::None => return Ok(None),
        },
        (None, false) => return Ok(None),
    };
    // A crawl may reach a variant before its canonical page, so that one may come until the next side's time.
    let is_listed = |capture: &Capture, to: Timestamp| -> Result<bool> {
        let period = Period { from: capture.time, to };
        Ok(has_content(capture) && scope.files.include(view, capture, &scope.prefixes, period)?)
    };
    let is_a_page =
        is_listed(after, scope.until)? || before.map_or(Ok(false), |before| is_listed(before, after.time))?;
    let page = PageChange { kind, before: before.cloned(), after: after.clone(), pages: 1 };
    Ok(is_a_page.then_some((page, blocks)))
}
