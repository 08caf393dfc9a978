//! Collections with their own curators, readers and alert recipients.

use serde_json::{Value, json};

use super::routes::all_routes;
use super::{FORM, PROXY};
use crate::support::client::{Response, request};
use crate::support::program::{Server, column};
use crate::support::relay::Relay;
use crate::support::warcs::record;
use crate::support::{Reply, Site, Yearbook, prose};

/// Someone with an API token, which is refused and granted whatever a session of its role is.
struct Person<'a> {
    server: &'a Server,
    token: String,
}

impl<'a> Person<'a> {
    fn new(yearbook: &Yearbook, server: &'a Server, words: &[&str]) -> Self {
        Self { server, token: format!("Bearer {}", yearbook.ok(&[&["token", "add"], words].concat()).trim()) }
    }

    fn get(&self, target: &str) -> Response {
        self.server.get_with(target, &[("Authorization", &self.token)])
    }

    fn send(&self, target: &str, fields: &[(&str, &str)]) -> Response {
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        request("POST", &format!("{}{target}", self.server.origin), &[FORM, ("Authorization", &self.token)], form)
    }

    fn call(&self, target: &str, body: Value) -> Response {
        request("POST", &format!("{}{target}", self.server.origin), &[("Authorization", &self.token)], body.to_string())
    }

    fn total(&self, query: &str) -> u64 {
        total(&self.get(&format!("/api/search?q={query}")))
    }
}

fn departments(yearbook: &Yearbook) -> Value {
    serde_json::from_str(&yearbook.ok(&["department", "list", "--json"])).unwrap()
}

fn total(found: &Response) -> u64 {
    serde_json::from_slice::<Value>(&found.body).unwrap()["total"].as_u64().unwrap()
}

fn captured(collection: &str, url: &str, day: &str, html: &str) -> Vec<u8> {
    let field = format!("Yearbook-Collection: {collection}\r\n");
    record("response", url, &format!("{day}T12:00:00Z"), &field, &Reply::html(html).to_bytes())
}

/// `staff` has each payload first, so that the open captures are revisits of restricted ones, and the other way round.
fn campus(with_staff: bool) -> Yearbook {
    let yearbook = Yearbook::with("schedule = 'never'\n[access]\nreaders = 'staff'");
    let [shared, home] = [1, 2].map(|seed| format!("<title>Home</title>quartz {}", prose(seed)));
    let secret = "<title>Grievances</title>quartz grievance <a href=http://campus.test/>grievance</a>";
    let mut records = vec![
        captured("staff", "http://campus.test/grievance", "2019-01-01", &shared),
        captured("staff", "http://campus.test/", "2019-02-01", &home),
        captured("staff", "http://grievance.campus.test/", "2019-02-01", secret),
        captured("law", "http://campus.test/open", "2019-05-01", &shared),
        captured("law", "http://campus.test/", "2019-06-01", &home),
        captured("staff", "http://campus.test/", "2019-06-02", secret),
        captured("staff", "http://campus.test/grievance-copy", "2019-07-01", &home),
    ];
    records.retain(|own| with_staff || !String::from_utf8_lossy(own).contains("Collection: staff"));
    yearbook.import(&records);
    yearbook.write("seeds/law.txt", "");
    yearbook.write("seeds/staff.txt", "# grievance");
    yearbook.ok(&["department", "add", "staff", "--restricted"]);
    yearbook
}

#[test]
fn no_route_shows_or_counts_another_department_s_restricted_captures() {
    let (yearbook, without) = (campus(true), campus(false));
    let (server, other_server) = (yearbook.serve(&[]), without.serve(&[]));
    let [curator, reader, insider] =
        ["curator", "reader", "insider"].map(|name| Person::new(&yearbook, &server, &[name]));
    let alone = Person::new(&without, &other_server, &["reader"]);
    yearbook.ok(&["department", "add", "law", "--curator", "token:curator", "--reader", "token:reader", "--open"]);
    yearbook.ok(&["department", "add", "staff", "--reader", "token:insider"]);
    assert_eq!([&curator, &reader, &insider].map(|own| own.total("grievance+host:grievance.campus.test")), [0, 0, 1]);

    let exports = ["warc", "wacz", "csv"].map(|format| format!("/export/download?format={format}"));
    let others = [
        "/cdx?url=*.campus.test",
        "/site",
        "/site?url=campus.test&all=1",
        "/search?q=grievanse",
        "/collections/staff/descriptions",
    ];
    let routes = all_routes().into_iter().map(|route| route.1).chain(exports).chain(others.map(String::from));
    for target in routes {
        for person in [&curator, &reader] {
            let mut body = person.get(&target).body;
            let start = body.windows(3).position(|own| own == [0x1f, 0x8b, 8]).unwrap_or(body.len());
            drop(std::io::copy(&mut flate2::read::MultiGzDecoder::new(&body.clone()[start..]), &mut body));
            assert!(!String::from_utf8_lossy(&body).to_lowercase().contains("grievance"), "{target}");
        }
    }
    for target in [
        "/trends.csv?q=quartz",
        "/words.csv?host=campus.test",
        "/links.csv",
        "/linked.csv?url=campus.test",
        "/statistics.csv?host=campus.test",
        "/cdx?url=*.campus.test&fl=original,timestamp,digest",
    ] {
        assert_eq!(reader.get(target).text(), alone.get(target).text(), "{target}");
    }
    for target in ["/changes?url=campus.test&from=2019-03&to=2019-12", "/history?url=campus.test", "/site"] {
        assert_eq!(reader.get(target).words(), alone.get(target).words(), "{target}");
    }
    assert_eq!(reader.total("quartz"), alone.total("quartz"));
    assert!(!reader.get("/metrics").text().contains("staff") && insider.get("/metrics").text().contains("staff"));

    yearbook.ok(&["token", "remove", "insider"]);
    assert_eq!(Person::new(&yearbook, &server, &["insider"]).total("grievance"), 0);
}

#[test]
fn a_restriction_outlasts_its_collection_the_loss_of_the_rules_and_a_move() {
    let yearbook = campus(true);
    let sees_nothing = |yearbook: &Yearbook, name: &str| {
        let server = yearbook.serve(&[]);
        let reader = Person::new(yearbook, &server, &[name]);
        assert!(reader.total("grievance") == 0 && reader.total("quartz") > 0, "{name}");
    };
    yearbook.curate().send("/collections/staff", &[("action", "remove")]).says(&["The collection is removed"]);
    sees_nothing(&yearbook, "after-removal");

    ["custody/rules.json", "rules.spare.json"].iter().for_each(|name| yearbook.write(name, "{"));
    yearbook.run(&["verify", "--repair"]);
    sees_nothing(&yearbook, "after-repair");

    let (copy, restored, backup) = (Yearbook::new(), Yearbook::new(), yearbook.path("backup"));
    copy.ok(&["import", "--shards", yearbook.data.to_str().unwrap()]);
    sees_nothing(&copy, "in-a-copy");
    yearbook.ok(&["backup", backup.to_str().unwrap()]);
    restored.ok(&["restore", backup.to_str().unwrap()]);
    sees_nothing(&restored, "after-restoring");
}

#[test]
fn a_department_s_curator_runs_their_own_collection_and_reaches_no_other() {
    let (physics, law, relay) = (Site::on(2), Site::on(3), Relay::new());
    let settings = format!(
        "schedule = 'never'\nallow_networks = ['127.0.0.0/8']\n[host.'127.0.0.3']\nheaders = {{ X-Key = 'law' }}{}",
        relay.settings("it@campus.test")
    );
    let yearbook = Yearbook::with(&settings);
    physics.page("/", format!("optics <iframe src={}></iframe>", law.url("/exam")));
    law.page("/", "<a href=/exam>torts</a><a href=/delete?id=1>Delete</a>");
    law.route("/exam", |hit| Reply::html(if hit.headers.contains_key("x-key") { "answers" } else { "closed" }));
    yearbook.ok(&["crawl", "--collection", "law", &law.url("/")]);
    let test = yearbook.ok(&["crawl", "--test", "--collection", "law", &law.url("/")]).trim().to_string();
    let report = yearbook.json(&["report"]);
    let (crawl, finding) = (report["id"].as_str().unwrap(), yearbook.findings("action")[0]["id"].clone());
    let (server, finding) = (yearbook.serve(&[]), finding.as_str().unwrap());
    let jo = Person::new(&yearbook, &server, &["jo"]);
    assert_eq!(jo.get("/crawls").status, 403);
    yearbook.write("seeds/physics.txt", "");
    yearbook.ok(&["department", "add", "physics", "--curator", "token:jo", "--alerts-to", "web@physics.test"]);
    yearbook.ok(&["department", "add", "physics", "--site", &physics.origin]);
    yearbook.ok(&["department", "add", "law", "--restricted"]);
    relay.mails();

    assert_eq!(jo.call("/api/collections/physics/seeds", json!({ "seeds": [physics.origin] })).status, 200);
    let started = jo.call("/api/collections/physics/crawls", json!({}));
    let own = started.header("location").unwrap().to_string();
    let mut mails = Vec::new();
    crate::support::until("both are told", || {
        mails.extend(relay.mails().into_iter().filter(|mail| mail.text.contains("crawl of physics")));
        mails.len() == 2
    });
    assert!(mails[1].to == "<web@physics.test>" && !mails[1].text.contains("Backup") && jo.get(&own).status == 200);
    assert_eq!((jo.total("optics"), jo.total("answers")), (1, 0), "its crawl was given another host's credentials");

    for list in ["/crawls", "/collections", "/api/collections", "/test-crawls", "/capture"] {
        assert!(jo.get(list).status == 200 && !jo.get(list).text().contains("law"), "{list}");
    }
    let of_the_crawl =
        ["", "/log", "/report.txt", "/report.json", "/documents.csv"].map(|end| format!("/crawls/{crawl}{end}"));
    let of_the_collection = ["", "/descriptions", "/department"].map(|end| format!("/collections/law{end}"));
    for target in of_the_crawl.into_iter().chain(of_the_collection).chain([format!("/test-crawls/{test}")]) {
        assert_eq!(jo.get(&target).status, 404, "{target}");
    }
    let (before, own_page, theirs) = (yearbook.json(&["audit"]), own.replace("/api", ""), law.url("/"));
    let mut forms = vec![
        ("/collections/physics".to_string(), vec![("action", "add"), ("addresses", &*theirs)]),
        ("/collections/physics".into(), vec![("action", "remove")]),
        ("/collections".into(), vec![("action", "add"), ("addresses", &physics.origin), ("collection", "new")]),
        ("/collections/law/descriptions".into(), vec![("Title", "x")]),
        ("/collections/law/department".into(), vec![("access", "open")]),
        ("/test-crawls".into(), vec![("addresses", &theirs), ("collection", "physics")]),
        (format!("/crawls/{crawl}"), vec![("action", "exclude"), ("pattern", "/x/")]),
    ];
    forms.extend(["", "law", "physics"].map(|own| ("/capture".into(), vec![("urls", &*theirs), ("collection", own)])));
    forms.extend(["keep", "discard"].map(|action| (format!("/test-crawls/{test}"), vec![("action", action)])));
    for action in ["start", "schedule", "remove", "exclude"] {
        forms.push(("/collections/law".into(), vec![("action", action), ("schedule", "never"), ("pattern", "/x/")]));
    }
    let unsafe_link = law.url("/delete?id=1");
    for action in ["accept", "confirm-links", "mark-outage"] {
        forms.push((
            own_page.clone(),
            vec![("action", action), ("finding", finding), ("reason", "x"), ("url", &unsafe_link)],
        ));
    }
    for (target, fields) in forms {
        assert!([400, 404].contains(&jo.send(&target, &fields).status), "{target} {fields:?}");
    }
    let refused = jo.call("/api/collections/physics/seeds", json!({ "seeds": [format!("+{theirs}")] }));
    assert!(refused.text().contains("outside the sites of physics"));
    assert_eq!(yearbook.json(&["audit"]), before);

    assert_eq!(jo.call("/api/collections/physics/seeds", json!({ "seeds": [physics.url("/lab/")] })).status, 200);
    assert_eq!(jo.send("/test-crawls", &[("addresses", &physics.origin), ("collection", "physics")]).status, 303);
    assert_eq!(jo.send("/capture", &[("urls", &physics.origin)]).status, 303);
    yearbook.ok(&["capture", &law.url("/exam")]);
    assert_eq!(jo.total("answers"), 0, "a capture of a restricted site went to an open collection");
    yearbook.fails(&["capture", &theirs, &physics.origin], 2, "capture it separately");

    law.forget_hits();
    let fields = [("page", &*physics.origin), ("time", "2999"), ("resource", &theirs)];
    assert_eq!((jo.send("/capture/missing", &fields).status, law.times_asked("/")), (303, 0));
    let offers_a_capture =
        |site: &Site| jo.get(&format!("/history?url={}", site.url("/"))).text().contains("/capture?url=");
    assert_eq!([&physics, &law].map(offers_a_capture), [true, false]);
}

#[test]
fn a_group_curates_its_collection_and_grants_its_intranet() {
    let settings = format!("schedule = 'never'\n{PROXY}\ngroups = 'Groups'\nreader_group = '*'");
    let yearbook = Yearbook::with(&settings);
    yearbook.import(&[captured("law", "http://law.test/", "2019-01-01", "minutes")]);
    yearbook.write("seeds/law.txt", "");
    yearbook.write("custody/rules.json", r#"{"takedowns": [], "releases": [], "intranets": {"law.test": false}}"#);
    yearbook.ok(&["department", "add", "law", "--curator", "group:cn=web,ou=law"]);
    let server = yearbook.serve(&[]);
    let people = [("al", "x;cn=web,ou=law"), ("bo", "law"), ("cy", "")]
        .map(|(name, of)| [("Remote-User", name), ("Groups", of)]);
    let found = || people.map(|headers| total(&server.get_with("/api/search?q=minutes", &headers)));
    assert_eq!(found(), [1, 0, 0]);

    let page = server.get_with("/collections/law/department", &people[0]);
    let [token, revision] =
        ["token", "revision"].map(|name| page.all(&format!("name=\"{name}\" value=\"([^\"]+)")).remove(0));
    let save = |readers: &str| {
        let headers = [&people[0][..], &[FORM, ("Origin", &server.origin)]].concat();
        let form = format!("token={token}&revision={revision}&access=open&curators=login:cy&readers={readers}");
        request("POST", &format!("{}/collections/law/department", server.origin), &headers, form)
    };
    save("nobody").says(&["nobody", "is no account"]);
    assert_eq!((save("+Group:+law%0D%0A%0D%0A").status, found()), (303, [1, 1, 0]));
    save("*").says(&["changed elsewhere"]);
    assert_eq!(departments(&yearbook)["law"]["curators"], json!(["group:cn=web,ou=law"]));
    assert_eq!(column(&yearbook.json(&["audit"]), "by").last().unwrap(), "al (proxy)");
}

#[test]
fn what_is_wrong_with_a_department_is_named() {
    let yearbook = Yearbook::new();
    yearbook.write("seeds/law.txt", "");
    for (words, saying) in [
        (["lwa", "--reader", "*"], "no collection lwa"),
        (["law", "--curator", "jo"], "\"jo\" is no account"),
        (["law", "--curator", "*"], "not everyone"),
        (["law", "--reader", "group:law"], "\"group:law\" is a group, and no sign-in sends groups"),
        (["law", "--reader", "group:"], "needs a name"),
        (["law", "--reader", "grop:law"], "\"grop:law\" is not understood"),
        (["law", "--alerts-to", "a@law.test, b@law.test"], "is not one e-mail address"),
        (["law", "--alerts-to", "a@law.test"], "[mail]"),
        (["law", "--site", "law"], "\"law\" is not a web address"),
    ] {
        yearbook.fails(&[&["department", "add"], &words[..]].concat(), 2, saying);
    }
    assert_eq!(departments(&yearbook), json!({}));
}
