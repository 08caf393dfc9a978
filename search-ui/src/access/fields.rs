//! The fields of a form that was sent, with or without files.

use axum::body::Bytes;
use axum::http::{HeaderMap, header};
use url::form_urlencoded;

use crate::problem::Problem;

#[derive(Clone, Default)]
pub struct Fields(Vec<(String, Bytes)>);

impl Fields {
    pub async fn of(headers: &HeaderMap, body: Bytes) -> Result<Self, Problem> {
        let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let Ok(boundary) = multer::parse_boundary(content_type) else {
            let pairs = form_urlencoded::parse(&body).map(|(name, value)| (name.into(), value.into_owned().into()));
            return Ok(Self(pairs.collect()));
        };
        let mut parts = multer::Multipart::new(tokio_stream::once(Ok::<_, std::convert::Infallible>(body)), boundary);
        let mut fields = Vec::new();
        while let Some(part) = parts.next_field().await.map_err(Problem::bad_request)? {
            fields.push((part.name().unwrap_or_default().into(), part.bytes().await.map_err(Problem::bad_request)?));
        }
        Ok(Self(fields))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.0.iter().filter(move |(own, _)| own == name).map(|(_, value)| &value[..])
    }

    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(self.all(name).next().unwrap_or_default()).into()
    }
}
