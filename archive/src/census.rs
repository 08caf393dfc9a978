//! What one crawl found on a host, counted against what stood there before it.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::view::pages_of;
use crate::{Archive, Capture, Period, Result, Standing, View, surt};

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
    /// The crawl before may have ended within this one's first second, and `was_fetched` tells their captures apart.
    pub fn census(
        &self,
        host: &str,
        collection: &str,
        crawl: Period,
        was_fetched: impl Fn(&str) -> bool,
    ) -> Result<Census> {
        let (view, mut census, mut texts) = (View::of_everything(self), Census::default(), HashMap::new());
        let key = Url::parse(&format!("http://{host}/")).map(|url| surt(&url)).unwrap_or_default();
        let is_its_own = |capture: &Capture| {
            crawl.contains(capture.time)
                && *capture.collection == *collection
                && capture.is_conclusive()
                && (capture.time > crawl.from || was_fetched(&capture.url))
        };
        let is_of_the_host =
            |capture: &&Capture| Url::parse(&capture.url).is_ok_and(|url| url.host_str() == Some(host));
        let prefixes = [")", ":"].map(|ending| key.replace(")/", ending));
        for row in view.walk_all(prefixes.into(), crawl.from) {
            for history in pages_of(row?.1) {
                let Some(place) = history.iter().rposition(is_its_own) else { continue };
                let Some(now) =
                    Some(&history[place]).filter(is_of_the_host).filter(|now| !now.url.ends_with("/robots.txt"))
                else {
                    continue;
                };
                let has_content =
                    |capture: &&Capture| capture.standing() == Standing::Content && capture.is_for_reading();
                let before = history[..place].iter().rfind(|capture| capture.is_conclusive()).filter(has_content);
                let pages = &mut census.pages;
                match (before, has_content(&now)) {
                    (None, false) => {}
                    (None, true) => pages.new += 1,
                    (Some(_), false) => pages.removed += 1,
                    (Some(before), true) if view.say_the_same(before, now)? => pages.unchanged += 1,
                    (Some(_), true) => {
                        pages.changed += 1;
                        if let Some(text) = view.text_hash(now)? {
                            texts.entry(text).or_insert((0, now.url.clone())).0 += 1;
                        }
                    }
                }
            }
        }
        Ok(Census { alike: texts.into_values().max(), ..census })
    }
}
