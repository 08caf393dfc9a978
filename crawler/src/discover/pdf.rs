//! The links in a PDF: its `/URI` actions, whether they stand in the file or in a compressed object stream.
//!
//! The file is scanned and never parsed, so its size and structure cannot cost more than one pass.

use std::io::{self, Read};
use std::sync::LazyLock;

use flate2::read::ZlibDecoder;
use regex::bytes::Regex;
use yearbook_extract::markup::{Base, MAX_MARKUP_BYTES};

use super::Discovery;
use crate::model::candidate::Hop;

const WINDOW_BYTES: u64 = 4 << 20;
/// Each window is read again from this far before its end, so that nothing is cut in two.
const OVERLAP_BYTES: usize = 1 << 20;
const MAX_SCANNED_BYTES: u64 = 1 << 30;

static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s-u)/URI\s*(?:\(((?:[^\\()]|\\.|\([^()]*\))*)\)|<([0-9A-Fa-f\s]*)>)").expect("the pattern is valid")
});
static OBJECT_STREAM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s-u)/ObjStm.*?stream\r?\n").expect("the pattern is valid"));

pub fn read(pdf: impl Read, base: &Base, found: &mut Discovery) -> io::Result<()> {
    let (mut pdf, mut window) = (pdf.take(MAX_SCANNED_BYTES), Vec::new());
    let mut inflatable = MAX_MARKUP_BYTES;
    loop {
        let ended = pdf.by_ref().take(WINDOW_BYTES).read_to_end(&mut window)? < WINDOW_BYTES as usize;
        actions(&window, base, found);
        for stream in OBJECT_STREAM.find_iter(&window) {
            let mut objects = Vec::new();
            // What was inflated before an error is still searched.
            let _ =
                ZlibDecoder::new(&window[stream.end()..]).take(WINDOW_BYTES.min(inflatable)).read_to_end(&mut objects);
            inflatable = inflatable.saturating_sub(objects.len().max(4096) as u64);
            if inflatable == 0 {
                break;
            }
            actions(&objects, base, found);
        }
        if ended {
            return Ok(());
        }
        window.drain(..window.len() - OVERLAP_BYTES);
    }
}

fn actions(bytes: &[u8], base: &Base, found: &mut Discovery) {
    for action in ACTION.captures_iter(bytes) {
        let string = action
            .get(1)
            .map(|literal| unescaped(literal.as_bytes()))
            .or_else(|| Some(from_hex(action.get(2)?.as_bytes())));
        let string = string.unwrap_or_default();
        let reference = encoding_rs::UTF_8.decode(&string).0;
        // An encrypted file's strings are noise, and authors leave the scheme off what they mean to be absolute.
        if !reference.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER) {
            let scheme = if reference.starts_with("www.") { "http://" } else { "" };
            found.resolve(
                base,
                &format!("{scheme}{reference}"),
                if reference.contains("://") { Hop::Link } else { Hop::Guess },
            );
        }
    }
}

fn unescaped(literal: &[u8]) -> Vec<u8> {
    let (mut out, mut bytes) = (Vec::new(), literal.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => out.push(byte),
            Some(first @ b'0'..=b'7') => {
                let more = std::iter::from_fn(|| bytes.next_if(|digit| matches!(digit, b'0'..=b'7'))).take(2);
                out.push(more.fold(first - b'0', |value, digit| value.wrapping_mul(8).wrapping_add(digit - b'0')));
            }
            Some(b'\r' | b'\n') => drop(bytes.next_if_eq(&b'\n')),
            Some(b'n' | b'r' | b't') => {}
            Some(other) => out.push(other),
        }
    }
    out
}

fn from_hex(text: &[u8]) -> Vec<u8> {
    let digits: Vec<u8> = text.iter().filter_map(|&byte| Some(char::from(byte).to_digit(16)? as u8)).collect();
    digits.chunks(2).map(|pair| pair[0] << 4 | pair.get(1).unwrap_or(&0)).collect()
}
