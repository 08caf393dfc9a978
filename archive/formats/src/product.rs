//! How yearbook names itself in records and in HTTP messages.

/// The name and version that go into `warcinfo` records and the `User-Agent` header.
pub const SOFTWARE: &str = concat!("yearbook/", env!("CARGO_PKG_VERSION"));

/// A header on everything that yearbook serves, by which its crawler knows the archive under any name or proxy.
pub const ARCHIVE_HEADER: &str = "yearbook-archive";
