//! Which addresses the world can reach.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

fn networks(list: &str) -> Vec<IpNet> {
    list.split_whitespace().map(|network| network.parse().expect("these are networks")).collect()
}

static PRIVATE: LazyLock<Vec<IpNet>> =
    LazyLock::new(|| networks("10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7"));

/// From IANA's special-purpose registries, with the cloud metadata addresses that lie in private or public ranges.
static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    networks(
        "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24
         203.0.113.0/24 224.0.0.0/3 100.100.100.200/32 168.63.129.16/32
         ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/7 fd00:ec2::/32",
    )
});

/// Who can reach an IP address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressClass {
    /// Anyone on the internet.
    Public,
    /// Only an institution's own network.
    Private,
    /// Loopback, link-local, multicast and cloud metadata addresses, and other reserved ranges.
    Special,
}

/// The IPv4 address inside a mapped or NAT64 one is where the packets go.
pub fn destination(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from(v6.to_bits() as u32).into()
        }
        address => address,
    }
}

/// By where its packets go, so an IPv4 address inside an IPv6 one counts as itself.
pub fn class(address: IpAddr) -> AddressClass {
    let within = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&destination(address)));
    match (within(&SPECIAL), within(&PRIVATE)) {
        (true, _) => AddressClass::Special,
        (false, true) => AddressClass::Private,
        (false, false) => AddressClass::Public,
    }
}
