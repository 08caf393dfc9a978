//! The one table of file extensions and media types, and what follows from it.

use std::collections::HashMap;
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use serde::{Deserialize, Serialize};

/// The kinds of file that search distinguishes. Their names are those of SolrWayback's `content_type_norm`.
///
/// The index stores a kind by its position here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileType {
    /// A web page.
    Html,
    /// Plain text, including CSV and Markdown.
    Text,
    /// A PDF document.
    Pdf,
    /// A document of any word processor.
    Word,
    /// A spreadsheet of any program.
    Excel,
    /// Slides of any program.
    Powerpoint,
    /// A picture, including SVG.
    Image,
    /// A sound file.
    Audio,
    /// A video file.
    Video,
    /// Anything else.
    #[default]
    Other,
}

/// What a site uses a kind of file for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A static page.
    Page,
    /// A program that the server runs. Its output is usually a page.
    ServerProgram,
    /// The same, with an extension that also ends many host names and event names.
    AmbiguousServerProgram,
    /// A file that a reader saves.
    Download,
    /// The same, with an extension that also ends names in scripts, such as `spacing.md`.
    AmbiguousDownload,
    /// A picture, sound or video, which a page shows and a reader may save.
    Media,
    /// Subtitles, and files for plug-ins.
    Attachment,
    /// Style sheets, fonts and icons.
    Style,
    /// JavaScript.
    Script,
    /// What scripts and players load.
    Data,
    /// XML, which links as a page does, and is not read by people.
    Xml,
    /// Other files that only programs read. A name that looks like one is no sign of a URL.
    Auxiliary,
}

/// Extensions, parts of media types, the type in search, and the purpose. Lists are separated by spaces. For a media
/// type, the first row that matches counts.
const TABLE: &[(&str, &str, FileType, Purpose)] = &[
    ("html htm shtml xhtml", "text/html /xhtml", FileType::Html, Purpose::Page),
    ("txt csv tsv", "text/plain text/csv", FileType::Text, Purpose::Download),
    ("pdf", "/pdf /x-pdf", FileType::Pdf, Purpose::Download),
    ("doc docx docm dotx", "/msword wordprocessingml ms-word", FileType::Word, Purpose::Download),
    ("odt rtf", "opendocument.text /rtf", FileType::Word, Purpose::Download),
    ("xls xlsx xlsm xlsb xltx ods", "excel spreadsheet", FileType::Excel, Purpose::Download),
    ("ppt pptx pptm pps ppsx potx odp", "powerpoint presentation", FileType::Powerpoint, Purpose::Download),
    ("md", "", FileType::Text, Purpose::AmbiguousDownload),
    ("dot ott", "", FileType::Word, Purpose::AmbiguousDownload),
    ("ots", "", FileType::Excel, Purpose::AmbiguousDownload),
    ("otp", "", FileType::Powerpoint, Purpose::AmbiguousDownload),
    ("jpg jpeg", "image/jpeg", FileType::Image, Purpose::Media),
    ("png", "image/png", FileType::Image, Purpose::Media),
    ("gif", "image/gif", FileType::Image, Purpose::Media),
    ("webp", "image/webp", FileType::Image, Purpose::Media),
    ("svg", "image/svg+xml", FileType::Image, Purpose::Media),
    ("avif bmp tif tiff", "image/", FileType::Image, Purpose::Media),
    ("mp3 m4a wav oga ogg opus flac", "audio/", FileType::Audio, Purpose::Media),
    ("mp4 m4v webm ogv mov avi wmv mkv mpg mpeg", "video/", FileType::Video, Purpose::Media),
    ("epub ps zip gz tgz 7z", "", FileType::Other, Purpose::Download),
    ("vtt swf flv", "", FileType::Other, Purpose::Attachment),
    ("css woff woff2 ttf otf eot ico", "text/css font icon", FileType::Other, Purpose::Style),
    ("js mjs", "", FileType::Other, Purpose::Script),
    ("json wasm m3u8 mpd", "wasm mpegurl", FileType::Other, Purpose::Data),
    ("xml", "", FileType::Other, Purpose::Xml),
    ("map rss webmanifest m4s", "mp2t iso.segment", FileType::Other, Purpose::Auxiliary),
    ("php php3 asp aspx ashx jsp cfm cgi", "", FileType::Other, Purpose::ServerProgram),
    ("pl do action", "", FileType::Other, Purpose::AmbiguousServerProgram),
];

type Row = (&'static str, &'static str, FileType, Purpose);

/// Every link of a crawl is looked up here.
fn row_of_extension(extension: &str) -> Option<&'static Row> {
    static ROWS: LazyLock<HashMap<&str, &Row>> =
        LazyLock::new(|| TABLE.iter().flat_map(|row| row.0.split(' ').map(move |own| (own, row))).collect());
    ROWS.get(extension).copied()
}

fn rows_of_media_type(media_type: &str) -> impl Iterator<Item = &'static Row> {
    TABLE.iter().filter(move |row| row.1.split_whitespace().any(|part| media_type.contains(part)))
}

/// The media type for an extension in lower case, if it is that of a picture which every browser shows.
pub fn image_media_type(extension: &str) -> Option<&'static str> {
    row_of_extension(extension).filter(|row| row.2 == FileType::Image && !row.1.ends_with('/')).map(|row| row.1)
}

/// The extension under which web servers give a file this media type, for the types that a browser or a reader's
/// programs must be told.
pub fn extension_for(media_type: &str) -> Option<&'static str> {
    const OTHERS: &str = "audio/mpeg=mp3 video/quicktime=mov text/plain=txt text/calendar=ics text/xml=xml \
        application/msword=doc application/vnd.ms-excel=xls application/vnd.ms-powerpoint=ppt wordprocessingml=docx \
        spreadsheetml=xlsx presentationml=pptx opendocument.text=odt opendocument.spreadsheet=ods \
        opendocument.presentation=odp epub+zip=epub icon=ico mpegurl=m3u8 dash+xml=mpd +json=json +xml=xml";
    let subtype = media_type.rsplit('/').next()?.trim_start_matches("x-").trim_start_matches("font-");
    let named = TABLE.iter().flat_map(|row| row.0.split(' ')).find(|own| *own == subtype);
    let mut others = OTHERS.split_whitespace().filter_map(|pair| pair.split_once('='));
    let other = others.find(|(part, _)| media_type.contains(part)).map(|(_, extension)| extension);
    other.or(named).filter(|own| {
        Purpose::of_extension(own).is_none_or(|purpose| purpose != Purpose::Page && !purpose.is_server_program())
    })
}

impl Purpose {
    /// For an extension in lower case, without its dot. `None` if it is not known.
    pub fn of_extension(extension: &str) -> Option<Self> {
        row_of_extension(extension).map(|row| row.3)
    }

    /// All that a media type in lower case suggests. An icon, for example, is both a picture and style.
    pub fn of_media_type(media_type: &str) -> impl Iterator<Item = Self> {
        rows_of_media_type(media_type).map(|row| row.3)
    }

    /// Whether a name with such an extension is most likely that of a file which a reader would save.
    pub fn is_document(self) -> bool {
        matches!(self, Self::Download | Self::Media)
    }

    /// Whether pages load it.
    pub fn is_embed(self) -> bool {
        matches!(self, Self::Media | Self::Attachment | Self::Style | Self::Script | Self::Data)
    }

    /// Whether the server runs it.
    pub fn is_server_program(self) -> bool {
        matches!(self, Self::ServerProgram | Self::AmbiguousServerProgram)
    }

    /// Whether a name with such an extension is most likely that of a page.
    pub fn is_page(self) -> bool {
        matches!(self, Self::Page | Self::Xml | Self::ServerProgram)
    }

    /// Whether only programs read it, so that nobody searches for it.
    pub fn is_for_programs(self) -> bool {
        matches!(self, Self::Style | Self::Script | Self::Data | Self::Xml | Self::Auxiliary)
    }
}

/// In the order of the variants, each with its name in queries and its label on pages.
const NAMES: [(FileType, &str, &str); 10] = [
    (FileType::Html, "html", "Page"),
    (FileType::Text, "text", "Plain text"),
    (FileType::Pdf, "pdf", "PDF"),
    (FileType::Word, "word", "Document"),
    (FileType::Excel, "excel", "Spreadsheet"),
    (FileType::Powerpoint, "powerpoint", "Slides"),
    (FileType::Image, "image", "Picture"),
    (FileType::Audio, "audio", "Audio"),
    (FileType::Video, "video", "Video"),
    (FileType::Other, "other", "Other file"),
];

impl FileType {
    /// As `type:` takes it in a query.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// As the pages show it.
    pub fn label(self) -> &'static str {
        NAMES[self as usize].2
    }

    /// The inverse of `as u64`.
    #[inline]
    pub fn numbered(number: u64) -> Self {
        NAMES.get(number as usize).map_or(Self::Other, |row| row.0)
    }

    /// From a type's name, a file extension or a media type, in any letter case.
    pub fn named(word: &str) -> Option<Self> {
        let word = word.to_ascii_lowercase();
        let row = if word.contains('/') { rows_of_media_type(&word).next() } else { row_of_extension(&word) };
        let by_name = || NAMES.iter().find(|row| row.1 == word).map(|row| row.0);
        row.map(|row| row.2).filter(|kind| *kind != Self::Other).or_else(by_name)
    }

    /// What a file claims to be, by its media type or else by its name.
    pub fn claimed(media_type: &str, file_name: &str) -> Self {
        Self::named(media_type).or_else(|| Self::named(file_name.rsplit_once('.')?.1)).unwrap_or_default()
    }

    /// Whether it is a PDF or an office file, whose text a child process reads.
    pub fn is_document(self) -> bool {
        matches!(self, Self::Pdf | Self::Word | Self::Excel | Self::Powerpoint)
    }
}

/// The syntax that a browser parses a payload by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// HTML or XHTML.
    Html,
    /// A style sheet.
    Css,
    /// JavaScript.
    Script,
    /// Any media type that ends in `json`.
    Json,
    /// It is XML, and can load other files as a page does.
    Svg,
    /// Any other XML, such as a feed or a sitemap.
    Xml,
    /// `text/plain`.
    PlainText,
    /// A browser does not parse it as text.
    Other,
}

impl Format {
    /// The format that a media type stands for, or `None` if only the bytes can show it.
    pub fn named(media_type: &str) -> Option<Self> {
        match media_type {
            "text/html" | "application/xhtml+xml" => Some(Self::Html),
            "text/css" => Some(Self::Css),
            "text/plain" => Some(Self::PlainText),
            "" | "unknown/unknown" | "application/unknown" | "*/*" => None,
            "image/svg+xml" => Some(Self::Svg),
            _ if media_type.ends_with("script") && !media_type.ends_with("postscript") => Some(Self::Script),
            _ if media_type.ends_with("json") => Some(Self::Json),
            _ if media_type.ends_with("/xml") || media_type.ends_with("+xml") => Some(Self::Xml),
            _ => Some(Self::Other),
        }
    }

    /// HTML if its first bytes look like it, as they would to a browser.
    pub fn sniffed(start: &[u8]) -> Self {
        const OPENINGS: [&str; 16] = [
            "<!doctype html",
            "<html",
            "<head",
            "<script",
            "<iframe",
            "<h1",
            "<div",
            "<font",
            "<table",
            "<a ",
            "<style",
            "<title",
            "<b",
            "<p",
            "<!--",
            "<meta",
        ];
        let opening = UTF_8.decode(&start[..start.len().min(1024)]).0.trim_start().to_ascii_lowercase();
        if OPENINGS.iter().any(|tag| opening.starts_with(tag)) { Self::Html } else { Self::Other }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_extension_is_in_two_rows() {
        for row in TABLE {
            row.0.split(' ').for_each(|extension| assert_eq!(row_of_extension(extension), Some(row), "{extension}"));
        }
    }

    #[test]
    fn the_crawler_and_search_agree_on_documents_and_media() {
        for (extension, kind) in
            [("docm", FileType::Word), ("xlsm", FileType::Excel), ("opus", FileType::Audio), ("mpg", FileType::Video)]
        {
            assert_eq!(FileType::claimed("application/octet-stream", &format!("a.{extension}")), kind);
            assert!(Purpose::of_extension(extension).is_some_and(Purpose::is_document), "{extension}");
        }
    }

    #[test]
    fn an_extension_that_ends_names_in_scripts_is_searched_but_is_no_sign_of_a_file() {
        for (extension, kind) in [("md", FileType::Text), ("dot", FileType::Word), ("otp", FileType::Powerpoint)] {
            assert_eq!(FileType::named(extension), Some(kind));
            let purpose = Purpose::of_extension(extension).unwrap();
            assert!(!purpose.is_document() && !purpose.is_embed() && !purpose.is_for_programs(), "{extension}");
        }
    }

    #[test]
    fn what_only_programs_read_has_no_type_in_search() {
        assert_eq!(["css", "font/woff2", "php"].map(FileType::named), [None; 3]);
        assert_eq!(["OTHER", "image/x-icon"].map(FileType::named), [Some(FileType::Other), Some(FileType::Image)]);
        assert!(Purpose::of_media_type("image/x-icon").any(Purpose::is_for_programs));
    }
}
