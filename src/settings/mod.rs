//! `yearbook.toml`, read and validated once into the types that the rest of the program takes.

mod values;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;
use yearbook_archive::{DataFolder, Limits, durable};
use yearbook_crawler::{HostOverrides, HostPattern, Policy, Robots};

use crate::collection::Name;
use crate::exit::usage;
use crate::schedule::Schedule;
use values::{
    Connections, Contact, Factor, LocalReaders, Network, NoBrowser, Pause, Retries, Room, Size, Timeout, When,
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub limits: Limits,
    general: CrawlSettings,
    collections: BTreeMap<Name, CrawlSettings>,
}

#[derive(Clone, Debug, Default)]
pub struct CrawlSettings {
    pub schedule: Schedule,
    pub policy: Policy,
}

impl Settings {
    pub fn load(folder: &DataFolder) -> anyhow::Result<Self> {
        let path = folder.settings();
        let bytes = durable::read_if_present(&path)?.unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        Self::parse(&text).map_err(|Fault { place, problem }| {
            let start = text.floor_char_boundary(place.start);
            let number = text[..start].matches('\n').count();
            let line: String = text.lines().nth(number).unwrap_or_default().trim().chars().take(200).collect();
            usage(format!("{}, line {}: {problem}\n  {line}", path.display(), number + 1))
        })
    }

    pub fn of(&self, collection: &Name) -> &CrawlSettings {
        self.collections.get(collection).unwrap_or(&self.general)
    }

    fn parse(text: &str) -> Result<Self, Fault> {
        let file: File = toml::from_str(text)
            .map_err(|error| Fault { place: error.span().unwrap_or_default(), problem: error.message().into() })?;
        let mut general = file.crawl.applied_to(CrawlSettings::default())?;
        for (pattern, section) in &file.host {
            let parsed = HostPattern::parse(pattern.as_ref());
            let parsed = parsed.ok_or_else(|| {
                Fault::at(pattern, "expected a host name, such as \"www.example.edu\" or \"*.example.edu\"")
            })?;
            general.policy.overrides.push((parsed, section.for_a_host()?));
        }
        general.policy.overrides.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut collections = BTreeMap::new();
        for (name, section) in &file.collection {
            collections.insert(
                name.as_ref().parse().map_err(|problem| Fault::at(name, problem))?,
                section.applied_to(general.clone())?,
            );
        }
        let defaults = Limits::default();
        let limits = Limits {
            warc_size: file.storage.warc_size.map_or(defaults.warc_size, |size| size.0),
            shard_size: file.storage.shard_size.map_or(defaults.shard_size, |size| size.0),
        };
        Ok(Self { limits, general, collections })
    }
}

#[derive(Debug)]
struct Fault {
    place: Range<usize>,
    problem: String,
}

impl Fault {
    fn at<T>(value: &Spanned<T>, problem: impl Into<String>) -> Self {
        Self { place: value.span(), problem: problem.into() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    crawl: Section,
    collection: BTreeMap<Spanned<String>, Section>,
    host: BTreeMap<Spanned<String>, Section>,
    storage: Storage,
    access: Access,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Storage {
    warc_size: Option<Size>,
    shard_size: Option<Size>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Access {
    #[serde(rename = "readers")]
    _readers: Option<LocalReaders>,
}

/// `[crawl]`, or a section that overrides it.
#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a section of settings, such as [collection.NAME] or [host.\"www.example.edu\"]"
)]
struct Section {
    contact: Option<Spanned<Contact>>,
    schedule: Option<Spanned<When>>,
    allow_networks: Option<Spanned<Vec<Network>>>,
    address_connections: Option<Spanned<Connections>>,
    min_free: Option<Spanned<Room>>,
    min_delay: Option<Pause>,
    max_delay: Option<Spanned<Pause>>,
    delay_factor: Option<Factor>,
    retries: Option<Retries>,
    retry_delay: Option<Pause>,
    idle_timeout: Option<Timeout>,
    fetch_timeout: Option<Timeout>,
    max_size: Option<Size>,
    robots: Option<Robots>,
    #[serde(rename = "browser")]
    _browser: Option<NoBrowser>,
}

impl Section {
    fn applied_to(&self, base: CrawlSettings) -> Result<CrawlSettings, Fault> {
        fn stated<T: Clone>(value: &Option<Spanned<T>>) -> Option<T> {
            value.clone().map(Spanned::into_inner)
        }
        let CrawlSettings { schedule, policy } = base;
        let networks =
            stated(&self.allow_networks).map(|networks| networks.into_iter().map(|network| network.0).collect());
        let policy = Policy {
            contact: stated(&self.contact).map(|contact| contact.0).or(policy.contact),
            allow_networks: networks.unwrap_or(policy.allow_networks),
            address_connections: stated(&self.address_connections).map_or(policy.address_connections, |count| count.0),
            min_free: stated(&self.min_free).map_or(policy.min_free, |room| room.0),
            hosts: self.host_overrides()?.applied_to(policy.hosts),
            overrides: policy.overrides,
        };
        Ok(CrawlSettings { schedule: stated(&self.schedule).map_or(schedule, |when| when.0), policy })
    }

    fn for_a_host(&self) -> Result<HostOverrides, Fault> {
        fn place<T>(value: &Option<Spanned<T>>) -> Option<Range<usize>> {
            value.as_ref().map(Spanned::span)
        }
        let misplaced = [
            place(&self.contact),
            place(&self.schedule),
            place(&self.allow_networks),
            place(&self.address_connections),
            place(&self.min_free),
        ];
        match misplaced.into_iter().flatten().next() {
            Some(place) => Err(Fault {
                place,
                problem: "this cannot be set for a host; move it to [crawl] or [collection.NAME]".into(),
            }),
            None => self.host_overrides(),
        }
    }

    fn host_overrides(&self) -> Result<HostOverrides, Fault> {
        if let (Some(min), Some(max)) = (&self.min_delay, &self.max_delay)
            && max.as_ref().0 < min.0
        {
            return Err(Fault::at(max, "max_delay is less than min_delay"));
        }
        Ok(HostOverrides {
            min_delay: self.min_delay.as_ref().map(|pause| pause.0),
            max_delay: self.max_delay.as_ref().map(|pause| pause.as_ref().0),
            delay_factor: self.delay_factor.as_ref().map(|factor| factor.0),
            retries: self.retries.as_ref().map(|retries| retries.0),
            retry_delay: self.retry_delay.as_ref().map(|pause| pause.0),
            idle_timeout: self.idle_timeout.as_ref().map(|timeout| timeout.0),
            fetch_timeout: self.fetch_timeout.as_ref().map(|timeout| timeout.0),
            max_size: self.max_size.as_ref().map(|size| size.0),
            robots: self.robots,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::Duration;

    use yearbook_crawler::SeedList;

    use super::*;

    #[test]
    fn the_most_specific_section_wins() {
        let text = "[host.'a.campus.test']\nretries = 4\n[host.'*.CAMPUS.test']\nretries = 3\nmin_delay = '1.5s'\n\
            [collection.news]\nretries = 2\n[crawl]\nretries = 1\nmax_size = '5 MB'";
        let settings = Settings::parse(text).unwrap();
        let policy = |collection: &str, host| settings.of(&collection.parse().unwrap()).policy.for_host(host);
        let cases =
            [("main", "other.test"), ("news", "notcampus.test"), ("news", "campus.test"), ("main", "a.campus.test")];
        assert_eq!(cases.map(|(collection, host)| policy(collection, host).retries), [1, 2, 3, 4]);
        assert_eq!(
            (policy("news", "a.campus.test").min_delay, policy("news", "x").max_size),
            (Duration::from_millis(1500), 5_000_000)
        );
    }

    #[test]
    fn every_example_is_valid_and_athens_has_its_policy() {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds");
        let read = |path: &Path| std::fs::read_to_string(path).unwrap();
        for path in durable::entries(&examples).unwrap().iter().filter(|path| path.is_file()) {
            match path.extension().unwrap().to_str().unwrap() {
                "toml" => drop(Settings::parse(&read(path)).unwrap()),
                _ => assert!(SeedList::parse(read(path).as_bytes()).unwrap().has_seeds(), "{path:?}"),
            }
        }
        let athens = Settings::parse(&read(&examples.join("athens.toml"))).unwrap().general;
        assert_eq!(athens.schedule.to_string(), "0 2 1 * *");
        assert_eq!(
            [0, 1, 4, 60].map(|took| athens.policy.hosts.rest_after(Duration::from_secs(took)).as_secs()),
            [10, 10, 40, 600]
        );
    }

    #[test]
    fn the_example_of_every_setting_states_the_defaults() {
        let stated = Settings::parse(include_str!("../../seeds/defaults.toml")).unwrap();
        assert_eq!((stated.general.policy, stated.limits), (Policy::default(), Limits::default()));
        assert_eq!(stated.general.schedule.to_string(), Schedule::default().to_string());
    }
}
