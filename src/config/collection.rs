//! Collections: each is a seed list in `seeds/`.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::seeds::{Entry, SeedList};
use yearbook_crawler::report::history;
use yearbook_formats::digest::Sha256;
use yearbook_formats::time::{Period, Timestamp};

use crate::config::{Settings, descriptions, edit};
use crate::error::usage;

/// With the time, it ends the name of a removed collection's file.
const REMOVED: &str = "removed-";

static EDITING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

/// Safe as a file name and in a WARC header.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Name {
    fn default() -> Self {
        Self("main".into())
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let plain =
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
        match plain && name.len() <= 100 {
            true => Ok(Self(name.into())),
            false => {
                Err(format!("{name:?} cannot be a collection's name; use up to 50 letters, digits, spaces and hyphens"))
            }
        }
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

pub fn path(folder: &DataFolder, name: &Name) -> PathBuf {
    folder.seeds().join(format!("{name}.txt"))
}

/// A file whose name no collection can have, such as an editor's `.main.txt`, is not one.
pub fn names(folder: &DataFolder) -> anyhow::Result<Vec<Name>> {
    let paths = if folder.seeds().is_dir() { durable::entries(&folder.seeds())? } else { Vec::new() };
    Ok(paths.iter().filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".txt")?.parse().ok()).collect())
}

/// With those that have been crawled and whose lists are gone, although no curator removed them.
pub fn names_ever(folder: &DataFolder) -> anyhow::Result<Vec<Name>> {
    let mut names = names(folder)?;
    for crawl in history::all_crawls(folder)? {
        let name = Some(crawl?)
            .filter(|crawl| !crawl.capture && crawl.removed.is_none())
            .and_then(|crawl| crawl.collection.parse().ok());
        names.extend(name.filter(|name| !names.contains(name)));
    }
    Ok(names)
}

pub fn seeds(folder: &DataFolder, name: &Name) -> anyhow::Result<SeedList> {
    let path = path(folder, name);
    parse(&path, &durable::read_if_present(&path)?.unwrap_or_default())
}

/// From the settings and the seed list as they are now. A server may have started before they last changed.
pub fn plan(folder: &DataFolder, name: &Name) -> anyhow::Result<Plan> {
    Ok(Settings::load(folder)?.plan(name, seeds(folder, name)?))
}

pub fn parse(path: &Path, bytes: &[u8]) -> anyhow::Result<SeedList> {
    SeedList::parse(bytes).map_err(|error| usage(format!("{}, {error}", path.display())))
}

pub fn entries(lines: &[String]) -> anyhow::Result<Vec<Entry>> {
    lines.iter().map(|line| Entry::parse(line).map_err(|problem| usage(format!("the seed {problem}")))).collect()
}

/// Adds lines to a collection's list. Returns the whole list, and whether any was new.
pub fn add_seeds(folder: &DataFolder, name: &Name, lines: &[String]) -> anyhow::Result<(SeedList, bool)> {
    let entries = entries(lines)?;
    grow(folder, name, |list| list.add(entries))
}

/// `add` returns whether it added anything.
pub fn grow(
    folder: &DataFolder,
    name: &Name,
    add: impl FnOnce(&mut SeedList) -> bool,
) -> anyhow::Result<(SeedList, bool)> {
    let _one_at_a_time = EDITING.lock();
    complete_removal(folder, name)?;
    let (path, mut list) = (path(folder, name), seeds(folder, name)?);
    let old = list.text().to_string();
    let mut its_own = std::mem::take(&mut list.columns);
    let grew = add(&mut list);
    descriptions::check(&list.columns)?;
    // A list that is itself a sheet is about to be one no more. What a curator has entered counts for more.
    if grew && !its_own.is_empty() {
        let described: HashSet<_> = descriptions::as_columns(folder, name)?.into_iter().map(|own| own.seed).collect();
        its_own.retain(|own| !described.contains(&own.seed));
        descriptions::keep_columns(folder, name, &its_own)?;
    }
    descriptions::keep_columns(folder, name, &std::mem::take(&mut list.columns))?;
    match list.text().strip_prefix(&old).filter(|_| old.contains(char::REPLACEMENT_CHARACTER)) {
        _ if !grew => {}
        // Its comments are not UTF-8, so their bytes are left as they are.
        Some(added) => durable::replace_edited(&path, [std::fs::read(&path)?, added.into()].concat())?,
        None => durable::replace_edited(&path, list.text())?,
    }
    Ok((list, grew))
}

/// The list as it is written, right or wrong, and a word that changes whenever it does.
pub fn text(folder: &DataFolder, name: &Name) -> anyhow::Result<(String, String)> {
    let bytes = durable::read_if_present(&path(folder, name))?.unwrap_or_default();
    Ok((encoding_rs::UTF_8.decode(&bytes).0.into(), Sha256::of(&bytes[..])?.hex()))
}

/// Fails if someone else has changed the list since it had this revision.
pub fn replace_seeds(folder: &DataFolder, name: &Name, list: &SeedList, revision: &str) -> anyhow::Result<()> {
    let _one_at_a_time = EDITING.lock();
    if text(folder, name)?.1 != revision {
        return Err(usage(
            "the list has been changed elsewhere meanwhile. Copy your changes, open the collection again, and repeat them",
        ));
    }
    if let Some(line) = list.text().lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)) {
        return Err(usage(format!(
            "line {}: the file is not UTF-8 text, so some letters show as \u{fffd}; type them again",
            line + 1
        )));
    }
    descriptions::check(&list.columns)?;
    descriptions::keep_columns(folder, name, &list.columns)?;
    Ok(durable::replace_edited(&path(folder, name), list.text())?)
}

/// The list stays in its folder, under a name that makes it no collection.
pub fn remove(folder: &DataFolder, name: &Name) -> anyhow::Result<()> {
    let (_one_at_a_time, path, now) = (EDITING.lock(), path(folder, name), Timestamp::now());
    Settings::load(folder)?;
    durable::rename(&path, &path.with_added_extension(format!("{REMOVED}{now}")))?;
    release_name(folder, name, now)
}

/// Leaves nothing of a removed collection that another of its name would inherit. Its settings go beside its list.
fn release_name(folder: &DataFolder, name: &Name, removed: Timestamp) -> anyhow::Result<()> {
    edit::move_section(folder, name, &folder.seeds().join(format!("{name}.toml.{REMOVED}{removed}")))?;
    let described = descriptions::path(folder, name);
    if described.exists() {
        durable::rename(&described, &described.with_added_extension(format!("{REMOVED}{removed}")))?;
    }
    Ok(history::mark_removed(folder, name.as_str(), removed)?)
}

/// For a name that is about to be used: completes a removal that was interrupted, or made by an earlier version.
fn complete_removal(folder: &DataFolder, name: &Name) -> anyhow::Result<()> {
    if path(folder, name).exists() || !folder.seeds().is_dir() {
        return Ok(());
    }
    let prefix = format!("{name}.txt.{REMOVED}");
    let time_of = |path: &PathBuf| Some(Period::named(path.file_name()?.to_str()?.strip_prefix(&prefix)?).ok()?.from);
    let Some(removed) = durable::entries(&folder.seeds())?.iter().filter_map(time_of).max() else { return Ok(()) };
    match history::crawls(folder, name.as_str())?.last() {
        Some(last) if last.started <= removed => release_name(folder, name, removed),
        _ => Ok(()),
    }
}
