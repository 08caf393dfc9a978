//! URLs in scripts and JSON. A string is sure to be one where the code round it loads it or goes to it.

mod calls;
mod names;
mod relations;

use std::collections::VecDeque;

use serde_json::Value;
use yearbook_extract::markup::Base;

use super::lexer::{Lexer, Token};
use super::{Discovery, guess};
use crate::model::candidate::{Hop, LinkSign};
use calls::Calls;
use names::Names;
use relations::Relations;

/// How many tokens are looked at on either side of a string.
const BEFORE: usize = 6;
const AFTER: usize = 10;

enum Use {
    /// Relative to the script itself.
    Import,
    Load,
    Visit,
    /// It is sent to, or is only part of a URL.
    Never,
    Unknown,
}

/// `own` is the script's URL, and `page` that of the page which runs it.
pub fn read(source: &str, own: &Base, page: &Base, found: &mut Discovery) {
    walk(source, own, page, found, |text, found| guess::consider(text, page, found));
}

/// The same for a script that may be a module. Its own text does not always show whether it is one.
pub fn read_module(source: &str, own: &Base, page: &Base, found: &mut Discovery) {
    walk(source, own, page, found, |text, found| {
        guess::consider_from_the_root(text, own, page, found);
        guess::consider(text, page, found);
    });
}

fn walk(source: &str, own: &Base, page: &Base, found: &mut Discovery, consider: impl Fn(&str, &mut Discovery)) {
    let (mut tokens, mut names, mut relations) = (Lexer::new(source), Names::default(), Relations::default());
    let mut calls = Calls::default();
    let mut before: Vec<Token<'_>> = Vec::new();
    let mut after: VecDeque<Token<'_>> = tokens.by_ref().take(AFTER).collect();
    while let Some(token) = after.pop_front() {
        after.extend(tokens.next());
        let after = after.make_contiguous();
        relations.note(&token, after);
        calls.note(&before, &token);
        names.note(&before, &token, after, &calls, page);
        if let Token::Text(text) = &token {
            match use_of(&before, after) {
                Use::Import
                    if guess::is_whole(text)
                        && (text.starts_with(['.', '/']) || text.contains("://") || is_url_call(&before)) =>
                {
                    found.resolve(own, text, Hop::Embed);
                }
                Use::Load if guess::is_whole(text) => found.resolve(page, text, Hop::Embed),
                Use::Visit if guess::is_whole(text) => found.resolve(page, text, Hop::Link),
                Use::Unknown => match relations.link_for_machines(text, &before, page) {
                    Some(url) => drop(found.add_with(&url, Hop::Guess, LinkSign::ForMachines)),
                    None => {
                        consider(text, found);
                        if calls.passes(&before, after)
                            && let Some(url) = guess::likely_url(text, page)
                        {
                            found.add_with(&url, Hop::Guess, LinkSign::Passed);
                        }
                    }
                },
                // Markup is often written in pieces, each with whole URLs in it.
                _ if text.contains('<') => guess::consider(text, page, found),
                _ => {}
            }
        }
        if before.len() == BEFORE {
            before.remove(0);
        }
        before.push(token);
    }
    for (url, is_loaded) in names.used_urls() {
        match is_loaded {
            true => found.add(url, Hop::Embed),
            false => found.add_with(url, Hop::Guess, LinkSign::Passed),
        };
    }
}

fn is_url_call(before: &[Token<'_>]) -> bool {
    matches!(before, [.., Token::Word("URL"), Token::Mark('(')])
}

fn use_of(before: &[Token<'_>], after: &[Token<'_>]) -> Use {
    use Token::{Mark, Text, Word};
    let changes = |token: &Token<'_>| matches!(token, Text(method) if ["post", "put", "patch", "delete"].contains(&method.to_ascii_lowercase().as_str()));
    let sends = after
        .iter()
        .take_while(|token| !matches!(token, Mark(';' | ')')))
        .chain(before.iter().rev().take(4))
        .any(changes);
    match (before, after) {
        ([.., Mark('+')] | [.., Mark('+'), Mark('=')], _) | (_, [Mark('+'), ..]) => Use::Never,
        _ if sends => Use::Never,
        (
            [.., Word("post" | "put" | "patch" | "delete" | "sendBeacon"), Mark('(')] | [.., Word("action"), Mark('=')],
            _,
        ) => Use::Never,
        ([.., Word("import" | "from")] | [.., Word("import"), Mark('(')], _) => Use::Import,
        ([.., Word("URL"), Mark('(')], [Mark(','), Word("import"), ..]) => Use::Import,
        ([.., Word("fetch" | "Worker" | "SharedWorker" | "Audio" | "getJSON" | "getScript"), Mark('(')], _) => {
            Use::Load
        }
        ([.., Word("$" | "jQuery" | "axios"), Mark('.'), Word("get"), Mark('(')], _) => Use::Load,
        ([.., Mark('.'), Word("src" | "poster"), Mark('=')], _) => Use::Load,
        ([.., Word("open"), Mark('('), Text(method), Mark(',')], _) if method.eq_ignore_ascii_case("get") => Use::Load,
        ([.., Word("location"), Mark('=')] | [.., Word("location"), Mark('.'), Word("href"), Mark('=')], _) => {
            Use::Visit
        }
        ([.., Word("location"), Mark('.'), Word("assign" | "replace"), Mark('(')], _) => Use::Visit,
        ([.., Word("window"), Mark('.'), Word("open"), Mark('(')], _) => Use::Visit,
        _ => Use::Unknown,
    }
}

/// A web app manifest names its files relative to itself. In any other JSON, strings are guesses.
pub fn read_json(source: &str, own: &Base, page: &Base, found: &mut Discovery) {
    let manifest = (source.len() < 1 << 20 && source.contains("\"icons\""))
        .then(|| serde_json::from_str::<Value>(source).ok())
        .flatten();
    let Some(manifest) = manifest.filter(|manifest| manifest["icons"][0]["src"].is_string()) else {
        return read(source, own, page, found);
    };
    let list = |value: &Value, name: &str| value[name].as_array().cloned().unwrap_or_default();
    for entry in [manifest.clone()].into_iter().chain(list(&manifest, "shortcuts")) {
        for picture in [list(&entry, "icons"), list(&entry, "screenshots")].concat() {
            found.resolve(own, picture["src"].as_str().unwrap_or_default(), Hop::Embed);
        }
        found.resolve(own, entry["start_url"].as_str().or(entry["url"].as_str()).unwrap_or_default(), Hop::Link);
    }
}

pub fn read_import_map(source: &str, page: &Base, found: &mut Discovery) {
    let Ok(map) = serde_json::from_str::<Value>(source) else { return };
    let scopes = map["scopes"].as_object().into_iter().flat_map(|scopes| scopes.values());
    for target in scopes.chain([&map["imports"]]).filter_map(Value::as_object).flat_map(|names| names.values()) {
        found.resolve(page, target.as_str().filter(|target| !target.ends_with('/')).unwrap_or_default(), Hop::Embed);
    }
}
