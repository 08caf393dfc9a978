//! Memento and the CDX API.

use std::io::Read;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::client::request;
use crate::support::warcs::{archive_of, record, response};
use crate::support::{Reply, Yearbook};

fn fees() -> Yearbook {
    archive_of(&[
        ("fees", "2019-06-01", Reply::html("a")),
        ("fees", "2020-06-01", Reply::html("b").status(404)),
        ("fees", "2021-06-01", Reply::html("c")),
        ("fees/old", "2018-06-01", Reply::new("text/plain", "d")),
        ("feesx", "2018-06-01", Reply::html("e")),
    ])
}

#[test]
fn cdx_takes_pywbs_parameters() {
    let yearbook = fees();
    yearbook.import(
        &["http://news.campus.test/", "http://campus.test:8000/", "http://campusx.test/"]
            .map(|url| response(url, "2017-06-01", &Reply::html(url))),
    );
    let server = yearbook.serve(&[]);
    for (query, years) in [
        ("url=https://www.campus.test/fees", "19 20 21"),
        ("url=campus.test/fees&from=2020&to=2020", "20"),
        ("url=campus.test/fees&sort=reverse&limit=2", "21 20"),
        ("url=campus.test/fees&closest=20200801&sort=closest", "20 21 19"),
        ("url=campus.test/fees*", "19 20 21 18 18"),
        ("url=campus.test/fees/&matchType=prefix&filter=!=status:404", "19 21 18"),
        ("url=campus.test/x&matchType=host&filter=~url:.*s[/x]&filter=mime:html", "18"),
        ("url=*.campus.test&to=2017", "17 17"),
        ("url=campus.test/absent", ""),
        ("url=campus.test/fees*&collapse=urlkey", "19 18 18"),
        ("url=campus.test/fees&collapse=timestamp:3", "19 20"),
        ("url=campus.test/fees&collapse=statuscode&filter=!status:404", "19"),
        ("url=campus.test/fees*&collapse=urlkey&collapse=timestamp:4&sort=reverse", "18 19"),
        ("url=campus.test/fees&collapseTime=2", "19 20 21"),
        ("url=campus.test/fees*&collapseTime=2&filter=status:200", "19 18 18"),
        ("url=campus.test/absent&page=0", ""),
    ] {
        let listed = server.get(&format!("/cdx?{query}&fl=timestamp")).text();
        assert_eq!(listed.lines().map(|time| &time[2..4]).collect::<Vec<_>>().join(" "), years, "{query}");
    }
    assert!(server.get("/cdx?url=campus.test/fees").text().starts_with(
        "test,campus)/fees 20190601120000 {\"url\": \"http://campus.test/fees\", \"mime\": \"text/html\""
    ));
    for (query, says) in [
        ("", "url is needed"),
        ("url=a.test&fl=size", "not a field"),
        ("url=a.test&matchType=all", "matchType"),
        ("url=a.test&from=x", "not a date"),
        ("url=a.test&collapse=timestamp:x", "collapse cannot be"),
        ("url=a.test&collapseTime=0", "collapseTime cannot be"),
        ("url=a.test&page=-1", "page cannot be"),
        ("url=a.test&pageSize=0", "pageSize cannot be"),
        ("url=a.test&resolveRevisits=perhaps", "true or false"),
        ("url=campus.test/fees&page=18446744073709551615", "the last is 0"),
    ] {
        let answer = server.get(&format!("/cdx?{query}"));
        assert!(answer.status == 400 && answer.text().contains(says), "{query}");
    }

    // Another program can find the record from a line alone.
    let row: Value = serde_json::from_str(&server.get("/cdx?url=campus.test/fees/old&output=json").text()).unwrap();
    let [offset, length] = ["offset", "length"].map(|name| row[name].as_str().unwrap().parse::<usize>().unwrap());
    let (file, mut record) =
        (std::fs::read(yearbook.data.join("warcs").join(row["filename"].as_str().unwrap())).unwrap(), String::new());
    GzDecoder::new(&file[offset..offset + length]).read_to_string(&mut record).unwrap();
    assert!(record.contains("http://campus.test/fees/old") && record.ends_with("\r\n\r\nd\r\n\r\n"));
}

#[test]
fn cdx_lists_more_urls_than_one_batch_each_once() {
    let paths: Vec<String> = (0..700).map(|number| format!("p/{number}")).collect();
    let yearbook =
        archive_of(&paths.iter().map(|path| (path.as_str(), "2019-06-01", Reply::redirect("/"))).collect::<Vec<_>>());
    let listed = yearbook.serve(&[]).get("/cdx?url=campus.test/p/*&fl=urlkey").text();
    assert!(listed.lines().count() == 700 && listed.lines().is_sorted_by(|a, b| a < b));
}

#[test]
fn cdx_pages_add_up_to_the_whole_listing() {
    let paths: Vec<String> = (0..3100).map(|number| format!("p/{number}")).collect();
    let yearbook =
        archive_of(&paths.iter().map(|path| (path.as_str(), "2019-06-01", Reply::redirect("/"))).collect::<Vec<_>>());
    let server = yearbook.serve(&[]);
    let get = |rest: &str| server.get(&format!("/cdx?url=campus.test/p/*&fl=url&pageSize=1{rest}"));
    let count: Value = serde_json::from_str(&get("&showNumPages=true").text()).unwrap();
    assert_eq!(count, serde_json::json!({ "pages": 2, "pageSize": 1, "blocks": 2 }));
    let pages = ["&page=0", "&page=1"].map(|page| get(page).text());
    assert_eq!(pages.each_ref().map(|page| page.lines().count()), [3000, 100]);
    assert!(pages.concat() == get("").text());
    assert_eq!(get("&page=2").says(&["the last is 1"]).status, 400);
    assert!(server.get("/cdx?url=absent.test/*&showNumPages=true").text().contains("\"pages\":0"));
}

#[test]
fn cdx_resolves_a_revisit_to_an_original_that_the_reader_may_see() {
    let (yearbook, digest) = (Yearbook::new(), "WARC-Payload-Digest: sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5\r\n");
    let head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n";
    yearbook.import(&[
        response("http://campus.test/first", "2019-06-01", &Reply::html("abc")),
        record("revisit", "http://campus.test/copy", "2020-06-01T12:00:00Z", digest, head),
    ]);
    let server = yearbook.serve(&[]);
    let row = |rest: &str| {
        serde_json::from_str::<Value>(&server.get(&format!("/cdx?output=json&url=campus.test/{rest}")).text()).unwrap()
    };
    let (first, copy) = (row("first&resolveRevisits=true"), row("copy&resolveRevisits=true"));
    for field in ["length", "offset", "filename"] {
        assert_eq!((&copy[format!("orig.{field}")], &first[format!("orig.{field}")]), (&first[field], &"-".into()));
    }
    assert_eq!([&copy["mime"], &row("copy")["mime"]], ["text/html", "warc/revisit"]);
    assert!(row("copy").get("orig.offset").is_none());
    yearbook.ok(&["hide", "http://campus.test/first", "--reason", "asked"]);
    assert_eq!(row("copy&resolveRevisits=true")["orig.filename"], "-");
}

#[test]
fn cdx_lists_mementos_in_link_format() {
    let yearbook = fees();
    let server = yearbook.serve(&[]);
    let link = |year, day| {
        format!(
            "<{}/web/{year}0601120000/http://campus.test/fees>; rel=\"memento\"; datetime=\"{day}, 01 Jun {year} 12:00:00 GMT\"",
            server.origin
        )
    };
    for (rest, links) in
        [("", [link(2019, "Sat"), link(2020, "Mon")]), ("&sort=reverse", [link(2021, "Tue"), link(2020, "Mon")])]
    {
        let answer = server.get(&format!("/cdx?url=campus.test/fees&output=link&limit=2{rest}"));
        assert_eq!(
            (answer.header("content-type"), answer.text()),
            (Some("application/link-format"), links.join(",\n") + "\n")
        );
    }
}

#[test]
fn a_timegate_leads_to_a_memento_that_links_to_its_timemap() {
    let yearbook = fees();
    let server = yearbook.serve(&[]);
    let gate = |headers: &[(&str, &str)]| {
        request("GET", &format!("{}/web/http://campus.test/fees", server.origin), headers, "")
    };
    let negotiated = gate(&[("Accept-Datetime", "Sun, 01 Sep 2019 00:00:00 GMT")]);
    assert_eq!(
        (negotiated.status, negotiated.header("vary"), negotiated.header("memento-datetime")),
        (302, Some("accept-datetime"), None)
    );
    assert!(gate(&[]).header("location").unwrap().contains("/20210601120000/"));
    assert_eq!(gate(&[("Accept-Datetime", "2019")]).status, 400);

    let memento = request("GET", negotiated.header("location").unwrap(), &[], "");
    assert_eq!(memento.header("memento-datetime"), Some("Sat, 01 Jun 2019 12:00:00 GMT"));
    let links = memento.header("link").unwrap();
    assert!(links.starts_with("<http://campus.test/fees>; rel=\"original\""));
    let map = request("GET", links.rsplit('<').next().unwrap().split('>').next().unwrap(), &[], "");
    assert_eq!(map.header("content-type"), Some("application/link-format"));
    let relations: Vec<String> = map.text().lines().map(|line| line.split('"').nth(1).unwrap().into()).collect();
    assert_eq!(relations, ["original", "timegate", "self", "first memento", "memento", "last memento"]);
    assert_eq!(server.get("/web/timemap/json/campus.test/fees").text().lines().count(), 3);
    assert_eq!(server.get("/web/timemap/link/campus.test/absent").status, 404);
}
