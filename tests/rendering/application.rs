//! A React application, built with Vite.

use std::collections::HashSet;
use std::process::Command;

use serde_json::json;

use super::crawl;
use crate::support::browser::{Reader, in_each_browser};
use crate::support::program::column;
use crate::support::{Reply, Site, Yearbook, files, prose};

const COURSES: u64 = 12;

fn word(seed: u64) -> String {
    prose(seed).replace(' ', "")[..10].into()
}

fn serve(yearbook: &Yearbook) -> Site {
    let (site, built, root) = (Site::new(), yearbook.path("built"), env!("CARGO_MANIFEST_DIR"));
    let vite = Command::new(format!("{root}/node_modules/.bin/vite"))
        .args(["build", &format!("{root}/tests/rendering/catalogue"), "--outDir"])
        .arg(&built)
        .output()
        .unwrap();
    assert!(vite.status.success(), "{vite:?}");
    let chunks: Vec<_> = built.join("assets").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(chunks.len() > 3);
    for chunk in chunks {
        site.put(
            &format!("/assets/{}", chunk.file_name().unwrap().display()),
            Reply::new("text/javascript", std::fs::read(&chunk).unwrap()),
        );
    }
    let data = |value: serde_json::Value| Reply::new("application/json", value.to_string());
    site.page("/*", std::fs::read_to_string(built.join("index.html")).unwrap())
        .put("/api/staff/all", data(json!(["Bursar", "Registrar"])))
        .route("/covers/*", |hit| files::picture(70, hit.numbers()[0] as _))
        .route("/api/course/*", move |hit| {
            data(json!({"name": word(hit.numbers()[0]), "syllabus": word(100 + hit.numbers()[0])}))
        })
        .route("/api/courses?from=*", move |hit| {
            let from = hit.numbers()[0];
            let courses: Vec<_> =
                (from..from + 4).map(|number| json!({"number": number, "name": word(number)})).collect();
            data(json!({"courses": courses, "next": (from + 4 < COURSES).then_some(from + 4)}))
        });
    site
}

#[test]
#[ignore = "needs chromium, firefox, their drivers, the helper and npm ci"]
fn it_is_crawled_from_its_root_and_every_route_replays_and_is_found() {
    let yearbook = Yearbook::new();
    let site = serve(&yearbook);
    crawl(&yearbook, &site);
    assert_eq!(site.asked().len(), HashSet::<String>::from_iter(site.asked()).len(), "{:?}", site.asked());
    assert!(site.hits().iter().all(|hit| hit.headers["user-agent"].contains("yearbook")));

    // In the next month the shell is the same, and what one route shows is not.
    site.put("/api/staff/all", Reply::new("application/json", r#"["Bursar", "Chancellor"]"#));
    crawl(&yearbook, &site);
    let changes = |path: &str| column(&yearbook.json(&["captures", &site.url(path)]), "change");
    assert_eq!([changes("/staff"), changes("/courses/3")], [["first", "changed"], ["first", "unchanged"]]);
    assert_eq!(yearbook.json(&["report"])["pages"]["changed"], 1);

    let mut routes = vec![("/".to_string(), "prospectus".to_string()), ("/staff".into(), "Chancellor".into())];
    routes.extend((0..COURSES).map(|number| (format!("/courses/{number}"), word(100 + number))));
    let origin = site.origin.clone();
    drop(site);
    for _ in 0..2 {
        routes.iter().for_each(|(path, word)| assert_eq!(yearbook.found(&[word]), [format!("{origin}{path}")]));
        assert!(yearbook.found(&[&word(COURSES - 1)]).contains(&format!("{origin}/courses")));
        yearbook.ok(&["rebuild"]);
    }
    yearbook.ok(&["verify"]);

    let server = yearbook.serve(&[]);
    in_each_browser(Reader::NextYearAbroad, |browser| {
        for (path, word) in &routes {
            browser.top().open(&format!("{}/web/9999/{origin}{path}", server.origin));
            browser.replayed().sees("#root", word);
            browser.expect("[...document.images].every(picture => picture.naturalWidth > 1)");
        }
        browser.click("nav a");
        browser.expect("(scrollTo(0, 1e6), document.body.innerText.includes('That is all'))");
        browser.click("main p:nth-last-child(2) a");
        browser.sees("#root", &word(100 + COURSES - 1));
    });
}
