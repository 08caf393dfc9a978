//! Payload digests. SHA-1 is what other WARC tools read; SHA-256 decides, because SHA-1 can collide.

use std::fmt;
use std::io::{self, Read, Write};

use data_encoding::{BASE32_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE};
use serde::{Serialize, Serializer};
use sha1::Digest;

/// It displays as WARC labels it: `sha1:` and base 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sha1(pub [u8; 20]);

/// It displays with its label, `sha256:`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sha256(pub [u8; 32]);

impl Sha1 {
    /// Reads `sha1:…` or `sha-1:…`, in Base32 or hex.
    pub fn from_label(label: &str) -> Option<Self> {
        labelled(label, ["sha1", "sha-1"]).map(Self)
    }
}

impl Sha256 {
    /// Reads `sha256:…` or `sha-256:…`, in Base32 or hex.
    pub fn from_label(label: &str) -> Option<Self> {
        labelled(label, ["sha256", "sha-256"]).map(Self)
    }

    /// As `sha256sum` prints it.
    pub fn hex(&self) -> String {
        HEXLOWER.encode(&self.0)
    }

    /// Reads to the end.
    pub fn of(mut bytes: impl Read) -> io::Result<Self> {
        let mut hasher = Hashing::<sha2::Sha256>::default();
        io::copy(&mut bytes, &mut hasher)?;
        Ok(Self(hasher.0.finalize().into()))
    }
}

fn labelled<const N: usize>(label: &str, names: [&str; 2]) -> Option<[u8; N]> {
    let (algorithm, value) = label.trim().split_once(':')?;
    names.iter().find(|name| name.eq_ignore_ascii_case(algorithm))?;
    let bytes = match value.len() == 2 * N {
        true => HEXLOWER_PERMISSIVE.decode(value.as_bytes()),
        false => BASE32_NOPAD.decode(value.trim_end_matches('=').to_ascii_uppercase().as_bytes()),
    };
    bytes.ok()?.try_into().ok()
}

/// The SHA-256 of some bytes, as `sha256sum` prints it.
pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    Sha256(sha2::Sha256::digest(bytes).into()).hex()
}

impl fmt::Display for Sha1 {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sha1:{}", BASE32_NOPAD.encode_display(&self.0))
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sha256:{}", BASE32_NOPAD.encode_display(&self.0))
    }
}

impl Serialize for Sha1 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Both digests of some bytes, and their number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digests {
    /// What other WARC tools look for.
    pub sha1: Sha1,
    /// What decides whether two payloads are the same.
    pub sha256: Sha256,
    /// In bytes.
    pub length: u64,
}

impl Digests {
    /// Reads to the end.
    pub fn of(mut bytes: impl Read) -> io::Result<Self> {
        let mut digester = Digester::default();
        io::copy(&mut bytes, &mut digester)?;
        Ok(digester.finish())
    }

    /// Whether a digest field agrees. `None` if it uses an algorithm that is not one of ours.
    pub fn agree_with(&self, label: &str) -> Option<bool> {
        let by_sha1 = Sha1::from_label(label).map(|stated| stated == self.sha1);
        by_sha1.or_else(|| Sha256::from_label(label).map(|stated| stated == self.sha256))
    }
}

/// Computes both digests of the bytes that are written to it.
#[derive(Default)]
pub struct Digester {
    sha1: sha1::Sha1,
    sha256: sha2::Sha256,
    length: u64,
}

impl Digester {
    /// Adds bytes.
    pub fn update(&mut self, bytes: &[u8]) {
        self.sha1.update(bytes);
        self.sha256.update(bytes);
        self.length += bytes.len() as u64;
    }

    /// How many it has had.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The digests of all that it has had.
    pub fn finish(self) -> Digests {
        Digests {
            sha1: Sha1(self.sha1.finalize().into()),
            sha256: Sha256(self.sha256.finalize().into()),
            length: self.length,
        }
    }
}

impl Write for Digester {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Digests what is read through it.
pub struct Digesting<R> {
    source: R,
    digester: Digester,
}

/// Returns whether what is read through it has the digest that a field states. It computes no other.
pub struct Matching<R> {
    source: R,
    sha1: Option<(Sha1, sha1::Sha1)>,
    sha256: Option<(Sha256, sha2::Sha256)>,
}

impl<R: Read> Matching<R> {
    /// `label` is the digest as a record states it, with the name of its algorithm.
    pub fn new(source: R, label: &str) -> Self {
        let sha1 = Sha1::from_label(label).map(|stated| (stated, Default::default()));
        Self { source, sha1, sha256: Sha256::from_label(label).map(|stated| (stated, Default::default())) }
    }

    /// Reads whatever is left. `None` if the field uses an algorithm that is not one of ours.
    pub fn finish(mut self) -> io::Result<Option<bool>> {
        io::copy(&mut self, &mut io::sink())?;
        let by_sha1 = self.sha1.map(|(stated, own)| stated == Sha1(own.finalize().into()));
        Ok(by_sha1.or(self.sha256.map(|(stated, own)| stated == Sha256(own.finalize().into()))))
    }
}

impl<R: Read> Read for Matching<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.sha1.iter_mut().for_each(|(_, own)| own.update(&buffer[..count]));
        self.sha256.iter_mut().for_each(|(_, own)| own.update(&buffer[..count]));
        Ok(count)
    }
}

impl<R: Read> Digesting<R> {
    /// Nothing is read until the reader is.
    pub fn new(source: R) -> Self {
        Self { source, digester: Digester::default() }
    }

    /// Reads whatever is left, so that the digests are of the whole.
    pub fn finish(mut self) -> io::Result<Digests> {
        io::copy(&mut self.source, &mut self.digester)?;
        Ok(self.digester.finish())
    }
}

impl<R: Read> Read for Digesting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.digester.update(&buffer[..count]);
        Ok(count)
    }
}

#[derive(Default)]
struct Hashing<D>(D);

impl<D: Digest> Write for Hashing<D> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads to the end.
pub fn sha1_of(mut bytes: impl Read) -> io::Result<Sha1> {
    let mut hasher = Hashing::<sha1::Sha1>::default();
    io::copy(&mut bytes, &mut hasher)?;
    Ok(Sha1(hasher.0.finalize().into()))
}

/// A short identity for a sequence of strings, the same on every machine and in every rebuild.
pub fn fingerprint(parts: &[&[u8]]) -> u64 {
    let mut hasher = sha2::Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_read_in_each_spelling() {
        let digests = Digests::of(&b"abc"[..]).unwrap();
        assert_eq!(digests.sha1.to_string(), "sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5");
        for label in [
            "SHA-1:a9993e364706816aba3e25717850c26c9cd0d89d",
            "sha1:vgmt4nsha2awvor6evyxqugcnsonbwe5",
            "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
            &format!("{}====", digests.sha256),
        ] {
            assert_eq!(digests.agree_with(label), Some(true), "{label}");
        }
        assert_eq!(digests.agree_with("sha1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"), Some(false));
        assert_eq!(digests.agree_with("md5:900150983cd24fb0d6963f7d28e17f72"), None);
    }
}
