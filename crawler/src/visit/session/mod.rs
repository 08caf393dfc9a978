//! Finds out whether a URL needs the cookies that [`cookies`](crate::fetch::cookies) holds back.
//!
//! A response that may stand in for a page is requested again with them, and only the better one is recorded. Where a
//! site needs a session, each URL gets a new one. So whatever a link changes in its session, no other page shows it.

mod answer;
pub mod doubts;

use std::sync::Arc;

use url::Url;
use yearbook_formats::http::Fields;

use super::{Fetched, Job, VisitError, Visitor};
use crate::fetch::cookies::choice::Choice;
use crate::fetch::cookies::{Selection, SetCookies};
use crate::model::candidate::Hop;
use crate::scope::traps::family::Families;
use crate::scope::traps::hash;
use answer::{Answer, Kind};

/// One response to the job's URL.
struct Try {
    fetched: Fetched,
    set: SetCookies,
    answer: Answer,
}

#[derive(Hash)]
enum Reason {
    Own,
    Trail,
    AllSeen,
    NewSession,
    WholeWay,
    Sample,
    Restart,
}

/// The requests for one job's URL.
struct Tries<'a> {
    visitor: &'a Arc<Visitor>,
    job: &'a Job,
    fields: &'a Fields,
    folder: &'a str,
}

type Tried = Result<Option<Try>, VisitError>;

impl Visitor {
    /// Fetches and inspects the job's URL, with as few cookies as will get its content. Also returns the URLs that were
    /// captured earlier with what has now turned out to be a notice.
    pub(super) async fn fetch_content(
        self: &Arc<Self>,
        job: &Job,
        fields: &Fields,
    ) -> Result<(Fetched, Vec<Url>), VisitError> {
        let (url, families, doubts) = (&job.candidate.url, Families::of(&job.candidate.url), &self.doubts);
        let tries = Tries { visitor: self, job, fields, folder: families.folder() };
        let usual = self.cookies.for_candidate(&job.candidate);
        // A POST is sent once, and with the cookies that its page's CSRF token belongs to.
        if job.body().is_some() {
            let (fetched, set) = self.fetch_with(job, &usual.with_trail().unwrap_or(usual), fields).await?;
            self.cookies.settle(set);
            return Ok((self.inspect(fetched).await?, Vec::new()));
        }
        // Before the response adds to them.
        let (trail, lacks_an_entrance) = (usual.with_trail(), job.expects_cookies && !self.cookies.has_seen(url));
        let seen_before = || [false, true].map(|any| self.cookies.with_all_seen(trail.as_ref().unwrap_or(&usual), any));
        let mut all_seen = seen_before();
        let is_closed = !job.is_anonymous && usual.header().is_none() && doubts.needs_a_session(tries.folder);
        let request = match trail.as_ref().filter(|_| is_closed) {
            Some(trail) => tries.in_a_new_session(trail, trail.entrances()).await?,
            None => usual.clone(),
        };
        let (fetched, set) = self.fetch_with(job, &request, fields).await?;
        let (mut fetched, own) = (self.inspect(fetched).await?, request.with_own(&set));
        let has_nothing_to_try = own.is_none() && trail.is_none() && all_seen[1].is_none() && !lacks_an_entrance;
        if job.is_anonymous {
            return Ok((fetched, Vec::new()));
        }
        if has_nothing_to_try && fetched.exchange.head.status == 200 {
            self.cookies.settle(set);
            return Ok((fetched, Vec::new()));
        }
        // Visits that each held one permit while they waited for another could all wait for ever.
        drop(fetched.fetch_permit.take_if(|_| !has_nothing_to_try));
        let first = tries.classify(fetched, set).await?;
        let (answer, is_shared) = (first.answer, doubts.note(first.answer.fingerprint, url));

        let mut better = tries.with_its_own(own, answer).await?;
        let is_doubtful = match answer.kind {
            Kind::Redirect | Kind::Refusal | Kind::Missing | Kind::Notice => true,
            Kind::Content | Kind::Moved => is_shared,
            Kind::Final | Kind::Other => false,
        };
        let mut again = Vec::new();
        if better.is_none() && is_doubtful {
            if lacks_an_entrance && tries.reenter().await? {
                all_seen = seen_before();
            }
            // A page in another language would pass for a better one.
            let all_seen = &all_seen[usize::from(!answer.is_content() || doubts.is_a_notice(answer.fingerprint))];
            for (reason, more) in [(Reason::Trail, &trail), (Reason::AllSeen, all_seen)] {
                if let Some(more) = more.as_ref().filter(|_| better.is_none()) {
                    better = tries.with_more(reason, more, answer, is_shared, is_closed).await?;
                }
            }
            if let Some(trail) = trail.as_ref().filter(|trail| better.is_none() && is_shared && trail.has_a_token()) {
                better = tries.by_the_whole_way(trail, answer).await?;
            }
            // A page that exists in one language only says nothing of other missing pages.
            if better.is_some() && answer.kind != Kind::Missing {
                again = doubts.expose(answer.fingerprint);
            }
        }
        if better.is_none() && !is_closed && !is_shared && matches!(answer.kind, Kind::Content | Kind::Notice) {
            (better, again) = tries.as_a_sample(&usual, answer).await?;
        }
        again.retain(|other| other != url);
        let Try { fetched, set, .. } = better.unwrap_or(first);
        self.cookies.settle(set);
        Ok((fetched, again))
    }
}

impl Tries<'_> {
    /// For a check whether the client takes cookies, and for a site that otherwise puts session ids into its links.
    async fn with_its_own(&self, own: Option<Selection>, first: Answer) -> Tried {
        let (doubts, kind) = (&self.visitor.doubts, (Reason::Own, self.folder));
        let is_due = || first.wants_its_own || (first.kind == Kind::Notice && doubts.is_worth_a_try(&kind));
        let Some(own) = own.filter(|_| first.kind != Kind::Other && is_due()) else { return Ok(None) };
        let is_better = |second: &Try| match first.wants_its_own {
            true => !second.answer.wants_its_own && second.answer.kind != Kind::Other,
            false => first.is_worse_than(second.answer, false),
        };
        Ok(self.fetch(&own).await?.filter(is_better).inspect(|_| doubts.has_helped(&kind)))
    }

    /// The response with `more`, if it is better. `had_a_session` says that the first was fetched in a new one.
    async fn with_more(
        &self,
        reason: Reason,
        more: &Selection,
        first: Answer,
        is_shared: bool,
        had_a_session: bool,
    ) -> Tried {
        let (doubts, url) = (&self.visitor.doubts, &self.job.candidate.url);
        let is_a_notice = doubts.is_a_notice(first.fingerprint);
        // Dead links and closed pages have the same errors and redirects, so no number of the former says anything.
        let is_always_due = (is_a_notice && !had_a_session)
            || (matches!(reason, Reason::Trail) && !first.is_content() && first.kind != Kind::Moved);
        let kind = (reason, self.folder, is_shared.then_some(first.fingerprint));
        if !is_always_due && !doubts.is_worth_a_try(&kind) {
            return Ok(None);
        }
        // A page's noise can differ by chance, but then it soon comes without cookies too.
        let is_better = |second: &Try| {
            let is_noise = first.is_content() && !is_a_notice && doubts.is_known(second.answer.fingerprint);
            first.is_worse_than(second.answer, is_shared) && !is_noise
        };
        // Other pages may depend on this session, so it is kept from what looks like a choice.
        let mut shared = None;
        if !more.has_a_token() || !Choice::of(url).is_made() {
            shared = self.fetch(more).await?.filter(is_better);
            let Some(second) = &mut shared else { return Ok(None) };
            second.fetched.fetch_permit = None;
        }
        let (mut own, new_session) = (None, (Reason::NewSession, self.folder));
        if more.has_a_token() && !had_a_session && (shared.is_none() || doubts.is_worth_a_try(&new_session)) {
            let is_as_good =
                |own: &Try| own.answer.is_content() || shared.as_ref().is_none_or(|it| !it.answer.is_content());
            own = self
                .fetch(&self.in_a_new_session(more, more.entrances()).await?)
                .await?
                .filter(is_better)
                .filter(is_as_good);
        }
        if let Some(own) = &own {
            doubts.has_helped(&new_session);
            // It may be a further notice, which the next URL will show.
            doubts.note(own.answer.fingerprint, url);
            doubts.close(self.folder);
        }
        Ok(own.or(shared).inspect(|_| doubts.has_helped(&kind)))
    }

    /// For a page that needs an earlier step in its session, such as accepting the terms.
    async fn by_the_whole_way(&self, trail: &Selection, first: Answer) -> Tried {
        let (Visitor { doubts, cookies, .. }, page) = (&**self.visitor, &self.job.candidate);
        let (kind, is_a_choice) = ((Reason::WholeWay, first.fingerprint), Choice::of(&page.url).is_made());
        let is_due = || (is_a_choice && doubts.is_a_notice(first.fingerprint)) || doubts.is_a_sample(&kind);
        if first.kind == Kind::Missing || trail.steps() == trail.entrances() || !is_due() {
            return Ok(None);
        }
        let request = self.in_a_new_session(trail, trail.steps()).await?;
        let is_better = |own: &Try| first.is_worse_than(own.answer, true) && !doubts.is_known(own.answer.fingerprint);
        let second = self.fetch(&request).await?.filter(is_better).inspect(|_| doubts.has_helped(&kind));
        if let Some(via) = page.via.as_ref().filter(|_| second.is_some() && !is_a_choice) {
            cookies.share(via, &request);
        }
        Ok(second)
    }

    /// A notice that has come only once, or that has each page's title, looks like any page. Also returns the folder's
    /// earlier URLs, if it turns out to need a session.
    async fn as_a_sample(&self, usual: &Selection, first: Answer) -> Result<(Option<Try>, Vec<Url>), VisitError> {
        let (doubts, kind) = (&self.visitor.doubts, (Reason::Sample, self.folder));
        let Some(trail) = usual.with_its_session() else { return Ok(Default::default()) };
        doubts.note(hash(&kind), &usual.url);
        if !doubts.is_a_sample(&kind) {
            return Ok(Default::default());
        }
        let second = self.fetch(&self.in_a_new_session(&trail, trail.entrances()).await?).await?;
        let differs = |second: &Try| {
            second.answer.is_content()
                && second.answer.fingerprint != first.fingerprint
                && !first.lacks_only_a_line_of(second.answer)
        };
        let Some(mut second) = second.filter(differs) else { return Ok(Default::default()) };
        second.fetched.fetch_permit = None;
        // Noise would differ without the session too.
        if self.fetch(usual).await?.is_none_or(|third| third.answer.fingerprint != first.fingerprint) {
            return Ok((Some(second), Vec::new()));
        }
        doubts.close(self.folder);
        Ok((Some(second), doubts.expose(hash(&kind))))
    }

    /// The same request, in a session that has just been opened by requesting `steps`.
    async fn in_a_new_session(&self, old: &Selection, steps: Vec<Url>) -> Result<Selection, VisitError> {
        let mut new = old.without_a_session();
        for step in steps {
            if let Some(set) = self.open(&new.to(step)).await? {
                new = new.with_own(&set).unwrap_or(new);
            }
        }
        Ok(new)
    }

    /// Requests the home page, if the rules allow that, for the cookies that were lost in a restart.
    async fn reenter(&self) -> Result<bool, VisitError> {
        let (visitor, candidate) = (self.visitor, &self.job.candidate);
        if visitor.doubts.count((Reason::Restart, candidate.origin())) > 1 {
            return Ok(false);
        }
        let home = candidate.url.join("/").map(|home| candidate.child(home, Hop::Link));
        let Some(home) = home.ok().filter(|home| visitor.may_request(home)) else { return Ok(false) };
        Ok(self.open(&visitor.cookies.for_candidate(&home)).await?.is_some())
    }

    /// Requests another URL, only for its cookies.
    async fn open(&self, request: &Selection) -> Result<Option<SetCookies>, VisitError> {
        Ok(unless_failed(self.visitor.fetch_with(self.job, request, &Fields::default()).await)?.map(|(_, set)| set))
    }

    async fn fetch(&self, request: &Selection) -> Tried {
        let Some((fetched, set)) = unless_failed(self.visitor.fetch_with(self.job, request, self.fields).await)? else {
            return Ok(None);
        };
        Ok(Some(self.classify(self.visitor.inspect(fetched).await?, set).await?))
    }

    async fn classify(&self, mut fetched: Fetched, set: SetCookies) -> Result<Try, VisitError> {
        let ids: Vec<String> = set.tokens().map(String::from).collect();
        self.visitor.blocking(move |_| Ok(Try { answer: Answer::of(&mut fetched, &ids), fetched, set })).await
    }
}

/// A further request may fail, since the first response is still in hand.
fn unless_failed<T>(result: Result<T, VisitError>) -> Result<Option<T>, VisitError> {
    match result {
        Err(VisitError::Failed(_)) => Ok(None),
        other => other.map(Some),
    }
}
