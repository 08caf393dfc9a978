//! A capture's words in the order in which a reader meets them.

use url::Url;
use yearbook_extract::documents::Purpose;
use yearbook_extract::payload::extract_for;
use yearbook_extract::text::blocks::{Block, Likelihood};
use yearbook_extract::text::display::EMPTY_CELL;
use yearbook_extract::text::{Line, Metadata, PageStart, Text};
use yearbook_formats::media::FileType;

use crate::access::view::View;
use crate::error::Result;
use crate::index::block_id;
use crate::store::capture::Capture;
use crate::store::payload::{Message, Stored};
use crate::store::transcripts::{Revision, Standing};

/// About 150 pages. A longer PDF would keep a reader waiting for many seconds, so its text is taken from the index.
const MAX_PDF_TEXT_BYTES: usize = 500_000;

/// A longer list of the pages that OCR has read is given as a count.
const MAX_LISTED_RANGES: usize = 10;

/// A capture's text, for comparing and quoting.
#[derive(Clone, Debug, Default)]
pub struct PlainText {
    /// Its title, author and so on.
    pub metadata: Metadata,
    /// Empty for a file that has no words, such as a picture.
    pub lines: Vec<Line>,
    /// The lines of its site's template, where they were asked for apart from the others.
    pub template: Vec<Line>,
    /// Why some or all of its words are missing.
    pub problem: Option<String>,
    /// Each of its pages, if it is a PDF.
    pub pages: Vec<PageStart>,
    /// Of the transcript that its words from OCR are taken from.
    pub transcript: Revision,
}

impl PlainText {
    /// If OCR has read some of it, a sentence that says which pages.
    pub fn ocr_notice(&self) -> Option<String> {
        ocr_notice(&self.pages, self.transcript)
    }

    /// Keeps about so much of the start of its lines, and of its template's. Returns whether there was more.
    pub fn shorten(&mut self, bytes: usize) -> bool {
        shorten(&mut self.lines, bytes) | shorten(&mut self.template, bytes)
    }
}

fn shorten(lines: &mut Vec<Line>, mut bytes: usize) -> bool {
    let whole = lines.iter().map_while(|line| bytes.checked_sub(line.text.len() + 1).map(|left| bytes = left)).count();
    let is_cut = whole < lines.len();
    lines.truncate(whole + 1);
    if let Some(Line { text, .. }) = lines.get_mut(whole) {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    is_cut
}

/// For a page that was rendered, it is what the browser showed.
pub fn plain_text(view: &View, capture: &Capture) -> Result<PlainText> {
    read(view, capture, |_, _| false)
}

/// The same, with the lines of its site's template apart from its main content.
pub fn main_content(view: &View, capture: &Capture) -> Result<PlainText> {
    apart_from(view, capture, &view.records().shared_blocks(capture)?)
}

/// The main content of two captures of a page. A shared block counts if only this page has gained or lost it. If the later
/// `was_alone` in its crawl, nothing shows what its site shares, so all that has two signs of a template is set apart.
pub fn main_contents(view: &View, [old, new]: [&Capture; 2], was_alone: bool) -> Result<[PlainText; 2]> {
    let mut shared = [view.records().shared_blocks(old)?, view.records().shared_blocks(new)?].concat();
    let changes = view.records().template_changes(old, new)?;
    shared.retain(|&block| was_alone || changes.iter().all(|own| own.block != block || own.is_site_wide));
    let is_apart = |url: &Url, block: &Block| match block.likelihood {
        Likelihood::Breadcrumbs => true,
        Likelihood::Probable | Likelihood::Sidebar | Likelihood::Evident if was_alone => true,
        _ => shared.contains(&block_id(url, block)),
    };
    Ok([read(view, old, is_apart)?, read(view, new, is_apart)?])
}

/// The same for only its breadcrumbs and some shared blocks, which are given by their ids.
pub(super) fn apart_from(view: &View, capture: &Capture, blocks: &[u64]) -> Result<PlainText> {
    read(view, capture, |url, block| {
        block.likelihood == Likelihood::Breadcrumbs || blocks.contains(&block_id(url, block))
    })
}

fn read(view: &View, capture: &Capture, is_apart: impl Fn(&Url, &Block) -> bool) -> Result<PlainText> {
    // The index keeps a page's menus apart from its body, and has no cells of tables, so those files are read again.
    let has_a_layout = match capture.file_type() {
        FileType::Html | FileType::Word | FileType::Excel | FileType::Powerpoint => true,
        FileType::Pdf => {
            view.records().stored_version(capture)?.is_some_and(|own| own.body.len() <= MAX_PDF_TEXT_BYTES)
        }
        _ => false,
    };
    if let Some(stored) = (!has_a_layout).then(|| view.records().stored_version(capture)).transpose()?.flatten() {
        let cells = |row: &str| {
            let mut rows = csv::ReaderBuilder::new()
                .has_headers(false)
                .buffer_capacity(row.len() + 1)
                .from_reader(row.as_bytes())
                .into_records();
            Some(
                rows.next()?
                    .ok()?
                    .iter()
                    .map(|cell| if cell.trim().is_empty() { EMPTY_CELL } else { cell.trim() })
                    .collect::<Vec<_>>()
                    .join("\t"),
            )
        };
        let text = |line: &str| {
            (&*capture.media_type == "text/csv").then(|| cells(line)).flatten().unwrap_or_else(|| line.into())
        };
        let lines = stored.body.lines().map(|line| Line { text: text(line), is_heading: false }).collect();
        return Ok(PlainText {
            metadata: stored.metadata,
            lines,
            template: Vec::new(),
            problem: stored.problem,
            pages: stored.pages,
            transcript: capture.transcript,
        });
    }
    let rendering = view.records().rendering(capture)?;
    let shown = rendering.and_then(|Stored { head, payload, .. }| Some(Message { head: head?, payload }));
    let (Message { head, payload }, Ok(url)) =
        (shown.map_or_else(|| view.records().open(capture), Ok)?, Url::parse(&capture.url))
    else {
        return Ok(PlainText::default());
    };
    let transcript = view.records().transcript(capture)?;
    let revision = transcript.as_ref().map_or(Revision::UNREAD, |stored| stored.reading.revision);
    let plain_text = |mut text: Text| {
        transcript.inspect(|stored| stored.transcript.apply_to(&mut text));
        // An unread cover does not list a file as unreadable, but whoever quotes or compares it must know.
        if revision == Revision::UNREAD && text.pages.first().is_some_and(|page| page.is_scan) {
            text.problem.get_or_insert_with(|| "OCR has not read its first page".into());
        }
        let are_apart: Vec<bool> = text.blocks.iter().map(|block| is_apart(&url, block)).collect();
        let part = |wanted| text.lines_where(|block| block.is_some_and(|block| are_apart[block]) == wanted);
        PlainText {
            lines: part(false),
            template: part(true),
            metadata: text.metadata,
            problem: text.problem,
            pages: text.pages,
            transcript: revision,
        }
    };
    Ok(extract_for(Purpose::Display, &url, &head, payload)?.map(plain_text).unwrap_or_default())
}

/// If OCR has read some of a file's pages, a sentence that says which, and whether that was done here.
pub(crate) fn ocr_notice(pages: &[PageStart], transcript: Revision) -> Option<String> {
    let numbers: Vec<usize> = pages.iter().zip(1..).filter(|(page, _)| page.is_ocr).map(|(_, own)| own).collect();
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => run[0].to_string(),
    };
    let ranges: Vec<String> = numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    let which = match numbers.len() {
        0 => return None,
        all if all == pages.len() => "The text".into(),
        1 => format!("The text of page {}", ranges[0]),
        some if ranges.len() > MAX_LISTED_RANGES => format!("The text of {some} of its {} pages", pages.len()),
        _ => format!("The text of pages {}", ranges.join(", ")),
    };
    Some(if transcript.is(Standing::Imported) {
        format!(
            "{which} came with an import, which says that it was read from a scan by OCR. This archive has not checked it."
        )
    } else {
        format!("{which} was read from a scan by OCR, which can misread words and numbers.")
    })
}
