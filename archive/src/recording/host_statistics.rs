//! What one crawl found on a host, counted against what stood there before it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::surt::surt;
use yearbook_formats::time::{Period, Timestamp};

use crate::access::rules::InForce;
use crate::error::Result;
use crate::index::captures::{CaptureFilter, CaptureIndex};
use crate::index::page_history::pages_of;
use crate::index::unfiltered::Unfiltered;
use crate::query::history::{Difference, difference};
use crate::query::variants::{Identity, representatives};
use crate::store::capture::{Capture, CaptureClass};

/// Of pages and documents, without their variants. A page whose markup alone differs is unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PageCounts {
    /// They have content, and had none.
    pub new: u64,
    /// They have other main content.
    pub changed: u64,
    /// They differ only in a menu, sidebar or footer that changed across the site.
    pub template_only: u64,
    /// They have the same content.
    pub unchanged: u64,
    /// They had content, and have none.
    pub removed: u64,
}

/// What one crawl found on one host.
#[derive(Debug, Default)]
pub struct HostStatistics {
    /// Against what stood there before.
    pub pages: PageCounts,
    /// The most pages that have changed to one and the same text, and one of them.
    pub alike: Option<(u64, Arc<str>)>,
    /// The removed pages whose text no new page has.
    pub gone: Vec<Arc<str>>,
    /// Pages that stood since the baseline, and that the curator's rules have kept from this crawl.
    pub excluded: u64,
}

/// The crawl to be counted.
pub struct CrawlToCount<'a> {
    /// Its name.
    pub collection: &'a str,
    /// From its start to its end.
    pub period: Period,
    /// When the crawl began that it is held against.
    pub baseline: Timestamp,
    /// The crawl before may have ended within this one's first second, and this distinguishes their captures.
    pub was_fetched: &'a dyn Fn(&str) -> bool,
    /// Whether the curator's rules keep a URL from it.
    pub is_excluded: &'a dyn Fn(&str) -> bool,
}

/// Changed pages by what they now say.
#[derive(Default)]
struct Likeness {
    groups: HashMap<u64, (u64, Arc<str>)>,
    /// From one wording to another. Pages that differed only by numbers before have not become alike.
    shifts: HashSet<[u64; 2]>,
}

impl Likeness {
    fn add(&mut self, view: &Unfiltered, before: &Capture, now: &Capture) -> Result<()> {
        let shift = wording(view, before)?.zip(wording(view, now)?);
        let wording = shift.filter(|&(old, new)| old != new && self.shifts.insert([old, new])).map(|(_, new)| new);
        for key in view.records.text_hash(now)?.into_iter().chain(wording) {
            self.groups.entry(key).or_insert((0, now.url.clone())).0 += 1;
        }
        Ok(())
    }
}

/// A hash of a page's words, less those that a notice varies: any with a digit, as a request's id has, or with a slash.
pub(super) fn wording(view: &Unfiltered, capture: &Capture) -> Result<Option<u64>> {
    let Some((segment, document)) = capture.version.map(|id| view.snapshot.version(id)).transpose()?.flatten() else {
        return Ok(None);
    };
    let stored = segment.contents.stored(document)?;
    let words = stored.body.split_whitespace().chain(stored.asides.split_whitespace());
    let steady = words.filter(|word| !word.contains(|letter: char| letter.is_ascii_digit() || letter == '/'));
    let steady: String = steady.collect();
    Ok((!steady.is_empty()).then(|| fingerprint(&[steady.as_bytes()])))
}

impl PageCounts {
    /// Those that had content.
    pub fn with_content(&self) -> u64 {
        self.new + self.kept()
    }

    /// Those that had content before, too.
    pub fn kept(&self) -> u64 {
        self.changed + self.template_only + self.unchanged
    }
}

impl std::iter::Sum for PageCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            new: a.new + b.new,
            changed: a.changed + b.changed,
            template_only: a.template_only + b.template_only,
            unchanged: a.unchanged + b.unchanged,
            removed: a.removed + b.removed,
        })
    }
}

/// Leaves out POSTs, and applies the outages but no other rule. A crawl goes on while the rules are lost, and is then counted without them.
struct OutageFilter<'a>(Option<&'a InForce>);

impl CaptureFilter for OutageFilter<'_> {
    fn visible(&self, key: &str, mut history: Vec<Capture>) -> Result<Vec<Capture>> {
        history.retain(|capture| !capture.is_post());
        self.0.inspect(|rules| rules.mark_outages(key, &mut history));
        Ok(history)
    }
}

/// A capture that has content which people read.
#[derive(Clone, Copy)]
struct Page<'a> {
    capture: &'a Capture,
    identity: Option<Identity>,
}

impl<'a> Page<'a> {
    fn of(view: &Unfiltered, capture: Option<&'a Capture>) -> Result<Option<Self>> {
        let Some(capture) = capture.filter(|own| own.class() == CaptureClass::Content && own.is_read()) else {
            return Ok(None);
        };
        let version = capture.version.map(|id| view.snapshot.version(id)).transpose()?.flatten();
        let identity = version.and_then(|(segment, document)| Identity::of(&segment.versions, document));
        let is_a_card = version.is_some() && identity.is_none();
        Ok((!is_a_card).then_some(Self { capture, identity }))
    }
}

/// What a crawl found of one page.
enum Outcome {
    /// With the hash of its text.
    New(Option<u64>),
    Changed,
    TemplateOnly,
    Unchanged,
    Removed(Option<u64>, Arc<str>),
    Excluded,
    Unseen,
}

/// An outcome, with what its page was before the crawl and in it.
type Row = (Outcome, [Option<Identity>; 2]);

/// Whether the page of a row was a variant whenever it had content. A page that has become one has changed.
fn variants_among(rows: &[Row]) -> impl Fn(usize) -> bool {
    let variants = [0, 1].map(|time| {
        representatives(rows.iter().zip(0..).filter_map(move |((_, identities), row)| Some((row, identities[time]?))))
    });
    move |row| {
        let mut times = rows[row].1.iter().zip(&variants).filter(|(identity, _)| identity.is_some()).peekable();
        times.peek().is_some() && times.all(|(_, variants)| variants.contains_key(&(row as u64)))
    }
}

/// It counts what is hidden too, or a takedown would look like a loss.
pub(crate) fn count(
    view: &Unfiltered,
    rules: Option<&InForce>,
    host: &str,
    crawl: &CrawlToCount<'_>,
) -> Result<HostStatistics> {
    let (mut rows, mut likeness) = (Vec::<Row>::new(), Likeness::default());
    let key = Url::parse(&format!("http://{host}/")).map(|url| surt(&url)).unwrap_or_default();
    let counts = |capture: &Capture| *capture.collection == *crawl.collection && capture.is_conclusive();
    let is_its_own = |capture: &Capture, later: &[Capture]| {
        let is_the_last = || later.iter().all(|other| !crawl.period.contains(other.time));
        crawl.period.contains(capture.time)
            && counts(capture)
            && (capture.time > crawl.period.from || (is_the_last() && (crawl.was_fetched)(&capture.url)))
    };
    let is_of_the_host = |capture: &&Capture| {
        Url::parse(&capture.url).is_ok_and(|url| url.host_str() == Some(host) && url.path() != "/robots.txt")
    };
    let prefixes = [")", ":"].map(|suffix| key.replace(")/", suffix));
    let filter = OutageFilter(rules);
    for row in
        CaptureIndex::new(&view.snapshot, &filter).walk_all(prefixes.into(), crawl.baseline.min(crawl.period.from))
    {
        for history in pages_of(row?.1) {
            let Some(position) = (0..history.len()).rfind(|&at| is_its_own(&history[at], &history[at + 1..])) else {
                let last = history.iter().rfind(|capture| counts(capture)).filter(is_of_the_host);
                if let Some(Page { capture, identity }) =
                    Page::of(view, last.filter(|last| last.time >= crawl.baseline))?
                {
                    let outcome = if (crawl.is_excluded)(&capture.url) { Outcome::Excluded } else { Outcome::Unseen };
                    rows.push((outcome, [identity, None]));
                }
                continue;
            };
            let Some(last) = Some(&history[position]).filter(is_of_the_host) else { continue };
            let before = Page::of(view, history[..position].iter().rfind(|capture| capture.is_conclusive()))?;
            let now = Page::of(view, Some(last))?;
            let outcome = match (before.map(|page| page.capture), now.is_some()) {
                (None, false) => continue,
                (None, true) => Outcome::New(view.records.text_hash(last)?),
                (Some(before), false) => Outcome::Removed(view.records.text_hash(before)?, last.url.clone()),
                (Some(before), true) => match difference(&view.records, before, last)? {
                    Difference::None => Outcome::Unchanged,
                    Difference::Template(_) => Outcome::TemplateOnly,
                    Difference::Content => {
                        likeness.add(view, before, last)?;
                        Outcome::Changed
                    }
                },
            };
            rows.push((outcome, [before, now].map(|page| page?.identity)));
        }
    }
    Ok(HostStatistics { alike: likeness.groups.into_values().max(), ..tally(&rows) })
}

fn tally(rows: &[Row]) -> HostStatistics {
    let (mut statistics, is_a_variant) = (HostStatistics::default(), variants_among(rows));
    let new_text = |(outcome, _): &Row| if let Outcome::New(text) = outcome { Some(*text) } else { None };
    let new_texts: HashSet<Option<u64>> = rows.iter().filter_map(new_text).collect();
    for (_, (outcome, _)) in rows.iter().enumerate().filter(|(row, _)| !is_a_variant(*row)) {
        let pages = &mut statistics.pages;
        match outcome {
            Outcome::New(_) => pages.new += 1,
            Outcome::Changed => pages.changed += 1,
            Outcome::TemplateOnly => pages.template_only += 1,
            Outcome::Unchanged => pages.unchanged += 1,
            Outcome::Removed(text, url) => {
                pages.removed += 1;
                statistics.gone.extend((!new_texts.contains(text)).then(|| url.clone()));
            }
            Outcome::Excluded => statistics.excluded += 1,
            Outcome::Unseen => {}
        }
    }
    statistics
}
