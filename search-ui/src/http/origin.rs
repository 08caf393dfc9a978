//! The two origins that the server listens on. Keeping them apart is what confines archived scripts.

use url::Url;

/// Which of the two origins is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OriginKind {
    /// Our own pages and APIs, at `public_url`. No archived script runs here.
    Pages,
    /// Archived content, at `replay_url`. No route changes anything here.
    Replay,
}

/// The scheme, host and port under which a reader reaches one of the two origins.
#[derive(Clone)]
pub(crate) struct Origin {
    is_secure: bool,
    host: String,
    port: u16,
}

impl Origin {
    /// The origin of a URL from the settings.
    pub fn of(url: &Url) -> Self {
        Self {
            is_secure: url.scheme() == "https",
            host: url.host_str().unwrap_or_default().into(),
            port: url.port_or_known_default().unwrap_or_default(),
        }
    }

    /// An origin without TLS, for a server that is reached directly.
    pub fn http(host: &str, port: u16) -> Self {
        Self { is_secure: false, host: host.into(), port }
    }

    /// The same scheme and host on another port.
    pub fn with_port(&self, port: u16) -> Self {
        Self { port, ..self.clone() }
    }

    /// The absolute URL of a path that starts with `/`. An empty path gives the value of an `Origin` header.
    pub fn join(&self, path: &str) -> String {
        self.written(&self.host) + path
    }

    /// As a source in a Content-Security-Policy, whose grammar has no IPv6 addresses.
    pub fn as_source(&self) -> String {
        let is_plain = self.host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        self.written(if is_plain { &self.host } else { "*" })
    }

    /// As browsers write it in `Origin`.
    fn written(&self, host: &str) -> String {
        match (self.is_secure, self.port) {
            (true, 443) => format!("https://{host}"),
            (false, 80) => format!("http://{host}"),
            (is_secure, port) => format!("http{}://{host}:{port}", if is_secure { "s" } else { "" }),
        }
    }

    /// Whether the scheme is `https`.
    pub fn is_secure(&self) -> bool {
        self.is_secure
    }

    /// The port, even if it is the scheme's default.
    pub fn port(&self) -> u16 {
        self.port
    }
}
