//! Rich Text Format. Its bytes are in the code page of the font that they are set in.

mod rows;

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};
use rtf_grimoire::tokenizer::{Token, read_token};
use yearbook_formats::media::FileType;

use super::Purpose;
use super::child::{Outcome, Output, Part, damaged};
use crate::text::Metadata;
use rows::Rows;

/// Groups that hold no words for a reader. So do most that start with `\*`.
const UNSEEN: [&str; 9] =
    ["fonttbl", "colortbl", "stylesheet", "info", "pict", "object", "fldinst", "listtable", "revtbl"];
const PROPERTIES: [&str; 7] = ["title", "author", "subject", "doccomm", "keywords", "creatim", "revtim"];
/// The code page for each `\fcharset`.
const CHARSETS: [(i32, u16); 14] = [
    (77, 10000),
    (128, 932),
    (129, 949),
    (134, 936),
    (136, 950),
    (161, 1253),
    (162, 1254),
    (163, 1258),
    (177, 1255),
    (178, 1256),
    (186, 1257),
    (204, 1251),
    (222, 874),
    (238, 1250),
];

/// Where a group's text goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Body,
    Property(&'static str),
    Nowhere,
}

#[derive(Clone, Copy)]
struct Group {
    destination: Destination,
    font: i32,
    /// How many characters follow each `\u` for readers that know no Unicode.
    fallback: usize,
}

struct Reader {
    group: Group,
    outer: Vec<Group>,
    charset: &'static Encoding,
    default_font: i32,
    fonts: HashMap<i32, &'static Encoding>,
    /// Not yet decoded: a character can take several escapes.
    bytes: Vec<u8>,
    to_skip: usize,
    texts: HashMap<Destination, Vec<u16>>,
    rows: Rows,
}

pub fn read(rtf: &[u8], purpose: Purpose, output: &mut Output) -> Outcome {
    output.send(&Part::Type(FileType::Word))?;
    let (text, error) = parse(rtf, purpose);
    let [title, author, subject, comment, keywords, created, modified] =
        PROPERTIES.map(|name| text(Destination::Property(name)));
    output.metadata(Metadata {
        title,
        author,
        description: format!("{subject} {comment}"),
        keywords,
        created,
        modified,
        pixels: None,
    })?;
    match purpose {
        Purpose::Index => output.words(&text(Destination::Body))?,
        Purpose::Display => output.words_with_cells(text(Destination::Body))?,
    }
    error.map_or(Ok(()), |offset| Err(damaged(format!("byte {offset} is not RTF")).into()))
}

/// The text of each destination, and where reading stopped if that was early.
fn parse(rtf: &[u8], purpose: Purpose) -> (impl Fn(Destination) -> String + use<>, Option<usize>) {
    let mut reader = Reader {
        group: Group { destination: Destination::Body, font: 0, fallback: 1 },
        outer: Vec::new(),
        charset: WINDOWS_1252,
        default_font: 0,
        fonts: HashMap::new(),
        bytes: Vec::new(),
        to_skip: 0,
        texts: HashMap::new(),
        rows: Rows::default(),
    };
    let mut rest = &rtf[rtf.iter().position(|&byte| byte == b'{').unwrap_or_default()..];
    while let Ok((after, token)) = read_token(rest) {
        reader.take(token);
        rest = if reader.outer.is_empty() { &[] } else { after };
    }
    reader.write("");
    let text = move |destination| {
        let units = reader.texts.get(&destination).map_or(&[][..], Vec::as_slice);
        match (destination, purpose) {
            (Destination::Body, Purpose::Display) => reader.rows.lay_out(units),
            _ => String::from_utf16_lossy(units),
        }
    };
    (text, (!rest.is_empty()).then(|| rtf.len() - rest.len()))
}

impl Reader {
    fn take(&mut self, token: Token) {
        match token {
            Token::Text(bytes) => self.take_bytes(&bytes),
            Token::ControlWord { name, arg } if name == "'" => self.take_bytes(&[arg.unwrap_or_default() as u8]),
            Token::ControlWord { name, arg } => self.control(&name, arg),
            Token::ControlSymbol(symbol @ ('\\' | '{' | '}')) => self.take_bytes(&[symbol as u8]),
            Token::ControlSymbol('*') => self.go_to(Destination::Nowhere),
            Token::ControlSymbol('~' | '\n' | '\r') => self.write(" "),
            Token::ControlSymbol('_') => self.write("-"),
            Token::StartGroup => {
                self.write("");
                self.outer.push(self.group);
            }
            Token::EndGroup => {
                self.write("");
                (self.group, self.to_skip) = (self.outer.pop().unwrap_or(self.group), 0);
            }
            _ => {}
        }
    }

    fn control(&mut self, name: &str, argument: Option<i32>) {
        self.write("");
        let number = argument.unwrap_or_default();
        let encoding = |page| codepage::to_encoding(page);
        match name {
            "par" | "line" | "cell" | "row" | "sect" | "page" | "column" | "nestcell" => self.write("\n"),
            "tab" | "emspace" | "enspace" | "bullet" => self.write(" "),
            "lquote" | "rquote" => self.write("’"),
            "ldblquote" | "rdblquote" => self.write("\""),
            "endash" | "emdash" => self.write("–"),
            "footnote" | "shptxt" | "header" | "footer" => {
                self.go_to(Destination::Body);
                self.write("\n");
            }
            "u" => {
                self.texts.entry(self.group.destination).or_default().push(number as u16);
                self.to_skip = self.group.fallback;
            }
            "uc" => self.group.fallback = number.clamp(0, 8) as usize,
            "ansicpg" => self.charset = encoding(number as u16).unwrap_or(self.charset),
            "deff" => (self.default_font, self.group.font) = (number, number),
            "plain" => self.group.font = self.default_font,
            "f" => self.group.font = number,
            "fcharset" => {
                let page =
                    CHARSETS.iter().find(|(charset, _)| *charset == number).and_then(|&(_, page)| encoding(page));
                self.fonts.extend(page.map(|page| (self.group.font, page)));
            }
            "yr" => self.write(&number.to_string()),
            "mo" | "dy" => self.write(&format!("-{number:02}")),
            "deleted" if argument != Some(0) => self.go_to(Destination::Nowhere),
            _ if UNSEEN.contains(&name) => self.go_to(Destination::Nowhere),
            _ => {
                if let Some(property) = PROPERTIES.into_iter().find(|property| *property == name) {
                    // One with letters beyond the code page comes twice, the second time in Unicode.
                    self.texts.remove(&Destination::Property(property));
                    self.go_to(Destination::Property(property));
                }
            }
        }
        if self.group.destination == Destination::Body {
            self.rows.control(name, self.texts.get(&Destination::Body).map_or(0, Vec::len));
        }
    }

    fn go_to(&mut self, destination: Destination) {
        self.write("");
        self.group.destination = destination;
    }

    fn take_bytes(&mut self, bytes: &[u8]) {
        let skipped = self.to_skip.min(bytes.len());
        self.to_skip -= skipped;
        if self.group.destination != Destination::Nowhere {
            self.bytes.extend(&bytes[skipped..]);
        }
    }

    /// Writes the bytes that were held back, and then `text`.
    fn write(&mut self, text: &str) {
        if !self.bytes.is_empty() || !text.is_empty() {
            let charset = self.fonts.get(&self.group.font).unwrap_or(&self.charset);
            let held = charset.decode_without_bom_handling(&self.bytes).0;
            self.texts
                .entry(self.group.destination)
                .or_default()
                .extend(held.encode_utf16().chain(text.encode_utf16()));
            self.bytes.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_is_decoded_in_the_code_page_of_its_font() {
        let rtf =
            br"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset161 Arial Greek;}{\f2\fcharset128 Mincho;}}
            {\info{\title R\'e8gles}{\creatim\yr2019\mo3\dy4\hr9}}{\*\generator Writer}{\pict ffd8}";
        let body = br"caf\'e9 {\f1 \'ed\'e1\'e9}\par{\f2 \'91\'e5}\u-10179?\u-8704?{\uc2\u1076\'3f\'3f}a\{\cell sab{\b batical}{\*\footnote note}}";
        let (text, error) = parse(&[&rtf[..], body].concat(), Purpose::Index);
        assert_eq!((text(Destination::Body).trim(), error), ("café ναι\n大😀дa{\nsabbatical\nnote", None));
        assert_eq!(["title", "creatim"].map(|name| text(Destination::Property(name))), ["Règles", "2019-03-04"]);
    }
}
