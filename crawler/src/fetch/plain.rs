//! HTTP/1.0 over a bare socket, for the servers whose responses the HTTP client refuses to read: a status line of their
//! own design, a length that is no number, chunks that are not chunks, or no head at all.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use yearbook_formats::http::Head;

use super::body::Source;
use super::socket::Stream;

const MAX_HEAD_BYTES: usize = 256 << 10;

/// Sends `request`, and reads the response as far as its body.
pub async fn send(mut stream: Stream, request: &[u8]) -> io::Result<(Head, Source)> {
    stream.write_all(request).await?;
    stream.flush().await?;

    let mut start = Vec::new();
    let ends_a_head = |start: &[u8]| {
        start.trim_ascii_start().windows(3).any(|bytes| matches!(bytes, [b'\n', b'\r', b'\n'] | [_, b'\n', b'\n']))
    };
    while !ends_a_head(&start) && start.len() < MAX_HEAD_BYTES {
        match stream.read_buf(&mut start).await {
            Ok(1..) => {}
            _ if start.is_empty() => return Err(io::ErrorKind::UnexpectedEof.into()),
            _ => break,
        }
    }
    let (head, body_start) = split(&start)?;
    Ok((head, Source::Plain(Box::new(io::Cursor::new(body_start).chain(stream)))))
}

/// The head, with a status line that other tools can read, and what came of the body with it.
fn split(start: &[u8]) -> io::Result<(Head, Vec<u8>)> {
    let trimmed = start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start();
    let renamed = [&b"ICY "[..], b"HTTP "]
        .iter()
        .find_map(|name| trimmed.strip_prefix(*name))
        .map(|rest| [b"HTTP/1.0 ", rest].concat());
    let mut rest = renamed.as_deref().unwrap_or(trimmed);
    let (head, rest) = Head::read(&mut rest)?.map_or((Head::implied(None), start), |head| (head, rest));
    let reason = reqwest::StatusCode::from_u16(head.status)
        .ok()
        .and_then(|status| status.canonical_reason())
        .unwrap_or("Unknown");
    Ok((Head { status_line: format!("HTTP/1.0 {} {reason}", head.status).into(), ..head }, rest.into()))
}
