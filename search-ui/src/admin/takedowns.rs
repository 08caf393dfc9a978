//! `/takedowns`: the rules, and the pages on which each change of them is previewed and confirmed.

use std::collections::{BTreeMap, HashMap};

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::access::audit::AuditEntry;
use yearbook_archive::access::rules::{Hold, Release, Rule, Rules, UrlPattern};
use yearbook_archive::access::takedown::{ImpliedMatch, Preview, TakedownOrder, UnhideOutcome};
use yearbook_archive::archive::Archive;
use yearbook_archive::store::capture::Capture;
use yearbook_formats::time::Period;

use super::notice::Notice;
use crate::api::takedown_request::{TakedownAction, TakedownRequest, TakedownResult, still_released};
use crate::context::curator::CuratorContext;
use crate::crawl_control::ControlError;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::parameter;
use crate::layout::wording;

/// Of each list of captures, and of the URLs that go with one rule.
const MAX_ROWS: usize = 200;
const RULES_PER_PAGE: usize = 50;
const LATEST_AUDIT_ENTRIES: usize = 10;

#[derive(Template)]
#[template(path = "admin/takedowns.html")]
struct TakedownsPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    /// What the last form did.
    results: Vec<String>,
    url: String,
    /// What the rules are searched for.
    text: String,
    groups: Vec<Group<'a>>,
    /// How many takedowns there are, and how many of them match the search.
    all: usize,
    found: usize,
    paging: Paging,
    holds: &'a [Hold],
    releases: &'a [Release],
    /// Each with whether it is granted.
    intranets: &'a BTreeMap<String, bool>,
    trail: Vec<AuditEntry>,
}

/// A takedown's rule, with the URLs that go with it.
struct Group<'a> {
    rule: &'a Rule,
    dependents: Vec<&'a Rule>,
    /// The URLs that have matched it since it was made.
    matches: Vec<ImpliedMatch>,
    /// The search found it by one of those.
    is_open: bool,
}

#[derive(Template)]
#[template(path = "admin/confirm_hide.html")]
struct ConfirmHidePage<'a> {
    curator: &'a CuratorContext,
    request: &'a TakedownRequest,
    url: &'a str,
    preview: &'a Preview,
    /// What follows the number of captures.
    notes: &'a [String],
}

#[derive(Template)]
#[template(path = "admin/confirm_release.html")]
struct ConfirmReleasePage<'a> {
    curator: &'a CuratorContext,
    hosts: &'a str,
    /// The last capture of each URL that would be opened.
    opened: Vec<Capture>,
}

/// Asks before a rule is lifted or a release is taken back.
#[derive(Template)]
#[template(path = "admin/confirm_lift.html")]
struct ConfirmLiftPage<'a> {
    curator: &'a CuratorContext,
    request: &'a TakedownRequest,
    /// The rules that it is about, and the others that stay.
    rules: [Vec<String>; 2],
    lacks_a_reason: bool,
}

/// The rules, or the confirmation page that the query selects.
pub async fn list(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let query = |name| parameter(&curator.uri, name);
        let to_lift = |action, url| TakedownRequest { rule: query("rule"), ..request(curator, action, url) };
        let shown = match [query("release"), query("unhide"), query("withhold")] {
            [hosts, ..] if !hosts.is_empty() => preview_a_release(curator, &hosts),
            [_, url, _] if !url.is_empty() => confirm_lift(curator, &to_lift(TakedownAction::Unhide, url), false),
            [.., hosts] if !hosts.is_empty() => confirm_lift(curator, &to_lift(TakedownAction::Withhold, hosts), false),
            _ => return show(curator, Notice::default()),
        };
        shown.or_else(|error| show_error(curator, error))
    };
    curator.work(work).await
}

/// Previews or executes a change of the rules.
pub async fn change(curator: CuratorContext) -> Result<Response, HttpError> {
    curator.work(|curator| execute(curator).or_else(|error| show_error(curator, error))).await
}

fn request(curator: &CuratorContext, action: TakedownAction, url: String) -> TakedownRequest {
    let [from, to, until, rule, reason] = ["from", "to", "until", "rule", "reason"].map(|name| curator.field(name));
    TakedownRequest { action, url, from, to, until, copies: curator.field("copies") == "true", rule, reason }
}

fn execute(curator: &CuratorContext) -> Result<Response, HttpError> {
    let name = Some(curator.field("action")).filter(|name| !name.is_empty()).unwrap_or("preview".into());
    let action = serde_json::from_value(name.clone().into()).map_err(HttpError::bad_request)?;
    let request = request(curator, action, curator.field("url"));
    if matches!(action, TakedownAction::Unhide | TakedownAction::Withhold) && request.reason.trim().is_empty() {
        return confirm_lift(curator, &request, true);
    }
    // A double click has lifted it already.
    let is_lifted = |rules: &Rules| rules.takedowns.iter().all(|rule| rule.id != request.rule);
    if action == TakedownAction::Unhide
        && !request.rule.is_empty()
        && is_lifted(&curator.app.archive.rules.in_force()?.rules)
    {
        return Ok(done(&name, &request.url));
    }
    let about = match request.execute(&curator.app.archive, curator.caller.name())? {
        TakedownResult::Listed { rule: Some(id), .. } => id,
        TakedownResult::Listed { url, preview, outcome: sentences, .. } => {
            let hiding =
                ConfirmHidePage { curator, request: &request, url: &url, preview: &preview, notes: &sentences[1..] };
            return page(StatusCode::OK, "Take down", &hiding);
        }
        _ => request.url,
    };
    Ok(done(&name, &about))
}

fn done(action: &str, about: &str) -> Response {
    Redirect::to(&links::with_query("/takedowns", &[("done", &action), ("of", &about)])).into_response()
}

fn show_error(curator: &CuratorContext, error: HttpError) -> Result<Response, HttpError> {
    show(
        curator,
        Notice::failed(ControlError { is_input_error: error.status.is_client_error(), message: error.detail }),
    )
}

fn preview_a_release(curator: &CuratorContext, hosts: &str) -> Result<Response, HttpError> {
    let opened = curator.app.archive.takedowns.preview_release(&hosts.parse().map_err(HttpError::bad_request)?)?;
    page(StatusCode::OK, "Release", &ConfirmReleasePage { curator, hosts, opened })
}

fn confirm_lift(
    curator: &CuratorContext,
    request: &TakedownRequest,
    lacks_a_reason: bool,
) -> Result<Response, HttpError> {
    let (in_force, mut rules) = (curator.app.archive.rules.in_force()?, [Vec::new(), Vec::new()]);
    let title = if request.action == TakedownAction::Unhide {
        let urls: UrlPattern = request.url.parse().map_err(HttpError::bad_request)?;
        let is_meant = |id: &str| request.rule.is_empty() || request.rule == id;
        for rule in in_force.overlapping(&urls).take(MAX_ROWS) {
            let is_lifted = rule.urls == urls && is_meant(&rule.id);
            rules[usize::from(!is_lifted)].push(format!("{rule}, because: {}", rule.reason));
        }
        for found in curator.app.archive.takedowns.matches_of(&urls.url).unwrap_or_default() {
            let is_listed = in_force.overlapping(&urls).any(|rule| rule.id == found.rule);
            rules[usize::from(!is_meant(&found.rule))].extend((!is_listed).then(|| found.to_string()));
        }
        "Unhide"
    } else {
        let hosts = request.url.parse().map_err(HttpError::bad_request)?;
        for release in in_force.releases_of(&hosts) {
            rules[usize::from(release.hosts != hosts)]
                .push(format!("{}: released, because: {}", release.hosts, release.reason));
        }
        "Take back a release"
    };
    let status = if lacks_a_reason { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    page(status, title, &ConfirmLiftPage { curator, request, rules, lacks_a_reason })
}

/// A redirect names what was done and to what. The text is built from the current rules, and not from the link.
fn describe_result(archive: &Archive, done: &str, about: &str) -> Result<Vec<String>, HttpError> {
    let rules = archive.rules.in_force()?;
    let rule = rules.rules.takedowns.iter().find(|rule| rule.is_named() && rule.id == about);
    Ok(match (done, rule, about.parse::<UrlPattern>(), about.parse()) {
        ("hide", Some(rule), ..) => {
            let order = TakedownOrder { urls: rule.urls.clone(), period: rule.period, with_copies: rule.copies };
            archive.takedowns.preview(&order)?.outcome(&order, rule.effect, &rule.reason, true)
        }
        ("unhide", _, Ok(urls), _) => {
            let UnhideOutcome { readable, still_hidden } =
                archive.takedowns.shown(&archive.takedowns.meant_by(&urls))?;
            let readable =
                readable.map(|captures| format!(", and {} can be read", wording::count(captures, "capture")));
            let others = still_hidden.into_iter().take(MAX_ROWS).map(|rule| format!("still in force: {rule}"));
            [format!("the rule is lifted{}", readable.unwrap_or_default())].into_iter().chain(others).collect()
        }
        ("allow", ..) => vec!["that erasure no longer bans crawls, and what it erased stays erased".into()],
        ("grant", ..) => vec!["every reader who signs in now sees that intranet".into()],
        ("hold", ..) => vec!["the legal hold is in force".into()],
        ("unhold", ..) => vec!["the legal hold is lifted".into()],
        ("release", ..) => vec!["the hosts are released".into()],
        ("withhold", .., Ok(hosts)) => {
            let others = still_released(archive, &hosts)?.into_iter();
            let others = others.map(|hosts| format!("the release of {hosts} still opens some or all of it"));
            ["the release is taken back".into()].into_iter().chain(others).collect()
        }
        _ => Vec::new(),
    })
}

fn show(curator: &CuratorContext, notice: Notice) -> Result<Response, HttpError> {
    let (archive, query) = (&curator.app.archive, |name| parameter(&curator.uri, name));
    let (in_force, text) = (archive.rules.in_force()?, query("q"));
    let mut matches = HashMap::<String, Vec<ImpliedMatch>>::new();
    for found in archive.takedowns.later_matches().unwrap_or_default() {
        matches.entry(found.rule.clone()).or_default().push(found);
    }
    // A URL is found with or without its scheme and `www.`.
    let linked = text.parse::<UrlPattern>().ok().filter(|_| text.contains("/web/"));
    let wanted = linked.map_or(text.trim().into(), |link| archive.takedowns.meant_by(&link).to_string()).to_lowercase();
    let wanted = ["https://", "http://", "www."].iter().fold(&*wanted, |rest, start| rest.trim_start_matches(start));
    let has_it = |candidate: &str| candidate.to_lowercase().contains(wanted);
    let group = |order: Vec<_>| {
        let (rule, mut dependents): (&Rule, _) = (order[0], order[1..].to_vec());
        let mut matches = matches.remove(&rule.id).unwrap_or_default();
        let is_open =
            ![&rule.urls.to_string(), &rule.reason, &rule.by, &rule.id].iter().any(|candidate| has_it(candidate));
        dependents.retain(|candidate| !is_open || has_it(&candidate.urls.to_string()));
        matches.retain(|candidate| !is_open || has_it(&candidate.url));
        (!is_open || dependents.len() + matches.len() > 0).then_some(Group { rule, dependents, matches, is_open })
    };
    let orders = in_force.rules.orders();
    let (all, found) = (orders.len(), Vec::from_iter(orders.into_iter().rev().filter_map(group)));
    let mut paging = Paging::new(&curator.uri, RULES_PER_PAGE, links::with_query("/takedowns", &[("q", &text)]));
    let is_about_access = |act: &AuditEntry| {
        ["hide", "embargo", "unhide", "erase", "allow", "grant", "release", "withhold", "hold", "unhold"]
            .contains(&&*act.action)
    };
    let shown = TakedownsPage {
        curator,
        results: describe_result(archive, &query("done"), &query("of"))?,
        url: if notice.error.is_some() { curator.field("url") } else { query("url") },
        notice,
        all,
        found: found.len(),
        groups: paging.cut(found),
        paging,
        text,
        holds: &in_force.rules.holds,
        releases: &in_force.rules.releases,
        intranets: &in_force.rules.intranets,
        trail: archive.audit.entries()?.into_iter().rev().filter(is_about_access).take(LATEST_AUDIT_ENTRIES).collect(),
    };
    page(shown.notice.status(), "Takedowns", &shown)
}

/// To the page that asks before a rule is lifted for some URLs.
fn lift_link(urls: impl ToString, id: &str) -> String {
    links::with_query("/takedowns", &[("unhide", &urls.to_string()), ("rule", &id)])
}

/// Adds a capital and a full stop.
fn sentence(phrase: &str) -> String {
    let mut letters = phrase.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
