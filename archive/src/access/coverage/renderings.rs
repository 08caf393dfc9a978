//! Which data a rendering was built from, in both directions.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use url::Url;
use yearbook_extract::tokens::folded_words;
use yearbook_formats::http;
use yearbook_formats::media::Purpose;
use yearbook_formats::time::{Period, Timestamp};

use crate::error::Result;
use crate::index::needs::{Need, is_decoration};
use crate::index::unfiltered::Unfiltered;
use crate::index::{Tag, link_key};
use crate::store::capture::Capture;
use crate::store::payload::Message;
use yearbook_formats::media::Format;

/// A shorter line, such as a button's, can stand in any script.
const DISTINCTIVE_LINE_BYTES: usize = 24;
/// A shorter word is a variable in any script.
const MIN_WORD_BYTES: usize = 3;
/// A browser is given no larger answer.
const MAX_SOURCE_BYTES: u64 = 32 << 20;

/// How closely a file is looked at, to decide whether it gave a page its words.
#[derive(Clone, Copy, PartialEq)]
pub enum Scrutiny {
    /// By its type alone, which needs only the index.
    Types,
    /// Scripts and fragments of markup count too, if they hold a line that the rendering added.
    Lines,
    /// They count if they hold any word that it added. A page can put its lines together from a script's fields.
    Words,
}

/// The data that some renderings were built from.
#[derive(Default)]
pub struct Data {
    /// What no other page uses.
    pub own: Vec<Capture>,
    /// What others use too.
    pub shared: Vec<Capture>,
}

/// Whether it is what scripts read, such as JSON, as opposed to a script, a page or a picture.
pub fn is_plain_data(capture: &Capture) -> bool {
    let path = capture.url.split('?').next().unwrap_or_default();
    let is_code = Format::named(&capture.media_type) == Some(Format::Script) || is_named_like_a_script(path);
    capture.is_success() && !capture.is_page() && !is_code && !is_decoration(&capture.media_type, path)
}

/// Whether a path ends as a script's does.
pub fn is_named_like_a_script(path: &str) -> bool {
    path.rsplit_once('.').and_then(|(_, extension)| Purpose::of_extension(extension)) == Some(Purpose::Script)
}

/// `needs` are those of renderings that go down, as `is_down` says of a key at a time. The data's captures that no
/// rendering used go too, if they are of `period`.
pub fn data_of(
    view: &Unfiltered,
    needs: Vec<Need>,
    period: Option<Period>,
    is_down: &dyn Fn(&str, Timestamp) -> bool,
    scrutiny: Scrutiny,
) -> Result<Data> {
    let mut data = Data::default();
    for (loaded, needs) in by_loaded(needs) {
        let key = format!("{loaded} ");
        let mut history = view.index().captures_under(&key)?;
        history.retain(|capture| capture.is_success() && !is_down(&key, capture.time));
        let mut source = Source::new(view, scrutiny);
        let mut used = HashSet::new();
        for need in &needs {
            let Some(capture) = nearest(&history, need.time) else { continue };
            used.extend(source.has_fed(capture, need)?.then_some(&capture.location));
        }
        let digests: HashSet<_> =
            history.iter().filter(|own| used.contains(&own.location)).map(|own| own.digest).collect();
        let mut others = view.snapshot.needs_for(&key)?;
        others.retain(|other| !is_down(&other.page, other.time));
        let pages: HashSet<&str> = needs.iter().map(|need| &*need.page).collect();
        let is_shared = others.iter().any(|other| !pages.contains(&*other.page));
        let kept: HashSet<_> =
            others.iter().filter_map(|other| Some(&nearest(&history, other.time)?.location)).collect();
        for capture in &history {
            let is_alike = is_plain_data(capture) || digests.contains(&capture.digest);
            let is_used = used.contains(&capture.location);
            match is_shared || kept.contains(&capture.location) {
                true if is_used => data.shared.push(capture.clone()),
                false if is_used || (is_alike && period.is_some_and(|own| own.contains(capture.time))) => {
                    data.own.push(capture.clone())
                }
                _ => {}
            }
        }
    }
    Ok(data)
}

/// The renderings that were built from captures under a prefix, of the times that `is_down` admits. If those
/// `are_gone`, so that it is not known which a page was given, the page's own time decides.
pub fn built_from(
    view: &Unfiltered,
    prefix: &str,
    is_down: &dyn Fn(&str, Timestamp) -> bool,
    are_gone: bool,
    scrutiny: Scrutiny,
) -> Result<Vec<Need>> {
    let mut built = Vec::new();
    for (loaded, needs) in by_loaded(view.snapshot.needs_for(prefix)?) {
        let key = format!("{loaded} ");
        let (history, mut source) = (view.index().captures_under(&key)?, Source::new(view, scrutiny));
        let may_have_been_data = are_gone && !is_named_like_a_script(super::content::path_of(&key));
        for need in needs {
            let given = nearest(&history, need.time).filter(|capture| is_down(&key, capture.time));
            if given.map_or(Ok(may_have_been_data && is_down(&key, need.time)), |given| source.has_fed(given, &need))? {
                built.push(need);
            }
        }
    }
    Ok(built)
}

/// The capture that a need is of, with its rendering.
pub fn page_of(view: &Unfiltered, need: &Need) -> Result<Option<Capture>> {
    let (from_then, _) = view.snapshot.postings(&need.page)?.since(need.time, 0);
    Ok(from_then.into_iter().find(|page| page.time == need.time && page.is_rendered()))
}

fn by_loaded(needs: Vec<Need>) -> BTreeMap<String, Vec<Need>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    needs.into_iter().for_each(|need| groups.entry(need.loaded.clone()).or_default().push(need));
    groups
}

/// A crawl fetches a URL once, a little before or after the page that loads it.
fn nearest(history: &[Capture], time: Timestamp) -> Option<&Capture> {
    let after = history.partition_point(|capture| capture.time < time);
    history[after.saturating_sub(1)..history.len().min(after + 1)].iter().min_by_key(|own| own.time.0.abs_diff(time.0))
}

/// Looks into the captures of one URL, and keeps the last that it has read.
struct Source<'a> {
    view: &'a Unfiltered,
    scrutiny: Scrutiny,
    last: Option<(Option<yearbook_formats::digest::Sha1>, String)>,
}

impl<'a> Source<'a> {
    fn new(view: &'a Unfiltered, scrutiny: Scrutiny) -> Self {
        Self { view, scrutiny, last: None }
    }

    /// Whether a capture gave a rendering some of its words.
    fn has_fed(&mut self, capture: &Capture, need: &Need) -> Result<bool> {
        let path = capture.url.split('?').next().unwrap_or_default();
        if is_plain_data(capture) || self.scrutiny == Scrutiny::Types || is_decoration(&capture.media_type, path) {
            return Ok(is_plain_data(capture));
        }
        let Some(page) = page_of(self.view, need)?.filter(|_| !self.is_linked_to(capture)) else { return Ok(false) };
        let body = |version| -> Result<String> {
            Ok(self
                .view
                .records
                .stored_version(&Capture { version, ..page.clone() })?
                .map(|text| text.body)
                .unwrap_or_default())
        };
        let (shown, own, scrutiny) = (body(page.version)?, body(page.own_version())?, self.scrutiny);
        let (own, source): (HashSet<&str>, _) = (own.lines().collect(), self.text(capture));
        let added = shown.lines().filter(|line| !own.contains(line));
        if scrutiny == Scrutiny::Words {
            let mut words: HashSet<String> = added.flat_map(folded_words).collect();
            own.iter().copied().flat_map(folded_words).for_each(|word| _ = words.remove(&word));
            return Ok(folded_words(source).iter().any(|word| word.len() >= MIN_WORD_BYTES && words.contains(word)));
        }
        let added = added.filter(|line| line.len() >= DISTINCTIVE_LINE_BYTES);
        // Markup within a line, and escapes, part it in the source. Its start is enough.
        Ok(added.into_iter().any(|line| source.contains(&line[..line.ceil_char_boundary(DISTINCTIVE_LINE_BYTES)])))
    }

    /// A page that others link to is one in its own right, which a script has only fetched ahead.
    fn is_linked_to(&self, capture: &Capture) -> bool {
        let links = |url: Url| self.view.snapshot.versions_with(&Tag::LinksTo(link_key(&url)).term());
        capture.is_page() && capture.url.parse().is_ok_and(|url| links(url).is_ok_and(|count| count > 0))
    }

    /// Empty if it cannot be read.
    fn text(&mut self, capture: &Capture) -> &str {
        self.last.take_if(|(digest, _)| *digest != capture.digest);
        let read = || {
            let mut bytes = Vec::new();
            if let Ok(Message { head, payload }) = self.view.records.open(capture) {
                drop(
                    http::decode(&head, payload)
                        .and_then(|content| content.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)),
                );
            }
            (capture.digest, String::from_utf8_lossy(&bytes).into_owned())
        };
        &self.last.get_or_insert_with(read).1
    }
}
