//! What a handler is given: the shared state, and the extractors for a reader's and a curator's request.

pub mod curator;
pub mod reader;
pub mod retired;
pub mod state;
