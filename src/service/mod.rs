//! What the process that owns the data folder does: it runs and schedules crawls, maintains the archive, and reports on
//! both.

pub mod alerts;
pub mod appliance;
pub mod backups;
pub mod captures;
pub mod cluster;
pub mod crawl_control;
pub mod crawls;
pub mod departments;
pub mod inventory;
pub mod maintenance;
pub mod metrics;
pub mod notifier;
pub mod ocr;
pub mod outages;
pub mod overrules;
pub mod priority;
mod replay;
pub mod reports;
pub mod scheduler;
pub mod status;
pub mod test_crawls;
pub mod timestamps;
pub mod watches;
pub mod wording;
