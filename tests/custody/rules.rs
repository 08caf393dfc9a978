//! Rules add up, say what they did, and fail closed.

use std::fs;

use serde_json::{Value, json};

use crate::support::client::request;
use crate::support::program::column;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Site, Yearbook, until};

const MARKS: &str = "campus.test/marks";

fn campus() -> Yearbook {
    let pages = [("marks", "zymurgy"), ("mirror", "zymurgy"), ("marks/2019", "amber"), ("open", "beryl")];
    archive_of(&pages.map(|(path, word)| (path, "2019-06-01", Reply::html(word))))
}

fn soon() -> String {
    (chrono::Utc::now() + chrono::TimeDelta::seconds(4)).to_rfc3339()
}

#[test]
fn an_embargo_does_not_end_a_takedown_and_an_extension_holds_for_its_copies() {
    let yearbook = campus();
    yearbook.ok(&["hide", "campus.test/open", "--reason", "for good"]);
    let embargo = yearbook.run(&["hide", "campus.test/open", "--until", &soon(), "--reason", "x"]);
    assert!(
        embargo
            .out
            .contains("there already:\n  https://campus.test/open, captures of any date: hidden, because: for good")
    );
    assert!(embargo.err.contains("an earlier rule lasts longer"));
    yearbook.ok(&["hide", MARKS, "--copies", "--until", &soon(), "--reason", "x"]);
    yearbook.ok(&["hide", MARKS, "--until", "2999", "--reason", "x"]);
    yearbook.ok(&["hide", "campus.test/marks/2019", "--until", &soon(), "--reason", "x"]);
    until("the short embargoes are over", || yearbook.found(&["amber"]).len() == 1);
    assert_eq!(yearbook.found(&["zymurgy OR beryl"]), [""; 0]);
}

#[test]
fn an_embargo_is_shortened_only_by_the_same_order() {
    let yearbook = campus();
    let embargo = |until, reason, said| {
        yearbook.fails(&["hide", MARKS, "--copies", "--until", until, "--reason", reason], 0, said)
    };
    embargo("2999", "legal", "hidden until 2999");
    embargo("2998", "another party's", "lasts longer, and stays in force");
    assert!(yearbook.ok(&["rules"]).contains("legal") && !yearbook.ok(&["rules"]).contains("2998"));
    embargo("2997", "legal", "and so replaces that");
    assert!(!yearbook.ok(&["rules"]).contains("2999"));
}

#[test]
fn an_older_edition_of_the_rules_counts_as_their_loss() {
    let yearbook = campus();
    yearbook.ok(&["hide", "campus.test/open", "--reason", "x"]);
    let older = yearbook.read("custody/rules.json");
    yearbook.ok(&["hide", MARKS, "--reason", "x"]);
    yearbook.write("custody/rules.json", older);
    yearbook.fails(&["get", MARKS], 1, "lacks later rules");
    yearbook.ok(&["restore"]);
    yearbook.fails(&["get", MARKS], 1, "is not in the archive");

    // With no spare, as an earlier release leaves it, rules that were all lifted are no loss.
    [MARKS, "campus.test/open"].iter().for_each(|url| _ = yearbook.ok(&["unhide", url]));
    fs::remove_file(yearbook.data.join("rules.spare.json")).unwrap();
    assert_eq!(yearbook.ok(&["get", MARKS]), "zymurgy");
}

#[test]
fn lifting_one_rule_leaves_the_others() {
    let yearbook = campus();
    yearbook.ok(&["hide", MARKS, "--copies", "--reason", "x"]);
    yearbook.ok(&["hide", "campus.test/mirror", "--reason", "its own"]);
    yearbook.fails(&["unhide", "campus.test/mirror"], 0, "0 captures can be read; these rules cover it");
    yearbook.ok(&["hide", MARKS, "--until", "2999", "--reason", "x"]);
    let for_good = column(&yearbook.json(&["rules"])["takedowns"], "id").remove(0);
    yearbook.fails(&["unhide", MARKS, "--rule", &for_good], 0, "hidden until 2999");
    assert_eq!(yearbook.found(&["zymurgy"]), ["http://campus.test/mirror"]);
}

#[test]
fn messages_say_what_was_hidden_and_what_is_still_readable() {
    let yearbook = campus();
    yearbook.import(&[response("http://campus.test/web/2019/plan.html", "2019-06-01", &Reply::html("coral"))]);
    let hide = |url: &str| yearbook.run(&["hide", url, "--reason", "x"]).err;
    assert!(hide("campus.test/marsk").starts_with("no capture matches https://campus.test/marsk"));
    assert!(hide("campus.test/marks/").contains("1 URL below it, which https://campus.test/marks/* takes in"));
    for link in [
        "https://archive.campus.test/web/20190601120000/http://campus.test/open",
        "localhost:8081/web/2019mp_/campus.test/open",
        "/web/*/campus.test/open",
    ] {
        assert_eq!(hide(link), "1 capture: hidden\n");
        assert!(yearbook.found(&["beryl"]).is_empty());
        yearbook.ok(&["unhide", link]);
    }
    hide("campus.test/web/2019/plan.html");
    assert!(yearbook.found(&["coral"]).is_empty());
}

#[test]
fn the_api_refuses_what_it_would_ignore() {
    let yearbook = campus();
    let token = format!("Bearer {}", yearbook.ok(&["token", "add", "office", "--curator"]).trim());
    let server = yearbook.serve(&[]);
    let post = |body: Value| {
        let answer = request(
            "POST",
            &format!("{}/api/takedowns", server.origin),
            &[("Authorization", &token)],
            body.to_string(),
        );
        (answer.status, answer.text())
    };
    for (body, field) in [
        (json!({"url": MARKS, "reason": "x"}), "action"),
        (json!({"action": "release", "url": "campus.test", "reason": "x", "until": "2999"}), "until"),
        (json!({"action": "withhold", "url": "campus.test", "from": "2019"}), "from"),
        (json!({"action": "unhide", "url": MARKS, "copies": true}), "copies"),
        (json!({"action": "hide", "url": MARKS, "reason": "x", "rule": "1"}), "rule"),
    ] {
        let (status, text) = post(body);
        assert!(status == 400 && text.contains(field), "{text}");
    }
    assert_eq!(yearbook.json(&["rules"]), json!({"takedowns": [], "releases": []}));
    assert!(post(json!({"action": "hide", "url": MARKS, "reason": "x"})).1.contains("\"1 capture: hidden\""));
}

#[test]
fn the_page_searches_and_pages_its_rules_and_asks_before_it_lifts_one() {
    let yearbook = campus();
    yearbook.ok(&["hide", MARKS, "--copies", "--reason", "the oldest"]);
    yearbook.ok(&["release", "*", "--reason", "all"]);
    yearbook.ok(&["release", "campus.test", "--reason", "public"]);
    let mut rules = yearbook.json(&["rules"]);
    let model = rules["takedowns"][0].clone();
    for number in 0..260 {
        let mut rule = model.clone();
        (rule["urls"], rule["reason"]) = (json!({"url": format!("http://campus.test/p/{number}")}), "newer".into());
        rules["takedowns"].as_array_mut().unwrap().push(rule);
    }
    yearbook.write("custody/rules.json", rules.to_string());
    let curator = yearbook.curate();
    curator.get("/takedowns").says(&["261 rules", "p/259", "!1 other URL"]);
    curator.get("/takedowns?page=6").says(&["1 other URL", "campus.test/mirror (copy"]);
    let found = curator.get("/takedowns?q=https://www.campus.test/MIRROR");
    let asking = curator.get(&found.says(&["1 of 261 rules"]).all("class=\"button plain small\" href=\"([^\"]*)")[0]);
    let id =
        asking.says(&["Nothing is changed yet", "because: the oldest"]).all("name=\"rule\" value=\"(\\w+)").remove(0);

    let unhide = [("action", "unhide"), ("url", MARKS), ("rule", &id)];
    curator.send("/takedowns", &unhide).says(&["a reason is needed"]);
    assert!(yearbook.found(&["zymurgy"]).is_empty());
    curator
        .send("/takedowns", &[&unhide[..], &[("reason", "agreed")]].concat())
        .says(&["1 capture can be read", "260 rules"]);
    curator.send("/takedowns", &[&unhide[..], &[("reason", "agreed")]].concat()).says(&["The rule is lifted"]);
    curator.get("/takedowns?q=localhost/web/2019/http://campus.test/p/259").says(&["1 of 260 rules"]);
    let withhold = [("action", "withhold"), ("url", "campus.test")];
    curator.send("/takedowns", &withhold).says(&["a reason is needed", "Other rules, which stay *: released"]);
    curator.send("/takedowns", &[&withhold[..], &[("reason", "x")]].concat()).says(&["The release of * still opens"]);

    let hide = |url| curator.send("/takedowns", &[("action", "hide"), ("url", url), ("reason", "x")]);
    hide("campus.test/marsk").says(&["No capture matches"]);
    hide(MARKS)
        .says(&["1 capture: hidden", "Still readable: 1 capture with the same content at other URLs; 1 URL below it"]);
    curator
        .send("/takedowns", &[("url", MARKS)])
        .says(&["Rules that are there already", "Preview all that lies below it"]);
}

#[test]
fn lost_rules_close_the_archive_and_the_backup_until_one_command_brings_them_back() {
    for (content, also_lost) in [
        (None, &[][..]),
        (Some(""), &[]),
        (Some("{\"takedowns\": [], \"releases\": []}"), &[]),
        (Some("{\"takedowns\": [], \"releases\": []}"), &["data/rules.spare.json"]),
        (None, &["data/custody/audit.jsonl"]),
        (None, &["data/rules.spare.json"]),
        (Some("\0\0"), &["data/rules.spare.json", "data/custody/backups.json"]),
    ] {
        let (yearbook, case) = (campus(), format!("{content:?} {also_lost:?}"));
        yearbook.ok(&["hide", MARKS, "--copies", "--reason", "x"]);
        yearbook.ok(&["backup", "copy"]);
        yearbook.ok(&["hide", "campus.test/marks/2019", "--reason", "after the backup"]);
        let copied = fs::read(yearbook.path("copy/rules.json")).unwrap();
        let path = yearbook.data.join("custody/rules.json");
        content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content)).unwrap();
        also_lost.iter().for_each(|name| fs::remove_file(yearbook.path(name)).unwrap());

        for words in
            [&["get", MARKS][..], &["search", "beryl"], &["hide", "a.test", "--reason", "x"], &["backup", "copy"]]
        {
            yearbook.fails(words, 1, "run: yearbook restore");
        }
        assert!(
            yearbook.run(&["verify"]).out.contains("rules.json") && yearbook.ok(&["status"]).contains("rules.json")
        );
        let server = yearbook.serve(&[]);
        for target in ["/web/2019id_/campus.test/open", "/cdx?url=campus.test/*", "/api/search?q=beryl", "/healthz"] {
            assert_eq!(server.get(target).status, 503, "{case} {target}");
        }
        assert_eq!(fs::read(yearbook.path("copy/rules.json")).unwrap(), copied, "{case}");

        yearbook.fails(&["restore"], 0, "the rules are back");
        assert_eq!(yearbook.found(&["zymurgy OR amber OR beryl"]), ["http://campus.test/open"], "{case}");
        // The backup lacks the trail's last entry, and that loss stays on show.
        let verified = yearbook.run(&["verify"]);
        let has_lost_an_entry = also_lost.contains(&"data/custody/audit.jsonl");
        assert_eq!((verified.code, verified.out.contains("rules.json")), (i32::from(has_lost_an_entry), false));
    }
}

#[test]
fn a_crawl_goes_on_without_the_rules_and_a_server_writes_them_again() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", "<a href=/marks>home</a>").page("/marks", "zymurgy");
    yearbook.ok(&["erase", &site.url("/marks"), "--reason", "x", "--yes"]);
    fs::remove_file(yearbook.data.join("custody/rules.json")).unwrap();
    yearbook.ok(&["crawl", &site.origin]);
    yearbook.ok(&["restore"]);
    assert_eq!((yearbook.found(&["home"]).len(), yearbook.captures_of(&site.url("/marks")).len()), (1, 0));

    let _server = yearbook.serve(&[]);
    fs::remove_file(yearbook.data.join("custody/rules.json")).unwrap();
    yearbook.ok(&["verify"]);
    assert!(yearbook.read("custody/rules.json").contains("/marks"));
}

#[test]
fn a_dated_takedown_among_thousands_of_versions_leaves_search_whole() {
    let (yearbook, start) = (Yearbook::new(), chrono::NaiveDate::from_ymd_opt(2011, 1, 1).unwrap());
    let day = |(day, number): (chrono::NaiveDate, u32)| {
        response("http://campus.test/news", &day.to_string(), &Reply::html(format!("common issue{number}")))
    };
    yearbook.import(&start.iter_days().zip(0..2000).map(day).collect::<Vec<_>>());
    yearbook.ok(&["hide", "campus.test/news", "--from", "2011-06", "--to", "2011-06", "--reason", "x"]);
    assert_eq!(yearbook.json(&["search", "common"])["results"][0]["versions"], 1970);
    yearbook.ok(&["verify"]);
}
