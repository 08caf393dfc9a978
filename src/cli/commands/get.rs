//! `yearbook get`

use std::io;

use anyhow::{anyhow, bail};
use clap::Args;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::query::history::{self, StateAt};
use yearbook_archive::store::payload::Message;
use yearbook_formats::http;
use yearbook_formats::time::Period;

use crate::cli::arguments::web_address;
use crate::cli::command::{Command, Mode};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

const MAX_REDIRECTS: usize = 20;

/// Print the content of a URL: its last capture, or the last one at or before a date
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook get www.example.edu/prospectus.pdf --at 2027-03-15 > prospectus.pdf")]
pub struct Get {
    /// The URL, with or without its scheme. Redirects are followed within the archive
    #[arg(value_parser = web_address)]
    url: Url,
    /// A date such as 2027, 2027-03 or 2027-03-15. It means the end of that year, month or day
    #[arg(long, value_name = "DATE", value_parser = Period::named)]
    at: Option<Period>,
}

impl Command for Get {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.print(&appliance.view()?, &appliance.origins(), console)
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Streaming(Box::new(|view, origins, console| self.print(view, origins, console)))
    }
}

impl Get {
    fn print(&self, view: &View, origins: &[Url], console: &mut dyn Console) -> anyhow::Result<Exit> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let statement = self.statement(view, &url)?;
            let retired = history::retired_content(view, &statement.capture, origins)?;
            let capture = retired.as_ref().unwrap_or(&statement.capture);
            if let Some(target) = capture.is_redirect().then(|| history::redirect_target(view, capture)).flatten() {
                console.note(&format!("{} redirected to {target}", capture.url));
                url = target;
                continue;
            }
            let cut = if capture.truncated { ", and cut short" } else { "" };
            let sequel = match retired {
                Some(_) => format!(
                    "It is the last content: on {}, the page redirected to the archive.",
                    statement.capture.time.readable()
                ),
                None => statement.sequel(),
            };
            console.note(&format!(
                "{}, captured {} with status {}{cut}. {sequel}",
                capture.url,
                capture.time.readable(),
                capture.status
            ));
            let Message { head, payload } = view.records().open(capture)?;
            return match http::decode(&head, payload).and_then(|mut content| io::copy(&mut content, console)) {
                Err(cause) if cause.raw_os_error().is_none() => {
                    Err(anyhow!("the capture of {url} ends early: {cause}; to find any damage, run: yearbook verify"))
                }
                Ok(_) if capture.corrupt => Err(anyhow!(
                    "this capture is corrupt: its bytes do not match the digest in its record; import an intact copy"
                )),
                copied => Ok(copied.map(|_| Exit::Done)?),
            };
        }
        bail!("{} redirects without end", self.url)
    }

    fn statement(&self, view: &View, url: &Url) -> anyhow::Result<StateAt> {
        let time = self.at.unwrap_or(Period::ALWAYS).to;
        match (history::as_of(view, url, time)?, view.captures(url)?.first()) {
            (Some(statement), _) => Ok(statement),
            (None, Some(first)) if first.time > time => {
                bail!("{url} was first captured later, on {}", first.time.readable())
            }
            (None, Some(_)) => {
                bail!("{url} has no capture with content by then; to see what there is, run: yearbook captures")
            }
            (None, None) => bail!("{url} is not in the archive"),
        }
    }
}
