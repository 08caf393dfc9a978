//! Which pages are only variants of another. Search and every count of pages ask here.
//!
//! A variant names a canonical URL, and has the main content of that page. Nothing is stored about the pair. The
//! question is put about the pages that an answer already has, so a page that is hidden, absent or out of the period
//! stands for none, and is never named. Variants whose canonical page is missing are represented by one of themselves.

use foldhash::{HashMap, HashSet};
use tantivy::DocId;
use url::Url;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Period;

use crate::access::text_index::FilteredSegment;
use crate::access::view::View;
use crate::error::Result;
use crate::index::{Tag, Versions};
use crate::store::capture::Capture;

/// A canonical page may name yet another. Longer chains are not followed.
const MAX_CHAIN: usize = 8;

/// What decides whether a version stands for another. Both parts are hashes of a URL and the main content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identity {
    own: u64,
    canonical: Option<u64>,
}

impl Identity {
    /// `None` for a card, which is no page.
    pub fn of(versions: &Versions, document: DocId) -> Option<Self> {
        let main = versions.main_hash(document)?;
        Some(Self { own: main ^ versions.key(document), canonical: versions.canonical(document).map(|key| main ^ key) })
    }

    /// A page and its variants have one of these in common.
    pub fn names(self) -> impl Iterator<Item = u64> {
        [self.own].into_iter().chain(self.canonical)
    }
}

/// Whether a listing of the keys with some prefixes has a capture as a page or a document. It has no card, and no
/// variant whose canonical page it has: one that is visible, is no variant itself, and stood in the period.
pub fn is_listed(view: &View, capture: &Capture, prefixes: &[String], period: Period) -> Result<bool> {
    if !capture.is_read() {
        return Ok(false);
    }
    let version = match capture.version {
        Some(id) if view.texts().is_a_card_or_variant(id)? => view.texts().version(id)?,
        _ => None,
    };
    let Some((segment, document)) = version else { return Ok(true) };
    let Some(Identity { own, canonical }) = Identity::of(segment.versions, document) else { return Ok(false) };
    let Some(canonical) = canonical else { return Ok(true) };
    for segment in view.texts().segments() {
        for holder in segment.with_term(&Tag::Identity(canonical).term())? {
            // A page may name another spelling of its own URL, such as `https` for `http`.
            let named = Identity::of(segment.versions, holder).and_then(|identity| identity.canonical);
            if named.is_none_or(|named| named == canonical && own != canonical)
                && segment
                    .spans(holder)
                    .any(|span| span.first <= period.to && span.next_change.is_none_or(|change| period.from < change))
                && let Ok(key) = Url::parse(&segment.url(holder)?).map(|url| surt(&url) + " ")
                && prefixes.iter().any(|prefix| key.starts_with(prefix))
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// For each variant among some pages, the page that stands for it. That one is never a key itself.
///
/// A page is any number, and comes with each version that the answer has of it. The last of those speaks for it.
pub fn representatives(versions: impl Iterator<Item = (u64, Identity)> + Clone) -> HashMap<u64, u64> {
    let mut named = HashMap::default();
    for (page, identity) in versions.clone() {
        match identity.canonical {
            Some(canonical) => named.insert(page, canonical),
            None => named.remove(&page),
        };
    }
    // The page that has the URL is preferred to those that only name it, and one that is no variant to one that is.
    let mut holders = HashMap::<u64, (u8, u64)>::default();
    for (&page, &canonical) in &named {
        holders.entry(canonical).and_modify(|best| *best = (2, page).min(*best)).or_insert((2, page));
    }
    for (page, identity) in versions.take_while(|_| !named.is_empty()) {
        if let Some(best) = holders.get_mut(&identity.own) {
            *best = (u8::from(named.contains_key(&page)), page).min(*best);
        }
    }
    let next = |page: &u64| Some(named.get(page).map_or(*page, |canonical| holders[canonical].1));
    // Every chain ends in a cycle, which is mostly one page that stands for itself.
    let end = |page: u64| {
        let chain: Vec<u64> = std::iter::successors(Some(page), next).take(MAX_CHAIN + 1).collect();
        let (last, before) = chain.split_last()?;
        before[before.iter().rposition(|own| own == last)?..].iter().min().copied()
    };
    named.keys().filter_map(|&page| Some((page, end(page).filter(|&end| end != page)?))).collect()
}

/// Of each segment, the versions that can bear on which pages are variants, in order: all of each page that has named
/// another URL, and those that they name.
pub fn concerned(segments: &[FilteredSegment<'_>]) -> Result<Vec<Vec<DocId>>> {
    let (mut families, mut named) = (HashSet::default(), HashSet::default());
    for segment in segments {
        for document in segment.with_term(&Tag::Variant.term())? {
            families.insert(segment.versions.family(document));
            named.extend(Identity::of(segment.versions, document).and_then(|identity| identity.canonical));
        }
    }
    let of_segment = |segment: &FilteredSegment<'_>| {
        let mut documents = if named.is_empty() { Vec::new() } else { segment.with_term(&Tag::Version.term())? };
        documents.retain(|&document| {
            Identity::of(segment.versions, document).is_some_and(|identity| {
                named.contains(&identity.own) || families.contains(&segment.versions.family(document))
            })
        });
        Ok(documents)
    };
    segments.iter().map(of_segment).collect()
}

/// The identities of the [concerned] versions, by their ids.
pub fn identities(segments: &[FilteredSegment<'_>]) -> Result<HashMap<u64, Identity>> {
    let mut identities = HashMap::default();
    for (FilteredSegment { versions, .. }, documents) in segments.iter().zip(concerned(segments)?) {
        identities
            .extend(documents.into_iter().filter_map(|own| Some((versions.id(own), Identity::of(versions, own)?))));
    }
    Ok(identities)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each version is its page, its own identity, and the one that it names or 0.
    fn folded(versions: &[(u64, u64, u64)]) -> Vec<(u64, u64)> {
        let version =
            |&(page, own, named): &(u64, u64, u64)| (page, Identity { own, canonical: (named > 0).then_some(named) });
        let mut pairs = Vec::from_iter(representatives(versions.iter().map(version)));
        pairs.sort_unstable();
        pairs
    }

    #[test]
    fn one_page_is_left_of_each_group() {
        assert_eq!(folded(&[(1, 10, 30), (2, 20, 30), (3, 30, 0)]), [(1, 3), (2, 3)]);
        assert_eq!(folded(&[(1, 10, 30), (2, 20, 30)]), [(2, 1)], "the canonical page is missing");
        assert_eq!(folded(&[(1, 10, 31), (3, 30, 0)]), [], "the content differs");
        assert_eq!(folded(&[(1, 10, 30), (3, 30, 0), (3, 31, 0)]), [(1, 3)], "the canonical page has changed since");
        assert_eq!(folded(&[(1, 10, 30), (1, 11, 0), (3, 30, 0)]), [], "the variant has become a page");
        assert_eq!(folded(&[(1, 10, 20), (2, 20, 30), (3, 30, 0)]), [(1, 3), (2, 3)], "a chain");
        assert_eq!(folded(&[(1, 10, 20), (2, 20, 30), (3, 30, 20)]), [(1, 2), (3, 2)], "a cycle");
        assert_eq!(folded(&[(1, 10, 10), (2, 10, 0)]), [(1, 2)], "two spellings of one URL");
    }
}
