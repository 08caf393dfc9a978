//! Recognises the URLs of sign-in pages and identity providers.

use url::Url;

/// The last part of a sign-in page's path, without hyphens, underscores and its file extension.
const PAGE_NAMES: [&str; 6] = ["login", "logon", "signin", "userlogin", "wplogin", "weblogin"];
/// These also name articles, so a redirect there counts only with a return address.
const AMBIGUOUS_NAMES: [&str; 3] = ["createaccount", "sso", "authorize"];
/// Folders that belong to sign-on software, and may also hold its documentation.
const SERVICE_FOLDERS: [&str; 3] = ["/saml2/", "/adfs/", "/shibboleth.sso/"];
/// The parameters that make a URL a request to an identity provider, whatever its path: SAML 2, Shibboleth 1, SAML
/// discovery, WS-Federation, and OAuth 2 with OpenID Connect.
const PROTOCOLS: [&[&str]; 5] = [
    &["SAMLRequest"],
    &["providerId", "shire"],
    &["entityID", "return"],
    &["wa", "wtrealm"],
    &["client_id", "response_type"],
];
/// Parts of the names of parameters that tie a sign-in page to one visit.
const RETURN_KEYS: [&str; 10] =
    ["return", "redirect", "next", "dest", "back", "continue", "target", "saml", "state", "execution"];

fn is_named(url: &Url, names: &[&str]) -> bool {
    let is_one = |part: &str| {
        let name = part.rsplit(':').next().unwrap_or(part).split(['.', ';']).next().unwrap_or(part);
        names.contains(&name.replace(['-', '_'], "").to_ascii_lowercase().as_str())
    };
    // Moodle's is /login/index.php.
    let path = url.path().trim_end_matches("/index.php").trim_end_matches('/');
    path.rsplit('/').next().is_some_and(is_one)
        || url
            .query_pairs()
            .any(|(key, value)| matches!(&*key, "do" | "action" | "mode" | "op" | "view" | "title") && is_one(&value))
}

fn is_request_to_a_provider(url: &Url) -> bool {
    PROTOCOLS.iter().any(|keys| keys.iter().all(|wanted| url.query_pairs().any(|(key, _)| key == *wanted)))
}

fn has_return_address(url: &Url) -> bool {
    url.query_pairs().any(|(key, value)| {
        let key = key.to_ascii_lowercase();
        key == "do"
            || value.starts_with('/')
            || value.contains("://")
            || RETURN_KEYS.iter().any(|word| key.contains(word))
    })
}

/// Whether a URL is named like a sign-in page or a sign-on service.
pub fn is_sign_in_address(url: &Url) -> bool {
    let path = url.path().to_ascii_lowercase();
    SERVICE_FOLDERS.iter().any(|folder| path.contains(folder))
        || is_named(url, &PAGE_NAMES)
        || is_named(url, &AMBIGUOUS_NAMES)
        || is_request_to_a_provider(url)
}

/// Whether a URL only checks for a session, and sends any visitor straight back.
pub fn is_passive_check(url: &Url) -> bool {
    is_sign_in_address(url)
        && url
            .query_pairs()
            .any(|(key, value)| matches!((&*key, &*value), ("gateway" | "isPassive", "true") | ("prompt", "none")))
}

/// Whether a URL is a sign-in page for one visitor or one return address, of which a site has as many as pages.
/// A passive check is not.
pub fn is_sign_in_with_return_address(url: &Url) -> bool {
    is_sign_in_address(url) && has_return_address(url) && !is_passive_check(url)
}

/// A sign-in page that redirects to another has moved, and so has a page that permanently redirects to a bare one.
pub(super) fn is_redirect_to_sign_in(url: &Url, status: u16, target: &Url) -> bool {
    let is_temporary = !matches!(status, 301 | 308);
    is_sign_in_address(target)
        && !is_sign_in_address(url)
        && (is_request_to_a_provider(target)
            || has_return_address(target)
            || (is_temporary && is_named(target, &PAGE_NAMES)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_page_is_personal_when_it_names_a_way_back() {
        for (path, personal) in [
            ("/user/login?destination=node/5", true),
            ("/wp-login.php?redirect_to=x", true),
            ("/index.php?title=Special:UserLogin&returnto=A", true),
            ("/doku.php?id=a&do=login", true),
            ("/idp/profile/SAML2/Redirect/SSO?SAMLRequest=x", true),
            ("/login", false),
            ("/it/login/help?category=staff/students", false),
            ("/it/sso/guide?page=2", false),
            ("/cas/login?gateway=true&service=https://campus.test/", false),
            ("/blog?next=/login", false),
        ] {
            assert_eq!(
                is_sign_in_with_return_address(&format!("http://campus.test{path}").parse().unwrap()),
                personal,
                "{path}"
            );
        }
    }
}
