//! Turns the text that Browsertrix saw in a page into a rendering of that page's capture.
//!
//! Browsertrix writes the text to a file of its own, a little after the page, with no reference to its record. A
//! rendering names its capture and the data that the page loaded, which search, takedowns and erasures all rely on.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{Read, Write};

use quick_xml::escape::escape;
use url::Url;
use yearbook_extract::markup::{Content, MAX_MARKUP_BYTES};
use yearbook_extract::payload::extract;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::field;

use crate::error::{At, Result};
use crate::index::capture_key;
use crate::index::indexer::loaded::list_of_loaded;
use crate::index::needs::is_decoration;
use crate::index::unfiltered::Unfiltered;
use crate::store::capture::Capture;
use crate::store::exchange::write_rendering;
use crate::store::payload::{Message, Stored};

/// A browser does not stay longer on one page.
const VISIT_SECONDS: i64 = 15 * 60;
/// A page's scripts must add one word for so many of its own. Fewer are a cookie notice or the like.
const OWN_WORDS_FOR_ONE_ADDED: usize = 4;

/// What Browsertrix noted about one capture.
#[derive(Default)]
struct Visit {
    text: String,
    loaded: BTreeSet<Url>,
}

/// Writes the renderings that are due for the URLs that some WARCs have notes on. Returns how many there were.
pub fn write_renderings(view: &Unfiltered, warcs: &BTreeSet<String>, out: &mut impl Write) -> Result<usize> {
    let mut written = BTreeSet::new();
    for url in view.snapshot.urls_with_companions_in(warcs)? {
        // The text has the URL that was asked for, which may have redirected to another spelling.
        let history = view.index().captures(&url)?;
        for (place, visit) in visits(view, &url, &history)? {
            let page = &history[place];
            let Some(url) = page.url.parse::<Url>().ok().filter(|_| !written.contains(&page.location)) else {
                continue;
            };
            if (page.is_rendered() && !lacks_its_data(view, &url, page, &visit)?)
                || shows_private_data(view, page, &visit)?
            {
                continue;
            }
            // A damaged page is reported by `verify`.
            let (Some(html), Ok(header)) = (rendering(view, &url, page, &visit), view.records.header(page)) else {
                continue;
            };
            write_rendering(&header, Some(&html), Timestamp::now(), out).at(view.folder.spool())?;
            written.insert(page.location.clone());
        }
    }
    Ok(written.len())
}

/// By the place of their captures in the history. Of several texts the last counts, which is `urn:textFinal:`.
fn visits(view: &Unfiltered, url: &Url, history: &[Capture]) -> Result<BTreeMap<usize, Visit>> {
    let mut notes = view.snapshot.companions(&capture_key(url))?;
    notes.retain(|(own, ..)| own == url);
    notes.sort_by(|a, b| (a.1, &a.2).cmp(&(b.1, &b.2)));
    let mut visits = BTreeMap::<usize, Visit>::new();
    for (_, time, location) in notes {
        let earlier = &history[..history.partition_point(|capture| capture.time <= time)];
        let own = earlier.iter().rposition(|capture| *capture.url == *url.as_str());
        let place = match own.map(|own| &history[own]).filter(|own| (300..400).contains(&own.status)) {
            Some(redirect) => earlier.iter().rposition(|page| page.has_served() && page.time >= redirect.time),
            None => own,
        };
        let is_its_page = |page: &Capture| time.0 - page.time.0 <= VISIT_SECONDS && page.has_served() && page.is_page();
        let Some(place) = place.filter(|&place| is_its_page(&history[place])) else { continue };
        let Ok(Stored { header, payload, .. }) = Stored::open(&view.folder, &location) else { continue };
        let content = || {
            let mut bytes = Vec::new();
            _ = payload.take(MAX_MARKUP_BYTES).read_to_end(&mut bytes);
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let (target, visit) =
            (header.fields.get(field::TARGET_URI).unwrap_or_default(), visits.entry(place).or_default());
        match target.split(":http").next() {
            Some("urn:text" | "urn:textFinal") => visit.text = content(),
            Some("urn:pageinfo") => {
                let info: serde_json::Value = serde_json::from_str(&content()).unwrap_or_default();
                let loaded = info["urls"].as_object().into_iter().flat_map(|urls| urls.keys());
                visit.loaded.extend(
                    loaded
                        .filter_map(|loaded| loaded.parse().ok())
                        .filter(|loaded: &Url| loaded.has_host() && surt(loaded) != surt(url)),
                );
            }
            _ => {}
        }
    }
    visits.retain(|_, visit| !visit.text.is_empty());
    Ok(visits)
}

/// Whether its rendering names no data, and `urn:pageinfo:` has come since.
fn lacks_its_data(view: &Unfiltered, url: &Url, page: &Capture, visit: &Visit) -> Result<bool> {
    let has_data = visit.loaded.iter().any(|loaded| !is_decoration("", loaded.path()));
    Ok(has_data && view.snapshot.needs_of(&capture_key(url))?.iter().all(|need| need.time != page.time))
}

/// Whether the public may see the page, and not something that it loaded.
fn shows_private_data(view: &Unfiltered, page: &Capture, visit: &Visit) -> Result<bool> {
    for url in visit.loaded.iter().filter(|_| page.is_public) {
        let given = view.index().history(url)?.into_iter().min_by_key(|own| own.time.0.abs_diff(page.time.0));
        if given.is_some_and(|given| !given.is_public) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The page's markup, which keeps its title, links and template, with the lines that its scripts added.
fn rendering(view: &Unfiltered, url: &Url, page: &Capture, visit: &Visit) -> Option<String> {
    let Message { head, payload } = view.records.open(page).ok()?;
    let own = extract(url, &head, payload).ok()??;
    let known: HashSet<String> = words(&own.body).chain(words(&own.asides)).collect();
    let new_words = |line: &str| words(line).filter(|word| !known.contains(word)).count();
    let added = new_words(&visit.text);
    if added == 0 || (!own.is_a_shell && OWN_WORDS_FOR_ONE_ADDED * added < words(&own.body).count()) {
        return None;
    }
    let lines = visit.text.lines().filter(|line| new_words(line) > 0);
    let paragraphs: String = lines.map(|line| format!("<p>{}</p>", escape(line))).collect();
    let Message { head, payload } = view.records.open(page).ok()?;
    let mut html = Content::open(&head, payload).ok()?.into_text(MAX_MARKUP_BYTES);
    let end = ["</main>", "</body>"].iter().find_map(|tag| html.rfind(tag));
    html.insert_str(end.unwrap_or(html.len()), &paragraphs);
    html += &list_of_loaded(visit.loaded.iter());
    // The indexer would not reach the list, by which a takedown of the data hides these words.
    (html.len() as u64 <= MAX_MARKUP_BYTES).then_some(html)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
