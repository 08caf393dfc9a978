//! `/takedowns`, hiding, embargoes and releases, each with a preview, and `/audit`, the trail of who did what.

use askama::Template;
use axum::Form;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::{Act, Capture, Period, Preview, Rules};

use super::{Curator, Outcome};
use crate::frame::page;
use crate::pages::asked::Paging;
use crate::problem::Problem;
use crate::steering::Fault;
use crate::takedown::{Action, Request};
use crate::visit::parameter;
use crate::{links, wording};

/// Of each list.
const MAX_ROWS: usize = 200;
const LATEST_ACTS: usize = 10;
const ACTS_A_PAGE: usize = 100;
const MESSAGES: [(&str, &str); 4] = [
    ("hide", "It is hidden from every reader, search and export."),
    ("unhide", "The rule is lifted."),
    ("release", "The hosts are released."),
    ("withhold", "The release is taken back."),
];

#[derive(Template)]
#[template(path = "curating/takedowns.html")]
struct TakedownsPage<'a> {
    curator: &'a Curator,
    outcome: Outcome,
    request: &'a Request,
    rules: &'a Rules,
    trail: Vec<Act>,
}

#[derive(Template)]
#[template(path = "curating/hiding.html")]
struct HidingPage<'a> {
    curator: &'a Curator,
    request: &'a Request,
    preview: Preview,
}

#[derive(Template)]
#[template(path = "curating/releasing.html")]
struct ReleasingPage<'a> {
    curator: &'a Curator,
    hosts: &'a str,
    /// The last capture of each URL that would be opened.
    opened: Vec<Capture>,
}

#[derive(Template)]
#[template(path = "curating/audit.html")]
struct AuditPage {
    text: String,
    trail: Vec<Act>,
    paging: Paging,
}

pub async fn list(curator: Curator) -> Result<Response, Problem> {
    let work = |curator: &Curator| {
        let mut request = Request::default();
        request.url = parameter(&curator.uri, "url");
        let hosts = parameter(&curator.uri, "release");
        match hosts.parse() {
            _ if hosts.is_empty() => show(curator, &request, Outcome::told(curator, &MESSAGES)),
            Ok(parsed) => {
                let opened = curator.site.archive.preview_release(&parsed)?;
                page(StatusCode::OK, "Release", &ReleasingPage { curator, hosts: &hosts, opened })
            }
            Err(fault) => show(curator, &request, Outcome::failed(Fault::of_input(fault))),
        }
    };
    curator.work(work).await
}

pub async fn change(curator: Curator, Form(request): Form<Request>) -> Result<Response, Problem> {
    let work = move |curator: &Curator| match request.carry_out(&curator.site.archive, curator.who.name()) {
        Ok(Some(preview)) if request.action == Action::Preview => {
            page(StatusCode::OK, "Take down", &HidingPage { curator, request: &request, preview })
        }
        Ok(_) => {
            Ok(Redirect::to(&links::with_query("/takedowns", &[("done", &curator.typed("action"))])).into_response())
        }
        Err(problem) => {
            let fault = Fault { is_of_input: problem.status.is_client_error(), message: problem.detail };
            show(curator, &request, Outcome::failed(fault))
        }
    };
    curator.work(work).await
}

fn show(curator: &Curator, request: &Request, outcome: Outcome) -> Result<Response, Problem> {
    let archive = &curator.site.archive;
    let is_about_access =
        |act: &Act| ["hide", "embargo", "unhide", "erase", "release", "withhold"].contains(&&*act.action);
    let trail = archive.audit_trail()?.into_iter().rev().filter(is_about_access).take(LATEST_ACTS).collect();
    page(
        outcome.status(),
        "Takedowns",
        &TakedownsPage { curator, outcome, request, rules: &archive.rules().rules, trail },
    )
}

pub async fn audit(curator: Curator) -> Result<Response, Problem> {
    let show = |curator: &Curator| {
        let text = parameter(&curator.uri, "q");
        let wanted = text.trim().to_lowercase();
        let has_the_text = |Act { by, action, subject, reason, detail, .. }: &Act| {
            [by, action, subject, reason, detail].iter().any(|own| own.to_lowercase().contains(&wanted))
        };
        let mut paging = Paging::new(&curator.uri, ACTS_A_PAGE, links::with_query("/audit", &[("q", &text)]));
        let trail = paging.cut(curator.site.archive.audit_trail()?.into_iter().rev().filter(has_the_text));
        page(StatusCode::OK, "Audit trail", &AuditPage { text, trail, paging })
    };
    curator.work(show).await
}
