//! The message at the top of an admin page after a form was sent.

use axum::http::StatusCode;

use crate::context::curator::CuratorContext;
use crate::http::query::parameter;
use crate::steering::Fault;

/// What stands at the top of a page after a form was sent.
#[derive(Default)]
pub struct Notice {
    pub done: Option<&'static str>,
    pub error: Option<Fault>,
}

impl Notice {
    /// A redirect names one of a page's messages, so that no link can put words of its own there.
    pub fn from_query(curator: &CuratorContext, messages: &[(&str, &'static str)]) -> Self {
        let named = parameter(&curator.uri, "done");
        Self { done: messages.iter().find(|(name, _)| *name == named).map(|(_, message)| *message), error: None }
    }

    pub fn failed(error: Fault) -> Self {
        Self { done: None, error: Some(error) }
    }

    pub fn status(&self) -> StatusCode {
        self.error.as_ref().map_or(StatusCode::OK, Fault::status)
    }
}
