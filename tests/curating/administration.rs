//! Accounts, releases and storage.

use crate::support::Reply;
use crate::support::session::post;
use crate::support::warcs::archive_of;

#[test]
fn accounts_and_tokens_are_made_changed_and_removed() {
    let yearbook = archive_of(&[("", "2019-06-01", Reply::html("home"))]);
    let curator = yearbook.curate();
    let send = |action, kind, name, password| {
        curator.send("/accounts", &[("action", action), ("kind", kind), ("name", name), ("password", password)])
    };
    let signs_in = |password: &str| {
        post(&curator.server, "/account", "", &format!("name=clerk&password={password}")).status == 303
    };

    send("add", "user", "clerk", "short").says(&["at least 10 characters"]);
    let made_up = &send("add", "user", "Clerk", "").all("id=\"secret\">([^<]*)")[0];
    assert!(signs_in(made_up));
    send("password", "user", "clerk", "typed-by-hand").says(&["The password is changed", "!typed-by-hand"]);
    assert!(signs_in("typed-by-hand") && !signs_in(made_up));
    send("remove", "user", "Curator", "").says(&["only another curator"]);
    send("remove", "user", "clerk", "").says(&["token was removed", "!clerk"]);

    let token = format!("Bearer {}", send("add", "token", "feed", "").all("id=\"secret\">([^<]*)")[0]);
    let status = |target| curator.server.get_with(target, &[("Authorization", &token)]).status;
    assert_eq!([status("/changes.atom?url=campus.test"), status("/accounts")], [200, 403]);
    curator.get("/audit?q=token").says(&["token add feed", "!clerk"]);
}

#[test]
fn a_release_and_an_embargo_are_previewed_first() {
    let yearbook =
        archive_of(&[("", "2019-06-01", Reply::html("home")), ("thesis", "2019-06-01", Reply::html("thesis"))]);
    yearbook.configure("[access]\nreaders = 'anyone'");
    let curator = yearbook.curate();
    let is_public = |path: &str| curator.server.get(&format!("/web/2019/campus.test/{path}")).status == 200;
    let embargo = [("url", "campus.test/thesis"), ("until", "1 June 2999"), ("reason", "a patent")];
    curator.send("/takedowns", &embargo).says(&["Nothing is changed yet", "would hide 1 capture"]);
    curator
        .send("/takedowns", &[&embargo[..], &[("action", "hide")]].concat())
        .says(&["hidden until 2999-06-01", "a patent"]);

    curator.get("/takedowns?release=other.test").says(&["No capture would be opened"]);
    curator.get("/takedowns?release=*.test").says(&["It would open 1 URL", "!thesis"]);
    assert!(!is_public(""));
    curator
        .send("/takedowns", &[("action", "release"), ("url", "*.test"), ("reason", "public")])
        .says(&["The hosts are released"]);
    assert!(is_public("") && !is_public("thesis"));
}

#[test]
fn storage_shows_the_ledger_and_a_truncated_or_missing_file() {
    let yearbook = archive_of(&[("", "2019-06-01", Reply::html("home")), ("a", "2019-06-01", Reply::html("a"))]);
    let (curator, warc) = (yearbook.curate(), &yearbook.warcs()[0]);
    let name = warc.file_name().unwrap().to_string_lossy();
    curator.get("/storage").says(&["2 captures, 2 versions", "Shard 1 Open", &format!("{name} Sealed"), "100% 2 1"]);
    yearbook.write("crawls/earlier/crawl.log", vec![b'\n'; 3_000_000]);
    std::fs::write(warc, &std::fs::read(warc).unwrap()[..30]).unwrap();
    let truncated =
        [&format!("{name} Truncated 30 B"), "is shorter than when it was indexed", "MB of crawl logs", "!%"];
    curator.get("/storage").says(&truncated);
    let status_says = |phrases: &[&str]| {
        let status = yearbook.ok(&["status"]).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(phrases.iter().all(|phrase| status.contains(phrase)) && !status.contains('%'), "{status}");
    };
    status_says(&["truncated 30 B", &format!("Attention: {name} is shorter"), "Crawl logs and queues: 3.0 MB"]);
    std::fs::write(warc, "").unwrap();
    status_says(&["truncated 0 B", &format!("Attention: {name} is shorter")]);
    std::fs::remove_file(warc).unwrap();
    curator.get("/storage").says(&[&format!("{name} Missing"), &format!("{name} is missing"), "!`"]);
    status_says(&[&format!("Attention: {name} is missing")]);
}

#[test]
fn the_first_page_says_where_the_first_curator_s_link_is_until_there_is_one() {
    for words in [&[][..], &["--staff-only"]] {
        let yearbook = crate::support::Yearbook::new();
        let server = yearbook.serve(words);
        let key = server.process.said().split_once("?key=").unwrap().1[..32].to_owned();
        let first_page = || {
            let home = server.get_with("/", &[("Accept", "text/html")]);
            home.header("location").map(|target| server.get(target)).unwrap_or(home).text()
        };
        assert!(first_page().contains("The link that makes the first curator") && !first_page().contains(&key));
        let form = format!("key={key}&name=archivist&password={}", crate::support::session::PASSWORD);
        crate::support::session::post(&server, "/account/first", "", &form);
        assert!(!first_page().contains("first curator"));
    }
}
