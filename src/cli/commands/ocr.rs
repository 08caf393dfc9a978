//! `yearbook ocr`

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::recording::ocr::{Outcome, Selection, Step};
use yearbook_extract::documents::ocr::OcrError;
use yearbook_formats::quantity::count;

use crate::cli::arguments::web_address;
use crate::cli::command::{Command, Mode};
use crate::cli::console::{Console, Progress};
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::ocr::{self, in_words};

/// Read the scanned pages of PDFs with Tesseract, so that search finds their words. A server does this by itself
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:\n  yearbook ocr\n  yearbook ocr --again www.example.edu/senate/minutes-1998.pdf")]
pub struct Ocr {
    /// Read only the files at these URLs
    #[arg(value_name = "URL", value_parser = web_address)]
    urls: Vec<Url>,
    /// Also read the files that have been read before, for example after you have installed their language
    #[arg(long)]
    again: bool,
}

impl Command for Ocr {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        if !appliance.settings().ocr.enabled {
            return Err(usage("OCR is turned off; to turn it on, remove enabled = false under [ocr]"));
        }
        for url in &self.urls {
            if appliance.view()?.captures(url)?.is_empty() {
                bail!("{url} is not in the archive");
            }
        }
        let selection = if self.again { Selection::Again(&self.urls) } else { Selection::Unread(&self.urls) };
        let mut show = |Step { done, total, url }: Step<'_>| {
            let summary = format!("{done} of {} read", count(total, "scanned page"));
            console.progress(&Progress { done, total, summary, activity: url.to_string() }).is_ok()
        };
        let Outcome { read, failed_pages, damaged, error } = ocr::run(appliance, selection, &mut show)?;
        if read.files > 0 {
            writeln!(console, "OCR has read {}.", in_words(read))?;
        } else if error.is_none() && damaged.is_empty() {
            writeln!(console, "No scanned page is waiting for OCR.")?;
        }
        if failed_pages > 0 {
            let pages = count(failed_pages, "page");
            console.note(&format!("it failed on {pages}; to list the files, run: yearbook unreadable"));
        }
        for (url, problem) in &damaged {
            console.error(&format!("{url} cannot be opened: {problem}; to find any damage, run: yearbook verify"));
        }
        match error {
            Some(OcrError::Stopped) => bail!("OCR was stopped; to read the remaining files, run it again"),
            Some(error) => bail!("{error}"),
            None => Ok(if damaged.is_empty() { Exit::Done } else { Exit::Failed }),
        }
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Crawl
    }

    fn changes_the_index(&self) -> bool {
        true
    }
}
