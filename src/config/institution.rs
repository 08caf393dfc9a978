//! `[institution]`: whose archive it is.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use yearbook_formats::media::image_media_type;
use yearbook_search_ui::layout::brand::{Brand, Logo};

use super::SettingError;
use super::values::Paint;

const MAX_LOGO_BYTES: u64 = 1_000_000;
const MAX_NAME_CHARS: usize = 100;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    name: Option<Spanned<String>>,
    logo: Option<Spanned<PathBuf>>,
    #[serde(alias = "color")]
    colour: Option<Paint>,
}

impl Section {
    pub fn validated(self, folder: &Path) -> Result<Brand, SettingError> {
        let is_unfit = |name: &str| name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control);
        if let Some(name) = self.name.as_ref().filter(|name| is_unfit(name.as_ref())) {
            return Err(SettingError::at(name, format!("a name is one line of at most {MAX_NAME_CHARS} characters")));
        }
        let logo = self.logo.map(|file| {
            let path = folder.join(file.as_ref());
            read_logo(&path).map_err(|problem| SettingError::at(&file, format!("{}: {problem}", path.display())))
        });
        Ok(Brand {
            name: self.name.map(|name| name.as_ref().trim().to_string()).filter(|name| !name.is_empty()),
            logo: logo.transpose()?,
            colour: self.colour.map(|paint| paint.0).unwrap_or_default(),
            is_sample: false,
        })
    }
}

fn read_logo(path: &Path) -> Result<Logo, String> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let media_type = image_media_type(&extension).ok_or("a logo's name must end in .svg, .png, .jpg, .webp or .gif")?;
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_LOGO_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| cause.to_string())?;
    match bytes.len() as u64 {
        1..=MAX_LOGO_BYTES => Ok(Logo { media_type, bytes: bytes.into() }),
        _ => Err("a logo cannot be empty, or larger than 1 MB".into()),
    }
}
