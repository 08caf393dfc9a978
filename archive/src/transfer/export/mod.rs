//! Writes out a selection of captures, as a stream. It reads through a [`View`], so nothing that is hidden gets out.

pub mod descriptions;
mod graph;
mod key;
mod selection;
mod sheet;
mod sorted_lines;
mod table;
mod wacz;
mod warc;

use std::io::{self, BufWriter, Write};

use serde::{Deserialize, Serialize};
use yearbook_formats::http::post::peers;

use crate::access::view::View;
use crate::error::Result;
use crate::index::posts::SentPost;
use crate::store::capture::{Capture, RecordType};
use descriptions::DescribedCollection;
pub use graph::{GraphFormat, export_graph};
pub use selection::Selection;
pub use sheet::Sheet;
use sorted_lines::SortedLines;
pub use table::{COLUMNS, DEFAULT_COLUMNS};

/// How captures are written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExportFormat {
    /// One gzipped WARC that stands alone.
    Warc {
        /// Also what the pages need in order to show.
        with_resources: bool,
    },
    /// The same in a package, with an index and a list of pages.
    Wacz {
        /// Also what the pages need in order to show.
        with_resources: bool,
        /// The package has those of the collections and the seeds that it holds captures of.
        descriptions: Vec<DescribedCollection>,
    },
    /// An index of the archive's own files.
    Cdxj,
    /// With these of the [`COLUMNS`].
    Csv(Vec<String>),
}

/// Why an export stopped.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The archive could not be read.
    #[error(transparent)]
    Reading(#[from] crate::error::Error),
    /// The output could not be written.
    #[error(transparent)]
    Writing(#[from] io::Error),
}

/// Is notified of each capture that was written, and of each that could not be read, with the reason.
pub type Watcher<'a> = &'a mut dyn FnMut(&Capture, Option<String>) -> io::Result<()>;

/// Writes the captures that are selected and that the view has. One that is damaged is skipped and reported.
pub fn export(
    view: &View,
    selection: &Selection,
    format: &ExportFormat,
    out: impl Write,
    watcher: Watcher<'_>,
) -> Result<(), ExportError> {
    let mut out = BufWriter::with_capacity(256 << 10, out);
    // A table lists addresses, and the answer to a POST has none.
    let view = &if matches!(format, ExportFormat::Csv(_)) { view.clone() } else { view.with_posts() };
    match format {
        &ExportFormat::Warc { with_resources } => {
            warc::write(view, selection, with_resources, &mut out, watcher, &mut |_| Ok(()))?
        }
        ExportFormat::Wacz { with_resources, descriptions } => {
            wacz::write(view, selection, *with_resources, descriptions, None, &mut out, watcher)?
        }
        ExportFormat::Csv(columns) => table::write(view, selection, columns, &mut out, watcher)?,
        ExportFormat::Cdxj => {
            let mut index = SortedLines::new(view.records().spool());
            selection.each(view, &mut |capture| {
                let digest = capture.digest.map(|digest| digest.to_string());
                index.push(cdxj_line(&capture, digest, view.records().sent_post(&capture)))?;
                Ok(watcher(&capture, None)?)
            })?;
            index.write(&mut out)?;
        }
    }
    Ok(out.flush()?)
}

/// A WACZ of the selection with its resources, and with the proof of one capture if a timestamp covers that.
pub fn export_evidence(
    view: &View,
    selection: &Selection,
    proved: &Capture,
    out: impl Write,
    watcher: Watcher<'_>,
) -> Result<(), ExportError> {
    let mut out = BufWriter::with_capacity(256 << 10, out);
    wacz::write(&view.with_posts(), selection, true, &[], Some(proved), &mut out, watcher)?;
    Ok(out.flush()?)
}

/// pywb finds a POST by the line's key, and ReplayWeb.page by its `url`, `method` and `requestBody`.
fn cdxj_line(capture: &Capture, digest: Option<String>, sent: Option<SentPost>) -> String {
    let in_pywb = sent.as_ref().map(|sent| peers::pywb_url(sent.url.as_str(), &sent.content_type, &sent.body));
    let key = in_pywb.as_deref().unwrap_or(&capture.url).parse().map(|url| key::export_key(&url)).unwrap_or_default();
    let mut fields = serde_json::json!({
        "url": capture.url,
        "mime": if capture.kind == RecordType::Revisit { "warc/revisit" } else { &capture.media_type },
        "status": capture.status.to_string(),
        "digest": digest.as_deref().map_or("-", |digest| digest.trim_start_matches("sha1:")),
        "length": capture.length.to_string(),
        "offset": capture.location.offset.to_string(),
        "filename": capture.location.warc,
    });
    if let Some(SentPost { url, content_type, body }) = sent {
        fields["url"] = url.as_str().into();
        fields["method"] = "POST".into();
        fields["requestBody"] = peers::warcio_query(&content_type, &body).into();
    }
    format!("{key} {} {fields}", capture.time)
}
