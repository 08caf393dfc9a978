//! Searches that match much of the archive. Only the pages that can be among the best are dated and ranked, together
//! with a sample from which the total and the facets are estimated.
//!
//! Page ids are hashes, so those below a limit are a random sample, and the same each time. Nothing is counted or shown
//! that has not passed the access filter.

use std::cmp::Ordering;

use foldhash::HashSet;

use super::facets::{Estimate, Facets};
use super::link_text;
use super::matching::{Context, Found, Match};
use super::ranking::{self, Sort};
use crate::error::Result;
use crate::index::page_family;

/// So many of the pages that have ever matched are sampled.
const SAMPLE_PAGES: usize = 10_000;
/// So many of them must be results, which puts the total within about 4%.
const MIN_SAMPLED_RESULTS: f64 = 2500.0;
/// An estimate above this shows that the total is above 10,000.
const MIN_ESTIMATE: f64 = 11_000.0;
/// Sampling more of the pages than this would save little.
const MAX_SHARE: f64 = 0.5;
/// The pages are first counted among one in so many.
const PROBE: u64 = 64;
/// So many of the versions that score best are ranked in full.
const BEST_VERSIONS: usize = 5000;
/// Results after so many need all pages ranked.
pub const MAX_WANTED: usize = 500;

/// What is left of a broad search's matches.
pub struct Sample {
    /// Of all pages. Those whose ids are as far below the greatest are in it.
    share: f64,
    /// No version that was left out ranks before one with this score and page.
    cut: (f32, u64),
    /// Their matches.
    pub left_out: Vec<Match>,
}

impl Context<'_> {
    /// Whether the first `wanted` results can be found among the versions that score best. When words came and went is
    /// known only from all of a page's versions.
    pub fn can_prune(&self, wanted: usize) -> bool {
        self.sort == Sort::Relevance && self.when.edit.is_none() && wanted <= MAX_WANTED
    }
}

/// Removes the matches of the pages that neither score best nor are sampled, if there are many. They may be in any order.
pub fn prune(context: &Context<'_>, matches: &mut Vec<Match>, words: &[&str]) -> Result<Option<Sample>> {
    let probed = matches.iter().filter(|found| found.page < u64::MAX / PROBE).map(|found| page_family(found.page));
    let share = SAMPLE_PAGES as f64 / (probed.collect::<HashSet<_>>().len() as u64 * PROBE) as f64;
    if share > MAX_SHARE || matches.len() <= BEST_VERSIONS {
        return Ok(None);
    }
    let (links, fewest_hops) = (link_text::of(context, words, |_| true)?, context.view.texts().fewest_hops());
    // A loop of its own, so that its reads of memory overlap.
    let ids = Vec::from_iter(matches.iter().map(|&found| context.versions(found).id(found.document)));
    let hops = Vec::from_iter(ids.into_iter().map(|id| fewest_hops.of(id)));
    let at_best = |(&found, hops): (&Match, u8)| (ranking::score(context, found, &links, hops), found.page);
    let mut scores: Vec<(f32, u64)> = matches.iter().zip(hops).map(at_best).collect();
    let (best, &mut cut, _) = scores.select_nth_unstable_by(BEST_VERSIONS, order);
    let mut pages = HashSet::from_iter(best.iter().map(|own| page_family(own.1)));
    let sample = Sample { share, cut, left_out: Vec::new() };
    add_copies(context, matches, &mut pages, &sample);
    let kept = matches.extract_if(.., |found| sample.has(found) || pages.contains(&page_family(found.page))).collect();
    Ok(Some(Sample { left_out: std::mem::replace(matches, kept), ..sample }))
}

/// That of results, by their scores and pages.
fn order(a: &(f32, u64), b: &(f32, u64)) -> Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

/// Adds the pages that may share a result with one of `pages` or of the sample.
fn add_copies(context: &Context<'_>, matches: &[Match], pages: &mut HashSet<u64>, sample: &Sample) {
    let has_variants = context.segments.iter().any(|segment| segment.versions.has_variants());
    let hashes = |&found: &Match| {
        let versions = context.versions(found);
        let main = has_variants.then(|| versions.main_hash(found.document)).flatten();
        [versions.text_hash(found.document)].into_iter().chain(main)
    };
    let kept = matches.iter().filter(|found| sample.has(found) || pages.contains(&page_family(found.page)));
    let known: HashSet<u64> = kept.flat_map(hashes).collect();
    let copies = matches.iter().filter(|found| !sample.has(found) && hashes(found).any(|own| known.contains(&own)));
    pages.extend(copies.map(|found| page_family(found.page)));
}

impl Sample {
    fn has(&self, found: &Match) -> bool {
        page_family(found.page) < (self.share * u64::MAX as f64) as u64
    }

    /// `None` if too few pages turn out to be results, or the first `wanted` might be others.
    pub fn estimate(&self, context: &Context<'_>, results: &[&[Found]], wanted: usize) -> Option<Estimate> {
        let last = results.get(wanted.saturating_sub(1))?[0].version;
        // A result with several pages is that much likelier to be sampled.
        let weight = |copies: &[Found]| {
            copies.iter().filter(|page| self.has(&page.version)).count() as f64 / copies.len() as f64 / self.share
        };
        let total: f64 = results.iter().map(|copies| weight(copies)).sum();
        let is_enough = total >= MIN_ESTIMATE && total * self.share >= MIN_SAMPLED_RESULTS;
        (is_enough && order(&(last.score, last.page), &self.cut).is_lt()).then(|| Estimate {
            total: rounded(total),
            facets: Facets::weighted(context, results, weight, |seen, sum| rounded(sum.max(seen as f64))),
        })
    }
}

/// To 2 digits, since a sample shows no more.
fn rounded(estimate: f64) -> usize {
    let unit = 10_f64.powf((estimate.log10().floor() - 1.0).max(0.0));
    ((estimate / unit).round() * unit) as usize
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_estimate_has_two_digits() {
        assert_eq!([0.0, 7.4, 99.6, 1249.0, 251_800.0].map(super::rounded), [0, 7, 100, 1200, 250_000]);
    }
}
