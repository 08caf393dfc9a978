//! What the ending of a file's name, in lower case, says about it.

fn is_media(ending: &str) -> bool {
    matches!(
        ending,
        "jpg"
            | "jpeg"
            | "png"
            | "gif"
            | "webp"
            | "avif"
            | "svg"
            | "tif"
            | "tiff"
            | "bmp"
            | "mp3"
            | "m4a"
            | "wav"
            | "ogg"
            | "flac"
            | "mp4"
            | "m4v"
            | "mov"
            | "avi"
            | "wmv"
            | "mpg"
            | "mpeg"
            | "webm"
            | "mkv"
            | "ogv"
    )
}

/// A document or media file: something that a reader would save.
pub fn is_document(ending: &str) -> bool {
    is_media(ending)
        || matches!(
            ending,
            "pdf"
                | "doc"
                | "docx"
                | "xls"
                | "xlsx"
                | "ppt"
                | "pptx"
                | "pps"
                | "ppsx"
                | "odt"
                | "ods"
                | "odp"
                | "rtf"
                | "txt"
                | "csv"
                | "epub"
                | "ps"
                | "zip"
                | "gz"
                | "tgz"
                | "7z"
        )
}

/// Something that a page loads.
pub fn is_embed(ending: &str) -> bool {
    is_media(ending)
        || matches!(
            ending,
            "ico"
                | "css"
                | "js"
                | "mjs"
                | "json"
                | "wasm"
                | "woff"
                | "woff2"
                | "ttf"
                | "otf"
                | "eot"
                | "vtt"
                | "m3u8"
                | "mpd"
                | "swf"
                | "flv"
        )
}

/// A program on the server.
pub fn is_program(ending: &str) -> bool {
    matches!(ending, "php" | "php3" | "asp" | "aspx" | "ashx" | "jsp" | "cfm" | "cgi" | "pl" | "do" | "action")
}

pub fn is_page(ending: &str) -> bool {
    // `pl`, `do` and `action` end too many host names and event names.
    matches!(ending, "html" | "htm" | "shtml" | "xhtml" | "xml")
        || (is_program(ending) && !matches!(ending, "pl" | "do" | "action"))
}
