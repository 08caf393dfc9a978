//! A period in which a site showed a notice, and the curator's mark on it.

use super::reports::verdict_of_a_crawl;
use super::site_of;
use crate::support::files::pdf;
use crate::support::program::column;
use crate::support::warcs::response;
use crate::support::{Reply, Site, Yearbook, prose};

const SUBJECTS: [&str; 5] = ["florins", "ducats", "guilders", "thalers", "drachmas"];

fn at(page: &str) -> String {
    format!("http://campus.test/{page}")
}

/// In February, 4 of 5 pages and a file show a notice. The fifth page is edited, and some rooms differ only by number.
fn campus() -> Yearbook {
    let (yearbook, mut records) = (Yearbook::new(), Vec::new());
    for (month, day) in ["2025-01-01", "2025-02-01", "2025-03-01"].into_iter().enumerate() {
        let notice = |id: usize| Reply::html(format!("We are upgrading our servers. Request a{id}f"));
        for (id, subject) in SUBJECTS.into_iter().enumerate() {
            let reply = match (month, id) {
                (1, 4) => Reply::html("Now paid in euros"),
                (1, _) => notice(id),
                _ => Reply::html(format!("Paid in {subject}")),
            };
            records.push(response(&at(subject), day, &reply));
        }
        let file = if month == 1 { notice(9) } else { Reply::new("application/pdf", pdf("Rules", "palimpsest")) };
        records.push(response(&at("rules.pdf"), day, &file));
        let room = |room| response(&at(&format!("room/{room}")), day, &Reply::html(format!("Room {room}{month}")));
        records.extend((0..8).map(room));
    }
    yearbook.import(&records);
    yearbook
}

fn changes(yearbook: &Yearbook, url: &str) -> Vec<String> {
    column(&yearbook.json(&["captures", url]), "change")
}

fn listed_outages(yearbook: &Yearbook) -> serde_json::Value {
    serde_json::from_str(&yearbook.ok(&["outage", "list", "--json"])).unwrap()
}

fn assert_is_marked(yearbook: &Yearbook) {
    for page in ["florins", "rules.pdf"] {
        assert_eq!(changes(yearbook, &at(page)), ["first", "inconclusive", "unchanged"]);
    }
    for page in ["drachmas", "room/1"] {
        assert_eq!(changes(yearbook, &at(page)), ["first", "changed", "changed"]);
    }
    assert_eq!(yearbook.ok(&["get", &at("florins"), "--at", "2025-02-15"]), "Paid in florins");
    assert_eq!(yearbook.found(&["florins", "--from", "2025-02-10", "--to", "2025-02-11"]), [at("florins")]);
    assert_eq!([yearbook.found(&["upgrading"]), yearbook.found(&["florins", "--removed"])], [[""; 0]; 2]);
}

#[test]
fn a_mark_covers_only_the_notice_and_lasts_until_it_is_removed() {
    let yearbook = campus();
    let add = ["outage", "add", "campus.test", "--from", "2025", "--reason", "server upgrade"];
    let listed = yearbook.ok(&["outage", "add", "campus.test", "--from", "2025-02", "--to", "2025-02", "--dry-run"]);
    assert!(listed.contains(&at("rules.pdf")) && listed.contains("9 other captures"), "{listed}");
    assert!(!yearbook.found(&["upgrading"]).is_empty());

    assert!(yearbook.ok(&add).contains("5 captures have the text: We are upgrading"));
    assert_is_marked(&yearbook);
    yearbook.fails(&add, 0, "marked already");
    yearbook.ok(&["rebuild"]);
    yearbook.ok(&["verify"]);
    assert_is_marked(&yearbook);
    let (backup, restored) = (yearbook.path("backup").display().to_string(), Yearbook::new());
    yearbook.ok(&["backup", &backup]);
    restored.ok(&["restore", &backup]);
    assert_is_marked(&restored);

    let (server, url) = (yearbook.serve(&[]), at("florins"));
    server.get(&format!("/web/20250201120000/{url}")).says(&["marked this capture as part of an outage"]);
    server.get(&format!("/web/20250215-asof/{url}")).says(&["Captured 1 January 2025"]);
    server.get(&format!("/evidence?url={url}&on=2025-02-15")).says(&["Paid in florins", "outage"]);
    let changed = server.get("/changes?url=campus.test&from=2025-01-15&to=2025-02-15").text();
    assert!(changed.contains("drachmas") && !changed.contains("florins"), "{changed}");

    let id = column(&listed_outages(&yearbook), "id").remove(0);
    yearbook.ok(&["outage", "remove", &id, "--reason", "a mistake"]);
    assert_eq!(changes(&yearbook, &url), ["first", "changed", "changed"]);
    assert!(!yearbook.found(&["upgrading"]).is_empty());
    assert_eq!(column(&yearbook.json(&["audit"]), "subject").iter().filter(|own| **own == id).count(), 2);
}

#[test]
fn a_careless_mark_is_refused() {
    let (yearbook, edited) = (campus(), at("drachmas"));
    for (words, says) in [
        (&["campus.test", "--from", "2025-03"][..], "no one text"),
        (&["campus.test/room", "--from", "2025"], "no one text"),
        (&["other.test", "--from", "2025"], "no one text"),
        (&["campus.test", "--from", "2025", "--like", &edited], "fewer than 3"),
        (&["campus.test"], "add --from"),
        (&["campus.test", "--from", "soon"], "soon"),
        (&["*", "--from", "2025"], "expected a host"),
    ] {
        yearbook.fails(&[&["outage", "add", "--reason", "upgrade"], words].concat(), 2, says);
    }
    yearbook.fails(&["outage", "remove", "0", "--reason", "none"], 2, "there is no outage");
    assert_eq!(listed_outages(&yearbook), serde_json::json!([]));
}

/// A site that was crawled once, and then showed a notice on 8 of its 13 pages.
fn site_in_an_outage() -> (Site, Yearbook, String) {
    let (site, yearbook) = (site_of(1, 12), Yearbook::with("retries = 0\nschedule = 'never'"));
    yearbook.write("seeds/main.txt", &site.origin);
    yearbook.ok(&["crawl"]);
    crawl_the_notice(&site, &yearbook, 0);
    let reason = yearbook.json(&["report"])["reasons"][0].take();
    assert!(reason["advice"].as_str().unwrap().contains("yearbook outage add"));
    (site, yearbook, reason["id"].as_str().unwrap().into())
}

fn crawl_the_notice(site: &Site, yearbook: &Yearbook, crawl: u8) {
    (0..8).for_each(|page| _ = site.page(&format!("/{page}"), format!("Back soon. Ticket {crawl}{page}")));
    assert!(verdict_of_a_crawl(yearbook).1.starts_with("Pages that all say the same"));
}

#[test]
fn a_marked_host_is_not_good_until_it_is_back_and_then_nothing_has_changed() {
    let (site, yearbook, finding) = site_in_an_outage();
    let add = ["outage", "add", &finding, "--reason", "maintenance"];
    assert!(yearbook.ok(&add).contains("8 captures"));
    assert_eq!(yearbook.json(&["report"])["verdict"], "attention");
    crawl_the_notice(&site, &yearbook, 1);
    assert!(yearbook.ok(&add).contains("16 captures"));
    assert_eq!(listed_outages(&yearbook).as_array().unwrap().len(), 1);

    (0..8).for_each(|page| _ = site.page(&format!("/{page}"), prose(1000 + page)));
    assert_eq!(verdict_of_a_crawl(&yearbook), ("good".into(), "".into()));
    let pages = yearbook.json(&["report"])["pages"].take();
    assert_eq!(pages, serde_json::json!({"new": 0, "changed": 0, "template_only": 0, "unchanged": 13, "removed": 0}));
}

#[test]
fn a_curator_marks_an_outage_on_the_page_of_its_crawl_after_it_is_over() {
    let (site, yearbook, finding) = site_in_an_outage();
    let page = format!("/crawls/{}", yearbook.json(&["report"])["id"].as_str().unwrap());
    (0..8).for_each(|page| _ = site.page(&format!("/{page}"), prose(1000 + page)));
    yearbook.ok(&["crawl"]);
    let curator = yearbook.curate();
    curator.get(&page).says(&["Mark as an outage"]);
    let mark = |reason| curator.send(&page, &[("action", "mark-outage"), ("finding", &finding), ("reason", reason)]);
    assert_eq!(mark(" ").status, 400);
    mark("<b>maintenance");
    let marked = curator.get(&page);
    assert!(!marked.says(&["8 captures", "Undo"]).text().contains("<b>maintenance"));
    assert_eq!(changes(&yearbook, &site.url("/0")), ["first", "inconclusive", "unchanged"]);

    let id = marked.all("name=\"outage\" value=\"([^\"]+)").remove(0);
    curator.send(&page, &[("action", "unmark-outage"), ("outage", &id), ("reason", "a mistake")]);
    assert_eq!(changes(&yearbook, &site.url("/0")), ["first", "changed", "changed"]);
}

#[test]
fn an_error_page_or_a_redirect_to_a_notice_can_be_marked() {
    let failure = Reply::html("<title>Database Error</title><h1>Error establishing a database connection</h1>");
    for notice in [failure, Reply::redirect("/maintenance").status(302), Reply::html("No such site").status(404)] {
        let yearbook = Yearbook::new();
        let page = |subject| response(&at(subject), "2025-01-01", &Reply::html(format!("Paid in {subject}")));
        let down = |subject| response(&at(subject), "2025-02-01", &notice);
        yearbook.import(&[SUBJECTS.map(page), SUBJECTS.map(down)].concat());
        assert_eq!(yearbook.found(&["florins", "--removed"]), [at("florins")]);
        yearbook.ok(&[
            "outage",
            "add",
            "campus.test",
            "--from",
            "2025-02",
            "--to",
            "2025-02",
            "--reason",
            "Server fault",
        ]);
        assert_eq!(yearbook.found(&["florins", "--removed"]), [""; 0]);
        assert_eq!(yearbook.ok(&["get", &at("florins")]), "Paid in florins");
    }
}
