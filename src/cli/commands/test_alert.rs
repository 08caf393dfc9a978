//! `yearbook test-alert`

use clap::Args;
use serde::{Deserialize, Serialize};

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::alerts::Message;
use crate::service::alerts::channels::Channel;
use crate::service::appliance::Appliance;

/// Send a test message by e-mail and webhook, and show the result
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook test-alert")]
pub struct TestAlert {}

impl Command for TestAlert {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let channels = Channel::all_of(&appliance.settings());
        if channels.is_empty() {
            return Err(usage(
                "no alert channel is set; set `to` and `server` under [mail], or `webhook` under [alerts]",
            ));
        }
        let message = Message::new(
            "test",
            "test: alerts reach you".into(),
            "Someone ran yearbook test-alert. No action is needed.\n".into(),
        );
        let mut exit = Exit::Done;
        for channel in channels {
            match channel.send(&message, &[], appliance) {
                Ok(receipt) if receipt.refusals.is_empty() => writeln!(console, "the {channel} was sent")?,
                Ok(receipt) => {
                    writeln!(console, "the {channel} was sent to {}", receipt.accepted.join(", "))?;
                    console.error(&receipt.describe_refusals());
                    exit = Exit::Failed;
                }
                Err(error) => {
                    console.error(&format!("the {channel} was not sent: {error:#}"));
                    exit = Exit::Failed;
                }
            }
        }
        Ok(exit)
    }
}
