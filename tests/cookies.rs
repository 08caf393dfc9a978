//! Sites that keep a visitor's choices, and sites that show nothing without a cookie.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::support::program::Running;
use crate::support::site::Hit;
use crate::support::{Reply, Site, Yearbook, links, prose, until};

fn cookie<'a>(hit: &'a Hit, name: &str) -> Option<&'a str> {
    hit.headers.get("cookie")?.split("; ").find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn new_session() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("{:024x}", 0xabc_def0_1234_5678 + NEXT.fetch_add(1, Ordering::SeqCst))
}

fn crawled(site: &Site) -> Yearbook {
    site.put("/robots.txt", Reply::new("text/plain", ""));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    yearbook
}

/// What a site does with a request that has no session.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stranger {
    Welcome,
    /// Redirected to the same URL, with a session.
    Bounced,
    /// Shown the page, with the session id in its links.
    IdInLinks,
    /// Given a session only by the home page, and elsewhere this status.
    Refused(u16),
}

/// A site whose `switch` chooses French, which it stores in a cookie or in the session. It then shows a page, or
/// redirects. Page N links to 2N and 2N + 1, so most are found after the switch.
fn bilingual(switch: &'static str, redirect: Option<&'static str>, in_session: bool, stranger: Stranger) -> Site {
    let (site, french) = (Site::new(), Mutex::new(HashSet::new()));
    site.route("/*", move |hit| {
        let (known, path) = (cookie(hit, "SID"), hit.target.split(';').next().unwrap());
        let session = known.map_or_else(new_session, String::from);
        let opened = |reply: Reply| match known {
            Some(_) => reply,
            None => reply.header("Set-Cookie", &format!("SID={session}; Path=/")),
        };
        match stranger {
            Stranger::Bounced if known.is_none() => return opened(Reply::redirect(&hit.target).status(302)),
            Stranger::Refused(302) if known.is_none() && path != "/" => return Reply::redirect("/").status(302),
            Stranger::Refused(status) if known.is_none() && path != "/" => {
                return Reply::html("Please enable cookies.").status(status);
            }
            _ => {}
        }
        if path == switch && in_session {
            french.lock().unwrap().insert(session.clone());
        }
        let is_french = path == switch || cookie(hit, "v") == Some("2") || french.lock().unwrap().contains(&session);
        let number =
            path.strip_prefix("/page/").map_or(1 + 98 * u64::from(path == "/accueil"), |own| own.parse().unwrap());
        let id =
            if stranger == Stranger::IdInLinks && known.is_none() { format!(";sid={session}") } else { String::new() };
        let pages =
            [2 * number, 2 * number + 1].into_iter().filter(|page| *page < 16).map(|page| format!("/page/{page}"));
        let menu = links([switch.to_string()].into_iter().chain(pages).map(|target| target + &id));
        let page = Reply::html(format!("{} {}{menu}", if is_french { "french" } else { "english" }, prose(number)));
        let reply = opened(redirect.filter(|_| path == switch).map_or(page, |to| Reply::redirect(to).status(302)));
        if path == switch && !in_session { reply.header("Set-Cookie", "v=2; Path=/") } else { reply }
    });
    site
}

/// The pages are English, and only a switch that shows a page is French.
#[track_caller]
fn assert_languages(switch: &'static str, redirect: Option<&'static str>, in_session: bool, stranger: Stranger) {
    let site = bilingual(switch, redirect, in_session, stranger);
    let yearbook = crawled(&site);
    let records = yearbook.records();
    let language = |path: &str| {
        let captures = || records.iter().filter(|record| ["response", "revisit"].contains(&record.kind()));
        let digest = captures().rfind(|record| record.url() == site.url(path)).unwrap().field("WARC-Payload-Digest");
        let original = captures().find(|record| record.field("WARC-Payload-Digest") == digest).unwrap();
        String::from_utf8_lossy(original.payload()).split(' ').next().unwrap().to_owned()
    };
    let case = format!("{switch} {redirect:?} {in_session} {stranger:?}: {:?}", site.asked());
    assert_eq!((2..16).map(|page| language(&format!("/page/{page}"))).collect::<Vec<_>>(), ["english"; 14], "{case}");
    assert_eq!(language("/"), "english", "{case}");
    assert_eq!(language(redirect.unwrap_or(switch)), if redirect.is_some() { "english" } else { "french" }, "{case}");
    assert!(
        records.iter().all(|record| !record.url().contains(";sid"))
            && site.asked().len() < if stranger == Stranger::Welcome { 32 } else { 64 },
        "{case}"
    );
}

#[test]
fn a_choice_ends_with_its_link_whatever_it_is_called_and_wherever_it_is_kept() {
    for in_session in [false, true] {
        for redirect in [None, Some("/"), Some("/accueil")] {
            assert_languages("/other?to=2", redirect, in_session, Stranger::Welcome);
        }
    }
}

#[test]
fn a_site_that_needs_a_session_is_captured_and_each_url_gets_its_own() {
    use Stranger::{Bounced, IdInLinks, Refused};
    for stranger in [Bounced, IdInLinks, Refused(403), Refused(302), Refused(200)] {
        assert_languages("/?lang=fr", None, true, stranger);
        assert_languages("/currency/eur", Some("/accueil"), true, stranger);
        assert_languages("/other?to=2", None, false, stranger);
        assert_languages("/other?to=2", None, true, stranger);
        assert_languages("/autre", Some("/"), true, stranger);
    }
}

#[test]
fn pages_that_exist_only_under_a_choice_are_captured_with_it() {
    let site = Site::new();
    let language = |hit: &Hit| Reply::html(cookie(hit, "v").unwrap_or("english"));
    site.page("/", links(["/fr/", "/a"]))
        .put("/fr/", Reply::html(links(["/seulement"])).header("Set-Cookie", "v=french; Path=/"))
        .route("/seulement", move |hit| language(hit).status(if cookie(hit, "v").is_some() { 200 } else { 404 }))
        .page("/a", links(["/b"]))
        .route("/b", language);
    let yearbook = crawled(&site);
    let got = ["/seulement", "/b"].map(|path| yearbook.ok(&["get", &site.url(path)]));
    assert_eq!(got, ["french", "english"]);
}

#[test]
fn checks_for_cookies_are_passed_and_the_cookies_are_not_stored() {
    let site = Site::new();
    let needs = |name: &'static str, otherwise: Reply| {
        move |hit: &Hit| cookie(hit, name).map_or(otherwise.clone(), |_| Reply::html(format!("inside {}", hit.target)))
    };
    site.page("/", links(["/self", "/round", "/never", "/terms"]))
        .route("/self", needs("a", Reply::redirect("/self").header("Set-Cookie", "a=s3cret; Path=/self")))
        .route("/round", needs("b", Reply::redirect("/set")))
        .put("/set", Reply::redirect("/round").header("Set-Cookie", "b=2"))
        .put("/never", Reply::redirect("/never"))
        .page("/terms", links(["/agreed"]))
        .put("/agreed", Reply::html(links((0..9).map(|page| format!("/open/{page}")))).header("Set-Cookie", "c=yes"))
        .route("/open/*", needs("c", Reply::redirect("/terms")));
    let yearbook = crawled(&site);

    for path in ["/self", "/round", "/open/0", "/open/8"] {
        assert_eq!(yearbook.ok(&["get", &site.url(path)]), format!("inside {path}"));
    }
    assert!(site.times_asked("/never") <= 6 && site.times_asked("/open/8") <= 2, "{:?}", site.asked());
    let requests: String =
        yearbook.records().iter().filter(|record| record.kind() == "request").map(|record| record.head()).collect();
    assert!(requests.contains("cookie: (withheld)") && !requests.contains("s3cret"));
}

#[test]
fn resources_get_their_page_s_cookies_by_longest_path_and_then_by_age() {
    let site = Site::new();
    let home = ["z=1; Path=/", "m=1; Path=/", "gone=1; Path=/", "elsewhere=1; Path=/x", "secure=1; Domain=campus.test"];
    let page = ["a=1; Path=/", "z=2; Path=/", "z=deep; Path=/pictures", "gone=; Path=/; Max-Age=0"];
    let setting =
        |reply, lines: &[&str]| lines.iter().fold(reply, |reply: Reply, line| reply.header("Set-Cookie", line));
    site.put("/", setting(Reply::html(links(["/page"])), &home))
        .put("/page", setting(Reply::html("<link rel=stylesheet href=/s.css>"), &page))
        .put("/s.css", Reply::new("text/css", "p { background: url(/pictures/1.png) }"));
    crawled(&site);
    let hit = site.hits().into_iter().find(|hit| hit.target == "/pictures/1.png").unwrap();
    assert_eq!(hit.headers["cookie"], "z=deep; z=2; m=1; a=1");
}

#[test]
fn a_robots_txt_behind_a_check_for_cookies_is_obeyed() {
    let site = Site::new();
    site.page("/", links(["/closed"]))
        .put("/check", Reply::redirect("/robots.txt").header("Set-Cookie", "ok=1"))
        .route("/robots.txt", |hit| match cookie(hit, "ok") {
            Some(_) => Reply::new("text/plain", "User-agent: *\nDisallow: /closed"),
            None => Reply::redirect("/check"),
        });
    Yearbook::new().ok(&["crawl", &site.origin]);
    assert_eq!((site.times_asked("/"), site.times_asked("/closed")), (1, 0));
}

/// The home page opens a session, and links to 20 ordinary URLs and then to 10 that need it.
fn closed_site(ordinary: fn(u64) -> Reply, notice: Reply) -> Site {
    let (site, targets) = (Site::new(), (0..30).map(|number| format!("/doc/{number}")));
    let home = prose(100) + &links(targets);
    site.route("/", move |_| Reply::html(&*home).header("Set-Cookie", &format!("SID={}", new_session())));
    site.route("/doc/*", move |hit| match hit.numbers()[0] {
        number @ ..20 => ordinary(number),
        number if cookie(hit, "SID").is_some() => Reply::html(format!("inside {}", prose(number))),
        _ => notice.clone(),
    });
    site
}

#[track_caller]
fn assert_inside(yearbook: &Yearbook, site: &Site) {
    let records = yearbook.records();
    for url in (20..30).map(|number| site.url(&format!("/doc/{number}"))) {
        let last = records.iter().rfind(|own| own.url() == url && ["response", "revisit"].contains(&own.kind()));
        assert!(last.is_some_and(|last| last.payload().starts_with(b"inside")), "{url}: {:?}", site.asked());
    }
}

#[test]
fn no_page_is_lost_to_a_notice_however_it_is_worded_and_whatever_came_before() {
    let page = |number| Reply::html(prose(number));
    let long = Reply::html((200..210).map(prose).collect::<String>());
    for site in [
        closed_site(page, long),
        closed_site(page, Reply::html("Bitte beginnen Sie auf der Startseite.")),
        closed_site(page, Reply::new("text/plain", "No")),
        closed_site(|_| Reply::html("Gone").status(404), Reply::html("Gone").status(404)),
        closed_site(|_| Reply::redirect("/").status(302), Reply::redirect("/").status(302)),
    ] {
        assert_inside(&crawled(&site), &site);
    }
}

#[test]
fn a_crawl_that_is_resumed_opens_a_session_again() {
    let site = closed_site(|number| Reply::html(prose(number)).after(100), Reply::html("Closed").status(403));
    let yearbook = Yearbook::new();
    let running = Running::start(yearbook.command(&["crawl", &site.origin]));
    until("it is under way", || site.times_asked("/doc/15") > 0);
    drop(running);
    yearbook.ok(&["crawl", &site.origin]);
    assert_inside(&yearbook, &site);
}

#[test]
fn pages_that_depend_on_a_step_in_the_session_are_captured() {
    let (site, searched) = (Site::new(), Arc::new(Mutex::new(HashSet::new())));
    let sessions = searched.clone();
    let opened = |reply: Reply, session: &str| reply.header("Set-Cookie", &format!("SID={session}; Path=/"));
    site.route("/", move |_| opened(Reply::html(links(["/search"])), &new_session()))
        .route("/search", move |hit| {
            let session = cookie(hit, "SID").map_or_else(new_session, String::from);
            sessions.lock().unwrap().insert(session.clone());
            opened(Reply::html(links((20..30).map(|number| format!("/doc/{number}")))), &session)
        })
        .route("/doc/*", move |hit| match cookie(hit, "SID").filter(|own| searched.lock().unwrap().contains(*own)) {
            Some(_) => Reply::html(format!("inside {}", prose(hit.numbers()[0]))),
            None => Reply::html(prose(1)),
        });
    assert_inside(&crawled(&site), &site);
}

#[test]
fn the_way_to_a_page_is_repeated_in_one_session_that_no_language_link_changes() {
    let (site, flags) = (Site::new(), Mutex::new(HashSet::new()));
    site.route("/*", move |hit| {
        let (session, mut flags) = (cookie(hit, "SID").map_or_else(new_session, String::from), flags.lock().unwrap());
        let is_in = flags.contains(&(session.clone(), "in"));
        let reply = match hit.target.as_str() {
            "/" => Reply::html(links(["/enter"])),
            "/enter" => (flags.insert((session.clone(), "in")), Reply::redirect("/list").status(302)).1,
            "/list" => Reply::html(
                (20..30).map(|at| links([format!("/doc/{at}"), format!("/doc/{at}?lang=fr")])).collect::<String>(),
            ),
            _ if !is_in => Reply::redirect("/").status(302),
            target => {
                flags.extend(target.ends_with("=fr").then(|| (session.clone(), "fr")));
                let word = if flags.contains(&(session.clone(), "fr")) { "dedans" } else { "inside" };
                Reply::html(format!("{word} {}", prose(hit.numbers().first().copied().unwrap_or(0))))
            }
        };
        reply.header("Set-Cookie", &format!("SID={session}; Path=/"))
    });
    let yearbook = crawled(&site);
    assert_inside(&yearbook, &site);
    assert!(yearbook.ok(&["get", &site.url("/doc/29?lang=fr")]).starts_with("dedans"));
}

#[test]
fn a_notice_under_each_page_s_own_title_is_found_by_a_sample() {
    let site = closed_site(|number| Reply::html(prose(number)), Reply::html(""));
    site.route("/doc/*", |hit| match (hit.numbers()[0], cookie(hit, "SID")) {
        (number @ ..3, _) => Reply::html(prose(number)),
        (number, Some(_)) => Reply::html(format!("inside {}", prose(number))),
        (number, None) => Reply::html(format!("<h1>{}</h1>Start at the front page.", &prose(number)[..30])),
    });
    let yearbook = crawled(&site);
    assert_inside(&yearbook, &site);
    assert_eq!(yearbook.captures_of(&site.url("/doc/4")).len(), 2);
}

#[test]
fn a_session_that_a_language_link_opens_is_not_tried_on_pages_that_only_look_alike() {
    let site = Site::new();
    site.page("/", links(["/language?to=fr"]) + &links((20..30).map(|number| format!("/doc/{number}"))))
        .put("/language*", Reply::redirect("/").status(302).header("Set-Cookie", &format!("SID={}", new_session())))
        .route("/doc/*", |hit| {
            Reply::html(format!("{} {}", cookie(hit, "SID").map_or("inside", |_| "dedans"), hit.numbers()[0] * 977))
        });
    assert_inside(&crawled(&site), &site);
}

#[test]
fn a_translation_is_no_sign_that_a_site_needs_its_cookie() {
    let site = Site::new();
    let language = |hit: &Hit| cookie(hit, "v").unwrap_or("en").to_owned();
    site.page("/", links(["/autre", "/day", "/go/1", "/go/2"]))
        .put("/autre", Reply::redirect("/news").status(302).header("Set-Cookie", "v=fr; Path=/"))
        .route("/day", move |hit| Reply::html(if language(hit) == "en" { "en: a session" } else { "fr: une séance" }))
        .route("/go/*", move |hit| Reply::redirect(&format!("/{}/{}", language(hit), hit.numbers()[0])).status(302))
        .route("/*", move |hit| {
            Reply::html(format!("{}: {}", language(hit), prose(hit.target.bytes().map(u64::from).sum())))
        });
    let yearbook = crawled(&site);
    for path in ["/news", "/day", "/en/1", "/en/2"] {
        assert!(yearbook.ok(&["get", &site.url(path)]).starts_with("en:"), "{path}: {:?}", site.asked());
    }
}

#[test]
fn a_list_of_visited_pages_is_no_sign_that_a_site_needs_its_session() {
    let site = Site::new();
    site.put("/", Reply::html(links(0..30)).header("Set-Cookie", &format!("SID={}", new_session()))).route(
        "/*",
        |hit| {
            let trace = if cookie(hit, "SID").is_some() { " <a href=/>Home page</a>" } else { "" };
            Reply::html(format!("<p>Nothing here. You have seen:{trace}"))
        },
    );
    crawled(&site);
    assert!(site.asked().len() < 48, "{:?}", site.asked());
}

#[test]
fn a_greeting_is_no_sign_that_a_site_needs_its_session() {
    let site = closed_site(|_| Reply::html(""), Reply::html(""));
    site.route("/doc/*", |hit| {
        Reply::html(prose(hit.numbers()[0]) + cookie(hit, "SID").map_or("", |_| " Welcome back"))
    });
    let yearbook = crawled(&site);
    assert!(site.asked().len() < 48 && !yearbook.ok(&["get", &site.url("/doc/0")]).contains("Welcome"));
}

#[test]
fn a_site_that_needs_no_cookies_gets_few_second_tries() {
    let site = Site::new();
    site.put("/", Reply::html(links(0..100)).header("Set-Cookie", &format!("SID={}", new_session())))
        .route("/*", |hit| Reply::html(prose(hit.numbers().first().copied().unwrap_or(100))));
    let yearbook = crawled(&site);
    assert!((102..115).contains(&site.asked().len()), "{:?}", site.asked());
    assert_eq!(yearbook.captures_of(&site.url("/0")).len(), 1);
}
