//! `yearbook diff`

use clap::Args;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::query::compare::{self, Comparison, ComparisonOutcome, Piece, Side};
use yearbook_archive::query::history;
use yearbook_archive::store::capture::Capture;
use yearbook_formats::quantity::count;
use yearbook_formats::time::Period;

use crate::cli::arguments::web_address;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::service::appliance::Appliance;

/// Show how the text of a page or document differs between 2 dates, as [-deleted-] and {+inserted+} words
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:
  yearbook diff www.example.edu/fees
  yearbook diff www.example.edu/fees 2027-03-20 2027-09")]
pub struct Diff {
    /// The URL, with or without its scheme. Redirects are followed within the archive
    #[arg(value_parser = web_address)]
    url: Url,
    /// The old version is the last capture at or before this date. Without dates, the last change is shown
    #[arg(value_name = "D1", value_parser = Period::named)]
    old: Option<Period>,
    /// The new version is the last capture at or before this date. The default is the last capture
    #[arg(value_name = "D2", value_parser = Period::named)]
    new: Option<Period>,
    /// Take the new version from another URL
    #[arg(long, value_name = "URL", value_parser = web_address)]
    with: Option<Url>,
    /// How many unchanged lines to show around each change
    #[arg(long, value_name = "LINES", default_value_t = 2)]
    context: u32,
    /// Print JSON, with the changed lines
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct DiffOutput<'a> {
    old: &'a Capture,
    new: &'a Capture,
    verdict: ComparisonOutcome,
    /// Some words of either side were read by OCR.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ocr: bool,
    deleted: usize,
    inserted: usize,
    lines: Vec<&'a [Piece]>,
    /// The lines that changed across the site.
    template: Vec<&'a [Piece]>,
}

impl Command for Diff {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let view = &appliance.view()?;
        let sides = compare::sides(view, [&self.url, self.with.as_ref().unwrap_or(&self.url)], [self.old, self.new])??;
        let [old, new] = &sides;
        let comparison = Comparison::of(&old.text, &new.text);
        let of_templates = Comparison::of_templates(&old.text, &new.text);
        let (verdict, Comparison { deleted, inserted, .. }) =
            (ComparisonOutcome::of(view, &sides, &comparison), &comparison);
        for Side { capture, text, .. } in &sides {
            if let Some(notice) = text.ocr_notice() {
                console.note(&format!("capture of {}: {notice}", capture.time.readable()));
            }
            if let Some(problem) = &text.problem {
                console
                    .note(&format!("not all of the capture of {} could be read: {problem}", capture.time.readable()));
            }
        }
        if self.json {
            let [lines, template] = [&comparison, &of_templates].map(|own| {
                own.blocks.iter().filter(|block| block.is_changed()).map(|block| &block.pieces[..]).collect()
            });
            let (old, new, deleted, inserted) = (&old.capture, &new.capture, *deleted, *inserted);
            let ocr = sides.iter().any(|side| side.text.ocr_notice().is_some());
            print_json(console, &DiffOutput { old, new, verdict, ocr, deleted, inserted, lines, template })?;
            return Ok(Exit::Done);
        }

        let mut text = format!("--- {}\n+++ {}\n{verdict}", heading(view, old)?, heading(view, new)?);
        if comparison.differs() {
            text += &format!(" {} deleted, {inserted} inserted.", count(*deleted as u64, "word"));
        }
        text.push('\n');
        text += &self.changed_passages(&comparison);
        if of_templates.differs() {
            text += "\nIn the site's menus, sidebars or footer:\n";
            text += &self.changed_passages(&of_templates);
        }
        console.write_all(text.as_bytes())?;
        Ok(Exit::Done)
    }
}

impl Diff {
    /// Each after an empty line.
    fn changed_passages(&self, comparison: &Comparison) -> String {
        let passages = comparison.passages(self.context as usize).into_iter().filter(|own| own.is_near_a_change);
        passages
            .flat_map(|passage| {
                ["\n".into()].into_iter().chain(passage.blocks.iter().map(|block| block.marked() + "\n"))
            })
            .collect()
    }
}

fn heading(view: &View, Side { asked, capture, .. }: &Side) -> anyhow::Result<String> {
    let way =
        if asked.location == capture.location { String::new() } else { format!("{}, which redirected to ", asked.url) };
    let said = history::as_of(view, &capture.url.parse()?, capture.time)?
        .filter(|said| said.capture.location == capture.location);
    let sequel = said.map(|said| format!(" {}", said.sequel())).unwrap_or_default();
    Ok(format!("{way}{}, captured {} with status {}.{sequel}", capture.url, capture.time.readable(), capture.status))
}
