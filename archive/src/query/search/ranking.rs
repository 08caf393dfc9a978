//! From the pages that match to the results in order: what is known of a page besides its words, and its copies.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use yearbook_formats::media::FileType;

use super::link_text::{self, LinkText};
use super::matching::{Context, Found, Match};
use crate::error::Result;

/// What the links to a page count for if they have only some of the words, against those that have all.
const PARTIAL_LINK_TEXT: f32 = 0.3;
const LINK_TEXT_WEIGHT: f32 = 0.6;
/// What a seed gains over a page that is far from any.
pub const NEARNESS_WEIGHT: f32 = 0.3;
/// What a file counts for that has no words but its name.
pub const NAME_ONLY: f32 = 0.5;
/// A picture with a side shorter than this is an icon or a line.
pub const SMALL_PIXELS: u64 = 64;
const SMALL_PICTURE: f32 = 0.3;

/// The order of results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    /// Best first.
    #[default]
    Relevance,
    /// By when the words appeared or, in a search for removed words, when they went.
    Newest,
    /// The reverse of `Newest`.
    Oldest,
}

impl Sort {
    /// It is total, and does not depend on the shard that anything is in, so that paging skips nothing.
    fn order(self, a: &Found, b: &Found) -> Ordering {
        let by_date = match self {
            Self::Relevance => Ordering::Equal,
            Self::Newest => b.date.cmp(&a.date),
            Self::Oldest => a.date.cmp(&b.date),
        };
        by_date.then(b.version.score.total_cmp(&a.version.score)).then(a.version.page.cmp(&b.version.page))
    }
}

/// Visits each result, best first, as the pages that have its text, best first.
pub fn rank<'p>(context: &Context<'_>, pages: &'p mut [Found], words: &[&str]) -> Result<Vec<&'p [Found]>> {
    let key = |page: &Found| context.versions(page.version).key(page.version.row);
    let keys: HashSet<u64> = pages.iter().map(key).collect();
    let link_texts = link_text::of(context, words, |target| keys.contains(&target))?;
    pages.iter_mut().for_each(|page| page.version.score = score(context, page.version, &link_texts, page.hops));
    let sort = context.sort;
    pages.sort_unstable_by(|a, b| a.text_hash.cmp(&b.text_hash).then_with(|| sort.order(a, b)));
    let mut results: Vec<&[Found]> = pages.chunk_by(|a, b| a.text_hash == b.text_hash).collect();
    results.sort_unstable_by(|a, b| sort.order(&a[0], &b[0]));
    Ok(results)
}

/// What a version counts for, with the words of the links to it. `hops` is its distance from a seed.
#[inline]
pub fn score(context: &Context<'_>, found: Match, link_texts: &HashMap<u64, LinkText>, hops: u8) -> f32 {
    let (versions, document) = (context.versions(found), found.document);
    let share = |text: &LinkText| if text.is_whole { 1.0 } else { PARTIAL_LINK_TEXT };
    let named = (!link_texts.is_empty()).then(|| link_texts.get(&versions.key(found.row))).flatten();
    let links = named.map_or(0.0, |text| LINK_TEXT_WEIGHT * share(text) * text.score);
    let substance = match found.kind {
        FileType::Image if versions.shorter_side(document).is_some_and(|side| side < SMALL_PIXELS) => {
            NAME_ONLY * SMALL_PICTURE
        }
        FileType::Image | FileType::Audio | FileType::Video | FileType::Other => NAME_ONLY,
        _ => 1.0,
    };
    // A query of filters alone gives no score, and the rest must still order the results.
    (found.score + links + 1e-6) * substance * (1.0 + NEARNESS_WEIGHT / (1.0 + f32::from(hops)))
}
