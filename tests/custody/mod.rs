//! What comes in, what goes out, what is taken down, and the proof that the rest is intact.

mod audit_chain;
mod bans;
mod binding;
mod browsertrix;
mod damage;
pub mod erasure;
mod exports;
mod fixity;
mod holds;
mod imports;
pub mod peers;
mod rules;
mod shares;
mod takedowns;
mod timestamps;
mod zstandard;

const DEAN: &str = "http://campus.test/dean";
/// Of `abc`.
const DIGEST: &str = "WARC-Payload-Digest: sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5\r\n";
