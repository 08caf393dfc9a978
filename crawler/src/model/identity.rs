//! How the crawler names itself to servers, and which groups of a `robots.txt` address it.

use yearbook_formats::http::Fields;
use yearbook_formats::product::SOFTWARE;

use super::host_policy::HostPolicy;

/// Who is crawling.
pub struct Identity {
    /// Whom a server's administrator can write to.
    pub contact: Option<String>,
}

impl Identity {
    /// Adds `User-Agent`. A host's `user_agent` is sent exactly as written, since firewalls match it exactly. An e-mail
    /// contact that it lacks then goes into `From`.
    pub fn introduce(&self, policy: &HostPolicy, fields: &mut Fields) {
        let Some(agent) = &policy.user_agent else {
            let contact = self.contact.as_ref().map(|contact| format!("; +{contact}")).unwrap_or_default();
            return fields.push("User-Agent", format!("Mozilla/5.0 (compatible; {SOFTWARE}{contact})"));
        };
        fields.push("User-Agent", agent);
        let has_its_own = policy.credentials.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("From"));
        let mailbox = self.contact.as_ref().map(|contact| contact.trim_start_matches("mailto:"));
        if let Some(mailbox) =
            mailbox.filter(|own| own.contains('@') && !own.contains('/') && !agent.contains(own) && !has_its_own)
        {
            fields.push("From", mailbox);
        }
    }
}

/// The robot's name in a `User-Agent`, which an administrator would write in `robots.txt`. A browser's has none.
pub fn product_token(user_agent: &str) -> Option<&str> {
    let product = user_agent.split_once("compatible;").map_or(user_agent, |(_, rest)| rest).trim_start();
    let token = product.split(|c: char| !c.is_ascii_alphabetic() && !matches!(c, '-' | '_')).next()?;
    (!token.is_empty() && !token.eq_ignore_ascii_case("Mozilla")).then_some(token)
}
