//! `Range` requests. A player requests one range at a time, and any other request gets the whole payload.

use std::ops::Range;

use axum::http::{HeaderMap, header};

/// What a request selects of a payload.
pub enum ByteRange {
    Whole,
    Part(Range<u64>),
    Unsatisfiable,
}

/// Reads `Range` and `If-Range`, for a payload with this size and ETag.
pub fn requested(request: &HeaderMap, size: u64, tag: &str) -> ByteRange {
    let is_current = request.get(header::IF_RANGE).is_none_or(|condition| condition == tag);
    let bounds = request
        .get(header::RANGE)
        .filter(|_| is_current)
        .and_then(|range| range.to_str().ok()?.trim().strip_prefix("bytes=")?.split_once('-'));
    let part = match bounds.map(|(first, last)| (first.trim(), last.trim())) {
        Some(("", count)) => count.parse().ok().map(|count| size.saturating_sub(count)..size),
        Some((first, "")) => first.parse().ok().map(|first| first..size),
        Some((first, last)) => first
            .parse()
            .ok()
            .zip(last.parse::<u64>().ok())
            .filter(|(first, last)| first <= last)
            .map(|(first, last)| first..size.min(last.saturating_add(1))),
        None => None,
    };
    part.map_or(ByteRange::Whole, |part| if part.is_empty() { ByteRange::Unsatisfiable } else { ByteRange::Part(part) })
}
