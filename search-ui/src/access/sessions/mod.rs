//! Who has signed in. Sessions survive a restart, and the stored data cannot be used to sign in.
//!
//! The secrets form a one-way chain: the replay token is derived from the session cookie, and the id from the replay
//! token. Only the id is stored, so after a restart the server learns a replay token again when a browser sends it or
//! the session cookie.

mod store;
pub mod ticket;

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use yearbook_archive::access::accounts::{Account, AccountError, AccountKind, Accounts, Role};
use yearbook_archive::access::rules::Principal;
use yearbook_archive::access::secrets::{derived, new_secret};
use yearbook_archive::access::watches::{Owner, Watches};
use yearbook_formats::time::Timestamp;

use store::{Basis, Record, Store};
use ticket::Ticket;

const LIFETIME_SECONDS: u64 = 12 * 3600;
/// Past this, the oldest end early.
const MAX_SESSIONS: usize = 100_000;

/// Who someone is.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    /// As the audit trail records it.
    pub name: String,
    pub role: Role,
    /// `None` if a proxy or a provider vouches for them.
    pub account: Option<Account>,
    /// What departments can know them by.
    pub principals: Vec<Principal>,
}

impl Identity {
    /// For someone whom a proxy or a provider knows as `login`.
    pub fn vouched_for(name: String, role: Role, login: &str, groups: &[&str]) -> Self {
        let groups = groups.iter().filter_map(|group| format!("group:{group}").parse().ok());
        let principals = groups.chain(format!("login:{login}").parse().ok()).chain([Principal::Everyone]).collect();
        Self { name, role, account: None, principals }
    }
}

impl From<Account> for Identity {
    fn from(account: Account) -> Self {
        let name =
            if account.kind == AccountKind::Token { format!("token {}", account.name) } else { account.name.clone() };
        let principals = vec![account.principal(), Principal::Everyone];
        Self { name, role: account.role, account: Some(account), principals }
    }
}

/// A session that a request has proved.
pub struct Session {
    pub identity: Identity,
    /// What a form must carry.
    pub csrf_token: String,
    /// The replay origin's cookie.
    pub replay_token: String,
    record: Record,
}

impl Session {
    /// Identifies the session. It is not a secret.
    pub fn id(&self) -> &str {
        &self.record.id
    }
}

/// How a secret was presented.
#[derive(Clone, Copy)]
pub enum SecretKind {
    /// The pages origin's cookie.
    Session,
    Replay,
    Ticket,
}

struct Entry {
    record: Record,
    account: Option<Account>,
    /// `None` after a restart, until a request has shown the replay token.
    session: Option<Arc<Session>>,
    /// This session is changing its account's password, and must survive that.
    is_exempt: bool,
}

impl Entry {
    fn identity(&self) -> Identity {
        let Record { name, role, principals, .. } = self.record.clone();
        self.account.clone().map_or(Identity { name, role, account: None, principals }, Identity::from)
    }

    fn session(&mut self, replay_token: String) -> Arc<Session> {
        let known = self.session.take().unwrap_or_else(|| {
            let csrf_token = derived("form token", &self.record.key);
            Arc::new(Session { identity: self.identity(), csrf_token, replay_token, record: self.record.clone() })
        });
        self.session.insert(known).clone()
    }
}

#[derive(Default)]
struct Table {
    by_id: HashMap<String, Entry>,
    /// Oldest first. It may still list some that have ended.
    order: VecDeque<String>,
    /// The id of the latest implicit session of each name.
    implicit: HashMap<String, String>,
    /// A digest of the `[access]` settings that are in force.
    settings: String,
}

impl Table {
    fn insert(&mut self, record: Record, account: Option<Account>) -> &mut Entry {
        if record.is_implicit {
            self.implicit.insert(record.name.clone(), record.id.clone());
        }
        self.order.push_back(record.id.clone());
        let entry = Entry { record, account, session: None, is_exempt: false };
        self.by_id.entry(entry.record.id.clone()).insert_entry(entry).into_mut()
    }

    /// The implicit session of someone who has not changed since it began.
    fn implicit(&self, identity: &Identity) -> Option<&Entry> {
        let entry = self.by_id.get(self.implicit.get(&identity.name)?)?;
        (is_current(&entry.record) && entry.identity() == *identity).then_some(entry)
    }
}

/// All sessions. No method fails: a session that cannot be stored lasts until the next restart.
pub struct Sessions {
    accounts: Arc<Accounts>,
    /// They learn what a proxy or a provider says of someone at each sign-in.
    watches: Arc<Watches>,
    /// Whoever changes the table locks this first. A look-up needs only the table, so it never waits for this file.
    store: Mutex<Store>,
    table: Mutex<Table>,
}

impl Sessions {
    /// Loads the sessions that are stored in `custody`, if they are still valid under this revision of `[access]`.
    pub fn open(custody: &Path, accounts: Arc<Accounts>, watches: Arc<Watches>, access_revision: &str) -> Self {
        let (store, records) = Store::open(custody);
        let all = [AccountKind::User, AccountKind::Token].into_iter().flat_map(|kind| accounts.list(kind));
        let by_revision: HashMap<String, Account> = all.map(|account| (account.revision(), account)).collect();
        let mut table = Table::default();
        for record in records.into_iter().filter(is_current) {
            match &record.basis {
                Basis::Settings(_) => _ = table.insert(record, None),
                Basis::Account(revision) => {
                    if let Some(account) = by_revision.get(revision) {
                        table.insert(record, Some(account.clone()));
                    }
                }
            }
        }
        let sessions = Self { accounts, watches, store: store.into(), table: table.into() };
        sessions.apply_settings(access_revision);
        sessions
    }

    /// Starts a session, and returns the secret for its cookie.
    pub fn begin(&self, identity: Identity) -> String {
        let secret = new_secret();
        self.insert(&mut self.store.lock(), identity, derived("pass", &secret), new_secret(), false);
        secret
    }

    /// The session of a proxy's user or an API token. They authenticate with each request, but need a CSRF token and a
    /// ticket like anyone else.
    pub fn implicit(&self, identity: Identity) -> Arc<Session> {
        let known = || self.table.lock().implicit(&identity)?.session.clone();
        known().unwrap_or_else(|| {
            let mut store = self.store.lock();
            known().unwrap_or_else(|| {
                // No secret of theirs gives the old replay token after a restart. The old key keeps their open forms
                // valid.
                let key = self.table.lock().implicit(&identity).map(|entry| entry.record.key.clone());
                self.insert(&mut store, identity.clone(), new_secret(), key.unwrap_or_else(new_secret), true)
            })
        })
    }

    fn insert(
        &self,
        store: &mut Store,
        identity: Identity,
        replay_token: String,
        key: String,
        is_implicit: bool,
    ) -> Arc<Session> {
        let vouched_for = Owner::of(identity.role, &identity.principals).filter(|_| identity.account.is_none());
        if let Some(Err(error)) = vouched_for.map(|owner| self.watches.refresh(&owner)) {
            tracing::warn!("{error}");
        }
        let (mut table, Identity { name, role, account, principals }) = (self.table.lock(), identity);
        let mut evicted = Vec::new();
        while table.by_id.len() >= MAX_SESSIONS
            && let Some(oldest) = table.order.pop_front()
        {
            table.by_id.remove(&oldest);
            evicted.push(oldest);
        }
        let basis = match &account {
            Some(account) => Basis::Account(account.revision()),
            None => Basis::Settings(table.settings.clone()),
        };
        let (id, began) = (id_of(&replay_token), Timestamp::now());
        let record = Record { id, key, began, name, role, principals, basis, is_implicit };
        let session = table.insert(record, account).session(replay_token);
        drop(table);
        store.remove(&evicted);
        store.add(&session.record);
        session
    }

    /// `None` if the session has expired or ended. It ends when its account is removed or gets another password.
    pub fn find(&self, purpose: SecretKind, secret: &str) -> Option<Arc<Session>> {
        let mut table = self.table.lock();
        let replay_token = match purpose {
            SecretKind::Session => derived("pass", secret),
            SecretKind::Replay => secret.into(),
            SecretKind::Ticket => {
                let ticket = Ticket::parse(secret)?;
                ticket.replay_token(&table.by_id.get(ticket.id)?.record)?
            }
        };
        let entry = table.by_id.get_mut(&id_of(&replay_token)).filter(|entry| is_current(&entry.record))?;
        let is_valid = entry.is_exempt || entry.account.as_ref().is_none_or(|account| self.accounts.has(account));
        is_valid.then(|| entry.session(replay_token))
    }

    /// A short-lived value for a URL, which hands the replay token to the replay origin.
    pub fn ticket(&self, session: &Session) -> String {
        ticket::issue(&session.record, &session.replay_token)
    }

    /// Runs a change of the session's own password. That ends all sessions of the account but this one.
    pub fn change_own_password(
        &self,
        session: &Session,
        change: impl FnOnce() -> Result<Account, AccountError>,
    ) -> Result<Account, AccountError> {
        self.table.lock().by_id.entry(session.id().into()).and_modify(|entry| entry.is_exempt = true);
        let changed = change();
        let (mut store, mut table) = (self.store.lock(), self.table.lock());
        let Some(entry) = table.by_id.get_mut(session.id()) else { return changed };
        entry.is_exempt = false;
        let account = changed?;
        (entry.record.basis, entry.account, entry.session) =
            (Basis::Account(account.revision()), Some(account.clone()), None);
        let record = entry.record.clone();
        drop(table);
        store.remove(std::slice::from_ref(&record.id));
        store.add(&record);
        Ok(account)
    }

    /// Puts a revision of `[access]` in force, and ends the sessions that another system vouched for under any other.
    pub fn apply_settings(&self, access_revision: &str) {
        let (mut store, mut table) = (self.store.lock(), self.table.lock());
        let settings = derived("settings", access_revision);
        let is_outdated =
            |entry: &Entry| matches!(&entry.record.basis, Basis::Settings(revision) if *revision != settings);
        let ended: Vec<String> = table.by_id.extract_if(|_, entry| is_outdated(entry)).map(|(id, _)| id).collect();
        table.settings = settings;
        drop(table);
        store.remove(&ended);
    }

    /// Whether this revision of `[access]` is still in force.
    pub fn has_settings(&self, access_revision: &str) -> bool {
        self.table.lock().settings == derived("settings", access_revision)
    }

    /// Ends a session, with its replay token and its tickets. The file has been updated when this returns.
    pub fn end(&self, session: &Session) {
        let mut store = self.store.lock();
        self.table.lock().by_id.remove(session.id());
        store.remove(&[session.id().into()]);
    }

    /// Drops expired sessions, and rewrites the file if it lacks some or is mostly blank lines.
    pub fn maintain(&self) {
        let (mut store, mut table) = (self.store.lock(), self.table.lock());
        let Table { by_id, order, implicit, .. } = &mut *table;
        by_id.retain(|_, entry| is_current(&entry.record));
        order.retain(|id| by_id.contains_key(id));
        implicit.retain(|_, id| by_id.contains_key(id));
        if store.needs_rewriting(by_id.len()) {
            let records: Vec<Record> = order.iter().map(|id| by_id[id].record.clone()).collect();
            drop(table);
            store.rewrite(&records);
        }
    }
}

fn id_of(replay_token: &str) -> String {
    derived("id", replay_token)
}

/// A session that began while the clock was far ahead does not last until that time comes.
fn is_current(record: &Record) -> bool {
    Timestamp::now().0.abs_diff(record.began.0) < LIFETIME_SECONDS
}
