//! `/changes`, what differs in a host or folder between two dates, and `/changes.atom`, its latest changes as a feed.

use std::collections::HashMap;
use std::fmt::Display;

use askama::Template;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::query::changes::{self, ChangeKind, PageChange};
use yearbook_archive::query::site_tree::FileFilter;
use yearbook_archive::query::{history, listing};
use yearbook_formats::time::{Period, Timestamp};

use crate::context::reader::ReaderContext;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::{self, parameter};
use crate::layout::wording::{self, Badge};
use crate::server::limits::CHANGES;

const KINDS: [(ChangeKind, &str); 4] = [
    (ChangeKind::Changed, "changed"),
    (ChangeKind::Added, "added"),
    (ChangeKind::Removed, "removed"),
    (ChangeKind::Template, "template"),
];
/// Of each kind, when all are shown.
const ROWS_OF_EACH: usize = 25;
const ROWS_PER_PAGE: usize = 100;
const MAX_FOLDERS: usize = 12;
const FEED_ENTRIES: usize = 100;

#[derive(Template)]
#[template(path = "pages/changes.html")]
struct ChangesPage<'a> {
    reader: &'a ReaderContext,
    form: &'a ChangesQuery,
    sections: Vec<Section>,
    /// Where most of it happened, with a count and a link.
    folders: Vec<(String, usize, String)>,
    paging: Paging,
    is_archived: bool,
}

struct ChangesQuery {
    url: Url,
    from: DateField,
    to: DateField,
    files: FileFilter,
    kind: String,
}

struct Section {
    badge: Badge,
    name: &'static str,
    count: usize,
    rows: Vec<ChangeRow>,
}

struct ChangeRow {
    difference: PageChange,
    /// The page's title, or its URL if it has none.
    title: String,
    target: Option<Url>,
}

#[derive(Template)]
#[template(path = "pages/feed.xml")]
struct Feed<'a> {
    reader: &'a ReaderContext,
    url: &'a Url,
    feed_url: String,
    updated: Timestamp,
    entries: Vec<ChangeRow>,
}

/// Without `from`, it shows what the last crawl changed.
pub async fn changes(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let Some(url) = query::folder(&uri)? else { return Ok(Redirect::to("/site").into_response()) };
    reader.run(&CHANGES, move |reader| show(&reader, url, &uri)).await
}

fn show(reader: &ReaderContext, url: Url, uri: &Uri) -> Result<Response, HttpError> {
    let [mut from, mut to] = ["from", "to"].map(|name| DateField::of(uri, name));
    let is_archived = !listing::urls_under(&reader.view, &url, 1)?.is_empty();
    if from.input.is_empty() {
        let gap = changes::before_the_last_crawl(&reader.view, &url, to.end())?;
        from = gap.map_or_else(|| to.clone(), |gap| DateField::new(&date_within(gap)));
    }
    if from.period.is_some_and(|from| from.from > to.end()) {
        std::mem::swap(&mut from, &mut to);
    }
    let form = ChangesQuery { url, from, to, files: query::files(uri), kind: parameter(uri, "kind") };
    let earlier = form.from.period.map_or(Period::ALWAYS.from, |from| {
        if form.is_from_the_start() { Timestamp(from.from.0 - 1) } else { from.to }
    });
    let is_of_one_kind = KINDS.iter().any(|(_, name)| *name == form.kind);
    let mut paging =
        Paging::new(uri, if is_of_one_kind { ROWS_PER_PAGE } else { ROWS_OF_EACH }, form.link(&form.url, &form.kind));

    let (mut found, mut folders) = (KINDS.map(|_| (0, Vec::new())), HashMap::<String, usize>::new());
    let status = form.from.status().max(form.to.status());
    if status == StatusCode::OK {
        let (wanted, depth) = (paging.skipped()..paging.skipped() + paging.size, form.url.path().matches('/').count());
        changes::between(&reader.view, &form.url, [earlier, form.to.end()], form.files, |difference| {
            let path = difference.after.url.split('?').next().unwrap_or_default();
            let folder_end = path.match_indices('/').nth(2 + depth).filter(|_| difference.kind != ChangeKind::Template);
            if let Some((end, _)) = folder_end {
                *folders.entry(path[..=end].into()).or_default() += 1;
            }
            let (count, rows) = &mut found[difference.kind as usize];
            rows.extend(wanted.contains(count).then_some(difference));
            *count += 1;
        })?;
    }
    let mut sections = Vec::new();
    for ((alteration, name), (count, mut rows)) in KINDS.into_iter().zip(found) {
        if alteration == ChangeKind::Template && count == 0 {
            continue;
        }
        rows.retain(|_| !is_of_one_kind || name == form.kind);
        paging.has_more |= name == form.kind && count > paging.skipped() + paging.size;
        sections.push(Section { badge: alteration.into(), name, count, rows: entries(reader, rows)? });
    }
    let is_long = sections.iter().any(|section| section.count > ROWS_OF_EACH);
    let mut folders: Vec<_> = folders.into_iter().filter(|(_, count)| is_long && *count > 1).collect();
    folders.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
    let linked =
        |(folder, count): (String, usize)| (wording::last_part(&folder), count, form.link(&folder, &form.kind));
    let folders = folders.into_iter().take(MAX_FOLDERS).map(linked).collect();
    let title = format!("Changes in {}", wording::address(&form.url));
    page(status, title, &ChangesPage { reader, form: &form, sections, folders, paging, is_archived })
}

/// A date within the gap between two crawls: a whole day if one fits. The gap comes from a sample, so the later crawl
/// may have begun some days before its end.
fn date_within(Period { from, to }: Period) -> String {
    const DAY: i64 = 24 * 3600;
    match (to.0 - from.0).min(30 * DAY) / 2 {
        half @ ..=DAY => Timestamp(to.0 - half.max(1)).readable(),
        half => Timestamp(to.0 - half).date(),
    }
}

/// The latest changes as Atom.
pub async fn feed(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let url = query::folder(&uri)?.map_or_else(|| query::url(&uri, "url"), Ok)?;
    let write = move |reader: ReaderContext| {
        let files = query::files(&uri);
        let entries = entries(&reader, changes::latest(&reader.view, &url, files, FEED_ENTRIES)?)?;
        let updated = entries.first().map_or(Timestamp(0), |entry| entry.difference.after.time);
        let feed =
            Feed { feed_url: reader.pages.join(&feed_link(&url, files)), reader: &reader, url: &url, updated, entries }
                .render()?;
        // XML cannot hold these two, even escaped, and an archived title can.
        Ok((
            [(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")],
            feed.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"),
        )
            .into_response())
    };
    reader.run(&CHANGES, write).await
}

fn entries(reader: &ReaderContext, differences: Vec<PageChange>) -> Result<Vec<ChangeRow>, HttpError> {
    let entry = |difference: PageChange| {
        let title = Some(reader.view.records().title(difference.content())?).filter(|title| !title.is_empty());
        let title = match difference.kind {
            ChangeKind::Template => {
                format!("A menu, sidebar or footer of {}", wording::count(difference.pages, "page"))
            }
            _ => title.unwrap_or_else(|| wording::last_part(&difference.after.url)),
        };
        Ok(ChangeRow { title, target: history::named_target(&reader.view, &difference.after), difference })
    };
    differences.into_iter().map(entry).collect()
}

/// The value of `kind` in a query, and of a category in the feed.
fn kind_name(alteration: ChangeKind) -> &'static str {
    KINDS.iter().find(|(kind, _)| *kind == alteration).map_or("", |(_, name)| name)
}

fn all(files: FileFilter) -> &'static str {
    if files == FileFilter::All { "1" } else { "" }
}

fn feed_link(url: &Url, files: FileFilter) -> String {
    links::with_query("/changes.atom", &[("url", url), ("all", &all(files))])
}

impl ChangesPage<'_> {
    fn lists_nothing(&self) -> bool {
        self.sections.iter().all(|section| section.rows.is_empty())
    }
}

impl Section {
    /// What follows its count.
    fn label(&self) -> &str {
        if self.name == kind_name(ChangeKind::Template) { "site-wide" } else { self.name }
    }
}

impl ChangesQuery {
    /// From March to March is what happened in March.
    fn is_within_one_date(&self) -> bool {
        self.from.period.is_some() && self.from.period == self.to.period
    }

    /// From 2027 to March 2027 is what happened from the start of that year.
    fn is_from_the_start(&self) -> bool {
        self.is_within_one_date() || self.from.period.zip(self.to.period).is_some_and(|(from, to)| from.outlasts(to))
    }

    fn link(&self, url: &dyn Display, kind: &str) -> String {
        let Self { from, to, files, .. } = self;
        links::with_query(
            "/changes",
            &[("url", url), ("from", &from.input), ("to", &to.input), ("all", &all(*files)), ("kind", &kind)],
        )
    }

    fn feed(&self) -> String {
        feed_link(&self.url, self.files)
    }
}

impl ChangeRow {
    /// The link to the comparison for a changed page, and to the capture for any other.
    fn link(&self, reader: &ReaderContext, on: &DateField) -> String {
        match &self.difference {
            PageChange { kind: ChangeKind::Changed | ChangeKind::Template, before: Some(before), after, .. } => {
                links::compare(before, after)
            }
            difference => reader.link_on(difference.content(), on),
        }
    }

    fn absolute_link(&self, reader: &ReaderContext) -> String {
        let link = self.link(reader, &DateField::default());
        if link.starts_with('/') { reader.pages.join(&link) } else { link }
    }
}
