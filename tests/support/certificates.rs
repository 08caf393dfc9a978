//! Certificates and TLS servers from OpenSSL, which can make old and faulty ones.

use std::sync::atomic::{AtomicU32, Ordering};

use openssl::asn1::{Asn1Object, Asn1OctetString, Asn1Time};
use openssl::bn::BigNum;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::ssl::{SslContext, SslContextBuilder, SslMethod};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Extension, X509Name};

pub struct Certificate {
    pub x509: X509,
    pub key: PKey<Private>,
}

/// What a certificate is to say.
pub struct Profile<'a> {
    /// The server's IP address. An authority has none.
    pub address: Option<&'a str>,
    pub issuer_url: Option<&'a str>,
    pub bits: u32,
    pub digest: MessageDigest,
}

impl<'a> Profile<'a> {
    pub fn authority() -> Self {
        Self { address: None, issuer_url: None, bits: 2048, digest: MessageDigest::sha256() }
    }

    pub fn server(address: &'a str) -> Self {
        Self { address: Some(address), ..Self::authority() }
    }

    pub fn issuer_at(self, url: &'a str) -> Self {
        Self { issuer_url: Some(url), ..self }
    }

    /// Self-signed if there is no issuer.
    pub fn signed_by(self, issuer: Option<&Certificate>) -> Certificate {
        static SERIAL: AtomicU32 = AtomicU32::new(1);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let key = PKey::from_rsa(Rsa::generate(self.bits).unwrap()).unwrap();
        let (mut name, mut draft) = (X509Name::builder().unwrap(), X509::builder().unwrap());
        name.append_entry_by_text("CN", &format!("Test {serial}")).unwrap();
        let name = name.build();
        draft.set_version(2).unwrap();
        draft.set_serial_number(&BigNum::from_u32(serial).unwrap().to_asn1_integer().unwrap()).unwrap();
        draft.set_subject_name(&name).unwrap();
        draft.set_issuer_name(issuer.map_or(&name, |issuer| issuer.x509.subject_name())).unwrap();
        draft.set_not_before(&Asn1Time::from_unix(1_600_000_000).unwrap()).unwrap();
        draft.set_not_after(&Asn1Time::days_from_now(30).unwrap()).unwrap();
        draft.set_pubkey(&key).unwrap();
        let role = match self.address {
            Some(address) => SubjectAlternativeName::new().ip(address).build(&draft.x509v3_context(None, None)),
            None => BasicConstraints::new().critical().ca().build(),
        };
        draft.append_extension(role.unwrap()).unwrap();
        if let Some(url) = self.issuer_url {
            draft.append_extension(authority_information_access(url)).unwrap();
        }
        draft.sign(issuer.map_or(&key, |issuer| &issuer.key), self.digest).unwrap();
        Certificate { x509: draft.build(), key }
    }
}

fn authority_information_access(url: &str) -> X509Extension {
    let tagged = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
    let ca_issuers = tagged(0x06, &[0x2b, 6, 1, 5, 5, 7, 0x30, 2]);
    let value = tagged(0x30, &tagged(0x30, &[ca_issuers, tagged(0x86, url.as_bytes())].concat()));
    let name = Asn1Object::from_str("authorityInfoAccess").unwrap();
    X509Extension::new_from_der(&name, false, &Asn1OctetString::new_from_bytes(&value).unwrap()).unwrap()
}

impl Certificate {
    pub fn pem(&self) -> Vec<u8> {
        self.x509.to_pem().unwrap()
    }

    /// A server that sends this certificate alone, and has no scruples.
    pub fn server(&self) -> SslContextBuilder {
        let mut context = SslContext::builder(SslMethod::tls_server()).unwrap();
        context.set_security_level(0);
        context.set_certificate(&self.x509).unwrap();
        context.set_private_key(&self.key).unwrap();
        context
    }
}
