//! The message at the top of an admin page after a form was sent.

use axum::http::StatusCode;

use crate::context::curator::Curator;
use crate::http::query::parameter;
use crate::steering::Fault;

/// What stands at the top of a page after a form was sent.
#[derive(Default)]
pub struct Outcome {
    pub done: Option<&'static str>,
    pub fault: Option<Fault>,
}

impl Outcome {
    /// A redirect names one of a page's messages, so that no link can put words of its own there.
    pub fn told(curator: &Curator, messages: &[(&str, &'static str)]) -> Self {
        let named = parameter(&curator.uri, "done");
        Self { done: messages.iter().find(|(name, _)| *name == named).map(|(_, message)| *message), fault: None }
    }

    pub fn failed(fault: Fault) -> Self {
        Self { done: None, fault: Some(fault) }
    }

    pub fn status(&self) -> StatusCode {
        self.fault.as_ref().map_or(StatusCode::OK, Fault::status)
    }
}
