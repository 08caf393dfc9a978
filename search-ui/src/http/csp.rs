//! The Content-Security-Policy of our own pages. Archived content has another, in `replay::headers`.

use axum::http::{HeaderName, header};

use super::origin::Origin;

/// The one thing that a page may do beyond the default policy, which allows only our own origin.
#[derive(Clone, Copy)]
pub enum Allow<'a> {
    Nothing,
    /// Another page may show it in a frame.
    Embedding,
    /// It shows frames from this origin.
    Frames(&'a Origin),
    /// It shows pictures and players from this origin.
    Media(&'a Origin),
    /// Its forms may be redirected to this origin. Browsers apply `form-action` to redirects too.
    FormRedirects(&'a Origin),
}

impl Allow<'_> {
    /// The text of the policy.
    pub fn policy(self) -> String {
        let (mut media, mut forms, mut frames) = (String::new(), String::new(), "; frame-ancestors 'none'".to_string());
        match self {
            Self::Nothing => {}
            Self::Embedding => frames.clear(),
            Self::Frames(origin) => frames += &format!("; frame-src {}", origin.as_source()),
            Self::Media(origin) => media = format!(" {0}; media-src {0}", origin.as_source()),
            Self::FormRedirects(origin) => forms = format!(" {}", origin.as_source()),
        }
        format!(
            "default-src 'none'; style-src 'self'; img-src 'self'{media}; script-src 'self'; connect-src 'self'; \
             form-action 'self'{forms}; base-uri 'none'{frames}"
        )
    }

    /// The policy as a header of a response.
    pub fn header(self) -> (HeaderName, String) {
        (header::CONTENT_SECURITY_POLICY, self.policy())
    }
}
