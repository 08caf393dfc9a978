//! What all pages share: the HTML shell with its menus, the style sheet and scripts, branding and wording.

pub(crate) mod assets;
pub mod brand;
mod client;
pub(crate) mod menu;
pub(crate) mod shell;
pub(crate) mod wording;
