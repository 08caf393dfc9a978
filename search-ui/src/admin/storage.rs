//! `/storage`: the disk, and the ledger of WARCs and shards.

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use yearbook_archive::archive::{Holdings, WarcSummary};
use yearbook_archive::index::ShardSummary;
use yearbook_archive::preserve::fixity::FixitySchedule;
use yearbook_formats::time::Timestamp;

use crate::context::curator::CuratorContext;
use crate::http::error::HttpError;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::layout::wording::{self, Badge};

const WARCS_PER_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "admin/storage.html")]
struct StoragePage<'a> {
    attention: Vec<String>,
    outlook: Vec<String>,
    free_bytes: u64,
    used_bytes: u64,
    disk_bytes: u64,
    /// The logs, reports and queues in `crawls/`.
    crawls_bytes: u64,
    holdings: &'a Holdings,
    /// The latest first.
    warcs: Vec<&'a WarcSummary>,
    paging: Paging,
    fixity: FixitySchedule,
}

/// Disk use, the shards, and one page of WARCs with their last fixity check.
pub async fn storage(curator: CuratorContext) -> Result<Response, HttpError> {
    let show = |curator: &CuratorContext| {
        let archive = &curator.app.archive;
        let (holdings, mut paging) =
            (&archive.holdings()?, Paging::new(&curator.uri, WARCS_PER_PAGE, "/storage".into()));
        let (free_bytes, disk_bytes) = (archive.folder().free_bytes()?, archive.folder().disk_bytes()?);
        let shown = StoragePage {
            attention: curator.crawl_control().attention()?,
            outlook: curator.crawl_control().storage_forecast()?,
            free_bytes,
            disk_bytes,
            crawls_bytes: archive.folder().crawls_bytes(),
            used_bytes: disk_bytes.saturating_sub(free_bytes),
            warcs: paging.cut(holdings.warcs.iter().rev()),
            fixity: archive.fixity.schedule(),
            holdings,
            paging,
        };
        page(StatusCode::OK, "Storage", &shown)
    };
    curator.work(show).await
}

impl StoragePage<'_> {
    fn warc_bytes(&self) -> u64 {
        self.holdings.warcs.iter().filter_map(|warc| warc.bytes).sum()
    }

    /// Bytes, captures and versions.
    fn index(&self) -> [u64; 3] {
        let sum = |of: fn(&ShardSummary) -> u64| self.holdings.shards.iter().map(of).sum();
        [sum(|shard| shard.bytes), sum(|shard| shard.captures), sum(|shard| shard.versions)]
    }

    fn state(&self, warc: &WarcSummary) -> Badge {
        let has_findings = self.fixity.files.get(&warc.ledger.warc).is_some_and(|(_, findings)| !findings.is_empty());
        match warc.bytes {
            None => Badge::new("Missing", "removed"),
            _ if warc.lost_bytes().is_some() => Badge::new("Truncated", "removed"),
            _ if has_findings => Badge::new("Damaged", "removed"),
            _ if !warc.sealed => Badge::new("Open", "moved"),
            Some(bytes) if warc.ledger.indexed < bytes => Badge::new("Being indexed", "changed"),
            _ => Badge::new("Sealed", "plain"),
        }
    }

    fn verified(&self, warc: &WarcSummary) -> Option<Timestamp> {
        self.fixity.files.get(&warc.ledger.warc).map(|(time, _)| *time)
    }
}

fn captures(warc: &WarcSummary) -> u64 {
    warc.ledger.byte_ranges.iter().map(|range| range.captures).sum()
}
