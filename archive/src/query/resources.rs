//! What a page needs in order to show, as far as its markup and style sheets say.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use url::Url;
use yearbook_extract::markup::{self, Base, Content, MAX_SOURCE_BYTES, Role};
use yearbook_formats::time::Period;

use super::history::{self, Preference, When};
use crate::access::view::View;
use crate::error::Result;
use crate::store::capture::Capture;
use crate::store::payload::{Message, Stored};
use yearbook_formats::media::Format;

/// A frame's style sheet may import another, which names a font.
const MAX_DEPTH: usize = 5;

/// Each URL, with the capture that replay would load for it.
pub fn resources(view: &View, page: &Capture) -> Result<BTreeMap<Url, Option<Capture>>> {
    let mut found = BTreeMap::new();
    gather_resources(view, page, Period::at(page.time), 0, &mut |url, capture| {
        found.insert(url.clone(), capture.cloned()).is_none()
    })?;
    Ok(found)
}

/// `note` says whether the resource is new to it, and so is to be looked into.
pub(crate) fn gather_resources(
    view: &View,
    capture: &Capture,
    time: Period,
    depth: usize,
    note: &mut dyn FnMut(&Url, Option<&Capture>) -> bool,
) -> Result<()> {
    for url in needs(view, capture, depth > 0).into_iter().filter(|_| depth < MAX_DEPTH) {
        let resource =
            history::find(view, &url, When::Nearest(time), Preference::Success, &[])?.map(|found| found.capture);
        if note(&url, resource.as_ref())
            && let Some(resource) = resource
        {
            gather_resources(view, &resource, time, depth + 1, note)?;
        }
    }
    Ok(())
}

fn needs(view: &View, capture: &Capture, is_resource: bool) -> BTreeSet<Url> {
    let mut urls: BTreeSet<Url> =
        is_resource.then(|| history::redirect_target(view, capture)).flatten().into_iter().collect();
    let format = if capture.is_page() { Some(Format::Html) } else { Format::named(&capture.media_type) };
    let mut note = |url: &Url, role| {
        let mut url = url.clone();
        url.set_fragment(None);
        urls.extend((!matches!(role, Role::Link | Role::ForMachines | Role::Form | Role::Base)).then_some(url));
        None
    };
    if let Ok(Some(Stored { head: Some(head), payload, .. })) = view.records().rendering(capture)
        && let (Ok(url), Ok(content)) = (capture.url.parse(), Content::open(&head, payload))
    {
        drop(markup::walk_html(content, &url, &mut note, &mut io::sink()));
    }
    // What cannot be read needs nothing, and is notified of where it is shown.
    if matches!(format, Some(Format::Html | Format::Svg | Format::Css))
        && let (Ok(url), Ok(Message { head, payload })) = (capture.url.parse(), view.records().open(capture))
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
