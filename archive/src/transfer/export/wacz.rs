//! WACZ 1.1.1: a ZIP of one WARC, its index, its pages and their hashes.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter, Seek, Write};

use serde_json::{Value, json};
use yearbook_formats::digest::Digester;
use yearbook_formats::product::SOFTWARE;
use yearbook_formats::time::Timestamp;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::descriptions::DescribedCollection;
use super::sorted_lines::SortedLines;
use super::warc::{self, Written};
use super::{ExportError, Selection, Watcher, cdxj_line};
use crate::access::view::View;
use crate::query::evidence;
use crate::store::capture::Capture;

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
    descriptions: &[DescribedCollection],
    proved: Option<&Capture>,
    out: impl Write,
    watcher: Watcher<'_>,
) -> Result<(), ExportError> {
    let mut package = Package { zip: ZipWriter::new_stream(out), digester: Digester::default() };
    let mut index = SortedLines::new(view.records().spool());
    let mut pages = BufWriter::new(tempfile::tempfile_in(view.records().spool())?);
    writeln!(pages, "{}", json!({ "format": "json-pages-1.0", "id": "pages", "title": "All Pages" }))?;
    let addresses = descriptions.iter().flat_map(|own| &own.seeds).flat_map(|seed| &seed.addresses);
    let mut is_held: HashMap<&str, bool> = addresses.map(|url| (url.as_str(), false)).collect();
    let mut collections = HashSet::new();
    let mut written = |Written { capture, digest, is_resource, sent }| {
        index.push(cdxj_line(&capture, Some(digest), sent))?;
        if is_resource {
            return Ok(());
        }
        collections.insert(capture.collection.clone());
        is_held.get_mut(&*capture.url).into_iter().for_each(|is_held| *is_held = true);
        if let Some(text) = view.records().stored_version(&capture)?.filter(|_| capture.is_page()) {
            let id = capture.location.offset.to_string();
            writeln!(
                pages,
                "{}",
                json!({ "id": id, "url": capture.url, "ts": capture.time.iso(), "title": text.metadata.title })
            )?;
        }
        Ok(())
    };
    let records = package.add(&format!("archive/{}", warc::FILE_NAME), |out| {
        warc::write(view, selection, with_resources, out, watcher, &mut written)
    })?;

    let index = package.add("indexes/index.cdx", |out| Ok(index.write(out)?))?;
    let mut pages = pages.into_inner().map_err(io::IntoInnerError::into_error)?;
    pages.rewind()?;
    let pages = package.add("pages/pages.jsonl", |out| Ok(io::copy(&mut pages, out).map(drop)?))?;
    let mut resources = vec![records, index, pages];
    if let Some((capture, proof)) = proved.zip(proved.map(|own| evidence::proof(view, own)).transpose()?.flatten()) {
        for (path, bytes) in [
            ("proof/readme.txt", include_bytes!("proof.txt").as_slice()),
            ("proof/statement.txt", proof.statement.as_bytes()),
            ("proof/path.txt", proof.path.as_bytes()),
            ("proof/timestamp.tsr", &proof.reply),
        ] {
            resources.push(package.add(path, |out| Ok(out.write_all(bytes)?))?);
        }
        let mut payload = view.records().open(capture)?.payload;
        resources.push(package.add("proof/content", |out| Ok(io::copy(&mut payload, out).map(drop)?))?);
    }
    let mut description = json!({
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "software": SOFTWARE,
        "created": Timestamp::now().iso(),
        "resources": resources,
    });
    let held = descriptions.iter().filter(|own| collections.contains(own.name.as_str()));
    let held: Vec<_> = held.map(|own| own.for_readers(|url| is_held[url.as_str()])).collect();
    if let [only] = &held[..] {
        for (key, text) in [("title", &only.about.title), ("description", &only.about.description)] {
            if !text.is_empty() {
                description[key] = text.as_str().into();
            }
        }
    }
    if !held.is_empty() {
        description["collections"] = json!(held);
    }
    let description = package.add("datapackage.json", |out| Ok(write!(out, "{description:#}")?))?;
    let digest = json!({ "path": "datapackage.json", "hash": description["hash"] });
    package.add("datapackage-digest.json", |out| Ok(write!(out, "{digest:#}")?))?;
    Ok(package.zip.finish().map(drop).map_err(io::Error::from)?)
}
