//! One HTTP exchange, with its body spooled.

pub(crate) mod address_filter;
mod body;
mod cookies;
mod errors;
mod plain;
pub(crate) mod politeness;
pub mod tls;

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use reqwest::{Client, Response};
use tokio::time::{Instant, timeout};
use url::{Position, Url};
use yearbook_archive::store::exchange::Exchange;
use yearbook_archive::store::spool::Spool;
use yearbook_formats::http::{Fields, Head};
use yearbook_formats::product::ARCHIVE_HEADER;
use yearbook_formats::time::Clock;

use crate::error::{Error, Result};
use crate::model::candidate::{host_of, origin_of};
use crate::model::host_policy::HostPolicy;
use crate::model::outcome::{Cause, Failure};
use crate::model::policy::Policy;
use crate::model::validators::Oversize;
use crate::scope::Scope;
use address_filter::{AddressFilter, FilteringResolver};
use body::{BodyEnd, Limits, Source};
use cookies::Jar;
use politeness::Politeness;
use tls::Trust;

/// A connection is kept only across a shorter delay. Many idle ones would tie up a small server's workers.
const MAX_IDLE_CONNECTION: Duration = Duration::from_secs(1);
const MAX_HEADER_FIELDS: usize = 500;
/// After this many malformed responses, an origin is asked over a bare socket from the start.
const MALFORMED_AS_A_RULE: u32 = 2;

type DynError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Fetcher {
    user_agent: String,
    bandwidth: Option<u64>,
    spool: PathBuf,
    scope: Arc<Scope>,
    filter: Arc<AddressFilter>,
    politeness: Arc<Politeness>,
    trust: Trust,
    jar: Jar,
    /// By proxy, and by whether they verify certificates.
    clients: Mutex<HashMap<(Option<Url>, bool), Client>>,
    quirks: Mutex<HashMap<String, Quirks>>,
}

/// What has been learnt about an origin.
#[derive(Clone, Copy, Default)]
struct Quirks {
    bad_certificate: bool,
    malformed_responses: u32,
}

pub(crate) struct Request<'a> {
    /// It dates the exchange.
    pub clock: Clock,
    pub url: &'a Url,
    /// Beyond those that every request has.
    pub fields: &'a Fields,
    pub policy: &'a HostPolicy,
    /// The last attempt ended in [`FetchError::Malformed`].
    pub plain: bool,
    pub oversize: Option<&'a Oversize>,
}

pub(crate) enum FetchError {
    Remote(Failure),
    /// The client cannot read the response, and a `plain` request may.
    Malformed,
    /// With how many bytes had come.
    Spool(io::Error, u64),
}

/// A response whose body is still to come.
struct Opened {
    request_line: String,
    request: Fields,
    head: Head,
    address: Option<IpAddr>,
    source: Source,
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
        let (user_agent, bandwidth, (jar, clients, quirks)) =
            (policy.user_agent(), policy.bandwidth, Default::default());
        Ok(Self { user_agent, bandwidth, spool, scope, filter, politeness, trust, jar, clients, quirks })
    }

    pub async fn fetch(&self, request: Request<'_>) -> Result<(Exchange, BodyEnd), FetchError> {
        let fetched = self.exchange(&request).await;
        if matches!(fetched, Err(FetchError::Malformed)) {
            self.quirks.lock().entry(origin_of(request.url).into()).or_default().malformed_responses += 1;
        }
        fetched
    }

    async fn exchange(&self, request: &Request<'_>) -> Result<(Exchange, BodyEnd), FetchError> {
        let &Request { url, policy, clock, .. } = request;
        let (time, deadline) = (clock.timestamp(), Instant::now() + policy.fetch_timeout);
        let head_timeout = policy.idle_timeout.min(policy.fetch_timeout);
        let refuse = |cause, detail: &str| FetchError::Remote(Failure::new(cause, detail));
        let (opened, verified) = match timeout(head_timeout, self.open_trusting_what_we_can(request)).await {
            Err(_) => return Err(refuse(Cause::Timeout, &format!("no response within {head_timeout:?}"))),
            Ok(Err(error)) if errors::is_malformed_head(&*error) => return Err(FetchError::Malformed),
            Ok(opened) => opened.map_err(|error| FetchError::Remote(errors::failure(&*error)))?,
        };
        let Opened { request_line, request: mut fields, mut head, address, source } = opened;
        if head.fields.bytes(ARCHIVE_HEADER).is_some() {
            return Err(refuse(Cause::Blocked, "it is a yearbook archive, which is never crawled"));
        }
        if head.status == 407 && policy.proxy.is_some() {
            return Err(refuse(Cause::Connect, "the proxy wants a user name and password"));
        }
        if request.oversize.is_some_and(|earlier| earlier.is_foregone(&head, policy.max_size)) {
            return Err(FetchError::Remote(Oversize::refusal()));
        }
        if verified {
            self.jar.take_from(url, &head);
        }

        let may_be_framed = matches!(source, Source::Plain(_)) && head.is_chunked();
        let limits = Limits { policy, deadline, bandwidth: self.bandwidth.map(|cap| (&*self.politeness, cap)) };
        let mut spool = Spool::new(&self.spool);
        let end = body::receive(source, &head, limits, &mut spool).await?;
        if may_be_framed {
            let length = spool.length();
            spool = tokio::task::block_in_place(|| body::unchunked(spool, Spool::new(&self.spool)))
                .map_err(|cause| FetchError::Spool(cause, length))?;
        }

        fields.withhold("Cookie");
        for (name, _) in &policy.credentials.0 {
            fields.withhold(name);
            // The session that credentials open is as secret as they are.
            head.fields.withhold("Set-Cookie");
        }
        let (body, truncation, certificate_verified) =
            (spool.finish(), end.truncation, (url.scheme() == "https").then_some(verified));
        Ok((
            Exchange {
                url: url.clone(),
                time,
                address,
                request_line,
                request: fields,
                head,
                body,
                truncation,
                certificate_verified,
                hops: None,
                with_credentials: !policy.credentials.0.is_empty(),
            },
            end,
        ))
    }

    /// A bad certificate is no reason to lose one of the institution's own sites. Returns whether it was verified.
    async fn open_trusting_what_we_can(&self, request: &Request<'_>) -> Result<(Opened, bool), DynError> {
        let origin = origin_of(request.url);
        let quirks = self.quirks.lock().get(origin).copied().unwrap_or_default();
        let plain =
            request.policy.proxy.is_none() && (request.plain || quirks.malformed_responses >= MALFORMED_AS_A_RULE);
        if !quirks.bad_certificate {
            match self.open(request, true, plain).await {
                Err(error) if errors::is_certificate_error(&*error) && self.scope.has_host(host_of(request.url)) => {
                    tracing::warn!("{origin} is captured unverified: {}", errors::describe(&*error));
                    self.quirks.lock().entry(origin.into()).or_default().bad_certificate = true;
                }
                opened => return Ok((opened?, true)),
            }
        }
        Ok((self.open(request, false, plain).await?, false))
    }

    async fn open(&self, request: &Request<'_>, verify: bool, plain: bool) -> Result<Opened, DynError> {
        let (url, proxy) = (request.url, &request.policy.proxy);
        let fields = self.request_fields(request, verify, plain);
        let request_line =
            format!("GET {} HTTP/1.{}", &url[Position::BeforePath..Position::AfterQuery], u8::from(!plain));
        let (head, address, source) = if plain {
            let addresses = self.filter.addresses(host_of(url)).await?;
            let response =
                plain::get(url, &addresses, self.trust.config(verify), &fields.under(request_line.as_bytes())).await?;
            (response.head, Some(response.address), Source::Plain(response.body))
        } else {
            let get = self.client(proxy, verify)?.get(url.clone());
            let response = fields.iter().fold(get, |get, (name, value)| get.header(name, value)).send().await?;
            let address = response.remote_addr().filter(|_| proxy.is_none()).map(|socket| socket.ip());
            (head_of(&response), address, Source::Client(response))
        };
        Ok(Opened { request_line, request: fields, head, address, source })
    }

    /// Every field is set here and the client adds none, so that the request record is true.
    fn request_fields(&self, request: &Request<'_>, verify: bool, plain: bool) -> Fields {
        let mut fields = Fields::default();
        fields.push("Host", &request.url[Position::BeforeHost..Position::AfterPort]);
        fields.push("User-Agent", &self.user_agent);
        fields.push("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8");
        // Compressed on the fly, an unchanged page often has other bytes each time, and would be stored each time.
        fields.push("Accept-Encoding", "identity");
        if plain || request.policy.min_delay >= MAX_IDLE_CONNECTION {
            fields.push("Connection", "close");
        }
        request.fields.iter().for_each(|(name, value)| fields.set(name, value));
        if verify && self.scope.may_send_credentials(request.url) {
            request.policy.credentials.0.iter().for_each(|(name, value)| fields.push(name, value));
        }
        if let Some(cookies) = self.jar.header_for(request.url).filter(|_| verify && fields.bytes("Cookie").is_none()) {
            fields.push("Cookie", cookies);
        }
        fields
    }

    /// A client that does nothing of its own accord, and takes what old servers send.
    fn client(&self, proxy: &Option<Url>, verify: bool) -> reqwest::Result<Client> {
        let key = (proxy.clone(), verify);
        if let Some(client) = self.clients.lock().get(&key) {
            return Ok(client.clone());
        }
        let builder = match proxy {
            // It connects to the proxy alone, which the curator named.
            Some(proxy) => Client::builder().proxy(reqwest::Proxy::all(proxy.clone())?),
            None => Client::builder().no_proxy().dns_resolver(FilteringResolver(self.filter.clone())),
        };
        let client = builder
            .tls_backend_preconfigured(self.trust.config(verify))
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
            .build()?;
        Ok(self.clients.lock().entry(key).or_insert(client).clone())
    }
}

fn head_of(response: &Response) -> Head {
    let status = response.status();
    let sent_reason = response.extensions().get::<hyper::ext::ReasonPhrase>().map(|reason| reason.as_bytes());
    let reason = sent_reason.or(status.canonical_reason().map(str::as_bytes)).unwrap_or_default();
    let mut fields = Fields::default();
    response.headers().iter().for_each(|(name, value)| fields.push(name.as_str(), value));
    Head {
        status_line: [format!("{:?} {} ", response.version(), status.as_u16()).as_bytes(), reason].concat(),
        status: status.as_u16(),
        fields,
    }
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
