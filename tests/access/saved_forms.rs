//! A form that is sent after its session has ended is saved, and executed only when its sender confirms it.

use super::{FORM, PASSWORD, archive, cookie_of, form_token, post, sign_in};
use crate::support::client::{Response, request};
use crate::support::program::Server;

const PAGE: (&str, &str) = ("Accept", "text/html");
const ADD: &str = "action=add&name=%3Ci%3Eclerk&password=typed-by-hand&token=old";

/// As a browser sends it from one of our pages.
fn submit(server: &Server, path: &str, headers: &[(&str, &str)], form: impl AsRef<[u8]>) -> Response {
    request("POST", &format!("{}{path}", server.origin), &[headers, &[PAGE, ("Origin", &server.origin)]].concat(), form)
}

/// Signs in where the response to a form leads, and returns the cookies and the page that follows.
fn come_back(server: &Server, saved: &Response, name: &str) -> (String, Response) {
    let asked = server.get(saved.header("location").unwrap());
    let next = &asked.says(&["Your form is saved"]).all("name=\"next\" value=\"([^\"]*)")[0];
    let entered = post(server, "/account", "", &format!("name={name}&password={PASSWORD}&next={next}"));
    let cookies = format!("{}; {}", cookie_of(&entered), cookie_of(saved));
    let page = server.get_with(entered.header("location").unwrap(), &[("Cookie", &cookies)]);
    (cookies, page)
}

fn confirmation(page: &Response) -> String {
    format!("token={}&kept-form={}", form_token(page), page.all("name=\"kept-form\" value=\"([^\"]*)")[0])
}

#[test]
fn a_form_waits_for_the_sign_in_and_for_its_sender_s_word() {
    let yearbook = archive("");
    let server = yearbook.serve(&[]);
    let marked_up = submit(&server, "/accounts", &[FORM], ADD);
    let (_, page) = come_back(&server, &marked_up, "curator");
    page.says(&["clerk", "saved, but not shown"]);
    assert!(!page.text().contains("typed-by-hand") && !page.text().contains("<i>"));

    let saved = submit(&server, "/accounts", &[FORM], ADD.replace("%3Ci%3E", ""));
    come_back(&server, &saved, "reader").1.says(&["for curators", "!clerk"]);
    let (cookies, page) = come_back(&server, &saved, "curator");
    let elsewhere = sign_in(&server, "curator");
    assert_eq!(request("GET", &page.url, &[("Cookie", &elsewhere)], "").status, 410);
    let confirm = |path, cookies: &str, form: &str| submit(&server, path, &[FORM, ("Cookie", cookies)], form);
    assert_eq!(confirm("/takedowns", &cookies, &confirmation(&page)).status, 403);

    // The confirmation itself comes too late, and another tab has signed in meanwhile.
    let cookies = format!("{elsewhere}; {}", cookie_of(&saved));
    let again = confirm("/accounts", &cookies, &confirmation(&page));
    let page = server.get_with(again.header("location").unwrap(), &[("Cookie", &cookies)]);
    assert!(!yearbook.ok(&["user", "list"]).contains("clerk"));
    for _click in 0..2 {
        assert_eq!(confirm("/accounts", &cookies, &confirmation(&page)).header("location"), Some("/accounts?done=add"));
    }
    request("GET", &page.url, &[("Cookie", &cookies)], "").says(&["sent this form already", "!not carried out"]);
    assert_eq!(post(&server, "/account", "", "name=clerk&password=typed-by-hand").status, 303);
}

#[test]
fn only_a_person_s_form_from_our_own_page_is_saved() {
    let yearbook = archive("");
    let server = yearbook.serve(&[]);
    let (own, replay) = (("Origin", &*server.origin), server.replay_origin());
    for (path, headers) in [
        ("/accounts", &[PAGE][..]),
        ("/accounts", &[PAGE, ("Origin", &replay)]),
        ("/accounts", &[PAGE, ("Origin", "null")]),
        ("/accounts", &[own]),
        ("/accounts", &[PAGE, own, ("Sec-Fetch-Dest", "iframe")]),
        ("/accounts", &[PAGE, own, ("Authorization", "Bearer yb_removed")]),
        ("/api/takedowns", &[PAGE, own]),
    ] {
        let answer = request("POST", &format!("{}{path}", server.origin), &[headers, &[FORM]].concat(), ADD);
        assert_eq!((answer.status, answer.header("set-cookie")), (401, None), "{path} {headers:?}");
    }
}

#[test]
fn a_flood_of_forms_pushes_out_only_its_own() {
    let yearbook = archive("trusted_proxies = ['127.0.0.1']");
    let server = yearbook.serve(&[]);
    let from = |address, form: &str| submit(&server, "/capture", &[FORM, ("X-Forwarded-For", address)], form);
    let honest = from("192.0.2.1", "urls=campus.test/fees");
    let large = format!("urls={}", "a".repeat(9_000_000));
    let flood: Vec<Response> = (0..10).map(|_| from("192.0.2.2", &large)).collect();
    come_back(&server, &flood[0], "curator").1.says(&["no longer saved"]);
    come_back(&server, &flood[9], "curator").1.says(&["in total"]);
    come_back(&server, &honest, "curator").1.says(&["campus.test/fees"]);
    come_back(&server, &from("192.0.2.2", &"a&".repeat(20_000)), "curator").1.says(&["limit of 10000 fields"]);
}
