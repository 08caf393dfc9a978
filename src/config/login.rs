//! `[host."NAME".login]`

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use url::{Host, Url};
use yearbook_crawler::model::login::{Account, Login};

use super::SettingError;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a section with url, username and password, or with cookie_file")]
pub struct LoginSection {
    url: Option<Spanned<String>>,
    username: Option<String>,
    /// Read as any value, so that no error about its type quotes it.
    password: Option<toml::Value>,
    cookie_file: Option<Spanned<PathBuf>>,
}

/// `cookie_file` is relative to `folder`.
pub fn read(section: &Spanned<LoginSection>, folder: &Path) -> Result<Login, SettingError> {
    match section.as_ref() {
        LoginSection { url: None, username: None, password: None, cookie_file: Some(file) } => {
            Ok(Login::CookieFile(folder.join(file.as_ref())))
        }
        LoginSection { url: Some(url), username: Some(username), password: Some(password), cookie_file: None } => {
            let password = password.as_str().filter(|own| !own.is_empty() && !username.trim().is_empty());
            let password = password.ok_or_else(|| {
                SettingError::at(section, "the login's username and password must be text in quotes, and not empty")
            })?;
            Ok(Login::Form(Account {
                url: form_page(url)?,
                username: username.trim().into(),
                password: password.into(),
            }))
        }
        _ => Err(SettingError::at(section, "a login needs url, username and password, or else only cookie_file")),
    }
}

/// What goes to this very machine needs no encryption.
fn form_page(typed: &Spanned<String>) -> Result<Url, SettingError> {
    let is_safe = |url: &Url| match (url.scheme(), url.host()) {
        ("https", Some(_)) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    };
    let problem = "the login's url must start with https://, since a password is sent only over TLS";
    Url::parse(typed.as_ref().trim()).ok().filter(is_safe).ok_or_else(|| SettingError::at(typed, problem))
}
