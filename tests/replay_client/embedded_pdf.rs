//! A PDF within a page has its text in its place, and the browser's viewer over that.

use crate::support::browser::{Browser, Reader, in_each_browser};
use crate::support::client::request;
use crate::support::warcs::archive_of;
use crate::support::{Reply, files};

/// The first is WordPress's File block.
const FORMS: [&str; 5] = [
    "<object class=wp-block-file__embed data=/a.pdf type=application/pdf style='width:100%;height:600px'></object>",
    "<object data=/download.pdf?v=1 width=500 height=600><a href=/a.pdf>No viewer</a></object>",
    "<embed src=/a.pdf#page=1 type=application/pdf width=500 height=600>",
    "<iframe src=/a.pdf width=500 height=600></iframe>",
    "<div></div><script>onload = () => document.querySelector('div').innerHTML = '<object data=/a.pdf type=application/pdf width=500 height=600></object>'</script>",
];

/// Waits until there is a viewer, or none, at a point of the replayed page.
#[track_caller]
fn expect_viewer(browser: &Browser, (x, y): (u32, u32), is_there: bool) {
    let at = format!("document.elementFromPoint({x}, {y} + capture.getBoundingClientRect().top).id");
    browser.top().expect(&format!("{at} == '{}'", if is_there { "viewers" } else { "capture" }));
}

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn a_viewer_covers_the_place_of_a_pdf_and_nothing_else() {
    let (day, pdf) = ("2019-06-01", files::pdf("Fees", "Tuition is nine florins"));
    let download = Reply::new("application/octet-stream", pdf.clone()).header("Content-Disposition", "attachment");
    let mut pages = vec![("a.pdf", day, Reply::new("application/pdf", pdf)), ("download.pdf?v=1", day, download)];
    let header = "<header style='position:fixed;top:0;width:100%;height:50px;background:teal'></header>";
    let paths = ["0", "1", "2", "3", "4"];
    pages.extend(paths.into_iter().zip(FORMS).map(|(path, form)| {
        (path, day, Reply::html(format!("<!doctype html><body style='margin:150px 0 2000px'>{header}{form}")))
    }));
    let yearbook = archive_of(&pages);
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::HereAndNow, |browser| {
        for path in paths {
            println!("Form {path}");
            browser.open(&format!("{}/web/2019/campus.test/{path}", server.origin));
            browser.replayed().expect("frames[0].document.body.innerText.includes('Tuition is nine florins')");
            expect_viewer(browser, (200, 200), true);
            expect_viewer(browser, (200, 100), false);
            assert_eq!(browser.replayed().evaluate("window['to' + 'p'].length"), 1);
        }
        browser.evaluate("scrollTo(0, 200)");
        expect_viewer(browser, (200, 60), true);
        expect_viewer(browser, (200, 40), false);
        browser.replayed().evaluate("document.querySelector('object').remove()");
        expect_viewer(browser, (200, 60), false);
    });
}

#[test]
fn a_pdf_within_a_page_is_known_by_its_referrer_over_plain_http() {
    let yearbook = archive_of(&[("a.pdf", "2019-06-01", Reply::new("application/pdf", files::pdf("Fees", "Nine")))]);
    let server = yearbook.serve(&[]);
    let (url, page) = ["oe_/campus.test/a.pdf", "mp_/campus.test/"]
        .map(|end| format!("{}/web/2019{end}", server.replay_origin()))
        .into();
    assert!(request("GET", &url, &[("Referer", &page)], "").text().contains("data-file=\"pdf\""));
    assert!(request("GET", &url, &[], "").body.starts_with(b"%PDF"));
}

#[test]
fn a_viewers_address_never_gives_a_page() {
    let page = Reply::html("<script>open()</script>").header("Refresh", "0; url=/other");
    let yearbook = archive_of(&[("", "2019-06-01", page), ("moved", "2019-06-01", Reply::redirect("/"))]);
    let server = yearbook.serve(&[]);
    for path in ["", "moved"] {
        let answer = server.get(&format!("/web/2019pdf_/campus.test/{path}"));
        assert_eq!([answer.header("content-type"), answer.header("refresh")], [Some("application/pdf"), None]);
        assert!(answer.header("content-security-policy").unwrap().ends_with("; script-src 'none'"));
    }
    let missing = server.get("/web/2019pdf_/campus.test/none");
    assert!(missing.header("content-security-policy").unwrap().ends_with("; sandbox allow-downloads"));
}
