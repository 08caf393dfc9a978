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
use crate::discover::features::numbers_of;
use crate::discover::noise::Noise;
use crate::discover::novelty::{Freshness, News};
use crate::discover::prose::Prose;
use crate::discover::{Context, Discovery};
use crate::model::candidate::{Candidate, Confidence, Hop, purpose};
use crate::model::recent::Recent;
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
    noise: Mutex<HashMap<u64, Arc<Noise>>>,
    /// The last made-up page of each endless family.
    empty_pages: Mutex<Recent<u64, Arc<Prose>>>,
}

/// For each kind of control request, the families that it is due for.
type Due = [Vec<String>; 2];

/// A page for which control requests are due.
pub struct Sample {
    prose: Prose,
    links: Vec<Url>,
    has_new_figures: bool,
    due: Due,
}

impl Controls {
    /// What is known to be noise in a URL's families.
    pub fn noise_at(&self, url: &Url) -> Vec<Arc<Noise>> {
        let noise = self.noise.lock();
        let families = (!noise.is_empty()).then(|| Families::of(url).0).into_iter().flatten();
        families.filter_map(|family| noise.get(&hash(&family.pattern))).filter(|own| !own.is_empty()).cloned().collect()
    }

    /// Takes what differs between 2 forms of one page for noise.
    fn learn(&self, family: &str, one: &Prose, other: &Prose) -> Option<ControlResult> {
        let has_words = Arc::make_mut(self.noise.lock().entry(hash(family)).or_default()).learn(one, other);
        has_words.then(|| ControlResult::NoisyWords(family.into()))
    }

    /// An empty page differs from an earlier one only by noise. That may change too slowly for a second fetch to show.
    fn learn_from_an_empty_page(&self, family: &str, page: &Arc<Prose>) -> Option<ControlResult> {
        let earlier = self.empty_pages.lock().get(hash(family));
        self.empty_pages.lock().insert(hash(family), page.clone(), page.bytes());
        (earlier.words() > 0).then(|| self.learn(family, &earlier, page))?
    }

    /// Counts a page that succeeded, and returns the control requests that are due with it, if any.
    pub fn count(&self, page: &Candidate, news: News) -> Option<Due> {
        let via = page.via.as_ref().filter(|_| page.confidence != Confidence::Guess && !page.is_seed())?;
        // A page that answers for a picture or a script has not been read.
        if purpose(&page.url).is_some_and(Purpose::is_embed) {
            return None;
        }
        let (families, parent) = (Families::of(&page.url), Families::of(via));
        let lacks_words = news.freshness != Freshness::Fresh;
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
        due.iter().any(|families| !families.is_empty()).then_some(due)
    }
}

impl Sample {
    /// `found` is without the noise that is known.
    pub fn new(due: Due, news: News, found: Discovery) -> Box<Self> {
        Box::new(Self {
            links: page_links(&found).cloned().collect(),
            has_new_figures: news.is_a_new_mix && !found.prose.figures.may_be_a_calendar(false),
            due,
            prose: found.prose,
        })
    }

    /// What the response to a made-up URL shows of the real `page`.
    fn compare(&self, page: &Candidate, made_up: &MadeUpUrl, status: u16, found: &Discovery) -> Option<MadeUpAnswer> {
        let refused = MadeUpAnswer::Refused { is_sequence: made_up.is_sequence };
        match status {
            200..300 if made_up.leads_on(page_links(found)) => {
                Some(MadeUpAnswer::Endless(found.prose.measure(&numbers_of(&made_up.url))))
            }
            200..300 => {
                // Where the real page leads on and the made-up one does not, the series has an end.
                let is_a_chain = self.links.iter().any(|link| is_a_step(&page.url, link));
                let apart = self.prose.words_lacking_in(&found.prose).max(found.prose.words_lacking_in(&self.prose));
                let is_alike = apart <= MAX_WORDS_APART && !(is_a_chain && made_up.is_sequence);
                Some(if is_alike { MadeUpAnswer::Alike } else { refused })
            }
            300..=400 | 404 | 410 => Some(refused),
            _ => None,
        }
    }
}

fn page_links(found: &Discovery) -> impl Iterator<Item = &Url> {
    found.links.iter().filter(|link| link.hop == Hop::Link).map(|link| &link.url)
}

impl Visitor {
    /// Sends the control requests that are due. One that fails or is abandoned gives no evidence, and costs nothing.
    pub(super) async fn send_controls(self: &Arc<Self>, job: &Job, analysis: &mut Analysis) {
        let Some(sample) = analysis.sample.take().filter(|_| !job.is_anonymous) else { return };
        let (mut sample, page) = (*sample, &job.candidate);
        let [for_noise, for_its_end] = std::mem::take(&mut sample.due);
        // Other hosts' pages must not wait for this one's politeness delay.
        analysis.permit = None;
        if !for_noise.is_empty()
            && let Ok((200..300, again)) = self.control(job, page.clone()).await
        {
            let learn = |family: &String| self.controls.learn(family, &sample.prose, &again.prose);
            analysis.controls.extend(for_noise.iter().filter_map(learn));
            sample.prose.remove_all(&self.controls.noise_at(&page.url));
        }
        if !for_its_end.is_empty()
            && let Some((answer, prose)) = self.ask_for_a_made_up_url(job, &sample).await
        {
            let empty_page = matches!(answer, MadeUpAnswer::Endless(_)).then(|| Arc::new(prose.without_figures()));
            for family in for_its_end {
                let shape = empty_page.as_ref().filter(|_| family == Families::of(&page.url).shape());
                analysis.controls.extend(shape.and_then(|own| self.controls.learn_from_an_empty_page(&family, own)));
                analysis.controls.push(ControlResult::MadeUp(family, answer));
            }
        }
    }

    async fn ask_for_a_made_up_url(self: &Arc<Self>, job: &Job, real: &Sample) -> Option<(MadeUpAnswer, Prose)> {
        let (page, mut last) = (&job.candidate, None);
        for made_up in MadeUpUrl::like(&page.url, page.via.as_ref(), self.clock.now().year() as u64) {
            let candidate = Some(Candidate { url: made_up.url.clone(), ..page.clone() });
            let (status, found) = self.control(job, candidate.filter(|own| self.may_request(own))?).await.ok()?;
            // The real page's own figures show only that the site ignores what was changed.
            let is_ignored = real.has_new_figures && real.prose.figures.are_among(&found.prose.figures);
            last = real.compare(page, &made_up, status, &found).map(|answer| (answer, found.prose));
            if !is_ignored {
                break;
            }
        }
        last
    }

    /// The status, and what the response has without the noise that is known. An interception or a truncated body has
    /// status 0.
    async fn control(self: &Arc<Self>, job: &Job, candidate: Candidate) -> Result<(u16, Discovery), VisitError> {
        let mut fetched = self.inspect(self.fetch(job, &candidate.url, &Fields::default()).await?).await?;
        let _permit = self.analyses.acquire().await;
        self.blocking(move |visitor| {
            let (exchange, spool) = (&mut fetched.exchange, visitor.folder.spool());
            let mut found = Discovery::of(&Context::new(&candidate, &exchange.head), exchange.body.reader().at(spool)?);
            found.prose.remove_all(&visitor.controls.noise_at(&candidate.url));
            let is_conclusive = fetched.interception.is_none() && exchange.truncation.is_none();
            Ok((if is_conclusive { exchange.head.status } else { 0 }, found))
        })
        .await
    }
}
