//! Who may see what: takedown rules, accounts, the audit trail, and the view that has the rules applied.

pub mod accounts;
pub mod audit;
pub(crate) mod coverage;
mod filter;
mod marked;
mod pieces;
pub mod rules;
pub mod screenshots;
pub mod secrets;
pub mod takedown;
pub(crate) mod text_index;
pub mod view;
pub mod watches;
