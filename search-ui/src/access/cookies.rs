//! Our own cookies. Scripts cannot read them.

use axum::http::{HeaderMap, HeaderName, header};
use cookie::SameSite;
use cookie::time::Duration;

use crate::http::origin::Origin;

/// Which of our cookies is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum CookieKind {
    Session,
    Replay,
    /// Holds the state of an OpenID Connect sign-in while the reader is at the provider.
    Provider,
    /// Holds the provider's ID token, which it wants back at the sign-out. It signs nobody in here.
    IdToken,
    /// Binds saved forms to this browser.
    Forms,
    /// It is never read, and gets a new value at each sign-out. Chromium keeps even `no-store` pages for Back until a
    /// cookie of their host changes, and overlooks a change of those that were set on the way to the page.
    SignedOut,
}

impl CookieKind {
    /// Over https, the prefix keeps other hosts of the domain from setting it.
    fn name(self, origin: &Origin) -> String {
        let name = match self {
            Self::Session => "session",
            Self::Replay => "pass",
            Self::Provider => "provider",
            Self::IdToken => "id-token",
            Self::Forms => "forms",
            Self::SignedOut => "signed-out",
        };
        // Cookies are shared between ports, and one machine may have two archives.
        format!("{}yearbook-{name}-{}", if origin.is_secure() { "__Host-" } else { "" }, origin.port())
    }

    /// The cookie's values in a request. There are several if a script on another port has set one too.
    pub fn values<'a>(self, request: &'a HeaderMap, origin: &Origin) -> impl Iterator<Item = &'a str> + use<'a> {
        let name = self.name(origin);
        // Each pair is decoded by itself, so that another program's cookie that is not UTF-8 hides none of ours.
        let pairs = request.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        let cookies = pairs.filter_map(|pair| cookie::Cookie::parse(str::from_utf8(pair).ok()?).ok());
        cookies.filter(move |cookie| cookie.name() == name).filter_map(|cookie| cookie.value_raw())
    }

    /// A `Set-Cookie` header. An empty value removes the cookie.
    pub fn set(self, value: &str, origin: &Origin) -> (HeaderName, String) {
        // The replay origin is shown in a frame, and is best on another site.
        let is_cross_site = self == Self::Replay && origin.is_secure();
        let mut cookie = cookie::Cookie::build((self.name(origin), value))
            .path("/")
            .http_only(true)
            .secure(origin.is_secure())
            .same_site(if is_cross_site { SameSite::None } else { SameSite::Lax })
            .partitioned(is_cross_site)
            .build();
        cookie.set_max_age(value.is_empty().then_some(Duration::ZERO));
        (header::SET_COOKIE, cookie.to_string())
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn attributes_depend_on_the_scheme_and_on_the_cookie() {
        let (plain, secure) = (Origin::http("a.test", 8080), Origin::of(&"https://a.test".parse().unwrap()));
        assert_eq!(CookieKind::Replay.set("x", &plain).1, "yearbook-pass-8080=x; HttpOnly; SameSite=Lax; Path=/");
        assert_eq!(
            CookieKind::Replay.set("x", &secure).1,
            "__Host-yearbook-pass-443=x; HttpOnly; SameSite=None; Partitioned; Secure; Path=/"
        );
        assert_eq!(
            CookieKind::Session.set("", &secure).1,
            "__Host-yearbook-session-443=; HttpOnly; SameSite=Lax; Secure; Path=/; Max-Age=0"
        );
    }

    #[test]
    fn every_value_is_found_among_malformed_cookies() {
        let line = b"other=\xff; yearbook-session-80=a%41; ; bare; yearbook-session-8080=b;yearbook-session-80=c=";
        let request = HeaderMap::from_iter([(header::COOKIE, HeaderValue::from_bytes(line).unwrap())]);
        assert_eq!(Vec::from_iter(CookieKind::Session.values(&request, &Origin::http("a.test", 80))), ["a%41", "c="]);
    }
}
