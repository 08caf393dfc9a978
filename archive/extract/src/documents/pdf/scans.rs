//! Which pages of a PDF are pictures of text.

use pdf_oxide::PdfDocument;
use yearbook_formats::digest::fingerprint;

/// A scanner's name, a page number or a library's notice of download has fewer letters. A page of prose has 2,000.
const MAX_STAMP_LETTERS: usize = 400;
/// The share of a page that pictures cover if it is a scan. One that was pasted below a letterhead covers little more.
const MIN_COVER: f32 = 0.3;
/// The same for a page that has no words at all.
const MIN_COVER_ALONE: f32 = 0.05;
/// Pictures with fewer pixels together hold no legible text, however far they are stretched.
const MIN_PIXELS: u64 = 100_000;
/// A page without words that draws this much may have its letters as outlines.
const MIN_OUTLINE_BYTES: usize = 20_000;
/// Tesseract is trained for this resolution.
pub const DOTS_PER_INCH: f32 = 300.0;
/// The bounds of a drawn page's longer side, in pixels. They are those of A5 and A3, since many scans state a page
/// size that has nothing to do with the paper's.
const SIDES: (f32, f32) = (2480.0, 4960.0);

/// What the pages of one document have shown so far.
#[derive(Default)]
pub struct Scans {
    /// The width, height and compressed size of each picture on the last page.
    last_pictures: Vec<(u32, u32, u64)>,
}

impl Scans {
    /// If the next page, which has these words, is a scan: how many pixels its longer side should have for OCR.
    pub fn examine(&mut self, document: &PdfDocument, page: usize, words: &str) -> Option<u32> {
        let letters = words.chars().filter(|c| c.is_alphabetic()).take(MAX_STAMP_LETTERS).count();
        if letters == MAX_STAMP_LETTERS {
            return None;
        }
        let (left, bottom, right, top) = document.get_page_visible_box(page).ok()?;
        let (width, height) = ((right - left).abs(), (top - bottom).abs());
        let (mut area, mut pixels, last_pictures) = (0.0, 0_u64, std::mem::take(&mut self.last_pictures));
        for picture in document.page_image_handles(page).unwrap_or_default() {
            let marks = (picture.width, picture.height, picture.byte_size_compressed);
            self.last_pictures.push(marks);
            let is_a_backdrop = letters > 0 && !picture.filter_chain.is_empty() && last_pictures.contains(&marks);
            if !is_a_backdrop {
                area += (picture.bbox.width * picture.bbox.height).abs();
                pixels = pixels.saturating_add(u64::from(picture.width) * u64::from(picture.height));
            }
        }
        let least = if letters == 0 { MIN_COVER_ALONE } else { MIN_COVER };
        let has_outlines = || document.get_page_content_data(page).is_ok_and(|drawn| drawn.len() >= MIN_OUTLINE_BYTES);
        let is_scan = (pixels >= MIN_PIXELS && area >= least * width * height) || (letters == 0 && has_outlines());
        is_scan.then(|| (width.max(height) / 72.0 * DOTS_PER_INCH).clamp(SIDES.0, SIDES.1) as u32)
    }
}

/// The fingerprint of a page's pictures, and of what is drawn over them, such as the black boxes of a redaction.
pub fn drawing(document: &PdfDocument, page: usize) -> u64 {
    let drawn = fingerprint(&[&document.get_page_content_data(page).unwrap_or_default()]);
    document.page_image_handles(page).unwrap_or_default().iter().fold(drawn, |so_far, picture| {
        let bytes = picture.raw_compressed_bytes().unwrap_or_default();
        fingerprint(&[&so_far.to_le_bytes(), &picture.byte_size_compressed.to_le_bytes(), &bytes])
    })
}
