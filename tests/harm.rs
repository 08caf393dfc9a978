//! A crawl changes nothing, and does not mistake a sign-in page for content.

use crate::support::{Reply, Site, Yearbook, links, prose};

const FORM: &str = "<form method=post><input name=user><input type=password name=pass></form>";

#[test]
fn forms_and_unsafe_links_are_skipped_unless_a_curator_says_otherwise() {
    let site = Site::new();
    let marked = "<a href=/x/1 data-method=delete>x</a><a href=/x/1><img src=/icon></a><a href=/x?m=7>Log out</a><form action=/find><input name=q></form>";
    site.page(
        "/",
        links(["/doku.php?id=a&do=edit", "/?add-to-cart=5", "/docs/delete.html", "/sql/delete", "/bounce"]) + marked,
    )
    .put("/bounce", Reply::redirect("/user/logout"));
    let yearbook = Yearbook::with(&format!("not_actions = ['{}']", site.url("/sql")));
    yearbook.ok(&["crawl", &site.origin]);

    assert_eq!(site.asked(), ["/robots.txt", "/", "/icon", "/docs/delete.html", "/sql/delete", "/bounce"]);
    assert_eq!(yearbook.findings("action")[0]["urls"], 5);
    assert!(
        yearbook
            .ok(&["explain", &site.url("/doku.php?id=a&do=edit")])
            .contains("could change something on the server, judging by its parameter do")
    );
}

#[test]
fn the_best_label_of_a_link_decides_in_any_order_and_next_month_too() {
    let site = Site::new();
    let anchors = |links: &[(&str, &str)]| {
        links.iter().map(|(target, label)| format!("<p><a href={target}>{label}</a>")).collect::<String>()
    };
    let pages = ["/news/update/17", "/news/update/17/", "/kb/logout/", "/reserve/101", "/courses/7/enrol"];
    let commands = ["/user/7/ban", "/item/5/toggle", "/x?m=1", "/x?m=2", "/bye", "/reserve/102", "/v.php?poll=1"];
    let home = anchors(&[
        ("/news/update/17", "Read more"),
        ("/kb/logout/", "<img src=/icon>"),
        ("/kb/logout/", "<h2>How to <em>log out</em> of the VPN</h2>"),
        ("/reserve/101", "Course reserves for Biology 101"),
        ("/courses/7/enrol", "Enrol"),
        ("/user/7/ban", "Ban"),
        ("/item/5/toggle", "<img src=/icon>"),
        ("/x?m=1", "Delete this comment permanently"),
        ("/bye", "Click here to log out"),
        ("/v.php?poll=1", "Vote"),
        ("/later", "Later"),
        ("/x?m=2", "A story of some length"),
    ]);
    let later = anchors(&[
        ("/news/update/17", "Building works: the seventeenth update"),
        ("/reserve/101", "Read more"),
        ("/courses/7/enrol", "Who can enrol in this year's courses, and how"),
        ("/user/7/ban", "Why the ban was needed"),
        ("/x?m=1", "A comment by Jane Smith"),
        ("/x?m=2", "Löschen"),
        ("/bye", "How to leave the portal"),
        ("/reserve/102 rel=nofollow", "Keep a copy at the desk"),
    ]);
    site.page("/", home).page("/later", later);
    for (number, page) in (0..).zip(pages) {
        site.page(page, prose(number));
    }
    site.put("/news/update/17", Reply::redirect("/news/update/17/"));
    let yearbook = Yearbook::new();
    let check = || {
        yearbook.ok(&["crawl", &site.origin]);
        assert_eq!(pages.map(|page| site.times_asked(page)), [1; 5], "{:?}", site.asked());
        assert_eq!(commands.map(|command| site.times_asked(command)), [0; 7]);
        site.forget_hits();
    };
    check();
    let finding = &yearbook.findings("action")[0];
    assert!(finding["urls"] == 5 && finding["reason"].to_string().contains("also skipped 2 more"), "{finding}");

    // Only the last crawl now knows that these are pages.
    site.page("/", anchors(&[("/reserve/101", "Read more"), ("/user/7/ban", "Jane")])).page("/later", "");
    check();
    check();
}

#[test]
fn a_link_that_was_once_exempt_is_not_carried_forward_as_content() {
    let site = Site::new();
    site.page("/", "<a href=/do/3/delete><img src=/icon></a><a href=/do/4/delete>x</a><a href=/do?poll=1&n=2>Vote</a>")
        .route("/do*", |hit| Reply::html(prose(hit.numbers()[0])));
    let yearbook = Yearbook::with("not_actions = ['regex:/do']");
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(site.times_asked_under("/do"), 3);

    site.page("/", "<a href=/do/3/delete><img src=/icon></a><a href=/do?poll=1&n=2>Vote</a>").forget_hits();
    yearbook.configure("");
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(site.times_asked_under("/do"), 0);
}

#[test]
fn a_sign_in_page_is_archived_at_its_own_address_alone() {
    let site = Site::new();
    let each = |folder: &str| links((0..20).map(|number| format!("/{folder}/{number}")));
    site.page("/", ["named", "unnamed", "inline", "untitled", "public"].map(each).concat() + &links(["/login"]))
        .route("/named/*", |hit| Reply::redirect(&format!("/login?next={}", hit.target)))
        .route("/unnamed/*", |hit| Reply::redirect(&format!("/gate?u={}", hit.target)))
        .page("/login*", format!("<title>Sign in</title>{FORM} watchword"))
        .page("/gate*", format!("<title>Anmeldung | Campus</title>{FORM} shibboleth"))
        .route("/inline/*", |hit| {
            Reply::html(format!("<title>Campus</title><h1>Please log in</h1>{FORM} watchword for {}", hit.target))
        })
        .page("/untitled/*", format!("{FORM} Who goes there?"))
        .route("/public/*", |hit| {
            Reply::html(format!(
                "<title>Single sign on</title><p>story {}<aside><h2>User login</h2>{FORM}</aside>",
                (0..5).map(|part| prose(10 * hit.numbers()[0] + part) + " ").collect::<String>()
            ))
        });
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);

    assert_eq!((site.times_asked_under("/login"), site.times_asked_under("/gate")), (1, 1));
    assert_eq!(yearbook.found(&["watchword"]), [site.url("/login")]);
    assert!(
        yearbook.captures_of(&site.url("/inline/0")).is_empty()
            && yearbook.captures_of(&site.url("/untitled/1")).is_empty()
    );
    assert_eq!(yearbook.json(&["search", "story"])["total"], 20);
    assert!(
        yearbook.ok(&["explain", &site.url("/inline/3")]).contains("it shows a sign-in page in place of its content")
    );
    assert!(yearbook.ok(&["explain", &site.url("/named/3")]).contains("where it is a sign-in page"));
    assert!(yearbook.ok(&["report"]).contains("Pages that require sign-in"));
}

#[test]
fn icons_and_scripted_controls_are_judged_like_labelled_links() {
    let site = Site::new();
    let controls = "<script>last = '/x.php?id=5'</script><a href=/x.php?id=1><i class='fa fa-trash'></i></a>\
        <a href=/x.php?id=2><img src=/icons/delete.png></a><button onclick=\"location.href='/x.php?id=3'\">Delete</button>\
        <a href=\"javascript:if(confirm('Sure?'))location='/x.php?id=4'\">Go</a><a href=# data-href=/x.php?id=5>Remove</a>\
        <row-button url=/x.php?id=6>Delete</row-button><input type=button value=Delete onclick=\"location='/x.php?id=7'\">";
    let pages = "<button onclick=\"location='/p.php?id=1'\">Timetable</button><a href=/bye data-next=/p.php?id=2>Log out</a>\
        <button onclick=\"drop(7); location='/p.php?id=3'\">Delete</button><a href=/more><i class=icon-edit></i>More</a>";
    site.page("/", [controls, pages].concat()).page("/more", "<a href=/p.php?id=3>List</a>").page("/p.php*", "page");
    Yearbook::new().ok(&["crawl", &site.origin]);
    assert_eq!((site.times_asked_under("/x.php"), site.times_asked_under("/p.php")), (0, 3), "{:?}", site.asked());
}

#[test]
fn only_a_link_that_is_skipped_on_weak_evidence_opens_a_finding() {
    let site = Site::new();
    let sure = "<a href=/w?do=edit>x</a><a href=/user/7/ban>Ban</a><a href=/bye>Log out jsmith</a>\
        <a href=/x/1 onclick='return confirmRemoval()'>x</a><script>api = '/items/7/delete'</script>";
    site.page("/", sure);
    let yearbook = Yearbook::new();
    let crawl = || {
        yearbook.run(&["crawl", &site.origin]);
        (yearbook.json(&["report"])["verdict"].clone(), yearbook.findings("action")[0].clone())
    };
    let (verdict, finding) = crawl();
    assert_eq!((&verdict, &finding["urls"]), (&"good".into(), &5.into()));
    assert_eq!(finding["reason"], "following them could change something on the server");

    let pages = ["/news/update/32", "/projects/30", "/out.php?id=4"];
    let doubtful = "<script>latest = '/news/update/32'</script><a href=/projects/30>RESTORE</a>\
        <a href=/news/update/32>Campus update</a><a href=/out.php?id=4 onclick='return confirm(notice)'>Annual report</a>";
    site.page("/", [sure, doubtful].concat());
    let (verdict, finding) = crawl();
    assert_eq!((&verdict, &finding["urls"]), (&"attention".into(), &3.into()));
    assert_eq!(finding["examples"], serde_json::json!(pages.map(|page| site.url(page))));

    for (number, page) in (0..).zip(pages) {
        site.page(page, prose(number));
        yearbook.ok(&["overrule", finding["id"].as_str().unwrap(), "--url", &site.url(page)]);
    }
    assert_eq!(crawl().0, "good");
    assert!(pages.iter().all(|page| site.times_asked(page) > 0));
}
