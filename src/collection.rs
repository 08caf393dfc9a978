//! Collections: each is a seed list in `seeds/`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use yearbook_archive::{DataFolder, durable};
use yearbook_crawler::{Entry, Plan, SeedList};

use crate::exit::usage;
use crate::settings::Settings;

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

pub fn seeds(folder: &DataFolder, name: &Name) -> anyhow::Result<SeedList> {
    let path = path(folder, name);
    parse(&path, &durable::read_if_present(&path)?.unwrap_or_default())
}

/// From the settings and the seed list as they are now. A server may have started before they last changed.
pub fn plan(folder: &DataFolder, name: &Name) -> anyhow::Result<Plan> {
    Ok(Settings::load(folder)?.plan(name, seeds(folder, name)?))
}

pub fn parse(path: &Path, bytes: &[u8]) -> anyhow::Result<SeedList> {
    SeedList::parse(bytes).map_err(|fault| usage(format!("{}, {fault}", path.display())))
}

pub fn entries(lines: &[String]) -> anyhow::Result<Vec<Entry>> {
    lines.iter().map(|line| Entry::parse(line).map_err(|problem| usage(format!("the seed {problem}")))).collect()
}

/// Adds lines to a collection's list. Gives the whole list, and whether any was new.
pub fn add_seeds(folder: &DataFolder, name: &Name, lines: &[String]) -> anyhow::Result<(SeedList, bool)> {
    static EDITING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _one_at_a_time = EDITING.lock();
    let mut list = seeds(folder, name)?;
    let grew = list.add(entries(lines)?);
    if grew {
        durable::replace(&path(folder, name), |file| file.write_all(list.text().as_bytes()))?;
    }
    Ok((list, grew))
}
