//! Changes a section of `yearbook.toml`, and leaves the rest of the file and all comments as they are.

use std::path::Path;

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};
use url::Url;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::overrule::Overrule;
use yearbook_formats::surt::parse_typed_url;

use super::Settings;
use crate::config::collection::Name;
use crate::error::usage;

pub fn set_schedule(folder: &DataFolder, name: &Name, schedule: &str) -> anyhow::Result<()> {
    change(folder, name, |section| match section.get_mut("schedule").and_then(Item::as_value_mut) {
        Some(old) => {
            let comments = old.decor().clone();
            *old = schedule.into();
            *old.decor_mut() = comments;
        }
        None => drop(section.insert("schedule", toml_edit::value(schedule))),
    })
}

pub fn set_excluded(folder: &DataFolder, name: &Name, pattern: &str, is_excluded: bool) -> anyhow::Result<()> {
    change(folder, name, |section| {
        let Some(patterns) = section.entry("exclude").or_insert(toml_edit::value(Array::new())).as_array_mut() else {
            return;
        };
        let place = patterns.iter().position(|own| own.as_str() == Some(pattern));
        match place {
            None if is_excluded => add(patterns, pattern.into()),
            Some(place) if !is_excluded => remove(patterns, place),
            _ => {}
        }
    })
}

/// Those of the collection's own section.
pub fn exclusions(folder: &DataFolder, name: &Name) -> anyhow::Result<Vec<String>> {
    let document: DocumentMut = read(folder)?.parse()?;
    let patterns = document.get("collection").and_then(|all| all.get(name.as_str())?.get("exclude")?.as_array());
    Ok(patterns.into_iter().flatten().filter_map(|pattern| Some(pattern.as_str()?.into())).collect())
}

/// Replaces the collection's overrule of the same finding, or with `is_in_force` false, only removes that.
pub fn set_overrule(folder: &DataFolder, name: &Name, overrule: &Overrule, is_in_force: bool) -> anyhow::Result<()> {
    let kind = serde_json::to_value(overrule.kind)?;
    let mut entry =
        InlineTable::from_iter([("kind", kind.as_str().unwrap_or_default()), ("subject", &overrule.subject)]);
    if let Some(limit) = overrule.max_urls {
        entry.insert("max_urls", i64::try_from(limit.get())?.into());
    }
    if !overrule.urls.is_empty() {
        let mut urls = Array::new();
        overrule.urls.iter().for_each(|url| urls.push_formatted(Value::from(url.as_str()).decorated("\n    ", "")));
        urls.set_trailing("\n  ");
        entry.insert("urls", urls.into());
    }
    entry.fmt();
    change(folder, name, |section| {
        let list = section.entry("overrules").or_insert(toml_edit::value(Array::new()));
        // It may have been written as `[[collection.NAME.overrules]]`.
        *list = std::mem::take(list).into_value().map_or(Item::None, Item::Value);
        let Some(list) = list.as_array_mut() else { return };
        let is_the_same = |own: &Value| {
            let field = |key: &str| own.as_inline_table()?.get(key)?.as_str();
            ["kind", "subject"].iter().all(|key| field(key) == entry[*key].as_str())
        };
        while let Some(place) = list.iter().collect::<Vec<_>>().into_iter().position(is_the_same) {
            remove(list, place);
        }
        if is_in_force {
            if list.is_empty() && !text_of(Some(list.trailing())).contains('\n') {
                list.set_trailing("\n");
            }
            add(list, entry.into());
        } else if list.is_empty() && !text_of(Some(list.trailing())).contains('#') {
            section.remove("overrules");
        }
    })
}

/// Replaces a host's `[retired]` section by one with a date that may be empty, and with or without a notice. `None` only
/// removes it.
pub fn set_retired(folder: &DataFolder, root: &Url, terms: Option<(&str, bool)>) -> anyhow::Result<()> {
    rewrite(folder, |old| {
        let mut document: DocumentMut = old.parse()?;
        let all = document.entry("retired").or_insert(Item::Table(implicit_table())).as_table_like_mut();
        let all = all.ok_or_else(|| usage("the settings have no place for this host"))?;
        let is_it = |key: &&str| parse_typed_url(key).is_some_and(|own| own.authority() == root.authority());
        let spellings = Vec::from_iter(all.iter().map(|(key, _)| key).filter(is_it).map(String::from));
        spellings.iter().for_each(|key| drop(all.remove(key)));
        if let Some((date, has_a_notice)) = terms {
            let at = (!date.is_empty()).then(|| ("at", toml_edit::value(date)));
            let notice = (!has_a_notice).then(|| ("notice", toml_edit::value(false)));
            all.insert(root.authority(), Item::Table(at.into_iter().chain(notice).collect()));
        }
        // A server takes an empty file for one that is lost.
        Ok(Some(document.to_string()).filter(|text| !text.is_empty()).unwrap_or("\n".into()))
    })
}

/// Takes a collection's section out of the file, and saves it in another. It does nothing if there is no section.
pub fn move_section(folder: &DataFolder, name: &Name, to: &Path) -> anyhow::Result<()> {
    if !Settings::load(folder)?.sections().any(|own| own == name) {
        return Ok(());
    }
    rewrite(folder, |old| {
        let (mut document, mut moved) = (old.parse::<DocumentMut>()?, DocumentMut::new());
        let all = document.get_mut("collection").and_then(Item::as_table_like_mut);
        let mut section = all.and_then(|all| all.remove(name.as_str())).unwrap_or_default();
        // The comments above its heading may be about what stands before them, so they stay.
        let above = section.as_table_mut().map(|own| std::mem::take(own.decor_mut())).unwrap_or_default();
        let trailing = text_of(above.prefix()).trim_end().to_string() + "\n" + &text_of(Some(document.trailing()));
        if text_of(above.prefix()).contains('#') {
            document.set_trailing(trailing);
        }
        moved.insert("collection", Item::Table(implicit_table()));
        moved["collection"][name.as_str()] = section;
        durable::replace_edited(to, moved.to_string())?;
        // It may have a proxy's password.
        std::fs::set_permissions(to, folder.settings().metadata()?.permissions())?;
        // A server takes an empty file for one that is lost.
        Ok(Some(document.to_string()).filter(|text| !text.is_empty()).unwrap_or("\n".into()))
    })
}

fn implicit_table() -> Table {
    let mut table = Table::new();
    table.set_implicit(true);
    table
}

fn text_of(raw: Option<&toml_edit::RawString>) -> String {
    raw.and_then(|raw| raw.as_str()).unwrap_or_default().into()
}

/// A comment after the last pattern is held apart from it, and must not slip down to the new one.
fn add(patterns: &mut Array, pattern: Value) {
    let mut after = text_of(Some(patterns.trailing()));
    if let Some(last) = patterns.iter_mut().last() {
        after.insert_str(0, &text_of(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    match after.rsplit_once('\n') {
        Some((comments, indent)) => {
            patterns.push_formatted(pattern.decorated(format!("{comments}\n{indent}  "), ""));
            patterns.set_trailing(format!("\n{indent}"));
            patterns.set_trailing_comma(true);
        }
        None => patterns.push(pattern),
    }
}

/// The comments round a pattern may be about its neighbours, so they stay.
fn remove(patterns: &mut Array, place: usize) {
    let decor = patterns.remove(place).decor().clone();
    let comments: String =
        [decor.prefix(), decor.suffix()].map(text_of).into_iter().filter(|text| text.contains('#')).collect();
    let kept = |following: String| match following.trim_start_matches([' ', '\t']).starts_with('\n') {
        true => format!("{}{following}", comments.trim_end()),
        false => format!("{comments}{following}"),
    };
    match patterns.get_mut(place) {
        Some(next) => {
            let prefix = kept(text_of(next.decor().prefix()));
            next.decor_mut().set_prefix(prefix);
        }
        None => patterns.set_trailing(kept(text_of(Some(patterns.trailing())))),
    }
}

fn read(folder: &DataFolder) -> anyhow::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&durable::read_if_present(&folder.settings())?.unwrap_or_default()).0.into())
}

fn change(folder: &DataFolder, name: &Name, change: impl FnOnce(&mut dyn TableLike)) -> anyhow::Result<()> {
    rewrite(folder, |old| changed(old, name, change))
}

/// `edit` gets and returns text with plain line feeds. Nothing is saved unless the result is valid.
fn rewrite(folder: &DataFolder, edit: impl FnOnce(&str) -> anyhow::Result<String>) -> anyhow::Result<()> {
    static EDITING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _one_at_a_time = EDITING.lock();
    Settings::load(folder)?;
    let old = read(folder)?;
    if old.contains(char::REPLACEMENT_CHARACTER) {
        return Err(usage(format!(
            "{} is not UTF-8 text, and its comments would be damaged; save it as UTF-8",
            folder.settings().display()
        )));
    }
    let new = edit(&old.replace("\r\n", "\n"))?;
    let new = if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
    Settings::parse(&new, folder.root()).map_err(|error| usage(error.problem))?;
    Ok(durable::replace_edited(&folder.settings(), &new)?)
}

fn changed(old: &str, name: &Name, change: impl FnOnce(&mut dyn TableLike)) -> anyhow::Result<String> {
    let mut document: DocumentMut = old.parse()?;
    let is_first = !document.contains_key("collection");
    let mut own = Table::new();
    // Comments at the end of the file are about what stands above them, so the new section comes after them.
    if is_first {
        let suffix = text_of(Some(document.trailing()));
        document.set_trailing("");
        own.decor_mut().set_prefix(format!(
            "{}\n",
            if suffix.is_empty() || suffix.ends_with('\n') { suffix } else { suffix + "\n" }
        ));
    }
    let all = document.entry("collection").or_insert(Item::Table(implicit_table()));
    let new = if all.is_inline_table() { toml_edit::value(InlineTable::new()) } else { Item::Table(own) };
    let section = all.as_table_like_mut().and_then(|all| all.entry(name.as_str()).or_insert(new).as_table_like_mut());
    change(section.ok_or_else(|| usage("the settings have no place for this collection"))?);
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_comment_stays_where_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, main) = (DataFolder::new(folder.path()), Name::default());
        type Edit<'a> = &'a dyn Fn() -> anyhow::Result<()>;
        let schedule: Edit<'_> = &|| set_schedule(&folder, &main, "never");
        let [add, remove] = [("c.test", true), ("b.test", false)].map(|(pattern, is_in)| {
            let (folder, main) = (&folder, &main);
            move || set_excluded(folder, main, pattern, is_in)
        });
        let list = "[collection.main]\nexclude = [\n  'a.test', # A\n  'b.test', # B\n]\n";
        for (old, edit, new) in [
            (
                "# top\r\n[crawl]\r\n# retries = 1",
                schedule,
                "# top\r\n[crawl]\r\n# retries = 1\r\n\r\n[collection.main]\r\nschedule = \"never\"\r\n",
            ),
            (
                "[collection.main]\n# why\nschedule = '@daily' # as agreed\n",
                schedule,
                "[collection.main]\n# why\nschedule = \"never\" # as agreed\n",
            ),
            ("collection = { a = {} }\n", schedule, "collection = { a = {} , main = { schedule = \"never\" } }\n"),
            (list, &add, "[collection.main]\nexclude = [\n  'a.test', # A\n  'b.test', # B\n  \"c.test\",\n]\n"),
            (list, &remove, "[collection.main]\nexclude = [\n  'a.test', # A\n   # B\n]\n"),
        ] {
            std::fs::write(folder.settings(), old).unwrap();
            edit().unwrap();
            assert_eq!(read(&folder).unwrap(), new);
        }
    }
}
