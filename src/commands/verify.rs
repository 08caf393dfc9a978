//! `yearbook verify`

use clap::Args;
use serde::{Deserialize, Serialize};

use super::print_json;
use crate::appliance::Appliance;
use crate::console::{Console, Progress};
use crate::exit::Exit;
use crate::wording::{count, finding, size};

/// Check every sealed WARC against its checksum, its records' digests and the index. It changes nothing
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook verify")]
pub struct Verify {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let verification = appliance.archive.verify(&mut |warc, done, total| {
            let summary = format!("{done} of {} verified", count(total, "file"));
            // If nobody is watching any more, the next line that is printed ends the command.
            let _ = console.progress(&Progress { done, total, summary, activity: warc.into() });
        })?;
        let findings = &verification.findings;
        if self.json {
            print_json(console, &verification)?;
        } else {
            findings.iter().try_for_each(|found| writeln!(console, "{}", finding(found)))?;
            if verification.misstated > 0 {
                let records = count(verification.misstated, "imported record");
                writeln!(
                    console,
                    "{records} came with a wrong digest; the files are as they came in, so nothing needs doing"
                )?;
            }
            let verdict =
                if findings.is_empty() { "all is intact".into() } else { count(findings.len() as u64, "finding") };
            writeln!(
                console,
                "{}, {}, {}: {verdict}",
                count(verification.files, "file"),
                count(verification.records, "record"),
                size(verification.bytes)
            )?;
        }
        Ok(if findings.is_empty() { Exit::Done } else { Exit::Failed })
    }
}
