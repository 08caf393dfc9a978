//! The archive's index in the cluster: making it, checking it against the ledger, and sweeping erased texts out of it.

use std::time::{Duration, Instant};

use super::{Cluster, Ledger, documents};
use crate::index::LAYOUT;
use crate::{DataFolder, Error, Result, durable};

/// A node lets go of what was deleted only once it knows that the others have heard of it, which they tell it twice a
/// minute.
const SWEEP: Duration = Duration::from_secs(150);
const SWEEP_PAUSE: Duration = Duration::from_secs(3);

impl Cluster {
    /// Gives the name of the index that the ledger is about. If the cluster has none such, an empty one takes the place
    /// of any that this archive made before.
    pub(super) fn prepare(&self, folder: &DataFolder, ledger: &Ledger) -> Result<String> {
        let (alias, state) = (&self.alias, ledger.state());
        let found = self.ask("GET", &format!("/{alias}/_alias?ignore_unavailable=true"), None)?;
        let found: Vec<&String> = found.as_object().into_iter().flat_map(|indexes| indexes.keys()).collect();
        if let Some(index) = state.index.filter(|index| found == [index] && state.layout == LAYOUT) {
            return Ok(index);
        }
        let own = format!("{alias}-{}-", key(folder)?);
        if let Some(other) = found.iter().find(|index| !index.starts_with(&own)) {
            return Err(Error::Cluster(format!(
                "its index {other:?} was not made from this data folder; set another index under [search], or delete that one"
            )));
        }
        ledger.forget_all()?;
        found.iter().try_for_each(|old| self.ask("DELETE", &format!("/{old}"), None).map(drop))?;
        let index = own + &nonce();
        self.ask("PUT", &format!("/{index}"), Some(&documents::definition(alias, self.shards)))?;
        ledger.change(|state| {
            (state.index, state.layout, state.is_unswept) = (Some(index.clone()), LAYOUT.into(), false)
        })?;
        Ok(index)
    }

    /// Makes all that was sent searchable, and counts it. An index that was restored or edited is given up.
    pub(super) fn check(&self, index: &str, ledger: &Ledger) -> Result<()> {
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
                "it holds {held} documents of the {expected} that were sent, and will be filled anew"
            )));
        }
        Ok(())
    }

    /// Has the segments written anew that hold anything deleted, until none does.
    pub(super) fn sweep(&self, index: &str, ledger: &Ledger) -> Result<()> {
        let began = Instant::now();
        while ledger.state().is_unswept {
            for step in ["_flush?force=true", "_forcemerge?only_expunge_deletes=true", "_refresh", "_flush?force=true"]
            {
                self.ask("POST", &format!("/{index}/{step}"), None)?;
            }
            let told = self.ask("GET", &format!("/{index}/_stats/docs"), None)?;
            if told["_all"]["total"]["docs"]["deleted"] == 0 && told["_shards"]["failed"] == 0 {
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

/// Tells this data folder's indexes from others'. No backup has it, so a restore on trial leaves the real index alone.
fn key(folder: &DataFolder) -> Result<String> {
    let path = folder.root().join("cluster-key");
    if let Some(key) = durable::read_if_present(&path)? {
        return Ok(key.into_iter().filter(u8::is_ascii_hexdigit).map(char::from).collect());
    }
    let key = nonce();
    durable::replace(&path, |file| writeln!(file, "{key}")).map(|()| key)
}

fn nonce() -> String {
    format!("{:08x}", uuid::Uuid::new_v4().as_fields().0)
}
