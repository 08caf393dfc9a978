//! Screenshots and thumbnails.

mod recording;
mod screenshots;
mod thumbnails;

use std::io::Cursor;

use image::{ImageFormat, Rgba, RgbaImage};

use crate::support::client::Response;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook};

const HOME: &str = "http://campus.test/";
const RED: [u8; 4] = [200, 0, 0, 255];
const GREEN: [u8; 4] = [0, 200, 0, 255];
const BLUE: [u8; 4] = [0, 0, 200, 255];

fn encoded(picture: RgbaImage, format: ImageFormat) -> Vec<u8> {
    let (picture, mut file) = (image::DynamicImage::from(picture), Cursor::new(Vec::new()));
    let picture = if format == ImageFormat::Jpeg { picture.into_rgb8().into() } else { picture };
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn png(colour: [u8; 4]) -> Vec<u8> {
    encoded(RgbaImage::from_pixel(64, 48, Rgba(colour)), ImageFormat::Png)
}

#[track_caller]
fn pixels(response: &Response) -> RgbaImage {
    assert_eq!(response.status, 200, "{}", response.url);
    image::load_from_memory(&response.body).unwrap().into_rgba8()
}

/// Allows for compression.
fn is_about(pixel: &Rgba<u8>, colour: [u8; 4]) -> bool {
    pixel.0.iter().zip(colour).all(|(own, other)| own.abs_diff(other) < 16)
}

/// One of Browsertrix's notes on a page that was captured at noon.
fn note(kind: &str, url: &str, day: &str, block: &[u8]) -> Vec<u8> {
    record("resource", &format!("urn:{kind}:{url}"), &format!("{day}T12:00:09Z"), "", block)
}

/// A home page with a screenshot in 2019, 2020 and 2021 and none in 2022, and another site without any.
pub fn years_of_screenshots() -> Yearbook {
    let page = |year: &str| Reply::html(format!("<title>Campus</title>Welcome to {year}"));
    let mut records = vec![response("http://library.test/", "2019-06-01", &Reply::html("<title>Library</title>Books"))];
    records.extend(["2019", "2020", "2021", "2022"].map(|year| response(HOME, &format!("{year}-06-01"), &page(year))));
    let tall = RgbaImage::from_fn(600, 2000, |_, y| Rgba(if y < 450 { BLUE } else { RED }));
    records.extend([
        note("view", HOME, "2019-06-01", &png(RED)),
        note("thumbnail", HOME, "2020-06-01", &encoded(RgbaImage::from_pixel(64, 36, Rgba(GREEN)), ImageFormat::Jpeg)),
        note("fullPage", HOME, "2021-06-01", &encoded(tall, ImageFormat::Png)),
    ]);
    let yearbook = Yearbook::new();
    yearbook.import(&records);
    yearbook
}
