//! `yearbook watch`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::accounts::AccountKind;
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::watches::{self, Owner};

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service;
use crate::service::appliance::Appliance;

/// Send an e-mail after each crawl in which the main content of a page, or of any page under a prefix, has changed
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook watch 'www.example.edu/fees/*' --to registrar@example.edu")]
pub struct Watch {
    /// A URL, or a URL prefix that ends in *
    url: UrlPattern,
    /// The e-mail address
    #[arg(long, value_name = "ADDRESS")]
    to: String,
    /// The local account whose rights apply. Without one, intranets and restricted collections are left out
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    #[arg(skip)]
    by: Operator,
}

impl Command for Watch {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let owner = |name: &String| {
            let account = appliance.archive.accounts.named(AccountKind::User, name);
            account
                .and_then(|own| Owner::of(own.role, &[own.principal()]))
                .ok_or_else(|| usage(format!("there is no user named {name}")))
        };
        let watch = watches::Watch::new(self.url.clone(), &self.to, self.user.as_ref().map(owner).transpose()?);
        let watches::Watch { urls, to, .. } = service::watches::add(appliance, watch, Some(&self.by.0))?;
        console.note(&format!("{to} gets an e-mail after each crawl in which {urls} has changed"));
        if appliance.view()?.scan(&urls.url, urls.match_type).next().is_none() {
            console.note(
                "the archive has no capture of that yet; to see whether it is crawled, run: yearbook explain URL",
            );
        }
        if appliance.link_to("/").is_none() {
            console.note("messages have links only while yearbook serves, or if public_url is set under [access]");
        }
        Ok(Exit::Done)
    }
}
