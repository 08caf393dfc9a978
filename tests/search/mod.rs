//! Search and `get`, over histories that are imported with their dates.

mod broad;
mod compounds;
mod documents;
mod histories;
mod languages;
mod link_header;
mod moves;
mod obstacles;
mod one_history;
mod pieces;
mod questions;
mod ranking;
mod results;
mod shown;
mod templates;
mod variants;

use crate::support::program::{Server, column};
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook};

fn at(path: &str) -> String {
    format!("http://campus.test/{path}")
}

/// The API's answer. `more` are further parameters, each after an `&`.
fn answer(server: &Server, query: &str, more: &str) -> serde_json::Value {
    let query: String = url::form_urlencoded::byte_serialize(query.as_bytes()).collect();
    let answer = serde_json::from_slice(&server.get(&format!("/api/search?q={query}{more}")).body).unwrap();
    crate::support::opensearch::check_engine(&answer);
    answer
}

/// The last part of each URL that the API finds, best first.
fn found_by(server: &Server, query: &str) -> Vec<String> {
    column(&answer(server, query, "")["results"], "url")
        .iter()
        .map(|url| url.rsplit('/').next().unwrap().into())
        .collect()
}

/// The same for the partial matches, each with the words that it lacks.
fn near(server: &Server, query: &str, more: &str) -> Vec<String> {
    let line = |hit: &serde_json::Value| {
        let lacks: Vec<&str> = hit["lacks"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        format!("{} lacks {}", hit["url"].as_str().unwrap().rsplit('/').next().unwrap(), lacks.join(", "))
    };
    answer(server, query, more)["near"].as_array().unwrap().iter().map(line).collect()
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

fn fees_history() -> Yearbook {
    let (yearbook, fees) = (Yearbook::with("[storage]\nshard_size = '1kB'"), at("fees"));
    let text =
        |words: &str, token: u32| Reply::html(format!("<title>Fees</title><input value={token}><p>Tuition is {words}"));
    let cut = record("response", &fees, "2016-06-01T00:00:00Z", "WARC-Truncated: time\r\n", &text("cut", 0).to_bytes());
    yearbook.import(&[
        response(&fees, "2018-06-01", &text("florins", 3)),
        response(&fees, "2020-06-01", &Reply::html("Gone florins").status(404)),
    ]);
    yearbook.import(&[
        response(&fees, "2014-06-01", &text("guilders", 2)),
        response(&fees, "2015-06-01", &Reply::html("Busy").status(503)),
        cut,
    ]);
    yearbook.import(&[
        response(&fees, "2010-06-01", &text("florins", 0)),
        response(&fees, "2012-06-01", &text("florins", 1)),
    ]);
    yearbook
}

#[test]
fn a_page_matches_the_periods_in_which_it_had_the_words() {
    let yearbook = fees_history();
    let years = |word: &str| {
        let matches =
            |year: &u32| !yearbook.found(&[word, "--from", &year.to_string(), "--to", &year.to_string()]).is_empty();
        (2009..2022).filter(matches).collect::<Vec<_>>()
    };
    assert_eq!(years("florins"), [2010, 2011, 2012, 2013, 2018, 2019]);
    assert_eq!(years("guilders"), [2014, 2015, 2016, 2017]);
    assert_eq!(yearbook.found(&["gone OR busy OR cut"]), [""; 0]);

    let found = yearbook.json(&["search", "tuition"]);
    assert_eq!((&found["total"], &found["results"][0]["versions"]), (&1.into(), &2.into()));
    assert_eq!(found["results"][0]["snippet"], "Tuition is florins");
    let timestamp = |words: &[&str]| column(&yearbook.json(&[&["search"], words].concat())["results"], "timestamp");
    assert_eq!(timestamp(&["tuition"]), ["20180601120000"]);
    assert_eq!(timestamp(&["tuition", "--to", "2013"]), ["20120601120000"]);
    assert_eq!(timestamp(&["guilders"]), ["20140601120000"]);
}

#[test]
fn get_reports_what_a_page_said_then_and_whether_that_changed() {
    let yearbook = fees_history();
    for (date, says, next) in [
        ("2011", "florins", "2012-06-01 12:00:00 UTC, has the same text"),
        ("2014-05", "florins", "differs"),
        ("2017", "guilders", "differs"),
    ] {
        let output = yearbook.run(&["get", "https://www.campus.test/fees", "--at", date]);
        assert!(output.out.ends_with(says) && output.err.contains(next), "{date}: {}", output.err);
    }
    yearbook.fails(&["get", &at("fees"), "--at", "2009"], 1, "first captured later, on 2010-06-01");
    yearbook.fails(&["get", &at("other")], 1, "is not in the archive");
}

#[test]
fn a_url_gets_its_own_captures_before_those_of_other_spellings() {
    let yearbook = Yearbook::new();
    yearbook.import(&[
        response(&at("Plan"), "2019-06-01", &Reply::html("upper")),
        response(&at("plan"), "2019-06-01", &Reply::html("lower")),
        response("https://www.campus.test/plan", "2019-06-02", &Reply::html("another site")),
        response(&at("dir"), "2019-06-01", &Reply::redirect("/dir/")),
        response(&at("dir/"), "2019-06-01", &Reply::html("folder")),
        response(&at("moved"), "2010-06-01", &Reply::html("before https")),
        response("https://campus.test/moved", "2020-06-01", &Reply::html("after https")),
        response(&at("doc"), "2019-06-01", &Reply::html("while it was a file")),
        response(&at("doc/"), "2019-06-02", &Reply::html("not yet").status(404)),
        response(&at("doc"), "2020-06-01", &Reply::redirect("/doc/")),
        response(&at("doc/"), "2020-06-01", &Reply::html("now a folder")),
        response(&at("old"), "2018-06-01", &Reply::redirect("/plan")),
        response(&at("old"), "2019-06-01", &Reply::redirect("/Plan")),
    ]);
    for (path, says) in
        [("Plan", "upper"), ("plan", "lower"), ("dir", "folder"), ("moved", "after https"), ("old", "upper")]
    {
        assert_eq!(yearbook.ok(&["get", &at(path)]), says);
    }
    assert_eq!(yearbook.ok(&["get", "https://campus.test/moved", "--at", "2015"]), "before https");
    assert_eq!(yearbook.ok(&["get", &at("doc"), "--at", "2019"]), "while it was a file");
    assert_eq!(yearbook.ok(&["get", &at("doc")]), "now a folder");
    assert_eq!(yearbook.found(&["file", "--removed", "--from", "2020"]), [at("doc")]);
    assert_eq!(column(&yearbook.json(&["captures", &at("old")]), "change"), ["first", "changed"]);
}

#[test]
fn queries_find_and_rank_the_same_in_one_shard_and_in_many() {
    let pages = [
        (at("about"), Reply::html("<title>Marine biology</title>The department.")),
        (
            at("list"),
            Reply::html(
                "<title>Courses</title>We teach history, law, marine biology and much else. <script>worm</script>",
            ),
        ),
        (
            "http://news.campus.test/worm".into(),
            Reply::html("<title>News</title>Biology of the marine worm, at the Hôpital."),
        ),
        (at("greek"), Reply::new("text/html; charset=iso-8859-7", *b"\xc7 \xf3\xf7\xef\xeb\xde")),
        (at("docs/"), Reply::html("twin 图书馆")),
        (at("docs/index.html"), Reply::html("<b>twin</b> 图书馆")),
    ];
    for shard_size in ["1GB", "1kB"] {
        let yearbook = Yearbook::with(&format!("[storage]\nshard_size = '{shard_size}'"));
        yearbook.import(&pages.each_ref().map(|(url, reply)| response(url, "2019-06-01", reply)));
        for (query, expected) in [
            ("marine biology", &[0, 1, 2][..]),
            ("\"marine biology\"", &[0, 1]),
            ("worm", &[2]),
            ("marine -worm -title:courses", &[0]),
            ("(hopital OR law) host:news.campus.test", &[2]),
            ("-marine -twin", &[3]),
            ("ΣΧΟΛΗ", &[3]),
            ("图书", &[4]),
            ("url:about", &[0]),
            ("\"(:", &[]),
        ] {
            assert_eq!(
                yearbook.found(&["--", query]),
                expected.iter().map(|&page| pages[page].0.as_str()).collect::<Vec<_>>(),
                "{query}"
            );
        }
        assert_eq!(yearbook.json(&["search", "twin"])["results"][0]["copies"][0], pages[5].0);
    }
}
