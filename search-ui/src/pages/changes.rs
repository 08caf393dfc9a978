//! `/changes`, what differs in a host or folder between two dates, and `/changes.atom`, its latest changes as a feed.

use std::collections::HashMap;
use std::fmt::Display;

use askama::Template;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::{Alteration, Difference, Files, Period, Timestamp};

use crate::context::reader::Visit;
use crate::http::date_field::DateBox;
use crate::http::error::Problem;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::{self, parameter};
use crate::layout::wording::{self, Badge};
use crate::server::limits::CHANGES;

const KINDS: [(Alteration, &str); 3] =
    [(Alteration::Changed, "changed"), (Alteration::Added, "added"), (Alteration::Removed, "removed")];
/// Of each kind, when all three are shown.
const ROWS_OF_EACH: usize = 25;
const ROWS_A_PAGE: usize = 100;
const MAX_FOLDERS: usize = 12;
const FEED_ENTRIES: usize = 100;

#[derive(Template)]
#[template(path = "pages/changes.html")]
struct ChangesPage<'a> {
    visit: &'a Visit,
    asked: &'a Asked,
    sections: Vec<Section>,
    /// Where most of it happened, with a count and a link.
    folders: Vec<(String, usize, String)>,
    paging: Paging,
    is_archived: bool,
}

struct Asked {
    url: Url,
    from: DateBox,
    to: DateBox,
    files: Files,
    kind: String,
}

struct Section {
    badge: Badge,
    name: &'static str,
    count: usize,
    rows: Vec<Entry>,
}

struct Entry {
    difference: Difference,
    /// The address, where there is none.
    title: String,
    target: Option<Url>,
}

#[derive(Template)]
#[template(path = "pages/feed.xml")]
struct Feed<'a> {
    visit: &'a Visit,
    url: &'a Url,
    own: String,
    updated: Timestamp,
    entries: Vec<Entry>,
}

pub async fn changes(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let Some(url) = query::folder(&uri)? else { return Ok(Redirect::to("/site").into_response()) };
    visit.read(&CHANGES, move |visit| show(&visit, url, &uri)).await
}

fn show(visit: &Visit, url: Url, uri: &Uri) -> Result<Response, Problem> {
    let [mut from, mut to] = ["from", "to"].map(|name| DateBox::of(uri, name));
    let is_archived = !visit.view.urls_under(&url, 1)?.is_empty();
    if from.typed.is_empty() {
        let gap = visit.view.before_the_last_crawl(&url, to.end())?;
        from = gap.map_or_else(|| to.clone(), |gap| DateBox::new(&date_within(gap)));
    }
    if from.period.is_some() && from.end() > to.end() {
        std::mem::swap(&mut from, &mut to);
    }
    let asked = Asked { url, from, to, files: query::files(uri), kind: parameter(uri, "kind") };
    let earlier = asked.from.period.map_or(Period::ALWAYS.from, |from| {
        if asked.is_within_one_date() { Timestamp(from.from.0 - 1) } else { from.to }
    });
    let is_of_one_kind = KINDS.iter().any(|(_, name)| *name == asked.kind);
    let mut paging =
        Paging::new(uri, if is_of_one_kind { ROWS_A_PAGE } else { ROWS_OF_EACH }, asked.link(&asked.url, &asked.kind));

    let (mut found, mut folders) = (KINDS.map(|_| (0, Vec::new())), HashMap::<String, usize>::new());
    let status = asked.from.status().max(asked.to.status());
    if status == StatusCode::OK {
        let (wanted, depth) = (paging.skipped()..paging.skipped() + paging.size, asked.url.path().matches('/').count());
        visit.view.differences(&asked.url, [earlier, asked.to.end()], asked.files, |difference| {
            let path = difference.after.url.split('?').next().unwrap_or_default();
            if let Some((end, _)) = path.match_indices('/').nth(2 + depth) {
                *folders.entry(path[..=end].into()).or_default() += 1;
            }
            let (count, rows) = &mut found[difference.alteration as usize];
            rows.extend(wanted.contains(count).then_some(difference));
            *count += 1;
        })?;
    }
    let mut sections = Vec::new();
    for ((alteration, name), (count, mut rows)) in KINDS.into_iter().zip(found) {
        rows.retain(|_| !is_of_one_kind || name == asked.kind);
        paging.has_more |= name == asked.kind && count > paging.skipped() + paging.size;
        sections.push(Section { badge: alteration.into(), name, count, rows: entries(visit, rows)? });
    }
    let is_long = sections.iter().any(|section| section.count > ROWS_OF_EACH);
    let mut folders: Vec<_> = folders.into_iter().filter(|(_, count)| is_long && *count > 1).collect();
    folders.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
    let linked =
        |(folder, count): (String, usize)| (wording::last_part(&folder), count, asked.link(&folder, &asked.kind));
    let folders = folders.into_iter().take(MAX_FOLDERS).map(linked).collect();
    let title = format!("Changes in {}", wording::address(&asked.url));
    page(status, title, &ChangesPage { visit, asked: &asked, sections, folders, paging, is_archived })
}

/// A whole day if there is room for one. A crawl may have begun some days before the sample tells.
fn date_within(Period { from, to }: Period) -> String {
    const DAY: i64 = 24 * 3600;
    match (to.0 - from.0).min(30 * DAY) / 2 {
        half @ ..=DAY => Timestamp(to.0 - half.max(1)).readable(),
        half => Timestamp(to.0 - half).date(),
    }
}

pub async fn feed(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let url = query::folder(&uri)?.map_or_else(|| query::url(&uri, "url"), Ok)?;
    let write = move |visit: Visit| {
        let files = query::files(&uri);
        let entries = entries(&visit, visit.view.latest_differences(&url, files, FEED_ENTRIES)?)?;
        let updated = entries.first().map_or(Timestamp(0), |entry| entry.difference.after.time);
        let feed = Feed { own: visit.pages.join(&feed_link(&url, files)), visit: &visit, url: &url, updated, entries }
            .render()?;
        // XML cannot hold these two, even escaped, and an archived title can.
        Ok((
            [(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")],
            feed.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"),
        )
            .into_response())
    };
    visit.read(&CHANGES, write).await
}

fn entries(visit: &Visit, differences: Vec<Difference>) -> Result<Vec<Entry>, Problem> {
    let entry = |difference: Difference| {
        let title = Some(visit.view.title(difference.content())?).filter(|title| !title.is_empty());
        let title = title.unwrap_or_else(|| wording::last_part(&difference.after.url));
        Ok(Entry { title, target: visit.view.named_target(&difference.after), difference })
    };
    differences.into_iter().map(entry).collect()
}

/// The value of `kind` in a query, and of a category in the feed.
fn kind_name(alteration: Alteration) -> &'static str {
    KINDS.iter().find(|(kind, _)| *kind == alteration).map_or("", |(_, name)| name)
}

fn all(files: Files) -> &'static str {
    if files == Files::All { "1" } else { "" }
}

fn feed_link(url: &Url, files: Files) -> String {
    links::with_query("/changes.atom", &[("url", url), ("all", &all(files))])
}

impl ChangesPage<'_> {
    fn lists_nothing(&self) -> bool {
        self.sections.iter().all(|section| section.rows.is_empty())
    }
}

impl Asked {
    /// From March to March is what happened in March.
    fn is_within_one_date(&self) -> bool {
        self.from.period.is_some() && self.from.period == self.to.period
    }

    fn link(&self, url: &dyn Display, kind: &str) -> String {
        let Self { from, to, files, .. } = self;
        links::with_query(
            "/changes",
            &[("url", url), ("from", &from.typed), ("to", &to.typed), ("all", &all(*files)), ("kind", &kind)],
        )
    }

    fn feed(&self) -> String {
        feed_link(&self.url, self.files)
    }
}

impl Entry {
    /// To what tells most about it.
    fn link(&self, visit: &Visit) -> String {
        match &self.difference {
            Difference { alteration: Alteration::Changed, before: Some(before), after } => {
                links::compare(before, after)
            }
            difference => visit.link_to(difference.content()),
        }
    }

    fn absolute_link(&self, visit: &Visit) -> String {
        let link = self.link(visit);
        if link.starts_with('/') { visit.pages.join(&link) } else { link }
    }
}
