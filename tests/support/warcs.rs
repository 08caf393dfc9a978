//! Reads WARC files with the warc crate, so that the program is not its own judge, and writes some to import.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

use super::Reply;

#[derive(Debug)]
pub struct Record {
    pub version: String,
    fields: HashMap<String, String>,
    pub block: Vec<u8>,
}

impl Record {
    /// Empty if there is no such field.
    pub fn field(&self, name: &str) -> &str {
        self.fields.get(&name.to_lowercase()).map_or("", String::as_str)
    }

    pub fn kind(&self) -> &str {
        self.field("WARC-Type")
    }

    pub fn url(&self) -> &str {
        self.field("WARC-Target-URI")
    }

    pub fn head(&self) -> String {
        String::from_utf8_lossy(&self.block[..self.block.len() - self.payload().len()]).to_lowercase()
    }

    pub fn payload(&self) -> &[u8] {
        self.block.windows(4).position(|bytes| bytes == b"\r\n\r\n").map_or(&[], |end| &self.block[end + 4..])
    }
}

pub fn read(path: &Path) -> Vec<Record> {
    let records =
        warc::WarcReader::new(BufReader::new(MultiGzDecoder::new(File::open(path).unwrap()))).iter_raw_records();
    let record = |(header, block): (warc::RawRecordHeader, Vec<u8>)| {
        let fields = header
            .headers
            .iter()
            .map(|(name, value)| (name.to_string().to_lowercase(), String::from_utf8_lossy(value).into()));
        Record { fields: fields.collect(), version: header.version, block }
    };
    records.map(|read| record(read.unwrap())).collect()
}

/// An uncompressed record as another program might write it. `fields` ends with a line break, if it is not empty.
pub fn record(kind: &str, url: &str, date: &str, fields: &str, block: &[u8]) -> Vec<u8> {
    let id = format!("<urn:test:{kind}:{date}:{url}>");
    let header = format!(
        "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {id}\r\nWARC-Target-URI: {url}\r\nWARC-Date: {date}\r\n{fields}"
    );
    [format!("{header}Content-Length: {}\r\n\r\n", block.len()).as_bytes(), block, b"\r\n\r\n"].concat()
}

/// A response captured at noon on a day.
pub fn response(url: &str, day: &str, reply: &Reply) -> Vec<u8> {
    record("response", url, &format!("{day}T12:00:00Z"), "", &reply.to_bytes())
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn flip_a_bit(path: &Path, offset: u64) {
    let mut bytes = fs::read(path).unwrap();
    bytes[offset as usize] ^= 1;
    fs::write(path, bytes).unwrap();
}

impl super::Yearbook {
    #[track_caller]
    pub fn import(&self, records: &[Vec<u8>]) {
        self.file("import.warc", records.concat());
        self.ok(&["import", "import.warc"]);
    }
}

/// An archive of `http://campus.test/`, from each path, its day and its answer.
pub fn archive_of(pages: &[(&str, &str, Reply)]) -> super::Yearbook {
    let yearbook = super::Yearbook::new();
    yearbook.import(
        &pages
            .iter()
            .map(|(path, day, reply)| response(&format!("http://campus.test/{path}"), day, reply))
            .collect::<Vec<_>>(),
    );
    yearbook
}
