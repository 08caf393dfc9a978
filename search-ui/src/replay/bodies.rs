//! The bodies that were sent lately. A site's pages share their scripts, styles and pictures, and a browser asks for
//! those again under each page's date.
//!
//! A body is found by the record that it was made from, for as long as its file is not touched. Only the access filter gives a capture's
//! record, so nothing that is taken down is found.

use std::io::{self, Write};
use std::sync::LazyLock;

use axum::body::Bytes;
use axum::http::HeaderValue;
use sha2::{Digest, Sha256};
use yearbook_archive::access::view::View;
use yearbook_archive::error::Result;
use yearbook_archive::store::capture::Capture;

use super::body::Syntax;
use super::cache::{Cache, Key};
use crate::http::wayback::CaptureRequest;

/// No larger body is kept.
const MAX_BODY_BYTES: usize = 8 << 20;
/// Nor is a larger page, since each reader of one would hold a copy while it streams.
const MAX_PAGE_BYTES: usize = 1 << 20;

static CACHE: LazyLock<Cache<Body>> = LazyLock::new(|| Cache::new(32 << 20));

#[derive(Clone)]
pub struct Body {
    pub bytes: Bytes,
    /// Of one that was rewritten.
    pub content_type: Option<HeaderValue>,
}

/// Where the body for one request is kept.
pub struct Slot {
    /// Without the date.
    key: Sha256,
    date: String,
    /// The date stands in the body as it is, or not at all.
    shows_its_date: bool,
}

impl Slot {
    /// `client` is the tag that is put into a page.
    pub fn new(view: &View, target: &CaptureRequest, capture: &Capture, client: Option<&str>) -> Result<Self> {
        let record = (&capture.location, capture.digest, &capture.url, view.records().written(capture)?);
        let asked = (target.modifier, target.url.as_str(), client);
        Ok(Self {
            key: Sha256::new_with_prefix(format!("{record:?} {asked:?}")),
            date: target.stamp.to_string(),
            shows_its_date: matches!(Syntax::of(target, capture), None | Some(Syntax::Script)),
        })
    }

    fn key(&self, is_dated: bool) -> Key {
        self.key.clone().chain_update(format!("{:?}", is_dated.then_some(&self.date))).finalize().into()
    }

    pub fn get(&self) -> Option<Body> {
        [false, true].into_iter().find_map(|is_dated| CACHE.get(&self.key(is_dated)))
    }

    /// The body must be whole. One that does not depend on the request's date serves for any other.
    pub fn keep(&self, body: Body) {
        if let size @ ..=MAX_BODY_BYTES = body.bytes.len() {
            let is_dated = !self.shows_its_date || memchr::memmem::find(&body.bytes, self.date.as_bytes()).is_some();
            CACHE.insert(self.key(is_dated), body, size);
        }
    }
}

/// Passes bytes on, and keeps a copy while that is small enough for the cache.
pub struct Copying<W> {
    out: W,
    copy: Option<Vec<u8>>,
}

impl<W> Copying<W> {
    pub fn new(out: W) -> Self {
        Self { out, copy: Some(Vec::new()) }
    }

    pub fn into_copy(self) -> Option<Bytes> {
        self.copy.map(|copy| copy.into_boxed_slice().into())
    }
}

impl<W: Write> Write for Copying<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.copy.take_if(|copy| copy.len() + count > MAX_PAGE_BYTES);
        self.copy.iter_mut().for_each(|copy| copy.extend_from_slice(&bytes[..count]));
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
