use url::Url;
use yearbook_formats::http::{Fields, post};

use super::*;

fn refusal(target: &str, body: &str) -> Option<Refusal> {
    let url = Url::parse("https://campus.test/").unwrap().join(target).unwrap();
    let content_type = if body.starts_with(['{', '[']) { "application/json" } else { post::FORM };
    let (lookup, forms) =
        (post::lookup_url(&url, content_type, body.as_bytes()), [vec!["name".into(), "email".into()]]);
    let (fields, is_ours) = (Fields::default(), url.host_str() == Some("campus.test"));
    Post {
        url: &url,
        lookup: &lookup,
        fields: &fields,
        body: body.as_bytes(),
        forms: &forms,
        is_ours,
        follows_a_guess: false,
        is_known_harmless: false,
    }
    .refusal()
}

#[test]
fn a_post_that_asks_for_data_is_sent() {
    for (target, body) in [
        ("/api/courses", r#"{"page": 1}"#),
        ("/views/ajax?_wrapper_format=drupal_ajax", "view_name=news&view_display_id=block_1&page=1"),
        ("/wp-admin/admin-ajax.php", "action=load_more_posts&nonce=0a1b2c3d4e"),
        ("/wp-admin/admin-ajax.php", "action=apply_filters&level=2"),
        ("/wp-json/facetwp/v1/refresh", r#"{"action": "facetwp_refresh"}"#),
        ("/api/enrolment/statistics", "{}"),
        ("/wp-admin/admin-ajax.php", "action=calendar_month_view&month=3&id=2"),
        ("/registration/schedule", ""),
        ("/Staff.asmx/GetUpdates", "{}"),
        ("/apply/api/search", r#"{"q": "delete mutation {"}"#),
        ("/people.php", "draw=2&start=10&length=10&order[0][dir]=asc"),
        (
            "/graphql",
            r##"{"query": "# mutation {\n query Votes { gene { mutation { id } } }", "operationName": "Votes"}"##,
        ),
        ("/graphql", r#"{"operationName": "GetCourses", "extensions": {"persistedQuery": {"version": 1}}}"#),
        ("https://index.test/1/indexes/*/queries", r#"{"requests": []}"#),
        ("https://events.test/api", r#"{"limit": 20}"#),
    ] {
        assert_eq!(refusal(target, body), None, "{target} {body}");
    }
}

#[test]
fn no_other_post_is() {
    for (target, body, why) in [
        ("/graphql", r#"{"query": "mutation { like(id: 1) }"}"#, Refusal::Mutation),
        (
            "/graphql",
            r#"[{"query": "{ a }"}, {"query": "fragment F on T { a } mutation M($a: Int) { b }"}]"#,
            Refusal::Mutation,
        ),
        ("/search", "query=subscription+%7B+seats+%7D", Refusal::Mutation),
        ("/graphql", r#"{"operationName": "SaveAnswer", "extensions": {"persistedQuery": {}}}"#, Refusal::Command),
        ("/graphql", r#"{"doc_id": "7", "variables": {}}"#, Refusal::Unproven),
        ("/graphql", r#"{"operationName": "NewSession", "extensions": {"persistedQuery": {}}}"#, Refusal::Unproven),
        (
            "/graphql",
            "--b\r\nContent-Disposition: form-data; name=operations\r\n\r\n{\"query\": \"mutation { a }\"}\r\n--b--",
            Refusal::Mutation,
        ),
        ("/wp-json/popular/v1/popular-posts", "wpp_id=12", Refusal::Counter),
        ("/api/visits", r#"{"page": "/news/"}"#, Refusal::Counter),
        ("/applications/7/withdraw", "", Refusal::Command),
        ("/cart/add/5", "", Refusal::Command),
        ("/search/save", "q=law", Refusal::Command),
        ("/rooms.php", "action=bookRoom&id=4", Refusal::Command),
        ("/list", "action=list_delete", Refusal::Command),
        ("/items/4", "_method=DELETE", Refusal::Command),
        ("/api", r#"{"method": "user.update"}"#, Refusal::Command),
        ("/handler.php", "name=&email=&page=1", Refusal::Form),
        ("/session", "user=jo&password=open", Refusal::Form),
        ("/staff.aspx", "__VIEWSTATE=abc&__EVENTTARGET=grid", Refusal::Form),
        ("/wp-admin/admin-ajax.php", "action=post_views&id=4", Refusal::Counter),
        ("/core/modules/statistics/statistics.php", "nid=4", Refusal::Counter),
        ("/api/event", r#"{"n": "pageview"}"#, Refusal::Analytics),
        ("/matomo.php?idsite=1", "", Refusal::Analytics),
        ("https://region1.google-analytics.com/g/x", "", Refusal::Analytics),
        ("https://chat.test/v1/boot", "{}", Refusal::Foreign),
        ("/api/courses", &"a".repeat(300_000), Refusal::TooLarge),
    ] {
        assert_eq!(refusal(target, body), Some(why), "{target} {body:.80}");
    }
}

#[test]
fn analytics_is_told_from_data_and_from_its_own_scripts() {
    let is_one = |target: &str| is_analytics(&Url::parse("https://campus.test/").unwrap().join(target).unwrap());
    for target in [
        "/stats/piwik.php?idsite=1",
        "/g/collect?tid=G-1",
        "/pixel.gif?url=a",
        "/counter.php?page=12",
        "/ajax.php?action=postviews&id=5",
        "//www.google-analytics.com/r",
    ] {
        assert!(is_one(target), "{target}");
    }
    for target in [
        "/track?id=4",
        "/pixel.gif",
        "/counter.css?v=2",
        "/analytics.js?e=1",
        "//www.google-analytics.com/analytics.js",
    ] {
        assert!(!is_one(target), "{target}");
    }
}

#[test]
fn a_label_that_looks_like_an_action_is_not_clicked() {
    let clicks = |label: &str, is_a_view| may_click(&[label.into()], is_a_view);
    let harmless = "Load more|Next page|How to apply|Can I cancel my booking?|Book reviews|Block 2|Contact details|Fees|\
        Students who withdraw|Weitere laden|Order of ceremonies|3";
    harmless.split('|').for_each(|label| assert!(clicks(label, false), "{label}"));
    let actions = "Withdraw my application|Apply now|Save and next|Next: submit|Show more and subscribe|Delete|Book now|\
        Sign up|Send|Eintrag löschen|Log out|Pay|I agree";
    actions.split('|').for_each(|label| assert!(!clicks(label, false) && !clicks(label, true), "{label}"));
    for heading in ["Apply", "Apply for housing", "Add/Drop deadlines"] {
        assert!(clicks(heading, true) && !clicks(heading, false), "{heading}");
    }
}
