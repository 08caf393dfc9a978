//! The web interface: the archive's own pages on one origin, and archived content on another.
//!
//! Archived scripts run only on the replay origin, where nothing can be changed and the pages origin cannot be read.
//!
//! The modules are layers. Each imports only from those after it in this list: `app`, `admin`, `pages`, `sign_in`,
//! `replay`, `api`, `context`, `layout`, `access`, `server`, `http`, `steering`.

#![deny(missing_docs)]

pub mod access;
mod admin;
mod api;
pub mod app;
mod context;
pub mod http;
pub mod layout;
mod pages;
pub mod replay;
pub mod server;
mod sign_in;
pub mod steering;

pub use access::Role;
pub use access::accounts::{Account, AccountError, Accounts, Kind, new_password};
pub use access::secrets::new_secret;
pub use access::settings::{Access, HeaderSignIn, Provider, Readers, Roles};
pub use app::{Service, SiteSettings, serve};
pub use layout::brand::{Brand, Colour, Logo};
pub use replay::script::child::{CHILD_COMMAND, rewrite_for_parent};
pub use server::Listeners;
