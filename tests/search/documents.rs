//! Files are found by their words, and those that cannot be read by their names.

use std::fs;
use std::process::Command;

use super::{at, found_by};
use crate::support::files::{odt, pdf, zip};
use crate::support::program::column;
use crate::support::scans::{Page, pdf_of};
use crate::support::warcs::{archive_of, gzip, response};
use crate::support::{Reply, Yearbook, noise};

fn archive_of_files(files: impl IntoIterator<Item = (String, Reply)>) -> Yearbook {
    let yearbook = Yearbook::new();
    yearbook
        .import(&files.into_iter().map(|(path, reply)| response(&at(&path), "2019-06-01", &reply)).collect::<Vec<_>>());
    yearbook
}

#[test]
fn content_decides_how_a_file_is_read() {
    let named = Reply::new("text/html", gzip(&pdf("untitled", "invigilator")))
        .header("Content-Encoding", "gzip")
        .header("Content-Disposition", "attachment; filename*=UTF-8''Pr%C3%BCfung.pdf");
    let files = [
        ("rules.pdf", Reply::new("application/pdf", pdf("Leave", "sabbatical"))),
        ("copy", Reply::new("application/octet-stream", pdf("Leave", "sabbatical"))),
        ("get?id=7", named),
        ("minutes.pdf", Reply::new("application/pdf", odt("<t:p>quo<t:span>rum</t:span><t:tab/>R&amp;D</t:p>"))),
        ("letter.doc", Reply::new("application/msword", *br"{\rtf1 bursar\par}")),
        ("notes", Reply::new("application/octet-stream", "syllabus")),
    ];
    let yearbook = archive_of_files(files.map(|(path, reply)| (path.into(), reply)));
    for (query, title, kind) in [
        ("sabbatical", "Leave", "pdf"),
        ("invigilator", "Prüfung.pdf", "pdf"),
        ("quorum R&D", "minutes.pdf", "word"),
        ("bursar type:rtf", "letter.doc", "word"),
        ("syllabus", "notes", "text"),
    ] {
        let found = &yearbook.json(&["search", query])["results"];
        assert_eq!((column(found, "title"), column(found, "type")), (vec![title.into()], vec![kind.into()]), "{query}");
    }
    let rules = &yearbook.json(&["search", "registry sabbatical"])["results"][0];
    assert_eq!([&rules["author"], &rules["created"]], ["Registry", "2019-03-04"]);
    assert_eq!(rules["copies"].as_array().unwrap().len(), 1);
    assert_eq!(yearbook.json(&["unreadable"]), serde_json::json!([]));
}

#[test]
fn a_file_that_cannot_be_read_is_found_by_its_name_and_listed_with_the_reason() {
    let whole = odt("<t:p>minutes</t:p>");
    let files = [
        ("cut-budget.odt", whole[..whole.len() / 2].to_vec(), "it is damaged"),
        ("half-budget.odt", odt("<t:p>salvaged</t:p><t:p></wrong>"), "it is damaged"),
        ("noise-budget.pdf", [&b"%PDF-1.4\n"[..], &noise(1, 5000)].concat(), "it is damaged"),
        ("scan-budget.pdf", pdf("", ""), "it holds no text"),
        ("zero-budget.xls", vec![0; 100], "its content is not of a format"),
    ];
    let replies = files.clone().map(|(path, bytes, _)| (path.into(), Reply::new("application/octet-stream", bytes)));
    let yearbook = archive_of_files(replies.into_iter().chain([("after".into(), Reply::html("later"))]));
    let listed = yearbook.json(&["unreadable"]);
    assert_eq!(column(&listed, "url"), files.each_ref().map(|(path, ..)| at(path)));
    for (reason, (path, _, expected)) in column(&listed, "reason").iter().zip(&files) {
        assert!(reason.starts_with(expected), "{path}: {reason}");
    }
    assert_eq!(yearbook.found(&["budget"]).len(), files.len());
    assert_eq!((yearbook.found(&["salvaged"]), yearbook.found(&["later"])), (vec![at(files[1].0)], vec![at("after")]));
    assert!(yearbook.ok(&["status"]).contains("Not searchable in full: 5 files"));
}

#[test]
fn a_long_text_is_searched_to_the_limit_which_is_then_reported() {
    // Long words keep the test quick.
    let megabyte = format!("{} ", "x".repeat(1023)).repeat(1024);
    let text = format!("{}zymurgy {}beyond", megabyte.repeat(15), megabyte.repeat(2));
    let yearbook = archive_of_files([("book.txt".into(), Reply::new("text/plain; charset=utf-8", text))]);
    let found = &yearbook.json(&["search", "zymurgy -beyond"])["results"][0];
    assert!(found["snippet"].as_str().unwrap().contains("zymurgy"), "{found}");
    assert_eq!(found["problem"], "only its first 16 MB of text are searched");
}

#[test]
#[ignore = "needs LibreOffice"]
fn what_libreoffice_saves_is_found_in_each_format() {
    let (yearbook, mut records) = (Yearbook::new(), Vec::new());
    let cells = "<table:table><table:table-column table:number-columns-repeated='2'/><table:table-row>\
        <table:table-cell><text:p>medlar</text:p></table:table-cell>\
        <table:table-cell><text:p>WORDS</text:p></table:table-cell></table:table-row></table:table>";
    let slide = "<draw:page><draw:frame svg:width='20cm' svg:height='5cm'><draw:text-box>\
        <text:p>medlar</text:p><text:p>WORDS</text:p></draw:text-box></draw:frame></draw:page>";
    let kinds = [
        ("text", cells, "word", &["doc", "docx", "odt", "fodt", "rtf", "pdf"][..]),
        ("spreadsheet", cells, "excel", &["xls", "xlsx", "ods"]),
        ("presentation", slide, "powerpoint", &["ppt", "pptx", "odp"]),
    ];
    for (body, content, _, endings) in kinds {
        for ending in endings {
            let spaces = ["office", "text", "table", "meta", "draw:drawing", "svg:svg-compatible"].map(|name| {
                let (prefix, name) = name.split_once(':').unwrap_or((name, name));
                format!(" xmlns:{prefix}='urn:oasis:names:tc:opendocument:xmlns:{name}:1.0'")
            });
            let source = format!(
                "<?xml version='1.0'?><office:document{} xmlns:dc='http://purl.org/dc/elements/1.1/' office:version='1.2' \
                office:mimetype=\"application/vnd.oasis.opendocument.{body}\"><office:meta><dc:title>Règles ναι</dc:title>\
                <meta:initial-creator>Registry</meta:initial-creator></office:meta>\
                <office:body><office:{body}>{}</office:{body}></office:body></office:document>",
                spaces.concat(),
                content.replace("WORDS", &format!("hôpital βιβλιοθήκη расписание as{ending}"))
            );
            let source = yearbook.file(&format!("source.fod{}", &body[..1]), source);
            let folder = source.with_file_name("saved");
            let mut convert = Command::new("soffice");
            convert.arg(format!("-env:UserInstallation=file://{}", source.with_file_name("profile").display()));
            convert.args(["--headless", "--convert-to", ending, "--outdir"]).args([&folder, &source]).output().unwrap();
            let saved = fs::read(folder.join(format!("source.{ending}"))).unwrap();
            records.push(response(&at(&format!("{}", records.len())), "2019-06-01", &Reply::new("text/plain", saved)));
        }
    }
    yearbook.import(&records);
    for (kind, ending) in kinds.iter().flat_map(|(.., kind, endings)| endings.iter().map(|ending| (*kind, *ending))) {
        let found = yearbook.json(&["search", &format!("\"as{ending}\" medlar hopital βιβλιοθηκη расписания")]);
        let kind = if ending == "pdf" { ending } else { kind };
        assert_eq!(
            ["type", "title", "author"].map(|name| column(&found["results"], name).concat()),
            [kind, "Règles ναι", "Registry"],
            "{ending}"
        );
    }
    assert_eq!(yearbook.json(&["unreadable"]), serde_json::json!([]));
}

#[test]
#[ignore = "needs the Debian Reference in English, German and Japanese"]
fn real_books_are_found_by_words_near_their_ends() {
    let book = |language: &str| {
        let bytes = fs::read(format!("/usr/share/debian-reference/debian-reference.{language}.pdf")).unwrap();
        (language.into(), Reply::new("application/pdf", bytes))
    };
    let yearbook = archive_of_files(["en", "de", "ja"].map(book));
    let server = yearbook.serve(&[]);
    for (query, language) in
        [("\"Debian maze\" lang:en", "en"), ("Dokumentenformat lang:de", "de"), ("文書のフォーマット lang:ja", "ja")]
    {
        assert_eq!(found_by(&server, query), [language], "{query}");
    }
    assert_eq!(yearbook.json(&["unreadable"]), serde_json::json!([]));
}

#[test]
fn a_document_with_the_same_words_has_changed_and_its_empty_cells_show() {
    let sheet = |row: &str| {
        let xml = format!(
            "<worksheet xmlns='http://schemas.openxmlformats.org/spreadsheetml/2006/main'><sheetData><row r='1'><c r='A1'><v>1</v></c>{row}</row></sheetData></worksheet>"
        );
        let relation = |kind: &str, target: &str| {
            format!(
                "<Relationships xmlns='http://schemas.openxmlformats.org/package/2006/relationships'><Relationship Id='r' Type='http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}' Target='{target}'/></Relationships>"
            )
        };
        zip(&[
            ("[Content_Types].xml", b"<Types xmlns='http://schemas.openxmlformats.org/package/2006/content-types'/>"),
            ("_rels/.rels", relation("officeDocument", "xl/workbook.xml").as_bytes()),
            ("xl/_rels/workbook.xml.rels", relation("worksheet", "sheet.xml").as_bytes()),
            ("xl/workbook.xml", b"<workbook xmlns='http://schemas.openxmlformats.org/spreadsheetml/2006/main' xmlns:r='http://schemas.openxmlformats.org/officeDocument/2006/relationships'><sheets><sheet name='Fees' sheetId='1' r:id='r'/></sheets></workbook>"),
            ("xl/sheet.xml", xml.as_bytes()),
        ])
    };
    let table = |cells: [&str; 2]| {
        let row = |cells: &[&str]| {
            cells.iter().map(|cell| format!("<t:table-cell><t:p>{cell}</t:p></t:table-cell>")).collect::<String>()
        };
        odt(&[row(&["Course", "Home", "Overseas"]), row(&["1", cells[0], cells[1]])]
            .map(|row| format!("<t:table-row>{row}</t:table-row>"))
            .concat())
    };
    let files = [
        ("fees.xlsx", ["B1", "C1"].map(|cell| sheet(&format!("<c r='{cell}'><v>9250</v></c>")))),
        ("fees.odt", [["9250", ""], ["", "9250"]].map(table)),
        ("rents.pdf", ["%120\n", "%185\n"].map(|picture| [pdf("Rents", "See the picture"), picture.into()].concat())),
    ];
    let yearbook = Yearbook::new();
    for (name, editions) in files {
        let captures = editions.into_iter().zip(["2025-01-01", "2025-02-01"]);
        yearbook.import(&Vec::from_iter(
            captures.map(|(bytes, day)| response(&at(name), day, &Reply::new("application/octet-stream", bytes))),
        ));
        assert_eq!(column(&yearbook.json(&["captures", &at(name)]), "change"), ["first", "changed"], "{name}");
    }
    let server = yearbook.serve(&[]);
    server.get(&format!("/changes?url={}&from=2025-01&to=2025-02", at(""))).says(&[
        "fees.xlsx",
        "fees.odt",
        "rents.pdf",
    ]);
    let difference = |name| {
        let output = yearbook.run(&["diff", &at(name), "2025-01", "2025-02"]);
        output.out + &output.err
    };
    assert!(difference("rents.pdf").contains("The files differ, though their words are the same"));
    for name in ["fees.xlsx", "fees.odt"] {
        assert!(difference(name).contains("(empty)"), "{}", difference(name));
        server.get(&format!("/evidence?url={}&on=2025-02", at(name))).says(&["1 | (empty) | 9250"]);
    }
}

#[test]
fn a_result_in_a_pdf_opens_at_its_page() {
    let pages =
        ["Statutes of the college", "", "Examinations are held in June", "Sabbaticals need a vote", "A vote in June"];
    let pdf = pdf_of(&pages.map(|text| Page { text: text.into(), picture: None }));
    let yearbook = archive_of(&[("rules.pdf", "2020-01-10", Reply::new("application/pdf", pdf))]);
    let server = yearbook.serve(&[]);
    let page = |query| super::answer(&server, query, "")["results"][0]["page"].clone();
    assert_eq!(["statutes", "held", "sabbatical vote", "june vote"].map(page), [1, 3, 4, 5]);
    let shown = server.get("/search?q=held").text();
    assert!(shown.contains("/rules.pdf#page=3\"") && shown.contains("Opens page 3 of"), "{shown}");
    assert!(yearbook.ok(&["search", "held"]).contains("on page 3:"));
}
