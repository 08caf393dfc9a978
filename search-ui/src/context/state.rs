//! The state that all handlers share.

use std::sync::Arc;

use yearbook_archive::archive::Archive;

use crate::access::state::AccessState;
use crate::crawl_control::CrawlControl;
use crate::layout::brand::Brand;

/// It is built again when the settings change, so one request sees one revision of them.
pub struct AppState {
    pub archive: Arc<Archive>,
    pub crawl_control: Arc<dyn CrawlControl>,
    pub access: Arc<AccessState>,
    pub brand: Arc<Brand>,
    /// What precedes `/DATE/URL` in a link to a capture: `/web`, or the URL of another replay engine.
    pub engine: Arc<str>,
}
