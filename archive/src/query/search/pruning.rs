//! Searches that match much of the archive. Only the pages that can be among the best are dated and ranked, together
//! with a sample from which the total and the facets are estimated.
//!
//! Page ids are hashes, so those below a limit are a random sample, and the same each time. Nothing is counted or shown
//! that has not passed the access filter.

use std::cmp::Ordering;

use foldhash::HashSet;

use super::candidates::Candidates;
use super::facets::{Estimate, Facets};
use super::link_text;
use super::matching::{Context, Found, Match};
use super::ranking::{self, Sort};
use crate::error::Result;
use crate::index::{Batched, page_family};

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
    /// Of all pages.
    share: f64,
    /// The pages with lower ids are in it.
    limit: u64,
    /// No version that was left out ranks before one with this score and page.
    cut: (f32, u64),
}

impl Context<'_> {
    /// Whether the first `wanted` results can be found among the versions that score best. When words came and went is
    /// known only from all of a page's versions.
    pub fn can_prune(&self, wanted: usize) -> bool {
        self.sort == Sort::Relevance && self.when.edit.is_none() && wanted <= MAX_WANTED
    }
}

/// The matches of the pages that score best or are sampled, in no order. `None` if there are not many others.
pub fn prune(context: &Context<'_>, all: &[Candidates<'_>], words: &[&str]) -> Result<Option<(Vec<Match>, Sample)>> {
    if all.iter().map(Candidates::len).sum::<usize>() as f64 * MAX_SHARE < SAMPLE_PAGES as f64 {
        return Ok(None);
    }
    let mut probed = HashSet::default();
    for own in all {
        own.each_with([Batched::Page], |_, [page]| probed.extend((page < u64::MAX / PROBE).then(|| page_family(page))));
    }
    let share = SAMPLE_PAGES as f64 / (probed.len() as u64 * PROBE) as f64;
    if share > MAX_SHARE {
        return Ok(None);
    }
    let (best, cut) = best_pages(context, all, words)?;
    let sample = Sample { share, limit: (share * u64::MAX as f64) as u64, cut };
    let mut matches = with_pages(all, |page| sample.has(page) || best.contains(page));
    let copies = copies(context, all, &matches, |page| sample.has(page) || best.contains(page));
    if !copies.all.is_empty() {
        matches.extend(with_pages(all, |page| copies.contains(page)));
    }
    Ok(Some((matches, sample)))
}

/// The families of the versions that may score best, and the place in the order that no other version is before.
fn best_pages(context: &Context<'_>, all: &[Candidates<'_>], words: &[&str]) -> Result<(Hashes, (f32, u64))> {
    let (links, fewest_hops) = (link_text::of(context, words, |_| true)?, context.view.texts().fewest_hops());
    let (mut best, mut cut) = (Vec::with_capacity(2 * BEST_VERSIONS), (f32::MIN, u64::MAX));
    let narrow = |best: &mut Vec<(f32, u64)>| {
        let cut = *best.select_nth_unstable_by(BEST_VERSIONS, order).1;
        best.truncate(BEST_VERSIONS);
        cut
    };
    for own in all {
        own.each(|found| {
            let at_best = (ranking::score(context, found, &links, fewest_hops.of(found.id)), found.page);
            if order(&at_best, &cut).is_lt() {
                best.push(at_best);
                cut = if best.len() < 2 * BEST_VERSIONS { cut } else { narrow(&mut best) };
            }
        });
    }
    cut = if best.len() > BEST_VERSIONS { narrow(&mut best) } else { cut };
    Ok((best.iter().map(|own| page_family(own.1)).collect(), cut))
}

fn with_pages(all: &[Candidates<'_>], is_wanted: impl Fn(u64) -> bool) -> Vec<Match> {
    let mut matches = Vec::new();
    for own in all {
        own.each_with([Batched::Page], |at, [page]| matches.extend(is_wanted(page_family(page)).then(|| own.get(at))));
    }
    matches
}

/// That of results, by their scores and pages.
#[inline]
fn order(a: &(f32, u64), b: &(f32, u64)) -> Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

/// The families that are not kept, and may share a result with one that is.
fn copies(context: &Context<'_>, all: &[Candidates<'_>], kept: &[Match], is_kept: impl Fn(u64) -> bool) -> Hashes {
    let has_variants = context.segments.iter().any(|segment| segment.versions.has_variants());
    let main_hash = |found: Match| has_variants.then(|| context.versions(found).main_hash(found.document)).flatten();
    let hashes = |&found: &Match| main_hash(found).into_iter().chain([context.versions(found).text_hash(found.row)]);
    let (known, mut copies): (Hashes, _) = (kept.iter().flat_map(hashes).collect(), Vec::new());
    for own in all {
        own.each_with([Batched::Page, Batched::TextHash], |at, [page, text]| {
            let shares_its_content = || has_variants && main_hash(own.get(at)).is_some_and(|main| known.contains(main));
            let family = page_family(page);
            copies.extend(((known.contains(text) || shares_its_content()) && !is_kept(family)).then_some(family));
        });
    }
    copies.into_iter().collect()
}

/// A set that is mostly asked about what it does not have.
struct Hashes {
    /// A bit for each, in few enough bytes to stay in the processor's cache.
    bits: Vec<u64>,
    all: HashSet<u64>,
}

impl Hashes {
    const WORDS: usize = 1 << 14;

    /// By bits that neither the sample nor a family fixes.
    fn place(hash: u64) -> (usize, u64) {
        ((hash >> 22) as usize % Self::WORDS, 1 << ((hash >> 16) % 64))
    }

    #[inline]
    fn contains(&self, hash: u64) -> bool {
        let (word, bit) = Self::place(hash);
        self.bits[word] & bit != 0 && self.all.contains(&hash)
    }
}

impl FromIterator<u64> for Hashes {
    fn from_iter<T: IntoIterator<Item = u64>>(hashes: T) -> Self {
        let (all, mut bits) = (HashSet::from_iter(hashes), vec![0; Self::WORDS]);
        all.iter().copied().map(Self::place).for_each(|(word, bit)| bits[word] |= bit);
        Self { bits, all }
    }
}

impl Sample {
    fn has(&self, family: u64) -> bool {
        family < self.limit
    }

    /// `None` if too few pages turn out to be results, or the first `wanted` might be others.
    pub fn estimate(&self, context: &Context<'_>, results: &[&[Found]], wanted: usize) -> Option<Estimate> {
        let last = results.get(wanted.saturating_sub(1))?[0].version;
        // A result with several pages is that much likelier to be sampled.
        let weight = |copies: &[Found]| {
            copies.iter().filter(|page| self.has(page_family(page.version.page))).count() as f64
                / copies.len() as f64
                / self.share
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
