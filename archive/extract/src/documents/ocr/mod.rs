//! Reads the scanned pages of a PDF: poppler's `pdftoppm` draws each, and Tesseract reads the picture.
//!
//! That takes seconds for a page and depends on what is installed, so it is no part of extraction. Its result is a
//! [`Transcript`], which is stored, and is then applied to the file's text wherever that is extracted.

mod languages;
mod process;
mod recognition;
mod transcript;
mod transcription;

use std::fs::File;
use std::io::{self, Write};
use std::process::Command;

use super::child::SECONDS;
use super::pdf::scans::DOTS_PER_INCH;
use crate::text::MAX_TEXT_BYTES;
use languages::Languages;
use process::{Failure, contents, in_memory};
pub use process::{LIMITED_COMMAND, become_limited};
use recognition::Recognition;
pub use transcript::Transcript;
pub use transcription::Transcription;

const TESSERACT: &str = "tesseract";
const PDFTOPPM: &str = "pdftoppm";
/// How often one page is read again in other languages: once for its script, and once for its language.
const MAX_REREADINGS: usize = 2;
/// The smallest file that poppler draws.
const EMPTY_PDF: &str = "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n\
    2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj\n3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj\n\
    trailer<</Root 1 0 R>>\n%%EOF\n";
/// The side of that page, in pixels.
const EMPTY_SIDE: u32 = 100;

/// Why scans cannot be read just now. It is never caused by a file, so they must be tried again later.
#[derive(Debug, thiserror::Error)]
pub enum OcrError {
    /// A program or a language is missing. This says which, and how to install it.
    #[error("{0}")]
    NotInstalled(String),
    /// The caller asked for that.
    #[error("OCR was stopped")]
    Stopped,
    /// A program cannot be run, or fails whatever it is given.
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for OcrError {
    fn from(cause: io::Error) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// The programs that are installed, and the languages that they are to read.
pub struct Engine {
    /// Such as `tesseract 5.3.0`.
    name: String,
    languages: Languages,
}

/// Is asked several times a second whether to continue.
type GoesOn<'a> = &'a mut dyn FnMut() -> bool;

impl Engine {
    /// Looks for the programs on `PATH`. `languages` are Tesseract's names, and none means those that are installed.
    pub fn find(languages: &[String]) -> Result<Self, OcrError> {
        let ask = |program: &str, option: &str| match Command::new(program).arg(option).output() {
            Ok(said) if said.status.success() => Ok(Some(String::from_utf8_lossy(&said.stdout).into_owned())),
            Ok(said) => Err(OcrError::Failed(process::complaint(program, said.status, &said.stderr))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(OcrError::Failed(format!("{program} cannot be run: {cause}"))),
        };
        let missing = |what: &str, packages: &str| {
            Err(OcrError::NotInstalled(format!("{what} not installed; on Debian, run: apt install {packages}")))
        };
        match (ask(TESSERACT, "--version")?, ask(PDFTOPPM, "-v")?) {
            (None, None) => missing("Tesseract and pdftoppm are", "tesseract-ocr poppler-utils"),
            (None, _) => missing("Tesseract is", "tesseract-ocr"),
            (_, None) => missing("pdftoppm is", "poppler-utils"),
            (Some(version), _) => Ok(Self {
                name: version.lines().next().unwrap_or(TESSERACT).into(),
                languages: Languages::new(&ask(TESSERACT, "--list-langs")?.unwrap_or_default(), languages)?,
            }),
        }
    }

    /// The languages that it reads, in words.
    pub fn languages(&self) -> String {
        self.languages.to_string()
    }

    /// A page is to blame only if it fails twice, while the programs can read an empty page.
    fn read_or_give_up(
        &self,
        pdf: &File,
        page: (usize, u32),
        languages: &mut Vec<String>,
        goes_on: GoesOn<'_>,
    ) -> Result<Option<String>, OcrError> {
        for _ in 0..2 {
            match self.read_page(pdf, page, languages, goes_on) {
                Ok(words) => return Ok(Some(words)),
                Err(Failure::Other(error)) => return Err(error),
                Err(Failure::Exit(_)) => {}
            }
            let mut empty = in_memory()?;
            empty.write_all(EMPTY_PDF.as_bytes())?;
            match self.read_page(&empty, (1, EMPTY_SIDE), languages, goes_on) {
                Ok(_) => {}
                Err(Failure::Other(error)) => return Err(error),
                Err(Failure::Exit(complaint)) => return Err(OcrError::Failed(complaint)),
            }
        }
        Ok(None)
    }

    /// It starts in the `languages` of the page before, and leaves those in which it was read best.
    fn read_page(
        &self,
        pdf: &File,
        (number, side): (usize, u32),
        languages: &mut Vec<String>,
        goes_on: GoesOn<'_>,
    ) -> Result<String, Failure> {
        // By this name it can seek in its input. It would copy a pipe into memory.
        let options = format!("-gray -cropbox -scale-to {side} -f {number} -l {number} /proc/self/fd/0");
        let picture = process::run(PDFTOPPM, &options, pdf, SECONDS, goes_on)?;
        // Tesseract takes any input that is no picture for a list of files.
        if !contents(&picture, 2)?.starts_with("P5") {
            return Err(Failure::Exit(format!("{PDFTOPPM} drew nothing")));
        }
        let (mut best, mut tried) = (self.recognise(&picture, languages, goes_on)?, vec![languages.clone()]);
        while self.languages.are_chosen_by_page() && tried.len() <= MAX_REREADINGS {
            let script = if best.is_doubtful() { self.script_of(&picture, goes_on)? } else { None };
            let Some(choice) = self.languages.better_choice(languages, script.as_deref(), &best.text) else { break };
            if tried.contains(&choice) {
                break;
            }
            let other = self.recognise(&picture, &choice, goes_on)?;
            if other.score > best.score {
                (best, *languages) = (other, choice.clone());
            }
            tried.push(choice);
        }
        Ok(best.text)
    }

    fn recognise(&self, picture: &File, languages: &[String], goes_on: GoesOn<'_>) -> Result<Recognition, Failure> {
        // Mode 1 also finds which way up the page is.
        let mode = if self.languages.has_script_detection() { 1 } else { 3 };
        let options = format!(
            "stdin stdout -l {} --psm {mode} --dpi {DOTS_PER_INCH} -c tessedit_create_tsv=1",
            languages.join("+")
        );
        let table = process::run(TESSERACT, &options, picture, SECONDS * languages.len() as u64, goes_on)?;
        Ok(Recognition::of(&contents(&table, MAX_TEXT_BYTES as u64)?))
    }

    /// Such as `Cyrillic`. `None` if the page has too few letters to tell.
    fn script_of(&self, picture: &File, goes_on: GoesOn<'_>) -> Result<Option<String>, Failure> {
        let options = format!("stdin stdout --psm 0 --dpi {DOTS_PER_INCH}");
        let report = match process::run(TESSERACT, &options, picture, SECONDS, goes_on) {
            Err(Failure::Exit(_)) => return Ok(None),
            report => contents(&report?, MAX_TEXT_BYTES as u64)?,
        };
        Ok(report.lines().find_map(|line| line.strip_prefix("Script: ")).map(String::from))
    }
}
