//! What Tesseract has read on one page.

use crate::documents::pages::join_lines;
use crate::text::tidy::tidy;
use crate::tokens::stands_alone;

/// A line that is read with less confidence, of 100, is the grain of a photograph or the edge of the paper.
const MIN_LINE_CONFIDENCE: f32 = 40.0;
/// A page that is read with less may be in another script. Clean print in the right one has over 90.
const MIN_PAGE_CONFIDENCE: f32 = 75.0;

pub struct Recognition {
    /// Tidy.
    pub text: String,
    /// The sum of the confidence in each character. Of two readings of a page, the better has more.
    pub score: f32,
    characters: f32,
}

struct Word<'a> {
    /// The numbers of its block, paragraph and line.
    line: [&'a str; 3],
    confidence: f32,
    text: &'a str,
}

impl Recognition {
    /// From Tesseract's table, which has a row for each word in the order of reading.
    pub fn of(table: &str) -> Self {
        let words: Vec<Word<'_>> = table.lines().filter_map(Word::of).collect();
        let is_legible = |line: &&[Word<'_>]| {
            let (score, characters) = weigh(line);
            score >= MIN_LINE_CONFIDENCE * characters
        };
        let lines = words.chunk_by(|a, b| a.line == b.line).filter(is_legible).map(spell);
        let (score, characters) = weigh(&words);
        Self { text: tidy(&join_lines(lines)), score, characters }
    }

    /// Whether the page has marks on it that were hard to read.
    pub fn is_doubtful(&self) -> bool {
        self.score < MIN_PAGE_CONFIDENCE * self.characters
    }
}

impl<'a> Word<'a> {
    fn of(row: &'a str) -> Option<Self> {
        let ["5", _, block, paragraph, line, .., confidence, text] = row.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let word = Self { line: [block, paragraph, line], confidence: confidence.parse().ok()?, text: text.trim() };
        (!word.text.is_empty()).then_some(word)
    }
}

/// Their score, and how many characters they have.
fn weigh(words: &[Word<'_>]) -> (f32, f32) {
    words.iter().fold((0.0, 0.0), |(score, characters), word| {
        let own = word.text.chars().count() as f32;
        (score + own * word.confidence, characters + own)
    })
}

/// Tesseract makes up words in the scripts that have no spaces. Korean has them.
fn spell(words: &[Word<'_>]) -> String {
    let is_unspaced = |c: char| stands_alone(c) && !('가'..='힣').contains(&c);
    words.iter().fold(String::new(), |line, word| {
        let is_joined = line.is_empty() || (line.ends_with(is_unspaced) && word.text.starts_with(is_unspaced));
        line + if is_joined { "" } else { " " } + word.text
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_left_out_and_words_are_made_whole() {
        let words =
            [(1, 95, "The"), (1, 30, "regu-"), (2, 96, "lations"), (3, 12, "~~ee"), (4, 90, "文書"), (4, 90, "の")];
        let rows =
            words.map(|(line, confidence, text)| format!("5\t1\t1\t1\t{line}\t1\t0\t0\t9\t9\t{confidence}\t{text}\n"));
        assert_eq!(Recognition::of(&format!("level\ttext\n{}", rows.concat())).text, "The regulations\n文書の");
    }
}
