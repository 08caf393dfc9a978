//! The fields of a form that was sent, with or without files.

use axum::body::Bytes;
use sha2::{Digest, Sha256};
use url::form_urlencoded;

use crate::http::error::HttpError;

/// 10 times what any form of ours has. An empty field takes far more memory than it takes to send.
const MAX_FIELDS: usize = 10_000;

/// One field of a form.
#[derive(Clone)]
pub struct FormField {
    pub name: String,
    /// `Some` for an upload.
    pub file_name: Option<String>,
    pub value: Bytes,
}

/// All fields of a form, in the order in which they were sent.
#[derive(Clone, Default)]
pub struct FormFields(Vec<FormField>);

impl FormFields {
    /// Reads a body that is URL-encoded or multipart.
    pub async fn of(content_type: &str, body: Bytes) -> Result<Self, HttpError> {
        let mut fields = Self::default();
        let Ok(boundary) = multer::parse_boundary(content_type) else {
            for (name, value) in form_urlencoded::parse(&body) {
                fields.push(FormField { name: name.into(), file_name: None, value: value.into_owned().into() })?;
            }
            return Ok(fields);
        };
        let mut parts =
            multer::Multipart::new(futures_util::stream::iter([Ok::<_, std::convert::Infallible>(body)]), boundary);
        while let Some(part) = parts.next_field().await.map_err(HttpError::bad_request)? {
            let (name, file_name) = (part.name().unwrap_or_default().into(), part.file_name().map(String::from));
            fields.push(FormField { name, file_name, value: part.bytes().await.map_err(HttpError::bad_request)? })?;
        }
        Ok(fields)
    }

    fn push(&mut self, field: FormField) -> Result<(), HttpError> {
        if self.0.len() == MAX_FIELDS {
            return Err(HttpError::bad_request(format!("The form has more than the limit of {MAX_FIELDS} fields.")));
        }
        self.0.push(field);
        Ok(())
    }

    /// Every field.
    pub fn iter(&self) -> impl Iterator<Item = &FormField> {
        self.0.iter()
    }

    /// The value of each field of this name.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.iter().filter(move |field| field.name == name).map(|field| &field.value[..])
    }

    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(self.all(name).next().unwrap_or_default()).into()
    }

    /// The same for two forms only if all their fields are.
    pub fn digest(&self) -> String {
        let mut digest = Sha256::new();
        for part in self.iter().flat_map(|field| [field.name.as_bytes(), &field.value]) {
            digest.update(part.len().to_be_bytes());
            digest.update(part);
        }
        data_encoding::HEXLOWER.encode(&digest.finalize())
    }
}
