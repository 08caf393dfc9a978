//! How far a department's curators may take their collection: within its own sites, and into no other department's.

use std::collections::BTreeSet;

use url::Url;

use super::Scope;
use crate::model::area::Area;
use crate::model::candidate::host_of;
use crate::model::confinement::Confinement;
use crate::model::host_policy::Credentials;
use crate::model::patterns::Pattern;
use crate::model::plan::Plan;
use crate::model::seeds::{Entry, Extent, Meaning, SeedList};

/// The limits of one collection.
pub struct Bounds {
    plan: Plan,
    scope: Scope,
    /// Its own lines and the sites that it was given, each with the area that it takes in.
    claims: Vec<(Entry, Area)>,
    /// The same for the other departments' lines.
    others: Vec<(Entry, Area)>,
}

/// A narrow seed takes in only its own address. An exclusion takes in nothing.
fn area_of(entry: &Entry) -> Option<Area> {
    match &entry.meaning {
        Meaning::Seed(addresses, Extent::Site) => Some(Area::around(&addresses[0])),
        Meaning::Seed(addresses, _) => Some(Area::of_one_page(&addresses[0])),
        Meaning::Widen(area) => Some(area.clone()),
        Meaning::Exclude(_) | Meaning::ExcludePath(_) => None,
    }
}

impl Bounds {
    /// `others` are the seed lists of the other departments' collections.
    pub fn new(plan: Plan, sites: Vec<Entry>, others: Vec<SeedList>) -> Self {
        let with_area = |entry: Entry| area_of(&entry).map(|area| (entry, area));
        Self {
            scope: Scope::new(&plan),
            claims: plan.seeds.entries.iter().cloned().chain(sites).filter_map(with_area).collect(),
            others: others.into_iter().flat_map(|list| list.entries).filter_map(with_area).collect(),
            plan,
        }
    }

    /// Says why some lines may not be added to the seed list, or tested.
    pub fn check_additions<'a>(&self, entries: impl Iterator<Item = &'a Entry>, max: usize) -> Result<(), String> {
        let entries = Vec::from_iter(entries);
        if entries.len() > max {
            return Err(format!("a department's curator can add {max} lines at a time"));
        }
        entries.into_iter().try_for_each(|entry| self.check_line(entry))
    }

    fn check_line(&self, entry: &Entry) -> Result<(), String> {
        let (Some(area), line) = (area_of(entry), &entry.line) else { return Ok(()) };
        if matches!(entry.meaning, Meaning::Seed(_, Extent::Links))
            && self.claims.iter().all(|(own, _)| own.meaning != entry.meaning)
        {
            return Err(format!("{line:?} can lead to any host, so only a curator of the archive can add it"));
        }
        self.check_area(&area, line)
    }

    /// Says why a line that was typed may not be captured.
    pub fn check_capture(&self, entry: &Entry) -> Result<(), String> {
        match &entry.meaning {
            Meaning::Seed(addresses, Extent::Site | Extent::Page) => self.check_page(&addresses[0]),
            _ => self.check_line(entry),
        }
    }

    /// The same for one page.
    pub fn check_page(&self, url: &Url) -> Result<(), String> {
        self.check_area(&Area::of_one_page(url), url.as_str())
    }

    fn check_area(&self, area: &Area, typed: &str) -> Result<(), String> {
        let claims: Vec<&Area> = self.claims.iter().map(|(_, own)| own).filter(|own| area.lies_in(own)).collect();
        if claims.is_empty() || area.climbs() {
            let name = &self.plan.collection;
            return Err(format!("{typed:?} is outside the sites of {name}; a curator of the archive can add it"));
        }
        let is_settled = |url: &Url| self.scope.contains(url) || self.scope.excludes(url);
        let is_taken = |(entry, other): &&(Entry, Area)| match area.lies_in(other) {
            // Of two claims, the narrower holds.
            true => !claims.iter().any(|own| own.lies_in(other)),
            false => other.lies_in(area) && !entry.addresses().first().is_some_and(is_settled),
        };
        let taken = self.others.iter().find(is_taken);
        taken.map_or(Ok(()), |_| Err(format!("{typed:?} takes in a site of another department")))
    }

    /// Says why the seed list may not be replaced.
    pub fn check_list(&self, new: &SeedList, max_added: usize) -> Result<(), String> {
        let [before, after] = [&self.plan.seeds, new]
            .map(|list| list.entries.iter().map(|entry| &*entry.line).collect::<foldhash::HashSet<_>>());
        self.check_additions(new.entries.iter().filter(|entry| !before.contains(&*entry.line)), max_added)?;
        let mut lifted = Plan { seeds: SeedList::default(), policy: Default::default(), ..self.plan.clone() };
        lifted.seeds.add(self.plan.seeds.entries.iter().filter(|entry| !after.contains(&*entry.line)).cloned());
        self.check_lifted(&Scope::new(&lifted))
    }

    /// Says why a pattern of the settings may not be removed.
    pub fn check_lifting(&self, pattern: Pattern) -> Result<(), String> {
        let mut lifted = Scope::default();
        lifted.excluded_patterns.extend([pattern]);
        self.check_lifted(&lifted)
    }

    fn check_lifted(&self, lifted: &Scope) -> Result<(), String> {
        let is_claimed = |url: &&Url| self.claims.iter().any(|(_, own)| Area::of_one_page(url).lies_in(own));
        let seeds = self.others.iter().flat_map(|(entry, _)| entry.addresses());
        match seeds.filter_map(|url| Some((url, lifted.exclusion_of(url)?))).find(|(url, _)| is_claimed(url)) {
            Some((_, line)) => Err(format!("{line:?} keeps out a site of another department, so it must stay")),
            None => Ok(()),
        }
    }
}

/// A department's plan as it is crawled: with credentials only for its own hosts, and kept out of what is closed to it.
/// `others` are the other departments' seed lists, each with whether it is restricted.
pub fn confined(mut plan: Plan, others: &[(SeedList, bool)]) -> Plan {
    let (scope, mut guarded) = (Scope::new(&plan), BTreeSet::new());
    for (pattern, overrides) in &mut plan.policy.overrides {
        overrides.credentials.take_if(|_| !scope.has_host(pattern.name()));
        let has_some = overrides.credentials.as_ref().is_some_and(|own| *own != Credentials::default());
        guarded.extend(has_some.then(|| pattern.name().to_string()));
    }
    let is_guarded = |entry: &Entry| entry.addresses().iter().any(|url| guarded.contains(host_of(url)));
    let closed = others.iter().flat_map(|(list, is_restricted)| {
        list.entries.iter().filter(|entry| *is_restricted || is_guarded(entry)).filter_map(area_of)
    });
    // What a curator has asked to capture has been checked, or is the choice of one who runs the archive.
    let asked = plan.capture.iter().filter(|own| own.for_page.is_none()).flat_map(|own| &own.urls.entries);
    let own =
        plan.seeds.entries.iter().filter_map(area_of).chain(asked.flat_map(Entry::addresses).map(Area::of_one_page));
    plan.policy.confinement = Confinement::new(own.collect(), closed.collect(), guarded);
    plan
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::host_policy::{HostOverrides, HostPattern};

    fn bounds(own: &str, sites: &str) -> Bounds {
        let list = |text: &str| SeedList::parse(text.as_bytes()).unwrap();
        let others = list("campus.test\nlab.physics.campus.test\nwww.events.test/law");
        Bounds::new(Plan::of(own), list(sites).entries, vec![others])
    }

    #[test]
    fn a_line_must_lie_within_the_collection_s_own_sites() {
        let own = "physics.campus.test\nwww.campus.test/physics\nhttps://news.test/ scope=page";
        let bounds = bounds(own, "events.test\nconference.test");
        let allowed = "a.physics.campus.test|www.campus.test/Physics/a.html|+campus.test/physics/b|conference.test|\
            -anything.test|events.test/physics|physics.campus.test/x scope=page|+http://(test,campus,physics,a,";
        let refused = "campus.test|www.campus.test/physicsx|www.campus.test/physics/../law|www.campus.test/physics/..%2flaw/|xphysics.campus.test|\
            lab.physics.campus.test/a|events.test|events.test/law/a|news.test|https://news.test/a scope=page|\
            physics.campus.test/x scope=links|+http://(test,campus,|+http://(test,campus,www,)/physics|127.0.0.1:80";
        for (lines, is_allowed) in [(allowed, true), (refused, false)] {
            for line in lines.split('|') {
                assert_eq!(bounds.check_line(&Entry::parse(line).unwrap()).is_ok(), is_allowed, "{line}");
            }
        }
    }

    #[test]
    fn a_crawl_keeps_out_of_what_is_restricted_or_needs_credentials() {
        let mut plan = Plan::of("physics.test\nstaff.test/physics");
        let mut credentials = Credentials::default();
        credentials.add_basic("archive", "secret");
        let overrides = HostOverrides { credentials: Some(credentials), ..Default::default() };
        plan.policy.overrides.push((HostPattern::parse("staff.test").unwrap(), overrides));
        let others = [("hr.test\nlab.physics.test", true), ("law.test\nstaff.test/law\nstaff.test/physics/law", false)];
        let scope = Scope::new(&confined(
            plan,
            &others.map(|(list, is_so)| (SeedList::parse(list.as_bytes()).unwrap(), is_so)),
        ));
        let fetched = "physics.test/a law.test/a staff.test/physics/a staff.test/theme/a.css";
        let barred = "hr.test/a.png lab.physics.test/ staff.test/law/a.png staff.test/physics/law/ staff.test/pay.pdf \
            staff.test/physics/..%2Fpay";
        for (urls, is_barred) in [(fetched, false), (barred, true)] {
            for url in urls.split(' ') {
                assert_eq!(scope.excludes(&format!("https://{url}").parse().unwrap()), is_barred, "{url}");
            }
        }
    }

    #[test]
    fn an_exclusion_of_another_department_s_site_stays() {
        let bounds = bounds("physics.campus.test\n-lab.physics.campus.test\n-physics.campus.test/tmp", "");
        let check = |list: &str| bounds.check_list(&SeedList::parse(list.as_bytes()).unwrap(), 10).is_ok();
        assert!(check("physics.campus.test\n-lab.physics.campus.test"));
        assert!(!check("physics.campus.test\n-lab.physics.campus.test/a"));
        let lifts = |pattern| bounds.check_lifting(Pattern::parse(pattern).unwrap()).is_ok();
        assert_eq!(["regex:lab", "/tmp/", "events.test"].map(lifts), [false, true, true]);
    }
}
