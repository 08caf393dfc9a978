//! The HTTP building blocks of every handler: what a request says, and the kinds of response.
//!
//! Nothing here knows who the caller is or reads the archive.

pub(crate) mod csp;
pub(crate) mod date_field;
pub(crate) mod error;
pub(crate) mod form;
pub mod links;
pub mod origin;
pub(crate) mod page;
pub(crate) mod paging;
pub(crate) mod query;
pub(crate) mod request;
pub(crate) mod search_form;
pub(crate) mod stamp;
pub(crate) mod wayback;
