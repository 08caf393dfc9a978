//! Hands a collection to a department, and works out how far its curators may go.

use std::collections::BTreeSet;

use lettre::Address;
use url::Url;
use yearbook_archive::access::accounts::AccountKind;
use yearbook_archive::access::rules::{Department, Principal, Rules};
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::seeds::{Entry, SeedList};
use yearbook_crawler::scope::Scope;
use yearbook_crawler::scope::bounds::{self, Bounds};

use super::appliance::Appliance;
use crate::config::collection::{self, Name};
use crate::error::usage;

/// Of each list of a department.
const MAX_ITEMS: usize = 1000;

/// The default, if the collection has none.
pub fn of(appliance: &Appliance, name: &Name) -> anyhow::Result<Department> {
    Ok(appliance.archive.rules.in_force()?.rules.departments.get(name.as_str()).cloned().unwrap_or_default())
}

/// Replaces a department, unless it is no longer `old`. Only what is new is checked, so that anything can be removed.
pub fn set(appliance: &Appliance, name: &Name, old: &Department, mut new: Department, by: &str) -> anyhow::Result<()> {
    let names = collection::names(appliance.folder())?;
    if !names.contains(name) && *old == Department::default() {
        return Err(usage(format!("there is no collection {name}")));
    }
    let is_a_twin = |other: &&Name| *other != name && other.as_str().to_lowercase() == name.as_str().to_lowercase();
    if let Some(twin) = names.iter().find(is_a_twin).filter(|_| new != Department::default()) {
        return Err(usage(format!("the index cannot tell {name} from {twin}, whose name differs only in case")));
    }
    if [new.curators.len(), new.readers.len(), new.alerts.len(), new.sites.len()].iter().any(|&own| own > MAX_ITEMS) {
        return Err(usage(format!("each list of a department can have {MAX_ITEMS} entries")));
    }
    if new.curators.contains(&Principal::Everyone) {
        return Err(usage("\"*\" is everyone who signs in, and not everyone can be a curator"));
    }
    let mut named = new.curators.difference(&old.curators).chain(new.readers.difference(&old.readers));
    named.try_for_each(|principal| check_principal(appliance, principal))?;
    for address in new.alerts.difference(&old.alerts) {
        mail_address(appliance, address)?;
    }
    for line in new.sites.difference(&old.sites) {
        if Entry::parse(line).map_err(|problem| usage(format!("the site {problem}")))?.excludes() {
            return Err(usage(format!("{line:?} is an exclusion, and belongs in the seed list")));
        }
    }
    // So that the new curators can put back a seed that they have removed.
    if old.curators.is_empty() && !new.curators.is_empty() {
        let entries = collection::seeds(appliance.folder(), name)?.entries.into_iter();
        let room = MAX_ITEMS - new.sites.len();
        new.sites.extend(entries.filter(|entry| !entry.excludes()).map(|entry| entry.line).take(room));
    }
    match appliance.archive.rules.set_department(name.as_str(), old, new, by)? {
        true => Ok(()),
        false => {
            Err(usage("the department has been changed elsewhere meanwhile; open it again, and repeat your changes"))
        }
    }
}

/// For a collection that is removed. Its captures stay, and so does who may read them.
pub fn dissolve(appliance: &Appliance, name: &Name, by: &str) -> anyhow::Result<()> {
    let old = of(appliance, name)?;
    let new = Department { is_restricted: old.is_restricted, ..Department::default() };
    Ok(appliance.archive.rules.set_department(name.as_str(), &old, new, by).map(drop)?)
}

/// An address that was typed, if the archive can send mail.
pub fn mail_address(appliance: &Appliance, typed: &str) -> anyhow::Result<Address> {
    let address =
        typed.parse().map_err(|_| usage(format!("{typed:?} is not one e-mail address, such as web@example.edu")))?;
    match appliance.settings().alerts.mail {
        Some(_) => Ok(address),
        None => Err(usage(format!("no mail can be sent to {typed} until an administrator sets up [mail]"))),
    }
}

fn check_principal(appliance: &Appliance, principal: &Principal) -> anyhow::Result<()> {
    let (accounts, access) = (&appliance.archive.accounts, &appliance.settings().access);
    let sends_groups = access.provider.is_some() || access.header.as_ref().is_some_and(|own| own.groups.is_some());
    let problem = match principal {
        Principal::User(name) if accounts.named(AccountKind::User, name).is_none() => {
            "is no account; give each name a line of its own, and write a group as group:NAME"
        }
        Principal::Token(name) if accounts.named(AccountKind::Token, name).is_none() => "is no API token",
        Principal::Group(_) if !sends_groups => {
            "is a group, and no sign-in sends groups; set up [access.oidc], or groups under [access.header]"
        }
        Principal::Login(_) if access.provider.is_none() && access.header.is_none() => {
            "is a name from another system, and neither [access.oidc] nor [access.header] is set up"
        }
        _ => return Ok(()),
    };
    Err(usage(format!("{:?} {problem}", principal.to_string())))
}

/// The limits of a plan's collection. Another department's list that is invalid is an error, since it could name any site.
pub fn bounds(folder: &DataFolder, rules: &Rules, plan: Plan) -> anyhow::Result<Bounds> {
    let mut others = Vec::new();
    for name in rules.departments.keys().filter(|name| **name != plan.collection).filter_map(|own| own.parse().ok()) {
        let invalid = |_| usage("another department's seed list has an error; ask a curator of the archive");
        others.push(collection::seeds(folder, &name).map_err(invalid)?);
    }
    Ok(Bounds::new(plan.clone(), sites(rules, &plan), others))
}

/// The plan as it is crawled, if its collection has curators or readers of its own.
pub fn confined(folder: &DataFolder, rules: &Rules, plan: &Plan) -> Option<Plan> {
    rules.departments.get(&plan.collection).filter(|own| !own.curators.is_empty() || !own.readers.is_empty())?;
    let others = rules.departments.iter().filter(|(name, _)| **name != plan.collection);
    let others = others
        .filter_map(|(name, own)| Some((collection::seeds(folder, &name.parse().ok()?).ok()?, own.is_restricted)));
    Some(bounds::confined(plan.clone(), &Vec::from_iter(others)))
}

fn sites(rules: &Rules, plan: &Plan) -> Vec<Entry> {
    let lines = rules.departments.get(&plan.collection).into_iter().flat_map(|own| &own.sites);
    lines.filter_map(|line| Entry::parse(line).ok()).collect()
}

/// The collections among some whose seeds cover any of some URLs. A restricted one comes first, so that a capture is no
/// more open than its site. Then come those of the first URL.
pub fn covering(appliance: &Appliance, names: Vec<Name>, urls: &[Url]) -> Vec<Name> {
    let first_covered = |name: Name| {
        let scope = Scope::new(&appliance.plan(&name).ok()?);
        let is_open = of(appliance, &name).is_ok_and(|own| !own.is_restricted);
        Some((is_open, urls.iter().position(|url| scope.contains(url))?, name))
    };
    names.into_iter().filter_map(first_covered).collect::<BTreeSet<_>>().into_iter().map(|own| own.2).collect()
}

/// Fails if a collection that was chosen for its restriction would take a page that is not its own out of sight.
pub fn check_is_covered(appliance: &Appliance, name: &Name, pages: &SeedList) -> anyhow::Result<()> {
    if !of(appliance, name)?.is_restricted {
        return Ok(());
    }
    let scope = Scope::new(&appliance.plan(name)?);
    match pages.entries.iter().find(|entry| !entry.addresses().iter().any(|url| scope.contains(url))) {
        Some(entry) => Err(usage(format!(
            "some pages belong to the restricted collection {name}, and {:?} does not; capture it separately",
            entry.line
        ))),
        None => Ok(()),
    }
}

/// For a restricted collection, a sentence for each other collection that crawls one of its seeds too.
pub fn overlaps(appliance: &Appliance, name: &Name) -> anyhow::Result<Vec<String>> {
    if !of(appliance, name)?.is_restricted {
        return Ok(Vec::new());
    }
    let own = collection::seeds(appliance.folder(), name).unwrap_or_default();
    let overlap = |other: Name| {
        let scope = Scope::new(&appliance.plan(&other).ok().filter(|_| other != *name)?);
        let seed =
            own.entries.iter().flat_map(Entry::addresses).find(|url| scope.contains(url) && !scope.excludes(url))?;
        Some(format!("The collection {other} crawls {seed} too, and its own readers see those captures."))
    };
    Ok(collection::names(appliance.folder())?.into_iter().filter_map(overlap).collect())
}
