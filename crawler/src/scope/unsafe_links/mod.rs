//! Unsafe links: those that change state. Following one can lock a wiki page, fill a cart or delete a record, so this
//! rule cannot wait for evidence.
//!
//! A link is judged by its address, its label and its markup. A verb in a path is the only sign that a label can
//! outweigh: a link to an article about voting is safe.

mod address;
mod label;
mod vocabulary;

pub use address::{is_a_file, unsafe_part};
pub use label::sign_of_label;

/// Whether an attribute shows that its element's link is unsafe: it is sent by another method, or asks first.
pub fn is_unsafe_attribute(name: &str, value: impl Fn() -> String) -> bool {
    let changes = |method: &str| ["post", "put", "patch", "delete"].iter().any(|own| own.eq_ignore_ascii_case(method));
    match name.trim_start_matches("data-") {
        "onclick" => value().contains("confirm("),
        _ if !name.contains('-') => false,
        "method" | "turbo-method" => !value().eq_ignore_ascii_case("get"),
        // Frameworks put their own names before these: `up-method`, `hx-delete`, `data-ajax-confirm`.
        own => match own.rsplit_once('-').unwrap_or(("", own)) {
            (_, "method") => changes(value().trim()),
            (_, "confirm" | "confirmation") => value() != "false",
            ("hx", method) => changes(method),
            _ => false,
        },
    }
}

#[cfg(test)]
mod tests;
