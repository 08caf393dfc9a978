//! Which pages the browser opens.

use super::{crawl, fetching};
use crate::support::{Reply, Site, Yearbook, links, prose};

#[test]
#[ignore = "needs chromium and the helper"]
fn only_families_in_which_it_finds_something_are_opened_beyond_their_samples() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let names = |folder: &'static str, count| (0..count).map(move |number| format!("/{folder}/{number}"));
    // The notice is known from here. Else two pages that are open together can each have a find, and earn more turns.
    site.page("/", format!("<p>We use cookies</p>{}", links(names("plain", 30).chain(names("staff", 10)))))
        .route("/plain/*", |hit| {
            let own = hit.numbers()[0];
            // It tells that it ran, as a counter would, and adds the notice that every page has.
            Reply::html(format!(
                "<body>{} {}<script>fetch(['', 'ran?r={}'].join('/')); document.body.append(' We use cookies')</script>",
                prose(own),
                prose(50 + own),
                1_000_000 + own
            ))
        })
        // The first have nothing to show.
        .route("/staff/*", |hit| {
            Reply::html(format!(
                "{} {}",
                prose(100 + hit.numbers()[0]),
                if hit.numbers()[0] == 0 {
                    "<script></script>".into()
                } else {
                    fetching(&hit.numbers()[0].to_string())
                }
            ))
        })
        .route("/data/*", |hit| Reply::new("text/x-part", format!("beryl {}", prose(200 + hit.numbers()[0]))));
    crawl(&yearbook, &site);
    assert!((2..=12).contains(&site.times_asked_under("/ran")), "{:?}", site.asked());
    assert_eq!(yearbook.found(&["beryl type:html"]).len(), 9);
}

#[test]
#[ignore = "needs chromium and the helper"]
fn a_page_whose_scripts_differ_from_its_family_s_is_opened_and_one_word_is_enough() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let bundle = "function draw(name) { if (name == 'rare') box.append('Coral') }
        document.querySelector('[data-feed]')?.append('4711')";
    site.page("/", links((0..60).map(|number| format!("/news/{number}"))))
        .put("/site.js", Reply::new("text/javascript", bundle))
        .put("/2026/09/fees-3f4a5b61.js", Reply::new("text/javascript", "box.append('Algebra 2027-05-04 09:00:00')"))
        .route("/news/*", |hit| {
            let number = hit.numbers()[0];
            let (markup, inline) = match number {
                21 => ("", "box.append('Palaeography')"),
                33 => ("", "draw('rare')"),
                45 => ("<p data-feed=/feed></p>", "draw('usual')"),
                47 => ("<script src=/2026/09/fees-3f4a5b61.js></script>", "draw('usual')"),
                _ => ("", "draw('usual')"),
            };
            let text = Vec::from_iter((0..9).map(|part| prose(10 * number + part))).join(" ");
            Reply::html(format!(
                "<p id=box></p>{markup}<p>{text}</p><script src=/site.js></script><script>var id = {number}; {inline}</script>"
            ))
        });
    crawl(&yearbook, &site);
    for (word, page) in
        [("palaeography", "/news/21"), ("coral", "/news/33"), ("4711", "/news/45"), ("algebra", "/news/47")]
    {
        assert_eq!(yearbook.found(&[word]), [site.url(page)]);
    }
    assert!(yearbook.json(&["report"])["opened_pages"].as_u64().unwrap() <= 16);
    let opened = |page| yearbook.json(&["explain", &site.url(page)])["opened"] == true;
    assert_eq!(yearbook.json(&["explain", &site.url("/news/21")])["collections"][0]["found_on"], site.url("/"));
    assert_eq!([opened("/news/21"), opened("/news/50")], [true, false]);
    assert!(yearbook.ok(&["explain", &site.url("/news/50")]).contains("pages with the same code showed nothing more"));
}

#[test]
#[ignore = "needs chromium and the helper"]
fn always_opens_every_page() {
    let (site, yearbook) = (Site::new(), Yearbook::with("browser = 'always'"));
    site.page("/", links((0..5).map(|number| format!("/news/{number}"))))
        .route("/news/*", |hit| Reply::html(format!("{}<script>var seen</script>", prose(hit.numbers()[0]))));
    crawl(&yearbook, &site);
    assert!(yearbook.ok(&["report"]).contains("Browser: 6 pages opened, and the replay of 2 pages checked."));
}
