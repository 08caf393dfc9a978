//! WACZ 1.1.1: a ZIP of one WARC, its index, its pages and their hashes.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use serde_json::{Value, json};
use yearbook_formats::digest::Digester;
use yearbook_formats::product::SOFTWARE;
use yearbook_formats::time::Timestamp;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::warc::{self, Written};
use super::{ExportError, Selection, Watcher, cdxj_line};
use crate::access::view::View;

struct Package<W: Write> {
    zip: ZipWriter<StreamWriter<W>>,
    digester: Digester,
}

impl<W: Write> Write for Package<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.zip.write(bytes).inspect(|&count| self.digester.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write> Package<W> {
    /// Adds a file, and gives its entry for `datapackage.json`. Nothing is compressed, so that it can be read by range.
    fn add(
        &mut self,
        path: &str,
        fill: impl FnOnce(&mut dyn Write) -> Result<(), ExportError>,
    ) -> Result<Value, ExportError> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        self.zip.start_file(path, options).map_err(io::Error::from)?;
        fill(self)?;
        let digests = std::mem::take(&mut self.digester).finish();
        let name = path.rsplit('/').next();
        Ok(
            json!({ "name": name, "path": path, "hash": format!("sha256:{}", digests.sha256.hex()), "bytes": digests.length }),
        )
    }
}

pub fn write(
    view: &View,
    selection: &Selection,
    with_resources: bool,
    out: impl Write,
    watcher: Watcher<'_>,
) -> Result<(), ExportError> {
    let mut package = Package { zip: ZipWriter::new_stream(out), digester: Digester::default() };
    let scratch = || tempfile::tempfile_in(view.records().spool()).map(BufWriter::new);
    let (mut index, mut pages, mut resources) = (scratch()?, scratch()?, BTreeSet::new());
    writeln!(pages, "{}", json!({ "format": "json-pages-1.0", "id": "pages", "title": "All Pages" }))?;
    let mut written = |Written { capture, digest, is_resource }| {
        let line = cdxj_line(&capture, Some(digest));
        if is_resource {
            resources.insert(line);
            return Ok(());
        }
        if let Some(text) = view.records().stored_version(&capture)?.filter(|_| capture.is_page()) {
            let id = capture.location.offset.to_string();
            writeln!(
                pages,
                "{}",
                json!({ "id": id, "url": capture.url, "ts": capture.time.iso(), "title": text.metadata.title })
            )?;
        }
        Ok(index.write_all(line.as_bytes())?)
    };
    let records = package.add(&format!("archive/{}", warc::FILE_NAME), |out| {
        warc::write(view, selection, with_resources, out, watcher, &mut written)
    })?;

    let read_back = |file: BufWriter<std::fs::File>| {
        let mut file = file.into_inner()?;
        file.rewind().map(|()| BufReader::new(file))
    };
    let index = package.add("indexes/index.cdx", |out| {
        let mut resources = resources.into_iter().peekable();
        for line in read_back(index)?.lines() {
            let line = line?;
            while let Some(earlier) = resources.next_if(|resource| *resource < line) {
                out.write_all(earlier.as_bytes())?;
            }
            writeln!(out, "{line}")?;
        }
        Ok(resources.try_for_each(|line| out.write_all(line.as_bytes()))?)
    })?;
    let pages = package.add("pages/pages.jsonl", |out| Ok(io::copy(&mut read_back(pages)?, out).map(drop)?))?;
    let description = json!({
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "software": SOFTWARE,
        "created": Timestamp::now().iso(),
        "resources": [records, index, pages],
    });
    let description = package.add("datapackage.json", |out| Ok(write!(out, "{description:#}")?))?;
    let digest = json!({ "path": "datapackage.json", "hash": description["hash"] });
    package.add("datapackage-digest.json", |out| Ok(write!(out, "{digest:#}")?))?;
    Ok(package.zip.finish().map(drop).map_err(io::Error::from)?)
}
