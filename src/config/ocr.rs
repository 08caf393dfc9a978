//! `[ocr]`: whether scans are read, and in which languages.

use serde::Deserialize;
use toml::Spanned;

use super::SettingError;

#[derive(Clone, Debug, PartialEq)]
pub struct OcrSettings {
    pub enabled: bool,
    /// As Tesseract names them. None means those that are installed.
    pub languages: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    enabled: Option<bool>,
    #[serde(default)]
    languages: Vec<Spanned<String>>,
}

impl Section {
    /// Whether a language is installed is left to `status`, so that removing a package never stops the archive.
    pub(super) fn validated(self) -> Result<OcrSettings, SettingError> {
        let is_a_name =
            |name: &str| name.len() > 2 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_/".contains(c));
        if let Some(wrong) = self.languages.iter().find(|name| !is_a_name(name.as_ref())) {
            let problem = "expected a language as tesseract --list-langs names it, such as \"eng\" or \"chi_sim\"";
            return Err(SettingError::at(wrong, problem));
        }
        let languages = self.languages.into_iter().map(Spanned::into_inner).collect();
        Ok(OcrSettings { enabled: self.enabled.unwrap_or(true), languages })
    }
}
