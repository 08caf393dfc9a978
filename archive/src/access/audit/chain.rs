//! The hash chain of the audit trail. docs/reference/formats.md describes it.
//!
//! A line ends with the hash of the line before it, and then with its own. A line from before the chain has neither,
//! and the next line that has them covers it.

use std::collections::HashSet;

use yearbook_formats::digest::sha256_hex;

use super::AuditEntry;

/// What precedes the first line.
pub(crate) const START: &str = "0000000000000000000000000000000000000000000000000000000000000000";
/// The act that puts breaks on record, with their keys as its detail.
pub(super) const ACCEPT: &str = "accept breaks";
const PREVIOUS: &str = ",\"previous\":\"";
const HASH: &str = ",\"hash\":\"";

/// A place at which the audit trail is not as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Break {
    /// As a phrase.
    pub problem: String,
    /// The same for as long as the lines on both sides of it are.
    pub(super) key: String,
    /// The hash of the line after it. It is empty at the end of the trail.
    pub(super) at: String,
}

/// What a reading of the whole trail found.
#[derive(Default)]
pub(super) struct Chain {
    /// Of the last line.
    pub end: String,
    lines: usize,
    has_begun: bool,
    hashes: HashSet<String>,
    breaks: Vec<Break>,
    accepted: HashSet<String>,
}

/// An entry as a line, and its hash.
pub(super) fn link(entry: &AuditEntry, previous: &str) -> (String, String) {
    let json = serde_json::to_string(entry).expect("strings always serialise");
    let body = format!("{}{PREVIOUS}{previous}\"", &json[..json.len() - 1]);
    let hash = sha256_hex(&body);
    (format!("{body}{HASH}{hash}\"}}"), hash)
}

/// The part of a line that its hash is of, the hash that it names as the one before, and the one that it states.
fn parts(line: &str) -> Option<(&str, &str, &str)> {
    let (body, hash) = line.strip_suffix("\"}")?.rsplit_once(HASH)?;
    Some((body, body.strip_suffix('"')?.rsplit_once(PREVIOUS)?.1, hash))
}

fn key(parts: &[&str]) -> String {
    sha256_hex(parts.join("\n"))[..16].into()
}

impl Chain {
    pub fn of(trail: &str) -> Self {
        let mut chain = Self { end: START.into(), hashes: HashSet::from([START.into()]), ..Self::default() };
        trail.lines().for_each(|line| chain.extend(line));
        chain
    }

    /// A line that is no entry is skipped, since a crash can tear one. If it was an entry, the next line shows that.
    pub fn extend(&mut self, line: &str) {
        self.lines += 1;
        let Ok(entry) = serde_json::from_str::<AuditEntry>(line) else { return };
        let (hash, problem) = match parts(line) {
            None => (sha256_hex([&self.end, line].concat()), self.has_begun.then_some("has no hash, so it was added")),
            Some((body, _, hash)) if sha256_hex(body) != hash => (hash.into(), Some("has been edited")),
            Some((_, previous, hash)) => {
                self.accepted.extend(entry.detail.split(' ').filter(|_| entry.action == ACCEPT).map(String::from));
                let problem = "does not follow the entry before it, so entries have been removed, edited or reordered";
                (hash.into(), (previous != self.end).then_some(problem))
            }
        };
        self.breaks.extend(problem.map(|problem| Break {
            problem: format!("line {}, of {}, {problem}", self.lines, entry.time.iso()),
            key: key(&[&self.end, line]),
            at: hash.clone(),
        }));
        self.has_begun |= parts(line).is_some();
        self.hashes.insert(hash.clone());
        self.end = hash;
    }

    /// Whether a line states the hash of one of its entries.
    pub fn has_the_original_of(&self, line: &str) -> bool {
        parts(line).is_some_and(|(.., hash)| self.has(hash))
    }

    /// How many breaks are on record.
    pub fn accepted(&self) -> usize {
        self.accepted.len()
    }

    pub fn has(&self, hash: &str) -> bool {
        self.hashes.contains(hash)
    }

    /// Those that are not accepted. Each anchor is a hash that it must have, with what to say if it does not.
    pub fn breaks(&self, anchors: &[(String, String)]) -> Vec<Break> {
        let lost = anchors.iter().filter(|(hash, _)| !self.has(hash));
        let lost = lost.map(|(hash, problem)| Break { problem: problem.clone(), key: key(&[hash]), at: String::new() });
        self.breaks.iter().cloned().chain(lost).filter(|own| !self.accepted.contains(&own.key)).collect()
    }
}
