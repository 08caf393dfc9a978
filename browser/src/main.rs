//! `yearbook-browser EMPTY_FOLDER`: yearbook's crawler starts this, and speaks the [`protocol`] on its standard input
//! and output.
//!
//! It fetches nothing. Chromium has no network, and each request of a page is held until the crawler responds to it.

mod chromium;
mod devtools;
mod isolation;
mod page;
#[path = "../../crawler/src/browser/protocol.rs"]
mod protocol;
mod requests;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use chromium::Chromium;
use devtools::DevTools;
use protocol::FromBrowser;

fn main() -> ExitCode {
    let is_empty = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let Some(profile) = std::env::args_os().nth(1).map(PathBuf::from).filter(is_empty) else {
        eprintln!("yearbook starts this program by itself");
        return ExitCode::from(2);
    };
    let outcome = isolation::unshare_network().and_then(|()| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(serve(&profile));
        // A read of the standard input cannot be cancelled.
        runtime.shutdown_background();
        served
    });
    // A crawler that was killed cannot do this.
    drop(std::fs::remove_dir_all(&profile));
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => send_to_crawler(&FromBrowser::Failed(format!("{error:#}")))
            .map_or(ExitCode::from(3), |()| ExitCode::FAILURE),
    }
}

/// Until something fails, or the crawler has gone.
async fn serve(profile: &Path) -> Result<()> {
    let (chromium, pipe) = Chromium::start(profile)?;
    let mut devtools = match DevTools::connect(pipe).await {
        Ok(devtools) => devtools,
        Err(_) => anyhow::bail!("Chromium did not start: {}", chromium.last_error().await),
    };
    loop {
        let (url, purpose) = devtools.next_page().await?;
        page::open(&mut devtools, &url, purpose).await?;
    }
}

fn send_to_crawler(message: &FromBrowser) -> Result<()> {
    writeln!(std::io::stdout(), "{}", serde_json::to_string(message)?).context("the crawler has gone")
}
