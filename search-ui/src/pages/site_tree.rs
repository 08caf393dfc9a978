//! `/site`: a site as it was on a date, as a tree that is expanded down to one folder.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;
use yearbook_archive::query::site_tree::{self, FileFilter, Folder, FolderQuery, MAX_COUNTED, Subfolder};
use yearbook_archive::store::capture::Capture;

use super::home;
use crate::context::reader::ReaderContext;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::query::{self, parameter};
use crate::layout::wording;
use crate::server::limits::TREES;

/// Folders, and as many files.
const ROWS_PER_PAGE: usize = 100;
/// A folder with no more files than this expands inline, while the page has room. If all together have no more, they
/// start expanded.
const SMALL_FOLDER: usize = 40;
const MAX_INLINE_FILES: usize = 300;
/// A page with no more query variants than this has them listed as files, and not as a folder.
const FEW_QUERIES: usize = 3;

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ');

#[derive(Template)]
#[template(path = "pages/site_tree.html")]
struct SitePage<'a> {
    url: &'a Url,
    on: &'a DateField,
    has_all_files: bool,
    /// The folders above, with their links.
    above: Vec<(Url, String)>,
    index: Option<File>,
    branch: Branch,
    /// Links to the rest of a long folder.
    more_folders: Option<String>,
    more_files: Option<String>,
}

#[derive(Template)]
#[template(path = "pages/parts/tree_branch.html")]
struct Branch {
    folders: Vec<Node>,
    files: Vec<File>,
    is_open: bool,
}

struct Node {
    name: String,
    link: String,
    files: String,
    index: Option<File>,
    /// Its HTML, if it expands inline.
    branch: Option<String>,
}

struct File {
    capture: Capture,
    title: String,
    link: String,
    history: String,
}

struct TreeBuilder<'a> {
    reader: &'a ReaderContext,
    on: &'a DateField,
    listing: FolderQuery,
    room: usize,
    is_open: bool,
}

/// Without the parameter `url`, it lists all sites.
pub async fn show(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    match query::folder(&uri)? {
        Some(folder) => reader.run(&TREES, move |reader| render(&reader, &folder, &uri)).await,
        None => reader.run(&TREES, move |reader| home::sites(&reader, &uri)).await,
    }
}

fn render(reader: &ReaderContext, url: &Url, uri: &Uri) -> Result<Response, HttpError> {
    let on = DateField::of(uri, "on");
    // Keys are in lower case, and escaped.
    let name = utf8_percent_encode(parameter(uri, "name").trim(), ESCAPED).to_string().to_ascii_lowercase();
    let [folders_from, files_from] = ["folders", "files"].map(|part| parameter(uri, part).max(name.clone()));
    let listing = FolderQuery {
        folder: url.clone(),
        time: on.end(),
        files: query::files(uri),
        folders_from,
        files_from,
        limit: ROWS_PER_PAGE,
    };
    let mut folder = site_tree::folder(&reader.view, &listing)?;
    let is_open = folder.folders.rows.iter().map(|inner| inner.files).sum::<usize>() <= SMALL_FOLDER;
    let mut builder = TreeBuilder { is_open, reader, on: &on, listing, room: MAX_INLINE_FILES };
    let FolderQuery { folders_from, files_from, .. } = &builder.listing;
    let shown = SitePage {
        url,
        on: &on,
        has_all_files: builder.listing.files == FileFilter::All,
        above: links::folders_above(url)
            .into_iter()
            .filter(|above| above != url)
            .map(|above| (above.clone(), builder.link(&above, "", "")))
            .collect(),
        more_folders: folder.folders.next.as_ref().map(|from| builder.link(url, from, files_from)),
        more_files: folder.files.next.as_ref().map(|from| builder.link(url, folders_from, from)),
        index: folder.index.take().map(|index| builder.file(index)).transpose()?,
        branch: builder.branch(folder)?,
    };
    page(on.status(), format!("{} {}", wording::address(url), on.formatted()).trim(), &shown)
}

impl SitePage<'_> {
    /// To all URLs that were ever captured in the folder.
    fn prefix_link(&self) -> String {
        links::with_query("/search", &[("q", &format!("{}*", self.url)), ("on", &self.on.input)])
    }
}

impl TreeBuilder<'_> {
    fn link(&self, folder: &Url, folders_from: &str, files_from: &str) -> String {
        let all = if self.listing.files == FileFilter::All { "1" } else { "" };
        let parameters: [(_, &dyn std::fmt::Display); 5] = [
            ("url", folder),
            ("on", &self.on.input),
            ("all", &all),
            ("folders", &folders_from),
            ("files", &files_from),
        ];
        links::with_query("/site", &parameters)
    }

    fn file(&self, capture: Capture) -> Result<File, HttpError> {
        Ok(File {
            title: self.reader.view.records().title(&capture)?,
            link: self.reader.link_on(&capture, self.on),
            history: links::history_on(&capture.url, &self.on.input),
            capture,
        })
    }

    fn branch(&mut self, Folder { folders, files, .. }: Folder) -> Result<Branch, HttpError> {
        let (mut nodes, mut files) = (Vec::new(), files.rows);
        for Subfolder { url, index, files: count } in folders.rows {
            let are_few_queries = url.query().is_some() && count <= FEW_QUERIES;
            let fits = are_few_queries || count <= SMALL_FOLDER.min(self.room);
            self.room = self.room.saturating_sub(if fits { count } else { 0 });
            let listing = FolderQuery {
                folder: url.clone(),
                folders_from: String::new(),
                files_from: String::new(),
                ..self.listing
            };
            match fits.then(|| site_tree::folder(&self.reader.view, &listing)).transpose()? {
                Some(queries) if are_few_queries => files.extend(queries.files.rows),
                inner => nodes.push(Node {
                    name: wording::last_part(&url) + if url.query().is_some() { "…" } else { "" },
                    link: self.link(&url, "", ""),
                    files: if count < MAX_COUNTED {
                        wording::count(count, "file")
                    } else {
                        format!("{MAX_COUNTED}+ files")
                    },
                    index: index.map(|index| self.file(index)).transpose()?,
                    branch: inner.map(|inner| Ok::<_, HttpError>(self.branch(inner)?.render()?)).transpose()?,
                }),
            }
        }
        files.sort_by_cached_key(|capture| wording::last_part(&capture.url).to_lowercase());
        Ok(Branch {
            is_open: self.is_open,
            folders: nodes,
            files: files.into_iter().map(|capture| self.file(capture)).collect::<Result<_, _>>()?,
        })
    }
}
