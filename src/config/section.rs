//! `[crawl]`, and the sections that override it for a collection or a host.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use yearbook_crawler::fetch::tls::read_certificates;
use yearbook_crawler::model::budget::Budget;
use yearbook_crawler::model::host_policy::HostOverrides;
use yearbook_crawler::model::host_policy::{Credentials, HostPattern};
use yearbook_crawler::model::overrule::Overrule;

use super::login::{self, LoginSection};
use super::values::{
    self, Connections, Contact, Count, CronSchedule, Network, Rate, Size, SizeOrZero, Timeout, UrlPattern,
};
use super::{CrawlSettings, SettingError};

macro_rules! generate_section {
    ($($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr, read as $reader:ident;)*) => {
        #[derive(Default, Deserialize)]
        #[serde(
            deny_unknown_fields,
            expecting = "a section of settings, such as [collection.NAME] or [host.\"www.example.edu\"]"
        )]
        pub struct Section {
            // For a crawl as a whole.
            contact: Option<Spanned<Contact>>,
            schedule: Option<Spanned<CronSchedule>>,
            allow_networks: Option<Spanned<Vec<Network>>>,
            address_connections: Option<Spanned<Connections>>,
            min_free: Option<Spanned<SizeOrZero>>,
            bandwidth: Option<Spanned<Rate>>,
            ca_file: Option<Spanned<PathBuf>>,
            exclude: Option<Spanned<Vec<UrlPattern>>>,
            not_traps: Option<Spanned<Vec<UrlPattern>>>,
            not_actions: Option<Spanned<Vec<UrlPattern>>>,
            linked_documents: Option<Spanned<bool>>,
            overrules: Option<Spanned<Vec<Spanned<Overrule>>>>,

            // For either.
            $($key: Option<Spanned<values::$reader>>,)*
            max_urls: Option<Count>,
            max_bytes: Option<Size>,
            max_time: Option<Timeout>,

            // For one host.
            headers: Option<Spanned<BTreeMap<Spanned<String>, String>>>,
            username: Option<Spanned<String>>,
            password: Option<Spanned<String>>,
            login: Option<Spanned<LoginSection>>,
        }

        impl Section {
            /// The settings from the crawler's table that this section states.
            fn host_settings(&self) -> HostOverrides {
                HostOverrides { $($key: self.$key.as_ref().map(|value| value.as_ref().0.clone()),)* ..Default::default() }
            }
        }
    };
}

yearbook_crawler::with_host_settings!(generate_section);

fn stated<T: Clone>(value: &Option<Spanned<T>>) -> Option<T> {
    value.clone().map(Spanned::into_inner)
}

fn place<T>(value: &Option<Spanned<T>>) -> Option<Range<usize>> {
    value.as_ref().map(Spanned::span)
}

/// An error at the first of these that is stated.
fn forbid<const N: usize>(places: [Option<Range<usize>>; N], problem: &str) -> Result<(), SettingError> {
    places.into_iter().flatten().next().map_or(Ok(()), |place| Err(SettingError { place, problem: problem.into() }))
}

impl Section {
    /// Lists of patterns and authorities add to those of `base`, and all else replaces.
    pub fn applied_to(&self, base: CrawlSettings, folder: &Path) -> Result<CrawlSettings, SettingError> {
        self.forbid_credentials()?;
        let CrawlSettings { schedule, mut policy } = base;
        let networks =
            stated(&self.allow_networks).map(|networks| networks.into_iter().map(|network| network.0).collect());
        policy.contact = stated(&self.contact).map(|contact| contact.0).or(policy.contact);
        policy.allow_networks = networks.unwrap_or(policy.allow_networks);
        policy.address_connections =
            stated(&self.address_connections).map_or(policy.address_connections, |count| count.0);
        policy.min_free = stated(&self.min_free).map_or(policy.min_free, |room| room.0);
        policy.linked_documents = stated(&self.linked_documents).unwrap_or(policy.linked_documents);
        policy.bandwidth = stated(&self.bandwidth).map(|rate| rate.0).or(policy.bandwidth);
        for (own, patterns) in [
            (&self.exclude, &mut policy.exclude),
            (&self.not_traps, &mut policy.not_traps),
            (&self.not_actions, &mut policy.not_actions),
        ] {
            patterns.extend(stated(own).into_iter().flatten().map(|pattern| pattern.0));
        }
        for overrule in self.overrules.iter().flat_map(Spanned::get_ref) {
            if let Some(problem) = overrule.as_ref().problem() {
                return Err(SettingError::at(overrule, problem));
            }
            policy.not_actions.add_exactly(&overrule.as_ref().urls);
            policy.overrules.push(overrule.as_ref().clone());
        }
        if let Some(file) = &self.ca_file {
            let path = folder.join(file.as_ref());
            let bytes =
                std::fs::read(&path).map_err(|cause| SettingError::at(file, format!("{}: {cause}", path.display())))?;
            let not_one =
                || SettingError::at(file, format!("{} does not hold certificates in PEM or DER", path.display()));
            policy.authorities.extend(read_certificates(&bytes).ok_or_else(not_one)?);
        }
        // Here a budget is the whole crawl's, and not each host's.
        let mut overrides = self.host_overrides()?;
        policy.budget = std::mem::take(&mut overrides.budget).over(policy.budget);
        policy.hosts = overrides.applied_to(policy.hosts);
        Ok(CrawlSettings { schedule: stated(&self.schedule).map_or(schedule, |when| when.0), policy })
    }

    pub fn for_a_host(&self, hosts: &HostPattern, folder: &Path) -> Result<HostOverrides, SettingError> {
        let for_a_crawl = [
            place(&self.contact),
            place(&self.schedule),
            place(&self.allow_networks),
            place(&self.address_connections),
            place(&self.min_free),
            place(&self.bandwidth),
            place(&self.ca_file),
            place(&self.exclude),
            place(&self.not_traps),
            place(&self.not_actions),
            place(&self.linked_documents),
            place(&self.overrules),
        ];
        forbid(for_a_crawl, "this cannot be set for a host; move it to [crawl] or [collection.NAME]")?;
        if !hosts.is_exact() {
            self.forbid_credentials()?;
        }
        Ok(HostOverrides { credentials: Some(self.credentials(folder)?), ..self.host_overrides()? })
    }

    fn forbid_credentials(&self) -> Result<(), SettingError> {
        let problem = "headers and passwords go to one host alone; move this to a section such as [host.\"intranet.example.edu\"]";
        forbid([place(&self.headers), place(&self.username), place(&self.password), place(&self.login)], problem)
    }

    fn credentials(&self, folder: &Path) -> Result<Credentials, SettingError> {
        let mut credentials = Credentials::default();
        for (name, value) in self.headers.iter().flat_map(Spanned::get_ref) {
            if !credentials.add_header(name.as_ref(), value) {
                return Err(SettingError::at(
                    name,
                    format!("the header {:?} cannot be sent, or not with this value", name.as_ref()),
                ));
            }
        }
        match (&self.username, &self.password) {
            (Some(username), Some(password)) => credentials.add_basic(username.as_ref(), password.as_ref()),
            (Some(alone), None) | (None, Some(alone)) => {
                return Err(SettingError::at(alone, "username and password are needed together"));
            }
            (None, None) => {}
        }
        credentials.login = self.login.as_ref().map(|own| login::read(own, folder).map(Into::into)).transpose()?;
        Ok(credentials)
    }

    fn host_overrides(&self) -> Result<HostOverrides, SettingError> {
        if let (Some(min), Some(max)) = (&self.min_delay, &self.max_delay)
            && max.as_ref().0 < min.as_ref().0
        {
            return Err(SettingError::at(max, "max_delay is less than min_delay"));
        }
        Ok(HostOverrides {
            budget: Budget {
                urls: self.max_urls.as_ref().map(|count| count.0),
                bytes: self.max_bytes.as_ref().map(|size| size.0),
                time: self.max_time.as_ref().map(|time| time.0),
            },
            ..self.host_settings()
        })
    }
}
