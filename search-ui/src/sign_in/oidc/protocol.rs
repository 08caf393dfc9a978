//! The requests to a provider, and the checks on its answers.
//!
//! Only the members that the checks need are read, since providers give the others, such as `expires_in` and
//! `updated_at`, any type.

use std::time::Duration;

use jsonwebtoken::jwk::{AlgorithmParameters, Jwk};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use reqwest::RequestBuilder;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::{Url, form_urlencoded};
use yearbook_archive::access::secrets::is_same_secret;

use crate::access::settings::Provider;

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_RESPONSE_BYTES: usize = 1 << 20;
const MAX_QUOTED_CHARS: usize = 300;

/// What a provider says of a person.
pub type Claims = Map<String, Value>;

/// Why the provider could not be used.
#[derive(Debug)]
pub struct Failure {
    /// For the reader.
    pub summary: String,
    /// For the log.
    pub cause: String,
}

impl Failure {
    fn new(summary: impl Into<String>, cause: impl std::fmt::Debug) -> Self {
        Self { summary: summary.into(), cause: format!("{cause:?}") }
    }
}

/// A provider, with its discovery document. That is fetched for each sign-in, so a change needs no restart.
pub struct Client<'a> {
    provider: &'a Provider,
    pub metadata: Metadata,
}

#[derive(Deserialize)]
pub struct Metadata {
    issuer: String,
    pub authorization_endpoint: Url,
    token_endpoint: Url,
    jwks_uri: Url,
    userinfo_endpoint: Option<Url>,
    pub end_session_endpoint: Option<Url>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Tokens {
    pub id_token: String,
    access_token: Option<String>,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl<'a> Client<'a> {
    pub async fn discover(provider: &'a Provider) -> Result<Self, Failure> {
        let address = format!("{}/.well-known/openid-configuration", provider.issuer.trim_end_matches('/'));
        let metadata: Metadata = json("discovery document", provider.http.get(address)).await?;
        if metadata.issuer != provider.issuer {
            let summary = format!("The provider calls itself {}, and issuer must be exactly that", metadata.issuer);
            return Err(Failure::new(summary, &provider.issuer));
        }
        Ok(Self { provider, metadata })
    }

    /// Exchanges a code for tokens.
    pub async fn redeem(&self, code: &str, verifier: &str, redirect_uri: &str) -> Result<Tokens, Failure> {
        let Provider { client_id, client_secret, http, .. } = self.provider;
        let offers = |method: &str| {
            self.metadata.token_endpoint_auth_methods_supported.iter().flatten().any(|own| own == method)
        };
        let mut request = http.post(self.metadata.token_endpoint.clone());
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", redirect_uri),
        ];
        match client_secret {
            None => form.push(("client_id", client_id)),
            Some(secret) if offers("client_secret_post") && !offers("client_secret_basic") => {
                form.extend([("client_id", client_id.as_str()), ("client_secret", secret)])
            }
            Some(secret) => {
                // RFC 6749, section 2.3.1.
                let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encoded(client_id), Some(encoded(secret)));
            }
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        json("token endpoint", request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body)).await
    }

    /// The claims of the ID token, if the provider has signed it for us and for this sign-in.
    pub async fn identify(&self, tokens: &Tokens, nonce: &str) -> Result<Claims, Failure> {
        let claims = self.verify(&tokens.id_token, &["exp", "iss", "aud", "sub"]).await?;
        let text = |name: &str| claims.get(name).and_then(Value::as_str).unwrap_or_default();
        if !is_same_secret(nonce, text("nonce")) {
            return Err(Failure::new("The ID token belongs to another sign-in", "its nonce differs"));
        }
        // Any of its audiences could otherwise have obtained it.
        if claims["aud"].as_array().is_some_and(|all| all.len() > 1) && text("azp") != self.provider.client_id {
            return Err(Failure::new("The ID token was issued to another client", (&claims["aud"], text("azp"))));
        }
        Ok(claims)
    }

    /// What the UserInfo endpoint says of the ID token's subject. It is empty if the provider has none.
    pub async fn user_info(&self, tokens: &Tokens, subject: &Value) -> Result<Claims, Failure> {
        let (Some(endpoint), Some(token)) = (&self.metadata.userinfo_endpoint, &tokens.access_token) else {
            return Ok(Claims::new());
        };
        let body = send("user info", self.provider.http.get(endpoint.clone()).bearer_auth(token)).await?;
        let claims: Claims = match serde_json::from_str(&body) {
            Ok(claims) => claims,
            Err(_) => self.verify(body.trim(), &["sub"]).await?,
        };
        match claims.get("sub") {
            Some(own) if own == subject => Ok(claims),
            other => Err(Failure::new("The provider's user info is about someone else", other)),
        }
    }

    async fn verify(&self, token: &str, required: &[&str]) -> Result<Claims, Failure> {
        let invalid = |error: jsonwebtoken::errors::Error| {
            Failure::new(format!("The provider's token is invalid ({error})"), error)
        };
        let header = jsonwebtoken::decode_header(token).map_err(invalid)?;
        let keys: Vec<DecodingKey> = if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            self.provider
                .client_secret
                .iter()
                .filter_map(|secret| DecodingKey::from_secret(secret.as_bytes()).ok())
                .collect()
        } else {
            let set: KeySet = json("keys", self.provider.http.get(self.metadata.jwks_uri.clone())).await?;
            let keys = set.keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
            keys.filter(|key| header.kid.is_none() || key.common.key_id == header.kid)
                .filter(|key| !matches!(key.algorithm, AlgorithmParameters::OctetKey(_)))
                .filter_map(|key| DecodingKey::from_jwk(&key).ok())
                .collect()
        };
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.provider.issuer]);
        rules.set_audience(&[&self.provider.client_id]);
        rules.set_required_spec_claims(required);
        let decoded = keys.iter().map(|key| jsonwebtoken::decode::<Claims>(token, key, &rules)).reduce(Result::or);
        let decoded =
            decoded.ok_or_else(|| Failure::new("The provider's token is signed with an unknown key", &header))?;
        Ok(decoded.map_err(invalid)?.claims)
    }
}

async fn json<T: DeserializeOwned>(what: &str, request: RequestBuilder) -> Result<T, Failure> {
    let body = send(what, request).await?;
    serde_json::from_str(&body).map_err(|error| Failure::new(format!("The provider's {what} cannot be read"), error))
}

async fn send(what: &str, request: RequestBuilder) -> Result<String, Failure> {
    let unreachable = |error| Failure::new(format!("The provider's {what} cannot be reached"), error);
    let mut response = request.header(ACCEPT, "application/json").timeout(TIMEOUT).send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while body.len() < MAX_RESPONSE_BYTES
        && let Some(chunk) = response.chunk().await.map_err(unreachable)?
    {
        body.extend(chunk);
    }
    let (status, body) = (response.status(), String::from_utf8_lossy(&body));
    if !status.is_success() {
        let start: String = body.chars().take(MAX_QUOTED_CHARS).collect();
        return Err(Failure::new(format!("The provider's {what} answers {status}"), start));
    }
    Ok(body.into_owned())
}
