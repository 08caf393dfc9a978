//! What identifies the content of some captures at any address: the digests of their bytes, and the hashes of their texts.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use yearbook_formats::digest::Sha1;
use yearbook_formats::media::FileType;

use super::implied::key_of;
use crate::access::rules::Rule;
use crate::error::Result;
use crate::index::unfiltered::Unfiltered;
use crate::index::{FIELDS, Snapshot, TextField};
use crate::store::capture::{Capture, Template};

/// Notices such as "This page is under construction. Please come back later." are shorter, and stand on many pages.
const DISTINCTIVE_WORDS: u32 = 12;
/// Spacer pictures and empty answers of an API are smaller.
const DISTINCTIVE_BYTES: u64 = 64;
const DAY_SECONDS: i64 = 24 * 3600;
const TEXT_LABEL: &str = "text:";

/// Which content counts. Errors, redirects, blank files and the shells of applications never do.
#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    /// For what a curator is shown, and decides on.
    Any,
    /// Nothing trivial, for what is hidden without anyone looking.
    Telling,
}

#[derive(Debug, Default)]
pub struct ContentKeys {
    pub digests: HashSet<Sha1>,
    pub texts: HashSet<u64>,
}

impl ContentKeys {
    pub fn of<'a>(snapshot: &Snapshot, captures: impl IntoIterator<Item = &'a Capture>, least: Weight) -> Result<Self> {
        let (mut content, mut known) = (Self::default(), HashMap::default());
        let mut text_of = |version: Option<u64>| match version.map(|id| (id, known.get(&id).copied())) {
            None => Ok(None),
            Some((_, Some(text))) => Ok(text),
            Some((id, None)) => hash_and_words(snapshot, id).inspect(|text| _ = known.insert(id, *text)),
        };
        // Players probe a file by its first bytes, which all files of its format share.
        let is_a_probe = |own: &Capture| own.piece().is_some() && own.size < DISTINCTIVE_BYTES;
        let captures = captures.into_iter().flat_map(Capture::with_its_first_piece).filter(|own| !is_a_probe(own));
        for capture in captures.filter(|own| own.is_success() && own.size > 0 && !own.is_soft_error()) {
            let (own, shown) =
                (text_of(capture.own_version())?, text_of(capture.version.filter(|_| capture.is_rendered()))?);
            let is_prose = own.is_some() && matches!(capture.file_type(), FileType::Html | FileType::Text);
            // Scans that differ can have the same few words, such as the scanner's name.
            let least_words = if least == Weight::Any && is_prose { 1 } else { DISTINCTIVE_WORDS };
            let distinctive = |text: Option<(u64, u32)>, template: Option<Template>| {
                let hashes = text.filter(|(_, words)| *words >= least_words).into_iter();
                hashes.flat_map(move |(hash, _)| [hash, template.map_or(hash, |template| template.whole_hash)])
            };
            content.texts.extend(distinctive(shown, capture.template));
            let [own_words, shown_words] = [own, shown].map(|text| text.map_or(0, |(_, words)| words));
            let is_filled_by_script =
                capture.is_rendered() && (own_words < DISTINCTIVE_WORDS || shown_words >= 2 * own_words);
            if capture.is_a_shell || is_filled_by_script {
                continue;
            }
            let are_distinctive =
                if is_prose { own_words >= DISTINCTIVE_WORDS } else { capture.size >= DISTINCTIVE_BYTES };
            content.digests.extend(capture.digest.filter(|_| are_distinctive || least == Weight::Any));
            content.texts.extend(distinctive(own, capture.own_template()));
        }
        Ok(content)
    }

    /// As a rule keeps them.
    pub fn fingerprints(&self) -> BTreeSet<String> {
        let texts = self.texts.iter().map(|hash| format!("{TEXT_LABEL}{hash:016x}"));
        self.digests.iter().map(Sha1::to_string).chain(texts).collect()
    }

    pub fn add_fingerprints(&mut self, fingerprints: &BTreeSet<String>) {
        self.digests.extend(fingerprints.iter().filter_map(|label| Sha1::from_label(label)));
        let text = |label: &String| u64::from_str_radix(label.strip_prefix(TEXT_LABEL)?, 16).ok();
        self.texts.extend(fingerprints.iter().filter_map(text));
    }
}

/// Adds the content that a rule binds, of some captures that it names. Those of one URL are in order.
pub fn bound_by<'a>(
    view: &Unfiltered,
    rule: &Rule,
    captures: impl IntoIterator<Item = &'a Capture>,
    content: &mut ContentKeys,
) -> Result<()> {
    let (mut is_borrowed, mut own) = (HashMap::default(), Vec::new());
    for capture in captures {
        if rule.copies && !is_borrowed.contains_key(&capture.version) {
            is_borrowed.insert(capture.version, is_a_fallback_page(&view.snapshot, rule, capture)?);
        }
        own.extend((is_borrowed.get(&capture.version) != Some(&true)).then_some(capture));
    }
    let ContentKeys { digests, texts } = ContentKeys::of(&view.snapshot, own, Weight::Telling)?;
    content.digests.extend(digests);
    content.texts.extend(texts);
    Ok(())
}

/// A server that has lost a page often answers with another. That is taken to be so of a home page's text, and of one
/// that comes after the order and stood elsewhere a day before.
fn is_a_fallback_page(snapshot: &Snapshot, rule: &Rule, capture: &Capture) -> Result<bool> {
    let Some((hash, _)) = capture.version.map_or(Ok(None), |id| hash_and_words(snapshot, id))? else {
        return Ok(false);
    };
    let named = rule.urls.prefixes();
    for (segment, document) in snapshot.versions_with_text(hash)? {
        let key = key_of(&segment.contents.url(document)?);
        let mut spans = snapshot.spans.of(segment.versions.id(document));
        let is_older = capture.time > rule.time && spans.any(|span| span.first.0 + DAY_SECONDS <= capture.time.0);
        if (is_older || key.ends_with(")/ ")) && !named.iter().any(|prefix| key.starts_with(prefix)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Of a version: the hash of its text, and about how many words its body has.
fn hash_and_words(snapshot: &Snapshot, version: u64) -> Result<Option<(u64, u32)>> {
    let Some((segment, document)) = snapshot.version(version)? else { return Ok(None) };
    let words = segment.reader.get_fieldnorms_reader(FIELDS.words(TextField::Body))?.fieldnorm(document);
    Ok(Some((segment.versions.text_hash(document), words)))
}

/// The versions that a capture has: that of its own bytes, and that of its rendering.
pub fn versions_of(capture: &Capture) -> impl Iterator<Item = u64> {
    capture.own_version().into_iter().chain(capture.version.filter(|_| capture.is_rendered()))
}

/// The start of a key, up to its query and its path parameters.
pub fn path_of(key: &str) -> &str {
    key.split([' ', '#', '?', ';']).next().unwrap_or_default()
}
