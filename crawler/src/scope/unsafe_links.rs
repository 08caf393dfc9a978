//! Unsafe links: those that change state. Following one can lock a wiki page, fill a cart or delete a record, so this
//! rule cannot wait for evidence.
//!
//! A word counts only where programs put their verbs. A link to an article about editing is safe.

use url::Url;
use yearbook_formats::media::Purpose;

use crate::model::candidate::{extension, purpose};

/// The label of a command is short. This also spares the work for most links.
const MAX_LABEL_BYTES: usize = 40;

/// Words that make a link unsafe wherever they appear.
fn is_plain_action(word: &str) -> bool {
    matches!(
        word,
        "logout"
            | "logoff"
            | "signout"
            | "signoff"
            | "userlogout"
            | "abmelden"
            | "deconnexion"
            | "unsubscribe"
            | "addtocart"
            | "addtobasket"
            | "addtobag"
            | "addtowishlist"
            | "addtocompare"
            | "removeitem"
            | "removefromcart"
            | "emptycart"
            | "replytocom"
    )
}

/// Words that are unsafe as a command, and are also ordinary words.
fn is_verb(word: &str) -> bool {
    matches!(
        word,
        "edit"
            | "delete"
            | "del"
            | "destroy"
            | "remove"
            | "trash"
            | "add"
            | "create"
            | "save"
            | "submit"
            | "update"
            | "revert"
            | "rollback"
            | "restore"
            | "undo"
            | "purge"
            | "watch"
            | "unwatch"
            | "subscribe"
            | "vote"
            | "upvote"
            | "downvote"
            | "like"
            | "flag"
            | "lock"
            | "unlock"
            | "move"
            | "rename"
            | "protect"
            | "upload"
            | "reply"
            | "approve"
            | "reject"
            | "cancel"
            | "reset"
            | "clear"
            | "reserve"
            | "renew"
            | "enrol"
            | "enroll"
            | "publish"
            | "unpublish"
            | "markread"
            | "markpatrolled"
            | "buy"
    )
}

/// What verbs are joined to in the names of programs and commands.
const OBJECTS: [&str; 24] = [
    "",
    "id",
    "item",
    "user",
    "page",
    "post",
    "comment",
    "file",
    "entry",
    "record",
    "account",
    "product",
    "event",
    "article",
    "message",
    "topic",
    "thread",
    "row",
    "cart",
    "attachment",
    "image",
    "member",
    "profile",
    "section",
];

fn is_command_key(key: &str) -> bool {
    matches!(
        key,
        "action"
            | "veaction"
            | "fuseaction"
            | "do"
            | "act"
            | "op"
            | "cmd"
            | "command"
            | "task"
            | "mode"
            | "method"
            | "func"
            | "fn"
            | "wcajax"
    )
}

/// Keys whose value is a path within the program, as in `?q=user/logout`.
fn is_route_key(key: &str) -> bool {
    matches!(key, "q" | "r" | "route" | "page" | "p" | "path" | "module" | "controller" | "view" | "go")
}

/// A link needs a CSRF token only if it changes something.
fn is_csrf_token(key: &str) -> bool {
    key.contains("csrf") || matches!(key, "wpnonce" | "sectok" | "sesskey" | "authenticitytoken" | "formkey")
}

fn squeezed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `delete`, `deleteItem`, `post_edit`
fn is_command(text: &str) -> bool {
    let name = squeezed(text);
    is_plain_action(&name)
        || OBJECTS
            .iter()
            .any(|object| [name.strip_suffix(object), name.strip_prefix(object)].into_iter().flatten().any(is_verb))
}

/// A file on disk does nothing, whatever its name.
pub fn is_a_file(url: &Url) -> bool {
    extension(url).is_some_and(|ext| {
        Purpose::of_extension(&ext)
            .is_some_and(|own| !own.is_server_program() && (own.is_page() || own.is_embed() || own.is_document()))
    })
}

fn parameters(url: &Url) -> impl Iterator<Item = (String, String)> {
    url.query()
        .unwrap_or_default()
        .split(';')
        .flat_map(|part| url::form_urlencoded::parse(part.as_bytes()).into_owned())
}

/// The part of a URL that shows it to be unsafe, if one does. Where a sitemap has `listed` it, a verb in its path is a
/// word.
pub fn unsafe_part(url: &Url, listed: bool) -> Option<String> {
    let is_unsafe = |(key, value): &(String, String)| {
        let (name, inner) = key.split_once('[').map_or((squeezed(key), ""), |(name, inner)| (squeezed(name), inner));
        let flags = is_command(&name)
            && !matches!(value.as_str(), "0" | "false")
            && !["update", "like", "reset", "clear", "watch"].contains(&name.as_str());
        let starts_or_ends_with_a_verb = || {
            let words: Vec<&str> = value.split(['.', '_', '-', ':', '/']).collect();
            words.first().into_iter().chain(words.last()).any(|word| is_command(word))
        };
        let commands =
            is_command_key(&name) || is_command_key(&squeezed(inner)) || key.to_lowercase().ends_with("_action");
        let routes = is_route_key(&name) || (name == "title" && value.contains(':'));
        flags
            || is_csrf_token(&name)
            || (commands && (is_command(value) || is_command(inner) || starts_or_ends_with_a_verb()))
            || (name == "a" && is_command(value))
            || (routes && unsafe_segment(value, false, false).is_some())
    };
    let by_path = || {
        let is_program = purpose(url).is_some_and(Purpose::is_server_program);
        let has_an_id = parameters(url).any(|(key, value)| key.to_lowercase().ends_with("id") || is_an_id(&value));
        let segment = unsafe_segment(url.path(), is_program, has_an_id)
            .filter(|segment| !listed || is_plain_action(&squeezed(segment)));
        segment.filter(|_| !is_a_file(url)).map(|segment| format!("{segment} in its path"))
    };
    parameters(url).find(is_unsafe).map(|(key, _)| format!("its parameter {key}")).or_else(by_path)
}

/// A number that is not a year.
fn is_an_id(text: &str) -> bool {
    text.parse::<u64>().is_ok_and(|number| !(1900..2100).contains(&number))
}

fn unsafe_segment(route: &str, ends_in_a_program: bool, has_an_id: bool) -> Option<&str> {
    let segments: Vec<&str> = route.split('/').filter(|segment| !segment.is_empty()).collect();
    let id_at = |at: Option<usize>| at.and_then(|at| segments.get(at)).is_some_and(|segment| is_an_id(segment));
    let is_unsafe = |&(at, segment): &(usize, &&str)| {
        let is_last = at + 1 == segments.len();
        let is_program = is_last && ends_in_a_program;
        let name = segment.rsplit_once('.').filter(|_| is_program).map_or(*segment, |(name, _)| name);
        let name = name.rsplit(':').next().unwrap_or(name).trim_start_matches('@');
        let in_a_program =
            at > 0 && matches!(segments[at - 1], "cart" | "basket" | "wishlist" | "node" | "comment" | "flag" | "bin");
        let has_an_object = id_at(at.checked_sub(1)) || id_at(Some(at + 1)) || in_a_program || (is_last && has_an_id);
        let ends_a_route =
            is_last && at > 0 && !route.ends_with('/') && matches!(name, "edit" | "delete" | "destroy" | "remove");
        match squeezed(name).as_str() {
            // These two are also the names of a help page and of a video's.
            "unsubscribe" => has_an_object || !is_last || is_program,
            "watch" => false,
            word => is_plain_action(word) || ends_a_route || (is_command(word) && (has_an_object || is_program)),
        }
    };
    segments.iter().enumerate().find(is_unsafe).map(|(_, segment)| *segment)
}

/// Whether an attribute shows that its element's link is unsafe: it is sent by another method, or asks first.
pub fn is_unsafe_attribute(name: &str, value: impl Fn() -> String) -> bool {
    match name {
        "data-method" | "data-turbo-method" => !value().eq_ignore_ascii_case("get"),
        "data-confirm" | "data-turbo-confirm" | "hx-post" | "hx-put" | "hx-patch" | "hx-delete" => true,
        "onclick" => value().contains("confirm("),
        _ => false,
    }
}

/// Whether a link's text shows that it is unsafe. Only a program's URL can, and not if the text is the name of its
/// subject.
pub fn is_unsafe_label(label: &str, url: &Url) -> bool {
    if label.len() > MAX_LABEL_BYTES || (url.query().is_none() && !url.path().ends_with(|c: char| c.is_ascii_digit())) {
        return false;
    }
    let label = squeezed(label);
    let is_unsafe = is_plain_action(&label)
        || matches!(
            label.as_str(),
            "edit"
                | "editthispage"
                | "delete"
                | "remove"
                | "bearbeiten"
                | "löschen"
                | "modifier"
                | "supprimer"
                | "déconnexion"
                | "editar"
                | "eliminar"
                | "cerrarsesión"
                | "επεξεργασία"
                | "διαγραφή"
                | "αποσύνδεση"
                | "indenwarenkorb"
                | "ajouteraupanier"
        );
    let names_its_subject = |(key, value): (String, String)| {
        ["id", "title", "name", "term", "word", "topic", "search"].contains(&key.as_str()) && squeezed(&value) == label
    };
    is_unsafe && !parameters(url).any(names_its_subject)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbs_count_only_where_programs_put_them() {
        let unsafe_paths = "/doku.php?id=a&do=edit /w/index.php?title=A&action=delete /?veaction=edit /wiki/Special:UserLogout /user/logout /log-out/
            /index.php?title=Special:UserLogout /shop/?add-to-cart=7 /cart/add/blue /node/5/edit /Items/Delete/5 /post/3/delete/ /events/gala/edit
            /delete.php /deleteItem.asp?i=1 /x?task=cart.add /x?cmd=removeUser /x?delete=4 /x?p=1&_wpnonce=ab /comment/reply/9 /signout.aspx /vote?id=1
            /?q=user/logout /?q=node/5/delete /?route=checkout/cart/add&product_id=4 /pages/editpage.action?pageId=5 /bin/edit/Main/WebHome /?page=logout
            /deleteuser.php?id=8 /x?action=deletecomment /x?delete_id=7 /cart?add_item=3 /w?id=A;action=edit /d?do[edit]=1 /page/@@edit /unsubscribe/ab12";
        let harmless = "/ /sql-delete.html /docs/delete.html /docs/delete/ /wiki/Delete /news/how-to-edit /img/edit.png /help/logout.html /editorial/5
            /doku.php?id=edit /x?action=history /x?do=export_raw /x?q=delete /watch?v=1 /credit?a=address /updates.php /2019/05/add-drop-week /save-the-date?x=1
            /research-update.php?id=4 /add-drop.php?term=fall /save-the-date.aspx?id=2 /watch.php?v=12 /elections/vote/2026 /update/2020/03/letter
            /library/renew?lang=en /it/email/unsubscribe/ /authors?a=Del+Rey /x?fraction=clear /x?page=edit";
        for (paths, is_unsafe) in [(unsafe_paths, true), (harmless, false)] {
            for path in paths.split_whitespace() {
                assert_eq!(
                    unsafe_part(&format!("http://campus.test{path}").parse().unwrap(), false).is_some(),
                    is_unsafe,
                    "{path}"
                );
            }
        }
    }
}
