//! `yearbook erase`

use std::io::{self, IsTerminal};

use anyhow::{anyhow, bail, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::Effect;
use yearbook_archive::preserve::backup::S3Access;
use yearbook_archive::store::folder::DataFolder;
use yearbook_archive::transfer::import::inbox;
use yearbook_formats::digest::Sha256;

use super::common::takedown::{Listing, Target};
use crate::cli::cluster;
use crate::cli::command::{Command, Mode, Sender};
use crate::cli::console::{BackupConsole, BufferedOutput, Console};
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::test_crawls;
use crate::service::wording::waiting_erasure;

/// Permanently remove captures from the WARCs, the index, the logs and the backups. Later crawls and imports skip them
/// too
#[derive(Args, Clone, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook erase www.example.edu/results.pdf --reason 'request 2027-14'")]
pub struct Erase {
    #[command(flatten)]
    target: Target,
    /// Do not ask for confirmation
    #[arg(long)]
    yes: bool,
    /// Erase even if some files are damaged and cannot be repaired. The preview lists the captures that may be lost
    #[arg(long)]
    despite_damage: bool,
    /// The SHA-256 of the listing that was agreed to at the terminal.
    #[arg(skip)]
    agreed_to: Option<String>,
    #[arg(skip = S3Access::of_the_environment())]
    access: S3Access,
}

impl Command for Erase {
    fn submit(mut self, _: &DataFolder, console: &mut dyn Console, send: Sender<'_, Self>) -> anyhow::Result<Exit> {
        ensure!(self.confirm(console, send)?, "nothing was erased");
        send(self, console)
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let archive = &appliance.archive;
        archive.takedowns.commit_for_a_preview();
        let (order, preview) = self.target.preview(appliance)?;
        if let Some(problem) = &preview.problem {
            bail!(
                "nothing was erased, since the captures cannot be listed: {problem}. Until they can, use: yearbook hide"
            );
        }
        archive.takedowns.check_is_not_held(&order, &preview)?;
        let damage = self.despite_damage.then(|| archive.erasure.blocking_damage(&order, &preview)).transpose()?;
        let listing = self.target.listing(&Listing { preview: &preview, damage })?;
        for test in test_crawls::list(appliance.folder())? {
            let fate = if order.with_copies { "discards it" } else { "covers its captures too" };
            console.note(&format!("the list leaves out the test crawl {}, and the erasure {fate}", test.id));
        }
        if !self.yes || self.target.dry_run {
            console.write_all(&listing)?;
            preview.outcome(&order, Effect::Erased, "", false).iter().for_each(|line| console.note(line));
            name_what_is_beyond_it(appliance, console)?;
            return if self.target.dry_run {
                Ok(Exit::Done)
            } else {
                Err(usage("nothing was erased; to erase the captures, add --yes"))
            };
        }
        let listed = Sha256::of(&listing[..])?.hex();
        ensure!(
            self.agreed_to.as_ref().is_none_or(|agreed_to| *agreed_to == listed),
            "nothing was erased, because more captures arrived after the list was shown; run the command again"
        );

        // Before anything is printed, since the reader of the output may exit.
        let id = self.target.take_down(appliance, &order, &preview, Effect::Erasing)?;
        console.note("the captures are hidden; their files and the index are being rewritten");
        let unfinished =
            |error| anyhow!("{error:#}; the captures stay hidden, and the erasure continues at the next start");
        let mut damaged = appliance
            .archive
            .backups
            .finish_erasures(appliance, &self.access, &self.target.by.0)
            .map_err(unfinished)?;
        if self.despite_damage && !damaged.is_empty() {
            archive.erasure.finish_despite_damage(&id).map_err(|error| unfinished(error.into()))?;
            damaged = archive.erasure.blocked_by();
        }
        // No preview has looked for copies in them.
        for test in test_crawls::list(appliance.folder())?.iter().filter(|_| order.with_copies) {
            appliance.tests.discard(appliance, &test.id, &self.target.by.0).map_err(unfinished)?;
        }
        appliance.tests.tidy(appliance).map_err(unfinished)?;
        console.write_all(&listing)?;
        let waits = archive
            .rules
            .in_force()?
            .rules
            .takedowns
            .iter()
            .any(|rule| rule.id == id && rule.effect == Effect::Erasing);
        if waits {
            preview.outcome(&order, Effect::Hidden, "", true).iter().for_each(|line| console.note(line));
            archive.takedowns.check_is_not_held(&order, &preview)?;
            bail!("nothing is erased yet: {}", waiting_erasure(&damaged));
        }
        preview.outcome(&order, Effect::Erased, "", true).iter().for_each(|line| console.note(line));
        console.note("exports, the sources of imports, and copies that yearbook did not make are not touched");
        name_what_is_beyond_it(appliance, console)?;
        let has_reached_all =
            appliance.archive.backups.pass_on_erasures(appliance, &self.access, &mut BackupConsole(console))
                & cluster::pass_on_erasures(appliance, console)?;
        Ok(if has_reached_all { Exit::Done } else { Exit::Failed })
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }
}

impl Erase {
    /// At a terminal, has `preview` list the captures and then asks. Returns whether to continue.
    pub fn confirm(
        &mut self,
        console: &mut dyn Console,
        preview: impl FnOnce(Self, &mut dyn Console) -> anyhow::Result<Exit>,
    ) -> anyhow::Result<bool> {
        self.target.period()?;
        if self.yes || self.target.dry_run || !io::stdin().is_terminal() {
            return Ok(true);
        }
        let mut shown = BufferedOutput::default();
        let exit = preview(Self { target: self.target.as_a_dry_run(), ..self.clone() }, &mut shown);
        self.agreed_to = Some(Sha256::of(shown.output())?.hex());
        shown.play(console)?;
        if exit? == Exit::Done {
            eprint!("This cannot be undone. Type yes to erase them: ");
            self.yes =
                io::stdin().lines().next().transpose()?.is_some_and(|answer| answer.trim().eq_ignore_ascii_case("yes"));
        }
        Ok(self.yes)
    }
}

fn name_what_is_beyond_it(appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<()> {
    for path in inbox::beyond_erasure(appliance.archive.folder())? {
        console.note(&format!(
            "{} is not completely imported, so no erasure reaches it; delete it if it may hold them",
            path.display()
        ));
    }
    Ok(())
}
