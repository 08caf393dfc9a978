//! Local accounts and API tokens, in `custody/accounts.json`. It holds hashes, and no secret itself.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_archive::{Act, Archive, At, Timestamp, durable};

use super::{Access, Role, derived, hash_of, new_secret};

pub const MIN_PASSWORD_CHARS: usize = 10;
const MAX_PASSWORD_BYTES: usize = 1000;
const MAX_NAME_CHARS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    User,
    Token,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(if *self == Self::User { "user" } else { "token" })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub kind: Kind,
    /// In lower case.
    pub name: String,
    pub role: Role,
    pub created: Timestamp,
    /// Argon2id for a password, and SHA-256 for a token.
    hash: String,
}

impl Account {
    /// It changes with the password or the role, and tells nothing of the password.
    pub(crate) fn revision(&self) -> String {
        derived("account", &format!("{} {} {} {}", self.kind, self.name, self.role, self.hash))
    }

    /// A token does not count, since nobody can sign in with one.
    fn can_run_the_archive(&self) -> bool {
        self.kind == Kind::User && self.role == Role::Curator
    }
}

/// Why the accounts were not changed.
#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error("a name has 1 to {MAX_NAME_CHARS} letters, digits and signs out of . _ - + @")]
    BadName,
    #[error("a password has at least {MIN_PASSWORD_CHARS} characters, and at most {MAX_PASSWORD_BYTES} bytes")]
    BadPassword,
    #[error("there is a {0} named {1} already")]
    Taken(Kind, String),
    #[error("there is no {0} named {1}")]
    Unknown(Kind, String),
    #[error("the password of {0} has been changed since this form was loaded; if it needs another, set it again")]
    ChangedMeanwhile(String),
    #[error(
        "{0} is the last curator; first make another (yearbook user add NAME --curator), or lock this one out with a \
        new password (yearbook user password {0})"
    )]
    LastCurator(String),
    #[error("there is a curator already")]
    NotTheFirst,
    #[error(transparent)]
    Storage(#[from] yearbook_archive::Error),
}

/// All local accounts and tokens. Each change is checked and saved under one lock.
pub struct Accounts {
    archive: Arc<Archive>,
    path: PathBuf,
    all: Mutex<Vec<Account>>,
    /// The link for the first curator has been used.
    has_made_the_first: AtomicBool,
}

impl Accounts {
    pub fn open(archive: Arc<Archive>) -> yearbook_archive::Result<Self> {
        let path = archive.folder().custody().join("accounts.json");
        Ok(Self { archive, all: Mutex::new(durable::read_json(&path)?), path, has_made_the_first: false.into() })
    }

    /// After a restore.
    pub fn read_again(&self) -> yearbook_archive::Result<()> {
        let mut all = self.all.lock();
        durable::read_json(&self.path).map(|read| *all = read)
    }

    pub fn list(&self, kind: Kind) -> Vec<Account> {
        self.all.lock().iter().filter(|account| account.kind == kind).cloned().collect()
    }

    /// Whether a curator can sign in with a local account.
    pub fn has_a_curator(&self) -> bool {
        self.all.lock().iter().any(Account::can_run_the_archive)
    }

    pub(crate) fn awaits_the_first_curator(&self) -> bool {
        !self.has_a_curator() && !self.has_made_the_first.load(Ordering::Relaxed)
    }

    pub(crate) fn named(&self, kind: Kind, name: &str) -> Option<Account> {
        let all = self.all.lock();
        place_of(&all, kind, name).ok().map(|place| all[place].clone())
    }

    /// Whether an account is still there as it was, with the same role and password.
    pub(crate) fn has(&self, account: &Account) -> bool {
        self.all.lock().contains(account)
    }

    /// Makes an account that signs in with a password. `by` is for the audit trail, here and below.
    pub fn add_user(&self, name: &str, role: Role, password: &str, by: &str) -> Result<Account, AccountError> {
        self.add(Kind::User, name, role, hash_password(password)?, by, |_| Ok(()))
    }

    /// Of several calls at once, only one succeeds.
    pub(crate) fn add_the_first_curator(&self, name: &str, password: &str) -> Result<Account, AccountError> {
        let is_the_first = |all: &[Account]| match all.iter().any(Account::can_run_the_archive) {
            true => Err(AccountError::NotTheFirst),
            false => Ok(()),
        };
        self.add(Kind::User, name, Role::Curator, hash_password(password)?, "the first curator's link", is_the_first)
            .inspect(|_| self.has_made_the_first.store(true, Ordering::Relaxed))
    }

    /// Also gives the token, which cannot be had again.
    pub fn add_token(&self, name: &str, role: Role, by: &str) -> Result<(Account, String), AccountError> {
        let token = format!("yb_{}", new_secret());
        self.add(Kind::Token, name, role, hash_of(&token), by, |_| Ok(())).map(|account| (account, token))
    }

    fn add(
        &self,
        kind: Kind,
        name: &str,
        role: Role,
        hash: String,
        by: &str,
        check: impl FnOnce(&[Account]) -> Result<(), AccountError>,
    ) -> Result<Account, AccountError> {
        let name = plain(name);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count())
            || !name.chars().all(|c| c.is_alphanumeric() || "._-+@".contains(c))
        {
            return Err(AccountError::BadName);
        }
        let account = Account { kind, name: name.clone(), role, created: Timestamp::now(), hash };
        self.change(Act::new(by, &format!("{kind} add"), &name).with_detail(role.to_string()), |all| {
            check(all)?;
            place_of(all, kind, &name).map_or(Ok(()), |_| Err(AccountError::Taken(kind, name.clone())))?;
            all.push(account.clone());
            Ok(account)
        })
    }

    /// The last curator stays, unless `access` lets a provider or a proxy supply curators.
    pub fn remove(&self, kind: Kind, name: &str, access: &Access, by: &str) -> Result<(), AccountError> {
        self.change(Act::new(by, &format!("{kind} remove"), plain(name)), |all| {
            let removed = all.remove(place_of(all, kind, name)?);
            let is_the_last = removed.can_run_the_archive() && !all.iter().any(Account::can_run_the_archive);
            if is_the_last && !access.has_curators() { Err(AccountError::LastCurator(removed.name)) } else { Ok(()) }
        })
    }

    /// With a `revision`, only if the account is still at it. Gives the account as it is now.
    pub fn set_password(
        &self,
        name: &str,
        password: &str,
        revision: Option<&str>,
        by: &str,
    ) -> Result<Account, AccountError> {
        let hash = hash_password(password)?;
        self.change(Act::new(by, "user password", plain(name)), |all| {
            let place = place_of(all, Kind::User, name)?;
            if revision.is_some_and(|revision| revision != all[place].revision()) {
                return Err(AccountError::ChangedMeanwhile(plain(name)));
            }
            all[place].hash = hash;
            Ok(all[place].clone())
        })
    }

    fn change<T>(
        &self,
        act: Act,
        change: impl FnOnce(&mut Vec<Account>) -> Result<T, AccountError>,
    ) -> Result<T, AccountError> {
        let mut all = self.all.lock();
        let mut changed = all.clone();
        let result = change(&mut changed)?;
        self.archive.record_act(act)?;
        // The draft that is written next keeps this mode.
        let draft = self.path.with_added_extension("new");
        File::create(&draft).and_then(|file| file.set_permissions(Permissions::from_mode(0o600))).at(&draft)?;
        durable::write_json(&self.path, &changed)?;
        *all = changed;
        Ok(result)
    }

    /// It is slow, and as slow for a name that is not there.
    pub(crate) fn with_password(&self, name: &str, password: &str) -> Option<Account> {
        static NOBODY: LazyLock<String> = LazyLock::new(|| hash_password(&new_secret()).unwrap_or_default());
        let user = self.named(Kind::User, name);
        let hash = user.as_ref().map_or(&*NOBODY, |user| &user.hash);
        Argon2::default().verify_password(password.as_bytes(), hash.as_str()).ok().and(user)
    }

    pub(crate) fn with_token(&self, token: &str) -> Option<Account> {
        let hash = hash_of(token);
        self.all.lock().iter().find(|account| account.kind == Kind::Token && account.hash == hash).cloned()
    }
}

/// A generated password, of 100 random bits.
pub fn new_password() -> String {
    new_secret()[..20].into()
}

pub(crate) fn plain(name: &str) -> String {
    name.trim().to_lowercase()
}

fn place_of(all: &[Account], kind: Kind, name: &str) -> Result<usize, AccountError> {
    let name = plain(name);
    all.iter().position(|account| account.kind == kind && account.name == name).ok_or(AccountError::Unknown(kind, name))
}

fn hash_password(password: &str) -> Result<String, AccountError> {
    let fits = password.chars().count() >= MIN_PASSWORD_CHARS && password.len() <= MAX_PASSWORD_BYTES;
    let hash = fits.then(|| Argon2::default().hash_password(password.as_bytes()).ok()).flatten();
    hash.map(|hash| hash.to_string()).ok_or(AccountError::BadPassword)
}
