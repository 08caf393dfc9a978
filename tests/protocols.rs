//! Memento and the CDX API.

use std::io::Read;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::client::request;
use crate::support::warcs::{archive_of, response};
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
