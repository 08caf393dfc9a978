//! The protocols that other Wayback tools speak. They answer for the very URL that is asked, and substitute nothing.

pub mod cdx;
pub mod memento;
pub mod monitoring;
pub mod takedown_request;
pub mod takedowns;
