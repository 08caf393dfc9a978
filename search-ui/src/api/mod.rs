//! What programs read: the CDX server API, Memento, search and curating as JSON, takedowns, health and metrics.
//!
//! CDX and Memento respond for exactly the URL that is requested, with no fuzzy matching.

pub mod cdx;
pub mod curating;
pub mod memento;
pub mod monitoring;
pub mod search;
pub mod takedown_request;
pub mod takedowns;
