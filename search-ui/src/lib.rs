//! The web interface: the archive's own pages on one origin, and archived content on another.
//!
//! Archived scripts run only on the replay origin, where nothing can be changed and the pages origin cannot be read.
//!
//! The modules are layers. Each imports only from those after it in this list: `app`, `admin`, `pages`, `sign_in`,
//! `replay`, `api`, `context`, `layout`, `access`, `server`, `http`, `crawl_control`.

#![deny(missing_docs)]

pub mod access;
mod admin;
mod api;
pub mod app;
mod context;
pub mod crawl_control;
pub mod http;
pub mod layout;
mod pages;
pub mod replay;
pub mod server;
mod sign_in;
