//! What pywb and warcio.js add to the URL of a POST. Each computes it again when it replays, and looks for just that.

use data_encoding::BASE64;
use percent_encoding::percent_decode_str;

use super::body::{Field, json, multipart, numbered};
use super::{FORM, encode};
use crate::surt::POST_PARAMETER;

/// pywb cuts off what it adds after so many characters.
const PYWB_CHARACTERS: usize = 4096;

fn pywb_query(content_type: &str, body: &[u8]) -> String {
    let text = str::from_utf8(body).ok();
    // Python escapes `*` and not `~`, and browsers do the opposite.
    let python = |fields: Vec<Field>| query(fields).replace('*', "%2A").replace("%7E", "~");
    let of_json = || Some(python(numbered(json(text?)?.into_iter().filter(|own| !own.name.is_empty()).collect())));
    let query = match content_type {
        _ if body.is_empty() => Some(String::new()),
        own if own.starts_with(FORM) => {
            text.map(|text| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into())
        }
        own if own.starts_with("multipart/") => text.and_then(multipart).map(python),
        own if own.starts_with("application/json") => Some(of_json().unwrap_or_default()),
        own if own.starts_with("text/plain") => of_json(),
        _ => None,
    };
    query.unwrap_or_else(|| binary(body)).chars().take(PYWB_CHARACTERS).collect()
}

/// The `requestBody` of the index that Browsertrix writes and ReplayWeb.page reads.
pub fn warcio_query(content_type: &str, body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    match content_type.split(';').next().unwrap_or_default() {
        FORM => text.into(),
        "application/json" | "text/plain" => {
            let leaves = json(&text).unwrap_or_default();
            query(numbered(leaves.into_iter().filter(|leaf| !leaf.value.is_empty()).collect()))
        }
        "multipart/form-data" => {
            // Of one name it keeps the last value in the first place, and of that value the first line.
            let (mut kept, mut places) = (Vec::<Field>::new(), std::collections::HashMap::new());
            for Field { name, value, .. } in multipart(&text).unwrap_or_default() {
                let Some(line) = value.trim_end().lines().next() else { continue };
                let place = *places.entry(name.clone()).or_insert(kept.len());
                kept.splice(place..kept.len().min(place + 1), [Field::new(name, line)]);
            }
            query(kept)
        }
        _ => binary(body),
    }
}

/// The URL from which pywb forms the key of a POST.
pub fn pywb_url(url: &str, content_type: &str, body: &[u8]) -> String {
    let (start, query) = (if url.contains('?') { '&' } else { '?' }, pywb_query(content_type, body));
    format!("{url}{start}{POST_PARAMETER}{}{query}", if query.is_empty() { "" } else { "&" })
}

fn query(fields: Vec<Field>) -> String {
    encode(fields.into_iter().map(|field| (field.name, field.value)))
}

fn binary(body: &[u8]) -> String {
    format!("__wb_post_data={}", BASE64.encode(body))
}
