//! TLS: which certificate authorities the crawler trusts.

use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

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
/// redirect. With `uses_environment_proxy`, it uses the proxy that the environment names.
pub fn service_client(
    policy: &crate::model::policy::Policy,
    uses_environment_proxy: bool,
) -> crate::error::Result<reqwest::Client> {
    let unusable = |error: &dyn std::fmt::Display| crate::error::Error::Client(error.to_string());
    let tls = Trust::new(&policy.authorities).map_err(|error| unusable(&error))?.config(true);
    let builder = reqwest::Client::builder().use_preconfigured_tls(tls).redirect(reqwest::redirect::Policy::none());
    let builder = builder.connect_timeout(Duration::from_secs(30)).read_timeout(Duration::from_secs(300));
    let builder = if uses_environment_proxy { builder } else { builder.no_proxy() };
    builder.user_agent(yearbook_formats::product::SOFTWARE).build().map_err(|error| unusable(&error))
}

pub(super) struct Trust {
    verifying: ClientConfig,
    unverifying: ClientConfig,
}

impl Trust {
    pub fn new(authorities: &[CertificateDer<'static>]) -> Result<Self, rustls::Error> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, and builds in a fraction of aws-lc's time"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let anyone = Anyone(provider.signature_verification_algorithms.supported_schemes());
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        Ok(Self {
            verifying: builder.clone().with_root_certificates(roots(authorities)).with_no_client_auth(),
            unverifying: builder.dangerous().with_custom_certificate_verifier(Arc::new(anyone)).with_no_client_auth(),
        })
    }

    pub fn config(&self, verify: bool) -> ClientConfig {
        if verify { &self.verifying } else { &self.unverifying }.clone()
    }
}

/// The system's roots, and those of `SSL_CERT_FILE` as well as them rather than in their place.
fn roots(authorities: &[CertificateDer<'static>]) -> RootCertStore {
    let named = rustls_native_certs::load_native_certs();
    for error in &named.errors {
        tracing::warn!("some trusted certificates cannot be read: {error}");
    }
    let folders = std::env::var_os("SSL_CERT_FILE").into_iter().flat_map(|_| openssl_probe::candidate_cert_dirs());
    let system = folders.flat_map(|folder| rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(named.certs.into_iter().chain(system).chain(authorities.iter().cloned()));
    roots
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
