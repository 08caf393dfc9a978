//! What a reader sees in Chromium and in Firefox.

use crate::support::browser::{Reader, in_each_browser};
use crate::support::warcs::archive_of;
use crate::support::{Reply, Site, Yearbook};

pub const PICTURE: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='77' height='8'/>";

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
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
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::HereAndNow, |browser| {
        browser.open(&server.origin);
        browser.type_into("[name=q]", "vacuum\n");
        browser.click(".results h2 a");
        browser.replayed().expect("getComputedStyle(document.querySelector('p')).color == 'rgb(0, 128, 0)' && document.images[0].naturalWidth == 77");
        browser.click("#on");
        browser.top().expect(&format!(
        "location.href.endsWith('/{0}') && document.getElementById('address').textContent == '{0}' && document.title.startsWith('Next')",
        site.url("/next")
    ));
        browser.replayed().click("#notes");
        browser.top().expect("document.getElementById('address').textContent.endsWith('/notes.txt')");
        browser.replayed().expect("document.body.innerText.includes('plain notes')");
        browser.top().click("#close");
        browser.expect("!document.getElementById('banner')");
        assert_eq!(site.asked(), [""; 0]);
    });
}

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn custom_elements_and_a_modules_files_are_captured_and_replayed() {
    let site = Site::new();
    let module = "const picture = src => Object.assign(new Image(), { src });
        customElements.define('x-picture', class extends HTMLElement {
            static observedAttributes = ['src'];
            attributeChangedCallback(name, old, value) { this.append(picture(value)) }
        });
        customElements.define('x-include', class extends HTMLElement {
            async connectedCallback() { this.innerHTML = await (await fetch(this.getAttribute('src'))).text() }
        });
        document.body.append(...['media/map.svg'].map(path => picture('/' + path)));";
    let elements = format!("<x-picture src={}></x-picture><x-include src=part?n=1></x-include>", site.url("/i"));
    site.page("/news/", elements + "<script type=module src=/js/main.js></script>")
        .put("/js/main.js", Reply::new("text/javascript", module))
        .page("/news/part?n=1", "<p>Included <img src=/inner.svg>");
    for path in ["/i", "/inner.svg", "/media/map.svg"] {
        site.put(path, Reply::new("image/svg+xml", PICTURE));
    }
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.url("/news/")]);
    site.forget_hits();
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::HereAndNow, |browser| {
        browser.open(&format!("{}/web/2999/{}", server.origin, site.url("/news/")));
        browser.replayed().expect("[...document.images].map(image => image.naturalWidth).join() == '77,77,77'");
        assert_eq!(site.asked(), [""; 0]);
    });
}

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn a_replayed_script_reaches_neither_the_live_site_nor_the_pages_origin() {
    let site = Site::new();
    let script = format!(
        "const live = ['http:/', '{}', 'live'].join('/');
        const tried = act => Promise.resolve().then(act).then(result => result ? 'reached' : 'stopped', () => 'stopped');
        go.onclick = async () => {{
            new Image().src = live;
            document.body.append(Object.assign(document.createElementNS('http://www.w3.org/2000/svg', 'svg'), {{ innerHTML: `<filter><feImage href=${{live}} /></filter>` }}));
            navigator.sendBeacon(live);
            const acts = [() => fetch(live).then(r => r.ok), () => window['to' + 'p'].document.title, () => fetch(home + '/api/search?q=x').then(r => r.ok)];
            document.title = (await Promise.all(acts.map(tried))).join();
        }};
        leave.onclick = () => {{ try {{ window['to' + 'p']['loca' + 'tion'] = live }} catch {{}} window['loca' + 'tion'] = live }};",
        site.address
    );
    site.page("/", format!("<button id=go>go</button><button id=leave>leave</button><script>{script}</script>"));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    site.forget_hits();
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::HereAndNow, |browser| {
        browser.open(&format!("{}/web/9999/{}", server.origin, site.url("/")));
        browser.replayed().evaluate(&format!("window.home = '{}'", server.origin));
        browser.click("#go");
        browser.expect("document.title == 'stopped,stopped,stopped'");
        browser.click("#leave");
        browser.replayed().expect("!document.getElementById('leave')");
        browser.top().expect(&format!("location.origin == '{}'", server.origin));
        assert_eq!(site.asked(), [""; 0]);
    });
}

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn the_banner_leads_to_changes_and_lists_resources_with_their_dates() {
    let page = |words: &str| {
        Reply::html(format!(
            "<p>{words}</p><img src=i.svg><img src=lost.png><button onclick=\"history.pushState(0, '', '/tab')\">tab</button>"
        ))
    };
    let yearbook = archive_of(&[
        ("", "2017-06-01", page("old")),
        ("", "2018-06-01", page("same")),
        ("", "2019-06-01", page("same")),
        ("", "2020-06-01", page("same")),
        ("", "2021-06-01", page("new")),
        ("i.svg", "2016-03-04", Reply::new("image/svg+xml", PICTURE)),
    ]);
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::HereAndNow, |browser| {
        browser.open(&format!("{}/web/2019/campus.test/", server.origin));
        browser.expect("document.querySelector('#resources summary').textContent == '2 resources, 1 missing'");
        browser.expect("document.querySelector('#resources ul').textContent == 'Missinghttp://campus.test/lost.png2016-03-04 12:00http://campus.test/i.svg'");
        browser.expect("previous.href.includes('/20170601120000/') && live.href == 'http://campus.test/'");
        browser.click("#next");
        browser.expect("captured.textContent.includes('1 June 2021') && !document.getElementById('next')");
        browser.replayed().click("button");
        browser.top().expect("location.pathname == '/web/20210601120000/http://campus.test/tab'");
    });
}
