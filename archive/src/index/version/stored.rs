//! What is stored of a version, beside its terms and columns.

use serde::{Deserialize, Serialize};
use yearbook_extract::text::{Metadata, PageStart};

/// What is kept of a version in order to show it.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredVersion {
    pub metadata: Metadata,
    pub file_name: String,
    pub problem: Option<String>,
    /// Those that say most about the page first.
    pub pictures: Vec<Picture>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pages: Vec<PageStart>,
    #[serde(skip)]
    pub headings: String,
    #[serde(skip)]
    pub body: String,
    #[serde(skip)]
    pub asides: String,
    /// The shared blocks that it carries.
    #[serde(skip)]
    pub template: String,
}

#[derive(Serialize, Deserialize)]
pub struct Picture {
    pub url: String,
    pub alt: String,
    pub is_aside: bool,
}
