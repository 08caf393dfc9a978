//! Where a backup is kept: a folder, or a prefix in an S3 bucket. Either is a store of objects, each of which appears
//! whole or not at all.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt, PutPayload, WriteMultipart};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::environment::Environment;
use super::s3::{self, Archived, Bucket, PART_BYTES, RetainedVersions, S3Access, StoredChecksum};
use crate::store::durable;
use crate::store::folder::DataFolder;

/// Where a backup is kept. It displays as it is typed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Destination {
    /// An absolute path.
    Folder(PathBuf),
    /// A bucket of S3, or of a service that speaks its protocol.
    S3 {
        /// Its name.
        bucket: String,
        /// What the names of the objects start with. It may be empty.
        prefix: String,
    },
}

/// A destination that was named wrongly, or without what it needs. Trying again does not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnusableDestination(String);

pub(super) fn unusable(reason: impl Into<String>) -> anyhow::Error {
    UnusableDestination(reason.into()).into()
}

/// The objects at a destination.
pub struct Objects<'a> {
    objects: Arc<dyn ObjectStore>,
    bucket: Option<Bucket>,
    /// The service has turned out to take uploads only without checksums.
    omits_checksums: Cell<bool>,
    environment: &'a dyn Environment,
    pub destination: &'a Destination,
}

impl Destination {
    /// A folder is relative to `base`.
    pub fn parse(typed: &str, base: &Path) -> Result<Self, &'static str> {
        const EXPECTED: &str = "expected a folder, or an address such as s3://bucket/yearbook";
        match typed.trim().split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let is_sound =
                    !bucket.is_empty() && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
                let prefix = object_store::path::Path::parse(prefix).ok().filter(|_| is_sound).ok_or(EXPECTED)?;
                Ok(Self::S3 { bucket: bucket.into(), prefix: prefix.into() })
            }
            None if !typed.trim().is_empty() && !typed.starts_with("s3:") => std::path::absolute(base.join(typed))
                .map(|path| Self::Folder(path.components().collect()))
                .map_err(|_| EXPECTED),
            _ => Err(EXPECTED),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(out),
            Self::S3 { bucket, prefix } => out.write_str(format!("s3://{bucket}/{prefix}").trim_end_matches('/')),
        }
    }
}

impl<'a> Objects<'a> {
    /// A folder is made only if `may_be_new`.
    pub fn open(
        folder: &DataFolder,
        environment: &'a dyn Environment,
        destination: &'a Destination,
        given: &S3Access,
        may_be_new: bool,
    ) -> anyhow::Result<Self> {
        let (objects, bucket): (Arc<dyn ObjectStore>, _) = match destination {
            Destination::Folder(path) => {
                let (own, nearest) =
                    (folder.root().canonicalize()?, path.ancestors().find_map(|above| above.canonicalize().ok()));
                if nearest.is_some_and(|nearest| nearest.starts_with(own)) || path.join("lock").exists() {
                    return Err(unusable(format!(
                        "{destination} is in a data folder; choose a folder of its own, on another disk"
                    )));
                }
                // It has the passwords of the settings, and pages that may be private.
                let made =
                    if may_be_new { fs::DirBuilder::new().recursive(true).mode(0o700).create(path) } else { Ok(()) };
                made.and_then(|()| path.read_dir()).with_context(|| destination.to_string())?;
                (Arc::new(LocalFileSystem::new_with_prefix(path)?.with_fsync(true)), None)
            }
            Destination::S3 { bucket, prefix } => {
                let bucket = Bucket::open(environment, bucket, prefix, given)?;
                (bucket.objects.clone(), Some(bucket))
            }
        };
        Ok(Self { objects, bucket, omits_checksums: Cell::default(), environment, destination })
    }

    /// Stops trying when the program is asked to stop.
    fn wait<T>(&self, name: &str, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        let (runtime, stop) = (self.environment.runtime(), self.environment.stop());
        let done = runtime.block_on(stop.run_until_cancelled(work)).context("it was stopped")?;
        done.map_err(|error| {
            if error.is::<Archived>() {
                return error.context(format!("{}/{name}", self.destination));
            }
            let denial = error.downcast_ref().filter(|_| self.bucket.is_some()).and_then(s3::denial);
            // The library's errors repeat their causes.
            anyhow::anyhow!("{}/{name}: {}", self.destination, denial.unwrap_or(error))
        })
    }

    /// A folder has the default answer.
    fn ask_bucket<T: Default>(
        &self,
        name: &str,
        ask: impl AsyncFnOnce(&Bucket) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.bucket.as_ref().map_or(Ok(T::default()), |bucket| self.wait(name, ask(bucket)))
    }

    /// See [`Bucket::stored_checksum`].
    pub fn stored_checksum(&self, name: &str) -> anyhow::Result<Option<StoredChecksum>> {
        self.ask_bucket(name, async |bucket| bucket.stored_checksum(name).await)
    }

    /// See [`Bucket::is_in_archive_class`].
    pub fn is_in_archive_class(&self, name: &str) -> anyhow::Result<bool> {
        self.ask_bucket(name, async |bucket| bucket.is_in_archive_class(name).await)
    }

    /// See [`Bucket::retrieve`].
    pub fn retrieve(&self, name: &str, was_refused: bool) -> anyhow::Result<Option<u32>> {
        self.ask_bucket(name, async |bucket| bucket.retrieve(name, was_refused).await)
    }

    /// See [`Bucket::retained_versions`].
    pub fn retained_versions(&self, among: Option<&BTreeSet<String>>) -> anyhow::Result<Option<RetainedVersions>> {
        self.ask_bucket("", async |bucket| bucket.retained_versions(among).await)
    }

    /// Whether an object of this size is sent in parts.
    pub fn has_parts(&self, bytes: u64) -> bool {
        self.bucket.is_some() && bytes >= PART_BYTES as u64
    }

    /// Starts an upload with a checksum, or without one if the service takes it only so.
    async fn upload<T>(
        &self,
        start: impl AsyncFn(&dyn ObjectStore) -> object_store::Result<T>,
    ) -> object_store::Result<T> {
        let plain = self.bucket.as_ref().map_or(&self.objects, |bucket| &bucket.objects_without_checksums);
        if self.omits_checksums.get() {
            return start(&**plain).await;
        }
        match start(&*self.objects).await {
            Err(error) if s3::may_refuse_checksums(&error) => {
                start(&**plain).await.inspect(|_| self.omits_checksums.set(true)).map_err(|_| error)
            }
            started => started,
        }
    }

    /// The sizes of the objects in a folder of the backup, by their whole names.
    pub fn list(&self, folder: &str) -> anyhow::Result<BTreeMap<String, u64>> {
        let listed = self.objects.list(Some(&folder.into())).map_ok(|object| (object.location.into(), object.size));
        self.wait(folder, async { Ok(listed.try_collect().await?) })
    }

    /// Returns whether there is such an object. It fails with [`Archived`] if that cannot be read for now.
    pub fn read(&self, name: &str, out: &mut dyn Write) -> anyhow::Result<bool> {
        self.wait(name, async {
            let mut chunks = match self.objects.get(&object_store::path::Path::parse(name)?).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(false),
                Err(error) if s3::is_archived(&error) => return Err(Archived.into()),
                found => found?.into_stream(),
            };
            while let Some(chunk) = chunks.try_next().await? {
                out.write_all(&chunk)?;
            }
            Ok(true)
        })
    }

    pub fn write(&self, name: &str, mut content: impl Read) -> anyhow::Result<()> {
        if let Destination::Folder(root) = self.destination {
            let path = root.join(name);
            return self.wait(name, async { write_privately(&path, content, self.environment.stop()) });
        }
        let mut next_part = || {
            let mut part = Vec::new();
            content.by_ref().take(PART_BYTES as u64).read_to_end(&mut part).map(|_| part)
        };
        self.wait(name, async {
            let (name, mut part) = (object_store::path::Path::parse(name)?, next_part()?);
            if part.len() < PART_BYTES {
                let whole = PutPayload::from(part);
                return Ok(self.upload(async |objects| objects.put(&name, whole.clone()).await).await.map(drop)?);
            }
            let started = self.upload(async |objects| objects.put_multipart(&name).await).await?;
            let mut upload = WriteMultipart::new_with_chunk_size(started, PART_BYTES);
            let sent = async {
                while !part.is_empty() {
                    upload.wait_for_capacity(2).await?;
                    upload.put(std::mem::replace(&mut part, next_part()?).into());
                }
                anyhow::Ok(())
            };
            match sent.await {
                Ok(()) => Ok(upload.finish().await.map(drop)?),
                Err(error) => Err((error, upload.abort().await).0),
            }
        })
    }

    pub fn delete(&self, name: &str) -> anyhow::Result<()> {
        self.wait(name, async { Ok(self.objects.delete(&object_store::path::Path::parse(name)?).await?) })?;
        ensure!(!self.read(name, &mut io::sink())?, "{}/{name} is still there after it was deleted", self.destination);
        Ok(())
    }

    /// Closes to other users what an earlier backup left open to them. Some file systems have no permissions.
    pub fn make_private(&self, names: &[&str]) {
        let Destination::Folder(root) = self.destination else { return };
        let within = |path: PathBuf| durable::entries(&path).unwrap_or_default().into_iter().chain([path]);
        for path in names.iter().flat_map(|name| within(root.join(name))) {
            let mode = path.metadata().map_or(0, |own| own.permissions().mode());
            drop((mode & 0o077 != 0).then(|| fs::set_permissions(&path, Permissions::from_mode(mode & 0o700))));
        }
    }

    /// A kill leaves half-written files in a folder, which no listing shows and which may hold what is erased since.
    pub fn delete_drafts(&self, folder: &str) -> anyhow::Result<()> {
        let Destination::Folder(root) = self.destination else { return Ok(()) };
        let is_a_draft = |path: &PathBuf| {
            path.to_string_lossy().rsplit_once('#').is_some_and(|(_, number)| number.parse::<u32>().is_ok())
        };
        let files = Some(root.join(folder))
            .filter(|folder| folder.is_dir())
            .map(|folder| durable::entries(&folder))
            .transpose()?;
        Ok(files.into_iter().flatten().filter(is_a_draft).try_for_each(fs::remove_file)?)
    }
}

/// The library would give the file to all who may enter its folder. The draft is named as its own are, which it does not list.
fn write_privately(path: &Path, mut content: impl Read, stop: &CancellationToken) -> anyhow::Result<()> {
    let (folder, draft) = (path.parent().unwrap_or(path), PathBuf::from(format!("{}#1", path.display())));
    if !folder.exists() {
        fs::DirBuilder::new().mode(0o700).create(folder)?;
        durable::sync_parent(folder)?;
    }
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    let mut fill = || {
        while io::copy(&mut content.by_ref().take(PART_BYTES as u64), &mut file)? > 0 {
            ensure!(!stop.is_cancelled(), "it was stopped");
        }
        Ok(file.sync_all()?)
    };
    fill().inspect_err(|_| drop(fs::remove_file(&draft)))?;
    Ok(durable::rename(&draft, path)?)
}
