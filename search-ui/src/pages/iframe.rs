//! A capture in an iframe of one of our pages.
//!
//! The frame is what keeps a replayed page in the archive. Its sandbox forbids pop-ups and navigating the top window,
//! and the page's `frame-src` forbids the frame itself to go anywhere else.

use url::Url;
use yearbook_archive::query::history::{Crawl, When};
use yearbook_archive::store::capture::Capture;
use yearbook_formats::media::FileType;

use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::stamp::Stamp;
use crate::http::wayback::{CaptureRequest, Modifier};

/// The attributes of the iframe.
pub struct FrameSource {
    pub address: String,
    pub is_sandboxed: bool,
}

impl FrameSource {
    /// For a URL that is not archived, which the replay origin says in the frame.
    pub fn missing(reader: &ReaderContext, target: &CaptureRequest) -> Self {
        Self { address: reader.to_replay(&Modifier::Page.path(&target.stamp, &target.url)), is_sandboxed: true }
    }

    /// For a frame of half the window, where a PDF viewer's thumbnails would leave no room for the page.
    pub fn narrow(self) -> Self {
        let fragment = if self.is_sandboxed { "" } else { "#navpanes=0&view=FitH" };
        Self { address: self.address + fragment, ..self }
    }

    /// A capture whose links stay within its crawl. `None` for a file that a browser would download.
    pub fn of(reader: &ReaderContext, capture: &Capture) -> Result<Option<Self>, HttpError> {
        Self::keeping(reader, capture, Stamp::at(capture.time).when, None)
    }

    /// The same for a capture that was chosen by `when`, which its links keep to. `requested` is the URL whose query the
    /// page is to see.
    pub fn keeping(
        reader: &ReaderContext,
        capture: &Capture,
        when: When,
        requested: Option<&Url>,
    ) -> Result<Option<Self>, HttpError> {
        if capture.is_success() && !is_shown(reader, capture) {
            return Ok(None);
        }
        let mut shown = Url::parse(&capture.url).map_err(HttpError::internal)?;
        requested.inspect(|requested| shown.set_query(requested.query()));
        let modifier = if capture.is_success() && !capture.is_page() { Modifier::Frame } else { Modifier::Page };
        let stamp = match when {
            _ if modifier == Modifier::Frame => reader.stamp_of(capture),
            // Only its own second leads to an inconclusive capture.
            When::Nearest(_) if !capture.is_conclusive() => Stamp::at(capture.time),
            When::Nearest(_) => Stamp::of(When::In(Crawl::of(&reader.view, capture))).within(capture.time),
            _ => Stamp::of(when).within(capture.time),
        };
        // Browsers show no PDF in a sandbox. The viewer runs none of the archived site's scripts.
        let is_sandboxed = !(capture.is_success() && &*capture.media_type == "application/pdf");
        Ok(Some(Self { address: reader.to_replay(&modifier.path(stamp, shown)), is_sandboxed }))
    }
}

/// The link that downloads a capture from the replay origin.
pub fn download(reader: &ReaderContext, capture: &Capture) -> String {
    reader.to_replay(&Modifier::Frame.path(reader.stamp_of(capture), &capture.url))
}

/// The address at which a browser shows a PDF that its server offered only as a download.
pub fn viewer(reader: &ReaderContext, capture: &Capture) -> String {
    reader.to_replay(&Modifier::Pdf.path(reader.stamp_of(capture), &capture.url))
}

fn is_shown(reader: &ReaderContext, capture: &Capture) -> bool {
    let media_type = &*capture.media_type;
    let is_viewable = match FileType::named(media_type).filter(|_| media_type.contains('/')) {
        _ if capture.is_page() => true,
        Some(FileType::Pdf) => media_type == "application/pdf",
        Some(FileType::Image) => !media_type.contains("tiff"),
        Some(FileType::Audio | FileType::Video) => true,
        Some(FileType::Text) => media_type == "text/plain",
        Some(_) => false,
        None => ["css", "javascript", "json", "xml"].iter().any(|extension| media_type.ends_with(extension)),
    };
    // A capture that cannot be opened gets a frame, which shows the error.
    let disposition = reader
        .view
        .records()
        .open(capture)
        .ok()
        .and_then(|message| message.head.fields.get("Content-Disposition").map(String::from));
    is_viewable && !disposition.is_some_and(|value| value.trim().to_ascii_lowercase().starts_with("attachment"))
}
