//! The archive's index in the cluster: making it, checking it against the ledger, and sweeping erased texts out of it.

use std::time::{Duration, Instant};

use yearbook_formats::digest::fingerprint;

use super::{Cluster, ClusterLedger, PATIENCE, documents};
use crate::error::{At, Error, Result};
use crate::index::LAYOUT;
use crate::store::durable;
use crate::store::folder::DataFolder;

/// A node lets go of what was deleted only once it knows that the others have heard of it, which they report twice a
/// minute.
const SWEEP: Duration = Duration::from_secs(150);
/// A command waits for this request, so a cluster that hangs is soon given up.
const FIRST_WORD: Duration = Duration::from_secs(10);
const SWEEP_PAUSE: Duration = Duration::from_secs(3);

impl Cluster {
    /// Returns the name of the index that the ledger is about. If the cluster has none such, an empty one takes the place
    /// of any that this archive made before.
    pub(super) fn prepare(&self, ledger: &ClusterLedger) -> Result<String> {
        let (Self { alias, own, .. }, state, addresses) = (self, ledger.state(), self.transport.addresses());
        let found =
            self.request("GET", &format!("/{alias}/_alias?ignore_unavailable=true"), b"", FIRST_WORD)?.success()?;
        let found: Vec<&String> = found.as_object().into_iter().flat_map(|indexes| indexes.keys()).collect();
        if let Some(index) =
            state.index.clone().filter(|index| found == [index] && index.starts_with(own) && state.layout == LAYOUT)
        {
            return ledger.change(|state| state.addresses = addresses).map(|()| index);
        }
        if let Some(other) = found.iter().find(|index| !index.starts_with(own)) {
            return Err(Error::Cluster(format!(
                "its index {other:?} was not made from this data folder, in this place; set another index under [search], or delete that one"
            )));
        }
        // Under another alias, or in another cluster.
        if let Some(old) = state.index.filter(|old| old.contains(&own[alias.len()..]) && !found.contains(&old)) {
            match self.request("DELETE", &format!("/{old}"), b"", PATIENCE)? {
                answer if answer.status != 404 => drop(answer.success()?),
                _ if state.addresses == addresses => {}
                _ => durable::append_line(&ledger.list_of_abandoned(), &format!("{old} at {}", state.addresses))?,
            }
        }
        ledger.forget_all()?;
        found.iter().try_for_each(|old| self.ask("DELETE", &format!("/{old}"), None).map(drop))?;
        let index = format!("{own}{}", nonce());
        self.ask("PUT", &format!("/{index}"), Some(&documents::definition(alias, self.shards)))?;
        ledger.change(|state| {
            (state.index, state.addresses, state.layout, state.is_unswept) =
                (Some(index.clone()), addresses, LAYOUT.into(), false)
        })?;
        Ok(index)
    }

    /// Makes all that was sent searchable, and counts it. An index that was restored or edited is given up.
    pub(super) fn check(&self, index: &str, ledger: &ClusterLedger) -> Result<()> {
        let [refreshed, counted] =
            ["_refresh", "_count"].map(|step| self.ask("POST", &format!("/{index}/{step}"), None));
        let (refreshed, counted) = (refreshed?, counted?);
        if refreshed["_shards"]["failed"] != 0 || counted["_shards"]["successful"] != counted["_shards"]["total"] {
            return Err(Error::Cluster("some of its shards do not answer".into()));
        }
        let (mut expected, mut last) = (0, None);
        ledger.spans()?.versions().for_each(|id| expected += 1 + u64::from(last.replace(id) != Some(id)));
        let held = &counted["count"];
        if *held != expected {
            ledger.forget_all()?;
            return Err(Error::Cluster(format!(
                "it holds {held} documents of the {expected} that were sent, and will be filled again"
            )));
        }
        Ok(())
    }

    /// Has the segments rewritten that hold anything deleted, until none does.
    pub(super) fn sweep(&self, index: &str, ledger: &ClusterLedger) -> Result<()> {
        let began = Instant::now();
        while ledger.state().is_unswept {
            for step in ["_flush?force=true", "_forcemerge?only_expunge_deletes=true", "_refresh", "_flush?force=true"]
            {
                self.ask("POST", &format!("/{index}/{step}"), None)?;
            }
            let statistics = self.ask("GET", &format!("/{index}/_stats/docs"), None)?;
            if statistics["_all"]["total"]["docs"]["deleted"] == 0 && statistics["_shards"]["failed"] == 0 {
                return ledger.change(|state| state.is_unswept = false);
            }
            if began.elapsed() > SWEEP {
                return Err(Error::Cluster(
                    "erased texts can no longer be found there, but are still on its disks".into(),
                ));
            }
            std::thread::sleep(SWEEP_PAUSE);
        }
        Ok(())
    }
}

/// Tells this data folder's indexes from others'. It is another in a copy or a restore of the folder, which would
/// otherwise write to the real index.
pub(super) fn key(folder: &DataFolder) -> Result<String> {
    let (path, root) = (folder.root().join("cluster-key"), folder.root().canonicalize().at(folder.root())?);
    if !path.exists() {
        durable::replace(&path, |file| writeln!(file, "{}", nonce()))?;
    }
    let (own, machine) = (std::fs::read(&path).at(&path)?, std::fs::read("/etc/machine-id").unwrap_or_default());
    Ok(format!("{:08x}", fingerprint(&[&own, root.as_os_str().as_encoded_bytes(), &machine]) as u32))
}

fn nonce() -> String {
    format!("{:08x}", uuid::Uuid::new_v4().as_fields().0)
}
