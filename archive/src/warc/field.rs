//! The names of the WARC fields that are both written and read, and the revisit profiles.

pub const TYPE: &str = "WARC-Type";
pub const RECORD_ID: &str = "WARC-Record-ID";
pub const DATE: &str = "WARC-Date";
pub const TARGET_URI: &str = "WARC-Target-URI";
pub const BLOCK_DIGEST: &str = "WARC-Block-Digest";
pub const PAYLOAD_DIGEST: &str = "WARC-Payload-Digest";
pub const ADDRESS: &str = "WARC-IP-Address";
pub const TRUNCATED: &str = "WARC-Truncated";
pub const PROFILE: &str = "WARC-Profile";
pub const REFERS_TO: &str = "WARC-Refers-To";
pub const REFERS_TO_TARGET_URI: &str = "WARC-Refers-To-Target-URI";
pub const REFERS_TO_DATE: &str = "WARC-Refers-To-Date";
pub const CONTENT_TYPE: &str = "Content-Type";
pub const CONTENT_LENGTH: &str = "Content-Length";

pub const CRAWL: &str = "Yearbook-Crawl";
pub const COLLECTION: &str = "Yearbook-Collection";
pub const STRONG_DIGEST: &str = "Yearbook-Payload-Digest";
pub const CREDENTIALS: &str = "Yearbook-Credentials";
pub const HOPS: &str = "Yearbook-Hops";
pub const RENDERING: &str = "Yearbook-Rendering";
pub const CERTIFICATE: &str = "Yearbook-Certificate";

pub const IDENTICAL_PAYLOAD: &str = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest";
pub const NOT_MODIFIED: &str = "http://netpreserve.org/warc/1.1/revisits/server-not-modified";
