//! axe-core on every page of ours: light at a desktop's width, and dark at a phone's.

use std::collections::BTreeSet;

use serde_json::json;
use yearbook_search_ui::app::routes::permissions;
use yearbook_search_ui::http::origin::OriginKind;

use crate::support::browser::Browser;
use crate::support::relay::Relay;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Site, Yearbook, files, links, until};

const FEES: &str = "www.aldermoor.example/study/fees";
/// The routes with a parameter in their path that respond with no page of their own.
const NOT_PAGES: &[&str] = &[
    "/crawls/{id}/report.txt",
    "/crawls/{id}/report.json",
    "/crawls/{id}/documents.csv",
    "/banner/{*address}",
    "/last/{*address}",
    "/screenshot/{*address}",
    "/replay-screenshot/{*address}",
    "/screenshot-thumbnail/{*address}",
    "/thumbnail/{*address}",
    "/_yearbook/{name}",
];

struct Audit {
    browser: Browser,
    axe: String,
    violations: BTreeSet<String>,
    visited: BTreeSet<String>,
}

impl Audit {
    fn open(&mut self, origin: &str, targets: &[&str]) {
        for target in targets {
            self.browser.open(&format!("{origin}{target}"));
            self.check();
        }
    }

    /// The page as it stands, with all that folds unfolded. What is in a frame is the archived site's.
    fn check(&mut self) {
        let browser = &self.browser;
        browser.expect("document.readyState == 'complete'");
        browser.evaluate(&format!("void 0, (() => {{ {} }})()", self.axe));
        browser.evaluate("document.querySelectorAll('main details').forEach(part => part.open = true)");
        for (scheme, width) in [("light", 1280), ("dark", 360)] {
            browser.devtools(
                "Emulation.setEmulatedMedia",
                json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
            );
            browser.devtools(
                "Emulation.setDeviceMetricsOverride",
                json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false }),
            );
            let found = browser.evaluate(
                "axe.run({ iframes: false, preload: false, runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'] }).then(({ violations, passes }) => [
                    ...violations.map(({ id, nodes }) => `${id} at ${nodes[0].target}`),
                    ...['color-contrast', 'target-size'].filter(rule => !passes.some(({ id }) => id == rule)).map(rule => `${rule} did not run`),
                    ...document.documentElement.scrollWidth > innerWidth ? ['it scrolls sideways'] : [],
                ].map(violation => `${location.pathname}: ${violation}`))",
            );
            self.violations.extend(
                found
                    .as_array()
                    .unwrap_or_else(|| panic!("{found}"))
                    .iter()
                    .map(|violation| format!("{violation}, {scheme}")),
            );
        }
        self.visited.insert(browser.evaluate("location.pathname").as_str().unwrap().into());
    }

    fn is_a_page(&self, path: &str) -> bool {
        let is_html = "response => /^text.html/.test(response.headers.get('content-type'))";
        self.browser.evaluate(&format!("fetch('{path}').then({is_html})")) == true
    }

    fn check_when(&mut self, selector: &str, text: &str) {
        self.browser.sees(selector, text);
        self.check();
    }
}

#[test]
#[ignore = "needs chromium, chromedriver and npm ci"]
fn no_page_violates_wcag_2_2_aa_or_scrolls_sideways() {
    let axe =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules/axe-core/axe.min.js")).unwrap();
    let mut audit = Audit { browser: Browser::start(), axe, violations: BTreeSet::new(), visited: BTreeSet::new() };
    empty_and_odd_archives(&mut audit);
    overrules(&mut audit);
    screenshots(&mut audit);
    a_site_from_the_inventory(&mut audit);
    retiring_and_watching(&mut audit);
    let yearbook = Yearbook::new();
    let server = yearbook.demo();
    readers(&mut audit, &server.origin);
    curators(
        &mut audit,
        &server.origin,
        server.process.said().split_once("password ").unwrap().1.lines().next().unwrap(),
    );

    for (route, _) in permissions(OriginKind::Pages)
        .into_iter()
        .filter(|(route, _)| !NOT_PAGES.contains(route) && !route.starts_with("/api/"))
    {
        match route.split_once('{') {
            Some((start, rest)) => {
                let end = rest.split('}').nth(1).unwrap();
                let is_of_it = |path: &String| path.starts_with(start) && path.ends_with(end);
                assert!(audit.visited.iter().any(is_of_it), "no page of {route} was audited");
            }
            // A page that the steps above do not reach is audited as a curator first sees it.
            None if !audit.visited.contains(route) && audit.is_a_page(route) => audit.open(&server.origin, &[route]),
            None => {}
        }
    }
    assert_eq!(audit.violations, BTreeSet::new());
}

/// A curator finds it among 500 hosts, tests it, replays the test, keeps it, describes it and hands it to a department.
fn a_site_from_the_inventory(audit: &mut Audit) {
    let (lab, yearbook) = (Site::on(2), Yearbook::with("schedule = 'never'"));
    lab.page("/", "<title>Lab</title><a href=/people>People</a>").page("/people", "<title>People</title>quartz");
    let hosts = (0..499).map(|number| format!("https://department-{number}.campus.test/")).chain([lab.url("/")]);
    yearbook.import(&[response("http://campus.test/", "2019-01-01", &Reply::html(links(hosts)))]);
    let server = yearbook.add_user(&["curator", "--curator"]).add_user(&["jo"]).serve(&[]);
    audit.browser.open(&format!("{}/hosts", server.origin));
    audit.browser.type_into("[name=name]", "curator");
    audit.browser.type_into("[name=password]", "correct-horse\n");
    audit.check_when("main", "Not in scope (500)");
    audit.browser.click(&format!("[name=test][value='{}']", lab.url("/")));
    audit.check_when("#estimate", "The test reached everything");
    audit.open(&server.origin, &["/test-crawls"]);
    audit.browser.click("#tests a");
    audit.browser.click("#pages a");
    audit.check_when("#test", "not in the archive");
    audit.browser.replayed().click("a");
    audit.browser.sees("body", "quartz");
    audit.browser.top().sees("#address", "/people");
    audit.browser.click("#report");
    audit.browser.click("#keep");
    audit.check_when("main", "is in the archive now");
    audit.browser.open(&format!("{}/collections/main", server.origin));
    audit.browser.click("#descriptions");
    audit.browser.click("#seeds a");
    audit.browser.sees("h1", "127.0.0.2");
    audit.browser.type_into("[name=Subjects]", "Minerals; Teaching");
    audit.browser.type_into("[name=Title]", "The laboratory\n");
    audit.check_when("main", "The description is saved");
    audit.browser.open(&format!("{}/browse?q=mineral", server.origin));
    audit.check_when("#sites", "The laboratory");
    assert_eq!(yearbook.found(&["quartz"]), [lab.url("/people")]);
    audit.browser.open(&format!("{}/collections/main", server.origin));
    audit.browser.click("#department");
    audit.browser.type_into("[name=curators]", "jo");
    audit.browser.click("[value=restricted]");
    audit.browser.click("#department button");
    audit.check_when("main", "The department is saved");
    audit.browser.open(&format!("{}/account", server.origin));
    audit.browser.click("#sign-out button");
    audit.browser.sees("header", "Sign in");
    audit.browser.open(&format!("{}/collections", server.origin));
    audit.browser.type_into("[name=name]", "jo");
    audit.browser.type_into("[name=password]", "correct-horse\n");
    audit.check_when("#collections", "main");
    audit.browser.expect("!document.querySelector('a[href=\"/takedowns\"]')");
    audit.open(&server.origin, &["/collections/main/department", "/account"]);
}

/// A curator checks and retires a site, holds it, and watches one of its pages.
fn retiring_and_watching(audit: &mut Audit) {
    let relay = Relay::new();
    let yearbook = crate::retiring::old_project(&relay.settings("it@campus.test"));
    yearbook.ok(&["hold", "old.test/*", "--reason", "a claim"]);
    yearbook.ok(&["watch", "old.test/*", "--to", "al@campus.test"]);
    let server = yearbook.add_user(&["curator", "--curator"]).serve(&[]);
    audit.browser.open(&format!("{}/retire", server.origin));
    audit.browser.type_into("[name=name]", "curator");
    audit.browser.type_into("[name=password]", "correct-horse\n");
    audit.browser.type_into("[name=host]", "old.test\n");
    audit.browser.click("#run-check");
    audit.check_when("main", "that the public may not see");
    crate::retiring::release_all(&yearbook);
    audit.browser.reload();
    audit.check_when("#forms", "that is sent to");
    audit.browser.click("#serve button");
    audit.check_when("#serve", "The archive serves old.test");
    audit.open(&server.origin, &["/retire", "/takedowns", "/history?url=old.test"]);
    audit.browser.click("#watch");
    audit.browser.type_into("[name=to]", "jo@campus.test\n");
    audit.check_when("#own", "once you have opened the link");
    let watches: serde_json::Value = yearbook.read("custody/watches.json").parse().unwrap();
    audit.open(&server.origin, &[&format!("/watches/stop?key={}", watches[0]["key"].as_str().unwrap())]);
    audit.browser.click("#stop button");
    audit.check_when("main", "e-mails are stopped");
    audit.browser.devtools("Network.clearBrowserCookies", json!({}));
}

/// In a colour that is hard to read.
fn empty_and_odd_archives(audit: &mut Audit) {
    let yearbook = Yearbook::with(
        "[institution]\ncolour = '#ffd700'\nname = 'The Royal and Ancient Polytechnic University of the North'",
    );
    let server = yearbook.serve(&[]);
    until("the link is printed", || server.process.said().contains("?key="));
    let first = format!("/account/first?key={}", &server.process.said().split_once("?key=").unwrap().1[..32]);
    audit.open(&server.origin, &["/", "/site", "/no-such-page", "/last/", "/account", &first]);
    audit.browser.type_into("[name=name]", "curator");
    audit.browser.type_into("[name=password]", "correct-horse\n");
    audit.check_when("main", "Add your first site");
    audit.open(&server.origin, &["/crawls", "/storage", "/takedowns", "/audit?q=nothing"]);

    let long = "long".repeat(60);
    let document = Reply::new("application/vnd.oasis.opendocument.text", files::odt("<text:p>one two</text:p>"));
    let page = Reply::html(format!("<title>{long}</title>{long}<img src=/a.bmp>"));
    let yearbook = archive_of(&[
        ("a.odt", "2019-01-01", document),
        ("a.bmp", "2019-01-01", files::picture(70, 1)),
        (&format!("{long}/{long}"), "2019-01-01", page),
    ]);
    let (server, evidence) = (yearbook.serve(&[]), format!("/evidence?url=campus.test/{long}/{long}"));
    let others =
        ["/web/2019/campus.test/a.odt", "/web/2019mp_/campus.test/a", "/search?q=type:image", "/search?q=long*&from="];
    audit.open(
        &server.origin,
        &[&others[..], &["/site?url=campus.test&all=1", "/changes?url=campus.test", &evidence]].concat(),
    );
}

/// Cards with and without a picture, and the strip of a history.
fn screenshots(audit: &mut Audit) {
    let yearbook = crate::pictures::years_of_screenshots();
    let server = yearbook.serve(&[]);
    for target in ["/", "/web/*/campus.test/"] {
        audit.open(&server.origin, &[target]);
        audit.browser.expect("document.querySelector('.screenshot img').naturalWidth > 0");
        audit.browser.expect("[...document.querySelectorAll('.screenshot')].every(own => own.offsetWidth <= own.closest('li').offsetWidth)");
    }
}

/// A report with an open trap, the confirmation of unsafe links, and a capture that is not proposed.
fn overrules(audit: &mut Audit) {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", links(["/results/1", "/logout", &format!("/{}/7/delete", "long".repeat(30))]));
    crate::curating::overrules::add_chain(&site, "results", 100);
    yearbook.ok(&["crawl", &site.origin]);
    let (curator, crawl) = (yearbook.curate(), yearbook.json(&["report"])["id"].as_str().unwrap().to_owned());
    let origin = &curator.server.origin;
    audit.browser.open(&format!("{origin}/account?next=/crawls/{crawl}"));
    audit.browser.type_into("[name=name]", "curator");
    audit.browser.type_into("[name=password]", &format!("{}\n", crate::support::session::PASSWORD));
    audit.check_when(".reason", "Examples");
    audit.browser.click("a[href*='?confirm=']");
    audit.check_when("main", "Fetch the chosen");
    audit.open(origin, &[&format!("/capture?url={}", site.url("/logout"))]);
    audit.browser.devtools("Network.clearBrowserCookies", json!({}));
}

fn readers(audit: &mut Audit, origin: &str) {
    let of_fees = [
        format!("/web/9999/{FEES}"),
        format!("/history?url={FEES}&on=9999"),
        format!("/history?url={FEES}&on=soon"),
        format!("/compare?url={FEES}"),
        format!("/compare?url={FEES}&view=sides"),
        format!("/evidence?url={FEES}&on=today"),
        format!("/web/1999-asof/{FEES}"),
        "/search?q=fees&from=9000".into(),
    ];
    audit.open(origin, &of_fees.each_ref().map(String::as_str));
    audit.open(
        origin,
        &[
            "/",
            "/site",
            "/search?q=fees",
            "/search?q=feez",
            "/search?q=fees&on=soon",
            "/web/*/www.aldermoor.example/study/scholarships",
            "/web/*/www.aldermoor.example/study/courses/classics",
            "/web/*/www.aldermoor.example/study/*",
            "/web/*/www.aldermoor.example/study/none",
            "/site?url=www.aldermoor.example",
            "/site?url=www.aldermoor.example/study/courses/&on=1999",
            "/changes?url=www.aldermoor.example&from=1999",
            "/trends?q=fees%0Alibrary+OR+scholarship",
            "/trends?q=fees&from=soon",
            "/words?host=aldermoor.example",
            "/links",
            "/links?host=www.aldermoor.example",
            "/linked?url=www.aldermoor.example/study/fees",
            "/statistics?host=aldermoor.example",
        ],
    );
}

fn curators(audit: &mut Audit, origin: &str, password: &str) {
    audit.browser.open(&format!("{origin}/account?next=/account"));
    audit.browser.type_into("[name=name]", "curator");
    audit.browser.type_into("[name=password]", &format!("{password}\n"));
    audit.check_when("main", "signed in as a curator");
    let tested = format!("/collections/main?test={FEES}&schedule=@daily");
    audit.open(origin, &["/collections", "/capture", "/storage", "/audit", "/takedowns?release=*", "/takedowns"]);
    audit.browser.type_into("#order [name=url]", &format!("{FEES}\n"));
    audit.check_when("main", "Nothing is changed yet");
    audit.open(origin, &["/takedowns?withhold=*", &format!("/takedowns?unhide={FEES}"), "/takedowns?q=nothing"]);
    audit.open(origin, &["/accounts"]);
    audit.browser.type_into("#add-token [name=name]", "feed\n");
    audit.check_when("#secret", "yb_");
    audit.browser.click("#tokens a");
    audit.check_when("h1", "Remove the token feed?");
    audit.open(origin, &["/accounts?made=forgotten", "/capture"]);
    audit.browser.type_into("[name=urls]", &format!("{FEES}\n").repeat(20));
    audit.browser.devtools("Network.clearBrowserCookies", json!({}));
    audit.browser.click("main button");
    audit.check_when("main", "Your form is saved");
    audit.browser.type_into("[name=name]", "curator");
    audit.browser.type_into("[name=password]", &format!("{password}\n"));
    audit.check_when("#saved-form", FEES);
    audit.open(origin, &["/web/9999/www.aldermoor.example/visit"]);
    audit.browser.click("#resources summary");
    audit.check_when("#resources", "Missing");

    audit.open(origin, &[&tested]);
    audit.browser.click("[value=start]");
    audit.browser.sees("#hosts", "aldermoor");
    audit.browser.click("#pause");
    audit.check_when("#state", "Paused");
    audit.browser.click("#ask-to-cancel");
    audit.check_when("main", "Cancel this crawl?");
    audit.open(origin, &["/crawls"]);
    audit.browser.click("#running a");
    audit.browser.click("#resume");
    audit.check_when("#state", "Good");
    audit.browser.sees("#findings", "Traps");
    audit.browser.click("#log");
    audit.check_when("h1", "Log");
}
