//! Materialises revisits: writes one again, for a file that will not hold its original: as a response, or pointing at another record.

use std::io::{self, Read, Seek, Write};

use yearbook_formats::digest::sha1_of;
use yearbook_formats::http::Fields;
use yearbook_formats::warc::{Header, field, write_member};

use super::posts::SentPost;
use super::records::Records;
use crate::store::capture::{Capture, Location};
use crate::store::exchange::{original_uri, write_bare_post};
use crate::store::payload::{Message, Stored};
use crate::store::transcripts::{self, Reading};

/// All that a revisit says of its original and of its own block.
const REPLACED_FIELDS: [&str; 9] = [
    field::PROFILE,
    field::REFERS_TO,
    field::REFERS_TO_TARGET_URI,
    field::REFERS_TO_DATE,
    "WARC-Refers-To-Filename",
    "WARC-Refers-To-File-Offset",
    field::TRUNCATED,
    field::BLOCK_DIGEST,
    field::PAYLOAD_DIGEST,
];

/// How a revisit names a response.
#[derive(Clone, Debug)]
pub struct Pointer(Fields);

impl Pointer {
    /// Other programs find the response by `digest`, so it must be as the response states it.
    pub fn to(response: &Header, digest: &str) -> Self {
        let mut fields = Fields::default();
        fields.push(field::PAYLOAD_DIGEST, digest);
        fields.push(field::REFERS_TO, response.fields.bytes(field::RECORD_ID).unwrap_or_default());
        fields.push(field::REFERS_TO_TARGET_URI, original_uri(response).unwrap_or_default());
        fields.push(field::REFERS_TO_DATE, response.fields.bytes(field::DATE).unwrap_or_default());
        Self(fields)
    }
}

pub fn digest_label(capture: &Capture) -> String {
    capture.digest.map(|digest| digest.to_string()).unwrap_or_default()
}

/// The header under which a capture is written again. A joined file is a new record, so it gets an id of its own.
pub fn header_of(records: &Records, capture: &Capture) -> io::Result<Header> {
    let mut header = records.header(capture).map_err(io::Error::other)?;
    if capture.is_joined() {
        let name = header.fields.get(field::RECORD_ID).unwrap_or_default().into_owned() + &digest_label(capture);
        let hash = sha1_of(name.as_bytes())?.0;
        let id = uuid::Builder::from_sha1_bytes(std::array::from_fn(|byte| hash[byte])).into_uuid();
        header.fields.set(field::RECORD_ID, format!("<{}>", id.urn()));
        // The address of one piece would make all of them public.
        if !capture.is_public {
            header.fields.remove(field::ADDRESS);
        }
    }
    Ok(header)
}

/// Under its own id and its own head, with its original's payload. That is read whole before anything is written.
pub fn as_response(records: &Records, revisit: &Capture, out: impl Write) -> io::Result<()> {
    response_under(header_of(records, revisit)?, records, revisit, out)
}

/// The answer to a POST as a response, and then its request. Other programs cannot follow a revisit of a POST, and
/// some have put the secrets of its body in its header.
/// Returns the length of the response.
pub fn as_exchange(
    records: &Records,
    capture: &Capture,
    sent: &SentPost,
    mut out: impl Write + Seek,
) -> io::Result<u64> {
    let mut header = header_of(records, capture)?;
    header.fields.set(field::TARGET_URI, sent.url.as_str());
    header.fields.set(field::LOOKUP_URI, &*capture.url);
    [field::PYWB_URI, field::CONCURRENT_TO].iter().for_each(|name| header.fields.remove(name));
    let id = header.fields.get(field::RECORD_ID).unwrap_or_default().into_owned();
    response_under(header, records, capture, &mut out)?;
    let length = out.stream_position()?;
    write_bare_post((&sent.url, capture.time), id.as_bytes(), &sent.content_type, &sent.body, &mut out)?;
    Ok(length)
}

fn response_under(header: Header, records: &Records, revisit: &Capture, out: impl Write) -> io::Result<()> {
    let open = || {
        let Message { head, payload } = records.open(revisit).map_err(io::Error::other)?;
        let head = head.above_a_body_of(revisit.size);
        io::Result::Ok((head.len() as u64 + revisit.size, io::Cursor::new(head).chain(payload)))
    };
    let cut_short = header.fields.get(field::TRUNCATED).filter(|_| revisit.truncated).map(String::from);
    let mut header = bare(header);
    cut_short.into_iter().for_each(|reason| header.fields.push(field::TRUNCATED, reason));
    header.fields.set(field::TYPE, "response");
    header.fields.push(field::PAYLOAD_DIGEST, digest_label(revisit));
    header.fields.push(field::BLOCK_DIGEST, sha1_of(open()?.1)?.to_string());
    let (length, block) = open()?;
    write(header, length, block, out)
}

/// With no pointer, it keeps only its digest.
pub fn pointing_at(
    records: &Records,
    revisit: &Capture,
    original: Option<&Pointer>,
    out: impl Write,
) -> io::Result<()> {
    let Stored { header, head, .. } = records.stored(&revisit.location).map_err(io::Error::other)?;
    let (mut header, block) = (bare(header), head.as_ref().map(|head| head.to_bytes()).unwrap_or_default());
    header.fields.push(field::PROFILE, if head.is_some() { field::IDENTICAL_PAYLOAD } else { field::NOT_MODIFIED });
    match original {
        Some(Pointer(fields)) => fields.iter().for_each(|(name, value)| header.fields.push(name, value)),
        None => header.fields.push(field::PAYLOAD_DIGEST, digest_label(revisit)),
    }
    header.fields.push(field::BLOCK_DIGEST, sha1_of(&block[..])?.to_string());
    write(header, block.len() as u64, &block[..], out)
}

/// Writes a transcript for a file in which it is to refer to this capture of its payload, and may name no other.
pub fn transcript_for(
    records: &Records,
    capture: &Capture,
    location: &Location,
    mut out: impl Write,
) -> io::Result<()> {
    let (own, transcript) = transcripts::read(&records.folder, location).map_err(io::Error::other)?;
    let (header, reading) = (header_of(records, capture)?, Reading::of(&own, false).ok_or(io::ErrorKind::InvalidData)?);
    let is_its_own = own.fields.bytes(field::REFERS_TO) == header.fields.bytes(field::RECORD_ID)
        && own.refers_to().is_some_and(|(url, time)| (url.as_str(), time) == (&*capture.url, capture.time));
    if is_its_own {
        records.copy_from(location, &mut out).map_err(io::Error::other)?.map(drop)
    } else {
        transcripts::write(&header, reading, None, &transcript, &mut out)
    }
}

fn bare(mut header: Header) -> Header {
    REPLACED_FIELDS.iter().for_each(|name| header.fields.remove(name));
    header
}

fn write(mut header: Header, length: u64, block: impl Read, out: impl Write) -> io::Result<()> {
    header.fields.set(field::CONTENT_TYPE, "application/http; msgtype=response");
    header.fields.set(field::CONTENT_LENGTH, length.to_string());
    write_member(out, &header.to_bytes(), block)
}
