//! The pages for readers, rendered on the server. Templates escape all that they are given.

pub mod banner;
pub mod browse;
mod calendar;
pub mod changes;
pub mod compare;
pub mod evidence;
pub mod history;
pub mod home;
mod iframe;
pub mod last_capture;
mod picture_strip;
pub mod pictures;
pub mod research;
pub mod search;
mod search_hints;
pub mod site_tree;
pub mod watches;
pub mod wayback;
