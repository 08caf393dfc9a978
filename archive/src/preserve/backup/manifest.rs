//! `manifest.json`: what a backup holds. It is written last and in one step, so a backup is always a whole one, new or old.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::destination::Objects;
use super::s3::Archived;
use crate::access::rules::Rules;

const FORMAT: u32 = 1;
pub const NAME: &str = "manifest.json";
/// It is written first, so that a takedown reaches the backup though the rest of a backup fails.
const RULES: &str = "rules.json";
pub const WARCS: &str = "warcs";
pub const FILES: &str = "files";

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub made: Timestamp,
    /// How many had been ordered.
    pub erasures: usize,
    /// By name. Each is the object `warcs/NAME`.
    pub warcs: BTreeMap<String, ManifestEntry>,
    /// By path in the data folder. These change, so each is the object `files/SHA256`.
    pub files: BTreeMap<String, ManifestEntry>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ManifestEntry {
    pub sha256: String,
    pub bytes: u64,
    /// The checksum that S3 keeps of an object that was sent in parts. It serves once the object is archived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts_sha256: Option<String>,
    /// When it was last read back from the backup, or checked as an archived object is.
    pub checked: Timestamp,
    /// For a WARC that was damaged before it was copied, the checksum that it was sealed with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed_as: Option<String>,
    /// The archive no longer has it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_gone: bool,
    pub mode: u32,
    /// In nanoseconds since 1970. With the size, it spares reading a file that is unchanged.
    pub modified: i64,
}

impl ManifestEntry {
    pub fn checksum(&self) -> &str {
        self.sealed_as.as_ref().unwrap_or(&self.sha256)
    }

    pub fn object(&self) -> String {
        format!("{FILES}/{}", self.sha256)
    }
}

/// Reads one of the objects that describe a backup. Nothing works without them, so if one is archived, all are requested.
pub fn read_description(store: &Objects<'_>, name: &str, json: &mut Vec<u8>) -> anyhow::Result<bool> {
    match store.read(name, json) {
        Err(error) if error.is::<Archived>() => {}
        read => return read,
    }
    let mut hours = 0;
    for other in [NAME, RULES, super::writer::NAME] {
        hours = hours.max(store.retrieve(other, other == name)?.unwrap_or(0));
    }
    bail!(
        "{}/{name} is in an archive storage class. Its retrieval is requested, and usually takes up to {hours} hours; try \
             again then. To avoid this, limit the bucket's lifecycle rule to the backup's {WARCS}/",
        store.destination
    )
}

fn read_with<T>(
    store: &Objects<'_>,
    name: &str,
    parse: fn(&[u8]) -> serde_json::Result<T>,
) -> anyhow::Result<Option<T>> {
    let mut json = Vec::new();
    let damaged = || {
        format!(
            "{}/{name} is damaged. If the archive is intact, delete that file and back up again. If it is lost, see the manual on restoring",
            store.destination
        )
    };
    read_description(store, name, &mut json)?.then(|| parse(&json).with_context(damaged)).transpose()
}

pub fn read_rules(store: &Objects<'_>) -> anyhow::Result<Option<Rules>> {
    read_with(store, RULES, Rules::from_json)
}

pub fn write_rules(store: &Objects<'_>, rules: &Rules) -> anyhow::Result<()> {
    store.write(RULES, &*serde_json::to_vec_pretty(rules)?)
}

impl Manifest {
    pub fn new(erasures: usize) -> Self {
        Self { format: FORMAT, made: Timestamp::now(), erasures, ..Self::default() }
    }

    /// `None` if the store holds no copy.
    pub fn read(store: &Objects<'_>) -> anyhow::Result<Option<Self>> {
        let Some(mut manifest) = read_with::<Self>(store, NAME, |json| serde_json::from_slice(json))? else {
            return Ok(None);
        };
        // Backups of format 1 may list it. It is not restored, and the next backup deletes it.
        manifest.files.remove("cluster-key");
        let destination = store.destination;
        ensure!(
            manifest.format == FORMAT,
            "the backup in {destination} has format {}, and this yearbook knows {FORMAT}; upgrade it",
            manifest.format
        );
        let stays_inside =
            |path: &String| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        let is_a_warc = |name: &String| name.ends_with(".warc.gz") && !name.contains(['/', '\n']);
        let is_sound = manifest.files.keys().all(|path| stays_inside(path) && super::sources::is_copied(path))
            && manifest.warcs.keys().all(is_a_warc);
        ensure!(is_sound, "{destination}/{NAME} names a file that no backup has");
        Ok(Some(manifest))
    }

    pub fn write(&self, store: &Objects<'_>) -> anyhow::Result<()> {
        store.write(NAME, &*serde_json::to_vec_pretty(self)?)?;
        ensure!(
            Self::read(store)?.is_some_and(|read| read.made == self.made),
            "{}/{NAME} does not read back",
            store.destination
        );
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.warcs.values().chain(self.files.values()).map(|stored| stored.bytes).sum()
    }
}
