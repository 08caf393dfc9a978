//! The evidence sheet and its WACZ.

use std::io::{Cursor, Read, Seek, SeekFrom};

use flate2::read::GzDecoder;

use crate::support::warcs::{archive_of, flip_a_bit};
use crate::support::{Reply, Site, Yearbook};

#[test]
fn the_sheet_leads_to_the_very_bytes_and_notices_damage() {
    let site = Site::new();
    let page = "<title>Fees</title><link rel=stylesheet href=/s.css><img src=/none.png><p>ten florins";
    site.page("/", page)
        .put("/s.css", Reply::new("text/css", "p { background: url(/i.svg) }"))
        .put("/i.svg", Reply::new("image/svg+xml", "<svg/>"));
    let yearbook = Yearbook::with("[institution]\nname = 'Campus <U>'");
    yearbook.ok(&["crawl", &site.origin]);
    yearbook.ok(&["crawl"]);
    let server = yearbook.serve(&[]);
    let target = format!("/evidence?url={}&on=today", site.url("/"));
    let sheet = server.get(&target);
    sheet.says(&[
        "what this address said on ",
        "There is no later capture",
        "the content agrees with its digests",
        "the same, byte for byte",
        "That record is a revisit",
        "refer to 3 other files, and the archive lacks 1",
        &format!("Campus &#60;U&#62; web archive, {}/web/", server.origin),
        "ten florins",
    ]);
    assert_eq!(
        sheet.all("id=\"sha256\">(\\w+)"),
        [yearbook_formats::digest::Sha256::of(page.as_bytes()).unwrap().hex()]
    );
    let [files, offsets, checksums] =
        ["WARC file", "Offset", "SHA-256 of the file"].map(|name| sheet.all(&format!("{name}</dt><dd><code>([^<]*)")));
    for (place, kind) in ["revisit", "response"].into_iter().enumerate() {
        let (mut file, mut record) =
            (std::fs::File::open(yearbook.data.join("warcs").join(&files[place])).unwrap(), String::new());
        assert_eq!(yearbook_formats::digest::Sha256::of(&file).unwrap().hex(), checksums[place]);
        file.seek(SeekFrom::Start(offsets[place].parse().unwrap())).unwrap();
        GzDecoder::new(file).read_to_string(&mut record).unwrap();
        assert!(
            record.contains(&format!("WARC-Type: {kind}")) && record.contains(page) == (kind == "response"),
            "{record}"
        );
    }

    let wacz = &sheet.all("id=\"wacz\" class=\"button plain\" href=\"([^\"]*)")[0];
    let mut index = String::new();
    zip::ZipArchive::new(Cursor::new(server.get(wacz).body))
        .unwrap()
        .by_name("indexes/index.cdx")
        .unwrap()
        .read_to_string(&mut index)
        .unwrap();
    assert!(
        ["/", "/s.css", "/i.svg"].iter().all(|path| index.contains(&format!("\"{}\"", site.url(path))))
            && !index.contains("robots"),
        "{index}"
    );
    assert_eq!(
        server.get(&format!("/evidence?url={}&on=1999", site.url("/"))).says(&["was first captured later"]).status,
        404
    );

    flip_a_bit(&yearbook.data.join("warcs").join(&files[1]), offsets[1].parse::<u64>().unwrap() + 400);
    server.get(&target).says(&["Do not rely on this capture", "!agrees with its digests", "!ten florins"]);
    assert!(!server.get(wacz).whole);
}

#[test]
fn the_sheet_lists_what_was_inconclusive_and_speaks_only_of_the_past() {
    let (page, busy) = (|| Reply::html("<p>Rent 100 <img src=/map.png?v=2>"), || Reply::html("Busy").status(503));
    let yearbook = archive_of(&[
        ("", "2021-01-01", page()),
        ("map.png?v=1", "2021-01-01", crate::support::files::picture(8, 0)),
        ("", "2021-02-01", busy()),
        ("", "2021-03-01", page()),
        ("", "2021-04-01", busy()),
        ("", "2021-05-01", Reply::html("<p>Rent 120")),
        ("", "2021-06-01", busy()),
    ]);
    let server = yearbook.serve(&[]);
    server.get("/evidence?url=campus.test&on=2021-04-20").says(&[
        "ignores 1 later capture",
        "1 February 2021, 12:00:00 UTC: it gave an inconclusive response",
        "1 April 2021, 12:00:00 UTC: it gave an inconclusive response",
        "!June",
        "Captured as http://campus.test/map.png?v=1",
        "!Missing",
    ]);
    for address in ["/evidence", "/evidence.wacz"] {
        assert_eq!(server.get(&format!("{address}?url=campus.test&on=2999")).says(&["in the future"]).status, 400);
    }
    let this_year = &yearbook_formats::time::Timestamp::now().day()[..4];
    server.get(&format!("/evidence?url=campus.test&on={this_year}")).says(&["so far in", "!at the end of"]);
}
