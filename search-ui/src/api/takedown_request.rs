//! A curator's request about takedowns. The admin page and the API share it.

use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::{Effect, Hosts, UrlPattern};
use yearbook_archive::access::takedown::{Preview, TakedownOrder, UnhideOrder, UnhideOutcome};
use yearbook_archive::archive::Archive;
use yearbook_formats::time::Period;

use crate::http::error::HttpError;

/// Erasure is not here: it is only a command, which needs the data folder's own permissions.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TakedownAction {
    Preview,
    Hide,
    Unhide,
    /// Lifts an erasure's ban on crawls.
    Allow,
    Release,
    /// Opens an intranet to all who have an account.
    Grant,
    Withhold,
    /// Places a legal hold.
    Hold,
    Unhold,
}

/// A field that is empty counts as not given.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TakedownRequest {
    pub action: TakedownAction,
    /// For a release, the hosts.
    pub url: String,
    #[serde(default)]
    pub from: String,
    #[serde(default)]
    pub to: String,
    #[serde(default)]
    pub until: String,
    #[serde(default)]
    pub copies: bool,
    /// The id of the one rule that is to be lifted.
    #[serde(default)]
    pub rule: String,
    #[serde(default)]
    pub reason: String,
}

/// The result of a request, as the API returns it.
#[derive(Serialize)]
#[serde(untagged)]
pub enum TakedownResult {
    Listed {
        /// The id of the rule, if one was made.
        #[serde(skip_serializing_if = "Option::is_none")]
        rule: Option<String>,
        /// As it was understood.
        url: String,
        /// In sentences.
        outcome: Vec<String>,
        #[serde(flatten)]
        preview: Box<Preview>,
    },
    Lifted(UnhideOutcome),
    Done {},
    Withheld {
        /// The other releases that open some or all of the hosts.
        still_released: Vec<String>,
    },
}

impl TakedownRequest {
    /// Validates and executes the request. `by` is the name for the audit trail.
    pub fn execute(&self, archive: &Archive, by: &str) -> Result<TakedownResult, HttpError> {
        self.check_fields()?;
        let (reason, period) = (self.reason.trim(), Period::between(Some(&self.from), Some(&self.to))?);
        let hosts = || self.url.parse::<Hosts>().map_err(HttpError::bad_request);
        let urls = || {
            self.url
                .parse::<UrlPattern>()
                .map(|input| archive.takedowns.meant_by(&input))
                .map_err(HttpError::bad_request)
        };
        let no_such_rule = || HttpError::bad_request(format!("there is no such rule for {}", self.url));
        match self.action {
            TakedownAction::Release => {
                Ok(archive.takedowns.release(&hosts()?, by, reason).map(|()| TakedownResult::Done {})?)
            }
            TakedownAction::Grant => {
                archive.takedowns.grant(&hosts()?, by, reason)?.then_some(()).ok_or_else(no_such_rule)?;
                Ok(TakedownResult::Done {})
            }
            TakedownAction::Withhold => {
                archive.takedowns.withhold(&hosts()?, by, reason)?.then_some(()).ok_or_else(no_such_rule)?;
                Ok(TakedownResult::Withheld { still_released: still_released(archive, &hosts()?)? })
            }
            TakedownAction::Allow => {
                archive.takedowns.allow_crawls(&urls()?, by, reason)?.then_some(()).ok_or_else(no_such_rule)?;
                Ok(TakedownResult::Done {})
            }
            TakedownAction::Hold => Ok(archive.rules.hold(&urls()?, by, reason).map(|()| TakedownResult::Done {})?),
            TakedownAction::Unhold => {
                archive.rules.unhold(&urls()?, by, reason)?.then_some(TakedownResult::Done {}).ok_or_else(no_such_rule)
            }
            TakedownAction::Unhide => {
                let period = Some(period).filter(|_| !self.from.is_empty() || !self.to.is_empty());
                let lift =
                    UnhideOrder { urls: urls()?, period, id: Some(self.rule.clone()).filter(|id| !id.is_empty()) };
                archive.takedowns.unhide(&lift, by, reason)?.then_some(()).ok_or_else(no_such_rule)?;
                Ok(TakedownResult::Lifted(archive.takedowns.shown(&lift.urls)?))
            }
            TakedownAction::Preview | TakedownAction::Hide => {
                let effect = Effect::hiding(Some(self.until.trim()).filter(|date| !date.is_empty()))?;
                let order = TakedownOrder { urls: urls()?, period, with_copies: self.copies };
                let (preview, is_meant) = (archive.takedowns.preview(&order)?, self.action == TakedownAction::Hide);
                let rule =
                    is_meant.then(|| archive.takedowns.take_down(&order, &preview, effect, by, reason)).transpose()?;
                let outcome = preview.outcome(&order, effect, reason, is_meant);
                Ok(TakedownResult::Listed { rule, url: order.urls.to_string(), outcome, preview: preview.into() })
            }
        }
    }

    /// Rejects a field that the action would ignore, since its sender expects something that will not happen.
    fn check_fields(&self) -> Result<(), HttpError> {
        let (taken, action): (&[&str], _) = match self.action {
            TakedownAction::Preview => (&["from", "to", "until", "copies"], "preview"),
            TakedownAction::Hide => (&["from", "to", "until", "copies"], "hide"),
            TakedownAction::Unhide => (&["from", "to", "rule"], "unhide"),
            TakedownAction::Allow => (&[], "allow"),
            TakedownAction::Release => (&[], "release"),
            TakedownAction::Grant => (&[], "grant"),
            TakedownAction::Withhold => (&[], "withhold"),
            TakedownAction::Hold => (&[], "hold"),
            TakedownAction::Unhold => (&[], "unhold"),
        };
        let texts = [("from", &self.from), ("to", &self.to), ("until", &self.until), ("rule", &self.rule)];
        let given = texts.into_iter().filter(|(_, value)| !value.trim().is_empty()).map(|(name, _)| name);
        if let Some(name) = given.chain(self.copies.then_some("copies")).find(|name| !taken.contains(name)) {
            return Err(HttpError::bad_request(format!("the action {action} takes no field {name}")));
        }
        if self.reason.trim().is_empty()
            && matches!(
                self.action,
                TakedownAction::Hide
                    | TakedownAction::Allow
                    | TakedownAction::Grant
                    | TakedownAction::Release
                    | TakedownAction::Hold
            )
        {
            return Err(HttpError::bad_request("a reason is needed, for the audit trail"));
        }
        Ok(())
    }
}

/// The releases that open any of some hosts.
pub fn still_released(archive: &Archive, hosts: &Hosts) -> Result<Vec<String>, HttpError> {
    Ok(archive.rules.in_force()?.releases_of(hosts).map(|release| release.hosts.to_string()).collect())
}
