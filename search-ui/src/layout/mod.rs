//! What all pages share.

pub mod assets;
pub mod brand;
pub mod shell;
pub mod wording;
