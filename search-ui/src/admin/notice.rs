//! The message at the top of an admin page after a form was sent.

use axum::http::StatusCode;

use crate::context::curator::CuratorContext;
use crate::crawl_control::ControlError;
use crate::http::query::parameter;

/// For an exclusion that was saved, and is probably misspelt.
pub const MATCHES_NOTHING: (&str, &str) = (
    "exclude-nothing",
    "The pattern is excluded, but it matches no URL that the last crawl found. Check it with “Test an address” on the collection's page.",
);

/// A confirmation, an error or neither.
#[derive(Default)]
pub struct Notice {
    pub done: Option<&'static str>,
    pub error: Option<ControlError>,
}

impl Notice {
    /// The class of its confirmation.
    pub fn tone(&self) -> &'static str {
        if self.done == Some(MATCHES_NOTHING.1) { "changed" } else { "added" }
    }

    /// The message that the parameter `done` names. It is looked up, so that no link can put its own words on the page.
    pub fn from_query(curator: &CuratorContext, messages: &[(&str, &'static str)]) -> Self {
        let named = parameter(&curator.uri, "done");
        Self { done: messages.iter().find(|(name, _)| *name == named).map(|(_, message)| *message), error: None }
    }

    /// For a form that was not executed.
    pub fn failed(error: ControlError) -> Self {
        Self { done: None, error: Some(error) }
    }

    /// The status of the page that shows it.
    pub fn status(&self) -> StatusCode {
        self.error.as_ref().map_or(StatusCode::OK, ControlError::status)
    }
}
