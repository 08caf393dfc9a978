//! The types that search tells apart. Their names are those of SolrWayback's `content_type_norm`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Html,
    Text,
    Pdf,
    Word,
    Excel,
    Powerpoint,
    Image,
    Audio,
    Video,
    #[default]
    Other,
}

/// Each type in its order, with its name, what people call it, its file endings, and parts of its media types.
const TYPES: [(Type, &str, &str, &str, &str); 10] = [
    (Type::Html, "html", "Page", "htm xhtml", "text/html /xhtml"),
    (Type::Text, "text", "Plain text", "txt csv tsv md", "text/plain text/csv"),
    (Type::Pdf, "pdf", "PDF", "", "/pdf /x-pdf"),
    (
        Type::Word,
        "word",
        "Document",
        "doc docx docm dot dotx odt ott rtf",
        "/msword wordprocessingml ms-word opendocument.text /rtf",
    ),
    (Type::Excel, "excel", "Spreadsheet", "xls xlsx xlsm xlsb xltx ods ots", "excel spreadsheet"),
    (Type::Powerpoint, "powerpoint", "Slides", "ppt pptx pptm pps ppsx potx odp otp", "powerpoint presentation"),
    (Type::Image, "image", "Picture", "jpg jpeg png gif webp avif svg bmp tif tiff", "image/"),
    (Type::Audio, "audio", "Audio", "mp3 m4a wav oga ogg opus flac", "audio/"),
    (Type::Video, "video", "Video", "mp4 m4v webm ogv mov avi wmv mkv", "video/"),
    (Type::Other, "other", "Other file", "", ""),
];

impl Type {
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    pub fn label(self) -> &'static str {
        TYPES[self as usize].2
    }

    pub(crate) fn numbered(number: u64) -> Self {
        TYPES.get(number as usize).map_or(Self::Other, |row| row.0)
    }

    /// From a type's name, a file ending or a media type, in any letter case.
    pub fn named(word: &str) -> Option<Self> {
        let word = word.to_ascii_lowercase();
        let row = TYPES.iter().find(|(_, name, _, endings, media_types)| match word.contains('/') {
            true => media_types.split_whitespace().any(|part| word.contains(part)),
            false => *name == word || endings.split_whitespace().any(|ending| ending == word),
        });
        row.map(|row| row.0)
    }

    /// What a file is said to be, by its media type or else by its name.
    pub(crate) fn claimed(media_type: &str, file_name: &str) -> Self {
        Self::named(media_type).or_else(|| Self::named(file_name.rsplit_once('.')?.1)).unwrap_or_default()
    }

    pub(crate) fn is_document(self) -> bool {
        matches!(self, Self::Pdf | Self::Word | Self::Excel | Self::Powerpoint)
    }
}
