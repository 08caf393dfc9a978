//! The thumbnails of search results.

use image::codecs::jpeg::JpegEncoder;
use image::{ImageEncoder, ImageFormat, Rgba, RgbaImage};

use super::{BLUE, GREEN, RED, encoded, is_about, pixels, png};
use crate::support::Reply;
use crate::support::warcs::{archive_of, gzip};

/// Red on the left, and another colour on the right.
fn halves(width: u32, height: u32, right: [u8; 4]) -> RgbaImage {
    RgbaImage::from_fn(width, height, |x, _| Rgba(if x < width / 2 { RED } else { right }))
}

/// As a camera that was held upright stores it.
fn on_its_side() -> Vec<u8> {
    let (mut file, picture) = (Vec::new(), image::DynamicImage::from(halves(960, 480, BLUE)).into_rgb8());
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".into()).unwrap();
    picture.write_with_encoder(encoder).unwrap();
    file
}

/// Green, and then red. Its frames have 60 by 40 pixels.
fn animation(width: u16, height: u16) -> Vec<u8> {
    let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[0, 200, 0, 200, 0, 0]).unwrap();
    for colour in [0, 1] {
        encoder.write_frame(&gif::Frame::from_indexed_pixels(60, 40, vec![colour; 2400], None)).unwrap();
    }
    encoder.into_inner().unwrap()
}

fn webp() -> Vec<u8> {
    let mut file = Vec::new();
    image_webp::WebPEncoder::new(&mut file)
        .encode(&halves(60, 40, BLUE), 60, 40, image_webp::ColorType::Rgba8)
        .unwrap();
    file
}

#[test]
fn each_kind_of_picture_gets_a_fitting_thumbnail() {
    let files = [
        ("upright.jpg", Reply::new("image/jpeg", on_its_side())),
        ("logo.png", Reply::new("image/png", encoded(halves(600, 300, [0; 4]), ImageFormat::Png))),
        ("moving.gif", Reply::new("image/gif", animation(60, 40))),
        ("new.webp", Reply::new("image/webp", webp())),
        ("packed.jpg", Reply::new("image/jpeg", gzip(&png(BLUE))).header("Content-Encoding", "gzip")),
        ("drawn.svg", Reply::new("image/svg+xml", "<svg xmlns='http://www.w3.org/2000/svg'><script/></svg>")),
        ("cut.png", Reply::new("image/png", &png(RED)[..60])),
        ("vast.gif", Reply::new("image/gif", animation(60_000, 60_000))),
        ("page.png", Reply::html("<p>quartz")),
    ];
    let yearbook = archive_of(&files.map(|(name, reply)| (name, "2019-06-01", reply)));
    let server = yearbook.serve(&[]);
    let get = |name: &str| server.get(&format!("/thumbnail/20190601120000/http://campus.test/{name}"));
    for (name, media_type, size, first, last) in [
        ("upright.jpg", "image/jpeg", (160, 320), RED, BLUE),
        ("logo.png", "image/png", (320, 160), RED, [0; 4]),
        ("moving.gif", "image/jpeg", (60, 40), GREEN, GREEN),
        ("new.webp", "image/jpeg", (60, 40), RED, BLUE),
        ("packed.jpg", "image/jpeg", (64, 48), BLUE, BLUE),
    ] {
        let (response, picture) = (get(name), pixels(&get(name)));
        assert_eq!((response.header("content-type"), picture.dimensions()), (Some(media_type), size), "{name}");
        assert!(is_about(&picture[(0, 0)], first) && is_about(&picture[(size.0 - 1, size.1 - 1)], last), "{name}");
    }
    assert!(get("drawn.svg").url.starts_with(&format!("{}/web/20190601120000im_/", server.replay_origin())));
    let placeholder = server.get("/_yearbook/no-picture.svg").text();
    for name in ["cut.png", "vast.gif", "page.png"] {
        assert_eq!((get(name).status, get(name).text()), (200, placeholder.clone()), "{name}");
    }
    assert_eq!(get("none.png").status, 404);
}

#[test]
fn results_show_thumbnails_and_a_takedown_stops_one_that_is_cached() {
    let yearbook = archive_of(&[
        ("dean", "2019-06-01", Reply::html("<main><h1>The dean</h1>quartz<img src=dean.jpg></main>")),
        ("dean.jpg", "2019-06-01", Reply::new("image/jpeg", on_its_side())),
    ]);
    let (server, address) = (yearbook.serve(&[]), "/thumbnail/20190601120000/http://campus.test/dean.jpg");
    for query in ["quartz", "dean+type:image"] {
        assert_eq!(server.get(&format!("/search?q={query}")).all("<img src=\"([^\"]*campus[^\"]*)"), [address]);
    }
    let tag = server.get(address).header("etag").unwrap().to_owned();
    let again = || server.get_with(address, &[("If-None-Match", &tag)]).status;
    assert_eq!(again(), 304);
    yearbook.ok(&["hide", "http://campus.test/dean.jpg", "--reason", "asked"]);
    assert_eq!([again(), server.get(address).status], [404; 2]);
}
