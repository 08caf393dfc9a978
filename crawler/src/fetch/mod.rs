//! One HTTP exchange, with its body spooled.

pub(crate) mod address_filter;
mod body;
pub(crate) mod compression;
pub(crate) mod cookies;
mod errors;
pub(crate) mod issuers;
pub(crate) mod legacy;
mod plain;
pub(crate) mod politeness;
mod route;
mod send;
mod socket;
pub mod tls;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use reqwest::{Client, Method};
use tokio::time::{Instant, timeout};
use url::Url;
use yearbook_archive::store::exchange::Exchange;
use yearbook_archive::store::spool::Spool;
use yearbook_formats::http::{Fields, Head};
use yearbook_formats::product::ARCHIVE_HEADER;
use yearbook_formats::time::Clock;

use crate::error::{Error, Result};
use crate::model::candidate::origin_of;
use crate::model::host_policy::HostPolicy;
use crate::model::identity::Identity;
use crate::model::outcome::{Cause, Failure};
use crate::model::policy::Policy;
use crate::model::validators::Oversize;
use crate::scope::Scope;
use address_filter::AddressFilter;
use body::{BodyEnd, Limits, Source};
use issuers::Issuers;
use politeness::Politeness;
use route::Quirks;
use send::{ClientKey, Opened, Protocol};
use tls::Trust;

/// Inflating a page of this compressed size holds up other fetches for about 1 ms.
const MAX_BRIEF_BYTES: u64 = 64 << 10;

type DynError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Fetcher {
    identity: Identity,
    bandwidth: Option<u64>,
    spool: PathBuf,
    scope: Arc<Scope>,
    filter: Arc<AddressFilter>,
    politeness: Arc<Politeness>,
    trust: Trust,
    clients: Mutex<HashMap<ClientKey, Client>>,
    /// By origin.
    quirks: Mutex<HashMap<String, Quirks>>,
}

pub(crate) struct Request<'a> {
    /// It dates the exchange.
    pub clock: Clock,
    pub url: &'a Url,
    /// Beyond those that every request has.
    pub fields: &'a Fields,
    /// With one, it is a POST.
    pub body: Option<&'a [u8]>,
    pub policy: &'a HostPolicy,
    /// It fails, rather than go over unverified or legacy TLS.
    pub is_secret: bool,
    /// The last attempt ended in [`FetchError::Malformed`].
    pub plain: bool,
    /// The response may travel in gzip, which is then taken off.
    pub accepts_gzip: bool,
    pub oversize: Option<&'a Oversize>,
    /// Like credentials, they are not sent over unverified or legacy TLS, unless they came that way.
    pub cookies: Option<&'a cookies::Selection>,
    /// The addresses from [`FetchError::MissingIssuer`] that the caller has tried. `None` if it will try none.
    pub tried_issuers: Option<&'a [Url]>,
}

impl<'a> Request<'a> {
    pub fn new(clock: Clock, url: &'a Url, fields: &'a Fields, policy: &'a HostPolicy) -> Self {
        Self {
            clock,
            url,
            fields,
            body: None,
            policy,
            is_secret: false,
            plain: false,
            accepts_gzip: false,
            oversize: None,
            cookies: None,
            tried_issuers: None,
        }
    }

    fn method(&self) -> Method {
        if self.body.is_some() { Method::POST } else { Method::GET }
    }

    fn proxy(&self) -> Option<Url> {
        self.policy.proxy.for_a_crawl(self.url)
    }

    fn head_timeout(&self) -> Duration {
        self.policy.idle_timeout.min(self.policy.fetch_timeout)
    }

    /// The address of a certificate that may mend the error, if the caller is still willing to fetch one.
    fn issuer_to_fetch(&self, error: &errors::DynError) -> Option<Url> {
        let tried = self.tried_issuers.filter(|tried| tried.len() < issuers::MAX_ADDRESSES)?;
        errors::untrusted(error)?.missing_issuers.iter().find(|address| !tried.contains(address)).cloned()
    }
}

pub(crate) struct Received {
    pub exchange: Exchange,
    pub end: BodyEnd,
    /// The exchange may withhold them.
    pub set_cookies: cookies::CookieLines,
}

pub(crate) enum FetchError {
    Remote(Failure),
    /// The client cannot read the response, and a `plain` request may.
    Malformed,
    /// The encoding of the response cannot be taken off, and a request that accepts none may get it without.
    Encoded,
    /// The server's chain lacks a certificate, which may be at this address. [`Fetcher::issuers`] takes the file.
    MissingIssuer(Url),
    /// With how many bytes had come.
    Spool(io::Error, u64),
}

impl Fetcher {
    pub fn new(
        policy: &Policy,
        spool: PathBuf,
        scope: Arc<Scope>,
        filter: Arc<AddressFilter>,
        politeness: Arc<Politeness>,
    ) -> Result<Self> {
        let trust = Trust::new(&policy.authorities).map_err(|error| Error::Client(error.to_string()))?;
        let (identity, bandwidth) = (Identity { contact: policy.contact.clone() }, policy.bandwidth);
        let (clients, quirks) = Default::default();
        Ok(Self { identity, bandwidth, spool, scope, filter, politeness, trust, clients, quirks })
    }

    pub fn issuers(&self) -> &Issuers {
        &self.trust.issuers
    }

    /// Whether a URL's origin has done so in this crawl. Each such response can cost a timeout.
    pub fn cuts_gzip_short(&self, url: &Url) -> bool {
        self.quirks.lock().get(origin_of(url)).is_some_and(|quirks| quirks.cuts_gzip_short)
    }

    pub async fn fetch(&self, request: &Request<'_>) -> Result<Received, FetchError> {
        let fetched = self.exchange(request).await;
        if matches!(fetched, Err(FetchError::Malformed)) {
            self.learn(request, |quirks| quirks.malformed_responses += 1);
        }
        fetched
    }

    async fn exchange(&self, request: &Request<'_>) -> Result<Received, FetchError> {
        let &Request { url, policy, clock, .. } = request;
        let (time, deadline) = (clock.timestamp(), Instant::now() + policy.fetch_timeout);
        let head_timeout = request.head_timeout();
        let refuse = |cause, detail: &str| FetchError::Remote(Failure::new(cause, detail));
        let opened = match timeout(head_timeout, self.open(request)).await {
            Err(_) => return Err(refuse(Cause::Timeout, &format!("no response within {head_timeout:?}"))),
            Ok(Err(error)) if errors::is_malformed_head(&*error) => return Err(FetchError::Malformed),
            Ok(Err(error)) => {
                let failed = || FetchError::Remote(errors::failure(&*error));
                return Err(request.issuer_to_fetch(&*error).map_or_else(failed, FetchError::MissingIssuer));
            }
            Ok(Ok(opened)) => opened,
        };
        let Opened { protocol, request: mut fields, mut head, address, source, verified, legacy_tls } = opened;
        if head.fields.bytes(ARCHIVE_HEADER).is_some() {
            return Err(refuse(Cause::Blocked, "it is a yearbook archive, which is never crawled"));
        }
        if head.status == 407 && request.proxy().is_some() {
            return Err(refuse(Cause::Connect, "the proxy wants a user name and password"));
        }
        if request.oversize.is_some_and(|earlier| earlier.is_foregone(&head, policy.max_size)) {
            return Err(FetchError::Remote(Oversize::refusal()));
        }
        let lines = head.fields.all("Set-Cookie").map(String::from).collect();
        let set_cookies = cookies::CookieLines { lines, are_exposed: !verified || legacy_tls.is_some() };

        let may_be_framed = matches!(source, Source::Plain(_)) && head.is_chunked();
        let limits = Limits { policy, deadline, bandwidth: self.bandwidth.map(|cap| (&*self.politeness, cap)) };
        let mut spool = Spool::new(&self.spool);
        let mut end = body::receive(source, &head, limits, &mut spool).await?;
        if may_be_framed {
            let length = spool.length();
            spool = tokio::task::block_in_place(|| body::unchunked(spool, Spool::new(&self.spool), &mut end))
                .map_err(|cause| FetchError::Spool(cause, length))?;
        }
        let mut body = spool.finish();
        if request.accepts_gzip && compression::is_encoded(&head) {
            self.learn(request, |quirks| quirks.cuts_gzip_short |= end.cut_short);
            let (is_whole, is_brief) =
                (end.truncation.is_none() && body.digests.length > 0, body.digests.length <= MAX_BRIEF_BYTES);
            let mut inflate = || compression::inflated(&mut head, &mut body, Spool::new(&self.spool), policy.max_size);
            let plain = is_whole.then(|| if is_brief { inflate() } else { tokio::task::block_in_place(inflate) });
            match plain.transpose().map_err(|cause| FetchError::Spool(cause, 0))?.flatten() {
                Some(plain) => body = plain,
                None if head.status < 300 => return Err(FetchError::Encoded),
                // It is kept as it was sent, and a busy server is not asked again at once.
                None => {}
            }
        }

        fields.withhold("Cookie");
        request.fields.iter().filter(|(name, _)| may_be_secret(name)).for_each(|(name, _)| fields.withhold(name));
        policy.credentials.headers.iter().for_each(|(name, _)| fields.withhold(name));
        let with_credentials = policy.credentials != Default::default();
        // The session that credentials open is as secret as they are.
        if with_credentials {
            head.fields.withhold("Set-Cookie");
        }
        let (truncation, certificate_verified) = (end.truncation, (url.scheme() == "https").then_some(verified));
        let exchange = Exchange {
            url: url.clone(),
            time,
            address,
            request_line: protocol.request_line(request),
            request: fields,
            request_body: request.body.unwrap_or_default().into(),
            head,
            body,
            truncation,
            certificate_verified,
            legacy_tls,
            is_http2: protocol == Protocol::Http2,
            hops: None,
            with_credentials,
        };
        Ok(Received { exchange, end, set_cookies })
    }
}

/// Whether a header that a page's script has set may hold a key or a token.
fn may_be_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "token", "key", "secret", "session", "srf"].iter().any(|part| name.contains(part))
}

/// How long a busy server asked to wait.
pub(crate) fn retry_after(head: &Head) -> Option<Duration> {
    let value = head.fields.get("Retry-After").filter(|_| head.status >= 400)?;
    let until_date = || {
        let their_now = head.fields.get("Date").and_then(|date| httpdate::parse_http_date(&date).ok());
        httpdate::parse_http_date(&value).ok()?.duration_since(their_now.unwrap_or_else(SystemTime::now)).ok()
    };
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}
