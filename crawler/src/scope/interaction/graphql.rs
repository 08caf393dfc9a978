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
pub fn of_document(text: &str) -> Option<Operation> {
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
pub fn of_json(body: &Value) -> Option<Operation> {
    if let Value::Array(batch) = body {
        return batch.iter().filter_map(of_json).max();
    }
    let is_persisted = body.pointer("/extensions/persistedQuery").is_some()
        || (body.get("variables").is_some()
            && ["id", "doc_id", "documentId", "queryId"].iter().any(|key| body.get(key).is_some()));
    let texts = ["query", "mutation"].into_iter().filter_map(|key| of_document(body.get(key)?.as_str()?));
    texts.max().or(is_persisted.then_some(Operation::Persisted))
}

/// Of the fields of a form or a query.
pub fn of_fields(encoded: &[u8]) -> Option<Operation> {
    url::form_urlencoded::parse(encoded)
        .filter(|(key, _)| key == "query")
        .filter_map(|(_, text)| of_document(&text))
        .max()
}

/// Some servers run a mutation that comes by GET.
pub fn is_a_mutation_by_get(url: &Url) -> bool {
    of_fields(url.query().unwrap_or_default().as_bytes()) == Some(Operation::Mutation)
}
