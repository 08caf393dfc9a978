//! What other pages call a page or a picture.
//!
//! A version is indexed with a term for each word of each of its links: the word, and then the key of the target.
//! So the words leave the index with the page that wrote them, and count only for the time in which that page stood.
//! A link in a site's template is indexed with one page, and the lowest bit of its key is set.

use foldhash::{HashMap, HashMapExt};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TERMINATED, TantivyError};

use super::matching::Context;
use crate::error::Result;
use crate::index::{KEY_MASK, link_term_start, link_term_target};

/// More pages than this say no more.
const ENOUGH_PAGES: usize = 30;
/// So many pages give half of what any number can.
const HALF: f32 = 3.0;
const MAX_WORDS: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct LinkText {
    pub score: f32,
    /// Whether it has every word.
    pub is_whole: bool,
}

/// By target, for those that `is_wanted` and that some link with one of the words leads to.
pub fn of(context: &Context<'_>, words: &[&str], is_wanted: impl Fn(u64) -> bool) -> Result<HashMap<u64, LinkText>> {
    let mut targets = HashMap::<u64, (f32, usize)>::new();
    let words = &words[..words.len().min(MAX_WORDS)];
    for word in words {
        let idf = context.planner().idf(context.planner().versions_with_word(word)?);
        let mut counts = HashMap::<u64, usize>::new();
        for (flagged, pages) in sources(context, word, |target| is_wanted(target & KEY_MASK))? {
            let is_site_wide = flagged != flagged & KEY_MASK;
            *counts.entry(flagged & KEY_MASK).or_default() += if is_site_wide { ENOUGH_PAGES } else { pages.len() };
        }
        for (target, pages) in counts {
            let pages = pages.min(ENOUGH_PAGES) as f32;
            let (score, words) = targets.entry(target).or_default();
            *score += idf * pages / (pages + HALF);
            *words += 1;
        }
    }
    Ok(targets
        .into_iter()
        .map(|(target, (score, has))| (target, LinkText { score, is_whole: has == words.len() }))
        .collect())
}

/// For each target, the pages that linked to it with a word.
fn sources(context: &Context<'_>, word: &str, is_wanted: impl Fn(u64) -> bool) -> Result<HashMap<u64, Vec<u64>>> {
    let (mut sources, start, mut steps) = (HashMap::<u64, Vec<u64>>::new(), link_term_start(word), 0..);
    let mut has_time = || !context.budget.is_spent_at(steps.next().unwrap_or_default());
    for segment in &context.segments {
        let index = segment.link_text()?;
        let mut terms = index.terms().range().ge(&start).into_stream().map_err(TantivyError::from)?;
        while let Some(target) = terms.next().and_then(|(term, _)| link_term_target(term, &start)) {
            if !has_time() {
                return Ok(sources);
            }
            if !is_wanted(target) {
                continue;
            }
            let mut postings = index
                .read_postings_from_terminfo(terms.value(), IndexRecordOption::Basic)
                .map_err(TantivyError::from)?;
            let mut pages = sources.remove(&target).unwrap_or_default();
            while postings.doc() != TERMINATED && pages.len() < ENOUGH_PAGES {
                if !has_time() {
                    return Ok(sources);
                }
                let page = segment.versions.family(postings.doc());
                let spans = || segment.spans(postings.doc());
                if !pages.contains(&page) && spans().any(|span| context.when.reaches(&span)) {
                    pages.push(page);
                }
                postings.advance();
            }
            sources.extend((!pages.is_empty()).then_some((target, pages)));
        }
    }
    Ok(sources)
}
