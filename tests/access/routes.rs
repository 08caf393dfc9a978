//! Every route against every kind of caller, and what a change takes.

use yearbook_search_ui::access::permission::Permission;
use yearbook_search_ui::app::routes::permissions;
use yearbook_search_ui::http::origin::OriginKind;

use super::{FORM, PASSWORD, PROXY, archive, cookie_of, form_token, post, sign_in};
use crate::support::client::request;
use crate::support::program::column;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

/// Each may use the routes of those before. The two in the middle belong to the department of one collection.
const CALLERS: [&str; 5] = ["stranger", "reader", "law-reader", "law-curator", "curator"];

/// Routes whose permission must not change, each with an address of it and the first of the callers who may use it.
const EXPECTED: &[(OriginKind, &str, &str, &str)] = &[
    (OriginKind::Pages, "/", "/", "reader"),
    (OriginKind::Pages, "/search", "/search?q=quartz", "reader"),
    (OriginKind::Pages, "/api/search", "/api/search?q=quartz", "reader"),
    (OriginKind::Pages, "/web/{*address}", "/web/2019/campus.test/", "reader"),
    (OriginKind::Pages, "/banner/{*address}", "/banner/2019/campus.test/", "reader"),
    (OriginKind::Pages, "/cdx", "/cdx?url=campus.test", "reader"),
    (OriginKind::Pages, "/history", "/history?url=campus.test", "reader"),
    (OriginKind::Pages, "/compare", "/compare?url=campus.test", "reader"),
    (OriginKind::Pages, "/site", "/site?url=campus.test", "reader"),
    (OriginKind::Pages, "/changes", "/changes?url=campus.test", "reader"),
    (OriginKind::Pages, "/changes.atom", "/changes.atom?url=campus.test", "reader"),
    (OriginKind::Pages, "/evidence", "/evidence?url=campus.test", "reader"),
    (OriginKind::Pages, "/evidence.wacz", "/evidence.wacz?url=campus.test", "reader"),
    (OriginKind::Pages, "/trends", "/trends?q=quartz", "reader"),
    (OriginKind::Pages, "/trends.csv", "/trends.csv?q=quartz", "reader"),
    (OriginKind::Pages, "/words", "/words?host=campus.test", "reader"),
    (OriginKind::Pages, "/words.csv", "/words.csv?host=campus.test", "reader"),
    (OriginKind::Pages, "/links", "/links?host=campus.test", "reader"),
    (OriginKind::Pages, "/links.csv", "/links.csv", "reader"),
    (OriginKind::Pages, "/links.gexf", "/links.gexf", "reader"),
    (OriginKind::Pages, "/linked", "/linked?url=campus.test", "reader"),
    (OriginKind::Pages, "/linked.csv", "/linked.csv?url=campus.test", "reader"),
    (OriginKind::Pages, "/statistics", "/statistics?host=campus.test", "reader"),
    (OriginKind::Pages, "/statistics.csv", "/statistics.csv?host=campus.test", "reader"),
    (OriginKind::Pages, "/last/", "/last/", "stranger"),
    (OriginKind::Pages, "/last/{*address}", "/last/campus.test/", "reader"),
    (OriginKind::Pages, "/crawls", "/crawls", "law-curator"),
    (OriginKind::Pages, "/crawls/{id}", "/crawls/x", "law-curator"),
    (OriginKind::Pages, "/crawls/{id}/log", "/crawls/x/log", "law-curator"),
    (OriginKind::Pages, "/crawls/{id}/report.txt", "/crawls/x/report.txt", "law-curator"),
    (OriginKind::Pages, "/crawls/{id}/report.json", "/crawls/x/report.json", "law-curator"),
    (OriginKind::Pages, "/crawls/{id}/documents.csv", "/crawls/x/documents.csv", "law-curator"),
    (OriginKind::Pages, "/hosts", "/hosts", "curator"),
    (OriginKind::Pages, "/test-crawls", "/test-crawls", "law-curator"),
    (OriginKind::Pages, "/test-crawls/{id}", "/test-crawls/x", "law-curator"),
    (OriginKind::Pages, "/collections", "/collections", "law-curator"),
    (OriginKind::Pages, "/collections/{name}", "/collections/x", "law-curator"),
    (OriginKind::Pages, "/capture", "/capture", "law-curator"),
    (OriginKind::Pages, "/capture/missing", "/capture/missing", "law-curator"),
    (OriginKind::Pages, "/accounts", "/accounts", "curator"),
    (OriginKind::Pages, "/storage", "/storage", "curator"),
    (OriginKind::Pages, "/audit", "/audit", "curator"),
    (OriginKind::Pages, "/takedowns", "/takedowns", "curator"),
    (OriginKind::Pages, "/api/takedowns", "/api/takedowns", "curator"),
    (OriginKind::Pages, "/account", "/account", "stranger"),
    (OriginKind::Pages, "/account/sign-out", "/account/sign-out", "stranger"),
    (OriginKind::Pages, "/account/first", "/account/first?key=", "stranger"),
    (OriginKind::Pages, "/account/password", "/account/password", "reader"),
    (OriginKind::Pages, "/account/form", "/account/form?id=x", "reader"),
    (OriginKind::Pages, "/account/provider", "/account/provider", "stranger"),
    (OriginKind::Pages, "/account/provider/return", "/account/provider/return", "stranger"),
    (OriginKind::Pages, "/watches/stop", "/watches/stop?key=x", "stranger"),
    (OriginKind::Pages, "/retire", "/retire?host=campus.test&check=1", "curator"),
    (OriginKind::Pages, "/healthz", "/healthz", "stranger"),
    (OriginKind::Pages, "/metrics", "/metrics", "reader"),
    (OriginKind::Pages, "", "/elsewhere", "stranger"),
    (OriginKind::Pages, "/_yearbook/{name}", "/_yearbook/style.css", "stranger"),
    (OriginKind::Pages, "/robots.txt", "/robots.txt", "stranger"),
    (OriginKind::Replay, "/web/{*address}", "/web/2019id_/campus.test/", "reader"),
    (
        OriginKind::Replay,
        "/_yearbook/ticket/{ticket}/{*address}",
        "/_yearbook/ticket/x/web/2019id_/campus.test/",
        "reader",
    ),
    (OriginKind::Replay, "/_yearbook/rewrite/{*address}", "/_yearbook/rewrite/2019/campus.test/", "reader"),
    (OriginKind::Replay, "/_yearbook/signed-out", "/_yearbook/signed-out", "stranger"),
    (OriginKind::Replay, "", "/takedowns", "reader"),
    (OriginKind::Replay, "/_yearbook/{name}", "/_yearbook/client.js", "stranger"),
    (OriginKind::Replay, "/robots.txt", "/robots.txt", "stranger"),
];

/// Every route of the table, with an address and the first caller who may use it. One that is not in [`EXPECTED`] is
/// held to the permission that it declares, which must keep strangers out.
pub fn all_routes() -> Vec<(OriginKind, String, &'static str)> {
    let mut routes = Vec::new();
    for origin in [OriginKind::Pages, OriginKind::Replay] {
        let (declared, expected) = (permissions(origin), EXPECTED.iter().filter(|route| route.0 == origin));
        for (_, path, target, least) in expected.clone() {
            assert!(declared.iter().any(|route| route.0 == *path), "there is no route {path}");
            routes.push((origin, target.to_string(), *least));
        }
        for (path, permission) in
            declared.into_iter().filter(|(path, _)| expected.clone().all(|route| route.1 != *path))
        {
            assert_ne!(
                permission,
                Permission::Anyone,
                "{path} is open to strangers; if that is meant, add it to EXPECTED"
            );
            let least = match permission {
                Permission::Curator => "curator",
                Permission::AnyCurator => "law-curator",
                _ => "reader",
            };
            routes.push((origin, path.replace(['{', '*', '}'], ""), least));
        }
    }
    routes
}

#[test]
fn every_route_checks_who_is_asking() {
    let yearbook = archive("readers = 'staff'");
    yearbook.add_user(&["law-reader"]).add_user(&["law-curator"]).write("seeds/law.txt", "");
    yearbook.ok(&["department", "add", "law", "--curator", "law-curator", "--reader", "law-reader"]);
    let server = yearbook.serve(&[]);
    let entered = |cookie: &str| server.get_with("/web/2019id_/campus.test/", &[("Cookie", cookie)]);
    let replay = entered(&sign_in(&server, "reader")).url.split_once("/_yearbook").unwrap().0.to_string();
    for (rank, caller) in CALLERS.into_iter().enumerate() {
        let session = if caller == "stranger" { String::new() } else { sign_in(&server, caller) };
        let cookies =
            if caller == "stranger" { session } else { format!("{session}; {}", cookie_of(&entered(&session))) };
        let token = if caller == "stranger" {
            String::new()
        } else {
            form_token(&server.get_with("/account", &[("Cookie", &cookies)]))
        };
        // Signing out comes last, since it works.
        let (last, first): (Vec<_>, Vec<_>) = all_routes().into_iter().partition(|route| route.1.ends_with("sign-out"));
        for (origin, target, least) in first.into_iter().chain(last) {
            for method in ["GET", "HEAD", "DELETE", "POST"] {
                let url = format!("{}{target}", if origin == OriginKind::Pages { &server.origin } else { &replay });
                let response = request(
                    method,
                    &url,
                    &[FORM, ("Cookie", &cookies), ("Origin", &server.origin)],
                    format!("token={token}"),
                );
                let is_refused = response.status == 401
                    || response.text().contains("for curators")
                    || (method == "HEAD" && response.status == 403 && least.ends_with("curator"));
                assert_eq!(
                    is_refused,
                    CALLERS[rank + 1..].contains(&least),
                    "{caller}: {method} {url} gave {}",
                    response.status
                );
                assert!(
                    caller != "stranger" || !["quartz", "20190601"].iter().any(|sign| response.text().contains(sign)),
                    "{method} {url}"
                );
            }
        }
        assert_eq!(
            [
                server.get_with("/", &[("Cookie", &cookies)]).status,
                request("GET", &format!("{replay}/web/2019id_/campus.test/"), &[("Cookie", &cookies)], "").status
            ],
            [401; 2]
        );
    }
}

#[test]
fn a_change_needs_our_origin_and_the_session_s_own_token() {
    let yearbook = archive("");
    let server = yearbook.serve(&[]);
    let (cookie, other) = (sign_in(&server, "curator"), sign_in(&server, "curator"));
    let token_of = |cookie: &str| form_token(&server.get_with("/takedowns", &[("Cookie", cookie)]));
    let pass = server.get_with("/web/2019id_/campus.test/", &[("Cookie", &cookie)]);
    let (replay, own) = (pass.url.split_once("/_yearbook").unwrap().0, server.origin.as_str());
    let as_a_session = format!("{}={}", cookie.split('=').next().unwrap(), cookie_of(&pass).split('=').nth(1).unwrap());
    for (cookie, origin, token, status) in [
        ("", own, String::new(), 401),
        (&as_a_session, own, token_of(&cookie), 401),
        (&format!("{other}; {cookie}"), own, token_of(&cookie), 401),
        (&cookie, own, String::new(), 403),
        (&cookie, own, token_of(&other), 403),
        (&cookie, replay, token_of(&cookie), 403),
        (&cookie, "null", token_of(&cookie), 403),
        (&cookie, "", token_of(&cookie), 403),
        (&cookie, own, token_of(&cookie), 303),
    ] {
        assert_eq!(yearbook.found(&["quartz"]).len(), 1);
        let headers = [FORM, ("Cookie", cookie), (if origin.is_empty() { "X" } else { "Origin" }, origin)];
        let form = format!("action=hide&url=campus.test&reason=%3Ci%3E&token={token}");
        assert_eq!(request("POST", &format!("{own}/takedowns"), &headers, &form).status, status, "{cookie} {origin}");
    }
    assert!(
        yearbook.found(&["quartz"]).is_empty()
            && !server.get_with("/takedowns", &[("Cookie", &cookie)]).text().contains("<i>")
    );
    assert_eq!(column(&yearbook.json(&["audit"]), "by").last().unwrap(), "curator");
}

#[test]
fn a_token_has_its_role_until_it_is_removed() {
    let yearbook = archive("readers = 'staff'");
    let server = yearbook.serve(&[]);
    let [reads, changes] = [&["token", "add", "a"][..], &["token", "add", "b", "--curator"]]
        .map(|words| format!("Bearer {}", yearbook.ok(words).trim()));
    // Clients drop the header when they are sent to another origin.
    let sent_on =
        request("GET", &format!("{}/web/2019id_/campus.test/", server.origin), &[("Authorization", &reads)], "");
    let ticket = || request("GET", sent_on.header("location").unwrap(), &[], "");
    assert!(ticket().text().ends_with("quartz"));
    yearbook.import(&[response("http://campus.test/old", "2019-06-01", &Reply::redirect("/"))]);
    let old = request("GET", &format!("{}old", sent_on.header("location").unwrap()), &[("Accept", "text/html")], "");
    assert!(request("GET", old.header("location").unwrap(), &[("Accept", "text/html")], "").text().ends_with("quartz"));
    let hide = |token: &str| {
        let order = r#"{"action": "hide", "url": "campus.test", "reason": "asked"}"#;
        request("POST", &format!("{}/api/takedowns", server.origin), &[("Authorization", token)], order).status
    };
    assert_eq!([hide("Bearer yb_guess"), hide(&reads), hide(&changes)], [401, 403, 200]);
    yearbook.ok(&["token", "remove", "a"]);
    assert_eq!((hide(&reads), ticket().status), (401, 401));
    let accounts = yearbook.read("custody/accounts.json");
    assert!(accounts.contains("$argon2id$") && !accounts.contains(&changes[7..]) && !accounts.contains(PASSWORD));
}

#[test]
fn guessing_is_slowed_and_a_new_password_ends_the_sessions() {
    let yearbook = archive("readers = 'staff'");
    let server = yearbook.serve(&[]);
    let statuses: Vec<u16> =
        (0..6).map(|_| post(&server, "/account", "", "name=Curator+&password=wrong").status).collect();
    assert_eq!(statuses, [403, 403, 403, 403, 403, 429]);
    assert_eq!(post(&server, "/account", "", &format!("name=curator&password={PASSWORD}")).status, 429);

    let cookie = sign_in(&server, "reader");
    let password = yearbook.ok(&["user", "password", "reader"]);
    assert_eq!(server.get_with("/", &[("Cookie", &cookie)]).status, 401);
    for (next, location) in
        [("/search?q=a", "/search?q=a"), ("//other.test", "/"), ("/%5Cother.test", "/"), ("http://other.test", "/")]
    {
        assert_eq!(
            post(&server, "/account", "", &format!("name=reader&password={}&next={next}", password.trim()))
                .header("location"),
            Some(location)
        );
    }
    yearbook.fails(&["user", "add", "READER"], 1, "there is a user named reader already");
}

#[test]
fn the_link_for_the_first_curator_works_once() {
    let yearbook = Yearbook::new();
    let server = yearbook.serve(&[]);
    crate::support::until("the link is printed", || server.process.said().contains("?key="));
    let key = server.process.said().split_once("?key=").unwrap().1[..32].to_string();
    let make = |name: &str, password: &str, key: &str| {
        post(&server, "/account/first", "", &format!("name={name}&password={password}&key={key}")).status
    };
    assert_eq!([make("a", PASSWORD, ""), make("b", "short", &key), make("c", PASSWORD, &key)], [403, 400, 303]);
    assert_eq!(
        ["name", "role"].map(|name| column(
            &serde_json::from_str(&yearbook.ok(&["user", "list", "--json"])).unwrap(),
            name
        )
        .concat()),
        ["c", "curator"]
    );
    assert_eq!([make("c", PASSWORD, &key), make("c", "another-password", &key)], [303, 403]);
    yearbook.configure(PROXY);
    yearbook.ok(&["user", "remove", "c"]);
    assert_eq!(make("d", PASSWORD, &key), 403);
}
