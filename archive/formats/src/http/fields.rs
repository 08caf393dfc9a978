//! Named fields, one to a line: the syntax that WARC and HTTP headers share.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use crate::error::malformed;

/// A header that is larger is refused.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Values are bytes, because old servers send them in any charset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(Vec<(String, Vec<u8>)>);

impl Fields {
    /// Reads up to and including the empty line. Folded lines are joined, and lines with no colon are passed over.
    pub fn read(source: &mut impl BufRead) -> io::Result<Self> {
        let mut source = source.take(MAX_HEADER_BYTES);
        let mut fields = Self::default();
        loop {
            let line = read_line(&mut source)?.unwrap_or_default();
            if source.limit() == 0 {
                return Err(malformed("a header is larger than 1 MB"));
            }
            match (line.first(), fields.0.last_mut()) {
                (None, _) => return Ok(fields),
                (Some(b' ' | b'\t'), Some((_, value))) => value.extend([b" ", line.trim_ascii()].concat()),
                _ => {
                    if let Some(colon) = line.iter().position(|&byte| byte == b':') {
                        fields.push(String::from_utf8_lossy(&line[..colon]).trim(), line[colon + 1..].trim_ascii());
                    }
                }
            }
        }
    }

    /// Line breaks in the value become spaces, so that no value can start a field of its own.
    pub fn push(&mut self, name: &str, value: impl AsRef<[u8]>) {
        let value = value.as_ref().iter().map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte });
        self.0.push((name.into(), value.collect()));
    }

    /// The first value of a name, in any letter case. Bytes that are not UTF-8 are replaced.
    pub fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        self.bytes(name).map(String::from_utf8_lossy)
    }

    /// The same, as it was sent.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Every value of a name, in order.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
        self.iter().filter(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| String::from_utf8_lossy(value))
    }

    /// The members of a comma-separated field, in lower case.
    pub fn list(&self, name: &str) -> Vec<String> {
        let members =
            |value: Cow<'_, str>| value.split(',').map(|member| member.trim().to_ascii_lowercase()).collect::<Vec<_>>();
        self.all(name).flat_map(members).filter(|member| !member.is_empty()).collect()
    }

    /// Every name with its value, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_slice()))
    }

    /// Sets a field to this value alone, in the place that it had.
    pub fn set(&mut self, name: &str, value: impl AsRef<[u8]>) {
        let position = self.0.iter().position(|(own, _)| own.eq_ignore_ascii_case(name));
        self.remove(name);
        self.push(name, value);
        let position = position.unwrap_or(self.0.len() - 1);
        self.0[position..].rotate_right(1);
    }

    /// Removes every field of a name.
    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
    }

    /// Gives every field of one name another.
    pub fn rename(&mut self, from: &str, to: &str) {
        for (name, _) in self.0.iter_mut().filter(|(name, _)| name.eq_ignore_ascii_case(from)) {
            *name = to.into();
        }
    }

    /// Puts a mark in the place of each value of a field.
    pub fn withhold(&mut self, name: &str) {
        for (_, value) in self.0.iter_mut().filter(|(own, _)| own.eq_ignore_ascii_case(name)) {
            *value = b"(withheld)".into();
        }
    }

    /// A whole header: the first line, the fields and the empty line.
    pub fn under(&self, first_line: &[u8]) -> Vec<u8> {
        let mut bytes = [first_line, b"\r\n"].concat();
        for (name, value) in self.iter() {
            bytes.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        bytes.extend(b"\r\n");
        bytes
    }
}

/// One line without its ending, or `None` at the end of the input.
pub fn read_line(source: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    if source.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    while line.pop_if(|byte| matches!(byte, b'\r' | b'\n')).is_some() {}
    Ok(Some(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untidy_headers_are_read() {
        let mut source = &b"A: one\n two\r\nPHP notice\r\nb : x, Y\r\nB: z\r\n\r\nbody"[..];
        let fields = Fields::read(&mut source).unwrap();
        assert_eq!(fields.get("a").unwrap(), "one two");
        assert_eq!(fields.list("B"), ["x", "y", "z"]);
        assert_eq!(source, b"body");
    }

    #[test]
    fn a_value_cannot_start_a_field() {
        let mut fields = Fields::default();
        fields.push("A", "x\r\nB: y");
        assert_eq!(fields.under(b"first"), b"first\r\nA: x  B: y\r\n\r\n");
    }

    #[test]
    fn an_endless_header_is_refused() {
        let error = Fields::read(&mut io::BufReader::new(io::repeat(b'a'))).unwrap_err();
        assert_eq!(error.to_string(), "a header is larger than 1 MB");
    }
}
