//! Takes in a body, within the limits on time, size and bandwidth.

use std::io::{self, Write};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::{Instant, timeout_at};
use yearbook_archive::store::exchange::Truncation;
use yearbook_archive::store::spool::Spool;
use yearbook_formats::http::Head;

use super::politeness::Politeness;
use super::{FetchError, errors};
use crate::model::host_policy::HostPolicy;

pub enum Source {
    Client(reqwest::Response),
    Plain(Box<dyn AsyncRead + Send + Unpin>),
}

impl Source {
    /// Replaces `piece` with the next bytes, of which there are none at the end.
    async fn next(&mut self, piece: &mut Vec<u8>) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        piece.clear();
        match self {
            Self::Client(response) => piece.extend_from_slice(&response.chunk().await?.unwrap_or_default()),
            Self::Plain(stream) => drop(stream.read_buf(piece).await?),
        }
        Ok(())
    }
}

pub struct Limits<'a> {
    pub policy: &'a HostPolicy,
    pub deadline: Instant,
    pub bandwidth: Option<(&'a Politeness, u64)>,
}

#[derive(Default)]
pub struct BodyEnd {
    pub truncation: Option<Truncation>,
    /// The body ended early, and another attempt might get all of it.
    pub cut_short: bool,
    /// How long the bandwidth cap held it up.
    pub throttled: Duration,
}

pub async fn receive(
    mut source: Source,
    head: &Head,
    limits: Limits<'_>,
    spool: &mut Spool,
) -> Result<BodyEnd, FetchError> {
    let is_plain = matches!(source, Source::Plain(_));
    let is_http2 = matches!(&source, Source::Client(response) if response.version() == reqwest::Version::HTTP_2);
    let stated: Option<u64> = match head.fields.list("Content-Length").as_slice() {
        [first, rest @ ..] if !head.is_chunked() && rest.iter().all(|other| other == first) => first.parse().ok(),
        _ => None,
    };
    let (mut piece, mut throttled) = (Vec::with_capacity(if is_plain { 64 << 10 } else { 0 }), Duration::ZERO);
    let (truncation, cut_short) = loop {
        let deadline = limits.deadline + throttled;
        if is_plain && stated.is_some_and(|length| spool.length() >= length) {
            break (None, false);
        }
        // A timeout is noticed only while waiting, and a fast endless body never makes one wait.
        if Instant::now() > deadline {
            break (Some(Truncation::Time), false);
        }
        match timeout_at(deadline.min(Instant::now() + limits.policy.idle_timeout), source.next(&mut piece)).await {
            Err(_) => break (Some(Truncation::Time), Instant::now() < deadline),
            Ok(Err(error)) if !is_plain && head.is_chunked() && errors::is_malformed_chunk(&*error) => {
                return Err(FetchError::Malformed);
            }
            // Such a body ends with the connection, and many servers do not close TLS first.
            Ok(Err(error))
                if stated.is_none()
                    && !is_http2
                    && (is_plain || !head.is_chunked())
                    && errors::is_unexpected_eof(&*error) =>
            {
                break (None, false);
            }
            Ok(Err(_)) => break (Some(Truncation::Disconnect), true),
            Ok(Ok(())) if piece.is_empty() && is_plain && stated.is_some() && head.status != 304 => {
                break (Some(Truncation::Disconnect), true);
            }
            Ok(Ok(())) if piece.is_empty() => break (None, false),
            Ok(Ok(())) => {}
        }
        let room = usize::try_from(limits.policy.max_size - spool.length()).unwrap_or(usize::MAX);
        spool.write_all(&piece[..piece.len().min(room)]).map_err(|cause| FetchError::Spool(cause, spool.length()))?;
        if piece.len() > room {
            break (Some(Truncation::Length), false);
        }
        if let Some((politeness, cap)) = limits.bandwidth {
            let began = Instant::now();
            politeness.throttle(cap, piece.len()).await;
            throttled += began.elapsed();
        }
    };
    Ok(BodyEnd { truncation, cut_short, throttled })
}

/// Takes any chunk framing off a body that came over a bare socket. Only the framing shows whether that was cut short.
pub fn unchunked(framed: Spool, mut plain: Spool, end: &mut BodyEnd) -> io::Result<Spool> {
    let mut framed = framed.finish();
    let mut body = yearbook_formats::http::unchunk(io::BufReader::new(framed.reader()?));
    io::copy(&mut body, &mut plain)?;
    if body.is_cut_short() && end.truncation.is_none() {
        (end.truncation, end.cut_short) = (Some(Truncation::Disconnect), true);
    }
    Ok(plain)
}
