//! Makes the forms that change accounts idempotent, so that a double click or a reload changes nothing more.
//!
//! The first submission creates a receipt, which the same form from the same session gets again. A generated password
//! or token is in the receipt, in memory only, for the page that the form redirects to.

use std::collections::VecDeque;

use parking_lot::Mutex;
use yearbook_archive::access::accounts::{AccountKind, Accounts};
use yearbook_archive::access::secrets::derived;

use super::sessions::Session;
use crate::http::form::FormFields;

/// Past this, the oldest are forgotten.
const MAX_RECEIPTS: usize = 1000;

/// What a form has done to an account.
#[derive(Clone)]
pub struct Receipt {
    pub kind: AccountKind,
    pub name: String,
    /// The account's revision after the change. `None` if the form removed it.
    pub revision: Option<String>,
    /// The password or token that was generated.
    pub secret: Option<String>,
}

struct Entry {
    id: String,
    session: String,
    receipt: Receipt,
}

impl Entry {
    /// A receipt counts only while it is true, so no password is shown that has been replaced.
    fn is(&self, id: &str, session: &Session, accounts: &Accounts) -> bool {
        let Receipt { kind, name, revision, .. } = &self.receipt;
        self.id == id
            && self.session == session.id()
            && accounts.named(*kind, name).map(|account| account.revision()) == *revision
    }
}

/// The latest receipts.
#[derive(Default)]
pub struct Receipts(Mutex<VecDeque<Entry>>);

impl Receipts {
    /// Makes the change, unless this form has made it already, and returns the id of its receipt. A second submission
    /// blocks until the first is done.
    pub fn once<E>(
        &self,
        accounts: &Accounts,
        session: &Session,
        form: &FormFields,
        change: impl FnOnce() -> Result<Receipt, E>,
    ) -> Result<String, E> {
        // The id appears in a URL. With the replay token hashed in, it reveals nothing about a password in the form.
        let (id, mut all) = (derived(&form.digest(), &session.replay_token), self.0.lock());
        if !all.iter().any(|entry| entry.is(&id, session, accounts)) {
            all.push_front(Entry { receipt: change()?, id: id.clone(), session: session.id().into() });
            all.truncate(MAX_RECEIPTS);
        }
        Ok(id)
    }

    /// Only the session that sent the form gets its receipt.
    pub fn find(&self, accounts: &Accounts, session: &Session, id: &str) -> Option<Receipt> {
        self.0.lock().iter().find(|entry| entry.is(id, session, accounts)).map(|entry| entry.receipt.clone())
    }
}
