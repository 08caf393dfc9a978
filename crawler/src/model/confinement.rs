//! What a department's crawl keeps out of. The department reads all that its crawls capture, and writes the pages that
//! tell them what to load.

use std::collections::BTreeSet;

use url::Url;
use yearbook_formats::media::Purpose;

use super::area::{Area, Areas};
use super::candidate::{host_of, purpose};

/// The default keeps out of nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Confinement {
    own: Vec<Area>,
    /// Other departments' areas that are restricted, or that credentials open.
    closed: Vec<Area>,
    /// The same, for a quick first look.
    closed_index: Areas,
    /// The hosts that the crawl sends credentials to.
    guarded: BTreeSet<String>,
}

impl Confinement {
    pub(crate) fn new(own: Vec<Area>, closed: Vec<Area>, guarded: BTreeSet<String>) -> Self {
        let mut closed_index = Areas::default();
        closed.iter().for_each(|area| closed_index.add(area.clone(), ""));
        Self { own, closed, closed_index, guarded }
    }

    /// Whether a URL is not to be fetched. Of two areas that have it, the narrower decides. Beyond its own areas, a
    /// host with credentials gives only what dresses a page.
    pub(crate) fn bars(&self, url: &Url) -> bool {
        let is_guarded = self.guarded.contains(host_of(url));
        if !is_guarded && self.closed_index.find(url).is_none() {
            return false;
        }
        let page = Area::of_one_page(url);
        let own: Vec<&Area> = self.own.iter().filter(|own| page.lies_in(own)).collect();
        let is_another_s = |other: &Area| page.lies_in(other) && !own.iter().any(|own| own.lies_in(other));
        let is_dressing = matches!(purpose(url), Some(Purpose::Style | Purpose::Script | Purpose::Media));
        page.climbs() || self.closed.iter().any(is_another_s) || (is_guarded && own.is_empty() && !is_dressing)
    }
}
