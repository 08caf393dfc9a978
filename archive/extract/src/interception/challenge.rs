//! The markers of each bot protection. Scripts and cookies that a vendor also adds to ordinary pages are not markers.

use url::Url;
use yearbook_formats::http::Head;

use crate::markup::Element;

use Marker::{Assigns, Frames, Header, Id, Loads, Opening, SendsTo, Stub, Title, Titled};

/// Imperva's stub has about 210 bytes. Even the frame of an application is longer.
const MAX_STUB_BYTES: usize = 300;

/// A product that turns crawlers away.
pub(super) struct Vendor {
    pub name: &'static str,
    /// Any one of them is enough.
    markers: &'static [Marker],
    /// Completes "Ask the site's owner to …".
    pub how_to_allow: &'static str,
}

enum Marker {
    /// A response header with one of these values.
    Header(&'static str, &'static [&'static str]),
    /// An element with this id.
    Id(&'static str),
    /// Part of the address of a script or a frame.
    Loads(&'static str),
    /// Part of the address of a frame. Ordinary pages load a script from there.
    Frames(&'static str),
    /// Part of the path that a redirect or a refresh leads to.
    SendsTo(&'static str),
    /// A variable to which an inline script assigns an object. Ordinary scripts may test for it.
    Assigns(&'static str),
    /// How the page's text begins, title included.
    Opening(&'static str),
    /// The whole source is no more than a tag that loads this, and a `noindex`.
    Stub(&'static str),
    /// The page's whole title.
    Title(&'static str),
    /// The same, and a path in its source that ordinary pages may load too.
    Titled(&'static str, &'static str),
}

pub(super) const VENDORS: [Vendor; 10] = [
    Vendor {
        name: "Anubis",
        markers: &[Id("anubis_challenge"), Loads("/.within.website/x/cmd/anubis/"), SendsTo("/.within.website/")],
        how_to_allow: "add a rule with the action ALLOW and this server's address in remote_addresses to the top of \
            Anubis's policy file",
    },
    Vendor {
        name: "AWS WAF",
        markers: &[Header("x-amzn-waf-action", &["challenge", "captcha"]), Assigns("window.gokuProps")],
        how_to_allow: "add a rule with the action Allow for an IP set with this server's address, ahead of the \
            Challenge and CAPTCHA rules of the web ACL",
    },
    Vendor {
        name: "Cloudflare",
        markers: &[
            Header("cf-mitigated", &["challenge"]),
            Assigns("window._cf_chl_opt"),
            Title("Attention Required! | Cloudflare"),
        ],
        how_to_allow: "add an IP Access rule with the action Allow, or a WAF custom rule with the action Skip, for \
            this server's address",
    },
    Vendor {
        name: "Akamai",
        markers: &[Id("sec-if-cpt-container"), Titled("Access Denied", "errors&#46;edgesuite&#46;net")],
        how_to_allow: "define this server's address as a custom bot that Bot Manager allows",
    },
    Vendor {
        name: "DataDome",
        markers: &[Loads("captcha-delivery.com/")],
        how_to_allow: "add a custom rule that allows this server's address",
    },
    Vendor {
        name: "F5 BIG-IP",
        markers: &[Opening("Request Rejected The requested URL was rejected.")],
        how_to_allow: "add this server's address to the IP address exceptions of the security policy",
    },
    Vendor {
        name: "Fastly",
        markers: &[Titled("Client Challenge", "/_fs-ch-")],
        how_to_allow: "exclude this server's address from the rule that starts the client challenge",
    },
    Vendor {
        name: "Imperva",
        markers: &[Frames("/_Incapsula_Resource?"), Stub("/_Incapsula_Resource?")],
        how_to_allow: "add this server's address to the site's allowlist",
    },
    Vendor {
        name: "SiteGround",
        markers: &[Header("sg-captcha", &["challenge"]), SendsTo("/.well-known/sgcaptcha/")],
        how_to_allow: "have SiteGround's support exempt this server's address from its CAPTCHA",
    },
    Vendor {
        name: "Vercel",
        markers: &[Header("x-vercel-mitigated", &["challenge", "deny"])],
        how_to_allow: "add a firewall rule with the action Bypass for this server's address",
    },
];

fn vendor_with(matches: impl Fn(&Marker) -> bool) -> Option<&'static str> {
    VENDORS.iter().find(|vendor| vendor.markers.iter().any(&matches)).map(|vendor| vendor.name)
}

/// Texts of which a page's bytes contain at least one if it has a marker.
pub(super) fn markup_texts() -> impl Iterator<Item = &'static str> {
    VENDORS.iter().flat_map(|vendor| vendor.markers).filter_map(|marker| match *marker {
        Header(..) => None,
        Id(text)
        | Loads(text)
        | Frames(text)
        | SendsTo(text)
        | Assigns(text)
        | Stub(text)
        | Title(text)
        | Titled(_, text) => Some(text),
        // Tags may stand between the title and the rest.
        Opening(text) => text.match_indices(' ').nth(1).map(|(end, _)| &text[..end]),
    })
}

pub(super) fn by_head(head: &Head) -> Option<&'static str> {
    vendor_with(|marker| {
        matches!(marker, Header(name, values) if head.fields.all(name)
            .any(|sent| values.iter().any(|value| sent.trim().eq_ignore_ascii_case(value))))
    })
}

pub(super) fn by_redirect(url: &Url, target: &Url) -> Option<&'static str> {
    vendor_with(|marker| matches!(marker, SendsTo(part) if target.path().contains(part) && !url.path().contains(part)))
}

pub(super) fn by_element(url: &Url, element: &Element<'_>) -> Option<&'static str> {
    let id = element.get("id");
    let source = element.get("src").filter(|_| matches!(element.name(), "script" | "iframe"));
    let is_refresh = element.get("http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("refresh"));
    let refresh = element.get("content").filter(|_| is_refresh);
    vendor_with(|marker| match *marker {
        Id(own) => id.as_deref() == Some(own),
        Loads(part) => source.as_ref().is_some_and(|source| source.contains(part)),
        Frames(part) => element.name() == "iframe" && source.as_ref().is_some_and(|source| source.contains(part)),
        SendsTo(part) => refresh.as_ref().is_some_and(|target| target.contains(part)) && !url.path().contains(part),
        _ => false,
    })
}

pub(super) fn by_script(script: &str) -> Option<&'static str> {
    let is_an_object =
        |rest: &str| rest.trim_start().strip_prefix('=').is_some_and(|own| own.trim_start().starts_with('{'));
    vendor_with(|marker| matches!(marker, Assigns(name) if script.split(name).skip(1).any(is_an_object)))
}

/// `text` has one space after each word.
pub(super) fn by_text(text: &str, source: &str) -> Option<&'static str> {
    let has_title = |title: &str| {
        text.starts_with(title)
            && ["title", "TITLE"].iter().any(|tag| source.contains(&format!("<{tag}>{title}</{tag}>")))
    };
    vendor_with(|marker| match *marker {
        Stub(path) => {
            text.is_empty() && source.len() <= MAX_STUB_BYTES && source.contains(path) && source.contains("noindex")
        }
        Title(title) => has_title(title),
        Opening(words) => text.starts_with(words),
        Titled(title, path) => has_title(title) && source.contains(path),
        _ => false,
    })
}
