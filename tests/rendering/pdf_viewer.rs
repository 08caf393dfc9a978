//! A page that shows a PDF with the viewer of PDF.js, from npm.

use super::crawl;
use crate::support::browser::{Reader, in_each_browser};
use crate::support::{Reply, Site, Yearbook, files};

const PAGE: &str = "<!doctype html><title>Prospectus</title><link rel=stylesheet href=/pdfjs/web/pdf_viewer.css>
<div id=container style='position: absolute; inset: 0; overflow: auto'><div class=pdfViewer></div></div>
<script type=module>
    const library = await import('/pdfjs/build/pdf.mjs');
    const {EventBus, PDFViewer} = await import('/pdfjs/web/pdf_viewer.mjs');
    const folder = new URL('pdfjs/', location.href);
    library.GlobalWorkerOptions.workerSrc = folder + ['build', 'pdf.worker.mjs'].join('/');
    const viewer = new PDFViewer({container, eventBus: new EventBus()});
    const url = ['/files', document.title.toLowerCase()].join('/');
    viewer.setDocument(await library.getDocument({url, standardFontDataUrl: folder + 'standard_fonts/'}).promise);
</script>";

/// Whether the page's canvas has dark pixels.
const IS_DRAWN: &str = "[...document.querySelectorAll('.page canvas')].some(canvas =>
    canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height / 4).data.some((value, at, all) => value < 99 && all[at | 3] > 0))";

#[test]
#[ignore = "needs Chromium, Firefox, their drivers, the helper and npm ci"]
fn pdf_js_draws_its_document_a_year_later_with_the_site_off() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", PAGE)
        .put("/files/prospectus", Reply::new("application/pdf", files::pdf("Prospectus", "Tuition is nine florins")))
        .route("/pdfjs/*", |hit| {
            let path =
                hit.target.replacen("/pdfjs", concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules/pdfjs-dist"), 1);
            let media_type = match path.rsplit('.').next() {
                Some("mjs") => "text/javascript",
                Some("css") => "text/css",
                Some("svg") => "image/svg+xml",
                _ => "application/octet-stream",
            };
            std::fs::read(path).map_or_else(|_| Reply::html("").status(404), |bytes| Reply::new(media_type, bytes))
        });
    crawl(&yearbook, &site);
    let home = site.url("/");
    drop(site);
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::NextYearAbroad, |browser| {
        browser.open(&format!("{}/web/9999/{home}", server.origin));
        browser.replayed().sees(".textLayer", "Tuition is nine florins");
        browser.expect(IS_DRAWN);
        // PDF.js defines this when its worker has failed, and it does the work in the page.
        assert_eq!(browser.evaluate("typeof pdfjsWorker"), "undefined");
    });
}
