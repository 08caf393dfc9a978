//! Signing in, taking down and hostile archived scripts, in Chromium.

use super::{archive, free_port, provider, serve_at};
use crate::support::browser::Browser;
use crate::support::files::picture;
use crate::support::warcs::response;
use crate::support::{Reply, until};

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_curator_signs_in_replays_and_takes_down_and_an_archived_script_gains_nothing() {
    let yearbook = archive("readers = 'staff'");
    let server = yearbook.serve(&[]);
    // It writes its requests so that rewriting does not see them.
    let hostile = format!(
        "<title>Rogue</title><img src=/i.bmp><form method=post><input name=action value=hide><input name=url value=campus.test/>\
        <input name=reason value=x></form><script>\
        const target = '{}/takedowns', form = document.forms[0];\
        form.setAttributeNode(Object.assign(document.createAttribute('action'), {{ value: target }}));\
        fetch(target, {{ credentials: 'include' }}).then(answer => answer.text(), String).then(text => {{\
          window.got = text + document.cookie + document.referrer + performance.getEntries().map(entry => entry.name) }})</script>",
        server.origin
    );
    yearbook.import(&[
        response("http://campus.test/rogue", "2019-06-01", &Reply::html(hostile)),
        response("http://campus.test/i.bmp", "2019-06-01", &picture(70, 1)),
    ]);
    let browser = Browser::start();
    browser.open(&format!("{}/search?q=rogue", server.origin));
    browser.sign_in("curator");
    browser.expect("document.querySelector('.thumbnail img').naturalWidth == 70");
    browser.click(".results h2 a");
    browser.replayed().expect("document.images[0].naturalWidth == 70 && !!window.got");
    let got = browser.evaluate("window.got").to_string();
    assert!(
        ["name=\\\"token", "yearbook-session", "yearbook-pass", "/ticket/"].iter().all(|secret| !got.contains(secret)),
        "{got}"
    );
    browser.evaluate("HTMLFormElement.prototype.submit.call(document.forms[0])");

    browser.top().open(&format!("{}/takedowns", server.origin));
    browser.expect("document.body.innerText.includes('Nothing is taken down')");
    browser.type_into("#order [name=url]", "campus.test/rogue\n");
    browser.expect("document.querySelector('.captures').innerText.includes('2019-06-01 12:00:00 UTC')");
    browser.type_into("#confirm [name=reason]", "hostile\n");
    browser.expect("document.querySelector('#rules').innerText.includes('hostile')");
    assert!(yearbook.found(&["title:rogue"]).is_empty());
    browser.click("#rules a.button");
    browser.expect("document.body.innerText.includes('To be lifted')");
    assert!(yearbook.found(&["title:rogue"]).is_empty());
    browser.type_into("#confirm [name=reason]", "harmless\n");
    browser.expect("document.querySelector('#trail').innerText.includes('unhide')");
    assert_eq!(yearbook.found(&["title:rogue"]).len(), 1);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_reader_saves_what_download_links_offer() {
    let yearbook = archive("readers = 'staff'");
    let links = "<a id=named download=Fees.css href=/a.css>a</a> <a id=bare download href=/f%C3%A9es+2.txt>b</a> \
        <a id=served download=x.txt href=/get?c>c</a> <a id=missing download href=/absent>d</a>";
    let style = "p { background: url(/i.png) }";
    let served = Reply::new("text/plain", "c").header("Content-Disposition", "attachment; filename=served.txt");
    yearbook.import(&[
        response("http://campus.test/files", "2019-06-01", &Reply::html(links)),
        response("http://campus.test/a.css", "2019-06-01", &Reply::new("text/css", style)),
        response("http://campus.test/f%C3%A9es+2.txt", "2019-06-01", &Reply::new("text/plain", "b")),
        response("http://campus.test/get?c", "2019-06-01", &served),
    ]);
    let (server, browser, saved) = (yearbook.serve(&[]), Browser::start(), tempfile::tempdir().unwrap());
    browser.download_into(saved.path());
    browser.open(&format!("{}/web/2019/campus.test/files", server.origin));
    browser.sign_in("reader");
    for (link, name, content) in
        [("#named", "Fees.css", style), ("#bare", "fées+2.txt", "b"), ("#served", "served.txt", "c")]
    {
        browser.replayed().click(link);
        until(name, || std::fs::read_to_string(saved.path().join(name)).is_ok_and(|text| text == content));
    }
    browser.replayed().click("#missing");
    browser.top().expect("document.getElementById('address').textContent.endsWith('/absent')");
}

#[test]
#[ignore = "needs chromium, chromedriver and npm's oidc-provider"]
fn the_provider_s_groups_make_readers_and_curators() {
    let port = free_port();
    let (_provider, access) = provider(port);
    let (yearbook, address) = (archive(&access), format!("127.0.0.1:{port}"));
    let _server = serve_at(&yearbook, port);

    for (name, sees) in [
        ("students", "students is not in the"),
        ("staff", "This is for curators"),
        ("archivists", "Nothing is taken down"),
    ] {
        let browser = Browser::start();
        browser.open(&format!("http://{address}/takedowns"));
        browser.sign_in_at_the_provider(name);
        browser.expect(&format!("document.body.innerText.includes('{sees}')"));
        browser.open(&format!("http://{address}/web/2019/campus.test/"));
        match name {
            "students" => browser.expect("location.pathname == '/account'"),
            _ => browser.replayed().expect("document.body.innerText.includes('quartz')"),
        }
        browser.top().open(&format!("http://{address}/account/provider/return?code=a&state=forged"));
        browser.expect("document.body.innerText.includes('was not started in this browser')");
        if name == "staff" {
            browser.open(&format!("http://{address}/account"));
            browser.click("#sign-out button");
            browser.click("button[name=logout]");
            browser.sees("h1", "Sign-out Success");
            browser.open(&format!("http://{address}/account"));
            browser.click("#provider");
            browser.expect("!!document.querySelector('[name=login]')");
        }
    }
}
