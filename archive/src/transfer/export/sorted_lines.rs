//! Sorts any number of lines in bounded memory, by merging compressed runs in temporary files.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

const MAX_HELD_BYTES: usize = 4 << 20;
/// So many runs of one size are merged into one, which keeps few files open.
const MERGED_RUNS: usize = 32;

/// Lines that come in any order, and are written in the order of their bytes.
pub struct SortedLines {
    spool: PathBuf,
    max_held_bytes: usize,
    held: Vec<String>,
    held_bytes: usize,
    /// By how many times they have been merged.
    runs: Vec<Vec<File>>,
}

impl SortedLines {
    /// Temporary files go into `spool`.
    pub fn new(spool: PathBuf) -> Self {
        Self { spool, max_held_bytes: MAX_HELD_BYTES, held: Vec::new(), held_bytes: 0, runs: Vec::new() }
    }

    /// Adds a line, which has no line break.
    pub fn push(&mut self, line: String) -> io::Result<()> {
        self.held_bytes += line.capacity();
        self.held.push(line);
        if self.held_bytes < self.max_held_bytes {
            return Ok(());
        }
        self.held_bytes = 0;
        let level = self.runs.iter().take_while(|runs| runs.len() + 1 == MERGED_RUNS).count();
        let full = self.runs[..level].iter_mut().flat_map(std::mem::take).collect();
        let mut run = BufWriter::new(GzEncoder::new(tempfile::tempfile_in(&self.spool)?, Compression::fast()));
        merge(std::mem::take(&mut self.held), full, &mut run)?;
        let mut run = run.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        run.rewind()?;
        self.runs.resize_with(self.runs.len().max(level + 1), Vec::new);
        self.runs[level].push(run);
        Ok(())
    }

    /// Writes them all, each with a line break.
    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        merge(self.held, self.runs.into_iter().flatten().collect(), out)
    }
}

fn merge(mut held: Vec<String>, runs: Vec<File>, out: &mut dyn Write) -> io::Result<()> {
    held.sort();
    let mut sources: Vec<Box<dyn Iterator<Item = io::Result<String>>>> = vec![Box::new(held.into_iter().map(Ok))];
    sources.extend(runs.into_iter().map(|run| Box::new(BufReader::new(GzDecoder::new(run)).lines()) as _));
    let mut heads = BinaryHeap::new();
    for (source, lines) in sources.iter_mut().enumerate() {
        heads.extend(lines.next().transpose()?.map(|line| Reverse((line, source))));
    }
    while let Some(Reverse((line, source))) = heads.pop() {
        writeln!(out, "{line}")?;
        heads.extend(sources[source].next().transpose()?.map(|line| Reverse((line, source))));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_out_sorted_through_several_levels_of_runs() {
        let spool = tempfile::tempdir().unwrap();
        let mut sorted = SortedLines { max_held_bytes: 1, ..SortedLines::new(spool.path().into()) };
        let mut lines: Vec<String> = (0..1100).map(|number| (number * 7919 % 1009).to_string()).collect();
        lines.iter().for_each(|line| sorted.push(line.clone()).unwrap());
        assert_eq!(sorted.runs.iter().map(Vec::len).collect::<Vec<_>>(), [12, 2, 1]);
        let mut out = Vec::new();
        sorted.write(&mut out).unwrap();
        lines.sort();
        assert_eq!(String::from_utf8(out).unwrap(), lines.join("\n") + "\n");
    }
}
