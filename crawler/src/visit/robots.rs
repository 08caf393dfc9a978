//! Gets an origin's `robots.txt` before anything else of it, and again after a day.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use url::Url;
use yearbook_archive::store::exchange::Exchange;
use yearbook_extract::interception::Interception;
use yearbook_extract::interception::sign_in::is_sign_in_with_return_address;
use yearbook_extract::markup::{Base, Content};
use yearbook_formats::http::Fields;

use super::{Job, RobotsFetches, VisitError, Visitor};
use crate::model::candidate::{Candidate, Hop, host_of, origin_of};
use crate::model::host_policy::Robots;
use crate::model::outcome::{Cause, Failure};
use crate::scope::robots::{MAX_ROBOTS_BYTES, RobotsRules};

/// Both are RFC 9309's.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const MAX_REDIRECTS: usize = 5;

/// The rules of each origin of a host, and when they were read.
type HostRobots = HashMap<String, (Instant, Arc<RobotsRules>)>;

#[derive(Default)]
pub struct RobotsCache(Mutex<HashMap<String, HostRobots>>);

impl RobotsCache {
    /// The longest that any origin of the host asks for.
    pub fn crawl_delay(&self, host: &str) -> Duration {
        self.0
            .lock()
            .get(host)
            .and_then(|origins| origins.values().map(|(_, rules)| rules.crawl_delay).max())
            .unwrap_or_default()
    }

    pub(super) fn current(&self, url: &Url) -> Option<Arc<RobotsRules>> {
        let (read, rules) = self.0.lock().get(host_of(url))?.get(origin_of(url))?.clone();
        (read.elapsed() < LIFETIME).then_some(rules)
    }
}

impl Visitor {
    /// Makes the next visit to an origin begin with its `robots.txt`, which shows at no URL's cost whether it is up.
    pub fn forget_robots(&self, url: &Url) {
        if let Some(origins) = self.robots.0.lock().get_mut(host_of(url)) {
            origins.remove(origin_of(url));
        }
    }

    pub(super) async fn robots_of(
        self: &Arc<Self>,
        job: &Job,
        robots_fetches: &mut RobotsFetches,
    ) -> Result<Arc<RobotsRules>, VisitError> {
        let (url, host) = (&job.candidate.url, host_of(&job.candidate.url));
        if let Some(rules) = self.robots.current(url) {
            return Ok(rules);
        }
        let file = job.candidate.child(url.join("/robots.txt").expect("a path joins any http URL"), Hop::Prerequisite);
        let ignored = self.policy.for_host(host).robots == Robots::Ignore && self.scope.has_host(host);
        let rules = match self.fetch_robots(job, file.clone(), robots_fetches).await {
            Err(VisitError::Failed(Failure { cause: Cause::RobotsUnavailable | Cause::Challenge, .. })) if ignored => {
                RobotsRules::default()
            }
            fetched => fetched?,
        };
        let usual = ["/sitemap.xml".to_string()];
        let named = if rules.sitemaps.is_empty() { &usual[..] } else { &rules.sitemaps };
        let sitemaps = named
            .iter()
            .filter_map(|sitemap| self.scope.follow(&file, Base::new(&file.url).resolve(sitemap)?, Hop::Sitemap));
        robots_fetches.sitemaps = sitemaps.map(|sitemap| Candidate { hops: "PM".into(), ..sitemap }).collect();

        let rules = Arc::new(if ignored { RobotsRules::default() } else { rules });
        self.robots
            .0
            .lock()
            .entry(host.into())
            .or_default()
            .insert(origin_of(url).into(), (Instant::now(), rules.clone()));
        Ok(rules)
    }

    async fn fetch_robots(
        self: &Arc<Self>,
        job: &Job,
        mut step: Candidate,
        robots_fetches: &mut RobotsFetches,
    ) -> Result<RobotsRules, VisitError> {
        loop {
            let mut fetched = match self.fetch(job, &step.url, &Fields::default()).await {
                // A redirect to where the crawler may not go leaves the file unavailable, which forbids nothing.
                Err(VisitError::Failed(failure)) if step.redirects() > 0 && !failure.is_outage() => {
                    return Ok(RobotsRules::default());
                }
                fetched => self.inspect(fetched?).await?,
            };
            let (cut_short, interception) = (fetched.cut_short, fetched.interception);
            let keep = move |visitor: &Self| {
                let captured = visitor.record(&mut fetched)?;
                let Exchange { head, body, .. } = &mut fetched.exchange;
                let content = body.reader().and_then(|payload| Content::open(head, payload));
                Ok((captured, content.map(|content| content.into_text(MAX_ROBOTS_BYTES)).unwrap_or_default()))
            };
            let (captured, text) = self.blocking(keep).await?;
            let (status, redirect) = (captured.status, captured.redirect.clone());
            robots_fetches.captures.push((step.clone(), captured));
            let unavailable = |how: String| {
                Err(Failure::new(Cause::RobotsUnavailable, format!("robots.txt {how}, which forbids all crawling"))
                    .into())
            };
            let is_safe = |target: &Url| {
                !is_sign_in_with_return_address(target) && !crate::scope::unsafe_links::has_an_unsafe_address(target)
            };
            if let Some(challenge @ Interception::Challenge(_)) = interception {
                // Its text is no robots.txt, and what it redirects to is part of it.
                let is_unavailable = matches!(status, 429 | 500..600);
                return if is_unavailable { Err(Failure::from(challenge).into()) } else { Ok(RobotsRules::default()) };
            }
            match (status, redirect.filter(is_safe)) {
                (429 | 500..600, _) => return unavailable(format!("answers {status}")),
                (200..300, _) if cut_short => return unavailable("ends early".into()),
                (200..300, _) => {
                    let user_agent = self.policy.for_host(host_of(&job.candidate.url)).user_agent;
                    return Ok(RobotsRules::parse(&text, user_agent.as_deref()));
                }
                (_, Some(target)) if step.redirects() < MAX_REDIRECTS => step = step.child(target, Hop::Redirect),
                _ => return Ok(RobotsRules::default()),
            }
        }
    }
}
