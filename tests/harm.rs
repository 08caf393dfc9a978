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
