//! Versions, ciphers and keys that only OpenSSL accepts.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use openssl::dh::Dh;
use openssl::hash::MessageDigest;
use openssl::ssl::SslVersion;

use super::{accept, marks, old_server, site, trusting};
use crate::support::certificates::Profile;
use crate::support::{Reply, Site, links};

const RSA_CBC: &str = "TLS_RSA_WITH_AES_128_CBC_SHA";

#[test]
fn each_kind_of_old_server_is_captured_verified_and_marked() {
    let root = Profile::authority().signed_by(None);
    let leaf = Profile::server("127.0.0.1").signed_by(Some(&root));
    let with_weak_group = |ciphers| {
        let mut context = old_server(&leaf, SslVersion::TLS1_2, ciphers);
        context.set_tmp_dh(&Dh::get_1024_160().unwrap()).unwrap();
        context
    };
    let mut signs_with_sha1 = old_server(&leaf, SslVersion::TLS1_2, "ECDHE-RSA-AES128-GCM-SHA256");
    signs_with_sha1.set_sigalgs_list("RSA+SHA1").unwrap();
    let sites = [
        (old_server(&leaf, SslVersion::TLS1, "AES128-SHA"), "TLSv1.0 TLS_RSA_WITH_AES_128_CBC_SHA"),
        (old_server(&leaf, SslVersion::TLS1_1, "ECDHE-RSA-AES128-SHA"), "TLSv1.1 TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"),
        (
            old_server(&leaf, SslVersion::TLS1_2, "ECDHE-RSA-AES256-SHA384"),
            "TLSv1.2 TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA384",
        ),
        (with_weak_group("DHE-RSA-AES128-GCM-SHA256:AES128-GCM-SHA256"), "TLSv1.2 TLS_RSA_WITH_AES_128_GCM_SHA256"),
        (with_weak_group("DHE-RSA-AES128-SHA"), "TLSv1.2 TLS_DHE_RSA_WITH_AES_128_CBC_SHA"),
        (signs_with_sha1, "TLSv1.2 TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"),
        (with_weak_group("DHE-RSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256"), ""),
    ]
    .map(|(context, mark)| (site(1, context), mark));
    let yearbook = trusting(&root, "retries = 0");
    yearbook.write("seeds/main.txt", sites.each_ref().map(|(site, _)| site.url("/\n")).concat());
    yearbook.ok(&["crawl"]);
    for (site, mark) in &sites {
        assert_eq!(
            marks(&yearbook, &site.url("/")),
            format!("verified {mark}").trim(),
            "{:?}",
            yearbook.logged(&site.url("/"))
        );
        assert_eq!((yearbook.ok(&["get", &site.url("/")]).as_str(), site.times_asked("/")), ("arrived", 1));
    }
    assert_eq!((yearbook.findings("legacy_tls").len(), &yearbook.json(&["report"])["verdict"]), (6, &"good".into()));
}

#[test]
fn a_legacy_server_gets_no_secrets_and_its_mark_is_shown_everywhere() {
    let root = Profile::authority().signed_by(None);
    let old = site(1, old_server(&Profile::server("127.0.0.1").signed_by(Some(&root)), SslVersion::TLS1, "AES128-SHA"));
    let plain = Site::new();
    plain.put("/", Reply::redirect(&old.url("/from-plain")).header("Set-Cookie", "b=s3cret00; Path=/"));
    old.put("/", Reply::html(links(["odd", "cut", "checked"]) + "<img src=i>").header("Set-Cookie", "a=s3cret00"))
        .route("/checked", |hit| match hit.headers.get("cookie") {
            Some(_) => Reply::html("inside"),
            None => Reply::redirect("/checked").header("Set-Cookie", "a=s3cret00"),
        })
        .put("/odd", Reply::raw(|out| out.write_all(b"HTTP/1.1 200OK\r\n\r\nodd")))
        .put("/cut", Reply::raw(|out| out.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\ncut")));
    let yearbook =
        trusting(&root, "[host.'127.0.0.1']\nheaders = { X-Key = 's3cret' }\nusername = 'me'\npassword = 's3cret'");
    yearbook.ok(&["crawl", &old.origin, &plain.origin]);

    assert!(old.times_asked("/i") > 0 && old.times_asked("/from-plain") > 0);
    for hit in old.hits() {
        assert!(["x-key", "authorization"].iter().all(|name| !hit.headers.contains_key(*name)), "{hit:?}");
        assert!(hit.headers.get("cookie").is_none_or(|own| own == "a=s3cret00"), "only its own: {hit:?}");
    }
    assert_eq!(yearbook.ok(&["get", &old.url("/checked")]), "inside");
    assert_eq!(yearbook.ok(&["get", &old.url("/odd")]), "odd");
    assert_eq!(yearbook.captures_of(&old.url("/cut"))[0].field("WARC-Truncated"), "disconnect");
    assert_eq!(yearbook.logged(&old.url("/"))[11], "legacyTls");
    assert_eq!(yearbook.findings("legacy_tls")[0]["subject"], old.origin);
    let capture = &yearbook.json(&["captures", &old.url("/")])[0];
    assert!(
        capture["legacy_tls"] == true && capture["unverified"] == false && capture["obstacle"].is_null(),
        "{capture}"
    );
    let server = yearbook.serve(&[]);
    server.get(&format!("/history?url={}", old.url("/"))).says(&["only with legacy TLS"]);
    server.get(&format!("/evidence?on=2099&url={}", old.url("/"))).says(&["Legacy TLS", &format!("TLSv1.0 {RSA_CBC}")]);
}

#[test]
fn a_server_that_hangs_up_at_a_newer_version_is_captured() {
    let root = Profile::authority().signed_by(None);
    let context =
        old_server(&Profile::server("127.0.0.1").signed_by(Some(&root)), SslVersion::TLS1, "AES128-SHA").build();
    let intolerant = Site::start(1, "https", move |socket| {
        let mut hello = [0; 11];
        socket.peek(&mut hello).ok()?;
        // Closing a socket that has unread bytes resets the connection.
        (hello[9..] == [3, 1]).then(|| accept(&context, socket))?
    });
    intolerant.page("/", "arrived");
    let yearbook = trusting(&root, "retries = 0");
    yearbook.ok(&["crawl", &intolerant.origin]);
    assert_eq!(marks(&yearbook, &intolerant.url("/")), format!("verified TLSv1.0 {RSA_CBC}"));
}

#[test]
fn a_temporary_error_does_not_mark_a_healthy_host() {
    let root = Profile::authority().signed_by(None);
    let leaf = Profile::server("127.0.0.1").signed_by(Some(&root));
    // First some connections are dropped. On the second site, the first few reach an old server behind a balancer.
    for (is_dropped, is_old, most_marked) in [(&[0, 1, 6][..], 0..0, 0), (&[], 0..4, 2)] {
        let (modern, old) = (leaf.server().build(), old_server(&leaf, SslVersion::TLS1_2, "AES128-SHA").build());
        let connections = AtomicUsize::new(0);
        let site = Site::start(1, "https", move |socket| match connections.fetch_add(1, Ordering::SeqCst) {
            number if is_dropped.contains(&number) => None,
            number => accept(if is_old.contains(&number) { &old } else { &modern }, socket),
        });
        site.page("/", links(0..10));
        let yearbook = trusting(&root, "retries = 0");
        yearbook.ok(&["crawl", &site.origin]);
        let marked = yearbook.records().iter().filter(|record| !record.field("Yearbook-Legacy-TLS").is_empty()).count();
        assert_eq!((marked, marks(&yearbook, &site.url("/9")).as_str()), (most_marked, "verified"));
    }
}

#[test]
fn outside_the_scope_an_old_server_needs_a_valid_certificate() {
    let (root, stranger) = (Profile::authority().signed_by(None), Profile::authority().signed_by(None));
    let old = |number, profile: Profile<'_>, issuer| {
        site(number, old_server(&profile.signed_by(Some(issuer)), SslVersion::TLS1, "AES128-SHA"))
    };
    let small_key = Profile { bits: 1024, ..Profile::server("127.0.0.2") }.signed_by(Some(&root));
    let signed_with_sha1 = |address| Profile { digest: MessageDigest::sha1(), ..Profile::server(address) };
    let accepted = [old(2, Profile::server("127.0.0.2"), &root), site(2, small_key.server())];
    let refused = [
        old(2, Profile::server("127.0.0.9"), &root),
        old(2, Profile::server("127.0.0.2"), &stranger),
        old(2, signed_with_sha1("127.0.0.2"), &root),
    ];
    let home = old(1, Profile { bits: 512, ..signed_with_sha1("127.0.0.1") }, &stranger);
    home.page(
        "/",
        accepted.iter().chain(&refused).map(|site| format!("<img src={}/>", site.url("/i"))).collect::<String>(),
    );
    let yearbook = trusting(&root, "allow_networks = ['127.0.0.2']");
    yearbook.ok(&["crawl", &home.origin]);

    assert_eq!(marks(&yearbook, &home.url("/")), format!("unverified TLSv1.0 {RSA_CBC}"));
    assert!(accepted.iter().all(|site| marks(&yearbook, &site.url("/i/")).starts_with("verified TLS")));
    assert!(refused.iter().all(|site| site.hits().is_empty()));
    assert!(yearbook.logged(&refused[0].url("/i/"))[11].contains("not_trusted"));
}

#[test]
fn an_old_server_is_reached_through_the_proxy() {
    let root = Profile::authority().signed_by(None);
    let old = site(2, old_server(&Profile::server("127.0.0.2").signed_by(Some(&root)), SslVersion::TLS1, "AES128-SHA"));
    let (heads, behind) = (Arc::new(Mutex::new(Vec::new())), old.address);
    let seen = heads.clone();
    let proxy = Site::start(1, "http", move |mut client| -> Option<TcpStream> {
        let head: Vec<String> =
            BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        seen.lock().unwrap().push(head.join("\n"));
        let mut server = TcpStream::connect(behind).ok()?;
        client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").ok()?;
        let (mut from, mut to) = (client.try_clone().ok()?, server.try_clone().ok()?);
        std::thread::spawn(move || io::copy(&mut from, &mut to));
        _ = io::copy(&mut server, &mut client);
        _ = client.shutdown(Shutdown::Both);
        None
    });
    let yearbook = trusting(&root, &format!("proxy = 'me:s3cret@{}'", proxy.address));
    yearbook.ok(&["crawl", &old.origin]);

    assert_eq!(marks(&yearbook, &old.url("/")), format!("verified TLSv1.0 {RSA_CBC}"));
    assert_eq!(yearbook.captures_of(&old.url("/"))[0].field("WARC-IP-Address"), "");
    let heads = heads.lock().unwrap().clone();
    assert!(heads.len() > old.hits().len());
    assert!(heads.iter().all(|head| head.starts_with(&format!("CONNECT {behind} ")) && head.contains("bWU6czNjcmV0")));
}

#[test]
fn the_advice_names_what_a_legacy_server_lacks_and_why_it_got_no_password() {
    let root = Profile::authority().signed_by(None);
    let leaf = Profile::server("127.0.0.1").signed_by(Some(&root));
    let mut rare_curve = leaf.server();
    rare_curve.set_groups_list("P-521").unwrap();
    let old_cipher = old_server(&leaf, SslVersion::TLS1_2, "AES128-SHA");
    for (context, remedy) in [(rare_curve, "the curve X25519"), (old_cipher, "enable TLS 1.3")] {
        let site = site(1, context);
        site.put("/closed", Reply::html("").status(401));
        let yearbook = trusting(&root, "[host.'127.0.0.1']\nusername = 'me'\npassword = 's3cret'");
        yearbook.run(&["crawl", &site.origin, &site.url("/closed")]);
        let advice = |kind| yearbook.findings(kind)[0]["advice"].to_string();
        assert!(advice("legacy_tls").contains(remedy), "{}", advice("legacy_tls"));
        for kind in ["refused", "seed"] {
            assert!(advice(kind).contains("sends no credentials to this server"), "{}", advice(kind));
        }
    }
}

#[test]
fn a_server_that_hangs_up_is_reported_in_plain_words() {
    let root = Profile::authority().signed_by(None);
    let site = site(1, Profile::server("127.0.0.1").signed_by(Some(&root)).server());
    site.put("/", Reply::raw(|_| Ok(())));
    let yearbook = trusting(&root, "retries = 0");
    yearbook.run(&["crawl", &site.origin]);
    assert_eq!(yearbook.findings("seed")[0]["reason"], "the connection broke: the server hung up");
}
