//! The inventory: the hosts that archived pages name, and what the curators have made of each.

use std::collections::BTreeSet;
use std::path::PathBuf;

use parking_lot::Mutex;
use url::Url;
use yearbook_archive::access::audit::AuditEntry;
use yearbook_archive::query::research::{MentionedHost, mentioned_hosts};
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::seeds::Entry;
use yearbook_crawler::scope::Scope;
use yearbook_crawler::scope::kinship::Kinship;
use yearbook_search_ui::crawl_control::{HostStanding, InventoryHost};

use super::appliance::Appliance;
use crate::config::collection;
use crate::error::usage;

/// A host is new for this long before the latest capture that names any, so that one monthly crawl's finds are.
const NEW_SECONDS: i64 = 25 * 24 * 3600;

/// The likely campus sites first, and within each standing those that most pages name.
pub fn hosts(appliance: &Appliance) -> anyhow::Result<Vec<InventoryHost>> {
    let (mut scopes, mut kinship, ignored) = (Vec::new(), Kinship::default(), ignored(appliance.folder())?);
    for name in collection::names(appliance.folder())? {
        let plan = appliance.plan(&name)?;
        plan.seeds.entries.iter().flat_map(Entry::addresses).for_each(|seed| kinship.add(seed));
        scopes.push(Scope::new(&plan));
    }
    let mentioned = mentioned_hosts(&appliance.view()?)?;
    let earliest = mentioned.iter().map(|own| own.first_seen).min().unwrap_or_default();
    let recent = mentioned.iter().map(|own| own.last_seen).max().unwrap_or_default().0 - NEW_SECONDS;
    let is_ignored = |host: &str| {
        let mut domains = std::iter::successors(Some(host), |domain| Some(domain.split_once('.')?.1));
        ignored.contains(host) || domains.any(|domain| ignored.contains(&format!("*.{domain}")))
    };
    let row = |mentioned: MentionedHost| {
        let home = Url::parse(&mentioned.url).ok()?;
        let standing = if scopes.iter().any(|scope| scope.is_in_a_site(&home) && !scope.excludes(&home)) {
            HostStanding::InScope
        } else if is_ignored(&mentioned.host) || scopes.iter().any(|scope| scope.excludes(&home)) {
            HostStanding::Ignored
        } else if kinship.includes(&home) {
            HostStanding::Likely
        } else {
            HostStanding::Other
        };
        // In the archive's first month, every host would be new.
        let is_new = mentioned.first_seen.0 > recent && earliest.0 <= recent;
        Some(InventoryHost { mentioned, standing, is_new })
    };
    let mut hosts: Vec<InventoryHost> = mentioned.into_iter().filter_map(row).collect();
    hosts.sort_by_key(|InventoryHost { mentioned: own, standing, .. }| {
        (*standing, own.is_gone, std::cmp::Reverse(own.linking_pages.max(own.loading_pages)))
    });
    Ok(hosts)
}

/// Sets whether the inventory lists a host as ignored. Returns its name as the inventory has it.
pub fn set_ignored(appliance: &Appliance, typed: &str, is_ignored: bool, by: &str) -> anyhow::Result<String> {
    static EDITING: Mutex<()> = Mutex::new(());
    let host = host_in(typed).ok_or_else(|| usage(format!("{typed:?} is not a host; write one like example.org")))?;
    let _one_at_a_time = EDITING.lock();
    let mut hosts = ignored(appliance.folder())?;
    match is_ignored {
        true if !hosts.insert(host.clone()) => return Ok(host),
        false if !hosts.remove(&host) => {
            return Err(usage(format!(
                "{host} is not ignored by name; if its domain is, or a collection excludes it, undo that"
            )));
        }
        _ => {}
    }
    let lines: String = hosts.iter().map(|host| format!("{host}\n")).collect();
    durable::replace_edited(&path(appliance.folder()), lines)?;
    appliance.archive.audit.record(AuditEntry::new(by, if is_ignored { "ignore" } else { "unignore" }, &host))?;
    Ok(host)
}

fn host_in(typed: &str) -> Option<String> {
    let lead = if typed.trim_start().starts_with("*.") { "*." } else { "" };
    Some(format!("{lead}{}", Entry::parse(typed).ok()?.addresses().first()?.authority()))
}

/// It is among the seed lists, so that backups have it.
fn path(folder: &DataFolder) -> PathBuf {
    folder.seeds().join("hosts.ignored")
}

fn ignored(folder: &DataFolder) -> anyhow::Result<BTreeSet<String>> {
    let bytes = durable::read_if_present(&path(folder))?.unwrap_or_default();
    Ok(encoding_rs::UTF_8.decode(&bytes).0.lines().filter_map(host_in).collect())
}
