//! Every limit on readers, in one table. `docs/reference/limits.md` repeats it.

use std::time::Duration;

use rustix::process::{Resource, getrlimit};

use super::queue::Queue;

/// For both origins together.
pub const MAX_CONNECTIONS: usize = 4096;
/// Reserved for the crawler, the index and backups, unless that is more than half of the limit on open files.
const RESERVED_FILES: u64 = 2048;
/// The longest head of a request.
pub const HEAD_BYTES: usize = 64 << 10;

/// For the whole head of the next request. A request's body may fall this far behind [`MIN_BODY_BYTES_PER_SECOND`].
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// The slowest that a request's body may come.
pub const MIN_BODY_BYTES_PER_SECOND: u32 = 4 << 10;
/// For a reader to take more of a response.
pub const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// A connection that has waited so long for its client is the first to be closed when there is no room.
pub const STALLED_AFTER: Duration = Duration::from_secs(4);

/// The memory of all requests and responses that are on their way.
pub const TRANSFER_BYTES: usize = 256 << 20;
/// The kernel takes so much of a response at once, so it is not counted.
pub const SMALL_TRANSFER_BYTES: usize = 64 << 10;
/// A page, style sheet or script above this is rewritten in a queue of its own.
pub const LARGE_SOURCE_BYTES: usize = 512 << 10;

// Each has the number that run at once, the number that may wait, and the seconds that they may wait.

/// Captures. Every connection may wait here, so that no page loses a resource.
pub static REPLAY: Queue = Queue::new(16, MAX_CONNECTIONS, 60);
/// The pages and files of retired hosts.
pub static RETIRED: Queue = Queue::new(8, MAX_CONNECTIONS, 60);
/// Reading a retired host whole, to learn which files of other hosts it needs. Those who wait use the first one's result.
pub static SURVEYS: Queue = Queue::new(1, 1024, 240).in_the_background().streaming();
/// What reads the index for one URL: the banner, a history, Memento, CDX. Also the home page.
pub static LOOKUPS: Queue = Queue::new(8, 1024, 30);
/// Searches.
pub static SEARCHES: Queue = Queue::new(4, 256, 30).on_own_threads();
/// Short code that a replayed script has generated.
pub static GENERATED_CODE: Queue = Queue::new(4, 256, 30);
/// `/metrics`.
pub static METRICS: Queue = Queue::new(2, 32, 20);
/// Large pages and style sheets.
pub static LARGE_MARKUP: Queue = Queue::new(2, 256, 60).in_the_background().streaming();
/// Large scripts, captured or generated.
pub static LARGE_SCRIPTS: Queue = Queue::new(2, 256, 120).in_the_background().streaming();
/// Screenshots in full size.
pub static SCREENSHOTS: Queue = Queue::new(2, 256, 30);
/// Thumbnails that are not in the cache. One at a time, since a large picture takes hundreds of megabytes.
pub static THUMBNAILS: Queue = Queue::new(1, 1024, 60).in_the_background();
/// The tree of a site.
pub static TREES: Queue = Queue::new(2, 64, 20).in_the_background();
/// The changes of a site, and its feed.
pub static CHANGES: Queue = Queue::new(2, 32, 30).in_the_background();
/// Comparisons.
pub static COMPARISONS: Queue = Queue::new(2, 32, 20).in_the_background();
/// Evidence sheets.
pub static EVIDENCE: Queue = Queue::new(2, 32, 20).in_the_background();
/// Evidence as a WACZ.
pub static EXPORTS: Queue = Queue::new(2, 32, 20).in_the_background().streaming();
/// CDX for many URLs, in the order of the index.
pub static CDX_SCANS: Queue = Queue::new(2, 32, 20).in_the_background().streaming();
/// CDX for many URLs, in another order.
pub static CDX_SORTS: Queue = Queue::new(1, 32, 20).in_the_background();
/// The research pages and their CSV files.
pub static RESEARCH: Queue = Queue::new(2, 32, 60).in_the_background().streaming();
/// The link graph as a file.
pub static GRAPH_FILES: Queue = Queue::new(2, 32, 20).in_the_background().streaming();

/// How many connections fit in the limit on open files. Each can need two: its socket and a WARC.
pub fn connections() -> usize {
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    ((files - RESERVED_FILES.min(files / 2)) / 2).min(MAX_CONNECTIONS as u64) as usize
}
