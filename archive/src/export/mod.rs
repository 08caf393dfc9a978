//! Writes out a selection of captures, as a stream. It reads through a [`View`], so nothing that is hidden gets out.

mod graph;
mod selection;
mod sheet;
mod table;
mod wacz;
mod warc;

use std::io::{self, BufWriter, Write};

use serde::{Deserialize, Serialize};

use crate::{Capture, Kind, Result, View, surt};
pub use graph::GraphFormat;
pub use selection::Selection;
pub use sheet::Sheet;
pub use table::{COLUMNS, DEFAULT_COLUMNS};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Format {
    Warc {
        with_resources: bool,
    },
    Wacz {
        with_resources: bool,
    },
    /// An index of the archive's own files.
    Cdxj,
    /// With these of the [`COLUMNS`].
    Csv(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Reading(#[from] crate::Error),
    #[error(transparent)]
    Writing(#[from] io::Error),
}

/// Is told of each capture that was written, and of each that could not be read, with the reason.
pub type Watcher<'a> = &'a mut dyn FnMut(&Capture, Option<String>) -> io::Result<()>;

impl View {
    pub fn export(
        &self,
        selection: &Selection,
        format: &Format,
        out: impl Write,
        watcher: Watcher<'_>,
    ) -> Result<(), ExportError> {
        let mut out = BufWriter::with_capacity(256 << 10, out);
        match format {
            &Format::Warc { with_resources } => {
                warc::write(self, selection, with_resources, &mut out, watcher, &mut |_| Ok(()))?
            }
            &Format::Wacz { with_resources } => wacz::write(self, selection, with_resources, &mut out, watcher)?,
            Format::Csv(columns) => table::write(self, selection, columns, &mut out, watcher)?,
            Format::Cdxj => selection.each(self, &mut |capture| {
                out.write_all(cdxj_line(&capture, capture.digest.map(|digest| digest.to_string())).as_bytes())?;
                Ok(watcher(&capture, None)?)
            })?,
        }
        Ok(out.flush()?)
    }
}

fn cdxj_line(capture: &Capture, digest: Option<String>) -> String {
    let key = capture.url.parse().map(|url| surt(&url)).unwrap_or_default();
    let fields = serde_json::json!({
        "url": capture.url,
        "mime": if capture.kind == Kind::Revisit { "warc/revisit" } else { &capture.media_type },
        "status": capture.status.to_string(),
        "digest": digest.as_deref().map_or("-", |digest| digest.trim_start_matches("sha1:")),
        "length": capture.length.to_string(),
        "offset": capture.location.offset.to_string(),
        "filename": capture.location.warc,
    });
    format!("{key} {} {fields}\n", capture.time)
}
