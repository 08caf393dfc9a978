//! Why a collection's crawl did or did not capture a URL.

use serde::Serialize;
use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::query::history;
use yearbook_archive::store::capture::Capture;
use yearbook_archive::store::folder::DataFolder;
use yearbook_archive::store::payload::Message;
use yearbook_extract::markup::Content;
use yearbook_formats::time::{Period, Timestamp};

use super::exclusions::exclusion_of;
use super::history::crawls;
use super::obstacle::Obstacle;
use super::overrule;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::renderings::BrowserStatus;
use crate::frontier::status::UrlStatus;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Hop, host_of};
use crate::model::host_policy::BrowserUse;
use crate::model::outcome::{Cause, Failure};
use crate::model::plan::Plan;
use crate::model::progress::State;
use crate::scope::robots::{MAX_ROBOTS_BYTES, RobotsRules};
use crate::scope::traps::family::Families;
use crate::scope::{Scope, ScopeRule, overrules};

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
    /// The id of the finding to overrule in order to get the URL, if there is one.
    pub finding: Option<String>,
    /// Whether that crawl opened it in the browser.
    pub opened: bool,
    /// What the browser did with it, or why nothing, as a clause in lower case. `None` if it is no captured page.
    pub browser: Option<String>,
    /// Under today's rules.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
    /// That crawl skipped it, and today's settings would not change that.
    #[serde(skip)]
    is_still_skipped: bool,
    /// How that crawl came upon it.
    #[serde(skip)]
    found_as: Option<Candidate>,
    /// Whether the collection has nothing to do with it.
    #[serde(skip)]
    pub is_foreign: bool,
}

/// What the next crawl would do with a URL.
pub struct Forecast {
    /// Whether it would be fetched, if a link or a seed led to it.
    pub is_fetched: bool,
    /// The rule or the evidence that decides, as a clause in lower case.
    pub reason: String,
    /// What the last crawl did with it. `None` if that adds nothing.
    pub last_time: Option<String>,
    /// The id of the last crawl, if it has a finding that can be overruled in order to get the URL.
    pub overrulable_in: Option<String>,
    /// As [`Explanation::obstacle`].
    pub obstacle: Option<Obstacle>,
}

/// Keeps the collections that have something to do with the URL, or the first if none has.
pub fn retain_relevant(explanations: &mut Vec<Explanation>) {
    if explanations.iter().all(|own| own.is_foreign) {
        explanations.truncate(1);
    } else {
        explanations.retain(|own| !own.is_foreign);
    }
}

/// Looks the URL up in the last crawl, also under its other scheme and with or without `www`. If that crawl never came
/// upon it, today's rules give the reason. A URL that `view` may not see gets the answer of one that was never found.
pub fn explain(folder: &DataFolder, view: &View, plan: &Plan, url: &Url) -> Result<Explanation> {
    let (last, scope) = (crawls(folder, &plan.collection)?.pop(), Scope::new(plan));
    let frontier = last.as_ref().map(|crawl| Frontier::open_to_read(&crawl.frontier(folder))).transpose()?.flatten();
    let is_withheld = view.hides(url, Timestamp::now()) || (view.withholds(url)? && view.captures(url)?.is_empty());
    let mut statuses = Vec::new();
    for spelling in spellings(url).filter(|_| !is_withheld) {
        let known = frontier.as_ref().map(|frontier| frontier.url_status(&spelling)).transpose()?.flatten();
        statuses.extend(known.map(|known| (spelling, known)));
    }
    // Where one spelling only leads to another, that one has more to say.
    let known = statuses.into_iter().min_by_key(|(_, known)| known.redirect.is_some());
    let is_unfinished = last.as_ref().is_some_and(|crawl| crawl.state == State::Unfinished);
    let (reason, skip) = match known.as_ref().zip(frontier.as_ref()) {
        Some(((url, known), frontier)) => {
            (by_its_status(view, known, frontier, is_unfinished)?, frontier.skip_of(url)?)
        }
        None => by_the_rules(view, plan, &scope, url, frontier.as_ref())?,
    };
    let is_foreign =
        !scope.contains(url) && skip.as_ref().map_or(known.is_none(), |(_, why)| why.cause == Cause::OutOfScope);
    let standing = skip.filter(|(candidate, refusal)| {
        let overrule = overrules::covering(&plan.policy, candidate, refusal);
        let is_spent = overrule.zip(frontier.as_ref()).is_some_and(|(overrule, frontier)| {
            frontier.tally(Tally::Overruled, &overrule.subject).is_ok_and(|spent| spent as u64 >= overrule.limit())
        });
        // The others depend on the day, or on rules that are tested as they are today.
        let is_lasting = matches!(
            refusal.cause,
            Cause::Trap
                | Cause::SessionId
                | Cause::UnsafeLink
                | Cause::Robots
                | Cause::SignIn
                | Cause::SignInRequired
                | Cause::SignInFailed
                | Cause::Blocked
        );
        is_lasting && (is_spent || !overrules::lifts(&plan.policy, &scope, candidate, refusal))
    });
    let found_as = known.as_ref().zip(frontier.as_ref()).map(|((url, _), frontier)| frontier.candidate_of(url));
    let found_as = found_as.transpose()?.flatten();
    let finding = standing.as_ref().and_then(|(_, refusal)| overrule::answering(refusal, &scope));
    let is_a_page = |url: &Url| view.captures(url).is_ok_and(|all| all.last().is_some_and(Capture::is_page));
    let page = known.as_ref().filter(|(url, known)| known.status == Some(200) && is_a_page(url)).zip(frontier.as_ref());
    let browser = page.map(|((url, _), frontier)| frontier.browser_status(url)).transpose()?;
    Ok(Explanation {
        opened: browser.as_ref().is_some_and(|own| own.was_opened || own.was_checked),
        browser: browser.map(|own| by_the_browser(own, plan.policy.for_host(host_of(url)).browser)),
        collection: plan.collection.clone(),
        crawl: last.map(|crawl| crawl.id),
        status: known.as_ref().and_then(|(_, known)| known.status),
        found_on: known.and_then(|(_, known)| known.via).filter(|page| !view.hides(page, Timestamp::now())),
        reason,
        finding: finding.map(|overrule| overrule.id_in(&plan.collection)),
        obstacle: obstacle(view, plan, &scope, url, found_as.clone()),
        is_still_skipped: standing.is_some(),
        found_as,
        is_foreign,
    })
}

/// Today's rules decide first, and then what the last crawl found out.
pub fn forecast(folder: &DataFolder, view: &View, plan: &Plan, url: &Url) -> Result<Forecast> {
    let last = explain(folder, view, plan, url)?;
    let (is_followed, rule) = test_scope(view, plan, &Scope::new(plan), url, last.found_as);
    let is_skipped = is_followed && last.is_still_skipped && !is_a_seed(plan, url);
    let reason = if is_skipped { last.reason.clone() } else { rule };
    Ok(Forecast {
        is_fetched: is_followed && !is_skipped,
        last_time: Some(last.reason).filter(|own| last.status.is_some() && *own != reason),
        obstacle: last.obstacle,
        overrulable_in: last.finding.and(last.crawl),
        reason,
    })
}

fn by_its_status(view: &View, known: &UrlStatus, frontier: &Frontier, is_unfinished: bool) -> Result<String> {
    Ok(match (known.status, &known.redirect, &known.reason) {
        (Some(status), Some(target), _) if !view.hides(target, Timestamp::now()) => {
            let sequel = frontier.url_status(target)?.and_then(|known| known.reason);
            let sequel = sequel.map(|reason| format!(", where {reason}")).unwrap_or_default();
            format!("it answered {status}, and redirects to {target}{sequel}")
        }
        (Some(status @ 0..), _, Some(reason)) => format!("it was fetched with status {status}, but {reason}"),
        (Some(status @ 0..), ..) => format!("it was fetched, and answered {status}"),
        (Some(_), _, reason) => reason.clone().unwrap_or_default(),
        (None, _, Some(error)) if is_unfinished => format!("it is to be tried again: {error}"),
        _ if is_unfinished => "it is queued".into(),
        _ => "the crawl ended before it got this far".into(),
    })
}

fn by_the_browser(
    BrowserStatus { was_opened, was_eligible, was_checked, fault }: BrowserStatus,
    setting: BrowserUse,
) -> String {
    match (fault, was_opened, was_checked) {
        (Some(fault), ..) => return format!("it was opened in the browser, but {fault}"),
        (None, true, true) => "it was opened in the browser, and its replay was checked",
        (None, true, false) => "it was opened in the browser",
        (None, false, true) => "it was opened in the browser only to check its replay",
        _ if was_eligible => {
            "it was not opened in the browser, since pages with the same code showed nothing more there"
        }
        _ if setting == BrowserUse::Off => "it was not opened in the browser, since its host has browser = false",
        _ if !crate::browser::is_installed() => "it was not opened in the browser, since none is installed",
        _ => "it was not opened in the browser, since it has no scripts or is only a part of other pages",
    }
    .into()
}

fn is_a_seed(plan: &Plan, url: &Url) -> bool {
    plan.seeds.seeds().any(|(_, addresses)| addresses.contains(url))
}

/// A link to a URL like the one that the last crawl found, since its label or its being a page's resource can decide.
fn link_to(plan: &Plan, scope: &Scope, url: &Url, found_as: Option<Candidate>) -> Candidate {
    let start = scope.start_at(url.clone());
    if is_a_seed(plan, url) {
        return start;
    }
    found_as.filter(|own| !own.hops.is_empty()).unwrap_or_else(|| start.child(url.clone(), Hop::Link))
}

/// Whether today's rules would follow a link to a URL, and the rule that says so.
fn test_scope(view: &View, plan: &Plan, scope: &Scope, url: &Url, found_as: Option<Candidate>) -> (bool, String) {
    let rule = scope.decide(&link_to(plan, scope, url, found_as));
    let is_wanted = rule.refusal().is_none();
    match is_wanted.then(|| forbidding_line(view, plan, scope, url)).flatten() {
        Some(line) => (false, format!("robots.txt forbids it ({line})")),
        None => (is_wanted, rule.to_string()),
    }
}

/// An unsafe link stays one when the settings allow it, since they allow it only without credentials.
fn obstacle(view: &View, plan: &Plan, scope: &Scope, url: &Url, found_as: Option<Candidate>) -> Option<Obstacle> {
    let link = link_to(plan, scope, url, found_as);
    if link.is_anonymous() || matches!(scope.sign_of_harm(&link), Some(ScopeRule::UnsafeLink(_))) {
        Some(Obstacle::Unsafe)
    } else if exclusion_of(scope, url).is_some() {
        Some(Obstacle::Excluded)
    } else {
        forbidding_line(view, plan, scope, url).map(|_| Obstacle::Robots)
    }
}

/// The line of the archived `robots.txt` that forbids a URL, unless the settings disregard that file.
fn forbidding_line(view: &View, plan: &Plan, scope: &Scope, url: &Url) -> Option<String> {
    let obeys = !spellings(url).take(2).any(|url| overrules::disregards_robots(&plan.policy, scope, &url));
    obeys.then(|| Some(archived_robots(plan, view, url)?.forbids(url)?.to_string())).flatten()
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

/// What today's rules make of a URL that no page led to, and the trap that it lies in.
fn by_the_rules(
    view: &View,
    plan: &Plan,
    scope: &Scope,
    url: &Url,
    frontier: Option<&Frontier>,
) -> Result<(String, Option<(Candidate, Failure)>)> {
    let (is_followed, rule) = test_scope(view, plan, scope, url, None);
    if !is_followed {
        return Ok((rule, None));
    }
    let Some(frontier) = frontier else { return Ok((format!("{rule}, which has not been crawled yet"), None)) };
    for family in Families::of(url).0 {
        if let Some(reason) = frontier.reason_for_trap(&family.pattern)? {
            let trap = (Candidate::seed(url.clone()), Failure::new(Cause::Trap, "").about(family.pattern));
            return Ok((format!("no page that was fetched links to it, and {reason}"), Some(trap)));
        }
    }
    let outage = frontier.groups()?.into_iter().find(|group| {
        !group.cause.is_deliberate()
            && spellings(url).any(|own| crate::model::candidate::origin_of(&own) == group.subject)
    });
    let hint =
        outage.map(|group| format!("; {} URLs of its host failed ({})", group.count, group.reason)).unwrap_or_default();
    Ok((format!("{rule}, but no page that was fetched links to it{hint}"), None))
}

fn archived_robots(plan: &Plan, view: &View, url: &Url) -> Option<RobotsRules> {
    let capture = history::as_of(view, &url.join("/robots.txt").ok()?, Period::ALWAYS.to).ok()??.capture;
    let Message { head, payload } = view.records().open(&capture).ok().filter(|_| capture.is_success())?;
    let text = Content::open(&head, payload).ok()?.into_text(MAX_ROBOTS_BYTES);
    Some(RobotsRules::parse(&text, plan.policy.for_host(host_of(url)).user_agent.as_deref()))
}
