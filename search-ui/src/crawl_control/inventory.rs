//! The inventory, as the pages and `yearbook hosts` show it.

use serde::Serialize;
use yearbook_archive::query::research::MentionedHost;

/// A host that archived pages link to or load from.
#[derive(Serialize)]
pub struct InventoryHost {
    /// What those pages say of it.
    #[serde(flatten)]
    pub mentioned: MentionedHost,
    /// What the seeds and the curators make of it.
    pub standing: HostStanding,
    /// Only the latest month's captures name it.
    pub is_new: bool,
}

/// In the order of the inventory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HostStanding {
    /// It is not in scope, and its name is like a seed's.
    Likely,
    /// It is not in scope.
    Other,
    /// A collection crawls its home page.
    InScope,
    /// A curator has ignored or excluded it.
    Ignored,
}

impl HostStanding {
    /// What people call it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Likely => "Likely campus",
            Self::Other => "Other",
            Self::InScope => "In scope",
            Self::Ignored => "Ignored",
        }
    }
}

impl InventoryHost {
    /// `Gone`, `New` or neither.
    pub fn change(&self) -> Option<&'static str> {
        if self.mentioned.is_gone { Some("Gone") } else { self.is_new.then_some("New") }
    }
}
