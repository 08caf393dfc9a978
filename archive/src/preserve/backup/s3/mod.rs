//! What is particular to S3. object_store reads and writes the objects. It has no calls for archived objects or for
//! versions, so those requests are made here, and it signs them.

mod access;
mod archived;
mod versions;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredentialProvider, Checksum};
use object_store::client::{HttpClient, HttpConnector, HttpRequest};
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderMap;
use url::Url;

use super::destination::unusable;
use super::environment::Environment;
pub use access::S3Access;
pub use archived::{Archived, PartDigester, RETRIEVED_DAYS, StoredChecksum};
pub use versions::RetainedVersions;

/// S3 takes 10,000 parts, so an object can have 160 GB.
pub const PART_BYTES: usize = 16 << 20;
const RETRIES: u32 = 4;
/// What a signature wants escaped.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A prefix in a bucket.
pub struct Bucket {
    /// Sends a checksum with each upload, which Object Lock requires and which S3 keeps.
    pub objects: Arc<dyn ObjectStore>,
    /// The same for services that refuse those headers.
    pub objects_without_checksums: Arc<dyn ObjectStore>,
    client: HttpClient,
    credentials: AwsCredentialProvider,
    url: String,
    /// Empty, or with a slash at its end.
    prefix: String,
    region: String,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: String,
}

/// So that S3 trusts the authorities that a crawl does.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

impl Bucket {
    pub fn open(environment: &dyn Environment, name: &str, prefix: &str, given: &S3Access) -> anyhow::Result<Self> {
        let (access, client) = (S3Access::in_force(environment, given), environment.http_client()?);
        let region = access.region.clone().unwrap_or("us-east-1".into());
        let endpoint = access.endpoint.clone().unwrap_or(format!("https://s3.{region}.amazonaws.com"));
        if !Url::parse(&endpoint).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(unusable(format!("the endpoint {endpoint:?} must start with https://")));
        }
        let retry_timeout = Duration::from_secs(120);
        let builder = AmazonS3Builder::new()
            .with_bucket_name(name)
            .with_region(&region)
            .with_endpoint(&endpoint)
            .with_allow_http(true)
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig { max_retries: RETRIES as usize, retry_timeout, ..RetryConfig::default() })
            .with_http_connector(Connector(client.clone()));
        let credentials = access.credentials(builder.clone(), environment)?;
        let builder = builder.with_credentials(credentials.clone());
        let with_checksums = builder.clone().with_checksum_algorithm(Checksum::SHA256);
        Ok(Self {
            objects: Arc::new(PrefixStore::new(with_checksums.build()?, prefix)),
            objects_without_checksums: Arc::new(PrefixStore::new(builder.build()?, prefix)),
            client: HttpClient::new(client),
            credentials,
            url: format!("{}/{name}", endpoint.trim_end_matches('/')),
            // As the stores above spell it.
            prefix: object_store::path::Path::from(prefix).parts().map(|part| part.as_ref().to_owned() + "/").collect(),
            region,
        })
    }

    /// The address of an object of the backup.
    fn url_of(&self, name: &str) -> String {
        let key = format!("{}{name}", self.prefix);
        format!("{}/{}", self.url, key.split('/').map(escaped).collect::<Vec<_>>().join("/"))
    }

    /// All of these requests can be repeated, so one that fails is.
    async fn request(
        &self,
        method: &str,
        url: &str,
        headers: &[(&'static str, &str)],
        body: &str,
    ) -> anyhow::Result<Response> {
        let once = async || {
            let mut request = HttpRequest::new(body.to_owned().into());
            (*request.method_mut(), *request.uri_mut()) = (method.parse()?, url.parse()?);
            for (name, value) in headers {
                request.headers_mut().insert(*name, value.parse()?);
            }
            let credential = self.credentials.get_credential().await?;
            AwsAuthorizer::new(&credential, "s3", &self.region).try_authorize(&mut request, None)?;
            let (head, body) = self.client.execute(request).await?.into_parts();
            let body = String::from_utf8_lossy(&body.bytes().await?).into();
            anyhow::Ok(Response { status: head.status.as_u16(), headers: head.headers, body })
        };
        for retry in 0..RETRIES {
            match once().await {
                Ok(response) if !matches!(response.status, 429 | 500 | 502..) => return Ok(response),
                _ => tokio::time::sleep(Duration::from_millis(200 << retry)).await,
            }
        }
        once().await
    }
}

impl Response {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn success(self) -> anyhow::Result<Self> {
        let reason = element(&self.body, "Code").map(|code| format!(" ({code})")).unwrap_or_default();
        ensure!((200..300).contains(&self.status), "the server answered with status {}{reason}", self.status);
        Ok(self)
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The library gives the body of a refusal only within the text of its error.
fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

/// Whether an upload may have been refused for having a checksum at all. A wrong checksum has another code.
pub fn may_refuse_checksums(error: &object_store::Error) -> bool {
    matches!(element(&error.to_string(), "Code"), Some("NotImplemented" | "InvalidArgument" | "InvalidRequest"))
}

/// Whether a read failed because the object must be retrieved first.
pub fn is_archived(error: &object_store::Error) -> bool {
    element(&error.to_string(), "Code") == Some("InvalidObjectState")
}

/// What to tell the user of a refusal that concerns the credentials.
pub fn denial(error: &object_store::Error) -> Option<anyhow::Error> {
    let text = error.to_string();
    let is_denied =
        matches!(error, object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. });
    let answer: Vec<_> = ["Code", "Message"].into_iter().filter_map(|name| element(&text, name)).collect();
    let said = if answer.is_empty() { String::new() } else { format!(" ({})", answer.join(": ")) };
    match element(&text, "Code") {
        Some("ExpiredToken" | "InvalidToken") => Some(anyhow!("the server refuses the session token; renew it{said}")),
        _ => is_denied.then(|| anyhow!("the server refuses access; check access_key, secret_key and region{said}")),
    }
}
