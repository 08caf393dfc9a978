//! What the control requests mean for a page, and for the certainty that a family is a trap.

use super::TrapDetector;
use crate::discover::novelty::{Freshness, MIN_NEW_FIGURES, News};
use crate::discover::prose::Measure;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::model::candidate::Candidate;
use crate::scope::traps::family::{Families, Family};
use crate::visit::job::{Analysis, ControlResult, MadeUpAnswer};

impl MadeUpAnswer {
    /// As its tally has it. It is never zero.
    fn code(self) -> i64 {
        match self {
            Self::Refused { is_sequence } => -1 - i64::from(is_sequence),
            Self::Alike => -3,
            Self::Endless(Measure { figures, hidden_figures, passages }) => {
                1 + (i64::from(figures) | i64::from(hidden_figures) << 16 | i64::from(passages) << 32)
            }
        }
    }

    fn of_code(code: i64) -> Option<Self> {
        match code {
            0 => None,
            -2 | -1 => Some(Self::Refused { is_sequence: code == -2 }),
            ..0 => Some(Self::Alike),
            _ => {
                let [figures, hidden_figures, passages] = [0, 16, 32].map(|shift| ((code - 1) >> shift) as u16);
                Some(Self::Endless(Measure { figures, hidden_figures, passages }))
            }
        }
    }
}

impl TrapDetector<'_> {
    /// Stores the results. Links that were trusted only because of noise or made-up figures become doubtful.
    pub(super) fn take_controls(&self, sample: &Candidate, results: &[ControlResult]) -> Result<()> {
        for result in results {
            let (pattern, has_misled) = match result {
                ControlResult::NoisyWords(pattern) => (pattern, true),
                ControlResult::MadeUp(pattern, answer) => {
                    self.frontier.reset(Tally::MadeUp, pattern)?;
                    self.frontier.count(Tally::MadeUp, pattern, answer.code())?;
                    (pattern, matches!(answer, MadeUpAnswer::Endless(Measure { figures: 1.., .. })))
                }
            };
            let is_suspect = |link: &Candidate| {
                let parent = link.via.as_ref().map(Families::of);
                let is_of_its_kind = parent.is_some_and(|parent| {
                    parent.include(pattern) && parent.folder() == Families::of(&link.url).folder()
                });
                // Made-up figures say nothing against a page that had new words.
                let had_no_words =
                    || Ok(link.parent.map(|id| self.frontier.stale_page(id)).transpose()?.flatten().is_some());
                if is_of_its_kind && matches!(result, ControlResult::MadeUp(..)) {
                    had_no_words()
                } else {
                    Ok(is_of_its_kind)
                }
            };
            if has_misled {
                self.frontier.doubt_links(sample.origin(), is_suspect)?;
            }
        }
        Ok(())
    }

    /// The answer of the narrowest of these families that has one.
    pub(super) fn made_up_answer(&self, families: &[Family]) -> Result<Option<MadeUpAnswer>> {
        let answer = |family: &Family| self.frontier.tally(Tally::MadeUp, &family.pattern).map(MadeUpAnswer::of_code);
        families.iter().find_map(|family| answer(family).transpose()).transpose()
    }

    /// How new a response is, given what is known of its families.
    pub(super) fn freshness(&self, families: &Families, news: News, analysis: &Analysis) -> Result<Freshness> {
        if matches!(news.freshness, Freshness::Fresh | Freshness::Code) {
            return Ok(news.freshness);
        }
        let [shape, folder, _] = &families.0;
        let own_answer = self.made_up_answer(&families.0[..1])?;
        let has_figures = match self.made_up_answer(&families.0[..2])? {
            Some(MadeUpAnswer::Endless(empty)) if !news.measure.exceeds(empty) => {
                // A figure or two may be noise, unless the page was read after its shape's own control requests.
                let is_clean = own_answer.is_some() && analysis.controls.is_empty();
                let is_in_doubt = news.has_many_new_figures()
                    || (is_clean && (!news.has_only_a_range || news.new_hidden_figures > 0));
                for family in [shape, folder].into_iter().filter(|_| is_in_doubt) {
                    self.frontier.count(Tally::Discounted, &family.pattern, 1)?;
                }
                false
            }
            _ if news.has_many_new_figures() => true,
            // Less is content too, if it is more than an empty page has, or if the series has an end.
            _ => match own_answer {
                Some(MadeUpAnswer::Endless(_)) => news.is_a_new_mix,
                Some(MadeUpAnswer::Refused { is_sequence }) => {
                    is_sequence && (news.new_figures > 0 || news.new_hidden_figures > 2 * MIN_NEW_FIGURES)
                }
                Some(MadeUpAnswer::Alike) | None => false,
            },
        };
        Ok(match news.freshness {
            _ if has_figures => Freshness::Figures,
            // A copy of a page in a tree of files, such as an untranslated chapter, leads to a finite number of others.
            _ if analysis.is_static
                && matches!(self.made_up_answer(&families.0)?, Some(MadeUpAnswer::Refused { .. })) =>
            {
                Freshness::Listing
            }
            freshness => freshness,
        })
    }

    /// Whether a URL's pages are known to be made up on demand, and to have had nothing that a reader would miss.
    /// `exhausted` is the family that has reached its limit.
    pub(super) fn is_proven(&self, families: &Families, exhausted: &Family) -> Result<bool> {
        let is_made_up =
            matches!(self.made_up_answer(&families.0[..2])?, Some(MadeUpAnswer::Alike | MadeUpAnswer::Endless(_)));
        Ok(is_made_up && self.frontier.tally(Tally::Discounted, &exhausted.pattern)? == 0)
    }
}
