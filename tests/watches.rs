//! E-mail about pages that have changed.

use std::time::Duration;

use crate::support::client::request;
use crate::support::clock::Clock;
use crate::support::relay::{Mail, Relay};
use crate::support::session::{FORM, form_token, post, sign_in};
use crate::support::warcs::record;
use crate::support::{Reply, Site, Yearbook, links, prose, until};

/// Pages with a sidebar, of which `/fees/home` has the fee.
fn publish(site: &Site, fee: &str, news: &str) {
    let paths = ["/fees/home", "/fees/other", "/a", "/b", "/c", "/d"];
    for (path, seed) in paths.iter().chain(&["/"]).zip(0..) {
        let own = if seed == 0 { format!("<p>The fee is {fee} pounds.</p>") } else { String::new() };
        let main = format!("<main><p>{}</p>{own}</main>", prose(seed));
        site.page(
            path,
            format!(
                "<title>Page {seed}</title><nav>{}</nav>{main}<aside><h2>Latest</h2><p>{news}</p></aside>",
                links(paths)
            ),
        );
    }
}

/// Captures are dated by the second.
fn crawl(yearbook: &Yearbook) {
    std::thread::sleep(Duration::from_millis(1100));
    yearbook.ok(&["crawl"]);
}

fn to_others(relay: &Relay) -> Vec<Mail> {
    relay.mails().into_iter().filter(|mail| mail.to != "<it@campus.test>").collect()
}

#[test]
fn one_mail_comes_for_a_real_edit_and_none_for_the_sidebar() {
    let (site, relay) = (Site::new(), Relay::new());
    let yearbook =
        Yearbook::with(&format!("[access]\npublic_url = 'https://archive.test'{}", relay.settings("it@campus.test")));
    publish(&site, "9250", "Open day");
    yearbook.ok(&["crawl", &site.origin]);
    for (url, to) in [
        ("/fees/home", "jo@campus.test"),
        ("/fees/*", "Jo@campus.test"),
        ("/a", "al@campus.test"),
        ("/fees/*", "left@campus.test"),
    ] {
        yearbook.ok(&["watch", &site.url(url), "--to", to]);
    }
    publish(&site, "9250", "Graduation");
    crawl(&yearbook);
    assert_eq!(to_others(&relay).len(), 0);

    publish(&site, "9535", "Exams");
    crawl(&yearbook);
    let [Mail { to, text }] = &to_others(&relay)[..] else { panic!() };
    assert_eq!((&**to, text.matches("[-9250-] {+9535+}").count()), ("<jo@campus.test>", 1), "{text}");
    assert!(
        text.contains("https://archive.test/compare?url=")
            && text.contains("List-Unsubscribe:")
            && !text.contains("Exams"),
        "{text}"
    );
    assert!(!yearbook.ok(&["status"]).contains("could not be sent"));
    crawl(&yearbook);
    assert_eq!(to_others(&relay).len(), 0);

    yearbook.ok(&["unwatch", &site.url("/fees/*")]);
    yearbook.fails(&["unwatch", &site.url("/fees/*")], 2, "no such watch");
    yearbook.fails(&["watch", &site.url("/a"), "--to", "jo"], 2, "not one e-mail address");
    site.remove("/a");
    crawl(&yearbook);
    assert!(matches!(&to_others(&relay)[..], [mail] if mail.to == "<al@campus.test>" && mail.text.contains("removed")));
}

#[test]
fn a_mail_that_waits_has_nothing_that_was_taken_down_meanwhile() {
    let (site, relay) = (Site::new(), Relay::new());
    let yearbook = Yearbook::with(&format!("schedule = 'never'{}", relay.settings("it@campus.test")));
    publish(&site, "9250", "Open day");
    yearbook.ok(&["crawl", &site.origin]);
    yearbook.ok(&["watch", &site.url("/*"), "--to", "busy@campus.test"]);
    publish(&site, "zebrafish", "Open day");
    site.page("/b", "<title>B</title><main>narwhal</main>");
    crawl(&yearbook);
    assert!(to_others(&relay).is_empty() && !yearbook.read("custody/alerts.json").contains("zebrafish"));
    yearbook.ok(&["hide", &site.url("/fees/home"), "--reason", "a mistake"]);
    let server = Clock::new(&yearbook, chrono::Utc::now() + chrono::TimeDelta::minutes(2)).serve(&yearbook);
    until("it is sent", || server.metric("unsent_messages") == Some(0));
    assert!(
        matches!(&to_others(&relay)[..], [mail] if mail.text.contains("narwhal") && !mail.text.contains("zebrafish"))
    );
}

#[test]
fn a_reader_subscribes_only_their_own_address_and_is_told_only_what_they_may_read() {
    let (site, relay) = (Site::new(), Relay::new());
    let yearbook = Yearbook::with(&format!("schedule = 'never'{}", relay.settings("it@campus.test")));
    publish(&site, "1", "Open day");
    yearbook.ok(&["crawl", &site.origin]);
    let server = yearbook.add_user(&["jo"]).add_user(&["al"]).serve(&[]);
    let [jo, al] = ["jo", "al"].map(|name| sign_in(&server, name));
    let send = |cookie: &str, form: &str| {
        let token = form_token(&server.get_with("/watches", &[("Cookie", cookie)]));
        post(&server, "/watches", cookie, &format!("token={token}&{form}"))
    };
    let next = || {
        let mut mails = Vec::new();
        until("a mail comes", || {
            mails.extend(to_others(&relay));
            !mails.is_empty()
        });
        assert_eq!(mails.len(), 1, "{mails:?}");
        mails.remove(0)
    };
    let secret = |mail: &Mail, lead: &str| mail.text.rsplit_once(lead).unwrap().1[..32].to_string();
    let watch = |cookie: &str, to: &str| send(cookie, &format!("url={}&to={to}&another=on", site.url("/fees/home")));
    let [_, of_jo, of_al] =
        [(&jo, "dean@campus.test"), (&jo, "jo@campus.test"), (&al, "al@campus.test")].map(|(cookie, to)| {
            assert_eq!(watch(cookie, to).header("location"), Some("/watches?done=asked"));
            secret(&Some(next()).filter(|mail| !mail.text.contains("fees")).unwrap(), "confirm=")
        });
    let confirm = |cookie: &str, secret: &str| send(cookie, &format!("confirm={secret}")).status;
    assert_eq!([confirm(&al, &of_jo), confirm(&jo, &of_jo), confirm(&al, &of_al)], [400, 303, 303]);
    assert!(!server.get_with("/watches", &[("Cookie", &al)]).text().contains("jo@"));

    yearbook.ok(&["department", "add", "main", "--reader", "jo"]);
    yearbook.fails(&["watch", &site.url("/a"), "--to", "x@campus.test"], 2, "--as");
    publish(&site, "2", "Open day");
    crawl(&yearbook);
    let mail = next();
    assert!(mail.to == "<jo@campus.test>" && mail.text.contains("{+2+}"));

    let key = secret(&mail, "stop?key=");
    server.get(&format!("/watches/stop?key={key}")).says(&["Stop the e-mails"]);
    assert!(yearbook.ok(&["watches"]).contains("jo@"));
    request(
        "POST",
        &format!("{}/watches/stop", server.origin),
        &[FORM, ("Origin", &server.origin)],
        format!("key={key}"),
    );
    yearbook.ok(&["user", "remove", "al"]);
    assert_eq!(yearbook.json(&["watches"]), serde_json::json!([]));
    let statuses = Vec::from_iter((0..5).map(|number| watch(&jo, &format!("{number}@campus.test")).status));
    assert_eq!(statuses, [303, 303, 303, 303, 400]);
}

#[test]
fn a_page_that_is_crawled_alone_is_followed_through_errors_imports_and_a_move() {
    let (site, relay) = (Site::new(), Relay::new());
    let yearbook = Yearbook::with(&relay.settings("it@campus.test"));
    publish(&site, "1", "Open day");
    yearbook.ok(&["crawl", &site.origin]);
    let (url, mail) = (site.url("/fees/home"), || {
        std::thread::sleep(Duration::from_millis(1100));
        yearbook.run(&["crawl", "--collection", "nightly", &format!("{} scope=page", site.url("/fees/home"))]);
        Vec::from_iter(to_others(&relay).into_iter().map(|own| own.text)).join("\n")
    });
    let says = |words: &[&str]| {
        let text = mail();
        assert!(words.iter().all(|own| text.contains(own)) && !text.contains("Latest"), "{text}");
    };
    let page = |fee: &str| {
        Reply::html(format!("<title>Page 0</title><main><p>{}</p><p>The fee is {fee} pounds.</p></main>", prose(0)))
    };
    yearbook.ok(&["watch", &url, "--to", "jo@campus.test"]);
    for news in ["Graduation", "Exams"] {
        publish(&site, "1", news);
        assert_eq!(mail(), "");
    }
    site.put("/fees/home", Reply::html("No").status(403));
    says(&["answers 403", "  Title: Page 0"]);
    publish(&site, "2", "Sports");
    says(&["It is back", "[-1-] {+2+}"]);

    std::thread::sleep(Duration::from_millis(1100));
    let now = chrono::Utc::now().format("%Y-%m-%dT%H:%M:%SZ").to_string();
    yearbook.import(&[record("response", &url, &now, "", &page("3").to_bytes())]);
    site.put("/fees/home", page("3"));
    says(&["[-2-] {+3+}"]);
    site.put("/fees/home", Reply::redirect("/fees/new")).put("/fees/new", page("4"));
    says(&["It has moved here", "[-3-] {+4+}"]);
    site.put("/fees/new", page("5"));
    says(&["[-4-] {+5+}"]);
}
