//! How the admin pages run test crawls.

use yearbook_archive::access::view::View;

use super::{ControlResult, Crawl};

/// Every method may block. Those that change something record it in the audit trail under the name `by`.
pub trait TestCrawlControl {
    /// The latest first.
    fn tests(&self) -> ControlResult<Vec<TestCrawl>>;
    /// `None` if no test has this id.
    fn test(&self, id: &str) -> ControlResult<Option<TestCrawl>>;
    /// The captures of the test whose id has this [fingerprint](yearbook_archive::query::history::Crawl::fingerprint),
    /// with that id.
    fn view_of_test(&self, fingerprint: u32) -> ControlResult<Option<(String, View)>>;
    /// Starts a test of a seed list, and returns its id.
    fn start_test(&self, collection: &str, seeds: &str, by: &str) -> ControlResult<String>;
    /// Moves it into the archive, and adds its seeds to its collection.
    fn keep_test(&self, id: &str, by: &str) -> ControlResult<()>;
    /// Deletes it.
    fn discard_test(&self, id: &str, by: &str) -> ControlResult<()>;
}

/// A crawl outside the archive.
pub struct TestCrawl {
    /// Its progress or its report.
    pub crawl: Crawl,
    /// The lines that keeping it adds to its collection.
    pub lines: Vec<String>,
    /// What a whole crawl would take, in sentences.
    pub estimate: Option<String>,
    /// The first of the pages that it has captured.
    pub pages: Vec<String>,
}
