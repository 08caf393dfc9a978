//! Control requests: evidence on a family of URLs that may be a trap. They are polite like any other request, and are
//! never recorded.
//!
//! A second fetch of one page shows the family's noise. A made-up URL shows whether the family ends. Each is first
//! sent when a family is half way to its limit, and then ever more rarely, since one page may not be typical.

use std::sync::Arc;

use chrono::Datelike;
use foldhash::HashMap;
use parking_lot::Mutex;
use url::Url;
use yearbook_archive::error::At;
use yearbook_formats::http::Fields;
use yearbook_formats::media::Purpose;

use super::job::{Analysis, ControlResult, Job, MadeUpAnswer};
use super::{VisitError, Visitor};
use crate::discover::Discovery;
use crate::discover::noise::Noise;
use crate::discover::novelty::Freshness;
use crate::discover::prose::Prose;
use crate::model::candidate::{Candidate, Confidence, Hop, purpose};
use crate::scope::traps::family::Families;
use crate::scope::traps::hash;
use crate::scope::traps::made_up::{MadeUpUrl, is_a_step};

/// A control request is repeated each time that a family has grown by this factor.
const STRIDE: u32 = 8;
/// Two pages say the same if neither has more words that the other lacks: a weekday, or an echo of the URL.
const MAX_WORDS_APART: usize = 2;
/// A page this many links deep in its own folder may be part of a path that grows without end.
const DEEP_LINKS: &str = "LLLL";

#[derive(Clone, Copy, Hash)]
enum Control {
    SecondFetch,
    MadeUpUrl,
}

/// What one crawl has counted and learnt, by the hash of a family's pattern. A restart begins it again.
#[derive(Default)]
pub struct Controls {
    suspects: Mutex<HashMap<u64, u32>>,
    noise: Mutex<HashMap<u64, Noise>>,
}

/// A page for which control requests are due, with the families that each is for.
pub struct Sample {
    prose: Prose,
    links: Vec<Url>,
    due: [Vec<String>; 2],
}

impl Controls {
    pub fn remove_noise(&self, url: &Url, prose: &mut Prose) {
        let noise = self.noise.lock();
        if !noise.is_empty() {
            let families = Families::of(url).0;
            families.iter().filter_map(|family| noise.get(&hash(&family.pattern))).for_each(|own| prose.remove(own));
        }
    }

    /// Counts a page that succeeded, and takes its text if it is the one to sample.
    pub fn sample(&self, page: &Candidate, freshness: Freshness, found: &mut Discovery) -> Option<Box<Sample>> {
        let via = page.via.as_ref().filter(|_| page.confidence != Confidence::Guess && !page.is_seed())?;
        // A page that answers for a picture or a script has not been read.
        if purpose(&page.url).is_some_and(Purpose::is_embed) {
            return None;
        }
        let (families, parent) = (Families::of(&page.url), Families::of(via));
        let lacks_words = freshness != Freshness::Fresh;
        // Pages that lead to more of their kind can go on without end, if noise makes each seem new.
        let is_self_linked = families.shape() == parent.shape()
            || page.url.path() == via.path()
            || (families.folder() == parent.folder() && page.hops.ends_with(DEEP_LINKS));
        let mut suspects = self.suspects.lock();
        let mut count = |control: Control, is_suspect: bool| {
            let due = families.0.iter().filter(|_| is_suspect).filter(|family| {
                let count = suspects.entry(hash((control, &family.pattern))).or_default();
                *count += 1;
                let first = family.limit / 2;
                *count >= first && *count == first * STRIDE.pow((*count / first).ilog(STRIDE))
            });
            due.map(|family| family.pattern.clone()).collect::<Vec<_>>()
        };
        let due = [count(Control::SecondFetch, lacks_words || is_self_linked), count(Control::MadeUpUrl, lacks_words)];
        due.iter().any(|families| !families.is_empty()).then(|| {
            Box::new(Sample {
                prose: std::mem::take(&mut found.prose),
                links: page_links(found).cloned().collect(),
                due,
            })
        })
    }
}

fn page_links(found: &Discovery) -> impl Iterator<Item = &Url> {
    found.links.iter().filter(|link| link.hop == Hop::Link).map(|link| &link.url)
}

impl Visitor {
    /// Sends the control requests that are due. One that fails or is abandoned gives no evidence, and costs nothing.
    pub(super) async fn send_controls(self: &Arc<Self>, job: &Job, analysis: &mut Analysis) {
        let Some(sample) = analysis.sample.take().filter(|_| !job.is_anonymous) else { return };
        let (Sample { mut prose, links, due: [for_noise, for_its_end] }, page) = (*sample, &job.candidate);
        // Other hosts' pages must not wait for this one's politeness delay.
        analysis.permit = None;
        if !for_noise.is_empty()
            && let Ok((200..300, again)) = self.control(job, page.clone()).await
        {
            for family in for_noise {
                let has_words =
                    self.controls.noise.lock().entry(hash(&family)).or_default().learn(&prose, &again.prose);
                analysis.controls.extend(has_words.then_some(ControlResult::NoisyWords(family)));
            }
            self.controls.remove_noise(&page.url, &mut prose);
        }
        if !for_its_end.is_empty()
            && let Some(answer) = self.ask_for_a_made_up_url(job, &prose, &links).await
        {
            analysis.controls.extend(for_its_end.into_iter().map(|family| ControlResult::MadeUp(family, answer)));
        }
    }

    async fn ask_for_a_made_up_url(self: &Arc<Self>, job: &Job, real: &Prose, links: &[Url]) -> Option<MadeUpAnswer> {
        let page = &job.candidate;
        let made_up = MadeUpUrl::like(&page.url, page.via.as_ref(), self.clock.now().year() as u64)?;
        let candidate = Candidate { url: made_up.url.clone(), ..page.clone() };
        if !self.may_request(&candidate) {
            return None;
        }
        let refused = MadeUpAnswer::Refused { is_sequence: made_up.is_sequence };
        match self.control(job, candidate).await.ok()? {
            (200..300, found) if made_up.leads_on(page_links(&found)) => {
                Some(MadeUpAnswer::Endless { figures: found.prose.figures.all.len() as u32 })
            }
            (200..300, found) => {
                // Where the real page leads on and the made-up one does not, the series has an end.
                let is_a_chain = links.iter().any(|link| is_a_step(&page.url, link));
                let apart = real.words_lacking_in(&found.prose).max(found.prose.words_lacking_in(real));
                let is_alike = apart <= MAX_WORDS_APART && !(is_a_chain && made_up.is_sequence);
                Some(if is_alike { MadeUpAnswer::Alike } else { refused })
            }
            (300..=400 | 404 | 410, _) => Some(refused),
            _ => None,
        }
    }

    /// The status, and what the response has without the noise that is known. An interception or a truncated body has
    /// status 0.
    async fn control(self: &Arc<Self>, job: &Job, candidate: Candidate) -> Result<(u16, Discovery), VisitError> {
        let mut fetched = self.inspect(self.fetch(job, &candidate.url, &Fields::default()).await?).await?;
        let _permit = self.analyses.acquire().await;
        self.blocking(move |visitor| {
            let (exchange, spool) = (&mut fetched.exchange, visitor.folder.spool());
            let mut found = Discovery::of(&candidate, &exchange.head, exchange.body.reader().at(spool)?);
            visitor.controls.remove_noise(&candidate.url, &mut found.prose);
            let is_conclusive = fetched.interception.is_none() && exchange.truncation.is_none();
            Ok((if is_conclusive { exchange.head.status } else { 0 }, found))
        })
        .await
    }
}
