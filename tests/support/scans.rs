//! PDFs of several pages, of which some are pictures.

use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;

/// One page of A4.
#[derive(Default)]
pub struct Page {
    /// A line that it has as text.
    pub text: String,
    /// The entries of its picture's dictionary, and its bytes. The picture fills the page.
    pub picture: Option<(String, Vec<u8>)>,
}

pub fn pdf_of(pages: &[Page]) -> Vec<u8> {
    let stream = |entries: &str, bytes: &[u8]| {
        [format!("<< {entries} /Length {} >>\nstream\n", bytes.len()).as_bytes(), bytes, b"\nendstream"].concat()
    };
    let kids: Vec<String> = (0..pages.len()).map(|page| format!("{} 0 R", 3 + 3 * page)).collect();
    let mut objects: Vec<Vec<u8>> = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        format!("<< /Type /Pages /Count {} /Kids [{}] >>", pages.len(), kids.join(" ")).into(),
    ];
    for Page { text, picture } in pages {
        let (contents, image) = (objects.len() + 2, objects.len() + 3);
        let font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>";
        let (named, drawn) = match picture {
            Some(_) => (format!("/XObject << /I {image} 0 R >>"), "q 595 0 0 842 0 0 cm /I Do Q"),
            None => Default::default(),
        };
        let entries = format!("/MediaBox [0 0 595 842] /Resources << {font} {named} >> /Contents {contents} 0 R");
        objects.push(format!("<< /Type /Page /Parent 2 0 R {entries} >>").into());
        objects.push(stream("", format!("{drawn} BT /F 12 Tf 72 800 Td ({text}) Tj ET").as_bytes()));
        objects.push(picture.as_ref().map_or("null".into(), |(entries, bytes)| {
            stream(&format!("/Subtype /Image /ColorSpace /DeviceGray /BitsPerComponent 8 {entries}"), bytes)
        }));
    }
    let size = objects.len() + 1;
    let (mut file, mut table) = (b"%PDF-1.7\n".to_vec(), format!("xref\n0 {size}\n0000000000 65535 f \n"));
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let end = format!("{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len());
    [file, end.into()].concat()
}

/// Some pages of a PDF as an office scanner writes them: as JPEG at 200 dpi, with no text. It needs `pdftoppm`.
pub fn scan_of(pdf: &Path, pages: RangeInclusive<u32>) -> Vec<u8> {
    let scan = |page: u32| {
        let options = format!("-jpeg -gray -r 200 -f {page} -l {page}");
        let drawn = Command::new("pdftoppm").args(options.split(' ')).arg(pdf).output().unwrap().stdout;
        let (grey, mut jpeg) =
            (image::load_from_memory(&drawn).unwrap().into_luma8(), std::io::Cursor::new(Vec::new()));
        grey.write_to(&mut jpeg, image::ImageFormat::Jpeg).unwrap();
        let entries = format!("/Width {} /Height {} /Filter /DCTDecode", grey.width(), grey.height());
        Page { picture: Some((entries, jpeg.into_inner())), ..Page::default() }
    };
    pdf_of(&pages.map(scan).collect::<Vec<_>>())
}
