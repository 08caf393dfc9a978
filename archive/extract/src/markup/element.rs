//! A start tag, as places in the page's own bytes. A value is decoded only when it is asked for.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use encoding_rs::Encoding;
use foldhash::HashSet;

/// Stands in a name for a byte that no name with a meaning has.
pub(super) const MASK: u8 = b'~';

const VOID: [&str; 17] = [
    "area", "base", "basefont", "bgsound", "br", "col", "embed", "hr", "img", "input", "keygen", "link", "meta",
    "param", "source", "track", "wbr",
];

/// The tag that is being read. Its buffers serve for all tags of a page.
#[derive(Default)]
pub(super) struct Outline {
    /// In lower case: the tag's, and then each attribute's.
    pub names: String,
    pub name_length: usize,
    pub attributes: Vec<Attribute>,
    pub is_self_closing: bool,
    /// It has more attributes than are listed. Nobody has seen those, so they are not written.
    pub is_abridged: bool,
}

pub(super) struct Attribute {
    /// In `names`.
    pub name: Range<usize>,
    /// These two are in the tag's bytes.
    pub start: usize,
    pub value: Range<usize>,
}

impl Outline {
    pub fn name(&self) -> &str {
        &self.names[..self.name_length]
    }

    /// Of a repeated attribute, browsers read the first.
    pub fn drop_repeats(&mut self) {
        let name = |attribute: &Attribute| &self.names[attribute.name.clone()];
        let is_repeated =
            |(position, own)| self.attributes[..position].iter().any(|earlier| name(earlier) == name(own));
        if self.attributes.len() > 8 || self.attributes.iter().enumerate().any(is_repeated) {
            let mut seen = HashSet::default();
            self.attributes
                .retain(|attribute| seen.insert(name(attribute)) || name(attribute).as_bytes().contains(&MASK));
        }
    }
}

/// A start tag, which a visitor may read and change.
pub struct Element<'a> {
    outline: &'a Outline,
    source: &'a [u8],
    charset: &'static Encoding,
    /// It is of SVG or MathML.
    pub(super) is_foreign: bool,
    /// By name. `None` removes the attribute.
    changes: Vec<(String, Option<String>)>,
    before: String,
    is_removed: bool,
}

impl<'a> Element<'a> {
    pub(super) fn new(outline: &'a Outline, source: &'a [u8], charset: &'static Encoding) -> Self {
        let (changes, before) = Default::default();
        Self { outline, source, charset, is_foreign: false, changes, before, is_removed: false }
    }

    /// In lower case, as all names are.
    pub fn name(&self) -> &'a str {
        self.outline.name()
    }

    /// Whether an end tag may follow it.
    pub fn can_have_content(&self) -> bool {
        if self.is_foreign { !self.outline.is_self_closing } else { !VOID.contains(&self.name()) }
    }

    pub(super) fn is_self_closing(&self) -> bool {
        self.outline.is_self_closing
    }

    /// Each name as the page has it, with a way to its value.
    pub fn attributes(&self) -> impl Iterator<Item = (&'a str, impl Fn() -> Cow<'a, str> + use<'a>)> + use<'a> {
        let Self { outline, source, charset, .. } = *self;
        outline.attributes.iter().map(move |attribute| {
            let value = move || {
                htmlize::unescape_attribute(charset.decode_without_bom_handling(&source[attribute.value.clone()]).0)
            };
            (&outline.names[attribute.name.clone()], value)
        })
    }

    /// As the page has it, with its character references resolved.
    pub fn get(&self, name: &str) -> Option<Cow<'a, str>> {
        self.attributes().find(|(own, _)| *own == name).map(|(_, value)| value())
    }

    /// The value is escaped when it is written.
    pub fn set(&mut self, name: &str, value: String) {
        self.change(name, Some(value));
    }

    /// Removes an attribute, if it is there.
    pub fn unset(&mut self, name: &str) {
        if self.attributes().any(|(own, _)| own == name) {
            self.change(name, None);
        }
    }

    fn change(&mut self, name: &str, value: Option<String>) {
        match self.changes.iter_mut().find(|(own, _)| own == name) {
            Some((_, earlier)) => *earlier = value,
            None => self.changes.push((name.into(), value)),
        }
    }

    /// Inserts markup before the tag, as it is given.
    pub fn put_before(&mut self, html: &str) {
        self.before.push_str(html);
    }

    /// For an element with no content.
    pub fn remove(&mut self) {
        self.is_removed = true;
    }

    pub(crate) fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        if !self.before.is_empty() {
            out.write_all(&self.charset.encode(&self.before).0)?;
        }
        if self.is_removed || (self.changes.is_empty() && !self.outline.is_abridged) {
            return out.write_all(if self.is_removed { b"" } else { self.source });
        }
        out.write_all(&self.source[..=self.outline.name_length])?;
        for Attribute { name, start, value } in &self.outline.attributes {
            let as_written = &self.source[*start..*start + name.len()];
            match self.changes.iter().position(|(own, _)| *own == self.outline.names[name.clone()]) {
                Some(change) => {
                    let (_, new) = self.changes.remove(change);
                    self.write_attribute(as_written, new.as_deref(), out)?
                }
                // With no value at all, it could take the next attribute for one.
                None if value.is_empty() => self.write_attribute(as_written, Some(""), out)?,
                None => {
                    let is_quoted = matches!(self.source[value.start - 1], b'"' | b'\'');
                    out.write_all(b" ")?;
                    out.write_all(&self.source[*start..value.end + usize::from(is_quoted)])?;
                }
            }
        }
        for (name, value) in &self.changes {
            self.write_attribute(name.as_bytes(), value.as_deref(), out)?;
        }
        out.write_all(if self.outline.is_self_closing { b" />" } else { b">" })
    }

    fn write_attribute(&self, name: &[u8], value: Option<&str>, out: &mut impl Write) -> io::Result<()> {
        let Some(value) = value else { return Ok(()) };
        let escaped = htmlize::escape_attribute(value);
        [b" ", name, b"=\"", &self.charset.encode(&escaped).0, b"\""].iter().try_for_each(|part| out.write_all(part))
    }
}
