//! The WARC format (ISO 28500), read and written as streams.
//!
//! Every file in `warcs/` holds one gzip member for each record, so that a record can be read from its offset.

mod block;
pub mod field;
pub mod integrity;
mod members;
mod record;
mod writer;

pub use block::{payload_of, read_head};
pub use members::{Extent, Members, read_at};
pub use record::{Header, Record};
pub use writer::{new_record_id, record_id_for, write_member};
