//! Finds the way to an HTTPS server. The first try is always the same: rustls, a verified certificate and HTTP/1.1.
//!
//! | When | Then |
//! |---|---|
//! | The server has only HTTP/2 | HTTP/2 |
//! | The chain lacks a certificate | The caller fetches it, and asks again. |
//! | The certificate is invalid, on a host in scope | rustls without verification |
//! | The handshake fails in another way | OpenSSL |

use tokio::time::timeout;

use super::legacy::{Connection, Offer};
use super::send::{Opened, Protocol};
use super::tls::{HTTP1, HTTP2};
use super::{DynError, Fetcher, Request, errors, socket};
use crate::model::candidate::{host_of, origin_of};

/// The longest run of requests that take a fallback without trying the first way again.
const MAX_FALLBACK_RUN: u32 = 64;
/// After this many malformed responses, an origin is asked over a bare socket from the start.
const MALFORMED_AS_A_RULE: u32 = 2;

/// A way on which no cookies or credentials are sent.
#[derive(Clone, Copy, PartialEq)]
enum Fallback {
    Unverified,
    Legacy(Offer),
}

/// What has been learnt about an origin.
#[derive(Clone, Copy, Default)]
pub struct Quirks {
    fallback: Option<Fallback>,
    /// How many requests in a row have taken it.
    fallback_run: u32,
    /// `None` until the server has shown it.
    has_only_http2: Option<bool>,
    pub malformed_responses: u32,
    /// A compressed response has not come whole, as when its length is that of the plain one.
    pub cuts_gzip_short: bool,
}

impl Quirks {
    /// The first way is tried again at growing intervals, so that a temporary error does not mark a whole crawl.
    fn shortcut(&self) -> Option<Fallback> {
        let run = self.fallback_run;
        self.fallback.filter(|_| !run.is_power_of_two() && !run.is_multiple_of(MAX_FALLBACK_RUN))
    }
}

impl Fetcher {
    /// Sends the request in the best way that its server allows.
    pub(super) async fn open(&self, request: &Request<'_>) -> Result<Opened, DynError> {
        let mut quirks = self.quirks.lock().get(origin_of(request.url)).copied().unwrap_or_default();
        quirks.fallback.take_if(|_| request.is_secret);
        let is_malformed = request.plain || quirks.malformed_responses >= MALFORMED_AS_A_RULE;
        let protocol = match quirks.has_only_http2 {
            Some(true) => Protocol::Http2,
            _ if is_malformed && request.proxy().is_none() => Protocol::Lenient,
            _ => Protocol::Http1,
        };
        if request.url.scheme() != "https" {
            return self.send(request, protocol, true).await;
        }
        let opened = self.negotiate(request, quirks, protocol).await;
        let fallback = opened.as_ref().ok().and_then(|(_, fallback)| *fallback);
        self.learn(request, |quirks| {
            quirks.fallback = fallback;
            quirks.fallback_run = fallback.map_or(0, |_| quirks.fallback_run.saturating_add(1));
        });
        opened.map(|(opened, _)| opened)
    }

    async fn negotiate(
        &self,
        request: &Request<'_>,
        mut quirks: Quirks,
        mut protocol: Protocol,
    ) -> Result<(Opened, Option<Fallback>), DynError> {
        if let Some(Fallback::Legacy(offer)) = quirks.shortcut()
            && let Some(connection) = self.legacy_handshake(request, &[offer]).await
        {
            return self.send_if_acceptable(request, protocol, connection).await;
        }
        let (mut verify, mut has_tried_twice) = (quirks.shortcut() != Some(Fallback::Unverified), false);
        let mut is_trying_http2 = false;
        loop {
            let sent = self.send(request, protocol, verify).await;
            // It fails in both protocols, so the protocol was not the cause.
            if is_trying_http2 && sent.as_ref().is_err_and(|error| !errors::is_connect_error(&**error)) {
                self.learn(request, |known| known.has_only_http2 = None);
            }
            if quirks.has_only_http2.is_none() {
                let status = sent.as_ref().map(|opened| opened.head.status);
                quirks.has_only_http2 = self.has_only_http2(request, status).await;
                self.learn(request, |known| known.has_only_http2 = quirks.has_only_http2);
                if quirks.has_only_http2 == Some(true) {
                    (protocol, is_trying_http2) = (Protocol::Http2, true);
                    continue;
                }
            }
            let error = match sent {
                Ok(opened) => return Ok((opened, (!verify).then_some(Fallback::Unverified))),
                Err(error) if request.is_secret || request.issuer_to_fetch(&*error).is_some() => return Err(error),
                Err(error) => error,
            };
            let is_untrusted = errors::is_certificate_error(&*error);
            if is_untrusted && verify && self.may_be_unverified(request) {
                if quirks.fallback.is_none() {
                    tracing::warn!("{} is captured unverified: {}", origin_of(request.url), errors::describe(&*error));
                }
                verify = false;
                continue;
            }
            if !errors::is_handshake_failure(&*error) {
                return Err(error);
            }
            let Some(connection) = self.legacy_handshake(request, &Offer::ALL).await else { return Err(error) };
            // Nothing about this server explains the failure, so the network may have caused it.
            if connection.is_modern() && !is_untrusted && !has_tried_twice {
                has_tried_twice = true;
                continue;
            }
            return self.send_if_acceptable(request, protocol, connection).await;
        }
    }

    /// A bad certificate is no reason to lose one of the institution's own sites.
    fn may_be_unverified(&self, request: &Request<'_>) -> bool {
        self.scope.has_host(host_of(request.url))
    }

    /// The first of the offers that the server accepts.
    async fn legacy_handshake(&self, request: &Request<'_>, offers: &[Offer]) -> Option<Connection> {
        for &offer in offers {
            let (stream, address) = self.connect(request).await.ok()?;
            match Connection::open(stream, address, request.url, offer).await {
                Ok(connection) => return Some(connection),
                Err(error) => tracing::debug!("{} refuses {offer:?}: {error}", origin_of(request.url)),
            }
        }
        None
    }

    async fn send_if_acceptable(
        &self,
        request: &Request<'_>,
        protocol: Protocol,
        connection: Connection,
    ) -> Result<(Opened, Option<Fallback>), DynError> {
        let verified = match connection.verify(request.url, self.trust.openssl_roots(), &self.trust.issuers) {
            Ok(()) => true,
            Err(error) if self.may_be_unverified(request) && request.issuer_to_fetch(&error).is_none() => false,
            Err(error) => return Err(error.into()),
        };
        let fallback = Fallback::Legacy(connection.offer);
        Ok((self.send_over_legacy_tls(request, protocol, connection, verified).await?, Some(fallback)))
    }

    /// Whether the server has only HTTP/2, given what came of a request in HTTP/1. `None` if that cannot be told yet.
    ///
    /// Such servers refuse the handshake, hang up, send frames, or answer with an error. Other servers send some of
    /// these errors too, and only the protocols that they accept in a handshake (ALPN) tell them apart.
    async fn has_only_http2(&self, request: &Request<'_>, status: Result<u16, &DynError>) -> Option<bool> {
        let refuses_the_version = match status {
            Ok(426 | 505) => true,
            Ok(400 | 403 | 421) => false,
            Ok(_) => return Some(false),
            Err(error) if errors::has_no_common_protocol(&**error) => true,
            Err(error) if errors::is_connect_error(&**error) => return None,
            Err(error) => !errors::is_malformed_head(&**error),
        };
        let ask = async {
            let has_http2 = self.accepts(request, &[HTTP2, HTTP1]).await?;
            Some(has_http2 && (refuses_the_version || !self.accepts(request, &[HTTP1]).await?))
        };
        // The response that is in hand must not time out for this.
        timeout(request.head_timeout() / 2, ask).await.unwrap_or(Some(false))
    }

    /// Whether the server chooses the first of these protocols. No request is sent.
    async fn accepts(&self, request: &Request<'_>, protocols: &[&[u8]]) -> Option<bool> {
        let (stream, _) = self.connect(request).await.ok()?;
        let secured = socket::secure(stream, request.url, self.trust.config(false, protocols)).await.ok()?;
        Some(secured.get_ref().1.alpn_protocol() == Some(protocols[0]))
    }

    pub(super) fn learn(&self, request: &Request<'_>, change: impl FnOnce(&mut Quirks)) {
        change(self.quirks.lock().entry(origin_of(request.url).into()).or_default());
    }
}
