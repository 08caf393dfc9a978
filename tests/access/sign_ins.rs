//! The life of a sign-in in Chromium: restarts, forms that come too late, and Back after signing out.

use super::{PASSWORD, archive, cookie_of, free_port, provider, serve_at, sign_in};
use crate::support::browser::Browser;
use crate::support::client::request;
use crate::support::files::picture;
use crate::support::warcs::response;
use crate::support::{Reply, until};

impl Browser {
    /// Ends the session behind the page's back, as time would.
    fn lose_the_session(&self) {
        assert_eq!(self.evaluate("fetch('/account/sign-out', { method: 'POST' }).then(answer => answer.ok)"), true);
    }

    /// Goes back until it is at the page whose address ends so, and finds the sign-in form at each step.
    fn back_to_the_sign_in_for(&self, target: &str) {
        let is_there = format!("decodeURIComponent(location.search).endsWith({:?})", &target[target.len() - 5..]);
        self.sees("h1", "Sign in");
        until(target, || {
            self.back();
            self.sees("h1", "Sign in");
            self.evaluate(&is_there) == true
        });
    }

    /// The first click's request is under way when the second replaces it.
    fn double_click(&self, selector: &str) {
        self.evaluate(&format!(
            "(button => {{ button.click(); setTimeout(() => button.click(), 5) }})(document.querySelector({selector:?}))"
        ));
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_curator_loses_no_upload_and_no_generated_password() {
    let (yearbook, port) = (archive("readers = 'staff'"), free_port());
    let (server, browser) = (serve_at(&yearbook, port), Browser::start());
    browser.open(&format!("{}/collections", server.origin));
    browser.sign_in("curator");
    browser.type_into("[name=addresses]", "http://127.0.0.1:9/typed/");
    browser.type_into("[name=file]", yearbook.file("list.txt", "http://127.0.0.1:9/uploaded/\n").to_str().unwrap());
    browser.lose_the_session();
    browser.click("[value=add]");
    browser.sees("main", "Your form is saved");
    browser.sign_in("curator");
    browser.sees("#saved-form", "list.txt");
    assert!(!yearbook.data.join("seeds/main.txt").exists());
    browser.click("#saved-form button");
    browser.sees("main", "2 seeds");

    browser.open(&format!("{}/accounts", server.origin));
    browser.type_into("#add-user [name=name]", "clerk");
    drop(server);
    let server = serve_at(&yearbook, port);
    browser.double_click("#add-user button");
    browser.sees("main", "The password of clerk is");
    let password = browser.evaluate("document.getElementById('secret').innerText").as_str().unwrap().to_string();
    browser.reload();
    browser.sees("#secret", &password);
    browser.click("#users li:nth-child(1) summary");
    browser.click("#users li:nth-child(1) a");
    browser.sees("h1", "Remove the account reader?");
    assert!(yearbook.ok(&["user", "list"]).contains("reader  "));
    browser.double_click("#confirm button");
    browser.sees("main", "token was removed");

    browser.lose_the_session();
    browser.open(&format!("{}/account?next=/account", server.origin));
    browser.type_into("[name=name]", "clerk");
    browser.type_into("[name=password]", &password);
    browser.double_click("main button");
    for (field, typed) in [("old-password", &*password), ("new-password", PASSWORD), ("new-password-again", PASSWORD)] {
        browser.type_into(&format!("[name={field}]"), typed);
    }
    browser.double_click("#password button");
    browser.sees("main", "Your password is changed");
    assert_eq!(server.get_with("/", &[("Cookie", &sign_in(&server, "clerk"))]).status, 200);
}

#[test]
#[ignore = "needs chromium, chromedriver and npm's oidc-provider"]
fn a_provider_s_sign_in_survives_a_restart_and_brings_a_form_back() {
    let port = free_port();
    let (_provider, access) = provider(port);
    let (yearbook, browser) = (archive(&access), Browser::start());
    let server = serve_at(&yearbook, port);
    browser.open(&format!("{}/accounts", server.origin));
    browser.sign_in_at_the_provider("archivists");
    browser.type_into("#add-token [name=name]", "before");
    drop(server);
    let server = serve_at(&yearbook, port);
    browser.click("#add-token button");
    browser.sees("main", "The token before is");

    browser.type_into("#add-token [name=name]", "after");
    drop(server);
    yearbook.configure(&format!("[access]\n{}", access.replace("reader_group = 'staff'", "reader_group = 'faculty'")));
    let _server = serve_at(&yearbook, port);
    browser.click("#add-token button");
    browser.click("#provider");
    browser.click("#saved-form button");
    browser.sees("main", "The token after is");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn back_shows_nothing_after_signing_out() {
    for is_on_another_site in [false, true] {
        let port = free_port();
        let pages = format!("http://127.0.0.1:{port}");
        let addresses = format!("public_url = '{pages}'\nreplay_url = 'http://replay.test:{}'", port + 1);
        let yearbook = archive(if is_on_another_site { &addresses } else { "readers = 'staff'" });
        let (_server, browser) = (serve_at(&yearbook, port), Browser::start());
        // Without this, the rest would prove nothing about the back/forward cache.
        browser.open(&format!("{pages}/account"));
        browser.evaluate("window.isRestored = true");
        browser.open(&format!("{pages}/robots.txt"));
        browser.back();
        browser.expect("window.isRestored");

        for target in [
            "/search?q=quartz",
            "/api/search?q=quartz",
            "/web/2019/campus.test/",
            "/web/2019id_/campus.test/",
            "/web/2019mp_/campus.test/",
        ] {
            browser.open(&format!("{pages}{target}"));
            browser.sign_in("reader");
            browser.expect("/quartz|Captured/.test(document.body.innerText)");
            browser.open(&format!("{pages}/account"));
            browser.back();
            browser.expect("!document.documentElement.hidden && /quartz|Captured/.test(document.body.innerText)");
            browser.open(&format!("{pages}/account"));
            browser.click("#sign-out button");
            browser.back_to_the_sign_in_for(target);
        }
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn back_shows_neither_a_stored_picture_nor_the_page_of_a_session_that_was_ended_elsewhere() {
    let yearbook = archive("readers = 'staff'");
    yearbook.import(&[
        response("http://campus.test/gallery", "2019-06-01", &Reply::html("<img src=/i.bmp>")),
        response("http://campus.test/i.bmp", "2019-06-01", &picture(70, 1)),
    ]);
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    let gallery = format!("{}/web/2019mp_/http://campus.test/gallery", server.origin);
    browser.open(&gallery);
    browser.sign_in("reader");
    // The picture is opened by itself, and then stored as a part of the page.
    for url in [&(server.replay_origin() + "/web/2019im_/http://campus.test/i.bmp"), &gallery] {
        browser.open(url);
        browser.expect("document.images[0].naturalWidth == 70");
    }
    browser.open(&format!("{}/account", server.origin));
    browser.click("#sign-out button");
    browser.back_to_the_sign_in_for("i.bmp");

    browser.open(&format!("{}/search?q=quartz", server.origin));
    browser.sign_in("reader");
    browser.open(&format!("{}/robots.txt", server.origin));
    yearbook.ok(&["user", "password", "reader"]);
    browser.back();
    browser.sees("h1", "Sign in");
}

#[test]
fn a_signed_in_reader_s_pages_are_not_stored_and_what_a_capture_loads_is_revalidated() {
    let yearbook = archive("readers = 'staff'");
    let server = yearbook.serve(&[]);
    let cookie = sign_in(&server, "reader");
    let get = |target| server.get_with(target, &[("Cookie", &cookie)]);
    for target in ["/", "/account", "/api/search?q=quartz", "/web/2019/campus.test/", "/no-such-page"] {
        assert_eq!(get(target).header("cache-control"), Some("no-store"), "{target}");
    }
    let (loaded, url) = (get("/web/2019id_/campus.test/"), server.replay_origin() + "/web/2019id_/campus.test/");
    let (pass, tag) = (cookie_of(&loaded), loaded.header("etag").unwrap());
    assert_eq!(loaded.header("vary"), Some("accept"));
    for (accepted, expected) in [("*/*", "private, no-cache"), ("text/html", "no-store")] {
        let answer = request("GET", &url, &[("Cookie", &pass), ("Accept", accepted), ("If-None-Match", tag)], "");
        assert_eq!((answer.status, answer.header("cache-control")), (304, Some(expected)));
    }
}
