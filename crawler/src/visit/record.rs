//! What is done with a response: it is read, judged, and recorded unless it is not the URL's own content.

use std::sync::Arc;

use url::Url;
use yearbook_archive::error::At;
use yearbook_archive::store::exchange::Exchange;
use yearbook_extract::interception::Interception;

use super::controls::Sample;
use super::job::{Analysis, Outcome};
use super::{Condition, Fetched, Job, LARGE_BYTES, Note, Validators, VisitError, Visitor, no_room};
use crate::discover::cache::{Entry, Key};
use crate::discover::noise::Noise;
use crate::discover::reading::Reading;
use crate::discover::{ContentKind, Context, Discovery, Link, telling_fields};
use crate::fetch::compression::is_encoded;
use crate::model::candidate::{Candidate, Hop, purpose};
use crate::model::outcome::{Captured, Cause, Failure};
use crate::model::validators::Oversize;
use crate::scope::traps::family::repeats_a_segment;
use crate::scope::traps::tokens::is_dated;

/// A response with more keeps its permit until the frontier has taken them in, so that long lists cannot pile up.
const FEW_LINKS: usize = 500;
/// A larger one releases its permit before it is compressed, so that pages do not wait for films.
const QUICK_BYTES: u64 = 4 << 20;

impl Visitor {
    pub(super) async fn keep(
        self: &Arc<Self>,
        job: &Job,
        mut fetched: Fetched,
        condition: Option<Condition>,
    ) -> Result<Outcome, VisitError> {
        fetched.exchange.hops = job.candidate.links_from_a_seed();
        let unchanged = condition.filter(|_| fetched.exchange.head.status == 304);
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
            let (mut analysis, entry) = visitor.analyse(&own_job, &mut fetched.exchange, unchanged.as_ref())?;
            analysis.permit = permit.take_if(|_| analysis.links.len() > FEW_LINKS);
            drop(permit.take_if(|_| fetched.exchange.body.digests.length > QUICK_BYTES));
            let captured = match &unchanged {
                Some(Condition { held, .. }) => {
                    let recorded = visitor.recorder.record_not_modified(&fetched.exchange, held)?;
                    Captured { digest: held.sha1(), ..fetched.captured(recorded.ok_or_else(just_erased)?) }
                }
                None => visitor.record(&mut fetched)?,
            };
            if let Some(entry) = entry.filter(|_| captured.recorded.locations.is_some()) {
                visitor.readings.put(&entry);
            }
            Ok((captured, analysis))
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

    /// With what the cache should keep of it. A 304 is taken for the response that is `unchanged`.
    fn analyse(
        &self,
        job: &Job,
        exchange: &mut Exchange,
        unchanged: Option<&Condition>,
    ) -> Result<(Analysis, Option<Entry>), VisitError> {
        let (candidate, url) = (&job.candidate, &job.candidate.url);
        let oversize = Oversize::of(exchange);
        if matches!((&job.note, &oversize), (Some(Note::Oversize(earlier)), Some(now)) if earlier.covers(now)) {
            return Err(Oversize::refusal().into());
        }
        let (head, validators, sha1, sha256) = match unchanged {
            Some(Condition { validators, held }) => {
                (&validators.head(), Some(validators.clone()), held.sha1(), held.sha256())
            }
            None => {
                let validators = Validators::of(exchange, &telling_fields(&exchange.head.fields));
                (&exchange.head, validators, exchange.body.digests.sha1, exchange.body.digests.sha256)
            }
        };
        let (succeeded, is_whole) =
            ((200..300).contains(&head.status), head.status == 200 && exchange.truncation.is_none());
        let (context, noise) = (Context::new(candidate, head), self.controls.noise_at(url));
        let mut parse = || -> Result<Discovery, VisitError> {
            Ok(match unchanged {
                Some(Condition { held, .. }) => {
                    Discovery::of(&context, self.recorder.open(held).ok_or_else(just_erased)?)
                }
                None => Discovery::of(&context, exchange.body.reader().at(self.folder.spool())?),
            })
        };

        // What is noise is learnt anew in each crawl, so a reading that leaves some out is not kept.
        let key = (is_whole && noise.is_empty()).then(|| self.readings.key(&context, sha256));
        let (Reading { mut links, content_kind, features, page }, entry) =
            self.reading(url, key, &noise, &mut parse)?;
        let (page, is_data) = (page.filter(|_| succeeded), job.script_request.is_some());

        let is_sign_in_page = page
            .is_some_and(|page| !self.scope.is_known_harmless(url) && page.sign_in.is_a_sign_in_page(&self.novelty));
        if is_sign_in_page && !crate::scope::sign_in::is_own_address(candidate) {
            return Err(Failure::new(Cause::SignInRequired, "it shows a sign-in page in place of its content").into());
        }
        // The browser repeats such a POST at the new address.
        links.retain(|_| job.body().is_none() || !matches!(head.status, 307 | 308));
        let news = succeeded.then(|| self.novelty.judge(url, &features, sha1));
        if page.is_some_and(|page| !page.names_an_icon) {
            links.extend(self.implied_icon(candidate));
        }
        let page = page.filter(|_| !is_data);
        let sample = match page.and(news).and_then(|news| Some((self.controls.count(candidate, news)?, news))) {
            Some((due, news)) => {
                let mut found = parse()?;
                found.prose.remove_all(&noise);
                Some(Sample::new(due, news, found))
            }
            None => None,
        };

        let is_stored =
            unchanged.is_some() || ["ETag", "Last-Modified"].iter().any(|name| head.fields.bytes(name).is_some());
        let validators_lied =
            matches!((&job.note, &validators), (Some(Note::Validators(earlier)), Some(now)) if earlier.contradict(now));
        // Pages are the evidence. A wrong 304 for a feed or a list could hide any number of them, and a file of no stated
        // type may turn out to be one.
        let is_typed = !matches!(&*head.media_type(), "" | "application/octet-stream");
        let validators = validators.filter(|own| match content_kind {
            _ if candidate.is_sitemap() => false,
            ContentKind::Page => false,
            ContentKind::Code | ContentKind::File if is_typed => true,
            _ => own.is_large() && links.is_empty(),
        });
        let unencoded = (is_whole && !is_encoded(head)).then_some(Note::Unencoded);
        let analysis = Analysis {
            scripts: page.filter(|_| is_whole && !is_sign_in_page).map(|page| page.scripts),
            links,
            content_kind,
            news,
            is_static: looks_static(url, is_stored),
            sample,
            signature: page.and_then(|page| page.signature),
            is_sign_in_page,
            is_generated: content_kind == ContentKind::File && url.query().is_some() && !is_stored,
            note: oversize.map(Note::Oversize).or(validators.map(Note::Validators)).or(unencoded),
            validators_lied,
            ..Analysis::default()
        };
        Ok((analysis, entry))
    }

    /// From the cache, or else by parsing. Then it comes with an entry for the cache, if it has a key and is complete.
    fn reading(
        &self,
        url: &Url,
        key: Option<Key>,
        noise: &[Arc<Noise>],
        parse: impl FnOnce() -> Result<Discovery, VisitError>,
    ) -> Result<(Reading, Option<Entry>), VisitError> {
        if let Some(kept) = key.and_then(|key| self.readings.get(key)) {
            return Ok((kept, None));
        }
        let found = parse()?;
        let (key, reading) = (key.filter(|_| !found.is_cut_short), Reading::of(url, found, noise));
        let entry = key.and_then(|key| Entry::new(key, &reading));
        Ok((reading, entry))
    }

    /// What a browser asks for when a page names no icon.
    fn implied_icon(&self, page: &Candidate) -> Option<Link> {
        let url = page.url.join("/favicon.ico").ok()?;
        let wanted = self.scope.is_a_page_of_ours(page) && self.icons.lock().insert(page.origin().into());
        wanted.then_some(Link::new(url, Hop::Embed))
    }
}

fn just_erased() -> Failure {
    Failure::new(Cause::Broken, "its earlier content has just been erased")
}

/// `is_stored` says whether the response has validators.
fn looks_static(url: &Url, is_stored: bool) -> bool {
    url.query().is_none()
        && (is_stored || purpose(url).is_some_and(|own| own.is_page() && !own.is_server_program()))
        && !is_dated(url.path())
        && !repeats_a_segment(url)
}
