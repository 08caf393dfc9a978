//! Exclusions, budgets, hours, bandwidth, proxies, authorities and credentials.

use std::time::Duration;

use chrono::{Timelike, Utc};

use crate::support::{Reply, Site, Yearbook, links, noise, prose, until};

fn chain(number: u8, length: u64) -> Site {
    let site = Site::on(number);
    site.page("/", links(["1"])).route("/*", move |hit| match hit.numbers()[..] {
        [page] => Reply::html(prose(page) + &links((page < length).then_some(page + 1))),
        _ => Reply::html("").status(404),
    });
    site
}

#[test]
fn explain_says_why_each_url_was_skipped() {
    let site = Site::new();
    site.page("/", links(["kept", "private/a", "a?print=1", "closed/a", "broken", "http://other.test/"]))
        .page("/kept", "kept")
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /closed"))
        .put("/broken", Reply::raw(|_| Ok(())));
    let yearbook = Yearbook::with(&format!("exclude = ['{}', 'regex:[?&]print=']", site.url("/private")));
    assert!(yearbook.ok(&["explain", &site.origin]).contains("there are no seeds yet"));
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(site.times_asked("/private/a") + site.times_asked("/a?print=1"), 0);

    for (url, says) in [
        (site.url("/kept"), "is archived: 1 capture"),
        (site.url("/private/a"), "it is excluded by http"),
        (format!("{}/a?print=1", site.address), "it is excluded by regex:[?&]print="),
        (site.url("/closed/a"), "robots.txt forbids it (line 2, Disallow: /closed)"),
        (site.url("/closed/never-linked"), "robots.txt forbids it (line 2, Disallow: /closed)"),
        (site.url("/broken"), "the connection broke"),
        ("other.test".into(), "it is outside the scope of every seed\n    found on http"),
        (site.url("/unlinked"), "but no page that was fetched links to it"),
    ] {
        let said = yearbook.ok(&["explain", &url]);
        assert!(said.contains(says), "{said}");
        assert_eq!(yearbook.json(&["explain", &url])["archived"], url.ends_with("kept"));
    }
    assert_eq!(yearbook.logged(&site.url("/private/a"))[1], "-5001");
}

#[test]
fn a_crawl_that_reaches_a_budget_is_partial_and_the_next_takes_the_rest_first() {
    for budget in [
        "max_urls = 14",
        "[host.'*']\nmax_urls = 14",
        "[collection.main]\nmax_bytes = '1400B'",
        "[host.'127.0.0.1']\nmax_bytes = '1400B'",
    ] {
        let (site, yearbook) = (chain(1, 25), Yearbook::with(budget));
        for crawl in 1..=3 {
            site.forget_hits();
            assert!(yearbook.ok(&["crawl", &site.origin]).contains("ended as partial"), "{budget}");
            assert!(site.hits().len() <= 15, "{budget}: {:?}", site.asked());
            assert_eq!(site.asked()[1] == "/", crawl == 1, "{budget}: {:?}", site.asked());
        }
        assert_eq!(yearbook.captures_of(&site.url("/25")).len(), 1, "{budget}");
    }
}

#[test]
fn a_hosts_budget_of_time_spares_the_other_hosts() {
    let (slow, other) = (chain(1, 1000), chain(2, 30));
    let yearbook = Yearbook::with("[host.'127.0.0.1']\nmin_delay = '50ms'\nmax_time = '300ms'");
    yearbook.ok(&["crawl", &slow.origin, &other.origin]);
    assert!(slow.hits().len() < 10 && other.times_asked("/30") == 1);
    assert_eq!(yearbook.findings("budget")[0]["reason"], "its host has reached its max_time");

    assert!(
        Yearbook::with("min_delay = '50ms'\nmax_time = '300ms'")
            .ok(&["crawl", &slow.origin])
            .contains("partial, at its max_time")
    );
}

#[test]
fn a_host_is_not_crawled_outside_its_hours() {
    let (closed, open) = (chain(1, 2), chain(2, 2));
    let from_now = |hours: u32| format!("{:02}:00", (Utc::now().hour() + hours) % 24);
    let yearbook = Yearbook::with(&format!(
        "hours = '{}-{}'\n[host.'127.0.0.2']\nhours = '{}-{}'",
        from_now(3),
        from_now(4),
        from_now(23),
        from_now(2)
    ));
    let _server = yearbook.serve(&[&closed.origin, &open.origin]);
    until("it says why it waits", || {
        yearbook.ok(&["status"]).contains(&format!("waiting for the allowed hours of {}", closed.origin))
    });
    until("the open host is crawled", || open.times_asked("/2") > 0);
    assert_eq!((closed.hits().len(), open.times_asked("/2")), (0, 1));
}

#[test]
fn the_bandwidth_cap_holds_across_hosts_and_is_not_taken_for_slowness() {
    let sites = [1, 2].map(Site::on);
    for site in &sites {
        site.page("/", links(["file", "after"])).put("/file", Reply::new("video/mp4", noise(1, 250_000)));
    }
    let yearbook = Yearbook::with("bandwidth = '250kB/s'\nfetch_timeout = '1500ms'");
    yearbook.ok(&["crawl", &sites[0].origin, &sites[1].origin]);
    let asked = |target: &'static str| {
        sites.iter().flat_map(Site::hits).filter(move |hit| hit.target == target).map(|hit| hit.began)
    };
    assert!(asked("/after").max().unwrap() - asked("/file").min().unwrap() >= Duration::from_millis(1800));
    assert!(yearbook.records().iter().all(|record| record.field("WARC-Truncated").is_empty()));
}

#[test]
fn requests_go_through_the_proxy_and_the_address_filter_still_applies() {
    let (proxy, behind, direct, neighbour) = (Site::new(), Site::on(2), Site::on(3), Site::on(4));
    proxy.page(&behind.url("/"), format!("proxied <img src={}>", neighbour.url("/i")));
    direct.page("/", "direct");
    let yearbook =
        Yearbook::with(&format!("proxy = 'me:s3cret@{}'\n[host.'127.0.0.3']\nproxy = 'none'", proxy.address));
    yearbook.ok(&["crawl", &behind.origin, &direct.origin]);

    assert_eq!((yearbook.found(&["proxied OR direct"]).len(), behind.hits().len()), (2, 0));
    assert!(proxy.hits().iter().all(
        |hit| hit.target.starts_with(&behind.origin) && hit.headers["proxy-authorization"] == "Basic bWU6czNjcmV0"
    ));
    assert_eq!(yearbook.captures_of(&behind.url("/"))[0].field("WARC-IP-Address"), "");
    assert!(yearbook.records().iter().all(|record| !record.head().contains("authorization")));
}

#[test]
fn crawls_and_services_share_one_rule_for_proxies_and_the_environment_alone_moves_no_crawl() {
    let (proxy, site, hook) = (Site::new(), Site::on(2), Site::on(3));
    for server in [&proxy, &site, &hook] {
        server.put("*", Reply::html("here"));
    }
    let named = format!("proxy = 'me:s3cret@{}'", proxy.address);
    let address = format!("http://me:s3cret@{}", proxy.address);
    let in_the_environment = [("http_proxy", address.as_str())];
    for (setting, variables, expected) in [
        ("", &[][..], [false, false]),
        ("", &in_the_environment, [false, true]),
        ("proxy = 'environment'", &in_the_environment, [true, true]),
        ("proxy = 'environment'", &[("HTTPS_PROXY", &address)], [false, false]),
        ("proxy = 'none'", &in_the_environment, [false, false]),
        (&named, &[], [true, true]),
        (&named, &[("NO_PROXY", "campus.test, 127.0.0.2/32")], [false, true]),
        (&named, &[("no_proxy", "*.campus.test 127.0.0.3:80")], [true, false]),
        (&format!("{named}\n[host.'127.0.0.3']\nproxy = 'none'"), &[], [true, false]),
    ] {
        let yearbook = Yearbook::with(&format!("{setting}\n[alerts]\nwebhook = '{}'", hook.url("/hook")));
        [&proxy, &site, &hook].into_iter().for_each(Site::forget_hits);
        let status =
            yearbook.command(&["crawl", &site.origin]).envs(variables.iter().copied()).output().unwrap().status;
        let proxied = [&site, &hook].map(|server| proxy.times_asked_under(&server.origin) > 0);
        let direct = [&site, &hook].map(|server| !server.hits().is_empty());
        assert_eq!(
            (status.success(), proxied, direct),
            (true, expected, expected.map(|own| !own)),
            "{setting} {variables:?}"
        );
        assert!(proxy.hits().iter().all(|hit| hit.headers["proxy-authorization"] == "Basic bWU6czNjcmV0"));
    }

    site.forget_hits();
    let provider = "[access.oidc]\nissuer = 'http://127.0.0.1:9'\nclient_id = 'a'\nreader_group = 'b'";
    let yearbook = Yearbook::with(&format!("proxy = 'environment'\n{provider}"));
    yearbook.ok(&["hide", "http://campus.test/", "--reason", "a shell lacks the service's variables"]);
    yearbook.fails(&["crawl", &site.origin], 1, "none of HTTPS_PROXY");
    let said = yearbook.command(&["crawl", &site.origin]).env("HTTP_PROXY", "http://me:pa#ss@proxy").output().unwrap();
    assert!(String::from_utf8_lossy(&said.stderr).contains("HTTP_PROXY is not a proxy's") && site.hits().is_empty());
}

#[test]
#[ignore = "needs root, to give the program a hosts file of its own"]
fn behind_a_proxy_no_name_is_exempt_from_the_address_filter_unless_the_settings_say_so() {
    let (proxy, behind) = (Site::new(), Site::on(2));
    proxy.page(&behind.url("/"), "<img src=http://inner.example/i><img src=http://listed.example/i>");
    let yearbook = Yearbook::with(&format!("proxy = '{}'\n[host.'listed.example']\nproxy_dns = true", proxy.address));
    let hosts = yearbook.file("hosts", "127.0.0.4 inner.example listed.example\n");
    let (crawl, mut command) = (yearbook.command(&["crawl", &behind.origin]), std::process::Command::new("unshare"));
    command.args(["--mount", "sh", "-c", "mount --bind \"$0\" /etc/hosts && exec \"$@\""]).arg(hosts);
    assert!(command.arg(crawl.get_program()).args(crawl.get_args()).output().unwrap().status.success());
    assert_eq!(
        ["inner", "listed"].map(|name| proxy.times_asked_under(&format!("http://{name}.example/")) > 0),
        [false, true]
    );
}

#[test]
fn credentials_go_to_their_host_alone_under_a_trusted_certificate_and_are_not_stored() {
    let ((intranet, authority), (untrusted, _), plain, other) =
        (Site::secure(1), Site::secure(2), Site::on(1), Site::on(3));
    let home = Reply::html(format!("<img src={}><img src=away>", plain.url("/i")))
        .header("Set-Cookie", "session=s3cret; Secure");
    intranet.put("/", home).put("/away", Reply::redirect(&other.url("/i")));
    untrusted.put("/", Reply::html(links(["next"])).header("Set-Cookie", "a=1"));
    let secrets = "headers = { X-Key = 's3cret' }\nusername = 'me'\npassword = 's3cret'";
    let yearbook = Yearbook::with(&format!(
        "ca_file = 'ca.pem'\nallow_networks = ['127.0.0.3']\n[host.'127.0.0.1']\n{secrets}\n[host.'127.0.0.2']\n{secrets}"
    ));
    yearbook.write("ca.pem", format!("\u{feff}{}", authority.replace('\n', "\r\n")));
    yearbook.ok(&["crawl", &intranet.origin, &untrusted.origin]);

    assert!(
        intranet
            .hits()
            .iter()
            .all(|hit| hit.headers["x-key"] == "s3cret" && hit.headers["authorization"] == "Basic bWU6czNjcmV0")
    );
    for site in [&untrusted, &other, &plain] {
        assert!(
            site.hits().len() > 1
                && site
                    .hits()
                    .iter()
                    .all(|hit| !hit.headers.contains_key("x-key") && !hit.headers.contains_key("authorization"))
        );
    }
    assert!(untrusted.hits().iter().all(|hit| hit.headers.get("cookie").is_none_or(|own| own == "a=1")));
    assert!(
        yearbook.records().iter().all(|record| !record.head().contains("s3cret") && !record.head().contains("bwu6"))
    );
    assert_eq!(yearbook.findings("certificate")[0]["subject"], untrusted.origin);
}
