//! What every handler needs from HTTP.

pub mod error;
pub mod form;
pub mod links;
pub mod query;
pub mod search_form;
pub mod wayback;
