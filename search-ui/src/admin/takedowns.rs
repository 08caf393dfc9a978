//! `/takedowns`: the rules, and the pages on which each change of them is previewed and confirmed.

use std::collections::HashMap;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::{Act, Archive, Capture, Match, Order, Period, Preview, Release, Rule, Rules, Shown, UrlPattern};

use super::notice::Outcome;
use crate::api::takedown_request::{Action, Done, Request, still_released};
use crate::context::curator::Curator;
use crate::http::error::Problem;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::parameter;
use crate::layout::wording;
use crate::steering::Fault;

/// Of each list of captures, and of the URLs that go with one rule.
const MAX_ROWS: usize = 200;
const RULES_A_PAGE: usize = 50;
const LATEST_ACTS: usize = 10;

#[derive(Template)]
#[template(path = "admin/takedowns.html")]
struct TakedownsPage<'a> {
    curator: &'a Curator,
    outcome: Outcome,
    /// What the last form did.
    told: Vec<String>,
    url: String,
    /// What the rules are searched for.
    text: String,
    groups: Vec<Group<'a>>,
    /// How many orders there are, and how many of them have the text.
    all: usize,
    found: usize,
    paging: Paging,
    releases: &'a [Release],
    trail: Vec<Act>,
}

/// An order's rule, with the URLs that go with it.
struct Group<'a> {
    rule: &'a Rule,
    dependents: Vec<&'a Rule>,
    /// Those that have turned up since.
    matches: Vec<Match>,
    /// The search found it by one of those.
    is_open: bool,
}

#[derive(Template)]
#[template(path = "admin/confirm_hide.html")]
struct HidingPage<'a> {
    curator: &'a Curator,
    request: &'a Request,
    url: &'a str,
    preview: &'a Preview,
    /// What follows the number of captures.
    notes: &'a [String],
}

#[derive(Template)]
#[template(path = "admin/confirm_release.html")]
struct ReleasingPage<'a> {
    curator: &'a Curator,
    hosts: &'a str,
    /// The last capture of each URL that would be opened.
    opened: Vec<Capture>,
}

/// Asks before a rule is lifted or a release is taken back.
#[derive(Template)]
#[template(path = "admin/confirm_lift.html")]
struct LiftingPage<'a> {
    curator: &'a Curator,
    request: &'a Request,
    /// The rules that it is about, and the others that stay.
    rules: [Vec<String>; 2],
    lacks_a_reason: bool,
}

pub async fn list(curator: Curator) -> Result<Response, Problem> {
    let work = |curator: &Curator| {
        let asked = |name| parameter(&curator.uri, name);
        let lifting = |action, url| Request { rule: asked("rule"), ..request(curator, action, url) };
        let shown = match [asked("release"), asked("unhide"), asked("withhold")] {
            [hosts, ..] if !hosts.is_empty() => preview_a_release(curator, &hosts),
            [_, url, _] if !url.is_empty() => ask(curator, &lifting(Action::Unhide, url), false),
            [.., hosts] if !hosts.is_empty() => ask(curator, &lifting(Action::Withhold, hosts), false),
            _ => return show(curator, Outcome::default()),
        };
        shown.or_else(|problem| refuse(curator, problem))
    };
    curator.work(work).await
}

pub async fn change(curator: Curator) -> Result<Response, Problem> {
    curator.work(|curator| carry_out(curator).or_else(|problem| refuse(curator, problem))).await
}

fn request(curator: &Curator, action: Action, url: String) -> Request {
    let [from, to, until, rule, reason] = ["from", "to", "until", "rule", "reason"].map(|name| curator.typed(name));
    Request { action, url, from, to, until, copies: curator.typed("copies") == "true", rule, reason }
}

fn carry_out(curator: &Curator) -> Result<Response, Problem> {
    let name = Some(curator.typed("action")).filter(|name| !name.is_empty()).unwrap_or("preview".into());
    let action = serde_json::from_value(name.clone().into()).map_err(Problem::bad_request)?;
    let request = request(curator, action, curator.typed("url"));
    if matches!(action, Action::Unhide | Action::Withhold) && request.reason.trim().is_empty() {
        return ask(curator, &request, true);
    }
    // A double click has lifted it already.
    let is_lifted = |rules: &Rules| rules.takedowns.iter().all(|rule| rule.id != request.rule);
    if action == Action::Unhide && !request.rule.is_empty() && is_lifted(&curator.site.archive.rules()?.rules) {
        return Ok(done(&name, &request.url));
    }
    let about = match request.carry_out(&curator.site.archive, curator.who.name())? {
        Done::Listed { rule: Some(id), .. } => id,
        Done::Listed { url, preview, outcome, .. } => {
            let hiding = HidingPage { curator, request: &request, url: &url, preview: &preview, notes: &outcome[1..] };
            return page(StatusCode::OK, "Take down", &hiding);
        }
        _ => request.url,
    };
    Ok(done(&name, &about))
}

fn done(action: &str, about: &str) -> Response {
    Redirect::to(&links::with_query("/takedowns", &[("done", &action), ("of", &about)])).into_response()
}

fn refuse(curator: &Curator, problem: Problem) -> Result<Response, Problem> {
    show(curator, Outcome::failed(Fault { is_of_input: problem.status.is_client_error(), message: problem.detail }))
}

fn preview_a_release(curator: &Curator, hosts: &str) -> Result<Response, Problem> {
    let opened = curator.site.archive.preview_release(&hosts.parse().map_err(Problem::bad_request)?)?;
    page(StatusCode::OK, "Release", &ReleasingPage { curator, hosts, opened })
}

fn ask(curator: &Curator, request: &Request, lacks_a_reason: bool) -> Result<Response, Problem> {
    let (in_force, mut rules) = (curator.site.archive.rules()?, [Vec::new(), Vec::new()]);
    let title = if request.action == Action::Unhide {
        let urls: UrlPattern = request.url.parse().map_err(Problem::bad_request)?;
        let is_meant = |id: &str| request.rule.is_empty() || request.rule == id;
        for rule in in_force.overlapping(&urls).take(MAX_ROWS) {
            let is_lifted = rule.urls == urls && is_meant(&rule.id);
            rules[usize::from(!is_lifted)].push(format!("{rule}, because: {}", rule.reason));
        }
        for found in curator.site.archive.matches_of(&urls.url).unwrap_or_default() {
            let is_listed = in_force.overlapping(&urls).any(|rule| rule.id == found.rule);
            rules[usize::from(!is_meant(&found.rule))].extend((!is_listed).then(|| found.to_string()));
        }
        "Unhide"
    } else {
        let hosts = request.url.parse().map_err(Problem::bad_request)?;
        for release in in_force.releases_of(&hosts) {
            rules[usize::from(release.hosts != hosts)]
                .push(format!("{}: released, because: {}", release.hosts, release.reason));
        }
        "Take back a release"
    };
    let status = if lacks_a_reason { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    page(status, title, &LiftingPage { curator, request, rules, lacks_a_reason })
}

/// A redirect names what was done and to what. The words are made from how that stands now.
fn told(archive: &Archive, done: &str, about: &str) -> Result<Vec<String>, Problem> {
    let rules = archive.rules()?;
    let rule = rules.rules.takedowns.iter().find(|rule| rule.is_named() && rule.id == about);
    Ok(match (done, rule, about.parse::<UrlPattern>(), about.parse()) {
        ("hide", Some(rule), ..) => {
            let order = Order { urls: rule.urls.clone(), period: rule.period, with_copies: rule.copies };
            archive.preview(&order)?.outcome(&order, rule.effect, &rule.reason, true)
        }
        ("unhide", _, Ok(urls), _) => {
            let Shown { readable, still_hidden } = archive.shown(&archive.meant_by(&urls))?;
            let readable =
                readable.map(|captures| format!(", and {} can be read", wording::count(captures, "capture")));
            let others = still_hidden.into_iter().take(MAX_ROWS).map(|rule| format!("still in force: {rule}"));
            [format!("the rule is lifted{}", readable.unwrap_or_default())].into_iter().chain(others).collect()
        }
        ("release", ..) => vec!["the hosts are released".into()],
        ("withhold", .., Ok(hosts)) => {
            let others = still_released(archive, &hosts)?.into_iter();
            let others = others.map(|hosts| format!("the release of {hosts} still opens some or all of it"));
            ["the release is taken back".into()].into_iter().chain(others).collect()
        }
        _ => Vec::new(),
    })
}

fn show(curator: &Curator, outcome: Outcome) -> Result<Response, Problem> {
    let (archive, asked) = (&curator.site.archive, |name| parameter(&curator.uri, name));
    let (in_force, text) = (archive.rules()?, asked("q"));
    let mut matches = HashMap::<String, Vec<Match>>::new();
    for found in archive.later_matches().unwrap_or_default() {
        matches.entry(found.rule.clone()).or_default().push(found);
    }
    // An address is found however its start is spelt.
    let linked = text.parse::<UrlPattern>().ok().filter(|_| text.contains("/web/"));
    let wanted = linked.map_or(text.trim().into(), |link| archive.meant_by(&link).to_string()).to_lowercase();
    let wanted = ["https://", "http://", "www."].iter().fold(&*wanted, |rest, start| rest.trim_start_matches(start));
    let has_it = |own: &str| own.to_lowercase().contains(wanted);
    let group = |order: Vec<_>| {
        let (rule, mut dependents): (&Rule, _) = (order[0], order[1..].to_vec());
        let mut matches = matches.remove(&rule.id).unwrap_or_default();
        let is_open = ![&rule.urls.to_string(), &rule.reason, &rule.by, &rule.id].iter().any(|own| has_it(own));
        dependents.retain(|own| !is_open || has_it(&own.urls.to_string()));
        matches.retain(|own| !is_open || has_it(&own.url));
        (!is_open || dependents.len() + matches.len() > 0).then_some(Group { rule, dependents, matches, is_open })
    };
    let orders = in_force.rules.orders();
    let (all, found) = (orders.len(), Vec::from_iter(orders.into_iter().rev().filter_map(group)));
    let mut paging = Paging::new(&curator.uri, RULES_A_PAGE, links::with_query("/takedowns", &[("q", &text)]));
    let is_about_access =
        |act: &Act| ["hide", "embargo", "unhide", "erase", "release", "withhold"].contains(&&*act.action);
    let shown = TakedownsPage {
        curator,
        told: told(archive, &asked("done"), &asked("of"))?,
        url: if outcome.fault.is_some() { curator.typed("url") } else { asked("url") },
        outcome,
        all,
        found: found.len(),
        groups: paging.cut(found),
        paging,
        text,
        releases: &in_force.rules.releases,
        trail: archive.audit_trail()?.into_iter().rev().filter(is_about_access).take(LATEST_ACTS).collect(),
    };
    page(shown.outcome.status(), "Takedowns", &shown)
}

/// To the page that asks before a rule is lifted for some URLs.
fn lifting(urls: impl ToString, id: &str) -> String {
    links::with_query("/takedowns", &[("unhide", &urls.to_string()), ("rule", &id)])
}

/// With its capital and its full stop.
fn sentence(phrase: &str) -> String {
    let mut letters = phrase.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
