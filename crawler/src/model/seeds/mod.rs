//! Seed lists: a URL or host on each line, Heritrix's `+` and `-`, or a sheet with a column of URLs.

mod extent;
mod sheet;
mod workbook;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use url::{Host, Url};
use yearbook_formats::surt::parse_typed_url;

pub(crate) use self::extent::Extent;
use super::area::Area;
use super::patterns::Pattern;

const MAX_LIST_BYTES: usize = 50_000_000;

/// The first line of a seed list that cannot be read.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadSeed {
    /// Counted from 1.
    pub line: usize,
    /// What is wrong, and how to write it.
    pub problem: String,
}

/// One line of a seed list: a seed, a `+` line that widens the scope, or a `-` line that excludes.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// As it stands in a plain list.
    pub line: String,
    pub(crate) meaning: Meaning,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Meaning {
    /// Where to start. A seed with no scheme has further addresses, each tried if the one before cannot be reached.
    Seed(Vec<Url>, Extent),
    Widen(Area),
    Exclude(Area),
    /// A path or a file name, on any host.
    ExcludePath(Pattern),
}

impl Entry {
    /// The error says what is wrong, and quotes the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        let line = text.trim();
        let area = |rest: &str, of_url: fn(&Url) -> Area| match Area::from_surt_prefix(rest.trim()) {
            Some(area) => Ok(area),
            None => web_address(rest.trim()).map(|url| of_url(&url)),
        };
        let named = |problem: &str| format!("{:?} {problem}", line.chars().take(200).collect::<String>());
        let (address, extent) = Extent::split_off(line).map_err(|problem| named(&problem))?;
        let meaning = match line.split_at_checked(1) {
            Some(("+" | "-", _)) if extent.is_some() => Err("is not a seed, so it cannot have a scope"),
            Some(("+", rest)) => area(rest, Area::around).map(Meaning::Widen),
            Some(("-", rest)) => {
                match Pattern::of_a_line(line, rest).filter(|_| Area::from_surt_prefix(rest.trim()).is_none()) {
                    Some(pattern) => Ok(Meaning::ExcludePath(pattern)),
                    None => with_no_star_inside(rest).and_then(|()| area(rest, Area::below)).map(Meaning::Exclude),
                }
            }
            _ => web_address(address).map(|url| {
                let addresses = if has_scheme(address) { vec![url] } else { guesses(address, url) };
                Meaning::Seed(addresses, extent.unwrap_or_default())
            }),
        };
        meaning.map(|meaning| Self { line: line.into(), meaning }).map_err(named)
    }

    /// Where a seed may be, in the order in which those are tried. A `+` or `-` line has none.
    pub fn addresses(&self) -> &[Url] {
        match &self.meaning {
            Meaning::Seed(addresses, _) => addresses,
            _ => &[],
        }
    }

    /// Whether it is a `-` line.
    pub fn excludes(&self) -> bool {
        matches!(self.meaning, Meaning::Exclude(_) | Meaning::ExcludePath(_))
    }

    /// Whether a crawl starts there, as opposed to a `+` or `-` line.
    pub fn is_seed(&self) -> bool {
        matches!(self.meaning, Meaning::Seed(..))
    }
}

/// It would be taken letter by letter, and so would match nothing.
pub(crate) fn with_no_star_inside(text: &str) -> Result<(), &'static str> {
    let path =
        text.trim().trim_end_matches('*').split_once("://").map_or(text.trim().trim_end_matches('*'), |(_, rest)| rest);
    if path.trim_start_matches("*.").contains('*') {
        Err("can have a * only at its end; write a real one as %2A")
    } else {
        Ok(())
    }
}

fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, _)| ["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()))
}

pub(crate) fn web_address(text: &str) -> Result<Url, &'static str> {
    const NOT_ONE: &str = "is not a web address; write one like https://www.example.edu/ or example.edu";
    let url = parse_typed_url(text.trim_start_matches("*.")).ok_or(NOT_ONE)?;
    if text.contains(char::is_whitespace) {
        return Err(
            "has a space in it; give each address a line of its own, start a comment with #, and write a space as %20",
        );
    }
    if Url::parse(text).is_ok_and(|typed| !typed.username().is_empty()) {
        return Err("has a user name in it, which would never be sent; remove it");
    }
    let plausible = match url.host() {
        Some(Host::Domain(name)) => {
            let label = |label: &str| {
                !label.is_empty()
                    && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
            };
            let qualified = name.contains('.') || name == "localhost" || has_scheme(text) || url.port().is_some();
            name.trim_end_matches('.').split('.').all(label) && qualified && !matches!(name, "http" | "https")
        }
        // To a URL parser, `2027` and `1.5` are addresses too.
        Some(Host::Ipv4(address)) => text.contains(&address.to_string()),
        _ => true,
    };
    if plausible && url.as_str().len() <= yearbook_formats::surt::MAX_URL_BYTES { Ok(url) } else { Err(NOT_ONE) }
}

/// https before http, and the name itself before its `www`.
fn guesses(typed: &str, secure: Url) -> Vec<Url> {
    let typed = typed.trim_start_matches("*.");
    let lacks_www =
        secure.domain().is_some_and(|name| psl::domain_str(name) == Some(name) && !name.starts_with("www."));
    let prefixes: &[&str] = if lacks_www { &["http://", "https://www.", "http://www."] } else { &["http://"] };
    let others = prefixes.iter().filter_map(|prefix| parse_typed_url(&format!("{prefix}{typed}")));
    [secure].into_iter().chain(others).collect()
}

/// What a sheet says of a seed in its other columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedColumns {
    /// Its first address.
    pub seed: Url,
    /// Each heading with its text.
    pub cells: Vec<(String, String)>,
}

/// A collection's seeds and scope lines, with the comments that they were read with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeedList {
    /// In the order of the list, without duplicates.
    pub entries: Vec<Entry>,
    /// From the sheets that it was read from. Its [text](Self::text) has them only as comments.
    pub columns: Vec<SeedColumns>,
    /// The list in its plain form. The rows of a sheet stand in it as comments.
    text: String,
}

impl SeedList {
    /// Reads an .xlsx workbook, or plain text or CSV in UTF-8 or, with a byte order mark, UTF-16.
    pub fn parse(bytes: &[u8]) -> Result<Self, BadSeed> {
        if bytes.len() > MAX_LIST_BYTES {
            return Err(BadSeed {
                line: 1,
                problem: format!("a seed list can have at most {} MB", MAX_LIST_BYTES / 1_000_000),
            });
        }
        let text = match workbook::is_an_office_file(bytes) {
            true => workbook::seed_sheet(bytes).map_err(|problem| BadSeed { line: 1, problem })?,
            false => encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"),
        };
        let sheet::Cells { addresses, is_a_sheet, columns } = sheet::cells(&text)?;
        let entry = |(line, cell): (usize, String)| match cell.contains(char::REPLACEMENT_CHARACTER) {
            true => Err(BadSeed {
                line,
                problem: "this is not UTF-8 text; save the list as UTF-8 text or as CSV UTF-8".into(),
            }),
            false => Entry::parse(&cell).map_err(|problem| BadSeed { line, problem }),
        };
        let entries = addresses.into_iter().map(entry).collect::<Result<Vec<_>, _>>()?;
        let mut list =
            Self { entries: Vec::new(), columns, text: text.lines().map(|row| format!("# {row}\n")).collect() };
        list.add(entries);
        if !is_a_sheet {
            list.text = text;
        }
        Ok(list)
    }

    /// Adds the entries that the list lacks, and returns whether there were any.
    pub fn add(&mut self, entries: impl IntoIterator<Item = Entry>) -> bool {
        let identity = |entry: &Entry| match &entry.meaning {
            Meaning::Seed(addresses, extent) => format!("{} {extent:?}", addresses[0]),
            _ => entry.line.clone(),
        };
        let mut known: HashSet<String> = self.entries.iter().map(identity).collect();
        let before = self.entries.len();
        for entry in entries.into_iter().filter(|entry| known.insert(identity(entry))) {
            let lead = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
            self.text += &format!("{lead}{}\n", entry.line);
            self.entries.push(entry);
        }
        self.entries.len() > before
    }

    /// The same for a whole list, whose comments come along. Returns whether any line was new.
    pub fn append(&mut self, mut other: Self) -> bool {
        self.columns.append(&mut other.columns);
        let (mut merged, known) = (self.clone(), self.text.lines().map(str::trim).collect::<HashSet<_>>());
        let new: Vec<&str> =
            other.text.trim().lines().filter(|line| line.trim().is_empty() || !known.contains(line.trim())).collect();
        if !merged.add(other.entries) && new.iter().all(|line| line.trim().is_empty()) {
            return false;
        }
        let text: String = self.text.lines().chain(new).map(|line| format!("{line}\n")).collect();
        // Two lists that are each plain could together read as a sheet.
        let columns = std::mem::take(&mut self.columns);
        let read = Self::parse(text.as_bytes()).ok().filter(|list| list.entries == merged.entries);
        *self = Self { columns, ..read.unwrap_or(merged) };
        true
    }

    /// The text to save, with the comments that the list was read with.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// `false` if it is empty, or has only `+` and `-` lines.
    pub fn has_seeds(&self) -> bool {
        self.entries.iter().any(Entry::is_seed)
    }

    /// Each seed's line and addresses.
    pub(crate) fn seeds(&self) -> impl Iterator<Item = (&str, &[Url])> {
        self.entries.iter().filter(|entry| entry.is_seed()).map(|entry| (entry.line.as_str(), entry.addresses()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(bytes: &[u8]) -> Result<Vec<String>, BadSeed> {
        Ok(SeedList::parse(bytes)?.seeds().map(|(_, addresses)| addresses[0].to_string()).collect())
    }

    #[test]
    fn a_list_gives_the_same_seeds_however_it_was_saved() {
        let wide: Vec<u8> = "\u{feff}Site\tURL\r\nMain\tcampus.test\r\nÉcole\técole.test/a\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let forms: [&[u8]; 13] = [
            "# ours\nhttps://campus.test/  # main\n\nhttps://xn--cole-9oa.test/a\n".as_bytes(),
            "\u{feff} HTTPS://CAMPUS.TEST \r\n\u{a0}École.test/a\r\ncampus.test/".as_bytes(),
            "campus.test\récole.test/a\r".as_bytes(),
            "Seeds for 2027\n\nURL\n\"campus.test\"\n\"école.test/a\"\n".as_bytes(),
            "Our sites;;\n;;\nName;Address;Owner\n\"Main; all\";campus.test;a@campus.test\n;;\nÉcole;école.test/a;\n"
                .as_bytes(),
            "https://campus.test/,Main\nhttps://école.test/a,School\n".as_bytes(),
            "campus.test,\nécole.test/a,\n".as_bytes(),
            "sep=;\n1;campus.test\n2;école.test/a\n".as_bytes(),
            "Seed URL,Replay\ncampus.test,https://old.test/1\nécole.test/a,https://old.test/2\n".as_bytes(),
            "Name,URL\n\"Main\nsite\",campus.test\n# later\nX,école.test/a\n".as_bytes(),
            b"Name,URL\n\xc9cole,campus.test\nB,xn--cole-9oa.test/a\n",
            "campus.test;\nécole.test/a,\n".as_bytes(),
            &wide,
        ];
        for form in forms {
            let expected = Ok(vec!["https://campus.test/".to_string(), "https://xn--cole-9oa.test/a".into()]);
            assert_eq!(starts(form), expected, "{}", String::from_utf8_lossy(form));
            assert_eq!(starts(SeedList::parse(form).unwrap().text().as_bytes()), expected);
        }
    }

    #[test]
    fn a_scope_is_read_from_a_line_or_a_column() {
        for form in [
            "a.test/x scope=page\nb.test scope=links # nightly\nc.test/?scope=page\n",
            "a.test/x\tScope = Page\nb.test  scope=\"links\"\nc.test/?scope=page scope=site\n",
            "a.test/x,scope=page\nb.test,scope=links\nc.test/?scope=page,\n",
            "Our sites;;\nName;URL;Scope\nA;a.test/x;page\nB;b.test; One Page Plus\nC;c.test/?scope=page;\n",
            "SCOPE,Address\nscope=page,a.test/x\nlinks,b.test\n,c.test/?scope=page\n",
        ] {
            let list = SeedList::parse(form.as_bytes()).unwrap();
            for list in [SeedList::parse(list.text().as_bytes()).unwrap(), list] {
                let read = list.entries.iter().map(|entry| match &entry.meaning {
                    Meaning::Seed(addresses, extent) => format!("{} {extent:?}", addresses[0]),
                    other => panic!("{other:?}"),
                });
                let expected = ["https://a.test/x Page", "https://b.test/ Links", "https://c.test/?scope=page Site"];
                assert_eq!(read.collect::<Vec<_>>(), expected, "{form}");
            }
        }
    }

    #[test]
    fn commas_in_urls_and_surts_do_not_make_a_sheet() {
        assert_eq!(
            starts(b"https://campus.test/a,b\nother.test\n+http://(test,campus,\n").unwrap(),
            ["https://campus.test/a,b", "https://other.test/"]
        );
    }

    #[test]
    fn lines_that_were_added_below_a_sheet_are_read_whole() {
        let list = SeedList::parse(
            b"Dept,Site\n#1 Lab,a.test\nB,b.test\nC,c.test\n-b.test/private\n-http://(test,c,old,)/x\n",
        )
        .unwrap();
        let lines: Vec<&str> = list.entries.iter().map(|entry| entry.line.as_str()).collect();
        assert_eq!(lines, ["a.test", "b.test", "c.test", "-b.test/private", "-http://(test,c,old,)/x"]);
    }

    #[test]
    fn a_wrong_line_is_named() {
        for (list, line, says) in [
            (&b"campus.test\n\nhtp://campus.test\n"[..], 3, "\"htp://campus.test\" is not a web address"),
            (b"ftp://campus.test\ncampus.test", 1, "is not a web address"),
            (b"campus.test\nwww,campus,test", 2, "is not a web address"),
            (b"campus.test\nphysics", 2, "is not a web address"),
            (b"intranet\ncampus.test", 1, "is not a web address"),
            (b"a.test; b.test\nc.test\nd.test", 1, "columns 1 and 2"),
            (b"physics", 1, "is not a web address"),
            (b"http//campus.test", 1, "is not a web address"),
            (b"https://a.test/ https://b.test/", 1, "has a space in it"),
            (b"https://me:secret@campus.test/", 1, "has a user name"),
            (b"Name,URL\nA,campus.test\nB,none yet\n", 3, "\"none yet\""),
            (b"Name,URL\nA,htp://a.test\nB,campus.test\n", 2, "htp://a.test"),
            (b"Name,URL,Old URL\nA,a.test,b.test\nB,,c.test\nC,htp:/oops,\n", 2, "columns 2 and 3"),
            (b"campus.test\n-campus.test/*/print", 2, "only at its end"),
            (b"a.test,b.test\nc.test,d.test\n", 1, "columns 1 and 2"),
            (b"a.test scope=pages\nb.test", 1, "has the scope \"pages\""),
            (b"URL,Scope\na.test,page\nb.test,all of it\n", 3, "has the scope \"all of it\""),
            (b"URL,Scope\na.test scope=links,page\n", 2, "has more than one scope"),
            (b"a.test\n-a.test/x scope=page", 2, "cannot have a scope"),
            (b"campus.test/\xe9cole", 1, "not UTF-8"),
        ] {
            let error = starts(list).unwrap_err();
            assert!(
                error.line == line && error.problem.contains(says),
                "{error} for {}",
                String::from_utf8_lossy(list)
            );
        }
    }

    #[test]
    fn adding_keeps_comments_and_skips_what_is_there() {
        let mut list = SeedList::parse(b"# ours\ncampus.test").unwrap();
        assert!(!list.add([Entry::parse("https://campus.test/").unwrap()]));
        assert!(list.add([Entry::parse("other.test").unwrap()]));
        assert_eq!(list.text(), "# ours\ncampus.test\nother.test\n");
    }
}
