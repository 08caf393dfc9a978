//! What is done with a response: it is read, judged, and recorded unless it is not the URL's own content.

use std::sync::Arc;

use url::Url;
use yearbook_archive::error::At;
use yearbook_archive::store::exchange::Exchange;
use yearbook_extract::interception::Interception;

use super::job::{Analysis, Outcome};
use super::{Fetched, Job, LARGE_BYTES, Note, Validators, VisitError, Visitor, no_room};
use crate::discover::novelty::{News, Novelty};
use crate::discover::{ContentKind, Discovery, Link};
use crate::model::candidate::{Candidate, Hop, purpose};
use crate::model::outcome::{Captured, Cause, Failure};
use crate::model::validators::Oversize;
use crate::scope::traps::family::repeats_a_segment;
use crate::scope::traps::tokens::{is_dated, tokens};

/// A response with more keeps its permit until the frontier has taken them in, so that long lists cannot pile up.
const FEW_LINKS: usize = 500;
/// A larger one releases its permit before it is compressed, so that pages do not wait for films.
const QUICK_BYTES: u64 = 4 << 20;

impl Visitor {
    pub(super) async fn keep(
        self: &Arc<Self>,
        job: &Job,
        mut fetched: Fetched,
        condition: Option<Validators>,
    ) -> Result<Outcome, VisitError> {
        fetched.exchange.hops = job.candidate.links_from_a_seed();
        let unchanged =
            condition.filter(|_| fetched.exchange.head.status == 304).and_then(|asked| Some((asked.payload()?, asked)));
        if let Some(((sha1, sha256), validators)) = unchanged {
            let record = move |visitor: &Self| {
                let recorded = visitor.recorder.record_not_modified(&fetched.exchange, sha1, sha256)?;
                Ok(fetched.captured(
                    recorded.ok_or_else(|| Failure::new(Cause::Broken, "its earlier content has just been erased"))?,
                ))
            };
            let captured = Captured { digest: sha1, ..self.blocking(record).await? };
            let analysis =
                Analysis { news: Some(News::FRESH), note: Some(Note::Validators(validators)), ..Analysis::default() };
            return Ok(Outcome::Captured((captured, analysis).into()));
        }
        if let Some(interception) = fetched.interception {
            // Only the way to sign in is followed, since credentials in the settings may lead through it.
            let target = fetched.exchange.head.redirect_target(&job.candidate.url);
            let link = |url| Link::new(url, Hop::Redirect);
            let links = target.filter(|_| interception == Interception::SignIn).map(link).into_iter().collect();
            let captured = self.blocking(move |visitor| visitor.record(&mut fetched)).await?;
            return Ok(Outcome::Captured((captured, Analysis { links, ..Analysis::default() }).into()));
        }
        let (mut permit, own_job) = (self.analyses.clone().acquire_owned().await.ok(), job.clone());
        let read_and_record = move |visitor: &Self| {
            let mut analysis = visitor.read(&own_job, &mut fetched.exchange)?;
            analysis.permit = permit.take_if(|_| analysis.links.len() > FEW_LINKS);
            drop(permit.take_if(|_| fetched.exchange.body.digests.length > QUICK_BYTES));
            Ok((visitor.record(&mut fetched)?, analysis))
        };
        let (captured, mut analysis) = self.blocking(read_and_record).await?;
        self.send_controls(job, &mut analysis).await;
        Ok(Outcome::Captured((captured, analysis).into()))
    }

    pub(super) fn record(&self, fetched: &mut Fetched) -> Result<Captured, VisitError> {
        // It is compressed beside the spooled body, and then copied to the WARC.
        let length = fetched.exchange.body.digests.length;
        if length >= LARGE_BYTES && self.folder.free_bytes()? < 2 * length + LARGE_BYTES {
            return Err(no_room().into());
        }
        let recorded = self.recorder.record(&mut fetched.exchange)?;
        Ok(fetched.captured(recorded))
    }

    fn read(&self, job: &Job, exchange: &mut Exchange) -> Result<Analysis, VisitError> {
        let (candidate, url) = (&job.candidate, &job.candidate.url);
        let (oversize, validators) = (Oversize::of(exchange), Validators::of(exchange));
        if matches!((&job.note, &oversize), (Some(Note::Oversize(earlier)), Some(now)) if earlier.covers(now)) {
            return Err(Oversize::refusal().into());
        }
        let mut found = Discovery::of(candidate, &exchange.head, exchange.body.reader().at(self.folder.spool())?);
        let (succeeded, is_page) =
            ((200..300).contains(&exchange.head.status), found.content_kind == ContentKind::Page);

        let is_sign_in_page = succeeded
            && is_page
            && !self.scope.is_known_harmless(url)
            && crate::discover::sign_in::is_sign_in_page(&found, || self.novelty.repeats(url, &found));
        if is_sign_in_page && !crate::scope::sign_in::is_own_address(candidate) {
            return Err(Failure::new(Cause::SignInRequired, "it shows a sign-in page in place of its content").into());
        }
        let is_data = job.script_request.is_some();
        let can_be_opened = exchange.head.status == 200 && is_page && !is_sign_in_page && exchange.truncation.is_none();
        let scripts = (can_be_opened && !is_data).then(|| found.script_profile());
        // The browser repeats such a POST at the new address.
        found.links.retain(|_| job.body().is_none() || !matches!(exchange.head.status, 307 | 308));
        self.controls.remove_noise(url, &mut found.prose);
        let news = succeeded.then(|| self.novelty.judge(url, &found, exchange.body.digests.sha1));
        let signature =
            (succeeded && is_page && !is_data && !tokens(url).is_empty()).then(|| Novelty::signature(&found));
        if succeeded && is_page && !found.signs.names_an_icon {
            found.links.extend(self.implied_icon(candidate));
        }

        let is_stored = ["ETag", "Last-Modified"].iter().any(|name| exchange.head.fields.bytes(name).is_some());
        let is_generated = found.content_kind == ContentKind::File && url.query().is_some() && !is_stored;
        let validators_lied =
            matches!((&job.note, &validators), (Some(Note::Validators(earlier)), Some(now)) if earlier.contradict(now));
        // A 304 has no links, so whatever leads on must be fetched whole.
        let is_followed = |link: &Link| {
            self.scope
                .follow(candidate, link.url.clone(), link.hop)
                .is_some_and(|child| self.scope.decide(&child).refusal().is_none())
        };
        let note = oversize
            .map(Note::Oversize)
            .or(validators.filter(|_| !found.links.iter().any(is_followed)).map(Note::Validators));
        let sample =
            news.filter(|_| is_page && !is_data).and_then(|news| self.controls.sample(candidate, news, &mut found));
        Ok(Analysis {
            scripts,
            links: found.links,
            content_kind: found.content_kind,
            news,
            is_static: looks_static(url, is_stored),
            sample,
            signature,
            is_sign_in_page,
            is_generated,
            note,
            validators_lied,
            ..Analysis::default()
        })
    }

    /// What a browser asks for when a page names no icon.
    fn implied_icon(&self, page: &Candidate) -> Option<Link> {
        let url = page.url.join("/favicon.ico").ok()?;
        let wanted = self.scope.contains(&page.url) && self.icons.lock().insert(page.origin().into());
        wanted.then_some(Link::new(url, Hop::Embed))
    }
}

/// `is_stored` says whether the response has validators.
fn looks_static(url: &Url, is_stored: bool) -> bool {
    url.query().is_none()
        && (is_stored || purpose(url).is_some_and(|own| own.is_page() && !own.is_server_program()))
        && !is_dated(url.path())
        && !repeats_a_segment(url)
}
