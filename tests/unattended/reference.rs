//! The reference, held against the program.

use std::collections::BTreeSet;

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
