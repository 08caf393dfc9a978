//! Authentication: who a request is from.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Version, header};
use yearbook_archive::access::accounts::Role;
use yearbook_archive::access::rules::Principal;
use yearbook_archive::access::view::Reader;

use super::cookies::CookieKind;
use super::sessions::{Identity, SecretKind, Session};
use super::settings::{Access, Readers};
use super::state::AccessState;
use crate::http::origin::{Origin, OriginKind};
use crate::http::request::bearer;
use crate::server::peer::Peer;

/// How a request proved its session.
#[derive(Clone, Copy, PartialEq)]
pub enum AuthMethod {
    Cookie,
    Proxy,
    Token,
    /// The replay origin's cookie, or a ticket.
    Replay,
}

/// Who sent a request, and under which origins they reach the server.
#[derive(Clone)]
pub struct Caller {
    pub pages: Origin,
    pub replay: Origin,
    /// The client's address, or the proxy's if that is not trusted or does not name the client.
    pub address: IpAddr,
    pub session: Option<(Arc<Session>, AuthMethod)>,
    /// `None` for someone who may not read.
    pub reader: Option<Reader>,
    /// Whether they run the whole archive. Always false on the replay origin.
    pub is_curator: bool,
    /// The collections of whose departments they are a curator. It is empty for those who run the whole archive.
    pub curated: BTreeSet<String>,
    origin_kind: OriginKind,
}

impl Caller {
    /// Authenticates a request. An API token takes precedence over a cookie, and a cookie over a proxy's headers.
    pub fn of(state: &AccessState, origin_kind: OriginKind, request: &Parts) -> Self {
        let (access, headers) = (&state.settings, &request.headers);
        let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let host = authority.map(|authority| authority.host().to_ascii_lowercase()).unwrap_or_default();
        let (pages, replay) = state.origins(&host);
        let socket = request.extensions.get::<Arc<Peer>>();
        let peer = socket.map_or([0; 4].into(), |socket| socket.address());
        let address = client_address(access, peer, headers);
        if let Some(socket) = socket.filter(|_| access.trusts(peer)) {
            socket.assign_to(address.unwrap_or(peer));
        }

        let by_cookie = |cookie: CookieKind, origin, purpose| {
            let mut found: Vec<_> =
                cookie.values(headers, origin).filter_map(|secret| state.sessions.find(purpose, secret)).collect();
            found.dedup_by(|a, b| Arc::ptr_eq(a, b));
            // Of two different sessions, one was planted by someone else, so neither counts.
            found.pop().filter(|_| found.is_empty())
        };
        let by_ticket = || {
            state
                .sessions
                .find(SecretKind::Ticket, request.uri.path().strip_prefix("/_yearbook/ticket/")?.split('/').next()?)
        };
        let session = match (bearer(headers), origin_kind) {
            (Some(token), _) => state
                .accounts
                .with_token(token)
                .map(|account| (state.sessions.implicit(account.into()), AuthMethod::Token)),
            (None, OriginKind::Pages) => {
                by_cookie(CookieKind::Session, &pages, SecretKind::Session).map(|session| (session, AuthMethod::Cookie))
            }
            (None, OriginKind::Replay) => by_ticket()
                .or_else(|| by_cookie(CookieKind::Replay, &replay, SecretKind::Replay))
                .map(|session| (session, AuthMethod::Replay)),
        };
        // An archived script can send any header to its own origin, and the proxy may not strip this one there.
        let by_proxy =
            || vouched_for(access, headers).filter(|_| origin_kind == OriginKind::Pages && access.trusts(peer));
        let session =
            session.or_else(|| by_proxy().map(|identity| (state.sessions.implicit(identity), AuthMethod::Proxy)));

        let has_the_role = session.as_ref().is_some_and(|(session, _)| session.identity.role == Role::Curator);
        let reader = match &state.readers {
            _ if has_the_role => Some(Reader::Staff),
            _ if session.is_some() => Some(Reader::Member),
            Readers::Local => (is_direct(&host, request) && socket.is_some_and(|socket| socket.is_own_account()))
                .then_some(Reader::Staff),
            Readers::Staff => None,
            Readers::Networks(networks) => address
                .filter(|address| networks.iter().any(|network| network.contains(address)))
                .map(|_| Reader::Public),
            Readers::Anyone => Some(Reader::Public),
        };
        let is_curator = origin_kind == OriginKind::Pages && has_the_role;
        let member = session.as_ref().filter(|_| !has_the_role).map(|(session, _)| &session.identity.principals);
        let curated = member.and_then(|own| Some(state.rules.in_force().ok()?.curated_by(own))).unwrap_or_default();
        Self { pages, replay, address: address.unwrap_or(peer), session, reader, is_curator, curated, origin_kind }
    }

    /// Whether they curate the archive or some of its collections. Always false on the replay origin.
    pub fn curates_any(&self) -> bool {
        self.is_curator || (self.origin_kind == OriginKind::Pages && !self.curated.is_empty())
    }

    /// What departments can know them by.
    pub fn principals(&self) -> &[Principal] {
        self.session.as_ref().map_or(&[], |(session, _)| &session.identity.principals)
    }

    /// The name for the audit trail. It is empty for someone who has not signed in.
    pub fn name(&self) -> &str {
        self.session.as_ref().map_or("", |(session, _)| &session.identity.name)
    }

    /// What this caller's forms must carry. It is empty for someone who has not signed in.
    pub fn csrf_token(&self) -> &str {
        self.session.as_ref().map_or("", |(session, _)| &session.csrf_token)
    }
}

/// `None` if the request has come through a proxy that is not trusted, or that does not say.
fn client_address(access: &Access, peer: IpAddr, headers: &HeaderMap) -> Option<IpAddr> {
    if !access.trusts(peer) {
        return (!is_forwarded(headers)).then_some(peer);
    }
    // Each proxy appends the address that it saw, so everything before the last untrusted hop may be forged.
    let lines = headers.get_all("x-forwarded-for").iter().map(|line| line.to_str().unwrap_or_default());
    let hops: Vec<Option<IpAddr>> = lines.flat_map(|line| line.split(',')).map(|hop| hop.trim().parse().ok()).collect();
    let client = hops.iter().rev().find(|hop| hop.is_none_or(|hop| !access.trusts(hop))).or(hops.first());
    client.copied().flatten().map(|address| address.to_canonical())
}

fn vouched_for(access: &Access, headers: &HeaderMap) -> Option<Identity> {
    let sign_in = access.header.as_ref()?;
    // If a header is there twice, the proxy has let the client's own through.
    let value = |name: &str| match headers.get_all(name).iter().collect::<Vec<_>>()[..] {
        [value] => str::from_utf8(value.as_bytes()).ok().map(str::trim),
        _ => None,
    };
    // Apache writes this for a variable that is not set.
    let name = value(&sign_in.user).filter(|name| !name.is_empty() && *name != "(null)")?;
    let groups = sign_in.groups.as_deref().and_then(value).unwrap_or_default();
    // Shibboleth separates values with semicolons, and a group's name in LDAP has commas in it.
    let groups: Vec<&str> = groups.split(if groups.contains([';', '=']) { ';' } else { ',' }).map(str::trim).collect();
    Some(Identity::vouched_for(format!("{name} (proxy)"), sign_in.roles.of(name, &groups)?, name, &groups))
}

/// Whether a request is the sender's own. The socket's owner does not show that: a proxy may run as the archive's user
/// or as root.
fn is_direct(host: &str, request: &Parts) -> bool {
    // DNS rebinding: any web page can make its own name resolve to 127.0.0.1.
    let is_named_local = host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|named: IpAddr| named.to_canonical().is_loopback());
    // By default nginx adds no header that names it, but sends requests in a way that no browser does.
    let is_from_nginx = request.version == Version::HTTP_10
        && request.headers.get(header::CONNECTION).is_some_and(|value| value == "close");
    is_named_local && !is_forwarded(&request.headers) && !is_from_nginx
}

fn is_forwarded(headers: &HeaderMap) -> bool {
    let marks_a_proxy = |name: &str| name.contains("forwarded") || name == "via" || name.ends_with("-ip");
    headers.keys().any(|name| marks_a_proxy(name.as_str()))
}
