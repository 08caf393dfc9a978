//! Joins the 206 responses in which a browser fetched a file.
//!
//! Which pieces make a file follows from their rows alone, so it does not depend on the order in which they arrive.
//! Each file has a row of its own at the location of its first piece, with its digest, its version and its parts. A
//! sealed shard never changes, so when a late piece regroups the others, a row of a higher revision overrides that.

pub mod grouping;
pub mod reader;
pub mod rows;
