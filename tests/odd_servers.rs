//! Servers that break the rules, need another `User-Agent`, are overloaded or are dead.

use std::time::Duration;

use crate::support::warcs::gzip;
use crate::support::{Reply, Site, Yearbook, links};

#[test]
fn a_page_and_its_link_survive_a_malformed_answer() {
    const BODY: &str = "<html><a href=next>next</a>";
    let heads = [
        "",
        "HTTP/1.1 200OK\r\n\r\n",
        "http/1.0 200 ok\nContent-type: text/html\n\n",
        "\r\n\r\nHTTP/2 200\r\n\r\n",
        "ICY 200 OK\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: lots\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nContent-Length: 27\r\n\r\n",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nX-Odd : a\0b\r\n: nameless\r\n\r\n",
    ];
    for head in heads {
        let (site, yearbook) = (Site::new(), Yearbook::with("retries = 0"));
        site.put("/", Reply::raw(move |out| out.write_all(format!("{head}{BODY}").as_bytes())));
        yearbook.ok(&["crawl", &site.origin]);
        let capture = &yearbook.captures_of(&site.url("/"))[0];
        assert!(capture.head().starts_with("http/1.") && capture.field("WARC-Truncated").is_empty(), "{head:?}");
        assert_eq!((yearbook.ok(&["get", &site.origin]).as_str(), site.times_asked("/next")), (BODY, 1), "{head:?}");
    }
}

#[test]
fn a_user_agent_is_sent_as_written_and_escapes_no_rule_of_robots_txt() {
    let sites = [1, 2, 3].map(Site::on);
    let robots = "User-agent: yearbook\nDisallow: /ours\n\nUser-agent: campusbot\nDisallow: /named";
    for site in &sites {
        site.page("/", links(["/ours", "/named"])).put("/robots.txt", Reply::new("text/plain", robots));
    }
    let (general, browser) = ("Mozilla/5.0 (compatible; CampusBot/2)", "Mozilla/5.0 (X11) Firefox/140.0 a@campus.test");
    let yearbook = Yearbook::with(&format!(
        "contact = 'mailto:a@campus.test'\nuser_agent = '{general}'\n[host.'127.0.0.2']\nuser_agent = '{browser}'\n\
         [host.'127.0.0.3']\nuser_agent = 'default'"
    ));
    yearbook.ok(&["crawl", &sites[0].origin, &sites[1].origin, &sites[2].origin]);

    let sent = |site: &Site, name| site.hits().last().unwrap().headers.get(name).cloned().unwrap_or_default();
    assert_eq!([&sites[0], &sites[1]].map(|site| sent(site, "user-agent")), [general, browser]);
    assert!(sent(&sites[2], "user-agent").contains("yearbook/") && sent(&sites[2], "user-agent").contains("a@campus"));
    assert_eq!(sites.each_ref().map(|site| sent(site, "from")), ["a@campus.test", "", ""]);
    let asked = sites.each_ref().map(|site| (site.times_asked("/ours"), site.times_asked("/named")));
    assert_eq!(asked, [(0, 0), (0, 1), (0, 1)]);

    for invalid in ["''", "\"a\\r\\nX-Other: b\"", "'archivé'", "7"] {
        Yearbook::with(&format!("user_agent = {invalid}")).fails(
            &["crawl", &sites[0].origin],
            2,
            "plain ASCII on one line",
        );
    }
}

#[test]
fn an_overloaded_host_gets_ever_longer_rests() {
    let site = Site::new();
    site.page("/", links(1..4)).route("/*", |hit| {
        Reply::html("").status(if hit.attempt == 1 && !hit.numbers().is_empty() { 503 } else { 404 })
    });
    Yearbook::with("min_delay = '30ms'\nretry_delay = '500ms'").ok(&["crawl", &site.origin]);
    let hits = site.hits();
    let third = hits.iter().position(|hit| hit.target == "/3").unwrap();
    assert!(hits[third + 1].began - hits[third].answered >= Duration::from_millis(30 * 8));
}

#[test]
fn a_host_that_dies_behind_a_live_robots_txt_is_given_up_after_a_few_requests() {
    for fault in [Reply::raw(|_| Ok(())), Reply::html("upstream is gone").status(502)] {
        let (site, other) = (Site::new(), Site::on(2));
        site.page("/", links(0..500)).put("/robots.txt", Reply::new("text/plain", "")).put("/*", fault);
        other.page("/", "well");
        let yearbook = Yearbook::new();
        yearbook.ok(&["crawl", &site.origin, &other.origin]);
        assert!(site.hits().len() < 30, "{:?}", site.asked());
        let (report, failures) = (yearbook.json(&["report"]), yearbook.findings("unreachable"));
        assert!(report["verdict"] == "attention" && failures[0]["urls"].as_u64() >= Some(495), "{report}");
    }
}

#[test]
fn one_dead_folder_costs_a_host_no_other_page() {
    let site = Site::new();
    site.page(
        "/",
        links((0..100).map(|page| format!("/app/{page}"))) + &links((0..100).map(|page| format!("/well/{page}"))),
    )
    .put("/app/*", Reply::raw(|_| Ok(())))
    .route("/well/*", |hit| Reply::html(&hit.target));
    Yearbook::new().ok(&["crawl", &site.origin]);
    let has_all = (0..100).all(|page| site.times_asked(&format!("/well/{page}")) > 0);
    assert!(has_all && site.times_asked_under("/app/") < 40, "{:?}", site.asked());
}

#[test]
fn a_decompression_bomb_costs_its_own_links_only() {
    let site = Site::new();
    let bomb =
        gzip(&gzip(&[links(["before"]).as_bytes(), &vec![b' '; 70 << 20], links(["beyond"]).as_bytes()].concat()));
    site.put("/", Reply::new("text/html", bomb.clone()).header("Content-Encoding", "gzip, gzip"));
    let yearbook = Yearbook::new();
    yearbook.fails(&["crawl", &site.origin], 0, "the page is larger than 64 MB");
    assert_eq!(site.asked(), ["/robots.txt", "/", "/before"]);
    assert_eq!(yearbook.captures_of(&site.url("/"))[0].payload(), bomb);
}

#[test]
fn a_site_that_mostly_answers_500_needs_attention() {
    let (site, yearbook) = (Site::new(), Yearbook::with("retries = 0"));
    site.page("/", links((0..20).map(|page| format!("/p/{page}")))).put("/p/*", Reply::html("Fatal error").status(500));
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(
        (&yearbook.json(&["report"])["verdict"], &yearbook.findings("unreachable")[0]["urls"]),
        (&"attention".into(), &20.into())
    );
}
