//! Adds and removes watches, for the commands and the pages.

use std::time::Duration;

use anyhow::ensure;
use yearbook_archive::access::audit::AuditEntry;
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::secrets::new_secret;
use yearbook_archive::access::view::View;
use yearbook_archive::access::watches::{Audience, Watch};
use yearbook_archive::query::history;
use yearbook_crawler::report::history::all_crawls;
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::Timestamp;

use super::alerts::Message;
use super::alerts::channels::Channel;
use super::appliance::Appliance;
use super::departments::mail_address;
use crate::error::usage;

const MAX_RECENT_CRAWLS: usize = 20;
const MAX_FOR_AN_ADDRESS: usize = 200;
/// In a day. Each costs its address a message, and that address may be anyone's.
const MAX_UNCONFIRMED: usize = 5;

/// Adds a watch, and returns it as it is saved. A page that redirects stands for where it leads. With `by`, a curator
/// vouches for its address. Otherwise its owner must confirm that, unless they have before.
pub fn add(appliance: &Appliance, mut watch: Watch, by: Option<&str>) -> anyhow::Result<Watch> {
    let (archive, urls) = (&appliance.archive, appliance.archive.takedowns.meant_by(&watch.urls));
    mail_address(appliance, &watch.to)?;
    // Captures are dated by the second, and those of a crawl that has just ended are no news.
    if all_crawls(appliance.folder())?.take(MAX_RECENT_CRAWLS).flatten().any(|crawl| crawl.ended == Some(watch.time)) {
        std::thread::sleep(Duration::from_secs(1));
        watch.time = Timestamp::now();
    }
    let Audience::Reader(reader, principals) = archive.watches.audience(&watch) else {
        return Err(usage("there is no such account"));
    };
    let view = archive.view_for(reader, &principals)?;
    watch.urls = followed(&view, &urls, Timestamp::now())?;
    let has_any = |view: &View| view.scan(&watch.urls.url, watch.urls.match_type).next().is_some();
    if by.is_some() && !has_any(&view) && has_any(&appliance.view()?) {
        let advice = "they can watch it themselves, or name their account with --as";
        return Err(usage(format!(
            "not every reader may see {}, so {} would get nothing; {advice}",
            watch.urls, watch.to
        )));
    }
    let is_new = archive.watches.change(|all| {
        let own =
            || all.iter().filter(|other| watch.owner.as_ref().is_some_and(|owner| other.belongs_to(&owner.principal)));
        let is_known = by.is_some() || own().any(|other| other.confirmation.is_none() && other.goes_to(&watch.to));
        if !is_known && own().filter(|other| other.confirmation.is_some()).count() >= MAX_UNCONFIRMED {
            return Err(usage(format!(
                "{MAX_UNCONFIRMED} of your watches wait to be confirmed; confirm one, or try again tomorrow"
            )));
        }
        let confirmed = || all.iter().filter(|other| other.confirmation.is_none() && other.goes_to(&watch.to));
        let owner = |own: &Watch| own.owner.as_ref().map(|owner| owner.principal.clone());
        if let Some(same) = confirmed().find(|other| other.urls == watch.urls && owner(other) == owner(&watch)) {
            return Ok(false).inspect(|_| watch.clone_from(same));
        }
        if is_known && confirmed().count() >= MAX_FOR_AN_ADDRESS {
            return Err(usage(format!(
                "an address can have {MAX_FOR_AN_ADDRESS} watches; watch a folder in place of its pages"
            )));
        }
        watch.confirmation = (!is_known).then(new_secret);
        all.push(watch.clone());
        Ok(true)
    })??;
    if let Some(secret) = &watch.confirmation {
        ask_to_confirm(appliance, &watch.to, secret)?;
    } else if let Some(by) = by.filter(|_| is_new) {
        archive.audit.record(AuditEntry::new(by, "watch", &watch.urls).with_detail(watch.to.clone()))?;
    }
    Ok(watch)
}

/// Where a single page has been redirected to by some time, or else the URLs as they are.
pub fn followed(view: &View, urls: &UrlPattern, time: Timestamp) -> anyhow::Result<UrlPattern> {
    let way = if urls.match_type == MatchType::Exact { history::followed(view, &urls.url, time)? } else { Vec::new() };
    let end = way.last().filter(|_| way.len() > 1).and_then(|own| own.capture.url.parse().ok());
    Ok(UrlPattern { url: end.unwrap_or_else(|| urls.url.clone()), ..urls.clone() })
}

/// It names no page, since the address may be a stranger's.
fn ask_to_confirm(appliance: &Appliance, to: &str, secret: &str) -> anyhow::Result<()> {
    let link = appliance.link_to(&format!("/watches?confirm={secret}")).unwrap_or_default();
    let text = format!(
        "Someone has asked the web archive to tell this address when a page changes. If that was you, open this link within \
         1 day, signed in as you were then:\n\n{link}\n\nIf it was not you, do nothing. You will get no such messages.\n"
    );
    let message = Message { to: vec![to.into()], ..Message::new("confirm", "confirm your address".into(), text) };
    let receipt = Channel::Mail.send(&message, &[], appliance).map_err(|error| {
        tracing::error!("a request to confirm an address was not sent: {error:#}");
        anyhow::anyhow!("the mail server did not take the message; try again later")
    })?;
    ensure!(receipt.refusals.is_empty(), usage(format!("the mail server does not take mail for {to}")));
    Ok(())
}

/// Removes the watches of just these URLs, or only those that go to one address. Returns their addresses.
pub fn remove(appliance: &Appliance, urls: &UrlPattern, to: Option<&str>, by: &str) -> anyhow::Result<Vec<String>> {
    let (archive, urls) = (&appliance.archive, appliance.archive.takedowns.meant_by(urls));
    let now_at = followed(&appliance.view()?, &urls, Timestamp::now())?;
    let is_meant = |own: &mut Watch| [&urls, &now_at].contains(&&own.urls) && to.is_none_or(|to| own.goes_to(to));
    let removed = archive.watches.change(|all| Vec::from_iter(all.extract_if(.., is_meant).map(|own| own.to)))?;
    if removed.is_empty() {
        return Err(usage(format!("there is no such watch of {urls}; to list them, run: yearbook watches")));
    }
    archive.audit.record(AuditEntry::new(by, "unwatch", &urls).with_detail(removed.join(", ")))?;
    Ok(removed)
}
