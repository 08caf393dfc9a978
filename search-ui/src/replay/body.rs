//! The body of a replayed response: as it was captured, or rewritten in its own charset.

use std::io::{self, Read, Write};

use axum::http::{HeaderMap, StatusCode, header};
use url::Url;
use yearbook_archive::markup::{self, Base, Content, Format, MAX_SOURCE_BYTES};
use yearbook_archive::{Capture, Message, http};

use super::choice::renamed_callback;
use super::headers::set;
use super::range;
use super::rewrite::Rewriter;
use super::stream::Responder;
use crate::address::{Modifier, Wanted};
use crate::script::{Kind, Script};

pub struct Body<'a> {
    pub wanted: &'a Wanted,
    pub capture: &'a Capture,
    pub url: &'a Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub responder: &'a mut Responder,
}

/// What a capture is rewritten as, if it is.
pub fn treatment(wanted: &Wanted, capture: &Capture) -> Option<Format> {
    let stated = Format::named(&capture.media_type);
    match (wanted.modifier, stated) {
        // A script gets data as it was, and what it puts in the page is rewritten there.
        (Modifier::Identity | Modifier::Data, _) => None,
        // Servers mislabel scripts and styles, and browsers use them all the same.
        (Modifier::Script | Modifier::Worker | Modifier::ModuleWorker, _)
            if capture.is_success() && !matches!(stated, Some(Format::Json | Format::Css)) =>
        {
            Some(Format::Script)
        }
        (Modifier::Style, _) if capture.is_success() => Some(Format::Css),
        (_, None) => (capture.is_page() || !capture.is_success()).then_some(Format::Html),
        (_, stated) => {
            stated.filter(|format| matches!(format, Format::Html | Format::Svg | Format::Css | Format::Script))
        }
    }
}

impl Body<'_> {
    pub fn unchanged(
        mut self,
        Message { head, mut payload }: Message,
        request: &HeaderMap,
        tag: &str,
    ) -> io::Result<()> {
        let (size, mut start) = (self.capture.size, Vec::new());
        payload.by_ref().take(http::SIGNATURE_BYTES).read_to_end(&mut start)?;
        let codings = http::codings(&head, &start).join(", ");
        let mut payload = io::Cursor::new(start).chain(payload);
        set(&mut self.headers, header::CONTENT_ENCODING, Some(codings).filter(|codings| !codings.is_empty()));
        let is_whole = self.status == StatusCode::OK;
        set(&mut self.headers, header::ACCEPT_RANGES, is_whole.then_some("bytes"));
        let (status, part, content_range) = match is_whole.then(|| range::wanted(request, size, tag)) {
            Some(range::Wanted::Part(part)) => (
                StatusCode::PARTIAL_CONTENT,
                part.clone(),
                Some(format!("bytes {}-{}/{size}", part.start, part.end - 1)),
            ),
            Some(range::Wanted::Unsatisfiable) => {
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
        // A gzip member can be entered only at its start.
        io::copy(&mut payload.by_ref().take(part.start), &mut io::sink())?;
        io::copy(&mut payload.take(part.end - part.start), &mut self.responder.stream(status, self.headers)).map(drop)
    }

    pub fn rewritten(
        mut self,
        format: Format,
        Message { head, payload }: Message,
        rewriter: &mut Rewriter<'_>,
    ) -> io::Result<()> {
        let mut content = Content::open(&head, payload)?;
        let charset = content.charset;
        if matches!(format, Format::Html | Format::Svg) {
            let media_type =
                if self.capture.media_type.contains("xml") { &self.capture.media_type } else { "text/html" };
            set(&mut self.headers, header::CONTENT_TYPE, Some(format!("{media_type}; charset={}", charset.name())));
            let mut body = self.responder.stream(self.status, self.headers);
            return match markup::walk_html(content, self.url, rewriter, &mut body) {
                // What was sent is rewritten whole, so it is safe to show.
                Err(fault) if fault.kind() == io::ErrorKind::FileTooLarge => {
                    write!(body, "\"'--></script></style><hr><p>The archive shows no more of this page: {fault}.")
                }
                walked => walked,
            };
        }

        // The bytes stay in their charset. Where none was stated, none is now, and the browser takes the page's.
        let media_type = if format == Format::Css { "text/css" } else { "text/javascript" };
        let parameter = if content.converted || head.charset().is_some() {
            format!("; charset={}", charset.name())
        } else {
            String::new()
        };
        set(&mut self.headers, header::CONTENT_TYPE, Some(format!("{media_type}{parameter}")));
        let mut bytes = Vec::new();
        let fits = (content.by_ref().take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)? as u64) < MAX_SOURCE_BYTES;
        let source = charset.decode_without_bom_handling(&bytes).0;
        let new = match format {
            _ if !fits => None,
            Format::Css => markup::walk_css(&source, &Base::new(self.url), rewriter),
            _ => self.script(source.into_owned()),
        };
        let mut body = self.responder.stream(self.status, self.headers);
        match new {
            Some(text) => body.write_all(&charset.encode(&text).0),
            None => io::copy(&mut bytes.chain(content), &mut body).map(drop),
        }
    }

    fn script(&self, source: String) -> Option<String> {
        let kind = match self.wanted.modifier {
            Modifier::Worker => Kind::Worker,
            Modifier::ModuleWorker => Kind::ModuleWorker,
            _ => Kind::Plain,
        };
        let renamed =
            renamed_callback(&self.wanted.url, self.url).map(|(asked, captured)| source.replace(&captured, &asked));
        let script = Script {
            url: self.url.clone(),
            date: self.wanted.date.clone(),
            kind,
            source: renamed.clone().unwrap_or(source),
        };
        script.rewritten().or(renamed)
    }
}
