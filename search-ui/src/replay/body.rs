//! The body of a replayed response: as it was captured, or rewritten in its own charset.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::query::history::renamed_callback;
use yearbook_archive::store::capture::Capture;
use yearbook_archive::store::payload::{Message, PayloadEnd};
use yearbook_extract::markup::{self, Base, Content, MAX_SOURCE_BYTES};
use yearbook_formats::http::{self, Head};
use yearbook_formats::media::Format;

use super::bodies::{Body, Copying, Slot};
use super::headers::set;
use super::playlist::Playlist;
use super::rewrite::Rewriter;
use super::{download, range};
use crate::http::error::HttpError;
use crate::http::wayback::{CaptureRequest, Modifier};
use crate::replay::script::{Script, ScriptKind};
use crate::server::stream::Responder;

/// What a rewriter may hold while it streams: one script or style sheet, as bytes, as text and rewritten.
pub const REWRITER_BYTES: usize = 3 * MAX_SOURCE_BYTES as usize;

/// A response whose head is decided, and whose body is still to be sent.
pub struct ReplayBody<'a> {
    pub view: &'a View,
    pub target: &'a CaptureRequest,
    pub capture: &'a Capture,
    pub url: &'a Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub responder: &'a mut Responder,
    pub slot: Slot,
}

/// What a payload is rewritten as.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Html,
    Svg,
    Css,
    Script,
    Playlist(Playlist),
}

impl Syntax {
    /// `None` if the capture is sent as it is.
    pub fn of(target: &CaptureRequest, capture: &Capture) -> Option<Self> {
        let stated = Format::named(&capture.media_type);
        match (target.modifier, stated) {
            // A script gets data as it was, and what it puts in the page is rewritten there.
            (Modifier::Identity | Modifier::Data | Modifier::Pdf, _) => None,
            // Servers mislabel scripts and styles, and browsers use them all the same.
            (Modifier::Script | Modifier::Worker | Modifier::ModuleWorker, _)
                if capture.is_success() && !matches!(stated, Some(Format::Json | Format::Css)) =>
            {
                Some(Self::Script)
            }
            (Modifier::Style, _) if capture.is_success() => Some(Self::Css),
            (_, None) if capture.is_page() || !capture.is_success() => Some(Self::Html),
            (_, Some(Format::Html)) => Some(Self::Html),
            (_, Some(Format::Svg)) => Some(Self::Svg),
            (_, Some(Format::Css)) => Some(Self::Css),
            (_, Some(Format::Script)) => Some(Self::Script),
            _ => Playlist::of(capture).map(Self::Playlist),
        }
    }
}

impl ReplayBody<'_> {
    /// Sends the payload as it was captured, or the byte range that was requested. `kept` is what its slot has, and
    /// `tag` is its ETag.
    pub fn unchanged(
        mut self,
        Message { head, mut payload }: Message,
        kept: Option<Body>,
        request: &HeaderMap,
        tag: &str,
    ) -> io::Result<()> {
        let (size, mut start) = (self.capture.size, Vec::new());
        if let Some(kept) = kept {
            payload = Box::new(io::Cursor::new(kept.bytes));
        } else if size <= download::CHUNK_BYTES {
            let mut bytes = vec![0; size as usize];
            payload.read_exact(&mut bytes)?;
            let bytes = Bytes::from(bytes);
            self.slot.keep(Body { bytes: bytes.clone(), content_type: None });
            payload = Box::new(io::Cursor::new(bytes));
        }
        payload.by_ref().take(http::SIGNATURE_BYTES).read_to_end(&mut start)?;
        let codings = http::codings(&head, &start).join(", ");
        let payload = Box::new(io::Cursor::new(start).chain(payload));
        set(&mut self.headers, header::CONTENT_ENCODING, Some(codings).filter(|codings| !codings.is_empty()));
        let is_whole = self.status == StatusCode::OK;
        set(&mut self.headers, header::ACCEPT_RANGES, is_whole.then_some("bytes"));
        let (status, part, content_range) = match is_whole.then(|| range::requested(request, size, tag)) {
            Some(range::ByteRange::Part(part)) => (
                StatusCode::PARTIAL_CONTENT,
                part.clone(),
                Some(format!("bytes {}-{}/{size}", part.start, part.end - 1)),
            ),
            Some(range::ByteRange::Unsatisfiable) => {
                (StatusCode::RANGE_NOT_SATISFIABLE, 0..0, Some(format!("bytes */{size}")))
            }
            _ => (
                self.status,
                0..size,
                head.fields.get("Content-Range").filter(|_| self.capture.status == 206).map(String::from),
            ),
        };
        set(&mut self.headers, header::CONTENT_RANGE, content_range);
        self.headers.insert(header::CONTENT_LENGTH, (part.end - part.start).into());
        let is_far = part.start > download::CHUNK_BYTES;
        let near = is_far.then(|| self.view.records().open_near(self.capture, part.start)).transpose();
        let (payload, part) = match near.map_err(io::Error::other)?.flatten() {
            Some(PayloadEnd { start, bytes }) => (bytes, part.start - start..part.end - start),
            None => (payload as _, part),
        };
        let body = download::response(self.capture.url.clone(), payload, part)?;
        self.responder.whole((status, self.headers, body).into_response());
        Ok(())
    }

    /// Sends the payload rewritten. If a script cannot be rewritten at the moment, the rewriter holds the error
    /// afterwards.
    pub fn rewritten(
        mut self,
        syntax: Syntax,
        head: &Head,
        mut content: Content<'_>,
        rewriter: &mut Rewriter,
    ) -> io::Result<()> {
        let charset = content.charset;
        if matches!(syntax, Syntax::Html | Syntax::Svg) {
            let media_type =
                if self.capture.media_type.contains("xml") { &self.capture.media_type } else { "text/html" };
            set(&mut self.headers, header::CONTENT_TYPE, Some(format!("{media_type}; charset={}", charset.name())));
            let content_type = self.headers.get(header::CONTENT_TYPE).cloned();
            let mut body = Copying::new(self.responder.holding(REWRITER_BYTES).stream(self.status, self.headers));
            match markup::walk_html(content, self.url, rewriter, &mut body) {
                // What was sent is rewritten whole, so it is safe to show.
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                    write!(body, "\"'--></script></style><hr><p>The archive shows no more of this page: {error}.")
                }
                // A page may be empty, or bare text. The banner must still hear of it.
                Ok(()) => body.write_all(rewriter.unplaced_client().unwrap_or_default().as_bytes()),
                failed => failed,
            }?;
            if let Some(bytes) = body.into_copy().filter(|_| rewriter.error.is_none()) {
                self.slot.keep(Body { bytes, content_type });
            }
            return Ok(());
        }

        // The bytes stay in their charset. Where none was stated, none is now, and the browser takes the page's.
        let media_type = match syntax {
            Syntax::Css => "text/css",
            Syntax::Playlist(playlist) => playlist.media_type(),
            _ => "text/javascript",
        };
        let parameter = if content.converted || head.charset().is_some() {
            format!("; charset={}", charset.name())
        } else {
            String::new()
        };
        set(&mut self.headers, header::CONTENT_TYPE, Some(format!("{media_type}{parameter}")));
        let mut bytes = Vec::new();
        let fits = (content.by_ref().take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)? as u64) < MAX_SOURCE_BYTES;
        if !fits {
            let mut body = self.responder.holding(bytes.len()).stream(self.status, self.headers);
            return io::copy(&mut bytes.chain(content), &mut body).map(drop);
        }
        let source = charset.decode_without_bom_handling(&bytes).0;
        let new = match syntax {
            Syntax::Playlist(playlist) => {
                let prefix = Modifier::Object.path(&self.target.stamp, "");
                Ok(Some(playlist.rewritten(&source, self.url, &prefix).into()))
            }
            Syntax::Css => Ok(markup::walk_css(&source, &Base::new(self.url), rewriter).map(Arc::from)),
            _ => self.script(source.into_owned()),
        };
        let body = match new {
            // All readers of a script are sent the one copy that the cache has.
            Ok(Some(text)) => match charset.encode(&text).0 {
                Cow::Borrowed(_) => Bytes::from_owner(Arc::<[u8]>::from(text.clone())),
                Cow::Owned(encoded) => encoded.into_boxed_slice().into(),
            },
            Ok(None) => bytes.into_boxed_slice().into(),
            Err(error) => {
                rewriter.error = Some(error);
                return Ok(());
            }
        };
        let body = Body { bytes: body, content_type: self.headers.get(header::CONTENT_TYPE).cloned() };
        self.slot.keep(body.clone());
        self.whole(body);
        Ok(())
    }

    /// Sends a body that has been rewritten.
    pub fn whole(mut self, Body { bytes, content_type }: Body) {
        set(&mut self.headers, header::CONTENT_TYPE, content_type);
        self.responder.whole((self.status, self.headers, bytes).into_response());
    }

    fn script(&self, source: String) -> Result<Option<Arc<str>>, HttpError> {
        let kind = match self.target.modifier {
            Modifier::Worker => ScriptKind::Worker,
            Modifier::ModuleWorker => ScriptKind::ModuleWorker,
            _ => ScriptKind::Plain,
        };
        let renamed = renamed_callback(&self.target.url, self.url)
            .map(|(requested, captured)| source.replace(&captured, &requested));
        let (is_renamed, source) = (renamed.is_some(), renamed.unwrap_or(source));
        let script = Script { url: self.url.clone(), date: self.target.stamp.to_string(), kind, source };
        Ok(script.rewritten()?.or_else(|| is_renamed.then(|| script.source.into())))
    }
}

/// Opens a payload for rewriting. `None` if it has more than `limit` bytes once its content encoding is undone.
pub fn open_within(
    limit: usize,
    head: &Head,
    payload: Box<dyn Read + Send>,
    size: u64,
) -> io::Result<Option<Content<'static>>> {
    if head.fields.bytes("Content-Encoding").is_none() {
        return (size <= limit as u64).then(|| Content::open(head, payload)).transpose();
    }
    let mut decoded = Vec::new();
    let error = http::decode(head, payload)?.take(limit as u64 + 1).read_to_end(&mut decoded).err();
    let mut plain = head.clone();
    plain.fields.remove("Content-Encoding");
    (decoded.len() <= limit)
        .then(|| Content::open(&plain, io::Cursor::new(decoded).chain(DeferredError(error))))
        .transpose()
}

/// Returns the error that ended a payload, once reading reaches that point.
struct DeferredError(Option<io::Error>);

impl Read for DeferredError {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
