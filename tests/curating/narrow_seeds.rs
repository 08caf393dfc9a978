//! Seeds that stand for one page, and documents outside the scope.

use std::collections::BTreeSet;

use crate::support::program::column;
use crate::support::{Reply, Site, Yearbook, files, links, prose};

fn asked(site: &Site) -> BTreeSet<String> {
    site.asked().into_iter().filter(|target| target != "/robots.txt").collect()
}

fn set<const N: usize>(targets: [&str; N]) -> BTreeSet<String> {
    targets.map(String::from).into()
}

#[test]
fn a_narrow_seed_takes_its_page_and_at_most_what_that_links_to() {
    let (site, other) = (Site::new(), Site::on(2));
    let robots = format!("Sitemap: {}", site.url("/map.xml"));
    site.put("/robots.txt", Reply::new("text/plain", robots)).put("/start", Reply::redirect("/fees/"));
    site.page("/fees/", format!("<img src=/chart.bmp>{}", links(["/fees/near".into(), other.url("/")])));
    site.page("/fees/near", format!("<img src=/near.bmp>{}", links(["/fees/deep"])));
    site.put("/chart.bmp", files::picture(9, 1)).put("/near.bmp", files::picture(9, 2));
    other.page("/", links(["/more"]));
    for (scope, here, there) in [
        ("page", set(["/start", "/fees/", "/chart.bmp"]), set([])),
        ("links", set(["/start", "/fees/", "/chart.bmp", "/fees/near", "/near.bmp"]), set(["/"])),
    ] {
        let yearbook = Yearbook::with("allow_networks = ['127.0.0.2/32']");
        // The second crawl starts from what the first knew.
        for words in [&["crawl", &format!("{} scope={scope}", site.url("/start"))][..], &["crawl"]] {
            [&site, &other].into_iter().for_each(Site::forget_hits);
            yearbook.ok(words);
            assert_eq!((asked(&site), asked(&other)), (here.clone(), there.clone()), "{scope}");
            assert_eq!(yearbook.json(&["report"])["verdict"], "good");
        }
    }
    Yearbook::new().fails(&["crawl", "campus.test scope=folder"], 2, "has the scope \"folder\"");
}

#[test]
fn a_narrow_seed_that_is_lost_is_no_good_crawl() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/a", prose(1)).page("/b", prose(2));
    yearbook.file("seeds.csv", format!("URL;Scope\r\n{};page\r\n{};Page\r\n", site.url("/a"), site.url("/b")));
    yearbook.ok(&["crawl", "--seeds", "seeds.csv"]);
    site.remove("/b");
    yearbook.ok(&["crawl"]);
    assert_eq!(yearbook.json(&["report"])["verdict"], "attention");
    assert_eq!(column(&yearbook.findings("seed").into(), "subject"), [site.url("/b") + " scope=Page"]);
}

#[test]
fn documents_on_other_hosts_are_listed_until_they_are_wanted() {
    let (site, vendor) = (Site::new(), Site::on(2));
    let [handbook, minutes] = ["/handbook.PDF", "/minutes.docx?v=2"].map(|target| vendor.url(target));
    site.page(
        "/",
        links([&handbook, &minutes, &vendor.url("/shop"), &vendor.url("/film.mp4"), &vendor.url("/all.zip")]),
    );
    vendor.put("/handbook.PDF", Reply::new("application/pdf", files::pdf("Handbook", "grievance")));
    vendor.page("/minutes.docx?v=2", links(["/more.pdf"]));
    let yearbook = Yearbook::with("allow_networks = ['127.0.0.2/32']");
    yearbook.ok(&["crawl", &site.url("/")]);
    assert_eq!(column(&yearbook.findings("outside_document").into(), "subject"), [&*handbook, &minutes]);
    assert_eq!((asked(&vendor), &yearbook.json(&["report"])["verdict"]), (set([]), &"good".into()));
    yearbook.ok(&["hide", &minutes, "--reason", "private"]);
    let list = format!("\u{feff}Document,Linked from\r\n{handbook},{}\r\n", site.url("/"));
    assert_eq!(yearbook.ok(&["report", "--documents"]), list);

    yearbook.configure("allow_networks = ['127.0.0.2/32']\nlinked_documents = true");
    yearbook.ok(&["crawl"]);
    assert_eq!(asked(&vendor), set(["/handbook.PDF", "/minutes.docx?v=2"]));
    assert_eq!((yearbook.found(&["grievance"]), yearbook.findings("outside_document")), (vec![handbook], vec![]));

    let handbook = Reply::new("application/pdf", files::pdf("Handbook", "grievance"));
    for (reply, verdict) in [
        (Reply::html("No").status(403), "attention"),
        (handbook, "good"),
        (Reply::html("Sorry").status(500), "attention"),
        (Reply::redirect("/withdrawn.pdf"), "attention"),
    ] {
        vendor.put("/handbook.PDF", reply);
        yearbook.ok(&["crawl"]);
        assert_eq!(yearbook.json(&["report"])["verdict"], verdict);
    }
    vendor.remove("/handbook.PDF");
    yearbook.ok(&["crawl"]);
    let report = yearbook.json(&["report"]);
    assert_eq!((&report["verdict"], yearbook.findings("broken_link").len()), (&"attention".into(), 1));
    yearbook.ok(&["accept", report["reasons"][0]["id"].as_str().unwrap(), "--reason", "withdrawn"]);
    yearbook.ok(&["crawl"]);
    assert_eq!(yearbook.json(&["report"])["verdict"], "good");
}

#[test]
fn a_hub_may_change_its_links_and_not_lose_them() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    (0..20).for_each(|story| _ = site.page(&format!("/s{story}"), prose(story)));
    for (stories, verdict) in [(0..10, "good"), (5..15, "good"), (0..0, "attention")] {
        site.page("/news", format!("News {}", links(stories.map(|story| format!("/s{story}")))));
        yearbook.ok(&["crawl", &format!("{} scope=links", site.url("/news"))]);
        assert_eq!((&yearbook.json(&["report"])["verdict"], yearbook.findings("narrowed")), (&verdict.into(), vec![]));
    }
}
