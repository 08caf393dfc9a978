//! Starts Chromium. Its web security stays on, and so does its sandbox, which it cannot have as root.

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use crate::isolation;
use crate::protocol::{CHROMIUM, find_program};

const FLAGS: [&str; 19] = [
    "--headless",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-extensions",
    "--disable-gpu",
    "--disable-gpu-rasterization",
    "--disable-software-rasterizer",
    // Each page has a window of its own, and these would start processes for its toolbar and for a next page.
    "--disable-features=InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess",
    "--mute-audio",
    "--no-first-run",
    "--js-flags=--max-old-space-size=512",
];

/// Dropping it kills it.
pub struct Chromium {
    child: Child,
    last_error: JoinHandle<String>,
}

impl Chromium {
    /// Also returns a socket to its DevTools. A port would let any user of the machine read files through it.
    pub fn start(profile: &Path) -> Result<(Self, tokio::net::UnixStream)> {
        let mut command = Command::new(find_program(&CHROMIUM).context("Chromium is not installed")?);
        command
            .args(FLAGS)
            .arg(format!("--user-data-dir={}", profile.display()))
            .args(isolation::is_root().then_some("--no-sandbox"));
        // It runs untrusted code, so it gets none of the service's secrets, and writes files only in its profile.
        command.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", profile).env("TMPDIR", profile);
        command.envs(std::env::var_os("TZ").map(|zone| ("TZ", zone)));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        let (ours, theirs) = UnixStream::pair()?;
        isolation::attach(&mut command, theirs.as_raw_fd());
        let mut child = command.spawn().context("Chromium cannot be started")?;

        let (mut lines, mut last) =
            (BufReader::new(child.stderr.take().context("it has no pipe")?).lines(), String::new());
        let last_error = tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                // What follows that is a dump of its stack.
                if !last.contains("FATAL") && !line.trim().is_empty() && !line.contains("dbus") {
                    last = line;
                }
            }
            last.split_once("] ").map_or(&*last, |(_, message)| message).into()
        });
        ours.set_nonblocking(true)?;
        Ok((Self { child, last_error }, ours.try_into()?))
    }

    /// Kills it, and returns its last error message, which may be empty.
    pub async fn last_error(mut self) -> String {
        drop(self.child.kill().await);
        tokio::time::timeout(std::time::Duration::from_secs(5), self.last_error)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default()
    }
}
