//! The smallest files of some formats that their readers take.

use std::io::{Cursor, Write};

use super::Reply;

pub fn pdf(title: &str, line: &str) -> Vec<u8> {
    pdf_drawing(title, &format!("BT /F1 12 Tf 72 720 Td ({line}) Tj ET"))
}

/// One page with a content stream, which has the fonts `F1` (Times) and `F2` (Courier).
pub fn pdf_drawing(title: &str, drawn: &str) -> Vec<u8> {
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        "<< /Type /Pages /Count 1 /Kids [3 0 R] >>".into(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F1 4 0 R /F2 << /Type /Font /Subtype /Type1 /BaseFont /Courier >> >> >> /Contents 5 0 R >>".into(),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >>".into(),
        format!("<< /Length {} >>\nstream\n{drawn}\nendstream", drawn.len()),
        format!("<< /Title ({title}) /Author (Registry) /CreationDate (D:20190304100000Z) >>"),
    ];
    let (mut file, mut table) = (String::from("%PDF-1.7\n"), String::from("xref\n0 7\n0000000000 65535 f \n"));
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 7 /Root 1 0 R /Info 6 0 R >>\nstartxref\n{}\n%%EOF\n", file.len()).into()
}

pub fn odt(paragraphs: &str) -> Vec<u8> {
    let content =
        format!("<o:document-content xmlns:o='o' xmlns:t='t'><o:body>{paragraphs}</o:body></o:document-content>");
    zip(&[("mimetype", b"application/vnd.oasis.opendocument.text"), ("content.xml", content.as_bytes())])
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut package = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        package
            .start_file(
                *name,
                zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
            )
            .unwrap();
        package.write_all(bytes).unwrap();
    }
    package.finish().unwrap().into_inner()
}

/// A grey square.
pub fn picture(side: u32, shade: u8) -> Reply {
    let pixels = vec![shade; (side * side * 4) as usize];
    let head = [54 + pixels.len() as u32, 0, 54, 40, side, side, 32 << 16 | 1, 0, 0, 0, 0, 0, 0];
    Reply::new("image/bmp", [&b"BM"[..], head.map(u32::to_le_bytes).as_flattened(), &pixels].concat())
}

/// One second of silence.
pub fn sound() -> Reply {
    let format = [16, 1 << 16 | 1, 8000, 8000, 8 << 16 | 1].map(u32::to_le_bytes);
    let (whole, samples) = (8036u32.to_le_bytes(), 8000u32.to_le_bytes());
    Reply::new(
        "audio/wav",
        [b"RIFF", &whole[..], b"WAVEfmt ", format.as_flattened(), b"data", &samples, &[128; 8000]].concat(),
    )
}
