//! Local accounts and API tokens, in `custody/accounts.json`. It holds hashes, and no secret itself.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_archive::{Act, Archive, At, Timestamp, durable};

use super::{Role, hash_of, new_secret};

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
    #[error(transparent)]
    Storage(#[from] yearbook_archive::Error),
}

pub struct Accounts {
    archive: Arc<Archive>,
    path: PathBuf,
    all: Mutex<Vec<Account>>,
}

impl Accounts {
    pub fn open(archive: Arc<Archive>) -> yearbook_archive::Result<Self> {
        let path = archive.folder().custody().join("accounts.json");
        Ok(Self { archive, all: Mutex::new(durable::read_json(&path)?), path })
    }

    /// After a restore.
    pub fn read_again(&self) -> yearbook_archive::Result<()> {
        let mut all = self.all.lock();
        durable::read_json(&self.path).map(|read| *all = read)
    }

    pub fn list(&self, kind: Kind) -> Vec<Account> {
        self.all.lock().iter().filter(|account| account.kind == kind).cloned().collect()
    }

    pub fn has_a_curator(&self) -> bool {
        self.list(Kind::User).iter().any(|user| user.role == Role::Curator)
    }

    /// Whether an account is still there as it was, with the same role and password.
    pub(crate) fn has(&self, account: &Account) -> bool {
        self.all.lock().contains(account)
    }

    pub fn add_user(&self, name: &str, role: Role, password: &str, by: &str) -> Result<Account, AccountError> {
        self.add(Kind::User, name, role, hash_password(password)?, by)
    }

    /// Gives the token, which cannot be had again.
    pub fn add_token(&self, name: &str, role: Role, by: &str) -> Result<String, AccountError> {
        let token = format!("yb_{}", new_secret());
        self.add(Kind::Token, name, role, hash_of(&token), by).map(|_| token)
    }

    fn add(&self, kind: Kind, name: &str, role: Role, hash: String, by: &str) -> Result<Account, AccountError> {
        let name = plain(name);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count())
            || !name.chars().all(|c| c.is_alphanumeric() || "._-+@".contains(c))
        {
            return Err(AccountError::BadName);
        }
        let account = Account { kind, name: name.clone(), role, created: Timestamp::now(), hash };
        self.change(Act::new(by, &format!("{kind} add"), &name).with_detail(role.to_string()), |all| {
            place_of(all, kind, &name).map_or(Ok(()), |_| Err(AccountError::Taken(kind, name.clone())))?;
            all.push(account.clone());
            Ok(())
        })?;
        Ok(account)
    }

    pub fn remove(&self, kind: Kind, name: &str, by: &str) -> Result<(), AccountError> {
        self.change(Act::new(by, &format!("{kind} remove"), plain(name)), |all| {
            place_of(all, kind, name).map(|place| _ = all.remove(place))
        })
    }

    pub fn set_password(&self, name: &str, password: &str, by: &str) -> Result<(), AccountError> {
        let hash = hash_password(password)?;
        self.change(Act::new(by, "user password", plain(name)), |all| {
            place_of(all, Kind::User, name).map(|place| all[place].hash = hash)
        })
    }

    fn change(
        &self,
        act: Act,
        change: impl FnOnce(&mut Vec<Account>) -> Result<(), AccountError>,
    ) -> Result<(), AccountError> {
        let mut all = self.all.lock();
        let mut changed = all.clone();
        change(&mut changed)?;
        self.archive.record_act(act)?;
        // The draft that is written next keeps this mode.
        let draft = self.path.with_added_extension("new");
        File::create(&draft).and_then(|file| file.set_permissions(Permissions::from_mode(0o600))).at(&draft)?;
        durable::write_json(&self.path, &changed)?;
        *all = changed;
        Ok(())
    }

    /// It is slow, and as slow for a name that is not there.
    pub(crate) fn with_password(&self, name: &str, password: &str) -> Option<Account> {
        static NOBODY: LazyLock<String> = LazyLock::new(|| hash_password(&new_secret()).unwrap_or_default());
        let user = self.list(Kind::User).into_iter().find(|user| user.name == plain(name));
        let hash = user.as_ref().map_or(&*NOBODY, |user| &user.hash);
        Argon2::default().verify_password(password.as_bytes(), hash.as_str()).ok().and(user)
    }

    pub(crate) fn with_token(&self, token: &str) -> Option<Account> {
        let hash = hash_of(token);
        self.all.lock().iter().find(|account| account.kind == Kind::Token && account.hash == hash).cloned()
    }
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
