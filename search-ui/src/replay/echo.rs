//! An answer may repeat its request's counter, and DataTables and JSON-RPC clients discard one that repeats another.

use std::collections::HashMap;
use std::io::Read;
use std::sync::LazyLock;

use regex::bytes::Regex;
use url::Url;
use yearbook_archive::store::capture::Capture;
use yearbook_archive::store::payload::Message;
use yearbook_formats::http::{self, post};
use yearbook_formats::parameters::{Variation, leaf, variation};

use crate::context::reader::ReaderContext;
use crate::http::wayback::{CaptureRequest, Modifier};

/// A larger answer is sent as it was recorded. This much is held in memory for each.
const MAX_BYTES: u64 = 8 << 20;

/// A brace, or a string with any short value that it names. That is all that needs telling apart in JSON here.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)[{}]|"((?:[^"\\]|\\.)*)"(?:\s*:\s*(?:"([\w.-]+)"|([\w.-]+)))?"#).expect("the pattern is valid")
});

/// The decoded answer with the counters that were asked for. `None` if it repeats none that differs.
pub fn updated(reader: &ReaderContext, target: &CaptureRequest, capture: &Capture, captured: &Url) -> Option<Vec<u8>> {
    let changes = (target.modifier == Modifier::Data).then(|| changes(&target.url, captured));
    let changes = changes.filter(|changes| !changes.is_empty() && capture.size < MAX_BYTES)?;
    let (Message { head, payload }, mut json) = (reader.view.records().open(capture).ok()?, Vec::new());
    let length = http::decode(&head, payload).ok()?.take(MAX_BYTES).read_to_end(&mut json).ok()?;
    if length as u64 == MAX_BYTES || !matches!(json.trim_ascii_start().first(), Some(b'{' | b'[')) {
        return None;
    }
    let (mut new, mut copied, mut depth) = (Vec::new(), 0, 0_isize);
    for token in TOKEN.captures_iter(&json) {
        depth += isize::from(token[0] == *b"{") - isize::from(token[0] == *b"}");
        let Some(value) = token.get(2).or(token.get(3)).filter(|_| depth == 1) else { continue };
        let Some(asked) = changes.get(&(token[1].to_vec(), value.as_bytes().to_vec())) else { continue };
        if token.get(2).is_some() || asked.bytes().all(|byte| byte.is_ascii_digit()) {
            new.extend([&json[copied..value.start()], asked.as_bytes()].concat());
            copied = value.end();
        }
    }
    (copied > 0).then(|| [&new, &json[copied..]].concat())
}

/// For the name and the recorded value of each counter that differs, the value that is asked for.
fn changes(asked: &Url, captured: &Url) -> HashMap<(Vec<u8>, Vec<u8>), String> {
    let recorded: HashMap<_, _> = captured.query_pairs().collect();
    // It is put into JSON as it is.
    let is_plain = |value: &str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    let changed = asked.query_pairs().filter_map(|(name, value)| {
        let old = recorded.get(&name).filter(|old| **old != value && is_plain(&value))?;
        let member = if leaf(&name) == post::JSON_RPC_ID { "id" } else { leaf(&name) };
        let is_a_counter = variation(&name, &value, false) == Some(Variation::Freely);
        is_a_counter.then(|| ((member.into(), old.as_bytes().into()), value.to_string()))
    });
    changed.collect()
}
