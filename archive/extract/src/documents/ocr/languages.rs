//! Which of Tesseract's languages a page is read in.
//!
//! Each language adds to the time. So where many are installed, a page is read in those of the page before, and again
//! in others only if its script or its words show that those were wrong.

use std::fmt;

use whatlang::{Detector, Lang, Script};

use super::OcrError;

/// So many together take about twice as long as one.
const MAX_TOGETHER: usize = 4;
/// Of a script's languages, so many are tried at once. That is enough to tell the right one by its words.
const MAX_GUESSES: usize = 2;
/// Documents in any language have English names and terms.
const ENGLISH: &str = "eng";
/// The model that finds a page's script and which way up it is.
const SCRIPT_DETECTION: &str = "osd";

pub struct Languages {
    /// Those that the settings name, or else those that are installed, with English last.
    names: Vec<String>,
    are_named: bool,
    has_script_detection: bool,
}

impl Languages {
    /// `listing` is what `tesseract --list-langs` prints.
    pub fn new(listing: &str, named: &[String]) -> Result<Self, OcrError> {
        let installed: Vec<&str> = listing.lines().map(str::trim).filter(|line| !line.contains(' ')).collect();
        // The other models are for whole scripts, for equations and for digits.
        let is_a_language = |name: &&&str| {
            name.starts_with(char::is_lowercase)
                && !name.contains('/')
                && ![SCRIPT_DETECTION, "equ", "snum"].contains(*name)
        };
        let mut names = named.to_vec();
        if names.is_empty() {
            names.extend(installed.iter().filter(is_a_language).map(|name| name.to_string()));
            names.sort_by_key(|name| name == ENGLISH);
        }
        let missing = names.iter().map(String::as_str).find(|name| !installed.contains(name));
        match missing.or(names.is_empty().then_some(ENGLISH)) {
            Some(name) => Err(OcrError::NotInstalled(format!(
                "Tesseract's language {name} is not installed; on Debian, run: apt install tesseract-ocr-{}",
                name.to_lowercase().replace(['_', '/'], "-")
            ))),
            None => Ok(Self {
                names,
                are_named: !named.is_empty(),
                has_script_detection: installed.contains(&SCRIPT_DETECTION),
            }),
        }
    }

    pub fn has_script_detection(&self) -> bool {
        self.has_script_detection
    }

    /// Otherwise each page is read in all of them.
    pub fn are_chosen_by_page(&self) -> bool {
        !self.are_named && self.names.len() > MAX_TOGETHER
    }

    /// For the first page of a file.
    pub fn first_choice(&self) -> Vec<String> {
        self.names[if self.are_chosen_by_page() { self.names.len() - 1 } else { 0 }..].to_vec()
    }

    /// For a page that gave some `text` in the `current` languages. Its `script` is as Tesseract names it.
    /// `None` if nothing speaks for others.
    pub fn better_choice(&self, current: &[String], script: Option<&str>, text: &str) -> Option<Vec<String>> {
        let is_new = |names: &Vec<String>| !names.is_empty() && !names.iter().any(|name| current.contains(name));
        let by_script = script.and_then(script_named).map(|script| self.installed_for(script.langs()));
        let by_words = || {
            let known = Lang::all().iter().copied().filter(|&own| !self.installed_for(&[own]).is_empty());
            let guess = Detector::with_allowlist(known.collect()).detect(text).filter(|guess| guess.is_reliable())?;
            Some(self.installed_for(&[guess.lang()]))
        };
        let mut choice = by_script.filter(is_new).or_else(|| by_words().filter(is_new))?;
        choice.truncate(MAX_GUESSES);
        choice.extend(self.names.iter().find(|name| *name == ENGLISH && !choice.contains(name)).cloned());
        Some(choice)
    }

    /// Tesseract's names for those of some languages that it has.
    fn installed_for(&self, languages: &[Lang]) -> Vec<String> {
        let names = languages.iter().flat_map(|language| match language {
            Lang::Cmn => vec!["chi_sim", "chi_tra"],
            Lang::Nob => vec!["nor"],
            Lang::Pes => vec!["fas"],
            Lang::Tgl => vec!["fil"],
            other => vec![other.code()],
        });
        names.map(String::from).filter(|name| self.names.contains(name)).collect()
    }
}

impl fmt::Display for Languages {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.are_chosen_by_page() {
            true => write!(out, "the best of {} languages", self.names.len()),
            false => out.write_str(&self.names.join(", ")),
        }
    }
}

fn script_named(name: &str) -> Option<Script> {
    match name {
        "Han" => Some(Script::Mandarin),
        "Japanese" => Some(Script::Hiragana),
        "Korean" => Some(Script::Hangul),
        "Fraktur" => Some(Script::Latin),
        other => other.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed(names: &str) -> Languages {
        Languages::new(&format!("List of available languages (9):\n{}", names.replace(' ', "\n")), &[]).unwrap()
    }

    #[test]
    fn a_few_are_read_together() {
        assert_eq!(installed("Latin deu eng fra osd").first_choice(), ["deu", "fra", "eng"]);
        let error = Languages::new("eng", &["chi_sim".into()]).err().unwrap();
        assert!(error.to_string().ends_with("apt install tesseract-ocr-chi-sim"));
    }

    #[test]
    fn of_many_the_script_and_then_the_words_choose() {
        let languages = installed("chi_sim deu ell eng fra rus osd");
        let (english, german) = (
            languages.first_choice(),
            "Die Bibliothek der Universitat ist wahrend der Semesterferien nur am Vormittag geoffnet und nicht am Abend.",
        );
        assert_eq!(english, ["eng"]);
        assert_eq!(languages.better_choice(&english, Some("Greek"), "H BiBAioOnkn").unwrap(), ["ell", "eng"]);
        let choice = languages.better_choice(&english, Some("Latin"), german).unwrap();
        assert_eq!(choice, ["deu", "eng"]);
        assert_eq!(languages.better_choice(&choice, None, german), None);
        assert_eq!(languages.better_choice(&english, Some("Arabic"), ""), None);
    }
}
