//! What the browser may do in a page: which controls it clicks, and which of the page's requests are passed on.
//!
//! The helper finds the controls that look as if they reveal content. These rules have the last word, and refuse whatever
//! could change something on a server or count a visit.

mod analytics;
mod graphql;
mod labels;
mod names;
mod posts;

pub use analytics::is_analytics;
pub use graphql::is_a_mutation_by_get;
pub use labels::may_click;
pub use posts::{Post, Refusal};

#[cfg(test)]
mod tests;
