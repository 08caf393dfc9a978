//! Moves the answer to another program's POST from its real URL to its lookup URL, unless it is not to be replayed.

use std::io::Read;

use percent_encoding::percent_decode_str;
use url::Url;
use yearbook_formats::http;
use yearbook_formats::http::post::{self, Secrecy};
use yearbook_formats::surt::MAX_URL_BYTES;
use yearbook_formats::warc::field;

use super::entry::IndexEntry;
use super::request::{Post, Request};
use crate::store::capture::{Capture, Location, Obstacle, RecordType};
use crate::store::folder::DataFolder;
use crate::store::payload::Stored;

/// So much of an answer is searched for the tokens of its request. A larger one is taken to have them.
const MAX_SEARCHED_BYTES: u64 = 32 << 20;
/// No request for data has more, and each costs a search.
const MAX_TOKENS: usize = 16;

/// Completes an imported capture from its request, if that was no GET. Returns whether it is now a POST's.
pub(super) fn apply(
    folder: &DataFolder,
    entry: &mut IndexEntry,
    capture: &mut Capture,
    request: Option<&Request>,
) -> bool {
    let sent = request.and_then(|request| request.post.as_ref());
    let lookup = match sent {
        _ if capture.is_post() => Some(entry.url.clone()),
        Some(Post { content_type, body }) => Some(post::lookup_url(&entry.url, content_type, body)),
        None if request.is_none() => return false,
        None => None,
    };
    let is_safe = |lookup: &Url| {
        // Without the body, the tokens are not known. Our own exports were examined when they first came in.
        let is_examined = || entry.header.fields.bytes(field::LOOKUP_URI).is_some();
        // The payload of a revisit is elsewhere, and may not have come yet.
        let is_clean = |sent| capture.kind != RecordType::Revisit && !repeats_a_secret(folder, &capture.location, sent);
        post::secrecy(lookup) < Secrecy::Token || sent.map_or_else(is_examined, is_clean)
    };
    let is_data = |lookup: &Url| lookup.as_str().len() <= MAX_URL_BYTES && post::is_for_data(lookup);
    let Some(lookup) = lookup.filter(is_data).filter(is_safe) else {
        capture.obstacle = Some(Obstacle::OtherMethod);
        return false;
    };
    capture.is_public &= post::secrecy(&lookup) < Secrecy::Token;
    // A POST that is sent on to a GET of its own URL does not go round.
    capture.redirect.iter_mut().for_each(|redirect| redirect.loops = false);
    (capture.url, entry.url) = (lookup.as_str().into(), lookup);
    true
}

/// Whether the answer has one of the request's tokens in any common spelling, or a token of its own.
fn repeats_a_secret(folder: &DataFolder, location: &Location, Post { content_type, body }: &Post) -> bool {
    let answer = || {
        let Stored { head, payload, .. } = Stored::open(folder, location).ok()?;
        let (head, mut body) = (head?, Vec::new());
        let length = http::decode(&head, payload).ok()?.take(MAX_SEARCHED_BYTES).read_to_end(&mut body).ok()?;
        (length < MAX_SEARCHED_BYTES as usize).then_some((head, body))
    };
    let mut secrets = post::secrets_in(content_type, body);
    secrets.dedup();
    let Some((head, answer)) = answer().filter(|_| secrets.len() <= MAX_TOKENS) else { return true };
    let whole = String::from_utf8_lossy(&[&head.to_bytes(), &answer[..]].concat()).into_owned();
    let spellings = [percent_decode_str(&whole).decode_utf8_lossy().replace("\\/", "/"), whole];
    let has_its_own = || {
        head.media_type().ends_with("json")
            && answer.len() <= post::MAX_BODY_BYTES
            && !post::secrets_in("application/json", &answer).is_empty()
    };
    secrets.iter().any(|secret| spellings.iter().any(|text| text.contains(secret))) || has_its_own()
}
