//! The extractor for the admin pages.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;
use axum::response::Response;

use super::state::Site;
use crate::access::caller::Caller;
use crate::http::error::Problem;
use crate::http::form::Fields;
use crate::steering::{Fault, Order, Steering};

/// A curator's request.
pub struct Curator {
    pub site: Arc<Site>,
    pub who: Caller,
    pub uri: Uri,
    /// Empty unless a form was sent.
    pub fields: Fields,
}

impl FromRequestParts<Arc<Site>> for Curator {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, site: &Arc<Site>) -> Result<Self, Problem> {
        let who = request.extensions.remove::<Caller>().filter(|caller| caller.is_curator);
        let who = who.ok_or_else(|| Problem::forbidden("This is for curators."))?;
        Ok(Self {
            site: site.clone(),
            who,
            uri: request.uri.clone(),
            fields: request.extensions.remove().unwrap_or_default(),
        })
    }
}

impl Curator {
    /// Off the async threads.
    pub async fn work(
        self,
        work: impl FnOnce(&Self) -> Result<Response, Problem> + Send + 'static,
    ) -> Result<Response, Problem> {
        tokio::task::spawn_blocking(move || work(&self)).await.map_err(Problem::internal)?
    }

    pub fn steering(&self) -> &dyn Steering {
        &*self.site.steering
    }

    pub fn order(&self, collection: &str, order: Order) -> Result<Option<String>, Fault> {
        self.steering().carry_out(collection, order, self.who.name())
    }

    pub fn token(&self) -> &str {
        self.who.form_token()
    }

    /// What was typed into a field, for a form that comes back.
    pub fn typed(&self, name: &str) -> String {
        self.fields.text(name)
    }
}
