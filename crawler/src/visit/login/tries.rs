//! Counts the passwords that a crawl has sent in vain, so that no account is locked. It outlasts a restart.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use yearbook_archive::error::Result;
use yearbook_archive::store::durable;

use crate::model::candidate::origin_of;
use crate::model::login::Account;

const MAX_TRIES: u32 = 2;

/// A file in the crawl's folder, with a count for each account.
pub struct Tries(PathBuf);

impl Tries {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("sign-ins.json"))
    }

    /// Counts one that is about to be sent. Returns `false` if none may be.
    pub fn spend(&self, account: &Account) -> Result<bool> {
        self.change(account, |count| count.saturating_add(1)).map(|count| count <= MAX_TRIES)
    }

    /// Whether another may be sent.
    pub fn are_left(&self, account: &Account) -> Result<bool> {
        self.change(account, |count| count).map(|count| count < MAX_TRIES)
    }

    /// The password has been shown to work.
    pub fn reset(&self, account: &Account) -> Result<()> {
        self.change(account, |_| 0).map(drop)
    }

    fn change(&self, account: &Account, next: impl FnOnce(u32) -> u32) -> Result<u32> {
        let mut counts: BTreeMap<String, u32> = durable::read_json(&self.0)?;
        let key = format!("{} at {}", account.username, origin_of(&account.url));
        let old = counts.get(&key).copied().unwrap_or_default();
        let count = next(old).min(MAX_TRIES + 1);
        if count != old {
            counts.insert(key, count);
            durable::write_json(&self.0, &counts)?;
        }
        Ok(count)
    }
}
