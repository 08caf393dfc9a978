//! The pages on which a curator runs the archive.

pub mod accounts;
pub mod audit;
pub mod capture;
mod charts;
pub mod collections;
pub mod crawl_log;
pub mod crawls;
pub mod storage;
pub mod takedowns;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::Response;

use crate::Site;
use crate::access::caller::Caller;
use crate::http::error::Problem;
use crate::http::form::Fields;
use crate::layout::wording::Badge;
use crate::steering::{CrawlState, Fault, Order, Steering};

/// A curator's request.
pub struct Curator {
    site: Arc<Site>,
    who: Caller,
    uri: Uri,
    /// Empty unless a form was sent.
    fields: Fields,
}

impl FromRequestParts<Arc<Site>> for Curator {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, site: &Arc<Site>) -> Result<Self, Problem> {
        let who = request.extensions.remove::<Caller>().filter(|caller| caller.is_curator);
        let who = who.ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, "Not open to you", "This is for curators."))?;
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
    async fn work(
        self,
        work: impl FnOnce(&Self) -> Result<Response, Problem> + Send + 'static,
    ) -> Result<Response, Problem> {
        tokio::task::spawn_blocking(move || work(&self)).await.map_err(Problem::internal)?
    }

    fn steering(&self) -> &dyn Steering {
        &*self.site.steering
    }

    fn order(&self, collection: &str, order: Order) -> Result<Option<String>, Fault> {
        self.steering().carry_out(collection, order, self.who.name())
    }

    fn token(&self) -> &str {
        self.who.form_token()
    }

    /// What was typed into a field, for a form that comes back.
    fn typed(&self, name: &str) -> String {
        self.fields.text(name)
    }
}

/// What stands at the top of a page after a form was sent.
#[derive(Default)]
struct Outcome {
    done: Option<&'static str>,
    fault: Option<Fault>,
}

impl Outcome {
    /// A redirect names one of a page's messages, so that no link can put words of its own there.
    fn told(curator: &Curator, messages: &[(&str, &'static str)]) -> Self {
        let named = crate::context::reader::parameter(&curator.uri, "done");
        Self { done: messages.iter().find(|(name, _)| *name == named).map(|(_, message)| *message), fault: None }
    }

    fn failed(fault: Fault) -> Self {
        Self { done: None, fault: Some(fault) }
    }

    fn status(&self) -> StatusCode {
        self.fault.as_ref().map_or(StatusCode::OK, Fault::status)
    }
}

impl Fault {
    fn of_input(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_of_input: true }
    }

    fn status(&self) -> StatusCode {
        if self.is_of_input { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR }
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Self::new(fault.status(), "That cannot be done", format!("{}. When that is mended, try again.", fault.message))
    }
}

impl From<CrawlState> for Badge {
    fn from(state: CrawlState) -> Self {
        match state {
            CrawlState::Running => Self("Running", "moved"),
            CrawlState::Paused => Self("Paused", "changed"),
            CrawlState::Interrupted => Self("Interrupted", "changed"),
            CrawlState::Good => Self("Good", "added"),
            CrawlState::Attention => Self("Needs attention", "changed"),
            CrawlState::Partial => Self("Partial", "changed"),
            CrawlState::Cancelled => Self("Cancelled", "plain"),
            CrawlState::Failed => Self("Failed", "removed"),
        }
    }
}

fn no_such(what: &str) -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        "No such page",
        format!("There is no such {what}. Choose one from the list in the menu above."),
    )
}
