//! Figures are content, control requests tell them from noise, and a stop without proof is an open finding.

use super::{captured, crawl_within_budget, site_with};
use crate::support::site::Hit;
use crate::support::{Reply, Site, Yearbook, links, prose, random};

/// A table of numbers below `most`, which is the same for the same seed.
fn table(seed: u64, rows: usize, most: u64) -> String {
    let mut next = random(seed + 1);
    (0..rows).map(|_| format!("<tr><td>Group<td>{}", next() % most)).collect()
}

fn next_page(hit: &Hit, last: u64, path: &str) -> String {
    let page = hit.numbers()[0];
    links((page < last).then(|| format!("{path}{}", page + 1)))
}

fn open_traps(yearbook: &Yearbook) -> Vec<serde_json::Value> {
    yearbook.findings("trap").into_iter().filter(|trap| trap["needs_attention"] == true).collect()
}

#[test]
fn pages_that_differ_only_in_figures_are_captured_whole_each_month() {
    let site = Site::new();
    site.page("/", links(["/marks?page=1", "/week/1", "/rate/1", "/rain/1", "/stats/", "/open?page=1"]))
        .route("/marks?*", |hit| Reply::html(table(hit.numbers()[0], 20, 1 << 24) + &next_page(hit, 120, "?page=")))
        .route("/week/*", |hit| Reply::html(table(hit.numbers()[0], 12, 40) + &next_page(hit, 90, "/week/")))
        .route("/rate/*", |hit| Reply::html(table(hit.numbers()[0] + 9000, 1, 1 << 24) + &next_page(hit, 90, "/rate/")))
        .route("/rain/*", |hit| {
            let mut next = random(hit.numbers()[0] + 77);
            Reply::html(format!("<p>Rain: {}.{} mm", next() % 40, next() % 10) + &next_page(hit, 90, "/rain/"))
        })
        .page("/stats/", links((2010..2020).map(|year| format!("/stats/{year}/"))))
        .route("/stats/2*", |hit| match hit.numbers()[..] {
            [year, month] => Reply::html(table(year * 12 + month, 6, 900)),
            _ => Reply::html(links(1..=12)),
        })
        // Its pager never ends, and its results do.
        .route("/open?*", |hit| {
            let page = hit.numbers()[0];
            let range = format!("<p>Results {} to {} of 1800", page * 20 + 1, page * 20 + 20);
            let results = table(page + 500, if page <= 90 { 20 } else { 0 }, 1 << 24);
            Reply::html(range + &results + &next_page(hit, u64::MAX, "?page="))
        });
    let yearbook = Yearbook::new();
    for _ in 0..2 {
        yearbook.ok(&["crawl", &site.origin]);
        let counts = ["/marks", "/week/", "/rate/", "/rain/", "/stats/2"].map(|path| captured(&yearbook, &site, path));
        assert_eq!(counts, [120, 90, 90, 90, 130]);
        assert!((90..=140).contains(&captured(&yearbook, &site, "/open")));
        assert_eq!(yearbook.json(&["report"])["verdict"], "good");
    }
}

/// Months from December 2026, with a way to both neighbours. `content` is asked for the years 2015 to 2026.
fn months(content: fn(u64, u64) -> Option<String>, empty: &'static str) -> Site {
    site_with("/t?y=2026&m=12", move |hit, _| {
        let [year, month] = hit.numbers()[..] else { return String::new() };
        let neighbours = [-2, 0].map(|step| (year * 12 + month).wrapping_add_signed(step));
        let shown = content(year, month).filter(|_| (2015..=2026).contains(&year));
        shown.unwrap_or(empty.into()) + &links(neighbours.map(|at| format!("?y={}&m={}", at / 12, at % 12 + 1)))
    })
}

#[test]
fn an_endless_series_is_followed_while_its_pages_have_more_than_an_empty_one() {
    let zeros = "<tr><td>Group<td>0<tr><td>Group<td>0<tr><td>Group<td>0<tr><td>Group<td>0";
    for (site, years) in [
        (months(|year, month| Some(table(year * 12 + month, 4, 30)), "No data"), 2015..2027),
        (months(|year, month| Some(table(year * 12 + month, 4, 30)), zeros), 2015..2027),
        (months(|year, month| Some(format!("<script>draw({})</script>", year * 977 + month)), "No data"), 2015..2027),
        // It has lain empty for years.
        (months(|year, month| (year < 2019).then(|| prose(year * 12 + month)), "No news"), 2015..2019),
    ] {
        Yearbook::new().ok(&["crawl", &site.origin]);
        let wanted = years.flat_map(|year| (1..=12).map(move |month| format!("/t?y={year}&m={month}")));
        assert_eq!(wanted.filter(|month| site.times_asked(month) == 0).collect::<Vec<_>>(), [""; 0]);
        assert!(site.times_asked_under("/t") < 144 + super::BUDGET, "{}", site.times_asked_under("/t"));
    }
}

#[test]
fn each_calendar_of_a_shape_is_tried_in_the_terms_of_earlier_years() {
    let site = site_with("/t", |hit, _| {
        let [year, month] = hit.numbers()[..] else {
            return links(["art", "law"].map(|name| format!("/t/c?of={name}&y=2026&m=7")));
        };
        let (name, days) = (&hit.target[8..11], (1..=30).map(|day| format!("<td>{day}")).collect::<String>());
        let has_an_event = name == "law" && (2016..2022).contains(&year) && [3, 4, 10, 11].contains(&month);
        let neighbours = [-2, 0].map(|step| (year * 12 + month).wrapping_add_signed(step));
        format!("<table>{days}</table>{}", if has_an_event { prose(year * 12 + month) } else { String::new() })
            + &links(has_an_event.then(|| format!("/item/{}", year * 12 + month)))
            + &links(neighbours.map(|at| format!("?of={name}&y={}&m={}", at / 12, at % 12 + 1)))
    });
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(captured(&yearbook, &site, "/item/"), 24);
}

#[test]
fn a_year_that_the_site_ignores_is_no_proof_of_a_trap() {
    let site = Site::new();
    site.page("/", links(["/r?page=1&year=2024"])).route("/r?*", |hit| {
        let [page, year] = hit.numbers()[..] else { unreachable!() };
        let next = links([format!("?page={}&year={year}", page + 1)]);
        Reply::html(table(page, 20, 21) + &next).status(if page <= 120 { 200 } else { 404 })
    });
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(captured(&yearbook, &site, "/r"), 120);
}

#[test]
fn a_cached_sidebar_and_style_sheets_that_import_each_other_end() {
    crawl_within_budget(&site_with("/t?at=1", |hit, visit| {
        format!("<p>Nothing here<aside>{}</aside>", prose(visit / 20)) + &next_page(hit, u64::MAX, "?at=")
    }));

    let site = Site::new();
    site.page("/", "<link rel=stylesheet href=/t/s.css>").route("/t/*", |hit| {
        let imports = if hit.target.len() < 40 { "@import 'a/s.css'; @import 'b/s.css';" } else { "" };
        Reply::new("text/css", format!("/* {} */ {imports}", hit.target))
    });
    crawl_within_budget(&site);
}

#[test]
fn pages_that_differ_in_one_word_are_captured_and_one_that_changes_with_each_request_is_noise() {
    let site = site_with("/t/staff/1", |hit, _| {
        format!("<p>This office belongs to {}", &prose(hit.numbers()[0])[..6]) + &next_page(hit, 120, "/t/staff/")
    });
    assert_eq!(captured(&crawl_within_budget(&site), &site, "/t/staff/"), 120);

    crawl_within_budget(&site_with("/t?at=1", |hit, visit| {
        format!("<p>{}. Request {}", prose(0), &prose(visit)[..6]) + &next_page(hit, u64::MAX, "?at=")
    }));
}

#[test]
fn a_view_is_not_new_for_naming_the_code_in_its_url() {
    let site = site_with("/t/index", |hit, _| match hit.numbers().first() {
        None => links((0..400).map(|number| format!("/t/view?id=note{number}"))).replace("<a ", "<a rel=nofollow "),
        Some(number) if *number < 400 => format!("<p>Files of: Note{number}. 2 folders"),
        Some(_) => String::new(),
    });
    crawl_within_budget(&site);
}

#[test]
fn control_requests_are_few_obey_robots_txt_and_are_not_stored() {
    let site = Site::new();
    site.page("/", links(["/a/1", "/b/1"]))
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /b/987"));
    for path in ["/a/", "/b/"] {
        let page = move |hit: &Hit| {
            Reply::html(
                table(hit.numbers()[0] + path.as_bytes()[1] as u64 * 999, 9, 1 << 24) + &next_page(hit, 50, path),
            )
        };
        site.route(&format!("{path}*"), page);
    }
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(["/a/", "/b/"].map(|path| captured(&yearbook, &site, path)), [50, 50]);
    assert_eq!(["/a/", "/b/", "/a/987", "/b/987"].map(|path| site.times_asked_under(path)), [52, 51, 1, 0]);
    assert!(!yearbook.ok(&["search", "group", "--limit", "200", "--json"]).contains("/a/987"));
    assert_eq!(yearbook.json(&["captures", &site.url("/a/20")]).as_array().unwrap().len(), 1);
}

#[test]
fn noise_keeps_no_endless_space_alive() {
    let pages: [fn(&Hit, u64) -> String; 4] = [
        |hit, visit| {
            format!("<h1>No events</h1><blockquote>{}</blockquote>", prose(visit)) + &next_page(hit, u64::MAX, "?at=")
        },
        |hit, visit| {
            format!("<p>{0} ms<p>{1} bytes<p>{2} queries", visit * 97, visit * 1013, visit * 61)
                + &next_page(hit, u64::MAX, "?at=")
        },
        |hit, visit| {
            let narrower = (0..12).map(|filter| format!("{}&f{}={filter}", hit.target, char::from(b'a' + filter % 4)));
            format!("<aside class=tip>{}</aside>{}", prose(visit), links(narrower))
        },
        |hit, _| {
            let mut count = random(hit.numbers().iter().fold(7, |seed, number| seed * 31 % 1_000_003 + number));
            let total = format!("<p>{} results", count() % 90_000);
            let filter = |value| format!("<li><a href=\"{}&f={value}\">Filter</a> {}", hit.target, count() % 90_000);
            total + &(0..12).map(filter).collect::<String>()
        },
    ];
    for page in pages {
        let yearbook = crawl_within_budget(&site_with("/t?at=1", page));
        assert!(!yearbook.findings("trap").is_empty());
    }
}

#[test]
fn dates_and_times_are_no_figures_even_where_a_calendar_has_an_end() {
    let site = site_with("/t/day?n=500", |hit, _| {
        let day = hit.numbers()[0];
        let slots: String = (8..18).map(|hour| format!("<tr><td>{hour}:00<td>Free")).collect();
        let date = format!("<h1>{}.{}.{}</h1>", day % 30 + 1, day / 30 % 12 + 1, 2020 + day / 360);
        date + &slots + &next_page(hit, 100_000, "?n=")
    });
    crawl_within_budget(&site);

    let weeks = site_with("/t/week?n=70", |hit, _| {
        let days = (0..7).map(|day| 7 * hit.numbers()[0] + day);
        let heads: String = days.map(|day| format!("<th>{}.{}.", day % 30 + 1, day / 30 % 12 + 1)).collect();
        format!("<h1>Week {}</h1><table>{heads}</table>", hit.numbers()[0] % 52) + &next_page(hit, 100_000, "?n=")
    });
    crawl_within_budget(&weeks);
}

#[test]
fn a_stop_without_proof_is_an_open_finding() {
    // The first has an end that the crawler does not reach. The second has figures for any day that is asked for.
    let pages: [fn(&Hit, u64) -> String; 2] = [
        |hit, _| next_page(hit, 100, "?page="),
        |hit, _| table(hit.numbers()[0], 10, 1 << 24) + &next_page(hit, u64::MAX, "?page="),
    ];
    for page in pages {
        let site = site_with("/t?page=1", page);
        let yearbook = crawl_within_budget(&site);
        let open = open_traps(&yearbook);
        assert_eq!((open.len(), &open[0]["urls"]), (1, &1.into()));
        assert!(yearbook.ok(&["explain", open[0]["examples"][0].as_str().unwrap()]).contains("it may lie in a trap"));
        assert_eq!(yearbook.json(&["report"])["verdict"], "attention");
    }
}

#[test]
fn untranslated_copies_of_a_manual_are_captured_with_all_that_they_need() {
    let (site, languages) = (Site::new(), || ('a'..='x').map(|letter| format!("/l{letter}/")));
    site.page("/", links(languages().map(|folder| folder + "index.html")));
    for folder in languages() {
        site.page(&format!("{folder}index.html"), prose(1) + &links(["part-a.html"]))
            .put(&format!("{folder}css/main.css"), Reply::new("text/css", "@import 'more.css';"))
            .put(&format!("{folder}css/more.css"), Reply::new("text/css", "p { background: url(../img/paper.png) }"))
            .route(&format!("{folder}img/*"), |_| Reply::new("image/png", "the same picture"));
        for part in 'a'..='t' {
            let next = links((part < 't').then(|| format!("part-{}.html", char::from(part as u8 + 1))));
            let embeds = format!("<link rel=stylesheet href=css/main.css><img src=img/{part}.png>");
            site.page(&format!("{folder}part-{part}.html"), prose(part as u64) + &embeds + &next);
        }
    }
    let yearbook = Yearbook::new();
    for _ in 0..2 {
        yearbook.ok(&["crawl", &site.origin]);
        assert_eq!(captured(&yearbook, &site, "/l"), 24 * (1 + 2 + 20 + 21));
    }
}

#[test]
fn a_spot_check_finds_content_after_many_empty_pages() {
    let site = Site::new();
    let entries: String = (1..=150).map(|id| format!("<a rel=nofollow href=/entry?id={id}>link</a>")).collect();
    let downloads: String = (1..=70).map(|id| format!("<a rel=nofollow href=/get?id={id}>link</a>")).collect();
    site.page("/", entries + &downloads)
        .route("/entry?*", |hit| {
            Reply::html(if hit.numbers()[0] <= 60 { "Withdrawn".into() } else { prose(hit.numbers()[0]) })
        })
        .route("/get?*", |hit| Reply::redirect(&format!("/files/{}.zip", hit.numbers()[0])))
        .route("/files/*", |hit| Reply::new("application/zip", hit.target.clone()));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(["/entry", "/files/"].map(|path| captured(&yearbook, &site, path)), [150, 70]);
}

#[test]
fn signed_links_and_redirects_go_first_and_are_not_asked_for_next_month() {
    let (site, pages) = (Site::new(), || (0..10).map(|page| format!("/page/{page}")));
    site.page("/", links(["/thesis".into(), "/download".into()].into_iter().chain(pages())))
        .page("/thesis", links(["/store/a.zip?X-Amz-Expires=5&X-Amz-Signature=ab"]))
        .put("/download", Reply::redirect("/once/b.zip"))
        .route("/page/*", |hit| Reply::html(prose(hit.numbers()[0])))
        .put("/store/*", Reply::new("application/zip", "a"))
        .put("/once/*", Reply::new("application/zip", "b"));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    let asked = site.asked();
    let after = |target: &str| &asked[asked.iter().position(|own| own == target).unwrap() + 1];
    assert!(after("/thesis").starts_with("/store/") && after("/download") == "/once/b.zip", "{asked:?}");

    site.page("/thesis", "Withdrawn").forget_hits();
    yearbook.ok(&["crawl"]);
    assert_eq!(site.times_asked_under("/store/"), 0);
}
