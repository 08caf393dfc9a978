//! TLS: which certificate authorities the crawler trusts.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use openssl::x509::X509;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, OtherError, RootCertStore, SignatureScheme};

use super::errors::Untrusted;
use super::issuers::Issuers;

/// The names of the versions of HTTP in a handshake (ALPN).
pub(super) const HTTP1: &[u8] = b"http/1.1";
pub(super) const HTTP2: &[u8] = b"h2";

/// The certificates in a file, in PEM or DER. `None` unless there is one and all can be trusted as authorities.
pub fn read_certificates(file: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let text = encoding_rs::UTF_8.decode(file).0;
    let mut certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>().ok()?;
    if certificates.is_empty() {
        certificates.push(file.to_vec().into());
    }
    (RootCertStore::empty().add_parsable_certificates(certificates.clone()).1 == 0).then_some(certificates)
}

/// An HTTP client for a service that the settings name. It trusts the same authorities as a crawl, and follows no
/// redirect. Without `uses_a_proxy`, it always connects directly.
pub fn service_client(
    policy: &crate::model::policy::Policy,
    uses_a_proxy: bool,
) -> crate::error::Result<reqwest::Client> {
    let unusable = |error: &dyn std::fmt::Display| crate::error::Error::Client(error.to_string());
    let tls = Trust::new(&policy.authorities).map_err(|error| unusable(&error))?.config(true, &[]);
    let builder = reqwest::Client::builder().use_preconfigured_tls(tls).redirect(reqwest::redirect::Policy::none());
    let builder = builder.connect_timeout(Duration::from_secs(30)).read_timeout(Duration::from_secs(300));
    let policy = policy.clone();
    let proxy = reqwest::Proxy::custom(move |url| policy.for_host(url.host_str()?).proxy.for_a_service(url));
    let builder = if uses_a_proxy { builder.proxy(proxy) } else { builder.no_proxy() };
    builder.user_agent(yearbook_formats::product::SOFTWARE).build().map_err(|error| unusable(&error))
}

pub(super) struct Trust {
    verifying: ClientConfig,
    unverifying: ClientConfig,
    roots: Vec<CertificateDer<'static>>,
    /// The same, parsed when a server first needs OpenSSL.
    openssl_roots: OnceLock<Vec<X509>>,
    pub issuers: Arc<Issuers>,
}

impl Trust {
    pub fn new(authorities: &[CertificateDer<'static>]) -> Result<Self, rustls::Error> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, and builds in a fraction of aws-lc's time"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let (roots, mut store, issuers) = (roots(authorities), RootCertStore::empty(), Arc::<Issuers>::default());
        store.add_parsable_certificates(roots.iter().cloned());
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = |verifier: Arc<dyn ServerCertVerifier>| {
            builder.clone().dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()
        };
        Ok(Self {
            verifying: config(Arc::new(Verifier { roots: store, algorithms, issuers: issuers.clone() })),
            unverifying: config(Arc::new(Anyone(algorithms.supported_schemes()))),
            roots,
            openssl_roots: OnceLock::new(),
            issuers,
        })
    }

    /// `protocols` are offered in the handshake.
    pub fn config(&self, verify: bool, protocols: &[&[u8]]) -> ClientConfig {
        let mut config = if verify { &self.verifying } else { &self.unverifying }.clone();
        config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
        config
    }

    pub fn openssl_roots(&self) -> &[X509] {
        self.openssl_roots.get_or_init(|| self.roots.iter().filter_map(|root| X509::from_der(root).ok()).collect())
    }
}

/// The system's roots, and those of `SSL_CERT_FILE` as well as them rather than in their place.
fn roots(authorities: &[CertificateDer<'static>]) -> Vec<CertificateDer<'static>> {
    let named = rustls_native_certs::load_native_certs();
    for error in &named.errors {
        tracing::warn!("some trusted certificates cannot be read: {error}");
    }
    let folders = std::env::var_os("SSL_CERT_FILE").into_iter().flat_map(|_| openssl_probe::candidate_cert_dirs());
    let system = folders.flat_map(|folder| rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs);
    named.certs.into_iter().chain(system).chain(authorities.iter().cloned()).collect()
}

/// The checks of rustls, on a chain that downloaded certificates may complete.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
    issuers: Arc<Issuers>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        let leads_to_a_root = |through: &[CertificateDer<'_>]| {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, through, now, self.algorithms.all)
        };
        verify_server_name(&parsed, name)?;
        let Err(error) = leads_to_a_root(intermediates) else { return Ok(ServerCertVerified::assertion()) };

        // An intermediate certificate that was sent may also be the wrong one, or have expired.
        let sent = std::iter::once(leaf).chain(intermediates).filter_map(|der| X509::from_der(der).ok());
        let (chain, missing_issuers) = self.issuers.complete(sent.collect());
        let chain: Vec<CertificateDer<'_>> = chain.iter().filter_map(|own| Some(own.to_der().ok()?.into())).collect();
        match (leads_to_a_root(&chain), error) {
            (Ok(()), _) => Ok(ServerCertVerified::assertion()),
            (_, rustls::Error::InvalidCertificate(reason)) if !missing_issuers.is_empty() => {
                let untrusted = Untrusted { reason: reason.to_string(), missing_issuers };
                Err(CertificateError::Other(OtherError(Arc::new(untrusted))).into())
            }
            (_, error) => Err(error),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Takes any server at its word, as plain http does.
#[derive(Debug)]
struct Anyone(Vec<SignatureScheme>);

type Checked<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Checked<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}
