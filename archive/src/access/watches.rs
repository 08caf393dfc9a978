//! Who is told when a page changes, in `custody/watches.json`, and what each of them may be shown.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::accounts::{AccountKind, Accounts, Role};
use super::rules::{Principal, UrlPattern};
use super::secrets::new_secret;
use super::view::Reader;
use crate::error::Result;
use crate::store::durable;
use crate::store::folder::DataFolder;

/// Another system's word on someone's groups is believed for this long after they last signed in.
pub const VOUCHED_DAYS: i64 = 90;
const DAY: i64 = 24 * 3600;

/// One address that is told about some pages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// The secret in the link that stops it.
    pub key: String,
    /// A page, or all under a prefix.
    pub urls: UrlPattern,
    /// An e-mail address.
    pub to: String,
    /// `None` if a curator has entered it for someone else, who is then shown what any signed-in reader is.
    pub owner: Option<Owner>,
    /// The secret that its address was sent, until its owner has shown that they got it. It lapses after a day.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<String>,
    /// When it was made. Earlier changes are not reported.
    pub time: Timestamp,
}

/// The person whose rights a watch has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    /// Their account or login.
    pub principal: Principal,
    /// This and the next are as of their last sign-in. A local account is looked up instead.
    pub role: Role,
    /// With their groups.
    pub principals: Vec<Principal>,
    /// When that was.
    pub seen: Timestamp,
}

/// What a watch's address may be told now.
pub enum Audience {
    /// What such a reader sees.
    Reader(Reader, Vec<Principal>),
    /// Their groups are no longer known, so only that something has changed which such a reader sees.
    Lapsed(Reader, Vec<Principal>),
    /// Nothing, since its address is not confirmed or its account is gone.
    Nobody,
}

/// All watches.
pub struct Watches {
    path: PathBuf,
    accounts: Arc<Accounts>,
    changing: Mutex<()>,
}

impl Watch {
    /// Of now, and confirmed.
    pub fn new(urls: UrlPattern, to: &str, owner: Option<Owner>) -> Self {
        Self { key: new_secret(), urls, to: to.trim().into(), owner, confirmation: None, time: Timestamp::now() }
    }

    /// Whether it has the rights of this account or login.
    pub fn belongs_to(&self, principal: &Principal) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.principal == *principal)
    }

    /// Whether its address is this one, in any letter case.
    pub fn goes_to(&self, address: &str) -> bool {
        self.to.eq_ignore_ascii_case(address.trim())
    }
}

impl Owner {
    /// For someone who is signed in now. `None` for a script, which has no mailbox.
    pub fn of(role: Role, principals: &[Principal]) -> Option<Self> {
        let principal = principals.iter().find(|own| matches!(own, Principal::User(_) | Principal::Login(_)))?.clone();
        Some(Self { principal, role, principals: principals.into(), seen: Timestamp::now() })
    }
}

impl Watches {
    pub(crate) fn new(folder: &DataFolder, accounts: Arc<Accounts>) -> Self {
        Self { path: folder.custody().join("watches.json"), accounts, changing: Mutex::default() }
    }

    /// Oldest first. Those that were never confirmed, or whose account is gone, are left out.
    pub fn all(&self) -> Result<Vec<Watch>> {
        let (mut all, now): (Vec<Watch>, _) = (durable::read_json(&self.path)?, Timestamp::now());
        all.retain(|own| match own.confirmation {
            Some(_) => now.0 - own.time.0 < DAY,
            None => !matches!(self.audience(own), Audience::Nobody),
        });
        Ok(all)
    }

    /// Changes them under a lock, and saves them if they differ.
    pub fn change<T>(&self, change: impl FnOnce(&mut Vec<Watch>) -> T) -> Result<T> {
        let (_one_at_a_time, old) = (self.changing.lock(), self.all()?);
        let mut new = old.clone();
        let result = change(&mut new);
        if new != old {
            durable::write_json(&self.path, &new)?;
        }
        Ok(result)
    }

    /// Notes what another system says of someone who has just signed in.
    pub fn refresh(&self, now: &Owner) -> Result<()> {
        let is_stale =
            |own: &Owner| (own.role, &own.principals) != (now.role, &now.principals) || now.seen.0 - own.seen.0 > DAY;
        self.change(|all| {
            let owners = all.iter_mut().filter_map(|watch| watch.owner.as_mut());
            owners.filter(|own| own.principal == now.principal && is_stale(own)).for_each(|own| *own = now.clone());
        })
    }

    /// It asks the accounts as they are now.
    pub fn audience(&self, watch: &Watch) -> Audience {
        let reader = |role| if role == Role::Curator { Reader::Staff } else { Reader::Member };
        match &watch.owner {
            _ if watch.confirmation.is_some() => Audience::Nobody,
            None => Audience::Reader(Reader::Member, Vec::new()),
            Some(Owner { principal: Principal::User(name), .. }) => {
                // A later account of that name is another person's.
                let account = self.accounts.named(AccountKind::User, name).filter(|own| own.created <= watch.time);
                account.map_or(Audience::Nobody, |own| {
                    Audience::Reader(reader(own.role), vec![own.principal(), Principal::Everyone])
                })
            }
            Some(own) if Timestamp::now().0 - own.seen.0 > VOUCHED_DAYS * DAY => {
                Audience::Lapsed(reader(own.role), own.principals.clone())
            }
            Some(own) => Audience::Reader(reader(own.role), own.principals.clone()),
        }
    }
}
