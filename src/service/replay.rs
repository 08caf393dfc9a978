//! Gives crawls the replay that readers get, for checking their pages.

use std::sync::Arc;

use tokio::runtime::Handle;
use url::Url;
use yearbook_archive::archive::Archive;
use yearbook_crawler::model::replay::{Replay, Replayed};
use yearbook_formats::http::Fields;
use yearbook_formats::time::Timestamp;
use yearbook_search_ui::app::offline::{Answer, OfflineReplay};

pub struct OwnReplay(OfflineReplay, Handle);

impl OwnReplay {
    pub fn new(archive: Arc<Archive>, runtime: Handle) -> Self {
        Self(OfflineReplay::new(archive), runtime)
    }
}

impl Replay for OwnReplay {
    fn address_of(&self, page: &Url, time: Timestamp) -> String {
        OfflineReplay::address_of(page, time)
    }

    fn respond(&self, address: &Url, fields: &Fields, body: Option<Vec<u8>>) -> Option<Replayed> {
        let Answer { status, fields, body, original, is_lacking } =
            self.1.block_on(self.0.respond(address, fields, body))?;
        Some(Replayed { status, fields, body, original, is_lacking })
    }
}
