//! Tells a GraphQL query from a mutation or a subscription.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

/// Strings and comments, which are skipped, and then brackets and names.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n\r]*|[{}()]|\w+"#).expect("the pattern is valid")
});

/// What a request does, from the least harmful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Query,
    /// Only the server has its text, so only its name can show what it does.
    Persisted,
    Mutation,
}

/// `None` if the text is not GraphQL.
fn of_document(text: &str) -> Option<Operation> {
    let mut tokens = TOKENS.find_iter(text).map(|token| token.as_str()).filter(|token| !token.starts_with(['"', '#']));
    let first = tokens.next().filter(|first| ["{", "query", "mutation", "subscription", "fragment"].contains(first))?;
    let (mut depth, mut starts_a_definition, mut has_a_selection, mut operation) =
        (0_usize, true, false, Operation::Query);
    for token in [first].into_iter().chain(tokens) {
        match token {
            "{" | "(" => (depth, has_a_selection) = (depth + 1, has_a_selection || token == "{"),
            "}" | ")" => depth = depth.saturating_sub(1),
            "mutation" | "subscription" if starts_a_definition => operation = Operation::Mutation,
            _ => {}
        }
        starts_a_definition = token == "}" && depth == 0;
    }
    has_a_selection.then_some(operation)
}

/// Of a body in JSON, which may be a batch.
fn of_json(body: &Value) -> Option<Operation> {
    if let Value::Array(batch) = body {
        return batch.iter().filter_map(of_json).max();
    }
    let is_persisted = body.pointer("/extensions/persistedQuery").is_some()
        || (body.get("variables").is_some()
            && ["id", "doc_id", "documentId", "queryId"].iter().any(|key| body.get(key).is_some()));
    let texts = ["query", "mutation"].into_iter().filter_map(|key| of_document(body.get(key)?.as_str()?));
    texts.max().or(is_persisted.then_some(Operation::Persisted))
}

/// Of a body in any encoding, or of a query.
pub fn of_body(body: &[u8]) -> Option<Operation> {
    if let Ok(json) = serde_json::from_slice(body) {
        return of_json(&json);
    }
    let of_a_value = |text: &str| serde_json::from_str(text).map_or_else(|_| of_document(text), |json| of_json(&json));
    let fields = url::form_urlencoded::parse(body).filter_map(|(_, value)| of_a_value(&value)).max();
    let whole = String::from_utf8_lossy(body);
    let parts = whole.split("\r\n--").filter_map(|part| of_a_value(part.split_once("\r\n\r\n")?.1)).max();
    fields.max(parts).max(of_document(&whole))
}

/// Some servers run a mutation that comes by GET.
pub fn is_a_mutation_by_get(url: &Url) -> bool {
    of_body(url.query().unwrap_or_default().as_bytes()) == Some(Operation::Mutation)
}
