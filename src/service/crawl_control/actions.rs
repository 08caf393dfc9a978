//! What a curator can do to collections and crawls. Each changes the files that an editor would, and a running crawl follows at once.

use std::time::Duration;

use anyhow::anyhow;
use url::Url;
use yearbook_archive::access::audit::AuditEntry;
use yearbook_crawler::model::patterns::Pattern;
use yearbook_crawler::model::plan::{CaptureRequest, Plan};
use yearbook_crawler::model::progress::State;
use yearbook_crawler::model::seeds::{Entry, SeedList};
use yearbook_crawler::report::exclusions::matches_a_known_url;
use yearbook_crawler::report::history;
use yearbook_formats::surt::parse_typed_url;
use yearbook_search_ui::crawl_control::{CollectionCommand, CrawlSignal, CrawlState, Outcome};

use super::Controller;
use super::remit::MAX_ADDED_LINES;
use crate::config::collection::{self, Name};
use crate::config::schedule::Schedule;
use crate::config::{descriptions, edit};
use crate::error::usage;
use crate::service::{captures, departments};

const MAX_PAGES: usize = 1000;
/// The audit trail names this many of the lines of one entry.
const MAX_NAMED: usize = 10;

impl Controller {
    pub(super) fn apply_order(&self, collection: &str, order: CollectionCommand, by: &str) -> anyhow::Result<Outcome> {
        let folder = self.0.folder();
        let covering = match &order {
            CollectionCommand::Capture { urls, for_page, .. } if collection.is_empty() => {
                let typed = urls.split_whitespace().filter_map(parse_typed_url).take(MAX_PAGES);
                departments::covering(&self.0, self.names()?, &Vec::from_iter(for_page.iter().cloned().chain(typed)))
            }
            _ => vec![self.named(collection)?],
        };
        let name = match covering.first() {
            Some(name) => name.clone(),
            None => self.1.iter().flatten().next().map_or(Ok(Name::default()), |own| self.named(own))?,
        };
        if !matches!(order, CollectionCommand::AddSeeds(_) | CollectionCommand::Capture { .. })
            && !collection::names(folder)?.contains(&name)
        {
            return Err(usage(format!("there is no collection {name}")));
        }
        let mut outcome = Outcome::Saved;
        let (action, detail) = match order {
            CollectionCommand::AddSeeds(sources) => ("add seeds", self.add_seeds(&name, sources)?),
            CollectionCommand::ReplaceSeeds { text, revision } => {
                ("edit seeds", self.replace_seeds(&name, &text, &revision)?)
            }
            CollectionCommand::Describe { seed, fields } => {
                descriptions::describe(folder, &name, seed.as_deref(), &fields)?;
                ("describe", seed.unwrap_or_default())
            }
            CollectionCommand::Schedule(typed) => {
                let schedule = typed.parse::<Schedule>().map_err(usage)?.to_string();
                edit::set_schedule(folder, &name, &schedule).map(|()| ("schedule", schedule))?
            }
            CollectionCommand::Exclude(typed) => {
                let pattern;
                (pattern, outcome) = self.exclusion(&name, &typed)?;
                edit::set_excluded(folder, &name, &pattern, true).map(|()| ("exclude", pattern))?
            }
            CollectionCommand::Include(pattern) => {
                self.check(&name, |bounds| bounds.check_lifting(Pattern::parse(&pattern)?))?;
                edit::set_excluded(folder, &name, &pattern, false).map(|()| ("lift exclusion", pattern))?
            }
            CollectionCommand::Remove => {
                self.require_all("remove a collection")?;
                if history::crawls(folder, name.as_str())?.last().is_some_and(|last| last.state == State::Unfinished) {
                    return Err(usage("its crawl has not ended; cancel that first"));
                }
                collection::remove(folder, &name)?;
                departments::dissolve(&self.0, &name, by).map(|()| ("remove collection", String::new()))?
            }
            CollectionCommand::Start => {
                self.0.check_is_not_retired(&name)?;
                let last = history::crawls(folder, name.as_str())?.pop().map(|last| self.brief(&last).state);
                self.0.crawls.set_paused(&name, false)?;
                let id = self.start(self.plan(&name)?)?;
                let action;
                (action, outcome) = match last {
                    Some(CrawlState::Running) => return Ok(Outcome::AlreadyRunning(id)),
                    Some(CrawlState::Paused | CrawlState::Interrupted) => ("resume", Outcome::Resumed(id.clone())),
                    _ => ("start crawl", Outcome::Started(id.clone())),
                };
                (action, id)
            }
            CollectionCommand::Capture { urls, for_page, is_anonymous } => {
                let also_under = covering.iter().skip(1).map(Name::to_string).collect();
                let request = CaptureRequest { also_under, is_anonymous, ..wanted(&urls, for_page)? };
                self.check(&name, |bounds| match &request.for_page {
                    Some(page) => bounds.check_page(page),
                    None => request.urls.entries.iter().try_for_each(|entry| bounds.check_capture(entry)),
                })?;
                if collection.is_empty() && request.for_page.is_none() {
                    departments::check_is_covered(&self.0, &name, &request.urls)?;
                }
                let id = self.start(captures::plan(&self.0, &name, request)?)?;
                outcome = Outcome::Started(id.clone());
                ("capture", id)
            }
        };
        // The order may have changed the settings.
        self.0.reload_settings();
        self.0.archive.audit.record(AuditEntry::new(by, action, &name).with_detail(detail))?;
        self.0.apply_changes(&name)?;
        Ok(outcome)
    }

    /// The pattern to save for what was typed. A name that could be a host's or a file's is taken for the one that the
    /// last crawl has seen.
    fn exclusion(&self, name: &Name, typed: &str) -> anyhow::Result<(String, Outcome)> {
        let matches = |pattern: &Pattern| matches_a_known_url(self.0.folder(), name.as_str(), pattern);
        let pattern = pattern(typed)?;
        if matches(&pattern)? != Some(false) {
            return Ok((pattern.written().into(), Outcome::Saved));
        }
        Ok(match Pattern::of_a_file(pattern.written()) {
            Some(file) if matches(&file)? == Some(true) => (file.written().into(), Outcome::Saved),
            _ => (pattern.written().into(), Outcome::MatchesNothing),
        })
    }

    pub(super) fn signal(&self, id: &str, signal: CrawlSignal, by: &str) -> anyhow::Result<()> {
        // An old page must not control the collection's next crawl.
        let (crawls, has_ended) = (&self.0.crawls, || usage("this crawl has ended meanwhile"));
        let crawl = self.find(id)?.filter(|crawl| crawl.state == State::Unfinished).ok_or_else(has_ended)?;
        let name = self.named(&crawl.collection)?;
        let plan = || self.plan(&name);
        let run = match crawls.with_id(id) {
            None if crawl.capture => {
                Some(crawls.start(captures::continuation(&self.0, &crawl)?.ok_or_else(has_ended)?))
            }
            run => run,
        };
        match (run, signal) {
            (Some(run), CrawlSignal::Cancel) => {
                run.control().end_as(State::Cancelled);
                run.outcome().map_err(anyhow::Error::msg)?;
            }
            (Some(run), signal) => run.control().set_paused(signal == CrawlSignal::Pause),
            (None, CrawlSignal::Cancel) => drop(crawls.end(&name, State::Cancelled, &plan()?)?),
            (None, CrawlSignal::Pause) => drop(crawls.set_paused(&name, true)?),
            (None, CrawlSignal::Resume) => drop((crawls.set_paused(&name, false)?, self.start(plan()?)?)),
        }
        let action = match signal {
            CrawlSignal::Pause => "pause",
            CrawlSignal::Resume => "resume",
            CrawlSignal::Cancel => "cancel",
        };
        Ok(self.0.archive.audit.record(AuditEntry::new(by, action, id))?)
    }

    /// Returns the crawl's id.
    fn start(&self, plan: Plan) -> anyhow::Result<String> {
        if plan.capture.is_none() && !plan.seeds.has_seeds() {
            return Err(usage("the collection has no seeds; add some first"));
        }
        let run = self.0.crawls.start(plan);
        loop {
            match (run.wait(Duration::from_millis(10)), run.progress().crawl) {
                (Some(ended), _) => return ended.map(|crawl| crawl.id).map_err(|error| anyhow!(error)),
                (None, id) if !id.is_empty() => return Ok(id),
                _ => {}
            }
        }
    }

    fn add_seeds(&self, name: &Name, sources: Vec<(&str, Vec<u8>)>) -> anyhow::Result<String> {
        let parse = |(what, bytes): (&str, Vec<u8>)| {
            SeedList::parse(&bytes).map_err(|error| usage(format!("in {what}, {error}")))
        };
        let lists = sources.into_iter().map(parse).collect::<anyhow::Result<Vec<_>>>()?;
        if lists.iter().all(|list| list.entries.is_empty()) {
            return Err(usage("no address was given; type one, or choose a file that has some"));
        }
        self.check(name, |bounds| {
            bounds.check_additions(lists.iter().flat_map(|list| &list.entries), MAX_ADDED_LINES)
        })?;
        let detail = some_of(lists.iter().flat_map(|list| &list.entries).map(|entry| entry.line.clone()));
        collection::grow(self.0.folder(), name, |own| {
            lists.into_iter().fold(false, |grew, list| own.append(list) | grew)
        })?;
        Ok(detail)
    }

    fn replace_seeds(&self, name: &Name, text: &str, revision: &str) -> anyhow::Result<String> {
        let (old, new) = (
            collection::seeds(self.0.folder(), name).unwrap_or_default(),
            SeedList::parse(text.as_bytes()).map_err(usage)?,
        );
        self.check(name, |bounds| bounds.check_list(&new, MAX_ADDED_LINES))?;
        collection::replace_seeds(self.0.folder(), name, &new, revision)?;
        let [old, new] = [&old, &new]
            .map(|list| list.entries.iter().map(|entry| &entry.line).collect::<std::collections::BTreeSet<_>>());
        let added = new.difference(&old).map(|line| format!("added {line}"));
        Ok(some_of(added.chain(old.difference(&new).map(|line| format!("removed {line}")))))
    }
}

/// In a seed list an exclusion starts with a minus, so people type one here too.
fn pattern(typed: &str) -> anyhow::Result<Pattern> {
    let pattern = typed.trim().trim_start_matches('-').trim_start();
    if pattern == "regex:" {
        return Err(usage("an empty expression would exclude everything"));
    }
    Pattern::parse(pattern).map_err(usage)
}

fn wanted(typed: &str, for_page: Option<Url>) -> anyhow::Result<CaptureRequest> {
    let mut urls = SeedList::default();
    match for_page {
        // What a page names and no seed could be is skipped, since the curator cannot fix it.
        Some(_) => {
            urls.add(typed.lines().filter_map(|line| Entry::parse(line).ok()));
        }
        None => urls = SeedList::parse(typed.as_bytes()).map_err(usage)?,
    }
    match urls.entries.iter().find(|entry| !entry.is_seed()) {
        Some(rule) => Err(usage(format!("{:?} is a rule for a seed list, and not a page", rule.line))),
        None if !(1..=MAX_PAGES).contains(&urls.entries.len()) => {
            Err(usage(format!("give 1 to {MAX_PAGES} addresses")))
        }
        None => Ok(CaptureRequest { urls, for_page, ..CaptureRequest::default() }),
    }
}

fn some_of(mut lines: impl Iterator<Item = String>) -> String {
    let named = lines.by_ref().take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    match lines.count() {
        0 => named,
        more => format!("{named}, and {more} more"),
    }
}
