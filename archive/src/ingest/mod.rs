//! The one way in.
//!
//! A crawl appends records to the open WARC and an import copies a file into `warcs/`. Either then tells the
//! [`Indexer`] how many bytes of which file are durable, and it reads them back. So the index can never point at
//! bytes that a crash could take away, and recovery and rebuilding are the same work as a crawl's indexing.

mod credentials;
mod entry;
mod exchange;
mod indexer;
mod open_warc;
mod recorder;
mod rendering;
mod spool;

pub(crate) use entry::{capture_of, subject_of};
pub(crate) use exchange::write_warcinfo;
pub use exchange::{Exchange, Provenance, Truncation};
pub(crate) use indexer::Indexer;
pub(crate) use open_warc::seal_abandoned;
pub(crate) use recorder::Writing;
pub use recorder::{Recorded, Recorder};
pub use rendering::{Place, Reopened};
pub use spool::{Spool, SpooledBody};
