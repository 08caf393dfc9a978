//! `yearbook diff` and `/compare`.

use super::gone;
use crate::support::Reply;
use crate::support::files::{odt, pdf, picture};
use crate::support::warcs::archive_of;

#[test]
fn words_that_changed_are_marked_and_markup_is_no_change() {
    let page = |fee: &str, noise: &str| {
        let rest: String = (0..9).map(|line| format!("<p>Rule {line}")).collect();
        Reply::html(format!(
            "<title>Fees</title><script>{noise}</script><table class={noise}><tr><td>BA<td>{fee}</table>{rest}"
        ))
    };
    let yearbook = archive_of(&[
        ("fees", "2019-01-01", page("100", "a")),
        ("fees", "2020-01-01", page("100", "b")),
        ("fees", "2021-01-01", page("<b>120</b> &lt;net&gt;", "c")),
        ("fees", "2022-01-01", page("<b>120</b> &lt;net&gt;", "c")),
    ]);
    assert_eq!(
        yearbook.ok(&["diff", "campus.test/fees"]),
        "--- http://campus.test/fees, captured 2020-01-01 12:00:00 UTC with status 200. The next, of 2021-01-01 12:00:00 UTC, differs.\n\
         +++ http://campus.test/fees, captured 2021-01-01 12:00:00 UTC with status 200. The next, of 2022-01-01 12:00:00 UTC, is the same.\n\
         The text differs. 1 word deleted, 2 inserted.\n\nBA\t[-100-] {+120 <net>+}\nRule 0\nRule 1\n"
    );
    let verdict = |dates: &[&str]| yearbook.json(&[&["diff", "campus.test/fees"], dates].concat())["verdict"].clone();
    let dates: [&[&str]; 4] = [&["2019", "2020-06"], &["2021"], &["2019-02", "2019-03"], &["1 March 2019"]];
    assert_eq!(dates.map(verdict), ["same_text", "same_bytes", "same_capture", "other_text"]);
    yearbook.fails(&["diff", "campus.test/fees", "2018", "2020"], 1, "was first captured later, on 2019-01-01");
    yearbook.fails(&["diff", "campus.test/other"], 1, "is not in the archive");
    yearbook.fails(&["diff", "campus.test/fees", "1/2/2020"], 2, "is not a date");

    let server = yearbook.serve(&[]);
    let page = server.get("/compare?url=campus.test/fees&from=2022&to=2019");
    assert!(page.text().contains("<del>100</del> <ins>120 &#60;net&#62;</ins>"), "{}", page.text());
    page.says(&["7 unchanged lines"]);
    let frames = server
        .get("/compare?url=campus.test/fees&view=sides")
        .all("src=\"[^\"]*(/web/[^\"]*)\" allow=\"fullscreen\" sandbox=");
    assert_eq!(
        frames,
        ["20200101120000", "20210101120000"].map(|time| format!("/web/{time}-crawl-{time}mp_/http://campus.test/fees"))
    );
}

#[test]
fn documents_pictures_removals_and_moves_are_compared_too() {
    let document = |text: &str| Reply::new("application/vnd.oasis.opendocument.text", odt(text));
    let yearbook = archive_of(&[
        ("a.pdf", "2019-01-01", Reply::new("application/pdf", pdf("Rules", "Pay within 28 days"))),
        ("a.pdf", "2020-01-01", Reply::new("application/pdf", pdf("New rules", "Pay within 14 days"))),
        ("a.odt", "2019-01-01", document("<text:p>one two</text:p>")),
        ("a.odt", "2020-01-01", document("<text:p>one</text:p><text:p>two three</text:p>")),
        ("a.bmp", "2019-01-01", picture(70, 1)),
        ("a.bmp", "2020-01-01", picture(70, 2)),
        ("old", "2019-01-01", Reply::html("red door")),
        ("old", "2020-01-01", Reply::redirect("/new")),
        ("new", "2020-01-01", Reply::html("blue door")),
        ("new", "2021-01-01", gone()),
    ]);
    for (words, ending) in [
        (&["campus.test/a.pdf"][..], "Title: [-Rules-] {+New rules+}\nPay within [-28-] {+14+} days\n"),
        (&["campus.test/a.odt"], "one\ntwo {+three+}\n"),
        (&["campus.test/a.bmp"], "The two differ, and have no text to compare.\n"),
        (&["campus.test/old"], "[-red-] {+blue+} door\n"),
        (&["campus.test/old", "2019", "2020", "--with", "campus.test/new"], "[-red-] {+blue+} door\n"),
        (&["campus.test/new"], "Only one of the two has content. 2 words deleted, 0 inserted.\n\n[-blue door-]\n"),
    ] {
        let printed = yearbook.ok(&[&["diff"], words].concat());
        assert!(printed.ends_with(ending), "{printed}");
    }
    let server = yearbook.serve(&[]);
    assert_eq!(server.get("/compare?url=campus.test/a.bmp").all("(<iframe)").len(), 2);
    // In a frame, a browser would save it unasked.
    for target in ["/compare?url=campus.test/a.odt&view=sides", "/web/2019/campus.test/a.odt"] {
        assert!(server.get(target).says(&["Download"]).all("(<iframe)").is_empty());
    }
    let download = &server
        .get("/web/2019/campus.test/a.odt")
        .says(&["one two"])
        .all("id=\"download\" class=\"button\" href=\"[^\"]*(/web/[^\"]*)")[0];
    assert_eq!(server.get(download).body, odt("<text:p>one two</text:p>"));
}

#[test]
fn two_documents_are_shown_as_files_too() {
    use crate::support::files::{odt, pdf};
    let office = |text| Reply::new("application/vnd.oasis.opendocument.text", odt(&format!("<text:p>{text}</text:p>")));
    let yearbook = crate::support::warcs::archive_of(&[
        ("a.pdf", "2021-01-01", Reply::new("application/pdf", pdf("Rents", "Rent 100"))),
        ("a.pdf", "2021-02-01", Reply::new("application/pdf", pdf("Rents", "Rent 120"))),
        ("a.odt", "2021-01-01", office("Rent 100")),
        ("a.odt", "2021-02-01", office("Rent 120")),
    ]);
    let server = yearbook.serve(&[]);
    for (name, frames) in [("a.pdf", 2), ("a.odt", 0)] {
        let page = server.get(&format!("/compare?url=campus.test/{name}"));
        page.says(&["The text differs", "Check the two files"]);
        assert_eq!(page.all("<ins>(120)").len(), 1);
        assert_eq!(page.all("(<iframe)").len(), frames);
        assert_eq!(page.all("download\" href=\"[^\"]*/web/(\\d{8})"), ["20210101", "20210201"]);
    }
    server.get("/compare?url=campus.test/a.odt&view=sides").says(&["Rent 100", "Rent 120"]);
}
