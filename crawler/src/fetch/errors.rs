//! What the HTTP client's errors mean.

use std::error::Error;
use std::io;

use rustls::{AlertDescription, CertificateError, InvalidMessage};
use url::Url;

use crate::model::outcome::{Cause, Failure};

pub type DynError = dyn Error + Send + Sync + 'static;

/// A TLS handshake that failed outside the HTTP client.
#[derive(Debug, thiserror::Error)]
#[error("the TLS handshake failed")]
pub struct HandshakeFailed(#[source] pub io::Error);

/// A certificate that cannot be verified.
#[derive(Debug, thiserror::Error)]
#[error("invalid peer certificate: {reason}")]
pub struct Untrusted {
    pub reason: String,
    /// Where the certificates that its chain may lack are said to be.
    pub missing_issuers: Vec<Url>,
}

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

fn tls_error(error: &DynError) -> Option<&rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// For a curator to read.
pub fn describe(error: &DynError) -> String {
    // The words of rustls for this are meant for programmers.
    if is_unexpected_eof(error) {
        return "the server hung up".into();
    }
    let innermost = || causes(error).last().map(ToString::to_string).unwrap_or_default();
    untrusted(error).map_or_else(innermost, ToString::to_string)
}

pub fn untrusted(error: &DynError) -> Option<&Untrusted> {
    match tls_error(error) {
        Some(rustls::Error::InvalidCertificate(CertificateError::Other(other))) => other.0.downcast_ref(),
        _ => error.downcast_ref(),
    }
}

pub fn is_certificate_error(error: &DynError) -> bool {
    error.is::<Untrusted>() || matches!(tls_error(error), Some(rustls::Error::InvalidCertificate(_)))
}

/// Whether it came before any request was sent.
pub fn is_connect_error(error: &DynError) -> bool {
    error.is::<HandshakeFailed>() || error.downcast_ref().is_some_and(reqwest::Error::is_connect)
}

/// Whether a server that may speak TLS took the connection, and the handshake then failed. Many hang up with no alert.
pub fn is_handshake_failure(error: &DynError) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    let hung_up =
        || io_kinds(error).any(|kind| matches!(kind, UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe));
    let is_tls =
        |error: &rustls::Error| !matches!(error, rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType));
    is_connect_error(error) && tls_error(error).map_or_else(hung_up, is_tls)
}

/// Whether the server refused the version of HTTP that the handshake offered.
pub fn has_no_common_protocol(error: &DynError) -> bool {
    matches!(
        tls_error(error),
        Some(
            rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol)
                | rustls::Error::PeerMisbehaved(rustls::PeerMisbehaved::SelectedUnofferedApplicationProtocol)
        )
    )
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
        _ if is_connect_error(error) => (Cause::Connect, "cannot connect"),
        _ => (Cause::Broken, "the connection broke"),
    };
    Failure::new(cause, format!("{what}: {}", describe(error)))
}
