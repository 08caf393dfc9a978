//! `yearbook import`

use std::path::{Path, PathBuf};

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::{Imported, durable};

use crate::appliance::Appliance;
use crate::console::{Console, Progress};
use crate::exit::{Exit, usage};
use crate::wording::count;

/// Copy in WARC files that other programs wrote
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook import /srv/heritrix/jobs/2019/warcs")]
pub struct Import {
    /// WARC files, or folders to search for *.warc and *.warc.gz
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

impl Import {
    /// Replaces folders with their files, and makes every path absolute.
    pub fn prepare(&mut self) -> anyhow::Result<()> {
        let mut files = Vec::new();
        for path in &self.paths {
            let (found, before) =
                (path.canonicalize().map_err(|cause| usage(format!("{}: {cause}", path.display())))?, files.len());
            if found.is_dir() {
                gather(&found, &mut files)?
            } else {
                files.push(found)
            }
            if files.len() == before {
                return Err(usage(format!("{} has no *.warc or *.warc.gz file in it", path.display())));
            }
        }
        self.paths = files;
        Ok(())
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (mut exit, total) = (Exit::Done, self.paths.len() as u64);
        for (path, done) in self.paths.iter().zip(0..) {
            let source = path.display();
            console.progress(&Progress {
                done,
                total,
                summary: format!("{done} of {} imported", count(total, "file")),
                activity: source.to_string(),
            })?;
            match appliance.archive.import(path) {
                Ok(Imported { warc, duplicate: true, .. }) => {
                    writeln!(console, "{source}: already in the archive, as {warc}")?
                }
                Ok(Imported { warc, captures, .. }) => {
                    writeln!(console, "{source}: {}, as {warc}", count(captures, "capture"))?
                }
                Err(fault) => {
                    console.note(&format!("error: not imported: {fault}"));
                    exit = Exit::Failed;
                }
            }
        }
        Ok(exit)
    }
}

/// Other kinds of archive are gathered too, so that they are reported and not silently left behind.
/// Links to folders are not followed, since they can lead in a circle.
fn gather(folder: &Path, files: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    for path in durable::entries(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if path.is_dir() && !path.is_symlink() {
            gather(&path, files)?;
        } else if [".warc", ".arc", ".wacz"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
            && !name.starts_with('.')
        {
            files.push(path);
        }
    }
    Ok(())
}
