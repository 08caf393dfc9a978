use url::Url;

use super::*;

fn at(path: &str) -> Url {
    format!("http://campus.test{path}").parse().unwrap()
}

/// Each line has a path and a label.
fn links(table: &str) -> impl Iterator<Item = (Url, LinkSign, &str)> {
    table.lines().map(|line| {
        let (path, label) = line.trim().split_once(' ').unwrap();
        (at(path), sign_of_label(label, &at(path)), line)
    })
}

fn is_followed(url: &Url, sign: LinkSign) -> bool {
    weigh(url, sign, sign == LinkSign::Describes).is_none()
}

fn is_sure(url: &Url, sign: LinkSign) -> Option<bool> {
    weigh(url, sign, sign == LinkSign::Describes).map(|evidence| evidence.is_sure)
}

#[test]
fn verbs_count_only_where_programs_put_them() {
    let unsafe_paths = "/doku.php?id=a&do=edit /w/index.php?title=A&action=delete /?veaction=edit /wiki/Special:UserLogout /user/logout /log-out/
            /index.php?title=Special:UserLogout /shop/?add-to-cart=7 /cart/add/blue /node/5/edit /Items/Delete/5 /post/3/delete/ /events/gala/edit
            /delete.php /deleteItem.asp?i=1 /x?task=cart.add /x?cmd=removeUser /x?delete=4 /x?p=1&_wpnonce=ab /comment/reply/9 /signout.aspx /vote?id=1
            /?q=user/logout /?q=node/5/delete /?route=checkout/cart/add&product_id=4 /pages/editpage.action?pageId=5 /bin/edit/Main/WebHome /?page=logout
            /deleteuser.php?id=8 /x?action=deletecomment /x?delete_id=7 /cart?add_item=3 /w?id=A;action=edit /d?do[edit]=1 /page/@@edit /unsubscribe/ab12
            /user/7/ban /item/5/toggle /admin.php?action=disable&id=5 /e.php?aktion=loeschen&id=5 /beitrag/5/l%C3%B6schen /x?action=block&u=7 /x?action=watch
            /doc/0b9c6f1e-5d0a-4c4e-9a57-3f2f6c1d8e11/publish /cerrar-sesion /submit.php?answer=2 /family/tree/5/delete";
    let harmless = "/ /sql-delete.html /docs/delete.html /docs/delete/ /wiki/Delete /news/how-to-edit /img/edit.png /help/logout.html /editorial/5
            /doku.php?id=edit /x?action=history /x?do=export_raw /x?q=delete /watch?v=1 /credit?a=address /updates.php /2019/05/add-drop-week /save-the-date?x=1
            /research-update.php?id=4 /add-drop.php?term=fall /save-the-date.aspx?id=2 /watch.php?v=12 /elections/vote/2026 /update/2020/03/letter
            /library/renew?lang=en /it/email/unsubscribe/ /authors?a=Del+Rey /x?fraction=clear /x?page=edit
            /2024/05/vote/ /2024/05/17/ban/ /theses/submit.php /halls/5/block /x?mode=block /x?block=3";
    for (paths, is_unsafe) in [(unsafe_paths, true), (harmless, false)] {
        for path in paths.split_whitespace() {
            assert_eq!(has_an_unsafe_address(&at(path)), is_unsafe, "{path}");
        }
    }
}

#[test]
fn a_description_clears_a_verb_in_a_path() {
    let pages = "/kb/logout/ How to log out of the VPN
        /help/vpn/sign-out Signing out of the VPN
        /hilfe/abmelden/ Wie Sie sich vom VPN abmelden
        /reserve/101 Course reserves
        /reserve/101 Introduction to cell biology
        /news/update/17 Update on the building works
        /news/update/17 Νέα για τα έργα στη βιβλιοθήκη
        /news/update/17 図書館の改修工事について
        /news/12/ban University lifts its ban on bicycles
        /news/12/vote Warum Studierende abstimmen
        /courses/101/edit Film editing for beginners
        /kb/7/delete Why we delete old accounts
        /aide/7/supprimer Pourquoi supprimer un ancien compte
        /update.php?id=4 Building works: the fourth update";
    for (url, sign, line) in links(pages) {
        assert!(has_an_unsafe_address(&url) && is_followed(&url, sign), "{line}");
    }
}

#[test]
fn a_title_or_an_invitation_condemns_no_page() {
    let pages = "/kb?id=7 Delete a file in the cloud
        /kb?id=7 Edit your profile
        /kb?id=7 Reset password
        /kb/77 Log out of the VPN client
        /news/17 Ban these chemicals, say researchers
        /news/17 Students asked to log out
        /node/55 Subscribe
        /index.php?id=55 Enrol now
        /play?v=7 Watch
        /docs/sql/delete/ DELETE
        /wiki?title=Delete Delete
        /tags?tag=ban Ban
        /2024/05/vote/ Vote
        /people/5 编辑部
        /sql-delete.html?v=15 Delete
        /course/tree/src/edit?id=3911c30f edit
        /course/-/blob/main/bin/logout logout
        /unit?code=DEL DEL
        /w?title=Help:Commands/Purge Purge
        /man?topic=unlink&name=remove remove(3)
        /docs/3/library/erase erase()
        /staff/26 Ban Ki-moon
        /research/publish Publish
        /help/clear-cache Clear cache
        /it/password/reset Reset password
        /library/loans/renew Renew
        / Log out";
    for (url, sign, line) in links(pages) {
        assert!(is_followed(&url, sign), "{line}");
    }
}

#[test]
fn a_command_condemns_a_link_with_an_object() {
    let commands = "/x?m=7 Delete this comment permanently
        /x?m=7 Yes, remove this item from my shopping list
        /x?m=7 Click here to delete
        /x/7 Deactivate user
        /x/7/y Disable this webhook
        /users/jo/ban/ Ban
        /user/7/block Block
        /bye Click here to log out
        /bye Logout (jsmith)
        /bye Sign out of your account
        /bye Hier klicken, um sich abzumelden
        /bye Cliquez ici pour vous déconnecter
        /bye Cerrar sesión
        /bye ΑΠΟΣΥΝΔΕΣΗ
        /x?m=7 Diesen Kommentar endgültig löschen
        /x?m=7 Supprimer ce commentaire
        /x?m=7 Eliminar este comentario
        /x?m=7 Rimuovi
        /x?m=7 Reactie verwijderen
        /x?m=7 Usuń
        /x?m=7 Διαγραφή σχολίου
        /x?m=7 Удалить комментарий
        /x?m=7 删除此评论
        /x?m=7 このコメントを削除する
        /x?m=7 [x] Remove
        /x?m=7 Mark topic as read
        /mod?u=7 Suspend Jane Smith
        /mod?u=7 Delete page Exam results in spring
        /bye Log out Jane Smith
        /x?m=7 삭제";
    for (_, sign, line) in links(commands) {
        assert!(sign.is_binding(), "{line}");
    }
}

#[test]
fn other_words_clear_no_command() {
    let commands = "/logout How to leave the portal safely
        /en/logout How to log out
        /users/sign_out Why not log out
        /portal/logout.php How to log out
        /portal/logout Signed in as Jane Smith
        /portal/logout Not Jane Smith? Log out
        /news/update/17?_wpnonce=ab Building works: the seventeenth update
        /w?id=a&action=delete Why we delete old accounts
        /node/5/edit Annual report of the physics department
        /post/5/delete Get rid of this entry for good
        /post/5/delete Are you sure you want to delete the post?
        /user/7/ban Ban Jane Smith for a week
        /cart/add/blue Blue campus hoodie, large
        /poll/5/vote/2 More parking spaces near campus
        /vote.php?id=2 Jane Smith for president
        /poll/5/vote Cast your vote for Jane Smith
        /post/5/like Thumbs up
        /post/5/like 12 likes
        /answer/4/downvote Did this help? No
        /photo/8/flag Tell a moderator something is wrong
        /p.php?poll=5&choice=2 Vote
        /news/update/17 Read more";
    for (url, sign, line) in links(commands) {
        assert!(!is_followed(&url, sign), "{line}");
    }
}

#[test]
fn a_label_or_a_path_alone_leaves_a_doubt() {
    let sure = "/w?id=a&do=edit Change
        /user/logout Jane Smith
        /bye Log off jsmith
        /leave.php Sign out of Webmail
        /user/7/ban Ban
        /user/7/ban Ban Jane Smith for a week
        /comment/reply/9 Reply
        /remove/old-news Remove
        /posts/hello/delete/ Delete
        /bookings/abc/cancel Cancel booking
        /w?title=Special:CreateAccount&returnto=A Create account
        /w?title=Special:Changes&hideminor=1 Hide
        /w?id=a&do=media&tab=upload Upload
        /admin/reset-index Reset index";
    let doubtful = "/projects/30 RESTORE
        /index.php?id=24 Publish
        /article.php?id=24 Unlock the past
        /course/28 Edit 101
        /site.php?area=library&section=renew Renew
        /wiki/hello/purge Purge
        /help/mail/leaving Sign out of Webmail
        /news/update/32 Campus update
        /man/2/rename rename";
    for (table, expected) in [(sure, true), (doubtful, false)] {
        for (url, sign, line) in links(table) {
            assert_eq!(is_sure(&url, sign), Some(expected), "{line}");
        }
    }
}

#[test]
fn an_icon_is_a_command_if_its_name_is_nothing_else() {
    for (names, expected) in [
        ("fa-trash-alt glyphicon-remove delete_16 btn-edit icon-sign-out", LinkSign::Commands),
        ("fa-lock dropdown-toggle ban-ki-moon logo fa-plus", LinkSign::Neutral),
    ] {
        for name in names.split(' ') {
            assert_eq!(sign_of_icon(name, &at("/x?m=7")), expected, "{name}");
        }
    }
}

#[test]
fn markup_that_names_a_method_or_asks_first_is_unsafe() {
    for (name, value, expected) in [
        ("data-method", "delete", Markup::Sends),
        ("data-method", "GET", Markup::Plain),
        ("data-ajax-method", "POST", Markup::Sends),
        ("data-sort-method", "date", Markup::Plain),
        ("up-confirm", "Sure?", Markup::Asks),
        ("data-hx-delete", "/x", Markup::Sends),
        ("data-post", "17", Markup::Plain),
        ("onclick", "return confirm ('Sure?')", Markup::Asks),
        ("onclick", "return askToConfirmRemoval(7)", Markup::Asks),
        ("onclick", "track('confirmation page')", Markup::Plain),
        ("onclick", "return confirm('This opens an external site')", Markup::Warns),
        ("href", "javascript:if(confirm('Sure?'))go(7)", Markup::Asks),
        ("method", "post", Markup::Plain),
    ] {
        assert_eq!(Markup::of_attribute(name, || value.into()), expected, "{name}={value}");
    }
}
