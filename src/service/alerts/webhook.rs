//! Posts a message to a webhook, in the body that its service wants.
//!
//! A message quotes URLs and errors from crawled sites. No service may take those for markup, or for a mention.

use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::Message;
use crate::config::alerts::{Webhook, WebhookFormat};

/// Google Chat refuses more than 4,096 characters, and Slack splits a message at 4,000.
const MAX_CHAT_BYTES: usize = 3000;
/// Teams refuses a card of more than 28 kB, and each line adds about 100 bytes.
const MAX_CARD_LINES: usize = 150;
const MAX_REFUSAL_BYTES: usize = 300;

pub async fn send(
    Webhook { url, format }: &Webhook,
    subject: &str,
    message: &Message,
    client: &reqwest::Client,
    timeout: Duration,
) -> anyhow::Result<()> {
    let body = serde_json::to_vec(&body(*format, subject, message))?;
    let request = client.post(url.clone()).header("Content-Type", "application/json").body(body).timeout(timeout);
    // The address is often the secret, so only its host is named.
    let host = url.host_str().unwrap_or_default();
    let mut response = request.send().await.map_err(reqwest::Error::without_url).context(host.to_string())?;
    let (status, mut refusal) = (response.status(), Vec::new());
    if status.is_success() {
        return Ok(());
    }
    while let (..MAX_CHAT_BYTES, Ok(Some(chunk))) = (refusal.len(), response.chunk().await) {
        refusal.extend(chunk);
    }
    let mut refusal = String::from_utf8_lossy(&refusal).split_whitespace().collect::<Vec<_>>().join(" ");
    let parts = url.path().split('/').map(String::from).chain(url.query_pairs().map(|(_, value)| value.into_owned()));
    for secret in parts.chain(url.query().map(String::from)).filter(|part| part.len() >= 8) {
        refusal = refusal.replace(&secret, "…");
    }
    match shortened(&refusal, MAX_REFUSAL_BYTES) {
        refusal if refusal.is_empty() => bail!("{host} answers {status}"),
        refusal => bail!("{host} answers {status}: {refusal}"),
    }
}

fn body(format: WebhookFormat, subject: &str, message: &Message) -> Value {
    // Several services take what stands in angle brackets for a command, even in a block of code.
    let whole = format!("{subject}\n\n{}", message.text).replace('<', "‹").replace('>', "›");
    let (text, link) = (shortened(whole.trim_end(), MAX_CHAT_BYTES), message.facts.get("url").and_then(Value::as_str));
    let after = link.map(|link| format!("\n{link}")).unwrap_or_default();
    match format {
        WebhookFormat::Json => json!(Message { text: whole, ..message.clone() }),
        WebhookFormat::Slack => {
            let after = if link.is_some_and(|link| text.contains(link)) { "" } else { &after };
            json!({ "text": (text + after).replace('&', "&amp;"), "mrkdwn": false, "unfurl_links": false })
        }
        WebhookFormat::Mattermost | WebhookFormat::GoogleChat => {
            json!({ "text": format!("```\n{}\n```{after}", text.replace('`', "'")) })
        }
        WebhookFormat::Teams => {
            // A `TextBlock` would be read as Markdown.
            let paragraph = |(number, line)| {
                let run = json!({ "type": "TextRun", "text": line, "weight": if number == 0 { "Bolder" } else { "Default" } });
                json!({ "type": "RichTextBlock", "inlines": [run] })
            };
            let lines = text.lines().filter(|line| !line.trim().is_empty());
            let open = link.map(|url| json!({ "type": "Action.OpenUrl", "title": "Open the report", "url": url }));
            let card = json!({
                "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                "type": "AdaptiveCard",
                "version": "1.2",
                "fallbackText": subject,
                "body": lines.take(MAX_CARD_LINES).enumerate().map(paragraph).collect::<Vec<_>>(),
                "actions": Vec::from_iter(open),
            });
            let attachment = json!({ "contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": card });
            json!({ "type": "message", "attachments": [attachment] })
        }
    }
}

fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(max_bytes)]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_is_neither_markup_nor_a_mention_and_fits_each_service() {
        let text = "<!channel> @all ``` [a](http://b) R&D\n".to_string() + &"Αθήνα\n".repeat(5000);
        let mut message = Message::new("crawl", String::new(), text);
        message.facts.insert("url".into(), "https://archive.test/crawls/1".into());
        let of = |format| body(format, "attention", &message);

        let slack = of(WebhookFormat::Slack);
        let text = slack["text"].as_str().unwrap();
        assert!(text.starts_with("attention\n\n‹!channel› @all ``` [a](http://b) R&amp;D") && slack["mrkdwn"] == false);
        assert!(text.ends_with("…\nhttps://archive.test/crawls/1") && text.len() < 4000);
        for chat in [WebhookFormat::Mattermost, WebhookFormat::GoogleChat].map(of) {
            let text = chat["text"].as_str().unwrap();
            assert!(text.starts_with("```\nattention") && text.ends_with("…\n```\nhttps://archive.test/crawls/1"));
            assert_eq!((text.matches('`').count(), text.len() < 4000, chat.as_object().unwrap().len()), (6, true, 1));
        }
        let teams = of(WebhookFormat::Teams);
        let card = &teams["attachments"][0]["content"];
        assert_eq!(card["body"][1]["inlines"][0]["text"], "‹!channel› @all ``` [a](http://b) R&D");
        assert!(teams.to_string().len() < 28_000 && card["actions"][0]["url"] == "https://archive.test/crawls/1");
    }
}
