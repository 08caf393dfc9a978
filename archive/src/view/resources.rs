//! What a page needs in order to show, as far as its markup and style sheets tell.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use url::Url;

use super::{Preference, View};
use crate::markup::{self, Base, Content, Format, MAX_SOURCE_BYTES, Role};
use crate::payload::Stored;
use crate::{Capture, Message, Period, Result};

/// A frame's style sheet may import another, which names a font.
const MAX_DEPTH: usize = 5;

impl View {
    /// Each URL, with the capture that replay would load for it.
    pub fn resources(&self, page: &Capture) -> Result<BTreeMap<Url, Option<Capture>>> {
        let mut found = BTreeMap::new();
        self.gather_resources(page, Period::at(page.time), 0, &mut |url, capture| {
            found.insert(url.clone(), capture.cloned()).is_none()
        })?;
        Ok(found)
    }

    /// `note` tells whether the resource is new to it, and so is to be looked into.
    pub(crate) fn gather_resources(
        &self,
        capture: &Capture,
        time: Period,
        depth: usize,
        note: &mut dyn FnMut(&Url, Option<&Capture>) -> bool,
    ) -> Result<()> {
        for url in self.needs(capture, depth > 0).into_iter().filter(|_| depth < MAX_DEPTH) {
            let resource = self.nearest(&url, time, Preference::Success)?;
            if note(&url, resource.as_ref())
                && let Some(resource) = resource
            {
                self.gather_resources(&resource, time, depth + 1, note)?;
            }
        }
        Ok(())
    }

    fn needs(&self, capture: &Capture, is_resource: bool) -> BTreeSet<Url> {
        let mut urls: BTreeSet<Url> =
            is_resource.then(|| self.redirect_target(capture)).flatten().into_iter().collect();
        let format = if capture.is_page() { Some(Format::Html) } else { Format::named(&capture.media_type) };
        let mut note = |url: &Url, role| {
            let mut url = url.clone();
            url.set_fragment(None);
            urls.extend((!matches!(role, Role::Link | Role::Form | Role::Base)).then_some(url));
            None
        };
        if let Some(Ok(Stored { head: Some(head), payload, .. })) =
            capture.applied().map(|applied| Stored::open(&self.folder, &applied.location))
            && let (Ok(url), Ok(content)) = (capture.url.parse(), Content::open(&head, payload))
        {
            drop(markup::walk_html(content, &url, &mut note, &mut io::sink()));
        }
        // What cannot be read needs nothing, and is told of where it is shown.
        if matches!(format, Some(Format::Html | Format::Svg | Format::Css))
            && let (Ok(url), Ok(Message { head, payload })) = (capture.url.parse(), self.open(capture))
            && let Ok(content) = Content::open(&head, payload)
        {
            match format {
                Some(Format::Css) => {
                    drop(markup::walk_css(&content.into_text(MAX_SOURCE_BYTES), &Base::new(&url), &mut note))
                }
                _ => drop(markup::walk_html(content, &url, &mut note, &mut io::sink())),
            }
        }
        urls
    }
}
