//! Local accounts and API tokens, in `custody/accounts.json`. It holds hashes, and no secret itself.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::audit::{AuditEntry, AuditTrail};
use super::rules::{Principal, RuleBook};
use super::secrets::{derived, hash_of, new_secret};
use crate::error::{At, Error, Result};
use crate::store::durable;
use crate::store::folder::DataFolder;

/// A shorter password is refused.
pub const MIN_PASSWORD_CHARS: usize = 10;
const MAX_PASSWORD_BYTES: usize = 1000;
const MAX_NAME_CHARS: usize = 100;

/// What someone who has signed in may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reads everything that is not taken down.
    Reader,
    /// Also runs the archive.
    Curator,
}

impl std::fmt::Display for Role {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(if *self == Self::Reader { "reader" } else { "curator" })
    }
}

/// How an account proves itself. Each kind has names of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AccountKind {
    /// A person, with a password.
    User,
    /// A script, with an API token.
    Token,
}

impl AccountKind {
    fn principal(self, name: String) -> Principal {
        if self == Self::User { Principal::User(name) } else { Principal::Token(name) }
    }
}

impl std::fmt::Display for AccountKind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(if *self == Self::User { "user" } else { "token" })
    }
}

/// A local user or an API token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Which of the two it is.
    pub kind: AccountKind,
    /// In lower case.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// When it was added.
    pub created: Timestamp,
    /// Argon2id for a password, and SHA-256 for a token.
    hash: String,
}

impl Account {
    /// It changes with the password or the role, and reveals nothing of the password.
    pub fn revision(&self) -> String {
        derived("account", &format!("{} {} {} {}", self.kind, self.name, self.role, self.hash))
    }

    /// How a department names it.
    pub fn principal(&self) -> Principal {
        self.kind.principal(self.name.clone())
    }

    /// A token does not count, since nobody can sign in with one.
    fn can_run_the_archive(&self) -> bool {
        self.kind == AccountKind::User && self.role == Role::Curator
    }
}

/// Why the accounts were not changed.
#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    /// The name is empty, too long, or has other characters.
    #[error("a name has 1 to {MAX_NAME_CHARS} letters, digits and signs out of . _ - + @")]
    BadName,
    /// The password is too short or too long.
    #[error("a password has at least {MIN_PASSWORD_CHARS} characters, and at most {MAX_PASSWORD_BYTES} bytes")]
    BadPassword,
    /// The name is in use.
    #[error("there is a {0} named {1} already")]
    Taken(AccountKind, String),
    /// There is no such account.
    #[error("there is no {0} named {1}")]
    Unknown(AccountKind, String),
    /// The account is no longer at the revision that was given.
    #[error("the password of {0} has been changed since this form was loaded; if it needs another, set it again")]
    ChangedMeanwhile(String),
    /// Nobody could run the archive without this account.
    #[error(
        "{0} is the last curator; first make another (yearbook user add NAME --curator), or lock this one out with a \
        new password (yearbook user password {0})"
    )]
    LastCurator(String),
    /// The link for the first curator is of no more use.
    #[error("there is a curator already")]
    NotTheFirst,
    /// The change could not be written.
    #[error(transparent)]
    Storage(#[from] Error),
}

/// All local accounts and tokens. Each change is checked and saved under one lock.
pub struct Accounts {
    audit: Arc<AuditTrail>,
    rules: Arc<RuleBook>,
    path: PathBuf,
    all: Mutex<Vec<Account>>,
    /// The link for the first curator has been used.
    has_made_the_first: AtomicBool,
}

impl Accounts {
    pub(crate) fn open(folder: &DataFolder, audit: Arc<AuditTrail>, rules: Arc<RuleBook>) -> Result<Self> {
        let path = folder.custody().join("accounts.json");
        Ok(Self { audit, rules, all: Mutex::new(durable::read_json(&path)?), path, has_made_the_first: false.into() })
    }

    /// After a restore.
    pub(crate) fn read_again(&self) -> Result<()> {
        let mut all = self.all.lock();
        durable::read_json(&self.path).map(|read| *all = read)
    }

    /// In the order in which they were added.
    pub fn list(&self, kind: AccountKind) -> Vec<Account> {
        self.all.lock().iter().filter(|account| account.kind == kind).cloned().collect()
    }

    /// Whether a curator can sign in with a local account.
    pub fn has_a_curator(&self) -> bool {
        self.all.lock().iter().any(Account::can_run_the_archive)
    }

    /// Whether the link that makes the first curator can still be used.
    pub fn awaits_the_first_curator(&self) -> bool {
        !self.has_a_curator() && !self.has_made_the_first.load(Ordering::Relaxed)
    }

    /// The name may be in any letter case.
    pub fn named(&self, kind: AccountKind, name: &str) -> Option<Account> {
        let all = self.all.lock();
        position_of(&all, kind, name).ok().map(|position| all[position].clone())
    }

    /// Whether an account is still there as it was, with the same role and password.
    pub fn has(&self, account: &Account) -> bool {
        self.all.lock().contains(account)
    }

    /// Makes an account that signs in with a password. `by` is for the audit trail, here and below.
    pub fn add_user(&self, name: &str, role: Role, password: &str, by: &str) -> Result<Account, AccountError> {
        self.add(AccountKind::User, name, role, hash_password(password)?, by, |_| Ok(()))
    }

    /// Of several calls at once, only one succeeds.
    pub fn add_the_first_curator(&self, name: &str, password: &str) -> Result<Account, AccountError> {
        let is_the_first = |all: &[Account]| match all.iter().any(Account::can_run_the_archive) {
            true => Err(AccountError::NotTheFirst),
            false => Ok(()),
        };
        self.add(
            AccountKind::User,
            name,
            Role::Curator,
            hash_password(password)?,
            "the first curator's link",
            is_the_first,
        )
        .inspect(|_| self.has_made_the_first.store(true, Ordering::Relaxed))
    }

    /// Also gives the token, which cannot be had again.
    pub fn add_token(&self, name: &str, role: Role, by: &str) -> Result<(Account, String), AccountError> {
        let token = format!("yb_{}", new_secret());
        self.add(AccountKind::Token, name, role, hash_of(&token), by, |_| Ok(())).map(|account| (account, token))
    }

    fn add(
        &self,
        kind: AccountKind,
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
        if self.named(kind, &name).is_none() {
            self.leave_departments(kind, &name, by)?;
        }
        let account = Account { kind, name: name.clone(), role, created: Timestamp::now(), hash };
        self.change(AuditEntry::new(by, &format!("{kind} add"), &name).with_detail(role.to_string()), |all| {
            check(all)?;
            position_of(all, kind, &name).map_or(Ok(()), |_| Err(AccountError::Taken(kind, name.clone())))?;
            all.push(account.clone());
            Ok(account)
        })
    }

    /// The last curator stays, unless an identity provider or a proxy can supply curators.
    pub fn remove(
        &self,
        kind: AccountKind,
        name: &str,
        has_external_curators: bool,
        by: &str,
    ) -> Result<(), AccountError> {
        self.change(AuditEntry::new(by, &format!("{kind} remove"), plain(name)), |all| {
            let removed = all.remove(position_of(all, kind, name)?);
            let is_the_last = removed.can_run_the_archive() && !all.iter().any(Account::can_run_the_archive);
            if is_the_last && !has_external_curators { Err(AccountError::LastCurator(removed.name)) } else { Ok(()) }
        })?;
        Ok(self.leave_departments(kind, name, by)?)
    }

    /// So that a new account inherits nothing from an earlier one of its name. While the rules are lost, accounts must
    /// still be manageable, and it does nothing.
    fn leave_departments(&self, kind: AccountKind, name: &str, by: &str) -> Result<()> {
        let (Ok(rules), principal) = (self.rules.in_force(), kind.principal(plain(name))) else { return Ok(()) };
        self.rules.change_departments(rules.rules.departments.keys(), by, |department| {
            department.curators.remove(&principal);
            department.readers.remove(&principal);
        })
    }

    /// With a `revision`, only if the account is still at it. Returns the account as it is now.
    pub fn set_password(
        &self,
        name: &str,
        password: &str,
        revision: Option<&str>,
        by: &str,
    ) -> Result<Account, AccountError> {
        let hash = hash_password(password)?;
        self.change(AuditEntry::new(by, "user password", plain(name)), |all| {
            let position = position_of(all, AccountKind::User, name)?;
            if revision.is_some_and(|revision| revision != all[position].revision()) {
                return Err(AccountError::ChangedMeanwhile(plain(name)));
            }
            all[position].hash = hash;
            Ok(all[position].clone())
        })
    }

    fn change<T>(
        &self,
        entry: AuditEntry,
        change: impl FnOnce(&mut Vec<Account>) -> Result<T, AccountError>,
    ) -> Result<T, AccountError> {
        let mut all = self.all.lock();
        let mut changed = all.clone();
        let result = change(&mut changed)?;
        self.audit.record(entry)?;
        // The draft that is written next keeps this mode.
        let draft = self.path.with_added_extension("new");
        File::create(&draft).and_then(|file| file.set_permissions(Permissions::from_mode(0o600))).at(&draft)?;
        durable::write_json(&self.path, &changed)?;
        *all = changed;
        Ok(result)
    }

    /// It is slow, and as slow for a name that is not there.
    pub fn with_password(&self, name: &str, password: &str) -> Option<Account> {
        static NOBODY: LazyLock<String> = LazyLock::new(|| hash_password(&new_secret()).unwrap_or_default());
        let user = self.named(AccountKind::User, name);
        let hash = user.as_ref().map_or(&*NOBODY, |user| &user.hash);
        Argon2::default().verify_password(password.as_bytes(), hash.as_str()).ok().and(user)
    }

    /// The account that a token belongs to.
    pub fn with_token(&self, token: &str) -> Option<Account> {
        let hash = hash_of(token);
        self.all.lock().iter().find(|account| account.kind == AccountKind::Token && account.hash == hash).cloned()
    }
}

/// A generated password, of 100 random bits.
pub fn new_password() -> String {
    new_secret()[..20].into()
}

/// A name as it is stored: trimmed, and in lower case.
pub fn plain(name: &str) -> String {
    name.trim().to_lowercase()
}

fn position_of(all: &[Account], kind: AccountKind, name: &str) -> Result<usize, AccountError> {
    let name = plain(name);
    all.iter().position(|account| account.kind == kind && account.name == name).ok_or(AccountError::Unknown(kind, name))
}

fn hash_password(password: &str) -> Result<String, AccountError> {
    let fits = password.chars().count() >= MIN_PASSWORD_CHARS && password.len() <= MAX_PASSWORD_BYTES;
    let hash = fits.then(|| Argon2::default().hash_password(password.as_bytes()).ok()).flatten();
    hash.map(|hash| hash.to_string()).ok_or(AccountError::BadPassword)
}
