//! Why a collection's crawl did or did not capture a URL.

use serde::Serialize;
use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::query::history;
use yearbook_archive::store::folder::DataFolder;
use yearbook_archive::store::payload::Message;
use yearbook_extract::markup::Content;
use yearbook_formats::time::{Period, Timestamp};

use super::history::crawls;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::UrlStatus;
use crate::model::candidate::{Candidate, Hop, host_of};
use crate::model::host_policy::Robots;
use crate::model::plan::Plan;
use crate::model::progress::State;
use crate::scope::robots::{MAX_ROBOTS_BYTES, RobotsRules};
use crate::scope::traps::family::Families;
use crate::scope::{Scope, ScopeRule};

/// What one collection did with a URL.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// The collection's name.
    pub collection: String,
    /// The id of its last crawl. `None` if there has been none.
    pub crawl: Option<String>,
    /// As in crawl.log, if that crawl came upon the URL and is done with it.
    pub status: Option<i32>,
    /// The page that led to the URL. `None` for a seed, or if that page is taken down.
    pub found_on: Option<Url>,
    /// A clause in lower case, such as "it is queued".
    pub reason: String,
}

/// Looks the URL up in the last crawl, also under its other scheme and with or without `www`. If that crawl never came
/// upon it, today's rules give the reason.
pub fn explain(folder: &DataFolder, view: &View, plan: &Plan, url: &Url) -> Result<Explanation> {
    let last = crawls(folder, &plan.collection)?.pop();
    let frontier = last.as_ref().map(|crawl| Frontier::open_to_read(&crawl.frontier(folder))).transpose()?.flatten();
    let mut explanation = Explanation {
        collection: plan.collection.clone(),
        crawl: last.as_ref().map(|crawl| crawl.id.clone()),
        status: None,
        found_on: None,
        reason: String::new(),
    };
    let statuses = spellings(url)
        .filter_map(|spelling| frontier.as_ref()?.url_status(&spelling).transpose())
        .collect::<Result<Vec<UrlStatus>>>()?;
    // Where one spelling only leads to another, that one has more to say.
    let Some(UrlStatus { status, reason, redirect, via, .. }) =
        statuses.into_iter().min_by_key(|known| known.redirect.is_some())
    else {
        explanation.reason = by_the_rules(view, plan, url, frontier.as_ref())?;
        return Ok(explanation);
    };
    (explanation.status, explanation.found_on) = (status, via.filter(|page| !view.hides(page, Timestamp::now())));
    explanation.reason = match (status, redirect, reason) {
        (Some(status), Some(target), _) if !view.hides(&target, Timestamp::now()) => {
            let sequel = frontier
                .as_ref()
                .map(|frontier| frontier.url_status(&target))
                .transpose()?
                .flatten()
                .and_then(|known| known.reason);
            format!(
                "it answered {status}, and redirects to {target}{}",
                sequel.map(|reason| format!(", where {reason}")).unwrap_or_default()
            )
        }
        (Some(status @ 0..), _, Some(reason)) => format!("it was fetched with status {status}, but {reason}"),
        (Some(status @ 0..), ..) => format!("it was fetched, and answered {status}"),
        (Some(_), _, reason) => reason.unwrap_or_default(),
        (None, _, Some(error)) if last.as_ref().is_some_and(|crawl| crawl.state == State::Unfinished) => {
            format!("it is to be tried again: {error}")
        }
        _ if last.is_some_and(|crawl| crawl.state == State::Unfinished) => "it is queued".into(),
        _ => "the crawl ended before it got this far".into(),
    };
    Ok(explanation)
}

/// Whether today's rules would follow a link to a URL, and the rule that says so.
pub fn test_scope(view: &View, plan: &Plan, url: &Url) -> (bool, String) {
    let scope = Scope::new(plan);
    let start = Candidate::seed(url.clone());
    let is_a_seed = plan.seeds.seeds().any(|(_, addresses)| addresses.contains(url));
    let rule = scope.decide(&if is_a_seed { start } else { start.child(url.clone(), Hop::Link) });
    let obeys = plan.policy.for_host(host_of(url)).robots == Robots::Obey;
    let is_in_scope = matches!(rule, ScopeRule::InScope(_));
    match (is_in_scope && obeys).then(|| archived_robots(plan, view, url)?.forbids(url)).flatten() {
        Some(line) => (false, format!("robots.txt forbids it ({line})")),
        None => (is_in_scope, rule.to_string()),
    }
}

/// The URL, and then the same under the other scheme, and with or without `www`.
fn spellings(url: &Url) -> impl Iterator<Item = Url> {
    let rest = &url[url::Position::BeforeHost..];
    let rests = [rest.to_string(), rest.strip_prefix("www.").map_or_else(|| format!("www.{rest}"), String::from)];
    let schemes = if url.scheme() == "https" { ["https", "http"] } else { ["http", "https"] };
    rests
        .into_iter()
        .flat_map(move |rest| schemes.map(|scheme| format!("{scheme}://{rest}")))
        .filter_map(|spelling| spelling.parse().ok())
}

/// What today's rules make of a URL that no page led to.
fn by_the_rules(view: &View, plan: &Plan, url: &Url, frontier: Option<&Frontier>) -> Result<String> {
    let (is_followed, rule) = test_scope(view, plan, url);
    if !is_followed {
        return Ok(rule);
    }
    let Some(frontier) = frontier else { return Ok(format!("{rule}, which has not been crawled yet")) };
    for family in Families::of(url).0 {
        if frontier.has_parked(&family.pattern)? {
            return Ok(format!(
                "no page that was fetched links to it, and it lies in a trap: {} kept bringing nothing new",
                family.pattern
            ));
        }
    }
    let outage = frontier.groups()?.into_iter().find(|group| {
        !group.cause.is_deliberate()
            && spellings(url).any(|own| crate::model::candidate::origin_of(&own) == group.subject)
    });
    let hint =
        outage.map(|group| format!("; {} URLs of its host failed ({})", group.count, group.reason)).unwrap_or_default();
    Ok(format!("{rule}, but no page that was fetched links to it{hint}"))
}

fn archived_robots(plan: &Plan, view: &View, url: &Url) -> Option<RobotsRules> {
    let capture = history::as_of(view, &url.join("/robots.txt").ok()?, Period::ALWAYS.to).ok()??.capture;
    let Message { head, payload } = view.records().open(&capture).ok().filter(|_| capture.is_success())?;
    let text = Content::open(&head, payload).ok()?.into_text(MAX_ROBOTS_BYTES);
    Some(RobotsRules::parse(&text, plan.policy.for_host(host_of(url)).user_agent.as_deref()))
}
