//! What a reader sees in Chromium.

use crate::support::browser::Browser;
use crate::support::{Reply, Site, Yearbook};

const PICTURE: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='77' height='8'/>";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_search_leads_to_a_styled_page_and_the_banner_follows_its_links() {
    let site = Site::new();
    let head = format!("<title>Upkeep</title><link rel=stylesheet href={}>", site.url("/s.css"));
    site.page("/", format!("{head}<p>Run vacuum weekly. <img src=/i.svg><a id=on href=/next target=another>on</a>"))
        .put("/s.css", Reply::new("text/css", "@import '/green.css';"))
        .put("/green.css", Reply::new("text/css", "p { color: green }"))
        .put("/i.svg", Reply::new("image/svg+xml", PICTURE))
        .page("/next", "<title>Next</title><a id=notes href=notes.txt>notes</a>")
        .put("/notes.txt", Reply::new("text/plain", "plain notes"));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    site.forget_hits();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());

    browser.open(&server.origin);
    browser.type_into("[name=q]", "vacuum\n");
    browser.click(".results h2 a");
    browser.replayed().expect("getComputedStyle(document.querySelector('p')).color == 'rgb(0, 128, 0)' && document.images[0].naturalWidth == 77");
    browser.click("#on");
    browser.top().expect(&format!(
        "location.href.endsWith('/{0}') && address.textContent == '{0}' && document.title.startsWith('Next')",
        site.url("/next")
    ));
    browser.replayed().click("#notes");
    browser.top().expect("address.textContent.endsWith('/notes.txt')");
    browser.replayed().expect("document.body.innerText.includes('plain notes')");
    browser.top().click("#close");
    browser.expect("!document.getElementById('banner')");
    assert_eq!(site.asked(), [""; 0]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_replayed_script_reaches_neither_the_live_site_nor_the_first_origin() {
    let site = Site::new();
    let script = format!(
        "const live = ['http:/', '{}', 'live'].join('/');
        const tried = act => Promise.resolve().then(act).then(result => result ? 'reached' : 'stopped', () => 'stopped');
        go.onclick = async () => {{
            new Image().src = live;
            navigator.sendBeacon(live);
            const acts = [() => fetch(live, {{ mode: 'no-cors' }}), () => open(live), () => top.document.title, () => fetch(home + '/api/search?q=x')];
            document.title = (await Promise.all(acts.map(tried))).join();
        }};
        leave.onclick = () => {{ try {{ top.location = live }} catch {{}} location = live }};",
        site.address
    );
    site.page("/", format!("<button id=go>go</button><button id=leave>leave</button><script>{script}</script>"));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    site.forget_hits();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());

    browser.open(&format!("{}/web/9999/{}", server.origin, site.url("/")));
    browser.replayed().evaluate(&format!("window.home = '{}'", server.origin));
    browser.click("#go");
    browser.expect("document.title == 'stopped,stopped,stopped,stopped'");
    browser.click("#leave");
    browser.replayed().expect("!document.getElementById('leave')");
    browser.top().expect(&format!("location.origin == '{}'", server.origin));
    assert_eq!(site.asked(), [""; 0]);
}
