//! The extractor for the admin pages.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;
use axum::response::Response;
use yearbook_archive::access::view::{Reader, View};

use super::state::AppState;
use crate::access::caller::Caller;
use crate::crawl_control::{CollectionCommand, ControlError, CrawlControl, Outcome};
use crate::http::error::HttpError;
use crate::http::form::FormFields;

/// A request from a curator of the archive or of a department. Extracting it fails with 403 for anyone else.
pub struct CuratorContext {
    pub app: Arc<AppState>,
    pub caller: Caller,
    pub uri: Uri,
    /// Empty unless a form was sent.
    pub fields: FormFields,
    crawl_control: Arc<dyn CrawlControl>,
}

impl FromRequestParts<Arc<AppState>> for CuratorContext {
    type Rejection = HttpError;

    async fn from_request_parts(request: &mut Parts, app: &Arc<AppState>) -> Result<Self, HttpError> {
        let caller = request.extensions.remove::<Caller>().filter(Caller::curates_any);
        let caller = caller.ok_or_else(|| HttpError::forbidden("This is for curators."))?;
        Ok(Self {
            app: app.clone(),
            crawl_control: app.crawl_control_for(&caller),
            caller,
            uri: request.uri.clone(),
            fields: request.extensions.remove().unwrap_or_default(),
        })
    }
}

impl CuratorContext {
    /// Runs blocking work off the async threads.
    pub async fn work(
        self,
        work: impl FnOnce(&Self) -> Result<Response, HttpError> + Send + 'static,
    ) -> Result<Response, HttpError> {
        tokio::task::spawn_blocking(move || work(&self)).await.map_err(HttpError::internal)?
    }

    /// Crawl control, for the collections that they curate.
    pub fn crawl_control(&self) -> &dyn CrawlControl {
        &*self.crawl_control
    }

    /// The archive as they may see it.
    pub fn view(&self) -> Result<View, HttpError> {
        Ok(self.app.archive.view_for(self.caller.reader.unwrap_or(Reader::Member), self.caller.principals())?)
    }

    /// The collection that a form proposes.
    pub fn usual_collection(&self) -> &str {
        self.caller.curated.first().map_or("main", String::as_str)
    }

    /// Runs a command for a collection in this curator's name.
    pub fn order(&self, collection: &str, order: CollectionCommand) -> Result<Outcome, ControlError> {
        self.crawl_control().execute(collection, order, self.caller.name())
    }

    /// The CSRF token that each form on the page must carry.
    pub fn token(&self) -> &str {
        self.caller.csrf_token()
    }

    /// A field of the form that was sent. It is empty if there is none.
    pub fn field(&self, name: &str) -> String {
        self.fields.text(name)
    }
}
