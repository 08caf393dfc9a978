//! `/compare`: two captures, as marked text or side by side.

use std::collections::BTreeMap;

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use url::Url;
use yearbook_archive::query::compare::{self, Block, Comparison, ComparisonOutcome, Mark, MissingSide, Piece, Side};
use yearbook_archive::query::history::timeline;
use yearbook_archive::query::plain_text::PlainText;
use yearbook_archive::store::capture::{Capture, CaptureClass};
use yearbook_formats::time::Timestamp;

use super::{history, iframe};
use crate::context::reader::ReaderContext;
use crate::http::csp::Allow;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::{Layout, page_in_layout};
use crate::http::query::{self, parameter};
use crate::layout::wording::{self, Badge};
use crate::server::limits::COMPARISONS;

/// Unchanged blocks on either side of a change.
const CONTEXT: usize = 2;
/// The limit for changed text, and separately for folded text. A browser is slow with more.
const MAX_SHOWN_BYTES: usize = 600_000;
/// Of each file that is shown as its text.
const MAX_PREVIEW_BYTES: usize = 100_000;
/// An estimate of the markup around a piece.
const PIECE_BYTES: usize = 40;
/// With more captures than this, a list has only each run's first and last.
const MAX_CHOICES: usize = 1200;
/// Of each side. A comparison takes some 15 times the memory of its texts.
const MAX_TEXT_BYTES: usize = 4 << 20;
/// What a line costs, in bytes of text.
const LINE_BYTES: usize = 24;
/// Texts above this together are compared one pair at a time.
const LARGE_TEXT_BYTES: usize = 2 << 20;
static LARGE: Mutex<()> = Mutex::new(());

#[derive(Template)]
#[template(path = "pages/compare.html")]
struct ComparePage<'a> {
    reader: &'a ReaderContext,
    url: &'a Url,
    with: Option<&'a Url>,
    sides: &'a [Side; 2],
    /// For each side, the values and labels of its list, newest first.
    choices: [Vec<(String, String)>; 2],
    comparison: &'a Comparison,
    verdict: ComparisonOutcome,
    passages: Vec<ShownPassage<'a>>,
    /// Of the menus, sidebars and footers that changed across the site.
    template_passages: Vec<ShownPassage<'a>>,
    is_cut: bool,
    /// Whether only the captures are shown, and no marked text.
    is_side_by_side: bool,
    are_documents: bool,
    /// If the captures are shown.
    frames: Option<[Option<iframe::FrameSource>; 2]>,
}

struct ShownPassage<'a> {
    /// Empty for folded text that there is no room for.
    blocks: &'a [Block],
    /// How many blocks it folds, if it is far from any change.
    folded: Option<usize>,
}

/// Without dates, it compares the latest change.
pub async fn compare(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    reader.run(&COMPARISONS, move |reader| show(&reader, &uri)).await
}

fn show(reader: &ReaderContext, uri: &Uri) -> Result<Response, HttpError> {
    let url = query::url(uri, "url")?;
    let with = query::optional_url(uri, "with")?.filter(|with| *with != url);
    let [from, to] = ["from", "to"].map(|name| DateField::of(uri, name));
    if let Some(error) = from.error.as_ref().or(to.error.as_ref()) {
        return Err(HttpError::bad_request(error));
    }
    let urls = [&url, with.as_ref().unwrap_or(&url)];
    let mut dates = [from.period, to.period];
    if with.is_none() && from.period.is_some_and(|from| from.from > to.end()) {
        dates.reverse();
    }
    let mut sides = match compare::sides(&reader.view, urls, dates)? {
        Ok(sides) => sides,
        Err(MissingSide::Never(_)) if with.is_none() => return history::not_archived(reader, &url, &to),
        Err(error) => {
            return Err(HttpError::new(
                StatusCode::NOT_FOUND,
                "Nothing to compare",
                format!("{error}. Go back, and choose another date or address."),
            ));
        }
    };
    let _alone = (fit(&mut sides) > LARGE_TEXT_BYTES).then(|| LARGE.lock());
    let comparison = Comparison::of(&sides[0].text, &sides[1].text);
    let verdict = ComparisonOutcome::of(&reader.view, &sides, &comparison);
    // A document's words leave out its pictures and its layout, so the files are shown in either view.
    let are_documents = sides.iter().all(|side| side.capture.is_success() && side.capture.file_type().is_document());
    let is_side_by_side = match &*parameter(uri, "view") {
        "" => verdict == ComparisonOutcome::OtherBytes || (are_documents && !comparison.differs()),
        view => view == "sides",
    };
    let of_templates = Comparison::of_templates(&sides[0].text, &sides[1].text);
    let [(passages, is_cut), (template_passages, is_template_cut)] =
        [&comparison, &of_templates].map(|own| if is_side_by_side { (Vec::new(), false) } else { passages(own) });
    let template_passages = if of_templates.differs() { template_passages } else { Vec::new() };
    let source = |index: usize| {
        Ok::<_, HttpError>(iframe::FrameSource::of(reader, &sides[index].capture)?.map(iframe::FrameSource::narrow))
    };
    let shown = ComparePage {
        choices: [choices(reader, urls[0], &sides[0].asked)?, choices(reader, urls[1], &sides[1].asked)?],
        is_side_by_side,
        are_documents,
        frames: if is_side_by_side || are_documents { Some([source(0)?, source(1)?]) } else { None },
        url: &url,
        with: with.as_ref(),
        sides: &sides,
        comparison: &comparison,
        reader,
        verdict,
        passages,
        template_passages,
        is_cut: is_cut || is_template_cut,
    };
    let (layout, title) = (
        if shown.frames.is_some() { Layout::Wide } else { Layout::Column },
        format!("Changes to {}", wording::address(&url)),
    );
    Ok(([Allow::Frames(&reader.replay).header()], page_in_layout(layout, StatusCode::OK, title, &shown)?)
        .into_response())
}

/// Truncates texts that are too long to compare here, and returns the size of what remains. Their common start and end
/// are removed first, which loses no change.
fn fit(sides: &mut [Side; 2]) -> usize {
    let size = |prose: &PlainText| prose.lines.iter().map(|line| line.text.len() + LINE_BYTES).sum::<usize>();
    let [old, new] = sides.each_mut().map(|side| &mut side.text);
    if size(old).max(size(new)) > MAX_TEXT_BYTES {
        let start = old.lines.iter().zip(&new.lines).take_while(|(a, b)| a.text == b.text).count();
        let ends = old.lines[start..].iter().rev().zip(new.lines[start..].iter().rev());
        let end = ends.take_while(|(a, b)| a.text == b.text).count();
        for prose in [&mut *old, &mut *new] {
            prose.lines.truncate(prose.lines.len() - end.saturating_sub(CONTEXT));
            prose.lines.drain(..start.saturating_sub(CONTEXT));
            if size(prose) > MAX_TEXT_BYTES {
                prose.lines.truncate(MAX_TEXT_BYTES / 2 / LINE_BYTES);
                prose.shorten(MAX_TEXT_BYTES - prose.lines.len() * LINE_BYTES);
                prose.problem =
                    Some("it is too long for this page; the command yearbook diff compares all of it".into());
            }
        }
    }
    size(old) + size(new)
}

/// Also returns whether changes had to be omitted.
fn passages(comparison: &Comparison) -> (Vec<ShownPassage<'_>>, bool) {
    let weight = |block: &Block| block.pieces.iter().map(|piece| piece.text.len() + PIECE_BYTES).sum::<usize>();
    let (mut shown, mut room, mut room_to_fold) = (Vec::new(), MAX_SHOWN_BYTES, MAX_SHOWN_BYTES);
    for passage in comparison.passages(CONTEXT) {
        let blocks = passage.blocks;
        if passage.is_near_a_change || (blocks.len() == 1 && weight(&blocks[0]) < 1000) {
            let fitting =
                blocks.iter().map_while(|block| room.checked_sub(weight(block)).map(|left| room = left)).count();
            shown.push(ShownPassage { blocks: &blocks[..fitting], folded: None });
            if fitting < blocks.len() {
                return (shown, true);
            }
        } else {
            let fits = room_to_fold.checked_sub(blocks.iter().map(weight).sum()).inspect(|&left| room_to_fold = left);
            shown.push(ShownPassage { blocks: fits.map_or(&[], |_| blocks), folded: Some(blocks.len()) });
        }
    }
    (shown, false)
}

fn choices(reader: &ReaderContext, url: &Url, chosen: &Capture) -> Result<Vec<(String, String)>, HttpError> {
    let runs = timeline(&reader.view, url)?.runs;
    let are_few = runs.iter().map(|run| run.captures.len()).sum::<usize>() <= MAX_CHOICES;
    let mut choices = BTreeMap::from([(chosen.time, String::new())]);
    for run in &runs {
        let listed = run.captures.iter().filter(|_| are_few).chain([run.last()]);
        choices.extend(
            listed.map(|capture| (capture.time, if capture.is_conclusive() { "" } else { " · inconclusive" }.into())),
        );
        choices.insert(run.first().time, format!(" · {}", Badge::from(run.event).label.to_lowercase()));
    }
    let labelled = |(time, event): (Timestamp, String)| {
        (time.to_string(), format!("{}{event}", time.utc().format("%-d %b %Y, %H:%M:%S")))
    };
    Ok(choices.into_iter().rev().map(labelled).collect())
}

impl ComparePage<'_> {
    /// What stands beside the other side, for a file that a browser cannot display.
    fn preview(&self, side: &Side) -> PlainText {
        let mut text = side.text.clone();
        text.shorten(MAX_PREVIEW_BYTES);
        text
    }

    fn link_to_view(&self, view: &str) -> String {
        let [old, new] = self.sides;
        let with = self.with.map(Url::as_str).unwrap_or_default();
        let parameters: [(_, &dyn std::fmt::Display); 5] =
            [("url", self.url), ("with", &with), ("from", &old.asked.time), ("to", &new.asked.time), ("view", &view)];
        links::with_query("/compare", &parameters)
    }
}

fn frame_title(is_first: &bool, side: &Side) -> String {
    format!("{}: the capture of {}", if *is_first { "Before" } else { "After" }, side.capture.time.date())
}

/// A piece's cells, each with the gap before it apart, so that no gap is marked.
fn cells(piece: &Piece) -> impl Iterator<Item = (bool, &str, &str)> {
    piece.text.split('\t').enumerate().map(|(index, cell)| {
        let (gap, words) = cell.split_at(cell.len() - cell.trim_start().len());
        (index > 0, gap, words)
    })
}
