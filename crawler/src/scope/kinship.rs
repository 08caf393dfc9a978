//! Which hosts outside the scope probably belong to the institution too, judging by their names.

use std::collections::HashSet;

use url::Url;

/// Shorter names, such as `ox`, are parts of too many words.
const MIN_LETTERS_WITHIN_A_WORD: usize = 5;
/// Owners of a site there own nothing else there.
const PLATFORMS: [&str; 12] = [
    "facebook",
    "github",
    "google",
    "instagram",
    "libguides",
    "linkedin",
    "medium",
    "sharepoint",
    "substack",
    "weebly",
    "wordpress",
    "youtube",
];

/// The names that an institution's seeds give it.
#[derive(Default)]
pub struct Kinship {
    /// The registered domains, such as `example.edu`.
    domains: HashSet<String>,
    /// Their first labels.
    names: HashSet<String>,
}

impl Kinship {
    /// Takes the domain of a seed for the institution's.
    pub fn add(&mut self, seed: &Url) {
        let Some(domain) = seed.domain().and_then(psl::domain_str) else { return };
        let name = domain.split('.').next().unwrap_or_default();
        if !PLATFORMS.contains(&name) {
            self.domains.insert(domain.into());
            self.names.insert(name.into());
        }
    }

    /// Whether a URL's host is under one of those domains, or has the name of one in its own.
    pub fn includes(&self, url: &Url) -> bool {
        let Some(host) = url.domain() else { return false };
        let own = host.strip_suffix(psl::suffix_str(host).unwrap_or_default()).unwrap_or(host);
        let has = |name: &String| match name.len() >= MIN_LETTERS_WITHIN_A_WORD {
            true => own.contains(name),
            false => own.split(['.', '-']).any(|word| word == name),
        };
        psl::domain_str(host).is_some_and(|domain| self.domains.contains(domain)) || self.names.iter().any(has)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_akin_by_its_domain_or_its_name() {
        let mut kinship = Kinship::default();
        for seed in ["www.ox.ac.uk/physics/", "www.ashgrove.edu", "lab.wordpress.com", "127.0.0.1"] {
            kinship.add(&format!("https://{seed}").parse().unwrap());
        }
        let is_akin = |host: &str| kinship.includes(&format!("https://{host}/").parse().unwrap());
        for host in ["maths.ox.ac.uk", "ox-alumni.org", "ashgrove.libguides.com", "goashgrovesports.com"] {
            assert!(is_akin(host), "{host}");
        }
        for host in ["www.cam.ac.uk", "dropbox.com", "other.wordpress.com", "127.0.0.2"] {
            assert!(!is_akin(host), "{host}");
        }
    }
}
