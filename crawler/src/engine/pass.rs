//! One opening of a page: takes its requests to the frontier, and notes what it did not get.
//!
//! A request is held until its URL has had its turn like any other, so a URL is fetched once in a crawl however many
//! pages ask for it.

use std::time::{Duration, Instant};

use url::Url;

use super::enqueuer::Enqueuer;
use super::origins::Origins;
use super::sampling::Sampler;
use super::statistics::Statistics;
use super::traps::TrapDetector;
use crate::browser::Tab;
use crate::discover::Link;
use crate::error::Result;
use crate::frontier::renderings::RenderJob;
use crate::frontier::status::UrlStatus;
use crate::frontier::tallies::Tally;
use crate::frontier::{Frontier, Queued};
use crate::model::candidate::{Hop, host_of};
use crate::model::outcome::{Cause, Failure};
use crate::scope::interaction::Refusal;
use crate::visit::Visitor;
use crate::visit::job::ScriptRequest;

/// A page that waited longer for a response may have given up, and gets a second pass at the end of the crawl.
const SLOW: Duration = Duration::from_secs(5);
/// A request fails after this, so that one slow host does not keep a tab from other pages.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// After this, all that a page still asks for fails. Politeness can make it hours.
const MAX_OPEN: Duration = Duration::from_secs(30 * 60);

/// The parts that a tab's event changes, borrowed while it is handled.
pub struct TabIntake<'i, 'a> {
    pub frontier: &'a Frontier,
    pub visitor: &'a Visitor,
    pub crawl_number: u64,
    pub traps: &'i TrapDetector<'a>,
    pub sampler: &'i Sampler<'a>,
    pub enqueuer: &'i mut Enqueuer<'a>,
    pub origins: &'i mut Origins,
    pub statistics: &'i mut Statistics<'a>,
}

pub enum Task {
    Render(RenderJob),
    Check(Queued),
}

pub struct Pass {
    pub task: Task,
    pub was_slow: bool,
    /// Something that it needs, and that the last crawl got, is unavailable for now.
    pub was_starved: bool,
    pub has_found: bool,
    began: Instant,
    held: Vec<Held>,
    losses: Losses,
}

struct Held {
    id: String,
    url: Url,
    since: Instant,
    is_data: bool,
}

/// Why a page did not get data that it asked for. No reason names a URL, since an erasure would not reach it.
#[derive(Default)]
struct Losses {
    /// The first that is sure to have cost content: an error of our own server, a withheld request for data, or a
    /// click that brought nothing else.
    sure: Option<String>,
    /// The first of any kind. Pages also ask for what they do not show.
    possible: Option<String>,
    /// `None` before the first click.
    of_the_click: Option<Click>,
}

#[derive(Default)]
struct Click {
    has_data: bool,
    loss: Option<String>,
}

impl Losses {
    fn note(&mut self, reason: String, is_sure: bool) {
        self.sure = self.sure.take().or(is_sure.then(|| reason.clone()));
        self.of_the_click.iter_mut().for_each(|click| click.loss = Some(reason.clone()));
        self.possible.get_or_insert(reason);
    }

    fn end_click(&mut self) {
        let click = self.of_the_click.replace(Click::default()).filter(|click| !click.has_data);
        self.sure = self.sure.take().or(click.and_then(|click| click.loss));
    }
}

impl Task {
    pub fn page(&self) -> &Queued {
        match self {
            Self::Render(RenderJob { page, .. }) | Self::Check(page) => page,
        }
    }
}

impl Pass {
    pub fn new(task: Task) -> Self {
        let (began, held, losses) = (Instant::now(), Vec::new(), Losses::default());
        Self { task, was_slow: false, was_starved: false, has_found: false, began, held, losses }
    }

    pub fn follow(&mut self, link: Link, has_firm_links: bool, intake: &mut TabIntake<'_, '_>) -> Result<()> {
        let (page, is_sure) = (self.task.page(), link.hop != Hop::Guess);
        if let Some(child) = intake.enqueuer.candidate_for(page.id, &page.candidate, link, has_firm_links)? {
            let url = child.url.clone();
            let is_new = intake.enqueuer.enqueue(child, intake.origins, intake.statistics)?;
            self.has_found |= is_new && is_sure && intake.sampler.is_a_find(&url)?;
        }
        Ok(())
    }

    pub fn hold(
        &mut self,
        id: String,
        url: Url,
        sent: Option<ScriptRequest>,
        intake: &mut TabIntake<'_, '_>,
    ) -> Result<()> {
        let (frontier, is_data) = (intake.frontier, sent.is_some());
        // With a script's headers, many servers would send a fragment in place of a page that readers can reach.
        let is_a_page = is_data && frontier.is_linked(&url)?;
        if url != self.task.page().candidate.url {
            self.follow(Link::new(url.clone(), Hop::Embed), true, intake)?;
        }
        if frontier.hurry(&url)?
            && let Some(sent) = sent.filter(|sent| !is_a_page || sent.body.is_some())
        {
            intake.visitor.script_requests.lock().entry(url.clone()).or_insert(sent.into());
        }
        self.held.push(Held { id, url, since: Instant::now(), is_data });
        Ok(())
    }

    pub fn note_withheld(&mut self, url: Url, refusal: Refusal, intake: &mut TabIntake<'_, '_>) -> Result<()> {
        if !refusal.may_lose_content() {
            return Ok(());
        }
        self.losses.note(
            format!("a request of its scripts was not sent, because {refusal}"),
            refusal.probably_loses_content(),
        );
        if intake.frontier.is_flagged(Tally::Withheld, &url)? {
            return Ok(());
        }
        intake.frontier.flag(Tally::Withheld, &url)?;
        let failure = Failure::new(Cause::UnsafeLink, format!("it was not sent, because {refusal}"));
        intake.statistics.count_failure(&self.task.page().candidate.child(url, Hop::Embed), &failure, 0)
    }

    pub fn note_click(&mut self) {
        self.losses.end_click();
    }

    /// Why some of its content is probably missing. `is_empty` says that its scripts have drawn next to nothing.
    pub fn shortfall(&mut self, is_empty: bool) -> Option<String> {
        self.losses.end_click();
        self.losses.sure.take().or(self.losses.possible.take().filter(|_| is_empty))
    }

    /// Responds to the requests whose URLs have been visited.
    pub fn respond(&mut self, tab: &Tab, intake: &TabIntake<'_, '_>) -> Result<()> {
        let &TabIntake { frontier, visitor, crawl_number, .. } = intake;
        for held in std::mem::take(&mut self.held) {
            let (waited, known) = (held.since.elapsed(), frontier.url_status(&held.url)?);
            self.was_slow |= waited > SLOW;
            let status = known.as_ref().map(|known| known.status);
            if status == Some(None) && waited < MAX_WAIT && self.began.elapsed() < MAX_OPEN {
                self.held.push(held);
                continue;
            }
            let Held { id, url, is_data, .. } = held;
            // An error, as opposed to a rule of ours or a 404.
            let is_lost = matches!(status, Some(None | Some(-100..0 | 401 | 403 | 408 | 429 | 500..)));
            self.was_starved |=
                is_lost && crawl_number > 1 && frontier.last_crawl_with_response(&url)? + 1 == crawl_number;
            // The browser would run a challenge's script, and so solve it.
            let is_challenge = known.as_ref().is_some_and(|known| known.cause == Some(Cause::Challenge));
            self.was_starved |= is_challenge && frontier.last_crawl_with_response(&url)? > 0;
            match known.as_ref().filter(|_| is_data).map(loss_in) {
                Some(Some((reason, is_an_error))) => self.losses.note(
                    format!("it did not get data that it asked for: {reason}"),
                    is_an_error && visitor.scope.has_host(host_of(&url)),
                ),
                Some(None) => self.losses.of_the_click.iter_mut().for_each(|click| click.has_data = true),
                None => {}
            }
            let place = frontier.place(&url)?;
            tab.respond(id, (matches!(status, Some(Some(100..))) && !is_challenge).then_some((url, place)));
        }
        Ok(())
    }
}

/// Why a page got no data from a URL, and whether an error is the cause. `None` if it got what a reader would, or the
/// curator's rules kept it back.
fn loss_in(known: &UrlStatus) -> Option<(String, bool)> {
    let (reason, is_an_error) = match (known.cause, known.status) {
        (Some(Cause::Excluded | Cause::Erased | Cause::OutOfScope), _) => return None,
        (Some(Cause::Robots), _) => ("robots.txt forbids that".into(), false),
        (Some(Cause::UnsafeLink), _) => ("its address looks like a command".into(), false),
        (Some(Cause::Challenge), _) => ("a bot challenge answers".into(), true),
        (_, Some(status @ (400..=403 | 405..=409 | 411..=428))) => (format!("the server answers {status}"), false),
        (_, Some(status @ (429 | 500..))) => (format!("the server answers {status}"), true),
        (_, Some(100..)) => return None,
        (Some(cause), _) if cause.is_deliberate() => ("a rule of the crawl skips that".into(), false),
        _ => ("the server does not answer in time".into(), true),
    };
    Some((reason, is_an_error))
}
