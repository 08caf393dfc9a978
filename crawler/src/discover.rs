//! The URLs that an answer leads to.

use std::collections::HashSet;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use url::Url;
use yearbook_archive::http::Head;
use yearbook_archive::markup::{self, Base, Content, Format, MAX_MARKUP_BYTES, Role, Visitor};

use crate::candidate::Hop;

/// Further URLs in one answer are not followed. A sitemap may have 50,000.
const MAX_LINKS: usize = 100_000;

#[derive(Default)]
pub struct Links {
    /// In the order of the page, each once.
    pub found: Vec<(Url, Hop)>,
    seen: HashSet<(Url, Hop)>,
}

impl Links {
    pub fn of(url: &Url, head: &Head, payload: impl Read) -> Self {
        let mut links = Self::default();
        // What was found before a fault still counts.
        match catch_unwind(AssertUnwindSafe(|| links.read(url, head, payload))) {
            Ok(Ok(())) => {}
            Ok(Err(fault)) => tracing::warn!("{url} was not searched for links to its end: {fault}"),
            Err(_) => tracing::warn!("{url} was not searched for links to its end: a parser failed"),
        }
        links
    }

    fn read(&mut self, url: &Url, head: &Head, payload: impl Read) -> io::Result<()> {
        if let Some(target) = redirect_target(url, head) {
            self.add(&target, Hop::Redirect);
            return Ok(());
        }
        let base = Base::new(url);
        for refresh in head.fields.all("Refresh") {
            markup::walk_refresh(&refresh, &base, self);
        }
        for links in head.fields.all("Link") {
            markup::walk_link_header(&links, &base, self);
        }
        let content = Content::open(head, payload)?;
        match content.format {
            Format::Html => markup::walk_html(content, url, self, &mut io::sink())?,
            Format::Css => drop(markup::walk_css(&content.into_text(MAX_MARKUP_BYTES), &base, self)),
            Format::PlainText | Format::Other => {}
        }
        // Relative links on an error page lead to more error pages, without end. It still needs its styles.
        self.found.retain(|(_, hop)| head.status < 400 || *hop == Hop::Embed);
        Ok(())
    }

    fn add(&mut self, url: &Url, hop: Hop) {
        let mut url = url.clone();
        url.set_fragment(None);
        if self.found.len() < MAX_LINKS && self.seen.insert((url.clone(), hop)) {
            self.found.push((url, hop));
        }
    }
}

impl Visitor for Links {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        match role {
            Role::Link => self.add(url, Hop::Link),
            Role::Frame | Role::Image | Role::Script | Role::Style | Role::Resource => self.add(url, Hop::Embed),
            Role::Form | Role::Base => {}
        }
        None
    }
}

pub fn redirect_target(url: &Url, head: &Head) -> Option<Url> {
    let location = head.location().filter(|_| (300..400).contains(&head.status))?;
    let mut target = Base::new(url).resolve(&location)?;
    target.set_fragment(None);
    Some(target)
}
