//! What curators say of collections and seeds, and where it shows.

use std::io::{Cursor, Read};

use serde_json::{Value, json};

use crate::support::{Site, Yearbook, prose};

/// Of its three seeds, one is hidden and one has never answered.
fn described() -> (Site, Yearbook) {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/lab/", prose(1)).page("/secret/", prose(2));
    let [lab, secret, dead] = ["/lab/", "/secret/", "/dead/"].map(|target| site.url(target));
    let sheet = format!(
        "\u{feff}Our sites;;;;\r\nTitle;URL;dc:Subject;Contact;Scope\r\n\
         \"École <b>& lab\";{lab};\"Optics; Lasers\";=ring 4417;\r\nHush;{secret};Optics;;page\r\n"
    );
    yearbook.file("sites.csv", sheet);
    yearbook.ok(&["crawl", "--seeds", "sites.csv"]);
    yearbook.write("seeds/main.txt", yearbook.read("seeds/main.txt") + &dead);
    yearbook.ok(&["describe", "--title", "Faculty sites", "--rights", "For teaching"]);
    yearbook.ok(&["describe", &lab, "--creator", "Physics\u{1}"]);
    yearbook.ok(&["hide", &secret, "--reason", "private"]);
    (site, yearbook)
}

#[test]
fn a_sheet_s_columns_are_kept_and_exported() {
    let (site, yearbook) = described();
    let csv = yearbook.ok(&["descriptions"]);
    let lab = format!("main,{},École <b>& lab,,Physics ,Optics; Lasers,,'=ring 4417", site.url("/lab/"));
    let start = [
        "\u{feff}Collection,Seed,Title,Description,Creator,Subjects,Rights,Contact",
        "main,,Faculty sites,,,,For teaching,",
        &lab,
    ];
    assert_eq!((csv.lines().take(3).collect::<Vec<_>>(), csv.lines().count()), (start.into(), 5));
    let xml = yearbook.ok(&["descriptions", "--dublin-core"]);
    assert!(
        xml.contains("<dc:title>École &lt;b&gt;&amp; lab</dc:title>")
            && xml.contains("<dc:subject>Lasers</dc:subject>")
    );
    assert!(!xml.contains("4417") && !xml.contains('\u{1}'));
    yearbook.fails(&["describe", "other.test", "--title", "x"], 2, "is no seed of the collection main");
    yearbook.ok(&["describe", "--description", "Two\n=lines"]);
    assert!(yearbook.ok(&["descriptions"]).contains(",\"Two\n'=lines\","));

    yearbook.ok(&["export", "--output", "all.wacz"]);
    let from_the_pages = yearbook.curate().get("/export/download?format=wacz").body;
    for package in [std::fs::read(yearbook.path("all.wacz")).unwrap(), from_the_pages] {
        let mut text = String::new();
        zip::ZipArchive::new(Cursor::new(package))
            .unwrap()
            .by_name("datapackage.json")
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
        let about: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(
            [&about["title"], &about["collections"][0]["seeds"][0]["subjects"]],
            [&json!("Faculty sites"), &json!(["Optics", "Lasers"])]
        );
        assert!(["4417", "Hush", "dead"].iter().all(|word| !text.contains(word)), "{text}");
    }
}

#[test]
fn readers_find_the_sites_that_they_can_see_by_their_descriptions() {
    let (site, yearbook) = described();
    let curator = yearbook.curate();
    let server = &curator.server;
    for (query, is_found) in [
        ("", true),
        ("q=ecol+teach", true),
        ("subject=optics", true),
        ("q=hush", false),
        ("q=4417", false),
        ("collection=other", false),
    ] {
        assert_eq!(server.get(&format!("/browse?{query}")).text().contains("/lab/"), is_found, "{query}");
    }
    for target in ["/browse", "/browse.csv", "/browse.xml"] {
        let shown = server.get(target).text();
        assert!(
            shown.contains("Lasers") && ["4417", "Hush", "/dead/"].iter().all(|word| !shown.contains(word)),
            "{shown}"
        );
    }
    assert!(!server.get("/browse").text().contains("<b>&"));

    let form = format!("/collections/main/descriptions?seed={}", site.url("/lab/"));
    curator.send(&form, &[("Title", "Optics laboratory")]).says(&["is saved", "ring 4417"]);
    let sheet = format!("Seed,Rights\n{},CC BY\n", site.url("/lab/"));
    curator.upload("/collections/main", &[("action", b"add"), ("file", sheet.as_bytes())]);
    server.get("/browse").says(&["Optics laboratory", "CC BY"]);
    curator.send("/collections/main", &[("action", "remove")]);
    curator.send("/collections", &[("action", "add"), ("addresses", &site.url("/lab/"))]);
    assert!(!yearbook.ok(&["descriptions"]).contains("Optics"));
}

#[test]
fn a_sheet_s_text_is_kept_as_it_was_typed_or_the_sheet_is_refused() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let (home, seed) = (site.page("/", prose(1)).url("/"), || yearbook.json(&["descriptions"])[0]["seeds"][0].clone());
    yearbook.file("old.csv", [b"URL,Title\n", home.as_bytes(), b",Caf\xe9\n"].concat());
    yearbook.fails(&["crawl", "--seeds", "old.csv"], 2, "save the sheet as CSV UTF-8");
    assert_eq!(yearbook.json(&["descriptions"]), json!([]));

    // The list itself is a sheet, and stays the place to edit.
    for title in ["First", "\"Hamlet\" project"] {
        let row = format!("{home},\"{}\",Drama,Poetry,'=1", title.replace('"', "\"\""));
        yearbook.write("seeds/main.txt", format!("URL,Title,Subject,Subject,Rights\nNotes: ask first,,,,\n{row}\n"));
        yearbook.ok(&["crawl"]);
        assert_eq!(
            ["title", "subjects", "rights"].map(|field| seed()[field].clone()),
            [json!(title), json!(["Drama", "Poetry"]), json!("=1")]
        );
    }
    yearbook.run(&["crawl", &site.url("/more")]);
    yearbook.write("seeds/other.txt", &home);
    yearbook.write("seeds/other.descriptions.json", "{");
    let shown = yearbook.serve(&[]).get("/browse.csv").text();
    assert!(shown.contains("Hamlet") && !shown.contains("other"), "{shown}");
}
