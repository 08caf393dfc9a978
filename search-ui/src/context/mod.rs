//! What a handler is given.

pub mod reader;
