//! Overruling traps, session ids, `robots.txt` and unsafe links.

use serde_json::Value;

use crate::support::{Reply, Site, Yearbook, links, prose, until};

/// Pages that say the same and each lead to the next, up to `last`. Only their markup differs.
pub fn add_chain(site: &Site, folder: &'static str, last: u64) {
    site.route(&format!("/{folder}/*"), move |hit| match hit.numbers().first() {
        Some(&number) if number <= last => {
            let next = links((number < last).then(|| format!("/{folder}/{}", number + 1)));
            Reply::html(format!("<p data-sheet={number}>The results are on the board. {next}"))
        }
        _ => Reply::html("none").status(404),
    });
}

pub fn id_of(yearbook: &Yearbook, kind: &str, subject: &str) -> String {
    let is_meant = |finding: &Value| finding["subject"].as_str().unwrap().contains(subject);
    yearbook.findings(kind).into_iter().find(is_meant).unwrap()["id"].as_str().unwrap().into()
}

fn page_of(yearbook: &Yearbook) -> String {
    format!("/crawls/{}", yearbook.last_crawl().file_name().unwrap().to_str().unwrap())
}

#[test]
fn an_overruled_trap_is_fetched_at_once_and_in_later_crawls_until_that_is_undone() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", links(["/results/1", "/other/1", "/about"])).page("/about", prose(1));
    add_chain(&site, "results", 500);
    add_chain(&site, "other", 100);
    yearbook.ok(&["crawl", &site.origin, &site.url("/absent")]);
    let (id, other) = (id_of(&yearbook, "trap", "/results/"), id_of(&yearbook, "trap", "/other/"));
    yearbook.ok(&["accept", &other, &id_of(&yearbook, "seed", "/absent"), "--reason", "as intended"]);
    assert!(yearbook.ok(&["report"]).contains(&format!("yearbook overrule {id}")));
    assert!(yearbook.ok(&["explain", &site.url("/results/90")]).contains(&format!("yearbook overrule {id}")));
    assert_eq!(yearbook.json(&["report"])["verdict"], "attention");

    site.forget_hits();
    assert!(yearbook.ok(&["overrule", &id, "--reason", "real results"]).contains("-main-1 finished"));
    assert_eq!(yearbook.captures_of(&site.url("/results/500")).len(), 1);
    assert!(site.asked().iter().all(|target| target == "/robots.txt" || target.starts_with("/results/")));
    let report = yearbook.json(&["report"]);
    assert_eq!((&report["verdict"], &report["totals"]["left"]), (&"good".into(), &1.into()));
    assert_eq!(report["can_be_overruled"], serde_json::json!([other]));
    assert!(yearbook.ok(&["audit"]).contains("real results") && yearbook.ok(&["overrule", "--list"]).contains(&id));
    yearbook.fails(&["overrule", &id], 2, "is overruled already");

    site.forget_hits();
    yearbook.ok(&["crawl"]);
    assert_eq!((site.times_asked("/results/500"), site.times_asked("/other/100")), (1, 0));
    assert_eq!(yearbook.json(&["report"])["verdict"], "good");

    yearbook.ok(&["overrule", &id, "--undo"]);
    assert_eq!(yearbook.json(&["overrule", "--list"]), serde_json::json!([]));
    yearbook.ok(&["crawl"]);
    assert_eq!(id_of(&yearbook, "trap", "/results/"), id);
    yearbook.fails(&["overrule", &id, "--undo"], 2, "is overruled");
    yearbook.fails(&["overrule", &id_of(&yearbook, "seed", "/absent")], 2, "cannot be overruled");
    yearbook.fails(&["overrule", "trap-0"], 2, "no collection's last crawl has a finding");
}

#[test]
fn the_verdict_shows_examples_from_both_ends_of_an_open_trap() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let sheets = || links((1..=300).map(|number| format!("/sheet/{number}")));
    site.page("/", links(["/sheet/1"])).route("/sheet/*", move |hit| match hit.numbers().first() {
        Some(&number @ ..=300) => Reply::html(format!(
            "<p data-sheet={number}>The results are on the board. {}",
            sheets().replace("<a ", "<a rel=nofollow ")
        )),
        _ => Reply::html("none").status(404),
    });
    yearbook.ok(&["crawl", &site.origin]);
    let skipped: Vec<u64> = (1..=300).filter(|number| site.times_asked(&format!("/sheet/{number}")) == 0).collect();
    let shown = yearbook.curate().get(&page_of(&yearbook)).all("<li class=\"address\"><a[^>]*>[^<]*/sheet/(\\d+)");
    assert_eq!(shown.len(), 5, "{}", yearbook.ok(&["report"]));
    assert_eq!(
        [&shown[0], &shown[4]].map(|number| number.parse::<u64>().unwrap()),
        [skipped[0], skipped[skipped.len() - 1]]
    );
}

#[test]
fn an_overruled_trap_that_is_endless_stops_at_its_limit_and_asks_again() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", links(["/days/1"]));
    add_chain(&site, "days", u64::MAX);
    let subject = format!("{}/days/*", site.address);
    yearbook.configure(&format!("[[collection.main.overrules]]\nkind = 'trap'\nsubject = '{subject}'\nmax_urls = 20"));
    let crawl = |words: &[&str]| {
        site.forget_hits();
        yearbook.ok(words);
        let report = yearbook.json(&["report"]);
        assert_eq!(report["verdict"], "attention");
        assert!(report["reasons"][0]["what"].as_str().unwrap().contains("that an overrule allows"), "{report}");
        site.times_asked_under("/days/")
    };
    assert!((60..80).contains(&crawl(&["crawl", &site.origin])));
    assert!((180..240).contains(&crawl(&["overrule", &id_of(&yearbook, "trap", "/days/")])));
    assert_eq!(yearbook.json(&["overrule", "--list"])[0]["max_urls"], 200);
    assert!(crawl(&["crawl"]) < 280 && crawl(&["crawl"]) < 280);
    yearbook.ok(&["overrule", &id_of(&yearbook, "trap", "/days/"), "--undo"]);
    assert_eq!(yearbook.json(&["report"])["verdict"], "good");

    yearbook.configure("overrules = [{ kind = 'robots', subject = 'campus.test/private' }]");
    yearbook.fails(&["status"], 2, "the subject of this overrule must be like");
}

#[test]
fn one_click_overrules_a_finding_of_a_paused_a_running_or_a_cancelled_crawl() {
    let (site, slow, yearbook) = (Site::new(), Site::on(2), Yearbook::with("\n[host.'127.0.0.2']\nmin_delay = '1h'"));
    site.page("/", links(["/a/1", "/b/1", "/c/1"]));
    ["a", "b", "c"].into_iter().for_each(|folder| add_chain(&site, folder, 70));
    yearbook.write("seeds/main.txt", format!("{}\n{}\n", site.origin, slow.origin));
    let curator = yearbook.curate();
    until("it has left the traps", || yearbook.run(&["report"]).out.matches("may lie in a trap").count() == 3);
    let page = &page_of(&yearbook);
    let click = |folder| curator.send(page, &[("action", "overrule"), ("finding", &id_of(&yearbook, "trap", folder))]);

    yearbook.ok(&["pause"]);
    click("/a/").says(&["fetches the URLs first when you resume it", "Paused"]);
    assert_eq!(site.times_asked("/a/70"), 0);
    yearbook.ok(&["resume"]);
    until("the first is fetched", || site.times_asked("/a/70") == 1);
    click("/b/").says(&["The finding is overruled for this crawl", "Running"]);
    until("the second is fetched", || site.times_asked("/b/70") == 1);

    yearbook.ok(&["cancel"]);
    let before = yearbook.json(&["report"]);
    click("/c/");
    until("it has ended again", || yearbook.json(&["report"])["state"] == "cancelled");
    let after = yearbook.json(&["report"]);
    assert_eq!((&after["id"], &after["totals"]["queued"]), (&before["id"], &before["totals"]["queued"]));
    assert_eq!((site.times_asked("/c/70"), site.times_asked("/"), slow.times_asked("/")), (1, 1, 0));
    curator.get(page).says(&["!Overrule and fetch"]);

    let ids = curator.get("/collections/main").says(&["Overruled findings"]).all("name=\"finding\" value=\"([^\"]*)");
    let undone = curator.send("/collections/main", &[("action", "undo-overrule"), ("finding", &ids[1])]);
    undone.says(&["no longer overruled", "/a/*", "!/b/*", "/c/*"]);
    curator.get("/audit").says(&[&format!("overrule {} Traps", ids[0]), &format!("undo overrule {}", ids[1])]);
}

#[test]
fn robots_txt_is_overruled_for_one_origin_in_scope_and_one_collection() {
    let (site, foreign, yearbook) = (Site::new(), Site::on(2), Yearbook::with("allow_networks = ['127.0.0.2']"));
    let forbid = Reply::new("text/plain", "User-agent: *\nDisallow: /private");
    site.page("/", links(["/private/a"]) + &format!("<img src={}>", foreign.url("/private.png")))
        .page("/private/a", prose(1) + &links(["/private/b"]))
        .page("/private/b", prose(2))
        .put("/robots.txt", forbid.clone());
    foreign.put("/robots.txt", forbid);
    yearbook.ok(&["crawl", &site.origin]);
    yearbook.fails(&["overrule", &id_of(&yearbook, "robots", &foreign.origin)], 2, "a host in scope");
    yearbook.ok(&["overrule", &id_of(&yearbook, "robots", &site.origin)]);
    assert_eq!(["/", "/private/a", "/private/b"].map(|target| site.times_asked(target)), [1, 1, 1]);
    assert_eq!((yearbook.findings("robots").len(), foreign.times_asked("/private.png")), (1, 0));
    yearbook.ok(&["crawl", &site.origin, "--collection", "other"]);
    assert_eq!(site.times_asked("/private/a"), 1);
}

#[test]
fn an_overrule_keeps_to_the_budget_and_the_next_crawl_starts_with_its_urls() {
    let (site, yearbook) = (Site::new(), Yearbook::with("max_urls = 6"));
    site.page("/", links(["/private/a"]) + &links((0..20).map(|number| format!("/p/{number}"))))
        .route("/p/*", |hit| Reply::html(prose(hit.numbers()[0])))
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /private"));
    yearbook.ok(&["crawl", &site.origin]);
    let queued = yearbook.json(&["report"])["totals"]["queued"].as_u64().unwrap();
    site.forget_hits();
    yearbook.fails(&["overrule", &id_of(&yearbook, "robots", &site.origin)], 0, "the next one fetches the URLs");
    let report = yearbook.json(&["report"]);
    assert_eq!((&report["state"], &report["totals"]["queued"]), (&"partial".into(), &(queued + 1).into()));
    assert!(site.hits().is_empty());
    yearbook.ok(&["crawl"]);
    assert_eq!(site.asked()[..2], ["/robots.txt", "/private/a"]);
}

#[test]
fn an_overruled_session_id_is_fetched_with_every_value() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let target = |number: u64| format!("/view?page={}&key=9f3a77c{number}e1b4", number % 5);
    site.page("/", links((0..60).map(target))).route("/view*", |hit| Reply::html(prose(hit.numbers()[0])));
    yearbook.ok(&["crawl", &site.origin]);
    assert!(site.times_asked_under("/view") < 30);
    yearbook.ok(&["overrule", &id_of(&yearbook, "session_id", "key")]);
    assert!((0..60).all(|number| yearbook.captures_of(&site.url(&target(number))).len() == 1));
    assert!(yearbook.findings("session_id").is_empty());
}

#[test]
fn unsafe_links_are_confirmed_one_by_one_and_get_no_credentials_or_cookies() {
    let site = Site::new();
    let marked = "<a href=/item/1 data-method=delete>x</a><a href=/item/12 data-method=delete>y</a>";
    site.put(
        "/",
        Reply::html(links(["/logout", "/wiki?do=edit", "/sql/page", "/sql/x?do=delete"]) + marked)
            .header("Set-Cookie", "session=s3cret"),
    )
    .put("/item/1", Reply::redirect("/item/1/").header("Set-Cookie", "session=other"))
    .page("/item/1/", prose(1) + &links(["/next"]))
    .page("/wiki?do=edit", prose(2));
    let secrets = "[host.'127.0.0.1']\nusername = 'a'\npassword = 'b'\nheaders = { X-Key = 'k' }";
    let yearbook = Yearbook::with(&format!("not_actions = ['{}']\n{secrets}", site.url("/sql")));
    yearbook.ok(&["crawl", &site.origin]);
    let id = &id_of(&yearbook, "action", &site.origin);
    let secrets_sent = |target: &str| {
        let hit = site.hits().into_iter().rfind(|hit| hit.target == target).unwrap();
        ["authorization", "x-key", "cookie"].iter().filter(|name| hit.headers.contains_key(**name)).count()
    };
    assert_eq!(["/sql/page", "/sql/x?do=delete"].map(secrets_sent), [3, 0]);

    let listed = yearbook.run(&["overrule", id]);
    assert!(listed.code == 2 && listed.out.contains("/logout\n  following it could") && listed.err.contains("--url"));
    yearbook.fails(&["overrule", id, "--url", &site.url("/elsewhere/delete")], 2, "is not one of the unsafe links");
    yearbook.ok(&["overrule", id, "--url", &site.url("/wiki?do=edit")]);

    let (curator, page) = (yearbook.curate(), &page_of(&yearbook));
    let link = &curator.get(page).all("href=\"([^\"]*\\?confirm=[^\"]*)")[0];
    assert_eq!(curator.get(link).says(&["3 links", "/logout", "!/wiki"]).all("(type=\"checkbox\")").len(), 3);
    curator.send(page, &[("action", "overrule"), ("finding", id)]).says(&["no link was chosen"]);
    curator.send(page, &[("action", "confirm-links"), ("finding", id), ("url", &site.url("/item/1"))]);
    until("it has ended again", || yearbook.json(&["report"])["state"] == "finished");
    for _ in 0..2 {
        assert_eq!(["/wiki?do=edit", "/item/1", "/item/1/", "/next"].map(secrets_sent), [0; 4]);
        assert_eq!((site.times_asked("/logout"), site.times_asked("/item/12")), (0, 0));
        assert!(site.hits().iter().all(|hit| hit.headers.get("cookie").is_none_or(|own| !own.contains("other"))));
        yearbook.ok(&["crawl"]);
    }

    // It is not carried forward as a page either.
    yearbook.ok(&["overrule", id, "--undo"]);
    site.page("/", "no links").forget_hits();
    yearbook.ok(&["crawl"]);
    assert_eq!((site.times_asked_under("/item"), site.times_asked_under("/wiki")), (0, 0));
}
