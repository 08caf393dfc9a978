//! A search for pictures, which have no words of their own but their names. They borrow those of the pages that show
//! them, alt text included.

use foldhash::{HashMap, HashMapExt};

use super::budget::MAX_PAGES;
use super::link_text;
use super::matching::{Context, Match};
use super::query::{Filter, Query, Scope};
use crate::error::Result;
use crate::index::Span;

/// What a page's score counts for, if it shows one picture.
const PAGE_WEIGHT: f32 = 0.3;
/// A page and its pictures are captured in one crawl, but not at one moment.
const CRAWL_SECONDS: i64 = 7 * 24 * 3600;

/// The pages with the words that show one picture.
pub struct Showing {
    /// The best of them.
    pub page: Match,
    /// When any of them stood, in order and apart.
    spans: Vec<Span>,
    /// They all have it in a menu or a footer, where it has nothing to do with their text.
    is_aside: bool,
    /// Its own name has the words, so it matches whatever the pages said.
    pub is_named: bool,
}

impl Showing {
    /// The parts of a picture's span in which it stood on one of the pages.
    pub fn during(&self, picture: Span) -> impl Iterator<Item = Span> {
        let had_it = move |page: &&Span| {
            picture.first.0 <= page.last.0 + CRAWL_SECONDS
                && page.next_change.is_none_or(|change| picture.first < change)
                && picture
                    .next_change
                    .is_none_or(|change| page.first < change && page.first.0 - CRAWL_SECONDS <= picture.last.0)
        };
        self.spans.iter().filter(had_it).map(move |page| {
            let first = picture.first.max(page.first);
            let next_change = picture.next_change.into_iter().chain(page.next_change).min();
            Span { first, last: picture.last.min(page.last).max(first), next_change, ..picture }
        })
    }

    fn add(&mut self, spans: &[Span]) {
        self.spans.extend(spans);
        self.spans.sort_by_key(|span| span.first);
        self.spans.dedup_by(|later, earlier| {
            let end = |span: &Span| (span.next_change.unwrap_or(span.last), span.next_change.is_none());
            let overlap = later.first <= end(earlier).0;
            if overlap && end(later) > end(earlier) {
                earlier.next_change = later.next_change;
            }
            earlier.last = if overlap { earlier.last.max(later.last) } else { earlier.last };
            overlap
        });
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
        return Ok((context.matches(&context.planner().all(conditions)?)?, HashMap::new()));
    }
    let (pictures, by_name) = (context.planner().all(&own)?, context.planner().all(&borrowed)?);
    let mut shown = shown_by(context, &context.matches(&by_name)?);
    let alt_texts = link_text::of(context, words, |key| shown.get(&key).is_some_and(|showing| showing.is_aside))?;
    shown.retain(|key, showing| !showing.is_aside || alt_texts.get(key).is_some_and(|alt| alt.is_whole));

    let needs_a_page = borrowed.iter().all(|part| part.wanted().is_empty());
    let matches = context.gather(|scorer| {
        let (versions, pictures) = (&scorer.segment.versions, scorer.matches(&pictures, None)?);
        let named = if needs_a_page { Vec::new() } else { scorer.matches(&by_name, Some(&pictures))? };
        let score = |(document, own): (u32, f32)| {
            let name =
                named.binary_search_by_key(&document, |&(other, _)| other).ok().map(|position| named[position].1);
            let page = shown.get_mut(&versions.key(document)).map(|showing| {
                showing.is_named |= name.is_some();
                showing.page.score
            });
            name.into_iter().chain(page).reduce(|a, b| a + b).map(|borrowed| (document, own + borrowed))
        };
        Ok(pictures.into_iter().filter_map(score).collect())
    })?;
    Ok((matches, shown))
}

fn shown_by(context: &Context<'_>, pages: &[Match]) -> HashMap<u64, Showing> {
    let mut shown = HashMap::<u64, Showing>::new();
    for (step, &page) in pages.iter().enumerate() {
        if context.budget.is_spent_at(step) || context.budget.exceeds(shown.len(), MAX_PAGES / 2) {
            break;
        }
        let versions = context.versions(page);
        let spans: Vec<Span> = context.spans(page).collect();
        let count = versions.pictures(page.document).filter(|(_, is_aside)| !is_aside).count().max(1);
        // A page of another time still shows when the words came and went, and gives no score.
        let stood = spans.iter().any(|span| context.when.reaches(span));
        let page =
            Match { score: if stood { page.score * PAGE_WEIGHT / (1.0 + (count as f32).ln()) } else { 0.0 }, ..page };
        for (key, is_aside) in versions.pictures(page.document).filter(|_| !spans.is_empty()) {
            let known = shown.entry(key).or_insert(Showing { page, spans: Vec::new(), is_aside, is_named: false });
            if (!is_aside, page.score) > (!known.is_aside, known.page.score) {
                (known.page, known.is_aside) = (page, is_aside);
            }
            known.add(&spans);
        }
    }
    shown
}
