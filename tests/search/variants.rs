//! A canonical URL stands for its variants.

use super::at;
use crate::support::program::column;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Site, Yearbook};

const FEES: &str = "<p>Tuition is due in two parts each year.</p>";

fn page(title: &str, canonical: &str, body: &str) -> Reply {
    Reply::html(format!("<title>{title}</title><link rel=canonical href='{canonical}'>{body}"))
}

fn fees() -> Vec<(&'static str, &'static str, Reply)> {
    let rows = ["<tr><td>BA<td>90", "<tr><td>MA<td>70"];
    let content = |rows: [&str; 2]| {
        format!("{FEES}<table>{}</table><p>Pay at <a href=http://bank.test>our bank</a> soon.</p>", rows.concat())
    };
    let themed = |content: &str, aside: &str| {
        format!("<nav>Home</nav><main><h1>Fees</h1>{content}<p><a href=?print=1>Print</a></main><aside>{aside}</aside>")
    };
    let reply = "<div id=respond><h3>Reply to Ann</h3></div>";
    [
        ("study/fees", page("Fees", "/study/fees", &themed(&content(rows), "News"))),
        ("?p=1", page("Tuition", "/study/fees", &themed(&content(rows), "Other news"))),
        (
            "study/fees?print=1",
            page("Print", "fees", &format!("<img src=/logo.png><h1>Fees</h1>{}<p class=noprint>Close", content(rows))),
        ),
        ("study/fees?replytocom=2", page("Fees", "fees#top", &themed(&(content(rows) + reply), "News"))),
        ("study/fees?sort=sum", page("By sum", "fees", &themed(&content([rows[1], rows[0]]), "News"))),
    ]
    .map(|(path, reply)| (path, "2020-01-10", reply))
    .into()
}

#[test]
fn variants_share_their_canonical_page_s_result_and_count_as_one() {
    let yearbook = archive_of(&fees());
    let found = yearbook.json(&["search", "tuition"]);
    assert_eq!(column(&found["results"], "url"), [at("study/fees")]);
    assert_eq!(found["results"][0]["copies"].as_array().unwrap().len(), 4);
    assert_eq!((&found["total"], &found["facets"]["host"][0]["count"]), (&1.into(), &1.into()));
    assert_eq!(yearbook.found(&["url:sort"]), [at("study/fees?sort=sum")]);
    let server = yearbook.serve(&[]);
    server.get("/trends.csv?q=tuition").says(&["2020-01,tuition,1,1,"]);
    server.get("/statistics.csv?host=campus.test").says(&["2020-01,1,"]);
    server.get("/links.csv").says(&["campus.test,bank.test,1,"]);
    server.get("/linked?url=bank.test").says(&["1 page linked"]);
    server.get("/words?host=campus.test").says(&["From 1 page,"]);
}

#[test]
fn a_variant_is_found_where_its_canonical_page_is_missing_hidden_or_later() {
    let mut pages = fees();
    let (path, _, canonical) = pages.remove(0);
    let yearbook = archive_of(&pages);
    assert_eq!(yearbook.found(&["tuition"]), [at("?p=1")]);
    yearbook.import(&[response(&at(path), "2021-01-10", &canonical)]);
    assert_eq!(yearbook.found(&["tuition"]), [at(path)]);
    assert_eq!(yearbook.found(&["tuition", "--to", "2020"]), [at("?p=1")]);
    yearbook.serve(&[]).get("/trends.csv?q=tuition").says(&["2020-01,tuition,1,1,", "2021-01,tuition,1,1,"]);

    // The page has changed, and its variants were not captured again.
    yearbook.import(&[response(
        &at(path),
        "2022-01-10",
        &page("Fees", "fees", "<p>Tuition is free for all from now on."),
    )]);
    assert_eq!(yearbook.found(&["tuition"]), [at(path)]);

    yearbook.ok(&["hide", &at("study/*"), "--reason", "asked"]);
    let found = yearbook.json(&["search", "tuition"]);
    assert!(found["total"] == 1 && !found.to_string().contains("study"), "{found}");
}

#[test]
fn a_page_with_other_main_content_stays_its_own() {
    let list = |item: &str| format!("{FEES}<ul><li><a href=/{item}>{item}</a></ul>");
    let gallery =
        |from: u8| format!("{FEES}{}", (from..from + 3).map(|n| format!("<img src={n}.png>")).collect::<String>());
    let table = |sums: [u8; 2]| format!("{FEES}<table><tr><td>BA<td>{}<tr><td>MA<td>{}</table>", sums[0], sums[1]);
    let pages = [
        ("", page("Tuition", "/", &format!("<h1>Home</h1>{FEES}"))),
        ("law", page("Tuition", "/", &format!("<h1>Law</h1>{FEES}"))),
        ("news", page("Tuition", "/news", &list("regatta"))),
        ("news?page=2", page("Tuition", "/news", &list("concert"))),
        ("pictures", page("Tuition 1", "/pictures", &gallery(0))),
        ("pictures?page=2", page("Tuition 2", "/pictures", &gallery(3))),
        ("sums", page("Tuition", "/sums", &table([1, 2]))),
        ("sums?year=2", page("Tuition", "/sums", &table([2, 1]))),
        ("app/a", page("Tuition A", "/app", "Loading")),
        ("app/b", page("Tuition B", "/app", "Loading")),
    ];
    let yearbook = archive_of(&pages.map(|(path, reply)| (path, "2020-01-10", reply)));
    assert_eq!(yearbook.json(&["search", "tuition"])["total"], 10);
    yearbook.serve(&[]).get("/trends.csv?q=tuition").says(&["2020-01,tuition,10,10,"]);
}

/// Some sites name a script's URL without its query, whatever that selects.
#[test]
fn a_heading_a_picture_a_document_or_a_sign_is_main_content() {
    let long = |word: &str| format!("<main>{FEES}</main><p>{}", format!("{word} is taught here. ").repeat(20));
    let pairs = [
        ["<h1>Ann Smith</h1>", "<h1>Bob Jones</h1>"],
        ["<header><h1>Ann Smith</h1></header>", "<header><h1>Bob Jones</h1></header>"],
        ["<img src=/1.jpg>", "<img src=/2.jpg>"],
        ["<a href=/2019.pdf>Download</a>", "<a href=/2020.pdf>Download</a>"],
        ["<p>It is £900", "<p>It is $900"],
        ["<table><tr><td>Meals<td>✓</table>", "<table><tr><td>Meals<td>✗</table>"],
        ["<p><a href=/art/print/etching>Etching</a>", "<p><a href=/art/print/woodcut>Woodcut</a>"],
        [&long("Anatomy"), &long("Botany")],
    ];
    let mut records = Vec::new();
    for (number, pair) in pairs.iter().enumerate() {
        for (id, own) in pair.iter().enumerate() {
            let reply = page(&format!("Page {number} {id}"), &format!("/{number}"), &format!("{FEES}{own}"));
            records.push(response(&at(&format!("{number}?id={id}")), "2020-01-10", &reply));
        }
    }
    let yearbook = Yearbook::new();
    yearbook.import(&records);
    assert_eq!(yearbook.json(&["search", "tuition"])["total"], 16);
    yearbook.serve(&[]).get("/statistics.csv?host=campus.test").says(&["2020-01,16,"]);
}

#[test]
fn the_site_tree_and_the_changes_list_a_page_once() {
    let mut pages = Vec::new();
    for (date, text) in [("2020-01-10", FEES), ("2020-02-10", "<p>Tuition is free for all from now on.")] {
        // One variant is captured before its canonical page.
        let paths = ["law/mirrored", "study/fees", "study/printed"];
        pages.extend(paths.map(|path| (path, date, page("Fees", "/study/fees", text))));
        pages.push(("study/carded", date, Reply::html(format!("<div class=wp-embed>{text}</div>"))));
        pages.push(("study/answered", date, Reply::html(format!("{{\"day\":\"{date}\"}}"))));
    }
    pages.push(("study/halls", "2020-01-10", Reply::html("Rooms are let by the term.")));
    pages.push(("study/halls", "2020-02-10", Reply::html("{\"error\":1}")));
    let yearbook = archive_of(&pages);
    let listed = |target: &str| {
        let text = yearbook.serve(&[]).get(target).text().to_string();
        let names = ["fees", "mirrored", "printed", "carded", "answered", "halls"];
        Vec::from_iter(names.into_iter().filter(|name| text.contains(name))).join(" ")
    };
    for listing in ["/site?on=2020-01&", "/changes?from=2020-01&to=2020-02&", "/changes.atom?"] {
        assert_eq!(listed(&format!("{listing}url=http://campus.test/")), "fees halls", "{listing}");
        let all = listed(&format!("{listing}url=http://campus.test/&all=1"));
        assert_eq!(all, "fees mirrored printed carded answered halls", "{listing}");
    }
    assert_eq!(listed("/changes.atom?url=http://campus.test/law/"), "mirrored", "its canonical page is elsewhere");

    yearbook.ok(&["hide", &at("study/*"), "--reason", "asked"]);
    for listing in ["/site?", "/changes?from=2020-01&to=2020-02&"] {
        assert_eq!(listed(&format!("{listing}url=http://campus.test/")), "mirrored", "{listing}");
    }
}

#[test]
fn a_report_counts_a_page_once_and_one_that_has_become_a_variant_as_changed() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let crawl = |fees: &str, halls: Reply| {
        site.page("/", "<a href=/fees>Fees</a> <a href=/tuition>Tuition</a> <a href=/halls>Halls</a>");
        site.put("/fees", page("Fees", "/fees", fees))
            .put("/tuition", page("Tuition", "/fees", fees))
            .put("/halls", halls);
        yearbook.ok(&["crawl", &site.url("/")]);
        let pages = yearbook.json(&["report"])["pages"].take();
        ["new", "changed", "unchanged", "removed"].map(|name| pages[name].as_u64().unwrap())
    };
    let (halls, free) = (page("Halls", "/halls", "Rooms are let by the term."), "Tuition is free for all from now on.");
    assert_eq!(crawl(FEES, halls.clone()), [3, 0, 0, 0]);
    assert_eq!(crawl(free, halls), [0, 1, 2, 0]);
    assert_eq!(crawl(free, page("Halls", "/fees", free)), [0, 1, 2, 0]);
    assert_eq!(crawl(free, page("Halls", "/fees", free)), [0, 0, 2, 0]);
}
