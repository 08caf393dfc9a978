//! Reads the cookies that a browser has exported, in Netscape's format.

use std::path::Path;

use url::Url;
use yearbook_formats::time::Timestamp;

use crate::fetch::cookies::jar::Cookie;

/// Those that have not expired. The error says what is wrong, and quotes nothing of the file.
pub fn read(path: &Path) -> Result<Vec<Cookie>, String> {
    let bytes = std::fs::read(path).map_err(|cause| format!("its cookie file cannot be read ({cause})"))?;
    let (text, mut cookies) = (encoding_rs::UTF_8.decode(&bytes).0, Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim_start().trim_start_matches("#HttpOnly_");
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let wrong = || format!("line {number} of its cookie file is not in Netscape's format, with 7 columns");
        let (set_cookie, source) = as_it_was_set(line).ok_or_else(wrong)?;
        cookies.extend(Cookie::parse(&set_cookie, &source.into(), number, false));
    }
    Ok(cookies)
}

/// A `Set-Cookie` line, and the URL that could have sent it.
fn as_it_was_set(line: &str) -> Option<(String, Url)> {
    // Pasting turns tabs into spaces.
    let columns: Vec<&str> =
        if line.contains('\t') { line.split('\t').collect() } else { line.split_whitespace().collect() };
    let [domain, with_subdomains, path, is_secure, expires, name, value @ ..] = &columns[..] else { return None };
    let (domain, expires) = (domain.trim_start_matches('.'), expires.parse::<f64>().ok()? as i64);
    let mut set_cookie = format!("{name}={}; Path={path}", value.join(" "));
    if with_subdomains.eq_ignore_ascii_case("true") {
        set_cookie += &format!("; Domain={domain}");
    }
    if is_secure.eq_ignore_ascii_case("true") {
        set_cookie += "; Secure";
    }
    if expires > 0 {
        set_cookie += &format!("; Max-Age={}", (expires - Timestamp::now().0).clamp(0, i32::MAX.into()));
    }
    Some((set_cookie, Url::parse(&format!("https://{domain}/")).ok()?))
}
