//! A search for pictures, which have no words of their own but their names. They borrow those of the pages that show
//! them, alt text included.

use foldhash::{HashMap, HashMapExt};

use super::budget::MAX_PAGES;
use super::link_text;
use super::matching::{Context, Match};
use super::query::{Filter, Query, Scope};
use crate::index::Span;
use crate::{Period, Result};

/// What a page's score counts for, if it shows one picture.
const PAGE_WEIGHT: f32 = 0.3;
/// A page and its pictures are captured in one crawl, but not at one moment.
const CRAWL_SECONDS: i64 = 7 * 24 * 3600;

/// The pages with the words that show one picture.
pub struct Showing {
    /// The best of them.
    pub page: Match,
    seen: Period,
    /// They all have it in a menu or a footer, where it has nothing to do with their text.
    is_aside: bool,
}

impl Showing {
    /// Whether a version of the picture is the one that stood there at the time.
    fn had(&self, picture: Span) -> bool {
        picture.first.0 <= self.seen.to.0 + CRAWL_SECONDS
            && (picture.next_change.is_none() || picture.last.0 >= self.seen.from.0 - CRAWL_SECONDS)
    }
}

/// The pictures that match, and by their keys the pages that show them.
pub fn matches(
    context: &Context<'_>,
    conditions: &[&Query],
    words: &[&str],
) -> Result<(Vec<Match>, HashMap<u64, Showing>)> {
    let is_about_the_picture = |part: &&Query| {
        part.has_only(&|filter| matches!(filter, Filter::Type(_) | Filter::Host(_)))
            || matches!(part, Query::Words(words) if words.scope == Scope::Url)
    };
    let (own, borrowed): (Vec<&Query>, Vec<&Query>) = conditions.iter().copied().partition(is_about_the_picture);
    if borrowed.is_empty() {
        return Ok((context.matches(conditions)?, HashMap::new()));
    }
    let mut shown = shown_by(context, &context.matches(&borrowed)?);
    let alt_texts = link_text::of(context, words, |key| shown.get(&key).is_some_and(|showing| showing.is_aside))?;
    shown.retain(|key, showing| !showing.is_aside || alt_texts.get(key).is_some_and(|alt| alt.is_whole));

    let (pictures, by_name) = (context.planner().all(&own)?, context.planner().all(&borrowed)?);
    let needs_a_page = borrowed.iter().all(|part| part.wanted().is_empty());
    let matches = context.gather(|scorer| {
        let (versions, pictures) = (&scorer.segment.versions, scorer.matches(&pictures, None)?);
        let named = if needs_a_page { Vec::new() } else { scorer.matches(&by_name, Some(&pictures))? };
        let score = |(document, own): (u32, f32)| {
            let name = named.binary_search_by_key(&document, |&(other, _)| other).ok().map(|place| named[place].1);
            let stood_there = |showing: &&Showing| scorer.spans.of(versions.id(document)).any(|span| showing.had(span));
            let page = shown.get(&versions.key(document)).filter(stood_there).map(|showing| showing.page.score);
            name.into_iter().chain(page).reduce(|a, b| a + b).map(|borrowed| (document, own + borrowed))
        };
        Ok(pictures.into_iter().filter_map(score).collect())
    })?;
    Ok((matches, shown))
}

fn shown_by(context: &Context<'_>, pages: &[Match]) -> HashMap<u64, Showing> {
    let mut shown = HashMap::<u64, Showing>::new();
    for (step, &page) in pages.iter().enumerate() {
        if context.budget.is_spent_at(step) || context.budget.stops_if(shown.len() >= MAX_PAGES / 2) {
            break;
        }
        let versions = context.versions(page);
        let spans = context.snapshot.spans.of(versions.id(page.document));
        let stood = spans.filter(|span| context.when.edit.is_some() || span.stood_during(context.when.period));
        let Some(seen) = stood.map(|span| Period { from: span.first, to: span.last }).reduce(hull) else { continue };
        let count = versions.pictures(page.document).filter(|(_, is_aside)| !is_aside).count().max(1);
        for (key, is_aside) in versions.pictures(page.document) {
            let page = Match { score: page.score * PAGE_WEIGHT / (1.0 + (count as f32).ln()), ..page };
            let known = shown.entry(key).or_insert(Showing { page, seen, is_aside });
            if (!is_aside, page.score) > (!known.is_aside, known.page.score) {
                (known.page, known.is_aside) = (page, is_aside);
            }
            known.seen = hull(known.seen, seen);
        }
    }
    shown
}

fn hull(a: Period, b: Period) -> Period {
    Period { from: a.from.min(b.from), to: a.to.max(b.to) }
}
