//! `hide`, `unhide` and embargoes, on every way out.

use crate::support::files::picture;
use crate::support::program::{Server, column};
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Site, Yearbook, until};

const SECRET: &str = "http://campus.test/marks/secret";

fn campus() -> Yearbook {
    let marks = "<html lang=fr><title>Marks</title>zymurgy <a href=/b>bursary</a><img src=/class.bmp alt=pupils>";
    archive_of(&[
        ("marks/secret", "2019-06-01", Reply::html(marks)),
        ("marks/secret.bmp", "2019-06-01", picture(80, 1)),
        ("class.bmp", "2019-06-01", picture(80, 2)),
        ("open", "2020-06-01", Reply::html("Marks for all <img src=/marks/secret.bmp>")),
        ("a", "2020-06-01", Reply::html("bursary one")),
        ("b", "2020-06-01", Reply::html("bursary one two")),
    ])
}

/// The ways by which anything of the secret page or picture shows.
fn traces(yearbook: &Yearbook, server: &Server) -> Vec<String> {
    let pages = [
        ("/web/2019id_/campus.test/marks/secret", "zymurgy"),
        ("/web/2019mp_/https://www.campus.test/marks/%53ecret/?x=1", "zymurgy"),
        ("/web/2019/campus.test/marks/secret", "<iframe"),
        ("/web/*/campus.test/*", "secret"),
        ("/web/2019/campus.test/marks/s", "secret"),
        ("/web/timemap/link/campus.test/marks/secret", "datetime"),
        ("/cdx?url=campus.test&matchType=domain", "secret"),
        ("/api/search?q=zymurgy", "Marks"),
        ("/api/search?q=marks", "\"total\":3"),
        ("/api/search?q=marks", "\"value\":\"fr\""),
        ("/api/search?q=zymurgi+OR+bursery", "zymurgy"),
        ("/api/search?q=all", "thumbnail"),
        ("/api/search?q=pupils+type:image", "class.bmp"),
        ("/api/search?q=bursary+-zymurgy", "\"results\":[{\"url\":\"http://campus.test/b\""),
    ];
    let commands = [
        (&["get", SECRET][..], "zymurgy"),
        (&["captures", SECRET], "2019"),
        (&["export", "--format", "csv", "--output", "-"], "secret"),
        (&["export", "zymurgy", "--format", "cdxj", "--output", "-"], "secret"),
        (&["export", "campus.test/open", "--resources", "--format", "wacz", "--output", "-"], "secret"),
    ];
    let on_pages = pages
        .iter()
        .filter(|(target, sign)| server.get(target).text().contains(sign))
        .map(|(target, _)| target.to_string());
    on_pages
        .chain(
            commands
                .iter()
                .filter(|(words, sign)| yearbook.run(words).out.contains(sign))
                .map(|(words, _)| words.join(" ")),
        )
        .collect()
}

#[test]
fn a_takedown_holds_on_every_way_out_until_it_is_lifted() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    let all = traces(&yearbook, &server);
    assert_eq!(all.len(), 19, "{all:#?}");
    assert!(
        yearbook
            .ok(&["hide", "campus.test/marks/*", "--dry-run"])
            .contains("2019-06-01T12:00:00Z  200  http://campus.test/marks/secret.bmp")
    );
    assert_eq!(traces(&yearbook, &server), all);

    yearbook.ok(&["hide", "campus.test/marks/*", "--reason", "names\npupils"]);
    assert_eq!(traces(&yearbook, &server), [""; 0]);
    assert!(yearbook.ok(&["explain", SECRET]).contains("is taken down"));
    yearbook.fails(&["unhide", SECRET], 1, "these rules cover it:\n  https://campus.test/marks/*");
    yearbook.ok(&["unhide", "http://www.campus.test/marks/*", "--reason", "agreed"]);
    assert_eq!(traces(&yearbook, &server), all);

    let trail = yearbook.json(&["audit"]);
    assert_eq!(
        ["action", "reason"].map(|name| column(&trail, name)),
        [["import", "hide", "unhide"], ["", "names\npupils", "agreed"]]
    );
    assert!(column(&trail, "by")[1].contains("shell") && yearbook.ok(&["audit"]).lines().count() == 3);
}

#[test]
fn a_period_hides_only_its_captures_and_their_dates() {
    let years = [("2018", "plain"), ("2019", "plain"), ("2020", "rude"), ("2021", "plain")];
    let yearbook = Yearbook::new();
    yearbook.import(&years.map(|(year, word)| response(SECRET, &format!("{year}-06-01"), &Reply::html(word))));
    assert!(
        yearbook
            .ok(&["hide", SECRET, "--from", "2020", "--reason", "x"])
            .contains("outside the period, which stays:\n  2018")
    );
    let hit = &yearbook.json(&["search", "plain OR rude"])["results"][0];
    assert_eq!(
        (&hit["timestamp"], &hit["versions"], hit["runs"].as_array().unwrap().len()),
        (&"20190601120000".into(), &1.into(), 1)
    );
    assert!(hit["went"].is_null() && yearbook.found(&["rude"]).is_empty());
    assert_eq!(yearbook.ok(&["get", SECRET, "--at", "2020"]), "plain");
    yearbook.ok(&["hide", SECRET, "--from", "2021", "--to", "2021", "--reason", "y"]);
    yearbook.ok(&["unhide", SECRET, "--from", "2020"]);
    assert_eq!(column(&yearbook.json(&["rules"])["takedowns"], "reason"), ["y"]);
}

#[test]
fn copies_are_listed_and_taken_in_for_as_long_as_they_had_the_content() {
    let yearbook = archive_of(&[
        ("marks/secret", "2019-06-01", Reply::html("<p>zymurgy")),
        ("bytes", "2019-06-01", Reply::html("<p>zymurgy")),
        ("text", "2019-06-01", Reply::html("<div>zymurgy</div>")),
        ("text", "2020-06-01", Reply::html("harmless")),
    ]);
    assert_eq!(
        column(&yearbook.json(&["hide", SECRET, "--reason", "x"])["copies"], "url"),
        ["http://campus.test/bytes", "http://campus.test/text"]
    );
    assert_eq!(yearbook.found(&["zymurgy"]).len(), 1);
    yearbook.ok(&["hide", SECRET, "--reason", "x", "--copies"]);
    assert_eq!(yearbook.found(&["zymurgy OR harmless"]), ["http://campus.test/text"]);
    yearbook.ok(&["unhide", SECRET]);
    assert_eq!(yearbook.json(&["rules"])["takedowns"], serde_json::json!([]));
}

#[test]
fn an_embargo_ends_by_itself() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    yearbook.fails(&["hide", SECRET, "--reason", "x", "--until", "2020"], 2, "has begun already");
    yearbook.ok(&["hide", SECRET, "--reason", "x", "--until", "2999"]);
    let is_found = || server.get("/api/search?q=zymurgy").text().contains("Marks");
    assert!(!is_found());
    let soon = (chrono::Utc::now() + chrono::TimeDelta::seconds(5)).to_rfc3339();
    yearbook.ok(&["hide", SECRET, "--reason", "x", "--until", &soon]);
    until("it shows again", is_found);
}

#[test]
fn reports_do_not_name_what_is_hidden_and_damaged_rules_open_nothing() {
    let site = Site::new();
    site.page("/", "<a href=/private/jones>a</a><a href=/private/other>b</a>")
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /private"));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    yearbook.ok(&["hide", &site.url("/private/jones"), "--reason", "x"]);
    let report = yearbook.ok(&["report", "--json"]);
    assert!(report.contains("other") && !report.contains("jones"));
    yearbook.write("custody/rules.json", "{");
    yearbook.fails(&["search", "a"], 1, "rules.json");
}
