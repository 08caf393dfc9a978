//! One result, as it is shown.

use std::collections::HashSet;

use serde::Serialize;
use url::Url;
use yearbook_extract::stems::Stemmers;
use yearbook_extract::text::{Metadata, PageStart};
use yearbook_formats::media::FileType;
use yearbook_formats::time::Timestamp;

use super::dates::{Edit, MatchRun, MatchedSpan};
use super::matching::{Context, Found, Match};
use super::plan::Clauses;
use super::query::{Query, Words};
use super::ranking::SMALL_PIXELS;
use super::snippet::{Highlighter, Snippet};
use crate::error::Result;
use crate::index::page_history::history_of;
use crate::index::{StoredVersion, link_key};
use crate::store::capture::text_of_version;

/// A result names at most this many of its copies.
const MAX_COPIES: usize = 20;
/// So many of a page's pictures are tried for its thumbnail.
const MAX_THUMBNAILS_TRIED: usize = 6;

/// One page that matches, with its copies.
#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    /// As it was captured.
    pub url: String,
    /// Its `title` is the file's name, or a picture's alt text, where it has no other.
    #[serde(flatten)]
    pub metadata: Metadata,
    /// Of a capture that matches.
    pub timestamp: Timestamp,
    /// The passage that shows best why it matched.
    pub snippet: Snippet,
    /// Of a partial match: the words of the query that it lacks, as they were typed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<String>,
    /// Of a PDF: the page on which the words of the snippet stand, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<usize>,
    /// The snippet was read from a scan, and may have its errors.
    #[serde(rename = "ocr", skip_serializing_if = "std::ops::Not::not")]
    pub is_ocr: bool,
    /// How many distinct texts the page has had.
    pub versions: usize,
    /// Other URLs with the very same text, and the variants that name it as canonical.
    pub copies: Vec<String>,
    /// How many more there are than it names.
    pub more_copies: usize,
    /// The run that `timestamp` lies in.
    #[serde(flatten)]
    pub run: MatchRun,
    /// Every run of the page, within the period or not, oldest first.
    pub runs: Vec<MatchRun>,
    /// What its content is.
    #[serde(rename = "type")]
    pub kind: FileType,
    /// An ISO 639 code, or empty if it is not known.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub language: String,
    /// Why some or all of its words could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// A picture of the page's main content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thumbnail: Option<Memento>,
    /// In a search for pictures, a page that shows this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_on: Option<Memento>,
}

/// A capture of another URL.
#[derive(Clone, Debug, Serialize)]
pub struct Memento {
    /// As it was captured.
    pub url: String,
    /// When that was.
    pub timestamp: Timestamp,
}

pub struct Describer<'a> {
    pub context: &'a Context<'a>,
    pub query: &'a Query,
    pub clauses: &'a Clauses<'a>,
    /// The pieces of words that partial matches are found by.
    pub pieces: &'a [Words],
    pub matches: &'a [Match],
}

impl Describer<'_> {
    pub fn hit(&self, copies: &[Found]) -> Result<Option<Hit>> {
        let context = self.context;
        let more_copies = copies.len().saturating_sub(MAX_COPIES + 1);
        let url_of = |page: &Found| context.segment(page.version).url(page.version.document);
        // A canonical page leads, however many variants score better.
        let is_a_variant = |page: &Found| context.versions(page.version).canonical(page.version.document).is_some();
        let (variants, others): (Vec<&Found>, Vec<&Found>) = copies.iter().partition(|page| is_a_variant(page));
        let mut copies = others
            .into_iter()
            .chain(variants)
            .take(MAX_COPIES + 1)
            .map(|page| Ok((url_of(page)?, page)))
            .collect::<Result<Vec<_>>>()?;
        // Sites repeat an untranslated page in each language's folder, so the folder of its own language leads. Then
        // the best does, by its plainest address: `/news/` before `/news/index.html`, and https before http.
        let key = |page: &Found| context.versions(page.version).key(page.version.document);
        let (best, first) = (key(copies[0].1), copies[0].1.version);
        let folder = format!("/{}/", context.versions(first).language(first.document));
        let lead = (0..copies.len()).min_by_key(|&copy| {
            let (url, page) = &copies[copy];
            let (scheme, rest) = url.split_once("://").unwrap_or_default();
            let is_a_variant = is_a_variant(page);
            (is_a_variant, !rest.contains(&folder), key(page) != best && !is_a_variant, rest.len(), scheme != "https")
        });
        let (url, page) = copies.remove(lead.unwrap_or_default());

        let (versions, mut spans) =
            (&self.matches[page.versions.start as usize..page.versions.end as usize], Vec::new());
        context.matched_spans(versions, &mut spans);
        let Some(matched) = context.leading(versions, &spans) else { return Ok(None) };
        let mut runs: Vec<MatchRun> = spans.iter().map(|matched| matched.run).collect();
        runs.dedup();
        let history = self.history(&url)?;
        let versions = self.count_versions(&url, &history)?;
        let timestamp = self.capture_in(matched, &history);

        let (columns, document) = (context.versions(page.version), page.version.document);
        let stored = context.segment(page.version).stored(document)?;
        let texts = [&*stored.body, &stored.metadata.description, &stored.asides, &stored.template];
        let snippet = self.snippet(page.version, &texts, &stored.pages);
        // A page without words starts where the next does.
        let place =
            snippet.offset_in_first.and_then(|offset| stored.pages.iter().rposition(|page| page.offset <= offset));
        let mut hit = Hit {
            url,
            timestamp,
            page: place.filter(|_| snippet.has_a_match()).map(|place| place + 1),
            snippet,
            lacks: Vec::new(),
            is_ocr: place.is_some_and(|place| stored.pages[place].is_ocr),
            versions,
            copies: copies.into_iter().map(|(url, _)| url).collect(),
            more_copies,
            run: matched.run,
            runs,
            kind: columns.kind(document),
            language: columns.language(document).into(),
            thumbnail: self.thumbnail(&stored, timestamp)?,
            problem: stored.problem,
            metadata: stored.metadata,
            shown_on: None,
        };
        if let Some(showing) = context.shown.get(&key(page)) {
            self.add_page(&mut hit, key(page), showing.page)?;
        }
        if hit.metadata.title.is_empty() {
            hit.metadata.title = stored.file_name;
        }
        Ok(Some(hit))
    }

    fn snippet(&self, version: Match, texts: &[&str], pages: &[PageStart]) -> Snippet {
        let versions = self.context.versions(version);
        let (stemmers, language) = (versions.stemmers(version.document), versions.language(version.document));
        let is_in = |code: &str| code == language || (code == "en" && stemmers.overlaps(Stemmers::of(code)));
        let wanted = self.query.wanted().into_iter().chain(self.pieces);
        let wanted: Vec<&Words> = wanted.filter(|words| !words.excused.on_page(is_in)).collect();
        let leaves: Vec<_> = self.clauses.each.iter().flat_map(|clause| clause.plan.leaves()).collect();
        Highlighter::new(&wanted, &leaves, stemmers, self.context.budget).snippet(texts, pages)
    }

    /// `own` is the history of exactly this URL, which is the page's unless that has had other spellings.
    fn count_versions(&self, url: &str, own: &[(Timestamp, u64)]) -> Result<usize> {
        let (view, parsed) = (self.context.view, Url::parse(url).ok());
        match parsed.map_or(Ok(None), |url| view.index().has_several_spellings(&url).map(|has| has.then_some(url)))? {
            None => Ok(own.iter().map(|(_, version)| text_of_version(*version)).collect::<HashSet<_>>().len()),
            Some(parsed) => {
                let history = history_of(url, view.captures(&parsed)?);
                let own = history.iter().filter(|capture| capture.obstacle.is_none());
                let texts = own.filter_map(|capture| view.records().text_hash(capture).transpose());
                Ok(texts.collect::<Result<HashSet<_>>>()?.len())
            }
        }
    }

    fn history(&self, url: &str) -> Result<Vec<(Timestamp, u64)>> {
        Url::parse(url).map_or(Ok(Vec::new()), |url| self.context.view.texts().capture_versions(&url))
    }

    /// The last one that the search reaches, or the first if it asks when words were added.
    fn capture_in(&self, MatchedSpan { span, .. }: &MatchedSpan, history: &[(Timestamp, u64)]) -> Timestamp {
        let when = &self.context.when;
        let reached = span.first..=span.last.min(when.period.to);
        let times = history.iter().filter(|(_, version)| *version == span.version).map(|(time, _)| *time);
        // A picture's span is cut to that of a page, which was captured at other moments.
        let nearest = |wanted: Timestamp| times.clone().min_by_key(|time| time.0.abs_diff(wanted.0)).unwrap_or(wanted);
        let last =
            |holds: &dyn Fn(Timestamp) -> bool| times.clone().rfind(|&time| reached.contains(&time) && holds(time));
        match when.edit {
            Some(Edit::Added) => nearest(span.first),
            Some(Edit::Removed) => nearest(span.last),
            None => last(&|time| when.admits_capture(*span, time))
                .or_else(|| last(&|_| true))
                .unwrap_or_else(|| nearest(span.first)),
        }
    }

    /// The first of a page's pictures that is archived and is no icon.
    fn thumbnail(&self, page: &StoredVersion, time: Timestamp) -> Result<Option<Memento>> {
        for picture in page.pictures.iter().filter(|picture| !picture.is_aside).take(MAX_THUMBNAILS_TRIED) {
            let nearest = self.history(&picture.url)?.into_iter().min_by_key(|(own, _)| own.0.abs_diff(time.0));
            if let Some((timestamp, version)) = nearest
                && let Some((segment, document)) = self.context.view.texts().version(version)?
                && segment.versions.shorter_side(document).is_some_and(|side| side >= SMALL_PIXELS)
            {
                return Ok(Some(Memento { url: picture.url.clone(), timestamp }));
            }
        }
        Ok(None)
    }

    /// Describes a picture by the page that shows it.
    fn add_page(&self, hit: &mut Hit, key: u64, page: Match) -> Result<()> {
        let (segment, versions, document) = (self.context.segment(page), self.context.versions(page), page.document);
        let (stored, url, id) = (segment.stored(document)?, segment.url(document)?, versions.id(document));
        let is_it = |url: &str| Url::parse(url).is_ok_and(|url| link_key(&url) == key);
        hit.metadata.title = stored
            .pictures
            .into_iter()
            .find(|picture| is_it(&picture.url))
            .map(|picture| picture.alt)
            .unwrap_or_default();
        hit.snippet = self.snippet(page, &[&stored.body, &stored.metadata.title], &[]);
        let times = self.history(&url)?.into_iter().filter(|(_, version)| *version == id).map(|(time, _)| time);
        hit.shown_on =
            times.min_by_key(|time| time.0.abs_diff(hit.timestamp.0)).map(|timestamp| Memento { url, timestamp });
        Ok(())
    }
}
