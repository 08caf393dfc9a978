use super::Interception::{Challenge, ProxyError, SignIn};
use super::*;

fn answer(path: &str, status: u16, fields: &str, body: &str) -> Option<Interception> {
    let head = format!("HTTP/1.1 {status} X\r\nContent-Type: text/html\r\n{fields}\r\n\r\n");
    let head = Head::read(&mut head.as_bytes()).unwrap().unwrap();
    detect(&format!("https://example.edu{path}").parse().unwrap(), &head, body.as_bytes())
}

fn page(body: &str) -> Option<Interception> {
    answer("/fees", 200, "", body)
}

fn redirect(from: &str, status: u16, to: &str) -> Option<Interception> {
    answer(from, status, &format!("Location: {to}"), "")
}

#[test]
fn headers_mark_challenges_and_proxy_errors() {
    for (status, fields, expected) in [
        (403, "CF-Mitigated: challenge", Some(Challenge("Cloudflare"))),
        (202, "x-amzn-waf-action: challenge", Some(Challenge("AWS WAF"))),
        (405, "x-amzn-waf-action: captcha", Some(Challenge("AWS WAF"))),
        (429, "x-vercel-mitigated: challenge", Some(Challenge("Vercel"))),
        (403, "X-Squid-Error: ERR_ACCESS_DENIED 0", Some(ProxyError)),
        (504, "Proxy-Status: edge, gateway; error=connection_timeout", Some(ProxyError)),
        (407, "", Some(ProxyError)),
        (511, "", Some(ProxyError)),
        (403, "Server: cloudflare\r\nCF-Ray: 1", None),
        (200, "Set-Cookie: techaro.lol-anubis-auth=1", None),
        (404, "Via: 1.1 squid\r\nProxy-Status: gateway; received-status=404", None),
        (200, "Proxy-Status: gateway; error=http_response_incomplete", None),
        (202, "", None),
    ] {
        assert_eq!(answer("/", status, fields, ""), expected, "{fields}");
    }
}

#[test]
fn markup_marks_challenges() {
    for (vendor, body) in [
        ("Anubis", r#"<script id="anubis_challenge" type="application/json">null</script><h1>Oh noes!</h1>"#),
        ("Anubis", r#"<script async src="/wiki/.within.website/x/cmd/anubis/static/js/main.mjs?v=1"></script>"#),
        ("Akamai", "<TITLE>Access Denied</TITLE><P>https&#58;&#47;&#47;errors&#46;edgesuite&#46;net&#47;18"),
        ("AWS WAF", "<script>window.gokuProps = {};</script>"),
        ("Cloudflare", "<script>(function(){window._cf_chl_opt={}})()</script>"),
        ("Cloudflare", "<title>Attention Required! | Cloudflare</title><h1>Sorry, you have been blocked</h1>"),
        ("Imperva", r#"<META NAME="robots" CONTENT="noindex"><script src="/_Incapsula_Resource?a=1"></script><body>"#),
        ("F5 BIG-IP", "<title>Request Rejected</title><body>The requested URL was rejected. Please consult"),
        ("Fastly", r#"<link href="/_fs-ch-1a/assets/styles.css"><title>Client Challenge</title>"#),
        ("Imperva", r#"<iframe src="/_Incapsula_Resource?edet=16"></iframe>"#),
        ("SiteGround", r#"<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">"#),
    ] {
        assert_eq!(page(body), Some(Challenge(vendor)), "{body}");
        assert!(how_to_allow(vendor).is_some());
    }
    assert_eq!(redirect("/a", 307, "https://gate.example.edu/.within.website/?redir=x"), Some(Challenge("Anubis")));
}

#[test]
fn pages_that_mention_or_use_a_vendor_are_content() {
    let article = format!("<script>window._cf_chl_opt={{}}</script><p>{}", "An example from our course. ".repeat(200));
    for body in [
        r#"<h1>Anubis</h1><pre>&lt;script id="anubis_challenge" src="/.within.website/x/cmd/anubis/a.js"&gt;</pre>"#,
        r#"<a href="/.within.website/x/cmd/anubis/">It</a> sets <code>window._cf_chl_opt</code>"#,
        r#"<!-- <script id="anubis_challenge"></script> --><textarea><div id="sec-if-cpt-container"></textarea>"#,
        r#"<p>Fees</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>"#,
        r#"<p>Fees</p><script src="/_Incapsula_Resource?SWJIYLWA=1"></script><script src="/_fs-ch-1/c.js"></script>"#,
        r#"<form><div class="cf-turnstile"></div><div class="g-recaptcha"></div></form>"#,
        "<title>Help</title><p>If you see Request Rejected The requested URL was rejected. call us.",
        r#"<h1>Decode</h1><form><input name="SAMLRequest"></form>"#,
        r#"<title>Client Challenges in law</title><script src="/_fs-ch-1/challenge.js" defer></script>"#,
        "<title>Attention Required! | Cloudflare - IT help</title><p>Call us.",
        "<div id=app></div><script>if (window._cf_chl_opt || window.gokuProps === undefined) { wait() }</script>",
        r#"<div id=app></div><script src=/app.js></script><script src="/_Incapsula_Resource?a=1"></script>"#,
        &article,
        "",
    ] {
        assert_eq!(page(body), None, "{body}");
    }
}

#[test]
fn being_sent_to_sign_in_is_an_interception() {
    for target in [
        "/login",
        "/login/index.php",
        "/users/sign_in",
        "/wp-login.php?redirect_to=%2Ffees",
        "/Shibboleth.sso/Login?target=ss%3Amem",
        "https://cas.example.edu/cas/login;jsessionid=1?service=https://example.edu/fees",
        "https://cas.example.edu/cas/login?gateway=true&service=https://example.edu/fees",
        "https://idp.example.edu/idp/profile/SAML2/Redirect/SSO?SAMLRequest=x",
        "https://login.example.com/tenant/oauth2/v2.0/authorize?client_id=1&response_type=code",
        "https://id.example.edu/realms/staff/protocol/openid-connect/auth?client_id=1&response_type=code",
        "https://wayf.example.org/DS?entityID=x&return=y",
    ] {
        assert_eq!(redirect("/fees", 302, target), Some(SignIn), "{target}");
    }
    assert_eq!(page(r#"<form method="post"><input type="hidden" name="SAMLRequest" value="x"></form>"#), Some(SignIn));
}

#[test]
fn other_redirects_are_moves() {
    for (from, status, to) in [
        ("/login", 302, "/login/"),
        ("/login?next=/a", 301, "https://www.example.edu/login?next=/a"),
        ("/portal", 301, "/login"),
        ("/it/single-sign-on", 302, "/it/sso"),
        ("/help", 302, "/it/login/help"),
        ("/old", 302, "/new?from=/login"),
    ] {
        assert_eq!(redirect(from, status, to), None, "{to}");
    }
}

#[test]
fn an_immediate_refresh_to_sign_in_is_a_redirect_and_a_timeout_is_not() {
    let refresh = |content: &str| page(&format!("<META HTTP-EQUIV=Refresh content=\"{content}\">"));
    assert_eq!(refresh("0; URL='/login?next=/fees'"), Some(SignIn));
    assert_eq!([refresh("1800;url=/login?next=/fees"), refresh("0;url=/tuition")], [None; 2]);
}
