//! Who may use a route.

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;

use super::caller::Caller;
use crate::http::error::HttpError;

const MAX_FORM_BYTES: usize = 64 << 10;
/// A curator's form may hold a seed list.
const MAX_CURATOR_FORM_BYTES: usize = 10_000_000;

/// What a route requires of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// No sign-in is needed. Its forms do not act with a session's authority, so they need our origin but no CSRF
    /// token.
    Anyone,
    /// Anyone who has signed in, or whom the setting `readers` lets read without signing in.
    Reader,
    /// Anyone who has signed in.
    SignedIn,
    /// A curator of the archive or of a department, on the pages origin. Crawl control keeps the second kind to their
    /// own collections.
    AnyCurator,
    /// Only a curator of the whole archive, and only on the pages origin.
    Curator,
}

impl Permission {
    /// Fails with 401 if signing in would help, and with 403 otherwise.
    pub(crate) fn check(self, caller: &Caller) -> Result<(), HttpError> {
        let is_met = match self {
            Self::Anyone => true,
            Self::Reader => caller.reader.is_some(),
            Self::SignedIn => caller.session.is_some(),
            Self::AnyCurator => caller.curates_any(),
            Self::Curator => caller.is_curator,
        };
        match caller.session {
            _ if is_met => Ok(()),
            Some(_) if caller.curates_any() => {
                Err(HttpError::forbidden("This is for curators of the whole archive. Ask one of them to do it."))
            }
            Some(_) => Err(HttpError::forbidden(
                "This is for curators. Ask a curator to do it, or to give you the curator role.",
            )),
            None => Err(HttpError::new(StatusCode::UNAUTHORIZED, "Sign in", "Sign in, or send an API token.")),
        }
    }

    /// The largest form that such a route takes.
    pub(crate) fn max_form_bytes(self) -> usize {
        if matches!(self, Self::AnyCurator | Self::Curator) { MAX_CURATOR_FORM_BYTES } else { MAX_FORM_BYTES }
    }

    /// Reads a body into one buffer, so that it takes no more memory than its length, however it is chunked.
    pub(super) async fn read_form(self, body: Body) -> Result<Bytes, HttpError> {
        let max = self.max_form_bytes();
        let mut form = Vec::with_capacity(body.size_hint().upper().map_or(max, |declared| max.min(declared as usize)));
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await.transpose().map_err(HttpError::bad_request)? {
            if form.len() + chunk.len() > max {
                let limit = if max == MAX_CURATOR_FORM_BYTES { "10 MB" } else { "64 kB" };
                let advice = format!("The form is larger than the limit of {limit}. Go back, and send less at a time.");
                return Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, "Too large", advice));
            }
            form.extend_from_slice(&chunk);
        }
        Ok(form.into())
    }
}
