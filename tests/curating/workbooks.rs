//! Seed lists in Excel's format.

use std::process::Command;

use crate::support::files::{odt, zip};
use crate::support::{Site, Yearbook};

const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const MAIN: &str = "xmlns='http://schemas.openxmlformats.org/spreadsheetml/2006/main'";

/// Each sheet has its attributes, and its rows with `|` between cells.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let relation = |id: usize, kind: &str, target: &str| {
        format!("<Relationship Id='r{id}' Type='{OFFICE}/{kind}' Target='{target}'/>")
    };
    let relations = |inner: String| {
        format!(
            "<Relationships xmlns='http://schemas.openxmlformats.org/package/2006/relationships'>{inner}</Relationships>"
        )
    };
    let row = |(number, row): (usize, &str)| {
        let cell = |(column, text)| format!("<c r='{column}{number}' t='inlineStr'><is><t>{text}</t></is></c>");
        format!("<row r='{number}'>{}</row>", ('A'..).zip(row.split('|')).map(cell).collect::<String>())
    };
    let (mut files, mut tabs, mut targets) = (Vec::new(), String::new(), String::new());
    for (id, (attributes, rows)) in (1..).zip(sheets) {
        let rows: String = (1..).zip(rows.lines()).filter(|(_, row)| !row.is_empty()).map(row).collect();
        files.push((format!("xl/{id}.xml"), format!("<worksheet {MAIN}><sheetData>{rows}</sheetData></worksheet>")));
        tabs += &format!("<sheet {attributes} sheetId='{id}' r:id='r{id}'/>");
        targets += &relation(id, "worksheet", &format!("{id}.xml"));
    }
    files.extend(
        [
            (
                "[Content_Types].xml",
                "<Types xmlns='http://schemas.openxmlformats.org/package/2006/content-types'/>".into(),
            ),
            ("_rels/.rels", relations(relation(1, "officeDocument", "xl/workbook.xml"))),
            ("xl/_rels/workbook.xml.rels", relations(targets)),
            ("xl/workbook.xml", format!("<workbook {MAIN} xmlns:r='{OFFICE}'><sheets>{tabs}</sheets></workbook>")),
        ]
        .map(|(name, xml)| (name.into(), xml)),
    );
    zip(&files.iter().map(|(name, xml)| (&**name, xml.as_bytes())).collect::<Vec<_>>())
}

fn seeds(yearbook: &Yearbook) -> Vec<String> {
    yearbook.read("seeds/main.txt").lines().filter(|line| !line.starts_with('#')).map(String::from).collect()
}

#[test]
fn seeds_come_from_the_right_sheet_and_column_of_a_workbook() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let [physics, law, art, old] = ["/physics/", "/law/?a=1,2", "/art/", "/old/"].map(|path| site.url(path));
    site.page("/physics/", "physics").page("/law/?a=1,2", "law");
    let rows = format!("Our sites\n\nName|Note|Address\nΦυσική||{physics}\n\"Law|a, b|{law}");
    yearbook.file(
        "sites.xlsx",
        workbook(&[("name='Notes'", "Ask first"), ("name='Old' state='hidden'", &old), ("name='Sites'", &rows)]),
    );
    yearbook.ok(&["crawl", "--seeds", "sites.xlsx"]);
    assert_eq!(seeds(&yearbook), [&*physics, &law]);

    let file = workbook(&[("name='Closed'", &old), ("name='Seeds'", &art)]);
    let fields: [(&str, &[u8]); 4] = [("action", b"add"), ("collection", b"main"), ("addresses", b""), ("file", &file)];
    yearbook.curate().upload("/collections", &fields).says(&["3 seeds"]);
    assert_eq!(seeds(&yearbook), [physics, law, art]);
}

#[test]
fn a_workbook_that_cannot_be_taken_is_refused_with_the_reason() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let url = site.url("/");
    for (file, says) in [
        (workbook(&[("name='Now'", &url), ("name='Closed'", &url)]), "\"Now\" and \"Closed\" all hold web addresses"),
        (workbook(&[("name='Sites'", &format!("{url}\n\n\nto be decided"))]), "line 4"),
        (workbook(&[("name='Sites'", "Name|Address")]), "no visible sheet has a web address"),
        (workbook(&[("name='Sites'", &url)])[..200].to_vec(), "is damaged"),
        (odt(&url), "not an .xlsx workbook"),
        (b"\xd0\xcf\x11\xe0 of an older Excel".to_vec(), "save the list as .xlsx or as CSV"),
    ] {
        yearbook.file("sites.xlsx", file);
        yearbook.fails(&["crawl", "--seeds", "sites.xlsx"], 2, says);
    }
    assert!(site.asked().is_empty());
}

#[test]
#[ignore = "needs LibreOffice"]
fn a_workbook_that_libreoffice_saves_gives_its_addresses_or_its_links() {
    let site = Site::new();
    site.page("/", "home");
    let url = site.url("/");
    for cell in [url.clone(), format!("<a href='{url}'>Our site</a>")] {
        let yearbook = Yearbook::new();
        yearbook.file("sites.html", format!("<table><tr><td>Name<td>Site<tr><td>Physics<td>{cell}</table>"));
        let mut convert = Command::new("soffice");
        convert
            .current_dir(yearbook.path(""))
            .arg(format!("-env:UserInstallation=file://{}", yearbook.path("profile").display()));
        convert
            .args(["--headless", "--infilter=calc_HTML_WebQuery", "--convert-to", "xlsx", "sites.html"])
            .output()
            .unwrap();
        yearbook.ok(&["crawl", "--seeds", "sites.xlsx"]);
        assert_eq!(seeds(&yearbook), [&*url]);
    }
}
