//! Departments: the people whom one collection is handed to.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::RuleBook;
use crate::access::audit::AuditEntry;
use crate::error::Result;

const MAX_PRINCIPAL_CHARS: usize = 500;

/// A person, a script or a group, as a department names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Principal {
    /// A local account, written as its name.
    User(String),
    /// An API token, written `token:NAME`.
    Token(String),
    /// The name that a proxy sends, or a provider's subject, written `login:NAME`.
    Login(String),
    /// A group that a proxy or a provider sends, written `group:NAME`.
    Group(String),
    /// Whoever has signed in, written `*`.
    Everyone,
}

/// Who curates and reads one collection, besides the archive's curators.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Department {
    /// They run the collection, and see all that it has captured.
    pub curators: BTreeSet<Principal>,
    /// They see all that it has captured, on intranets too.
    pub readers: BTreeSet<Principal>,
    /// Nobody else sees any of its captures.
    #[serde(rename = "restricted")]
    pub is_restricted: bool,
    /// The e-mail addresses that get the messages about its crawls.
    pub alerts: BTreeSet<String>,
    /// Lines of a seed list. Its curators may add seeds within these, and within the seeds that it has.
    pub sites: BTreeSet<String>,
}

impl Department {
    /// As the audit trail calls a change.
    pub(super) const ACTION: &str = "department";
    const RESTRICTED: &str = "restricted";

    /// What is left when only the restriction is known.
    pub(crate) fn closed() -> Self {
        Self { is_restricted: true, ..Self::default() }
    }

    /// The most that is safe to assume of one that the audit trail describes.
    pub(super) fn as_recorded(entry: &AuditEntry) -> Self {
        Self { is_restricted: entry.detail.starts_with(Self::RESTRICTED), ..Self::default() }
    }

    /// Whether someone who is known by these principals is among its curators.
    pub fn is_curated_by(&self, principals: &[Principal]) -> bool {
        principals.iter().any(|own| self.curators.contains(own))
    }

    /// Whether they are among its curators or its readers.
    pub fn is_read_by(&self, principals: &[Principal]) -> bool {
        self.is_curated_by(principals) || principals.iter().any(|own| self.readers.contains(own))
    }
}

impl RuleBook {
    /// Replaces a collection's department, unless that is no longer `old`. Returns whether it was. The default stands
    /// for none.
    pub fn set_department(&self, collection: &str, old: &Department, new: Department, by: &str) -> Result<bool> {
        let mut is_current = false;
        self.change(|rules| {
            is_current = rules.departments.remove(collection).unwrap_or_default() == *old;
            let entry = AuditEntry::new(by, Department::ACTION, collection).with_detail(new.to_string());
            let is_a_change = is_current && new != *old;
            rules.departments.extend((new != Department::default()).then(|| (collection.into(), new)));
            is_a_change.then_some(entry)
        })?;
        Ok(is_current)
    }

    /// Changes each department, and records those that differ afterwards.
    pub(crate) fn change_departments<'a>(
        &self,
        collections: impl IntoIterator<Item = &'a String>,
        by: &str,
        change: impl Fn(&mut Department),
    ) -> Result<()> {
        for collection in collections {
            loop {
                let old = self.in_force()?.rules.departments.get(collection).cloned().unwrap_or_default();
                let mut new = old.clone();
                change(&mut new);
                if new == old || self.set_department(collection, &old, new, by)? {
                    break;
                }
            }
        }
        Ok(())
    }
}

impl FromStr for Principal {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let typed = typed.trim();
        let (kind, name) = typed.split_once(':').map_or(("user", typed), |(kind, name)| (kind.trim(), name.trim()));
        let shown: String = typed.chars().take(MAX_PRINCIPAL_CHARS).collect();
        match &*kind.to_lowercase() {
            _ if typed == "*" => Ok(Self::Everyone),
            _ if name.is_empty() || name == "*" => Err(format!("{shown:?} needs a name")),
            _ if shown != typed || name.contains(char::is_control) => Err(format!("{shown:?} cannot be a name")),
            "user" => Ok(Self::User(name.to_lowercase())),
            "token" => Ok(Self::Token(name.to_lowercase())),
            "login" => Ok(Self::Login(name.into())),
            "group" => Ok(Self::Group(name.into())),
            _ => Err(format!("{shown:?} is not understood; write a user's name, group:NAME, login:NAME or token:NAME")),
        }
    }
}

impl TryFrom<String> for Principal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Principal> for String {
    fn from(principal: Principal) -> Self {
        principal.to_string()
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(name) => out.write_str(name),
            Self::Token(name) => write!(out, "token:{name}"),
            Self::Login(name) => write!(out, "login:{name}"),
            Self::Group(name) => write!(out, "group:{name}"),
            Self::Everyone => out.write_str("*"),
        }
    }
}

impl fmt::Display for Department {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.is_restricted { Self::RESTRICTED } else { "not restricted" })?;
        let [curators, readers] =
            [&self.curators, &self.readers].map(|all| all.iter().map(Principal::to_string).collect());
        let [alerts, sites] = [&self.alerts, &self.sites].map(|all| Vec::from_iter(all.clone()));
        [("curators", curators), ("readers", readers), ("alerts", alerts), ("sites", sites)]
            .into_iter()
            .filter(|(_, items)| !items.is_empty())
            .try_for_each(|(label, items)| write!(out, "; {label}: {}", items.join(", ")))
    }
}
