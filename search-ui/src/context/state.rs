//! The state that all handlers share.

use std::sync::Arc;

use yearbook_archive::access::view::Reader;
use yearbook_archive::archive::Archive;

use super::retired::RetiredHost;
use crate::access::caller::Caller;
use crate::access::state::AccessState;
use crate::crawl_control::CrawlControl;
use crate::layout::brand::Brand;

/// It is built again when the settings change, so one request sees one revision of them.
pub struct AppState {
    pub archive: Arc<Archive>,
    pub crawl_control: Arc<dyn CrawlControl>,
    pub access: Arc<AccessState>,
    pub brand: Arc<Brand>,
    pub retired: Vec<RetiredHost>,
    /// What precedes `/DATE/URL` in a link to a capture: `/web`, or the URL of another replay engine.
    pub engine: Arc<str>,
}

impl AppState {
    /// Crawl control that reaches only the collections which a caller curates.
    pub fn crawl_control_for(&self, caller: &Caller) -> Arc<dyn CrawlControl> {
        match caller.session.is_some() && caller.reader == Some(Reader::Staff) {
            true => self.crawl_control.clone(),
            false => self.crawl_control.limited_to(caller.curated.clone()),
        }
    }
}
