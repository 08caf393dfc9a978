//! One HTTP exchange, within the limits on time and size, with its body spooled.

use std::collections::HashSet;
use std::error::Error as StdError;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use reqwest::{Client, ClientBuilder, Response};
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};
use yearbook_archive::http::{Fields, Head};
use yearbook_archive::{ARCHIVE_HEADER, Exchange, Spool, Timestamp, Truncation};

use crate::candidate::origin_of;
use crate::guard::{Guard, GuardedResolver};
use crate::outcome::{Cause, Failure};
use crate::policy::HostPolicy;
use crate::{Error, Result};

/// A connection is kept only across a shorter rest. Many idle ones would tie up a small server's workers.
const MAX_IDLE_CONNECTION: Duration = Duration::from_secs(1);
const MAX_HEADER_FIELDS: usize = 500;

pub struct Fetcher {
    user_agent: String,
    verifying: Client,
    unverifying: Client,
    /// The origins whose certificate failed.
    unverified: Mutex<HashSet<String>>,
}

pub struct Request<'a> {
    pub url: &'a Url,
    /// Beyond those that every request has.
    pub fields: Fields,
    pub policy: &'a HostPolicy,
    /// A bad certificate is no reason to lose one of the institution's own sites.
    pub accept_bad_certificate: bool,
}

pub struct Fetched {
    pub exchange: Exchange,
    /// The body ended early, and another attempt might get all of it.
    pub cut_short: bool,
}

pub enum FetchError {
    Remote(Failure),
    Spool(io::Error),
}

impl Fetcher {
    pub fn new(guard: Arc<Guard>, user_agent: String) -> Result<Self> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, and builds in a fraction of aws-lc's time"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // It fails only if a provider is installed already.
        let _ = provider.clone().install_default();
        let tls = rustls::ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let tls = tls
            .map_err(|cause| Error::Client(cause.to_string()))?
            .with_root_certificates(trusted_roots())
            .with_no_client_auth();
        let build = |builder: ClientBuilder| builder.build().map_err(|cause| Error::Client(describe(&cause)));
        Ok(Self {
            user_agent,
            verifying: build(plain_client(&guard).tls_backend_preconfigured(tls))?,
            unverifying: build(plain_client(&guard).tls_danger_accept_invalid_certs(true))?,
            unverified: Mutex::default(),
        })
    }

    pub async fn fetch(&self, request: Request<'_>, mut spool: Spool) -> Result<Fetched, FetchError> {
        let Request { url, policy, .. } = request;
        let (time, deadline) = (Timestamp::now(), Instant::now() + policy.fetch_timeout);
        let patience = || deadline.min(Instant::now() + policy.idle_timeout);
        let fields = self.request_fields(&request);
        let silence = |_| {
            Failure::new(
                Cause::Timeout,
                format!("no answer within {:?}", policy.idle_timeout.min(policy.fetch_timeout)),
            )
        };
        let sent = timeout_at(patience(), self.send(&request, &fields)).await.map_err(silence).flatten();
        let (mut response, verified) = sent.map_err(FetchError::Remote)?;
        if response.headers().contains_key(ARCHIVE_HEADER) {
            return Err(FetchError::Remote(Failure::new(
                Cause::Guarded,
                "it is a yearbook archive, which is never crawled",
            )));
        }
        let head = head_of(&response);
        let delimited = head.is_chunked() || head.fields.bytes("Content-Length").is_some();

        let (truncation, cut_short) = loop {
            match timeout_at(patience(), response.chunk()).await {
                Ok(Ok(None)) => break (None, false),
                Ok(Ok(Some(bytes))) => {
                    let room = usize::try_from(policy.max_size - spool.length()).unwrap_or(usize::MAX);
                    spool.append(&bytes[..bytes.len().min(room)]).map_err(FetchError::Spool)?;
                    if bytes.len() > room {
                        break (Some(Truncation::Length), false);
                    }
                    // A timeout is noticed only while waiting, and a fast endless body never makes one wait.
                    if Instant::now() > deadline {
                        break (Some(Truncation::Time), false);
                    }
                }
                // Such a body ends with the connection, and many servers do not close TLS first.
                Ok(Err(fault)) if !delimited && is_unexpected_eof(&fault) => break (None, false),
                Ok(Err(_)) => break (Some(Truncation::Disconnect), true),
                Err(_) => break (Some(Truncation::Time), Instant::now() < deadline),
            }
        };
        let exchange = Exchange {
            url: url.clone(),
            time,
            address: response.remote_addr().map(|socket| socket.ip()),
            request_line: format!("GET {} HTTP/1.1", &url[Position::BeforePath..Position::AfterQuery]),
            request: fields,
            head,
            body: spool.finish(),
            truncation,
            certificate_verified: (url.scheme() == "https").then_some(verified),
        };
        Ok(Fetched { exchange, cut_short })
    }

    /// Every field is set here and the client adds none, so that the request record is true.
    fn request_fields(&self, request: &Request<'_>) -> Fields {
        let mut fields = Fields::default();
        fields.push("Host", &request.url[Position::BeforeHost..Position::AfterPort]);
        fields.push("User-Agent", &self.user_agent);
        fields.push("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8");
        // Compressed on the fly, an unchanged page often has other bytes each time, and would be stored each time.
        fields.push("Accept-Encoding", "identity");
        if request.policy.min_delay >= MAX_IDLE_CONNECTION {
            fields.push("Connection", "close");
        }
        request.fields.iter().for_each(|(name, value)| fields.push(name, value));
        fields
    }

    /// Gives the response, and whether the certificate was verified.
    async fn send(&self, request: &Request<'_>, fields: &Fields) -> Result<(Response, bool), Failure> {
        let send = |client: &Client| {
            fields.iter().fold(client.get(request.url.clone()), |get, (name, value)| get.header(name, value)).send()
        };
        let origin = origin_of(request.url);
        if !self.unverified.lock().contains(origin) {
            match send(&self.verifying).await {
                Err(fault) if request.accept_bad_certificate && is_certificate_fault(&fault) => {
                    tracing::warn!("{origin} is captured unverified: {}", describe(&fault));
                    self.unverified.lock().insert(origin.into());
                }
                sent => return sent.map(|response| (response, true)).map_err(failure),
            }
        }
        send(&self.unverifying).await.map(|response| (response, false)).map_err(failure)
    }
}

/// A client that does nothing of its own accord, and takes what old servers send.
fn plain_client(guard: &Arc<Guard>) -> ClientBuilder {
    Client::builder()
        .dns_resolver(GuardedResolver(guard.clone()))
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .referer(false)
        .no_decompression()
        .pool_max_idle_per_host(1)
        .pool_idle_timeout(MAX_IDLE_CONNECTION)
        .http1_only()
        .http1_title_case_headers()
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_ignore_invalid_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_max_headers(MAX_HEADER_FIELDS)
        .http09_responses()
}

/// The system's roots, and those of `SSL_CERT_FILE` as well as them rather than in their place.
fn trusted_roots() -> rustls::RootCertStore {
    let named = rustls_native_certs::load_native_certs();
    for fault in &named.errors {
        tracing::warn!("some trusted certificates cannot be read: {fault}");
    }
    let folders = std::env::var_os("SSL_CERT_FILE").into_iter().flat_map(|_| openssl_probe::candidate_cert_dirs());
    let system = folders.flat_map(|folder| rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs);
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(named.certs.into_iter().chain(system));
    roots
}

fn head_of(response: &Response) -> Head {
    let status = response.status();
    let sent_reason = response.extensions().get::<hyper::ext::ReasonPhrase>().map(|reason| reason.as_bytes());
    let reason = sent_reason.or(status.canonical_reason().map(str::as_bytes)).unwrap_or_default();
    // A bare HTTP/0.9 body is given the oldest status line that other tools can read.
    let version = if response.version() == reqwest::Version::HTTP_11 { "1.1" } else { "1.0" };
    let mut fields = Fields::default();
    response.headers().iter().for_each(|(name, value)| fields.push(name.as_str(), value));
    Head {
        status_line: [format!("HTTP/{version} {} ", status.as_u16()).as_bytes(), reason].concat(),
        status: status.as_u16(),
        fields,
    }
}

/// How long a busy server asked to be left alone.
pub fn retry_after(head: &Head) -> Option<Duration> {
    let value = head.fields.get("Retry-After").filter(|_| head.status >= 400)?;
    let until_date = || {
        let their_now = head.fields.get("Date").and_then(|date| httpdate::parse_http_date(&date).ok());
        httpdate::parse_http_date(&value).ok()?.duration_since(their_now.unwrap_or_else(SystemTime::now)).ok()
    };
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// An error and all that lie behind it. An I/O error hides the one that it wraps from `source`.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    })
}

fn describe(error: &reqwest::Error) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

fn is_certificate_fault(error: &reqwest::Error) -> bool {
    causes(error).any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

fn is_unexpected_eof(error: &reqwest::Error) -> bool {
    causes(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::UnexpectedEof)
}

fn failure(error: reqwest::Error) -> Failure {
    if let Some(refusal) = causes(&error).find_map(|cause| cause.downcast_ref::<Failure>()) {
        return refusal.clone();
    }
    let (cause, what) = match &error {
        error if error.is_builder() => (Cause::Unfetchable, "the request cannot be made"),
        error if is_certificate_fault(error) => (Cause::Unfetchable, "the server is not trusted"),
        error if error.is_connect() => (Cause::Connect, "cannot connect"),
        _ => (Cause::Broken, "the connection broke"),
    };
    Failure::new(cause, format!("{what}: {}", describe(&error)))
}
