//! Finds the text that a site's pages changed to in some period, and the captures that have it.

use std::collections::{HashMap, HashSet};

use yearbook_formats::digest::fingerprint;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Period;

use super::OutageOrder;
use crate::access::view::View;
use crate::error::Result;
use crate::index::unfiltered::Unfiltered;
use crate::query::history::named_target;
use crate::query::plain_text::main_content;
use crate::recording::host_statistics::wording;
use crate::store::capture::{Capture, CaptureClass, Obstacle};

/// A notice has taken the place of at least this many different texts. One page can have several URLs.
pub const MIN_PAGES: usize = 3;
/// Unless the curator names an example, it has replaced 25% of the pages. Fewer can be events that have ended.
const LEAST_SHARE: f64 = 0.25;
/// Enough to recognise a text by.
const EXCERPT_WORDS: usize = 20;

/// A text that stood in place of many pages.
#[derive(Debug)]
pub struct Notice {
    /// Its first words.
    pub excerpt: String,
    /// Those of the period that have it, by URL. There is at least one.
    pub captures: Vec<Capture>,
    /// How many other captures the site has in the period.
    pub others: usize,
}

impl Notice {
    /// How many of its captures no outage covers yet.
    pub fn unmarked(&self) -> usize {
        self.captures.iter().filter(|capture| capture.obstacle.is_none()).count()
    }
}

/// What two captures can have in common: their exact text, and their wording apart from request ids.
type Hashes = [u64; 2];

/// The captures that have one of their [`Hashes`] in common.
#[derive(Default)]
struct Group {
    /// Positions among the candidates.
    members: Vec<usize>,
    /// The pages that said something else at another time.
    pages: HashSet<usize>,
    /// The hashes of what they said.
    replaced: HashSet<u64>,
    has_the_example: bool,
}

/// A capture that is marked already counts as any other, so that the same order finds the same text again.
pub(super) fn find(view: &View, all: &Unfiltered, order: &OutageOrder) -> Result<Option<Notice>> {
    let example = order.example.as_ref().map(surt);
    let (mut groups, mut candidates) = (HashMap::<(usize, u64), Group>::new(), Vec::new());
    let (mut pages, mut total) = (0, 0);
    let is_a_page = |capture: &Capture| capture.class() == CaptureClass::Content && capture.is_for_reading();
    let is_candidate = |capture: &Capture| {
        let is_an_error = capture.class() != CaptureClass::Content && !capture.redirects_to_itself();
        order.period.contains(capture.time) && (is_a_page(capture) || is_an_error)
    };
    for row in view.index().walk_all(order.site.prefixes(), Period::ALWAYS.from) {
        let (key, captures) = row?;
        total += captures.iter().filter(|capture| order.period.contains(capture.time)).count();
        for mut history in spellings_of(captures) {
            history.retain(|capture| capture.is_conclusive() || capture.obstacle == Some(Obstacle::Outage));
            if !history.iter().any(is_candidate) || !history.iter().any(is_a_page) {
                continue;
            }
            pages += 1;
            let hashes = hashes_of(all, &history)?;
            for (position, capture) in history.iter().enumerate().filter(|(_, capture)| is_candidate(capture)) {
                for (kind, hash) in hashes[position].into_iter().enumerate() {
                    let group = groups.entry((kind, hash)).or_default();
                    group.members.push(candidates.len());
                    group.has_the_example |= example.as_ref() == Some(&key);
                    // If the first crawl met the notice, only a later one shows what it stood in for.
                    let mut nearest = hashes[..position].iter().rev().chain(&hashes[position..]);
                    if let Some(other) = nearest.find(|other| other[kind] != hash) {
                        group.pages.insert(pages);
                        group.replaced.insert(other[kind]);
                    }
                }
                candidates.push(capture.clone());
            }
        }
    }
    let is_a_notice = |group: &Group| {
        let is_meant = match example {
            Some(_) => group.has_the_example,
            None => group.pages.len() as f64 >= pages as f64 * LEAST_SHARE,
        };
        is_meant && group.replaced.len().min(group.pages.len()) >= MIN_PAGES
    };
    let notices = groups.into_iter().filter(|(_, group)| is_a_notice(group));
    let Some((_, group)) = notices.max_by_key(|(key, group)| (group.pages.len(), group.members.len(), *key)) else {
        return Ok(None);
    };
    let captures: Vec<Capture> = group.members.iter().map(|&member| candidates[member].clone()).collect();
    Ok(Some(Notice { excerpt: excerpt(view, &captures[0])?, others: total - captures.len(), captures }))
}

/// The captures of a key, by exact URL. Each spelling that showed the notice needs its mark.
fn spellings_of(mut captures: Vec<Capture>) -> Vec<Vec<Capture>> {
    captures.sort_by(|a, b| a.url.cmp(&b.url));
    captures.chunk_by(|a, b| a.url == b.url).map(<[Capture]>::to_vec).collect()
}

/// A redirect is known by its target, an error by its bytes or its status, and a file without words by its bytes. Each
/// version is read once.
fn hashes_of(all: &Unfiltered, history: &[Capture]) -> Result<Vec<Hashes>> {
    let mut hashes = Vec::new();
    for run in history.chunk_by(|a, b| a.version.is_some() && a.version == b.version) {
        let bytes = || fingerprint(&[&run[0].digest.map(|digest| digest.0).unwrap_or_default()]);
        let target = run[0].redirect.map(|redirect| redirect.target);
        let text = all.records.text_hash(&run[0])?.or(target).unwrap_or_else(bytes);
        let status =
            matches!(run[0].class(), CaptureClass::Gone | CaptureClass::Refused).then_some(run[0].status.into());
        hashes.extend(std::iter::repeat_n([text, wording(all, &run[0])?.or(status).unwrap_or(text)], run.len()));
    }
    Ok(hashes)
}

fn excerpt(view: &View, capture: &Capture) -> Result<String> {
    if let Some(target) = named_target(view, capture) {
        return Ok(format!("(a redirect to {target})"));
    }
    let text = main_content(view, capture)?;
    let lines = text.lines.iter().map(|line| &line.text).chain(text.lines.is_empty().then_some(&text.metadata.title));
    let mut words = lines.flat_map(|line| line.split_whitespace());
    let start = words.by_ref().take(EXCERPT_WORDS).collect::<Vec<_>>().join(" ");
    Ok(if words.next().is_some() { start + "…" } else { start })
}
