//! The intermediate certificates that servers leave out. A certificate says where its issuer's is (Authority
//! Information Access, RFC 5280), and browsers fetch it from there.
//!
//! What is fetched only ever joins the chain that the server sent. It is never trusted as a root.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use openssl::nid::Nid;
use openssl::pkcs7::Pkcs7;
use openssl::x509::X509;
use parking_lot::Mutex;
use url::Url;

/// How many addresses are followed for one chain.
pub const MAX_ADDRESSES: usize = 4;
/// The size of the largest file.
pub const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_CERTIFICATES_IN_A_FILE: usize = 16;
/// All are forgotten at this number, since servers can make up addresses without end.
const MAX_FILES: usize = 256;

#[derive(Debug)]
enum Download {
    Certificates(Vec<X509>),
    FailedUntil(Instant),
}

/// What one crawl has downloaded, by address.
#[derive(Debug, Default)]
pub struct Issuers(Mutex<HashMap<Url, Download>>);

impl Issuers {
    /// Adds the downloaded certificates that `chain` leads to. Also returns the addresses that are still to be fetched.
    pub fn complete(&self, mut chain: Vec<X509>) -> (Vec<X509>, Vec<Url>) {
        let (downloads, mut followed, mut missing) = (self.0.lock(), Vec::new(), Vec::new());
        let mut next = 0;
        while let Some(certificate) = chain.get(next).cloned() {
            next += 1;
            for address in issuer_addresses(&certificate) {
                if followed.len() == MAX_ADDRESSES || followed.contains(&address) {
                    continue;
                }
                match downloads.get(&address) {
                    Some(Download::Certificates(found)) => chain.extend(found.iter().cloned()),
                    Some(Download::FailedUntil(time)) if Instant::now() < *time => {}
                    _ => missing.push(address.clone()),
                }
                followed.push(address);
            }
        }
        (chain, missing)
    }

    /// Takes in the file at an address. Without a certificate in it, the address is missing again after `retry_delay`.
    pub fn insert(&self, address: Url, file: &[u8], retry_delay: Duration) {
        let download = match certificates_in(file) {
            found if found.is_empty() => Download::FailedUntil(Instant::now() + retry_delay),
            found => Download::Certificates(found.into_iter().take(MAX_CERTIFICATES_IN_A_FILE).collect()),
        };
        let mut downloads = self.0.lock();
        if downloads.len() >= MAX_FILES {
            downloads.clear();
        }
        downloads.insert(address, download);
    }
}

fn issuer_addresses(certificate: &X509) -> Vec<Url> {
    let descriptions = certificate.authority_info().into_iter().flatten();
    descriptions
        .filter(|description| description.method().nid() == Nid::AD_CA_ISSUERS)
        .filter_map(|description| Url::parse(description.location().uri()?).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .collect()
}

/// Authorities publish a certificate or a PKCS #7 bundle, in DER or PEM, under any media type.
fn certificates_in(file: &[u8]) -> Vec<X509> {
    if file.is_empty() {
        return Vec::new();
    }
    if let Ok(certificate) = X509::from_der(file) {
        return vec![certificate];
    }
    // OpenSSL would ask the terminal for the password of an encrypted PEM block.
    let is_plain_pem = !String::from_utf8_lossy(file).contains("Proc-Type");
    let bundle = Pkcs7::from_der(file).ok().or_else(|| is_plain_pem.then(|| Pkcs7::from_pem(file).ok())?);
    let bundled = bundle.as_ref().and_then(|bundle| bundle.signed()?.certificates());
    match bundled {
        Some(certificates) => certificates.iter().map(ToOwned::to_owned).collect(),
        None if is_plain_pem => X509::stack_from_pem(file).unwrap_or_default(),
        None => Vec::new(),
    }
}
