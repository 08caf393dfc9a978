//! OpenID Connect providers that depart from the standard, as real ones do, and tokens that must be refused.

use std::sync::Arc;

use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use super::{archive, post};
use crate::support::client::{Response, request};
use crate::support::program::Server;
use crate::support::{Reply, Site, Yearbook, until};

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    openssl::base64::encode_block(bytes.as_ref()).replace('+', "-").replace('/', "_").replace('=', "")
}

fn new_key() -> PKey<Private> {
    PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap()
}

fn as_json(value: Value) -> Reply {
    Reply::new("application/json", value.to_string())
}

fn merged(mut usual: Value, changes: &Value) -> Value {
    usual.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    usual.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    usual
}

/// The name and value of each cookie that a response sets.
fn cookies_of(response: &Response) -> String {
    let lines = response.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
    lines.map(|(_, line)| line.split(';').next().unwrap()).collect::<Vec<_>>().join("; ")
}

struct Stage {
    provider: Site,
    key: PKey<Private>,
    token: Arc<Mutex<String>>,
    server: Server,
    _yearbook: Yearbook,
}

impl Stage {
    /// `metadata` changes the discovery document. The user info always answers 401.
    fn new(metadata: Value) -> Self {
        let (provider, key, token) = (Site::new(), new_key(), Arc::new(Mutex::new(String::new())));
        let usual = json!({
            "issuer": provider.origin, "authorization_endpoint": provider.url("/in?tenant=1"),
            "token_endpoint": provider.url("/token"), "jwks_uri": provider.url("/keys"),
            "userinfo_endpoint": provider.url("/me"), "end_session_endpoint": provider.url("/out"),
        });
        let (rsa, issued) = (key.rsa().unwrap(), token.clone());
        let own = json!({ "kty": "RSA", "kid": "1", "n": encoded(rsa.n().to_vec()), "e": encoded(rsa.e().to_vec()) });
        provider
            .put("/.well-known/openid-configuration", as_json(merged(usual, &metadata)))
            .put("/keys", as_json(json!({ "keys": [{ "kty": "unheard of" }, own] })))
            .put("/me", Reply::html("").status(401))
            .route("/token", move |_| {
                as_json(json!({ "id_token": *issued.lock(), "access_token": "a", "expires_in": "3600" }))
            });
        let yearbook = archive(&format!(
            "readers = 'staff'\n[access.oidc]\nissuer = '{}'\nclient_id = 'yearbook'\nclient_secret = 's3 cret'\n\
             reader_group = 'staff'",
            provider.origin
        ));
        Self { provider, key, token, server: yearbook.serve(&[]), _yearbook: yearbook }
    }

    fn sign_in(&self, claims: Value) -> Response {
        self.sign_in_with("RS256", &self.key, claims)
    }

    /// `claims` changes the usual ones, and a null removes one.
    fn sign_in_with(&self, algorithm: &str, key: &PKey<Private>, claims: Value) -> Response {
        let begun = request("GET", &format!("{}/account/provider", self.server.origin), &[], "");
        let url: Url = begun.header("location").unwrap().parse().unwrap();
        let sent = |name: &str| url.query_pairs().find(|(own, _)| own == name).unwrap().1.into_owned();
        assert_eq!([sent("tenant"), sent("scope")], ["1", "openid profile email"]);
        let usual = json!({
            "iss": self.provider.origin, "aud": "yearbook", "sub": "jo", "exp": 4_000_000_000u64, "nonce": sent("nonce"),
            "groups": ["staff"],
        });
        let [head, body] =
            [json!({ "alg": algorithm, "kid": "1" }), merged(usual, &claims)].map(|own| encoded(own.to_string()));
        let signature =
            Signer::new(MessageDigest::sha256(), key).unwrap().sign_oneshot_to_vec(format!("{head}.{body}").as_bytes());
        *self.token.lock() = format!("{head}.{body}.{}", encoded(signature.unwrap()));
        let back = format!("{}/account/provider/return?code=c&state={}", self.server.origin, sent("state"));
        request("GET", &back, &[("Cookie", &cookies_of(&begun))], "")
    }
}

#[test]
fn odd_types_a_second_audience_and_a_secret_in_the_body_all_sign_in() {
    let stage = Stage::new(json!({}));
    for claims in [
        json!({ "updated_at": "Wed Apr 04 18:45:44 CEST 2018", "email_verified": "yes" }),
        json!({ "aud": ["project", "yearbook"], "azp": "yearbook" }),
        json!({ "groups": "staff" }),
    ] {
        assert_eq!(stage.sign_in(claims.clone()).status, 303, "{claims}");
    }
    assert_eq!(stage.sign_in_with("HS256", &PKey::hmac(b"s3 cret").unwrap(), json!({})).status, 303);
    let last_request = |stage: &Stage| stage.provider.hits().into_iter().rfind(|hit| hit.target == "/token").unwrap();
    assert_eq!(last_request(&stage).headers["authorization"], "Basic eWVhcmJvb2s6czMrY3JldA==");

    let stage = Stage::new(json!({ "token_endpoint_auth_methods_supported": ["client_secret_post"] }));
    assert_eq!(stage.sign_in(json!({})).status, 303);
    let hit = last_request(&stage);
    assert!(
        hit.body.ends_with(b"client_id=yearbook&client_secret=s3+cret") && !hit.headers.contains_key("authorization")
    );
}

#[test]
fn a_token_that_is_not_for_this_sign_in_is_refused() {
    let stage = Stage::new(json!({}));
    let wrong = [
        json!({ "aud": "other" }),
        json!({ "aud": null }),
        json!({ "aud": ["other", "yearbook"] }),
        json!({ "aud": ["other", "yearbook"], "azp": "other" }),
        json!({ "iss": "https://elsewhere.test" }),
        json!({ "exp": 1000 }),
        json!({ "exp": null }),
        json!({ "sub": null }),
        json!({ "nonce": "earlier" }),
        json!({ "nonce": null }),
    ];
    let public = PKey::hmac(&stage.key.public_key_to_der().unwrap()).unwrap();
    let forged = [("RS256", &new_key()), ("HS256", &public), ("none", &stage.key)];
    let forged = forged.map(|(algorithm, key)| stage.sign_in_with(algorithm, key, json!({})));
    for (number, response) in wrong.map(|claims| stage.sign_in(claims)).into_iter().chain(forged).enumerate() {
        assert!(response.status == 502 && !cookies_of(&response).contains("session"), "{number}: {}", response.words());
    }
}

#[test]
fn a_refusal_says_what_came() {
    let stage = Stage::new(json!({}));
    stage.sign_in(json!({ "groups": ["/staff"] })).says(&["jo is not in the readers' group"]);
    until("it is logged", || stage.server.process.said().contains(r#"none of ["staff"]; it has 1 groups: ["/staff"]"#));
    stage
        .sign_in(json!({ "groups": null, "_claim_names": { "groups": "src1" } }))
        .says(&["you are in too many", "app roles"]);
    let refused = stage.sign_in(json!({ "groups": null }));
    assert_eq!(refused.says(&["user info answers 401"]).status, 403);

    stage.provider.put("/me", as_json(json!({ "sub": "another", "groups": ["staff"] })));
    stage.sign_in(json!({ "groups": null })).says(&["about someone else"]);
    stage.provider.put("/me", as_json(json!({ "sub": "jo", "groups": ["staff"], "updated_at": "today" })));
    assert_eq!(stage.sign_in(json!({ "groups": null })).status, 303);
}

#[test]
fn signing_out_leads_on_to_a_provider_that_offers_it() {
    let account_after_signing_out = |stage: &Stage| {
        let cookies = cookies_of(&stage.sign_in(json!({})));
        let ended = post(&stage.server, "/account/sign-out", &cookies, "");
        assert_eq!(ended.status, 303);
        request("GET", &format!("{}/account", stage.server.origin), &[("Cookie", &cookies_of(&ended))], "")
    };
    let stage = Stage::new(json!({}));
    let page = account_after_signing_out(&stage);
    let onward =
        format!("0; url={}?client_id=yearbook&id_token_hint={}", stage.provider.url("/out"), stage.token.lock());
    assert_eq!(page.header("refresh"), Some(onward.as_str()));
    assert_eq!(account_after_signing_out(&Stage::new(json!({ "end_session_endpoint": null }))).header("refresh"), None);
}
