//! Arguments that several commands have.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::surt::parse_typed_url;

use crate::error::usage;

/// Who typed a command, for the audit trail.
#[derive(Clone, Serialize, Deserialize)]
pub struct Operator(pub String);

impl Default for Operator {
    fn default() -> Self {
        let name = ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        Self(format!("{} (shell, uid {})", name.as_deref().unwrap_or("someone"), rustix::process::getuid().as_raw()))
    }
}

/// Makes the paths of other data folders absolute.
pub fn locate_shares(paths: &mut [PathBuf], own: &DataFolder) -> anyhow::Result<()> {
    for path in paths {
        *path = path.canonicalize().map_err(|cause| usage(format!("{}: {cause}", path.display())))?;
        if !path.join("format").is_file() || own.root().canonicalize().is_ok_and(|own| own == *path) {
            return Err(usage(format!("{} is not another yearbook data folder, which --shards needs", path.display())));
        }
    }
    Ok(())
}

pub fn reason(typed: &str) -> Result<String, &'static str> {
    Some(typed.trim().to_string()).filter(|reason| !reason.is_empty()).ok_or("a reason is needed, for the audit trail")
}

pub fn web_address(typed: &str) -> Result<Url, &'static str> {
    parse_typed_url(typed).ok_or("expected a web address, such as https://www.example.edu/fees")
}
