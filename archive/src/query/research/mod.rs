//! Questions about many pages at once. Each is answered from the index through a [`View`](crate::access::view::View), and reads no WARC.
//!
//! A count that is cut short would mislead, so past its time a question fails with [`TooBroad`](crate::error::Error::TooBroad).

mod cloud;
mod graph;
mod mentions;
mod neighbourhood;
mod occurrences;
mod referrers;
mod statistics;
mod trends;

use std::time::Duration;

use yearbook_formats::media::FileType;

use super::search::{Budget, Filter, Query};
pub use cloud::{Cloud, Word, cloud};
pub use graph::{Edge, each_edge};
pub use mentions::{MentionedHost, mentioned_hosts};
pub(crate) use neighbourhood::inner_hosts;
pub use neighbourhood::{Neighbourhood, Node, neighbourhood};
pub use referrers::{Referrer, pages_of_edge, referrers};
pub use statistics::{MonthStatistics, statistics};
pub use trends::{Point, Trends, trends};

fn budget() -> Budget {
    Budget::lasting(Duration::from_secs(45))
}

/// The pages and documents that match some queries, on a host and its subdomains or anywhere.
fn pages(host: Option<&str>, query: Option<Query>) -> Query {
    let kinds = [FileType::Html, FileType::Text, FileType::Pdf, FileType::Word, FileType::Excel, FileType::Powerpoint];
    let for_reading = Query::Any(kinds.map(|kind| Query::Filter(Filter::Type(kind))).into());
    let host = host.map(|host| Query::Filter(Filter::Host(host.into())));
    Query::All(query.into_iter().chain(host).chain([for_reading]).collect())
}
