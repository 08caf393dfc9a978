//! Endless URL spaces are left with no rule written by hand, and large real ones are not.

mod evidence;

use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::site::Hit;
use crate::support::{Reply, Site, Yearbook, links, noise, prose, random};

/// What one trap may cost. Every trap here ends at five times this, so that a failing test ends too.
const BUDGET: usize = 300;
const MONTHS: [&str; 12] = [
    "Januar",
    "Februar",
    "März",
    "April",
    "Mai",
    "Juni",
    "Juli",
    "August",
    "September",
    "Oktober",
    "November",
    "Dezember",
];
const DAYS: [&str; 7] = ["Montag", "Dienstag", "Mittwoch", "Donnerstag", "Freitag", "Samstag", "Sonntag"];

/// A site whose home page links to `entry`, and on which `page` answers all below `/t`.
/// Each page has a visitor counter and a picture whose URL is never the same.
fn site_with(entry: &str, page: impl Fn(&Hit, u64) -> String + Send + Sync + 'static) -> Site {
    let (site, served) = (Site::new(), AtomicU64::new(1));
    site.page("/", links([entry])).put("/pixel*", Reply::new("image/gif", "GIF89a"));
    site.route("/item/*", |hit| Reply::html(prose(hit.numbers()[0]))).route("/t*", move |hit| {
        let visit = served.fetch_add(1, Ordering::SeqCst);
        let footer = format!("<footer>You are visitor {visit} at {}. <img src=/pixel?{visit}></footer>", hit.target);
        Reply::html(if visit as usize > 5 * BUDGET { String::new() } else { page(hit, visit) + &footer })
    });
    site
}

#[track_caller]
fn crawl_within_budget(site: &Site) -> Yearbook {
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    let spent = site.times_asked_under("/t");
    assert!(spent <= BUDGET, "{spent} requests, the last for {:?}", &site.asked()[spent - 3..spent]);
    yearbook
}

/// How many URLs below a path the last crawl has captured.
fn captured(yearbook: &Yearbook, site: &Site, path: &str) -> usize {
    let (log, prefix) = (std::fs::read_to_string(yearbook.last_crawl().join("crawl.log")).unwrap(), site.url(path));
    let lines = log.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    lines.filter(|columns| columns[1] == "200" && columns[3].starts_with(&prefix)).count()
}

fn calendar() -> Site {
    site_with("/t/cal?at=24000", |hit, _| {
        let at = hit.numbers()[0];
        if hit.target.contains("day") {
            return format!(
                "<h1>Keine Termine am {}, {} {} {}</h1>",
                DAYS[at as usize % 7],
                at % 31,
                MONTHS[at as usize / 31 % 12],
                at / 372
            );
        }
        let days: String = (1..=30).map(|day| format!("<td><a href=day?n={}>{day}</a>", at * 31 + day)).collect();
        let event =
            if at.abs_diff(24000) <= 30 && at % 10 == 0 { links([format!("/item/{at}")]) } else { String::new() };
        format!(
            "<h1>{} {}</h1><table>{days}</table>{event}{}",
            MONTHS[at as usize % 12],
            at / 12,
            links([at - 1, at + 1].map(|at| format!("?at={at}")))
        )
    })
}

#[test]
fn a_calendar_is_skipped_after_its_events_and_costs_no_more_next_month() {
    let site = calendar();
    let yearbook = crawl_within_budget(&site);
    assert_eq!(site.times_asked_under("/item/"), 7);
    let traps = yearbook.findings("trap");
    let trap = traps.iter().find(|trap| trap["subject"] == format!("{}/t/*?at", site.address)).unwrap();
    let example = trap["examples"][0].as_str().unwrap();
    assert!(yearbook.ok(&["report"]).contains(example));
    assert!(yearbook.ok(&["explain", example]).contains("it lies in a trap"));
    assert!(yearbook.ok(&["explain", &site.url("/t/cal?at=1")]).contains("it lies in a trap"));
    assert_eq!(yearbook.logged(example)[1], "-4000");

    let mut spent = vec![site.times_asked_under("/t")];
    for _ in 0..3 {
        site.forget_hits();
        yearbook.ok(&["crawl"]);
        assert_eq!(site.times_asked_under("/item/"), 7);
        spent.push(site.times_asked_under("/t"));
    }
    assert!(spent.iter().all(|&month| month <= spent[0] + 5), "{spent:?}");
    assert_eq!(yearbook.json(&["report"])["verdict"], "good");
}

#[test]
fn a_curator_can_overrule_a_trap() {
    let site = site_with("/t?page=1", |hit, _| {
        links((hit.numbers()[0] < 100).then(|| format!("?page={}", hit.numbers()[0] + 1)))
    });
    let yearbook = crawl_within_budget(&site);
    assert_eq!(site.times_asked("/t?page=100"), 0);
    yearbook.configure(&format!("not_traps = ['{}']", site.url("/t")));
    yearbook.ok(&["crawl"]);
    assert_eq!(site.times_asked("/t?page=100"), 1);
}

#[test]
fn facets_are_skipped_though_their_labels_combine_without_end() {
    let site = site_with("/t/find", |hit, visit| {
        let label = |value: u64| prose(value)[..6].to_string();
        let chosen = hit.numbers();
        let joint = if chosen.is_empty() { "?" } else { "&" };
        let narrower: String = (1000..1025)
            .filter(|value| !chosen.contains(value))
            .map(|value| format!("<a href={}{joint}{}={value}>{}</a>", hit.target, label(value % 5), label(value)))
            .collect();
        let mut next = random(visit);
        let shown: Vec<u64> = if chosen.is_empty() { (0..40).collect() } else { (0..6).map(|_| next() % 40).collect() };
        let books: String =
            shown.iter().map(|book| format!("<a href=/item/{book}>{}</a>", &prose(*book)[..30])).collect();
        format!(
            "<p>Results for {}</p>{books}{narrower}",
            chosen.iter().map(|&value| label(value)).collect::<Vec<_>>().join(" ")
        )
    });
    crawl_within_budget(&site);
    assert_eq!(site.times_asked_under("/item/"), 40);
}

#[test]
fn a_session_id_is_learnt_under_any_name_and_in_any_place() {
    let forms: [fn(u64, &str) -> String; 3] = [
        |topic, id| format!("/t/view?topic={topic}&zz={id}"),
        |topic, id| format!("/t/{topic};s={id}"),
        |topic, id| format!("/t/{id}/{topic}"),
    ];
    for form in forms {
        let site = Site::new();
        let served = AtomicU64::new(1);
        site.page("/", links([form(0, "a1b2c3d4e5f6")])).route("/t*", move |hit| {
            let topic: u64 = hit.target.split(['/', '=', '&', ';']).find_map(|part| part.parse().ok()).unwrap();
            let visit = served.fetch_add(1, Ordering::SeqCst);
            let id: String = noise(visit, 8).iter().map(|byte| format!("x{byte:02x}")).collect();
            let near = (topic.saturating_sub(10)..100.min(topic + 10)).filter(|_| visit < 1500);
            Reply::html(prose(topic) + &links(near.map(|topic| form(topic, &id))))
        });
        let yearbook = crawl_within_budget(&site);
        assert_eq!(yearbook.found(&[&prose(99)[..6]]).len(), 1);
        assert_eq!(yearbook.findings("session_id").len(), 1);
    }
}

#[test]
fn growing_paths_and_queries_soft_404s_and_endless_paging_are_skipped() {
    let pages: [fn(&Hit, u64) -> String; 5] = [
        |_, _| links(["people/", "papers/", "news/", "about/", "jobs/"]),
        |hit, _| links(["a", "b"].map(|sort| format!("{}&sort={sort}", hit.target))),
        |hit, visit| {
            format!(
                "Sorry, {} was not found. Try {}",
                hit.target,
                links((0..3).map(|n| format!("/t/{}", &prose(visit * 3 + n)[..6])))
            )
        },
        |hit, _| {
            format!("No more results. {}", links((1..6).map(|step| format!("/t/page/{}", hit.numbers()[0] + step))))
        },
        |_, _| "<iframe src=deeper/></iframe><img src=pictures/logo>".into(),
    ];
    for page in pages {
        assert!(!crawl_within_budget(&site_with("/t/1/?x", page)).findings("trap").is_empty());
    }
}

#[test]
fn a_gallery_a_catalogue_of_numbers_and_a_long_archive_are_crawled_to_their_ends() {
    let (site, cdn) = (Site::new(), Site::on(2));
    let (photos, sitemap) = (
        cdn.url("/photo"),
        (0..600)
            .map(|post| format!("<url><loc>{}</loc></url>", site.url(&format!("/post-{post}/"))))
            .collect::<String>(),
    );
    let next = |hit: &Hit, last: u64, path: &str| {
        links((hit.numbers()[0] < last).then(|| format!("{path}{}", hit.numbers()[0] + 1)))
    };
    site.page("/", links(["/gallery/1", "/rooms?page=1", "/blog/page/0", "/diary/1"]))
        .route("/gallery/*", move |hit| {
            Reply::html(format!(
                "<img src={photos}/{}.jpg?w=1024&ssl=1>{}",
                hit.numbers()[0],
                next(hit, 200, "/gallery/")
            ))
        })
        .route("/rooms?*", move |hit| {
            Reply::html(
                links((0..3).map(|n| format!("/room.php?id={}", 500 + 3 * hit.numbers()[0] + n)))
                    + &next(hit, 100, "?page="),
            )
        })
        .route("/room.php*", |hit| Reply::html(format!("Room {}", hit.numbers()[0])))
        .route("/diary/*", move |hit| Reply::html(prose(9000 + hit.numbers()[0]) + &next(hit, 150, "/diary/")))
        // Every post is known from the sitemap before the pages that list it are reached.
        .put("/sitemap.xml", Reply::new("text/xml", format!("<urlset>{sitemap}</urlset>")))
        .route("/post-*", |hit| Reply::html(prose(hit.numbers()[0])))
        .route("/blog/page/*", move |hit| {
            let posts: String = (0..6)
                .map(|n| 6 * hit.numbers()[0] + n)
                .map(|post| format!("<a href=/post-{post}/>{}</a>", prose(post)))
                .collect();
            Reply::html(posts.replace("/>", "/ >") + &next(hit, 99, "/blog/page/"))
        });
    cdn.route("/photo/*", |hit| Reply::new("image/jpeg", hit.target.clone()).after(5));
    let yearbook = Yearbook::with("allow_networks = ['127.0.0.2']");
    yearbook.ok(&["crawl", &site.origin]);

    let counts =
        ["/gallery/", "/room.php", "/diary/", "/post-", "/blog/page/"].map(|path| captured(&yearbook, &site, path));
    assert_eq!((counts, cdn.times_asked_under("/photo")), ([200, 300, 150, 600, 100], 200));
    assert!(yearbook.findings("trap").is_empty());
}

#[test]
fn a_request_id_or_a_recurring_event_keeps_no_calendar_alive() {
    let around = |hit: &Hit| links([hit.numbers()[0] + 1].map(|at| format!("/t/week?at={at}")));
    let with_an_id =
        site_with("/t/week?at=1", move |hit, visit| format!("Request {}<p>{}", &prose(visit)[..6], around(hit)));
    crawl_within_budget(&with_an_id);

    let recurring = site_with("/t/week?at=1", move |hit, _| {
        links((0..4).map(|n| format!("/event/yoga-{}/", 4 * hit.numbers()[0] + n))) + &around(hit)
    });
    recurring.route("/event/*", |hit| Reply::html(format!("Yoga on {} May, as every week", hit.numbers()[0] * 7 % 30)));
    crawl_within_budget(&recurring);
    assert!(recurring.times_asked_under("/event/") <= BUDGET);
}

#[test]
fn facets_in_the_path_and_a_catch_all_page_with_relative_embeds_are_skipped() {
    let shop = site_with("/t/shop", |hit, visit| {
        let colours = ["red", "green", "blue", "pink", "grey", "black", "white"]
            .into_iter()
            .filter(|colour| !hit.target.contains(colour));
        let from = hit.target.replace('/', "-");
        links(colours.map(|colour| format!("{}/{colour}", hit.target)))
            + &links((0..5).map(|n| format!("/item/{}?from={from}", (visit + n) % 20)))
    });
    crawl_within_budget(&shop);
    assert!(shop.times_asked_under("/item/") <= BUDGET, "{}", shop.times_asked_under("/item/"));

    let embeds = "<img src=logo.gif><link rel=stylesheet href=a.css>";
    crawl_within_budget(&site_with("/t/", move |_, _| links(["people/", "papers/", "news/"]) + embeds));

    let catch_all = site_with("/t/", |_, _| "<img src=img/logo.gif><link rel=stylesheet href=css/a.css>".into());
    crawl_within_budget(&catch_all);
    assert_eq!(catch_all.times_asked_under("/t"), 3);
}
