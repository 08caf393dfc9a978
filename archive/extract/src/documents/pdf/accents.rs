//! Accents that are drawn apart from their letters, as TeX draws them with its original fonts.
//!
//! Only its place tells an accent from a backtick or a tilde in code: it lies over or under a letter. The library goes
//! by the order of the characters, and takes the raised accent of a capital for a line of its own, which also
//! scrambles the lines around it. So a page that has such accents is put together here, from its glyphs.

use pdf_oxide::PdfDocument;
use pdf_oxide::layout::TextSpan;
use unicode_normalization::UnicodeNormalization;

use super::fragments::{self, WORD_GAP};
use crate::documents::pages::join_lines;

// Distances, as multiples of the font's size.
/// How far an accent's baseline may be above its letter's. Over a capital it is 0.25.
const MAX_RISE: f32 = 0.45;
/// How far it may be below.
const MAX_DROP: f32 = 0.35;
/// A full stop or a comma that is at least this far below a letter's baseline is its accent.
const MIN_DROP: f32 = 0.1;
/// Superscripts and subscripts stay closer than this to their line.
const LINE_GAP: f32 = 0.6;
/// A run of text may be reported to start this much after its first glyph.
const SPAN_SLACK: f32 = 0.3;
/// The library gives this width to the accents of a standard font that states none. Theirs is 0.33, so what follows
/// one is placed too far to the right.
const UNKNOWN_WIDTH: f32 = 0.55;
/// In points. Baselines that are closer are one.
const SAME_BASELINE: f32 = 0.1;
/// A page with more is a map or a chart.
const MAX_GLYPHS: usize = 30_000;
/// The signs that the library takes for the accent of any letter that follows them at the start of a run.
const SIGNS_OF_CODE: [char; 3] = ['`', '^', '~'];

struct Glyph {
    character: char,
    /// The combining marks that it has been given.
    marks: String,
    left: f32,
    right: f32,
    baseline: f32,
    size: f32,
}

/// The combining mark for an accent that stands by itself.
fn mark_of(accent: char) -> Option<char> {
    Some(match accent {
        '`' | 'ˋ' => '\u{300}',
        '´' | 'ˊ' => '\u{301}',
        '^' | 'ˆ' => '\u{302}',
        '~' | '˜' => '\u{303}',
        '¯' | 'ˉ' => '\u{304}',
        '˘' => '\u{306}',
        '˙' => '\u{307}',
        '¨' => '\u{308}',
        '˚' => '\u{30a}',
        '˝' => '\u{30b}',
        'ˇ' => '\u{30c}',
        '¸' => '\u{327}',
        '˛' => '\u{328}',
        _ => return None,
    })
}

/// A page's words with each accent on its letter, given the library's reading of them. `None` if that is right.
pub fn mend(document: &PdfDocument, page: usize, words: &str) -> Option<String> {
    if !words.split_whitespace().any(is_suspect) {
        return None;
    }
    let characters = document.extract_chars(page).ok().filter(|all| all.len() <= MAX_GLYPHS)?;
    let upright = characters.iter().filter(|own| own.rotation_degrees == 0.0 && !own.char.is_whitespace());
    let glyphs = upright.map(|own| Glyph {
        character: own.char,
        marks: String::new(),
        left: own.origin_x,
        right: own.origin_x + own.rendered_advance.max(own.advance_width),
        baseline: own.origin_y,
        size: own.font_size,
    });
    let mut glyphs: Vec<Glyph> = glyphs.filter(|own| (own.right + own.baseline + own.size).is_finite()).collect();
    glyphs.sort_by(|a, b| a.baseline.total_cmp(&b.baseline).then(a.left.total_cmp(&b.left)));
    if attach_accents(&mut glyphs) {
        lay_out(&glyphs, &fragments::spans(document, page).ok()?)
    } else {
        Some(restore_code(&glyphs, words)).filter(|restored| restored != words)
    }
}

/// Whether a word has an accent by itself, or starts with what could have been a sign of code and a letter.
fn is_suspect(word: &str) -> bool {
    let is_a_sign = |mark| SIGNS_OF_CODE.iter().any(|&sign| mark_of(sign) == Some(mark));
    word.contains(|c| mark_of(c).is_some()) || (word.chars().count() > 1 && word.nfd().nth(1).is_some_and(is_a_sign))
}

/// Takes out each accent that lies on a letter, and gives the letter its mark. The glyphs are sorted by baseline, so
/// of two accents the lower comes first. Returns whether there was any.
fn attach_accents(glyphs: &mut Vec<Glyph>) -> bool {
    let mut is_attached = vec![false; glyphs.len()];
    for (position, is_attached) in is_attached.iter_mut().enumerate() {
        let Glyph { character, left, right, baseline, size, .. } = glyphs[position];
        let (mark, least_drop) = match (mark_of(character), character) {
            (Some(mark), _) => (mark, -MAX_RISE),
            (None, '.') => ('\u{323}', MIN_DROP),
            (None, ',') => ('\u{326}', MIN_DROP),
            _ => continue,
        };
        let [from, to] =
            [least_drop, MAX_DROP].map(|drop| glyphs.partition_point(|own| own.baseline < baseline + drop * size));
        let middle = (left + right) / 2.0;
        let is_under_it = |own: &&mut Glyph| {
            own.left < middle && middle < own.right && own.character.is_alphabetic() && mark_of(own.character).is_none()
        };
        if let Some(letter) = glyphs[from..to.max(from)].iter_mut().find(is_under_it) {
            letter.marks.push(mark);
            if ((right - left) / size - UNKNOWN_WIDTH).abs() < 0.001 {
                (letter.left, letter.right) = (letter.left.min(left), letter.right.max(right));
            }
            letter.character = match letter.character {
                'ı' => 'i',
                'ȷ' => 'j',
                other => other,
            };
            *is_attached = true;
        }
    }
    let mut each = is_attached.iter();
    glyphs.retain(|_| each.next() == Some(&false));
    is_attached.contains(&true)
}

/// The glyphs as lines, in the order in which their spans are drawn. For TeX that is the order of reading.
fn lay_out(glyphs: &[Glyph], spans: &[TextSpan]) -> Option<String> {
    let (mut upright, turned): (Vec<&TextSpan>, Vec<_>) = spans.iter().partition(|span| fragments::is_upright(span));
    upright.sort_by(|a, b| a.bbox.y.total_cmp(&b.bbox.y));
    let place = |glyph: &Glyph| {
        let within = |reach: f32| {
            let [from, to] =
                [-reach, reach].map(|by| upright.partition_point(|span| span.bbox.y < glyph.baseline + by));
            let begun = upright[from..to].iter().filter(|span| span.bbox.x <= glyph.left + SPAN_SLACK * glyph.size);
            begun.max_by(|a, b| a.bbox.x.total_cmp(&b.bbox.x)).map(|span| span.sequence)
        };
        within(SAME_BASELINE).or_else(|| within(LINE_GAP * glyph.size.abs()))
    };
    // A glyph that is in no span, such as one of a watermark, comes last.
    let mut placed: Vec<(usize, &Glyph)> = glyphs.iter().map(|own| (place(own).unwrap_or(usize::MAX), own)).collect();
    placed.sort_by_key(|&(sequence, _)| sequence);
    let glyphs: Vec<&Glyph> = placed.into_iter().map(|(_, glyph)| glyph).collect();
    let is_one_line = |a: &&Glyph, b: &&Glyph| (a.baseline - b.baseline).abs() < LINE_GAP * a.size.max(b.size);
    let line = |glyphs: &[&Glyph]| {
        let mut glyphs = glyphs.to_vec();
        glyphs.sort_by(|a, b| a.left.total_cmp(&b.left));
        let (mut line, mut end) = (String::new(), glyphs[0].left);
        for glyph in glyphs {
            line.extend((glyph.left - end > WORD_GAP * glyph.size).then_some(' '));
            line.extend([glyph.character].into_iter().chain(glyph.marks.chars()));
            end = end.max(glyph.right);
        }
        line
    };
    let lines = glyphs.chunk_by(is_one_line).map(line).chain(turned.into_iter().map(|span| span.text.clone()));
    // Glyphs are in the order in which they are seen, which for Arabic and Hebrew is not that of their words.
    Some(join_lines(lines)).filter(|text| {
        !text.contains(|c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'))
    })
}

/// Undoes the library's reading of `~user` as `ũser`, where no glyph of the page is that letter.
fn restore_code(glyphs: &[Glyph], words: &str) -> String {
    let mut words = words.to_string();
    for pair in glyphs.windows(2).filter(|pair| SIGNS_OF_CODE.contains(&pair[0].character)) {
        let (sign, letter) = (pair[0].character, pair[1].character);
        let composed: String = [letter].into_iter().chain(mark_of(sign)).nfc().collect();
        if words.contains(&composed) && !glyphs.iter().any(|glyph| composed.ends_with(glyph.character)) {
            words = words.replace(&composed, &format!("{sign}{letter}"));
        }
    }
    words
}
