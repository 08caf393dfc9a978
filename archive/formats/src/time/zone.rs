//! The time zone that this machine crawls in.

use std::path::Path;
use std::sync::LazyLock;

/// The zone of a capture that names none.
pub const DEFAULT_ZONE: &str = "UTC";

/// The IANA name of the zone in `TZ`, or else of the system's. It is UTC if that zone has no such name.
pub fn zone() -> String {
    static ZONE: LazyLock<Option<String>> =
        LazyLock::new(|| name_in(&std::env::var("TZ").or_else(|_| iana_time_zone::get_timezone()).ok()?));
    ZONE.clone().unwrap_or_else(|| DEFAULT_ZONE.into())
}

/// `TZ` can also hold the path of a zone's file, or a POSIX rule, which no browser takes.
fn name_in(setting: &str) -> Option<String> {
    let setting = setting.trim_start_matches(':');
    let file = Path::new(setting).is_absolute().then(|| std::fs::canonicalize(setting).ok()).flatten();
    let name = file.as_deref().and_then(Path::to_str).unwrap_or(setting).rsplit("zoneinfo/").next()?;
    let name = name.trim_start_matches("posix/");
    let is_a_name = name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte))
        && (name.contains('/') || Path::new("/usr/share/zoneinfo").join(name).is_file());
    is_a_name.then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_zones_name_is_taken() {
        for setting in ["Europe/Athens", ":Europe/Athens", "/opt/zoneinfo/Europe/Athens"] {
            assert_eq!(name_in(setting).as_deref(), Some("Europe/Athens"));
        }
        for setting in ["", "EET-2EEST,M3.5.0/3,M10.5.0/4", "JST-9", "/none", "A/b\r\nc: d"] {
            assert_eq!(name_in(setting), None);
        }
    }
}
