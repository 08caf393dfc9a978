//! What lies behind a confirmed unsafe link gets no credentials, unless an ordinary page leads to it too.

use super::overrules::id_of;
use crate::support::{Reply, Site, Yearbook, links, prose};

const SECRETS: &str = "[host.'127.0.0.1']\nusername = 'a'\npassword = 'b'\nheaders = { X-Key = 'k' }";

/// For each request for a target, whether it had any credentials or cookies.
fn secrets_sent(site: &Site, target: &str) -> Vec<bool> {
    let hits = site.hits().into_iter().filter(|hit| hit.target == target);
    hits.map(|hit| ["authorization", "x-key", "cookie"].iter().any(|name| hit.headers.contains_key(*name))).collect()
}

#[test]
fn the_next_steps_of_a_confirmed_link_are_anonymous_and_are_not_carried_forward() {
    let (site, yearbook) = (Site::new(), Yearbook::with(SECRETS));
    let home = links(["/a/1/delete", "/b/2/delete", "/news"]);
    let steps = "<meta http-equiv=refresh content='0;url=/by-meta'><iframe src=/frame></iframe><img src=/pixel.png>";
    site.put("/", Reply::html(home).header("Set-Cookie", "session=s3cret"))
        .put("/a/1/delete", Reply::html(prose(1)).header("Refresh", "0; url=/by-header"))
        .page("/b/2/delete", prose(2) + steps + &links(["/go?ok=1", "/news", "/staff"]))
        .page("/go?ok=1", prose(3) + &links(["/further"]))
        .page("/news", prose(4) + &links(["/news/old"]))
        .page("/news/old", prose(5) + &links(["/staff"]))
        .page("/staff", prose(6));
    let behind = ["/by-header", "/by-meta", "/frame", "/pixel.png", "/go?ok=1", "/further"];
    for (number, target) in (10..).zip(behind).filter(|(_, target)| !target.starts_with("/go")) {
        site.page(target, prose(number));
    }
    yearbook.ok(&["crawl", &site.origin]);
    let id = &id_of(&yearbook, "action", &site.origin);
    yearbook.ok(&["overrule", id, "--url", &site.url("/a/1/delete"), "--url", &site.url("/b/2/delete")]);
    yearbook.ok(&["crawl"]);
    yearbook.ok(&["overrule", id, "--undo"]);
    yearbook.ok(&["crawl"]);
    for target in behind {
        assert_eq!(secrets_sent(&site, target), [false; 2], "{target}");
    }
    assert_eq!(["/news", "/staff"].map(|target| secrets_sent(&site, target)), [[true; 3]; 2]);
}

#[test]
fn an_anonymous_url_is_fetched_again_with_credentials_when_an_ordinary_page_leads_to_it() {
    let (site, other) = (Site::new(), Site::on(2));
    let yearbook = Yearbook::with(&format!("not_actions = ['{}']\n{SECRETS}", site.url("/a/")));
    // The ordinary page answers when one of its links has been fetched, and the other is being fetched.
    other.put("/", Reply::html(links([site.url("/done"), site.url("/slow")])).after(1500));
    site.page("/", links(["/a/1/delete"]))
        .page("/a/1/delete", prose(1) + "<iframe src=/done></iframe>" + &links(["/slow"]))
        .page("/done", prose(2) + "<iframe src=/inner></iframe>")
        .page("/inner", prose(3))
        .put("/slow", Reply::html(prose(4)).after(2500));
    yearbook.ok(&["crawl", &site.origin, &other.origin]);
    for target in ["/done", "/inner", "/slow"] {
        assert_eq!(secrets_sent(&site, target).last(), Some(&true), "{target}");
    }
    assert_eq!(secrets_sent(&site, "/a/1/delete"), [false]);
    assert_eq!(yearbook.json(&["report"])["verdict"], "good");
}

#[test]
fn what_a_partial_crawl_leaves_stays_anonymous() {
    let site = Site::new();
    let yearbook = Yearbook::with(&format!("max_urls = 6\nnot_actions = ['{}']\n{SECRETS}", site.url("/a/")));
    site.page("/", links(["/a/1/delete"]))
        .page("/a/1/delete", prose(99) + &links((0..20).map(|number| format!("/step/{number}"))))
        .route("/step/*", |hit| Reply::html(prose(hit.numbers()[0])));
    yearbook.ok(&["crawl", &site.origin]);
    site.forget_hits();
    yearbook.ok(&["crawl"]);
    let sent: Vec<bool> = (0..20).flat_map(|number| secrets_sent(&site, &format!("/step/{number}"))).collect();
    assert!(!sent.is_empty() && !sent.contains(&true), "{sent:?}");
}

#[test]
fn a_sign_out_link_that_looks_like_a_file_is_captured_without_the_session() {
    let cookie = "[host.'127.0.0.1']\nheaders = { Cookie = 'session=typed' }";
    for (settings, is_sent_secrets) in [("", false), (cookie, false), (SECRETS, true)] {
        let (site, yearbook) = (Site::new(), Yearbook::with(settings));
        let home =
            "<a href=/leave.html>Sign out</a> <a href=/help.html>How to sign out</a> <a href=/sql.html>Delete</a>";
        site.put("/", Reply::html(home).header("Set-Cookie", "session=s3cret"));
        let pages = ["/leave.html", "/help.html", "/sql.html"];
        pages.iter().zip(1..).for_each(|(page, number)| _ = site.page(page, prose(number)));
        yearbook.ok(&["crawl", &site.origin]);
        assert_eq!(secrets_sent(&site, pages[0]), [is_sent_secrets], "{settings}");
        assert!(settings.is_empty() || pages[1..].iter().all(|page| secrets_sent(&site, page) == [true]));
    }
}

#[test]
fn what_a_page_lacks_gets_credentials_only_if_the_page_did() {
    let site = Site::new();
    let yearbook = Yearbook::with(&format!("not_actions = ['{}']\n{SECRETS}", site.url("/a/")));
    site.page("/", links(["/a/1/delete"]) + "<img src=/ours.bmp>")
        .page("/a/1/delete", prose(1) + "<img src=/next.bmp>");
    yearbook.ok(&["crawl", &site.origin]);
    site.forget_hits();
    let curator = yearbook.curate();
    for page in ["/", "/a/1/delete"] {
        curator.send("/capture/missing", &[("page", &site.url(page)), ("time", "9999")]);
    }
    assert_eq!(["/ours.bmp", "/next.bmp"].map(|file| secrets_sent(&site, file)), [[true], [false]]);
}
