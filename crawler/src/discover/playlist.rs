//! The files in an HLS, M3U, PLS or RealAudio playlist.

use yearbook_extract::markup::Base;

use super::Discovery;
use crate::model::candidate::Hop;

pub fn read(playlist: &str, base: &Base, found: &mut Discovery) {
    let is_pls = playlist.trim_start().starts_with("[playlist]");
    for line in playlist.lines().map(str::trim) {
        let reference = match line.starts_with('#') {
            _ if is_pls => line.split_once('=').filter(|(key, _)| key.starts_with("File")).map(|(_, file)| file),
            true => line.split_once("URI=\"").and_then(|(_, rest)| rest.split('"').next()),
            false => Some(line).filter(|line| !line.contains(['<', '\0'])),
        };
        found.resolve(base, reference.unwrap_or_default(), Hop::Embed);
    }
}
