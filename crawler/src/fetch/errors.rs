//! What the HTTP client's errors mean.

use std::error::Error;
use std::io;

use crate::model::outcome::{Cause, Failure};

type DynError = dyn Error + Send + Sync + 'static;

/// An error and all that lie behind it. An I/O error hides the one that it wraps from `source`.
fn causes(error: &DynError) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |&error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        }
    })
}

fn io_kinds(error: &DynError) -> impl Iterator<Item = io::ErrorKind> {
    causes(error).filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()))
}

pub fn describe(error: &DynError) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

pub fn is_certificate_error(error: &DynError) -> bool {
    causes(error).any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

pub fn is_unexpected_eof(error: &DynError) -> bool {
    io_kinds(error).any(|kind| kind == io::ErrorKind::UnexpectedEof)
}

pub fn is_malformed_head(error: &DynError) -> bool {
    causes(error).any(|cause| cause.downcast_ref().is_some_and(hyper::Error::is_parse))
}

pub fn is_malformed_chunk(error: &DynError) -> bool {
    io_kinds(error).any(|kind| matches!(kind, io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData))
}

pub fn failure(error: &DynError) -> Failure {
    if let Some(refusal) = causes(error).find_map(|cause| cause.downcast_ref::<Failure>()) {
        return refusal.clone();
    }
    let (cause, what) = match error.downcast_ref::<reqwest::Error>() {
        _ if is_certificate_error(error) => (Cause::Unfetchable, "the server is not trusted"),
        Some(error) if error.is_builder() => (Cause::Unfetchable, "the request cannot be made"),
        Some(error) if error.is_connect() => (Cause::Connect, "cannot connect"),
        _ => (Cause::Broken, "the connection broke"),
    };
    Failure::new(cause, format!("{what}: {}", describe(error)))
}
