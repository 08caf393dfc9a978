//! A site as it stood at some time, a folder at a time. The work is bounded by what is shown: a folder's keys lie
//! together, so the walk leaps over each subfolder once it has counted enough of it.

use url::Url;
use yearbook_formats::surt::{MatchType, surt};
use yearbook_formats::time::{Period, Timestamp};

use super::history;
use super::variants::is_listed;
use crate::access::view::View;
use crate::error::Result;
use crate::index::page_history::pages_of;
use crate::store::capture::{Capture, CaptureClass};

/// A subfolder's files are counted up to this.
pub const MAX_COUNTED: usize = 500;

/// A host whose first so many keys have nothing to read is taken to serve only pictures and the like.
const MAX_SOUGHT: usize = 5000;

/// Which files a listing has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFilter {
    /// Pages and documents, without their variants.
    ForReading,
    /// Also what pages load.
    All,
}

impl FileFilter {
    /// A variant is left out for a canonical page that stood in the period, under one of the prefixes.
    pub(super) fn include(self, view: &View, capture: &Capture, prefixes: &[String], period: Period) -> Result<bool> {
        Ok(self == Self::All || is_listed(view, capture, prefixes, period)?)
    }
}

/// Which part of a folder to list.
#[derive(Clone, Debug)]
pub struct FolderQuery {
    /// A folder; or a page with an empty query, for all its queries.
    pub folder: Url,
    /// The site is shown as it stood then.
    pub time: Timestamp,
    /// Which files count.
    pub files: FileFilter,
    /// The [`Part::next`] of an earlier answer, or nothing.
    pub folders_from: String,
    /// The same, for the files.
    pub files_from: String,
    /// Of each part.
    pub limit: usize,
}

/// One folder of a site.
pub struct Folder {
    /// The folder's own page.
    pub index: Option<Capture>,
    /// Those directly within it.
    pub folders: Part<Subfolder>,
    /// The capture that stood for each.
    pub files: Part<Capture>,
}

/// A page of a long list.
pub struct Part<T> {
    /// In the order of their keys.
    pub rows: Vec<T>,
    /// Where to continue from, if there are more.
    pub next: Option<String>,
}

/// A folder within the one that is listed.
pub struct Subfolder {
    /// With a last slash or, for the queries of a page, an empty query.
    pub url: Url,
    /// Its own page.
    pub index: Option<Capture>,
    /// Within it at any depth, its own page aside.
    pub files: usize,
}

/// A host, with what its front page said.
pub struct Site {
    /// Its root.
    pub url: Url,
    /// `None` if the root led to no page.
    pub home: Option<Capture>,
    /// How many links lay between a seed and its first page.
    pub hops: u8,
}

/// Lists a folder as it stood at a time.
pub fn folder(view: &View, listing: &FolderQuery) -> Result<Folder> {
    let own = surt(&listing.folder);
    let prefix = match listing.folder.query() {
        Some(_) => format!("{own}?"),
        None => format!("{}/", own.trim_end_matches('/')),
    };
    let mut files = Part { rows: Vec::new(), next: None };
    let mut walk = view.index().walk(&prefix, &format!("{prefix}{}", listing.files_from))?;
    while let Some(key) = walk.key() {
        if let Some(subfolder) = subfolder_of(key, &prefix) {
            walk = view.index().walk(&prefix, &after(subfolder))?;
        } else if let Some((key, captures)) = walk.next().transpose()?.filter(|(key, _)| *key != own) {
            let mut stood = listing.stood(view, captures, &listing.host())?;
            if !stood.is_empty()
                && !listing.is_about_queries()
                && subfolder(view, &format!("{key}/"), listing, 1)?.is_some()
            {
                stood.retain(|capture| !capture.is_page());
            }
            if !stood.is_empty() && files.rows.len() >= listing.limit {
                files.next = Some(key[prefix.len()..].into());
                break;
            }
            files.rows.extend(stood);
        }
    }
    Ok(Folder { index: index_of(view, &own, listing)?, folders: subfolders(view, &prefix, listing)?, files })
}

fn subfolders(view: &View, prefix: &str, listing: &FolderQuery) -> Result<Part<Subfolder>> {
    let mut folders = Part { rows: Vec::new(), next: None };
    let mut walk = view.index().walk(prefix, &format!("{prefix}{}", listing.folders_from))?;
    while let Some(key) = walk.key().filter(|_| !listing.is_about_queries()) {
        let Some(start) = subfolder_of(key, prefix).map(String::from) else {
            walk.pass();
            continue;
        };
        let found = subfolder(view, &start, listing, MAX_COUNTED)?;
        if found.is_some() && folders.rows.len() == listing.limit {
            folders.next = Some(start[prefix.len()..].into());
            break;
        }
        folders.rows.extend(found);
        walk = view.index().walk(prefix, &after(&start))?;
    }
    Ok(folders)
}

/// `None` if nothing stood under the keys that begin with `start`.
fn subfolder(view: &View, start: &str, listing: &FolderQuery, most: usize) -> Result<Option<Subfolder>> {
    let (mut sample, mut files, host) = (None, 0, listing.host());
    for row in view.index().walk(start, "")? {
        let stood = listing.stood(view, row?.1, &host)?;
        files += stood.len();
        sample = sample.or_else(|| Url::parse(&stood.first()?.url).ok());
        if files >= most {
            break;
        }
    }
    // A key has lost its letter case and its escapes, so the folder is spelt as a URL within it is.
    let Some(mut url) = sample else { return Ok(None) };
    let is_queries = start.ends_with('?');
    let path = url.path().replace("%2F", "/").replace("%2f", "/").replace("%3f", "%3F");
    let path = path.split("%3F").next().unwrap_or_default();
    let folders = path.split('/').filter(|name| !name.is_empty()).take(start.matches('/').count() - 1);
    url.set_path(&if is_queries { path.into() } else { folders.map(|name| format!("{name}/")).collect::<String>() });
    url.set_query(is_queries.then_some(""));
    let index = if is_queries || most == 1 { None } else { index_of(view, start.trim_end_matches('/'), listing)? };
    Ok(Some(Subfolder { url, index, files }))
}

fn index_of(view: &View, key: &str, listing: &FolderQuery) -> Result<Option<Capture>> {
    let captures = view.index().walk(&format!("{key} "), "")?.next().transpose()?.map(|(_, captures)| captures);
    // A folder keeps its own page, even if that is a variant of one elsewhere.
    let own = [format!("{key} ")];
    Ok(listing.stood(view, captures.unwrap_or_default(), &own)?.into_iter().min_by_key(|capture| !capture.is_page()))
}

/// The hosts that had a page or a document at some time, each before its subdomains.
pub fn sites(view: &View, time: Timestamp, from: &str, limit: usize) -> Result<Part<Site>> {
    let (mut sites, mut walk) = (Part { rows: Vec::new(), next: None }, view.index().walk("", from)?);
    while let Some(host) = walk.key().and_then(|key| key.split_inclusive(')').next()).map(String::from) {
        let mut first = None;
        for row in view.index().walk(&host, "")?.take(MAX_SOUGHT) {
            // Each host that a page takes a picture from has a robots.txt, and is no site of the archive's.
            let is_content = |capture: &Capture| capture.is_read() && !capture.url.ends_with("/robots.txt");
            first = stood_at(row?.1, time).find(is_content);
            if first.is_some() {
                break;
            }
        }
        if let Some((capture, mut url)) = first.and_then(|first| Some((first.clone(), Url::parse(&first.url).ok()?))) {
            if sites.rows.len() == limit {
                sites.next = Some(host);
                break;
            }
            url.set_path("/");
            url.set_query(None);
            let front = history::followed(view, &url, time)?.pop().map(|said| said.capture);
            let front = front.filter(|front| front.class() == CaptureClass::Content && front.is_page());
            sites.rows.push(Site {
                hops: capture.hops,
                home: front.or(Some(capture).filter(|first| *first.url == *url.as_str())),
                url,
            });
        }
        walk = view.index().walk("", &after(&host))?;
    }
    Ok(sites)
}

impl FolderQuery {
    fn is_about_queries(&self) -> bool {
        self.folder.query().is_some()
    }

    fn host(&self) -> Vec<String> {
        MatchType::Host.prefixes(&self.folder)
    }

    /// A canonical page under one of the prefixes stands for its variants.
    fn stood(&self, view: &View, captures: Vec<Capture>, prefixes: &[String]) -> Result<Vec<Capture>> {
        let (mut listed, then) = (Vec::new(), Period { from: self.time, to: self.time });
        for capture in stood_at(captures, self.time) {
            listed.extend(self.files.include(view, &capture, prefixes, then)?.then_some(capture));
        }
        Ok(listed)
    }
}

/// Of the captures of one key, that of each page which had content at a time.
fn stood_at(captures: Vec<Capture>, time: Timestamp) -> impl Iterator<Item = Capture> {
    let said = move |history: Vec<Capture>| history::last_conclusive(&history, time).cloned();
    pages_of(captures).into_iter().filter_map(said).filter(|capture| capture.class() == CaptureClass::Content)
}

/// What the keys of the subfolder start with that a key lies in. A page's queries count as a folder.
fn subfolder_of<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    let end = key[prefix.len()..].find(['/', '?']).filter(|_| !prefix.ends_with('?'))?;
    Some(&key[..=prefix.len() + end])
}

/// The first string after all that begin with `start`. Keys are ASCII.
fn after(start: &str) -> String {
    format!("{start}\x7f")
}
