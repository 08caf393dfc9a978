//! Tickets: a session's replay token, masked with the session's key and a time of expiry.
//!
//! Nothing is stored for a ticket, so it survives a restart and ends with its session. A ticket that is altered in any
//! part unmasks to no session's replay token.

use data_encoding::BASE64URL_NOPAD;
use yearbook_formats::time::Timestamp;

use super::store::Record;

/// The route of a capture on the replay origin, behind a ticket that shows who sent the reader there.
pub const TICKET_PATH: &str = "/_yearbook/ticket/{ticket}/{*address}";
/// A ticket appears in URLs, and so in logs. The same one is issued for half of this time.
const LIFETIME_SECONDS: i64 = 30 * 60;

/// A ticket that has not been checked.
pub struct Ticket<'a> {
    /// The id of the session that it claims to belong to.
    pub id: &'a str,
    expires: i64,
    masked: Vec<u8>,
}

impl<'a> Ticket<'a> {
    /// `None` if the text does not have the form of a ticket.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (id, rest) = text.split_once('.')?;
        let (expires, masked) = rest.split_once('.')?;
        Some(Self { id, expires: expires.parse().ok()?, masked: BASE64URL_NOPAD.decode(masked.as_bytes()).ok()? })
    }

    /// `None` if it has expired.
    pub fn replay_token(&self, record: &Record) -> Option<String> {
        let replay_token = String::from_utf8(mask(&self.masked, record, self.expires)).ok()?;
        (Timestamp::now().0 < self.expires).then_some(replay_token)
    }
}

/// Makes a ticket. It stays the same for a while, so that browsers can revalidate the pictures behind it.
pub fn issue(record: &Record, replay_token: &str) -> String {
    let now = Timestamp::now().0;
    let expires = now - (now - record.began.0).rem_euclid(LIFETIME_SECONDS / 2) + LIFETIME_SECONDS;
    format!("{}.{expires}.{}", record.id, BASE64URL_NOPAD.encode(&mask(replay_token.as_bytes(), record, expires)))
}

/// Masks, and unmasks. A replay token has as many bytes as the digest.
fn mask(bytes: &[u8], record: &Record, expires: i64) -> Vec<u8> {
    let pad = <sha2::Sha256 as sha2::Digest>::digest(format!("ticket {} {expires} {}", record.id, record.key));
    bytes.iter().zip(pad).map(|(byte, pad)| byte ^ pad).collect()
}
