//! A site that outlives its server: as plain files, or served from the archive under its own name.
//!
//! Both ways choose captures with [`Site`], find what pages need with [`Contents`], and change pages with [`rewrite`].
//! They differ only in the addresses that they put in.

mod contents;
mod copy;
mod names;
mod references;
mod review;
pub mod rewrite;

use url::Url;
use yearbook_formats::surt::{MatchType, is_post};
use yearbook_formats::time::Period;

use crate::access::rules::UrlPattern;
use crate::access::view::View;
use crate::error::Result;
use crate::query::history::{self, Match, Preference, Substitution, When};
use crate::store::capture::{Capture, CaptureClass};
pub use contents::{Contents, address_of};
pub use copy::write_copy;
pub use references::Form;
pub use review::{Loss, Review};

/// The script that runs first in each page, and keeps what its scripts load within the site.
pub const CLIENT: &str = include_str!("client.js");

/// A browser follows no more.
const MAX_REDIRECTS: usize = 20;

/// A site as it stood on a date, as one reader may see it.
#[derive(Clone)]
pub struct Site {
    /// Everything is read through it.
    pub view: View,
    /// A prefix or a domain.
    pub urls: UrlPattern,
    /// Its end counts.
    pub date: Period,
}

/// Where a URL leads.
enum Destination {
    /// With the fragment that a redirect has named.
    Content(Box<Capture>, Option<String>),
    /// To the live web.
    Away(Url),
    /// It was an error then, or leads to what is taken down.
    Broken,
    Unknown,
}

impl Site {
    /// A single URL stands for its folder. The error says what else a site must be.
    pub fn new(view: View, urls: UrlPattern, date: Option<Period>) -> Result<Self, &'static str> {
        let urls = if urls.match_type == MatchType::Exact { urls.folder() } else { Some(urls) };
        Ok(Self {
            view,
            urls: urls.ok_or("a site is a host, a folder or a domain, with no query")?,
            date: date.unwrap_or(Period::ALWAYS),
        })
    }

    /// What a URL answered then. What a page loads may be of a later capture, if the archive has no earlier one.
    pub fn find(&self, url: &Url, is_loaded: bool) -> Result<Option<Match>> {
        let find = |preference| history::find(&self.view, url, When::On(Period::at(self.date.to)), preference, &[]);
        let mut found = if is_post(url.as_str()) { None } else { find(Preference::Conclusive)? };
        let is_a_guess = |own: &Match| !matches!(own.substitution, None | Some(Substitution::LastContent(_)));
        if is_loaded && found.as_ref().is_none_or(is_a_guess) {
            found = find(Preference::Success)?;
        }
        let has_stood = |own: &Capture| own.time <= self.date.to || (is_loaded && !own.is_page());
        Ok(found.filter(|own| own.capture.is_conclusive() && has_stood(&own.capture)))
    }

    /// Where a redirect leads, with its fragment. `None` if that is taken down.
    pub fn redirect_target(&self, capture: &Capture) -> Option<Url> {
        let (mut target, head) =
            (history::named_target(&self.view, capture)?, self.view.records().open(capture).ok()?.head);
        target.set_fragment(head.fields.get("Location")?.split_once('#').map(|(_, fragment)| fragment));
        Some(target)
    }

    /// Follows redirects: within the site for a link, and anywhere for what a page loads.
    fn follow(&self, url: &Url, is_loaded: bool) -> Result<Destination> {
        let (mut url, mut fragment) = (url.clone(), None);
        for _ in 0..MAX_REDIRECTS {
            let Some(Match { capture, .. }) = self.find(&url, is_loaded)? else { break };
            match capture.class() {
                CaptureClass::Content => return Ok(Destination::Content(capture.into(), fragment)),
                CaptureClass::Gone | CaptureClass::Refused => return Ok(Destination::Broken),
                CaptureClass::Redirect => {}
            }
            let Some(target) = self.redirect_target(&capture) else { return Ok(Destination::Broken) };
            // A site may keep its documents on another host, under addresses that soon expire.
            let is_a_document =
                || self.find(&target, false).map(|own| own.is_some_and(|own| own.capture.file_type().is_document()));
            if !is_loaded && !self.urls.contains(&target) && !is_a_document()? {
                return Ok(Destination::Away(target));
            }
            (fragment, url) = (target.fragment().map(String::from).or(fragment), target);
            url.set_fragment(None);
        }
        Ok(Destination::Unknown)
    }

    /// The content that a page gets when it loads a URL.
    pub fn loaded(&self, url: &Url) -> Result<Option<Capture>> {
        Ok(if let Destination::Content(capture, _) = self.follow(url, true)? { Some(*capture) } else { None })
    }

    /// The content that a reader gets who follows a link to one of its URLs.
    pub fn linked(&self, url: &Url) -> Result<Option<Capture>> {
        Ok(if let Destination::Content(capture, _) = self.follow(url, false)? { Some(*capture) } else { None })
    }

    /// Each of its URLs that had been captured by then, and those of its POSTs. Those without a query come first, and
    /// https before http, since the first to want a name gets it.
    fn known_urls(&self) -> Result<Vec<Url>> {
        let mut urls = std::collections::BTreeSet::new();
        for row in self.view.with_posts().scan(&self.urls.url, self.urls.match_type) {
            let (_, capture) = row?;
            urls.extend((capture.time <= self.date.to).then_some(capture.url));
        }
        let mut urls = Vec::from_iter(urls.iter().filter_map(|url| Url::parse(url).ok()));
        urls.sort_by_key(|url| (url.query().is_some(), url.scheme() != "https"));
        Ok(urls)
    }
}
