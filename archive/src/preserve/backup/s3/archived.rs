//! Objects that a lifecycle rule has moved to Glacier or a like class. They can be described, but must be retrieved
//! before they can be read.

use std::io::{self, Write};

use anyhow::anyhow;
use data_encoding::{BASE64, HEXLOWER};
use sha2::{Digest, Sha256};

use super::{Bucket, PART_BYTES, Response};

/// How long a retrieved copy stays readable. It is charged for by the day.
pub const RETRIEVED_DAYS: u32 = 7;

/// The error of reading such an object.
#[derive(Debug, thiserror::Error)]
#[error("it is in an archive storage class, such as Glacier, and must be retrieved before it can be read")]
pub struct Archived;

/// The SHA-256 that S3 has kept of an object, in Base64. For one that came in parts, it is that of their digests,
/// followed by a dash and their number.
pub struct StoredChecksum(String);

/// Computes what S3 keeps of an object that was sent in parts.
#[derive(Default)]
pub struct PartDigester {
    part: Sha256,
    filled: usize,
    digests: Vec<u8>,
}

impl Bucket {
    /// `None` if the object was sent without one.
    pub async fn stored_checksum(&self, name: &str) -> anyhow::Result<Option<StoredChecksum>> {
        let head = self.request("HEAD", &self.url_of(name), &[("x-amz-checksum-mode", "ENABLED")], "").await?;
        Ok(head.success()?.header("x-amz-checksum-sha256").map(|checksum| StoredChecksum(checksum.into())))
    }

    /// Whether the object is in such a class, though a retrieved copy may be readable for now.
    pub async fn is_in_archive_class(&self, name: &str) -> anyhow::Result<bool> {
        Ok(self.request("HEAD", &self.url_of(name), &[], "").await?.retrieval_hours().is_some())
    }

    /// Requests an object's retrieval, and returns how many hours that usually takes at most. `None` if it needs none,
    /// as far as its description shows. One that `was_refused` is requested whatever its class is called.
    pub async fn retrieve(&self, name: &str, was_refused: bool) -> anyhow::Result<Option<u32>> {
        let url = self.url_of(name);
        let head = self.request("HEAD", &url, &[], "").await?;
        let Some(hours) = head.retrieval_hours().or(was_refused.then_some(12)) else { return Ok(None) };
        match head.header("x-amz-restore") {
            Some(state) if state.contains("ongoing-request=\"true\"") => return Ok(Some(hours)),
            Some(_) if !was_refused => return Ok(None),
            _ => {}
        }
        // Intelligent-Tiering moves the object itself, and refuses a duration.
        let is_tiered = head.header("x-amz-archive-status").is_some();
        let days = if is_tiered { String::new() } else { format!("<Days>{RETRIEVED_DAYS}</Days>") };
        let body = format!(
            "<RestoreRequest xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">{days}\
             <GlacierJobParameters><Tier>Standard</Tier></GlacierJobParameters></RestoreRequest>"
        );
        let answer =
            self.request("POST", &format!("{url}?restore="), &[("content-type", "application/xml")], &body).await?;
        if super::element(&answer.body, "Code") != Some("RestoreAlreadyInProgress") {
            answer.success().map_err(|error| {
                anyhow!("it is archived, and its retrieval, which needs the permission s3:RestoreObject, was refused: {error}")
            })?;
        }
        Ok(Some(hours))
    }
}

impl Response {
    /// What AWS states for the Standard tier.
    fn retrieval_hours(&self) -> Option<u32> {
        match self.header("x-amz-archive-status").or(self.header("x-amz-storage-class"))? {
            "GLACIER" | "ARCHIVE_ACCESS" => Some(5),
            "DEEP_ARCHIVE" | "DEEP_ARCHIVE_ACCESS" => Some(12),
            _ => None,
        }
    }
}

impl StoredChecksum {
    /// Compares it with a file's SHA-256 in hexadecimal, or with what a [`PartDigester`] made of the file. `None` if it
    /// is of a kind that neither can be compared with.
    pub fn matches(&self, sha256: &str, of_parts: Option<&str>, bytes: u64) -> Option<bool> {
        let whole = BASE64.encode(&HEXLOWER.decode(sha256.as_bytes()).ok()?);
        let of_parts = of_parts.and_then(|own| own.split_once('-'));
        match self.0.split_once('-') {
            Some((digest, parts)) => of_parts.filter(|own| own.1 == parts).map(|own| own.0 == digest),
            None if self.0 == whole => Some(true),
            None if bytes < PART_BYTES as u64 => Some(false),
            // Some services omit the number of parts.
            None => of_parts.map(|own| own.0 == self.0),
        }
    }
}

impl PartDigester {
    pub fn finish(mut self) -> String {
        if self.filled > 0 {
            self.digests.extend(self.part.finalize());
        }
        format!("{}-{}", BASE64.encode(&Sha256::digest(&self.digests)), self.digests.len() / Sha256::output_size())
    }
}

impl Write for PartDigester {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(PART_BYTES - self.filled);
        self.part.update(&bytes[..taken]);
        self.filled = (self.filled + taken) % PART_BYTES;
        if taken > 0 && self.filled == 0 {
            self.digests.extend(self.part.finalize_reset());
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
