//! Legacy TLS, through OpenSSL, for the servers that rustls cannot reach: TLS 1.0 and 1.1, CBC ciphers, RSA and
//! finite-field key exchange, SHA-1 in the handshake and small keys.

use std::net::IpAddr;
use std::pin::Pin;

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslOptions, SslVerifyMode, SslVersion};
use openssl::stack::Stack;
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags, X509VerifyParam};
use openssl::x509::{X509, X509PurposeId, X509StoreContext};
use tokio_openssl::SslStream;
use url::Url;

use super::DynError;
use super::errors::Untrusted;
use super::issuers::Issuers;
use super::socket::{Stream, bare_host};

const AUTHENTICATED_CIPHERS: &str = "ALL:!aNULL:!eNULL:!PSK:!SRP";
/// OpenSSL's own list lacks SHA-1.
const HANDSHAKE_SIGNATURES: &str = "ECDSA+SHA256:ECDSA+SHA384:ECDSA+SHA512:ed25519:rsa_pss_rsae_sha256:\
    rsa_pss_rsae_sha384:rsa_pss_rsae_sha512:rsa_pss_pss_sha256:RSA+SHA256:RSA+SHA384:RSA+SHA512:DSA+SHA256:\
    ECDSA+SHA1:RSA+SHA1:DSA+SHA1";
/// `SSL_OP_LEGACY_SERVER_CONNECT`, which the crate does not name. The server need not know secure renegotiation.
const LEGACY_SERVER_CONNECT: SslOptions = SslOptions::from_bits_retain(0x4);
/// A certificate needs an RSA key of 1,024 bits, and a signature better than SHA-1.
const CERTIFICATE_SECURITY_LEVEL: i32 = 1;

/// What the client's first message offers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offer {
    /// No finite-field Diffie-Hellman, as in browsers. Servers that prefer it often have a group that cannot be used.
    Usual,
    /// For a server that has no other key exchange, or that hangs up when it is offered TLS 1.3.
    UpToTls12,
    /// For a server that hangs up when it is offered any version above its own.
    Tls10,
}

impl Offer {
    /// In the order to try them.
    pub const ALL: [Self; 3] = [Self::Usual, Self::UpToTls12, Self::Tls10];

    fn context(self) -> Result<SslContext, ErrorStack> {
        let mut context = SslContext::builder(SslMethod::tls_client())?;
        context.set_security_level(0);
        context.set_min_proto_version(Some(SslVersion::TLS1))?;
        context.set_max_proto_version(match self {
            Self::Usual => None,
            Self::UpToTls12 => Some(SslVersion::TLS1_2),
            Self::Tls10 => Some(SslVersion::TLS1),
        })?;
        let excluded = if self == Self::Usual { ":!kDHE" } else { "" };
        context.set_cipher_list(&format!("{AUTHENTICATED_CIPHERS}{excluded}"))?;
        context.set_sigalgs_list(HANDSHAKE_SIGNATURES)?;
        // A post-quantum key would make the first message longer than old servers read.
        context.set_groups_list("X25519:P-256:P-384:P-521")?;
        context.set_options(SslOptions::ALL | SslOptions::IGNORE_UNEXPECTED_EOF | LEGACY_SERVER_CONNECT);
        context.set_mode(SslMode::AUTO_RETRY | SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
        // `Connection::verify` does it, before any request is sent.
        context.set_verify(SslVerifyMode::NONE);
        Ok(context.build())
    }
}

/// A finished handshake, whose certificate is still to be verified.
pub struct Connection {
    pub stream: SslStream<Stream>,
    pub address: Option<IpAddr>,
    pub offer: Offer,
}

impl Connection {
    pub async fn open(stream: Stream, address: Option<IpAddr>, url: &Url, offer: Offer) -> Result<Self, DynError> {
        let context = offer.context()?;
        let mut ssl = Ssl::new(&context)?;
        if let Some(name) = url.domain() {
            ssl.set_hostname(name.trim_end_matches('.'))?;
        }
        let mut stream = SslStream::new(ssl, stream)?;
        Pin::new(&mut stream).connect().await?;
        Ok(Self { stream, address, offer })
    }

    /// The version and the cipher suite, such as `TLSv1.1 TLS_RSA_WITH_AES_128_CBC_SHA`.
    pub fn description(&self) -> String {
        let ssl = self.stream.ssl();
        let version = if ssl.version2() == Some(SslVersion::TLS1) { "TLSv1.0" } else { ssl.version_str() };
        format!("{version} {}", self.cipher_suite())
    }

    /// Whether the server chose a version and a cipher suite that rustls has too.
    pub fn is_modern(&self) -> bool {
        has_a_modern_cipher(&self.description())
    }

    fn cipher_suite(&self) -> &'static str {
        self.stream.ssl().current_cipher().map_or("", |cipher| cipher.standard_name().unwrap_or(cipher.name()))
    }

    /// Checks that the certificate is the host's, and leads to one of `roots`.
    pub fn verify(&self, url: &Url, roots: &[X509], issuers: &Issuers) -> Result<(), Untrusted> {
        let sent: Vec<X509> =
            self.stream.ssl().peer_cert_chain().into_iter().flatten().map(ToOwned::to_owned).collect();
        let (chain, missing_issuers) = issuers.complete(sent);
        match verification_error(&chain, url, roots).unwrap_or_else(|error| Some(error.to_string())) {
            None => Ok(()),
            Some(reason) => Err(Untrusted { reason, missing_issuers }),
        }
    }
}

/// Whether a [description](Connection::description) names a version and a cipher suite that rustls has too.
pub fn has_a_modern_cipher(description: &str) -> bool {
    description.starts_with("TLSv1.3 ")
        || (description.contains(" TLS_ECDHE_")
            && (description.contains("_GCM_") || description.contains("_CHACHA20_")))
}

fn verification_error(chain: &[X509], url: &Url, roots: &[X509]) -> Result<Option<String>, ErrorStack> {
    let Some((leaf, others)) = chain.split_first() else { return Ok(Some("it has no certificate".into())) };
    let mut rules = X509VerifyParam::new()?;
    rules.set_auth_level(CERTIFICATE_SECURITY_LEVEL);
    rules.set_purpose(X509PurposeId::SSL_SERVER)?;
    // As in rustls, a trusted certificate need not be self-signed, and a common name is no host name.
    rules.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    rules.set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS | X509CheckFlags::NEVER_CHECK_SUBJECT);
    match bare_host(url).parse() {
        Ok(address) => rules.set_ip(address)?,
        Err(_) => rules.set_host(bare_host(url).trim_end_matches('.'))?,
    }
    let (mut store, mut untrusted) = (X509StoreBuilder::new()?, Stack::new()?);
    store.set_param(&rules)?;
    roots.iter().try_for_each(|root| store.add_cert(root.clone()))?;
    others.iter().try_for_each(|certificate| untrusted.push(certificate.clone()))?;
    X509StoreContext::new()?.init(&store.build(), leaf, &untrusted, |context| {
        Ok((!context.verify_cert()?).then(|| context.error().error_string().into()))
    })
}
