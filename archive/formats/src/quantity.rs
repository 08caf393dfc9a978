//! How counts and sizes are written for people.

use bytesize::ByteSize;

/// A number with a noun whose plural ends in `s`: `1 file`, `2 files`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// In decimal units: `3.1 MB`.
pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}
