//! Brings lost rules back. Where it cannot be known what a rule was, it hides more and never less.

use std::collections::{BTreeMap, HashSet};

use super::{Act, Custody, Effect, Relation, Rule, Rules, UrlPattern, load, read, spare};
use crate::{Archive, Period, Result, Timestamp, durable};

impl Archive {
    /// Whether lost rules can be brought back without a backup.
    pub fn has_spare_rules(&self) -> bool {
        matches!(read(&spare(&self.folder)), Ok(Some(_)))
    }

    /// Brings lost rules back: from their spare, or else from a backup's, and then from the later acts of the audit
    /// trail. Gives the URLs that only the trail knew of. Those are hidden for all dates, with their copies.
    pub fn recover_rules(&self, backed_up: Option<Rules>, by: &str) -> Result<Vec<UrlPattern>> {
        let (custody, path) = (&self.custody, spare(&self.folder));
        let _one_at_a_time = custody.changing.lock();
        if custody.in_force().is_ok() {
            return Ok(Vec::new());
        }
        let written = path.metadata().and_then(|file| file.modified());
        let (source, mut rules, since) = match (read(&path), written, backed_up) {
            (Ok(Some(rules)), Ok(written), _) => {
                ("their spare", rules, Some(Timestamp(Timestamp::from(written).0 + 1)))
            }
            (_, _, Some(rules)) => {
                let last = rules.takedowns.iter().map(|rule| rule.time).max();
                ("the backup", rules, last)
            }
            _ => ("the audit trail", Rules::default(), None),
        };
        let later: Vec<Act> = custody.trail()?.into_iter().filter(|act| Some(act.time) >= since).collect();
        let guessed = follow(&mut rules, &later);
        let act = Act::new(by, "restore rules", source).with_detail(format!("takedowns: {}", rules.takedowns.len()));
        custody.commit(act, rules).map(|()| guessed)
    }

    /// Writes the rules again if their file has been lost since they were read. Tells whether it had.
    pub fn keep_rules(&self) -> Result<bool> {
        let Custody { changing, folder, .. } = &self.custody;
        let _one_at_a_time = changing.lock();
        let (Ok(in_force), Err(problem)) = (self.custody.in_force(), load(folder)) else { return Ok(false) };
        tracing::error!("{} {problem}; it is written again from the rules in force", folder.rules().display());
        let act = Act::new("yearbook", "restore rules", "the rules in force");
        durable::create_folder(&folder.custody())?;
        self.custody.commit(act, in_force.rules.clone()).map(|()| true)
    }
}

/// Carries out those of some acts that close something, and were not wholly undone. Gives the URLs that it has hidden.
fn follow(rules: &mut Rules, acts: &[Act]) -> Vec<UrlPattern> {
    let known: HashSet<_> = rules.takedowns.iter().map(|rule| (rule.urls.prefixes(), rule.time)).collect();
    let mut guessed = BTreeMap::new();
    for act in acts {
        rules
            .releases
            .retain(|own| act.action != "withhold" || own.time > act.time || own.hosts.to_string() != act.subject);
        let Ok(urls) = act.subject.parse::<UrlPattern>() else { continue };
        // A rule is stamped just before its act is.
        let has_its_rule = [0, 1].iter().any(|lead| known.contains(&(urls.prefixes(), Timestamp(act.time.0 - lead))));
        if act.takes_down() && !has_its_rule {
            let rule = Rule::new(urls.clone(), Period::ALWAYS, Effect::Hidden, &act.by, &act.reason);
            // Content that binds nothing is hidden elsewhere only by the rules that the act names.
            let others =
                act.detail.split("; ").skip(1).filter(|part| !part.starts_with(&Relation::Rendering.to_string()));
            let others = others.filter_map(|part| part.rsplit(' ').next()?.parse().ok());
            let others: Vec<_> = others.map(|urls| rule.dependent(Relation::Copy, urls, Period::ALWAYS)).collect();
            guessed.insert(urls.prefixes(), [vec![Rule { copies: true, ..rule }], others].concat());
        } else if act.action == "unhide" && act.detail == Period::ALWAYS.to_string() {
            guessed.remove(&urls.prefixes());
        }
    }
    let urls = guessed.values().map(|order| order[0].urls.clone()).collect();
    rules.add(guessed.into_values().flatten().collect());
    urls
}
