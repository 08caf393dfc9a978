//! Moves captures between this archive and other programs or data folders.

pub mod export;
pub mod import;
pub mod site;
