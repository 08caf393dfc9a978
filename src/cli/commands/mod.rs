//! The commands. Each has a file, and one row in the table at the end of this one.

mod accept;
mod allow;
mod audit;
mod backup;
mod cancel;
mod capture;
mod captures;
mod common;
mod completions;
mod crawl;
mod demo;
mod department;
mod describe;
mod descriptions;
mod diff;
mod discard;
mod erase;
mod explain;
mod export;
mod get;
mod grant;
mod hide;
mod hold;
mod hosts;
mod import;
mod keep;
mod manual;
mod ocr;
mod outage;
mod overrule;
mod pause;
mod rebuild;
mod release;
mod report;
mod restore;
mod resume;
mod rules;
mod search;
mod serve;
mod status;
mod test_alert;
mod timestamp;
mod token;
mod unhide;
mod unhold;
mod unreadable;
mod unwatch;
mod user;
mod verify;
mod watch;
mod watches;
mod withhold;

use clap::Subcommand;
use serde::{Deserialize, Serialize};
use yearbook_archive::store::folder::DataFolder;

use super::command::{Command, LocalCommand};
use super::console::Console;
use super::execution::{AnyCommand, deliver};
use super::exit::Exit;

macro_rules! commands {
    (
        local { $($first_file:ident::$first:ident,)* }
        in_the_owner { $($file:ident::$name:ident,)* }
        local { $($last_file:ident::$last:ident,)* }
    ) => {
        /// What the user typed.
        #[derive(Subcommand)]
        pub enum Invocation {
            $($first($first_file::$first),)*
            #[command(flatten)]
            OwnerCommand(Box<OwnerCommand>),
            $($last($last_file::$last),)*
        }

        // In JSON, this is what crosses the control socket.
        #[derive(Subcommand, Serialize, Deserialize)]
        pub enum OwnerCommand {
            $($name($file::$name),)*
            #[command(skip)]
            Takeover,
        }

        impl Invocation {
            pub fn run(self, folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
                match self {
                    $(Self::$first(command) => command.run(folder, console),)*
                    $(Self::$last(command) => command.run(folder, console),)*
                    Self::OwnerCommand(request) => match *request {
                        $(OwnerCommand::$name(command) => command.submit(folder, console, &|command, console| {
                            deliver(OwnerCommand::$name(command), folder, console)
                        }),)*
                        OwnerCommand::Takeover => unreachable!("it cannot be typed"),
                    },
                }
            }
        }

        impl AnyCommand for OwnerCommand {
            fn command(&self) -> &dyn Command {
                match self {
                    $(Self::$name(command) => command,)*
                    Self::Takeover => &serve::Takeover,
                }
            }

            fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()> {
                match self {
                    $(Self::$name(command) => command.prepare(folder),)*
                    Self::Takeover => Ok(()),
                }
            }
        }
    };
}

// In the order of `--help`. The type's name is the command's name.
commands! {
    local {
        serve::Serve,
        demo::Demo,
    }
    in_the_owner {
        crawl::Crawl,
        keep::Keep,
        discard::Discard,
        capture::Capture,
        pause::Pause,
        resume::Resume,
        cancel::Cancel,
        status::Status,
        report::Report,
        accept::Accept,
        overrule::Overrule,
        outage::Outage,
        explain::Explain,
        hosts::Hosts,
        describe::Describe,
        descriptions::Descriptions,
        search::Search,
        unreadable::Unreadable,
        ocr::Ocr,
        captures::Captures,
        get::Get,
        diff::Diff,
        watch::Watch,
        unwatch::Unwatch,
        watches::Watches,
        import::Import,
        export::Export,
        hide::Hide,
        unhide::Unhide,
        erase::Erase,
        allow::Allow,
        hold::Hold,
        unhold::Unhold,
        release::Release,
        grant::Grant,
        withhold::Withhold,
        rules::Rules,
        audit::Audit,
        user::User,
        token::Token,
        department::Department,
        verify::Verify,
        timestamp::Timestamp,
        rebuild::Rebuild,
        backup::Backup,
        restore::Restore,
        test_alert::TestAlert,
    }
    local {
        manual::Manual,
        completions::Completions,
    }
}
