//! How much of a window looks different in two screenshots.
//!
//! They are compared in small squares. JPEG keeps a square's mean colour and the brightness of its pixels well, and
//! blurs the colour of single pixels. So a square differs if its mean does, as with another background or photograph,
//! or if some of its pixels are much lighter or darker, as with another word.

use super::decode::decode;

/// Of a square, in pixels. A line of text is about as high.
const SIDE: usize = 16;
/// Compression moves a square's mean less, of 255, in any colour.
const MEAN_TOLERANCE: i32 = 10;
/// The ripples that compression leaves round a letter are weaker, of 255.
const BRIGHTNESS_TOLERANCE: i32 = 64;
/// So many pixels of a square must be beyond that. The smallest letter has more.
const MIN_PIXELS: usize = 4;

/// The share of the window, from 0 to 1, that looks different. `None` if either cannot be decoded, or their sizes differ.
pub fn difference(a: &[u8], b: &[u8]) -> Option<f32> {
    let (a, b) = (decode(a).ok()?.0.into_rgb8(), decode(b).ok()?.0.into_rgb8());
    if a.dimensions() != b.dimensions() {
        return None;
    }
    let (width, mut different) = (a.width() as usize, 0);
    for (a, b) in a.chunks(3 * width * SIDE).zip(b.chunks(3 * width * SIDE)) {
        for left in (0..width).step_by(SIDE) {
            let (columns, mut square) = (3 * left..3 * width.min(left + SIDE), Square::default());
            for (a, b) in a.chunks(3 * width).zip(b.chunks(3 * width)) {
                square.add(&a[columns.clone()], &b[columns.clone()]);
            }
            different += if square.differs() { square.pixels } else { 0 };
        }
    }
    Some(different as f32 / (width * a.height() as usize) as f32)
}

/// The differences within one square.
#[derive(Default)]
struct Square {
    pixels: usize,
    /// Of red, green and blue.
    sums: [i32; 3],
    /// How many pixels are beyond [`BRIGHTNESS_TOLERANCE`].
    unlike: usize,
}

impl Square {
    /// Takes in the same row of both screenshots.
    fn add(&mut self, a: &[u8], b: &[u8]) {
        self.pixels += a.len() / 3;
        if a == b {
            return;
        }
        for (a, b) in a.chunks(3).zip(b.chunks(3)) {
            let step = |colour: usize| i32::from(a[colour]) - i32::from(b[colour]);
            let (red, green, blue) = (step(0), step(1), step(2));
            self.sums = [self.sums[0] + red, self.sums[1] + green, self.sums[2] + blue];
            self.unlike += usize::from((3 * red + 6 * green + blue).abs() > 10 * BRIGHTNESS_TOLERANCE);
        }
    }

    fn differs(&self) -> bool {
        self.unlike >= MIN_PIXELS || self.sums.iter().any(|sum| sum.abs() > MEAN_TOLERANCE * self.pixels as i32)
    }
}
