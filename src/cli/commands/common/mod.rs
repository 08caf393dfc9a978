//! What several commands share.

pub mod accounts;
pub mod backup;
pub mod crawl;
pub mod crawl_control;
pub mod server;
pub mod takedown;
