//! The institution's name, logo and colour.

use std::str::FromStr;

use axum::body::Bytes;

/// The backgrounds in `base.css` against which the colour is hardest to read, in the light and the dark theme.
const LIGHT_BACKGROUND: Colour = Colour([0xee, 0xec, 0xe6]);
const DARK_BACKGROUND: Colour = Colour([0x29, 0x2f, 0x37]);
/// For the light and the dark theme. WCAG requires 4.5 for text, which looks dull on a dark background.
const MIN_CONTRAST: [f64; 2] = [4.8, 6.5];

/// How the institution appears on every page.
#[derive(Clone, Debug, Default)]
pub struct Brand {
    /// `None` shows the program's name.
    pub name: Option<String>,
    /// It is the favicon too. `None` shows the program's icon.
    pub logo: Option<Logo>,
    /// The accent colour. Text gets a darker or lighter shade of it where contrast requires.
    pub colour: Colour,
    /// The archive holds made-up pages, and every page says so.
    pub is_sample: bool,
}

/// An image file, held in memory.
#[derive(Clone, Debug)]
pub struct Logo {
    /// It is served as this `Content-Type`.
    pub media_type: &'static str,
    /// The whole file.
    pub bytes: Bytes,
}

/// An sRGB colour, parsed from and displayed in CSS's hexadecimal notation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour([u8; 3]);

impl Brand {
    /// The archive's name in titles and citations.
    pub fn archive_name(&self) -> String {
        self.name.as_ref().map_or("Web archive".into(), |name| format!("{name} web archive"))
    }

    /// The colour is kept as it is for decoration, and made as much darker or lighter as text needs.
    pub(crate) fn style(&self) -> String {
        let (light, dark) =
            (self.colour.readable_on(LIGHT_BACKGROUND, 0), self.colour.readable_on(DARK_BACKGROUND, 255));
        format!(":root {{ --brand: {}; --accent: light-dark({light}, {dark}); }}\n", self.colour)
    }
}

impl Colour {
    fn readable_on(self, background: Self, toward: u8) -> Self {
        // Mixing with white alone would turn a dark colour grey, so it is brightened as it goes.
        let gain = if toward > 0 { 255.0 / f64::from(self.0.into_iter().max().unwrap_or(0).max(1)) } else { 1.0 };
        let mixed = |percent: u32| {
            let share = f64::from(percent) / 100.0;
            Self(self.0.map(|channel| {
                (f64::from(channel) * (1.0 + (gain - 1.0) * share) * (1.0 - share) + f64::from(toward) * share) as u8
            }))
        };
        (0..100)
            .map(mixed)
            .find(|colour| colour.contrast(background) >= MIN_CONTRAST[usize::from(toward > 0)])
            .unwrap_or(mixed(100))
    }

    fn contrast(self, other: Self) -> f64 {
        let (a, b) = (self.luminance() + 0.05, other.luminance() + 0.05);
        a.max(b) / a.min(b)
    }

    fn luminance(self) -> f64 {
        let linear = |value: f64| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
        let [red, green, blue] = self.0.map(|channel| linear(f64::from(channel) / 255.0));
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }
}

impl Default for Colour {
    fn default() -> Self {
        Self([0x1d, 0x5b, 0x79])
    }
}

/// `#7a1f3d`, or `#a13`.
impl FromStr for Colour {
    type Err = ();

    fn from_str(input: &str) -> Result<Self, ()> {
        let digits = input.trim().trim_start_matches('#');
        let digits: String = digits
            .chars()
            .flat_map(|digit| std::iter::repeat_n(digit, if digits.len() == 3 { 2 } else { 1 }))
            .collect();
        data_encoding::HEXLOWER_PERMISSIVE.decode(digits.as_bytes()).map_err(drop)?.try_into().map(Self).map_err(drop)
    }
}

impl std::fmt::Display for Colour {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "#{}", data_encoding::HEXLOWER.encode_display(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_colour_becomes_readable_and_a_readable_one_stays() {
        for input in ["#ffd700", "FFF", "#000", "#0000ff", " #7A1F3D"] {
            let colour: Colour = input.parse().unwrap();
            for (background, toward) in [(LIGHT_BACKGROUND, 0), (DARK_BACKGROUND, 255)] {
                assert!(colour.readable_on(background, toward).contrast(background) >= 4.5, "{input}");
            }
        }
        assert_eq!(Colour::default().readable_on(LIGHT_BACKGROUND, 0).to_string(), "#1d5b79");
        assert!(["red", "#12", "#1234567", "#12345g", "#fff;}"].iter().all(|input| input.parse::<Colour>().is_err()));
    }
}
