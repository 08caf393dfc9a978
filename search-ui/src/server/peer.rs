//! The other end of a connection: its address, and which account of this machine has it.

use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use netlink_packet_core::{NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::SockDiagMessage;
use netlink_packet_sock_diag::constants::{AF_INET, AF_INET6, IPPROTO_TCP, TCP_LISTEN};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
use netlink_sys::protocols::NETLINK_SOCK_DIAG;

use super::connections::Connection;

/// The key for rate limits and fair shares: an IPv4 address, or an IPv6 /64, since one machine has a whole one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Client(IpAddr);

impl From<IpAddr> for Client {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

impl std::fmt::Display for Client {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

/// The other end of a connection. Every request has it as an extension.
pub struct Peer {
    remote: SocketAddr,
    local: SocketAddr,
    is_own_account: OnceLock<bool>,
    pub(super) connection: Arc<Connection>,
}

impl Peer {
    /// IPv4-mapped addresses become plain IPv4.
    pub(super) fn new(remote: SocketAddr, local: SocketAddr, connection: Arc<Connection>) -> Self {
        let canonical = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
        Self { remote: canonical(remote), local: canonical(local), is_own_account: OnceLock::new(), connection }
    }

    /// It may be a proxy's.
    pub fn address(&self) -> IpAddr {
        self.remote.ip()
    }

    /// Counts the connection against the share of the reader whom a trusted proxy names, and not against the proxy's.
    pub fn assign_to(&self, reader: IpAddr) {
        self.connection.assign_to(reader.into());
    }

    /// Whether its socket is on loopback and belongs to the account that runs the archive, or to root. Both can read
    /// the data folder anyway. It is false if the kernel does not say.
    pub fn is_own_account(&self) -> bool {
        let is_ours = |owner| owner == 0 || owner == rustix::process::geteuid().as_raw();
        let look_up = || {
            owner(self.remote, self.local).inspect_err(|error| {
                tracing::warn!("a local reader must sign in, since its account is unknown: {error}")
            })
        };
        self.address().is_loopback()
            && *self.is_own_account.get_or_init(|| look_up().ok().flatten().is_some_and(is_ours))
    }
}

/// The uid of the open socket that is connected from `source` to `destination`. This is one lookup in the kernel's hash
/// table (see sock_diag(7)), however many sockets there are.
fn owner(source: SocketAddr, destination: SocketAddr) -> io::Result<Option<u32>> {
    let request = InetRequest {
        family: if source.is_ipv4() { AF_INET } else { AF_INET6 },
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id: SocketId {
            source_port: source.port(),
            destination_port: destination.port(),
            source_address: source.ip(),
            destination_address: destination.ip(),
            interface_id: 0,
            cookie: [0xff; 8],
        },
    };
    let mut message = NetlinkMessage::new(NetlinkHeader::default(), SockDiagMessage::InetRequest(request).into());
    message.header.flags = NLM_F_REQUEST;
    message.finalize();
    let (mut query, mut reply) = (vec![0; message.buffer_len()], Vec::with_capacity(4096));
    message.serialize(&mut query);

    // The kernel has replied by the time that `send` returns, so this never waits.
    let (socket, kernel) = (netlink_sys::Socket::new(NETLINK_SOCK_DIAG)?, netlink_sys::SocketAddr::new(0, 0));
    socket.set_non_blocking(true)?;
    socket.connect(&kernel)?;
    socket.send(&query, 0)?;
    socket.recv(&mut reply, 0)?;
    Ok(match NetlinkMessage::deserialize(&reply).map_err(io::Error::other)?.payload {
        // A socket that its process has closed has no inode, and reads as root's. And where the connection is gone,
        // the kernel gives any socket that listens on its port.
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) => {
            (found.header.inode != 0 && found.header.state != TCP_LISTEN).then_some(found.header.uid)
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn only_a_connected_socket_that_is_still_open_has_an_owner() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let client = TcpStream::connect(server).unwrap();
        let (_accepted, source) = listener.accept().unwrap();
        assert_eq!(owner(source, server).unwrap(), Some(rustix::process::geteuid().as_raw()));
        drop(client);
        assert_eq!(owner(source, server).unwrap(), None);
        assert_eq!(owner(server, server).unwrap(), None);
    }
}
