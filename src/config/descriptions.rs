//! `seeds/NAME.descriptions.json`: what curators say of a collection and its seeds.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::Context;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_archive::transfer::export::descriptions::{DescribedCollection, DescribedSeed, Description};
use yearbook_crawler::model::seeds::{Entry, SeedColumns};

use super::collection::{self, Name};
use crate::error::usage;

/// Of one field.
const MAX_CHARS: usize = 10_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    collection: Description,
    /// By first address. One stays when its seed leaves the list, in case that comes back.
    seeds: BTreeMap<Url, Description>,
}

pub fn path(folder: &DataFolder, name: &Name) -> PathBuf {
    folder.seeds().join(format!("{name}.descriptions.json"))
}

fn read(folder: &DataFolder, name: &Name) -> anyhow::Result<Stored> {
    let path = path(folder, name);
    let Some(bytes) = durable::read_if_present(&path)? else { return Ok(Stored::default()) };
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).with_context(|| path.display().to_string())
}

fn change(folder: &DataFolder, name: &Name, change: impl FnOnce(&mut Stored)) -> anyhow::Result<()> {
    static EDITING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = EDITING.lock();
    let mut stored = read(folder, name)?;
    change(&mut stored);
    Ok(durable::replace_edited(&path(folder, name), serde_json::to_string_pretty(&stored)?)?)
}

fn fill_in(seeds: &mut BTreeMap<Url, Description>, columns: &[SeedColumns]) {
    for SeedColumns { seed, cells } in columns {
        let description = seeds.entry(seed.clone()).or_default();
        for (heading, text) in cells.iter().filter(|(heading, text)| problem_with(heading, text).is_none()) {
            // Our own CSV has this mark before what a spreadsheet would take for a formula.
            let unmarked = text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@']));
            description.set(heading, unmarked.unwrap_or(text));
        }
    }
}

/// Why readers cannot be shown a cell, if it is for them.
fn problem_with(heading: &str, text: &str) -> Option<String> {
    let mut alone = Description::default();
    alone.set(heading, text);
    match alone.other.is_empty() {
        true if text.contains(char::REPLACEMENT_CHARACTER) => {
            Some("is not UTF-8 text; save the sheet as CSV UTF-8".into())
        }
        true if text.chars().count() > MAX_CHARS => Some(format!("can have {MAX_CHARS} characters")),
        _ => None,
    }
}

/// For a sheet that is being added, before anything is changed.
pub fn check(columns: &[SeedColumns]) -> anyhow::Result<()> {
    for SeedColumns { seed, cells } in columns {
        if let Some((heading, problem)) = cells.iter().find_map(|(own, text)| Some((own, problem_with(own, text)?))) {
            return Err(usage(format!("the column {heading:?} of {seed} {problem}")));
        }
    }
    Ok(())
}

/// Stores what sheets say of seeds. An empty cell changes nothing.
pub fn keep_columns(folder: &DataFolder, name: &Name, columns: &[SeedColumns]) -> anyhow::Result<()> {
    if columns.is_empty() { Ok(()) } else { change(folder, name, |stored| fill_in(&mut stored.seeds, columns)) }
}

/// What is stored of a collection's seeds, as if a sheet said it.
pub fn as_columns(folder: &DataFolder, name: &Name) -> anyhow::Result<Vec<SeedColumns>> {
    let columns = |(seed, own): (Url, Description)| {
        let fields = own.fields().map(|(heading, text)| (heading.to_string(), text));
        SeedColumns { seed, cells: fields.into_iter().filter(|own| !own.1.is_empty()).chain(own.other).collect() }
    };
    Ok(read(folder, name)?.seeds.into_iter().map(columns).collect())
}

/// Sets some fields of a collection, or of one of its seeds. Empty text clears a field.
pub fn describe(folder: &DataFolder, name: &Name, seed: Option<&str>, fields: &[(&str, String)]) -> anyhow::Result<()> {
    if !collection::names(folder)?.contains(name) {
        return Err(usage(format!("there is no collection {name}")));
    }
    if let Some((field, problem)) = fields.iter().find_map(|(field, text)| Some((field, problem_with(field, text)?))) {
        return Err(usage(format!("the field {field} {problem}")));
    }
    let known = |typed: &str| {
        let (wanted, list) = (Entry::parse(typed).map_err(usage)?, collection::seeds(folder, name)?);
        let mut seeds = list.entries.iter().map(Entry::addresses);
        let found = seeds.find(|own| own.iter().any(|url| wanted.addresses().contains(url)));
        found.map(|own| own[0].clone()).ok_or_else(|| usage(format!("{typed:?} is no seed of the collection {name}")))
    };
    let seed = seed.map(known).transpose()?;
    let sheet = of(folder, name).seeds.into_iter().find(|own| own.addresses.first() == seed.as_ref());
    change(folder, name, |Stored { collection, seeds }| {
        let description = match seed.zip(sheet) {
            Some((seed, so_far)) => seeds.entry(seed).or_insert(so_far.about),
            None => collection,
        };
        fields.iter().for_each(|(field, text)| description.set(field, text));
    })
}

/// A list that is itself a sheet describes the seeds that have no stored description. A file that cannot be read
/// counts as empty here, so that it does not hide the other collections.
fn of(folder: &DataFolder, name: &Name) -> DescribedCollection {
    let stored = read(folder, name).inspect_err(|error| tracing::warn!("descriptions are left out: {error:#}"));
    let (stored, list) = (stored.unwrap_or_default(), collection::seeds(folder, name).unwrap_or_default());
    let (mut descriptions, mut seen) = (BTreeMap::new(), HashSet::new());
    fill_in(&mut descriptions, &list.columns);
    descriptions.extend(stored.seeds);
    let seeds = list.entries.iter().map(Entry::addresses).filter(|own| own.first().is_some_and(|url| seen.insert(url)));
    let described = |addresses: &[Url]| DescribedSeed {
        about: descriptions.remove(&addresses[0]).unwrap_or_default(),
        addresses: addresses.into(),
    };
    DescribedCollection { name: name.to_string(), about: stored.collection, seeds: seeds.map(described).collect() }
}

pub fn all(folder: &DataFolder) -> anyhow::Result<Vec<DescribedCollection>> {
    Ok(collection::names(folder)?.iter().map(|name| of(folder, name)).collect())
}
