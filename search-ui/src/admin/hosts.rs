//! `/hosts`: the inventory, with buttons to test, add or ignore each host.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::notice::Notice;
use crate::context::curator::CuratorContext;
use crate::crawl_control::{Collection, CollectionCommand, ControlError, HostStanding, InventoryHost};
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::parameter;
use crate::layout::wording;

const HOSTS_PER_PAGE: usize = 50;
const MESSAGES: [(&str, &str); 3] = [
    ("add", "The host is a seed now, and its collection's next crawl fetches it."),
    ("ignore", "The host is ignored. That changes no crawl."),
    ("unignore", "The host is listed again."),
];

/// The value of the parameter `show`, its label, and which hosts it lists.
type Selection = (&'static str, &'static str, fn(&InventoryHost) -> bool);

const SELECTIONS: [Selection; 6] = [
    ("", "Not in scope", |own| own.standing <= HostStanding::Other),
    ("likely", "Likely campus", |own| own.standing == HostStanding::Likely),
    ("new", "New", |own| own.is_new && own.standing != HostStanding::Ignored),
    ("gone", "Gone", |own| own.mentioned.is_gone && own.standing != HostStanding::Ignored),
    ("in-scope", "In scope", |own| own.standing == HostStanding::InScope),
    ("ignored", "Ignored", |own| own.standing == HostStanding::Ignored),
];

#[derive(Template)]
#[template(path = "admin/hosts.html")]
struct HostsPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    /// The link, the label and the number of hosts of each selection, and whether it is the one that is shown.
    selections: Vec<(String, &'static str, usize, bool)>,
    shown: &'static str,
    filter: String,
    hosts: Vec<InventoryHost>,
    collections: Vec<Collection>,
    paging: Paging,
    /// This very page, to which a button returns.
    here: String,
}

/// One page of the hosts that the parameters `show` and `q` select.
pub async fn list(curator: CuratorContext) -> Result<Response, HttpError> {
    curator.work(|curator| show(curator, Notice::from_query(curator, &MESSAGES))).await
}

/// Tests, adds or ignores a host. The name of the button is the action, and its value is the host's home page.
pub async fn change(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let (control, by, collection) = (curator.crawl_control(), curator.caller.name(), curator.field("collection"));
        let pressed = ["test", "add", "ignore", "unignore"].map(|action| (action, curator.field(action)));
        let (action, url) = pressed.into_iter().find(|(_, url)| !url.is_empty()).unwrap_or_default();
        let back = |()| format!("{}&done={action}", here(curator));
        let next = match action {
            "test" => control.start_test(&collection, &url, by).map(|id| links::under("/test-crawls", id)),
            "add" => {
                let order = CollectionCommand::AddSeeds(vec![("the address", url.into())]);
                curator.order(&collection, order).map(drop).map(back)
            }
            "ignore" | "unignore" => control.set_ignored(&url, action == "ignore", by).map(back),
            _ => Err(ControlError::input("the form names no action")),
        };
        next.map(|next| Redirect::to(&next).into_response()).or_else(|error| show(curator, Notice::failed(error)))
    };
    curator.work(work).await
}

fn address(shown: &str, filter: &str) -> String {
    links::with_query("/hosts", &[("show", &shown), ("q", &filter)])
}

fn here(curator: &CuratorContext) -> String {
    let [shown, filter] = ["show", "q"].map(|name| parameter(&curator.uri, name));
    let number = Paging::new(&curator.uri, HOSTS_PER_PAGE, String::new()).number;
    links::with_query("/hosts", &[("show", &shown), ("q", &filter), ("page", &number)])
}

fn show(curator: &CuratorContext, notice: Notice) -> Result<Response, HttpError> {
    let (asked, filter) = (parameter(&curator.uri, "show"), parameter(&curator.uri, "q").trim().to_lowercase());
    let (shown, _, is_listed) = SELECTIONS.into_iter().find(|(name, ..)| *name == asked).unwrap_or(SELECTIONS[0]);
    let mut hosts = curator.crawl_control().inventory()?;
    hosts.retain(|own| own.mentioned.url.contains(&filter));
    let selection = |(name, label, test): Selection| {
        (address(name, &filter), label, hosts.iter().filter(|own| test(own)).count(), name == shown)
    };
    let mut paging = Paging::new(&curator.uri, HOSTS_PER_PAGE, address(shown, &filter));
    let content = HostsPage {
        selections: SELECTIONS.map(selection).into(),
        hosts: paging.cut(hosts.into_iter().filter(is_listed)),
        collections: curator.crawl_control().collections()?,
        here: here(curator),
        curator,
        notice,
        shown,
        filter,
        paging,
    };
    page(content.notice.status(), "Hosts", &content)
}
