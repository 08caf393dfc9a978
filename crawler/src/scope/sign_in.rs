//! Recognises the URLs of sign-in pages. `discover::sign_in` recognises their content.

use url::Url;

use crate::model::candidate::Candidate;

/// Whether a URL is named like a sign-in page or a sign-on service.
pub fn is_sign_in_address(url: &Url) -> bool {
    let names_one = |part: &str| {
        let name: String = part
            .rsplit(':')
            .next()
            .unwrap_or(part)
            .split('.')
            .next()
            .unwrap_or(part)
            .replace(['-', '_'], "")
            .to_ascii_lowercase();
        matches!(
            name.as_str(),
            "login" | "logon" | "signin" | "userlogin" | "wplogin" | "createaccount" | "sso" | "authorize"
        )
    };
    let by_query = |(key, value): (std::borrow::Cow<'_, str>, std::borrow::Cow<'_, str>)| {
        key == "SAMLRequest"
            || (matches!(&*key, "do" | "action" | "mode" | "op" | "view" | "title") && names_one(&value))
    };
    let is_a_service =
        ["/saml2/", "/adfs/", "/shibboleth.sso/"].iter().any(|folder| url.path().to_ascii_lowercase().contains(folder));
    is_a_service
        || url
            .path()
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .is_some_and(|last| names_one(last) || url.path().ends_with("/login/index.php"))
        || url.query_pairs().any(by_query)
}

/// Whether a URL is a sign-in page for one visitor or one return address, of which a site has as many as pages.
/// A passive check, which sends anyone straight back, is not.
pub fn is_sign_in_with_return_address(url: &Url) -> bool {
    let passive = url
        .query_pairs()
        .any(|(key, value)| matches!((&*key, &*value), ("gateway" | "isPassive", "true") | ("prompt", "none")));
    let names_a_return_address = |(key, value): (std::borrow::Cow<'_, str>, std::borrow::Cow<'_, str>)| {
        let key = key.to_ascii_lowercase();
        value.starts_with('/')
            || value.contains("://")
            || ["return", "redirect", "next", "dest", "back", "continue", "target", "saml", "state", "execution"]
                .iter()
                .any(|word| key.contains(word))
    };
    let is_command = url.query_pairs().any(|(key, _)| key == "do");
    !passive && is_sign_in_address(url) && (is_command || url.query_pairs().any(names_a_return_address))
}

/// Whether a sign-in page is at its own address: one named for it, or one that another URL sent the crawler to with a
/// query.
pub fn is_own_address(candidate: &Candidate) -> bool {
    is_sign_in_address(&candidate.url) || (candidate.redirects() > 0 && return_address_key(&candidate.url).is_some())
}

/// A URL that has a return address in its query, without the values of that query.
pub fn return_address_key(url: &Url) -> Option<String> {
    let keys: Vec<String> = url.query_pairs().map(|(key, _)| key.into_owned()).collect();
    url.query_pairs()
        .any(|(_, value)| value.contains('/'))
        .then(|| format!("{}?{}", &url[..url::Position::AfterPath], keys.join("&")))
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
