//! How much a seed stands for: the `scope=` at the end of its line.

/// The value of a seed's `scope`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Its site, or its folder.
    #[default]
    Site,
    /// That page, and the files that it needs.
    Page,
    /// The same, and each page that it links to, on any host.
    Links,
}

impl Extent {
    /// Divides a line into its address and the extent that it states. The error says what is wrong with the line.
    pub fn split_off(line: &str) -> Result<(&str, Option<Self>), String> {
        let mut stated = line
            .match_indices(char::is_whitespace)
            .filter_map(|(at, space)| Some((line[..at].trim_end(), value_in(&line[at + space.len()..])?)));
        let Some((address, value)) = stated.next() else { return Ok((line, None)) };
        let extent = match value.to_lowercase().as_str() {
            // The second of each is Archive-It's name.
            "site" | "standard" => Self::Site,
            "page" | "one page" => Self::Page,
            "links" | "one page plus" => Self::Links,
            _ if stated.next().is_some() => return Err("has more than one scope".into()),
            _ => {
                let value: String = value.chars().take(50).collect();
                return Err(format!(
                    "has the scope {value:?}; write page, links or site, or rename a column that means something else"
                ));
            }
        };
        Ok((address, Some(extent)))
    }
}

/// What follows `scope=`, if the text starts with that.
pub(super) fn value_in(text: &str) -> Option<&str> {
    let (_, rest) = text.split_at_checked("scope".len()).filter(|(key, _)| key.eq_ignore_ascii_case("scope"))?;
    Some(rest.trim_start().strip_prefix('=')?.trim().trim_matches(['"', '\'']))
}
