//! Pixels: small versions of pictures and screenshots, and how much two screenshots differ.

mod decode;
mod difference;
mod thumbnail;

pub use decode::{MAX_PICTURE_BYTES, MAX_PIXELS, PictureError};
pub use difference::difference;
pub use thumbnail::{Framing, Thumbnail, thumbnail};

/// `image/jpeg` or `image/png`, if the bytes start as one of those does.
pub fn screenshot_type(bytes: &[u8]) -> Option<&'static str> {
    use image::ImageFormat::{Jpeg, Png};
    image::guess_format(bytes).ok().filter(|format| matches!(format, Jpeg | Png)).map(|format| format.to_mime_type())
}
