//! What a curator can ask about takedowns, on the page and through the API.

use serde::Deserialize;
use yearbook_archive::{Archive, Effect, Order, Period, Preview};

use crate::problem::Problem;

/// Erasure is left to the shell, where it takes the data folder's own permissions.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Preview,
    Hide,
    Unhide,
    Release,
    Withhold,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub action: Action,
    /// For a release, the hosts.
    pub url: String,
    pub from: String,
    pub to: String,
    pub until: String,
    pub copies: bool,
    pub reason: String,
    /// The guard has checked it.
    #[serde(rename = "token")]
    _token: String,
}

impl Request {
    /// Gives the captures that it is about, if it is to hide some.
    pub fn carry_out(&self, archive: &Archive, by: &str) -> Result<Option<Preview>, Problem> {
        let reason = self.reason.trim();
        if reason.is_empty() && matches!(self.action, Action::Hide | Action::Release) {
            return Err(Problem::bad_request("a reason is needed, for the audit trail"));
        }
        let (hosts, urls) =
            (|| self.url.parse().map_err(Problem::bad_request), || self.url.parse().map_err(Problem::bad_request));
        let period = Period::between(Some(&self.from), Some(&self.to))?;
        let had_a_rule = match self.action {
            Action::Release => archive.release(&hosts()?, by, reason).map(|()| true)?,
            Action::Withhold => archive.withhold(&hosts()?, by, reason)?,
            Action::Unhide => archive.unhide(
                &urls()?,
                Some(period).filter(|_| !self.from.is_empty() || !self.to.is_empty()),
                by,
                reason,
            )?,
            Action::Preview | Action::Hide => {
                let effect = Effect::hiding(Some(self.until.trim()).filter(|date| !date.is_empty()))?;
                let order = Order { urls: urls()?, period, with_copies: self.copies };
                let preview = archive.preview(&order)?;
                if self.action == Action::Hide {
                    archive.take_down(&order, &preview, effect, by, reason)?;
                }
                return Ok(Some(preview));
            }
        };
        had_a_rule
            .then_some(None)
            .ok_or_else(|| Problem::bad_request(format!("there is no such rule for {}", self.url)))
    }
}
