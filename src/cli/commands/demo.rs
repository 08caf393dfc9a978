//! `yearbook demo`

use std::sync::Arc;

use anyhow::Context;
use clap::Args;
use yearbook_archive::access::accounts::Role;
use yearbook_archive::access::secrets::new_secret;
use yearbook_archive::store::folder::DataFolder;

use super::common::server::ServerOptions;
use crate::cli::command::LocalCommand;
use crate::cli::console::{Console, Progress};
use crate::cli::execution::with_runtime;
use crate::cli::exit::Exit;
use crate::cli::signals;
use crate::config::Settings;
use crate::demo::Sample;
use crate::service::appliance::Appliance;

/// Serve a sample archive of a fictional campus, with 3 years of changes. It needs no network, and keeps nothing
#[derive(Args)]
#[command(after_help = "Example:\n  yearbook demo --listen 127.0.0.1:9000")]
pub struct Demo {
    #[command(flatten)]
    server: ServerOptions,
}

impl LocalCommand for Demo {
    /// In a temporary folder, whatever `--data` says, so that sample pages never get into a real archive.
    fn run(self, _: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let scratch =
            tempfile::Builder::new().prefix("yearbook-demo-").tempdir().context("cannot make a temporary folder")?;
        let folder = DataFolder::new(scratch.path());
        let ownership = folder.try_own()?.context("the temporary folder is in use")?;
        let sample = Sample::set_up(&folder)?;
        let mut settings = Settings::load(&folder)?;
        settings.brand.is_sample = true;
        with_runtime(|runtime| {
            let (listeners, address) = runtime.block_on(self.server.bind())?;
            let appliance = Arc::new(Appliance::open(ownership.into(), &settings, runtime, Some(address), &[])?);
            signals::stop_on_signal(&appliance)?;
            console.note("making the sample archive, which takes a few seconds");
            sample.make_history(&appliance, &mut |month, done, total| {
                console.progress(&Progress {
                    done,
                    total,
                    summary: "crawling the sample campus".into(),
                    activity: month.into(),
                })
            })?;
            console.end_progress();
            let password = &new_secret()[..12];
            appliance.archive.accounts.add_user("curator", Role::Curator, password, "the demo")?;
            console.note("this is sample data, in a folder that is deleted when you stop with Ctrl-C");
            console.note(&format!("to curate it, sign in as curator with the password {password}"));
            self.server.serve(&appliance, settings, listeners, console)
        })
    }
}
