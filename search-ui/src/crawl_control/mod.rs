//! Crawl control: how the admin pages watch and control crawls.
//!
//! The program implements the trait, so that this crate does not depend on the crawler.

mod crawl;
mod inventory;
mod test_crawl;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use crawl::{
    Crawl, CrawlResult, CrawlState, CrawlVerdict, FetchOutcome, Finding, HostProgress, LogEntry, OverruleOffer,
    PastCrawl, Reason,
};
pub use inventory::{HostStanding, InventoryHost};
pub use test_crawl::{TestCrawl, TestCrawlControl};
use url::Url;
use yearbook_archive::access::rules::Department;
use yearbook_archive::access::view::View;
use yearbook_archive::access::watches::Watch;
use yearbook_archive::transfer::export::descriptions::DescribedCollection;

/// The service behind the admin pages. Every method may block, and no result names a URL that is taken down.
pub trait CrawlControl: TestCrawlControl + Send + Sync {
    /// The same for a department's curator. Other collections, with their crawls, tests and findings, then seem not to
    /// exist, and these cannot be widened.
    fn limited_to(&self, collections: BTreeSet<String>) -> Arc<dyn CrawlControl>;
    /// All collections, including those whose seed list is invalid.
    fn collections(&self) -> ControlResult<Vec<Collection>>;
    /// When a collection's next crawls would start under this schedule, as text. Nothing is saved.
    fn next_runs(&self, collection: &str, schedule: &str) -> ControlResult<Vec<String>>;
    /// Whether a crawl of the collection would fetch a URL, under the current seeds and settings.
    fn test_scope(&self, collection: &str, url: &Url) -> ControlResult<ScopeTest>;
    /// Why the collections have not captured a URL, as far as the reader of this view may know. The public gets nothing.
    fn absences(&self, view: &View, url: &Url) -> ControlResult<Vec<Absence>>;
    /// Whether the seeds of any of its collections cover a URL.
    fn covers(&self, url: &Url) -> bool;
    /// What is wrong with `yearbook.toml` as it is now, if the earlier settings stay in force because of that.
    fn settings_error(&self) -> Option<String>;
    /// All unfinished crawls, then one page of the ended ones, latest first. Seeds, hosts and findings are omitted.
    fn crawls(&self, skip: usize, limit: usize) -> ControlResult<Vec<Crawl>>;
    /// One crawl in full. `None` if no crawl has this id.
    fn crawl(&self, id: &str) -> ControlResult<Option<Crawl>>;
    /// Reads a crawl's log backwards from the byte offset `before`, until `take` returns false or `max_bytes` bytes are read.
    ///
    /// Returns the offset to continue from, or `None` at the start of the log.
    fn read_log(
        &self,
        id: &str,
        before: u64,
        max_bytes: u64,
        take: &mut dyn FnMut(LogEntry) -> bool,
    ) -> ControlResult<Option<u64>>;
    /// A crawl's whole report, as text or as JSON. `None` if no crawl has this id.
    fn report(&self, id: &str, as_json: bool) -> ControlResult<Option<String>>;
    /// As CSV, the documents outside the scope that a crawl's pages link to. `None` if no crawl has this id.
    fn outside_documents(&self, id: &str) -> ControlResult<Option<Vec<u8>>>;
    /// All collections and seeds with their descriptions, whether or not a reader may see their captures.
    fn descriptions(&self) -> ControlResult<Vec<DescribedCollection>>;
    /// A collection's department, and a sentence for each collection that has its restricted sites too. `None` if
    /// there is no such collection.
    fn department(&self, collection: &str) -> ControlResult<Option<(Department, Vec<String>)>>;
    /// Replaces it under the name `by`, unless it is no longer `old`.
    fn set_department(&self, collection: &str, old: &Department, new: Department, by: &str) -> ControlResult<()>;
    /// The hosts that archived pages name, with the likely campus sites first.
    fn inventory(&self) -> ControlResult<Vec<InventoryHost>>;
    /// Sets whether the inventory lists a host as ignored, under the name `by`.
    fn set_ignored(&self, host: &str, is_ignored: bool, by: &str) -> ControlResult<()>;
    /// The collections that have any part of a host in scope.
    fn crawling_host(&self, root: &Url) -> ControlResult<Vec<String>>;
    /// The hosts that the settings retire.
    fn retired(&self) -> Vec<Retirement>;
    /// Retires a host under the name `by`, with a date that may be empty and with whether its pages get a notice. `None`
    /// undoes that.
    fn retire(&self, root: &Url, terms: Option<(String, bool)>, by: &str) -> ControlResult<()>;
    /// Adds a watch, and returns it as it is saved. With `by`, that curator vouches for its address. Otherwise its owner is
    /// sent a link to confirm it, unless they have before.
    fn watch(&self, watch: Watch, by: Option<&str>) -> ControlResult<Watch>;
    /// When the disk will be full, and the state of each backup, as sentences.
    fn storage_forecast(&self) -> ControlResult<Vec<String>>;
    /// The health check: whether the scheduler is alive, and the data folder and the access rules can be read.
    fn is_healthy(&self) -> bool;
    /// The metrics of the archive and of the collections that are to be shown, in the OpenMetrics text format.
    fn metrics(&self, is_shown: &dyn Fn(&str) -> bool) -> ControlResult<String>;
    /// What needs an administrator's attention, apart from crawls and the settings, as sentences.
    fn attention(&self) -> ControlResult<Vec<String>>;
    /// Runs a command and records it in the audit trail under the name `by`.
    fn execute(&self, collection: &str, order: CollectionCommand, by: &str) -> ControlResult<Outcome>;
    /// Pauses, resumes or cancels an unfinished crawl, and records that in the audit trail under the name `by`.
    fn signal(&self, id: &str, signal: CrawlSignal, by: &str) -> ControlResult<()>;
    /// Accepts the open finding with this id, and records that in the audit trail under the name `by`.
    fn accept(&self, finding: &str, reason: &str, by: &str) -> ControlResult<()>;
    /// The links of a finding that must be confirmed before they are fetched, in order.
    fn unsafe_links(&self, finding: &str) -> ControlResult<Vec<UnsafeLink>>;
    /// Has the URLs of a finding fetched, under the name `by`. Of unsafe links, only the `confirmed` ones are. Returns
    /// the id of the collection's last crawl.
    fn overrule(&self, finding: &str, confirmed: &[Url], by: &str) -> ControlResult<(String, FetchTime)>;
    /// Lets the rule of an overruled finding apply again, under the name `by`.
    fn undo_overrule(&self, finding: &str, by: &str) -> ControlResult<()>;
    /// Marks the notice that a finding of a crawl reports as an outage, under the name `by`.
    fn mark_outage(&self, crawl: &str, finding: &str, reason: &str, by: &str) -> ControlResult<()>;
    /// Undoes the mark with this id, under the name `by`.
    fn unmark_outage(&self, id: &str, reason: &str, by: &str) -> ControlResult<()>;
}

/// What can be done to an unfinished crawl.
#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CrawlSignal {
    /// Stops fetching until the crawl is resumed.
    Pause,
    /// Continues a paused or interrupted crawl.
    Resume,
    /// Ends the crawl. What it has captured is kept.
    Cancel,
}

/// The result of a call to crawl control.
pub type ControlResult<T> = Result<T, ControlError>;

/// Why a call to crawl control failed.
#[derive(Debug)]
pub struct ControlError {
    /// For the curator. It has no capital and no full stop, since pages put it into a sentence.
    pub message: String,
    /// The cause is what was entered or set (status 400), and not the server (status 500).
    pub is_input_error: bool,
}

impl ControlError {
    /// An error in what the curator entered.
    pub(crate) fn input(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_input_error: true }
    }
}

/// A curator's command for a collection.
pub enum CollectionCommand {
    /// Adds seed lists or CSV sheets, each with what to call it in an error. A new collection is created.
    AddSeeds(Vec<(&'static str, Vec<u8>)>),
    /// Replaces the whole seed list.
    ReplaceSeeds {
        /// The new content of the file.
        text: String,
        /// The [`Collection::revision`] that was edited. The command fails if the list has changed since.
        revision: String,
    },
    /// Sets fields of a description.
    Describe {
        /// `None` for the collection's own.
        seed: Option<String>,
        /// Each name with its text.
        fields: Vec<(&'static str, String)>,
    },
    /// Sets the schedule, written as in the settings.
    Schedule(String),
    /// Excludes a URL pattern, from a running crawl too.
    Exclude(String),
    /// Removes a pattern from [`Collection::exclusions`].
    Include(String),
    /// Removes the collection. Its captures stay.
    Remove,
    /// Starts a crawl now, or continues the one that is paused.
    Start,
    /// Captures single pages. With an empty collection name, it uses the first collection whose scope has the first URL.
    Capture {
        /// One on each line.
        urls: String,
        /// The archived page that lacks these URLs, if they are its resources.
        for_page: Option<Url>,
        /// That page was captured without credentials.
        is_anonymous: bool,
    },
}

/// What came of a [`CollectionCommand`]. A variant with a string has the id of a crawl.
pub enum Outcome {
    /// The seed list or the settings have changed.
    Saved,
    /// The exclusion is saved, but matches no URL of the last crawl.
    MatchesNothing,
    /// A new crawl or capture is running.
    Started(String),
    /// The unfinished crawl continues.
    Resumed(String),
    /// Nothing has changed.
    AlreadyRunning(String),
}

impl Outcome {
    /// The id of the crawl that is running as a result.
    pub fn crawl(&self) -> Option<&str> {
        match self {
            Self::Saved | Self::MatchesNothing => None,
            Self::Started(id) | Self::Resumed(id) | Self::AlreadyRunning(id) => Some(id),
        }
    }
}

/// When the URLs of an overruled finding are fetched.
pub enum FetchTime {
    /// The last crawl is fetching them.
    Now,
    /// The last crawl is paused.
    OnResume,
    /// The last crawl cannot continue.
    NextCrawl,
}

/// A link that was skipped because it could change something on its server.
pub struct UnsafeLink {
    /// Its target.
    pub url: Url,
    /// What makes it look unsafe, as part of a sentence.
    pub reason: String,
    /// The page that has it.
    pub found_on: Option<Url>,
}

/// A finding that a curator has overruled.
pub struct Overruled {
    /// Its id.
    pub finding: String,
    /// The title of its kind.
    pub heading: &'static str,
    /// The host or pattern that it is about.
    pub subject: String,
    /// What is fetched, as a phrase.
    pub extent: String,
}

/// How a curator can get a URL, apart from overruling a finding.
#[derive(PartialEq)]
pub enum Remedy {
    /// With "Capture it now".
    Capture,
    /// A capture would fail or be unsafe. These sentences say what to do instead.
    Advice(String),
    /// A capture would fail or be unsafe, and there is nothing to add.
    None,
}

/// Why one collection has not captured a URL.
#[derive(PartialEq)]
pub struct Absence {
    /// As part of a sentence.
    pub reason: String,
    /// The id of its last crawl, for a curator.
    pub crawl: Option<String>,
    /// That crawl has a finding which the reader can overrule in order to get the URL.
    pub can_be_overruled: bool,
    /// [`Remedy::None`] for a reader who is not a curator.
    pub remedy: Remedy,
}

impl Absence {
    /// Whether "Capture it now" may be offered, as far as this collection goes.
    pub fn allows_capture(&self) -> bool {
        self.remedy == Remedy::Capture
    }
}

/// A seed list with its schedule and exclusions.
pub struct Collection {
    /// Also the name of its file, `seeds/NAME.txt`.
    pub name: String,
    /// The number of seeds. It is 0 if the list is invalid.
    pub seeds: usize,
    /// The content of the seed list's file.
    pub text: String,
    /// It changes whenever `text` does.
    pub revision: String,
    /// Why the seed list is invalid, if it is.
    pub problem: Option<String>,
    /// As written in the settings.
    pub schedule: String,
    /// When the next crawls start, as text. It is empty if none is scheduled.
    pub next_runs: Vec<String>,
    /// The patterns in its own section of the settings.
    pub exclusions: Vec<String>,
    /// From its own section of the settings.
    pub overruled: Vec<Overruled>,
    /// Without seeds, hosts and findings. `None` if it has never been crawled.
    pub last_crawl: Option<Crawl>,
}

/// A host that the archive serves in place of its server.
pub struct Retirement {
    /// With its port, if that is not the usual one.
    pub host: String,
    /// As text. It is empty for the last captures.
    pub date: String,
    /// Its pages say that they are archived.
    pub has_a_notice: bool,
}

/// Whether a URL would be crawled, and why.
pub struct ScopeTest {
    /// Whether a crawl would fetch it, if a link or a seed led to it.
    pub is_in_scope: bool,
    /// The rule or the evidence that decides, as part of a sentence.
    pub rule: String,
    /// The URL's status in the last crawl, as part of a sentence. `None` if there is nothing to add to `rule`.
    pub last_status: Option<String>,
    /// The id of the crawl that has a finding to overrule in order to get the URL.
    pub overrulable_in: Option<String>,
    /// What else the curator can do.
    pub remedy: Remedy,
}
