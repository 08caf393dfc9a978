//! Crawls that are turned away: by a bot challenge, a sign-in or a proxy.

use super::reports::verdict_of_a_crawl;
use super::site_of;
use crate::support::{Reply, Site, Yearbook, links, prose};

fn anubis() -> Reply {
    Reply::html(
        "<title>One moment</title><script id=anubis_challenge type=application/json>{}</script>
         <script type=ignore><a href=\"/lure/1\">Do not</a></script><a href=/lure/2>Imprint</a>
         <script src=/.within.website/x/cmd/anubis/static/js/main.mjs></script>",
    )
    .header("ETag", "\"gate\"")
}

#[test]
fn a_challenge_is_stored_and_reported_and_leads_nowhere() {
    for (challenge, vendor, remedy) in [
        (anubis(), "Anubis", "remote_addresses"),
        (Reply::html(links(["/lure/3"])).status(202).header("x-amzn-waf-action", "challenge"), "AWS WAF", "web ACL"),
        (
            Reply::html("<img src=/lure/4>").status(403).header("cf-mitigated", "challenge"),
            "Cloudflare",
            "IP Access rule",
        ),
    ] {
        let (site, yearbook) = (site_of(1, 8), Yearbook::with("retries = 0"));
        yearbook.write("seeds/main.txt", &site.origin);
        assert_eq!(verdict_of_a_crawl(&yearbook).0, "good");
        site.put("/", challenge.clone());
        (0..8).for_each(|page| _ = site.put(&format!("/{page}"), challenge.clone()));
        for _ in 0..3 {
            let (verdict, reasons) = verdict_of_a_crawl(&yearbook);
            assert!(
                verdict == "failed" && reasons.contains(&format!("{} (9 URLs): {vendor}", site.origin)),
                "{reasons}"
            );
        }
        assert!(
            yearbook.ok(&["report"]).contains(remedy) && yearbook.ok(&["explain", &site.url("/3")]).contains(vendor)
        );
        assert_eq!(yearbook.json(&["report"])["totals"]["failed"], 9);
        assert_eq!((yearbook.captures_of(&site.url("/3")).len(), yearbook.findings("refused").len()), (4, 0));
        assert_eq!(site.times_asked_under("/lure") + site.times_asked_under("/.within"), 0);

        // Nothing links to the pages now, but they are still known.
        site.page("/", "Welcome").forget_hits();
        (0..8).for_each(|page| _ = site.page(&format!("/{page}"), prose(1000 + page)));
        assert_eq!((verdict_of_a_crawl(&yearbook), site.times_asked("/7")), (("good".into(), "".into()), 1));
    }
}

#[test]
fn a_challenge_with_status_429_is_not_asked_for_at_every_url() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let challenge = Reply::html("").status(429).header("x-vercel-mitigated", "challenge");
    site.page("/", links(0..200)).put("/robots.txt", Reply::new("text/plain", "")).put("/*", challenge);
    yearbook.ok(&["crawl", &site.origin]);
    assert!(site.hits().len() < 30 && yearbook.findings("challenge")[0]["urls"].as_u64() >= Some(200));
}

#[test]
fn a_honeypot_on_an_ordinary_page_is_not_followed() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", "<script type=IGNORE><a href=\"/lure/a.html\">x</a></script><script>fetch('/data.json')</script>");
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!((site.times_asked_under("/lure"), site.times_asked("/data.json")), (0, 1));
}

#[test]
fn a_first_crawl_that_is_turned_away_from_many_pages_is_not_good() {
    for (refusal, says) in [
        (anubis(), "Bot challenges"),
        (Reply::redirect("/cas/login?service=http://campus.test/"), "Pages that require sign-in"),
        (Reply::html("<title>Log in</title><input type=password>"), "Pages that require sign-in"),
        (Reply::html("No").status(403), "it answers 403"),
        (Reply::html("No").status(401), "it answers 401"),
        (Reply::html("Denied").status(403).header("X-Squid-Error", "ERR_ACCESS_DENIED 0"), "Proxy errors"),
    ] {
        let (site, yearbook) = (site_of(1, 20), Yearbook::with("retries = 0"));
        (8..20).for_each(|page| _ = site.put(&format!("/{page}"), refusal.clone()));
        yearbook.write("seeds/main.txt", &site.origin);
        for _ in 0..2 {
            let (verdict, reasons) = verdict_of_a_crawl(&yearbook);
            assert!(verdict == "attention" && reasons.contains(says) && reasons.contains("(12 URLs)"), "{reasons}");
        }
    }
}

#[test]
fn links_to_sign_in_a_few_staff_pages_and_a_passive_check_are_good() {
    let (site, yearbook) = (site_of(1, 20), Yearbook::new());
    for page in 0..20 {
        site.page(&format!("/{page}"), prose(page) + &links([format!("/login?next=/{page}")]));
    }
    (0..2).for_each(|page| _ = site.put(&format!("/{page}"), Reply::redirect("/login?next=/staff")));
    site.put("/start", Reply::redirect("/cas/login?gateway=true&service=/")).put("/cas/*", Reply::redirect("/"));
    yearbook.write("seeds/main.txt", format!("{}\n{}", site.url("/start"), site.origin));
    assert_eq!(verdict_of_a_crawl(&yearbook), ("good".into(), "".into()));
}

/// A site that sends each visitor without its cookie to `check`, once for each crawl.
fn site_with_a_passive_check(check: impl Fn(&str) -> String + Send + Sync + 'static) -> Site {
    let site = Site::new();
    let origin = site.origin.clone();
    site.put("/robots.txt", Reply::html("").status(404)).route("/*", move |hit| match hit.headers.get("cookie") {
        None => Reply::redirect(&check(&format!("{origin}{}", hit.target)))
            .status(302)
            .header("Set-Cookie", "seen=1; Path=/"),
        Some(_) => Reply::html(format!("florins {}{}", prose(hit.target.len() as u64), links(["/a", "/bb"]))),
    });
    site
}

#[test]
fn a_site_behind_a_passive_check_on_another_host_is_captured_and_shown() {
    for check in ["/cas/login?gateway=true&service=", "/authorize?client_id=1&response_type=code&prompt=none&state="] {
        let (provider, yearbook) = (Site::on(2), Yearbook::with("allow_networks = ['127.0.0.2/32']"));
        let address = provider.url(check);
        let site = site_with_a_passive_check(move |page| format!("{address}{page}"));
        let back = Reply::redirect(&site.url("/")).status(302);
        provider.put("/cas/*", back.clone()).put("/authorize*", back);
        yearbook.write("seeds/main.txt", &site.origin);
        for _ in 0..2 {
            assert_eq!(verdict_of_a_crawl(&yearbook), ("good".into(), "".into()), "{check}");
        }
        assert_eq!((provider.asked().iter().filter(|own| own.starts_with(check)).count()), 2);
        assert!(yearbook.ok(&["get", &site.url("/")]).starts_with("florins"));
        assert!(yearbook.found(&["florins"]).contains(&site.url("/")));
        assert_eq!(yearbook.found(&["florins", "--removed"]), [""; 0]);
        let server = yearbook.serve(&[]);
        let shown = server.get(&format!("/web/2099mp_/{}", site.url("/")));
        assert!(shown.text().contains("florins"), "{}", shown.text());
    }
}

#[test]
fn a_passive_check_that_does_not_lead_back_is_not_good() {
    let form = Reply::html("<title>Sign in</title><form><input type=password></form>");
    let robots = Reply::new("text/plain", "User-agent: *\nDisallow: /");
    for (path, reply, says) in [("/cas/*", form, "sign-in page"), ("/robots.txt", robots, "robots.txt forbids")] {
        let (provider, yearbook) = (Site::on(2), Yearbook::with("allow_networks = ['127.0.0.2/32']"));
        let address = provider.put(path, reply).url("/cas/login?gateway=true&service=");
        let site = site_with_a_passive_check(move |page| format!("{address}{page}"));
        yearbook.write("seeds/main.txt", &site.origin);
        let (verdict, reasons) = verdict_of_a_crawl(&yearbook);
        assert!(verdict != "good" && reasons.contains(says), "{path}: {verdict}: {reasons}");
    }
}

#[test]
fn with_credentials_a_session_that_ends_near_the_end_is_not_good() {
    let site = site_of(1, 20);
    (17..20).for_each(|page| _ = site.put(&format!("/{page}"), Reply::redirect("/login").status(302)));
    let yearbook = Yearbook::with("[host.'127.0.0.1']\nheaders = { Cookie = 'session=1' }");
    yearbook.ok(&["crawl", &site.origin]);
    assert!(yearbook.json(&["report"])["reasons"][0]["advice"].as_str().unwrap().contains("their session ended"));
}
