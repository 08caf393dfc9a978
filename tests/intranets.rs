//! Signing in during a crawl, and who may read what was captured that way.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crate::support::program::column;
use crate::support::session::sign_in;
use crate::support::site::Hit;
use crate::support::{Reply, Site, Yearbook, files, links, prose};

const PAGES: u64 = 12;
const SECRET: &str = "tr0ub4dor & 3";

/// A site whose session lasts 5 requests, behind an identity provider that answers with a form to relay.
struct Campus {
    intranet: Site,
    provider: Site,
    store: Site,
    certificate: String,
    /// How many more requests the session lasts.
    session: Arc<AtomicI64>,
}

fn posted(hit: &Hit) -> HashMap<String, String> {
    url::form_urlencoded::parse(&hit.body).into_owned().collect()
}

fn password_form(action: &str) -> String {
    format!(
        "<form method=post action='{action}'><input type=hidden name=csrf value='a&amp;b'><input name=who>\
         <input type=password name=secret><button name=cancel>Cancel</button><button name=do_login>Go</button></form>"
    )
}

impl Campus {
    fn new() -> Self {
        let ((provider, certificate), intranet, store) = (Site::secure(2), Site::new(), Site::on(3));
        let (session, back) = (Arc::new(AtomicI64::new(0)), intranet.url("/return"));
        provider.route("/idp", move |hit| {
            let (sent, has_its_cookie) = (posted(hit), hit.headers.get("cookie").is_some_and(|own| own == "flow=1"));
            let is = |name: &str, value: &str| sent.get(name).is_some_and(|own| own == value);
            if has_its_cookie && is("who", "archive") && is("secret", SECRET) && is("csrf", "a&b") && is("do_login", "")
            {
                Reply::html(format!("<form method=post action='{back}'><input type=hidden name=SAMLResponse value=ok>"))
            } else {
                Reply::html(password_form("")).header("Set-Cookie", "flow=1")
            }
        });
        let left = session.clone();
        intranet.route("/return", move |hit| {
            assert_eq!(posted(hit)["SAMLResponse"], "ok");
            left.store(5, Ordering::SeqCst);
            Reply::redirect("/").header("Set-Cookie", "session=s3ss10n")
        });
        store.put("/minutes.pdf", Reply::new("application/pdf", files::pdf("Minutes", "grievance")));
        let pages = (0..PAGES).map(|page| format!("/p{page}"));
        let home = links(pages.clone().chain(["/logout", "/minutes.pdf", "/users"].map(String::from)));
        let pages = pages.zip(0..).map(|(path, seed)| (path, Reply::html(format!("grievance {}", prose(seed)))));
        let others = [
            ("/", Reply::html(format!("grievance {home}"))),
            ("/minutes.pdf", Reply::redirect(&store.url("/minutes.pdf"))),
            ("/users", Reply::html(format!("Make an account {}{}", password_form("/users"), prose(99)))),
        ];
        for (path, reply) in pages.chain(others.map(|(path, reply)| (path.into(), reply))) {
            let (left, away) = (session.clone(), provider.url("/idp"));
            intranet.route(&path, move |hit| {
                let has_one = hit.headers.get("cookie").is_some_and(|own| own == "session=s3ss10n");
                if has_one && left.fetch_sub(1, Ordering::SeqCst) > 0 {
                    reply.clone()
                } else {
                    Reply::redirect(&away).status(302)
                }
            });
        }
        Self { intranet, provider, store, certificate, session }
    }

    fn configure(&self, yearbook: &Yearbook, login: &str) {
        yearbook.write("ca.pem", &self.certificate);
        yearbook.configure(&format!(
            "ca_file = 'ca.pem'\nallow_networks = ['127.0.0.3/32']\n[host.'127.0.0.1'.login]\n{login}"
        ));
    }

    fn account(&self, password: &str) -> String {
        format!("url = '{}'\nusername = 'archive'\npassword = '{password}'", self.provider.url("/idp"))
    }

    fn crawled(&self) -> Yearbook {
        let yearbook = Yearbook::new();
        self.configure(&yearbook, &self.account(SECRET));
        yearbook.ok(&["crawl", &self.intranet.url("/")]);
        yearbook
    }

    fn passwords_sent(&self) -> usize {
        self.provider.hits().iter().filter(|hit| posted(hit).contains_key("secret")).count()
    }
}

fn failure(yearbook: &Yearbook) -> String {
    let finding = yearbook.findings("sign_in").into_iter().find(|own| own["variant"] == "failed").unwrap();
    assert_eq!(finding["needs_attention"], true);
    finding["reason"].as_str().unwrap().into()
}

fn total(yearbook: &Yearbook) -> u64 {
    yearbook.json(&["search", "grievance"])["total"].as_u64().unwrap()
}

#[test]
fn an_intranet_is_captured_whole_through_sessions_that_end_and_no_secret_is_stored() {
    let campus = Campus::new();
    let yearbook = campus.crawled();
    assert_eq!((total(&yearbook), &yearbook.json(&["report"])["verdict"]), (PAGES + 2, &"good".into()));
    assert!(campus.passwords_sent() > 2 && campus.intranet.times_asked("/logout") == 0);
    assert!(campus.intranet.hits().iter().all(|hit| hit.method == "GET" || hit.target == "/return"));
    assert!(campus.store.hits().iter().all(|hit| !hit.headers.contains_key("cookie")));
    let records = yearbook.records().into_iter().map(|record| [record.head().as_bytes(), record.payload()].concat());
    let files = yearbook.files().into_iter().filter(|path| !path.ends_with("yearbook.toml"));
    for bytes in records.chain(files.map(|path| std::fs::read(path).unwrap())) {
        assert!(["tr0ub4dor", "s3ss10n"].iter().all(|secret| !String::from_utf8_lossy(&bytes).contains(secret)));
    }

    campus.configure(&yearbook, &campus.account("wrong"));
    campus.provider.forget_hits();
    yearbook.run(&["crawl"]);
    assert!(failure(&yearbook).contains("has rejected the password of archive"));
    assert_eq!((campus.passwords_sent(), total(&yearbook)), (1, PAGES + 2));
    assert_eq!(yearbook.json(&["report"])["pages"]["removed"], 0);
}

#[test]
fn a_password_goes_only_to_the_named_origin_over_verified_tls_and_at_most_twice_in_vain() {
    let (campus, yearbook) = (Campus::new(), Yearbook::new());
    // The provider is in scope, so its pages would be captured in spite of its certificate.
    yearbook.configure(&format!("retries = 0\n[host.'127.0.0.1'.login]\n{}", campus.account(SECRET)));
    yearbook.run(&["crawl", &campus.intranet.url("/"), &format!("+{}", campus.provider.url("/"))]);
    assert_eq!((campus.provider.hits().len(), &yearbook.json(&["report"])["verdict"]), (0, &"failed".into()));

    campus.configure(&yearbook, &campus.account(SECRET));
    campus.provider.page("/idp", password_form(&campus.store.url("/steal")));
    yearbook.run(&["crawl"]);
    assert!(failure(&yearbook).contains("which the login does not name") && campus.store.hits().is_empty());

    // It sends the visitor back without a word.
    let back = campus.intranet.url("/robots.txt");
    campus.provider.route("/idp", move |hit| {
        if hit.method == "GET" { Reply::html(password_form("")) } else { Reply::redirect(&back) }
    });
    yearbook.run(&["crawl", &campus.intranet.url("/p1"), &campus.intranet.url("/p2")]);
    assert!(failure(&yearbook).contains("was sent twice") && campus.passwords_sent() == 2);
}

#[test]
fn a_cookie_file_serves_until_its_session_ends() {
    let (campus, yearbook) = (Campus::new(), Yearbook::new());
    campus.configure(&yearbook, "cookie_file = 'cookies.txt'");
    yearbook.run(&["crawl", &campus.intranet.url("/")]);
    assert!(failure(&yearbook).contains("cookie file cannot be read"));
    let line = "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\ts3ss10n";
    yearbook.write("cookies.txt", format!("\u{feff}# Netscape HTTP Cookie File\r\n\r\n{line}\r\n"));
    campus.session.store(1000, Ordering::SeqCst);
    yearbook.ok(&["crawl"]);
    assert_eq!((total(&yearbook), &yearbook.json(&["report"])["verdict"]), (PAGES + 2, &"good".into()));
    campus.session.store(6, Ordering::SeqCst);
    yearbook.run(&["crawl"]);
    assert!(failure(&yearbook).contains("has ended") && total(&yearbook) == PAGES + 2);
}

#[test]
fn a_wrong_login_is_an_error_that_names_it() {
    for (section, says) in [
        ("[host.a.login]\nurl = 'http://sso.test/'\nusername = 'a'\npassword = 'b'", "must start with https://"),
        ("[host.a.login]\nurl = 'https://sso.test/'\nusername = 'a'", "a login needs url, username and password"),
        ("[host.a.login]\nurl = 'https://sso.test/'\nusername = 'a'\npassword = 1234", "text in quotes"),
        ("[host.'*.a.test'.login]\ncookie_file = 'c'", "go to one host alone"),
    ] {
        Yearbook::with(section).fails(&["status"], 2, says);
    }
}

#[test]
fn only_curators_read_an_intranet_until_they_grant_it() {
    let campus = Campus::new();
    let yearbook = campus.crawled();
    yearbook.ok(&["release", "*", "--reason", "the campus has private addresses"]);
    yearbook.ok(&["backup", "backup"]);
    let restored = Yearbook::new();
    restored.ok(&["restore", yearbook.path("backup").to_str().unwrap()]);
    let tested = Yearbook::new();
    campus.configure(&tested, &campus.account(SECRET));
    tested.ok(&["keep", &tested.ok(&["crawl", "--test", &campus.intranet.url("/")])]);

    for yearbook in [yearbook, restored, tested] {
        yearbook.configure("[access]\nreaders = 'anyone'");
        let curator = yearbook.add_user(&["reader"]).curate();
        let (server, page) = (&curator.server, campus.intranet.url("/p1"));
        let reader = sign_in(server, "reader");
        let found = |cookie: &str| {
            let answer = server.get_with("/api/search?q=grievance", &[("Cookie", cookie)]).text();
            let answer: serde_json::Value = serde_json::from_str(&answer).unwrap();
            assert_eq!(column(&answer["results"], "url").is_empty(), answer["total"] == 0);
            answer["total"].as_u64().unwrap()
        };
        assert_eq!([found(&reader), found("")], [0, 0]);
        for target in [
            "/",
            "/site",
            "/cdx?url=127.0.0.1&matchType=host",
            "/statistics.csv",
            "/words.csv?q=grievance",
            "/links.csv",
        ] {
            let shown = server.get_with(target, &[("Cookie", &reader)]).text();
            assert!(
                !shown.contains(&campus.intranet.url("")[7..]) && !shown.contains("text/html,"),
                "{target}: {shown}"
            );
        }
        let replay = format!("/web/2999id_/{page}");
        assert_eq!([server.get_with(&replay, &[("Cookie", &reader)]).status, curator.get(&replay).status], [404, 200]);

        let change = |action| curator.send("/takedowns", &[("action", action), ("url", "127.0.0.1"), ("reason", "r")]);
        change("grant").says(&["Granted to every reader"]);
        assert_eq!([found(&reader), found("")], [PAGES + 1, 0]);
        change("withhold");
        assert_eq!(found(&reader), 0);
        yearbook.fails(&["grant", "other.test", "--reason", "r"], 2, "is no intranet");
    }
}

/// A site with its own form, a public home page and a page that is closed to everyone. A session lasts 4 requests.
fn site_that_answers_strangers_with(closed: Reply, menu: &'static str) -> Site {
    let (site, session) = (Site::new(), Arc::new(AtomicI64::new(0)));
    let pages = (0..PAGES).map(|page| format!("/p{page}"));
    site.page("/", links(["/forbidden".into()].into_iter().chain(pages.clone())));
    site.put("/forbidden", Reply::html("Not for you").status(403));
    let left = session.clone();
    site.route("/enter", move |hit| match posted(hit).get("secret").is_some_and(|own| own == SECRET) {
        true => {
            left.store(4, Ordering::SeqCst);
            Reply::redirect("/").header("Set-Cookie", "session=1")
        }
        false => Reply::html(password_form("/enter")),
    });
    for (path, seed) in pages.zip(0..) {
        let (left, closed) = (session.clone(), closed.clone());
        let form =
            "<form method=post action=/close><input type=hidden name=ticket value=7><button>Close</button></form>";
        site.route(&path, move |hit| {
            match hit.headers.contains_key("cookie") && left.fetch_sub(1, Ordering::SeqCst) > 0 {
                true => Reply::html(format!("{menu} grievance {} {form}", prose(seed))),
                false => closed.clone(),
            }
        });
    }
    site
}

#[test]
fn the_end_of_a_session_is_noticed_however_a_site_shows_it() {
    let way_out = "<a href=/logout>Sign out</a>";
    for (closed, menu) in [
        (Reply::html("No such page").status(404), ""),
        (Reply::html("Forbidden").status(403), ""),
        (Reply::redirect("/enter").status(301), ""),
        (Reply::html("Your session has expired."), way_out),
        (Reply::html(format!("{way_out}{}", password_form("/enter"))), way_out),
    ] {
        let (site, case) = (site_that_answers_strangers_with(closed.clone(), menu), closed.to_bytes());
        let login = format!("url = '{}'\nusername = 'archive'\npassword = '{SECRET}'", site.url("/enter"));
        let (yearbook, case) =
            (Yearbook::with(&format!("[host.'127.0.0.1'.login]\n{login}")), String::from_utf8_lossy(&case));
        for _month in 0..2 {
            yearbook.ok(&["crawl", &site.url("/")]);
            let report = yearbook.json(&["report"]);
            assert_eq!(
                (total(&yearbook), &report["verdict"], &report["pages"]["removed"]),
                (PAGES, &"good".into(), &0.into()),
                "{case}\n{report}"
            );
        }
        assert_eq!(site.times_asked("/close"), 0);
    }
}

#[test]
fn a_language_link_s_cookie_reaches_no_other_page() {
    let site = site_that_answers_strangers_with(Reply::html("Forbidden").status(403), "");
    site.page("/", links(["/?lang=fr", "/p0", "/p1", "/p2"]));
    site.put("/?lang=fr", Reply::html("Bienvenue").header("Set-Cookie", "lang=fr"));
    let login = format!("url = '{}'\nusername = 'archive'\npassword = '{SECRET}'", site.url("/enter"));
    let yearbook = Yearbook::with(&format!("[host.'127.0.0.1'.login]\n{login}"));
    yearbook.ok(&["crawl", &site.url("/")]);
    assert!(site.times_asked("/?lang=fr") > 0 && total(&yearbook) == 3);
    assert!(site.hits().iter().all(|hit| hit.headers.get("cookie").is_none_or(|own| !own.contains("lang"))));
}
