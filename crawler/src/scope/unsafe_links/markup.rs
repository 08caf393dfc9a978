//! What the attributes of a link's element show.

/// What an attribute shows of its element's link, from the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Markup {
    #[default]
    Plain,
    /// It asks first, in words that warn of another site or a download.
    Warns,
    /// It asks first.
    Asks,
    /// It is sent by another method than GET.
    Sends,
}

impl Markup {
    pub fn of_attribute(name: &str, value: impl Fn() -> String) -> Self {
        let changes =
            |method: &str| ["post", "put", "patch", "delete"].iter().any(|own| own.eq_ignore_ascii_case(method));
        let sends = |does| if does { Self::Sends } else { Self::Plain };
        match name.strip_prefix("data-").unwrap_or(name) {
            "onclick" => Self::of_script(&value()),
            "href" => match value().trim_start().split_once(':') {
                Some((scheme, code)) if scheme.eq_ignore_ascii_case("javascript") => Self::of_script(code),
                _ => Self::Plain,
            },
            _ if !name.contains('-') => Self::Plain,
            "method" | "turbo-method" => sends(!value().eq_ignore_ascii_case("get")),
            // Frameworks put their own names before these: `up-method`, `hx-delete`, `data-ajax-confirm`.
            own => match own.rsplit_once('-').unwrap_or(("", own)) {
                (_, "method") => sends(changes(value().trim())),
                (_, "confirm" | "confirmation") if value() != "false" => Self::of_prompt(&value().to_lowercase()),
                ("hx", method) => sends(changes(method)),
                _ => Self::Plain,
            },
        }
    }

    /// A script asks if it calls a function with "confirm" in its name.
    fn of_script(code: &str) -> Self {
        let code = code.to_lowercase();
        let is_called = |rest: &str| {
            rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').trim_start().starts_with('(')
        };
        if code.split("confirm").skip(1).any(is_called) { Self::of_prompt(&code) } else { Self::Plain }
    }

    fn of_prompt(lower_case: &str) -> Self {
        let warns = ["leave", "leaving", "extern", "download"].iter().any(|word| lower_case.contains(word));
        if warns { Self::Warns } else { Self::Asks }
    }
}
