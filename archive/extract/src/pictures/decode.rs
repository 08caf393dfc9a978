//! From the bytes of a file to pixels, within limits that are checked before any are made.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage, RgbaImage};

/// The largest file that is decoded.
pub const MAX_PICTURE_BYTES: u64 = 32 << 20;
/// The most pixels that are decoded. A phone's camera takes up to this many.
pub const MAX_PIXELS: u64 = 50_000_000;
/// Of the decoded pixels. Those of 16 bits a colour reach it before [`MAX_PIXELS`].
const MAX_DECODED_BYTES: u64 = 4 * MAX_PIXELS;

/// Why a file gave no pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PictureError {
    /// It is no JPEG, PNG, GIF, WebP or TIFF. A browser may still show it, as it does SVG.
    OtherFormat,
    /// It has more than [`MAX_PICTURE_BYTES`] or [`MAX_PIXELS`].
    TooLarge,
    /// It is damaged.
    Broken,
}

/// The pixels as they are stored, and how they are to be turned. Of an animation, it is the first frame.
pub(super) fn decode(bytes: &[u8]) -> Result<(DynamicImage, Orientation), PictureError> {
    if bytes.len() as u64 > MAX_PICTURE_BYTES {
        return Err(PictureError::TooLarge);
    }
    let decoded = || match image::guess_format(bytes) {
        Ok(format @ (ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::Tiff)) => still(bytes, format),
        Ok(ImageFormat::Gif) => gif(bytes).map(|picture| (picture, Orientation::NoTransforms)),
        Ok(ImageFormat::WebP) => webp(bytes),
        _ => Err(PictureError::OtherFormat),
    };
    std::panic::catch_unwind(decoded).map_err(broken)?
}

fn broken<E>(_: E) -> PictureError {
    PictureError::Broken
}

fn check_size((width, height): (u32, u32)) -> Result<(), PictureError> {
    match u64::from(width) * u64::from(height) {
        0 => Err(PictureError::Broken),
        1..=MAX_PIXELS => Ok(()),
        _ => Err(PictureError::TooLarge),
    }
}

fn still(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), PictureError> {
    let (mut reader, mut limits) = (ImageReader::with_format(Cursor::new(bytes), format), Limits::no_limits());
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(broken)?;
    check_size(decoder.dimensions())?;
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(PictureError::TooLarge);
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).map_err(broken)?, orientation))
}

fn gif(bytes: &[u8]) -> Result<DynamicImage, PictureError> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(bytes).map_err(broken)?;
    let frame = decoder.next_frame_info().map_err(broken)?.ok_or(PictureError::Broken)?;
    let [left, top, width, height] = [frame.left, frame.top, frame.width, frame.height].map(u32::from);
    let screen = (u32::from(decoder.width()).max(left + width), u32::from(decoder.height()).max(top + height));
    check_size(screen)?;
    let mut pixels = RgbaImage::new(width, height);
    decoder.read_into_buffer(&mut pixels).map_err(broken)?;
    if pixels.dimensions() == screen {
        return Ok(pixels.into());
    }
    let mut whole = RgbaImage::new(screen.0, screen.1);
    image::imageops::replace(&mut whole, &pixels, left.into(), top.into());
    Ok(whole.into())
}

fn webp(bytes: &[u8]) -> Result<(DynamicImage, Orientation), PictureError> {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(bytes)).map_err(broken)?;
    decoder.set_memory_limit(MAX_PICTURE_BYTES as usize);
    let (width, height) = decoder.dimensions();
    check_size((width, height))?;
    let exif = decoder.exif_metadata().ok().flatten();
    let mut pixels = vec![0; decoder.output_buffer_size().ok_or(PictureError::TooLarge)?];
    decoder.read_image(&mut pixels).map_err(broken)?;
    let picture = if decoder.has_alpha() {
        RgbaImage::from_raw(width, height, pixels).map(DynamicImage::from)
    } else {
        RgbImage::from_raw(width, height, pixels).map(DynamicImage::from)
    };
    let orientation = exif.and_then(|exif| Orientation::from_exif_chunk(&exif)).unwrap_or(Orientation::NoTransforms);
    Ok((picture.ok_or(PictureError::Broken)?, orientation))
}
