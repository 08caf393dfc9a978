//! `yearbook.toml`, read and validated once into the types that the rest of the program takes.

mod access;
pub mod alerts;
pub mod collection;
pub mod descriptions;
pub mod edit;
mod institution;
pub mod live;
mod login;
pub mod ocr;
mod retired;
pub mod schedule;
pub mod search;
mod section;
mod values;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;
use url::Url;
use yearbook_archive::archive::Limits;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::host_policy::HostPattern;
use yearbook_crawler::model::overrule::Overrule;
use yearbook_crawler::model::patterns::Pattern;
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::policy::Policy;
use yearbook_crawler::model::seeds::SeedList;
use yearbook_formats::time::Clock;
use yearbook_search_ui::access::settings::Access;
use yearbook_search_ui::app::{RetiredHost, WebSettings};
use yearbook_search_ui::layout::brand::Brand;

use crate::config::collection::Name;
use crate::config::schedule::Schedule;
use crate::error::usage;
use search::ClusterSettings;
use section::Section;
use values::{Authority, Cycle, Engine, Size};

const VERIFY_EVERY: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Debug)]
pub struct Settings {
    pub limits: Limits,
    /// Within this time, each file is verified on schedule.
    pub verify_every: Option<Duration>,
    pub access: Access,
    /// `[access]` as it is written, to detect when it has changed.
    access_revision: String,
    pub brand: Brand,
    pub alerts: alerts::AlertSettings,
    pub backup: alerts::BackupSettings,
    /// Another replay engine, for links to captures.
    pub engine: Option<Url>,
    pub retired: Vec<RetiredHost>,
    /// An RFC 3161 authority.
    pub timestamp_url: Option<Url>,
    pub search: Option<ClusterSettings>,
    pub ocr: ocr::OcrSettings,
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
        Self::parse(&text, folder.root()).map_err(|SettingError { place, problem }| {
            let start = text.floor_char_boundary(place.start);
            let number = text[..start].matches('\n').count();
            let line: String = text.lines().nth(number).unwrap_or_default().trim().chars().take(200).collect();
            // The line may go to a log, so one that could hold a secret is named and not shown.
            let secret = ["password", "secret", "header", "proxy", "webhook", "_key", "opensearch", "timestamp_url"]
                .iter()
                .any(|key| line.contains(key) || problem.contains(key));
            let is_unquoted = secret && problem.starts_with("invalid type") && problem.ends_with("a string");
            let problem = if is_unquoted { "this value must be in quotes".into() } else { problem };
            usage(format!(
                "{}, line {}: {problem}{}",
                path.display(),
                number + 1,
                if secret { String::new() } else { format!("\n  {line}") }
            ))
        })
    }

    pub fn of(&self, collection: &Name) -> &CrawlSettings {
        self.collections.get(collection).unwrap_or(&self.general)
    }

    /// For the institution's own services.
    pub fn client(&self) -> anyhow::Result<reqwest::Client> {
        self.general.policy.hosts.proxy.check().map_err(anyhow::Error::msg)?;
        Ok(yearbook_crawler::fetch::tls::service_client(&self.general.policy, true)?)
    }

    /// The same, without any proxy.
    pub fn direct_client(&self) -> anyhow::Result<reqwest::Client> {
        Ok(yearbook_crawler::fetch::tls::service_client(&self.general.policy, false)?)
    }

    /// Those of `ca_file`, in DER.
    pub fn authorities(&self) -> impl Iterator<Item = Vec<u8>> {
        self.general.policy.authorities.iter().map(|certificate| certificate.to_vec())
    }

    pub fn of_the_site(&self) -> WebSettings {
        let Self { access, access_revision, brand, engine, retired, .. } = self.clone();
        WebSettings { access, access_revision, brand, engine, retired }
    }

    pub fn plan(&self, collection: &Name, seeds: SeedList) -> Plan {
        Plan {
            collection: collection.to_string(),
            seeds,
            policy: self.of(collection).policy.clone(),
            schedule: self.of(collection).schedule.to_string(),
            capture: None,
            clock: Clock::SYSTEM,
        }
    }

    /// The overrules in a collection's own section.
    pub fn overrules_of(&self, collection: &Name) -> &[Overrule] {
        &self.of(collection).policy.overrules[self.general.policy.overrules.len()..]
    }

    /// The collections that have a section of their own.
    pub fn sections(&self) -> impl Iterator<Item = &Name> {
        self.collections.keys()
    }

    /// Paths in the settings are relative to `folder`.
    fn parse(text: &str, folder: &Path) -> Result<Self, SettingError> {
        let file: File = toml::from_str(text).map_err(|error| SettingError {
            place: error.span().unwrap_or_default(),
            problem: error.message().into(),
        })?;
        let mut general = file.crawl.applied_to(CrawlSettings::default(), folder)?;
        for (pattern, section) in &file.host {
            let parsed = HostPattern::parse(pattern.as_ref());
            let parsed = parsed.ok_or_else(|| {
                SettingError::at(pattern, "expected a host name, such as \"www.example.edu\" or \"*.example.edu\"")
            })?;
            let overrides = section.for_a_host(&parsed, folder)?;
            general.policy.overrides.push((parsed, overrides));
        }
        general.policy.overrides.sort_by(|(a, _), (b, _)| a.cmp(b));
        let access = file.access.validated(&general.policy)?;
        let retired = file.retired.iter().map(|(host, section)| section.validated(host, &access));
        let retired = retired.collect::<Result<Vec<_>, _>>()?;
        general.policy.exclude.extend(retired.iter().map(|host| Pattern::of_a_retired_host(&host.root)));
        let mut collections = BTreeMap::new();
        for (name, section) in &file.collection {
            collections.insert(
                name.as_ref().parse().map_err(|problem| SettingError::at(name, problem))?,
                section.applied_to(general.clone(), folder)?,
            );
        }
        let defaults = Limits::default();
        let limits = Limits {
            warc_size: file.storage.warc_size.map_or(defaults.warc_size, |size| size.0),
            shard_size: file.storage.shard_size.map_or(defaults.shard_size, |size| size.0),
        };
        let verify_every = file.storage.verify_every.map_or(Some(VERIFY_EVERY), |cycle| cycle.0);
        Ok(Self {
            limits,
            verify_every,
            access,
            retired,
            access_revision: toml::from_str::<toml::Table>(text)
                .map(|all| format!("{:?}", all.get("access")))
                .unwrap_or_default(),
            alerts: file.alerts.validated(file.mail)?,
            backup: file.backup.validated(folder)?,
            brand: file.institution.validated(folder)?,
            engine: file.replay.engine.map(|engine| engine.0),
            timestamp_url: file.evidence.timestamp_url.map(|url| url.0),
            search: file.search.validated()?,
            ocr: file.ocr.validated()?,
            general,
            collections,
        })
    }
}

#[derive(Debug)]
struct SettingError {
    place: Range<usize>,
    problem: String,
}

impl SettingError {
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
    retired: BTreeMap<Spanned<String>, retired::Section>,
    storage: Storage,
    access: access::Section,
    replay: Replay,
    evidence: Evidence,
    search: search::Section,
    ocr: ocr::Section,
    alerts: alerts::AlertsSection,
    mail: Option<alerts::MailSection>,
    backup: alerts::BackupSection,
    institution: institution::Section,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Replay {
    engine: Option<Engine>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Evidence {
    timestamp_url: Option<Authority>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Storage {
    warc_size: Option<Size>,
    shard_size: Option<Size>,
    verify_every: Option<Cycle>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_section_wins() {
        let text = "[host.'a.campus.test']\nretries = 4\n[host.'*.CAMPUS.test']\nretries = 3\nmin_delay = '1.5s'\n\
            [collection.news]\nretries = 2\n[crawl]\nretries = 1\nmax_size = '5 MB'";
        let settings = Settings::parse(text, Path::new("")).unwrap();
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
                "toml" => drop(Settings::parse(&read(path), &examples).unwrap()),
                _ => assert!(SeedList::parse(read(path).as_bytes()).unwrap().has_seeds(), "{path:?}"),
            }
        }
        let athens = Settings::parse(&read(&examples.join("athens.toml")), &examples).unwrap().general;
        assert_eq!(athens.schedule.to_string(), "0 2 1 * *");
        assert_eq!(
            [0, 1, 4, 60].map(|took| athens.policy.hosts.delay_after(Duration::from_secs(took)).as_secs()),
            [10, 10, 40, 600]
        );
    }

    #[test]
    fn the_example_of_every_setting_states_the_defaults() {
        let stated = Settings::parse(include_str!("../../seeds/defaults.toml"), Path::new("")).unwrap();
        assert_eq!((stated.general.policy, stated.limits), (Policy::default(), Limits::default()));
        let unstated = Settings::parse("", Path::new("")).unwrap();
        assert_eq!(
            (stated.brand.colour, stated.alerts.good_crawls),
            (unstated.brand.colour, unstated.alerts.good_crawls)
        );
        assert_eq!(stated.verify_every, Some(VERIFY_EVERY));
        assert_eq!(stated.general.schedule.to_string(), Schedule::default().to_string());
    }
}
