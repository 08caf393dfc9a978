//! Sends a message by SMTP. Each recipient is accepted or refused alone, so one stale address costs the others nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{anyhow, bail, ensure};
use lettre::Address;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Mailbox, MessageBuilder};
use lettre::transport::smtp::authentication::DEFAULT_MECHANISMS;
use lettre::transport::smtp::client::{Certificate, CertificateStore, SmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::{ClientId, MailParameter};
use lettre::transport::smtp::response::Response;
use lettre::transport::smtp::{self, commands};

use super::Message;
use super::channels::{Receipt, Refusal};
use crate::config::Settings;
use crate::config::alerts::{Mail, Security};

/// The codes with which Microsoft 365 refuses passwords as such.
const NO_PASSWORDS: [&str; 2] = ["5.7.139", "5.7.30"];

/// It begins the reason of a refusal that is not about the recipient.
const OF_THE_SENDER: &str = "from ";

/// Sends to those of the message's recipients that `done` lacks. Fails if the server is unusable, or if no administrator
/// ever got a message that is for them.
pub fn send(
    mail: &Mail,
    subject: &str,
    message: &Message,
    done: &[String],
    settings: &Settings,
    timeout: Duration,
) -> anyhow::Result<Receipt> {
    let own = message.to.iter().filter_map(|to| Some(Mailbox::new(None, to.parse().ok()?))).collect();
    let mail = &Mail { to: if message.to.is_empty() { mail.to.clone() } else { own }, ..mail.clone() };
    let due: Vec<&Address> = mail.to.iter().map(|to| &to.email).filter(|to| !done.contains(&to.to_string())).collect();
    if due.is_empty() {
        return Ok(Receipt::default());
    }
    let (mut server, mut first_refusals) = (connect(mail, settings, timeout)?, None);
    // A server may refuse every recipient for the sake of the sender, who may be the colleague who has left.
    for sender in &mail.senders {
        let refusals = offer(&mut server, &sender.email, &due)?;
        if refusals.len() < due.len() {
            let letter = letter(mail, sender, subject, message)?;
            server.command(commands::Data).and_then(|_| server.message(&letter)).map_err(explained)?;
            server.abort();
            let accepted = due.iter().map(ToString::to_string).filter(|to| !refusals.contains_key(to)).collect();
            return Ok(Receipt { accepted, refusals });
        }
        first_refusals.get_or_insert(refusals);
        if server.command(commands::Rset).is_err() {
            break;
        }
    }
    server.abort();
    let receipt = Receipt { accepted: Vec::new(), refusals: first_refusals.unwrap_or_default() };
    let is_the_sender_s = receipt.refusals.values().any(|refusal| refusal.reason.starts_with(OF_THE_SENDER));
    ensure!(!done.is_empty() || (!message.to.is_empty() && !is_the_sender_s), "{}", receipt.describe_refusals());
    Ok(receipt)
}

fn connect(mail: &Mail, settings: &Settings, timeout: Duration) -> anyhow::Result<SmtpConnection> {
    let mut tls = TlsParameters::builder(mail.host.clone()).certificate_store(CertificateStore::Default);
    for authority in settings.authorities() {
        tls = tls.add_root_certificate(Certificate::from_der(authority)?);
    }
    let (tls, name) = (tls.build()?, ClientId::default());
    let at_once = (mail.security == Security::Tls).then_some(&tls);
    let mut server =
        SmtpConnection::connect((&*mail.host, mail.port), Some(timeout), &name, at_once, None).map_err(explained)?;
    if mail.security == Security::Starttls {
        if !server.can_starttls() {
            server.abort();
            bail!(
                "the server does not offer STARTTLS; if it is a relay on your own network, set security = \"none\" \
                 under [mail], with no username or password"
            );
        }
        server.starttls(&tls, &name).map_err(explained)?;
    }
    if let Some(credentials) = &mail.credentials {
        ensure!(
            server.server_info().get_auth_mechanism(DEFAULT_MECHANISMS).is_some(),
            "the server takes no password; if it is a relay, remove username and password under [mail]"
        );
        server.auth(DEFAULT_MECHANISMS, credentials).map_err(explained)?;
    }
    Ok(server)
}

/// Begins a transaction, and returns the server's refusals by address.
fn offer(
    server: &mut SmtpConnection,
    sender: &Address,
    recipients: &[&Address],
) -> anyhow::Result<BTreeMap<String, Refusal>> {
    let is_ascii = recipients.iter().chain([&sender]).all(|address| address.to_string().is_ascii());
    let parameters = Vec::from_iter((!is_ascii).then_some(MailParameter::SmtpUtfEight));
    let of_the_sender = refusal(server.command(commands::Mail::new(Some(sender.clone()), parameters)))?
        .map(|refusal| Refusal { reason: format!("{OF_THE_SENDER}{sender}: {}", refusal.reason), ..refusal });
    let mut refusals = BTreeMap::new();
    for &to in recipients {
        let own = match &of_the_sender {
            None => refusal(server.command(commands::Rcpt::new(to.clone(), Vec::new())))?,
            shared => shared.clone(),
        };
        refusals.extend(own.map(|own| (to.to_string(), own)));
    }
    Ok(refusals)
}

/// An error means that the server did not answer.
fn refusal(answer: Result<Response, smtp::Error>) -> anyhow::Result<Option<Refusal>> {
    match answer {
        Ok(_) => Ok(None),
        Err(error) if error.status().is_none() => Err(explained(error)),
        Err(error) => Ok(Some(Refusal { is_permanent: error.is_permanent(), reason: explained(error).to_string() })),
    }
}

fn letter(mail: &Mail, sender: &Mailbox, subject: &str, message: &Message) -> anyhow::Result<Vec<u8>> {
    let letter = mail.to.iter().fold(lettre::Message::builder(), |letter, to| letter.to(to.clone()));
    let unsubscribe = |link| HeaderValue::new(HeaderName::new_from_ascii_str("List-Unsubscribe"), format!("<{link}>"));
    let letter = message.unsubscribe.iter().map(unsubscribe).fold(letter, MessageBuilder::raw_header);
    let letter = letter
        .from(sender.clone())
        .subject(subject)
        .date(message.time.utc().into())
        .message_id(Some(format!("<{}@{}>", message.id, sender.email.domain())))
        // So that no notice of absence answers it.
        .raw_header(HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into()))
        .header(ContentType::TEXT_PLAIN)
        .body(message.text.clone())?;
    Ok(letter.formatted())
}

/// Adds the setting that would help. The library's errors repeat their causes, so only the text is kept.
fn explained(error: smtp::Error) -> anyhow::Error {
    let (text, code) = (error.to_string(), error.status().map(u16::from));
    if NO_PASSWORDS.iter().any(|code| text.contains(code)) {
        anyhow!(
            "{text}; Microsoft 365 may take no passwords, so send through a relay, as docs/how-to/monitor.md explains"
        )
    } else if code.is_some() && text.to_uppercase().contains("STARTTLS") {
        anyhow!("{text}; set security = \"starttls\" under [mail]")
    } else {
        anyhow!(text)
    }
}
