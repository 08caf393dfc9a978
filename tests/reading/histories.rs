//! A URL's timeline and calendar, and the link for a live site's 404 page.

use super::gone;
use crate::support::client::request;
use crate::support::warcs::{archive_of, record, response};
use crate::support::{Reply, Yearbook};

#[test]
fn runs_fold_and_only_real_events_stand_out() {
    let yearbook = archive_of(&[
        ("fees", "2019-01-01", Reply::html("<p>ten florins")),
        ("fees", "2019-02-01", Reply::html("<div class=new>ten <b>florins</b></div><!-- 2 -->")),
        ("fees", "2019-03-01", Reply::html("busy").status(503)),
        ("fees", "2019-04-01", Reply::html("<p>ten florins")),
        ("fees", "2019-05-01", Reply::html("<p>twelve florins")),
        ("fees", "2019-06-01", gone()),
        ("fees", "2019-07-01", Reply::html("Gone for good").status(410)),
        ("fees", "2019-08-01", Reply::html("<p>twelve florins")),
        ("fees", "2020-01-01", Reply::redirect("/costs")),
        ("costs", "2020-01-01", Reply::html("<p>twenty florins")),
    ]);
    let server = yearbook.serve(&[]);
    let page = server.get("/web/*/campus.test/fees");
    assert_eq!(page.all("badge \\w+\">([^<]*)"), ["Redirected", "Back again", "Removed", "Changed", "First captured"]);
    page.says(&[
        "9 captures from 1 January 2019 to 1 January 2020, with 4 changes",
        "4 captures, the same until 1 April 2019",
        "It redirected to campus.test/costs",
    ]);
    assert_eq!(page.all("compare\" href=\"[^\"]*&#38;(from[^\"]*)")[2], "from=20190401120000&to=20190501120000");
    let days = server.get("/history?url=campus.test/fees&year=2019").all("aria-label=\"1 \\w+ 2019: ([^\"]*)");
    assert_eq!(
        days,
        ["First captured", "No change", "Inconclusive", "No change", "Changed", "Removed", "No change", "Back again"]
    );

    for (date, says) in [
        ("20+March+2019", "is that of 1 February 2019, 12:00:00 UTC. The next, of 1 April 2019, says the same."),
        ("2019-04", "The next, of 1 May 2019, differs"),
        ("2019-06-15", "when the page was not found (status 404). The next, of 1 July 2019, says the same"),
        ("2021", "It redirected to campus.test/costs. The last capture by then is that of 1 January 2020"),
        ("2018", "It had not been captured at the end of 2018"),
        ("20/03/2019", "What it said on 20 March 2019"),
        ("20+March", "What it said on 20 March 20"),
        ("03/04/2019", "\"03/04/2019\" is not a date"),
    ] {
        server.get(&format!("/search?q=campus.test/fees&on={date}")).says(&[says]);
    }
    let permalink = server.get("/history?url=campus.test/fees&on=2019-03-20").all("permalink\" href=\"([^\"]*)");
    assert_eq!(permalink, ["/web/20190201120000/http://campus.test/fees"]);
    server.get("/search?q=campus.test/old/Fees.html").says(&["Not in the archive", "search this site for “Fees”"]);
    yearbook.ok(&["hide", "campus.test/costs", "--reason", "its name tells too much"]);
    for target in [
        "/web/*/campus.test/fees",
        "/evidence?url=campus.test/fees",
        "/changes?url=campus.test&from=2019",
        "/changes.atom?url=campus.test",
    ] {
        assert!(!server.get(target).says(&["redirected"]).text().contains("costs"), "{target}");
    }
}

#[test]
fn a_change_within_the_requested_day_is_shown() {
    let (yearbook, url) = (Yearbook::new(), "http://campus.test/fees");
    let at = |time: &str, text| {
        record("response", url, &format!("2019-03-20T{time}:00Z"), "", &Reply::html(text).to_bytes())
    };
    yearbook.import(&[at("09:00", "100"), at("17:00", "200")]);
    let server = yearbook.serve(&[]);
    for page in ["history", "evidence"] {
        server
            .get(&format!("/{page}?url={url}&on=2019-03-20"))
            .says(&["Earlier that day, at 09:00:00 UTC, it said something else"]);
        server.get(&format!("/{page}?url={url}&on=2019-03-21")).says(&["!Earlier that day"]);
    }
}

#[test]
fn a_move_to_https_is_no_change_and_its_redirects_do_not_break_the_run() {
    let yearbook = Yearbook::new();
    let moved = Reply::redirect("https://campus.test/fees");
    yearbook.import(&[
        response("http://campus.test/fees", "2019-01-01", &Reply::html("<p>ten florins")),
        response("http://campus.test/fees", "2020-01-01", &moved),
        response("https://campus.test/fees", "2020-01-01", &Reply::html("<p class=secure>ten florins")),
        response("http://campus.test/fees", "2021-01-01", &moved),
        response("https://campus.test/fees", "2021-01-01", &Reply::html("<p class=secure>ten florins")),
    ]);
    let server = yearbook.serve(&[]);
    for scheme in ["http", "https"] {
        server
            .get(&format!("/web/*/{scheme}://campus.test/fees"))
            .says(&["3 captures from 1 January 2019 to 1 January 2021, with 0 changes", "2 other captures"]);
    }
    server.get("/changes?url=campus.test&from=2019").says(&["0 changed 0 added 0 removed"]);
}

#[test]
fn the_link_of_a_404_page_leads_to_the_last_capture_with_content() {
    let yearbook = archive_of(&[
        ("fees?year=1", "2019-01-01", Reply::html("old")),
        ("fees?year=1", "2020-01-01", Reply::html("good")),
        ("fees?year=1", "2020-06-01", Reply::html("busy").status(500)),
        (
            "fees?year=1",
            "2021-01-01",
            Reply::html("<title>Page not found</title>The page that you asked for was not found."),
        ),
        ("fees?year=1", "2022-01-01", gone()),
        ("costs", "2022-01-01", Reply::redirect("/fees?year=1")),
        ("never", "2022-01-01", gone()),
    ]);
    let server = yearbook.serve(&[]);
    let good = format!("{}/web/20200101120000/http://campus.test/fees?year=1", server.origin);
    for url in
        ["https://www.campus.test/fees?year=1", "campus.test/fees?year=1&utm_source=mail", "https:/campus.test/costs"]
    {
        assert_eq!(server.get(&format!("/last/{url}")).url, good, "{url}");
    }
    assert_eq!(server.get_with("/last/", &[("Referer", "https://campus.test/fees?year=1")]).url, good);
    assert_eq!(server.get("/last/campus.test/never").says(&["no capture of it has a page to show"]).status, 404);
    request("GET", &format!("{}/last/", server.origin), &[], "").says(&["does not say which page"]);
    yearbook.ok(&["hide", "campus.test/fees?year=1", "--from", "2020", "--reason", "x"]);
    assert!(server.get("/last/campus.test/fees?year=1").url.contains("/web/20190101120000/"));
}
