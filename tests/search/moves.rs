//! A page that moves between http and https, to or from www, or to a last slash is one page.

use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook};

fn removed(yearbook: &Yearbook, word: &str) -> Vec<String> {
    yearbook.found(&[word, "--removed"])
}

#[test]
fn a_move_removes_and_adds_no_words() {
    for (old, new) in [
        ("http://campus.test/fees", "https://campus.test/fees"),
        ("https://www.campus.test/fees", "https://campus.test/fees"),
        ("http://campus.test/fees?a=1", "https://www.campus.test/fees/?a=1"),
        ("http://campus.test/Fees", "http://campus.test/fees"),
    ] {
        let (yearbook, page) = (Yearbook::new(), Reply::html("Paid in guilders"));
        yearbook.import(&[
            response(old, "2025-04-01", &Reply::html("Paid in florins")),
            response(old, "2025-04-30", &page),
        ]);
        // The new address can be fetched before the redirect to it.
        yearbook.import(&[response(new, "2025-05-01", &page)]);
        yearbook.import(&[response(old, "2025-05-02", &Reply::redirect(new)), response(new, "2025-06-01", &page)]);
        for _rebuilt in 0..2 {
            let found = &yearbook.json(&["search", "guilders"])["results"];
            assert_eq!(
                (column(found, "url"), column(found, "appeared")),
                (vec![new.into()], vec!["20250430120000".into()])
            );
            assert_eq!((&found[0]["versions"], removed(&yearbook, "guilders")), (&2.into(), vec![]), "{new}");
            assert_eq!(yearbook.found(&["guilders", "--added", "--from", "2025-05"]), [""; 0], "{new}");
            assert_eq!(removed(&yearbook, "florins"), [old]);
            assert_eq!(yearbook.ok(&["get", new, "--at", "2025-04-30"]), "Paid in guilders");
            assert_eq!(yearbook.ok(&["get", new, "--at", "2025-04-29"]), "Paid in florins");
            yearbook.ok(&["rebuild"]);
        }
        yearbook.ok(&["verify"]);
    }
}

#[test]
fn two_spellings_that_answer_side_by_side_are_two_pages_until_one_redirects() {
    let (yearbook, [bare, www]) = (Yearbook::new(), ["http://campus.test/", "http://www.campus.test/"]);
    let month = |day: &str| {
        let later =
            record("response", www, &format!("{day}T12:30:00Z"), "", &Reply::html("Welcome, students").to_bytes());
        [response(bare, day, &Reply::html("Welcome to the mail server")), later]
    };
    yearbook.import(&[month("2025-01-01"), month("2025-02-01")].concat());
    assert_eq!((yearbook.found(&["welcome"]).len(), removed(&yearbook, "mail OR students")), (2, vec![]));
    assert_eq!(yearbook.ok(&["get", bare, "--at", "2025-02"]), "Welcome to the mail server");

    yearbook.import(&[response(bare, "2025-03-01", &Reply::redirect(www)), month("2025-03-01")[1].clone()]);
    assert_eq!((removed(&yearbook, "mail"), removed(&yearbook, "students")), (vec![bare.into()], vec![]));
    assert_eq!(yearbook.ok(&["get", bare]), "Welcome, students");
}

#[test]
fn an_error_under_a_spelling_that_the_page_does_not_use_is_no_removal() {
    let (yearbook, url) = (Yearbook::new(), "http://campus.test/fees");
    yearbook.import(&[
        response(url, "2025-01-01", &Reply::html("florins")),
        response("http://campus.test/fees/", "2025-01-15", &Reply::html("No").status(404)),
    ]);
    assert_eq!((removed(&yearbook, "florins"), yearbook.ok(&["get", url])), (vec![], "florins".into()));
}

#[test]
fn a_takedown_or_an_erasure_of_one_period_leaves_the_rest_of_a_moved_page_true() {
    for command in [&["hide"][..], &["erase", "--yes"]] {
        let (yearbook, [old, new]) = (Yearbook::new(), ["http://campus.test/a", "https://campus.test/a"]);
        yearbook.import(&[
            response(old, "2025-01-01", &Reply::html("florins")),
            response(old, "2025-02-01", &Reply::redirect(new)),
        ]);
        yearbook.import(&[
            response(new, "2025-02-01", &Reply::html("secret")),
            response(new, "2025-03-01", &Reply::html("florins")),
        ]);
        assert_eq!(removed(&yearbook, "florins"), [old]);
        yearbook.ok(&[command, &[new, "--from", "2025-02", "--to", "2025-02", "--reason", "asked"]].concat());
        assert_eq!((removed(&yearbook, "florins"), yearbook.found(&["secret"])), (vec![], vec![]), "{command:?}");
    }
}
