//! What a crawl fetches, what it leaves alone, and what it writes.

use std::time::Duration;

use crate::support::program::Running;
use crate::support::warcs::gzip;
use crate::support::{Reply, Site, Yearbook, links, noise, prose};

#[test]
fn links_and_embeds_are_followed_breadth_first_and_stored_byte_for_byte() {
    let site = Site::new();
    let picture = noise(1, 700_000);
    site.page("/", "<a href=a#x>a</a><link rel=stylesheet href=s.css><a href=B>b</a><form action=submit></form>")
        .page("/a", links(["a/deep", "/", "b"]))
        .put("/B", Reply::redirect("/moved"))
        .put("/s.css", Reply::new("text/css", "@import 'more.css';").header("Link", "<font>; rel=preload"))
        .put(
            "/more.css",
            Reply::new("text/css", gzip(b"p { background: url(p.png) }")).header("Content-Encoding", "gzip"),
        )
        .put("/p.png", Reply::new("image/png", picture.clone()));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.url("/")]);

    assert_eq!(
        site.asked(),
        ["/robots.txt", "/", "/s.css", "/font", "/more.css", "/p.png", "/a", "/B", "/moved", "/a/deep", "/b"]
    );
    assert_eq!(yearbook.captures_of(&site.url("/p.png"))[0].payload(), picture);
    assert_eq!(yearbook.run(&["get", &site.url("/more.css")]).out, "p { background: url(p.png) }");
    assert_eq!(
        yearbook.logged(&site.url("/p.png"))[1..7],
        ["200", "700000", &site.url("/p.png"), "EEE", &site.url("/more.css"), "image/png"]
    );
    assert_eq!(yearbook.read("seeds/main.txt"), site.url("/\n"));
}

#[test]
fn alternates_for_machines_are_fetched_only_if_a_page_links_to_them_or_loads_them() {
    let site = Site::new();
    let post = |number: u64| {
        let head = format!(
            "<link rel=alternate type=application/json href=/api/{number}><link rel=pingback href=/ping>\
             <link rel=alternate type=text/xml+oembed href=/card/{number}><link rel=alternate hreflang=fr href=/fr>\
             <link rel=alternate type=application/rss+xml href=/feed><link rel=alternate type=application/pdf href=/print>\
             <script>settings = {{card: '/card/{number}', share: '/short/{number}', other: '/card/1'}}</script>"
        );
        Reply::html(head + &prose(number)).header("Link", &format!("</short/{number}>; rel=shortlink"))
    };
    site.page("/", links(["/1", "/2", "/3", "/data"]) + "<script>next = '/api/3'</script>")
        .page("/data", links(["/api/1"]) + "<script>const record = '/api/2'; fetch(record)</script>");
    for number in 1..=3 {
        site.put(&format!("/{number}"), post(number));
    }
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);

    let mut asked = site.asked();
    asked.sort();
    assert_eq!(asked, ["/", "/1", "/2", "/3", "/api/1", "/api/2", "/data", "/feed", "/fr", "/print", "/robots.txt"]);
    assert!(yearbook.ok(&["explain", &site.url("/short/2")]).contains("it is an alternate for other programs"));
}

#[test]
fn records_say_truly_what_was_asked_and_answered() {
    let site = Site::new();
    site.put(
        "/",
        Reply::raw(|out| {
            out.write_all(
                b"HTTP/1.1 200 Fine\r\nTransfer-Encoding: chunked\r\nX-A: 1\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n",
            )
        }),
    );
    let yearbook = Yearbook::with("contact = 'mailto:archive@campus.test'");
    yearbook.ok(&["crawl", &site.url("/"), "--collection", "news"]);

    let records = yearbook.records();
    assert_eq!(
        records.iter().map(|record| record.kind()).collect::<Vec<_>>()[..5],
        ["warcinfo", "response", "request", "response", "request"]
    );
    assert!(records.iter().all(|record| record.version == "1.1"));
    let (response, request) = (&records[3], &records[4]);
    assert_eq!(
        response.block,
        b"HTTP/1.1 200 Fine\r\nX-Crawler-Transfer-Encoding: chunked\r\nx-a: 1\r\nContent-Length: 3\r\n\r\nabc"
    );
    assert_eq!(response.field("WARC-Payload-Digest"), "sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5");
    assert_eq!(
        response.field("Yearbook-Payload-Digest"),
        "sha256:XJ4BNP4PAHH6UQKBIDPF3LRCEOYAGYNDSYLXVHFUCD7WD4QACWWQ"
    );
    assert_eq!((response.field("Yearbook-Collection"), response.field("WARC-IP-Address")), ("news", "127.0.0.1"));
    assert!(yearbook.last_crawl().ends_with(response.field("Yearbook-Crawl")));
    assert_eq!(request.field("WARC-Concurrent-To"), response.field("WARC-Record-ID"));

    let seen = &site.hits()[1].headers;
    assert!(seen["user-agent"].contains("yearbook/") && seen["user-agent"].contains("mailto:archive@campus.test"));
    assert_eq!(request.head().trim().lines().count(), seen.len() + 1);
    assert!(seen.iter().all(|(name, value)| request.head().contains(&format!("{name}: {}\r\n", value.to_lowercase()))));
}

#[test]
fn another_site_gives_only_what_pages_need_and_only_from_an_allowed_address() {
    let (site, cdn, neighbour) = (Site::new(), Site::on(2), Site::on(3));
    let embeds =
        format!("<img src={}><img src=bounce><iframe src={}></iframe>", neighbour.url("/secret"), cdn.url("/frame"));
    site.page("/", embeds + &links([cdn.url("/page"), site.url("/away"), site.url("/form.pdf")]))
        .put("/bounce", Reply::redirect(&neighbour.url("/bounced")))
        .put("/away", Reply::redirect(&cdn.url("/elsewhere")))
        .put("/form.pdf", Reply::redirect(&cdn.url("/download")));
    cdn.page("/frame", "<img src=in-frame><a href=from-frame>x</a>");
    let yearbook = Yearbook::with("allow_networks = ['127.0.0.2']");
    yearbook.ok(&["crawl", &site.url("/")]);

    assert_eq!(cdn.asked(), ["/robots.txt", "/frame", "/in-frame", "/download"]);
    assert_eq!(neighbour.asked(), [""; 0]);
    let refused = yearbook.logged(&neighbour.url("/bounced"));
    assert!(refused[1] == "-5002" && refused[11].contains("allow_networks"), "{refused:?}");
}

#[test]
fn a_folder_seed_and_exclusions_bound_the_crawl() {
    let site = Site::new();
    site.page(
        "/physics/",
        links(["a", "/history/", "private/b", "/physics-old/"]) + "<img src=/logo><img src=private/c>",
    );
    let yearbook = Yearbook::new();
    yearbook.file(
        "list.csv",
        format!("\u{feff}Site;Address\r\nPhysics;{0}/physics/\r\nNot this;-{0}/physics/private\r\n", site.origin),
    );
    yearbook.ok(&["crawl", "--seeds", "list.csv"]);
    assert_eq!(site.asked(), ["/robots.txt", "/physics/", "/logo", "/physics/a"]);
}

#[test]
fn temporary_errors_are_tried_again_and_only_the_last_response_is_kept() {
    let site = Site::new();
    let failing = |times: usize, fault: Reply| {
        move |hit: &crate::support::site::Hit| {
            if hit.attempt <= times { fault.clone() } else { Reply::html(&hit.target) }
        }
    };
    site.page("/", links(["busy", "cut", "silent", "hung-up", "broken", "missing"]))
        .route("/busy", failing(2, Reply::html("later").status(503)))
        .route(
            "/cut",
            failing(1, Reply::raw(|out| out.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\npart"))),
        )
        .route("/silent", failing(1, Reply::html("late").after(20_000)))
        .route("/hung-up", failing(1, Reply::raw(|_| Ok(()))))
        .put("/broken", Reply::html("always").status(500));
    let yearbook = Yearbook::with("idle_timeout = '2s'\nretries = 2");
    yearbook.ok(&["crawl", &site.url("/")]);

    for target in ["/busy", "/cut", "/silent", "/hung-up"] {
        let captures = yearbook.captures_of(&site.url(target));
        assert_eq!(captures.iter().map(|capture| capture.payload()).collect::<Vec<_>>(), [target.as_bytes()]);
    }
    assert_eq!((site.times_asked("/broken"), site.times_asked("/missing")), (3, 1));
    let broken = yearbook.logged(&site.url("/broken"));
    assert_eq!((broken.len(), broken[1].as_str(), broken[11].as_str()), (12, "500", "3t"));
}

#[test]
fn a_body_past_a_limit_is_cut_marked_and_never_an_original() {
    let site = Site::new();
    let endless = |piece: &'static [u8], pause: u64| {
        Reply::raw(move |out| {
            out.write_all(b"HTTP/1.0 200 OK\r\n\r\n")?;
            (0..2000).try_for_each(|_| out.write_all(piece).map(|()| std::thread::sleep(Duration::from_millis(pause))))
        })
    };
    site.page("/", links(["flood", "drip", "large", "exact"]))
        .put("/flood", endless(&[b'x'; 4096], 0))
        .put("/drip", endless(b"x", 20))
        .put("/large", Reply::new("audio/mpeg", [b'x'; 10_001]))
        .put("/exact", Reply::new("audio/mpeg", [b'x'; 10_000]));
    let yearbook = Yearbook::with("max_size = '10kB'\nfetch_timeout = '2s'");
    yearbook.ok(&["crawl", &site.url("/")]);

    for (target, why) in [("/flood", "length"), ("/drip", "time"), ("/large", "length"), ("/exact", "")] {
        let capture = &yearbook.captures_of(&site.url(target))[0];
        assert_eq!((capture.kind(), capture.field("WARC-Truncated")), ("response", why), "{target}");
        assert!(why == "time" || capture.payload().len() == 10_000);
    }
    assert!(yearbook.captures_of(&site.url("/large"))[0].head().ends_with("\r\ncontent-length: 10000\r\n\r\n"));
    yearbook.ok(&["verify"]);
}

#[test]
fn a_record_shows_whether_its_certificate_was_verified() {
    let ((trusted, certificate), (untrusted, _), (foreign, _)) = (Site::secure(1), Site::secure(2), Site::secure(3));
    // This body ends with the connection, and with no TLS close.
    trusted.put("/", Reply::raw(|out| out.write_all(b"HTTP/1.0 200 OK\r\n\r\nwhole")));
    untrusted.page("/", format!("<img src={}>", foreign.url("/i")));
    let yearbook = Yearbook::with("allow_networks = ['127.0.0.0/8']");
    let mut command = yearbook.command(&["crawl", &trusted.url("/"), &untrusted.url("/")]);
    command.env("SSL_CERT_FILE", yearbook.file("roots.pem", certificate));
    assert_eq!(Running::start(command).wait().code, 0);

    let capture = &yearbook.captures_of(&trusted.url("/"))[0];
    assert_eq!(
        (capture.field("Yearbook-Certificate"), capture.field("WARC-Truncated"), capture.payload()),
        ("verified", "", &b"whole"[..])
    );
    assert_eq!(yearbook.captures_of(&untrusted.url("/"))[0].field("Yearbook-Certificate"), "unverified");
    assert_eq!(yearbook.json(&["captures", &untrusted.url("/")])[0]["unverified"], true);
    assert_eq!(foreign.asked(), [""; 0]);
}

#[test]
fn a_seed_that_is_not_captured_is_reported_with_its_cause() {
    let (site, other, down) = (Site::new(), Site::on(2), Site::on(3));
    site.put("/moved/", Reply::redirect(&other.url("/new/")))
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /closed"));
    down.set_down(true);
    for (seed, cause) in [
        (down.url("/"), "the connection broke".to_string()),
        (site.url("/gone/"), "the server answers 404".into()),
        (site.url("/closed/"), "robots.txt forbids it (line 2, Disallow: /closed)".into()),
        (site.url("/moved/"), format!("it redirects out of scope; add {} as a seed", other.url("/new/"))),
    ] {
        Yearbook::new().fails(&["crawl", &seed], 1, &format!("seed {seed} was not captured: {cause}"));
    }
    assert_eq!(other.asked(), [""; 0]);

    other.page("/", "fine");
    let yearbook = Yearbook::new();
    yearbook.fails(&["crawl", &other.url("/"), &down.url("/")], 0, &format!("seed {} was not captured", down.url("/")));
    assert_eq!(yearbook.json(&["report"])["verdict"], "attention");
    yearbook.fails(&["crawl", &site.url("/typo/")], 1, "main.txt, where you can fix or remove a wrong one");
}

#[test]
fn a_bare_host_is_tried_over_http_when_https_fails() {
    let site = Site::new();
    site.page("/", "plain");
    let yearbook = Yearbook::new();
    let said = yearbook.ok(&["crawl", &site.address.to_string()]);
    assert!(!said.contains("failed"), "{said}");
    assert_eq!(yearbook.ok(&["get", &site.address.to_string()]), "plain");
}

#[test]
fn the_archive_never_crawls_itself() {
    let yearbook = Yearbook::new();
    let server = yearbook.serve(&[]);
    yearbook.fails(&["crawl", &server.origin], 1, "it is a yearbook archive");
    assert_eq!(yearbook.json(&["status"])["captures"], 0);
}

#[test]
fn what_is_both_linked_and_embedded_is_followed_through_its_redirect() {
    let site = Site::new();
    site.page("/a/", "<a href=early>x</a><a href=both><img src=both></a><a href=later>x</a>")
        .page("/a/later", "<img src=early>")
        .put("/a/early", Reply::redirect("/cdn/1"))
        .put("/a/both", Reply::redirect("/cdn/2"));
    Yearbook::new().ok(&["crawl", &site.url("/a/")]);
    assert_eq!((site.times_asked("/cdn/1"), site.times_asked("/cdn/2")), (1, 1));
}

#[test]
fn sitemaps_are_read_for_hosts_in_scope_alone() {
    let (site, plain, cdn) = (Site::new(), Site::on(2), Site::on(3));
    let map = |root: &str, entry: &str, url: String| {
        Reply::new("text/xml", format!("<{root}><{entry}><loc>{url}</loc></{entry}></{root}>"))
    };
    let robots = |map: String| Reply::new("text/plain", format!("Sitemap: {map}"));
    site.page("/in/", format!("<img src={}>", cdn.url("/i")))
        .put("/robots.txt", robots(site.url("/index.xml")))
        .put("/index.xml", map("sitemapindex", "sitemap", cdn.url("/ours.xml")));
    cdn.put("/robots.txt", robots(cdn.url("/theirs.xml")))
        .put("/ours.xml", map("urlset", "url", site.url("/in/delete/5")));
    plain.page("/", "<link rel=icon href=i.png>").put("/sitemap.xml", map("urlset", "url", plain.url("/orphan")));
    Yearbook::with("allow_networks = ['127.0.0.3']").ok(&["crawl", &site.url("/in/"), &plain.origin]);

    assert_eq!((site.times_asked("/in/delete/5"), plain.times_asked("/orphan")), (1, 1));
    assert_eq!((site.times_asked("/favicon.ico"), plain.times_asked("/favicon.ico")), (1, 0));
    assert_eq!(cdn.hits().iter().map(|hit| &hit.target).collect::<Vec<_>>(), ["/robots.txt", "/i", "/ours.xml"]);
}

#[test]
fn guesses_stop_when_they_keep_being_wrong_and_go_on_while_they_are_right() {
    let site = Site::new();
    let strings = |folder: &str| (0..200).map(|number| format!("'/{folder}/{number}.png',")).collect::<String>();
    site.page("/", "<script src=junk.js></script><script src=slides.js></script>".to_string() + &links(["later"]))
        .put("/junk.js", Reply::new("text/javascript", strings("junk")))
        .put("/slides.js", Reply::new("text/javascript", strings("slides")))
        .page("/later", "More words <img src=/junk/150.png>")
        .route("/slides/*", |hit| Reply::new("image/png", hit.target.clone()));
    Yearbook::new().ok(&["crawl", &site.origin]);
    assert_eq!(
        (site.times_asked_under("/junk/"), site.times_asked("/junk/150.png"), site.times_asked_under("/slides/")),
        (4, 1, 200)
    );
}

#[test]
fn an_alternate_is_fetched_if_a_script_passes_it_on_or_selects_its_element() {
    let site = Site::new();
    let alternate = |name: &str| format!("<link rel=alternate type=application/json href=/{name}.json title={name}>");
    let head = ["used/a", "used/b", "used/c", "used/d", "idle/a", "idle/b", "idle/c"].map(alternate).concat();
    let script = "draw('/used/a.json'); load(document.querySelector('link[rel=alternate][title=\"used/d\"]').href);\
        ready(function () { var settings = {self: 1, record: '/idle/a.json'} }); api.setRootUrl('/idle/b.json')";
    let rest = "<link id=rows rel=alternate type=application/json href=/used/e.json><script src=/app.js></script>";
    let program = "$.ajax({url: '/used/b.json'}); const rows = '/used/c.json'; table({source: rows})";
    site.page("/", format!("<script>{script}</script>{head}{rest}"))
        .put("/app.js", Reply::new("text/javascript", program))
        .put("/used/*", Reply::new("application/json", "{}"));
    Yearbook::new().ok(&["crawl", &site.origin]);
    assert_eq!((site.times_asked_under("/used"), site.times_asked_under("/idle")), (5, 0), "{:?}", site.asked());
}
