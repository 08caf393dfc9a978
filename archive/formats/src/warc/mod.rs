//! The WARC format (ISO 28500), read and written as streams.
//!
//! Every file in `warcs/` holds one gzip member for each record, so that a record can be read from its offset.

mod block;
mod checked_writer;
mod checksum;
mod entry_points;
pub mod field;
pub mod integrity;
mod members;
mod record;
mod spares;
mod writer;

pub use block::{payload_of, read_head};
pub use checked_writer::write_checked_member;
pub use checksum::is_intact;
pub use entry_points::enter;
pub use members::{Extent, Members, header_at, read_at};
pub use record::{Header, Record};
pub use writer::{new_record_id, record_id_for, write_member};
