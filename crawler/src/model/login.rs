//! How a crawl signs in on a host: `[host."NAME".login]`.

use std::path::PathBuf;

use url::Url;

/// The way to a session.
#[derive(Clone, Debug, PartialEq)]
pub enum Login {
    /// Through an ordinary form.
    Form(Account),
    /// With the cookies of a browser that has signed in, from a file in Netscape's format.
    CookieFile(PathBuf),
}

/// An account, and the one origin that may be given its password.
#[derive(Clone, PartialEq)]
pub struct Account {
    /// The page that has the form.
    pub url: Url,
    /// As it is typed there.
    pub username: String,
    /// It is never shown or stored.
    pub password: String,
}

impl Login {
    pub(crate) fn account(&self) -> Option<&Account> {
        match self {
            Self::Form(account) => Some(account),
            Self::CookieFile(_) => None,
        }
    }
}

impl std::fmt::Debug for Account {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} at {}", self.username, self.url)
    }
}
