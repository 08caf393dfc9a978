//! Small versions of pictures. They are encoded anew, so none of a file's metadata is passed on.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageFormat};

use super::decode::{PictureError, decode};

/// Of the longer side, in pixels. Each is about 1.5 times what a result or a card shows, for screens of high density.
const PICTURE_SIDE: u32 = 320;
const WINDOW_SIDE: u32 = 480;
const JPEG_QUALITY: u8 = 75;

/// What a thumbnail shows of its picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Framing {
    /// All of it, with its transparency.
    Whole,
    /// The top of a page, at most 4 by 3, on the white that a browser puts behind it.
    Window,
}

/// A JPEG, or a PNG if it has transparency.
#[derive(Clone, Debug)]
pub struct Thumbnail {
    /// Which of the two it is.
    pub media_type: &'static str,
    /// The file.
    pub bytes: Vec<u8>,
}

/// The right way up, and never larger than the picture.
pub fn thumbnail(bytes: &[u8], framing: Framing) -> Result<Thumbnail, PictureError> {
    let (mut picture, orientation) = decode(bytes)?;
    let window = (picture.width() * 3).div_ceil(4);
    if framing == Framing::Window && picture.height() > window {
        picture = picture.crop_imm(0, 0, picture.width(), window);
    }
    let side = if framing == Framing::Window { WINDOW_SIDE } else { PICTURE_SIDE };
    if picture.width().max(picture.height()) > side {
        picture = picture.thumbnail(side, side);
    }
    picture.apply_orientation(orientation);
    let (mut pixels, mut file) = (picture.into_rgba8(), Cursor::new(Vec::new()));
    if framing == Framing::Window {
        pixels.pixels_mut().for_each(|pixel| pixel.0 = on_white(pixel.0));
    }
    let (format, written) = if pixels.pixels().all(|pixel| pixel[3] == u8::MAX) {
        let opaque = DynamicImage::from(pixels).into_rgb8();
        (ImageFormat::Jpeg, opaque.write_with_encoder(JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY)))
    } else {
        (ImageFormat::Png, pixels.write_to(&mut file, ImageFormat::Png))
    };
    written.map_err(|_| PictureError::Broken)?;
    Ok(Thumbnail { media_type: format.to_mime_type(), bytes: file.into_inner() })
}

fn on_white([red, green, blue, alpha]: [u8; 4]) -> [u8; 4] {
    let over = |colour: u8| u8::MAX - (u16::from(u8::MAX - colour) * u16::from(alpha) / 255) as u8;
    [over(red), over(green), over(blue), u8::MAX]
}
