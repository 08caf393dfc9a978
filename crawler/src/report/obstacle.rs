//! What stands in the way of capturing a URL by itself, and what to do instead.

use url::Url;

use crate::model::candidate::host_of;

/// Why `yearbook capture` and "Capture it now" are not to be proposed for a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is an unsafe link, or only such a link leads to it. A capture would send it credentials.
    Unsafe,
    /// A capture obeys exclusions.
    Excluded,
    /// A capture obeys `robots.txt`.
    Robots,
}

impl Obstacle {
    /// In full sentences, for a URL that has no finding to overrule.
    pub fn advice(self, url: &Url) -> String {
        match self {
            Self::Unsafe => {
                "Requesting it could change something. It is fetched only without credentials, when a crawl \
                finds the unsafe link and you confirm that in the report."
                    .into()
            }
            Self::Excluded => "To get it, lift the exclusion, and then capture it or add it as a seed.".into(),
            Self::Robots => format!(
                "To get it, change the site's robots.txt, or set robots = \"ignore\" under [host.\"{}\"] in \
                 yearbook.toml. Then capture it or add it as a seed.",
                host_of(url)
            ),
        }
    }
}
