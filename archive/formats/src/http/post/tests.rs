use proptest::prelude::*;

use super::*;
use crate::surt::surt;

fn lookup(content_type: &str, body: &str) -> Url {
    lookup_url(&"http://campus.test/api?a=1".parse().unwrap(), content_type, body.as_bytes())
}

#[test]
fn a_form_and_flat_json_are_written_as_pywb_does() {
    for (content_type, body) in [(FORM, "q=a+b&page=2"), ("application/json", r#"{"q": "a b", "page": 2}"#)] {
        assert_eq!(lookup(content_type, body).as_str(), "http://campus.test/api?a=1&__wb_method=POST&q=a+b&page=2");
        assert_eq!(target(&lookup(content_type, body)).unwrap().as_str(), "http://campus.test/api?a=1");
    }
    assert!(surt(&lookup(FORM, "page=2")).starts_with("test,campus)/api?a=1#"));
}

#[test]
fn bodies_that_ask_for_different_things_have_different_lookup_urls() {
    let long = "x".repeat(20_000);
    let many: String = (0..2000).map(|number| format!("column{number}=1&")).collect();
    for (one, other) in [
        (r#"{"with": {"a": 1}}"#.into(), r#"{"without": {"a": 1}}"#.into()),
        (r#"{"from": {"y": 1}, "to": {"y": 2}}"#.into(), r#"{"to": {"y": 1}, "from": {"y": 2}}"#.into()),
        ("[[1, 2], [3]]".into(), "[[1], [2, 3]]".into()),
        (format!("q={long}1"), format!("q={long}2")),
        (format!("{many}start=0"), format!("{many}start=10")),
        (String::from("<get><id>7</id></get>"), String::from("<get><id>8</id></get>")),
    ] {
        assert_ne!(lookup("", &one), lookup("", &other));
        assert!(lookup("", &one).as_str().len() <= MAX_URL_BYTES);
    }
}

#[test]
fn no_secret_is_in_a_lookup_url_wherever_it_stood() {
    for body in [
        "user=ann&password=hunter2x",
        "u=bob&p=hunter2x",
        "adminpass=hunter2x",
        "grant_type=authorization_code&code=hunter2x",
        r#"{"jsonrpc": "2.0", "method": "user.login", "params": ["bob", "hunter2x"]}"#,
        r#"{"tokens": ["hunter2x"], "accessTokenV2": "hunter2x", "auth_hash": "hunter2x"}"#,
        "refresh=hunter2x0123456789&note=ghp_hunter2x0123456789",
        "ctl00%24txtPassword=hunter2x",
        r#"{"auth": {"accessToken": "hunter2x"}}"#,
        r#"[{"name": "password", "value": "hunter2x"}]"#,
        r#"{"query": "{ me(token: \"hunter2x\") { name } }"}"#,
        "data=%7B%22api_key%22%3A%22hunter2x%22%7D",
        "--b\r\nContent-Disposition: form-data; name=\"pwd\"\r\n\r\nhunter2x\r\n--b--\r\n",
        "<login><Password>hunter2x</Password></login>",
        &format!(r#"[{}{{"name": "pin", "value": "hunter2x"}}]"#, "1,".repeat(20_000)),
    ] {
        assert!(
            secrecy(&lookup(FORM, body)) >= Secrecy::Token && !lookup(FORM, body).as_str().contains("hunter2x"),
            "{body}"
        );
    }
    for body in [
        "_wpnonce=a1b2c3d4e5",
        "csrf_token=a1b2c3d4e5",
        "pageToken=a1b2c3d4e5",
        "session=2027",
        "passage=3",
        "credential=Certificate",
        "pass=1",
        "afterToken=a1b2c3",
    ] {
        assert!(secrecy(&lookup(FORM, body)) < Secrecy::Token, "{body}");
    }
}

#[test]
fn a_sign_in_is_known_by_the_words_of_its_path() {
    let signs_in = |path: &str| {
        let url = Url::parse("http://campus.test/").unwrap().join(path).unwrap();
        !is_for_data(&lookup_url(&url, FORM, b"a=bob&b=hunter2x"))
    };
    ["wp-login.php", "doLogin", "user/login_check", "sso/auth", "api/token/refresh/"]
        .iter()
        .for_each(|path| assert!(signs_in(path), "{path}"));
    ["authors", "catalog/index", "blogin", "api/sessions"].iter().for_each(|path| assert!(!signs_in(path), "{path}"));
}

proptest! {
    #![proptest_config(crate::seeded(1024))]

    /// It is read from records again, as if another program had made it.
    #[test]
    fn a_lookup_url_is_canonical(body in r#"([a$é%&=+ #\[\]{}":,1]|%26|token|password|abcd1234|\{"a":\{"b":1\}\}){0,12}"#) {
        for content_type in [FORM, "text/plain"] {
            prop_assert_eq!(canonical(lookup(content_type, &body)), lookup(content_type, &body));
        }
    }
}
