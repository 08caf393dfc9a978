//! `[retired."host"]`: a site that the archive serves in place of its server.

use serde::Deserialize;
use toml::Spanned;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Period;
use yearbook_search_ui::access::settings::Access;
use yearbook_search_ui::app::RetiredHost;

use super::SettingError;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a section such as [retired.\"old.example.edu\"]")]
pub struct Section {
    at: Option<Spanned<toml::Value>>,
    notice: Option<bool>,
}

impl Section {
    pub(super) fn validated(&self, host: &Spanned<String>, access: &Access) -> Result<RetiredHost, SettingError> {
        let root = parse_typed_url(host.as_ref())
            .filter(|url| url.path() == "/" && url.query().is_none() && !url.as_str().contains('*'));
        let root =
            root.ok_or_else(|| SettingError::at(host, "expected one host's name, such as \"old.example.edu\""))?;
        let name = |url: &url::Url| url.host_str().map(|own| own.trim_start_matches("www.").to_string());
        if access.public_url.iter().chain(&access.replay_url).any(|own| name(own) == name(&root)) {
            return Err(SettingError::at(host, "this is the archive's own name, so it cannot be a retired host"));
        }
        // People write a year or a day without quotes too.
        let date = self.at.as_ref().map(|at| {
            let text = match at.as_ref() {
                toml::Value::String(text) => text.clone(),
                toml::Value::Integer(year) => year.to_string(),
                toml::Value::Datetime(date) => date.to_string(),
                _ => return Err(SettingError::at(at, "expected a date, such as \"2027-06\"")),
            };
            Period::named(&text).map_err(|error| SettingError::at(at, error.to_string()))
        });
        Ok(RetiredHost::new(root, date.transpose()?, self.notice.unwrap_or(true)))
    }
}
