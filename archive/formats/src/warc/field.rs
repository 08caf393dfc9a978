//! The names of the WARC fields that are both written and read, and the revisit profiles.

/// Such as `response` or `revisit`.
pub const TYPE: &str = "WARC-Type";
/// A URI in angle brackets.
pub const RECORD_ID: &str = "WARC-Record-ID";
/// When the request began.
pub const DATE: &str = "WARC-Date";
/// The URL that was captured.
pub const TARGET_URI: &str = "WARC-Target-URI";
/// Of all that follows the WARC header.
pub const BLOCK_DIGEST: &str = "WARC-Block-Digest";
/// Of the HTTP body. On a revisit, of its original's.
pub const PAYLOAD_DIGEST: &str = "WARC-Payload-Digest";
/// The server's.
pub const ADDRESS: &str = "WARC-IP-Address";
/// Why the payload is not whole.
pub const TRUNCATED: &str = "WARC-Truncated";
/// Which kind of revisit it is.
pub const PROFILE: &str = "WARC-Profile";
/// The id of the original record.
pub const REFERS_TO: &str = "WARC-Refers-To";
/// The id of a record that was made with this one, such as the response to a request.
pub const CONCURRENT_TO: &str = "WARC-Concurrent-To";
/// The original's URL.
pub const REFERS_TO_TARGET_URI: &str = "WARC-Refers-To-Target-URI";
/// The original's date.
pub const REFERS_TO_DATE: &str = "WARC-Refers-To-Date";
/// Of the block.
pub const CONTENT_TYPE: &str = "Content-Type";
/// Of the block, in bytes.
pub const CONTENT_LENGTH: &str = "Content-Length";

/// The id of the crawl that wrote the record.
pub const CRAWL: &str = "Yearbook-Crawl";
/// The collection of that crawl.
pub const COLLECTION: &str = "Yearbook-Collection";
/// The SHA-256 of the payload.
pub const STRONG_DIGEST: &str = "Yearbook-Payload-Digest";
/// Present if the request carried a password or a secret header.
pub const CREDENTIALS: &str = "Yearbook-Credentials";
/// How many links lie between the URL and a seed.
pub const HOPS: &str = "Yearbook-Hops";
/// The IANA name of the crawler's time zone.
pub const ZONE: &str = "Yearbook-Time-Zone";
/// On the answer to a POST: the [lookup URL](crate::http::post) that it is indexed under.
pub const LOOKUP_URI: &str = "Yearbook-Lookup-URI";
/// On the answer to a POST: the URL that pywb finds it under, if that is not its lookup URL.
pub const PYWB_URI: &str = "Yearbook-Pywb-URI";
/// Marks a conversion record as what a page showed in a browser.
pub const RENDERING: &str = "Yearbook-Rendering";
/// Marks a conversion record as the text of a scan, and names the program and the languages that read it.
pub const OCR: &str = "Yearbook-OCR";
/// On such a record: the SHA-1 of the payload that was read.
pub const OCR_SOURCE: &str = "Yearbook-OCR-Source";
/// On such a record that has only some pages of a long file: the number of its first, and the languages on offer.
pub const OCR_PART: &str = "Yearbook-OCR-Part";
/// `verified` or `unverified`.
pub const CERTIFICATE: &str = "Yearbook-Certificate";
/// The version and cipher suite, if the server could be reached only with legacy TLS.
pub const LEGACY_TLS: &str = "Yearbook-Legacy-TLS";
/// `h2`, if the messages travelled in HTTP/2. The field is an IIPC proposal.
pub const PROTOCOL: &str = "WARC-Protocol";

/// The profile of a revisit whose payload was fetched, and found to be held already.
pub const IDENTICAL_PAYLOAD: &str = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest";
/// The profile of a revisit for which the server answered 304.
pub const NOT_MODIFIED: &str = "http://netpreserve.org/warc/1.1/revisits/server-not-modified";
