//! `yearbook department`

use std::collections::BTreeSet;
use std::fmt::Display;

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::{self, Principal};

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::config::collection::Name;
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::departments;

/// Give a collection its own curators, readers and alert recipients
#[derive(Args, Serialize, Deserialize)]
#[serde(transparent)]
#[command(
    arg_required_else_help = true,
    after_help = "Example:\n  yearbook department add physics --curator group:physics-web"
)]
pub struct Department {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand, Serialize, Deserialize)]
enum Action {
    /// Add people or sites to a collection's department. The first reader makes it restricted, unless --open is given
    #[command(after_help = "Example:\n  yearbook department add physics --curator jo --alerts-to web@example.edu")]
    Add {
        #[command(flatten)]
        named: Named,
        /// Only its curators and readers, and the archive's curators, see its captures
        #[arg(long, conflicts_with = "open")]
        restricted: bool,
        /// Other readers see its captures too, but for those of intranets
        #[arg(long)]
        open: bool,
    },
    /// Remove people or sites from a collection's department. A restricted collection stays so
    #[command(after_help = "Example:\n  yearbook department remove physics --curator jo")]
    Remove(Named),
    /// List the departments
    #[command(after_help = "Example:\n  yearbook department list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args, Serialize, Deserialize)]
struct Named {
    /// The collection
    collection: Name,
    /// Who runs it: a user's name, group:NAME, login:NAME or token:NAME. Each option can be repeated
    #[arg(long, value_name = "WHO")]
    curator: Vec<Principal>,
    /// Who sees all its captures, those of intranets too. "*" is everyone who signs in
    #[arg(long, value_name = "WHO")]
    reader: Vec<Principal>,
    /// An e-mail address for the messages about its crawls
    #[arg(long, value_name = "ADDRESS")]
    alerts_to: Vec<String>,
    /// A site in which its curators may add seeds
    #[arg(long, value_name = "URL")]
    site: Vec<String>,
    #[arg(skip)]
    by: Operator,
}

impl Command for Department {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let named = match &self.action {
            Action::Add { named, .. } | Action::Remove(named) => named,
            Action::List { json } => return list(appliance, *json, console).map(|()| Exit::Done),
        };
        let (name, old) = (&named.collection, departments::of(appliance, &named.collection)?);
        let (mut new, is_added) = (old.clone(), matches!(self.action, Action::Add { .. }));
        let [alerts, sites] =
            [&named.alerts_to, &named.site].map(|all| Vec::from_iter(all.iter().map(|own| own.trim().to_string())));
        let mut count = apply(&mut new.curators, &named.curator, is_added)?
            + apply(&mut new.readers, &named.reader, is_added)?
            + apply(&mut new.alerts, &alerts, is_added)?
            + apply(&mut new.sites, &sites, is_added)?;
        if let Action::Add { restricted, open, .. } = self.action {
            let has_its_first_reader = old.readers.is_empty() && !new.readers.is_empty();
            new.is_restricted = !open && (restricted || old.is_restricted || has_its_first_reader);
            count += usize::from(restricted || open);
        }
        if count == 0 {
            return Err(usage("say what to change, such as --curator NAME"));
        }
        departments::set(appliance, name, &old, new, &named.by.0)?;
        console.note(&format!("{name}: {}", departments::of(appliance, name)?));
        departments::overlaps(appliance, name)?.iter().for_each(|overlap| console.note(overlap));
        Ok(Exit::Done)
    }
}

/// Returns how many items were given.
fn apply<T: Ord + Clone + Display>(list: &mut BTreeSet<T>, items: &[T], is_added: bool) -> anyhow::Result<usize> {
    match items.iter().find(|item| !is_added && !list.contains(item)) {
        Some(item) => return Err(usage(format!("{item} is not in that list; run: yearbook department list"))),
        None if is_added => list.extend(items.iter().cloned()),
        None => list.retain(|own| !items.contains(own)),
    }
    Ok(items.len())
}

fn list(appliance: &Appliance, as_json: bool, console: &mut dyn Console) -> anyhow::Result<()> {
    let all = &appliance.archive.rules.in_force()?.rules.departments;
    let row = |(name, own): (&String, &rules::Department)| [name.clone(), own.to_string()];
    match as_json {
        true => print_json(console, all),
        false => print_table(console, ["Collection", "Department"], all.iter().map(row).collect()),
    }
}
