//! The reading of one file, which can be broken off and resumed between its pages.

use std::fs::File;
use std::io::{self, Seek};

use yearbook_formats::media::FileType;

use super::{Engine, OcrError, Transcript};
use crate::documents::{Purpose, ask_a_child};
use crate::text::MAX_TEXT_BYTES;

/// Of one file. They take a few hours.
const MAX_PAGES: usize = 5000;
/// After so many pages have failed, the rest of a file is given up. Each may have used all of its time twice.
const MAX_FAILURES: usize = 20;

/// A PDF whose scanned pages are being read.
pub struct Transcription<'a> {
    engine: &'a Engine,
    pdf: &'a File,
    /// For each page that is a scan, the size to draw it at.
    scans: Vec<Option<u32>>,
    /// As in a [`Transcript`].
    pages: Vec<Option<String>>,
    /// Those of the last page.
    languages: Vec<String>,
    /// Those of all pages.
    used: Vec<String>,
}

impl<'a> Transcription<'a> {
    /// Finds the scanned pages, and reads none of them yet.
    pub fn begin(engine: &'a Engine, mut pdf: &'a File) -> Result<Self, OcrError> {
        pdf.rewind()?;
        let scans = ask_a_child(FileType::Pdf, Purpose::Index.name(), pdf).map_err(io::Error::other)?.scans;
        Ok(Self { engine, pdf, scans, pages: Vec::new(), languages: engine.languages.first_choice(), used: Vec::new() })
    }

    /// The number of the first page that is still to come.
    pub fn next_page(&self) -> usize {
        self.pages.len() + 1
    }

    /// Takes the next pages from an earlier attempt.
    pub fn resume(&mut self, part: Transcript) {
        part.languages().for_each(|language| note(&mut self.used, language));
        self.pages.extend(part.pages);
    }

    /// Whether no page is left, or a limit is reached.
    pub fn is_finished(&self) -> bool {
        self.done() >= self.scans.iter().flatten().count().min(MAX_PAGES)
            || self.pages.iter().filter(|page| page.is_none()).count() >= MAX_FAILURES
            || self.pages.iter().flatten().map(String::len).sum::<usize>() >= MAX_TEXT_BYTES
    }

    /// Reads up to `most` more scanned pages. `goes_on` is told several times a second how many of the file's are
    /// done, and can stop it. A page that the programs fail on is marked in the transcript, and is no error.
    pub fn read_on(&mut self, most: usize, goes_on: &mut dyn FnMut(usize) -> bool) -> Result<(), OcrError> {
        for done in (self.done()..).take(most) {
            let next = self.scans.iter().enumerate().skip(self.pages.len()).find_map(|(at, own)| Some((at, (*own)?)));
            let Some((position, side)) = next.filter(|_| !self.is_finished()) else { break };
            let page = (position + 1, side);
            let words = self.engine.read_or_give_up(self.pdf, page, &mut self.languages, &mut || goes_on(done))?;
            self.languages.iter().for_each(|language| note(&mut self.used, language));
            self.pages.resize(position, Some(String::new()));
            self.pages.push(words);
        }
        Ok(())
    }

    /// What has been read, from the page with this number on.
    pub fn transcript_from(&self, page: usize) -> Transcript {
        let pages = self.pages.iter().skip(page - 1).cloned().collect();
        Transcript { engine: Transcript::engine_of(&self.engine.name, &self.used), pages }
    }

    fn done(&self) -> usize {
        self.scans.iter().take(self.pages.len()).flatten().count()
    }
}

fn note(used: &mut Vec<String>, language: &str) {
    if !used.iter().any(|own| own == language) {
        used.push(language.into());
    }
}
