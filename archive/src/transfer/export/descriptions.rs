//! What curators say of collections and their seeds, and its forms as CSV and as Dublin Core.

use std::collections::BTreeMap;
use std::io::{self, Write};

use quick_xml::escape::escape;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Sheet;

/// The five fields of Dublin Core that curators fill in. What is not stated is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    /// What it is called.
    pub title: String,
    /// What it holds.
    pub description: String,
    /// Who made the site, or the collection.
    pub creator: String,
    /// What it is about.
    pub subjects: Vec<String>,
    /// Who may use it, and how.
    pub rights: String,
    /// A seed sheet's other columns, by heading. They may name people, so only curators see them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other: BTreeMap<String, String>,
}

/// A collection, with its seeds in the order of its list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DescribedCollection {
    /// As its captures have it.
    pub name: String,
    /// Its own description.
    #[serde(flatten)]
    pub about: Description,
    /// Also those that nobody has described.
    pub seeds: Vec<DescribedSeed>,
}

/// One seed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DescribedSeed {
    /// The first is the one that it is known by. A seed without a scheme has several.
    pub addresses: Vec<Url>,
    /// Its description.
    #[serde(flatten)]
    pub about: Description,
}

impl Description {
    /// Sets the field that a heading names, or else another column. Subjects are parted by `;`, `|` or line breaks.
    pub fn set(&mut self, heading: &str, text: &str) {
        let (name, text) = (heading.trim().to_lowercase(), text.trim().replace("\r\n", "\n"));
        match name.trim_start_matches("dc:").trim_start_matches("dc.") {
            "title" => self.title = text,
            "description" => self.description = text,
            "creator" => self.creator = text,
            "rights" => self.rights = text,
            "subject" | "subjects" => {
                let subjects = text.split([';', '|', '\n']).map(str::trim).filter(|own| !own.is_empty());
                self.subjects = subjects.map(String::from).collect();
            }
            _ if text.is_empty() => _ = self.other.remove(heading.trim()),
            _ => _ = self.other.insert(heading.trim().into(), text),
        }
    }

    /// The five fields, under the headings that [`set`](Self::set) takes.
    pub fn fields(&self) -> [(&'static str, String); 5] {
        let Self { title, description, creator, subjects, rights, .. } = self.clone();
        let subjects = subjects.join("; ");
        [
            ("Title", title),
            ("Description", description),
            ("Creator", creator),
            ("Subjects", subjects),
            ("Rights", rights),
        ]
    }

    fn write_record(&self, out: &mut dyn Write, more: [(&str, &str); 3]) -> io::Result<()> {
        let own = [("title", &self.title), ("creator", &self.creator), ("description", &self.description)];
        let own =
            own.into_iter().chain(self.subjects.iter().map(|own| ("subject", own))).chain([("rights", &self.rights)]);
        writeln!(out, "  <oai_dc:dc>")?;
        for (name, text) in own.map(|(name, text)| (name, text.as_str())).chain(more).filter(|own| !own.1.is_empty()) {
            // XML has no way to write these.
            let text = text.replace(|c| matches!(c, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}'), " ");
            writeln!(out, "    <dc:{name}>{}</dc:{name}>", escape(text))?;
        }
        writeln!(out, "  </oai_dc:dc>")
    }
}

impl DescribedCollection {
    /// Without the other columns, and with only the seeds' addresses that pass a test.
    pub fn for_readers(&self, mut is_shown: impl FnMut(&Url) -> bool) -> Self {
        let open = |about: &Description| Description { other: BTreeMap::new(), ..about.clone() };
        let seeds = self.seeds.iter().filter_map(|seed| {
            let address = seed.addresses.iter().find(|url| is_shown(url))?;
            Some(DescribedSeed { addresses: vec![address.clone()], about: open(&seed.about) })
        });
        Self { name: self.name.clone(), about: open(&self.about), seeds: seeds.collect() }
    }
}

/// A row for each collection, which has no URL, and one for each of its seeds.
pub fn write_csv(collections: &[DescribedCollection], out: &mut dyn Write) -> io::Result<()> {
    let seeds = collections.iter().flat_map(|own| &own.seeds);
    let others: std::collections::BTreeSet<&str> =
        seeds.flat_map(|own| own.about.other.keys()).map(|own| &**own).collect();
    let headings = Description::default().fields().map(|(heading, _)| heading);
    let mut sheet = Sheet::new(out, ["Collection", "Seed"].into_iter().chain(headings).chain(others.iter().copied()))?;
    for collection in collections {
        let seeds = collection.seeds.iter().map(|seed| (seed.addresses[0].as_str(), &seed.about));
        for (url, about) in [("", &collection.about)].into_iter().chain(seeds) {
            let others = others.iter().map(|heading| about.other.get(*heading).cloned().unwrap_or_default());
            let fields = about.fields().map(|(_, text)| text);
            sheet.typed_row([collection.name.clone(), url.into()].into_iter().chain(fields).chain(others))?;
        }
    }
    sheet.finish()
}

/// An `oai_dc` record for each collection and each seed. A seed's `relation` is its collection's `identifier`.
pub fn write_dublin_core(collections: &[DescribedCollection], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    let spaces =
        r#"xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/" xmlns:dc="http://purl.org/dc/elements/1.1/""#;
    writeln!(out, "<records {spaces}>")?;
    for DescribedCollection { name, about, seeds } in collections {
        about.write_record(out, [("type", "Collection"), ("identifier", name), ("relation", "")])?;
        for DescribedSeed { addresses, about } in seeds {
            let more = [("type", "InteractiveResource"), ("identifier", addresses[0].as_str()), ("relation", name)];
            about.write_record(out, more)?;
        }
    }
    writeln!(out, "</records>")
}
