//! Servers that leave an intermediate certificate out of their chain.

use openssl::pkcs7::{Pkcs7, Pkcs7Flags};
use openssl::ssl::SslVersion;
use openssl::stack::Stack;

use super::{marks, old_server, site, trusting};
use crate::support::certificates::Profile;
use crate::support::{Reply, Site};

fn file(bytes: impl Into<Vec<u8>>) -> Reply {
    Reply::new("application/octet-stream", bytes)
}

#[test]
fn a_missing_intermediate_is_fetched_once_in_any_format() {
    let (root, repository) = (Profile::authority().signed_by(None), Site::on(3));
    let upper = Profile::authority().signed_by(Some(&root));
    let lower = Profile::authority().issuer_at(&repository.url("/upper")).signed_by(Some(&upper));
    let bundle = Pkcs7::sign(&lower.x509, &lower.key, &Stack::new().unwrap(), b"", Pkcs7Flags::DETACHED).unwrap();
    repository
        .put("/upper", file(upper.x509.to_der().unwrap()))
        .put("/pem", file(lower.pem()))
        .put("/p7c", file(bundle.to_der().unwrap()))
        .put("/p7b", file(bundle.to_pem().unwrap()))
        .put("/moved", Reply::redirect("/der"))
        .put("/der", file(lower.x509.to_der().unwrap()));
    let leaf = |address, path| Profile::server(address).issuer_at(&repository.url(path)).signed_by(Some(&lower));
    let [pem, p7c] = ["/pem", "/p7c"].map(|path| site(1, leaf("127.0.0.1", path).server()));
    let old = site(1, old_server(&leaf("127.0.0.1", "/p7b"), SslVersion::TLS1, "AES128-SHA"));
    let outside = site(2, leaf("127.0.0.2", "/moved").server());
    pem.page("/", format!("<img src={}>", outside.url("/i")));
    let key = "headers = { X-Key = 's3cret' }";
    let yearbook = trusting(
        &root,
        &format!("allow_networks = ['127.0.0.2', '127.0.0.3']\n[host.'127.0.0.1']\n{key}\n[host.'127.0.0.3']\n{key}"),
    );
    yearbook.ok(&["crawl", &pem.origin, &p7c.origin, &old.origin]);

    assert_eq!([pem.url("/"), p7c.url("/"), outside.url("/i")].map(|url| marks(&yearbook, &url)), ["verified"; 3]);
    assert!(marks(&yearbook, &old.url("/")).starts_with("verified TLSv1.0"));
    assert!(pem.hits().iter().all(|hit| hit.headers.contains_key("x-key")));
    assert_eq!(["/pem", "/p7c", "/p7b", "/der"].map(|path| repository.times_asked(path)), [1; 4]);
    assert!(repository.hits().iter().all(|hit| !hit.headers.contains_key("x-key")));
    assert!(yearbook.records().iter().all(|record| !record.url().starts_with(&repository.origin)));
}

#[test]
fn a_fetched_certificate_is_no_root_and_its_address_is_filtered_and_bounded() {
    let (root, repository, internal) = (Profile::authority().signed_by(None), Site::on(3), Site::on(4));
    let (genuine, forged) = (Profile::authority().signed_by(Some(&root)), Profile::authority().signed_by(None));
    internal.put("/ca", file(genuine.pem()));
    let origin = repository.origin.clone();
    repository
        .put("/forged", file(forged.pem()))
        .put("/inward", Reply::redirect(&internal.url("/ca")))
        .put("/large", file([genuine.pem(), vec![b'\n'; 1 << 20]].concat()))
        .put("/loop", Reply::redirect("/loop"))
        .route("/endless/*", move |hit| {
            let next = format!("{origin}{}0", hit.target);
            file(Profile { bits: 1024, ..Profile::authority() }.issuer_at(&next).signed_by(None).pem())
        });
    let sites = [
        (repository.url("/forged"), &forged),
        (internal.url("/ca"), &genuine),
        (repository.url("/inward"), &genuine),
        (repository.url("/large"), &genuine),
        (repository.url("/loop"), &genuine),
        (repository.url("/endless/0"), &genuine),
    ]
    .map(|(url, issuer)| site(1, Profile::server("127.0.0.1").issuer_at(&url).signed_by(Some(issuer)).server()));
    let yearbook = trusting(&root, "allow_networks = ['127.0.0.3']\nretry_delay = '1h'\nretries = 0");
    yearbook.write("seeds/main.txt", sites.each_ref().map(|site| site.url("/\n")).concat());
    yearbook.ok(&["crawl"]);

    assert_eq!(sites.each_ref().map(|site| marks(&yearbook, &site.url("/"))), ["unverified"; 6]);
    assert_eq!(
        (internal.hits().len(), repository.times_asked("/loop"), repository.times_asked_under("/endless/")),
        (0, 4, 4)
    );
}
