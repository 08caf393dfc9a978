//! Who has signed in. Sessions live in memory, so a restart signs everyone out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::accounts::{Account, Accounts, Kind};
use super::{Role, hash_of, new_secret};

const LIFETIME: Duration = Duration::from_secs(12 * 3600);
/// A ticket stands in a URL, and so in logs. It is handed out for half of this.
const TICKET_LIFETIME: Duration = Duration::from_secs(30 * 60);
/// Past this, the oldest end early.
const MAX_SESSIONS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    /// As the audit trail gives it.
    pub name: String,
    pub role: Role,
    /// Unless another system vouches for them.
    pub account: Option<Account>,
}

impl From<Account> for Identity {
    fn from(account: Account) -> Self {
        let name = if account.kind == Kind::Token { format!("token {}", account.name) } else { account.name.clone() };
        Self { name, role: account.role, account: Some(account) }
    }
}

pub struct Session {
    pub identity: Identity,
    /// What a form must carry.
    pub form_token: String,
    /// The second origin's cookie.
    pub pass: String,
    /// The last one that was handed out.
    ticket: Mutex<Option<(String, Instant)>>,
    ends: Instant,
}

/// What a secret is good for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Use {
    /// The first origin's cookie.
    Session,
    Pass,
    Ticket,
    /// No secret: the name of someone who shows who they are with each request.
    Standing,
}

/// With the time at which its secret ends.
type Entry = (Arc<Session>, Instant);

pub struct Sessions {
    accounts: Arc<Accounts>,
    by_secret: Mutex<HashMap<(Use, String), Entry>>,
}

impl Sessions {
    pub fn new(accounts: Arc<Accounts>) -> Self {
        Self { accounts, by_secret: Mutex::default() }
    }

    /// Gives the secret for its cookie.
    pub fn begin(&self, identity: Identity) -> String {
        let secret = new_secret();
        self.insert(Use::Session, &secret, identity);
        secret
    }

    /// For a proxy's user or a token, which need a form token and a ticket like anyone else.
    pub fn standing(&self, identity: Identity) -> Arc<Session> {
        let known = self.find(Use::Standing, &identity.name).filter(|session| session.identity == identity);
        known.unwrap_or_else(|| self.insert(Use::Standing, &identity.name.clone(), identity))
    }

    fn insert(&self, purpose: Use, secret: &str, identity: Identity) -> Arc<Session> {
        let ends = Instant::now() + LIFETIME;
        let session = Arc::new(Session {
            identity,
            form_token: new_secret(),
            pass: new_secret(),
            ticket: Mutex::default(),
            ends,
        });
        let mut all = self.by_secret.lock();
        let earliest =
            Instant::now() + if all.len() > 2 * MAX_SESSIONS { LIFETIME.mul_f32(0.99) } else { Duration::ZERO };
        all.retain(|_, (_, ends)| *ends > earliest);
        all.extend(
            [(purpose, secret), (Use::Pass, &session.pass)]
                .map(|(purpose, secret)| ((purpose, hash_of(secret)), (session.clone(), ends))),
        );
        session
    }

    /// A session ends when its account is removed or gets another password.
    pub fn find(&self, purpose: Use, secret: &str) -> Option<Arc<Session>> {
        let (session, ends) = self.by_secret.lock().get(&(purpose, hash_of(secret)))?.clone();
        let is_valid =
            ends > Instant::now() && session.identity.account.as_ref().is_none_or(|account| self.accounts.has(account));
        is_valid.then_some(session)
    }

    pub fn ticket(&self, session: &Arc<Session>) -> String {
        let mut last = session.ticket.lock();
        last.take_if(|(_, made)| made.elapsed() > TICKET_LIFETIME / 2);
        let (ticket, _) = last.get_or_insert_with(|| {
            let (ticket, ends) = (new_secret(), session.ends.min(Instant::now() + TICKET_LIFETIME));
            self.by_secret.lock().insert((Use::Ticket, hash_of(&ticket)), (session.clone(), ends));
            (ticket, Instant::now())
        });
        ticket.clone()
    }

    /// For when the rules by which another system's word is taken have changed.
    pub fn end_those_vouched_for(&self) {
        self.by_secret.lock().retain(|_, (own, _)| own.identity.account.is_some());
    }

    /// With its pass and its tickets.
    pub fn end(&self, session: &Arc<Session>) {
        self.by_secret.lock().retain(|_, (own, _)| !Arc::ptr_eq(own, session));
    }
}
