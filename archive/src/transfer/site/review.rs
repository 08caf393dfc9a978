//! What a copy of a site has, and what it lacks.

use std::collections::BTreeMap;

use url::Url;

use super::{Contents, Destination, Form, Site, address_of};
use crate::access::view::View;
use crate::error::Result;

/// Why a URL of the site is not in its copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// Its record is damaged or missing, or its content cannot be decoded.
    Unreadable,
    /// It is neither public nor released, or its collection is restricted.
    NotPublic,
    /// It has only captures that show an error of the server, a challenge or a part.
    Inconclusive,
    /// A page links to it or loads it.
    NotCaptured,
}

/// What came of writing a site's copy.
#[derive(Default)]
pub struct Review {
    /// How many pages it has.
    pub pages: u64,
    /// How many other files it has.
    pub files: u64,
    /// Of both.
    pub bytes: u64,
    /// Each URL comes with a page that names it, if one is known. What is taken down is not listed.
    pub losses: BTreeMap<Loss, Vec<(Url, Option<Url>)>>,
    /// The old addresses at which a plain web server finds nothing, unless it answers with the copy's `404.html`.
    pub renamed: Vec<Url>,
    /// Each with the number of pages that have it, and the first of them.
    pub forms: Vec<(Form, usize, Url)>,
}

impl Loss {
    /// As a phrase that follows a number of URLs.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Unreadable => "that cannot be read",
            Self::NotPublic => "that the public may not see",
            Self::Inconclusive => "with no clear answer in any crawl",
            Self::NotCaptured => "that pages link to or load, and that no crawl has captured",
        }
    }
}

impl Review {
    /// Before anything is written. `informed` is the view of whoever reads the review.
    pub(super) fn of(site: &Site, contents: &Contents, informed: &View) -> Result<Self> {
        let (whole, mut review) = (Site { view: informed.clone(), ..site.clone() }, Self::default());
        let mut lacking = contents.missing.clone();
        for url in whole.known_urls()?.into_iter().filter(|url| !contents.targets.contains_key(&address_of(url))) {
            lacking.entry(url).or_default();
        }
        for (url, page) in lacking.into_iter().filter(|(url, _)| !informed.hides(url, site.date.to)) {
            // A link gets no stand-in, so one that the public has too is no secret.
            let is_loaded = page.is_some() && !matches!(site.follow(&url, true)?, Destination::Content(..));
            let loss = match whole.follow(&url, is_loaded)? {
                Destination::Broken => continue,
                Destination::Content(capture, _) if capture.time > site.date.to && page.is_none() => continue,
                Destination::Content(..) | Destination::Away(_) => Loss::NotPublic,
                Destination::Unknown if yearbook_formats::surt::is_post(url.as_str()) => continue,
                Destination::Unknown => match informed.captures(&url)?.iter().find(|own| own.time <= site.date.to) {
                    Some(_) => Loss::Inconclusive,
                    None => Loss::NotCaptured,
                },
            };
            review.losses.entry(loss).or_default().push((url, page));
        }
        review.forms =
            contents.forms.iter().map(|(form, (pages, first))| (form.clone(), *pages, first.clone())).collect();
        review.forms.sort_by_key(|(_, pages, _)| std::cmp::Reverse(*pages));
        Ok(review)
    }
}
