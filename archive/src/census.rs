//! What one crawl found on a host, counted against what stood there before it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::digest::fingerprint;
use crate::view::pages_of;
use crate::{Archive, Capture, Period, Result, Standing, Timestamp, View, surt};

/// Of pages and documents. A page whose markup alone differs is unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pages {
    pub new: u64,
    pub changed: u64,
    pub unchanged: u64,
    pub removed: u64,
}

#[derive(Debug, Default)]
pub struct Census {
    pub pages: Pages,
    /// The most pages that have changed to one and the same text, and one of them.
    pub alike: Option<(u64, Arc<str>)>,
    /// The removed pages whose text no new page has.
    pub gone: Vec<Arc<str>>,
    /// Pages that stood since the baseline, and that the curator's rules have kept from this crawl.
    pub left_out: u64,
}

/// The crawl to be counted.
pub struct Counted<'a> {
    pub collection: &'a str,
    pub period: Period,
    /// When the crawl began that it is held against.
    pub baseline: Timestamp,
    /// The crawl before may have ended within this one's first second, and this tells their captures apart.
    pub was_fetched: &'a dyn Fn(&str) -> bool,
    pub is_left_out: &'a dyn Fn(&str) -> bool,
}

/// Changed pages by what they now say.
#[derive(Default)]
struct Likeness {
    groups: HashMap<u64, (u64, Arc<str>)>,
    /// From one wording to another. Pages that differed only by numbers before have not become alike.
    shifts: HashSet<[u64; 2]>,
}

impl Likeness {
    fn add(&mut self, view: &View, before: &Capture, now: &Capture) -> Result<()> {
        let shift = wording(view, before)?.zip(wording(view, now)?);
        let wording = shift.filter(|&(old, new)| old != new && self.shifts.insert([old, new])).map(|(_, new)| new);
        for key in view.text_hash(now)?.into_iter().chain(wording) {
            self.groups.entry(key).or_insert((0, now.url.clone())).0 += 1;
        }
        Ok(())
    }
}

/// A hash of a page's words, less those that a notice varies: any with a digit, as a request's id has, or with a slash.
fn wording(view: &View, capture: &Capture) -> Result<Option<u64>> {
    let Some((segment, document)) = capture.version.map(|id| view.snapshot.version(id)).transpose()?.flatten() else {
        return Ok(None);
    };
    let stored = segment.versions.stored(document)?;
    let words = stored.body.split_whitespace().chain(stored.asides.split_whitespace());
    let steady = words.filter(|word| !word.contains(|letter: char| letter.is_ascii_digit() || letter == '/'));
    let steady: String = steady.collect();
    Ok((!steady.is_empty()).then(|| fingerprint(&[steady.as_bytes()])))
}

impl Pages {
    /// Those that had content.
    pub fn standing(&self) -> u64 {
        self.new + self.changed + self.unchanged
    }
}

impl std::iter::Sum for Pages {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            new: a.new + b.new,
            changed: a.changed + b.changed,
            unchanged: a.unchanged + b.unchanged,
            removed: a.removed + b.removed,
        })
    }
}

impl Archive {
    /// It counts what is hidden too, or a takedown would look like a loss.
    pub fn census(&self, host: &str, crawl: &Counted<'_>) -> Result<Census> {
        let (view, mut census, mut likeness) = (View::of_everything(self), Census::default(), Likeness::default());
        let (mut removed, mut new_texts) = (Vec::new(), HashSet::new());
        let key = Url::parse(&format!("http://{host}/")).map(|url| surt(&url)).unwrap_or_default();
        let tells = |capture: &Capture| *capture.collection == *crawl.collection && capture.is_conclusive();
        let is_its_own = |capture: &Capture| {
            crawl.period.contains(capture.time)
                && tells(capture)
                && (capture.time > crawl.period.from || (crawl.was_fetched)(&capture.url))
        };
        let is_of_the_host = |capture: &&Capture| {
            Url::parse(&capture.url).is_ok_and(|url| url.host_str() == Some(host) && url.path() != "/robots.txt")
        };
        let has_content = |capture: &&Capture| capture.standing() == Standing::Content && capture.is_for_reading();
        let prefixes = [")", ":"].map(|ending| key.replace(")/", ending));
        for row in view.walk_all(prefixes.into(), crawl.baseline.min(crawl.period.from)) {
            for history in pages_of(row?.1) {
                let Some(place) = history.iter().rposition(is_its_own) else {
                    let last =
                        history.iter().rfind(|capture| tells(capture)).filter(has_content).filter(is_of_the_host);
                    census.left_out += u64::from(
                        last.is_some_and(|last| last.time >= crawl.baseline && (crawl.is_left_out)(&last.url)),
                    );
                    continue;
                };
                let Some(now) = Some(&history[place]).filter(is_of_the_host) else { continue };
                let before = history[..place].iter().rfind(|capture| capture.is_conclusive()).filter(has_content);
                let pages = &mut census.pages;
                match (before, has_content(&now)) {
                    (None, false) => {}
                    (None, true) => {
                        pages.new += 1;
                        new_texts.insert(view.text_hash(now)?);
                    }
                    (Some(before), false) => {
                        pages.removed += 1;
                        removed.push((view.text_hash(before)?, now.url.clone()));
                    }
                    (Some(before), true) if view.say_the_same(before, now)? => pages.unchanged += 1,
                    (Some(before), true) => {
                        pages.changed += 1;
                        likeness.add(&view, before, now)?;
                    }
                }
            }
        }
        let gone = removed.into_iter().filter(|(text, _)| !new_texts.contains(text)).map(|(_, url)| url).collect();
        Ok(Census { alike: likeness.groups.into_values().max(), gone, ..census })
    }
}
