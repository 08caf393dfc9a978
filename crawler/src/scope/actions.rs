//! Links that act. Following one can lock a wiki page, fill a cart or delete a record, so this cannot wait for evidence.
//!
//! A word counts only where programs put their verbs: an article about editing is not an action.

use url::Url;

use crate::candidate::extension;
use crate::endings;

/// They act wherever they stand.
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

/// They act as a command, and are also ordinary words.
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

fn is_command_key(key: &str) -> bool {
    key.ends_with("action")
        || matches!(
            key,
            "do" | "act" | "a" | "op" | "cmd" | "command" | "task" | "mode" | "method" | "func" | "fn" | "wcajax"
        )
}

/// A link needs a guard against forgery only if it changes something.
fn is_forgery_guard(key: &str) -> bool {
    key.contains("csrf") || matches!(key, "wpnonce" | "sectok" | "sesskey" | "authenticitytoken" | "formkey")
}

fn squeezed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `deleteItem`, `cart.add` and `post_edit` begin or end with a verb.
fn names_a_command(text: &str) -> bool {
    let spaced: String = text.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
    let words: Vec<String> =
        spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect();
    let acts = |word: &str| is_verb(word) || is_plain_action(word);
    acts(&squeezed(text)) || words.first().into_iter().chain(words.last()).any(|word| acts(word))
}

/// The part of a URL that shows it to act, if one does.
pub fn url_acts(url: &Url) -> Option<String> {
    let by_query = url.query_pairs().find(|(key, value)| {
        let key = squeezed(key);
        let flags = matches!(key.as_str(), "edit" | "delete" | "del" | "remove" | "vote" | "add")
            && !matches!(&**value, "0" | "false");
        let names_a_page = key == "title"
            && value.contains(':')
            && value.rsplit(':').next().is_some_and(|name| is_plain_action(&squeezed(name)));
        flags
            || names_a_page
            || is_plain_action(&key)
            || is_forgery_guard(&key)
            || (is_command_key(&key) && names_a_command(value))
    });
    by_query
        .map(|(key, _)| format!("its parameter {key}"))
        .or_else(|| path_acts(url).map(|segment| format!("{segment} in its path")))
}

fn path_acts(url: &Url) -> Option<&str> {
    let ending = extension(url).unwrap_or_default();
    let is_program = endings::is_program(&ending);
    // A file on disk does nothing, whatever its name.
    if !is_program && (endings::is_page(&ending) || endings::is_embed(&ending) || endings::is_document(&ending)) {
        return None;
    }
    let segments: Vec<&str> = url.path_segments()?.filter(|segment| !segment.is_empty()).collect();
    let is_id = |at: Option<usize>| {
        at.and_then(|at| segments.get(at)).is_some_and(|segment| segment.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let acts = |&(at, segment): &(usize, &&str)| {
        let is_last = at + 1 == segments.len();
        let name = segment.rsplit_once('.').filter(|_| is_last && is_program).map_or(*segment, |(name, _)| name);
        let in_a_shop =
            at > 0 && matches!(segments[at - 1], "cart" | "basket" | "wishlist" | "node" | "comment" | "flag");
        let has_an_object =
            is_id(at.checked_sub(1)) || is_id(Some(at + 1)) || in_a_shop || (is_last && url.query().is_some());
        let ends_a_route =
            is_last && at > 0 && !url.path().ends_with('/') && matches!(name, "edit" | "delete" | "destroy" | "remove");
        is_plain_action(&squeezed(name.rsplit(':').next().unwrap_or(name)))
            || (is_last && is_program && names_a_command(name) && (url.query().is_some() || is_verb(name)))
            // `/watch?v=…` and `/watch/17` show a video.
            || (is_verb(&name.to_lowercase()) && name != "watch" && has_an_object)
            || ends_a_route
    };
    segments.iter().enumerate().find(acts).map(|(_, segment)| *segment)
}

/// Whether an attribute shows that its element's link acts: it is sent by another method, or asks first.
pub fn attribute_acts(name: &str, value: impl Fn() -> String) -> bool {
    match name {
        "data-method" | "data-turbo-method" => !value().eq_ignore_ascii_case("get"),
        "data-confirm" | "data-turbo-confirm" | "hx-post" | "hx-put" | "hx-patch" | "hx-delete" => true,
        "onclick" => value().contains("confirm("),
        _ => false,
    }
}

/// Whether a link's text shows that it acts. Only a program's URL can, and not if the text is the name of its subject.
pub fn label_acts(label: &str, url: &Url) -> bool {
    if label.len() > 40 || (url.query().is_none() && !url.path().ends_with(|c: char| c.is_ascii_digit())) {
        return false;
    }
    let label = squeezed(label);
    let acts = is_plain_action(&label)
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
    acts && !squeezed(url.as_str()).contains(&label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbs_count_only_where_programs_put_them() {
        let acting = "/doku.php?id=a&do=edit /w/index.php?title=A&action=delete /?veaction=edit /wiki/Special:UserLogout /user/logout /log-out/
            /index.php?title=Special:UserLogout /shop/?add-to-cart=7 /cart/add/blue /node/5/edit /Items/Delete/5 /post/3/delete/ /events/gala/edit
            /delete.php /deleteItem.asp?i=1 /x?task=cart.add /x?cmd=removeUser /x?delete=4 /x?p=1&_wpnonce=ab /comment/reply/9 /signout.aspx /vote?id=1";
        let harmless = "/ /sql-delete.html /docs/delete.html /docs/delete/ /wiki/Delete /news/how-to-edit /img/edit.png /help/logout.html /editorial/5
            /doku.php?id=edit /x?action=history /x?do=export_raw /x?q=delete /watch?v=1 /credit?a=address /updates.php /2019/05/add-drop-week /save-the-date?x=1";
        for (paths, acts) in [(acting, true), (harmless, false)] {
            for path in paths.split_whitespace() {
                assert_eq!(url_acts(&format!("http://campus.test{path}").parse().unwrap()).is_some(), acts, "{path}");
            }
        }
    }
}
