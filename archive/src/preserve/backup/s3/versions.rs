//! What a bucket with versioning or Object Lock keeps of deleted objects.
//!
//! Those versions are the owner's defence against a stolen key, so they are reported and never deleted.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use yearbook_formats::quantity::count;

use super::{Bucket, escaped};
use crate::preserve::backup::manifest::{self, FILES, WARCS};

/// The old versions in a bucket that may hold erased content.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RetainedVersions {
    /// The names of the deleted objects that still have versions.
    pub objects: BTreeSet<String>,
    /// The day on which the last of their retention periods ends.
    pub locked_until: Option<String>,
    /// Whether any is under a legal hold, which has no end.
    pub has_legal_hold: bool,
    /// The bucket keeps versions, and does not let them be listed.
    pub is_unlisted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listing {
    version: Vec<Version>,
    is_truncated: bool,
    next_key_marker: String,
    next_version_id_marker: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Version {
    key: String,
    #[serde(default)]
    version_id: String,
    #[serde(default)]
    is_latest: bool,
}

impl Bucket {
    /// What remains of the deleted WARCs and files, or only of those `among` some. `None` if nothing does.
    pub async fn retained_versions(
        &self,
        among: Option<&BTreeSet<String>>,
    ) -> anyhow::Result<Option<RetainedVersions>> {
        let Some(versions) = self.versions().await? else {
            let head = self.request("HEAD", &self.url_of(manifest::NAME), &[], "").await?.success()?;
            let unlisted = RetainedVersions { is_unlisted: true, ..RetainedVersions::default() };
            return Ok(head.header("x-amz-version-id").map(|_| unlisted));
        };
        let present: BTreeSet<_> = versions.iter().filter(|own| own.is_latest).map(|own| &own.key).collect();
        let (mut retained, today) = (RetainedVersions::default(), chrono::Utc::now().format("%F").to_string());
        for Version { key, version_id, .. } in versions.iter().filter(|own| !present.contains(&own.key)) {
            let name = key.strip_prefix(&self.prefix).unwrap_or_default();
            if !matches!(name.split_once('/'), Some((WARCS | FILES, _))) || among.is_some_and(|all| !all.contains(name))
            {
                continue;
            }
            retained.objects.insert(name.into());
            // Without the permission to read locks, these headers are absent.
            let url = format!("{}?versionId={}", self.url_of(name), escaped(version_id));
            let head = self.request("HEAD", &url, &[], "").await?;
            let until = head.header("x-amz-object-lock-retain-until-date").and_then(|time| time.get(..10));
            retained.locked_until = retained.locked_until.max(until.filter(|day| **day >= *today).map(String::from));
            retained.has_legal_hold |= head.header("x-amz-object-lock-legal-hold") == Some("ON");
        }
        Ok(Some(retained).filter(|retained| !retained.objects.is_empty()))
    }

    /// `None` if the key may not list them, or the service cannot.
    async fn versions(&self) -> anyhow::Result<Option<Vec<Version>>> {
        let (mut versions, mut marker) = (Vec::new(), String::new());
        loop {
            let url = format!("{}?versions=&prefix={}{marker}", self.url, escaped(&self.prefix));
            let answer = self.request("GET", &url, &[], "").await?;
            if matches!(answer.status, 400 | 403..=405 | 501) {
                return Ok(None);
            }
            let page: Listing =
                quick_xml::de::from_str(&answer.success()?.body).context("the list of versions cannot be read")?;
            versions.extend(page.version);
            if !page.is_truncated {
                return Ok(Some(versions));
            }
            let mut next = format!("&key-marker={}", escaped(&page.next_key_marker));
            if !page.next_version_id_marker.is_empty() {
                next += &format!("&version-id-marker={}", escaped(&page.next_version_id_marker));
            }
            ensure!(next != marker, "the list of versions does not end");
            marker = next;
        }
    }
}

impl RetainedVersions {
    /// What the user should know, and can do.
    pub fn notice(&self, destination: &str) -> String {
        let start = format!(
            "the backup in {destination} may still have what was erased, because its bucket keeps old versions"
        );
        if self.is_unlisted {
            return format!(
                "{start}, which yearbook may not list. Grant it s3:ListBucketVersions, and run: yearbook backup {destination}"
            );
        }
        let lock = match &self.locked_until {
            _ if self.has_legal_hold => " A legal hold protects them until it is lifted.".into(),
            Some(day) => format!(" Object Lock protects them until {day}."),
            None => String::new(),
        };
        format!(
            "{start} of {}, which yearbook status --json lists.{lock} Delete those versions or let them expire, and then \
             run: yearbook backup {destination}",
            count(self.objects.len() as u64, "deleted file")
        )
    }
}
