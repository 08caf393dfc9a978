//! Session ids: parts of a URL that make no difference to its page.

use url::Url;

use super::{FIRST_SPOT_CHECK, TrapDetector, is_a_spot_check};
use crate::engine::origins::Origins;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::model::outcome::{Cause, Failure};
use crate::scope::traps::tokens::tokens;

/// A token is a session id when it has made no difference to this many pages. 1 or 2 could be chance.
const PAGES_TO_PROVE_A_SESSION: i64 = 3;
/// Its repeats must also outnumber its differences by this factor, since a page can change between two fetches.
const REPEATS_FOR_A_DIFFERENCE: i64 = 4;

impl TrapDetector<'_> {
    fn is_session_id(&self, name: &str) -> Result<bool> {
        let (agreed, repeats) =
            (self.frontier.tally(Tally::TokenAgreed, name)?, self.frontier.tally(Tally::TokenRepeats, name)?);
        Ok(agreed >= PAGES_TO_PROVE_A_SESSION
            && repeats >= REPEATS_FOR_A_DIFFERENCE * self.frontier.tally(Tally::TokenDiffered, name)?)
    }

    pub(super) fn repeats_a_session(&self, url: &Url) -> Result<Option<Failure>> {
        for token in tokens(url) {
            if self.frontier.tally(Tally::TokenPage, &token.remainder)? != 0
                && self.is_session_id(&token.name)?
                && !is_a_spot_check(self.frontier.add(Tally::TokenSkipped, &token.name, 1)? + FIRST_SPOT_CHECK - 1)
            {
                let detail =
                    format!("the same page was fetched under another value of {}, which is a session id", token.name);
                return Ok(Some(Failure::new(Cause::SessionId, detail).about(token.name)));
            }
        }
        Ok(None)
    }

    pub(super) fn compare_tokens(&self, url: &Url, signature: i64, fresh: bool, origins: &mut Origins) -> Result<()> {
        for token in tokens(url) {
            match self.frontier.tally(Tally::TokenPage, &token.remainder)? {
                0 => self.frontier.count(Tally::TokenPage, &token.remainder, signature)?,
                first if first == signature && !fresh => {
                    self.frontier.count(Tally::TokenRepeats, &token.name, 1)?;
                    if self.frontier.add(Tally::TokenPageAgreed, &token.remainder, 1)? == 1 {
                        self.frontier.count(Tally::TokenAgreed, &token.name, 1)?;
                    }
                }
                _ => {
                    self.frontier.count(Tally::TokenDiffered, &token.name, 1)?;
                    if !self.is_session_id(&token.name)? {
                        origins.wake_all(self.frontier.unpark(&token.name, u32::MAX)?);
                    }
                }
            }
        }
        Ok(())
    }
}
