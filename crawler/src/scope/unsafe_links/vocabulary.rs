//! The words of commands, in the common languages of campuses.
//!
//! Lists are separated by spaces, and `_` joins the words of a phrase. Case, accents and the spaces within a phrase do
//! not matter. A word that is common with another meaning in one of these languages is left out.

use std::sync::LazyLock;

use foldhash::HashMap;
use yearbook_extract::tokens::{fold, folded_words, stands_alone, words};

/// How surely a word is a command, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    /// It is so often a noun that a path alone proves nothing: `block`.
    Faint,
    /// It is also a noun, or invites the reader to a page: `vote`, `subscribe`.
    Weak,
    /// It changes whatever it is applied to: `delete`, `ban`.
    Strong,
    /// It needs no object: `logout`.
    SignOut,
}

/// The part that a word or a phrase plays in a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// A verb that comes before its object.
    Verb(Force),
    /// A verb of a language that puts it last.
    FinalVerb(Force),
    /// What programs act on.
    Object,
    /// It points at the page or its user: `this`, `here`, `my`.
    Pointer,
    /// It shows that no one thing is meant, as in the titles of instructions: `your`, `a`.
    General,
    /// It shows that the text is about something: `how`, `why`, `guide`.
    Topic,
    /// It says nothing: `the`, `please`, `read more`, or a number.
    Filler,
    /// A character of a script that has no spaces, which is about half a word.
    Character,
    Other,
}

impl Term {
    pub fn force(self) -> Option<Force> {
        match self {
            Self::Verb(force) | Self::FinalVerb(force) => Some(force),
            _ => None,
        }
    }
}

/// What verbs are joined to in the names of programs and commands.
pub const OBJECTS: &str = "id item user page post comment file entry record account product event article message topic \
    thread row cart attachment image member profile section";

const LISTS: &[(Term, &str)] = &[
    (
        Term::Verb(Force::SignOut),
        "log_out log_off sign_out sign_off log_me_out sign_me_out user_logout end_session déconnexion se_déconnecter \
         déconnecter me_déconnecter cerrar_sesión cerrar_la_sesión desconectar desconectarse tanca_la_sessió \
         terminar_sessão encerrar_sessão disconnetti disconnettiti logga_ut logg_ut log_ud kirjaudu_ulos wyloguj \
         wyloguj_się odhlásit odhlásit_se kijelentkezés deconectare αποσύνδεση выйти вийти تسجيل_الخروج התנתק 退出登录 登出",
    ),
    (
        Term::FinalVerb(Force::SignOut),
        "abmelden abzumelden ausloggen uitloggen afmelden çıkış_yap oturumu_kapat ログアウト サインアウト 로그아웃",
    ),
    (
        Term::Verb(Force::Strong),
        "edit delete del destroy remove trash erase purge revert roll_back restore undo rename approve reject publish \
         unpublish ban unban unblock unlock unwatch unfollow unlike unflag upvote downvote toggle enable disable \
         activate deactivate suspend revoke mark_read mark_as_read mark_as_spam mark_patrolled move_to_trash \
         unsubscribe add_to_cart add_to_basket add_to_bag add_to_wishlist add_to_compare empty_cart \
         supprimer supprimez effacer modifier retirer bannir activer désactiver approuver rejeter se_désabonner \
         ajouter_au_panier editar eliminar borrar suprimir quitar banear activar desactivar aprobar rechazar \
         añadir_al_carrito apagar excluir remover banir ativar desativar aprovar rejeitar adicionar_ao_carrinho \
         elimina eliminare cancella rimuovi modifica disattiva disabilita approva aggiungi_al_carrello \
         verwijder radera ta_bort redigera slett slet rediger poista muokkaa usuń edytuj zablokuj wyłącz smazat \
         odstranit upravit șterge editează επεξεργασία διαγραφή διάγραψε αφαίρεση απενεργοποίηση удалить \
         редактировать править заблокировать отключить видалити редагувати حذف احذف מחק 删除 刪除 移除 编辑 編輯 禁用 加入购物车",
    ),
    (
        Term::FinalVerb(Force::Strong),
        "löschen loeschen entfernen bearbeiten sperren entsperren aktivieren deaktivieren freischalten umschalten \
         umbenennen genehmigen ablehnen stornieren abbestellen in_den_warenkorb verwijderen bewerken blokkeren \
         uitschakelen törlés szerkesztés sil düzenle kaldır 削除 編集 無効化 カートに入れる 삭제 편집",
    ),
    (
        Term::Verb(Force::Weak),
        "add create save submit update subscribe vote cast_your_vote like flag lock move protect upload reply cancel \
         reset clear reserve renew enrol enroll buy",
    ),
    (
        Term::Verb(Force::Faint),
        "block hide unhide follow accept decline dismiss confirm withdraw promote demote pin unpin mute kick resend \
         report_abuse voter annuler bloquer masquer accepter refuser répondre votar cancelar bloquear ocultar aceptar \
         responder salir sair vota annulla blocca nascondi rispondi esci głosuj anuluj ακύρωση ψήφισε голосовать \
         отменить выход 投票 取消 退出 注销",
    ),
    (
        Term::FinalVerb(Force::Faint),
        "abstimmen ausblenden annehmen bestätigen zurücksetzen antworten stemmen annuleren verbergen",
    ),
    (Term::Object, OBJECTS),
    (
        Term::Object,
        "items users posts comments files entries records messages basket list session site task photo note order \
         booking eintrag beitrag kommentar benutzer nutzer seite datei konto nachricht artikel commentaire utilisateur \
         compte fichier élément comentario usuario cuenta archivo entrada página mensaje conta arquivo commento utente \
         pagina reactie bericht gebruiker komentarz wpis σχολίου σχόλιο χρήστη σελίδας комментарий пользователя запись \
         yorumu 评论 用户 コメント 記事 댓글",
    ),
    (
        Term::Pointer,
        "this these here click my me you yes i_want_to dies diese diesen dieses dieser hier klicken mein meine meinen \
         ce cet cette ici cliquez mon este esta aquí clic clique questo questa qui clicca deze dit klik denna tämä \
         tutaj kliknij αυτό αυτού εδώ этот эту здесь bu 此 这 この ここ",
    ),
    (Term::General, "your a an ihr ihre ihrem ein eine einen votre un une tu su una"),
    (
        Term::Topic,
        "how why what when guide help faq about instructions tutorial steps procedure policy explained problems \
         troubleshooting logging_out signing_out wie warum wann anleitung hilfe pourquoi comment_se comment_faire aide \
         cómo por_qué guía ayuda ajuda come_fare come_si perché guida hoe waarom handleiding hur varför hvordan miten \
         jak dlaczego πώς γιατί οδηγίες как почему инструкция nasıl neden كيف 如何 为什么 方法 방법",
    ),
    (
        Term::Filler,
        "the to of from for on in and or all now please again completely permanently forever for_good immediately \
         securely selected more read_more read_more_about learn_more find_out_more continue continue_reading \
         read_the_full_story view_details der die das den zum um zu sie sich und jetzt bitte endgültig dauerhaft \
         weiterlesen mehr_erfahren le la les l de du pour vous définitivement maintenant lire_la_suite en_savoir_plus \
         el para haga haz ahora permanentemente definitivamente leer_más leia_mais o il per leggi_tutto het om \
         definitief lees_meer του το οριστική навсегда を する 続きを読む 永久",
    ),
    // Headlines, in which the verb is a noun.
    (Term::Other, "update_on update_from ban_on"),
];

/// `None` for what is only the start of a phrase.
static TERMS: LazyLock<HashMap<String, Option<Term>>> = LazyLock::new(|| {
    let mut terms = HashMap::default();
    for (term, phrase) in LISTS.iter().flat_map(|(term, list)| list.split_whitespace().map(|phrase| (*term, phrase))) {
        let mut start = String::new();
        for word in folded_words(phrase) {
            start.push_str(&word);
            terms.entry(start.clone()).or_insert(None);
        }
        terms.insert(start, Some(term));
    }
    terms
});

/// Only the letters and digits of a text, without case and accents.
pub fn squeezed(text: &str) -> String {
    let (mut all, mut word) = (String::new(), String::new());
    for range in words(text) {
        fold(&text[range], &mut word);
        all.push_str(&word);
    }
    all
}

/// For a word or a phrase that is [`squeezed`].
pub fn term(name: &str) -> Option<Term> {
    TERMS.get(name).copied().flatten()
}

/// The words and phrases of a label, each [`squeezed`]. The longest phrase counts.
pub fn terms(label: &str) -> Vec<(Term, String)> {
    let (words, mut terms, mut at) = (folded_words(label), Vec::new(), 0);
    while let Some(word) = words.get(at) {
        let unknown = match word.chars().next() {
            Some(first) if first.is_numeric() => Term::Filler,
            Some(first) if stands_alone(first) => Term::Character,
            // A symbol or a shortcut key, as in "[x] Remove".
            _ if word.len() == 1 => Term::Filler,
            _ => Term::Other,
        };
        let (mut phrase, mut longest) = (String::new(), (unknown, word.len(), 1));
        for (count, next) in (1..).zip(&words[at..]) {
            phrase.push_str(next);
            let Some(known) = TERMS.get(&phrase) else { break };
            longest = known.map_or(longest, |term| (term, phrase.len(), count));
        }
        let (term, length, count) = longest;
        phrase.truncate(length);
        terms.push((term, phrase));
        at += count;
    }
    join_split_verb(&mut terms);
    terms
}

/// The object can stand within a verb's phrase: "Mark topic as read", "Move it to trash".
fn join_split_verb(terms: &mut Vec<(Term, String)>) {
    for start in terms.len().saturating_sub(2).max(2)..terms.len() {
        let phrase: String = terms[..1].iter().chain(&terms[start..]).map(|(_, word)| word.as_str()).collect();
        if let Some(verb @ Term::Verb(Force::Strong)) = term(&phrase) {
            terms.truncate(start);
            terms[0] = (verb, phrase);
            return;
        }
    }
}
