//! All that a site consists of: its own captures, and those on other hosts that its pages need.

use std::collections::{BTreeMap, HashMap, HashSet};

use url::{Position, Url};
use yearbook_formats::surt::is_post;

use super::references::{Form, References, Use};
use super::{Destination, Site};
use crate::access::view::View;
use crate::error::Result;
use crate::store::capture::{Capture, Location};

/// A frame's style sheet may import another, which names a font. A crawl goes no further either.
const MAX_DEPTH: usize = 6;

/// Where an address leads.
#[derive(Clone)]
pub(super) enum Target {
    /// A position among the files.
    File(usize),
    /// The live web.
    Away(Url),
}

/// One capture with content.
pub(super) struct File {
    pub capture: Capture,
    /// It is HTML, but no whole page.
    pub is_a_fragment: bool,
    /// How many steps it lies outside the site.
    depth: usize,
}

/// What a walk through a site has found.
#[derive(Default)]
pub struct Contents {
    pub(super) files: Vec<File>,
    /// By [address](address_of), with the URL that first had it.
    pub(super) targets: BTreeMap<String, (Url, Target)>,
    /// What the site has, links to or loads, and the reader cannot get. Each comes with a page that names it.
    pub(super) missing: BTreeMap<Url, Option<Url>>,
    /// Each with the number of pages that have it, and the first of them.
    pub(super) forms: BTreeMap<Form, (usize, Url)>,
    /// By address, where in its page a redirect leads.
    pub(super) fragments: HashMap<String, String>,
    positions: HashMap<Location, usize>,
    urls: HashSet<std::sync::Arc<str>>,
}

/// What tells a site's URLs apart: the host without `www`, the path and the query. client.js makes the same.
pub fn address_of(url: &Url) -> String {
    let address = &url[Position::BeforeHost..Position::AfterQuery];
    address.strip_prefix("www.").unwrap_or(address).into()
}

impl Contents {
    /// It reads every page, style sheet and script of the site once. What scripts name is missing if only the `informed`
    /// view has it.
    pub fn of(site: &Site, informed: &View) -> Result<Self> {
        let (mut contents, mut tried) = (Self::default(), HashSet::new());
        for url in site.known_urls()? {
            contents.add(site, &url, if is_post(url.as_str()) { Use::Guess } else { Use::Link }, None)?;
        }
        let (home, mut next) = (site.urls.url.join("/").unwrap_or_else(|_| site.urls.url.clone()), 0);
        while let Some(File { capture, depth, .. }) = contents.files.get(next) {
            let (References { urls, forms, is_a_document }, depth) =
                (References::of(&site.view, capture, &home), *depth);
            let (page, is_a_page) = (Url::parse(&capture.url).unwrap_or_else(|_| home.clone()), capture.is_page());
            contents.files[next].is_a_fragment = is_a_page && !is_a_document;
            for form in forms.into_iter().filter(|_| depth == 0).collect::<std::collections::BTreeSet<_>>() {
                contents.forms.entry(form).or_insert_with(|| (0, page.clone())).0 += 1;
            }
            for (url, how) in urls.into_iter().filter(|_| depth < MAX_DEPTH) {
                let (address, is_own) = (address_of(&url), site.urls.contains(&url));
                if contents.targets.contains_key(&address) || (matches!(how, Use::Link | Use::Alias) && !is_own) {
                    continue;
                }
                if how == Use::Alias {
                    contents.targets.insert(address, (url, Target::File(next)));
                } else if tried.insert((address, how)) && (how != Use::Guess || is_captured(informed, &url)?) {
                    contents.add(site, &url, how, Some((&page, depth)))?;
                }
            }
            next += 1;
        }
        let Self { targets, missing, .. } = &mut contents;
        missing.retain(|url, _| !targets.contains_key(&address_of(url)));
        Ok(contents)
    }

    fn add(&mut self, site: &Site, url: &Url, how: Use, page: Option<(&Url, usize)>) -> Result<()> {
        if self.targets.contains_key(&address_of(url)) {
            return Ok(());
        }
        let target = match site.follow(url, how != Use::Link)? {
            // A script that names another site's page or document does not need it.
            Destination::Content(capture, _) if how == Use::Guess && is_for_readers(&capture) => return Ok(()),
            Destination::Content(capture, fragment) => {
                self.fragments.extend(fragment.map(|own| (address_of(url), own)));
                let is_own = capture.url.parse().is_ok_and(|own| site.urls.contains(&own));
                let depth = if is_own { 0 } else { page.map_or(0, |(_, depth)| depth) + 1 };
                Target::File(*self.positions.entry(capture.location.clone()).or_insert_with(|| {
                    self.urls.insert(capture.url.clone());
                    self.files.push(File { capture: *capture, is_a_fragment: false, depth });
                    self.files.len() - 1
                }))
            }
            Destination::Away(to) => Target::Away(to),
            Destination::Unknown if how != Use::Guess || page.is_some() => {
                self.missing.entry(url.clone()).or_insert(page.map(|(page, _)| page.clone()));
                return Ok(());
            }
            Destination::Unknown | Destination::Broken => return Ok(()),
        };
        self.targets.insert(address_of(url), (url.clone(), target));
        Ok(())
    }

    /// Whether a capture is of a URL that the site has or needs.
    pub fn includes(&self, capture: &Capture) -> bool {
        self.urls.contains(&capture.url)
    }

    /// The URL of the page that names this one as its short link.
    pub fn alias(&self, url: &Url) -> Option<&str> {
        let Target::File(position) = self.targets.get(&address_of(url))?.1 else { return None };
        Some(&self.files[position].capture.url)
    }
}

/// With any query, since scripts add their own.
fn is_captured(view: &View, url: &Url) -> Result<bool> {
    let mut bare = url.clone();
    bare.set_query(None);
    Ok(is_post(url.as_str()) || !crate::query::listing::siblings(view, &bare, 1)?.is_empty())
}

fn is_for_readers(capture: &Capture) -> bool {
    !capture.is_post() && (capture.file_type().is_document() || (capture.is_page() && capture.is_read()))
}
