//! `writer.json`: the one data folder that may change a backup. Any other can only read it, until it takes over.

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::destination::Objects;
use super::identity::Identity;

pub const NAME: &str = "writer.json";

#[derive(Serialize, Deserialize)]
pub struct Writer {
    /// Its [`Identity`].
    pub id: String,
    /// Its host and path, for people.
    #[serde(rename = "place")]
    pub location: String,
    pub since: Timestamp,
}

impl Writer {
    /// `None` for a new backup, and for one that was last written before backups had a writer.
    pub fn read(store: &Objects<'_>) -> anyhow::Result<Option<Self>> {
        let (mut json, destination) = (Vec::new(), store.destination);
        match super::manifest::read_description(store, NAME, &mut json)?
            .then(|| serde_json::from_slice(&json))
            .transpose()
        {
            Ok(writer) => Ok(writer),
            Err(_) => bail!(
                "{destination}/{NAME} is damaged. If this is the archive's own backup, run: yearbook backup --take-over {destination}"
            ),
        }
    }

    pub fn write(store: &Objects<'_>, identity: &Identity) -> anyhow::Result<()> {
        let writer = Self { id: identity.id.clone(), location: identity.location(), since: Timestamp::now() };
        store.write(NAME, &*serde_json::to_vec_pretty(&writer)?)
    }

    /// Writes it again if it has been archived, or each backup would have to wait for its retrieval.
    pub fn keep_readable(&self, store: &Objects<'_>) -> anyhow::Result<()> {
        if store.is_in_archive_class(NAME)? { store.write(NAME, &*serde_json::to_vec_pretty(self)?) } else { Ok(()) }
    }

    /// A backup can take days, so this is asked again before the manifest is written and anything is deleted.
    pub fn check(store: &Objects<'_>, identity: &Identity) -> anyhow::Result<()> {
        let is_its_own = Self::read(store)?.is_some_and(|writer| writer.id == identity.id);
        ensure!(is_its_own, "another data folder has just taken over the backup in {}", store.destination);
        Ok(())
    }
}
