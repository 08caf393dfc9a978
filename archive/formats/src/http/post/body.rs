//! The names and values in a request's body: a form, JSON, multipart or XML, and those nested in a value.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use data_encoding::BASE64;
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use url::form_urlencoded;

use super::{DIGEST, FORM, JSON_RPC_ID, digest};
use crate::parameters::{WITHHELD, pattern, variation};

/// Values within values are read so deep. Anything deeper is searched for secrets as text.
const MAX_NESTING: usize = 4;
/// No request for data has more. A body with more is not examined, and so counts as having a password.
const MAX_FIELDS: usize = 10_000;
/// So much is kept of the names that enclose a JSON value, which bounds the work for each.
const MAX_PATH_BYTES: usize = 256;

pattern! { QUERY = r"^[\w.\[\]%$-]+=([^&=\s][^&\s]*)?(&[^&\s]*)*$" }
pattern! { ELEMENT = r"(?s)<([^\s<>]+)([^<>]*)>((?:<!\[CDATA\[.*?\]\]>|[^<])*)" }
pattern! { ATTRIBUTE = r#"([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')"# }
pattern! { PART = r#"(?is)^[^\n]*\n(?:[^\r\n]+\r?\n)*?content-disposition:[^\n]*?[ ;]name="?([^";\r\n]*).*?\r?\n\r?\n(.*?)\r?\n?$"# }

/// One value of a body.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub value: String,
    /// In JSON, the names and the places in lists that enclose it, each followed by a slash.
    pub path: String,
}

impl Field {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into(), path: String::new() }
    }
}

/// A body that has no fields is one field, named [`DIGEST`].
#[derive(Default)]
pub struct Body {
    pub fields: Vec<Field>,
    /// A digest of what the fields leave out, if there is anything.
    pub shape: Option<String>,
}

impl Body {
    /// It goes by the content before the stated type, since scripts often send JSON as a form, and forms as text.
    pub fn read(content_type: &str, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let is_a_form = content_type.to_ascii_lowercase().starts_with(FORM) && !text.contains(['\0', '\x1f']);
        let mut body = Self::structured(text.trim_start_matches('\u{feff}'))
            .or_else(|| multipart(&text).map(Self::flat))
            .or_else(|| (is_a_form || text.is_empty()).then(|| Self::flat(form(&text))))
            .unwrap_or_else(|| Self::flat(vec![Field::new(DIGEST, &*text)]))
            .expanded();
        if body.fields.iter().any(|field| field.value.contains(char::REPLACEMENT_CHARACTER)) {
            body.shape = Some(digest(bytes));
        }
        body
    }

    /// From what pywb or Browsertrix added to a URL.
    pub fn of_a_peer(query: &str) -> Self {
        match ["__wb_post_data=", "__warc_post_data="].iter().find_map(|name| query.strip_prefix(name)) {
            Some(encoded) => Self::read("", &from_base64(&percent_decode_str(encoded).decode_utf8_lossy())),
            None => Some(percent_decode_str(query).decode_utf8_lossy())
                .filter(|text| text.starts_with(['{', '[']))
                .and_then(|text| json(&text))
                .map_or_else(|| Self::flat(form(query)), Self::of_json)
                .expanded(),
        }
    }

    fn flat(fields: Vec<Field>) -> Self {
        Self { fields, shape: None }
    }

    fn structured(text: &str) -> Option<Self> {
        match text.trim_start().bytes().next()? {
            b'{' | b'[' => json(text).map(Self::of_json),
            b'<' if text.trim_end().ends_with('>') => Some(xml(text)),
            _ => (QUERY.is_match(text) && !text.trim_end_matches('=').bytes().all(|byte| byte.is_ascii_alphanumeric()))
                .then(|| Self::flat(form(text))),
        }
    }

    fn of_json(mut leaves: Vec<Field>) -> Self {
        // JSON-RPC's own `id` counts the calls, while one among its parameters names a record.
        if leaves.iter().any(|leaf| leaf.name == "jsonrpc") {
            let counters =
                leaves.iter_mut().filter(|leaf| leaf.name == "id" && !leaf.path.contains(char::is_alphabetic));
            counters.for_each(|leaf| leaf.name = JSON_RPC_ID.into());
        }
        let fields = numbered(leaves);
        let chooses = |own: &&Field| !own.value.is_empty() && variation(&own.name, &own.value, false).is_none();
        let nested = fields.iter().filter(|own| !own.path.is_empty()).filter(chooses);
        let mut places: Vec<String> = nested.map(|own| format!("{}{}\n", own.path, own.name)).collect();
        places.sort();
        Self { fields, shape: (!places.is_empty()).then(|| digest(places.concat().as_bytes())) }
    }

    /// Each value that has fields of its own gives way to those.
    fn expanded(mut self) -> Self {
        for _ in 0..MAX_NESTING {
            for field in std::mem::take(&mut self.fields) {
                if self.fields.len() >= MAX_FIELDS {
                    return Self::flat(vec![Field::new(DIGEST, format!("{WITHHELD}password"))]);
                }
                let inner = Self::structured(&field.value).filter(|inner| !inner.fields.is_empty());
                let Some(Self { fields, shape }) = inner else {
                    self.fields.push(field);
                    continue;
                };
                let outer = &field.name[..field.name.floor_char_boundary(MAX_PATH_BYTES)];
                self.fields.extend(fields.into_iter().map(|own| Field {
                    name: format!("{outer}.{}", own.name),
                    path: format!("{}{outer}/{}", field.path, own.path),
                    ..own
                }));
                if let Some(shape) = shape {
                    self.shape = Some(digest((self.shape.unwrap_or_default() + &shape).as_bytes()));
                }
            }
        }
        self
    }
}

/// As much as is base64, in either alphabet. Other programs cut it off anywhere.
pub fn from_base64(text: &str) -> Vec<u8> {
    let letters = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/-_ ".contains(byte));
    let mut letters = Vec::from_iter(letters.map(|byte| match byte {
        b'-' | b' ' => b'+',
        b'_' => b'/',
        other => other,
    }));
    let length = letters.len() * 3 / 4;
    letters.resize(letters.len().next_multiple_of(4), b'A');
    let mut bytes = BASE64.decode(&letters).unwrap_or_default();
    bytes.truncate(length);
    bytes
}

fn form(text: &str) -> Vec<Field> {
    form_urlencoded::parse(text.as_bytes()).map(|(name, value)| Field::new(name, value)).collect()
}

/// The boundary is taken from the first line, and is itself no part of any field.
pub fn multipart(text: &str) -> Option<Vec<Field>> {
    let boundary = text.trim_start().lines().next().filter(|line| line.len() > 2 && line.starts_with("--"))?;
    let parts = text.split(boundary).filter(|part| !matches!(part.trim(), "" | "--"));
    let field = |part| PART.captures(part).map_or_else(|| Field::new(DIGEST, part), |own| Field::new(&own[1], &own[2]));
    Some(parts.map(field).collect())
}

fn xml(text: &str) -> Body {
    let (mut fields, mut outline) = (Vec::new(), String::new());
    let unescaped = |text: &str| {
        let entities = [("<![CDATA[", ""), ("]]>", ""), ("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
        entities.iter().fold(text.trim().to_string(), |text, (entity, own)| text.replace(entity, own))
    };
    let local = |name: &str| name.rsplit(':').next().unwrap_or_default().to_string();
    for element in ELEMENT.captures_iter(text) {
        outline.extend([&element[1], " "]);
        for attribute in ATTRIBUTE.captures_iter(&element[2]).filter(|own| !own[1].starts_with("xmlns")) {
            let value = attribute.get(2).or(attribute.get(3)).map_or("", |value| value.as_str());
            let name = local(&element[1]);
            let name = &name[..name.floor_char_boundary(MAX_PATH_BYTES)];
            fields.push(Field { path: format!("{name}/"), ..Field::new(local(&attribute[1]), unescaped(value)) });
        }
        fields.extend(Some(Field::new(local(&element[1]), unescaped(&element[3]))).filter(|own| !own.value.is_empty()));
    }
    Body { fields, shape: Some(digest(outline.as_bytes())) }
}

/// A name that comes again is numbered as pywb does it: `id`, `id.2_`, `id.3_`.
pub fn numbered(mut fields: Vec<Field>) -> Vec<Field> {
    let mut counts = HashMap::<String, usize>::new();
    for field in &mut fields {
        let count = counts.entry(field.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            field.name = format!("{}.{count}_", field.name);
        }
    }
    fields
}

/// The values of a JSON text in their order, each under the name nearest to it.
pub fn json(text: &str) -> Option<Vec<Field>> {
    let (mut leaves, mut reader) = (Vec::new(), serde_json::Deserializer::from_str(text));
    Place { leaves: &mut leaves, path: "", name: "" }.deserialize(&mut reader).and_then(|()| reader.end()).ok()?;
    Some(leaves)
}

fn within(path: &str, step: &str) -> String {
    let mut path = format!("{path}{step}/");
    path.split_off(path.ceil_char_boundary(path.len().saturating_sub(MAX_PATH_BYTES)))
}

/// Where in a JSON text the reader is. `serde_json::Value` would sort the names.
struct Place<'a> {
    leaves: &'a mut Vec<Field>,
    path: &'a str,
    name: &'a str,
}

impl Place<'_> {
    fn leaf<E>(self, value: impl ToString) -> Result<(), E> {
        if self.leaves.len() <= MAX_FIELDS {
            self.leaves.push(Field { name: self.name.into(), value: value.to_string(), path: self.path.into() });
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Place<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Place<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.leaf(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.leaf(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.leaf(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.leaf(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.leaf(value)
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.leaf("null")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for place in 0_usize.. {
            let path = &within(self.path, &place.to_string());
            if items.next_element_seed(Place { leaves: self.leaves, path, name: self.name })?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let path = &if self.name.is_empty() { self.path.into() } else { within(self.path, self.name) };
        while let Some(name) = members.next_key::<String>()? {
            let name = &name[..name.floor_char_boundary(MAX_PATH_BYTES)];
            members.next_value_seed(Place { leaves: self.leaves, path, name })?;
        }
        Ok(())
    }
}
