//! How far a department's curators may take their collection: within its own sites, and into no other department's.

use url::Url;

use super::Scope;
use crate::model::area::Area;
use crate::model::candidate::host_of;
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
        if claims.is_empty() {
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

    /// The plan, with credentials only for its own hosts. The department reads all that its crawls capture, and writes
    /// the pages that tell them what to load.
    pub fn confined(self) -> Plan {
        let Self { mut plan, scope, others, .. } = self;
        let names = |entry: &Entry, host: &str| entry.addresses().iter().any(|url| host_of(url) == host);
        for (pattern, overrides) in &mut plan.policy.overrides {
            let host = pattern.name();
            let is_another_s = others.iter().any(|(entry, _)| names(entry, host));
            if !scope.has_host(host) || (is_another_s && !plan.seeds.entries.iter().any(|entry| names(entry, host))) {
                overrides.credentials = None;
            }
        }
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let refused = "campus.test|www.campus.test/physicsx|www.campus.test/physics/../law|xphysics.campus.test|\
            lab.physics.campus.test/a|events.test|events.test/law/a|news.test|https://news.test/a scope=page|\
            physics.campus.test/x scope=links|+http://(test,campus,|+http://(test,campus,www,)/physics|127.0.0.1:80";
        for (lines, is_allowed) in [(allowed, true), (refused, false)] {
            for line in lines.split('|') {
                assert_eq!(bounds.check_line(&Entry::parse(line).unwrap()).is_ok(), is_allowed, "{line}");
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
