//! The second row of navigation. Its entries are declared in the table of routes.

use crate::access::permission::Permission;

/// A part of the site that has a menu of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Menu {
    /// Under "Research".
    Research,
    /// Under "Curate". Only curators see it.
    Admin,
}

/// A link in a menu.
pub struct MenuEntry {
    pub menu: Menu,
    pub label: &'static str,
    /// The entry is marked as current on this path, and on those below it.
    pub path: &'static str,
    /// Only those who have it are shown the entry.
    pub permission: Permission,
}
