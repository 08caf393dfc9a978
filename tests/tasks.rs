//! The clerk's task and the curator's, in Chromium from start to end.

use chrono::{Datelike, Utc};
use serde_json::json;

use crate::support::browser::Browser;
use crate::support::files::picture;
use crate::support::session::PASSWORD;
use crate::support::{Reply, Site, Yearbook, links, prose, until};

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_clerk_finds_what_the_fees_page_said_on_20_march_and_proves_it() {
    let yearbook = Yearbook::new();
    let (server, browser, saved) = (yearbook.demo(), Browser::start(), tempfile::tempdir().unwrap());
    let year = Utc::now().year() - 1;
    browser.download_into(saved.path());
    browser.open(&server.origin);
    browser.type_into("[name=q]", "tuition fees");
    browser.type_into("[name=on]", &format!("20 March {year}\n"));
    browser.click(".results h2 a");
    browser.sees("#captured", &format!("1 March {year}"));
    browser.replayed().sees("table", "€4,200");
    browser.top().click("#evidence");
    browser.sees("#statement", &format!("on 20 March {year}. The last capture by then is that of 1 March {year}"));
    browser.sees("#statement", &format!("The next capture, of 1 April {year}, says the same"));
    browser.sees("#check", "agrees with its digests");
    browser.sees("#citation", &format!("/web/{year}0301"));
    browser.click("#wacz");
    let names = || saved.path().read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    until("the WACZ is saved", || {
        names().any(|name| name.starts_with("www.aldermoor.example-study-fees-") && name.ends_with(".wacz"))
    });

    // On paper it has the proof, and no button.
    browser.devtools("Emulation.setEmulatedMedia", json!({ "media": "print" }));
    browser
        .expect("['€4,200', 'SHA-256', 'Offset', 'Sample data'].every(word => document.body.innerText.includes(word))");
    browser
        .expect("![...document.querySelectorAll('button, input, nav, .button')].some(part => part.checkVisibility())");
    browser.devtools("Emulation.setEmulatedMedia", json!({ "media": "" }));

    // Then what changed afterwards.
    browser.click(".buttons a[href^='/history?']");
    browser.click(".timeline .compare");
    browser.sees("#text del", "€4,200");
    browser.sees("#text ins", "€4,450");
    browser.click("#side-by-side");
    browser.replayed().sees("table", "€4,200");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_clerk_needs_neither_a_mouse_nor_scripts() {
    let yearbook = crate::support::warcs::archive_of(&[
        ("fees", "2019-03-01", Reply::html("<title>Fees</title>ten florins")),
        ("fees", "2019-04-01", Reply::html("<title>Fees</title>twelve florins")),
    ]);
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    browser.devtools("Emulation.setScriptExecutionDisabled", json!({ "value": true }));
    let tab_to = |selector: &str| {
        let is_there = || browser.evaluate(&format!("document.activeElement.matches({selector:?})")) == true;
        assert!((0..30).any(|_| is_there() || (browser.press(TAB), false).1), "{selector} is out of reach");
    };
    browser.open(&server.origin);
    tab_to("[name=q]");
    browser.press(&format!("campus.test/fees{TAB}2019-03-20{ENTER}"));
    browser.sees("#answer", "The next, of 1 April 2019, differs");
    tab_to("#answer .evidence");
    browser.press(ENTER);
    browser.sees("#text", "ten florins");
    browser.expect("!document.getElementById('print').checkVisibility()");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_curator_adds_a_site_watches_its_crawl_and_fixes_a_gap() {
    let site = Site::new();
    let calendar: Vec<String> = (0..500).map(|day| format!("/calendar/{day}")).collect();
    // The crawler runs no script, so it cannot find this picture.
    let script = "<script>document.write(`<img src=/${['cr', 'est'].join('')}>`)</script>";
    site.page("/", format!("<title>Physics</title>{script}{}{}", links(["/broken"]), links(&calendar)))
        .put("/crest", picture(70, 1));
    for (path, seed) in calendar.iter().zip(0..) {
        site.put(path, Reply::html(prose(seed)).after(200));
    }
    let yearbook = Yearbook::new();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    until("the link is printed", || server.process.said().contains("?key="));
    browser.open(server.process.said().split_whitespace().find(|word| word.contains("?key=")).unwrap());
    browser.type_into("[name=name]", "archivist");
    browser.type_into("[name=password]", &format!("{PASSWORD}\n"));

    let sheet = yearbook.file("sites.csv", format!("Department,Address\r\nPhysics,{}\r\n", site.origin));
    browser.type_into("#add [name=file]", sheet.to_str().unwrap());
    browser.click("#add [value=add-and-start]");
    // With no reload.
    browser.sees("#times", "Expected to end in");
    browser.sees("#hosts", "127.0.0.1");
    browser.sees("#findings", "/broken");
    browser.click("#pause");
    browser.sees("#state", "Paused");
    browser.type_into("#exclude [name=pattern]", &format!("{}\n", site.url("/calendar/")));
    browser.sees("main", "The pattern is excluded");
    browser.click("#resume");
    browser.sees("#state", "Good");
    assert!(site.times_asked_under("/calendar/") < 500 && site.times_asked("/crest") == 0);

    browser.click("#seeds a");
    browser.sees("#resources", "1 missing");
    browser.click("#missing button");
    until("the picture shows", || browser.replayed().evaluate("document.images[0].naturalWidth") == 70);
    browser.top().sees("#resources", "1 resource");
    browser.expect("!document.getElementById('missing').checkVisibility()");
    assert!(
        yearbook.read("seeds/main.txt").contains("# Physics,") && yearbook.read("yearbook.toml").contains("/calendar/")
    );
}
