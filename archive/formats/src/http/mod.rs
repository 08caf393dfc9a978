//! HTTP messages as they stand in WARC records.

mod chunked;
mod coding;
mod fields;
mod head;
pub mod post;

pub use chunked::unchunk;
pub use coding::{SIGNATURE_BYTES, codings, decode};
pub use fields::Fields;
pub use fields::read_line;
pub use head::{Head, charset_parameter};
