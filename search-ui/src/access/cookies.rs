//! Our own cookies. Scripts cannot read them.

use axum::http::{HeaderMap, HeaderName, header};

use crate::context::reader::Origin;

#[derive(Clone, Copy, PartialEq)]
pub enum Cookie {
    Session,
    Pass,
    /// For the length of a sign-in at the provider.
    Provider,
    /// Binds the forms that are kept over a sign-in to this browser.
    Forms,
    /// It is never read, and gets a new value at each sign-out. Chromium keeps even `no-store` pages for Back until a
    /// cookie of their host changes, and overlooks a change of those that were set on the way to the page.
    SignedOut,
}

impl Cookie {
    /// Over https, the prefix keeps other hosts of the domain from setting it.
    fn name(self, origin: &Origin) -> String {
        let name = ["session", "pass", "provider", "forms", "signed-out"][self as usize];
        // Cookies do not tell ports apart, and one machine may have two archives.
        format!("{}yearbook-{name}-{}", if origin.is_secure() { "__Host-" } else { "" }, origin.port())
    }

    /// There are several if a script on another port has set one too.
    pub fn values<'a>(self, request: &'a HeaderMap, origin: &Origin) -> impl Iterator<Item = &'a str> + use<'a> {
        let name = self.name(origin);
        let pairs = request.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        pairs.filter_map(move |pair| str::from_utf8(pair).ok()?.trim().strip_prefix(&name)?.strip_prefix('='))
    }

    /// An empty value removes it.
    pub fn set(self, value: &str, origin: &Origin) -> (HeaderName, String) {
        let reach = match (self, origin.is_secure()) {
            // The second origin is a frame, and best on another site.
            (Self::Pass, true) => "Secure; SameSite=None; Partitioned",
            (_, true) => "Secure; SameSite=Lax",
            (_, false) => "SameSite=Lax",
        };
        let age = if value.is_empty() { "; Max-Age=0" } else { "" };
        (header::SET_COOKIE, format!("{}={value}; Path=/; HttpOnly; {reach}{age}", self.name(origin)))
    }
}
