//! Completes Browsertrix's notes: turns the text that it saw in a page into a rendering of that page's capture, and
//! gives a screenshot the list of what it shows, which versions before 1.0 did not write.
//!
//! A rendering names its capture and the data that the page loaded, which search, takedowns and erasures all rely on.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Read, Write};

use quick_xml::escape::escape;
use url::Url;
use yearbook_extract::markup::{Content, MAX_MARKUP_BYTES};
use yearbook_extract::payload::extract;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::{Header, field};

use super::missing_lists::MissingLists;
use super::notices::Notices;
use crate::error::{At, Result};
use crate::index::capture_key;
use crate::index::indexer::loaded::list_of_loaded;
use crate::index::needs::is_decoration;
use crate::index::notes::Note;
use crate::index::unfiltered::Unfiltered;
use crate::index::visits::Visit;
use crate::store::capture::Capture;
use crate::store::exchange::write_rendering;
use crate::store::notes::{NoteKind, write_list};
use crate::store::payload::Message;
use crate::store::subject::subject_of;

/// The file in which the archive has this very note, if the record is one.
pub fn holder_of_note(view: &Unfiltered, header: &Header) -> Option<String> {
    let ((url, time), id) = NoteKind::of(header).and(subject_of(header)).zip(header.fields.bytes(field::RECORD_ID))?;
    let is_it = |note: &Note| {
        let held = (note.time == time).then(|| view.records.stored(&note.location).ok()).flatten();
        held.is_some_and(|mut held| {
            held.header.fields.bytes(field::RECORD_ID) == Some(id)
                && io::copy(&mut held.payload, &mut io::sink()).is_ok()
        })
    };
    view.snapshot.notes(&url).ok()?.into_iter().find(is_it).map(|note| note.location.warc.to_string())
}

/// Writes the records that are due for the visits that some WARCs have notes on. Returns how many there were.
pub fn complete_notes(view: &Unfiltered, warcs: &BTreeSet<String>, out: &mut impl Write) -> Result<usize> {
    let (urls, mut notices) = (view.snapshot.urls_with_notes("", Some(warcs))?, Notices::default());
    let visits_of = |url| -> Result<Vec<Visit>> {
        let is_new = |visit: &Visit| visit.notes.iter().any(|note| warcs.contains(&*note.location.warc));
        Ok(Visit::all(view, url)?.into_iter().filter(is_new).collect())
    };
    for url in &urls {
        visits_of(url)?.iter().for_each(|visit| notices.learn(visit, || text_of(view, visit)));
    }
    let (mut rendered, mut lists, mut missing_lists) = (BTreeSet::new(), 0, MissingLists::new(view));
    for url in &urls {
        for visit in visits_of(url)? {
            let Some((page, url)) = visit.page.as_ref().zip(visit.route.last()) else { continue };
            if let Some((first, embedded)) = missing_lists.for_visit(&visit, url, page)? {
                write_list(&first, embedded.iter(), out).at(view.folder.spool())?;
                lists += 1;
            }
            // A damaged record is reported by `verify`.
            let Some(seen) = Seen::of(view, &visit).filter(|_| !rendered.contains(&page.location)) else { continue };
            if (page.is_rendered() && !lacks_its_data(view, url, page, &seen)?)
                || shows_private_data(view, &visit, page, &seen)?
            {
                continue;
            }
            let html = rendering(view, url, page, &seen, |line| notices.has(&visit, line));
            if let (Some(html), Ok(header)) = (html, view.records.header(page)) {
                write_rendering(&header, Some(&html), Timestamp::now(), out).at(view.folder.spool())?;
                rendered.insert(page.location.clone());
            }
        }
    }
    Ok(rendered.len() + lists)
}

/// The text that Browsertrix saw in a page, and what the page loaded.
struct Seen {
    text: String,
    loaded: BTreeSet<Url>,
}

impl Seen {
    fn of(view: &Unfiltered, visit: &Visit) -> Option<Self> {
        let text = text_of(view, visit)?;
        Some(Self { text, loaded: visit.loaded(view).ok()?.into_iter().map(|loaded| loaded.url).collect() })
    }
}

/// Of several texts the last counts, which is `urn:textFinal:`.
fn text_of(view: &Unfiltered, visit: &Visit) -> Option<String> {
    let (note, mut text) = (visit.notes.iter().rfind(|note| note.kind == NoteKind::Text)?, Vec::new());
    view.records.stored(&note.location).ok()?.payload.take(MAX_MARKUP_BYTES).read_to_end(&mut text).ok()?;
    Some(String::from_utf8_lossy(&text).into_owned())
}

/// Whether its rendering names no data, and `urn:pageinfo:` has come since.
fn lacks_its_data(view: &Unfiltered, url: &Url, page: &Capture, seen: &Seen) -> Result<bool> {
    let has_data = seen.loaded.iter().any(|loaded| !is_decoration("", loaded.path()));
    Ok(has_data && view.snapshot.needs_of(&capture_key(url))?.iter().all(|need| need.time != page.time))
}

/// Whether the public may see the page, and not something that it loaded.
fn shows_private_data(view: &Unfiltered, visit: &Visit, page: &Capture, seen: &Seen) -> Result<bool> {
    for url in seen.loaded.iter().filter(|_| page.is_public) {
        if visit.given(view, url)?.is_some_and(|given| !given.is_public) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The page's markup, which keeps its title, links and template, with the lines that its scripts added.
/// A page that has words of its own does without the site's notices.
fn rendering(
    view: &Unfiltered,
    url: &Url,
    page: &Capture,
    seen: &Seen,
    is_a_notice: impl Fn(&str) -> bool,
) -> Option<String> {
    let Message { head, payload } = view.records.open(page).ok()?;
    let own = extract(url, &head, payload).ok()??;
    let known: HashSet<String> =
        [&own.metadata.title, &own.body, &own.asides].into_iter().flat_map(|text| words(text)).collect();
    let is_added =
        |line: &&str| words(line).any(|word| !known.contains(&word)) && (own.is_a_shell || !is_a_notice(line));
    let paragraphs: String =
        seen.text.lines().filter(is_added).map(|line| format!("<p>{}</p>", escape(line))).collect();
    if paragraphs.is_empty() {
        return None;
    }
    let Message { head, payload } = view.records.open(page).ok()?;
    let mut html = Content::open(&head, payload).ok()?.into_text(MAX_MARKUP_BYTES);
    let end = ["</main>", "</body>"].iter().find_map(|tag| html.rfind(tag));
    html.insert_str(end.unwrap_or(html.len()), &paragraphs);
    html += &list_of_loaded(seen.loaded.iter());
    // The indexer would not reach the list, by which a takedown of the data hides these words.
    (html.len() as u64 <= MAX_MARKUP_BYTES).then_some(html)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
