//! The request for a timestamp, and what is checked of the reply. Whether to trust its signer is the reader's choice.

use anyhow::{Context, bail, ensure};
use data_encoding::HEXLOWER;
use openssl::cms::{CMSOptions, CmsContentInfo};
use yasna::models::ObjectIdentifier;
use yearbook_formats::time::{Period, Timestamp};

const SHA_256: [u64; 9] = [2, 16, 840, 1, 101, 3, 4, 2, 1];
/// The highest status under which a timestamp is granted.
const GRANTED_WITH_CHANGES: u8 = 1;

/// What a reply attests.
pub struct Attested {
    /// In hexadecimal.
    pub hash: String,
    pub time: Timestamp,
    /// The fields after the time, in DER. The nonce is among them.
    rest: Vec<Vec<u8>>,
}

/// It asks for the authority's certificate too, so that the reply can be checked with only its root.
pub fn request(hash: &str, nonce: u64) -> Vec<u8> {
    yasna::construct_der(|request| {
        request.write_sequence(|request| {
            request.next().write_u8(1);
            request.next().write_sequence(|imprint| {
                imprint.next().write_sequence(|algorithm| {
                    algorithm.next().write_oid(&ObjectIdentifier::from_slice(&SHA_256));
                    algorithm.next().write_null();
                });
                imprint.next().write_bytes(&HEXLOWER.decode(hash.as_bytes()).unwrap_or_default());
            });
            request.next().write_u64(nonce);
            request.next().write_bool(true);
        });
    })
}

fn fields(sequence: &[u8]) -> anyhow::Result<Vec<Vec<u8>>> {
    let fields = yasna::parse_ber(sequence, |own| own.collect_sequence_of(|field| field.read_der()));
    fields.ok().filter(|own| !own.is_empty()).context("it is no RFC 3161 reply")
}

/// Fails unless the timestamp is granted, and its signature fits the certificate that it carries.
pub fn read(reply: &[u8]) -> anyhow::Result<Attested> {
    let reply = fields(reply)?;
    let status = fields(&reply[0])?;
    let (code, token) = (yasna::parse_ber(&status[0], |own| own.read_u8())?, reply.get(1));
    let Some(token) = token.filter(|_| code <= GRANTED_WITH_CHANGES) else {
        let texts = |own| yasna::parse_ber(own, |own| own.collect_sequence_of(|text| text.read_utf8string())).ok();
        let reason = status.get(1).and_then(|own| texts(own)).unwrap_or_default().join(" ");
        bail!("it refuses the request, with status {code}: {:?}", reason.chars().take(200).collect::<String>());
    };
    let mut signed = Vec::new();
    CmsContentInfo::from_der(token)
        .and_then(|mut own| own.verify(None, None, None, Some(&mut signed), CMSOptions::NO_SIGNER_CERT_VERIFY))
        .ok()
        .context("its signature is not valid")?;
    let signed = fields(&signed)?;
    let [_, _, imprint, _, time, rest @ ..] = &signed[..] else { bail!("its timestamp is incomplete") };
    let hash = yasna::parse_ber(fields(imprint)?.last().map_or(&[], Vec::as_slice), |own| own.read_bytes())?;
    let time = yasna::parse_ber(time, |own| own.read_tagged_der())?;
    let time = Period::named(str::from_utf8(time.value().get(..14).unwrap_or_default())?)?.from;
    Ok(Attested { hash: HEXLOWER.encode(&hash), time, rest: rest.into() })
}

impl Attested {
    /// Fails unless it answers just this request.
    pub fn check_answers(&self, hash: &str, nonce: u64) -> anyhow::Result<()> {
        let has_the_nonce = self.rest.contains(&yasna::construct_der(|own| own.write_u64(nonce)));
        ensure!(self.hash == hash && has_the_nonce, "its timestamp is for another request");
        Ok(())
    }
}
