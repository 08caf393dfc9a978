//! Questions that readers ask. Each is a function of a [`View`](crate::access::view::View), so none can see what is taken down.

pub mod changes;
pub mod compare;
pub mod evidence;
pub mod history;
pub mod listing;
pub mod plain_text;
pub(crate) mod proof;
pub mod research;
pub mod resources;
pub mod search;
pub mod site_tree;
pub mod unreadable;
pub(crate) mod variants;
