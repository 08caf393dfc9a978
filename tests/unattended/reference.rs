//! The manual's reference pages compared with the program, and the links between all Markdown files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::Yearbook;

fn quoted(text: &str) -> BTreeSet<String> {
    Regex::new("`([\\w-]+)[^`]*`").unwrap().captures_iter(text).map(|found| found[1].into()).collect()
}

/// Asked for a key that it does not know, the program lists those that it does.
fn keys_of(section: &str) -> BTreeSet<String> {
    let yearbook = Yearbook::new();
    yearbook.write("yearbook.toml", format!("{section}\nnone_such = 1"));
    quoted(yearbook.run(&["status"]).err.split_once("expected").unwrap().1)
}

#[test]
fn the_reference_has_every_setting_and_no_other_and_its_defaults_are_the_example_s() {
    let (reference, example) =
        (include_str!("../../docs/reference/settings.md"), include_str!("../../seeds/defaults.toml"));
    let (mut sections, example) = (BTreeSet::new(), example.parse::<toml::Table>().unwrap());
    for part in reference.split("\n## `[").skip(1) {
        let (name, rows) = (part.split(']').next().unwrap(), part.lines().filter(|line| line.starts_with("| `")));
        let cells: Vec<Vec<&str>> = rows.map(|row| row.split('|').map(str::trim).collect()).collect();
        let mut keys = keys_of(&format!("[{name}]"));
        keys.retain(|key| !["color", "oidc", "header"].contains(&&**key));
        assert_eq!(cells.iter().flat_map(|cells| quoted(cells[1])).collect::<BTreeSet<_>>(), keys, "[{name}]");
        let stated = cells.iter().filter(|cells| cells[2].starts_with('`') && !name.contains('.'));
        let defaults: String =
            stated.map(|cells| format!("{} = {}\n", cells[1].trim_matches('`'), cells[2].trim_matches('`'))).collect();
        assert_eq!(
            defaults.parse::<toml::Table>().unwrap(),
            example.get(name).and_then(|own| own.as_table()).cloned().unwrap_or_default(),
            "[{name}]"
        );
        sections.insert(name.split('.').next().unwrap().to_string());
    }
    // These two have the keys of `[crawl]`.
    sections.extend(["collection", "host"].map(String::from));
    assert_eq!(sections, keys_of(""));
}

#[test]
fn the_reference_has_every_command() {
    let help = Yearbook::new().ok(&["--help"]);
    let listed = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap().lines();
    let commands: BTreeSet<String> = listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .map(String::from)
        .collect();
    let rows = include_str!("../../docs/reference/commands.md").lines().filter(|line| line.starts_with("| `"));
    assert_eq!(
        rows.flat_map(|row| quoted(row.split(" | ").next().unwrap()))
            .filter(|name| !name.starts_with('-'))
            .collect::<BTreeSet<_>>(),
        commands
    );
}

/// The Markdown files in a folder and below it.
fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { pages_under(&path) } else { vec![path] })
        .filter(|path| is_page(path))
        .collect()
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// The text of a page without its code blocks.
fn prose_of(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to the headings of a page.
fn anchors_of(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    Regex::new("(?m)^#+ (.+)").unwrap().captures_iter(&prose_of(page)).map(|heading| anchor(&heading[1])).collect()
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let at_the_root = fs::read_dir(project).unwrap().map(|entry| entry.unwrap().path()).filter(|path| is_page(path));
    let (relative_link, mut broken) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap(), Vec::new());
    for page in at_the_root.chain(pages_under(&project.join("docs"))) {
        for link in relative_link.captures_iter(&prose_of(&page)) {
            let target = if link[1].is_empty() { page.clone() } else { page.with_file_name(&link[1]) };
            if !target.exists()
                || link.get(2).is_some_and(|anchor| !anchors_of(&target).contains(&anchor.as_str().into()))
            {
                broken.push(format!("{}: {}", page.display(), &link[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
