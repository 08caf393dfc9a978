//! Questions about many pages at once. Each is answered from the index through a [`View`](crate::View), and reads no WARC.
//!
//! A count that is cut short would mislead, so past its time a question fails with [`TooBroad`](crate::Error::TooBroad).

mod cloud;
mod graph;
mod neighbourhood;
mod referrers;
mod statistics;
mod trends;

use std::time::Duration;

use crate::Type;
use crate::search::{Budget, Filter, Query};
pub use cloud::{Cloud, Word};
pub use graph::{Edge, node_name};
pub use neighbourhood::{Neighbourhood, Node};
pub use referrers::Referrer;
pub use statistics::Tally;
pub use trends::{Point, Trends};

fn budget() -> Budget {
    Budget::lasting(Duration::from_secs(45))
}

/// The pages and documents that match some queries, on a host and its subdomains or anywhere.
fn pages(host: Option<&str>, query: Option<Query>) -> Query {
    let kinds = [Type::Html, Type::Text, Type::Pdf, Type::Word, Type::Excel, Type::Powerpoint];
    let for_reading = Query::Any(kinds.map(|kind| Query::Filter(Filter::Type(kind))).into());
    let host = host.map(|host| Query::Filter(Filter::Host(host.into())));
    Query::All(query.into_iter().chain(host).chain([for_reading]).collect())
}
