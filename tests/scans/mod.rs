//! The pages of PDFs, their accents, and OCR. Only `real` runs Tesseract: the others have scripts in its place.

mod accents;
mod backlog;
mod custody;
mod identity;
mod pages;
mod provenance;
mod real;
mod resuming;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::program::{Output, Running};
use crate::support::scans::{Page, pdf_of};
use crate::support::warcs::{self, response};
use crate::support::{Reply, Yearbook};

/// It "draws" the line that [`scan`] has put in the page's picture.
const PDFTOPPM: &str = r#"#!/bin/sh
[ "$1" = -v ] && exit
echo P5
grep -a "^shows $6:" /proc/self/fd/0 | cut -d: -f2
"#;

/// It "reads" that line, and notes that with its priority. Files beside it make it fail or wait.
const TESSERACT: &str = r#"#!/bin/sh
here=$(dirname "$0")
[ "$1" = --version ] && exec echo tesseract 0.1
[ "$1" = --list-langs ] && exec printf 'List of languages:\neng\n'
[ -e "$here/broken" ] && echo 'a library is missing' >&2 && exit 1
words=$(tail -n +2)
echo "$words|$$ $(nice) $(ionice) $(ulimit -t) $(ulimit -d)" >>"$here/log"
[ -e "$here/slow" ] && exec sleep 600
[ -e "$here/slow at $words" ] && exec sleep 600
[ "$words" = fatal ] && kill -SEGV $$
for word in $words $(cat "$here/more" 2>/dev/null); do printf '5\t1\t1\t1\t1\t1\t0\t0\t9\t9\t95\t%s\n' "$word"; done
"#;

const MINUTES: &str = "The senate resolved that each professor of the faculty may take one sabbatical year in seven";

fn at(path: &str) -> String {
    format!("http://campus.test/{path}")
}

/// A PDF from each page's own text, and what its picture shows if it has one.
fn scan(pages: &[(&str, Option<&str>)]) -> Vec<u8> {
    let page = |(&(text, shown), number): (&(&str, Option<&str>), usize)| Page {
        text: text.into(),
        picture: shown.map(|shown| ("/Width 1654 /Height 2339".into(), format!("\nshows {number}:{shown}\n").into())),
    };
    pdf_of(&pages.iter().zip(1..).map(page).collect::<Vec<_>>())
}

fn capture(path: &str, day: &str, pdf: &[u8]) -> Vec<u8> {
    response(&at(path), day, &Reply::new("application/pdf", pdf))
}

fn start_with_path(yearbook: &Yearbook, path: impl AsRef<Path>, words: &[&str]) -> Running {
    let mut command = yearbook.command(words);
    command.env("PATH", path.as_ref());
    Running::start(command)
}

/// Runs a command that must succeed where no other program is installed, and gives what it printed.
#[track_caller]
fn without_programs(yearbook: &Yearbook, words: &[&str]) -> String {
    let output = start_with_path(yearbook, "/nonexistent", words).wait();
    assert_eq!(output.code, 0, "{words:?}: {}", output.err);
    output.out
}

/// An archive that has the two scripts on its `PATH`.
struct Scanned {
    yearbook: Yearbook,
    programs: PathBuf,
}

impl Scanned {
    fn of(records: &[Vec<u8>]) -> Self {
        let yearbook = Yearbook::new();
        let [script, _] = [("bin/pdftoppm", PDFTOPPM), ("bin/tesseract", TESSERACT)].map(|(name, script)| {
            let path = yearbook.file(name, script);
            fs::set_permissions(&path, Permissions::from_mode(0o755)).map(|()| path).unwrap()
        });
        if !records.is_empty() {
            yearbook.import(records);
        }
        Self { yearbook, programs: script.parent().unwrap().into() }
    }

    /// The same once OCR has read it.
    fn read(records: &[Vec<u8>]) -> Self {
        let scanned = Self::of(records);
        assert!(scanned.run(&["ocr"]).out.starts_with("OCR has read"));
        scanned
    }

    fn start(&self, words: &[&str]) -> Running {
        start_with_path(&self.yearbook, format!("{}:/usr/bin:/bin", self.programs.display()), words)
    }

    fn run(&self, words: &[&str]) -> Output {
        self.start(words).wait()
    }

    /// For each time that Tesseract has run: what the page showed, a bar, and the process's id, priority and limits.
    fn readings(&self) -> Vec<String> {
        fs::read_to_string(self.programs.join("log")).unwrap_or_default().lines().map(String::from).collect()
    }

    fn waiting(&self) -> [u64; 2] {
        let status = self.yearbook.json(&["status"]);
        ["files", "pages"].map(|name| status["ocr"]["backlog"][name].as_u64().unwrap())
    }
}

/// The URLs that a search finds, in alphabetical order.
fn found(yearbook: &Yearbook, query: &str) -> Vec<String> {
    let results = yearbook.json(&["search", query])["results"].as_array().unwrap().clone();
    let with_copies = results.iter().flat_map(|own| own["copies"].as_array().into_iter().flatten().chain([own]));
    let mut urls: Vec<String> = with_copies.map(|own| own["url"].as_str().or(own.as_str()).unwrap().into()).collect();
    urls.sort();
    urls
}

/// Whether a transcript or the index has a word.
fn is_stored(yearbook: &Yearbook, word: &str) -> bool {
    let has_it = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(word);
    let in_a_record = |record: &warcs::Record| has_it(&record.block) || record.url().contains(word);
    yearbook.records().iter().any(in_a_record)
        || yearbook
            .files()
            .iter()
            .any(|file| has_it(&fs::read(file).unwrap()) && !file.starts_with(yearbook.data.join("custody")))
}
