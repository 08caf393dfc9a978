//! What one crawl has learnt about the need for cookies. A restart begins it again.

use std::hash::Hash;

use parking_lot::Mutex;
use url::Url;

use crate::model::recent::Recent;
use crate::scope::traps::hash;

/// A second try that changes nothing is made this often, and then ever more rarely, down to once in
/// [`MAX_BEARERS`]. So the URLs that went without one are still known when one helps.
const FREE_TRIES: u32 = 3;
const SAMPLE_STRIDE: u32 = 8;
/// Of the URLs that have had one answer, this many of the latest are remembered.
const MAX_BEARERS: usize = 100;

#[derive(Default)]
pub struct Doubts(Mutex<State>);

#[derive(Default)]
struct State {
    /// By kind of try: how often it was due since it last helped.
    tries: Recent<u64, u32>,
    /// By fingerprint.
    answers: Recent<u64, Bearers>,
    /// The folders whose URLs need a session.
    closed: Recent<u64, bool>,
}

/// The URLs that have had one answer.
#[derive(Clone, Default)]
struct Bearers {
    urls: Vec<Url>,
    /// It has turned out to stand in for a page.
    is_a_notice: bool,
}

impl Doubts {
    /// Counts an occasion for a kind of try, and returns its number since that last helped.
    pub fn count(&self, kind: impl Hash) -> u32 {
        let (tries, key) = (&mut self.0.lock().tries, hash(kind));
        let count = tries.get(key).saturating_add(1);
        tries.insert(key, count, 0);
        count
    }

    /// Counts an occasion for a kind of try, and returns whether to make it.
    pub fn is_worth_a_try(&self, kind: impl Hash) -> bool {
        let count = self.count(kind);
        count <= FREE_TRIES || count.is_power_of_two() || count.is_multiple_of(MAX_BEARERS as u32)
    }

    /// Counts an occasion for a costly try, and returns whether it is the 1st, the 8th, the 64th and so on.
    pub fn is_a_sample(&self, kind: impl Hash) -> bool {
        let count = self.count(kind);
        count == SAMPLE_STRIDE.pow(count.ilog(SAMPLE_STRIDE))
    }

    pub fn has_helped(&self, kind: impl Hash) {
        self.0.lock().tries.remove(hash(kind));
    }

    /// Notes a URL's answer, and returns whether another URL has had it.
    pub fn note(&self, fingerprint: u64, url: &Url) -> bool {
        let answers = &mut self.0.lock().answers;
        let mut bearers = answers.get(fingerprint);
        let is_shared = bearers.is_a_notice || bearers.urls.iter().any(|other| other != url);
        if !bearers.is_a_notice && !bearers.urls.contains(url) {
            bearers.urls.drain(..bearers.urls.len().saturating_sub(MAX_BEARERS - 1));
            bearers.urls.push(url.clone());
            let bytes = bearers.urls.iter().map(|url| size_of::<Url>() + url.as_str().len()).sum();
            answers.insert(fingerprint, bearers, bytes);
        }
        is_shared
    }

    /// Whether some URL has had this answer at its first try.
    pub fn is_known(&self, fingerprint: u64) -> bool {
        !self.0.lock().answers.get(fingerprint).urls.is_empty()
    }

    pub fn is_a_notice(&self, fingerprint: u64) -> bool {
        self.0.lock().answers.get(fingerprint).is_a_notice
    }

    /// Notes that an answer stands in for pages. The first time, it returns the URLs that have had it.
    pub fn expose(&self, fingerprint: u64) -> Vec<Url> {
        let answers = &mut self.0.lock().answers;
        let urls = answers.get(fingerprint).urls;
        answers.insert(fingerprint, Bearers { urls: Vec::new(), is_a_notice: true }, 0);
        urls
    }

    pub fn needs_a_session(&self, folder: &str) -> bool {
        self.0.lock().closed.get(hash(folder))
    }

    pub fn close(&self, folder: &str) {
        self.0.lock().closed.insert(hash(folder), true, 0);
    }
}
