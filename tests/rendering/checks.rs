//! The replay check at the end of a crawl.

use super::{crawl, crawl_with_faults};
use crate::support::program::column;
use crate::support::{Reply, Site, Yearbook, files, links, prose};

/// No rewriting reaches a stack trace, so this stands for any fault of replay.
const IS_REPLAYED: &str = "new Error().stack.includes('/web/')";

fn screenshots(yearbook: &Yearbook) -> Vec<String> {
    let records = yearbook.records().into_iter().filter(|record| record.block.starts_with(b"\xff\xd8"));
    records.map(|record| record.url().to_string()).collect()
}

#[test]
#[ignore = "needs chromium and the helper"]
fn what_a_replay_lacks_is_fetched_and_a_screenshot_is_kept_when_it_differs() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let picture = format!("<img id=i><script>i.src = ['', 'pictures', {IS_REPLAYED} ? 2 : 1].join('/')</script>");
    let random = "<p id=q></p><script>q.append(crypto.randomUUID().replace(/[^a-z]/g, ''))</script>";
    let featured = "<script>fetch('/featured/' + Math.floor(1000 * Math.random())).then(r => r.text()).then(text => q.after(text))</script>";
    site.page("/", format!("<h1>Amber</h1>{}", links(["/odd/", "/random/", "/news/1", "/news/2"])))
        .page("/odd/", format!("{picture}{}", prose(1)))
        .page("/random/", format!("{random}{featured}{}", prose(2)))
        .route("/news/*", |hit| Reply::html(prose(10 + hit.numbers()[0])))
        .route("/featured/*", |hit| Reply::new("text/x-part", prose(20 + hit.numbers()[0])))
        .put("/pictures/*", files::picture(70, 1));
    crawl(&yearbook, &site);
    assert_eq!([site.times_asked("/pictures/2"), site.times_asked("/odd/")], [1, 1]);
    let report = yearbook.json(&["report"]);
    assert_eq!((&report["verdict"], &report["checked_pages"]), (&"good".into(), &4.into()));

    let of_the_home_page = || screenshots(&yearbook).iter().filter(|url| url.ends_with(&site.url("/"))).count();
    crawl(&yearbook, &site);
    assert_eq!((of_the_home_page(), site.times_asked_under("/featured/")), (1, 2));
    site.page("/", "<body bgcolor=teal><h1>Beryl</h1>");
    crawl(&yearbook, &site);
    assert_eq!(of_the_home_page(), 2);
    yearbook.ok(&["verify"]);
}

#[test]
#[ignore = "needs chromium and the helper"]
fn a_page_that_stays_broken_is_a_finding_with_both_screenshots() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let script = format!("<script>if (!{IS_REPLAYED}) document.body.append('Palaeography')</script>");
    site.page("/", links(["/courses/"]))
        .page("/courses/", format!("<body><p>{}</p><img src=/a.png>{script}", prose(1)));
    site.put("/a.png", files::picture(70, 1));
    crawl_with_faults(&yearbook, &site);
    let findings = yearbook.findings("replay");
    assert_eq!(column(&findings.clone().into(), "reason"), ["its replay lacks 1 word that the page showed at capture"]);
    assert_eq!(
        (&findings[0]["examples"][0], &findings[0]["needs_attention"]),
        (&site.url("/courses/").into(), &true.into())
    );

    let (server, time) = (yearbook.serve(&[]), column(&yearbook.json(&["captures", &site.url("/courses/")]), "time"));
    let time = time[0].replace(|c: char| !c.is_ascii_digit(), "");
    let shots = ["screenshot", "replay-screenshot"].map(|route| format!("/{route}/{time}/{}", site.url("/courses/")));
    let [captured, replayed] = shots.each_ref().map(|path| server.get(path).body);
    assert!(captured.starts_with(b"\xff\xd8") && replayed.starts_with(b"\xff\xd8") && captured != replayed);

    yearbook.ok(&["hide", &site.url("/a.png"), "--reason", "asked"]);
    assert!(shots.iter().all(|path| server.get(path).status == 404));
    assert!(yearbook.findings("replay")[0]["screenshots"].is_null());
}
