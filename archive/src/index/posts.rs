//! What was sent to get the answer to a POST, as far as it may be given out.

use url::Url;
use yearbook_formats::http::post::{self, Secrecy};
use yearbook_formats::warc::field;

use super::capture_key;
use super::indexer::request::{Post, Request};
use super::records::Records;
use crate::store::capture::{Capture, Location};

/// A POST with no secret in it.
pub struct SentPost {
    /// The real one.
    pub url: Url,
    pub content_type: String,
    pub body: Vec<u8>,
}

impl Records {
    /// `None` for a GET. A body that is lost or has a secret is replaced by the fields of the lookup URL, as a form.
    pub(crate) fn sent_post(&self, capture: &Capture) -> Option<SentPost> {
        let lookup = Url::parse(&capture.url).ok().filter(|_| capture.is_post())?;
        let url = post::target(&lookup)?;
        let may_be_given = match post::secrecy(&lookup) {
            Secrecy::None => true,
            // Our crawler posts as nobody, so its CSRF tokens are those that the page gave to anyone.
            Secrecy::Csrf => self.header(capture).is_ok_and(|header| header.fields.bytes(field::CRAWL).is_some()),
            Secrecy::Token | Secrecy::Password => false,
        };
        let at = |location| {
            let sent = Request::at(&self.folder, location)?.post?;
            (post::lookup_url(&url, &sent.content_type, &sent.body) == lookup).then_some(sent)
        };
        let after = Location { warc: capture.location.warc.clone(), offset: capture.location.offset + capture.length };
        let before = || {
            let companions = self.snapshot.companions(&capture_key(&lookup)).ok()?.into_iter();
            companions.filter(|(_, time, _)| *time == capture.time).find_map(|(.., location)| at(location))
        };
        let Post { content_type, body } = may_be_given
            .then(|| at(after).or_else(before))
            .flatten()
            .unwrap_or_else(|| Post { content_type: post::FORM.into(), body: post::form_of(&lookup).into() });
        Some(SentPost { url, content_type, body })
    }
}
