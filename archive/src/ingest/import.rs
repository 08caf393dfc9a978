//! Copies another program's WARC into the archive. The source is only ever read.
//!
//! A file with one gzip member for each record is kept byte for byte. Any other framing is changed to that, so that
//! each record can be read from its offset.

use std::fs::{File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::error::malformed;
use crate::warc::{Members, Record, field, write_member};
use crate::{Archive, At, Error, Result, Sha256, durable, fixity};

const MAX_STEM_CHARS: usize = 100;

#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// The file's name in `warcs/`.
    pub warc: String,
    pub captures: u64,
    /// The archive had this file already, and nothing was added.
    pub duplicate: bool,
}

impl Archive {
    /// Brings in one WARC, plain or gzipped. If any record is malformed, nothing of the file is added.
    pub fn import(&self, source: &Path) -> Result<Imported> {
        let _one_at_a_time = self.importing.lock();
        // Everything is judged from a private copy, since the source could change meanwhile.
        let spool = self.folder.spool();
        let mut copy = draft(&spool)?;
        io::copy(&mut File::open(source).at(source)?, copy.as_file_mut()).at(source)?;
        let checksum = Sha256::of(copy.reopen().at(&spool)?).at(&spool)?.hex();

        let prefix = format!("import-{}-", &checksum[..16]);
        let same = |(warc, recorded): &(String, String)| warc.starts_with(&prefix) || *recorded == checksum;
        let held = fixity::checksums(&self.folder)?
            .into_iter()
            .filter(same)
            .find(|(warc, _)| self.folder.sealed_path(warc).exists());
        let duplicate = held.is_some();
        let warc = held.map_or_else(|| format!("{prefix}{}.warc.gz", stem(source)), |(warc, _)| warc);
        let path = self.folder.sealed_path(&warc);
        if !duplicate {
            let framed = if has_a_member_for_each_record(&copy)? { copy } else { reframe(&copy, source, &spool)? };
            framed.as_file().sync_all().at(&spool)?;
            fixity::record_checksum(&self.folder, &warc, framed.path())?;
            durable::rename(&framed.into_temp_path().keep().at(&spool)?, &path)?;
        }
        self.indexer.extend(warc.as_str().into(), path.metadata().at(&path)?.len());
        self.indexer.settle(&mut |_| {})?;
        let captures = self.index.ledger.entry(&warc)?.stretches.iter().map(|stretch| stretch.captures).sum();
        Ok(Imported { warc, captures, duplicate })
    }
}

/// A temporary file that will be as readable as the files of a crawl.
fn draft(spool: &Path) -> Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(spool).at(spool)
}

/// The source's name, in characters that are safe in any listing.
fn stem(source: &Path) -> String {
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    let safe = |c: char| if c.is_ascii_alphanumeric() || matches!(c, '-' | '.') { c } else { '_' };
    name.trim_end_matches(".gz").trim_end_matches(".warc").chars().map(safe).take(MAX_STEM_CHARS).collect()
}

/// Without a date, a record could be stored and yet never found.
fn check(record: &Record<impl BufRead>) -> io::Result<()> {
    record.header.date(field::DATE).map(drop).ok_or_else(|| malformed("the record has no valid WARC-Date"))
}

fn has_a_member_for_each_record(copy: &NamedTempFile) -> Result<bool> {
    let path = copy.path();
    let length = path.metadata().at(path)?.len();
    let mut members = Members::new(copy.reopen().at(path)?, path.into(), 0..length)?;
    while let Some(member) = members.next(|record| check(record)) {
        match member {
            Ok(_) => {}
            Err(Error::Record { .. }) => return Ok(false),
            Err(fault) => return Err(fault),
        }
    }
    Ok(length > 0)
}

fn reframe(copy: &NamedTempFile, source: &Path, spool: &Path) -> Result<NamedTempFile> {
    let mut stored = BufReader::new(copy.reopen().at(spool)?);
    let gzipped = stored.fill_buf().at(spool)?.starts_with(&[0x1f, 0x8b]);
    let plain: Box<dyn BufRead> =
        if gzipped { Box::new(BufReader::new(MultiGzDecoder::new(stored))) } else { Box::new(stored) };
    let mut records = plain.take(u64::MAX);
    let mut framed = draft(spool)?;
    let mut out = BufWriter::new(framed.as_file_mut());
    loop {
        let offset = u64::MAX - records.limit();
        let cause = match copy_record(&mut records, &mut out) {
            Ok(true) => continue,
            Ok(false) if offset > 0 => break,
            Ok(false) => malformed("the file is empty"),
            Err(cause) if cause.raw_os_error().is_some() => return Err(cause).at(spool),
            Err(cause) => cause,
        };
        let counted = if gzipped && offset > 0 { " (the offset counts uncompressed bytes)" } else { "" };
        return Err(Error::Record { path: source.into(), offset, problem: format!("{cause}{counted}") });
    }
    drop(out);
    Ok(framed)
}

/// `false` at the end of the input.
fn copy_record(records: &mut impl BufRead, out: &mut impl Write) -> io::Result<bool> {
    let Some(mut record) = Record::read(records)? else { return Ok(false) };
    check(&record)?;
    write_member(out, &record.header.fields.under(&record.header.version), &mut record)?;
    record.finish().map(|_| true)
}
