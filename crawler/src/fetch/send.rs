//! Sends one request in one given way, and reads the head of its response.

use std::net::IpAddr;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use reqwest::{Client, Response, Version};
use url::{Position, Url};
use yearbook_formats::http::{Fields, Head};

use super::address_filter::FilteringResolver;
use super::body::Source;
use super::legacy::Connection;
use super::tls::{HTTP1, HTTP2};
use super::{DynError, Fetcher, Request, plain, socket};

/// A connection is kept only across a shorter delay. Many idle ones would tie up a small server's workers.
const MAX_IDLE_CONNECTION: Duration = Duration::from_secs(1);
const MAX_HEADER_FIELDS: usize = 500;
const MAX_HTTP2_HEAD_BYTES: u32 = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Protocol {
    Http1,
    Http2,
    /// HTTP/1.0, by [`plain`].
    Lenient,
}

/// What tells one HTTP client from another: its proxy, its protocol, and whether it verifies certificates.
pub type ClientKey = (Option<Url>, Protocol, bool);

/// A response whose body is still to come.
pub struct Opened {
    pub protocol: Protocol,
    pub request: Fields,
    pub head: Head,
    pub address: Option<IpAddr>,
    pub source: Source,
    /// Also true without TLS.
    pub verified: bool,
    pub legacy_tls: Option<String>,
}

impl Protocol {
    /// HTTP/2 has no such line, and is stored as HTTP/1.1, which every reader of WARCs knows.
    pub fn request_line(self, request: &Request<'_>) -> String {
        format!("{} {} HTTP/1.{}", request.method(), target(request.url), u8::from(self != Self::Lenient))
    }

    fn message(self, request: &Request<'_>, fields: &Fields) -> Vec<u8> {
        [&fields.under(self.request_line(request).as_bytes()), request.body.unwrap_or_default()].concat()
    }
}

impl Fetcher {
    /// Over plain HTTP or rustls.
    pub(super) async fn send(
        &self,
        request: &Request<'_>,
        protocol: Protocol,
        verify: bool,
    ) -> Result<Opened, DynError> {
        let (url, proxy) = (request.url, request.proxy());
        let closes = protocol == Protocol::Lenient
            || (protocol == Protocol::Http1 && request.policy.min_delay >= MAX_IDLE_CONNECTION);
        let fields = self.request_fields(request, verify, closes);
        let ((head, source), address) = if protocol == Protocol::Lenient {
            let (mut stream, address) = self.connect(request).await?;
            if url.scheme() == "https" {
                stream = Box::new(socket::secure(stream, url, self.trust.config(verify, &[])).await?);
            }
            (plain::send(stream, &protocol.message(request, &fields)).await?, address)
        } else {
            let bare = self.client((proxy.clone(), protocol, verify))?.request(request.method(), url.clone());
            let bare = request.body.into_iter().fold(bare, |bare, body| bare.body(body.to_vec()));
            // HTTP/2 sends the host as `:authority`.
            let sent = fields.iter().filter(|(name, _)| protocol != Protocol::Http2 || *name != "Host");
            let response = sent.fold(bare, |own, (name, value)| own.header(name, value)).send().await?;
            let address = response.remote_addr().filter(|_| proxy.is_none()).map(|socket| socket.ip());
            ((head_of(&response), Source::Client(response)), address)
        };
        Ok(Opened { protocol, request: fields, head, address, source, verified: verify, legacy_tls: None })
    }

    pub(super) async fn send_over_legacy_tls(
        &self,
        request: &Request<'_>,
        protocol: Protocol,
        connection: Connection,
        verified: bool,
    ) -> Result<Opened, DynError> {
        let (legacy_tls, address) = (Some(connection.description()), connection.address);
        let fields = self.request_fields(request, false, true);
        if protocol == Protocol::Lenient {
            let (head, source) = plain::send(Box::new(connection.stream), &protocol.message(request, &fields)).await?;
            return Ok(Opened { protocol, request: fields, head, address, source, verified, legacy_tls });
        }
        let (mut sender, driver) = hyper::client::conn::http1::Builder::new()
            .title_case_headers(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .max_headers(MAX_HEADER_FIELDS)
            .handshake(TokioIo::new(connection.stream))
            .await?;
        // It ends when the response is read or dropped. Its errors arrive through the response.
        tokio::spawn(driver);
        let bare = hyper::Request::builder().method(request.method()).uri(target(request.url));
        let whole = fields.iter().fold(bare, |own, (name, value)| own.header(name, value));
        let whole = whole.body(reqwest::Body::from(request.body.unwrap_or_default().to_vec()))?;
        let response = Response::from(sender.send_request(whole).await?.map(reqwest::Body::wrap));
        let (head, source) = (head_of(&response), Source::Client(response));
        Ok(Opened { protocol: Protocol::Http1, request: fields, head, address, source, verified, legacy_tls })
    }

    /// Every field is set here and the client adds none, so that the request record is true.
    fn request_fields(&self, request: &Request<'_>, with_secrets: bool, closes: bool) -> Fields {
        let mut fields = Fields::default();
        fields.push("Host", &request.url[Position::BeforeHost..Position::AfterPort]);
        self.identity.introduce(request.policy, &mut fields);
        fields.push("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8");
        fields.push("Accept-Encoding", if request.accepts_gzip { "gzip" } else { "identity" });
        if closes {
            fields.push("Connection", "close");
        }
        request.fields.iter().for_each(|(name, value)| fields.set(name, value));
        if let Some(body) = request.body {
            fields.push("Content-Length", body.len().to_string());
        }
        if with_secrets && self.scope.may_send_credentials(request.url) {
            request.policy.credentials.headers.iter().for_each(|(name, value)| fields.set(name, value));
        }
        let cookies = request.cookies.and_then(|own| if with_secrets { own.header() } else { own.exposed_header() });
        if let Some(cookies) = cookies.filter(|_| fields.bytes("Cookie").is_none()) {
            fields.push("Cookie", cookies);
        }
        fields
    }

    /// A client that does nothing of its own accord, and takes what old servers send.
    fn client(&self, key: ClientKey) -> reqwest::Result<Client> {
        if let Some(client) = self.clients.lock().get(&key) {
            return Ok(client.clone());
        }
        let (proxy, protocol, verify) = &key;
        let builder = match proxy {
            // It connects to the proxy alone, which the curator named.
            Some(proxy) => Client::builder().proxy(reqwest::Proxy::all(proxy.clone())?),
            None => Client::builder().no_proxy().dns_resolver(FilteringResolver(self.filter.clone())),
        };
        let (builder, name) = match protocol {
            Protocol::Http2 => {
                (builder.http2_prior_knowledge().http2_max_header_list_size(MAX_HTTP2_HEAD_BYTES), HTTP2)
            }
            _ => (builder.http1_only(), HTTP1),
        };
        let client = builder
            .tls_backend_preconfigured(self.trust.config(*verify, &[name]))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .referer(false)
            .no_decompression()
            .pool_max_idle_per_host(1)
            .pool_idle_timeout(MAX_IDLE_CONNECTION)
            .http1_title_case_headers()
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_max_headers(MAX_HEADER_FIELDS)
            .build()?;
        Ok(self.clients.lock().entry(key).or_insert(client).clone())
    }
}

fn target(url: &Url) -> &str {
    &url[Position::BeforePath..Position::AfterQuery]
}

fn head_of(response: &Response) -> Head {
    let (status, version) = (response.status(), response.version().min(Version::HTTP_11));
    let sent_reason = response.extensions().get::<hyper::ext::ReasonPhrase>().map(|reason| reason.as_bytes());
    let reason = sent_reason.or(status.canonical_reason().map(str::as_bytes)).unwrap_or_default();
    let mut fields = Fields::default();
    response.headers().iter().for_each(|(name, value)| fields.push(name.as_str(), value));
    Head {
        status_line: [format!("{version:?} {} ", status.as_u16()).as_bytes(), reason].concat(),
        status: status.as_u16(),
        fields,
    }
}
